"""The runs in the store."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bakeoff.analysis.summary import Summary
from bakeoff.reports import formats
from bakeoff.reports.history_report import PastRun, Runs
from bakeoff.store.database import Database
from bakeoff.store.runs import list_runs
from bakeoff.support.errors import StorageError

log = logging.getLogger("bakeoff")


def recent_runs(suite: str | None, limit: int, *, with_arms: bool = False) -> Runs:
    """Newest first. A run that cannot be read is skipped, with a warning."""

    def readable() -> Iterator[PastRun]:
        for run in list_runs(Database(), suite):
            try:
                if isinstance(run, StorageError):
                    raise run
                if run.record.headline and not with_arms:
                    yield PastRun(run.record, run.record.headline, {})
                else:
                    summary = Summary(run)
                    yield PastRun(run.record, summary.headline, summary.arms)
            except StorageError as error:
                log.warning("skipped: %s", error)

    return list(islice(readable(), limit))


def save_history(runs: Runs, path: str) -> list[Path]:
    inputs = {name for run in runs for name in run.record.input_files}
    return formats.save(runs, Path(path), formats.HISTORY_FORMATS, inputs)
