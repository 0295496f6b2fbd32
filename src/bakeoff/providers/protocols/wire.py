"""The base class of the wire protocols, and the pieces that several of them share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from bakeoff.core.message import Event, Image, Message
from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import FailureKind, Finish, Outcome
from bakeoff.support.jsondata import parse_json

Json = dict[str, Any]

NO_PARAMETERS = {"type": "object", "properties": {}}
ASK_FOR_JSON = "Reply with one JSON object and nothing else."

_NO_REPLY = "(no reply)"


class Charges(NamedTuple):
    """What a reply says about its price, besides its tokens. The names are genai-prices'."""

    tier: str | None = None
    speed: str | None = None
    cache_write_1h_tokens: int = 0
    web_searches: int = 0
    storage_searches: int = 0


class Wire(ABC):
    """A wire protocol: pure functions from a request to JSON, and from JSON to an outcome.

    A reply of the wrong shape may raise any lookup or type error, which the caller reports.
    A subclass's name is part of cache keys, so it must not change.
    """

    cannot_carry: tuple[str, ...] = ()
    """The settings that the protocol has no field for. They are refused, not dropped."""
    finishes: Mapping[str, Finish] = {}
    """The endings that make a reply an answer. A reply with any other ending is never scored."""
    faults: Mapping[str, FailureKind] = {}
    """The kind of error that each of the other known endings is."""
    takes_pdfs = True
    keeps_raw = True

    @abstractmethod
    def path(self, request: Request) -> str:
        """Return the part of the URL that follows the vendor's base URL."""

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def verify(self, settings: Settings) -> None:  # noqa: B027
        """Raise `InvalidError` for settings that the hosted API rejects and `adapt` cannot mend."""

    def adapt(self, request: Request) -> Request:
        """Change what the hosted API would reject, although a local server would take it."""
        return request

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    def error_in(self, reply: Json) -> Any:
        """Return the error inside a reply or a stream event that came with status 200, if any."""
        return reply.get("error")

    @abstractmethod
    def ending(self, reply: Json) -> str | None:
        """Return the vendor's word for why the model stopped, if the reply has one."""

    @abstractmethod
    def read(self, reply: Json) -> Outcome: ...

    def finish(self, reply: Json, calls: Sequence[Event]) -> Finish:
        finish = self.finishes.get(self.ending(reply) or "", "stop")
        return "tool_calls" if calls and finish == "stop" else finish

    def charges(self, reply: Json) -> Charges:
        return Charges(reply.get("service_tier"))

    def has_token(self, event: Json) -> bool:
        """Whether a stream event carries something that the model wrote."""
        return False

    def assemble(self, events: Sequence[Json]) -> Json | None:
        """Return the reply that a stream adds up to, or `None` if it ended early."""
        return None


def given(**fields: Any) -> Json:
    """Return the fields without those that are unset or empty."""
    return {name: value for name, value in fields.items() if value or value == 0}


def stop_list(settings: Settings) -> list[str] | None:
    return [settings.stop] if isinstance(settings.stop, str) else settings.stop


def split_system(request: Request, *, ask_for_json: bool = False) -> tuple[Message, list[Message]]:
    """Return the system messages joined into one, and the turns, for protocols that part them."""
    parts = [each for each in request.messages if each.role in ("system", "developer")]
    if ask_for_json and request.settings.json and request.settings.json_schema is None:
        parts.append(Message("system", ASK_FOR_JSON))
    points, start = [], 0
    for part in parts:
        points += [start + point for point in part.cache_points]
        start += len(part.content) + len("\n\n")
    system = Message("system", "\n\n".join(part.content for part in parts), cache_points=points)
    turns = [each for each in request.messages if each.role not in ("system", "developer")]
    return system, without_empty_replies(turns)


def without_empty_replies(messages: Sequence[Message]) -> list[Message]:
    """Put a placeholder in each empty reply of a conversation, which most vendors reject."""
    return [
        replace(each, content=_NO_REPLY, cache_points=())
        if each.role == "assistant" and not each.content.strip() and not each.tool_calls
        else each
        for each in messages
    ]


def content_parts(
    message: Message,
    files: Iterable[Image],
    write_file: Callable[[Image], Json],
    write_text: Callable[[str], Json],
    mark: Callable[[list[Json]], object],
) -> list[Json]:
    """Write `files` and then a message's text, cut at its cache points.

    At each cache point, `mark` is called with the parts so far.
    """
    parts, start = [write_file(each) for each in files], 0
    for point in message.cache_points:
        if point > start:
            parts.append(write_text(message.content[start:point]))
        if parts:
            mark(parts)
        start = point
    if message.content[start:] or not (parts or message.tool_calls):
        parts.append(write_text(message.content[start:]))
    return parts


def forced_tool(settings: Settings) -> str | None:
    """Return the name in `tool_choice`, if it names a tool."""
    return None if settings.tool_choice in ("auto", "required", "none") else settings.tool_choice


def tool_call(name: str, arguments: Any, call_id: str | None) -> Event:
    if isinstance(arguments, str):
        with suppress(ValueError):  # Malformed arguments are the model's answer, so they are kept.
            arguments = parse_json(arguments or "{}")
    return Event("tool_call", name, {} if arguments is None else arguments, id=call_id or None)


def arguments_object(call: Event) -> Json:
    """Return a call's arguments for a protocol that takes only an object."""
    return call.input if isinstance(call.input, dict) else given(input=call.input)


def of_type(kind: str, items: Iterable[Json] | None) -> list[Json]:
    return [item for item in items or () if item.get("type") == kind]


def joined(key: str, items: Iterable[Json]) -> str:
    return "".join(item.get(key) or "" for item in items)


def total(first: int | None, *more: int | None) -> int | None:
    """Add up token counts. The total is unknown only if the first, the main count, is."""
    return None if first is None else first + sum(count or 0 for count in more)
