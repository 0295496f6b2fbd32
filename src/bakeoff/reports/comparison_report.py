"""What is reported about two or more runs side by side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import asdict

from bakeoff.analysis.comparison import ArmChange, RunChange
from bakeoff.analysis.diff import GOT_WORSE
from bakeoff.analysis.overview import NOISE_MS
from bakeoff.analysis.pairing import Difference, finding
from bakeoff.analysis.snapshot import Snapshot
from bakeoff.core.metric import PASS_RATE, Metric
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.changes import change_counts, change_lines
from bakeoff.reports.files.spreadsheet import Sheet
from bakeoff.reports.phrases import (
    amount,
    change,
    for_a_thousand,
    gap_range,
    status_word,
    these,
    verdict_sentence,
    verdict_word,
)
from bakeoff.support import files
from bakeoff.support.wording import counted

_LABELS = {"cost": "Cost per 1,000", "latency": "Mean latency"}


class SideBySide(NamedTuple):
    """The runs of a comparison, and what changed in each."""

    runs: Sequence[Snapshot]
    later: Sequence[RunChange]
    """Each run but the first, against the first."""


def title(comparison: SideBySide) -> str:
    first, *later = (run.name for run in comparison.runs)
    return f"{', '.join(later)} against {first}"


def sections(comparison: SideBySide, *, detailed: bool) -> Iterator[Section]:
    """The sections with the verdict last, where the eye is when the command ends."""
    first = comparison.runs[0].name
    yield Section("", list(interruptions(comparison)))
    for run in comparison.later:
        yield from (arm_section(arm, first, run) for arm in run.arms)
        yield changes_section(run, first, None if detailed else 3, "--detailed shows all")
        if detailed:
            yield tags_section(run, comparison)
    parts = paired_lines, move_lines, scoring_lines, regression_lines
    yield Section("Verdict", [line for part in parts for line in part(comparison)])


def for_reading(comparison: SideBySide, *, detailed: bool) -> list[Section]:
    """The sections with the verdict first, for a page that is read from the top."""
    *figures, verdict = sections(comparison, detailed=detailed)
    return [verdict, *figures]


def interruptions(comparison: SideBySide) -> Iterator[Line]:
    for run in comparison.runs:
        if run.data and run.data.record.status == "interrupted":
            yield Line(f"{run.name} was interrupted, so some of its cases are missing.", "warning")
        elif run.data and (why := run.data.record.shortfalls):
            yield Line(f"{run.name} is incomplete: {'; '.join(why).rstrip('.')}.", "warning")


def arm_section(arm: ArmChange, first: str, run: RunChange) -> Section:
    """Every figure of one arm, before and after, on the cases that the runs share."""
    names = arm.a if arm.a == arm.b else f"{arm.b} to {arm.a}"
    notes = [Line(f"{said[0].upper()}{said[1:]}.", "warning") for said in arm.setup]
    table = _figures(arm, run)
    return Section(f"{arm.run} against {first}: {names}", [*notes, table] if table.rows else notes)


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


def _figures(arm: ArmChange, run: RunChange) -> Table:
    def row(label: str, test: Difference, metric: Metric) -> list[str | Line]:
        before, after = (_shown(metric, mean) for mean in (test.b_mean, test.a_mean))
        return [label, before, after, change(test, metric), _range(test, metric), _word(test, run)]

    rows = []
    # The checks go under the pass rate, and so above the mean score that is made of them.
    names = sorted(
        arm.metrics, key=lambda name: run.metrics[name].kind not in ("pass_rate", "check")
    )
    for name in names:
        test, metric = arm.metrics[name], run.metrics[name]
        if metric.kind == "check" and (passes := arm.checks.get(metric.source)):
            rows.append(row(f"  {name}", passes, PASS_RATE))
            if passes.mean_score != passes.pass_rate or metric == run.metric:
                rows.append(row(f"  {name}, score", test, metric))
        elif _is_worth_showing(test, metric) or metric == run.metric:
            rows.append(row(_label(metric), test, metric))
    return Table(["", "Before", "After", "Change", "95% range", "Verdict"], rows, wordy=[5])


def _label(metric: Metric) -> str:
    if metric.kind in ("check", "measure"):
        return metric.name
    return _LABELS.get(metric.kind, metric.title.capitalize())


def _shown(metric: Metric, value: float | None) -> str:
    return for_a_thousand(value) if metric.kind == "cost" else amount(metric, value)


def _range(test: Difference, metric: Metric) -> str:
    """The range in the same terms as the change beside it."""
    if test.ratio is None or not test.interval or not test.b_mean:
        return gap_range(test.interval, metric)
    low, high = (max(end / test.b_mean, -1) for end in test.interval)
    return f"{low:+z,.0%} to {high:+z,.0%}"


def _word(test: Difference, run: RunChange) -> Line:
    word, metric = verdict_word(test), run.metrics.get(test.metric or "")
    if metric and not metric.bounds and not (test.wins or test.losses):
        return Line("no change")
    # Nobody has said which way is better for a measure that is not the metric.
    if metric and metric.kind == "measure" and metric != run.metric:
        return Line(word.text.replace("better", "higher").replace("worse", "lower"))
    return word


def _is_worth_showing(test: Difference, metric: Metric) -> bool:
    return metric.kind != "latency" or max(test.a_mean or 0, test.b_mean or 0) >= NOISE_MS


def paired_lines(comparison: SideBySide) -> Iterator[Line]:
    first = comparison.runs[0].name
    for run in comparison.later:
        if run.metric is None:
            yield Line(f"Nothing scored {run.run}, so its quality cannot be compared.", "warning")
            continue
        if run.metric != PASS_RATE and run.judged_arms:
            yield Line(f"By {run.metric.title}:")
        for arm in run.judged_arms:
            prefix = f"{arm.a}: " if len(run.arms) > 1 else ""
            said = verdict_sentence(arm, run.run, first, run.metric)
            yield Line(prefix + said, verdict_word(arm).tone)


def move_lines(comparison: SideBySide) -> Iterator[Line]:
    """A sentence for each figure besides the metric that is shown to have moved."""
    for run in comparison.later:
        for arm in run.arms:
            who = [run.run] if len(comparison.later) > 1 else []
            who += [arm.a] if len(run.arms) > 1 else []
            prefix = f"{', '.join(who)}: " if who else ""
            for name, test in arm.metrics.items():
                metric = run.metrics[name]
                if metric != run.metric and _is_news(test, metric, arm):
                    yield Line(prefix + _move(test, metric), _word(test, run).tone)


def _is_news(test: Difference, metric: Metric, arm: ArmChange) -> bool:
    """Whether a move earns a sentence. One that only echoes the main verdict does not."""
    if finding(test) == "unclear":
        return False
    if metric.kind == "latency":
        return abs(test.difference or 0) >= NOISE_MS
    return not (metric.is_from_checks and finding(test) == finding(arm))


def _move(test: Difference, metric: Metric) -> str:
    verb = "rose" if (test.difference or 0) > 0 else "fell"
    if test.ratio is not None:
        verb += f" {test.ratio:,.1f} times," if test.ratio >= 2 else f" {abs(test.ratio - 1):.0%},"
    subject = "Cost" if metric.kind == "cost" else _label(metric)
    said = f"{subject} {verb} from {_shown(metric, test.b_mean)} to {_shown(metric, test.a_mean)}"
    if metric.kind == "cost":
        said += " for 1,000 attempts"
    return f"{said}, on {these(test.pairs)}." if test.verdict == "unclear" else f"{said}."


def tally_line(comparison: SideBySide) -> Line:
    """The last run's paired verdicts in one sentence."""
    first, last = comparison.runs[0].name, comparison.later[-1]
    if not last.judged_arms:
        return Line(f"{last.run} cannot be compared with {first}: they have no arm in common.")
    if last.metric is None:
        return Line(f"Nothing scored {last.run}, so its quality cannot be compared.", "warning")
    by = "" if last.metric == PASS_RATE else f"By {last.metric.title}: "
    if len(last.arms) == 1:
        [arm] = last.arms
        said = verdict_sentence(arm, last.run, first, last.metric)
        return Line(by + said, verdict_word(arm).tone)
    if not any(arm.pairs for arm in last.arms):
        return Line(f"{by}{last.run} cannot be compared with {first} on any case.", "warning")
    counts = Counter(finding(arm) for arm in last.judged_arms)
    arms = counted(len(last.judged_arms), "arm")
    clear = [f"{word} in {counts[word]}" for word in ("worse", "better") if counts[word]]
    if not clear:
        return Line(f"{by}Cannot tell {last.run} from {first} in any of {arms}.")
    scope = ", on these cases" if any(finding(arm) != arm.verdict for arm in last.arms) else ""
    said = f"{by}Against {first}, {last.run} is {' and '.join(clear)} of {arms}{scope}."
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
    elif last.metric and (
        not last.metric.is_from_checks or any(each.kind in GOT_WORSE for each in last.changes)
    ):
        by = f"by {last.metric.title}"
        beyond = " beyond the margin" if comparison.runs[-1].margin is not None else ""
        yield Line(
            f"No arm is shown to be worse{beyond} in {last.run} than in {first}, {by}.", "good"
        )
    else:
        yield Line(f"No case got worse from {first} to {last.run}.", "good")


def document(comparison: SideBySide) -> dict[str, Any]:
    last = comparison.later[-1]
    return {
        **files.stamp("comparison"),
        "runs": [run.name for run in comparison.runs],
        "metric": last.metric and last.metric.name,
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
            is_unscored = result.overall.trials and PASS_RATE.name not in run.metrics
            statuses[case] = "answered" if is_unscored else status_word(result.overall)
            for check, marks in result.checks:
                columns.setdefault(f"{prefix}.{check}.score", {})[case] = marks.mean
        if changes is not None:
            columns[f"{prefix}.change"] = {
                each.case: each.kind for each in changes if each.arm == arm
            }
    return columns
