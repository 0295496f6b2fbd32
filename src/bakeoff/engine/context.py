"""The state that all parts of one run share."""

import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from bakeoff.analysis.snapshot import Snapshot
from bakeoff.core.attempt import Attempt
from bakeoff.core.progress import Progress
from bakeoff.engine.attempt import make_attempt
from bakeoff.engine.plan import Plan, PlannedCase
from bakeoff.engine.scheduler import PendingAttempt, Scheduler
from bakeoff.gateway.calls import CallOrigin
from bakeoff.gateway.gateway import Gateway
from bakeoff.gateway.recording.recorder import Recorder
from bakeoff.gateway.recording.replay import Replay
from bakeoff.gateway.session import CallSession
from bakeoff.store.cache import Cache
from bakeoff.store.database import Database, Writer
from bakeoff.store.runs import StoredRun

CasePass = Callable[[], Iterable[tuple[int, PlannedCase]]]
"""Starts a pass over some cases, each with its position in the suite."""

OnAttempt = Callable[[Attempt], None]


class RunResources(NamedTuple):
    """What a run is given besides its plan."""

    database: Database
    resumed: StoredRun | None = None
    """The unfinished run to complete, in place of a new one."""
    cache: Cache | None = None
    """The user's own cache, in place of the store's."""
    recorder: Recorder | None = None
    replay: Replay | None = None
    baseline: Snapshot | None = None
    batch_action: Literal["wait", "leave", "cancel"] = "wait"
    """What to do about batches that are still with their vendors."""


class RunContext:
    """One run while it is going on: its plan, its place in the store, its gateway and progress.

    The runner, a race, the pairwise judge and the confirming trials all work through it, so they
    share one cache, one budget and one way of resuming.
    """

    def __init__(
        self,
        plan: Plan,
        run: StoredRun,
        writer: Writer,
        gateway: Gateway,
        resources: RunResources,
    ) -> None:
        self.plan, self.run, self.gateway = plan, run, gateway
        self.database, self.baseline = resources.database, resources.baseline
        self.batch_action = resources.batch_action
        self.progress = Progress(plan.record.planned_attempts)
        self._writer = writer
        self._unstored_spend, self._spend_stored_at = 0.0, time.monotonic()
        # A byte for each attempt keeps a resumed run of millions small.
        self._is_stored = bytearray()
        for arm, position, trial in run.finished():
            self._mark_stored(arm, position, trial)
        self.progress.done = self._is_stored.count(1)

    async def make_attempts(
        self, cases: CasePass, arms: Collection[str], on_attempt: OnAttempt | None = None
    ) -> bool:
        """Make and store what `arms` have left to do on `cases`. False if the budget ran out."""
        budget = self.gateway.budget
        queues = [
            self._pending(number, cases)
            for number, arm in enumerate(self.plan.arms)
            if arm.name in arms
        ]
        scheduler = Scheduler(queues, self.gateway.slots, budget)
        await scheduler.run(partial(self._make_and_store, on_attempt))
        self.flush()
        return not self.gateway.is_over_budget

    @asynccontextmanager
    async def side_session(self, origin: CallOrigin) -> AsyncIterator[CallSession]:
        """A session for calls that belong to no stored attempt, such as a confirming trial.

        It takes its turn like an attempt, and what it spends is added to the run's total.
        """
        session = CallSession(self.gateway, origin, self.plan.find_model)
        await self.gateway.slots.take()
        try:
            yield session
            session.raise_if_halted()
        finally:
            self.gateway.slots.give()
            self.add_side_spend(session)
        self.progress.count(is_error=False, is_cached=session.is_cached)

    def flush(self) -> None:
        """Commit the attempts and cached answers that are still only in memory."""
        self._writer.flush()

    def update_record(self, **fields: Any) -> None:
        """Change fields of the run's record, and store it."""
        self.run.update(replace(self.run.record, **fields))

    def mark_incomplete(self, reason: str) -> None:
        """Say why the run is incomplete, where its attempts alone would not show it."""
        self.update_record(shortfalls=(*self.run.record.shortfalls, reason))

    def add_side_spend(self, session: CallSession) -> None:
        """Count what a session paid, where no stored attempt accounts for it."""
        self._unstored_spend += session.known_spend_usd
        # It is stored now and then, so that a kill loses little of it.
        if self._unstored_spend and time.monotonic() > self._spend_stored_at + 1:
            self.store_side_spend()

    def store_side_spend(self) -> None:
        """Add to the record what was paid for calls that no stored attempt accounts for."""
        if self._unstored_spend:
            total = self.run.record.other_spend_usd + self._unstored_spend
            self.update_record(other_spend_usd=total)
            self._unstored_spend, self._spend_stored_at = 0, time.monotonic()

    def _pending(self, number: int, cases: CasePass) -> Iterator[PendingAttempt]:
        arm, is_stored = self.plan.arms[number], self._is_stored
        trials = range(1, self.plan.trials + 1)
        for turn, (position, item) in enumerate(cases()):
            if not item.is_for(arm):
                continue
            for trial in trials:
                index = self._index(number, position, trial)
                if index >= len(is_stored) or not is_stored[index]:
                    yield PendingAttempt(turn, trial, number, position, item)

    def _index(self, arm: int, position: int, trial: int) -> int:
        return (position * self.plan.record.trials + trial - 1) * len(self.plan.arms) + arm

    def _mark_stored(self, arm: int, position: int, trial: int) -> None:
        index = self._index(arm, position, trial)
        self._is_stored.extend(bytes(max(0, index + 1 - len(self._is_stored))))
        self._is_stored[index] = 1

    async def _make_and_store(
        self, on_attempt: OnAttempt | None, pending: PendingAttempt
    ) -> Attempt:
        plan, arm = self.plan, self.plan.arms[pending.arm]
        item = pending.item
        origin = CallOrigin(arm.name, item.case.id, pending.trial, former_case=item.former_id)
        session = CallSession(self.gateway, origin, plan.find_model)
        try:
            attempt = await make_attempt(plan, arm, item, session)
        except BaseException:
            # Its answer may have been paid for before it was stopped, refused or put off.
            self.add_side_spend(session)
            raise
        if attempt.spent_usd is None and (session.check_sessions or len(session.outcomes) > 1):
            # The attempt's total is unknown, but its priced calls still count against the budget.
            self.add_side_spend(session)
        self.run.add_attempt(self._writer, pending.arm, pending.position, attempt)
        if self.gateway.batcher:
            # A batched run passes over its cases again in each round.
            self._mark_stored(pending.arm, pending.position, pending.trial)
        self.progress.count(is_error=attempt.status == "error", is_cached=attempt.cached)
        if on_attempt:
            on_attempt(attempt)
        return attempt
