"""A model behind an HTTP endpoint."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from bakeoff.core.model import Model, Request, Settings
from bakeoff.core.outcome import CallError, Outcome, Usage, verified
from bakeoff.providers.backend import Backend, refuse_settings, require_extra
from bakeoff.providers.credentials import CLOUDS
from bakeoff.providers.failures import RejectedAnswerError, excerpt, failure
from bakeoff.providers.http import Http, Response, verify_headers, verify_url
from bakeoff.providers.protocols import PROTOCOLS, VERTEX_PROTOCOLS
from bakeoff.providers.protocols.embeddings import Embeddings
from bakeoff.providers.protocols.wire import Charges, Json, Wire
from bakeoff.providers.sse import read_events
from bakeoff.providers.vendors import Vendor
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError, describe
from bakeoff.support.jsondata import encode, merged, parse_json
from bakeoff.support.threads import in_thread

WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError)
"""What reading a reply raises if it is not in the expected protocol."""


class RemoteModel(Backend):
    """A model at a vendor's endpoint: its address, its credentials and its wire protocol.

    `complete` is `body`, `send` and `read` in a row. A batch uses the three apart. Without
    `adapts`, a request is sent as it was written, even if the vendor is known to reject it.
    """

    uses_http = True

    def __init__(
        self,
        vendor: Vendor,
        model: Model,
        *,
        is_free: bool = False,
        embeds: bool = False,
        adapts: bool = True,
    ) -> None:
        self.vendor, self._model = vendor, model
        self.is_free, self.embeds = is_free, embeds
        self._adapts = adapts and not is_free  # A free server is the user's own, and less strict.
        self.price_list, self.reports_cost = vendor.price_list, vendor.reports_cost
        self.takes_schemas = vendor.takes_schemas
        self._protocol = model.protocol or vendor.protocols[0]
        wires = PROTOCOLS | VERTEX_PROTOCOLS if vendor.cloud == "google" else PROTOCOLS
        self.wire: Wire = Embeddings() if embeds else wires[self._protocol]
        self.takes_cache_points = vendor.cache_points_for is not None and bool(
            re.search(vendor.cache_points_for, model.model.partition("/")[2])
        )
        self.takes_pdfs = self.wire.takes_pdfs
        self.has_batches = vendor.batches is not None and not embeds
        self._key_source, self._key = _find_key(vendor, model)
        self._cloud = CLOUDS[vendor.cloud]() if vendor.cloud and not self._key else None
        privacy.remember(self._key)
        privacy.remember_url(vendor.base_url)
        privacy.remember_settings(model.extra)

    def identity(self) -> Any:
        return self._identity(self.wire)

    def former_identity(self) -> Any:
        former = self.vendor.former_protocol
        is_changed = former and not self._model.protocol and not self.embeds
        return self._identity(PROTOCOLS[former]) if former and is_changed else None

    def _identity(self, wire: Wire) -> Any:
        headers = privacy.header_identity(self._model.headers or {})
        return [type(wire).__name__, privacy.without_credentials(self.base_url), headers]

    def account(self) -> Any:
        return self.vendor.base_url, self._key

    # Before the run

    def verify(self, settings: Settings) -> None:
        verify_headers(settings.headers or {})
        if self._protocol not in (protocols := self.vendor.protocols):
            raise InvalidError(f"this vendor speaks {' and '.join(protocols)}.", "protocol")
        if self.embeds and not self._protocol.startswith("openai"):
            raise InvalidError("embeddings need an OpenAI-compatible endpoint.")
        refuse_settings(settings, self.vendor.cannot_carry, "this server", "Remove it.")
        if "openai-chat" in protocols:
            remedy = "Remove it, or set `protocol: openai-chat`."
        else:
            remedy = "Remove it from this model."
        refuse_settings(settings, self.wire.cannot_carry, f"the {self._protocol} protocol", remedy)
        if self._adapts:
            self.wire.verify(settings)

    def require(self) -> None:
        if self.vendor.key_variables and not self._key:
            missing = f"{self._key_names} is not set. Export it, or put it in a .env file."
            if not (self._cloud and self.vendor.cloud):
                raise InvalidError(missing)
            try:
                require_extra(self.vendor.cloud, *self._cloud.libraries)
            except InvalidError as error:
                raise InvalidError(f"{missing} To use your cloud login instead, {error}") from None
        if not re.fullmatch("[!-~]*", self._key):
            raise InvalidError(
                f"{self._key_source} holds a space or a character that no key has. Copy it again."
            )
        _ = self.base_url, self._headers

    def prepare(self) -> None:
        if self._cloud:
            try:
                self._cloud_headers("POST", self.base_url, {}, b"")
            except CallError as error:
                raise InvalidError(str(error)) from None

    @property
    def _key_names(self) -> str:
        return " or ".join(self.vendor.key_variables)

    @cached_property
    def base_url(self) -> str:
        address = privacy.expand_variables(self.vendor.base_url)
        privacy.remember_url(address)
        try:
            verify_url(address)
        except InvalidError as error:
            raise InvalidError(f"{privacy.scrub(self.vendor.base_url)} {error}") from None
        # A query, such as an API version, must survive.
        route, mark, query = address.partition("?")
        route = re.sub(r"(?<!:)//+", "/", route).rstrip("/")
        # Azure's portal shows an endpoint both with and without this path.
        return route.replace("/openai/v1/openai/v1", "/openai/v1") + mark + query

    @cached_property
    def _headers(self) -> dict[str, str]:
        given = {name.lower(): value for name, value in self.vendor.headers.items()}
        for name, value in (self._model.headers or {}).items():
            given[name.lower()] = privacy.expand_variables(value)
        verify_headers(given)
        privacy.remember_header_keys(given)
        if not self._key:
            key = self.wire.headers("")
        elif self._key_source == self.vendor.token_variable:
            key = {**self.wire.headers(""), "authorization": f"Bearer {self._key}"}
        elif self.vendor.key_header:
            key = {self.vendor.key_header: self._key}
        else:
            key = self.wire.headers(self._key)
        return {"content-type": "application/json", **key, **given}

    # Making a call

    async def complete(self, request: Request, http: Http) -> Outcome:
        url, body = self.url(self.wire.path(request)), encode(self.body(request))
        response = await self.send(http, "POST", url, body)
        try:
            return self.read(response, is_stream=bool(request.settings.stream))
        except CallError as error:
            if response.status in (400, 422) and error.kind == "bad_request":
                error.rejected_request = hash(body)
            self.add_advice(error, response.status, url)
            raise

    def url(self, path: str) -> str:
        route, _, query = self.base_url.partition("?")
        if not query:
            return route + path
        return f"{route}{path}{'&' if '?' in path else '?'}{query}"

    def body(self, request: Request) -> Json:
        messages = request.messages
        if not self.takes_pdfs and any(f.is_pdf for each in messages for f in each.images):
            raise CallError(f"the {self._protocol} protocol cannot carry a PDF file.")
        if not self.vendor.has_developer_role:
            messages = [replace(m, role="system") if m.role == "developer" else m for m in messages]
            request = replace(request, messages=messages)
        body = self.wire.body(self.wire.adapt(request) if self._adapts else request)
        if self._protocol == "openai-chat" and (names := self.vendor.chat_fields):
            body = {name: value for key, value in body.items() if (name := names.get(key, key))}
        return merged(body, request.settings.extra) if request.settings.extra else body

    def send(
        self,
        http: Http,
        method: str,
        url: str,
        body: bytes | None = None,
        *,
        content_type: str | None = None,
        is_file: bool = False,
    ) -> Awaitable[Response]:
        """Send one request with this model's credentials. `is_file` allows a reply of any size."""
        headers = {**self._headers, "content-type": content_type} if content_type else self._headers
        if not self._cloud:
            return http.send(method, url, headers, body, is_file=is_file)

        async def send_signed() -> Response:
            signed = await in_thread(lambda: self._cloud_headers(method, url, headers, body))
            return await http.send(method, url, signed, body, is_file=is_file)

        return send_signed()

    def _cloud_headers(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> dict[str, str]:
        if not self._cloud:
            return dict(headers)
        try:
            return self._cloud.headers(method, url, headers, body)
        except Exception as error:  # The libraries raise errors with no common base.
            raise CallError(
                f"{self._key_names} is not set, and no cloud login works "
                f"({excerpt(describe(error))}). {self._cloud.remedy}",
                "auth",
            ) from None

    def add_advice(self, error: CallError, status: int, url: str) -> None:
        """Add to a vendor's error what only this side knows about the likely cause."""
        if error.kind == "auth" and self._key:
            advice = f"the key is from {self._key_source}"
        elif status == 404:
            advice = f"at {urlsplit(url).path}"
        elif "max_completion_tokens" in str(error) and self._protocol == "openai-chat":
            advice = "if OpenAI is behind this address, set `protocol: openai-responses`"
        else:
            return
        error.args = (f"{error} ({advice})",)

    # Reading a reply

    def read(self, response: Response, *, is_stream: bool = False) -> Outcome:
        """Return the answer in a response, or raise the `CallError` that it holds instead."""
        try:
            if response.status != 200:
                raise failure(response)
            return self._answer(response, is_stream)
        except RejectedAnswerError as error:
            # A request that the vendor turns down reports no tokens, and counts as using none.
            free = Outcome("", Usage(0, 0), 0.0) if response.status != 200 else Outcome("")
            bill = error.billed or free
            return replace(error.outcome, usage=bill.usage, cost_usd=bill.cost_usd)
        except WRONG_SHAPE:
            raise CallError(
                f"not a reply in the {self._protocol} protocol: {excerpt(response.text)}", "server"
            ) from None

    def charges(self, raw: Any) -> Charges:
        try:
            return msgspec.convert(self.wire.charges(raw), Charges)
        except WRONG_SHAPE:
            return Charges()

    def _answer(self, response: Response, is_stream: bool) -> Outcome:
        reply, first_token_ms = self._reply(response, is_stream)
        if detail := self.wire.error_in(reply):
            raise self._billed(failure(response, detail), lambda: reply)
        if (ending := self.wire.ending(reply)) and ending not in self.wire.finishes:
            kind = self.wire.faults.get(ending, "server")
            cause = f"the model stopped with `{excerpt(ending)}`"
            error = CallError(f"the reply holds an error: {cause}", kind)
            # An unknown ending may be the model's own doing, which must not be retried away.
            error.may_retry = ending in self.wire.faults
            raise self._billed(error, lambda: reply)
        outcome = verified(self.wire.read(reply))
        if not (ending or outcome.text or outcome.events or outcome.refusal):
            error = CallError("the reply is empty, and does not say that it ended", "server")
            raise self._billed(error, lambda: reply)
        raw = reply if self.wire.keeps_raw else None
        return replace(outcome, raw=raw, first_token_ms=first_token_ms)

    def _reply(self, response: Response, is_stream: bool) -> tuple[Json, float | None]:
        """Return the reply as one document, and the time to its first token if it was streamed."""
        if not is_stream or response.body.lstrip().startswith((b"{", b"<")):
            return parse_json(response.text), None
        timed = list(read_events(response))
        events = [event for _, event in timed]
        if detail := next(filter(None, map(self.wire.error_in, events)), None):
            raise self._billed(failure(response, detail), lambda: self.wire.assemble(events))
        if (reply := self.wire.assemble(events)) is None:
            raise CallError("the stream ended before the reply did", "server")
        return reply, next((ms for ms, event in timed if self.wire.has_token(event)), None)

    def _billed(self, error: CallError, reply: Callable[[], Json | None]) -> CallError:
        """Add to an error what the reply says was used before the model failed."""
        with suppress(*WRONG_SHAPE):
            partial = verified(self.wire.read(reply() or {}))
            if partial.cost_usd or (partial.usage and partial.usage.input_tokens):
                error.billed = partial
        return error


def _find_key(vendor: Vendor, model: Model) -> tuple[str, str]:
    """Return where the key comes from, and the key. Both are empty if there is none."""
    keys = {"`api_key`": model.api_key or ""}
    for name in filter(None, [*vendor.key_variables, vendor.token_variable]):
        keys[name] = os.environ.get(name, "")
    return next(((name, key.strip()) for name, key in keys.items() if key.strip()), ("", ""))
