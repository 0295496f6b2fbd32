"""What is reported when one command runs several suites. The mappings are by each suite's path."""

from collections.abc import Iterator, Mapping
from typing import Any

from bakeoff.analysis.summary import Summary
from bakeoff.core.forecast import Forecast
from bakeoff.reports import forecast_report
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.files import results_file
from bakeoff.reports.run import run_report
from bakeoff.support.system import command_line
from bakeoff.support.wording import dollars

_ENDINGS = {0: Line("passed", "good"), 1: Line("failed", "bad"), 3: Line("incomplete", "bad")}


def exit_code(summaries: Mapping[str, Summary]) -> int:
    """The gravest of the runs' codes. As in one run, being incomplete is graver than failing."""
    return max(summary.gate.exit_code for summary in summaries.values())


def sections(summaries: Mapping[str, Summary], *, verbose: bool) -> Iterator[Section]:
    """Each run's own report, and then a line for each."""
    rows: list[list[str | Line]] = []
    for path, summary in summaries.items():
        for section in run_report.for_terminal(summary, verbose=verbose):
            if run_report.HOW_TO_RESUME in section.parts:
                kept = [each for each in section.parts if each != run_report.HOW_TO_RESUME]
                section = section._replace(parts=[*kept, *_how_to_resume(path, summary)])
            yield section
        rows.append([path, _ENDINGS[summary.gate.exit_code]])
    yield Section("All suites", [Table(["Suite", "Gate"], rows, wordy=[1])])


def _how_to_resume(path: str, summary: Summary) -> list[Line]:
    """The command that completes one of the suites, since --resume does not take several."""
    lines = [
        Line("To make only the failed and missing calls, resume this suite alone:"),
        Line(command_line(["bakeoff", "run", path, "--resume"]), "code", 1),
    ]
    if (share := summary.record.selection.max_cost_usd) is not None:
        lines.append(Line(f"Add --max-cost to raise its share of the budget, {dollars(share)}."))
    return lines


def document(summaries: Mapping[str, Summary]) -> dict[str, Any]:
    runs = {path: results_file.figures(summary) for path, summary in summaries.items()}
    return {"exit_code": exit_code(summaries), "suites": runs}


def forecast_sections(forecasts: Mapping[str, Forecast]) -> Iterator[Section]:
    for path, forecast in forecasts.items():
        first, *rest = forecast_report.sections(forecast)
        yield first._replace(title=f"{path}: {first.title}" if first.title else path)
        yield from rest


def forecasts_document(forecasts: Mapping[str, Forecast]) -> dict[str, Any]:
    return {"suites": {path: forecast_report.document(each) for path, each in forecasts.items()}}
