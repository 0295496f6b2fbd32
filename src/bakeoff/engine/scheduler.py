"""Decides which attempt starts next."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import NamedTuple

from bakeoff.core.attempt import Attempt
from bakeoff.engine.plan import PlannedCase
from bakeoff.gateway.budget import OverBudgetError
from bakeoff.gateway.slots import Slots


class Job(NamedTuple):
    turn: int
    """Where its case comes in the order of trying, which in a race is not its `position`."""
    trial: int
    arm: int
    position: int
    item: PlannedCase


class _Queue:
    """One arm's jobs, drawn only as they start, so that their number does not matter to memory."""

    def __init__(self, jobs: Iterator[Job]) -> None:
        self._jobs = jobs
        self.open = self.started = 0
        self.dearest: float | None = None
        self.advance()

    def advance(self) -> None:
        self.job = job = next(self._jobs, None)
        self.round = (job.turn, job.trial) if job else (math.inf, 0)


class Scheduler:
    """The arm that is furthest behind goes next, so arms meet the same conditions.

    An attempt that only waits, for a throttle or a retry, lends its slot. Other arms then run
    ahead rather than queue behind it, but only as far as `allowance` could pay for all to follow.
    """

    def __init__(
        self, jobs: Sequence[Iterator[Job]], slots: Slots, allowance: float | None
    ) -> None:
        self._queues = [_Queue(each) for each in jobs]
        self._slots, self._allowance = slots, allowance
        self._changed = asyncio.Event()
        self._is_stopped = False

    async def run(self, do: Callable[[Job], Awaitable[Attempt]]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                while not self._is_stopped and any(queue.job for queue in self._queues):
                    await self._slots.take()
                    queue = self._next()
                    if queue and queue.job:
                        queue.open += 1
                        queue.started += 1
                        group.create_task(self._work(queue, queue.job, do))
                        queue.advance()
                    else:
                        self._slots.give()
                        self._changed.clear()
                        await self._changed.wait()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def _next(self) -> _Queue | None:
        ready = [queue for queue in self._queues if queue.job and queue.open < self._slots.limit]
        first = min(ready, key=lambda queue: queue.round, default=None)
        if (
            first is None
            or self._allowance is None
            or first.round == min(queue.round for queue in self._queues)
        ):
            return first
        costs = [queue.dearest for queue in self._queues if queue.started or queue.job]
        is_affordable = (
            None not in costs and (first.started + 1) * sum(filter(None, costs)) <= self._allowance
        )
        return first if is_affordable else None

    async def _work(self, queue: _Queue, job: Job, do: Callable[[Job], Awaitable[Attempt]]) -> None:
        try:
            attempt = await do(job)
            queue.dearest = max(
                queue.dearest or 0, (attempt.cost_usd or 0) + (attempt.judge_cost_usd or 0)
            )
        except OverBudgetError:
            self._is_stopped = True
        finally:
            queue.open -= 1
            self._slots.give()
            self._changed.set()
