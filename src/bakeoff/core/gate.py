"""The rules that turn a run into an exit code."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from bakeoff.support.validation import Name, Share
from bakeoff.support.values import freeze_fields

LATENCY_FIGURES = ("latency_p50", "latency_p95")
CLASS_FIGURES = tuple(
    f"{average}_{figure}"
    for average in ("macro", "micro")
    for figure in ("f1", "precision", "recall")
)
"""What `limits` may name after a `label` or `labels` check and a dot."""


class Limit(Struct, frozen=True, kw_only=True):
    """The least and the most that a figure may be: `Limit(max=0.002)`."""

    min: float | None = None
    max: float | None = None


class Gate(Struct, frozen=True, kw_only=True):
    """The rules that turn a run into an exit code. A rule that has no evidence is not met.

    ```python
    Gate(min_pass_rate=0.9, limits={"cost": {"max": 0.002}}, tags={"vip": 1.0})
    ```
    """

    min_pass_rate: Share | None = None
    """Errors count as not passed."""
    min_case_pass_rate: Share | None = None
    """The share of its trials that every case must pass."""
    tags: Mapping[str, Share] = {}
    """The least pass rate for the cases with each tag."""
    limits: Mapping[str, Limit] = {}
    """Bounds on any metric, or on a figure such as `latency_p95` or `CHECK.macro_f1`."""
    max_error_rate: Share = 0.0
    """An arm with a greater share of errors makes the run incomplete."""
    arms: Literal["all", "best"] | list[Name] = "all"
    """Which arms must meet `min_pass_rate`, `min_case_pass_rate`, `tags` and `limits`."""
    baseline: Name | None = None
    regression: Literal["cases", "overall"] = "cases"
    """Whether any case that got worse fails the run, or only an arm that got worse overall."""
    score_tolerance: Share = 0.0
    """How far a check may fall below its lowest score in the baseline."""
    confirm: bool = True
    """Whether a live target must fail further trials before a case counts as broken."""

    def __post_init__(self) -> None:
        freeze_fields(self, "arms", "tags", "limits")

    @property
    def has_rules(self) -> bool:
        """Whether it asks anything of the gated arms, apart from a baseline."""
        least = self.min_pass_rate, self.min_case_pass_rate
        return least != (None, None) or bool(self.tags or self.limits)
