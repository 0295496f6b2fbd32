"""Which writer serves which file suffix."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO, Generic, NamedTuple, TypeVar

from bakeoff.analysis.summary import Summary
from bakeoff.reports import comparison_report, history_report, pull_request
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.files import junit, markdown, results_file, spreadsheet
from bakeoff.reports.history_report import Runs
from bakeoff.reports.run import run_report
from bakeoff.support import files
from bakeoff.support.errors import UsageError

Subject = TypeVar("Subject")


class Formats(NamedTuple, Generic[Subject]):
    """The writers of one kind of report, by file suffix."""

    kind: str
    writers: Mapping[str, Callable[[Subject, BinaryIO], object]]


def _run_csv(summary: Summary, file: BinaryIO) -> None:
    spreadsheet.write_rows(file, *spreadsheet.attempt_sheet(summary))


def _run_markdown(summary: Summary, file: BinaryIO) -> None:
    _joint_markdown([summary], file)


def _joint_markdown(summaries: Sequence[Summary], file: BinaryIO) -> None:
    reports = (
        markdown.render(run_report.title(each), pull_request.sections(each), len(summaries))
        for each in sorted(summaries, key=lambda each: -each.gate.exit_code)
    )
    file.write("\n".join(reports).encode())


def _comparison_json(comparison: SideBySide, file: BinaryIO) -> None:
    file.write(results_file.pretty(comparison_report.document(comparison)))


def _comparison_csv(comparison: SideBySide, file: BinaryIO) -> None:
    spreadsheet.write_rows(file, *comparison_report.case_sheet(comparison))


def _comparison_markdown(comparison: SideBySide, file: BinaryIO) -> None:
    sections = comparison_report.for_reading(comparison, detailed=True)
    file.write(markdown.render(comparison_report.title(comparison), sections).encode())


def _history_json(runs: Runs, file: BinaryIO) -> None:
    file.write(results_file.pretty(history_report.document(runs)))


def _history_csv(runs: Runs, file: BinaryIO) -> None:
    spreadsheet.write_rows(file, *history_report.arm_sheet(runs))


def _page(writer: str) -> Callable[[Any, BinaryIO], object]:
    """One of the writers in `html/pages.py`, which is imported only when it is used."""
    return lambda *arguments: resolve_name(f"bakeoff.reports.html.pages:{writer}")(*arguments)


RUN_FORMATS = Formats[Summary](
    "results",
    {
        ".json": results_file.write_json,
        ".jsonl": results_file.write_json_lines,
        ".csv": _run_csv,
        ".md": _run_markdown,
        ".xml": lambda summary, file: junit.write_junit([summary], file),
        ".html": _page("write_run"),
    },
)
JOINT_FORMATS = Formats[Sequence[Summary]](
    "results", {".md": _joint_markdown, ".xml": junit.write_junit}
)
"""The formats in which one file can hold the runs of several suites."""
COMPARISON_FORMATS = Formats[SideBySide](
    "comparison",
    {
        ".json": _comparison_json,
        ".csv": _comparison_csv,
        ".md": _comparison_markdown,
        ".html": _page("write_comparison"),
    },
)
HISTORY_FORMATS = Formats[Runs](
    "history", {".json": _history_json, ".csv": _history_csv, ".html": _page("write_history")}
)


def verify(path: Path, formats: Formats[Subject], inputs: Collection[str]) -> list[Path]:
    """The files that `path` stands for: with no suffix, both JSON and CSV."""
    paths = (
        [path]
        if path.suffix or not path.name
        else [path.with_suffix(".json"), path.with_suffix(".csv")]
    )
    for each in paths:
        if each.suffix.lower() not in formats.writers:
            raise UsageError(
                f"cannot tell what to write to {path}. "
                f"End its name in {', '.join(formats.writers)}."
            )
        files.verify_writable(each, formats.kind, inputs)
    return paths


def save(
    subject: Subject, path: Path, formats: Formats[Subject], inputs: Collection[str]
) -> list[Path]:
    paths = verify(path, formats, inputs)
    for each in paths:
        with files.writing(each) as file:
            formats.writers[each.suffix.lower()](subject, file)
    return paths
