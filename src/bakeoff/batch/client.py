"""Takes queued requests to the vendors in batches, and brings the replies back to the journal."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.batch.apis import batch_api
from bakeoff.batch.apis.base import CLOCK_SLACK_SECONDS, BatchApi, BatchState
from bakeoff.batch.journal import Journal, SentBatch
from bakeoff.core.outcome import TRANSIENT_FAILURES, CallError, Outcome
from bakeoff.core.progress import Progress
from bakeoff.gateway.calls import CallOrigin, ModelCall
from bakeoff.gateway.route import Route
from bakeoff.providers.http import Http
from bakeoff.providers.remote import WRONG_SHAPE
from bakeoff.support.errors import describe
from bakeoff.support.wording import counted, printable

_FIRST_POLL_SECONDS = 0.1
_LONGEST_POLL_SECONDS = 30
# How long a vendor may take to list a batch that it has received, and how much longer if large.
_LISTING_SECONDS = 5
_LISTING_SECONDS_A_MEGABYTE = 0.5
_PATIENCE_SECONDS = 600  # A vendor may fail for this long to say how a batch is doing.
_TRIES_TO_SEND = 4
_ID_LENGTH = 64  # Anthropic takes no longer id for a request.
_TOKEN_LENGTH = 16

log = logging.getLogger("bakeoff")


class QueuedRequest(NamedTuple):
    """A model call that waits to be sent."""

    call: ModelCall
    origin: CallOrigin
    ceiling_usd: float


Queue = dict[str, QueuedRequest]
"""One model's waiting requests, by their keys."""


@dataclass
class _Awaited:
    """A batch that some attempt of this run waits for."""

    api: BatchApi
    batch: SentBatch
    is_new: bool = False
    """Whether this process has just sent it."""
    answered: int = 0
    is_cancelled: bool = False
    missing_since: float | None = None
    failing_since: float | None = None


