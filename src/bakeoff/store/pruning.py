"""Deletes old runs from the store, and gives their space back. The cache is never touched."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import datetime
from typing import NamedTuple

import msgspec

from bakeoff.store.database import Database

_A_DAY = 24 * 3600
# A new run is stored a moment before it takes its lock.
_STARTING_SECONDS = 600
# Compacting blocks other writers, and a run gives up on the store after a minute of that.
_MOST_BYTES_TO_COMPACT_BESIDE_A_RUN = 2**29


class ListedRun(NamedTuple):
    """What pruning needs to know of a stored run, which may be too damaged to open."""

    number: int
    id: str
    name: str
    suite: str
    touched: float | None
    """When the run last started, resumed or finished. It is `None` until the run has started."""


class Pruned(NamedTuple):
    """The result of pruning."""

    runs: int
    bytes: int
    is_compacted: bool
    """False if a run that is going on holds up shrinking the file."""


class _Start(msgspec.Struct):
    """The one field of a run's record that pruning reads."""

    started_at: datetime


def old_runs(
    database: Database, *, keep: int | None, days: float | None, suite: str | None = None
) -> list[ListedRun]:
    """The runs that are beyond the newest `keep` and also older than `days`, newest first.

    A limit of `None` protects no run. Resuming a run renews it, and a run that is going on is
    never listed.
    """
    now = time.time()
    dated = [(_last_used(database, run), run) for run in _list_runs(database, suite)]
    dated.sort(reverse=True)
    return [
        run
        for last_used, run in dated[keep:]
        if (days is None or now - last_used > days * _A_DAY) and not _is_going(database, run)
    ]


def suite_names(database: Database) -> list[str]:
    return sorted({run.suite for run in _list_runs(database, None)})


def delete_runs(database: Database, runs: Sequence[ListedRun]) -> Pruned:
    """Delete the runs, except any that was resumed after it was listed, and compact the file."""
    size_before = _used_bytes(database)
    deleted = sum(_delete(database, run) for run in runs)
    freed = max(size_before - _used_bytes(database), 0)
    # These pages are copies of runs, and `view` writes them again when it is asked.
    for page in database.home.glob(f"views/{'[0-9a-f]' * 12}.html"):
        with suppress(OSError):
            page.unlink()
    return Pruned(deleted, freed, compact(database))


def compact(database: Database) -> bool:
    """Give the file's unused pages back to the system, and say whether that is done."""
    if not any(count for [count] in database.rows("pragma freelist_count")):
        return True
    is_in_use = any(_is_going(database, run) for run in _list_runs(database, None))
    if is_in_use and _used_bytes(database) > _MOST_BYTES_TO_COMPACT_BESIDE_A_RUN:
        return False
    with database.explained(), closing(database.open()) as connection:
        connection.execute("vacuum")
        connection.execute("pragma busy_timeout = 0")  # Waiting for a reader would block writers.
        is_blocked, *_ = connection.execute("pragma wal_checkpoint(truncate)").fetchone()
    return not is_blocked


def _list_runs(database: Database, suite: str | None) -> list[ListedRun]:
    query = "select number, id, name, suite, touched from runs where suite = coalesce(?, suite)"
    return [ListedRun(*row) for row in database.rows(query, suite)]


def _last_used(database: Database, run: ListedRun) -> float:
    if run.touched is not None:
        return run.touched
    for [record] in list(database.rows("select record from runs where number = ?", run.number)):
        with suppress(ValueError, TypeError):
            return msgspec.json.decode(record, type=_Start).started_at.timestamp()
    return 0


def _is_going(database: Database, run: ListedRun) -> bool:
    if run.touched is None and time.time() - _last_used(database, run) < _STARTING_SECONDS:
        return True
    if not (database.home / f"{run.id}.lock").exists():
        return False
    try:
        with database.lock(run.id):
            return False
    except BlockingIOError:
        return True


def _delete(database: Database, run: ListedRun) -> bool:
    """Delete one run in one transaction, holding its lock so that nothing resumes it meanwhile."""
    with suppress(BlockingIOError), database.lock(run.id), database.transaction() as connection:
        unchanged = "delete from runs where number = ? and touched is ?"
        if not connection.execute(unchanged, (run.number, run.touched)).rowcount:
            return False
        tables_of_runs = connection.execute(
            "select each.name from sqlite_master as each, pragma_table_info(each.name) as field "
            "where each.type = 'table' and field.name = 'run'"
        )
        for [table] in tables_of_runs.fetchall():
            connection.execute(f'delete from "{table}" where run = ?', (run.number,))
        return True
    return False


def _used_bytes(database: Database) -> int:
    query = (
        "select (page_count - freelist_count) * page_size "
        "from pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    return sum(size for [size] in database.rows(query))
