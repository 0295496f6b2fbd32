"""One call, described well enough to make it, or to find its answer again."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

from bakeoff.core.identity import RecordingKey, model_cache_identity, model_recording_key
from bakeoff.core.message import Message
from bakeoff.core.outcome import Outcome
from bakeoff.gateway.route import Route
from bakeoff.providers.http import Http


class DeferredError(Exception):
    """The call waits for a batch. Its attempt is made again in a later round, and is no error."""


class CallOrigin(NamedTuple):
    """The attempt that a call is made for. As a tuple it is part of the keys of stored batches."""

    arm: str
    case: str
    trial: int
    check: str = ""
    """The check that asks, if it is not the target."""
    former_case: str | None = None
    """The id by which a recording of release 0.1 knows the case."""


class ModelCall(Struct, frozen=True):
    """A call to a model, whether for an arm, a judge or a user's `ask`."""

    route: Route
    messages: Sequence[Message]
    template: str = ""
    """A fingerprint of the prompt before it was rendered, to explain a replay's miss."""
    accept: Callable[[Outcome], object] | None = None
    """Raises `CallError` for a reply that is no use, which is then neither cached nor recorded."""
    repeat: int = 0
    """How often this attempt has asked the same before, each time wanting a fresh answer."""

    @property
    def recording_key(self) -> RecordingKey:
        return model_recording_key(
            self.route.description, self.messages, self.repeat, self.template
        )

    @property
    def cache_identity(self) -> object:
        return model_cache_identity(self.route.fingerprint, self.messages, self.repeat)


class TargetCall(Struct, frozen=True):
    """A call to the user's own function, service or command, or to a coding agent."""

    send: Callable[[Http], Awaitable[Outcome]]
    timeout: float | None
    retries: int | None
    recording_key: RecordingKey | None
    """`None` keeps it out of recordings."""
    cache_identity: object
    """`None` keeps it out of the cache."""
    is_billed: bool = True
    """False if it only makes model calls, which answer to the budget by themselves."""
    ceiling: float = 0
    """What it is thought to cost at most; 0 if there is no telling."""
    account: str = ""
    """Arms that name the same one share its rate limit."""
    spacing: float = 0
    """The least number of seconds between the starts of two calls on that account."""
    route: Route | None = None
    """The model that a captured app is calling. It gives the call its limits and price."""


Call = ModelCall | TargetCall
