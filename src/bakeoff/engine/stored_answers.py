"""Gives a stored run's answers in place of its targets, so that new checks can score them."""

import sqlite3
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from bakeoff.core.attempt import Attempt
from bakeoff.core.case import Case
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.run import RunData
from bakeoff.engine.executor import Executor
from bakeoff.engine.plan import Arm, Plan
from bakeoff.gateway.concealment import was_masked
from bakeoff.gateway.session import CallSession
from bakeoff.support.jsondata import digest, encode, to_builtins
from bakeoff.support.privacy import scrub
from bakeoff.support.values import as_written
from bakeoff.targets.prompt import PromptTarget
from bakeoff.targets.target import Target


class StoredAnswers(Executor):
    """An executor that calls no target. Where a stored answer cannot be used, it gives an error.

    A run is stored arm by arm but scored case by case, so its attempts are first copied to a
    temporary database. That keeps a large run out of memory.
    """

    def __init__(self, source: RunData, plan: Plan) -> None:
        self._name, self._inputs = source.record.name, plan.inputs
        self._index = sqlite3.connect("", check_same_thread=False)
        self._index.execute("create table records (key blob primary key, record blob)")
        self._add((case.id, case.values) for case in source.cases())
        self._add(((each.arm, each.case, each.trial), each) for each in source.attempts())

    def close(self) -> None:
        self._index.close()

    def stored_id(self, *ids: str | None) -> str | None:
        """The first of a case's ids, present and former, that the stored run knows."""
        return next((each for each in ids if each and self._find(each, Any) is not None), None)

    async def run(self, target: Target, case: Case, session: CallSession) -> Outcome:
        origin = session.origin
        case_id = self.stored_id(case.id, origin.former_case)
        attempt: Attempt | None = self._find((origin.arm, case_id, origin.trial), Attempt)
        if attempt is None:
            raise CallError(f"run {self._name} has no such attempt")
        if (outcome := attempt.outcome()) is None:
            raise CallError(
                f"{attempt.error} (in run {self._name})", attempt.error_kind or "server"
            )
        changed = self._changed_inputs(Arm(origin.arm, target), case, self._find(case_id, Any))
        if changed := changed or _changed_files(target, case, attempt):
            raise CallError(
                f"`{changed[0]}` has changed since run {self._name}, so its answer is to another "
                "question. Run the suite again."
            )
        if was_masked(outcome):
            raise CallError(
                "the stored answer has [hidden] in place of a secret, so a check could judge it "
                "wrongly. Run the suite again: the cache keeps such answers whole."
            )
        # The store does not tell an empty trace from none, but a captured app always has one.
        events = list(outcome.events) if target.capture else outcome.events
        return replace(outcome, events=events, cached=True, retries=0)

    def _changed_inputs(self, arm: Arm, case: Case, stored: dict[str, Any]) -> list[str]:
        read = {*arm.target.variables, *self._inputs(arm, case)}
        return [
            name
            for name in sorted(read & stored.keys() & case.values.keys())
            if digest(scrub(to_builtins(as_written(case[name])))) != digest(stored[name])
        ]

    def _add(self, records: Iterable[tuple[Any, Any]]) -> None:
        rows = ((encode(key), encode(record)) for key, record in records)
        self._index.executemany("insert or replace into records values (?, ?)", rows)

    def _find(self, key: Any, kind: Any) -> Any:
        query = "select record from records where key = ?"
        row = self._index.execute(query, [encode(key)]).fetchone()
        return None if row is None else msgspec.json.decode(row[0], type=kind)


def _changed_files(target: Target, case: Case, attempt: Attempt) -> list[str]:
    """The names of the images and PDF files whose content is not what `attempt` was sent."""
    sent = [file for message in attempt.messages for file in message.images]
    if not (sent and isinstance(target, PromptTarget)):
        return []
    pairs = zip(sent, target.prompt.read_images(case), strict=False)
    return [new.name for old, new in pairs if old.sha256 != new.sha256]
