"""Answers a batched run's calls from what has come back, and queues the rest."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from bakeoff.batch.client import BatchClient, Queue, QueuedRequest
from bakeoff.batch.journal import Journal
from bakeoff.core.identity import cache_key
from bakeoff.core.outcome import CallError, Outcome, Usage
from bakeoff.gateway.calls import Call, CallOrigin, DeferredError, ModelCall, TargetCall
from bakeoff.gateway.gateway import Gateway
from bakeoff.gateway.route import Route
from bakeoff.support.jsondata import digest

_CHECKPOINT_SECONDS = 1
# With no `max_tokens` a call has no ceiling, so the budget has to make do with these guesses.
_LONG_REPLY_TOKENS = 8192
_TIMES_THE_HIGHEST_COST = 2


class Batcher:
    """Stands between the gateway's recording and its cache while a batched run makes a round.

    An attempt that is put off starts again from the top in the next round. So whatever it has been
    given is held in the journal, and it gets the same answers again without paying twice.

    `store_run` must commit the run's attempts, cache and spend. `attempt_usd` is what a whole
    attempt is likely to cost. With `fresh_for`, a run's id, no other run's requests are shared.
    """

    def __init__(
        self,
        gateway: Gateway,
        journal: Journal,
        client: BatchClient,
        store_run: Callable[[], None],
        attempt_usd: float,
        fresh_for: str | None,
    ) -> None:
        self._gateway, self._journal, self._client = gateway, journal, client
        self._store_run, self._attempt_usd, self._fresh_for = store_run, attempt_usd, fresh_for
        self._errors: dict[str, CallError] = {}
        self._calls_made: Counter[CallOrigin] = Counter()
        self._inside_target: set[CallOrigin] = set()
        self._checkpoint_at = time.monotonic()
        self._queues: defaultdict[Route, Queue] = defaultdict(dict)
        self._queued: set[str] = set()
        self.is_cancelling = False
        """Whether the round only looks for batches to cancel, and so must pay for nothing."""
        self.has_deferred = False
        self.is_over_budget = False
        self.has_paid = False
        """Whether a batch has been charged for."""

    @contextmanager
    def round(self) -> Iterator[None]:
        """Take the gateway's calls for one pass over what the run has left to do."""
        for state in (self._queues, self._queued, self._calls_made):
            state.clear()
        self.has_deferred = self.is_over_budget = False
        if budget := self._gateway.budget:
            budget.is_exhausted = False  # The last round's requests cost less than was reserved.
        self._reserve(self._journal.promised_usd())
        self._gateway.batcher = self._answer
        try:
            yield
        finally:
            self._gateway.batcher = None
            if budget:
                budget.held = 0
            self._checkpoint()

    async def send(self) -> None:
        """Send what the last round queued."""
        for route, queue in self._queues.items():
            await self._client.send(route, queue, self._still_needed)

    def _still_needed(self, queue: Queue) -> list[str]:
        """Leave out what another process has sent, or even cached, since it was queued here."""
        # A reply moves from the journal to the cache, so they are looked at in that order.
        unsent = [key for key in queue if not self._journal.request(key)]
        self._store_run()  # This also renews our view of the cache.
        cached = self._gateway.cached
        return [key for key in unsent if not cached(queue[key].call, queue[key].origin)]

    async def _answer(self, call: Call, origin: CallOrigin) -> Outcome:
        if origin in self._inside_target:
            # The user's own code is waiting for this call, and cannot be put off halfway.
            return await self._gateway.cached_or_made(call, origin)
        self._calls_made[origin] += 1
        if isinstance(call, ModelCall):
            key = cache_key(call.cache_identity, origin.trial)
        else:
            key = digest([call.recording_key, self._calls_made[origin]])
        held_key = digest([self._journal.owner, origin, key])
        if held := self._journal.outcomes.get(held_key):
            return replace(held, cached=False, paid_usd=None if held.bill is None else 0.0)
        if error := self._errors.get(held_key):
            error.billed = error.billed and replace(error.billed, paid_usd=0.0)
            raise error
        is_live = isinstance(call, TargetCall) or call.route.why_not_batched
        if is_live and self.is_cancelling and not self._gateway.cached(call, origin):
            self.has_deferred = True
            raise DeferredError
        try:
            if isinstance(call, TargetCall):
                outcome = await self._call_target(call, origin)
            elif call.route.why_not_batched:
                outcome = await self._gateway.cached_or_made(call, origin)
            else:
                # With no cache to pass a shared reply on, each attempt needs a request of its own.
                owner = self._fresh_for and (self._fresh_for, origin)
                outcome = self._from_batch(call, origin, digest([key, owner]))
        except CallError as failed:
            self._errors[held_key] = failed
            raise
        if not outcome.cached:
            self._journal.outcomes.put(held_key, outcome)
            if time.monotonic() > self._checkpoint_at + _CHECKPOINT_SECONDS:
                self._checkpoint()
        return outcome

    async def _call_target(self, call: TargetCall, origin: CallOrigin) -> Outcome:
        self._inside_target.add(origin)
        try:
            return await self._gateway.cached_or_made(call, origin)
        finally:
            self._inside_target.discard(origin)

    def _from_batch(self, call: ModelCall, origin: CallOrigin, key: str) -> Outcome:
        """Return the call's answer if it has come. Otherwise see that it will, and put it off."""
        request = self._journal.request(key)
        if request and not request.token and (reply := self._journal.outcomes.get(key)):
            self._journal.mark_read(key)
            if request.owner == self._journal.owner:
                self._reserve(-request.usd)
            try:
                return self._take(call, origin, replace(reply, cached=False))
            except CallError as rejected:
                # Other attempts that asked the same must not each send it again in a later round.
                self._client.failures[key] = CallError(str(rejected), rejected.kind)
                raise
        # A batch that is out will be billed, so it is collected even if a live run has answered.
        is_out = request is not None and request.token is not None
        if not is_out and (outcome := self._gateway.cached(call, origin)):
            return outcome
        if error := self._client.failures.get(key):
            error.billed = error.billed and self._paid(call.route, call.route.priced(error.billed))
            raise error
        if request and request.token:
            self._client.watch(request.token, call.route)
        elif key not in self._client.unanswered and key not in self._queued:
            if request:
                self._journal.mark_read(key)  # Its reply is damaged, so it is asked for again.
            self._enqueue(call, origin, key)
        self.has_deferred = True
        raise DeferredError

    def _take(self, call: ModelCall, origin: CallOrigin, reply: Outcome) -> Outcome:
        """Cache a reply at its usual price, by which arms are compared, and charge the batch's."""
        try:
            return self._paid(call.route, self._gateway.take_reply(call, origin, reply))
        except CallError as error:
            error.billed = error.billed and self._paid(call.route, error.billed)
            raise

    def _paid(self, route: Route, outcome: Outcome) -> Outcome:
        paid = route.batched.priced(replace(outcome, cost_usd=None)).cost_usd
        outcome = replace(outcome, paid_usd=paid)
        self.has_paid = True
        if self._gateway.budget:
            self._gateway.budget.charge(outcome.bill or 0)
        return outcome

    def _enqueue(self, call: ModelCall, origin: CallOrigin, key: str) -> None:
        """Queue a call if the budget has room for the most that it may cost."""
        route, ceiling = call.route, 0.0
        route.backend.require()  # A check's `ask` can name a model that planning has not seen.
        if budget := self._gateway.budget:
            ceiling = needed = self._ceiling(call)
            if not origin.check and self._calls_made[origin] == 1:
                # Otherwise the budget could all go on first answers, and no attempt would finish.
                needed = max(ceiling, self._attempt_usd)
            # As in a live run, calls go one at a time when no ceiling fits in what is left.
            is_alone = not self._queued and not self._client.pending_batches
            least = self._client.highest_cost.get(route) or self._cost_with_reply(call, 0)
            if self.is_over_budget or (least if is_alone else needed) > budget.left:
                self.is_over_budget = True
                return
            self._reserve(needed)
        self._queued.add(key)
        self._queues[route][key] = QueuedRequest(call, origin, ceiling)

    def _ceiling(self, call: ModelCall) -> float:
        if (ceiling := call.route.batched.ceiling(call.messages)) is not None:
            return ceiling
        if highest_cost := self._client.highest_cost.get(call.route):
            return max(highest_cost * _TIMES_THE_HIGHEST_COST, self._cost_with_reply(call, 0))
        # With no price at all, one call goes alone to show what a call costs.
        everything = self._gateway.budget.cap if self._gateway.budget else 0
        is_priced = call.route.has_price
        return self._cost_with_reply(call, _LONG_REPLY_TOKENS) if is_priced else everything

    def _cost_with_reply(self, call: ModelCall, tokens: int) -> float:
        route = call.route.batched
        return route.cost_of(Usage(route.input_tokens(call.messages, at_most=False), tokens)) or 0

    def _reserve(self, usd: float) -> None:
        """Set aside money that batches may yet take or, if negative, release it."""
        if self._gateway.budget:
            self._gateway.budget.held += usd

    def _checkpoint(self) -> None:
        # In this order, a reply leaves the journal only after the cache has stored it.
        self._store_run()
        self._journal.commit()
        self._checkpoint_at = time.monotonic()
