"""What a target gave: an outcome, or the error that stood in its way."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from bakeoff.core.message import Event, Message
from bakeoff.core.reasoning import split_reasoning
from bakeoff.core.tree import WorkspaceState
from bakeoff.support.jsondata import encode
from bakeoff.support.privacy import scrub
from bakeoff.support.validation import Amount, Count
from bakeoff.support.values import freeze_fields

Finish = Literal[
    "stop", "length", "tool_calls", "refusal", "malformed", "max_turns", "max_cost", "timeout"
]
"""How an answer ended. `malformed` means that the vendor rejected the model's tool call or JSON."""


class Usage(Struct, frozen=True):
    """The tokens that a call used, such as `Usage(input_tokens=120, output_tokens=8)`.

    `None` means unknown. Input includes the tokens read from and written to the vendor's prompt
    cache, and output includes reasoning.
    """

    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None


class Outcome(Struct, frozen=True, omit_defaults=True):
    """A target's answer, with what is known about how it was made.

    Your own function or provider can return one in place of plain text, to report its tokens,
    its cost or the steps that it took:

        Outcome("Oslo", usage=Usage(120, 8), cost_usd=0.0002)
        Outcome("Oslo", events=[Event("tool_call", "search", {"query": "capital of Norway"})])
    """

    text: str
    usage: Usage | None = None
    cost_usd: Amount | None = None
    """The usual price of the answer, by which arms are compared."""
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
    """The model's turn in the vendor's own form, to send back with its tools' results."""
    workspace: WorkspaceState | None = None
    """The files that an agent left."""
    cached: bool = False
    retries: int = 0
    cache_saving_usd: float | None = None
    """How much the vendor's prompt cache took off `cost_usd`. Writing to it can cost extra."""
    paid_usd: Amount | None = None
    """What was billed, if that differs from `cost_usd`, as it does in a batch."""

    def __post_init__(self) -> None:
        if self.events or self.messages:
            freeze_fields(self, "events", "messages")

    @property
    def bill(self) -> float | None:
        """What was paid for the answer when it was made, in US dollars."""
        return self.cost_usd if self.paid_usd is None else self.paid_usd


_decoder = msgspec.json.Decoder(Outcome)


def decode_outcome(data: bytes) -> Outcome:
    return _decoder.decode(data)


def verified(outcome: Outcome) -> Outcome:
    """Check an outcome built from someone else's data. A mistyped field raises `ValueError`."""
    return decode_outcome(encode(outcome))


def added_up(calls: Sequence[Outcome], last: Outcome) -> Outcome:
    """Return `last` with the total usage, cost and time of all the `calls` that led to it."""

    def total(values: Iterable[Any]) -> Any:
        known = list(values)
        return None if None in known else sum(known)

    usages = [astuple(each.usage or Usage()) for each in calls]
    sums = ("cost_usd", "input_cost_usd", "output_cost_usd", "latency_ms", "retries")
    is_discounted = any(each.paid_usd is not None for each in calls)
    return replace(
        last,
        cache_saving_usd=sum(each.cache_saving_usd or 0 for each in calls) or None,
        paid_usd=total(each.bill for each in calls) if is_discounted else None,
        usage=Usage(*map(total, zip(*usages, strict=True))),
        cached=all(each.cached for each in calls),
        **{name: total(getattr(each, name) for each in calls) for name in sums},
    )


def separate_reasoning(outcome: Outcome) -> Outcome:
    """Move the reasoning that a model wrote before its answer from `text` to `reasoning`.

    Doing so twice changes nothing, so it is safe on an outcome from a cache or a recording.
    """
    has_ended = outcome.finish in ("stop", "tool_calls")
    reasoning, answer = split_reasoning(outcome.text, has_ended=has_ended)
    if len(answer) == len(outcome.text):
        return outcome
    return replace(outcome, text=answer, reasoning=(outcome.reasoning or "") + reasoning or None)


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


TRANSIENT_FAILURES = ("rate_limit", "server", "unreachable")
"""The kinds of failure that another try may not meet."""


class CallError(Exception):
    """The error of a call that gave no answer. The attempt becomes an error; the run goes on.

    Its `kind` decides whether the call is retried, and what stops if it keeps happening.
    """

    def __init__(
        self,
        message: str,
        kind: FailureKind = "bad_request",
        *,
        retry_after: float | None = None,
        billed: Outcome | None = None,
    ) -> None:
        super().__init__(scrub(message))  # A server may quote the key that it refuses.
        self.kind = kind
        self.retry_after = retry_after
        self.billed = billed
        """A reply that was paid for although it holds no answer."""
        self.transcript: Outcome | None = None
        """The messages and events that led up to the error."""
        self.retries = 0
        self.may_retry = True
        self.timed_out = False
        self.concerns_model = False
        """Whether every call to this model would meet it, but not the calls to other models."""
        self.rejected_request: int | None = None
        """A hash of the request, if the vendor rejected it as invalid."""
        self.stops_run = False
        """Whether every later call would be wasted, as when an agent's settings are rejected."""
        self.source: Literal["target"] | None = None
        """Set when the user's own code broke inside a model's arm."""
