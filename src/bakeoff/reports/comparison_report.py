"""What is reported about two or more runs side by side."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from msgspec.structs import asdict

from bakeoff.analysis.comparison import ArmChange, CheckChange, RunChange, Shift
from bakeoff.analysis.snapshot import Snapshot
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.changes import change_counts, change_lines
from bakeoff.reports.phrases import (
    for_a_thousand,
    gap_range,
    score,
    status_word,
    verdict_sentence,
    verdict_word,
)
from bakeoff.reports.spreadsheet import Sheet
from bakeoff.support import files
from bakeoff.support.wording import counted, duration, percent, points


class SideBySide(NamedTuple):
    runs: Sequence[Snapshot]
    later: Sequence[RunChange]
    """Each run but the first, against the first."""


def title(comparison: SideBySide) -> str:
    first, *later = (run.name for run in comparison.runs)
    return f"{', '.join(later)} against {first}"


def sections(comparison: SideBySide, *, detailed: bool) -> Iterator[Section]:
    """The verdict comes last, where the eye is when the command ends."""
    first = comparison.runs[0].name
    yield Section("", list(interruptions(comparison)))
    for run in comparison.later:
        yield from (arm_section(arm, first) for arm in run.arms)
        yield changes_section(run, first, None if detailed else 3, "--detailed shows all")
        if detailed:
            yield tags_section(run, comparison)
    verdict = paired_lines(comparison), scoring_lines(comparison), regression_lines(comparison)
    yield Section("Verdict", list(chain(*verdict)))


def for_reading(comparison: SideBySide, *, detailed: bool) -> list[Section]:
    """The verdict comes first, for a page that is read from the top."""
    *figures, verdict = sections(comparison, detailed=detailed)
    return [verdict, *figures]


def interruptions(comparison: SideBySide) -> Iterator[Line]:
    for run in comparison.runs:
        if run.data and run.data.record.status == "interrupted":
            yield Line(f"{run.name} was interrupted, so some of its cases are missing.", "warning")
        elif run.data and (why := run.data.record.shortfalls):
            yield Line(f"{run.name} is incomplete: {'; '.join(why).rstrip('.')}.", "warning")


def arm_section(arm: ArmChange, first: str) -> Section:
    names = arm.a if arm.a == arm.b else f"{arm.b} to {arm.a}"
    notes = [Line(f"{said[0].upper()}{said[1:]}.", "warning") for said in arm.setup]
    return Section(f"{arm.run} against {first}: {names}", [*notes, _figures(arm)])


def changes_section(
    run: RunChange, first: str, most_of_a_kind: int | None, how_to_see_all: str
) -> Section:
    listed = change_lines(run.changes, most_of_a_kind, how_to_see_all)
    return Section(f"Changes from {first} to {run.run}", [change_counts(run.changes), *listed])


def tags_section(run: RunChange, comparison: SideBySide) -> Section:
    rows = [
        [tag, f"{n.fixed:,}", f"{n.broken:,}", f"{n.fixed - n.broken:+,}"]
        for tag, n in run.tags.items()
    ]
    which = f", in {run.run}" if len(comparison.later) > 1 else ""
    table = Table(["Tag", "Fixed", "Broken", "Net"], rows)
    return Section(f"Net change by tag{which}", [table] if rows else [])


def _figures(arm: ArmChange) -> Table:
    def quality(name: str, change: CheckChange) -> list[str | Line]:
        rates = map(percent, (change.pass_rate.before, change.pass_rate.after))
        return [
            name,
            *rates,
            points(change.difference),
            gap_range(change.interval),
            verdict_word(change),
        ]

    def other(name: str, shift: Shift, show: Callable[[float | None], str]) -> list[str | Line]:
        ratio = (
            f"{shift.after / shift.before - 1:+z.0%}"
            if shift.before and shift.after is not None
            else ""
        )
        return [name, show(shift.before), show(shift.after), ratio, "", ""]

    rows = [
        quality("Pass rate", arm),
        *(quality(f"  {name}", each) for name, each in arm.checks.items()),
    ]
    was, now = arm.mean_score.before, arm.mean_score.after
    rows.append(
        [
            "Mean score",
            score(was),
            score(now),
            "" if was is None or now is None else f"{now - was:+z.2f}",
            "",
            "",
        ]
    )
    if arm.cost_per_attempt_usd != Shift(None, None):
        rows.append(other("Cost per 1,000", arm.cost_per_attempt_usd, for_a_thousand))
    if arm.latency_ms != Shift(None, None):
        rows.append(other("Latency p50", arm.latency_ms, duration))
    return Table(["", "Before", "After", "Change", "95% range", "Verdict"], rows, wordy=[5])


def paired_lines(comparison: SideBySide) -> Iterator[Line]:
    first = comparison.runs[0].name
    for run in comparison.later:
        for arm in run.arms:
            prefix = f"{arm.a}: " if len(run.arms) > 1 else ""
            yield Line(prefix + verdict_sentence(arm, run.run, first), verdict_word(arm).tone)


def tally_line(comparison: SideBySide) -> Line:
    """The last run's paired verdicts in one sentence."""
    first, last = comparison.runs[0].name, comparison.later[-1]
    if not last.arms:
        return Line(f"{last.run} cannot be compared with {first}: they have no arm in common.")
    if len(last.arms) == 1:
        [arm] = last.arms
        return Line(verdict_sentence(arm, last.run, first), verdict_word(arm).tone)
    counts, arms = Counter(arm.verdict for arm in last.arms), counted(len(last.arms), "arm")
    clear = [f"{word} in {counts[word]}" for word in ("worse", "better") if counts[word]]
    if not clear:
        return Line(f"Cannot tell {last.run} from {first} in any of {arms}.")
    said = f"Against {first}, {last.run} is {' and '.join(clear)} of {arms}."
    return Line(said, "bad" if counts["worse"] else "good")


