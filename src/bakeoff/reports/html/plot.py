"""What a plot is made of. Places are shares of its width and height, from the bottom left."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Literal, NamedTuple, Self

from bakeoff.analysis.verdict import Standing
from bakeoff.core.metric import Metric
from bakeoff.reports.phrases import amount, heading

Side = Literal["left", "right", "above", "above-left", "above-right", "below"]

_MOST_TICKS = 6
_SPAN_FOR_LOG = 20
_LEAST_SPAN = 0.1


class Tick(NamedTuple):
    """A labelled place on an axis."""

    place: float
    label: str


class Scale(NamedTuple):
    """An axis that runs from the first of its round values to the last."""

    values: Sequence[float]
    is_log: bool = False

    @classmethod
    def linear(cls, low: float, high: float) -> Self:
        """An axis that covers `low` to `high`, in steps of 1, 2 or 5 times a power of ten."""
        rough = (high - low) / (_MOST_TICKS - 1) or 1
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= rough * (1 - 1e-9))
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([n * step for n in range(first, max(last, first + 1) + 1)])

    @classmethod
    def of_amounts(cls, amounts: Collection[float]) -> Self:
        """An axis from zero, or a logarithmic one where the small amounts would crowd together."""
        low, high = min(amounts), max(amounts)
        if low <= 0 or high < low * _SPAN_FOR_LOG:
            return cls.linear(0, high)
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        steps = (1, 3) if len(powers) <= 4 else (1,)
        values = [step * 10.0**power for power in powers for step in steps]
        first = max((value for value in values if value <= low), default=values[0])
        last = min((value for value in values if value >= high), default=values[-1])
        return cls([value for value in values if first <= value <= last], is_log=True)

    @classmethod
    def of_standings(cls, metric: Metric, standings: Collection[Standing]) -> Self:
        """An axis with room for every range, and wide enough that noise looks small."""
        ends = [end for each in standings for end in (each.mean, *(each.interval or ()))]
        low, high = min(ends), max(ends)
        if metric.unit in ("share", "score"):
            return cls.linear(max(min(low, high - _LEAST_SPAN), 0), max(high, _LEAST_SPAN))
        if metric.unit == "preference":
            return cls.linear(min(low, -_LEAST_SPAN), max(high, _LEAST_SPAN))
        # A range can dip below zero even where no value can, as with cost.
        has_negatives = any(each.mean < 0 for each in standings)
        return cls.linear(low if has_negatives else 0, max(high, 0))

    def place(self, value: float) -> float:
        """Where a value lies, from 0 to 1. One beyond an end lies at that end."""
        spread = math.log if self.is_log else float
        first, last = self.values[0], self.values[-1]
        within = min(max(value, first), last)
        return (spread(within) - spread(first)) / (spread(last) - spread(first))

    def ticks(self, label: Callable[[float], str]) -> list[Tick]:
        return [Tick(self.place(value), label(value)) for value in self.values]


class Dot(NamedTuple):
    """One arm or run in a plot."""

    x: float
    y: float
    said: str
    """All that it stands for, in words."""
    whisker: Sequence[float] = ()
    """The ends of its 95% range."""
    is_filled: bool = True
    is_alarming: bool = False
    number: int | None = None
    label: str = ""
    side: Side = "right"


class Plot(NamedTuple):
    """A scatter plot, which `templates/charts.html` draws."""

    name: str
    caption: str
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    dots: Sequence[Dot]
    lines: Sequence[Sequence[tuple[float, float]]]
    dividers: Sequence[Tick] = ()
    """Upright lines, across which the dots cannot be compared."""


def standing_dot(x: float, standing: Standing, scale: Scale, said: str) -> Dot:
    whisker = [scale.place(end) for end in standing.interval or ()]
    return Dot(x, scale.place(standing.mean), said, whisker)


def axis_title(metric: Metric) -> str:
    return heading(metric) if metric.better == "higher" else f"{heading(metric)} (lower is better)"


def tick_label(metric: Metric) -> Callable[[float], str]:
    """How to write the round values on a metric's axis."""
    return round_time if metric.unit == "ms" else partial(amount, metric)


def round_time(milliseconds: float) -> str:
    return f"{milliseconds:g} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,g} s"


def round_cost(cost_per_attempt: float) -> str:
    """The cost of 1,000 attempts, with no more digits than it needs."""
    cost = round(cost_per_attempt * 1000, 12)
    if cost.is_integer():
        return f"${cost:,.0f}"
    return f"${cost:,.2f}" if round(cost, 2) == cost else f"${cost:.12f}".rstrip("0")
