"""How calls are made: under a time limit, retried where that can help, stopped where it cannot.

Each arm or judge has a `CallPolicy`. `CallPolicies` gives those on one model the same throttle,
and gives each the breakers of everything that it depends on: the run, the account and the model.
"""

import asyncio
import logging
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Sequence

from msgspec.structs import replace

from bakeoff.core.outcome import TRANSIENT_FAILURES, CallError, Outcome, added_up
from bakeoff.gateway.calls import TargetCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.slots import Slots
from bakeoff.gateway.throttle import Throttle
from bakeoff.gateway.time_limit import Send, TimeLimit
from bakeoff.support import limits
from bakeoff.support.wording import printable

DEFAULT_RETRIES = 6

_FEW_RETRIES = 2  # A time-out may be billed and a daily limit lasts, so both get few retries.
_RATE_LIMIT_SECONDS = 65  # Most rate limits are counted by the minute.
_LONGEST_WAIT = 120
_FAILURES_TO_STOP = 3
_NOTICE_SECONDS = 10

log = logging.getLogger("bakeoff")


class Breaker:
    """A circuit breaker, which stops the calls to something after three failures in a row.

    A bad key or a dead server fails every case alike, so a thousand more calls would not help.
    `counts` says which errors are of that sort.
    """

    def __init__(self, name: str, counts: Callable[[CallError], bool] = lambda error: False):
        self._name, self._counts = name, counts
        self._in_a_row = 0
        self.cause: CallError | None = None
        self.failing_since: float | None = None
        """When tries began to fail, if none has succeeded since."""

    def note_success(self) -> None:
        self._in_a_row, self.failing_since = 0, None

    def note_failure(self, error: CallError) -> None:
        """Note a call that failed after all its retries."""
        self._in_a_row = self._in_a_row + 1 if self._counts(error) else 0
        if self._in_a_row >= _FAILURES_TO_STOP:
            self.trip(error)

    def trip(self, cause: CallError) -> None:
        if not self.cause:
            self.cause = cause
            log.warning("making no more calls to %s: %s", self._name, printable(str(cause)))


def _concerns_account(error: CallError) -> bool:
    return error.kind in ("auth", "quota", "unreachable") and not error.concerns_model


def _concerns_model(error: CallError) -> bool:
    return error.kind == "not_found" or error.concerns_model


class CallPolicy:
    """The throttle, time limit, retries and breakers of one arm or judge.

    `breakers` run from the widest to the narrowest, which stands for the model or target itself.
    """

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
        self._time_limit, self._retries = TimeLimit(timeout), retries
        self._throttle, self._run_slots = throttle, run_slots
        self._settings = _SettingsBreaker(name, run_slots)
        self._own_breaker, self._breakers = breakers[-1], [*breakers, self._settings]
        self._next_notice = 0.0
        self._has_answered = False

    async def call(self, send: Send) -> Outcome:
        """Call `send` until it answers, or until another try would not help."""
        paid_tries: list[Outcome] = []
        try:
            outcome = await self._with_retries(send, paid_tries)
        except CallError as error:
            if paid_tries:
                error.billed = _with_cost_of(paid_tries[:-1], paid_tries[-1])
            for breaker in self._breakers:
                breaker.note_failure(error)
            raise
        for breaker in self._breakers:
            breaker.note_success()
        return _with_cost_of(paid_tries, outcome) if paid_tries else outcome

    async def _with_retries(self, send: Send, paid_tries: list[Outcome]) -> Outcome:
        failures: list[tuple[float, CallError]] = []
        while True:
            self._raise_if_stopped()
            load = await self._throttle.enter()
            try:
                if self._has_answered:
                    self._raise_if_stopped()
                    outcome = await self._time_limit.call(send)
                else:
                    outcome = await self._first_tries(send)
                self._throttle.was_served(load)
                return replace(outcome, retries=len(failures)) if failures else outcome
            except CallError as error:
                error.retries = len(failures)
                failures.append((time.monotonic(), error))
                if error.billed:
                    paid_tries.append(error.billed)
                if (wait := self._wait_before_retry(failures, load)) is None:
                    raise
                self._notice(error, wait)
            finally:
                self._throttle.leave()
            await self._run_slots.lent_during(asyncio.sleep(wait))

    async def _first_tries(self, send: Send) -> Outcome:
        """Make a try while it is still unknown whether the vendor accepts these settings."""
        await self._settings.settle()
        self._raise_if_stopped()
        outcome = await self._settings.watch(self._time_limit.call(send))
        self._has_answered = True
        return outcome

    def _wait_before_retry(
        self, failures: Sequence[tuple[float, CallError]], load: int
    ) -> float | None:
        """Return the seconds to wait after the last of a call's failures, or `None` to give up."""
        (first_failed_at, _), (now, error) = failures[0], failures[-1]
        wait = error.retry_after or _backoff(error.retries)
        if wait > _LONGEST_WAIT:
            error.args = (f"{error} (it asks for a wait of {wait / 60:,.0f} minutes)",)
            self._own_breaker.trip(error)
            return None
        # A daily limit that is counted over a rolling window says when it has room again.
        is_daily_limit = error.kind == "quota" and error.concerns_model and error.retry_after
        if not error.may_retry or not (error.kind in TRANSIENT_FAILURES or is_daily_limit):
            return None
        if error.kind in ("rate_limit", "quota"):
            self._throttle.was_refused(load, wait)
        failing_since = self._own_breaker.failing_since = self._own_breaker.failing_since or now
        if self._may_retry(failures, now - first_failed_at, now - failing_since):
            return wait
        if error.retries and error.kind != "unreachable" and failing_since <= first_failed_at:
            error.concerns_model = True  # The model answered no other call in all that time either.
        return None

    def _may_retry(
        self, failures: Sequence[tuple[float, CallError]], call_seconds: float, model_seconds: float
    ) -> bool:
        """The seconds are how long this call has been failing, and how long all calls have."""
        _, error = failures[-1]
        if error.kind == "unreachable" and not self._has_answered and error.retries >= 3:
            return False  # A server that never answered is more likely not started than restarting.
        if self._retries is not None:
            return error.retries < self._retries
        if error.kind == "quota" or error.timed_out:
            return (
                sum(each.kind == "quota" or each.timed_out for _, each in failures) <= _FEW_RETRIES
            )
        if error.kind == "rate_limit" and error.retries and model_seconds > 2 * _RATE_LIMIT_SECONDS:
            return False  # Throttled calls take turns, so all their retries could take hours.
        if error.kind == "rate_limit" and not error.retry_after:
            return error.retries < DEFAULT_RETRIES or call_seconds < _RATE_LIMIT_SECONDS
        return error.retries < DEFAULT_RETRIES

    def _raise_if_stopped(self) -> None:
        for breaker in self._breakers:
            if breaker.cause:
                error = CallError(str(breaker.cause), breaker.cause.kind)
                error.may_retry, error.concerns_model = False, breaker.cause.concerns_model
                raise error

    def _notice(self, error: CallError, wait: float) -> None:
        if time.monotonic() >= self._next_notice:
            self._next_notice = time.monotonic() + _NOTICE_SECONDS
            log.warning("%s: trying again in %.1f s: %s", self.name, wait, printable(str(error)))


