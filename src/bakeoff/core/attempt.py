"""One arm on one case in one trial: the row that is stored and reported."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct

from bakeoff.core.message import Event, Message, show_open_calls
from bakeoff.core.outcome import FailureKind, Finish, Outcome, Usage
from bakeoff.core.score import Score
from bakeoff.support.validation import Share

ErrorSource = Literal["provider", "target", "judge", "check", "internal"]
MeasureValue = float | bool | str
"""A number, a yes or no, or the name of a category."""


class Attempt(Struct, frozen=True, kw_only=True):
    """One arm on one case in one trial: what the target gave, and how the checks scored it.

    `status` is `pass`, `fail` (the answer was wrong) or `error` (something broke, and `error` says
    what). Figures that are not known, such as an unpriced model's cost, are `None`.

        for attempt in run.attempts:
            if attempt.status == "fail":
                print(attempt.case, attempt.output, [score.reason for score in attempt.scores])
    """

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
    measures: dict[str, MeasureValue] = {}
    broken_measures: tuple[str, ...] = ()
    """The measures that raised an error, or returned something that is not a value."""
    tags: Sequence[str] = ()
    cached: bool = False
    retries: int = 0
    usage: Usage | None = None
    cost_usd: float | None = None
    """What the answer cost when it was made, cached or not."""
    input_cost_usd: float | None = None
    output_cost_usd: float | None = None
    cache_saving_usd: float | None = None
    """What the vendor's prompt cache took off the cost."""
    judge_cost_usd: float | None = 0.0
    user_cost_usd: float | None = 0.0
    """The part of `judge_cost_usd` that a simulated user cost."""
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

    def outcome(self) -> Outcome | None:
        """What the target gave, ready to be scored again, or `None` if it gave no answer.

        An agent's workspace is not stored, and so is not part of it.
        """
        if self.output is None or self.error_source not in (None, "check", "judge"):
            return None
        fields = dict(zip(_SHARED_FIELDS, _shared_values(self), strict=True))
        fields["events"] = self.events or ()
        return Outcome(self.output, **fields)


_SHARED_FIELDS = [name for name in Outcome.__struct_fields__ if name in Attempt.__struct_fields__]
_shared_values = attrgetter(*_SHARED_FIELDS)


def answer_of(attempt: Attempt) -> str:
    """What the model said, or else its refusal, or else the tools that it called."""
    return attempt.output or attempt.refusal or show_open_calls(attempt.events)


def attempt_fields(outcome: Outcome) -> dict[str, Any]:
    """The fields in which an attempt keeps its outcome. `Attempt.outcome` is the way back."""
    return dict(zip(_SHARED_FIELDS, _shared_values(outcome), strict=True), output=outcome.text)
