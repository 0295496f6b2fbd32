"""How long one try may take, and how long it took."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from bakeoff.core.outcome import CallError, Outcome
from bakeoff.support import limits

Send = Callable[[], Awaitable[Outcome]]

DEFAULT_TIMEOUT = 600


class TimeLimit:
    """The time limit on each try of one model or target.

    A timer for each try would be a fortieth of a large run's CPU, and nearly all end in time. No
    try runs out before an older one, so they share one timer, set for the first deadline. Only
    those that are under way when it fires get timers of their own.
    """

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds or DEFAULT_TIMEOUT
        self._loop = asyncio.get_running_loop()
        self._deadlines: dict[asyncio.Timeout, float] = {}
        self._timer: asyncio.TimerHandle | None = None

    async def call(self, send: Send) -> Outcome:
        """Make one try within the limit, and note its latency."""
        started, timeout = time.perf_counter(), asyncio.Timeout(None)
        self._deadlines[timeout] = deadline = self._loop.time() + self._seconds
        self._timer = self._timer or self._loop.call_at(deadline, self._start_own_timers)
        try:
            async with timeout:
                outcome = await send()
        except TimeoutError:
            message = f"timed out after {self._seconds:g} s. Raise `timeout` to wait longer."
            error = CallError(message, "server")
            error.timed_out = True
            raise error from None
        finally:
            self._deadlines.pop(timeout, None)
            if self._timer and not self._deadlines:
                self._timer.cancel()
                self._timer = None
        if len(outcome.text) > limits.TEXT_SIZE:
            billed = Outcome("", outcome.usage, outcome.cost_usd)
            raise CallError(limits.too_large("the reply"), billed=billed)
        if outcome.latency_ms is None:
            return replace(outcome, latency_ms=round((time.perf_counter() - started) * 1000, 3))
        return outcome

    def _start_own_timers(self) -> None:
        for timeout, deadline in self._deadlines.items():
            timeout.reschedule(deadline)
        self._deadlines.clear()
        self._timer = None
