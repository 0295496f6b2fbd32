"""The page of a run, of a comparison and of the history."""

from collections.abc import Iterable, Sequence
from typing import BinaryIO

from bakeoff.analysis.summary import Summary
from bakeoff.reports import comparison_report, history_report
from bakeoff.reports.blocks import Line, Section
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.history_report import Runs
from bakeoff.reports.html import breakdowns, overview
from bakeoff.reports.html.columns import (
    Column,
    best_first,
    comparison_columns,
    in_order,
    run_columns,
)
from bakeoff.reports.html.document import fragment, packed, write_page
from bakeoff.reports.html.explorer import ChangeIn, Explorer
from bakeoff.reports.html.ranking import ranking
from bakeoff.reports.html.tradeoff import tradeoffs
from bakeoff.reports.html.trends import trends
from bakeoff.reports.phrases import started
from bakeoff.reports.run import run_report
from bakeoff.support.wording import counted


def write_run(summary: Summary, file: BinaryIO) -> None:
    """Write the page of one run or race."""
    record, columns = summary.record, run_columns(summary)
    changes = record.against_baseline.changes if record.against_baseline else ()
    tags_by_case = {case.id: case.tags for case in summary.data.cases()}
    for change in changes:  # A case that only the baseline has gets a row too.
        tags_by_case.setdefault(change.case, ())
    about = [run_report.title(summary).removeprefix(f"{record.suite}: "), f"{started(record)} UTC"]
    if record.git:
        about.append(str(record.git))
    _write_report(
        file,
        in_order(columns, list(summary.verdict.ranking)),
        Explorer(columns, tags_by_case, (ChangeIn(record.name, each) for each in changes)),
        title=record.suite,
        about=about,
        errors=overview.errors_sentence(columns),
        run_to_label=record.id,
        footnotes=run_report.spending_lines(summary),
        overview=overview.of_run(summary),
        breakdowns=breakdowns.of_run(summary),
    )


def write_comparison(comparison: SideBySide, file: BinaryIO) -> None:
    """Write the page of two or more runs side by side."""
    summaries = {run.name: Summary(run.data) for run in comparison.runs if run.data}
    columns = comparison_columns(comparison, summaries)
    changes = (ChangeIn(run.run, each) for run in comparison.later for each in run.changes)
    tags_by_case: dict[str, Sequence[str]] = {}
    for run in reversed(comparison.runs):  # The latest run that has a case gives its tags.
        for case, facts in run.cases.items():
            tags_by_case.setdefault(case, facts.tags)
    _write_report(
        file,
        best_first(columns),
        Explorer(columns, tags_by_case, changes),
        title=comparison_report.title(comparison),
        about=[f"{counted(len(comparison.runs), 'run')}, {counted(len(tags_by_case), 'case')}"],
        errors=overview.errors_sentence(columns),
        run_to_label=None,
        footnotes=[
            Line(f"{name} ran at {summary.record.git}.", "quiet")
            for name, summary in summaries.items()
            if summary.record.git
        ],
        overview=overview.of_comparison(comparison),
        breakdowns=breakdowns.of_comparison(comparison, summaries, columns),
    )


def _write_report(
    file: BinaryIO, ranked: Sequence[Column], explorer: Explorer, **content: object
) -> None:
    metric = next((column.metric for column in ranked if column.standing), None)
    write_page(
        file,
        "report.html",
        ranking=ranking(metric, ranked) if metric else None,
        plots=list(tradeoffs(metric, ranked)) if metric else [],
        cases=f"{explorer.cases:,}",
        left_out=explorer.left_out,
        statuses=explorer.statuses,
        records=packed(explorer.records()),
        **content,
    )


def write_history(history: Runs, file: BinaryIO) -> None:
    """Write the page of the stored runs, with plots and a table for each suite."""
    suites = [
        (name, list(trends(runs[::-1])), Section("", [history_report.table_with_notes(runs)]))
        for name, runs in history.by_suite().items()
    ]
    write_page(
        file,
        "history.html",
        title="History",
        about=[counted(len(history.runs), "run")],
        footnotes=[],
        cut=history_report.cut_lines(history),
        suites=suites,
    )


def for_notebook(title: str, sections: Iterable[Section]) -> str:
    """The sections as HTML with no script or style sheet, so that it takes the notebook's look."""
    return fragment("notebook.html", title=title, sections=sections)
