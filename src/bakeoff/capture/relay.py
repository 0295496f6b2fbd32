"""Takes the calls that apps make during one run, and gives each to its attempt."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from bakeoff.capture.attempt import AttemptCalls, Capture
from bakeoff.capture.pipe import ReplyPipe
from bakeoff.capture.request import AppRequest
from bakeoff.gateway.clock import CallClock
from bakeoff.gateway.session import CallSession
from bakeoff.providers.http import Http
from bakeoff.support.loops import on_app_loop
from bakeoff.support.wording import counted, printable

if TYPE_CHECKING:
    from bakeoff.capture.server import RelayServer

T = TypeVar("T")

log = logging.getLogger("bakeoff")


class CaptureScope(NamedTuple):
    """The run and the attempt that the running code belongs to."""

    relay: "Relay"
    calls: AttemptCalls | None
    """`None` for the rest of the run, such as its checks and other arms, which is left alone."""


scope: ContextVar[CaptureScope | None] = ContextVar("bakeoff_capture", default=None)
"""It is `None` where nothing is known, as in a thread that the app started by itself."""

_open_relays: list["Relay"] = []


class RunFacts(NamedTuple):
    """What the relay must know about its run."""

    has_budget: bool
    is_offline: bool
    is_serial: bool
    """Whether attempts are made one at a time."""
    is_on_callers_loop: bool


class Relay:
    """Serves the captured arms of one run. `submit` is the only method for other threads."""

    def __init__(self, capture: Capture, session: CallSession, http: Http, run: RunFacts) -> None:
        """`session` is charged for the calls that belong to no attempt."""
        self._http, self._run = http, run
        self._loop = asyncio.get_running_loop()
        self._unattributed = AttemptCalls(capture, session, CallClock(), has_budget=run.has_budget)
        self._open: set[AttemptCalls] = set()
        self._answered: Counter[str] = Counter()
        self._answered_without_call: Counter[str] = Counter()
        self._warned: set[str] = set()
        self._is_closed, self._closing = False, threading.Lock()
        self._server: RelayServer | None = None
        self._server_lock, self._stack = asyncio.Lock(), AsyncExitStack()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Take calls for as long as the block lasts."""
        token = scope.set(CaptureScope(self, None))
        _open_relays.append(self)
        try:
            yield
            await self._unattributed.settle()
            self._report_missing_calls()
        finally:
            scope.reset(token)
            _open_relays.remove(self)
            with self._closing:
                self._is_closed = True
            self._unattributed.abandon()
            await asyncio.sleep(0)  # Calls that are on their way from other threads get an answer.
            await self._stack.aclose()

    @asynccontextmanager
    async def attempt(
        self, capture: Capture, session: CallSession, clock: CallClock
    ) -> AsyncIterator[AttemptCalls]:
        """Capture the calls that the block's code makes, and wait for them when it ends."""
        calls = AttemptCalls(capture, session, clock, has_budget=self._run.has_budget)
        token = scope.set(CaptureScope(self, calls))
        self._open.add(calls)
        try:
            try:
                yield calls
            except Exception:
                await self._settle(calls)
                raise
            await self._settle(calls)
        except asyncio.CancelledError:
            calls.abandon()
            raise
        finally:
            self._open.remove(calls)
            scope.reset(token)

    async def _settle(self, calls: AttemptCalls) -> None:
        await calls.settle()
        # A call that named no attempt may have been this one's. If the budget refused it, what the
        # app said next must not be scored.
        self._unattributed.session.raise_if_halted()

    def note_answer(self, arm: str, *, has_calls: bool) -> None:
        self._answered[arm] += 1
        self._answered_without_call[arm] += not has_calls

    def run_app(self, work: Coroutine[Any, Any, T]) -> Awaitable[T]:
        """Await an app's code on a loop where it may block for a reply, if there can be one."""
        return work if self._run.is_on_callers_loop else on_app_loop(work)

    async def base_urls(self, calls: AttemptCalls) -> dict[str, str]:
        """The variables that send a command's model calls to `calls`, for as long as it is open."""
        async with self._server_lock:
            if self._server is None:
                from bakeoff.capture.server import RelayServer

                server = RelayServer(self._open, self._http)
                await self._stack.enter_async_context(server.listening())
                self._server = server
        return self._server.variables_for(calls)

    def submit(
        self, request: AppRequest, calls: AttemptCalls | None, *, is_blocking: bool
    ) -> ReplyPipe | None:
        """Begin a call from any thread. `None` means that the app must send it by itself."""
        pipe = ReplyPipe()
        if is_blocking and asyncio._get_running_loop() is self._loop:
            return self._bypass(calls, pipe)
        with self._closing:
            if self._is_closed:
                pipe.fail("the run has ended")
            else:
                self._loop.call_soon_threadsafe(self._start, request, calls, pipe)
        return pipe

    def _start(self, request: AppRequest, calls: AttemptCalls | None, pipe: ReplyPipe) -> None:
        if self._is_closed:
            pipe.fail("the run has ended")
        elif calls in self._open:
            calls.start(request, pipe)
        elif self._run.is_serial and len(self._open) == 1:
            next(iter(self._open)).start(request, pipe)
        else:
            cause = "after its attempt had ended" if calls else "from a thread of the app's own"
            self._warn_once(
                f"a call to {printable(request.model)} came {cause}, so such calls are charged to "
                "the run and are in no attempt's cost or trace. --concurrency 1 tells them apart."
            )
            self._unattributed.start(request, pipe)

    def _bypass(self, calls: AttemptCalls | None, pipe: ReplyPipe) -> ReplyPipe | None:
        """The caller has stopped the very loop that would have to make its call."""
        problem = "a blocking model call inside `async def` cannot be captured under `arun`"
        remedy = "Use `run`, or the SDK's async client."
        if self._run.has_budget or self._run.is_offline:
            pipe.fail(f"{problem}. {remedy}")
            return pipe
        self._warn_once(f"{problem}, so its cost is unknown. {remedy}")
        if calls:
            calls.is_partial = True
        return None

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)

    def _report_missing_calls(self) -> None:
        for arm, answered in self._answered.items():
            silent = self._answered_without_call[arm]
            if silent == answered:
                log.warning(
                    "arm `%s` has `capture`, but made no model call that it could see, so its cost "
                    "is unknown. It sees Chat, Responses, Messages and Embeddings calls: in "
                    "Python through httpx, and in a command at OPENAI_BASE_URL and "
                    "ANTHROPIC_BASE_URL.",
                    printable(arm),
                )
            elif silent:
                log.warning(
                    "arm `%s` gave %s with no model call, and their cost is unknown. If they are "
                    "free, a function can say so with `Outcome(text, cost_usd=0)`.",
                    printable(arm),
                    counted(silent, "answer"),
                )


def current_relay() -> Relay:
    """The relay of the run that this code is part of."""
    current = scope.get()
    assert current, "a captured arm runs only while its run's relay is serving"
    return current.relay


def is_watched() -> bool:
    """Whether a model call that this code makes would be captured."""
    current = scope.get()
    if current is None:
        return bool(_open_relays)
    return current.calls is not None and (current.calls.is_abandoned or bool(_open_relays))


def submit(request: AppRequest, *, is_blocking: bool) -> ReplyPipe | None:
    """Hand a call from an app in this process to the right relay, or `None` if there is none."""
    current, relays = scope.get(), list(_open_relays)
    calls = current.calls if current else None
    if calls and calls.is_abandoned:
        # A thread cannot be stopped, but it can be kept from spending more.
        pipe = ReplyPipe()
        pipe.fail("the attempt was stopped")
        return pipe
    if not relays:
        return None
    relay = current.relay if current and current.relay in relays else relays[-1]
    return relay.submit(request, calls, is_blocking=is_blocking)
