"""The runs in the store."""

import logging
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff.analysis.summary import Summary
from bakeoff.reports import formats, history_report
from bakeoff.reports.files import spreadsheet
from bakeoff.reports.history_report import PastRun, Runs
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun, list_runs
from bakeoff.support.errors import StorageError, UsageError

log = logging.getLogger("bakeoff")


def history(
    suite: str | None = None, *, limit: int = 20, metric: str | None = None
) -> list[dict[str, Any]]:
    """The newest stored runs as rows for a data frame: one for each arm of each run, newest first.

    The columns are those of `bakeoff history -o FILE.csv`. `suite` keeps one suite's runs, and
    `metric` picks what the column `mean` is about.

    ```python
    for row in history("cities"):
        print(row["started_at"], row["arm"], row["pass_rate"])
    ```
    """
    runs = recent_runs(suite, limit, with_arms=True, metric=metric)
    return spreadsheet.as_dicts(history_report.arm_sheet(runs))


def recent_runs(
    suite: str | None, limit: int, *, with_arms: bool = False, metric: str | None = None
) -> Runs:
    """The newest `limit` runs, of one suite or of all. One that cannot be read is skipped.

    `with_arms` reads every attempt, to give each arm's figures. The runs of a suite are then all
    measured by `metric` or, by default, by that of the newest. A run that lacks it keeps its own.
    """
    reader = _RunReader(metric, with_arms)
    runs: list[PastRun] = []
    has_older = False
    for run in list_runs(Database(), suite):
        if len(runs) == limit:
            has_older = True
            break
        try:
            if isinstance(run, StorageError):
                raise run
            runs.append(reader.read(run))
        except StorageError as error:
            log.warning("skipped: %s", error)
    if metric and runs and len(reader.refusals) == len(runs):
        raise reader.refusals[0]
    return Runs(runs, has_older)


class _RunReader:
    """Reads runs, newest first, and measures those of one suite by one metric."""

    def __init__(self, metric: str | None, with_arms: bool) -> None:
        self._metric, self._reads_attempts = metric, with_arms or metric is not None
        self._newest_metrics: dict[str, str] = {}
        self.refusals: list[UsageError] = []
        """An error for each run that lacks the metric."""

    def read(self, run: StoredRun) -> PastRun:
        record = run.record
        if record.headline and not self._reads_attempts:
            return PastRun(record, record.headline)
        try:
            summary = Summary(run, self._metric or self._newest_metrics.get(record.suite))
        except UsageError as refusal:
            self.refusals.append(refusal)
            summary = Summary(run)
        metric, verdict = summary.metric, summary.verdict
        ranked = {
            arm: each for arm, each in verdict.ranking.items() if arm not in verdict.set_apart
        }
        if metric and ranked:
            self._newest_metrics.setdefault(record.suite, f"{metric.name}:{metric.better}")
        headline = replace(summary.headline, exit_code=summary.gate.exit_code)
        return PastRun(record, headline, summary.arms, metric, ranked)


def save_history(runs: Runs, path: str) -> list[Path]:
    """Write the history in the format that the suffix of `path` names, and give the files made."""
    inputs = {name for run in runs.runs for name in run.record.input_files}
    return formats.save(runs, Path(path), formats.HISTORY_FORMATS, inputs)
