"""One arm on one case in one trial: the row that is stored and reported."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from bakeoff.core.message import Event, Message
from bakeoff.core.outcome import FailureKind, Finish, Usage
from bakeoff.core.score import Score
from bakeoff.support.validation import Share

ErrorSource = Literal["provider", "target", "judge", "check", "internal"]


class Attempt(Struct, frozen=True, kw_only=True):
    arm: str
    case: str
    trial: int
    """Counted from 1."""
    status: Literal["pass", "fail", "error"]
    score: Share | None = None
    """The weighted mean of `scores`; `None` for an error."""
    output: str | None = None
    error: str | None = None
    error_source: ErrorSource | None = None
    error_kind: FailureKind | None = None
    scores: tuple[Score, ...] = ()
    measures: dict[str, float] = {}
    tags: Sequence[str] = ()
    cached: bool = False
    retries: int = 0
    usage: Usage | None = None
    cost_usd: float | None = None
    """What the answer cost when it was made, cached or not."""
    input_cost_usd: float | None = None
    output_cost_usd: float | None = None
    judge_cost_usd: float | None = 0.0
    spent_usd: float | None = 0.0
    """What this run paid for it, its judges included."""
    latency_ms: float | None = None
    first_token_ms: float | None = None
    finish: Finish | None = None
    reasoning: str | None = None
    refusal: str | None = None
    model: str | None = None
    messages: Sequence[Message] = ()
    events: Sequence[Event] = ()
    judge_replies: Sequence[Event] = ()
    raw: Any = None
