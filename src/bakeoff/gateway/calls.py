"""One call, described well enough to make it, or to find its answer again."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from bakeoff.core.message import Message, without_image_data
from bakeoff.core.outcome import Outcome
from bakeoff.gateway.route import Route
from bakeoff.providers.http import Http


class CallOrigin(NamedTuple):
    """The attempt that a call is made for."""

    arm: str
    case: str
    trial: int
    check: str = ""
    """The check that asks, if it is not the target."""


class RecordingKey(Struct, frozen=True):
    to: dict[str, Any]
    """Who is asked and how, in terms that hold on any machine: a vendor, not an address."""
    asked: Any
    """The messages, or the case values that the target reads."""
    template: str = ""
    """A fingerprint of the prompt before it was rendered. It only serves to explain a miss."""


class ModelCall(NamedTuple):
    route: Route
    messages: Sequence[Message]
    template: str = ""
    accept: Callable[[Outcome], object] | None = None
    """Raises `CallError` for a reply that is no use, which is then neither cached nor recorded."""
    repeat: int = 0
    """How often this attempt has asked the same before, each time wanting a fresh answer."""

    def question(self) -> RecordingKey:
        to = self.route.description | ({"repeat": self.repeat} if self.repeat else {})
        return RecordingKey(to, without_image_data(self.messages), self.template)

    def cache_view(self) -> object:
        return [self.route.fingerprint, without_image_data(self.messages), self.repeat]


class TargetCall(NamedTuple):
    """To the user's own function, service or command, or to a coding agent."""

    send: Callable[[Http], Awaitable[Outcome]]
    timeout: float | None
    retries: int | None
    question: RecordingKey | None
    """`None` keeps it out of recordings."""
    cache_view: object
    """`None` keeps it out of the cache."""
    is_billed: bool = True
    """Not if it only makes model calls, which answer to the budget by themselves."""
    ceiling: float = 0
    """What it is thought to cost at most; 0 if there is no telling."""
    account: str = ""
    """Arms that name the same one share its rate limit."""
    spacing: float = 0
    """The least number of seconds between the starts of two calls on that account."""
