"""Gathers steps into batches, since a Ray task costs a millisecond or two whatever it holds."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any, NamedTuple

from bakeoff.cluster.steps import Step
from bakeoff.cluster.worker import StepResult
from bakeoff.core.outcome import CallError

# A batch is kept short, since none of its results is stored until all have come back.
_BATCH_SECONDS = 0.1

Submit = Callable[[Sequence[Step]], Awaitable[Sequence[StepResult]]]
"""Raises `CallError` if the batch was lost for good."""


class _Waiting(NamedTuple):
    """A step that has not been sent yet, with the future that gets its result."""

    step: Step
    done: asyncio.Future[Any]


class StepSender:
    """Sends steps to workers in groups, whose size follows how long such steps have taken."""

    def __init__(self, submit: Submit, largest: int) -> None:
        self._submit, self._largest = submit, largest
        self._waiting: list[_Waiting] = []
        self._seconds: dict[Hashable, float] = {}
        self._under_way: set[asyncio.Task[None]] = set()

    async def do(self, step: Step) -> Any:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._dispatch)
        self._waiting.append(_Waiting(step, done := loop.create_future()))
        if isinstance(result := await done, CallError):
            raise result
        return result

    def _dispatch(self) -> None:
        batch: list[_Waiting] = []
        seconds = 0.0
        for each in self._waiting:
            expected = self._seconds.get(each.step.timing_key, math.inf)
            if batch and (seconds + expected > _BATCH_SECONDS or len(batch) >= self._largest):
                self._start(batch)
                batch, seconds = [], 0.0
            batch.append(each)
            seconds += expected
        self._start(batch)
        self._waiting = []

    def _start(self, batch: Sequence[_Waiting]) -> None:
        self._under_way.add(task := asyncio.create_task(self._send(batch)))
        task.add_done_callback(self._under_way.discard)

    async def _send(self, batch: Sequence[_Waiting]) -> None:
        try:
            results = await self._submit([each.step for each in batch])
        except CallError as error:
            # Each is sent again alone, so that one that kills its worker takes no other with it.
            if len(batch) > 1:
                for each in batch:
                    self._start([each])
                return
            results = [StepResult(error, math.inf)]
        for (step, done), (result, seconds) in zip(batch, results, strict=True):
            self._seconds[step.timing_key] = seconds
            if not done.cancelled():
                done.set_result(result)
