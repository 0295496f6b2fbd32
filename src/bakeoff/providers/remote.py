"""A model behind an HTTP endpoint."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from bakeoff.core.model import Model, Request, Settings
from bakeoff.core.outcome import CallError, Outcome, verified
from bakeoff.providers.backend import Backend, refuse_settings
from bakeoff.providers.failures import excerpt, failure
from bakeoff.providers.http import Http, Response, verify_headers, verify_url
from bakeoff.providers.protocols import PROTOCOLS
from bakeoff.providers.protocols.embeddings import Embeddings
from bakeoff.providers.protocols.wire import Json
from bakeoff.providers.sse import read_events
from bakeoff.providers.vendors import Vendor
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import encode, parse_json

_WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError)


class RemoteModel(Backend):
    uses_http = True

    def __init__(
        self, vendor: Vendor, model: Model, *, is_free: bool = False, embeds: bool = False
    ) -> None:
        self.is_free, self.price_list, self.reports_cost = (
            is_free,
            vendor.price_list,
            vendor.reports_cost,
        )
        self._vendor, self._model = vendor, model
        self._protocol = model.protocol or vendor.protocols[0]
        self._wire = Embeddings() if embeds else PROTOCOLS[self._protocol]
        self.takes_schemas, self.embeds = vendor.takes_schemas, embeds
        keys = {"`api_key`": model.api_key or ""} | {
            name: os.environ.get(name, "") for name in vendor.key_variables
        }
        self._key_source, self._key = next(
            ((name, key.strip()) for name, key in keys.items() if key.strip()), ("", "")
        )
        privacy.remember(self._key)

    def identity(self) -> Any:
        headers = privacy.public_headers(self._model.headers or {})
        return [type(self._wire).__name__, privacy.scrub(self._base_url), headers]

    def account(self) -> Any:
        return self._vendor.base_url, self._key

    def verify(self, settings: Settings) -> None:
        verify_headers(settings.headers or {})
        if self._protocol not in (protocols := self._vendor.protocols):
            raise InvalidError(f"this vendor speaks {' and '.join(protocols)}.", "protocol")
        if self.embeds and not self._protocol.startswith("openai"):
            raise InvalidError("embeddings need an OpenAI-compatible endpoint.")
        refuse_settings(settings, self._vendor.cannot_carry, "this server", "Remove it.")
        has_chat = "openai-chat" in protocols
        remedy = (
            "Remove it, or set `protocol: openai-chat`."
            if has_chat
            else "Remove it from this model."
        )
        refuse_settings(settings, self._wire.cannot_carry, f"the {self._protocol} protocol", remedy)

    def require(self) -> None:
        if self._vendor.key_variables and not self._key:
            names = " or ".join(self._vendor.key_variables)
            raise InvalidError(f"{names} is not set. Export it, or put it in a .env file.")
        if not re.fullmatch("[!-~]*", self._key):
            raise InvalidError(
                f"{self._key_source} holds a space or a character that no key has. Copy it again."
            )
        _ = self._base_url, self._headers

    @cached_property
    def _base_url(self) -> str:
        address = privacy.expand_variables(self._vendor.base_url)
        try:
            verify_url(address)
        except InvalidError as error:
            raise InvalidError(f"{self._vendor.base_url} {error}") from None
        route, mark, query = address.partition("?")  # a query, such as an API version, must survive
        route = re.sub(r"(?<!:)//+", "/", route).rstrip("/")
        # Azure's portal shows an endpoint both with and without this path.
        return route.replace("/openai/v1/openai/v1", "/openai/v1") + mark + query

    @cached_property
    def _headers(self) -> dict[str, str]:
        own = {
            k.lower(): privacy.expand_variables(v) for k, v in (self._model.headers or {}).items()
        }
        verify_headers(own)
        privacy.remember_header_keys(own)
        header = self._vendor.key_header
        key = {header: self._key} if header else self._wire.headers(self._key)
        return {"content-type": "application/json", **key, **own}

    async def complete(self, request: Request, http: Http) -> Outcome:
        route, _, query = self._base_url.partition("?")
        url = route + self._wire.path(request)
        if query:
            url += ("&" if "?" in url else "?") + query
        response = await http.send("POST", url, self._headers, encode(self._body(request)))
        if response.status != 200:
            error = failure(response)
            if error.kind == "refusal":  # a filter on the prompt, which is an answer of a kind
                return Outcome("", finish="refusal", refusal=str(error))
            if error.kind == "auth" and self._key:
                error.args = (f"{error} (the key is from {self._key_source})",)
            elif response.status == 404:
                error.args = (f"{error} (at {urlsplit(url).path})",)
            raise error
        try:
            reply, first_token_ms = self._reply(response, is_stream=bool(request.settings.stream))
            if detail := self._wire.error_in(reply):
                raise self._billed(failure(response, detail), lambda: reply)
            return replace(
                verified(self._wire.read(reply)),
                raw=reply if self._wire.keeps_raw else None,
                first_token_ms=first_token_ms,
            )
        except _WRONG_SHAPE:
            raise CallError(
                f"not a reply in the {self._protocol} protocol: {excerpt(response.text)}", "server"
            ) from None

    def _billed(self, error: CallError, reply: Callable[[], Json | None]) -> CallError:
        """A model that fails halfway may still report what it used."""
        with suppress(*_WRONG_SHAPE):
            partial = verified(self._wire.read(reply() or {}))
            if partial.cost_usd or (partial.usage and partial.usage.input_tokens):
                error.billed = partial
        return error

    def _body(self, request: Request) -> Json:
        body = self._wire.body(request)
        if self._protocol == "openai-chat" and (names := self._vendor.chat_fields):
            body = {name: value for key, value in body.items() if (name := names.get(key, key))}
        return _merged(body, request.settings.extra) if request.settings.extra else body

    def _reply(self, response: Response, *, is_stream: bool) -> tuple[Json, float | None]:
        """The reply as one document, and the time to its first token if it was streamed."""
        if not is_stream or response.body.lstrip().startswith((b"{", b"<")):
            return parse_json(response.text), None
        timed = list(read_events(response))
        events = [event for _, event in timed]
        if detail := next(filter(None, map(self._wire.error_in, events)), None):
            raise self._billed(failure(response, detail), lambda: self._wire.assemble(events))
        if (reply := self._wire.assemble(events)) is None:
            raise CallError("the stream ended before the reply did", "server")
        return reply, next((ms for ms, event in timed if self._wire.has_token(event)), None)


def _merged(body: Json, extra: Json) -> Json:
    merged = dict(body)
    for name, value in extra.items():
        both_nest = isinstance(value, dict) and isinstance(body.get(name), dict)
        merged[name] = _merged(body[name], value) if both_nest else value
    return merged
