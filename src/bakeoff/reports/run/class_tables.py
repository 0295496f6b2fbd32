"""Precision, recall and the confusions of a check that reads classes."""

from collections.abc import Iterator
from typing import NamedTuple

from bakeoff.analysis.stats.classification import Classification
from bakeoff.analysis.summary import Summary
from bakeoff.reports.blocks import MOST_ROWS, Line, Section, Table, and_more
from bakeoff.reports.phrases import score
from bakeoff.support.wording import counted, percent

NO_CLASS = "(no class)"
"""What the tables call an answer that is none of the classes. Users have classes named "other"."""


class _Room(NamedTuple):
    """How much of the class tables a report shows."""

    matrix_classes: int
    matrix_characters: int
    """For the names above the matrix. Past this, numbers stand for them."""
    confusions: int


_BRIEF = _Room(matrix_classes=8, matrix_characters=48, confusions=5)
_VERBOSE = _Room(matrix_classes=40, matrix_characters=100, confusions=20)
_WEAKEST_SHOWN = 10


def class_sections(check: str, summary: Summary, verbose: bool) -> Iterator[Section]:
    """Every arm's averages, then its detail. Among many arms, only the best has detail."""
    found = {
        arm.name: figures
        for arm in summary.arms.values()
        if check in arm.checks and (figures := arm.checks[check].classification)
    }
    if not found:
        return
    rows = [
        [arm, *map(score, (c.macro.precision, c.macro.recall, c.macro.f1, c.micro.f1))]
        for arm, c in found.items()
    ]
    yield Section(
        f"Classes in {check}",
        [Table(["Arm", "Macro precision", "Macro recall", "Macro F1", "Micro F1"], rows)],
    )
    for arm, figures in found.items():
        if verbose or len(found) <= 2 or arm == summary.verdict.best:
            yield from _ArmClasses(check, arm, figures, summary.record.trials).sections(verbose)


class _ArmClasses(NamedTuple):
    """The class tables of one arm on one check. Each mistake in them links to its cases."""

    check: str
    arm: str
    figures: Classification
    trials: int

    def sections(self, verbose: bool) -> Iterator[Section]:
        room = _VERBOSE if verbose else _BRIEF
        whose = f"{self.check}, for {self.arm}"
        classes = len(self.figures.labels)
        has_matrix = bool(self.figures.confusion) and classes <= room.matrix_classes
        yield Section(f"Each class in {whose}", self._each_class(verbose))
        if self.figures.commonest_confusions and (verbose or not has_matrix):
            parts = self._confusions(room.confusions)
            if not has_matrix:
                parts.append(Line(f"{classes:,} classes are too many for a matrix.", "quiet"))
            yield Section(f"Commonest confusions in {whose}", parts)
        if has_matrix:
            yield Section(f"Confusion matrix of {whose}", self._matrix(room.matrix_characters))

    def _each_class(self, verbose: bool) -> list[Line | Table]:
        labels = self.figures.labels
        names = sorted(labels, key=lambda name: labels[name].f1)
        if len(names) > MOST_ROWS and not verbose:
            names = names[:_WEAKEST_SHOWN]
        rows: list[list[str | Line]] = [
            [
                name,
                _count(labels[name].true_positives),
                self._mistakes(labels[name].false_positives, extra=name),
                self._mistakes(labels[name].false_negatives, missed=name),
                *map(score, (labels[name].precision, labels[name].recall, labels[name].f1)),
            ]
            for name in names
        ]
        return [
            Table(["Class", "Right", "Extra", "Missed", "Precision", "Recall", "F1"], rows),
            *and_more(len(labels) - len(names), "that do better", "-v shows all"),
            Line(f"The weakest come first.{self._fractions()}", "quiet"),
        ]

    def _confusions(self, most: int) -> list[Line | Table]:
        rows: list[list[str | Line]] = []
        for each in self.figures.commonest_confusions[:most]:
            found, label = each.found or NO_CLASS, self.figures.labels[each.expected]
            mistakes = self._mistakes(each.cases, missed=each.expected, extra=found)
            share = each.cases / (label.true_positives + label.false_negatives)
            rows.append([each.expected, found, mistakes, percent(share)])
        return [Table(["Expected", "Found", "Cases", "Of its class"], rows, wordy=[1])]

    def _matrix(self, characters: int) -> list[Line | Table]:
        names = list(self.figures.labels)
        headings, row_names = names, names
        # Clipping would give the same heading to names that start alike.
        if sum(map(len, names)) > characters:
            headings = [str(number) for number in range(1, len(names) + 1)]
            row_names = [f"{number}. {name}" for number, name in enumerate(names, 1)]
        rows = []
        for name, row_name, weights in zip(
            names, row_names, self.figures.confusion or (), strict=True
        ):
            row: list[str | Line] = [row_name]
            for found, weight in zip([*names, NO_CLASS], weights, strict=True):
                cell = Line(_count(weight))
                if found != name:
                    cell = self._mistakes(weight, missed=name, extra=found)
                row.append(cell._replace(share=weight / (sum(weights) or 1)))
            rows.append(row)
        legend = (
            "Each row counts the cases of one class by what was found. "
            f"{NO_CLASS} is any answer that is none of the classes.{self._fractions()}"
        )
        return [Table(["Expected \\ found", *headings, NO_CLASS], rows), Line(legend, "quiet")]

    def _mistakes(self, weight: float, **classes: str) -> Line:
        if not weight:
            return Line("0", "quiet")
        return Line(_count(weight), cases={"arm": self.arm, "check": self.check, **classes})

    def _fractions(self) -> str:
        if self.trials == 1:
            return ""
        return f" A case counts once, shared among its {counted(self.trials, 'trial')}."


def _count(weight: float) -> str:
    """A number of cases, which trials can make a fraction. Only zero is written as 0."""
    return f"{weight:.1g}" if weight < 0.1 else f"{weight:,.1f}".removesuffix(".0")
