"""The path of every call, to a model or to any other target. It reads from top to bottom."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from bakeoff.core.identity import RecordingKey, cache_key
from bakeoff.core.model import Request
from bakeoff.core.outcome import CallError, Outcome, separate_reasoning
from bakeoff.gateway.budget import Budget
from bakeoff.gateway.cache import OutcomeCache
from bakeoff.gateway.calls import Call, CallOrigin, ModelCall, TargetCall
from bakeoff.gateway.policy import CallPolicies
from bakeoff.gateway.recording.recorder import Recorder
from bakeoff.gateway.recording.replay import Replay
from bakeoff.gateway.recording.scores import RecordedScores
from bakeoff.gateway.slots import Slots
from bakeoff.providers.backend import Backend
from bakeoff.providers.http import Http
from bakeoff.store.cache import Cache
from bakeoff.support.wording import counted, dollars


class Gateway:
    """Answers the calls of one run, on one event loop. Whoever calls it holds one of `slots`.

    A call goes through these steps in order, and stops at the first that has its answer:

    1. Replay: a recording may hold it (`_through_recording`, which also records).
    2. Cache: it may have been paid for before, or be in flight right now (`cached_or_made`).
       With `--batch`, one that is not cached is put off here until its batch has filled the cache.
    3. The vendor's prompt cache: it may wait for the call that warms a long shared prefix.
    4. Budget: it reserves the most that it may cost, and waits or is refused (`Budget.call`).
    5. Throttle and retry: it waits for its model's turn, and is tried again (`CallPolicy.call`).
    6. Time-out: each try has its own (`TimeLimit.call`).
    7. Price: the reply is read and priced (`_ask_model`).

    The budget is on both sides of the retries: it admits a call once, and is charged for each try.
    """

    is_dry = False

    def __init__(
        self,
        slots: Slots,
        cache: Cache | None,
        recorder: Recorder | None,
        replay: Replay | None,
        budget: Budget | None,
    ) -> None:
        self.slots, self.budget, self.replay = slots, budget, replay
        self.http = Http()
        self.recorded_scores = RecordedScores(recorder, replay) if recorder or replay else None
        self.warm_ups: list[Callable[[], object]] = []
        """Slow imports, which are made just before the first live call so as to be no latency."""
        self.batcher: Callable[[Call, CallOrigin], Awaitable[Outcome]] | None = None
        """Takes the calls of a batched run, and raises `DeferredError` for those that must wait."""
        self._recorder = recorder
        self._cache = None if cache is None else OutcomeCache(cache)
        self._policies = CallPolicies(slots)
        self._ready: set[Backend] = set()
        self._in_flight: dict[str, asyncio.Event | None] = {}
        """The calls that are being made. Each gets an event only if another call waits for it."""

    async def answer(self, call: Call, origin: CallOrigin) -> Outcome:
        """The call's outcome. Raises `CallError`, `OverBudgetError` or `DeferredError`."""
        if (self.replay or self._recorder) and (key := call.recording_key):
            outcome = await self._through_recording(call, origin, key)
        else:
            outcome = await self._now_or_in_batch(call, origin)
        if not outcome.cached:
            return outcome
        # An old answer is read and priced as a new one would be, say with a price given since.
        outcome = separate_reasoning(outcome)
        return call.route.priced(outcome) if call.route else outcome

    async def _through_recording(
        self, call: Call, origin: CallOrigin, key: RecordingKey
    ) -> Outcome:
        replay, recorder = self.replay, self._recorder
        if replay and (recorded := replay.find(origin, key)):
            if recorder:
                recorder.add_replayed(origin, key, recorded)
            return replay.play(origin, recorded)
        if replay and replay.is_complete:
            raise replay.miss(origin, key)
        try:
            outcome = await self._now_or_in_batch(call, origin)
        except CallError as error:
            if recorder:
                recorder.add_error(origin, key, error)
            raise
        if recorder:
            recorder.add(origin, key, outcome)
        return outcome

    def _now_or_in_batch(self, call: Call, origin: CallOrigin) -> Awaitable[Outcome]:
        if self.batcher:
            return self.batcher(call, origin)
        return self.cached_or_made(call, origin)

    async def cached_or_made(self, call: Call, origin: CallOrigin) -> Outcome:
        """The cached outcome, or else a live one, which is then cached."""
        if self._cache is None or (identity := call.cache_identity) is None:
            return await self._make(call, origin)
        key = cache_key(identity, origin.trial)
        while key in self._in_flight:
            answered = self._in_flight[key] = self._in_flight[key] or asyncio.Event()
            await self.slots.lent_during(answered.wait())
        if outcome := self._cache.find(key, call, origin.trial):
            return outcome
        self._in_flight[key] = None
        try:
            outcome = await self._make(call, origin)
            self._cache.put(key, outcome)
            return outcome
        finally:
            if awaited := self._in_flight.pop(key):
                awaited.set()

    def cached(self, call: Call, origin: CallOrigin) -> Outcome | None:
        """The call's outcome if the cache has it. Nothing is called."""
        if self._cache is None or (identity := call.cache_identity) is None:
            return None
        return self._cache.find(cache_key(identity, origin.trial), call, origin.trial)

    def _make(self, call: Call, origin: CallOrigin) -> Awaitable[Outcome]:
        while self.warm_ups:
            self.warm_ups.pop()()
        if isinstance(call, ModelCall):
            return self._call_model(call)
        return self._call_target(call, origin)

    def _call_model(self, call: ModelCall) -> Awaitable[Outcome]:
        route = call.route
        if route.backend not in self._ready:
            # Planning has seen to most, but `ask` can name a model at any time.
            route.backend.require()
            route.backend.prepare()
            self._ready.add(route.backend)
        if route.prompt_cache and route.prompt_cache.is_worth_it(call.messages):
            return route.prompt_cache.call(
                call.messages,
                self.slots,
                lambda marked: self._within_limits(replace(call, messages=marked)),
            )
        return self._within_limits(call)

    def _within_limits(self, call: ModelCall) -> Awaitable[Outcome]:
        route = call.route
        policy, one_try = self._policies.for_model(route), partial(self._ask_model, call)
        if self.budget:
            return self.budget.call(policy, one_try, lambda: route.ceiling(call.messages) or 0)
        return policy.call(one_try)

    async def _call_target(self, call: TargetCall, origin: CallOrigin) -> Outcome:
        if call.route:
            policy = self._policies.for_model(call.route)
        else:
            policy = self._policies.for_target(origin.arm, call)
        one_try = partial(call.send, self.http)
        try:
            if self.budget and call.is_billed:
                return await self.budget.call(policy, one_try, lambda: call.ceiling)
            return await policy.call(one_try)
        except CallError as error:
            if error.stops_run:
                self._policies.whole_run.trip(error)
            raise

    async def _ask_model(self, call: ModelCall) -> Outcome:
        """One try: send the request, then read and price the reply."""
        route = call.route
        request = Request(route.name_at_vendor, call.messages, route.model)
        try:
            outcome = await route.backend.complete(request, self.http)
        except CallError as error:
            error.billed = error.billed and route.priced(error.billed)
            raise
        outcome = _read_reply(call, outcome)
        if self.budget:
            route.learn_from(outcome)
        return outcome

    def take_reply(self, call: ModelCall, origin: CallOrigin, reply: Outcome) -> Outcome:
        """Read, price and cache a reply that came in a batch, as if it had come live."""
        outcome = _read_reply(call, reply)
        # A live run may have answered meanwhile. Its answer stays, since that has a latency.
        if self._cache and not self.cached(call, origin):
            self._cache.put(cache_key(call.cache_identity, origin.trial), outcome)
        return outcome

    @property
    def is_over_budget(self) -> bool:
        return self.budget is not None and self.budget.is_exhausted

    def shortfalls(self, joint_cap_usd: float | None = None) -> list[str]:
        """Why the run is incomplete, whatever share of errors its gate allows.

        `joint_cap_usd` is the budget of several suites, if this run had what was left of it.
        """
        reasons = []
        if self._policies.whole_run.cause:
            reasons.append("it stopped at an error that every later call would have met too")
        if self.replay and self.replay.misses:
            reasons.append(f"{self.replay.name} lacks {counted(self.replay.misses, 'call')}")
        if self.budget and self.budget.is_exhausted:
            cap = dollars(self.budget.cap)
            if joint_cap_usd is not None:
                cap = f"{dollars(joint_cap_usd)} for all the suites"
            reasons.append(f"it stopped at the budget of {cap}, so it needs a higher --max-cost")
        return reasons

    async def close(self) -> None:
        await self.http.close()


def _read_reply(call: ModelCall, reply: Outcome) -> Outcome:
    """The priced answer. A reply that holds none is an error, but has still been paid for."""
    outcome = call.route.priced(separate_reasoning(reply))
    try:
        if outcome.finish == "length" and not outcome.text.strip() and not outcome.events:
            raise CallError("the token limit ran out before any answer. Raise `max_tokens`.")
        if call.accept:
            call.accept(outcome)
    except CallError as error:
        error.billed = outcome
        raise
    return outcome
