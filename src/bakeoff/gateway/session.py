"""The calls made for one target or check in one attempt, and what they came to."""

from collections.abc import Callable
from typing import Any, Protocol

from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.budget import OverBudgetError
from bakeoff.gateway.calls import CallOrigin, ModelCall, TargetCall
from bakeoff.gateway.route import Route
from bakeoff.support.errors import StorageError

FindModel = Callable[[Any, dict[str, Any]], Route]
"""From a model's name, id or settings, and more settings to lay over them."""


class CallHandler(Protocol):
    """The gateway, or the forecaster that stands in for it in a dry run."""

    is_dry: bool

    async def answer(self, call: ModelCall | TargetCall, origin: CallOrigin) -> Outcome: ...


class CallSession:
    def __init__(self, handler: CallHandler, origin: CallOrigin, find_model: FindModel) -> None:
        self.origin, self.find_model, self.is_dry = origin, find_model, handler.is_dry
        self._handler = handler
        self.outcomes: list[Outcome] = []
        """All that was paid for, now or before, whether or not it led to an answer."""
        self.check_sessions: list[CallSession] = []
        self.divert: Callable[[ModelCall | TargetCall], ModelCall | TargetCall] | None = None
        """Rewrites each call so that it is made on another machine."""
        self._halt: OverBudgetError | StorageError | None = None

    def for_check(self, name: str) -> "CallSession":
        self.check_sessions.append(
            CallSession(self._handler, self.origin._replace(check=name), self.find_model)
        )
        self.check_sessions[-1].divert = self.divert
        return self.check_sessions[-1]

    async def call(self, call: ModelCall | TargetCall) -> Outcome:
        if self.divert:
            call = self.divert(call)
        try:
            outcome = await self._handler.answer(call, self.origin)
        except CallError as error:
            if error.billed:
                self.outcomes.append(error.billed)
            raise
        except (OverBudgetError, StorageError) as error:
            self._halt = error
            raise
        if isinstance(call, ModelCall) or call.is_billed:
            self.outcomes.append(outcome)
        return outcome

    def raise_if_halted(self) -> None:
        """What stops the run must get through, even if a user's function caught it."""
        for session in (self, *self.check_sessions):
            if session._halt:
                raise session._halt

    @property
    def spent_usd(self) -> float | None:
        return add_costs(
            [
                each.cost_usd
                for session in (self, *self.check_sessions)
                for each in session.outcomes
                if not each.cached
            ]
        )

    @property
    def judge_cost_usd(self) -> float | None:
        return add_costs(
            [each.cost_usd for session in self.check_sessions for each in session.outcomes]
        )


def add_costs(costs: list[float | None]) -> float | None:
    return None if None in costs else sum(filter(None, costs), 0.0)
