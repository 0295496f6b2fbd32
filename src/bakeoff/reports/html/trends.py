"""A suite's quality and cost over its runs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from bakeoff.analysis.figures import ArmSummary
from bakeoff.core.run import RunRecord
from bakeoff.reports.blocks import Section, Table
from bakeoff.reports.history_report import PastRun
from bakeoff.reports.html.columns import gives_fair_rates
from bakeoff.reports.html.plot import Dot, Plot, Scale, Tick, rate_dot, round_cost
from bakeoff.reports.phrases import for_a_thousand, rate_range
from bakeoff.support.wording import counted, percent

_MOST_RUNS_NAMED = 6
_LONGEST_NAME = 12


class Trend(NamedTuple):
    name: str
    said: str
    plots: Sequence[Plot]
    figures: Section
    """What the dots say, for a reader who has no pointer to hold over them."""


def trends(runs: Sequence[PastRun]) -> Iterator[Trend]:
    """For the best arm of each run, and then for each arm that has a past. `runs`: oldest first."""
    runs = [run for run in runs if gives_fair_rates(run.record)]
    by_arm: dict[str, dict[int, ArmSummary]] = {}
    best = {}
    for number, run in enumerate(runs):
        for name, arm in run.arms.items():
            if arm.cases:
                by_arm.setdefault(name, {})[number] = arm
        if run.headline.best_arm:
            best[number] = run.arms[run.headline.best_arm]
    if len(best) < 2:
        return
    chart = _Chart([run.record for run in runs], [*by_arm.values()])
    if len(by_arm) > 1:
        yield chart.trend("The best arm of each run", best)
    for name, arms in by_arm.items():
        if len(arms) > 1 or len(by_arm) == 1:
            yield chart.trend(name, arms)


class _Chart:
    """Draws every trend of a suite on the same scales."""

    def __init__(
        self, records: Sequence[RunRecord], series: Sequence[Mapping[int, ArmSummary]]
    ) -> None:
        arms = [arm for each in series for arm in each.values()]
        dearest = max(arm.cost_per_attempt_usd or 0 for arm in arms)
        self._records = records
        self._rates = Scale.of_rates(arms)
        self._costs = Scale.linear(0, dearest) if dearest else None
        named = range(len(records))[:: -math.ceil(len(records) / _MOST_RUNS_NAMED)]
        self._ticks = [Tick(self._place(n), _short_name(records[n])) for n in reversed(named)]

    def trend(self, name: str, arms: Mapping[int, ArmSummary]) -> Trend:
        first, last = min(arms), max(arms)
        said = f"{percent(arms[last].pass_rate)} in {self._records[last].name}"
        if first != last:
            said = f"From {percent(arms[first].pass_rate)} in {self._records[first].name} to {said}"
        plots = [self._quality(arms), *self._cost(arms)]
        return Trend(name, f"{said}.", [plot for plot in plots if plot.dots], self._figures(arms))

    def _figures(self, arms: Mapping[int, ArmSummary]) -> Section:
        rows = [
            [
                self._records[number].name,
                arm.name,
                percent(arm.pass_rate),
                rate_range(arm.interval),
                f"{arm.cases:,}",
                for_a_thousand(arm.cost_per_attempt_usd),
            ]
            for number, arm in arms.items()
        ]
        header = ["Run", "Arm", "Pass rate", "95% range", "Cases", "Cost of 1,000"]
        return Section("The figures", [Table(header, rows, wordy=[1])])

    def _quality(self, arms: Mapping[int, ArmSummary]) -> Plot:
        dots = {}
        for number, arm in arms.items():
            said = f"{arm.name} passed {percent(arm.pass_rate)} of {counted(arm.cases, 'case')}"
            said += f" (95% range {rate_range(arm.interval)})" if arm.interval else ""
            dots[number] = rate_dot(self._place(number), arm, self._rates, said)
        return self._plot("Pass rate", self._rates.ticks(percent), dots)

    def _cost(self, arms: Mapping[int, ArmSummary]) -> Iterator[Plot]:
        if (scale := self._costs) is None:
            return
        dots = {
            n: Dot(self._place(n), scale.place(cost), f"{arm.name} cost {for_a_thousand(cost)}")
            for n, arm in arms.items()
            if (cost := arm.cost_per_attempt_usd) is not None
        }
        yield self._plot("Cost of 1,000 attempts", scale.ticks(round_cost), dots)

    def _plot(self, name: str, y_ticks: Sequence[Tick], by_run: Mapping[int, Dot]) -> Plot:
        dots = []
        for number, dot in by_run.items():
            record = self._records[number]
            said = f"{record.name} ({record.status}): {dot.said}"
            dots.append(dot._replace(said=said, is_filled=record.status == "complete"))
        return Plot(name, "", self._ticks, y_ticks, dots, [(dot.x, dot.y) for dot in dots])

    def _place(self, number: int) -> float:
        return (number + 0.5) / len(self._records)


def _short_name(record: RunRecord) -> str:
    if len(record.name) <= _LONGEST_NAME:
        return record.name
    return datetime.fromisoformat(record.started_at).strftime("%b %d\n%H:%M")
