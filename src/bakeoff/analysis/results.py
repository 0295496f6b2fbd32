"""A run boiled down to how each arm did on each case. A baseline file holds the same."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import cache, cached_property
from itertools import compress
from typing import NamedTuple, Protocol, Self, TypeVar

from bakeoff.core.attempt import Attempt
from bakeoff.core.metric import Metric

# Scores are rounded, so that one still equals itself after a trip through a file.
_DIGITS = 9

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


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


Results = Mapping[str, CaseResult]
"""One arm's results, by case id, in suite order."""

Tallies = Mapping[str, Tally]
"""Tallies by case id, for the cases that were scored at least once."""


Values = Mapping[str, Sequence[float]]
"""One arm's values of one metric: each case's id, and a value for each of its trials."""


class _Walkable(Protocol[T_co]):
    """A mapping by case id that can be walked with no look-ups."""

    @property
    def cases(self) -> Iterable[str]: ...

    def read_each(self) -> Iterator[T_co | None]:
        """The value of each of `cases`, or `None` where it has none."""


class ResultList(Mapping[str, CaseResult]):
    """One arm's results as two lists. Summarising one arm only walks them, and needs no index.

    An index by case id would be a fifth of a large run's memory, so it is made on first use.
    """

    def __init__(self) -> None:
        self._cases: list[str] = []
        self._results: list[CaseResult] = []

    def append(self, case: str, result: CaseResult) -> None:
        """Add the next case. All must be added before any is looked up."""
        self._cases.append(case)
        self._results.append(result)

    @cached_property
    def _by_case(self) -> dict[str, CaseResult]:
        return dict(self.items())

    def __getitem__(self, case: str) -> CaseResult:
        return self._by_case[case]

    def __contains__(self, case: object) -> bool:
        return case in self._by_case

    def __iter__(self) -> Iterator[str]:
        return iter(self._cases)

    def __len__(self) -> int:
        return len(self._cases)

    @property
    def cases(self) -> Sequence[str]:
        return self._cases

    def read_each(self) -> Iterator[CaseResult]:
        return iter(self._results)

    def values(self) -> ValuesView[CaseResult]:
        return _QuickValues(self)

    def items(self) -> ItemsView[str, CaseResult]:
        return _QuickItems(self)


class _View(Mapping[str, T]):
    """Something of each case's result, read on demand, since a million cases would feel a copy."""

    def __init__(
        self,
        results: Results,
        read: Callable[[CaseResult], T | None],
        cases: Sequence[str] | None = None,
    ) -> None:
        self._results, self._read = results, read
        self.cases = results if cases is None else cases

    def __getitem__(self, case: str) -> T:
        if found := self._read(self._results[case]):
            return found
        raise KeyError(case)

    def __iter__(self) -> Iterator[str]:
        return compress(self.cases, self.read_each())

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return sum(map(bool, self.read_each()))

    def read_each(self) -> Iterator[T | None]:
        if self.cases is self._results:
            return map(self._read, self._results.values())
        return map(self._read, map(self._results.__getitem__, self.cases))

    def values(self) -> ValuesView[T]:
        return _QuickValues(self)

    def items(self) -> ItemsView[str, T]:
        return _QuickItems(self)


class _QuickValues(ValuesView[T]):
    """A view's values. The standard class would read each result twice, which large runs feel."""

    _mapping: _Walkable[T]

    def __iter__(self) -> Iterator[T]:
        return filter(None, self._mapping.read_each())


class _QuickItems(ItemsView[str, T]):
    """A view's items, for the same reason."""

    _mapping: _Walkable[T]

    def __iter__(self) -> Iterator[tuple[str, T]]:
        pairs = zip(self._mapping.cases, self._mapping.read_each(), strict=True)
        return ((case, found) for case, found in pairs if found)


def overall_tallies(results: Results) -> Tallies:
    return _View(results, lambda result: result.tally(None))


def check_tallies(results: Results) -> Mapping[str, Tallies]:
    """The tallies of each check. Each knows its own cases, as every case may name its own check."""
    cases = defaultdict(list)
    for case, result in results.items():
        for name, _ in result.checks:
            cases[name].append(case)

    def tallies(name: str) -> Tallies:
        own = None if len(cases[name]) == len(results) else cases[name]
        return _View(results, lambda result: result.tally(name), own)

    return {name: tallies(name) for name in cases}


@cache
def marks(passes: int, trials: int) -> tuple[int, ...]:
    """A 0 for each trial that failed and a 1 for each that passed."""
    return (0,) * (trials - passes) + (1,) * passes


def _scores(tally: Tally) -> Sequence[float]:
    if tally.scores is None:
        return (tally.mean,) if tally.trials else ()
    return tally.scores


class Series:
    """The values of a metric that tallies do not hold, such as cost, in the order of attempts.

    Series that usually have values for the same attempts can be given one list of `cases`, to save
    memory. Each shares it until its own attempts differ.
    """

    def __init__(self, cases: list[str] | None = None) -> None:
        self._cases = [] if cases is None else cases
        self.values = array("d")

    def add(self, case: str, value: float) -> None:
        at = len(self.values)
        if at == len(self._cases):
            self._cases.append(case)
        elif self._cases[at] != case:
            self._cases = [*self._cases[:at], case]
        self.values.append(value)

    def items(self) -> Iterator[tuple[str, float]]:
        """Each value with its case's id."""
        return zip(self._cases, self.values, strict=False)  # A shared list may be longer.

    def by_case(self) -> dict[str, list[float]]:
        grouped: dict[str, list[float]] = {}
        for case, value in self.items():
            grouped.setdefault(case, []).append(value)
        return grouped


class ArmValues:
    """Reads any metric's values for one arm. `series` is keyed by `Metric.key`."""

    def __init__(self, results: Results, series: Mapping[str, Series]) -> None:
        self.results, self.series = results, series

    def of(self, metric: Metric) -> Values:
        if metric.kind == "pass_rate":
            return _View(self.results, lambda result: marks(*result.overall[:2]))
        if metric.kind == "score":
            return _View(self.results, lambda result: _scores(result.overall))
        if metric.kind == "check":
            tallies = self._by_check.get(metric.source, {})
            return {case: scores for case, tally in tallies.items() if (scores := _scores(tally))}
        return self.series[metric.key].by_case() if metric.key in self.series else {}

    def passes_of(self, check: str) -> Values:
        """Whether each trial passed one check, whatever its score."""
        tallies = self._by_check.get(check, {})
        return {case: marks(tally.passes, tally.trials) for case, tally in tallies.items()}

    def renamed(self, new_ids: Mapping[str, str]) -> "ArmValues":
        """A copy in which some cases have other ids."""
        series: defaultdict[str, Series] = defaultdict(Series)
        for key, own in self.series.items():
            for case, value in own.items():
                series[key].add(new_ids.get(case, case), value)
        return ArmValues({new_ids.get(c, c): each for c, each in self.results.items()}, series)

    @cached_property
    def _by_check(self) -> Mapping[str, Tallies]:
        return check_tallies(self.results)
