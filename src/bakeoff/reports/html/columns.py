"""The contestants of a page: the arms of one run, or those of several runs side by side."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.analysis.comparison import ArmChange
from bakeoff.analysis.figures import ArmSummary
from bakeoff.analysis.results import Results, Values
from bakeoff.analysis.snapshot import Snapshot
from bakeoff.analysis.summary import Summary
from bakeoff.analysis.verdict import Standing, standing_of
from bakeoff.core.metric import Metric
from bakeoff.core.run import RunData
from bakeoff.reports.blocks import Line
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.phrases import amount, verdict_word
from bakeoff.support.wording import counted


class Column(NamedTuple):
    """One arm of one run: a column of the grid, a row of the ranking and a dot in the plots."""

    name: str
    """Unique within the page."""
    run: str
    arm: str
    data: RunData | None
    """`None` for a baseline, which holds no replies."""
    results: Results
    metric: Metric | None
    """The page's metric. `None` when nothing scored the answers."""
    values: Values
    """The metric's values, by case."""
    standing: Standing | None
    """The metric's mean on the cases by which it is ranked. `None` if there is no fair one."""
    cost_per_attempt_usd: float | None
    median_ms: float | None
    verdict: Line
    """The result of its paired test, in a word or two."""
    classes: Mapping[str, Collection[str]]
    """The classes that each `label` or `labels` check knows."""
    pass_rate: float | None = None
    is_apart: bool = False
    """Whether it has a value on too few cases to be ranked."""
    before: str | None = None
    """In a comparison, the name of the column that it is held against."""

    @property
    def mean(self) -> str:
        return amount(self.metric, self.standing.mean) if self.metric and self.standing else "n/a"

    @property
    def figure(self) -> str:
        """What the grid shows under the column's name."""
        if not (self.metric and self.standing):
            return counted(len(self.results), "case")
        said = self.mean if self.metric.kind == "pass_rate" else f"{self.metric.title} {self.mean}"
        return f"{said} of {counted(self.standing.cases, 'case')}" if self.is_apart else said

    @property
    def rival(self) -> str | None:
        """The arm against which a pairwise judge weighed the others of its run."""
        return self.data.record.pairwise_reference if self.data else None

    @property
    def errors(self) -> int:
        return sum(result.errors for result in self.results.values())

    @property
    def attempts(self) -> int:
        return sum(result.overall.trials + result.errors for result in self.results.values())


def run_columns(summary: Summary) -> list[Column]:
    """A column for each arm, in suite order."""
    metric, ranking = summary.metric, dict(summary.verdict.ranking)
    rival = summary.record.pairwise_reference
    if metric and metric.kind == "preference" and rival in ranking:
        # The judge's reference arm is at 0 by definition, with nothing uncertain about it.
        ranking[rival] = replace(ranking[rival], interval=None)
    verdicts = {each.b: Line("reference", "quiet") for each in summary.comparisons}
    verdicts |= {each.a: verdict_word(each) for each in summary.comparisons}
    return [
        Column(
            name=name,
            run=summary.record.name,
            arm=name,
            data=summary.data,
            results=summary.results[name],
            metric=metric,
            values=summary.values(name, metric) if metric else {},
            standing=ranking.get(name),
            cost_per_attempt_usd=(
                ranking[name].cost_usd if name in ranking else arm.cost_per_attempt_usd
            ),
            median_ms=arm.latency_ms.p50,
            verdict=verdicts.get(name, Line("")),
            classes=_classes(arm),
            pass_rate=arm.pass_rate,
            is_apart=name in summary.verdict.set_apart,
        )
        for name, arm in summary.arms.items()
    ]


def _classes(arm: ArmSummary) -> Mapping[str, Collection[str]]:
    return {
        name: check.classification.labels
        for name, check in arm.checks.items()
        if check.classification
    }


def comparison_columns(comparison: SideBySide, summaries: Mapping[str, Summary]) -> list[Column]:
    """Each arm of the first run, followed by what it became in the later ones.

    A column's figures count only the cases that it shares with the column opposite, so that
    deleting a failing case is no gain. The first run stands opposite the last that has the arm.
    """
    first, metric = comparison.runs[0], comparison.later[-1].metric
    runs = {run.name: run for run in comparison.runs}
    has_many_arms = any(len(run.arms) > 1 for run in comparison.runs)
    changes: dict[tuple[str, str], ArmChange] = {}
    for change in (arm for run in comparison.later for arm in run.arms):
        changes[change.run, change.a] = changes[first.name, change.b] = change

    def name_of(run: str, arm: str) -> str:
        return f"{arm} in {run}" if has_many_arms else run

    def column_of(run: Snapshot, name: str) -> Column:
        arm = run.arms[name]
        values = arm.values(metric) if metric else {}
        shared, cost, median = values, arm.cost_per_attempt_usd, arm.latency_ms
        verdict, before = Line("before" if run is first else "new", "quiet"), None
        if change := changes.get((run.name, name)):
            if run is first:
                opposite = runs[change.run].arms[change.a]
                cost, median = change.cost_per_attempt_usd.before, change.latency_ms.before
            else:
                opposite = first.arms[change.b]
                cost, median = change.cost_per_attempt_usd.after, change.latency_ms.after
                verdict, before = verdict_word(change), name_of(first.name, change.b)
            theirs = opposite.values(metric) if metric and change.pairs else {}
            shared = {case: trials for case, trials in values.items() if case in theirs}
        # Arms leave a race because of their scores so far, which biases their means.
        is_fair = not (run.data and run.data.record.race)
        return Column(
            name=name_of(run.name, name),
            run=run.name,
            arm=name,
            data=run.data,
            results=arm.results,
            metric=metric,
            values=values,
            standing=standing_of(metric, shared, run.clusters())
            if metric and shared and is_fair
            else None,
            cost_per_attempt_usd=cost,
            median_ms=median,
            verdict=verdict,
            classes=_classes(summaries[run.name].arms[name]) if run.data else {},
            before=before,
        )

    families: dict[str, list[Column]] = {}
    for column in (column_of(run, name) for run in comparison.runs for name in run.arms):
        families.setdefault(column.before or column.name, []).append(column)
    return [column for family in families.values() for column in family]


def in_order(columns: Sequence[Column], names: Sequence[str]) -> list[Column]:
    """The columns in the order of `names`, followed by any that it lacks."""
    places = {name: place for place, name in enumerate(names)}
    return sorted(columns, key=lambda column: places.get(column.name, math.inf))


def best_first(columns: Sequence[Column]) -> list[Column]:
    """The columns by their means and, of equals, the cheaper first.

    The pairwise judge's reference arm is the yardstick of its preference, so it is left out.
    """

    def is_yardstick(column: Column) -> bool:
        is_by_preference = column.metric is not None and column.metric.kind == "preference"
        return is_by_preference and column.arm == column.rival

    def order(column: Column) -> tuple[float, float]:
        cost = math.inf if column.cost_per_attempt_usd is None else column.cost_per_attempt_usd
        if not (column.metric and column.standing):
            return math.inf, cost
        return -column.metric.sign * round(column.standing.mean, 12), cost

    return sorted((column for column in columns if not is_yardstick(column)), key=order)
