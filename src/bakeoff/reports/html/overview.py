"""The first screen of a run and of a comparison, and the evidence beneath it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from bakeoff.analysis.pairing import Difference
from bakeoff.analysis.summary import Summary
from bakeoff.analysis.trigger import trigger_rates
from bakeoff.reports import check_tables, comparison_report, run_report
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.html.columns import Column, gives_fair_rates
from bakeoff.reports.phrases import (
    gap_range,
    more_to_tell,
    p_value,
    verdict_word,
)
from bakeoff.reports.run_failures import run_failures
from bakeoff.reports.trigger_report import trigger_sections
from bakeoff.support.wording import UNDEFINED, counted, percent, points

_WHERE_ALL_ARE = "see Cases"
_CHANGES_OF_A_KIND = 6
_MOST_CHECKS = 12


class Overview(NamedTuple):
    alarm: str
    """What went wrong in a word or two, which every view shows."""
    gate: Sequence[Line]
    changes: Sequence[Section]
    verdict: Sequence[Line]
    """The first is the headline."""
    is_ranked: bool
    evidence: Sequence[Section]
    examples: Sequence[Section]


def of_run(summary: Summary) -> Overview:
    errors_first = [*run_failures(summary, verbose=False, links_to=_WHERE_ALL_ARE)][::-1]
    return Overview(
        alarm={1: "gate failed", 3: "incomplete"}.get(summary.gate.exit_code, ""),
        gate=run_report.gate_lines(summary, "latest"),
        changes=[run_report.baseline_section(summary, _CHANGES_OF_A_KIND, _WHERE_ALL_ARE)],
        verdict=list(_verdict(summary)),
        is_ranked=gives_fair_rates(summary.record) and bool(summary.verdict.best),
        evidence=list(_evidence(summary)),
        examples=errors_first,
    )


def _verdict(summary: Summary) -> Iterator[Line]:
    """The terminal's, with one sentence in place of each list of tests."""
    if summary.race or not summary.verdict.best:
        yield from (
            part for part in run_report.verdict_section(summary).parts if isinstance(part, Line)
        )
        return
    if summary.record.checks or not summary.pairwise:
        yield run_report.headline(summary, summary.verdict.best)
        if summary.arms[summary.verdict.best].pass_rate and summary.record.checks:
            yield from run_report.rivals(summary)
    if summary.pairwise:
        yield Line(_preference(summary.pairwise))
    yield from run_report.advice(summary)


def _preference(duels: Sequence[Difference]) -> str:
    reference = duels[0].b
    better, worse, unclear = (
        ", ".join(each.a for each in duels if each.verdict == verdict)
        for verdict in ("better", "worse", "unclear")
    )
    views = [
        better and f"prefers {better} to {reference}",
        worse and f"prefers {reference} to {worse}",
        unclear and f"cannot tell {unclear} from {reference}",
    ]
    return f"The pairwise judge {', and '.join(filter(None, views))}."


def _evidence(summary: Summary) -> Iterator[Section]:
    checks = list(summary.record.checks)
    if not (summary.verdict.best or summary.race):
        return
    if summary.race or not (checks or summary.pairwise):
        yield from run_report.table_sections(summary, verbose=False)
        return
    yield from islice(trigger_sections(trigger_rates(summary.data), verbose=False), 1)
    if summary.comparisons and checks:
        tests = sorted(summary.comparisons, key=lambda each: -(each.difference or 0))
        yield Section(f"Paired tests, against {tests[0].b}", _tests(tests))
    if len(summary.arms) == 1 and 1 < len(checks) <= _MOST_CHECKS:
        yield Section("Checks", check_tables.checks(checks, summary, verbose=False))
    if duels := summary.pairwise:
        yield check_tables.pairwise(summary)
        yield Section("The pairwise judge's wins less losses", _tests(duels))


def _tests(tests: Sequence[Difference]) -> list[Line | Table]:
    def verdict(test: Difference) -> Line:
        word = verdict_word(test)
        if not test.pairs:
            return Line("no case was scored in both", "warning")
        if test.verdict == "unclear" and test.more_to_tell:
            return Line(f"{word.text}; about {more_to_tell(test)} would")
        return word

    rows: list[list[str | Line]] = [
        [
            each.a,
            points(each.difference),
            gap_range(each.interval),
            p_value(each.p_value).removeprefix("p").removeprefix("=") if each.pairs else UNDEFINED,
            verdict(each),
        ]
        for each in tests
    ]
    notes = []
    if len(tests) > 1:
        notes.append("p is adjusted for making several tests, and the ranges are not.")
    if any(each.verdict == "unclear" and each.more_to_tell for each in tests):
        notes.append("More cases would tell only if the gap is real.")
    if dropped := max(each.dropped for each in tests):
        notes.append(f"Left out: up to {counted(dropped, 'case')} scored on one side only.")
    table = Table(["Arm", "Points", "95% range", "p", "Verdict"], rows, wordy=[4])
    return [table, Line(" ".join(notes), "quiet")]


def of_comparison(comparison: SideBySide) -> Overview:
    first = comparison.runs[0].name
    evidence = []
    for run in reversed(comparison.later):
        if len(run.arms) > 1:
            evidence.append(Section(f"Paired tests, {run.run} against {first}", _tests(run.arms)))
        evidence += [comparison_report.arm_section(arm, first) for arm in run.arms]
    *earlier_changes, changes = (
        comparison_report.changes_section(run, first, _CHANGES_OF_A_KIND, _WHERE_ALL_ARE)
        for run in comparison.later
    )
    shared_only = Line("Pass rates count only the cases that were scored on both sides.", "quiet")
    has_dropped = any(arm.dropped for run in comparison.later for arm in run.arms)
    return Overview(
        alarm="regressed" if comparison.later[-1].regressions else "",
        gate=list(comparison_report.regression_lines(comparison)),
        changes=[changes] if comparison.later[-1].changes else [],
        verdict=[
            comparison_report.tally_line(comparison),
            *comparison_report.interruptions(comparison),
            *comparison_report.scoring_lines(comparison),
            *([shared_only] if has_dropped else []),
        ],
        is_ranked=all(gives_fair_rates(run.data.record) for run in comparison.runs if run.data),
        evidence=evidence,
        examples=earlier_changes,
    )


def errors_sentence(columns: Sequence[Column]) -> str:
    if not (errors := sum(column.errors for column in columns)):
        return ""
    attempts = sum(column.attempts for column in columns)
    return (
        f"{errors:,} of {counted(attempts, 'attempt')} ({percent(errors / attempts)}) ended in an "
        "error. Pass rates leave errors out."
    )
