"""Which arm to choose."""

import math
from array import array
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.analysis.columns import on_shared_cases
from bakeoff.analysis.figures import clusters_of
from bakeoff.analysis.pairing import Difference, Pair, finding, weigh
from bakeoff.analysis.results import Values
from bakeoff.analysis.stats.choice import pareto_front
from bakeoff.analysis.stats.estimates import Interval, mean, mean_interval, rate_interval
from bakeoff.core.metric import Metric
from bakeoff.support.values import freeze

# An arm with a value on a smaller share of the fullest arm's cases is set apart.
LEAST_COVERAGE = 0.8
_FEWEST_SHARED_CASES = 5
# Cost is floored, so that free arms are ranked by quality.
_COST_FLOOR = 0.0001


class Standing(Struct, frozen=True):
    """One arm's mean of a metric, on the cases by which it was ranked."""

    mean: float
    interval: Interval | None
    """The 95% range, for cases like these."""
    cases: int
    trials: int
    """How many values the cases have in all."""
    cost_usd: float | None = None
    """The cost of an attempt, on the same cases."""


class Verdict(Struct, frozen=True):
    """Which arm to choose. An arm of unknown cost is never the cheapest or the best value."""

    best: str | None = None
    """The best mean on the shared cases; of equals, the higher score, the cheaper, the first.

    `None` when nothing was scored, or the arms cannot be ranked.
    """
    tied_with_best: tuple[str, ...] = ()
    """The best, and every ranked arm that is not shown to be worse."""
    cheapest_tied: str | None = None
    best_value: str | None = None
    """The most for each dollar, on a metric that runs from 0 to 1."""
    pareto_front: tuple[str, ...] = ()
    unknown_cost: tuple[str, ...] = ()
    metric: str | None = None
    margin: float | None = None
    recommended: str | None = None
    """The cheapest arm within the margin of the best or, with no margin, tied with it."""
    shared_cases: int = 0
    """How many cases all the ranked arms have a value on."""
    set_apart: tuple[str, ...] = ()
    """Arms that are not ranked, as they have a value on under 80% as many cases as the fullest."""
    ranking: Mapping[str, Standing] = {}
    """The best first. Arms that are set apart come last, each on its own cases."""


class Entrant(NamedTuple):
    """What `decide` needs to know of one arm. Only `values` is required."""

    values: Values
    scores: Values = {}
    """Its mean scores, which break a tie."""
    costs: Values | float | None = None
    """The cost of each attempt, or one cost for all. `None` if any is unknown."""
    is_recorded: bool = False


class Decision(NamedTuple):
    """A verdict, with the tests behind it."""

    verdict: Verdict
    comparisons: Sequence[Difference] = ()
    """Each other arm against the reference or, if none was named, against the leader."""
    against_leader: Mapping[str, Difference] = {}


def standing_of(
    metric: Metric, values: Values, clusters: Mapping[str, str], cost_usd: float | None = None
) -> Standing:
    """The mean of `values` over cases, with its range. There must be at least one case."""
    means, trials = array("d"), 0
    for each in values.values():
        means.append(mean(each))
        trials += len(each)
    groups = clusters_of(values, clusters)
    if metric.unit == "share":
        interval = rate_interval(means, trials, groups)
    else:
        interval = mean_interval(means, metric.bounds, groups)
    return Standing(mean(means), interval, len(means), trials, cost_usd)


def decide(
    metric: Metric,
    arms: Mapping[str, Entrant],
    *,
    reference: str | None = None,
    margin: float | None = None,
    clusters: Mapping[str, str] | None = None,
) -> Decision:
    """Rank arms on the cases that they share, test them, and choose one.

    decide(PASS_RATE, {"old": Entrant({"c1": [0]}), "new": Entrant({"c1": [1]})}).verdict.best
    """
    contest = _Contest(metric, arms, margin, clusters or {})
    if not contest.ranking:
        return Decision(Verdict(metric=metric.name, margin=margin))
    leader, tests, is_best = contest.find_leader(reference)
    comparisons = tests
    if reference is not None and reference in arms and reference != leader:
        comparisons = contest.against(reference, is_named=True)
        # The leader has met the reference in a smaller family, and one pair gets one verdict.
        if any(each.a == leader and finding(each) == "better" for each in comparisons):
            mirrored = contest.against(leader, is_named=True, only=reference)
            tests = [mirrored[0] if each.a == reference else each for each in tests]
    against_leader = {each.a: each for each in tests}
    verdict = contest.verdict(leader if is_best else None, against_leader)
    return Decision(verdict, comparisons, against_leader)


