"""The latency of an app that makes model calls of its own."""

import time
from collections.abc import Awaitable, Callable, Sequence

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
        self._last_live_end = self._started

    @property
    def elapsed_ms(self) -> float:
        return self._real_ms() + self._ahead_ms

    async def timed(
        self, call: Awaitable[Outcome], overlap_ms: Callable[[Outcome], float] = lambda _: 0
    ) -> Outcome:
        """Await a call through the gateway, and set the clock by the latency that it reports.

        Cached answers come at once, so they cannot show which calls would have overlapped.
        `overlap_ms` gives what `note_live_call` said when such an answer was made.
        """
        start_ms = self.elapsed_ms
        outcome = await call
        latency_ms = outcome.latency_ms or 0
        if outcome.cached:
            start_ms = max(start_ms, self._last_end_ms)
            latency_ms = max(0, latency_ms - overlap_ms(outcome))
        self._last_end_ms = max(self._last_end_ms, start_ms + latency_ms)
        self._ahead_ms = self._last_end_ms - self._real_ms()
        return outcome

    def note_live_call(self, started: float) -> int:
        """Note that a live call has just ended. Returns the milliseconds that others covered."""
        overlap = max(0, self._last_live_end - started)
        self._last_live_end = time.perf_counter()
        return round(overlap * 1000)

    def charged(self, answer: Outcome, calls: Sequence[Outcome]) -> Outcome:
        """An app's answer, with the tokens and cost of its `calls` and the time on this clock."""
        if not calls:
            return answer
        latency_ms = max(self.elapsed_ms, *(each.latency_ms or 0 for each in calls))
        return replace(added_up(calls, answer), latency_ms=round(latency_ms, 3))

    def _real_ms(self) -> float:
        return (time.perf_counter() - self._started) * 1000
