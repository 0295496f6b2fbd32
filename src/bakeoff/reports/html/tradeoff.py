"""Quality against cost, and against latency, with the Pareto front."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self, get_args

from bakeoff.analysis.stats.choice import pareto_front
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.plot import Dot, Plot, Scale, Side, rate_dot, round_cost, round_time
from bakeoff.reports.phrases import for_a_thousand
from bakeoff.support.wording import clip, duration, percent

_LONGEST_LABEL = 26


class _Price(NamedTuple):
    """Something that quality is paid for in."""

    name: str
    meaning: str
    of: Callable[[Column], float | None]
    said: Callable[[float], str]
    tick: Callable[[float], str]
    negligible: float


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


def tradeoffs(places: Mapping[int, Column]) -> Iterator[Plot]:
    """A plot for each price that is known for two arms or more."""
    scored = {number: column for number, column in places.items() if column.rate.cases}
    for price in _PRICES:
        known = {n: paid for n, column in scored.items() if (paid := price.of(column)) is not None}
        if len(known) > 1 and max(known.values()) > price.negligible:
            yield _plot(price, known, scored)


def _plot(price: _Price, paid: Mapping[int, float], columns: Mapping[int, Column]) -> Plot:
    across = Scale.of_amounts(paid.values())
    up = Scale.of_rates([columns[number].rate for number in paid])
    front = pareto_front(
        {columns[n].name: (round(columns[n].rate.pass_rate or 0, 12), paid[n]) for n in paid}
    )
    labels = {number: clip(columns[number].name, _LONGEST_LABEL) for number in paid}
    uses = Counter(labels.values())
    dots = []
    for number, amount in paid.items():
        name, rate = columns[number].name, columns[number].rate
        said = f"{name}: {percent(rate.pass_rate)} at {price.said(amount)}"
        said += ", on the Pareto front" if name in front else ""
        dot = rate_dot(across.place(amount), rate, up, said)
        label = labels[number] if uses[labels[number]] == 1 else ""  # its number is unambiguous
        dots.append(dot._replace(is_filled=name in front, number=number, label=label))
    caption = f"Pass rate against {price.meaning}{', on a log scale' if across.is_log else ''}."
    if unknown := [column.name for number, column in columns.items() if number not in paid]:
        caption += f" Unknown for {', '.join(unknown)}."
    caption += "".join(f" Dot {top} hides {', '.join(under)}." for top, under in _hidden(dots))
    ticks = across.ticks(price.tick), up.ticks(percent)
    return Plot(price.name, caption, *ticks, _labelled(dots), _stairs(dots))


def _stairs(dots: Sequence[Dot]) -> list[tuple[float, float]]:
    """The best quality that each price buys."""
    front = sorted((dot.x, dot.y) for dot in dots if dot.is_filled)
    ends = [x for x, _ in front[1:]] + [1]
    return [
        corner for (x, y), end in zip(front, ends, strict=True) for corner in ((x, y), (end, y))
    ]


class _Box(NamedTuple):
    """In pixels of the smallest plot on which the styles show labels."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, dot: Dot) -> Self:
        return cls(dot.x * _FRAME.width, dot.y * _FRAME.height, 20, 20)

    def beside(self, side: Side, text: str) -> "_Box":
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
    """Each name goes where it covers nothing, those on the front first. Numbers tell the rest."""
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
    return placed[::-1]  # the front is drawn last, on top
