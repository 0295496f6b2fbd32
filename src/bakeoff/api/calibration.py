"""Measures judges against known labels."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Unpack

from bakeoff.analysis.calibration import (
    ASSUMED_SAMPLE,
    Agreement,
    JudgeComparison,
    Judged,
    compare_judges,
    measure_agreement,
)
from bakeoff.analysis.label_sample import Draw, HowDrawn, checksum, draw_by_verdict, write_code
from bakeoff.api.judged_answers import (
    VerdictsByJudge,
    from_columns,
    from_duels,
    from_scores,
    outputs_of,
)
from bakeoff.api.options import FilePath, RunOptions
from bakeoff.api.run import Run
from bakeoff.api.selection import select, verify_options
from bakeoff.api.suite import Suite, load
from bakeoff.checks.resources import Example, ExampleSet
from bakeoff.engine.plan import Plan
from bakeoff.reports import calibration_report
from bakeoff.reports.files.spreadsheet import write_rows
from bakeoff.suite.document import Document
from bakeoff.suite.labels import (
    ARM_COLUMNS,
    ONE_OR_TWO,
    OWN_COLUMNS,
    PASS_OR_FAIL,
    Label,
    column_label,
    is_same_answer,
    of_case_file,
    read_label_files,
    with_case_ids,
)
from bakeoff.suite.planner import plan_suite
from bakeoff.support import files
from bakeoff.support.errors import UsageError, suggest
from bakeoff.support.names import loosely


class Calibration:
    """How well one or more judges agree with known labels, as `calibrate` returns it.

    Printing it gives the terminal's report:

        found = calibrate(suite, check="correct", labels="labels.csv")
        print(found, found.agreement.kappa)
    """

    def __init__(
        self,
        items: Sequence[Judged],
        truth: str,
        agreement: Agreement,
        run: Run | None,
        *,
        judges: Mapping[str, Agreement] | None = None,
        comparisons: Sequence[JudgeComparison] = (),
    ) -> None:
        self._items, self._truth = items, truth
        self.agreement = agreement
        """The figures of the judge, or of the first if there are several."""
        self.judges = dict(judges or {"": agreement})
        """The figures of each judge, by the name of its check or column."""
        self.comparisons = tuple(comparisons)
        """A paired test of each two judges."""
        self.run = run
        """The run that gave the verdicts, unless they were read from columns."""

    def save_sample(self, path: FilePath, size: int) -> None:
        """Write `size` unlabelled answers to a new CSV file, for a person to label.

        It has as many of each verdict as there can be, shuffled and without the verdict, so that
        the judge cannot sway the labeller. The column `drawn` lets the labels be weighted back.
        """
        verify_sample_path(path := Path(path))
        items = self._items
        pool = {n: each.verdict for n, each in enumerate(items) if each.verdict and not each.label}
        drawn = draw_by_verdict(
            pool,
            size,
            sample=checksum([(items[n].case, verdict) for n, verdict in pool.items()]),
            already_labelled=sum(bool(each.verdict and each.label) for each in items),
        )
        if not drawn:
            raise UsageError("every judged case has a label already.")
        is_mixed = len({(each.arms, each.trial) for each in items}) > 1
        rows = [
            self._row(items[n], draw, number, is_mixed) for number, (n, draw) in enumerate(drawn)
        ]
        header = [*dict.fromkeys(name for row in rows for name in row), self._truth]
        with files.writing(path) as file:
            write_rows(file, header, ([row.get(name) for name in header] for row in rows))

    def _row(self, item: Judged, draw: Draw, number: int, is_mixed: bool) -> dict[str, Any]:
        row: dict[str, Any] = {"id": item.case}
        for name, value in item.shown.items():
            if loosely(name) in OWN_COLUMNS:
                row[f"case_{name}"] = value
            elif name != self._truth:
                row[name] = value
        if is_mixed:
            row |= dict(zip(ARM_COLUMNS[len(item.arms)], item.arms, strict=True), trial=item.trial)
        return row | {"drawn": write_code(draw, checksum(outputs_of(item)), number)}

    def __str__(self) -> str:
        from bakeoff.reports.terminal import as_plain_text

        sections = calibration_report.sections(self.judges, self.comparisons, verbose=False)
        return as_plain_text(sections)


def verify_sample_path(path: Path) -> None:
    if path.exists() or path.suffix.lower() != ".csv":
        raise UsageError(f"{path} must be a new .csv file, so that no labels are written over.")


def calibrate(
    suite: Suite | FilePath,
    *,
    truth: str | None = None,
    check: str | Sequence[str] | None = None,
    verdict: str | Sequence[str] | None = None,
    swapped: str | None = None,
    where: Mapping[str, str] | None = None,
    labels: FilePath | Sequence[FilePath] | None = None,
    stratified: bool = False,
    **options: Unpack[RunOptions],
) -> Calibration:
    """Measure how well a judge agrees with known labels, or which of several agrees better.

        calibrate("bakeoff.yaml", check="correct").save_sample("to-label.csv", 50)
        calibrate("bakeoff.yaml", check=["correct", "cheaper"], labels="to-label.csv")

    Args:
        suite: A suite or its file. With `verdict`, a case file will do.
        truth: The column that holds labels, in the cases or in the label files.
        check: The check or checks to run the suite for, or `"pairwise"`.
        verdict: In place of `check`, the column or columns that hold verdicts made elsewhere.
        swapped: With `verdict`, a pairwise judge's verdicts when output 2 was shown first.
        where: With `verdict`, the values that a row must have to be read.
        labels: One or more label files: filled-in samples, or those that the HTML report saves.
        stratified: Whether the labels in the cases were drawn by this judge's verdicts.
        **options: As for `Suite.run`.
    """
    checks, columns = _as_list(check), _as_list(verdict)
    if bool(checks) == bool(columns) or (checks and (swapped or where)):
        raise UsageError("give --check NAME, or else --verdict COLUMN with --swapped and --where.")
    is_pairwise = "pairwise" in checks or swapped is not None
    if is_pairwise and len(checks + columns) > 1:
        raise UsageError("a pairwise judge is calibrated by itself. Give one --check or --verdict.")
    words = ONE_OR_TWO if is_pairwise else PASS_OR_FAIL
    known = read_label_files(map(Path, _as_list(labels)), truth, words)
    run: Run | None = None
    examples: list[Example] = []
    if columns:
        label_column = None if labels else truth
        judges = from_columns(_cases_of(suite), label_column, columns, swapped, where or {})
        known = with_case_ids(known, {each.case for each in judges[columns[0]]})
    else:
        document = (suite if isinstance(suite, Suite) else load(suite))._document
        known, options = _narrowed_to_labelled_answers(known, options)
        selection = select(verify_options(options), document.folder, None, is_race=False)
        plan = plan_suite(document, selection)
        known = _verified(plan, checks, truth, words, known)
        examples = _examples(plan, checks)
        run = Suite._of(replace(document, truth=truth or "", measured=tuple(checks))).run(**options)
        judges = from_duels(run, truth) if is_pairwise else from_scores(run, checks, truth)
    judges = _with_labels(judges, known, examples, is_stratified=stratified)
    figures = {name: measure_agreement(judges[name], is_pairwise=is_pairwise) for name in judges}
    first = next(iter(judges))
    return Calibration(
        judges[first],
        truth or "label",
        figures[first],
        run,
        judges=figures,
        comparisons=compare_judges(judges),
    )


def _as_list(given: FilePath | Iterable[FilePath] | None) -> list[str]:
    items = [given] if isinstance(given, str | os.PathLike) else given or ()
    return list(dict.fromkeys(str(each) for each in items if each))


def _cases_of(source: Suite | FilePath) -> Document:
    if isinstance(source, Suite):
        return source._document
    path = Path(source)
    is_suite = path.is_dir() or path.suffix in (".yaml", ".yml", ".py")
    return load(path)._document if is_suite else of_case_file(path)


def _narrowed_to_labelled_answers(
    labels: list[Label], given: RunOptions
) -> tuple[list[Label], RunOptions]:
    """Return the labels of the chosen arms, and options that run the labelled arms and trials."""
    options = given.copy()
    named = list(dict.fromkeys(arm for each in labels for arm in each.arms))
    if chosen := _as_list(options.get("arms")):
        labels = [each for each in labels if set(each.arms) <= set(chosen)]
        if named and not labels:
            raise UsageError(f"the labels are about {', '.join(named)}. Choose those with --arm.")
    elif named:
        options["arms"] = named
    options["trials"] = max((each.trial for each in labels), default=1)
    options["baseline"] = False
    return labels, options


def _verified(
    plan: Plan, checks: list[str], truth: str | None, words: Mapping[str, str], labels: list[Label]
) -> list[Label]:
    """Find every mistake that can be found before paying. Returns the labels by today's ids."""
    names = [*plan.record.checks, *(["pairwise"] if plan.pairwise else [])]
    for check in checks:
        if check not in names:
            raise UsageError(f"there is no check `{check}`. {suggest(check, names)}")
    wanted = 2 if "pairwise" in checks else 1
    labels_name_arms = wanted == 1 and labels and all(each.arms for each in labels)
    if len(plan.arms) != wanted and not labels_name_arms:
        arms = ", ".join(arm.name for arm in plan.arms)
        raise UsageError(
            f"labels belong to particular outputs: choose {wanted} with --arm, of {arms}."
        )
    ids, former_ids, columns = set(), {}, set[str]()
    for case in plan.cases.records():
        column_label(case, truth, words)
        ids.add(case.id)
        columns.update(case.values)
        if case.former_id:
            former_ids[case.former_id] = case.id
    if truth and not labels and loosely(truth) not in map(loosely, columns):
        # A column that is like no other may be one that is still to be filled in from a sample.
        near = get_close_matches(truth, columns, 1, 0.8)
        if near:
            raise UsageError(f"no case has `{truth}`. Did you mean `{near[0]}`?")
    return with_case_ids(labels, ids, former_ids)