def scoring_lines(comparison: SideBySide) -> Iterator[Line]:
    for run in comparison.later:
        if run.scoring:
            who = (
                "They" if len(comparison.later) == 1 else f"{comparison.runs[0].name} and {run.run}"
            )
            yield Line(f"{who} were not scored alike: {', '.join(run.scoring)}.", "warning")


def regression_lines(comparison: SideBySide) -> Iterator[Line]:
    first, last = comparison.runs[0].name, comparison.later[-1]
    if last.regressions:
        yield Line(f"{last.run} regressed against {first}:", "bad")
        yield from (Line(reason, indent=1) for reason in last.regressions)
    else:
        yield Line(f"No case got worse from {first} to {last.run}.", "good")


def document(comparison: SideBySide) -> dict[str, Any]:
    last = comparison.later[-1]
    return {
        **files.stamp("comparison"),
        "runs": [run.name for run in comparison.runs],
        "comparisons": [arm for run in comparison.later for arm in run.arms],
        "changes": [
            {"run": run.run, **asdict(each)} for run in comparison.later for each in run.changes
        ],
        "tags": [
            {"run": run.run, "tag": tag, **n._asdict()}
            for run in comparison.later
            for tag, n in run.tags.items()
        ],
        "gate": {"passed": not last.regressions, "reasons": last.regressions},
    }


def case_sheet(comparison: SideBySide) -> Sheet:
    """A row for each case: its values, then each run's response and scores on it."""
    values: dict[str, dict[str, Any]] = {case: {} for run in comparison.runs for case in run.cases}
    answers: dict[str, dict[str, Any]] = {}
    for run in comparison.runs:
        for case in run.data.cases() if run.data else ():
            for name, value in case.values.items():
                if run.data and name not in run.data.record.answer_columns:
                    values[case.id][name] = value
        answers |= _columns(run, comparison)
    names = list(dict.fromkeys(name for case in values.values() for name in case))
    rows = (
        [case, *map(own.get, names), *(column.get(case) for column in answers.values())]
        for case, own in values.items()
    )
    return Sheet(["id", *names, *answers], rows)


def _columns(run: Snapshot, comparison: SideBySide) -> dict[str, dict[str, Any]]:
    """Each column's cells, by case. With several trials: the first response, and mean scores."""
    prefixes = {arm: run.name if len(run.arms) == 1 else f"{run.name}.{arm}" for arm in run.arms}
    responses: dict[str, dict[str, Any]] = {arm: {} for arm in run.arms}
    for attempt in run.data.attempts() if run.data else ():
        responses[attempt.arm].setdefault(
            attempt.case, attempt.error if attempt.output is None else attempt.output
        )
    changes = next((each.changes for each in comparison.later if each.run == run.name), None)
    columns: dict[str, dict[str, Any]] = {}
    for arm, prefix in prefixes.items():
        columns[f"{prefix}.response"] = responses[arm]
        statuses = columns[f"{prefix}.status"] = {}
        for case, result in run.arms[arm].results.items():
            statuses[case] = status_word(result.overall)
            for check, marks in result.checks:
                columns.setdefault(f"{prefix}.{check}.score", {})[case] = marks.mean
        if changes is not None:
            columns[f"{prefix}.change"] = {
                each.case: each.kind for each in changes if each.arm == arm
            }
    return columns
