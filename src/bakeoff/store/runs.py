"""Stored runs."""

import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from bakeoff.core.attempt import Attempt
from bakeoff.core.run import CaseRecord, RunRecord
from bakeoff.store.database import Database, Writer
from bakeoff.support.errors import StorageError, UsageError, suggest
from bakeoff.support.jsondata import encode, well_formed
from bakeoff.support.privacy import encode_scrubbed

T = TypeVar("T")


class StoredRun:
    """One run in the store. Its cases and attempts are read as a stream."""

    def __init__(self, database: Database, number: int, run_id: str, record: bytes) -> None:
        self._database, self._number, self._id = database, number, run_id
        self.record = self._decode(record, RunRecord)

    def cases(self) -> Iterator[CaseRecord]:
        return self._read("cases where run = ? order by position", CaseRecord)

    def left_out_ids(self) -> Collection[str]:
        return set().union(*self._read("left_out where run = ?", list[str]))

    def attempts(self) -> Iterator[Attempt]:
        return self._read("attempts where run = ? order by arm, position, trial", Attempt)

    def spent_usd(self) -> float:
        """What the run has paid so far, leaving out calls of unknown cost."""
        return self.record.other_spend_usd + sum(each.spent_usd or 0 for each in self.attempts())

    def _read(self, source: str, kind: type[T]) -> Iterator[T]:
        for [record] in self._database.rows(f"select record from {source}", self._number):
            yield self._decode(record, kind)

    def _decode(self, record: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(record, type=kind)
        except (ValueError, TypeError) as error:
            raise StorageError(f"run {self._id} is damaged and cannot be read: {error}") from None

    def add_cases(
        self, writer: Writer, cases: Iterable[CaseRecord], left_out: Collection[str]
    ) -> None:
        writer.put("left_out", self._number, encode(sorted(left_out)))
        for position, case in enumerate(cases):
            writer.put("cases", self._number, position, encode_scrubbed(case))

    def add_attempt(self, writer: Writer, arm: int, position: int, attempt: Attempt) -> None:
        place = self._number, arm, position, attempt.trial
        writer.put("attempts", *place, attempt.status, encode_scrubbed(attempt))

    def update(self, record: RunRecord) -> None:
        with self._database.transaction() as connection:
            self._write(connection, record)

    def _write(self, connection: sqlite3.Connection, record: RunRecord) -> None:
        data = encode_scrubbed(record)
        query = "update runs set touched = ?, record = ? where number = ?"
        connection.execute(query, (time.time(), data, self._number))
        # Reports are made from this copy, so it must not hold what the stored one hides.
        self.record = self._decode(data, RunRecord)

    def reopen(self, record: RunRecord) -> None:
        """Get ready to resume: forget the errors, so they are made again, but not their cost."""
        errors = "attempts where run = ? and status = 'error'"
        spent = sum(attempt.spent_usd or 0 for attempt in self._read(errors, Attempt))
        spent += record.other_spend_usd
        record = replace(
            record,
            status="interrupted",
            headline=None,
            shortfalls=(),
            against_baseline=None,
            duels=(),
            other_spend_usd=spent,
        )
        with self._database.transaction() as connection:
            connection.execute(f"delete from {errors}", (self._number,))
            self._write(connection, record)

    def finished(self) -> Iterator[tuple[int, int, int]]:
        """The arm, case position and trial of each stored attempt."""
        query = "select arm, position, trial from attempts where run = ?"
        return self._database.rows(query, self._number)


def create_run(database: Database, record: RunRecord) -> StoredRun:
    data = encode_scrubbed(record)
    with database.transaction() as connection:
        query = "insert into runs (id, name, suite, record) values (?, ?, ?, ?)"
        row = record.id, well_formed(record.name), well_formed(record.suite), data
        number = connection.execute(query, row).lastrowid
    return StoredRun(database, number or 0, record.id, data)


def list_runs(database: Database, suite: str | None = None) -> Iterator[StoredRun | StorageError]:
    """Newest first. A run that cannot be read is given as its error."""
    query = "select number, id, record from runs where suite = coalesce(?, suite) order by 1 desc"
    for row in list(database.rows(query, suite)):
        try:
            yield StoredRun(database, *row)
        except StorageError as error:
            yield error


def last_unfinished(database: Database, suite: str, *, is_race: bool) -> StoredRun:
    """The run or race that `--resume` completes."""
    for run in list_runs(database, suite):
        if not isinstance(run, StoredRun) or bool(run.record.race) != is_race:
            continue
        if run.record.status != "complete" and not run.record.rescored_from:
            return run
    kind = "race" if is_race else "run"
    raise UsageError(f"`{suite}` has no unfinished {kind} to resume. Run it without --resume.")


def find_run(database: Database, reference: str) -> StoredRun:
    """The newest run with this id or name, or the `latest` of all. Resuming one renews it."""
    query = (
        "select number, id, record from runs where ? in (id, name, 'latest') order by touched desc"
    )
    if rows := list(database.rows(f"{query} limit 1", reference)):
        return StoredRun(database, *rows[0])
    names = [
        name for [name] in database.rows("select name from runs order by number desc limit 1000")
    ]
    if not names:
        raise UsageError("there are no stored runs here yet. Make one with `bakeoff run`.")
    remedy = suggest(reference, dict.fromkeys(names))
    raise UsageError(f"no run or results file is called `{reference}`. {remedy}")
