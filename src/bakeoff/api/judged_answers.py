"""Lists answers with a judge's verdict on each, from a run or from the columns of a file."""

from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.analysis.calibration import Judged
from bakeoff.api.run import Run
from bakeoff.core.run import CaseRecord
from bakeoff.suite.document import Document
from bakeoff.suite.labels import (
    ONE_OR_TWO,
    OUTPUT_COLUMNS,
    PASS_OR_FAIL,
    column_label,
    read_columns,
)
from bakeoff.support.names import loosely
from bakeoff.support.values import as_text

VerdictsByJudge = dict[str, list[Judged]]
"""For each judge by name, the same answers in the same order."""


def outputs_of(item: Judged) -> list[str]:
    """Return the answer, or the two of a pair. It is empty if they are not known."""
    for columns in reversed(OUTPUT_COLUMNS.values()):
        is_its_shape = len(item.arms) in (0, len(columns))
        if is_its_shape and all(item.shown.get(name) is not None for name in columns):
            return [as_text(item.shown[name]) for name in columns]
    return []


def from_columns(
    document: Document,
    truth: str | None,
    verdicts: Sequence[str],
    swapped: str | None,
    where: Mapping[str, str],
) -> VerdictsByJudge:
    """Read verdicts that were made elsewhere. Each of `verdicts` is one judge's column."""
    columns = list(filter(None, [truth, *verdicts, swapped]))
    words = ONE_OR_TWO if swapped else PASS_OR_FAIL
    judges: VerdictsByJudge = {name: [] for name in verdicts}
    for case, cells, fields in read_columns(document, columns, words, where):
        found: dict[str | None, str | None] = dict(zip(columns, cells, strict=True))
        shown = {name: value for name, value in fields.items() if name not in ("id", *columns)}
        for name, items in judges.items():
            items.append(Judged(case, found.get(truth), found[name], found.get(swapped), "", shown))
    return judges


def from_scores(run: Run, checks: Sequence[str], truth: str | None) -> VerdictsByJudge:
    """Take each check's verdicts from a run's attempts."""
    cases = {case.id: case for case in run._summary.data.cases()}
    judges: VerdictsByJudge = {name: [] for name in checks}
    for attempt in run.attempts:
        scores = {each.check: each for each in attempt.scores if each.check in judges}
        if not scores and attempt.status != "error":
            continue  # These checks do not apply to the case.
        case = cases[attempt.case]
        # A column has room for the label of only one answer to its case.
        is_labelled_answer = len(run.arms) == 1 and attempt.trial == 1
        label = column_label(case, truth, PASS_OR_FAIL) if is_labelled_answer else None
        shown = _inputs(case, run, truth) | {"output": attempt.output}
        item = Judged(case.id, label, None, shown=shown, arms=(attempt.arm,), trial=attempt.trial)
        for name, items in judges.items():
            if score := scores.get(name):
                verdict = "pass" if score.passed else "fail"
                items.append(item._replace(verdict=verdict, reason=score.reason))
            else:
                items.append(item)
    return judges


def from_duels(run: Run, truth: str | None) -> VerdictsByJudge:
    """Take the pairwise judge's verdicts. Output 1 is from the run's first arm."""
    record, arms = run._summary.record, tuple(run.arms)
    outputs = {(each.case, each.trial, each.arm): each.output for each in run.attempts}
    duels = {(duel.case, duel.trial): duel for duel in record.duels}
    items = []
    for case in run._summary.data.cases():
        for trial in range(1, record.trials + 1):
            shown = _inputs(case, run, truth)
            for column, arm in zip(OUTPUT_COLUMNS[2], arms, strict=True):
                shown[column] = outputs.get((case.id, trial, arm))
            label = column_label(case, truth, ONE_OR_TWO) if trial == 1 else None
            item = Judged(case.id, label, None, shown=shown, arms=arms, trial=trial)
            if (duel := duels.get((case.id, trial))) and duel.shown_first and duel.shown_second:
                ours, theirs = ("1", "2") if duel.arm == arms[0] else ("2", "1")
                sides = {"arm": ours, "reference": theirs, "tie": "tie"}
                verdict, swapped = sides[duel.shown_first], sides[duel.shown_second]
                if ours == "2":  # The original order is the one with output 1 first.
                    verdict, swapped = swapped, verdict
                reason = " / ".join(duel.reasons)
                item = item._replace(verdict=verdict, swapped=swapped, reason=reason)
            items.append(item)
    return {"pairwise": items}


def _inputs(case: CaseRecord, run: Run, truth: str | None) -> dict[str, Any]:
    """Return the case's values that a labeller may see: not its label, nor other arms' answers."""
    hidden = {loosely(truth or ""), *map(loosely, run._summary.record.answer_columns)}
    return {name: value for name, value in case.values.items() if loosely(name) not in hidden}
