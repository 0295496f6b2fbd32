"""What is said to a model, and what happens on the way to its answer."""

import base64
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.support.values import as_text, freeze_fields

SAME_TOOL = {"Task": "Agent", "command_execution": "Bash", "file_change": "apply_patch"}
"""Maps a tool's name in a coding agent's output to the name that the agent's hooks use."""


class Event(Struct, frozen=True):
    """One step on the way to an answer. An outcome's events are the trace that checks read.

    Event("tool_call", "weather", input={"city": "Oslo"}, output="rain")
    """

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
    """Describe the tool calls that got no result. For a reply with no text they are the answer."""
    calls = (each for each in events if each.kind == "tool_call" and each.output is None)
    return "\n".join(f"(calls {each.name} with {as_text(each.input)})" for each in calls)


class Image(Struct, frozen=True, omit_defaults=True):
    """An image or a PDF file that goes with a message."""

    name: str
    media_type: str
    sha256: str
    data: bytes = b""
    """The content, kept only until it is sent. Cache keys and records hold the checksum."""

    @property
    def is_pdf(self) -> bool:
        return self.media_type == "application/pdf"

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Message(Struct, frozen=True, omit_defaults=True):
    """One turn of a conversation, such as `Message("user", "What is the capital of Norway?")`."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str
    images: Sequence[Image] = ()
    tool_calls: Sequence[Event] = ()
    """The calls that an assistant made. In a `tool` message, those calls with their output."""
    as_received: Any = None
    """An assistant's turn in its vendor's own form, which holds state that the vendor checks."""
    cache_points: Sequence[int] = ()
    """Positions in `content` up to which the vendor should cache the prompt. Never stored."""


def without_image_data(messages: Sequence[Message]) -> Sequence[Message]:
    """Return the messages as they are stored, with each file's checksum and not its content."""
    return [
        replace(each, images=[replace(image, data=b"") for image in each.images])
        if each.images
        else each
        for each in messages
    ]
