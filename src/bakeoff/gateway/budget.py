"""Holds a run's spending to its cap, calls in flight included."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from functools import partial

from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.policy import CallPolicy
from bakeoff.gateway.slots import Slots
from bakeoff.gateway.time_limit import Send

_ROUNDING = 1e-12

log = logging.getLogger("bakeoff")


class OverBudgetError(Exception):
    """The call was not made. Its attempt is left for a resumed run, and is no error."""


class Budget:
    """A run's cap on spending.

    A call reserves the most that it may cost, and goes ahead only if that fits.
    Calls are admitted in the order they ask, so the cap falls on all arms alike. When no worst
    case fits they go one at a time, which uses the cap up and passes it by one call at most.
    """

    def __init__(self, cap: float, spent: float, run_slots: Slots) -> None:
        self.cap, self._spent = cap, spent
        self.held = 0.0
        """What is set aside for batches, which live calls must leave alone."""
        self.is_exhausted = False
        self._run_slots = run_slots
        self._reserved = 0.0
        self._in_flight: Counter[CallPolicy] = Counter()
        self._highest_cost: dict[CallPolicy, float] = {}
        self._uncounted: set[CallPolicy] = set()
        self._queue, self._settled = asyncio.Lock(), asyncio.Event()

    @property
    def left(self) -> float:
        return self.cap - self._spent - self.held + _ROUNDING

    def charge(self, usd: float) -> None:
        """Count money that was not spent through `call`, such as a batch's bill."""
        self._spent += usd

    async def call(self, policy: CallPolicy, send: Send, ceiling: Callable[[], float]) -> Outcome:
        """Make a call once it fits. `ceiling` gives the most that it may cost, or 0 if unknown."""
        reserved: float | None = None

        async def admit() -> None:
            nonlocal reserved
            async with self._queue:
                while not self._has_room(
                    policy, most := max(ceiling(), self._highest_cost.get(policy, 0))
                ):
                    self._settled.clear()
                    await self._settled.wait()
                reserved = most
                self._reserved += reserved
                self._in_flight[policy] += 1

        try:
            await self._run_slots.lent_during(admit())
            return await policy.call(partial(self._charged, policy, send, reserved or 0))
        finally:
            if reserved is not None:
                self._reserved -= reserved
                self._in_flight[policy] -= 1
                self._settled.set()

    def _has_room(self, policy: CallPolicy, most: float) -> bool:
        left = self.left
        highest_cost = self._highest_cost.get(policy)
        if not self._in_flight.total():
            self.is_exhausted |= left <= 2 * _ROUNDING or left < (highest_cost or 0)
        if self.is_exhausted:
            raise OverBudgetError
        if highest_cost is None and self._in_flight[policy]:
            return False  # Calls go one at a time until a reply has shown what one really costs.
        return not self._in_flight.total() or self._reserved + most <= left

    async def _charged(self, policy: CallPolicy, send: Send, reserved: float) -> Outcome:
        """Make one try and charge it. After a billed failure, the next must fit as well."""
        try:
            outcome = await send()
        except CallError as error:
            if error.billed:
                self._charge(policy, reserved, error.billed)
                others = self._reserved - reserved
                again = max(reserved, self._highest_cost[policy])
                error.may_retry &= others + again <= self.left
            raise
        self._charge(policy, reserved, outcome)
        return outcome

    def _charge(self, policy: CallPolicy, reserved: float, paid: Outcome) -> None:
        if paid.cost_usd is None and policy not in self._uncounted:
            self._uncounted.add(policy)
            effect = "counts such calls at their most" if reserved else "cannot cover such calls"
            log.warning("%s gave a reply of unknown cost; the budget %s.", policy.name, effect)
        cost = reserved if paid.cost_usd is None else paid.cost_usd
        self._spent += cost
        self._highest_cost[policy] = max(cost, self._highest_cost.get(policy, 0))
