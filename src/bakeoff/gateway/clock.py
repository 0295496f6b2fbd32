"""The latency of an app that makes model calls of its own."""

import time
from collections.abc import Awaitable, Sequence

from msgspec.structs import replace

from bakeoff.core.outcome import Outcome, added_up


class CallClock:
    """Counts time as if each call had taken its own latency, with no queue and no cache.

    So an app has about the same latency live, cached and replayed. Calls that overlap count once.
    """

    def __init__(self) -> None:
        self._started = time.perf_counter()
        self._ahead_ms = 0.0
        """How far this clock is ahead of the real one."""
        self._last_end_ms = 0.0

    @property
    def elapsed_ms(self) -> float:
        return self._real_ms() + self._ahead_ms

    async def timed(self, call: Awaitable[Outcome]) -> Outcome:
        """Await a call through the gateway, and set the clock by the latency that it reports."""
        start_ms = self.elapsed_ms
        outcome = await call
        self._last_end_ms = max(self._last_end_ms, start_ms + (outcome.latency_ms or 0))
        self._ahead_ms = self._last_end_ms - self._real_ms()
        return outcome

    def charged(self, answer: Outcome, calls: Sequence[Outcome]) -> Outcome:
        """An app's answer, with the tokens and cost of its `calls` and the time on this clock."""
        if not calls:
            return answer
        return replace(added_up(calls, answer), latency_ms=round(self.elapsed_ms, 3))

    def _real_ms(self) -> float:
        return (time.perf_counter() - self._started) * 1000
