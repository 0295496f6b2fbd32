"""Sends an app's request to its vendor, and reads the reply for its tokens, text and tool calls."""

import re
import time
from collections.abc import Mapping
from functools import cache

from msgspec.structs import replace

from bakeoff.capture.pipe import ReplyPipe
from bakeoff.capture.request import Api, AppRequest, passed_on
from bakeoff.core.model import Model, ProtocolName
from bakeoff.core.outcome import CallError, Outcome, Usage, verified
from bakeoff.gateway.clock import CallClock
from bakeoff.gateway.route import Route
from bakeoff.providers.failures import excerpt, failure
from bakeoff.providers.http import Http, Response
from bakeoff.providers.protocols.openai_chat import reported_cost
from bakeoff.providers.protocols.wire import Json
from bakeoff.providers.remote import WRONG_SHAPE, RemoteModel
from bakeoff.providers.vendors import VENDORS, Vendor

_EVENT_END = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")
_NO_CHOICES = re.compile(rb'"choices"\s*:\s*\[\s*\]')
_HAS_USAGE = re.compile(rb'"usage"\s*:\s*\{')


class Upstream:
    """One call from an app, on its way to the vendor. The gateway may `send` it several times.

    A stream goes into the pipe as it arrives. Any other reply is held back until the gateway has
    decided whether to try again.
    """

    def __init__(
        self, request: AppRequest, route: Route, pipe: ReplyPipe, clock: CallClock
    ) -> None:
        self._request, self._route, self._pipe, self._clock = request, route, pipe, clock
        self._changed_body = request.body_asking_for_usage() if _takes_options(route) else None
        self._partial_event = b""
        self._response: Response | None = None

    async def send(self, http: Http) -> Outcome:
        """Make one try. The outcome's `as_received` holds the reply, for the cache to keep."""
        if self._pipe.has_started:
            # The last try timed out partway, and the app would read another reply as its rest.
            stalled = CallError("its stream timed out. Raise `timeout` to wait longer.", "server")
            stalled.may_retry = False
            raise stalled
        _ = self._route.has_price  # This may load the price table, which must be no call's latency.
        request, started = self._request, time.perf_counter()
        self._response = None
        try:
            self._response = response = await http.send(
                "POST",
                request.url,
                request.headers,
                self._changed_body or request.body,
                on_chunk=self._pass_on if request.is_stream else None,
            )
            latency_ms = round((time.perf_counter() - started) * 1000, 3)
            outcome = _reader_for(request.api).read(response, is_stream=request.is_stream)
        except CallError as error:
            error.may_retry &= not self._pipe.has_started
            error.billed = error.billed and self._route.priced(error.billed)
            raise
        reply = {
            "status": response.status,
            "content_type": response.headers.get("content-type", "application/json"),
            "body": response.body.decode(errors="replace"),
        }
        if overlap := self._clock.note_live_call(started):
            reply["overlap_ms"] = overlap
        priced = self._route.priced(outcome)
        return replace(priced, latency_ms=latency_ms, raw=None, as_received=reply)

    def deliver(self, outcome: Outcome) -> None:
        """Give the app the rest of its reply, be it live or from the cache or a recording."""
        if not self.deliver_live({}):
            reply = outcome.as_received
            headers = {"content-type": reply["content_type"]}
            self._send_whole(reply["status"], headers, reply["body"].encode())

    def deliver_live(self, more_headers: Mapping[str, str]) -> bool:
        """Give the app what the vendor answered to the last try. False if it answered nothing."""
        if (response := self._response) is None:
            return False
        if self._pipe.has_started:
            self._pipe.write(self._partial_event)
            self._pipe.end()
        else:
            headers = {**passed_on(response.headers), **more_headers}
            self._send_whole(response.status, headers, response.body)
        return True

    def _send_whole(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        self._pipe.send(status, headers, self._for_the_app(body) + self._partial_event)

    def _pass_on(self, status: int, headers: Mapping[str, str], chunk: bytes) -> None:
        if status == 200:
            if not self._pipe.has_started:
                self._pipe.start(status, passed_on(headers))
            self._pipe.write(self._for_the_app(chunk))

    def _for_the_app(self, chunk: bytes) -> bytes:
        """Drop the usage event if the app did not ask for it. Its empty `choices` can break one."""
        if not self._changed_body:
            return chunk
        *events, self._partial_event = _EVENT_END.split(self._partial_event + chunk)
        return b"".join(each for each in events if not _is_usage_alone(each))


def overlap_ms(outcome: Outcome) -> float:
    """How much of a captured call's latency was spent beside other calls, when it was made."""
    return float(outcome.as_received.get("overlap_ms", 0))


def _takes_options(route: Route) -> bool:
    vendor = VENDORS.get(route.vendor)
    return vendor is None or vendor.chat_fields.get("stream_options", True) is not None


def _is_usage_alone(event: bytes) -> bool:
    return bool(_NO_CHOICES.search(event) and _HAS_USAGE.search(event))


class _ReplyReader(RemoteModel):
    """Reads a reply as for any model, but leaves it to the app to make sense of how it ended."""

    def __init__(self, api: Api) -> None:
        protocol: ProtocolName = "openai-chat" if api == "embeddings" else api
        super().__init__(Vendor("", protocols=(protocol,)), Model(api))
        self._api = api

    def _answer(self, response: Response, is_stream: bool) -> Outcome:
        try:
            reply, first_token_ms = self._reply(response, is_stream)
            if detail := self.wire.error_in(reply):
                raise self._billed(failure(response, detail), lambda: reply)
            read = _read_embeddings if self._api == "embeddings" else self.wire.read
            return replace(verified(read(reply)), raw=reply, first_token_ms=first_token_ms)
        except WRONG_SHAPE:
            # The app may well be able to read it. It is not tried again, and its cost is unknown.
            message = f"not a reply of the {self._api} API: {excerpt(response.text)}"
            raise CallError(message, billed=Outcome("")) from None


_reader_for = cache(_ReplyReader)


def _read_embeddings(reply: Json) -> Outcome:
    if not isinstance(reply["data"], list):
        raise TypeError("the vectors are missing")
    usage = reply.get("usage") or {}
    tokens = usage.get("prompt_tokens", usage.get("total_tokens"))
    return Outcome("", Usage(tokens, 0, 0, 0, 0), reported_cost(usage), model=reply.get("model"))
