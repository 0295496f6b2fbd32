"""Joins a log's model calls into conversations.

The calls of one conversation may be anywhere in a log and in any order, so they wait in a temporary
SQLite database. Memory then stays the same however long the log is.

One call continues another if its messages begin with the other's messages and reply. That holds
across traces too, since without a parent span every call is a trace of its own.
"""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from bakeoff.importers.logs.left_out import LeftOut
from bakeoff.importers.logs.messages import LoggedMessage
from bakeoff.importers.logs.step import StepKind
from bakeoff.support.jsondata import encode

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -32768;
    CREATE TABLE contents (number INTEGER PRIMARY KEY, json BLOB);
    CREATE TABLE traces (trace TEXT PRIMARY KEY, has_call) WITHOUT ROWID;
    CREATE TABLE calls (number INTEGER PRIMARY KEY, trace, answer, whole, continued);
    CREATE UNIQUE INDEX calls_by_content ON calls (whole, trace);
    CREATE TABLE roots (trace TEXT PRIMARY KEY, number, answer) WITHOUT ROWID;
    CREATE TABLE examples (number INTEGER PRIMARY KEY, trace);
    CREATE TABLE requests (number INTEGER PRIMARY KEY, trace, question);
    CREATE TABLE results (trace TEXT PRIMARY KEY, number) WITHOUT ROWID;
"""

# Two users may have the same first exchange, and only one go on. So a call in another trace takes
# the place of one earlier call, not of all that look alike.
_DROP_EARLIER_CALLS = """
    WITH
    in_one_trace AS (
        SELECT earlier.number AS earlier, later.number AS later
        FROM calls AS later
        JOIN calls AS earlier ON earlier.whole = later.continued AND earlier.trace = later.trace
    ),
    wanted AS (
        SELECT continued, count(*) AS count FROM calls
        WHERE continued IS NOT NULL AND number NOT IN (SELECT later FROM in_one_trace)
        GROUP BY continued
    ),
    alike AS (
        SELECT number, whole, row_number() OVER (PARTITION BY whole ORDER BY number) AS place
        FROM calls WHERE number NOT IN (SELECT earlier FROM in_one_trace)
    )
    DELETE FROM calls WHERE number IN (
        SELECT earlier FROM in_one_trace
        UNION SELECT number FROM alike JOIN wanted ON continued = whole WHERE place <= count
    )
"""
_DROP_SIDE_CALLS = """
    WITH answering AS (SELECT calls.number, trace FROM calls JOIN roots USING (trace, answer))
    DELETE FROM calls
    WHERE trace IN (SELECT trace FROM answering) AND number NOT IN (SELECT number FROM answering)
"""
# A trace's own input and output stand in for its model calls only where the log has none of those.
_KEEP_ONLY_ANSWERS_OF_ROOTS = """
    UPDATE roots SET number = NULL WHERE trace IN (SELECT trace FROM calls)
"""
_COUNT_TRACES_WITHOUT_CALLS = """
    SELECT count(*) FROM traces WHERE NOT has_call AND trace NOT IN (SELECT trace FROM roots)
"""
_COUNT_RESULTS_WITHOUT_REQUESTS = """
    SELECT count(*) FROM results
    WHERE number IS NOT NULL AND trace NOT IN (SELECT trace FROM requests)
"""
_DROP_REQUESTS_WITHOUT_RESULTS = """
    DELETE FROM requests
    WHERE EXISTS (SELECT 1 FROM results) AND trace NOT IN (SELECT trace FROM results)
"""
_DROP_FAILED_REQUESTS = """
    DELETE FROM requests WHERE trace IN (SELECT trace FROM results WHERE number IS NULL)
"""
# A `custom_id` is unique only within one batch, and a result does not say which batch it is from.
_DROP_REQUESTS_THAT_SHARE_AN_ID = """
    DELETE FROM requests WHERE trace IN (
        SELECT trace FROM requests JOIN results USING (trace)
        GROUP BY trace HAVING count(DISTINCT question) > 1
    )
"""
_LIST_CONVERSATIONS = """
    SELECT number, result, trace, row_number() OVER (PARTITION BY trace ORDER BY number) FROM (
        SELECT number, NULL AS result, trace FROM calls
        UNION ALL SELECT number, NULL, trace FROM roots WHERE number IS NOT NULL
        UNION ALL SELECT number, NULL, trace FROM examples
        UNION ALL SELECT requests.number, results.number, trace
        FROM requests LEFT JOIN results USING (trace)
    ) ORDER BY number
