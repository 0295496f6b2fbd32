"""The first screen of a run and of a comparison, and the evidence beneath it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from bakeoff.analysis.pairing import Difference, finding
from bakeoff.analysis.summary import Summary
from bakeoff.analysis.trigger import trigger_rates
from bakeoff.core.metric import PREFERENCE, Metric
from bakeoff.reports import comparison_report
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.html.columns import Column
from bakeoff.reports.phrases import gap, gap_range, more_to_tell, p_value, verdict_word
from bakeoff.reports.run import check_tables, run_report, run_verdict
from bakeoff.reports.run.agent_figures import agent_section
from bakeoff.reports.run.run_failures import run_failures
from bakeoff.reports.run.trigger_report import trigger_sections
from bakeoff.support.wording import UNDEFINED, counted, percent

_WHERE_ALL_ARE = "see Cases"
_CHANGES_OF_A_KIND = 3
_MOST_CHECKS = 12
_ALARMS_BY_EXIT_CODE = {1: "gate failed", 3: "incomplete"}


class OverviewContent(NamedTuple):
    """The sentences and tables of the Overview, in the order in which they show."""

    alarm: str
    """What went wrong, in a word or two. Every view shows it."""
    gate: Sequence[Line]
    """The first line's tone colours the whole notice."""
    verdict: Sequence[Line]
    """The first line is the headline."""
    changes: Sequence[Section]
    evidence: Sequence[Section]
    examples: Sequence[Section]


def of_run(summary: Summary) -> OverviewContent:
    failures_then_errors = list(run_failures(summary, verbose=False, links_to=_WHERE_ALL_ARE))
    return OverviewContent(
        alarm=_ALARMS_BY_EXIT_CODE.get(summary.gate.exit_code, ""),
        gate=run_report.gate_lines(summary, "latest"),
        verdict=run_verdict.brief(summary),
        changes=run_report.change_sections(summary, _CHANGES_OF_A_KIND, _WHERE_ALL_ARE),
        evidence=[section for section in _evidence(summary) if section.parts],
        examples=list(reversed(failures_then_errors)),
    )


def _evidence(summary: Summary) -> Iterator[Section]:
    metric, checks = summary.metric, list(summary.record.checks)
    if summary.race or metric is None:  # There is no ranking, so the tables stand in for it.
        yield from run_report.table_sections(summary, verbose=False)
        return
    yield agent_section(summary)
    yield from islice(trigger_sections(trigger_rates(summary.data), verbose=False), 1)
    if summary.comparisons and metric.kind != "preference":
        tests = sorted(summary.comparisons, key=lambda each: -metric.sign * (each.difference or 0))
        yield Section(f"Paired tests, against {tests[0].b}", _tests(tests, metric))
    if len(summary.arms) == 1 and 1 < len(checks) <= _MOST_CHECKS:
        yield Section("Checks", check_tables.checks(checks, summary, verbose=False))
    if summary.pairwise:
        yield check_tables.pairwise(summary)
        yield Section("The pairwise judge's wins less losses", _tests(summary.pairwise, PREFERENCE))


def _tests(tests: Sequence[Difference], metric: Metric) -> list[Line | Table]:
    def needs_more(test: Difference) -> bool:
        return finding(test) == "unclear" and bool(test.more_to_tell)

    def row(test: Difference) -> list[str | Line]:
        p, verdict = UNDEFINED, verdict_word(test)
        if test.pairs:
            # Where only the narrower test can tell, its p-value is the one behind the verdict.
            narrower = test.on_these_cases if finding(test) != test.verdict else None
            p = p_value((narrower or test).p_value).removeprefix("p").removeprefix("=")
        if needs_more(test):
            verdict = Line(f"{verdict.text}; about {more_to_tell(test)} would")
        return [test.a, gap(metric, test.difference), gap_range(test.interval, metric), p, verdict]

    notes = []
    if len(tests) > 1:
        notes.append("p and the ranges are adjusted for making several tests.")
    if any(finding(each) != each.verdict for each in tests):
        notes.append("A verdict on these cases has its own p. Its range is for cases like them.")
    if any(map(needs_more, tests)):
        notes.append("More cases would tell only if the gap is real.")
    if dropped := max(each.dropped for each in tests):
        notes.append(f"Left out: up to {counted(dropped, 'case')} scored on one side only.")
    unit = "Points" if metric.unit in ("share", "preference") else "Difference"
    table = Table(["Arm", unit, "95% range", "p", "Verdict"], list(map(row, tests)), wordy=[4])
    return [table, Line(" ".join(notes), "quiet")]


def of_comparison(comparison: SideBySide) -> OverviewContent:
    first, last = comparison.runs[0].name, comparison.later[-1]
    evidence = []
    for run in reversed(comparison.later):
        if run.metric and len(run.judged_arms) > 1:
            title = f"Paired tests, {run.run} against {first}"
            evidence.append(Section(title, _tests(run.judged_arms, run.metric)))
        evidence += [comparison_report.arm_section(arm, first, run) for arm in run.arms]
    *earlier_changes, changes = (
        comparison_report.changes_section(run, first, _CHANGES_OF_A_KIND, _WHERE_ALL_ARE)
        for run in comparison.later
    )
    verdict = [
        comparison_report.tally_line(comparison),
        *comparison_report.move_lines(comparison),
        *comparison_report.scoring_lines(comparison),
    ]
    if any(arm.dropped for run in comparison.later for arm in run.arms):
        verdict.append(
            Line("The figures count only cases that were scored on both sides.", "quiet")
        )
    alarm, gate = _comparison_gate(comparison)
    return OverviewContent(
        alarm=alarm,
        gate=gate,
        verdict=verdict,
        changes=[changes] if last.changes else [],
        evidence=evidence,
        examples=earlier_changes,
    )


def _comparison_gate(comparison: SideBySide) -> tuple[str, list[Line]]:
    """The alarm and the notice. Finding no regression in an incomplete run is not green."""
    regressions = list(comparison_report.regression_lines(comparison))
    caveats = list(comparison_report.interruptions(comparison)) or [
        Line(f"{run.name} is incomplete.", "warning")
        for run in comparison.runs
        if run.data and run.data.record.status != "complete"
    ]
    if comparison.later[-1].regressions:
        return "regressed", [*regressions, *caveats]
    if caveats:
        return "incomplete", [*caveats, *(line._replace(tone="plain") for line in regressions)]
    return "", regressions


def errors_sentence(columns: Sequence[Column]) -> str:
    """How many attempts ended in an error, or nothing if none did."""
    if not (errors := sum(column.errors for column in columns)):
        return ""
    attempts = sum(column.attempts for column in columns)
    return (
        f"{errors:,} of {counted(attempts, 'attempt')} ({percent(errors / attempts)}) ended in an "
        "error. Figures of quality leave errors out."
    )
