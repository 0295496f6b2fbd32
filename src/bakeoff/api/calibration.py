"""Measuring a judge."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Unpack

from bakeoff.analysis.calibration import Agreement, Judged, measure_agreement
from bakeoff.api.options import RunOptions
from bakeoff.api.run import FilePath, Run
from bakeoff.api.suite import Suite, load
from bakeoff.core.run import Selection
from bakeoff.reports import calibration_report
from bakeoff.reports.spreadsheet import write_rows
from bakeoff.suite.casefiles.row import loosely
from bakeoff.suite.labels import ONE_OR_TWO, PASS_OR_FAIL, of_case_file, read_columns, read_label
from bakeoff.suite.planner import plan_suite
from bakeoff.support import files
from bakeoff.support.errors import UsageError, suggest
from bakeoff.support.values import as_text


class Calibration:
    """`print(calibration)` gives the terminal's report."""

    def __init__(
        self, items: Sequence[Judged], truth: str, agreement: Agreement, run: Run | None
    ) -> None:
        self._items, self._truth = items, truth
        self.agreement = agreement
        self.run = run
        """The one that gave the verdicts, unless they were read from columns."""

    def save_sample(self, path: FilePath, size: int) -> None:
        """Write unlabelled cases for a person to label, as many of each verdict as there can be.

        They are shuffled and the verdict is left out, so that it cannot sway the labeller.
        """
        verify_sample_path(path := Path(path))
        chance, strata = random.Random(0), defaultdict(list)
        for each in self._items:
            if each.verdict and not each.label:
                strata[each.verdict].append(each)
        chosen: list[Judged] = []
        for left, stratum in enumerate(sorted(strata.values(), key=len), -len(strata)):
            chosen += chance.sample(stratum, min(len(stratum), (size - len(chosen)) // -left))
        if not chosen:
            raise UsageError("every judged case has a label already.")
        chance.shuffle(chosen)
        names = list(dict.fromkeys(name for each in chosen for name in each.shown))
        with files.writing(path) as file:
            write_rows(
                file,
                ["id", *names, self._truth],
                ([each.case, *map(each.shown.get, names), ""] for each in chosen),
            )

    def __str__(self) -> str:
        from bakeoff.reports.terminal import as_plain_text

        return as_plain_text(calibration_report.sections(self.agreement, verbose=False))


def verify_sample_path(path: Path) -> None:
    if path.exists() or path.suffix.lower() != ".csv":
        raise UsageError(f"{path} must be a new .csv file, so that no labels are written over.")


def calibrate(
    suite: Suite | FilePath,
    *,
    truth: str,
    check: str | None = None,
    verdict: str | None = None,
    swapped: str | None = None,
    where: Mapping[str, str] | None = None,
    labels: FilePath | None = None,
    stratified: bool = False,
    **options: Unpack[RunOptions],
) -> Calibration:
    """Hold a judge's verdicts against the labels in column `truth`.

    Name a `check` (or `"pairwise"`) to run the suite for them, or a `verdict` column to read them,
    in which case a case file will do for the suite. `labels` is a sample that has been filled in.
    """
    if (check is None) == (verdict is None) or (check and (swapped or where)):
        raise UsageError("give --check NAME, or else --verdict COLUMN with --swapped and --where.")
    is_pairwise = check == "pairwise" or swapped is not None
    words = ONE_OR_TWO if is_pairwise else PASS_OR_FAIL
    rows = read_columns(of_case_file(Path(labels)), [truth], words, {}) if labels else []
    known = {case: label for case, [label], _ in rows}
    run = None
    if verdict:
        items = _from_columns(suite, None if labels else truth, verdict, swapped, where or {})
    else:
        document = (suite if isinstance(suite, Suite) else load(suite))._document
        _verify(Suite._of(document), check or "", truth, words, options)
        suite = Suite._of(replace(document, truth=truth, measured=(check or "",)))
        options["trials"], options["baseline"] = 1, False
        run = suite.run(**options)
        items = _from_duels(run, truth) if is_pairwise else _from_scores(run, check or "", truth)
    if strangers := known.keys() - {each.case for each in items}:
        raise UsageError(f"{labels} labels `{min(strangers)}`, which is not one of the cases.")
    _verify_outputs(items, {case: fields for case, [label], fields in rows if label}, labels)
    items = [each._replace(label=known.get(each.case) or each.label) for each in items]
    agreement = measure_agreement(
        items, is_pairwise=is_pairwise, is_stratified=stratified or bool(labels)
    )
    return Calibration(items, truth, agreement, run)


def _verify_outputs(
    items: Sequence[Judged], labelled: Mapping[str, Mapping[str, Any]], file: FilePath | None
) -> None:
    def gist(output: Any) -> str:
        """What survives a trip through a spreadsheet."""
        return "".join(as_text(output).lower().split()).lstrip("'")[:1000]

    for each in items:
        fields = labelled.get(each.case, {})
        for name in fields.keys() & {"output", "output_1", "output_2"}:
            if (now := each.shown.get(name)) is not None and gist(now) != gist(fields[name]):
                raise UsageError(
                    f"{file} labels another {name} of case `{each.case}` than this run's. "
                    "Use the arm that was sampled, or delete that column to go on regardless."
                )


def _from_columns(
    source: Suite | FilePath,
    truth: str | None,
    verdict: str,
    swapped: str | None,
    where: Mapping[str, str],
) -> list[Judged]:
    if not isinstance(source, Suite) and (
        Path(source).is_dir() or Path(source).suffix in (".yaml", ".yml")
    ):
        source = load(source)
    document = source._document if isinstance(source, Suite) else of_case_file(Path(source))
    columns = list(filter(None, [truth, verdict, swapped]))
    items = []
    for case, cells, fields in read_columns(
        document, columns, ONE_OR_TWO if swapped else PASS_OR_FAIL, where
    ):
        found: dict[str | None, str | None] = dict(zip(columns, cells, strict=True))
        shown = {name: value for name, value in fields.items() if name not in ("id", *columns)}
        items.append(
            Judged(case, found.get(truth), found[verdict], found.get(swapped), shown=shown)
        )
    return items


def _verify(
    suite: Suite, check: str, truth: str, words: Mapping[str, str], options: RunOptions
) -> None:
    """Before anything is paid for."""
    selection = Selection(arms=tuple(options.get("arms") or ()))
    plan = plan_suite(suite._document, selection)
    names = [*plan.record.checks, *["pairwise"] * bool(plan.pairwise)]
    if check not in names:
        raise UsageError(f"there is no check `{check}`. {suggest(check, names)}")
    if len(plan.arms) != (wanted := 2 if check == "pairwise" else 1):
        arms = ", ".join(arm.name for arm in plan.arms)
        raise UsageError(
            f"labels belong to particular outputs: choose {wanted} with --arm, of {arms}."
        )
    if any(_cell(case.values, truth) is not None for case in plan.cases.records()):
        read_columns(suite._document, [truth], words, {})
        return
    columns = next(plan.cases.records()).values
    if truth not in columns and (near := get_close_matches(truth, columns, 1, 0.8)):
        raise UsageError(f"no case has `{truth}`. Did you mean `{near[0]}`?")


def _cell(values: Mapping[str, Any], column: str) -> Any:
    return next((value for name, value in values.items() if loosely(name) == loosely(column)), None)


def _inputs(values: Mapping[str, Any], run: Run, truth: str) -> dict[str, Any]:
    hidden = {loosely(truth), *map(loosely, run._summary.record.answer_columns)}
    return {name: value for name, value in values.items() if loosely(name) not in hidden}


def _from_scores(run: Run, check: str, truth: str) -> list[Judged]:
    cases = {case.id: case.values for case in run._summary.data.cases()}
    items = []
    for attempt in run.attempts:
        score = next((each for each in attempt.scores if each.check == check), None)
        if score or attempt.status == "error":
            values = cases[attempt.case]
            label = read_label(_cell(values, truth), PASS_OR_FAIL)
            shown = {**_inputs(values, run, truth), "output": attempt.output}
            verdict = ("pass" if score.passed else "fail") if score else None
            items.append(
                Judged(
                    attempt.case, label, verdict, reason=score.reason if score else "", shown=shown
                )
            )
    return items


def _from_duels(run: Run, truth: str) -> list[Judged]:
    """Outputs 1 and 2 are those of the suite's first and second arm."""
    record = run._summary.record
    numbers = {name: str(number) for number, name in enumerate(run.arms, 1)}
    outputs = {(each.case, numbers[each.arm]): each.output for each in run.attempts}
    duels = {duel.case: duel for duel in record.duels}
    items = []
    for case in run._summary.data.cases():
        verdicts: Sequence[str | None] = [None, None]
        if (duel := duels.get(case.id)) and duel.shown_first and duel.shown_second:
            sides = {
                "arm": numbers[duel.arm],
                "reference": numbers[record.pairwise_reference or ""],
                "tie": "tie",
            }
            verdicts = [sides[duel.shown_first], sides[duel.shown_second]]
            if sides["arm"] == "2":  # the original order is the one with output 1 first
                verdicts = verdicts[::-1]
        shown = _inputs(case.values, run, truth) | {
            f"output_{n}": outputs.get((case.id, n)) for n in "12"
        }
        label = read_label(_cell(case.values, truth), ONE_OR_TWO)
        items.append(
            Judged(
                case.id,
                label,
                verdicts[0],
                verdicts[1],
                " / ".join(duel.reasons) if duel else "",
                shown,
            )
        )
    return items
