"""A model call as an app wrote it: how to tell one from other traffic, and what it is known by."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self

from bakeoff.core.identity import RecordingKey
from bakeoff.support import privacy
from bakeoff.support.jsondata import digest, encode, parse_json

Api = Literal["openai-chat", "openai-responses", "anthropic", "embeddings"]

_APIS: dict[str, Api] = {
    "/chat/completions": "openai-chat",
    "/responses": "openai-responses",
    "/messages": "anthropic",
    "/embeddings": "embeddings",
}
# These describe one connection or its compression, and aiohttp writes its own.
_NOT_PASSED_ON = frozenset(
    [
        "accept-encoding",
        "connection",
        "content-encoding",
        "content-length",
        "host",
        "keep-alive",
        "transfer-encoding",
    ]
)
_KEY_HEADERS = ("authorization", "api-key", "x-api-key")
# The other headers hold keys, retry counts and trace ids, which must not cost a new call.
_SHAPING_HEADERS = ("anthropic-beta", "anthropic-version", "openai-beta")
# These cannot change an answer. Frameworks put random ids in some, and send others only to
# the vendor's usual address.
_HARMLESS_FIELDS = (
    "metadata",
    "prompt_cache_key",
    "prompt_cache_retention",
    "safety_identifier",
    "stream_options",
    "user",
)
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def api_at(method: str, path: str) -> Api | None:
    """The API that a request's path suggests. Only its body can show that it is a model call."""
    if method != "POST":
        return None
    return next((api for ending, api in _APIS.items() if path.endswith(ending)), None)


def passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers of a request or a reply that go on to the other side, in lower case."""
    return {k.lower(): v for k, v in headers.items() if k.lower() not in _NOT_PASSED_ON}


class AppRequest(NamedTuple):
    """One request from an app to a model. Its headers are sent on, and never stored."""

    api: Api
    url: str
    headers: dict[str, str]
    body: bytes
    fields: dict[str, Any]
    """The body, parsed."""

    @classmethod
    def read(cls, api: Api, url: str, headers: Mapping[str, str], body: bytes) -> Self | None:
        """The model call in a request, or `None` if it is other traffic with a similar path."""
        try:
            fields = parse_json(body.decode())
        except ValueError:
            return None
        if not isinstance(fields, dict) or not isinstance(fields.get("model"), str):
            return None
        if api in ("openai-chat", "anthropic") and not isinstance(fields.get("messages"), list):
            return None
        # A background response holds no answer yet. The app fetches that later, by its id.
        if not fields["model"] or fields.get("background"):
            return None
        return cls(api, url, passed_on(headers), body, fields)

    @property
    def model(self) -> str:
        return str(self.fields["model"])

    @property
    def is_stream(self) -> bool:
        return self.fields.get("stream") is True

    @property
    def max_tokens(self) -> int | None:
        if self.api == "embeddings":
            return 0
        limits = (self.fields.get(name) for name in _LIMITS)
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    def body_asking_for_usage(self) -> bytes | None:
        """A Chat stream reports tokens only on request. `None` if the body needs no change."""
        options = self.fields.get("stream_options") or {}
        if self.api != "openai-chat" or not self.is_stream or not isinstance(options, dict):
            return None
        if options.get("include_usage"):
            return None
        return encode({**self.fields, "stream_options": {**options, "include_usage": True}})

    def remember_keys(self) -> None:
        """Have the app's key hidden wherever it turns up, since a vendor's error may quote it."""
        for name in _KEY_HEADERS:
            privacy.remember(self.headers.get(name, "").rpartition(" ")[2])
        privacy.remember_url(self.url)

    def key(self) -> RecordingKey:
        """What is asked, in terms that hold on any machine."""
        settings = {k: v for k, v in self.fields.items() if k not in _HARMLESS_FIELDS}
        asked = {
            name: settings.pop(name)
            for name in ("system", "instructions", "messages", "input")
            if name in settings
        }
        settings |= {name: self.headers[name] for name in _SHAPING_HEADERS if name in self.headers}
        # There is no template to tell from a case's values, so any change is the prompt's.
        return RecordingKey({**settings, "api": self.api}, asked, digest(asked)[:12])
