"""What a target gave: an outcome, or the error that stood in its way."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from bakeoff.core.message import Event, Message
from bakeoff.core.tree import WorkspaceState
from bakeoff.support.jsondata import encode, to_builtins
from bakeoff.support.privacy import scrub
from bakeoff.support.validation import Amount, Count
from bakeoff.support.values import Spelled, as_text, freeze_fields

Finish = Literal["stop", "length", "tool_calls", "refusal", "max_turns", "max_cost", "timeout"]


class Usage(Struct, frozen=True):
    """Token counts; `None` is unknown. Input includes cached tokens, output includes reasoning."""

    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None


class Outcome(Struct, frozen=True, omit_defaults=True):
    """A target's answer, with what is known about how it came to be."""

    text: str
    usage: Usage | None = None
    cost_usd: Amount | None = None
    latency_ms: Amount | None = None
    events: Sequence[Event] = ()
    reasoning: str | None = None
    finish: Finish | None = None
    model: str | None = None
    """The model that answered, which a vendor may have swapped for the one asked for."""
    messages: Sequence[Message] = ()
    """The rendered prompt."""
    raw: Any = None
    """The provider's whole reply."""
    refusal: str | None = None
    """What the model said in place of an answer, where its vendor keeps that apart."""
    input_cost_usd: Amount | None = None
    output_cost_usd: Amount | None = None
    first_token_ms: Amount | None = None
    as_received: Any = None
    """Its turn in the vendor's own form, to send back with the results of its tool calls."""
    workspace: WorkspaceState | None = None
    """The files that an agent left."""
    cached: bool = False
    retries: int = 0

    def __post_init__(self) -> None:
        if self.events or self.messages:
            freeze_fields(self, "events", "messages")


_decoder = msgspec.json.Decoder(Outcome)


def decode_outcome(data: bytes) -> Outcome:
    return _decoder.decode(data)


def verified(outcome: Outcome) -> Outcome:
    """An outcome built from someone else's data, or a `ValueError` for a mistyped field."""
    return decode_outcome(encode(outcome))


def added_up(calls: Sequence[Outcome], last: Outcome) -> Outcome:
    """`last`, with the usage, cost and time of all the `calls` that it took."""

    def total(values: Iterable[Any]) -> Any:
        known = list(values)
        return None if None in known else sum(known)

    usages = [astuple(each.usage or Usage()) for each in calls]
    sums = ("cost_usd", "input_cost_usd", "output_cost_usd", "latency_ms", "retries")
    return replace(
        last,
        usage=Usage(*map(total, zip(*usages, strict=True))),
        cached=all(each.cached for each in calls),
        **{name: total(getattr(each, name) for each in calls) for name in sums},
    )


_THINKING = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)


def separate_reasoning(outcome: Outcome) -> Outcome:
    """Move a leading `<think>` block out of the text, so that checks see only the answer."""
    if thought := _THINKING.match(outcome.text):
        reasoning = (outcome.reasoning or "") + thought[1].strip()
        return replace(outcome, text=outcome.text[thought.end() :], reasoning=reasoning)
    return outcome


FailureKind = Literal[
    "auth",
    "quota",
    "not_found",
    "unreachable",
    "rate_limit",
    "server",
    "context_length",
    "refusal",
    "bad_request",
]


class CallError(Exception):
    """A call gave no answer. The attempt becomes an error, and the run goes on."""

    def __init__(
        self,
        message: str,
        kind: FailureKind = "bad_request",
        *,
        retry_after: float | None = None,
        billed: Outcome | None = None,
    ) -> None:
        super().__init__(scrub(message))  # a server may quote the key that it refuses
        self.kind = kind
        self.retry_after = retry_after
        self.billed = billed
        """A reply that was paid for although it holds no answer."""
        self.transcript: Outcome | None = None
        """The messages and events that led up to the error."""
        self.retries = 0
        self.may_retry = True
        self.stops_run = False
        """Whether every later call would be wasted, as when an agent's settings are rejected."""
        self.source: Literal["target"] | None = None
        """Set when the user's own code broke inside a model's arm."""


def outcome_of(result: Any, function: str) -> Outcome:
    """What a user's `function` returned: text, data or an outcome."""
    if result is None:
        raise CallError(f"{function} returned None. Return text or an Outcome.")
    if hasattr(result, "model_dump"):  # a pydantic model
        result = result.model_dump(mode="json")
    try:
        if isinstance(result, Outcome):
            return replace(verified(result), cached=False)
        if isinstance(result, bytes | bytearray):
            raise TypeError("bytes; decode them")
        if not isinstance(result, str | dict | list | tuple | Spelled):
            result = msgspec.to_builtins(
                result
            )  # refuses a generator, say, rather than score its repr
        return Outcome(result if isinstance(result, str) else as_text(to_builtins(result)))
    except (ValueError, TypeError, RecursionError) as error:
        raise CallError(f"{function} returned something unusable: {error}") from None
