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

    Tries under one limit run out in the order in which they started, so one timer, for the oldest,
    serves them all. A timer for each would be a fortieth of a large run's CPU.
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
        self._timer = self._timer or self._loop.call_at(deadline, self._end_overdue_tries)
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

    def _end_overdue_tries(self) -> None:
        self._timer = None
        for timeout, deadline in list(self._deadlines.items()):
            if deadline > self._loop.time():
                self._timer = self._loop.call_at(deadline, self._end_overdue_tries)
                return
            del self._deadlines[timeout]
            timeout.reschedule(deadline)  # That time has passed, so the try is cancelled at once.
