"""The paired verdict on one arm against another, on any metric."""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Literal

from msgspec import Struct

from bakeoff.analysis.columns import on_shared_cases
from bakeoff.analysis.figures import clusters_of
from bakeoff.analysis.results import Values
from bakeoff.analysis.stats import paired
from bakeoff.analysis.stats.estimates import Interval, clustered, mean, mean_interval, wilson
from bakeoff.analysis.stats.within_cases import Lead, Trials, permutation_test
from bakeoff.core.metric import Metric
from bakeoff.core.score import ROUNDING

Finding = Literal["better", "worse", "unclear"]


class OnTheseCases(Struct, frozen=True):
    """The narrower test, with the trial as the unit. It says nothing about any other case."""

    p_value: float
    verdict: Finding
    a_interval: Interval | None = None
    """For a rate, the 95% range of `a`'s rate on these cases."""
    b_interval: Interval | None = None


class Difference(Struct, frozen=True, kw_only=True):
    """Arm `a` against arm `b` on one metric, over the cases on which both have a value."""

    a: str
    b: str
    metric: str | None
    """`None` when nothing scored the answers."""
    a_mean: float | None
    b_mean: float | None
    difference: float | None
    """`a_mean` less `b_mean`."""
    ratio: float | None
    """`a_mean` over `b_mean`, for cost, latency, turns and tokens."""
    interval: Interval | None
    """The 95% range of the difference, made to agree with the test."""
    p_value: float
    """Adjusted, by Holm's method, for the other comparisons made beside this one."""
    verdict: Finding
    """The verdict on `a`, for cases like these."""
    within_margin: bool | None
    """Whether `a` is shown to be at most the margin worse. `None` with no margin or no range."""
    on_these_cases: OnTheseCases | None
    """`None` unless both arms were called more than once on a case."""
    pairs: int
    dropped: int
    """How many cases have a value on one side only."""
    wins: int
    losses: int
    more_to_tell: int | None
    """About how many more `unit`s would settle an unclear verdict, if the gap is real."""
    unit: Literal["case", "cluster"]


def finding(difference: Difference) -> Finding:
    """The verdict of the test over cases or, where that cannot tell, of the narrower test."""
    if difference.verdict == "unclear" and difference.on_these_cases:
        return difference.on_these_cases.verdict
    return difference.verdict


def worst_loss(difference: Difference, metric: Metric) -> float | None:
    """How much worse `a` can be, by the worse end of its range. Below zero, it is better."""
    if difference.interval is None:
        return None
    return max(-metric.sign * end for end in difference.interval)