class _Contest:
    """The arms of one run, ranked on one metric."""

    def __init__(
        self,
        metric: Metric,
        arms: Mapping[str, Entrant],
        margin: float | None,
        clusters: Mapping[str, str],
    ) -> None:
        self._metric, self._arms, self._margin, self._clusters = metric, arms, margin, clusters
        sizes = {name: size for name, arm in arms.items() if (size := len(arm.values))}
        fullest = max(sizes.values(), default=0)
        self._ranked = [name for name in sizes if sizes[name] >= LEAST_COVERAGE * fullest]
        self._apart = [name for name in sizes if name not in self._ranked]
        ranked = [arms[name].values for name in self._ranked]
        self._shared = on_shared_cases(*ranked)[0] if ranked else {}
        self._can_rank = len(self._shared) >= min(_FEWEST_SHARED_CASES, fullest / 2)
        standings = {name: self._standing(name) for name in sizes}
        order = self._in_order(self._ranked, standings) + self._in_order(self._apart, standings)
        self.ranking = {name: standings[name] for name in order}

    def _on_ranked_cases(self, name: str, values: Values) -> Values:
        if name in self._apart or not self._can_rank:
            return values
        return on_shared_cases(self._shared, values)[1]

    def _mean(self, name: str, values: Values) -> float | None:
        means = array("d", map(mean, self._on_ranked_cases(name, values).values()))
        return mean(means) if means else None

    def _standing(self, name: str) -> Standing:
        arm = self._arms[name]
        cost = self._mean(name, arm.costs) if isinstance(arm.costs, Mapping) else arm.costs
        values = self._on_ranked_cases(name, arm.values)
        return standing_of(self._metric, values, self._clusters, cost and _rounded(cost))

    def _in_order(self, names: Sequence[str], standings: Mapping[str, Standing]) -> list[str]:
        means = {name: _rounded(self._metric.sign * standings[name].mean) for name in names}

        def place(name: str) -> tuple[float, float, float]:
            is_tied = list(means.values()).count(means[name]) > 1
            score = self._mean(name, self._arms[name].scores) if is_tied else None
            cost = standings[name].cost_usd
            return -means[name], -round(score or 0, 8), math.inf if cost is None else cost

        return sorted(names, key=place)

    def against(self, chosen: str, *, is_named: bool, only: str | None = None) -> list[Difference]:
        """Test the other arms against `chosen`.

        An arm that was chosen for coming first could have been any ranked arm, so the family of
        tests is then every pair that has a ranked arm in it.
        """
        other = self._arms[chosen]
        pairs = [
            Pair(
                self._metric,
                name,
                chosen,
                arm.values,
                other.values,
                self._clusters,
                is_repeated=arm.is_recorded or other.is_recorded,
            )
            for name, arm in self._arms.items()
            if name != chosen and only in (None, name)
        ]
        ranked = len(self._ranked)
        family = 0 if is_named else math.comb(ranked, 2) + ranked * len(self._apart)
        # What an arm that is set apart lacks is values on the cases it has, and not more cases.
        return [
            replace(test, more_to_tell=None) if {test.a, test.b} & set(self._apart) else test
            for test in weigh(pairs, family=family, margin=self._margin)
        ]

    def find_leader(self, reference: str | None) -> tuple[str, list[Difference], bool]:
        """The first ranked arm that no ranked arm beats, its tests, and whether it is the best.

        It is not the best if an arm that is set apart beats it, or too few cases are shared.
        """
        candidates = [name for name in self.ranking if name in self._ranked]
        for name in candidates:
            tests = self.against(name, is_named=name == reference)
            winners = {each.a for each in tests if finding(each) == "better"}
            if winners.isdisjoint(candidates):
                return name, tests, self._can_rank and not winners
        return candidates[0], self.against(candidates[0], is_named=False), False

    def verdict(self, best: str | None, tests: Mapping[str, Difference]) -> Verdict:
        metric, ranking = self._metric, self.ranking
        undecided = Verdict(
            metric=metric.name,
            margin=self._margin,
            shared_cases=len(self._shared),
            set_apart=tuple(self._apart),
            ranking=freeze(ranking),
        )
        if best is None:
            return undecided
        quality = {name: _rounded(metric.sign * ranking[name].mean) for name in self._ranked}
        costs = {n: cost for n in self._ranked if (cost := ranking[n].cost_usd) is not None}

        def cheapest(names: Collection[str]) -> str | None:
            priced = (name for name in ranking if name in names and name in costs)
            return min(priced, key=costs.__getitem__, default=None)

        tied = tuple(n for n in self._ranked if n == best or finding(tests[n]) != "worse")
        good_enough = tied
        if self._margin is not None:
            good_enough = tuple(n for n in self._ranked if n == best or tests[n].within_margin)
        value = {
            name: quality[name] / max(cost * ranking[best].trials, _COST_FLOOR)
            for name, cost in costs.items()
            if metric.bounds == (0, 1) and quality[name] > 0
        }
        return replace(
            undecided,
            best=best,
            tied_with_best=tied,
            cheapest_tied=cheapest(tied),
            best_value=max(value, key=lambda name: (value[name], -costs[name]), default=None),
            pareto_front=tuple(pareto_front({n: (quality[n], costs.get(n)) for n in quality})),
            unknown_cost=tuple(name for name in self._ranked if name not in costs),
            recommended=cheapest(good_enough) if best in costs else best,
        )


def _rounded(value: float) -> float:
    """Without the last digits, in which two sums of the same numbers can differ."""
    return float(f"{value:.9g}")
