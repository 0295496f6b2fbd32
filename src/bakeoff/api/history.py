"""The runs in the store."""

import logging
from pathlib import Path

from msgspec.structs import replace

from bakeoff.analysis.summary import Summary
from bakeoff.reports import formats
from bakeoff.reports.history_report import PastRun, Runs
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun, list_runs
from bakeoff.support.errors import StorageError, UsageError

log = logging.getLogger("bakeoff")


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


def save_history(history: Runs, path: str) -> list[Path]:
    """Write the history in the format that the suffix of `path` names, and give the files made."""
    inputs = {name for run in history.runs for name in run.record.input_files}
    return formats.save(history, Path(path), formats.HISTORY_FORMATS, inputs)
