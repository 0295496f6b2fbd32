"""The page of a run, of a comparison and of the history."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from bakeoff.analysis.summary import Summary
from bakeoff.core.run import CaseRecord
from bakeoff.reports import comparison_report, history_report, run_report
from bakeoff.reports.blocks import Section
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.html import breakdowns, overview
from bakeoff.reports.html.columns import Column, comparison_columns, ranked, run_columns
from bakeoff.reports.html.document import fragment, packed, write_page
from bakeoff.reports.html.explorer import ChangeIn, Explorer
from bakeoff.reports.html.ranking import ranking
from bakeoff.reports.html.tradeoff import tradeoffs
from bakeoff.reports.html.trends import trends
from bakeoff.reports.phrases import started
from bakeoff.support.wording import counted


def write_run(summary: Summary, file: BinaryIO) -> None:
    record, columns = summary.record, run_columns(summary)
    changes = record.against_baseline.changes if record.against_baseline else ()

    def cases() -> Iterator[CaseRecord]:
        gone = dict.fromkeys(change.case for change in changes)
        for case in summary.data.cases():
            gone.pop(case.id, None)
            yield case
        yield from (CaseRecord(case, (), {}) for case in gone)

    _write_report(
        file,
        title=record.suite,
        about=[
            run_report.title(summary).removeprefix(f"{record.suite}: "),
            f"{started(record)} UTC",
        ],
        footnotes=run_report.spending_lines(summary),
        overview=overview.of_run(summary),
        breakdowns=breakdowns.of_run(summary),
        columns=columns,
        explorer=Explorer(columns, cases, (ChangeIn(record.name, each) for each in changes)),
    )


def write_comparison(comparison: SideBySide, file: BinaryIO) -> None:
    columns = comparison_columns(comparison)
    changes = (ChangeIn(run.run, each) for run in comparison.later for each in run.changes)

    def cases() -> Iterator[CaseRecord]:
        """Each as the latest run that has it has it."""
        seen = set()
        for run in reversed(comparison.runs):
            bare = (CaseRecord(case, facts.tags, {}) for case, facts in run.cases.items())
            for case in run.data.cases() if run.data else bare:
                if case.id not in seen:
                    seen.add(case.id)
                    yield case

    explorer = Explorer(columns, cases, changes)
    _write_report(
        file,
        title=comparison_report.title(comparison),
        about=[f"{counted(len(comparison.runs), 'run')}, {counted(explorer.cases, 'case')}"],
        footnotes=[],
        overview=overview.of_comparison(comparison),
        breakdowns=breakdowns.of_comparison(comparison, columns),
        columns=columns,
        explorer=explorer,
    )


def _write_report(
    file: BinaryIO, columns: Sequence[Column], explorer: Explorer, **content: object
) -> None:
    places = ranked(columns)
    write_page(
        file,
        "report.html",
        errors=overview.errors_sentence(columns),
        ranking=ranking(places),
        plots=list(tradeoffs(places)),
        cases=f"{explorer.cases:,}",
        left_out=explorer.left_out,
        statuses=explorer.statuses,
        records=packed(explorer.records()),
        **content,
    )


def write_history(runs: history_report.Runs, file: BinaryIO) -> None:
    by_suite: dict[str, list[history_report.PastRun]] = {}
    for run in runs:
        by_suite.setdefault(run.record.suite, []).append(run)
    suites = [
        (name, list(trends(own[::-1])), history_report.sections(own))
        for name, own in by_suite.items()
    ]
    about = [counted(len(runs), "run")]
    write_page(file, "history.html", title="History", about=about, footnotes=[], suites=suites)


def for_notebook(title: str, sections: Iterable[Section]) -> str:
    """With no script or style sheet, so that it takes the notebook's own look."""
    return fragment("notebook.html", title=title, sections=sections)
