"""The arms in order of their pass rates."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bakeoff.reports.blocks import Line
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.plot import Scale, Tick
from bakeoff.reports.phrases import for_a_thousand, rate_range
from bakeoff.support.wording import duration, percent


class Place(NamedTuple):
    number: int
    name: str
    point: float | None
    interval: Sequence[float]
    """With `point`, as shares of the axis."""
    pass_rate: str
    range: str
    standing: Line
    figures: Mapping[str, Line]
    """By heading. Every place has the same ones."""


class Ranking(NamedTuple):
    places: Sequence[Place]
    ticks: Sequence[Tick]


def ranking(places: Mapping[int, Column]) -> Ranking:
    columns = places.values()
    rates = [column.rate for column in columns if column.rate.cases]
    scale = Scale.of_rates(rates) if len(rates) > 1 else Scale.linear(0, 1)
    has_errors = any(column.errors for column in columns)
    has_cost = any(column.cost_per_attempt_usd for column in columns)
    has_latency = any((column.median_ms or 0) >= 1 for column in columns)

    def figures(column: Column) -> dict[str, Line]:
        found = {}
        if has_errors:
            found["Errors"] = Line(f"{column.errors:,}", "warning" if column.errors else "quiet")
        if has_cost:
            found["Cost of 1,000"] = Line(for_a_thousand(column.cost_per_attempt_usd))
        if has_latency:
            found["Latency"] = Line(duration(column.median_ms))
        return found

    rows = [
        Place(
            number=number,
            name=column.name,
            point=None if column.rate.pass_rate is None else scale.place(column.rate.pass_rate),
            interval=[scale.place(end) for end in column.rate.interval or ()],
            pass_rate=column.pass_rate,
            range=rate_range(column.rate.interval),
            standing=column.standing,
            figures=figures(column),
        )
        for number, column in places.items()
    ]
    return Ranking(rows, scale.ticks(percent))
