"""The figure by which a run's arms are ranked."""

from typing import Literal

from msgspec import Struct

from bakeoff.support.validation import Name


class MetricChoice(Struct, frozen=True):
    """The metric that a suite or a flag names: `{name: words, better: lower}`."""

    name: Name
    better: Literal["higher", "lower"] | None = None
    """Which direction is good. By default it is lower for cost and latency, and else higher."""