class Pair:
    """Two arms' values of one metric, matched case by case, and the tests on them.

    The values are plain mappings from a case's id to the values of its trials:

        pair = Pair(PASS_RATE, "new", "old", {"c1": [1], "c2": [1]}, {"c1": [0], "c2": [1]})
        [difference] = weigh([pair])

    `clusters` names the cluster of each case that has one. Set `is_repeated` if an arm's trials
    only repeat one recorded answer, which rules out the narrower test.
    """

    def __init__(
        self,
        metric: Metric,
        a: str,
        b: str,
        a_values: Values,
        b_values: Values,
        clusters: Mapping[str, str] | None = None,
        *,
        is_repeated: bool = False,
    ) -> None:
        self.metric, self.a, self.b = metric, a, b
        self._values = ours, theirs = on_shared_cases(a_values, b_values)
        self._dropped = len(a_values) + len(b_values) - 2 * len(ours)
        self._clusters = clusters_of(ours, clusters or {})
        self._is_repeated = is_repeated
        self._means = [array("d", map(mean, side.values())) for side in (ours, theirs)]
        self._gaps = array("d", map(self._gap, *self._means))

    def _gap(self, ours: float, theirs: float) -> float:
        slack = 2 * ROUNDING if self.metric.bounds else 0
        return 0.0 if math.isclose(ours, theirs, abs_tol=slack) else ours - theirs

    def trials(self) -> Iterator[Trials]:
        """Both arms' values on each case that they share."""
        ours, theirs = self._values
        return zip(ours.values(), theirs.values(), strict=True)

    def __len__(self) -> int:
        return len(self._gaps)

    @cached_property
    def p_value(self) -> float:
        """The p-value of the test over cases, before any adjustment."""
        trial_counts = set()
        for ours, theirs in compress(self.trials(), self._gaps):
            if sum(ours) % 1 or sum(theirs) % 1:
                return paired.sign_flip_p(self._gaps, self._clusters)
            trial_counts |= {len(ours), len(theirs)}
        # Counts, such as passes, scale to whole differences, for which the test is exact.
        scale = math.lcm(*trial_counts)
        return paired.sign_flip_p([round(gap * scale) for gap in self._gaps], self._clusters)

    @cached_property
    def lead(self) -> Lead | None:
        """The narrower test before any adjustment, where it applies."""
        if self._is_repeated or not any(len(a) > 1 and len(b) > 1 for a, b in self.trials()):
            return None
        return permutation_test(self.trials())

    @cached_property
    def tally(self) -> tuple[int, int]:
        """How many cases `a` won, and how many it lost."""
        higher, lower = sum(gap > 0 for gap in self._gaps), sum(gap < 0 for gap in self._gaps)
        return (higher, lower) if self.metric.sign > 0 else (lower, higher)

    def conclude(
        self, p_value: float, narrower_p: float, family: int, margin: float | None
    ) -> Difference:
        """The result, given both p-values as adjusted within a `family` of that many tests."""
        metric, gaps = self.metric, self._gaps
        a_mean, b_mean = (mean(side) if side else None for side in self._means)
        gap = mean(gaps) if gaps else 0.0
        if abs(gap) < ROUNDING * max(map(abs, gaps), default=0):
            gap = 0.0
        verdict = self._finding(p_value, gap)
        interval = self._agreeing_interval(verdict, gap, family) if gaps else None
        narrower = within_margin = ratio = more = None
        if self.lead:
            # With uneven trials the two can point different ways, and then neither is claimed.
            agreed_gap = gap if gap * self.lead.excess > 0 else 0
            narrower = OnTheseCases(
                narrower_p, self._finding(narrower_p, agreed_gap), *map(self._rate_range, (0, 1))
            )
        if margin is not None and interval:
            within_margin = min(metric.sign * end for end in interval) >= -margin * (1 + ROUNDING)
        if a_mean is not None and b_mean and metric.kind in ("cost", "latency", "turns", "tokens"):
            ratio = a_mean / b_mean
        if gap and verdict == "unclear":
            more = paired.more_to_tell(gaps, family, self._clusters, is_bounded=bool(metric.bounds))
        return Difference(
            a=self.a,
            b=self.b,
            metric=metric.name,
            a_mean=a_mean,
            b_mean=b_mean,
            difference=float(f"{gap:.15g}") if gaps else None,
            ratio=ratio,
            interval=interval,
            p_value=p_value,
            verdict=verdict,
            within_margin=within_margin,
            on_these_cases=narrower,
            pairs=len(gaps),
            dropped=self._dropped,
            wins=self.tally[0],
            losses=self.tally[1],
            more_to_tell=more,
            unit="cluster" if clustered(gaps, self._clusters) else "case",
        )

    def _rate_range(self, side: int) -> Interval | None:
        if self.metric.unit != "share":
            return None
        return wilson(mean(self._means[side]), sum(map(len, self._values[side].values())))

    def _finding(self, p_value: float, gap: float) -> Finding:
        if p_value > paired.ALPHA or not gap:
            return "unclear"
        return "better" if gap * self.metric.sign > 0 else "worse"

    def _agreeing_interval(self, verdict: Finding, gap: float, family: int) -> Interval | None:
        """The 95% range, changed only where it would contradict the test, which decides."""
        if (interval := self._interval(paired.ALPHA)) is None:
            return None
        low, high = interval
        if verdict != "unclear":
            return (max(low, 0.0), high) if gap > 0 else (low, min(high, 0.0))
        if low <= 0 <= high:
            return interval
        low, high = self._interval(paired.ALPHA / family) or interval
        return min(low, 0.0), max(high, 0.0)

    def _interval(self, alpha: float) -> Interval | None:
        if not self.metric.bounds:
            return mean_interval(self._gaps, None, self._clusters, alpha)
        if max(map(abs, self._gaps)) <= 1:
            return paired.difference_interval(self._gaps, self._clusters, alpha)
        # Two arms' preferences over a third can be as much as 2 apart.
        halves = [gap / 2 for gap in self._gaps]
        low, high = paired.difference_interval(halves, self._clusters, alpha)
        return 2 * low, 2 * high


def weigh(
    pairs: Sequence[Pair], *, family: int = 0, margin: float | None = None
) -> list[Difference]:
    """Compare each pair, holding the chance of any false verdict among them at 5%.

    By default the family of tests is the pairs that share a case. Give a larger `family` when the
    pairs were picked out of more, as when each arm meets whichever came first.
    """
    family = max(family, sum(len(pair) > 0 for pair in pairs), 1)
    p_values = adjusted(pairs, family)
    return [pair.conclude(*p_values[pair], family, margin) for pair in pairs]


def adjusted(pairs: Sequence[Pair], family: int = 0) -> dict[Pair, tuple[float, float]]:
    """Each pair's p-values over cases and on these cases, adjusted by Holm's method."""
    tested = [pair for pair in pairs if len(pair)]
    over_cases = paired.holm([pair.p_value for pair in tested], family)
    narrower = paired.holm([pair.lead.p_value if pair.lead else 1.0 for pair in tested], family)
    found = dict(zip(tested, zip(over_cases, narrower, strict=True), strict=True))
    return {pair: found.get(pair, (1.0, 1.0)) for pair in pairs}
