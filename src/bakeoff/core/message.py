"""What is said to a model, and what happens on the way to its answer."""

import base64
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.support.values import as_text, freeze_fields

SAME_TOOL = {"Task": "Agent", "command_execution": "Bash", "file_change": "apply_patch"}
"""From what a coding agent's stream may call a tool, to what its hooks call it."""


class Event(Struct, frozen=True):
    """One step on the way to an answer, such as `Event("tool_call", "weather", {"city": ...})`."""

    kind: str
    name: str = ""
    input: Any = None
    output: Any = None
    id: str | None = None
    status: Literal["ok", "failed", "blocked", "faked"] | None = None
    """How an agent's step ended, where that is known."""
    parent: str | None = None
    """The `id` of the call that it happened inside, such as the one that started a subagent."""

    def __post_init__(self) -> None:
        freeze_fields(self, "input", "output")


def show_open_calls(events: Sequence[Event]) -> str:
    """The tool calls that nothing answered. Where a reply has no text, they are the answer."""
    calls = (each for each in events if each.kind == "tool_call" and each.output is None)
    return "\n".join(f"(calls {each.name} with {as_text(each.input)})" for each in calls)


class Image(Struct, frozen=True, omit_defaults=True):
    name: str
    media_type: str
    sha256: str
    data: bytes = b""
    """Only while it is being sent. Keys and records hold its checksum."""

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Message(Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str
    images: Sequence[Image] = ()
    tool_calls: Sequence[Event] = ()
    """Those that an assistant made or, in a `tool` message, the same with their output."""
    as_received: Any = None
    """An assistant's turn in its vendor's own form, which holds state that the vendor checks."""


def without_image_data(messages: Sequence[Message]) -> Sequence[Message]:
    return [
        replace(each, images=[replace(image, data=b"") for image in each.images])
        if each.images
        else each
        for each in messages
    ]
