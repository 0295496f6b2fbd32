"""The terminal's tables, arranged for a page, with the spread of latency."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bakeoff.analysis.summary import Summary
from bakeoff.reports import comparison_report, run_report
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.latency import Spread, spread
from bakeoff.support.wording import percent

_MOST_NESTED_ROWS = 16


class Breakdowns(NamedTuple):
    sections: Sequence[Section]
    folded: Sequence[Section]
    latency: Spread | None


def of_run(summary: Summary) -> Breakdowns:
    """What the terminal keeps for `-v` is folded away, and so is a long list of arms by checks."""
    first, *rest = run_report.table_sections(summary, verbose=True)
    brief = {section.title for section in run_report.table_sections(summary, verbose=False)}
    shown = [first._replace(title=first.title or "Arms")]
    folded: list[Section] = []
    for section in rest:
        (shown if section.title in brief and not _is_long(section) else folded).append(section)
    if summary.comparisons and len(summary.arms) * len(summary.record.checks) > _MOST_NESTED_ROWS:
        shown.insert(2, Section("Pass rate by check", [_checks_by_arms(summary)]))
    timed = {
        name: (summary.latencies_ms(name), arm.latency_ms) for name, arm in summary.arms.items()
    }
    return Breakdowns(shown, folded, spread(timed))


def _is_long(section: Section) -> bool:
    names = (row[0] for part in section.parts if isinstance(part, Table) for row in part.rows)
    return sum(str(name).startswith("  ") for name in names) > _MOST_NESTED_ROWS


def _checks_by_arms(summary: Summary) -> Table:
    rows: list[list[str | Line]] = []
    for name in summary.record.checks:
        found = [arm.checks.get(name) for arm in summary.arms.values()]
        rates = [check.pass_rate if check else None for check in found]
        rows.append([name, *(Line(percent(rate), share=rate) for rate in rates)])
    return Table(["Check", *summary.arms], rows)


def of_comparison(comparison: SideBySide, columns: Sequence[Column]) -> Breakdowns:
    sections = [comparison_report.tags_section(run, comparison) for run in comparison.later]
    folded, latencies = [], {}
    for run in comparison.runs:
        if run.data:
            summary = Summary(run.data)
            own = of_run(summary)
            sections += _named_for(run.name, own.sections)
            folded += _named_for(run.name, own.folded)
            for name, arm in summary.arms.items():
                latencies[run.name, name] = summary.latencies_ms(name), arm.latency_ms
    timed = {each.name: latencies[each.run, each.arm] for each in columns if each.data}
    return Breakdowns(sections, folded, spread(timed))


def _named_for(run: str, sections: Iterable[Section]) -> list[Section]:
    return [each._replace(title=f"{run}: {each.title}") for each in sections]
