"""Precision, recall and the confusion matrix of a check that reads classes."""

from collections.abc import Iterator, Sequence

from bakeoff.analysis.stats.classification import Classification
from bakeoff.analysis.summary import Summary
from bakeoff.reports.blocks import MOST_ROWS, Line, Section, Table, and_more
from bakeoff.reports.phrases import score
from bakeoff.support.wording import clip

_LARGEST_MATRIX = 8
_LARGEST_VERBOSE_MATRIX = 40


def class_sections(check: str, summary: Summary, verbose: bool) -> Iterator[Section]:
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
            yield Section(f"Each class in {check}, for {arm}", _each_class(figures, verbose))


def _each_class(figures: Classification, verbose: bool) -> list[Line | Table]:
    def count(weight: float) -> str:
        return f"{round(weight, 1):,g}"

    def shaded(row: Sequence[float]) -> list[Line]:
        return [Line(count(weight), share=weight / (sum(row) or 1)) for weight in row]

    labels = figures.labels
    names = list(labels)
    if len(names) > MOST_ROWS and not verbose:
        names = sorted(names, key=lambda name: labels[name].f1)[:10]
    rows = [
        [
            name,
            *map(count, (q.true_positives, q.false_positives, q.false_negatives)),
            *map(score, (q.precision, q.recall, q.f1)),
        ]
        for name, q in ((name, labels[name]) for name in names)
    ]
    parts: list[Line | Table] = [
        Table(["Class", "Right", "Extra", "Missed", "Precision", "Recall", "F1"], rows)
    ]
    if figures.confusion and len(labels) <= (
        _LARGEST_VERBOSE_MATRIX if verbose else _LARGEST_MATRIX
    ):
        width = 40 if verbose else max(56 // len(labels) - 2, 6)
        header = ["Expected \\ found", *(clip(name, width) for name in labels), "other"]
        matrix: list[list[str | Line]] = [
            [name, *shaded(row)] for name, row in zip(labels, figures.confusion, strict=True)
        ]
        parts += [Line(""), Table(header, matrix)]
    return parts + and_more(len(labels) - len(names), "that do better", "-v shows all")
