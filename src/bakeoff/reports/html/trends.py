"""Plots of a suite's metric and cost over its runs."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from bakeoff.analysis.verdict import Standing
from bakeoff.core.metric import Metric
from bakeoff.core.run import RunRecord
from bakeoff.reports.blocks import Section, Table
from bakeoff.reports.history_report import PastRun, case_choice, were_scored_alike
from bakeoff.reports.html.plot import (
    Dot,
    Plot,
    Scale,
    Tick,
    axis_title,
    round_cost,
    standing_dot,
    tick_label,
)
from bakeoff.reports.phrases import amount, amount_range, for_a_thousand
from bakeoff.support.wording import counted

_MOST_RUNS_NAMED = 6
_LONGEST_NAME = 12

_ArmByRun = Mapping[int, str]
"""The arm that a trend follows in each run, by the run's place among those plotted."""


class Trend(NamedTuple):
    """The plots of one arm, or of the best arm of each run."""

    name: str
    said: str
    plots: Sequence[Plot]
    figures: Section
    """What the dots say, for a reader who has no pointer to hold over them."""


def trends(runs: Sequence[PastRun]) -> Iterator[Trend]:
    """The best arm's trend, then each arm's, for the runs of one suite, given oldest first."""
    runs = _comparable(runs)
    if len(runs) < 2 or (metric := runs[-1].metric) is None:
        return
    by_arm: dict[str, dict[int, str]] = {}
    best = {}
    for number, run in enumerate(runs):
        for name in run.standings:
            by_arm.setdefault(name, {})[number] = name
        # The best of a few chosen arms is not the suite's best.
        if run.headline.best_arm and not run.record.left_out_arms:
            best[number] = run.headline.best_arm
    chart = _Chart(metric, runs)
    if len(by_arm) > 1 and len(best) > 1:
        yield chart.trend("The best arm of each run", best)
    for name, arms in by_arm.items():
        if len(arms) > 1:
            yield chart.trend(name, arms)


def _comparable(runs: Sequence[PastRun]) -> list[PastRun]:
    """The runs that can share a plot, having the newest one's metric and one choice of cases.

    Those are the runs of the whole suite or, if there are not two, of the commonest choice.
    """
    # A race has no standings, and `--only` picks other cases each time.
    ranked = [run for run in runs if run.standings and not run.record.selection.only]
    newest_metric = next((run.metric for run in reversed(ranked)), None)
    ranked = [run for run in ranked if run.metric == newest_metric]
    choices = Counter(case_choice(run.record) for run in reversed(ranked))
    chosen = "" if choices[""] > 1 else max(choices, key=choices.__getitem__, default="")
    return [run for run in ranked if case_choice(run.record) == chosen]


