"""The contestants of a page: the arms of one run, or those of several runs side by side."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bakeoff.analysis.figures import Rate, rate_of
from bakeoff.analysis.results import Results, Tallies, overall_tallies
from bakeoff.analysis.snapshot import Snapshot
from bakeoff.analysis.summary import Summary
from bakeoff.core.run import RunData, RunRecord
from bakeoff.reports.blocks import Line
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.phrases import verdict_word
from bakeoff.support.wording import percent


def gives_fair_rates(record: RunRecord) -> bool:
    """Arms leave a race because of their scores so far, and with no check every answer passes."""
    return bool(record.checks) and not record.race


class Column(NamedTuple):
    name: str
    """No other column has it."""
    run: str
    arm: str
    data: RunData | None
    """`None` for a baseline, which holds no replies."""
    results: Results
    rate: Rate
    """In a comparison, over the cases that it shares with the column on the other side."""
    cost_per_attempt_usd: float | None
    median_ms: float | None
    standing: Line
    """The verdict on it, in a word."""
    before: str | None = None
    """In a comparison, the column that it is held against."""

    @property
    def has_a_fair_rate(self) -> bool:
        return self.data is None or gives_fair_rates(self.data.record)

    @property
    def pass_rate(self) -> str:
        return percent(self.rate.pass_rate) if self.rate.cases else "n/a"

    @property
    def errors(self) -> int:
        return sum(result.errors for result in self.results.values())

    @property
    def attempts(self) -> int:
        return sum(result.overall.trials + result.errors for result in self.results.values())


def run_columns(summary: Summary) -> list[Column]:
    standings = {each.b: Line("reference", "quiet") for each in summary.comparisons}
    standings |= {each.a: verdict_word(each) for each in summary.comparisons if each.pairs}
    return [
        Column(
            name=name,
            run=summary.record.name,
            arm=name,
            data=summary.data,
            results=summary.results[name],
            rate=arm,
            cost_per_attempt_usd=arm.cost_per_attempt_usd,
            median_ms=arm.latency_ms.p50,
            standing=standings.get(name, Line("")),
        )
        for name, arm in summary.arms.items()
    ]


def comparison_columns(comparison: SideBySide) -> list[Column]:
    """Each arm of the first run is followed by what it became in the later ones."""
    first = comparison.runs[0]
    has_many_arms = any(len(run.arms) > 1 for run in comparison.runs)
    changes = {(arm.run, arm.a): arm for run in comparison.later for arm in run.arms}
    runs, opposites = {run.name: run for run in comparison.runs}, {}
    for each in changes.values():
        opposites[each.run, each.a] = first.arms[each.b]
        opposites[first.name, each.b] = runs[each.run].arms[each.a]

    def name_of(run: str, arm: str) -> str:
        return f"{arm} in {run}" if has_many_arms else run

    def shared(run: Snapshot, arm: str) -> Tallies:
        """So that deleting a failing case is no gain. The first run faces the last that has it."""
        tallies = overall_tallies(run.arms[arm].results)
        if (other := opposites.get((run.name, arm))) is None:
            return tallies
        theirs = overall_tallies(other.results)
        return {case: tally for case, tally in tallies.items() if case in theirs}

    families: dict[str, list[Column]] = {}
    for run in comparison.runs:
        clusters = run.clusters()
        for name, arm in run.arms.items():
            change = changes.get((run.name, name))
            unpaired = Line("before" if run is first else "new", "quiet")
            column = Column(
                name=name_of(run.name, name),
                run=run.name,
                arm=name,
                data=run.data,
                results=arm.results,
                rate=rate_of(shared(run, name), clusters),
                cost_per_attempt_usd=arm.cost_per_attempt_usd,
                median_ms=arm.latency_ms,
                standing=verdict_word(change) if change else unpaired,
                before=name_of(first.name, change.b) if change else None,
            )
            families.setdefault(column.before or column.name, []).append(column)
    return [column for family in families.values() for column in family]


def ranked(columns: Sequence[Column]) -> Mapping[int, Column]:
    """By place, from 1: the highest pass rate first and, of equals, the cheaper."""

    def order(column: Column) -> tuple[float, bool, float]:
        rate, cost = column.rate.pass_rate, column.cost_per_attempt_usd
        return 1 if rate is None else -round(rate, 12), cost is None, cost or 0

    return dict(enumerate(sorted(columns, key=order), 1))
