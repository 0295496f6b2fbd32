"""Answers a call from a recording or the cache, or makes it and keeps the answer."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from bakeoff.core.identity import cache_key
from bakeoff.core.model import Request
from bakeoff.core.outcome import CallError, Outcome, separate_reasoning
from bakeoff.gateway.budget import Budget
from bakeoff.gateway.cache import OutcomeCache
from bakeoff.gateway.calls import CallOrigin, ModelCall, TargetCall
from bakeoff.gateway.lanes import CallPolicies
from bakeoff.gateway.policy import Send
from bakeoff.gateway.recording import Recorder, Replay
from bakeoff.gateway.slots import Slots
from bakeoff.providers.backend import Backend
from bakeoff.providers.http import Http
from bakeoff.store.cache import Cache
from bakeoff.support.wording import counted, dollars


class Gateway:
    """Serves one run, on one event loop. Whoever calls it holds one of `slots`."""

    is_dry = False

    def __init__(
        self,
        slots: Slots,
        cache: Cache | None,
        recorder: Recorder | None,
        replay: Replay | None,
        budget: Budget | None,
    ) -> None:
        self.slots, self.budget = slots, budget
        self.http, self._policies = Http(), CallPolicies(slots)
        self._ready: set[Backend] = set()
        self.warm_ups: list[Callable[[], object]] = []
        """Slow imports. They come just before the first real call, so as to be no latency."""
        self._answers = None if cache is None else OutcomeCache(cache)
        self._recorder, self._replay = recorder, replay
        self._in_flight: dict[str, asyncio.Event] = {}

    async def answer(self, call: ModelCall | TargetCall, origin: CallOrigin) -> Outcome:
        is_filed = self._replay or self._recorder
        question = call.recording_key if is_filed else None
        if self._replay and question:
            outcome = self._replay.answer(origin, question)
        else:
            outcome = await self._cached_or_made(call, origin)
            if self._recorder and question:
                self._recorder.add(origin, question, outcome)
        # A price that the user has given since applies to old answers too.
        return (
            call.route.priced(outcome)
            if outcome.cached and isinstance(call, ModelCall)
            else outcome
        )

    def _cached_or_made(
        self, call: ModelCall | TargetCall, origin: CallOrigin
    ) -> Awaitable[Outcome]:
        if isinstance(call, ModelCall):
            make, view = partial(self._call_model, call), call.cache_identity
        else:
            make, view = partial(self._call_own, call, origin), call.cache_identity
        if view is None or self._answers is None:
            return make()
        return self._through(self._answers, cache_key(view, origin.trial), make)

    async def _call_model(self, call: ModelCall) -> Outcome:
        route, send = call.route, partial(self._ask, call)
        self._warm_up()
        if route.backend not in self._ready:  # only a model that `ask` names is new by now
            route.backend.require()
            route.backend.prepare()
            self._ready.add(route.backend)
        policy = self._policies.for_model(route)
        if self.budget:
            return await self.budget.call(policy, send, lambda: route.ceiling(call.messages) or 0)
        return await policy.call(send)

    async def _ask(self, call: ModelCall) -> Outcome:
        route = call.route
        request = Request(route.name_at_vendor, call.messages, route.model)
        try:
            outcome = await route.backend.complete(request, self.http)
        except CallError as error:
            error.billed = error.billed and route.priced(error.billed)
            raise
        outcome = route.priced(separate_reasoning(outcome))
        if self.budget:
            route.learn_from(outcome)
        try:
            if outcome.finish == "length" and not outcome.text.strip() and not outcome.events:
                raise CallError("the token limit ran out before any answer. Raise `max_tokens`.")
            if call.accept:
                call.accept(outcome)
        except CallError as error:
            error.billed = outcome
            raise
        return outcome

    async def _call_own(self, call: TargetCall, origin: CallOrigin) -> Outcome:
        self._warm_up()
        policy, send = self._policies.for_target(origin.arm, call), partial(call.send, self.http)
        try:
            if self.budget and call.is_billed:
                return await self.budget.call(policy, send, lambda: call.ceiling)
            return await policy.call(send)
        except CallError as error:
            if error.stops_run:
                self._policies.whole_run.trip(error)
            raise

    def _warm_up(self) -> None:
        while self.warm_ups:
            self.warm_ups.pop()()

    async def _through(self, answers: OutcomeCache, key: str, make: Send) -> Outcome:
        while key in self._in_flight:  # the same question is being paid for already
            await self.slots.lent_during(self._in_flight[key].wait())
        if outcome := answers.get(key):
            return outcome
        self._in_flight[key] = answered = asyncio.Event()
        try:
            answers.put(key, outcome := await make())
            return outcome
        finally:
            del self._in_flight[key]
            answered.set()

    def shortfalls(self) -> list[str]:
        """Why the run is incomplete, whatever share of errors its gate allows."""
        reasons = []
        if self._policies.whole_run.cause:
            reasons.append("it stopped at an error that every later call would have met too")
        if self._replay and self._replay.misses:
            reasons.append(f"{self._replay.name} lacks {counted(self._replay.misses, 'call')}")
        if self.budget and self.budget.is_exhausted:
            reasons.append(
                f"it stopped at the budget of {dollars(self.budget.cap)}; raise --max-cost"
            )
        return reasons

    async def close(self) -> None:
        await self.http.close()
