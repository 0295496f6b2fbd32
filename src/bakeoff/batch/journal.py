"""The file that remembers batches, so that a kill at any moment loses none and pays for none twice.

It is shared by all runs in a store. A request is found by its cache key, so a new run waits for a
batch that an earlier one sent.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

import msgspec
from msgspec import Struct

from bakeoff.batch import JOURNAL_FILE
from bakeoff.core.outcome import Outcome
from bakeoff.gateway.cache import OutcomeCache
from bakeoff.store.database import Database, verify_format
from bakeoff.support.jsondata import encode

FORMAT = 1

_SCHEMA = f"""
create table if not exists batches (token text primary key, record blob);
create table if not exists requests (key text primary key, token text, owner text, usd real);
create index if not exists requests_by_batch on requests (token);
create table if not exists outcomes (key text primary key, owner text, record blob);
pragma user_version = {FORMAT};
"""


class SentBatch(Struct, frozen=True):
    """A batch that has been sent, or may have been. It is written down before it is created."""

    token: str
    """A random name, which is part of the batch's label and of each request's id."""
    sent_at: float
    requests: int
    megabytes: float
    id: str | None = None
    """The vendor's id, once it is known."""
    is_guess: bool = False
    """Whether `id` only names a batch of the right size and age, which may be someone else's."""
    ruled_out: tuple[str, ...] = ()
    """Earlier guesses that proved wrong."""


class SentRequest(NamedTuple):
    """A request that is in a batch, or whose reply has come and has not been read yet."""

    token: str | None
    """Its batch, or `None` once it has been answered."""
    owner: str
    usd: float
    """The most that it may cost or, once it has been answered, what it did cost."""


class Journal:
    """The store's batches, as one run sees them. `owner` marks the rows that this run adds.

    `outcomes` holds the replies that no attempt has read yet, and the answers of attempts that
    wait for a later round. Changes to it are kept in memory until the next `commit`.
    """

    def __init__(self, database: Database, connection: sqlite3.Connection, owner: str) -> None:
        self.database, self.owner, self._connection = database, owner, connection
        self.outcomes = OutcomeCache(self)
        self._added: dict[str, bytes] = {}
        self._read: set[str] = set()

    def get(self, key: str) -> bytes | None:
        rows = self._rows("select record from outcomes where key = ?", key)
        return self._added.get(key) or (rows[0][0] if rows else None)

    def put(self, key: str, value: bytes) -> None:
        self._added[key] = value

    def request(self, key: str) -> SentRequest | None:
        rows = self._rows("select token, owner, usd from requests where key = ?", key)
        return SentRequest(*rows[0]) if rows and key not in self._read else None

    def batch(self, token: str) -> SentBatch | None:
        rows = self._rows("select record from batches where token = ?", token)
        return msgspec.json.decode(rows[0][0], type=SentBatch) if rows else None

    def keys_in(self, token: str) -> list[str]:
        return [key for [key] in self._rows("select key from requests where token = ?", token)]

    def promised_usd(self) -> float:
        """Return what this run's requests may cost, or have cost and not yet been counted for."""
        [[total]] = self._rows("select total(usd) from requests where owner = ?", self.owner)
        return float(total)

    def uncollected_usd(self) -> dict[str, float]:
        """Return the owners that have batches out, each with the most that those may cost."""
        query = "select owner, total(usd) from requests where token is not null group by owner"
        return {owner: float(usd) for owner, usd in self._rows(query)}

    def add_batch(self, batch: SentBatch, ceilings: Mapping[str, float]) -> None:
        """Write down a batch, and the most that each of its requests may cost."""
        rows = ((key, batch.token, self.owner, usd) for key, usd in ceilings.items())
        with self._transaction() as connection:
            connection.execute("insert into batches values (?, ?)", (batch.token, encode(batch)))
            connection.executemany("insert or replace into requests values (?, ?, ?, ?)", rows)

    def update_batch(self, batch: SentBatch) -> None:
        with self._transaction() as connection:
            query = "update batches set record = ? where token = ?"
            connection.execute(query, (encode(batch), batch.token))

    def close_batch(self, token: str, replies: Sequence[tuple[str, Outcome, float]] = ()) -> None:
        """Keep a batch's replies, each with its key and cost, and forget its other requests."""
        for key, reply, _ in replies:
            self.outcomes.put(key, reply)
        with self._transaction() as connection:
            connection.executemany(
                "update requests set token = null, usd = ? where key = ? and token = ?",
                ((usd, key, token) for key, _, usd in replies),
            )
            connection.execute("delete from requests where token = ?", (token,))
            connection.execute("delete from batches where token = ?", (token,))

    def mark_read(self, key: str) -> None:
        """Forget a reply at the next `commit`, by when the cache must have stored it."""
        self._read.add(key)

    def commit(self) -> None:
        with self._transaction() as connection:
            for table in ("requests", "outcomes"):
                connection.executemany(
                    f"delete from {table} where key = ?", [(key,) for key in self._read]
                )
        self._read.clear()

    def forget_run(self) -> None:
        """Remove what was kept for this run's later rounds, now that it has none."""
        unread = "select key from requests where token is null and owner != ?1"
        with self._transaction() as connection:
            query = f"delete from outcomes where owner = ?1 and key not in ({unread})"
            connection.execute(query, (self.owner,))
            query = "delete from requests where owner = ? and token is null"
            connection.execute(query, (self.owner,))

    def _rows(self, query: str, *parameters: str) -> list[sqlite3.Row]:
        with self.database.explained():
            return self._connection.execute(query, parameters).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self.database.explained(), self._connection:
            rows = ((key, self.owner, record) for key, record in self._added.items())
            self._connection.executemany("insert or replace into outcomes values (?, ?, ?)", rows)
            yield self._connection
        self._added.clear()


@contextmanager
def open_journal(database: Database, owner: str) -> Iterator[Journal]:
    with database.explained():
        connection = sqlite3.connect(path := database.home / JOURNAL_FILE, timeout=60)
    with closing(connection):
        with database.explained():
            verify_format(connection, path, FORMAT)
            connection.execute("pragma auto_vacuum = full")
            connection.executescript(_SCHEMA)
        yield Journal(database, connection, owner)


def runs_with_batches_out(database: Database) -> dict[str, float]:
    """Return the id of each run with uncollected batches, and what it set aside for them."""
    runs: defaultdict[str, float] = defaultdict(float)
    if (database.home / JOURNAL_FILE).exists():
        with open_journal(database, "") as journal:
            for owner, usd in journal.uncollected_usd().items():
                run_id, _step = owner.split(" ", 1)
                runs[run_id] += usd
    return runs
