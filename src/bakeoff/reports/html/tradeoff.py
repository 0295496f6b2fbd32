"""Plots of the page's metric against cost and against latency, with the Pareto front."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self, get_args

from bakeoff.analysis.stats.choice import pareto_front
from bakeoff.analysis.verdict import Standing
from bakeoff.core.metric import Metric
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.plot import (
    Dot,
    Plot,
    Scale,
    Side,
    axis_title,
    round_cost,
    round_time,
    standing_dot,
    tick_label,
)
from bakeoff.reports.phrases import amount, for_a_thousand
from bakeoff.support.wording import clip, duration

_LONGEST_LABEL = 26


class _Price(NamedTuple):
    """What goes along the bottom of a plot: cost or latency."""

    name: str
    meaning: str
    of: Callable[[Column], float | None]
    said: Callable[[float], str]
    tick: Callable[[float], str]
    negligible: float
    """If no arm's amount is above this, there is nothing to plot."""


_PRICES = (
    _Price(
        "Cost",
        "the cost of 1,000 attempts",
        lambda column: column.cost_per_attempt_usd,
        for_a_thousand,
        round_cost,
        negligible=0,
    ),
    _Price(
        "Latency",
        "the median latency",
        lambda column: column.median_ms,
        duration,
        round_time,
        negligible=1,
    ),
)


def tradeoffs(metric: Metric, columns: Sequence[Column]) -> Iterator[Plot]:
    """A plot for each price that differs among the ranked columns, given in rank order."""
    for price in _PRICES:
        arms, unknown = [], []
        for number, column in enumerate(columns, 1):
            if column.standing is None or column.is_apart:
                continue
            if (paid := price.of(column)) is None:
                unknown.append(column.name)
            else:
                arms.append(_PricedArm(number, column.name, column.standing, paid))
        amounts = {price.said(arm.paid) for arm in arms}
        is_worth_plotting = len(amounts) > 1 and max(arm.paid for arm in arms) > price.negligible
        if is_worth_plotting and price.name.lower() != metric.kind:
            yield _plot(metric, price, arms, unknown)


class _PricedArm(NamedTuple):
    """A ranked arm whose price is known."""

    number: int
    name: str
    standing: Standing
    paid: float


def _plot(
    metric: Metric, price: _Price, arms: Sequence[_PricedArm], unknown: Sequence[str]
) -> Plot:
    across = Scale.of_amounts([arm.paid for arm in arms])
    up = Scale.of_standings(metric, [arm.standing for arm in arms])
    front = pareto_front(
        {arm.name: (metric.sign * round(arm.standing.mean, 12), arm.paid) for arm in arms}
    )
    uses = Counter(clip(arm.name, _LONGEST_LABEL) for arm in arms)
    dots = []
    for arm in arms:
        said = f"{arm.name}: {amount(metric, arm.standing.mean)} at {price.said(arm.paid)}"
        if arm.name in front:
            said += ", on the Pareto front"
        label = clip(arm.name, _LONGEST_LABEL)
        if uses[label] > 1:  # Only its number can then tell it from the others.
            label = ""
        dot = standing_dot(across.place(arm.paid), arm.standing, up, said)
        dots.append(dot._replace(is_filled=arm.name in front, number=arm.number, label=label))
    scale = ", on a log scale" if across.is_log else ""
    caption = f"{axis_title(metric)} against {price.meaning}{scale}."
    if unknown:
        caption += f" Unknown for {', '.join(unknown)}."
    caption += "".join(f" Dot {top} hides {', '.join(under)}." for top, under in _hidden(dots))
    ticks = across.ticks(price.tick), up.ticks(tick_label(metric))
    return Plot(price.name, caption, *ticks, _labelled(dots), [_stairs(dots)])


def _stairs(dots: Sequence[Dot]) -> list[tuple[float, float]]:
    """The corners of a stepped line that shows the best result which each price buys."""
    front = sorted((dot.x, dot.y) for dot in dots if dot.is_filled)
    ends = [x for x, _ in front[1:]] + [1]
    return [
        corner for (x, y), end in zip(front, ends, strict=True) for corner in ((x, y), (end, y))
    ]


class _Box(NamedTuple):
    """A rectangle around its centre, in pixels of the smallest plot that shows labels."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, dot: Dot) -> Self:
        return cls(dot.x * _FRAME.width, dot.y * _FRAME.height, 20, 20)

    def beside(self, side: Side, text: str) -> "_Box":
        """The room that a label would take on one side of this box."""
        width, height = 6.2 * len(text) + 4, 14
        across, up = (self.width + width) / 2 + 2, (self.height + height) / 2 + 2
        x, y = {
            "left": (-across, 0.0),
            "right": (across, 0.0),
            "above": (0.0, up),
            "above-left": ((self.width - width) / 2, up),
            "above-right": ((width - self.width) / 2, up),
            "below": (0.0, -up),
        }[side]
        return _Box(self.x + x, self.y + y, width, height)

    def overlaps(self, other: "_Box") -> bool:
        is_level = abs(self.y - other.y) < (self.height + other.height) / 2
        return is_level and abs(self.x - other.x) < (self.width + other.width) / 2

    def is_in_frame(self) -> bool:
        return self.width / 2 - 10 <= self.x <= _FRAME.width + 12 - self.width / 2 and self.y > 0


_FRAME = _Box(0, 0, width=330, height=260)


def _top_first(dots: Sequence[Dot]) -> list[Dot]:
    return sorted(dots, key=lambda dot: not dot.is_filled)


def _hidden(dots: Sequence[Dot]) -> list[tuple[int | None, list[str]]]:
    """Each dot that covers the numbers of others, with those numbers."""
    piles: list[tuple[Dot, list[str]]] = []
    for dot in _top_first(dots):
        digits = _Box.around(dot)._replace(width=0, height=0)
        for top, under in piles:
            if digits.overlaps(_Box.around(top)):
                under.append(str(dot.number))
                break
        else:
            piles.append((dot, []))
    return [(top.number, under) for top, under in piles if under]


def _labelled(dots: Sequence[Dot]) -> list[Dot]:
    """Put each name where it covers nothing, the front's first. A name with no room is dropped."""
    taken = [_Box.around(dot) for dot in dots]
    placed = []
    for dot in _top_first(dots):
        for side in get_args(Side):
            box = _Box.around(dot).beside(side, dot.label)
            is_on_the_stairs = dot.is_filled and side == "right"
            if box.is_in_frame() and not is_on_the_stairs and not any(map(box.overlaps, taken)):
                taken.append(box)
                placed.append(dot._replace(side=side))
                break
        else:
            placed.append(dot._replace(label=""))
    return placed[::-1]  # The front is drawn last, so that it lies on top.
