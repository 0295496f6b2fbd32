"""The SQLite file: where it is, its format, and writing to it without holding up a run."""

import os
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self

from bakeoff.support.errors import StorageError
from bakeoff.support.jsondata import well_formed

FORMAT = 1

_SCHEMA = f"""
begin immediate;
create table if not exists runs (
    number integer primary key autoincrement, id text unique, name text, suite text,
    touched real, record blob
);
create table if not exists cases (
    run integer, position integer, record blob, primary key (run, position)
);
create table if not exists attempts (
    run integer, arm integer, position integer, trial integer, status text, record blob,
    primary key (run, arm, position, trial)
);
create table if not exists left_out (run integer primary key, record blob);
create table if not exists cache (key text primary key, record blob);
pragma user_version = {FORMAT};
commit;
"""
_LOCK_SECONDS = 60
_FLUSH_SECONDS = 0.1
_MOST_PENDING_BYTES = 4 * 2**20
_ROWS_A_STATEMENT = 500


def find_home() -> Path:
    if chosen := os.environ.get("BAKEOFF_HOME"):
        return Path(chosen).absolute()
    homes = [folder / ".bakeoff" for folder in (Path.cwd(), *Path.cwd().parents)]
    return next((home for home in homes if home.is_dir()), homes[0])


class Database:
    """The store's file. It holds no connection, so a run can be read later, from any thread."""

    def __init__(self, home: Path | None = None) -> None:
        self.home = home or find_home()
        self.path = self.home / "bakeoff.db"

    def create(self) -> None:
        with self.explained():
            if not self.path.exists():
                self.home.mkdir(parents=True, exist_ok=True)
                if not any(self.home.iterdir()):  # BAKEOFF_HOME may be a folder in other use.
                    (self.home / ".gitignore").write_text("*\n")
            with closing(self.open()):
                pass

    def open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_LOCK_SECONDS, check_same_thread=False)
        try:
            if verify_format(connection, self.path, FORMAT) == 0:
                _use_write_ahead_log(connection)
                connection.executescript(_SCHEMA)
            connection.execute("pragma synchronous = normal")
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.explained(), closing(self.open()) as connection, connection:
            yield connection

    def rows(self, query: str, *parameters: Any) -> Iterator[Any]:
        """Streams a query's rows. A store that was never created has none."""
        if self.path.exists():
            values = [well_formed(each) if isinstance(each, str) else each for each in parameters]
            with self.transaction() as connection:
                yield from connection.execute(query, values)

    @contextmanager
    def lock(self, name: str, patience: float = 0) -> Iterator[None]:
        """Hold `name` against other processes, or raise `BlockingIOError`. A crash frees it."""
        with self.explained():
            lock = sqlite3.connect(self.home / f"{name}.lock", timeout=patience)
        with closing(lock):
            try:
                lock.executescript("pragma journal_mode = off; begin exclusive")
            except sqlite3.OperationalError:
                raise BlockingIOError(name) from None
            yield
        with suppress(OSError):
            (self.home / f"{name}.lock").unlink()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            is_damaged = type(error) is sqlite3.DatabaseError
            remedy = (
                "Move it away to start afresh"
                if is_damaged
                else "Make it writable, free some space"
            )
            raise StorageError(
                f"cannot use the store in {self.home}: {cause}. "
                f"{remedy}, or set BAKEOFF_HOME to another folder."
            ) from None


def verify_format(connection: sqlite3.Connection, path: Path, newest: int) -> int:
    """The format of an SQLite file, which is 0 for a new one. One past `newest` is refused."""
    version: int = connection.execute("pragma user_version").fetchone()[0]
    if version > newest:
        cause = f"has format {version}, and this bakeoff reads up to {newest}"
        raise StorageError(f"{path} {cause}. Upgrade bakeoff.")
    return version


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for locks here, so two first runs at once must take turns."""
    for _ in range(100):
        try:
            connection.execute("pragma journal_mode = wal")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.05)


class Writer:
    """Commits rows ten times a second, from a thread, whatever the event loop is busy with."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._pending: defaultdict[str, list[Sequence[Any]]] = defaultdict(list)
        self._pending_bytes = 0
        self._adding, self._flushing = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        self._failure: StorageError | None = None
        self.flushes = 0

    def __enter__(self) -> Self:
        with self._database.explained():
            self._connection = self._database.open()
        threading.Thread(target=self._keep_flushing, name="bakeoff-store", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        try:
            self.flush()
        finally:
            with self._flushing:
                self._connection.close()

    def put(self, table: str, *row: Any) -> None:
        """Add or replace a row, whose last value is its record."""
        with self._adding:
            self._pending[table].append(row)
            self._pending_bytes += len(row[-1])
        if self._failure or self._pending_bytes > _MOST_PENDING_BYTES:
            self.flush()

    def flush(self) -> None:
        with self._flushing:
            if self._failure:
                raise self._failure
            with self._adding:
                pending, self._pending = self._pending, defaultdict(list)
                self._pending_bytes = 0
            if not pending:
                # The cache's reader looks afresh after each flush, to see what others wrote.
                self.flushes += 1
                return
            try:
                with self._database.explained(), self._connection:
                    for table, rows in pending.items():
                        self._insert(table, rows)
            except StorageError as error:
                self._failure = error
                raise
            self.flushes += 1

    def _insert(self, table: str, rows: list[Sequence[Any]]) -> None:
        # Many rows a statement: `executemany` would win back the interpreter lock for each one.
        slots = f"({','.join('?' * len(rows[0]))})"
        while rows:
            # Sizes are powers of two, so that SQLite compiles and keeps only a few statements.
            size = 1 << min(len(rows), _ROWS_A_STATEMENT).bit_length() - 1
            batch, rows = rows[:size], rows[size:]
            statement = f"insert or replace into {table} values {','.join([slots] * size)}"
            self._connection.execute(statement, list(chain.from_iterable(batch)))

    def _keep_flushing(self) -> None:
        with suppress(StorageError):  # The next `put` raises it where it can stop the run.
            while not self._closed.wait(_FLUSH_SECONDS):
                self.flush()
