"""How the calls to one model or target are made: in time, again if need be, or not at all."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from bakeoff.core.outcome import CallError, Outcome, added_up
from bakeoff.gateway.breaker import Breaker
from bakeoff.gateway.slots import Slots
from bakeoff.gateway.throttle import Throttle
from bakeoff.support import limits
from bakeoff.support.wording import printable

Send = Callable[[], Awaitable[Outcome]]

DEFAULT_TIMEOUT = 600
DEFAULT_RETRIES = 6

_PASSING = ("rate_limit", "server", "unreachable")
_LONGEST_WAIT = 120
_NOTICE_SECONDS = 10

log = logging.getLogger("bakeoff")


def _backoff(retries: int) -> float:
    return 0.5 * 2.0 ** min(retries, 4) * random.uniform(0.5, 1)


def _with_cost_of(tries: Sequence[Outcome], last: Outcome) -> Outcome:
    """An agent that is cut off halfway has been paid for. Its time is no part of the latency."""
    if not tries:
        return last
    total = added_up([*tries, last], last)
    return replace(total, latency_ms=last.latency_ms, retries=last.retries)


async def timed(send: Send, timeout: float | None) -> Outcome:
    timeout = timeout or DEFAULT_TIMEOUT
    started = time.perf_counter()
    try:
        async with asyncio.timeout(timeout):
            outcome = await send()
    except TimeoutError:
        message = f"timed out after {timeout:g} s. Raise `timeout` to wait longer."
        raise CallError(message, "server") from None
    if len(outcome.text) > limits.TEXT_SIZE:
        raise CallError(limits.too_large("the reply"))
    if outcome.latency_ms is None:
        return replace(outcome, latency_ms=round((time.perf_counter() - started) * 1000, 3))
    return outcome


class CallPolicy:
    def __init__(
        self,
        name: str,
        timeout: float | None,
        retries: int | None,
        throttle: Throttle,
        breakers: Sequence[Breaker],
        run_slots: Slots,
    ) -> None:
        self.name = name
        self._timeout = timeout
        self._retries = DEFAULT_RETRIES if retries is None else retries
        self._throttle, self._breakers, self._run_slots = throttle, breakers, run_slots
        self._next_notice = 0.0
        self._has_answered = False

    async def call(self, send: Send) -> Outcome:
        paid_tries: list[Outcome] = []
        try:
            outcome = await self._with_retries(send, paid_tries)
        except CallError as error:
            if paid_tries:
                error.billed = _with_cost_of(paid_tries[:-1], paid_tries[-1])
            for breaker in self._breakers:
                breaker.note(error)
            raise
        self._has_answered = True
        for breaker in self._breakers:
            breaker.note(None)
        return _with_cost_of(paid_tries, outcome) if paid_tries else outcome

    async def _with_retries(self, send: Send, paid_tries: list[Outcome]) -> Outcome:
        retries = 0
        while True:
            self._raise_if_stopped()
            load = await self._throttle.enter()
            try:
                self._raise_if_stopped()
                outcome = await timed(send, self._timeout)
                self._throttle.was_served(load)
                return replace(outcome, retries=retries) if retries else outcome
            except CallError as error:
                error.retries = retries
                if error.billed:
                    paid_tries.append(error.billed)
                wait = error.retry_after or _backoff(retries)
                if wait > _LONGEST_WAIT:
                    error.args = (f"{error} (it asks for a wait of {wait / 60:,.0f} minutes)",)
                    self._breakers[-1].trip(error)  # the narrowest: this model or target alone
                is_passing = error.kind in _PASSING and error.may_retry and wait <= _LONGEST_WAIT
                if is_passing and error.kind == "rate_limit":
                    self._throttle.was_refused(load, wait)
                # A server that never answered is more likely not started than restarting.
                is_absent = error.kind == "unreachable" and not self._has_answered and retries >= 3
                if not is_passing or is_absent or retries >= self._retries:
                    raise
                self._notice(error, wait)
            finally:
                self._throttle.leave()
            await self._run_slots.lent_during(asyncio.sleep(wait))
            retries += 1

    def _raise_if_stopped(self) -> None:
        for breaker in self._breakers:
            if breaker.cause:
                error = CallError(str(breaker.cause), breaker.cause.kind)
                error.may_retry = False
                raise error

    def _notice(self, error: CallError, wait: float) -> None:
        if time.monotonic() >= self._next_notice:
            self._next_notice = time.monotonic() + _NOTICE_SECONDS
            log.warning("%s: trying again in %.1f s: %s", self.name, wait, printable(str(error)))
