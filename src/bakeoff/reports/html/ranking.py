"""The overview's table of arms, in order of the page's metric."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bakeoff.core.metric import Metric
from bakeoff.reports.blocks import Line
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.plot import Scale, Tick, axis_title, tick_label
from bakeoff.reports.phrases import amount_range, for_a_thousand
from bakeoff.support.wording import counted, duration, percent


class RankedArm(NamedTuple):
    """One row of the ranking."""

    number: int | None
    """Counted from 1. `None` for an arm that has too few values to be ranked."""
    name: str
    note: str
    point: float | None
    interval: Sequence[float]
    """With `point`, as shares of the axis."""
    mean: str
    range: str
    verdict: Line
    figures: Mapping[str, Line]
    """By heading. Every row has the same ones."""


class Ranking(NamedTuple):
    """The ranking's rows, and the axis that their bars share."""

    title: str
    arms: Sequence[RankedArm]
    ticks: Sequence[Tick]


def ranking(metric: Metric, columns: Sequence[Column]) -> Ranking:
    """`columns` come in rank order, and at least one has a standing."""
    standings = [column.standing for column in columns if column.standing]
    scale = Scale.of_standings(metric, standings)
    if len(standings) == 1 and metric.bounds:
        scale = Scale.linear(*metric.bounds)
    has_pass_rates = metric.kind != "pass_rate" and any(
        column.pass_rate is not None for column in columns
    )
    has_errors = any(column.errors for column in columns)
    has_cost = any(column.cost_per_attempt_usd for column in columns)
    has_latency = metric.kind != "latency" and any((each.median_ms or 0) >= 1 for each in columns)

    def figures(column: Column) -> dict[str, Line]:
        found = {}
        if has_pass_rates:
            found["Pass rate"] = Line(percent(column.pass_rate))
        if has_errors:
            found["Errors"] = Line(f"{column.errors:,}", "warning" if column.errors else "quiet")
        if has_cost:
            found["Cost of 1,000"] = Line(for_a_thousand(column.cost_per_attempt_usd))
        if has_latency:
            found["Latency"] = Line(duration(column.median_ms))
        return found

    def row(number: int, column: Column) -> RankedArm:
        standing = column.standing
        interval = standing.interval if standing else None
        is_apart = standing and column.is_apart
        return RankedArm(
            number=number if standing and not is_apart else None,
            name=column.name,
            note=f"only {counted(standing.cases, 'case')}" if standing and is_apart else "",
            point=scale.place(standing.mean) if standing else None,
            interval=[scale.place(end) for end in interval or ()],
            mean=column.mean,
            range=amount_range(metric, interval),
            verdict=column.verdict,
            figures=figures(column),
        )

    rows = [row(number, column) for number, column in enumerate(columns, 1)]
    return Ranking(axis_title(metric), rows, scale.ticks(tick_label(metric)))
