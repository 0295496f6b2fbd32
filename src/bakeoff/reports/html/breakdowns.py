"""The Breakdowns view: the terminal's tables arranged for a page, and the spread of latency."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bakeoff.analysis.summary import Summary
from bakeoff.reports import comparison_report
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.latency import Spread, spread
from bakeoff.reports.run import run_report
from bakeoff.support.wording import percent

_MOST_NESTED_ROWS = 16
_MOST_ARMS_IN_DETAIL = 2


class Breakdowns(NamedTuple):
    """The content of the Breakdowns view."""

    sections: Sequence[Section]
    folded: Sequence[Section]
    """Sections that show only their titles until the reader opens them."""
    latency: Spread | None


def of_run(summary: Summary) -> Breakdowns:
    """Every table of a run. Long ones are folded, and so is the detail of all but the best arm."""
    first, *rest = run_report.table_sections(summary, verbose=True)
    shown = [first._replace(title=first.title or "Arms")]
    folded = []
    for section in rest:
        if _is_long(section) or _is_about_a_lesser_arm(section, summary):
            folded.append(section)
        else:
            shown.append(section)
    arms, checks = len(summary.arms), len(summary.record.checks)
    if arms > 1 and not summary.race and arms * checks > _MOST_NESTED_ROWS:
        shown.insert(2, Section("Pass rate by check", [_checks_by_arms(summary)]))
    timed = {
        name: (summary.latencies_ms(name), arm.latency_ms) for name, arm in summary.arms.items()
    }
    return Breakdowns(shown, folded, spread(timed))


def _is_long(section: Section) -> bool:
    names = (row[0] for part in section.parts if isinstance(part, Table) for row in part.rows)
    return sum(str(name).startswith("  ") for name in names) > _MOST_NESTED_ROWS


def _is_about_a_lesser_arm(section: Section, summary: Summary) -> bool:
    lesser = (arm for arm in summary.arms if arm != summary.verdict.best)
    has_many_arms = len(summary.arms) > _MOST_ARMS_IN_DETAIL
    return has_many_arms and any(section.title.endswith(f", for {arm}") for arm in lesser)


def _checks_by_arms(summary: Summary) -> Table:
    rows: list[list[str | Line]] = []
    for name in summary.record.checks:
        found = [arm.checks.get(name) for arm in summary.arms.values()]
        rates = [check.pass_rate if check else None for check in found]
        rows.append([name, *(Line(percent(rate), share=rate) for rate in rates)])
    return Table(["Check", *summary.arms], rows)


def of_comparison(
    comparison: SideBySide, summaries: Mapping[str, Summary], columns: Sequence[Column]
) -> Breakdowns:
    """The net change of each tag, then the tables of each run in `summaries`."""
    sections = [comparison_report.tags_section(run, comparison) for run in comparison.later]
    folded, timed = [], {}
    for run, summary in summaries.items():
        own = of_run(summary)
        column_names = {column.arm: column.name for column in columns if column.run == run}
        sections += _within_comparison(own.sections, run, column_names)
        folded += _within_comparison(own.folded, run, column_names)
    for column in columns:
        if column.run in summaries:
            summary = summaries[column.run]
            percentiles = summary.arms[column.arm].latency_ms
            timed[column.name] = summary.latencies_ms(column.arm), percentiles
    return Breakdowns(sections, folded, spread(timed))


def _within_comparison(
    sections: Iterable[Section], run: str, column_names: Mapping[str, str]
) -> list[Section]:
    """One run's sections, titled with its name and with their links pointed at its own columns."""

    def relinked(cell: str | Line) -> str | Line:
        if isinstance(cell, str) or not cell.cases or "arm" not in cell.cases:
            return cell
        return cell._replace(cases={**cell.cases, "arm": column_names[cell.cases["arm"]]})

    def relinked_part(part: Line | Table) -> Line | Table:
        if isinstance(part, Line):
            return part
        return part._replace(rows=[[relinked(cell) for cell in row] for row in part.rows])

    return [
        Section(f"{run}: {section.title}", [relinked_part(part) for part in section.parts])
        for section in sections
    ]