def _examples(plan: Plan, names: Sequence[str]) -> list[Example]:
    """Collect the examples of all these judges, so that all are measured on the same labels."""
    checks = {check for item in plan.cases.items() for check in item.checks if check.name in names}
    sets = {str(v): v for each in checks for v in each.spec.values() if isinstance(v, ExampleSet)}
    return [example for each in sets.values() for example in each.items]


def _with_labels(
    judges: VerdictsByJudge,
    labels: Sequence[Label],
    examples: Sequence[Example],
    *,
    is_stratified: bool,
) -> VerdictsByJudge:
    """Put each label on its answer, for every judge, with how that answer was drawn."""
    first = next(iter(judges.values()))
    by_case = defaultdict(list)
    for label in labels:
        by_case[label.case, label.trial].append(label)
    given = Counter(each.verdict for each in first if each.verdict)
    assumed: dict[str | None, HowDrawn] = {
        verdict: Draw(ASSUMED_SAMPLE, number, count, given.total(), 0)
        for number, (verdict, count) in enumerate(given.items())
    }
    labelled: VerdictsByJudge = {name: [] for name in judges}
    for position, item in enumerate(first):
        by_todays_verdict = assumed.get(item.verdict, "chosen")
        changes: dict[str, Any] = {}
        if own := _labels_of(item, by_case.get((item.case, item.trial), ())):
            changes["label"], changes["note"] = own[0].label, own[0].note
            changes["draws"] = tuple(dict.fromkeys(each.drawn or by_todays_verdict for each in own))
        elif is_stratified or (labels and labels[0].drawn is None):
            changes["draws"] = (by_todays_verdict,)
        elif labels:  # Beside a sample, a label in the cases stands only for its own answer.
            changes["draws"] = ("chosen",)
        changes["is_example"] = any(_is_about(example, item) for example in examples)
        for name, items in judges.items():
            labelled[name].append(items[position]._replace(**changes))
    return labelled


def _labels_of(item: Judged, labels: Iterable[Label]) -> list[Label]:
    """Pick a case's labels that are about this answer. They must agree with each other."""
    found: list[Label] = []
    for label in labels:
        if len(item.arms) == 2 and label.arms == item.arms[::-1]:
            label = label.flipped()
        if label.arms and item.arms and label.arms != item.arms:
            continue
        if (outputs := outputs_of(item)) and not label.is_about(outputs):
            raise UsageError(
                f"{label.place} labels another output of case `{item.case}` than this run's. "
                "Use the arm that was labelled, with its answers cached or replayed."
            )
        if found and found[0].label != label.label:
            raise UsageError(
                f"case `{item.case}` is labelled {found[0].label} at {found[0].place} and "
                f"{label.label} at {label.place}. Settle it, and keep one."
            )
        found.append(label)
    return found


def _is_about(example: Example, item: Judged) -> bool:
    if example.case:  # An example shows the judge much about any answer to its case.
        return example.case in (item.case, f"'{item.case}")
    return any(is_same_answer(example.output, output) for output in outputs_of(item))
