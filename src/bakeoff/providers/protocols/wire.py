"""What a wire protocol must say, and the pieces that several of them share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from bakeoff.core.message import Event, Message
from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Outcome
from bakeoff.support.jsondata import parse_json

Json = dict[str, Any]

NO_PARAMETERS = {"type": "object", "properties": {}}


class Wire(ABC):
    """A reply of the wrong shape may raise any lookup or type error; the caller reports it."""

    cannot_carry: tuple[str, ...] = ()
    """Settings that are refused, because they would be dropped."""

    keeps_raw = True

    @abstractmethod
    def path(self, request: Request) -> str: ...

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    def error_in(self, reply: Json) -> Any:
        """The error inside a reply or a stream event that came with status 200, if any."""
        return reply.get("error")

    @abstractmethod
    def read(self, reply: Json) -> Outcome: ...

    def has_token(self, event: Json) -> bool:
        """Whether a stream event carries something that the model wrote."""
        return False

    def assemble(self, events: Sequence[Json]) -> Json | None:
        """The reply that a stream adds up to, or `None` if it ended early."""
        return None


def given(**fields: Any) -> Json:
    """Without the fields that the user did not set."""
    return {name: value for name, value in fields.items() if value or value == 0}


def stop_list(settings: Settings) -> list[str] | None:
    return [settings.stop] if isinstance(settings.stop, str) else settings.stop


def split_system(request: Request, *, ask_for_json: bool = False) -> tuple[str, list[Message]]:
    """The system text and the turns, for protocols that take them apart."""
    system = [each.content for each in request.messages if each.role in ("system", "developer")]
    if ask_for_json and request.settings.json and request.settings.json_schema is None:
        system.append("Reply with one JSON object and nothing else.")
    turns = [each for each in request.messages if each.role not in ("system", "developer")]
    return "\n\n".join(system), turns


def forced_tool(settings: Settings) -> str | None:
    """The name in `tool_choice`, if it names a tool."""
    return None if settings.tool_choice in ("auto", "required", "none") else settings.tool_choice


def tool_call(name: str, arguments: Any, call_id: str | None) -> Event:
    if isinstance(arguments, str):
        with suppress(ValueError):  # malformed arguments are the model's answer: keep them
            arguments = parse_json(arguments or "{}")
    return Event("tool_call", name, {} if arguments is None else arguments, id=call_id or None)


def of_type(kind: str, items: Iterable[Json] | None) -> list[Json]:
    return [item for item in items or () if item.get("type") == kind]


def joined(key: str, items: Iterable[Json]) -> str:
    return "".join(item.get(key) or "" for item in items)


def total(first: int | None, *more: int | None) -> int | None:
    """Unknown if the main count is; a missing detail is none."""
    return None if first is None else first + sum(count or 0 for count in more)
