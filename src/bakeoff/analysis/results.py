"""A run boiled down to how each arm did on each case. A baseline file holds the same."""

import math
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple, Self

from bakeoff.analysis.columns import Column
from bakeoff.core.attempt import Attempt
from bakeoff.core.metric import Metric

# Scores are rounded, so that one still equals itself after a trip through a file.
_DIGITS = 9


class Tally(NamedTuple):
    """The scored trials of one case, as a whole or on one check."""

    passes: int
    trials: int
    mean: float
    lowest: float
    highest: float
    scores: tuple[float, ...] | None = None
    """Each trial's score, or `None` when only the mean is known. Empty when not even that is."""

    @classmethod
    def of(cls, marks: Sequence[tuple[bool, float]]) -> Self:
        if len(marks) == 1:
            [(passed, score)] = marks
            return cls(int(passed), 1, score := round(score, _DIGITS), score, score)
        if not marks:
            return cls(0, 0, 0.0, 0.0, 0.0)
        scores = tuple(sorted(round(score, _DIGITS) for _, score in marks))
        passes, mean = sum(passed for passed, _ in marks), math.fsum(scores) / len(scores)
        return cls(passes, len(marks), mean, scores[0], scores[-1], scores)

    @property
    def is_flaky(self) -> bool:
        return 0 < self.passes < self.trials

    @property
    def always_passes(self) -> bool:
        return 0 < self.passes == self.trials

    @property
    def always_fails(self) -> bool:
        return 0 == self.passes < self.trials


class CaseResult(NamedTuple):
    """How one arm did on one case, over all its trials."""

    overall: Tally
    checks: tuple[tuple[str, Tally], ...]
    errors: int

    @classmethod
    def of(cls, trials: Sequence[Attempt]) -> Self:
        overall = []
        checks: dict[str, list[tuple[bool, float]]] = {}
        for attempt in trials:
            if attempt.status != "error":
                overall.append((attempt.status == "pass", attempt.score or 0.0))
                for score in attempt.scores:
                    checks.setdefault(score.check, []).append((score.passed, score.value))
        tallies = tuple([(name, Tally.of(marks)) for name, marks in checks.items()])
        return cls(Tally.of(overall), tallies, len(trials) - len(overall))

    def tally(self, check: str | None) -> Tally | None:
        """The tally of one check, or the overall one; `None` where nothing was scored."""
        if check is None:
            return self.overall if self.overall.trials else None
        for name, tally in self.checks:
            if name == check:
                return tally
        return None


Results = Column[CaseResult]
"""One arm's results, by case id, in suite order."""

Tallies = Mapping[str, Tally]
"""Tallies by case id, for the cases that were scored at least once."""


Values = Mapping[str, Sequence[float]]
"""One arm's values of one metric: each case's id, and a value for each of its trials."""


def overall_tallies(results: Results) -> Column[Tally]:
    return results.map(lambda result: result.overall if result.overall.trials else None)


def check_tallies(results: Results) -> Mapping[str, Column[Tally]]:
    """The tallies of each check. Each knows its own cases, as every case may name its own check."""
    positions: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
    for position, result in results.by_position():
        for name, _ in result.checks:
            positions[name].append(position)

    def tallies(name: str) -> Column[Tally]:
        return results.only(positions[name]).map(lambda result: result.tally(name))

    return {name: tallies(name) for name in positions}


@cache
def marks(passes: int, trials: int) -> tuple[int, ...]:
    """A 0 for each trial that failed and a 1 for each that passed."""
    return (0,) * (trials - passes) + (1,) * passes


def _scores(tally: Tally) -> Sequence[float]:
    if tally.scores is None:
        return (tally.mean,) if tally.trials else ()
    return tally.scores


class ArmValues:
    """Reads any metric's values for one arm.

    `series` has those that `results` do not hold, such as cost, by `Metric.key`.
    """

    def __init__(self, results: Results, series: Mapping[str, Values]) -> None:
        self.results, self.series = results, series

    def of(self, metric: Metric) -> Values:
        if metric.kind == "pass_rate":
            return self.results.map(lambda result: marks(*result.overall[:2]))
        if metric.kind == "score":
            return self.results.map(lambda result: _scores(result.overall))
        if metric.kind == "check":
            tallies = self._by_check.get(metric.source)
            return tallies.map(_scores) if tallies else {}
        return self.series.get(metric.key, {})

    def passes_of(self, check: str) -> Values:
        """Whether each trial passed one check, whatever its score."""
        tallies = self._by_check.get(check)
        return tallies.map(lambda tally: marks(tally.passes, tally.trials)) if tallies else {}

    def renamed(self, new_ids: Mapping[str, str]) -> "ArmValues":
        """A copy in which some cases have other ids."""
        results = Column.of((new_ids.get(case, case), each) for case, each in self.results.items())
        series = {
            key: {new_ids.get(case, case): trials for case, trials in values.items()}
            for key, values in self.series.items()
        }
        return ArmValues(results, series)

    @cached_property
    def _by_check(self) -> Mapping[str, Column[Tally]]:
        return check_tallies(self.results)
