"""Calls that belong to a run but to none of its attempts: further trials and pairwise judging."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from msgspec.structs import replace

from bakeoff.core.progress import Progress
from bakeoff.engine.plan import Plan
from bakeoff.gateway.calls import CallOrigin
from bakeoff.gateway.gateway import Gateway
from bakeoff.gateway.session import CallSession
from bakeoff.store.runs import StoredRun


class Extras:
    def __init__(self, plan: Plan, run: StoredRun, gateway: Gateway, progress: Progress) -> None:
        self.plan, self.progress = plan, progress
        self._run, self._gateway = run, gateway
        self._unkept_spend = 0.0

    @asynccontextmanager
    async def session(self, origin: CallOrigin) -> AsyncIterator[CallSession]:
        """A turn at the gateway, whose spending is added to the run's."""
        session = CallSession(self._gateway, origin, self.plan.find_model)
        await self._gateway.slots.take()
        try:
            yield session
            session.raise_if_halted()
        finally:
            self._gateway.slots.give()
            self.add_spend(session)
        self.progress.count(is_error=False, is_cached=session.spent_usd == 0)

    def add_spend(self, session: CallSession) -> None:
        self._unkept_spend += session.spent_usd or 0

    def keep_spend(self) -> None:
        if self._unkept_spend:
            self.keep(other_spend_usd=self._run.record.other_spend_usd + self._unkept_spend)
            self._unkept_spend = 0

    def keep(self, **fields: Any) -> None:
        self._run.update(replace(self._run.record, **fields))

    def fall_short(self, reason: str) -> None:
        self.keep(shortfalls=(*self._run.record.shortfalls, reason))