class _Chart:
    """Draws every trend of a suite on the same scales."""

    def __init__(self, metric: Metric, runs: Sequence[PastRun]) -> None:
        self._metric, self._runs = metric, runs
        standings = [standing for run in runs for standing in run.standings.values()]
        dearest = max(standing.cost_usd or 0 for standing in standings)
        self._scale = Scale.of_standings(metric, standings)
        self._cost_scale = Scale.linear(0, dearest) if dearest and metric.kind != "cost" else None
        # Counting back from the newest run makes sure that it is named.
        named = range(len(runs) - 1, -1, -math.ceil(len(runs) / _MOST_RUNS_NAMED))
        self._ticks = [Tick(self._place(n), _short_name(runs[n].record)) for n in reversed(named)]

    def trend(self, name: str, arms: _ArmByRun) -> Trend:
        plots = [self._metric_plot(arms)]
        if self._cost_scale:
            plots.append(self._cost_plot(arms, self._cost_scale))
        drawn = [plot for plot in plots if plot.dots]
        return Trend(name, self._sentence(arms), drawn, self._figures(arms))

    def _standing(self, number: int, arms: _ArmByRun) -> Standing:
        return self._runs[number].standings[arms[number]]

    def _sentence(self, arms: _ArmByRun) -> str:
        """How the figure has moved since the checks last changed."""

        def figure(number: int) -> str:
            mean = amount(self._metric, self._standing(number, arms).mean)
            return f"{mean} in {self._runs[number].record.name}"

        stretches = self._stretches(list(arms))
        if not stretches:
            return "No run is complete."
        latest = stretches[-1]
        said = figure(latest[-1])
        if len(latest) > 1:
            said = f"From {figure(latest[0])} to {said}"
        return f"{said}, since the checks changed." if len(stretches) > 1 else f"{said}."

    def _stretches(self, numbers: Sequence[int]) -> list[list[int]]:
        """The complete ones among these runs, split wherever the checks changed."""
        stretches: list[list[int]] = []
        for number in numbers:
            record = self._runs[number].record
            if record.status != "complete":
                continue
            if stretches and self._are_alike(self._runs[stretches[-1][-1]].record, record):
                stretches[-1].append(number)
            else:
                stretches.append([number])
        return stretches

    def _are_alike(self, old: RunRecord, new: RunRecord) -> bool:
        if self._metric.kind == "preference" and old.pairwise_reference != new.pairwise_reference:
            return False
        return were_scored_alike(old, new)

    def _figures(self, arms: _ArmByRun) -> Section:
        rows = []
        for number, arm in arms.items():
            standing = self._standing(number, arms)
            rows.append(
                [
                    self._runs[number].record.name,
                    arm,
                    amount(self._metric, standing.mean),
                    amount_range(self._metric, standing.interval),
                    f"{standing.cases:,}",
                    for_a_thousand(standing.cost_usd),
                ]
            )
        header = ["Run", "Arm", axis_title(self._metric), "95% range", "Cases", "Cost of 1,000"]
        return Section("The figures", [Table(header, rows, wordy=[1])])

    def _metric_plot(self, arms: _ArmByRun) -> Plot:
        metric, dots = self._metric, {}
        for number, arm in arms.items():
            standing = self._standing(number, arms)
            said = f"{arm} had {amount(metric, standing.mean)} on {counted(standing.cases, 'case')}"
            if standing.interval:
                said += f" (95% range {amount_range(metric, standing.interval)})"
            dots[number] = standing_dot(self._place(number), standing, self._scale, said)
        stretches = self._stretches(list(dots))
        plot = self._plot(
            axis_title(metric), self._scale.ticks(tick_label(metric)), dots, stretches
        )
        half_a_step = 0.5 / len(self._runs)
        changes = [
            Tick(self._place(each[0]) - half_a_step, "checks changed") for each in stretches[1:]
        ]
        return plot._replace(dividers=changes)

    def _cost_plot(self, arms: _ArmByRun, scale: Scale) -> Plot:
        dots = {
            number: Dot(
                self._place(number), scale.place(cost), f"{arm} cost {for_a_thousand(cost)}"
            )
            for number, arm in arms.items()
            if (cost := self._standing(number, arms).cost_usd) is not None
        }
        # A change of checks does not change what the answers cost.
        complete = [number for stretch in self._stretches(list(dots)) for number in stretch]
        return self._plot("Cost of 1,000 attempts", scale.ticks(round_cost), dots, [complete])

    def _plot(
        self,
        name: str,
        y_ticks: Sequence[Tick],
        by_run: Mapping[int, Dot],
        joined: Sequence[Sequence[int]],
    ) -> Plot:
        dots = []
        for number, dot in by_run.items():
            run = self._runs[number]
            commit = f", at {run.record.git}" if run.record.git else ""
            dots.append(
                dot._replace(
                    said=f"{run.record.name} ({run.status}): {dot.said}{commit}",
                    is_filled=run.record.status == "complete",
                    is_alarming=run.has_failed_gate,
                )
            )
        lines = [[(by_run[n].x, by_run[n].y) for n in numbers] for numbers in joined]
        return Plot(name, "", self._ticks, y_ticks, dots, lines)

    def _place(self, number: int) -> float:
        return (number + 0.5) / len(self._runs)


def _short_name(record: RunRecord) -> str:
    if len(record.name) <= _LONGEST_NAME:
        return record.name
    return datetime.fromisoformat(record.started_at).strftime("%b %d\n%H:%M")
