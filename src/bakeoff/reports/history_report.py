"""The list of stored runs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import asdict

from bakeoff.analysis.figures import ArmSummary
from bakeoff.core.run import Headline, RunRecord
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.phrases import started
from bakeoff.reports.spreadsheet import Sheet
from bakeoff.support.wording import dollars, percent

_RUN_KEYS = ("id", "name", "suite", "status", "started_at")
_ARM_KEYS = ("pass_rate", "cases", "errors", "mean_score", "cost_per_attempt_usd")


class PastRun(NamedTuple):
    record: RunRecord
    headline: Headline
    arms: Mapping[str, ArmSummary]
    """Empty unless asked for, as it takes reading every attempt."""


Runs = Sequence[PastRun]


def sections(runs: Runs) -> list[Section]:
    if not runs:
        return [Section("", [Line("There are no stored runs here yet.")])]
    rows: list[list[str | Line]] = [
        [
            record.name,
            Line(record.status, "plain" if record.status == "complete" else "warning"),
            percent(headline.best_pass_rate if record.checks else None),
            f"{headline.errors:,}",
            dollars(headline.spent_usd),
            (headline.best_arm or "") if record.checks else "",
            started(record),
        ]
        for record, headline, _ in runs
    ]
    header = ["Run", "Status", "Best", "Errors", "Spent", "Best arm", "Started (UTC)"]
    return [Section("", [Table(header, rows, wordy=[1, 5, 6], optional=[6, 5])])]


def document(runs: Runs) -> dict[str, Any]:
    return {"runs": [_identity(run.record) | asdict(run.headline) for run in runs]}


def arm_sheet(runs: Runs) -> Sheet:
    """A row for each arm of each run."""
    rows = (
        [*_identity(run.record).values(), name, *(getattr(arm, key) for key in _ARM_KEYS)]
        for run in runs
        for name, arm in run.arms.items()
    )
    return Sheet([*_RUN_KEYS, "arm", *_ARM_KEYS], rows)


def _identity(record: RunRecord) -> dict[str, Any]:
    return {key: getattr(record, key) for key in _RUN_KEYS}
