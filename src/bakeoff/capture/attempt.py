"""The model calls that an app makes during one attempt."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.capture.pipe import REFUSED, ReplyPipe
from bakeoff.capture.request import AppRequest
from bakeoff.capture.trace import CallTrace
from bakeoff.capture.upstream import Upstream, overlap_ms
from bakeoff.core.identity import RecordingKey, recording_digest
from bakeoff.core.outcome import CallError, Outcome, Usage
from bakeoff.gateway.budget import OverBudgetError
from bakeoff.gateway.calls import TargetCall
from bakeoff.gateway.clock import CallClock
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.providers.failures import status_in
from bakeoff.providers.http import Http
from bakeoff.support import privacy
from bakeoff.support.errors import StorageError, describe

_BAD_GATEWAY = 502
# The vendor turned down this one request. What to do about that is the app's own business.
_REJECTIONS = ("bad_request", "context_length", "refusal")


class Capture(NamedTuple):
    """How one arm's calls are captured."""

    find_route: Callable[[AppRequest], Route]
    """Gives the model that a request is for, with its price and limits."""
    is_recorded: bool = True


class AttemptCalls:
    """Makes an app's calls through one attempt's session. All of it runs on the run's loop."""

    def __init__(
        self, capture: Capture, session: CallSession, clock: CallClock, *, has_budget: bool
    ) -> None:
        self.session, self.trace = session, CallTrace()
        self.has_calls = False
        self.failure: CallError | None = None
        """Why the app's answer cannot be trusted, even if the app caught the error and went on."""
        self.is_partial = False
        """Whether a call is known to have gone round the gateway."""
        self.is_abandoned = False
        self._capture, self._clock, self._has_budget = capture, clock, has_budget
        self._is_failure_final = False
        self._repeats: defaultdict[str, set[int]] = defaultdict(set)
        self._under_way: set[asyncio.Task[None]] = set()

    def start(self, request: AppRequest, pipe: ReplyPipe) -> None:
        """Begin a call, whose reply or error goes into `pipe`."""
        self.has_calls = True
        task = asyncio.create_task(self._serve(request, pipe))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        task.add_done_callback(lambda _: pipe.fail("the attempt was stopped"))

    async def settle(self) -> None:
        """Wait for the calls that the app has not read to their end, which are paid for too."""
        while self._under_way:
            await asyncio.wait(self._under_way)

    def abandon(self) -> None:
        """Stop the calls under way, because the attempt has timed out or the run is ending."""
        self.is_abandoned = True
        for task in self._under_way:
            task.cancel()

    async def _serve(self, request: AppRequest, pipe: ReplyPipe) -> None:
        events, upstream = self.trace.add_request(request), None
        failed_before = self.failure
        try:
            request.remember_keys()
            route = self._capture.find_route(request)
            upstream = Upstream(request, route, pipe, self._clock)
            outcome = await self._call(request, route, upstream)
        except OverBudgetError:
            pipe.fail("the run's budget is spent")
        except StorageError as error:  # The session raises both of these again, to stop the run.
            pipe.fail(str(error))
        except Exception as raised:
            failure = raised if isinstance(raised, CallError) else CallError(describe(raised))
            self.trace.add_failure(events, str(failure))
            self._note_failure(request, failure)
            _send_failure(failure, upstream, pipe)
        else:
            self.trace.add_reply(events, request, outcome)
            if self.failure is failed_before and not self._is_failure_final:
                self.failure = None  # The app tried again, or fell back on another model.
            upstream.deliver(outcome)

    async def _call(self, request: AppRequest, route: Route, upstream: Upstream) -> Outcome:
        key = request.key()
        # An app that asks the same twice, as for a vote, wants two answers.
        taken = self._repeats[recording_digest(key, 0)]
        repeat = next(number for number in itertools.count() if number not in taken)
        taken.add(repeat)
        if repeat:
            key = replace(key, to={**key.to, "repeat": repeat})
        try:
            call = self.session.call(self._as_call(request, key, route, upstream))
            return await self._clock.timed(call, overlap_ms)
        except CallError:
            taken.remove(repeat)  # The app's next try takes its place, so a rerun finds that.
            raise

    def _as_call(
        self, request: AppRequest, key: RecordingKey, route: Route, upstream: Upstream
    ) -> TargetCall:
        send, ceiling = upstream.send, 0.0
        if self._has_budget and not route.has_known_cost:
            send = partial(_refuse_unpriced, route)
        elif self._has_budget and request.max_tokens is not None:
            # No token is shorter than a byte.
            ceiling = route.cost_of(Usage(len(request.body), request.max_tokens)) or 0
        return TargetCall(
            send,
            timeout=None,
            retries=None,
            recording_key=key if self._capture.is_recorded else None,
            cache_identity=[key, privacy.without_credentials(request.url)],
            ceiling=ceiling,
            route=route,
        )

    def _note_failure(self, request: AppRequest, error: CallError) -> None:
        is_from_vendor = status_in(error) is not None or error.billed is not None
        if self._is_failure_final or (is_from_vendor and error.kind in _REJECTIONS):
            return
        self.failure = CallError(f"its call to {request.model}: {error}", error.kind)
        # A bad request that is not the vendor's verdict is one that bakeoff refused, such as a call
        # that a replay lacks. No later call makes up for that.
        self._is_failure_final = error.kind == "bad_request"


async def _refuse_unpriced(route: Route, http: Http) -> Outcome:
    raise CallError(
        f"the budget cannot cover unpriced {route.model.model}. List it under `models` with "
        "`price: {input: ..., output: ...}`, in USD per million tokens."
    )


def _send_failure(error: CallError, upstream: Upstream | None, pipe: ReplyPipe) -> None:
    # The gateway has tried again already, and the SDK's own retries would multiply its tries.
    if not (upstream and upstream.deliver_live({"x-should-retry": "false"})):
        fallback = REFUSED if error.kind == "bad_request" else _BAD_GATEWAY
        pipe.fail(str(error), status_in(error) or fallback)
