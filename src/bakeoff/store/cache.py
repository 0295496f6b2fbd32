"""The response cache."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple, Protocol

from bakeoff.store.database import Database, Writer
from bakeoff.support.wording import counted


class Cache(Protocol):
    """A place to keep answers, in place of the built-in one: `suite.run(cache=InMemory())`.

        class InMemory(dict):
            put = dict.__setitem__

    Keys are hexadecimal text, and `get` gives `None` for a miss. Both methods are called on the
    event loop, so keep them quick.
    """

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


class _SqliteCache:
    """The built-in cache: a table in the store, and the entries that are on their way to it."""

    def __init__(self, reader: sqlite3.Connection, writer: Writer | None) -> None:
        self._reader, self._writer = reader, writer
        self._unflushed: dict[str, tuple[int, bytes]] = {}
        self._flushes = -1

    def get(self, key: str) -> bytes | None:
        query = "select cast(record as blob) from cache where key = ?"
        try:
            if self._writer and self._writer.flushes != self._flushes:
                self._catch_up(self._writer.flushes)
            if key in self._unflushed:
                return self._unflushed[key][1]
            row = self._reader.execute(query, (key,)).fetchone()
        except sqlite3.DatabaseError:  # A damaged page is a miss, like a damaged entry.
            return None
        return row[0] if row else None

    def put(self, key: str, value: bytes) -> None:
        if self._writer:
            self._writer.put("cache", key, value)
            self._unflushed[key] = self._writer.flushes, value

    def _catch_up(self, flushes: int) -> None:
        self._flushes = flushes
        # The flush under way when an entry came may have missed it; the next one has not.
        self._unflushed = {k: v for k, v in self._unflushed.items() if v[0] + 2 > flushes}
        # Lookups share one transaction until the next flush: locking for each doubles its cost.
        self._reader.rollback()
        self._reader.execute("begin")


@contextmanager
def open_cache(database: Database, writer: Writer | None) -> Iterator[Cache]:
    """The store's cache. Without a `writer` it only reads, and creates no store."""
    with database.explained():
        reader = database.open() if database.path.exists() else sqlite3.connect(":memory:")
    with closing(reader):
        yield _SqliteCache(reader, writer)


class CacheStats(NamedTuple):
    """How many answers the cache holds, and their size."""

    entries: int
    bytes: int

    def __str__(self) -> str:
        return f"{counted(self.entries, 'cached answer')} ({self.bytes / 1e6:,.2f} MB)"


def cache_stats(database: Database) -> CacheStats:
    rows = list(database.rows("select count(*), coalesce(sum(length(record)), 0) from cache"))
    return CacheStats(*rows[0]) if rows else CacheStats(0, 0)


def clear_cache(database: Database) -> None:
    if database.path.exists():
        with database.transaction() as connection:
            connection.execute("delete from cache")
            connection.commit()
            connection.execute("vacuum")
