"""The rules that turn a run into an exit code."""

from typing import Literal

from msgspec import Struct

from bakeoff.support.validation import Name, Share
from bakeoff.support.values import freeze_fields


class Gate(Struct, frozen=True, kw_only=True):
    """The rules that turn a run into an exit code."""

    min_pass_rate: Share | None = None
    """Errors count as not passed."""
    max_error_rate: Share = 0.0
    """An arm with a greater share of errors makes the run incomplete."""
    arms: Literal["all", "best"] | list[Name] = "all"
    """Who must reach `min_pass_rate`."""
    baseline: Name | None = None
    score_tolerance: Share = 0.0
    """How far a check may fall below its lowest score in the baseline."""
    confirm: bool = True
    """Whether a live target must fail further trials before a case counts as broken."""

    def __post_init__(self) -> None:
        freeze_fields(self, "arms")