"""


class Exchange(NamedTuple):
    """The messages that a model was sent, and its reply if the log has one."""

    messages: Sequence[LoggedMessage]
    reply: LoggedMessage | None
    model: str | None


_decode_exchange = msgspec.json.Decoder(Exchange).decode


class Conversations:
    """Takes a log's exchanges in any order, and gives back the last of each conversation."""

    def __init__(self, left_out: Counter[LeftOut]) -> None:
        self._left_out = left_out
        # SQLite makes a file for this, and deletes it when it is closed.
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def note_trace(self, trace: str, *, has_call: bool) -> None:
        """Note a step of a trace, so that the traces with no model call can be counted."""
        self._database.execute(
            "INSERT INTO traces VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET has_call = max(has_call, excluded.has_call)",
            (trace, has_call),
        )

    def rule_out_root(self, trace: str) -> None:
        """Never take this trace's own input and output for a conversation."""
        self._database.execute(
            "INSERT INTO roots VALUES (?, NULL, NULL) ON CONFLICT DO UPDATE SET number = NULL",
            (trace,),
        )

    def note_failed_request(self, custom_id: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO results VALUES (?, NULL)", (custom_id,))

    def add(self, kind: StepKind, trace: str, exchange: Exchange) -> None:
        """Keep an exchange until the whole log has been read."""
        execute = self._database.execute
        number = execute("INSERT INTO contents VALUES (NULL, ?)", (encode(exchange),)).lastrowid
        answer = _checksum(encode(exchange.reply.content.strip())) if exchange.reply else None
        match kind:
            case StepKind.MODEL_CALL:
                self.note_trace(trace, has_call=True)
                row = (number, trace, answer, *_history_checksums(exchange))
                if not execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?, ?)", row).rowcount:
                    self._left_out[LeftOut.REPEATED] += 1
            case StepKind.ROOT:
                execute("INSERT OR IGNORE INTO roots VALUES (?, ?, ?)", (trace, number, answer))
            case StepKind.EXAMPLE:
                execute("INSERT INTO examples VALUES (?, ?)", (number, trace))
            case StepKind.BATCH_REQUEST:
                question = _checksum(encode(exchange.messages))
                execute("INSERT INTO requests VALUES (?, ?, ?)", (number, trace, question))
            case StepKind.BATCH_RESULT:
                execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (trace, number))

    def finish(self) -> Iterator[tuple[str, Exchange]]:
        """Yield an id and the last exchange for each conversation, in the order of the log."""
        left_out = self._left_out
        self._change(_KEEP_ONLY_ANSWERS_OF_ROOTS)
        left_out[LeftOut.EARLIER_CALL] += self._change(_DROP_EARLIER_CALLS)
        left_out[LeftOut.SIDE_CALL] += self._change(_DROP_SIDE_CALLS)
        left_out[LeftOut.NO_MODEL_CALL] += self._count(_COUNT_TRACES_WITHOUT_CALLS)
        left_out[LeftOut.NO_REQUEST] += self._count(_COUNT_RESULTS_WITHOUT_REQUESTS)
        left_out[LeftOut.NO_RESULT] += self._change(_DROP_REQUESTS_WITHOUT_RESULTS)
        self._change(_DROP_FAILED_REQUESTS)
        left_out[LeftOut.SHARED_ID] += self._change(_DROP_REQUESTS_THAT_SHARE_AN_ID)
        for number, result, trace, place in self._database.execute(_LIST_CONVERSATIONS):
            exchange = self._exchange(number)
            if result is not None:
                _, reply, model = self._exchange(result)
                exchange = Exchange(exchange.messages, reply, model or exchange.model)
            yield trace if place == 1 else f"{trace}-{place}", exchange

    def _exchange(self, number: int) -> Exchange:
        query = "SELECT json FROM contents WHERE number = ?"
        return _decode_exchange(self._database.execute(query, (number,)).fetchone()[0])

    def _count(self, query: str) -> int:
        return int(self._database.execute(query).fetchone()[0])

    def _change(self, statement: str) -> int:
        """Run a statement, and return the number of rows that it changed."""
        self._database.execute(statement)
        return self._count("SELECT changes()")


def _history_checksums(exchange: Exchange) -> tuple[bytes, bytes | None]:
    """Return a checksum of the whole exchange, and one of the exchange that it would continue.

    The system text is left out, because an agent may change it from one step to the next.
    """
    history, continued = hashlib.blake2b(digest_size=16), None
    for message in exchange.messages:
        if message.role != "system":
            history.update(_comparable(message))
        if message.role == "assistant":
            continued = history.digest()
    if exchange.reply:
        history.update(_comparable(exchange.reply))
    return history.digest(), continued


def _comparable(message: LoggedMessage) -> bytes:
    """The message without its outer space and its ids, which may differ between two copies."""
    calls = [(call.name, call.arguments) for call in message.tool_calls]
    return encode([message.role, message.content.strip(), calls], sort=True)


def _checksum(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).digest()