class BatchClient:
    """Sends, finds, polls, cancels and collects one run's batches.

    A request ends in one of three ways. Its reply goes to the journal, its error to `failures`,
    or its key to `unanswered`, which is left for a resumed run to send again.
    """

    def __init__(self, journal: Journal, http: Http, progress: Progress) -> None:
        self._journal, self._http, self._progress = journal, http, progress
        self._awaited: dict[str, _Awaited] = {}
        self._poll_errors: dict[str, CallError] = {}
        self._times_lost = 0
        self.failures: dict[str, CallError] = {}
        self.unanswered: set[str] = set()
        self.highest_cost: dict[Route, float] = {}
        """The most that one reply from each model has cost."""
        self.made_progress = False
        """Whether anything has happened that another round could act on."""

    @property
    def pending_batches(self) -> int:
        return len(self._awaited) + len(self._poll_errors)

    @property
    def poll_error(self) -> CallError | None:
        """Why a batch that is still out could not be looked at, if one could not."""
        return next(iter(self._poll_errors.values()), None)

    def watch(self, token: str, route: Route) -> None:
        """Wait for a batch that has been sent already, perhaps by another process."""
        if token not in self._awaited and token not in self._poll_errors:
            if batch := self._journal.batch(token):
                self._awaited[token] = _Awaited(batch_api(route, self._http), batch)
            else:
                self.made_progress = True  # Another process has just collected it.

    # Sending

    async def send(
        self, route: Route, queue: Queue, still_needed: Callable[[Queue], Sequence[str]]
    ) -> None:
        """Send one model's requests in as few batches as its vendor allows.

        `still_needed` picks the keys to send, at a moment when no other process can send any.
        """
        api = batch_api(route, self._http)
        self._progress.note = f"sending {counted(len(queue), 'request')} to {route.model.model}"
        async with self._send_lock():
            keys = still_needed(queue)
            self.made_progress |= len(keys) < len(queue)
            for token, lines in self._split(api, keys, queue):
                ceilings = {key: queue[key].ceiling_usd for key in lines}
                try:
                    await self._send_batch(api, token, list(lines.values()), ceilings)
                except CallError as error:
                    cause = f"the batch was not accepted: {error}"
                    self._fail(list(lines), CallError(cause, error.kind))

    def _split(
        self, api: BatchApi, keys: Sequence[str], queue: Queue
    ) -> Iterator[tuple[str, dict[str, bytes]]]:
        """Yield each batch's token, and its lines by their keys."""
        prompts = [queue[key].call.messages for key in keys]
        if api.route.prompt_cache:
            prompts = api.route.prompt_cache.for_batch(prompts)
        most_requests, most_bytes = api.limits
        token, size = _new_token(), 0
        lines: dict[str, bytes] = {}
        for key, messages in zip(keys, prompts, strict=True):
            line = api.line(_request_id(token, key), messages)
            if len(line) > most_bytes:
                too_large = f"the request is larger than a batch may be ({most_bytes / 1e6:.0f} MB)"
                self._fail([key], CallError(f"{too_large}. Run it without --batch."))
                continue
            if len(lines) == most_requests or size + len(line) > most_bytes:
                yield token, lines
                token, size, lines = _new_token(), 0, {}
                line = api.line(_request_id(token, key), messages)
            lines[key] = line
            size += len(line) + 1
        if lines:
            yield token, lines

    async def _send_batch(
        self, api: BatchApi, token: str, lines: Sequence[bytes], ceilings: Mapping[str, float]
    ) -> None:
        for tries_left in reversed(range(_TRIES_TO_SEND)):
            try:
                with _reading_replies():
                    path, body = await api.prepare(token, lines)
                batch = SentBatch(token, time.time(), len(lines), len(body) / 1e6)
                self._journal.add_batch(batch, ceilings)
                await self._create(_Awaited(api, batch, is_new=True), path, body)
                return
            except CallError as error:
                wait = error.retry_after or 2.0 ** (1 - tries_left)
                if (
                    error.kind not in TRANSIENT_FAILURES
                    or not tries_left
                    or wait > _PATIENCE_SECONDS
                ):
                    raise
                await asyncio.sleep(wait)

    async def _create(self, awaited: _Awaited, path: str, body: bytes) -> None:
        """Create a batch. It raises `CallError` only if the vendor has surely not taken it."""
        batch, model = awaited.batch, awaited.api.route.model.model
        self._awaited[batch.token] = awaited
        try:
            with _reading_replies():
                batch_id = await awaited.api.create(path, body)
        except CallError as error:
            if error.kind != "server":
                self._close(awaited)
                raise
            # The vendor may have it all the same, so it is looked for, and not sent again.
            log.warning("%s: looking for a batch that got no id: %s", model, printable(str(error)))
            awaited.is_new = False
            return
        self._update(awaited, id=batch_id)
        requests = counted(batch.requests, "request")
        log.info("Sent %s to %s as batch %s.", requests, model, printable(batch_id))

    @asynccontextmanager
    async def _send_lock(self) -> AsyncIterator[None]:
        """Keep other processes from sending batches, or giving up on one that is on its way."""
        with ExitStack() as stack:
            while True:
                with suppress(BlockingIOError):
                    stack.enter_context(self._journal.database.lock("batches"))
                    break
                await asyncio.sleep(0.2)
            yield

    # Waiting

    async def collect(self, *, wait: bool, cancel: bool) -> None:
        """Collect the batches that have ended. With `wait`, go on until all of them have."""
        pause = _FIRST_POLL_SECONDS
        while True:
            for awaited in list(self._awaited.values()):
                if wait or not awaited.is_new:
                    await self._poll_with_retries(awaited, wait=wait, cancel=cancel)
            # Even with no wait, a batch with no id is either found or known to be lost.
            if not any(wait or not each.batch.id for each in self._awaited.values()):
                return
            self._progress.note = self._status()
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, _LONGEST_POLL_SECONDS)

    def _status(self) -> str:
        answered = sum(each.answered for each in self._awaited.values())
        total = sum(each.batch.requests for each in self._awaited.values())
        batches = "1 batch" if len(self._awaited) == 1 else f"{len(self._awaited)} batches"
        return f"waiting for {batches}: {answered:,} of {counted(total, 'request')} answered"

    async def _poll_with_retries(self, awaited: _Awaited, *, wait: bool, cancel: bool) -> None:
        try:
            with _reading_replies():
                await self._poll(awaited, cancel)
            awaited.failing_since = None
        except CallError as error:
            if cancel and error.kind == "not_found":
                self._close(awaited)  # The vendor no longer has it, so there is nothing to cancel.
                return
            if awaited.failing_since is None:
                awaited.failing_since = time.monotonic()
                log.warning("cannot see how a batch is doing: %s", printable(str(error)))
            is_patient = wait and time.monotonic() - awaited.failing_since < _PATIENCE_SECONDS
            if error.kind not in TRANSIENT_FAILURES or not is_patient:
                self._poll_errors[awaited.batch.token] = error
                del self._awaited[awaited.batch.token]

    async def _poll(self, awaited: _Awaited, cancel: bool) -> None:
        if not awaited.batch.id:
            await self._find(awaited)
        if not (batch_id := awaited.batch.id):
            return
        state = await awaited.api.state(batch_id)
        awaited.answered = state.answered
        if state.has_ended:
            await self._take_results(awaited, state)
        elif cancel and not awaited.is_cancelled:
            if awaited.batch.is_guess:
                raise CallError(f"{batch_id} may be someone else's, so it was not cancelled")
            await awaited.api.cancel(batch_id)
            awaited.is_cancelled = True

    async def _find(self, awaited: _Awaited) -> None:
        """Look for a batch whose id never arrived, and forget it if the vendor never got it."""
        async with self._send_lock():
            if not (batch := self._journal.batch(awaited.batch.token)):
                self._close(awaited)
                return
            awaited.batch = batch
            if batch.id:
                return
            async for batch_id in awaited.api.candidates(batch):
                if batch_id not in batch.ruled_out:
                    self._update(awaited, id=batch_id, is_guess=not awaited.api.has_labels)
                    return
            now = time.monotonic()
            awaited.missing_since = awaited.missing_since or now
            lag = _LISTING_SECONDS + batch.megabytes * _LISTING_SECONDS_A_MEGABYTE
            if (
                now - awaited.missing_since > lag
                or time.time() > batch.sent_at + CLOCK_SLACK_SECONDS
            ):
                self._times_lost += 1
                if self._times_lost >= _TRIES_TO_SEND:
                    error = CallError("the vendor keeps failing to create the batch", "server")
                    self._fail(self._journal.keys_in(batch.token), error)
                self._close(awaited)

    async def _take_results(self, awaited: _Awaited, state: BatchState) -> None:
        api, batch = awaited.api, awaited.batch
        keys = {_request_id(batch.token, key): key for key in self._journal.keys_in(batch.token)}
        replies: list[tuple[str, Outcome, float]] = []
        is_ours = not batch.is_guess
        async for request_id, response in api.results(state):
            if not (key := keys.get(request_id)):
                continue
            is_ours = True
            if response:
                del keys[request_id]
                try:
                    reply = api.model.read(response)
                except CallError as error:
                    self.failures[key] = error
                else:
                    replies.append((key, reply, self._bill(api.route, reply)))
        if not is_ours:
            self._update(awaited, id=None, is_guess=False, ruled_out=(*batch.ruled_out, batch.id))
            return
        if state.failure:
            self._fail(list(keys.values()), CallError(f"batch {batch.id} failed: {state.failure}"))
        else:
            self.unanswered.update(keys.values())
        self._close(awaited, replies)

    def _bill(self, route: Route, reply: Outcome) -> float:
        usd = route.batched.priced(reply).cost_usd or 0
        self.highest_cost[route] = max(self.highest_cost.get(route, 0), usd)
        return usd

    def _update(self, awaited: _Awaited, **fields: object) -> None:
        awaited.batch = replace(awaited.batch, **fields)
        self._journal.update_batch(awaited.batch)

    def _close(self, awaited: _Awaited, replies: Sequence[tuple[str, Outcome, float]] = ()) -> None:
        self._journal.close_batch(awaited.batch.token, replies)
        del self._awaited[awaited.batch.token]
        self.made_progress = True

    def _fail(self, keys: Sequence[str], error: CallError) -> None:
        self.failures |= dict.fromkeys(keys, error)
        self.made_progress = True


@contextmanager
def _reading_replies() -> Iterator[None]:
    try:
        yield
    except WRONG_SHAPE as error:
        raise CallError(f"not a batch API's reply ({describe(error)})", "server") from None


def _new_token() -> str:
    return secrets.token_hex(_TOKEN_LENGTH // 2)


def _request_id(token: str, key: str) -> str:
    """The token tells this batch's results from those of an earlier one with the same requests."""
    return f"{token}-{key}"[:_ID_LENGTH]
