"""The calls made for one target or check in one attempt, and what they came to."""

from collections.abc import Callable
from typing import Any, Protocol

from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.budget import OverBudgetError
from bakeoff.gateway.calls import Call, CallOrigin, DeferredError, ModelCall
from bakeoff.gateway.recording.scores import RecordedScores
from bakeoff.gateway.route import Route
from bakeoff.support.errors import StorageError

FindModel = Callable[[Any, dict[str, Any]], Route]
"""Gives a route from a model's name, id or settings, and more settings to lay over them."""


class CallHandler(Protocol):
    """The gateway, or the forecaster that stands in for it in a dry run."""

    is_dry: bool
    recorded_scores: RecordedScores | None

    async def answer(self, call: Call, origin: CallOrigin) -> Outcome: ...


class CallSession:
    """What a target or a check makes its calls through. It keeps the bill of one attempt."""

    def __init__(self, handler: CallHandler, origin: CallOrigin, find_model: FindModel) -> None:
        self.origin, self.find_model, self.is_dry = origin, find_model, handler.is_dry
        self.recorded_scores = handler.recorded_scores
        self._handler = handler
        self.outcomes: list[Outcome] = []
        """All that was paid for, now or before, whether or not it led to an answer."""
        self.check_sessions: list[CallSession] = []
        self.divert: Callable[[Call], Call] | None = None
        """Rewrites each call so that it is made on another machine."""
        self._halt: OverBudgetError | StorageError | DeferredError | None = None

    def for_check(self, name: str) -> "CallSession":
        """A session for one check's calls, whose cost is kept apart from the target's."""
        self.check_sessions.append(
            CallSession(self._handler, self.origin._replace(check=name), self.find_model)
        )
        self.check_sessions[-1].divert = self.divert
        return self.check_sessions[-1]

    async def call(self, call: Call) -> Outcome:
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
        except DeferredError as error:
            self._halt = self._halt or error
            raise
        if isinstance(call, ModelCall) or call.is_billed:
            self.outcomes.append(outcome)
        return outcome

    def raise_if_halted(self) -> None:
        """What stops the run must get through, even if a user's function caught it."""
        if not (self._halt or self.check_sessions):
            return
        halts = [each._halt for each in (self, *self.check_sessions) if each._halt]
        if halts:
            # Waiting for a batch stops only this attempt, so any other cause comes first.
            raise min(halts, key=lambda halt: isinstance(halt, DeferredError))

    def _all_outcomes(self) -> list[Outcome]:
        if not self.check_sessions:
            return self.outcomes
        return [each for session in (self, *self.check_sessions) for each in session.outcomes]

    @property
    def is_cached(self) -> bool:
        """Whether it made calls, and all of them were answered from the cache or a recording."""
        outcomes = self._all_outcomes()
        return bool(outcomes) and all(each.cached for each in outcomes)

    @property
    def spent_usd(self) -> float | None:
        return add_costs([each.bill for each in self._all_outcomes() if not each.cached])

    @property
    def known_spend_usd(self) -> float:
        """What was paid now, leaving out calls of unknown cost."""
        return sum(each.bill or 0 for each in self._all_outcomes() if not each.cached)

    @property
    def judge_cost_usd(self) -> float | None:
        return add_costs(
            [each.cost_usd for session in self.check_sessions for each in session.outcomes]
        )


def add_costs(costs: list[float | None]) -> float | None:
    """The sum, which is unknown if any part is."""
    return None if None in costs else sum(filter(None, costs), 0.0)