class _SettingsBreaker(Breaker):
    """A breaker that trips when three different requests are rejected in the same words.

    The cause is then a setting or the model's name, unless some other request is accepted.
    Rejections arrive sooner than answers, so it waits for the calls in flight before it decides.
    """

    def __init__(self, name: str, run_slots: Slots) -> None:
        super().__init__(f"{name} with these settings")
        self._run_slots = run_slots
        self._rejected: defaultdict[str, set[int]] = defaultdict(set)
        self._suspected: CallError | None = None
        self._is_accepted = False
        self._in_flight = 0
        self._try_ended = asyncio.Event()

    async def watch(self, one_try: Awaitable[Outcome]) -> Outcome:
        self._in_flight += 1
        try:
            outcome = await one_try
            self._is_accepted = True
            return outcome
        except CallError as error:
            if error.billed:
                self._is_accepted = True
            elif error.rejected_request is not None:
                self._rejected[str(error)].add(error.rejected_request)
                if len(self._rejected[str(error)]) >= _FAILURES_TO_STOP:
                    self._suspected = error
            raise
        finally:
            self._in_flight -= 1
            self._try_ended.set()
            self._try_ended = asyncio.Event()

    async def settle(self) -> None:
        """Hold a new try back while the settings are suspected, and trip if that is confirmed."""
        while self._suspected and not self._is_accepted and self._in_flight:
            await self._run_slots.lent_during(self._try_ended.wait())
        if self._suspected and not self._is_accepted:
            self.trip(self._suspected)


class CallPolicies:
    """A run's policies. Arms on a model share its throttle; models on an account stop together."""

    def __init__(self, run_slots: Slots) -> None:
        self._run_slots = run_slots
        self._policies: dict[Hashable, CallPolicy] = {}
        self._models: dict[Hashable, tuple[Throttle, Breaker]] = {}
        self._accounts: dict[Hashable, Breaker] = {}
        self._target_accounts: dict[str, Throttle] = {}
        self.whole_run = Breaker("any arm")
        self._cores = Throttle(1, run_slots)

    def for_model(self, route: Route) -> CallPolicy:
        if route not in self._policies:
            model, backend = route.model, route.backend
            account = self._accounts.setdefault(
                backend.account(), Breaker(route.vendor, _concerns_account)
            )
            throttle, breaker = self._models.setdefault(
                (account, route.name_at_vendor),
                (self._new_throttle(), Breaker(model.model, _concerns_model)),
            )
            if backend.in_process:
                throttle = self._cores
            elif model.requests_per_minute:
                throttle.space(model.requests_per_minute)
            retries = 0 if backend.in_process else model.retries
            breakers = self.whole_run, account, breaker
            self._policies[route] = CallPolicy(
                model.model, model.timeout, retries, throttle, breakers, self._run_slots
            )
        return self._policies[route]

    def for_target(self, arm: str, call: TargetCall) -> CallPolicy:
        """A 404 or a 403 from the user's own service may be about one case, so neither stops it."""
        if arm not in self._policies:
            throttle = self._new_throttle()
            if call.account:
                throttle = self._target_accounts.setdefault(call.account, throttle)
            if call.spacing:
                throttle.space(60 / call.spacing)
            breakers = self.whole_run, Breaker(arm, lambda error: error.kind == "unreachable")
            self._policies[arm] = CallPolicy(
                arm, call.timeout, call.retries, throttle, breakers, self._run_slots
            )
        return self._policies[arm]

    def _new_throttle(self) -> Throttle:
        return Throttle(limits.CONCURRENCY, self._run_slots)


def _backoff(retries: int) -> float:
    return 0.5 * 2.0 ** min(retries, 4) * random.uniform(0.5, 1)


def _with_cost_of(tries: Sequence[Outcome], last: Outcome) -> Outcome:
    """Add the cost of earlier tries that were billed. Their time is no part of the latency."""
    if not tries:
        return last
    total = added_up([*tries, last], last)
    return replace(total, latency_ms=last.latency_ms, retries=last.retries)
