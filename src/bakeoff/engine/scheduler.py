"""Decides which attempt starts next, and how many are under way at once."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec import Struct

from bakeoff.core.attempt import Attempt
from bakeoff.engine.plan import PlannedCase
from bakeoff.gateway.budget import Budget, OverBudgetError
from bakeoff.gateway.calls import DeferredError
from bakeoff.gateway.slots import Slots

T = TypeVar("T")


class PendingAttempt(Struct, frozen=True):
    """An attempt that is still to be made."""

    turn: int
    """Where its case comes in the order of trying, which in a race is not its `position`."""
    trial: int
    arm: int
    position: int
    """Where its case comes in the suite."""
    item: PlannedCase


MakeAttempt = Callable[[PendingAttempt], Awaitable[Attempt]]


class _ArmQueue:
    """One arm's pending attempts. Each is drawn only when its turn comes, to save memory."""

    def __init__(self, attempts: Iterator[PendingAttempt]) -> None:
        self._attempts = attempts
        self.under_way = self.started = 0
        self.highest_cost: float | None = None
        """The most that one of its attempts has cost, judges included; `None` before the first."""
        self.advance()

    def advance(self) -> None:
        self.next = pending = next(self._attempts, None)
        self.round = (pending.turn, pending.trial) if pending else (math.inf, 0)


class Scheduler:
    """Starts the next attempt of the arm that is furthest behind, so arms meet equal conditions.

    An attempt that only waits, for a throttle or a retry, lends its slot, and other arms run ahead
    rather than queue behind it.
    """

    def __init__(
        self, attempts: Sequence[Iterator[PendingAttempt]], slots: Slots, budget: Budget | None
    ) -> None:
        self._queues = [_ArmQueue(each) for each in attempts]
        self._slots, self._budget = slots, budget
        self._allowance = budget.left if budget else math.inf
        self._attempt_ended = asyncio.Event()
        self._is_stopped = False

    async def run(self, make: MakeAttempt) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                while not self._is_stopped and any(queue.next for queue in self._queues):
                    await self._slots.take()
                    queue = self._choose()
                    if queue and queue.next:
                        queue.under_way += 1
                        queue.started += 1
                        group.create_task(self._work(queue, queue.next, make))
                        queue.advance()
                    else:
                        self._slots.give()
                        self._attempt_ended.clear()
                        await self._attempt_ended.wait()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def _choose(self) -> _ArmQueue | None:
        """The arm that goes next, or `None` if all must wait for an attempt to end."""
        limit = self._slots.limit
        ready = [queue for queue in self._queues if queue.next and queue.under_way < limit]
        if self._budget:
            left = self._budget.left
            ready = [q for q in ready if self._can_finish(q, left) and self._can_lead(q)]
        return min(ready, key=lambda queue: queue.round, default=None)

    def _can_finish(self, queue: _ArmQueue, left: float) -> bool:
        """Whether the budget can see one more attempt through, besides those under way.

        Otherwise all of it could go on first answers, with none left for judges or later turns.
        """
        if queue.highest_cost is None:
            return not queue.under_way
        promised = sum(each.under_way * (each.highest_cost or 0) for each in self._queues)
        return not promised or promised + queue.highest_cost <= left

    def _can_lead(self, queue: _ArmQueue) -> bool:
        """An arm may run ahead only as far as the budget could pay for all the others to follow."""
        if queue.round == min(each.round for each in self._queues):
            return True
        costs = [each.highest_cost for each in self._queues if each.started or each.next]
        if None in costs:
            return False
        return (queue.started + 1) * sum(filter(None, costs)) <= self._allowance

    async def _work(self, queue: _ArmQueue, pending: PendingAttempt, make: MakeAttempt) -> None:
        try:
            attempt = await make(pending)
            cost = (attempt.cost_usd or 0) + (attempt.judge_cost_usd or 0)
            queue.highest_cost = max(queue.highest_cost or 0, cost)
        except OverBudgetError:
            self._is_stopped = True
        except DeferredError:
            # Nothing was paid live, so the arm need not go on one attempt at a time.
            queue.highest_cost = queue.highest_cost or 0
        finally:
            queue.under_way -= 1
            self._slots.give()
            self._attempt_ended.set()


async def work_through(jobs: Iterable[T], do: Callable[[T], Awaitable[None]], workers: int) -> None:
    """Do jobs that need no scheduling, `workers` at a time.

    If one raises, the others first finish the job in hand, which may be paid for already. One that
    waits for a batch holds up no other, and is raised at the end.
    """
    waiting = iter(jobs)
    failures: list[Exception] = []
    is_deferred = False

    async def work() -> None:
        nonlocal is_deferred
        for job in waiting:
            try:
                await do(job)
            except DeferredError:
                is_deferred = True
            except Exception as error:
                failures.append(error)
            if failures:
                return

    await asyncio.gather(*(work() for _ in range(workers)))
    if failures:
        raise failures[0]
    if is_deferred:
        raise DeferredError
