"""One arm's figures. The unit is the case: its trials are averaged before they come here."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import NormalDist
from typing import TypeVar

from bakeoff.analysis.stats.student import Z, t_point

Interval = tuple[float, float]
Clusters = Sequence[Hashable] | None
"""Each case's cluster, or `None` when the cases are independent."""

T = TypeVar("T")


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def standard_deviation(values: Sequence[float]) -> float:
    centre = mean(values)
    return math.sqrt(math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1))


def clustered(values: Sequence[T], clusters: Clusters) -> list[list[T]] | None:
    """The values of each cluster, or `None` if no two cases share one."""
    if clusters is None:
        return None
    groups = defaultdict(list)
    for cluster, value in zip(clusters, values, strict=True):
        groups[cluster].append(value)
    return list(groups.values()) if len(groups) < len(values) else None


def wilson(rate: float, size: float, confidence: float = 0.95) -> Interval:
    """Wilson's interval for a rate seen in `size` independent draws."""
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    scale = 1 + z**2 / size
    centre = (rate + z**2 / (2 * size)) / scale
    half = z * math.sqrt(rate * (1 - rate) / size + z**2 / (4 * size**2)) / scale
    return (0.0 if rate == 0 else centre - half), (1.0 if rate == 1 else centre + half)


def effective_size(rates: Sequence[float], trials: int, clusters: Clusters = None) -> float | None:
    """How many independent draws the cases are worth, given `trials` scored attempts in all."""
    rate, groups = mean(rates), clustered(rates, clusters)
    units = len(groups or rates)
    if groups and units == 1:
        return None
    if rate in (0, 1):
        return units
    if groups:
        spread = math.fsum((math.fsum(group) - rate * len(group)) ** 2 for group in groups)
        spread *= units / (units - 1) * (t_point(units - 1) / Z) ** 2
    else:
        spread = math.fsum((each - rate) ** 2 for each in rates)
    variance = spread / len(rates) ** 2
    return trials if variance < 1e-15 else min(max(rate * (1 - rate) / variance, units), trials)


def rate_interval(
    rates: Sequence[float], trials: int, clusters: Clusters = None
) -> Interval | None:
    size = effective_size(rates, trials, clusters) if rates else None
    return wilson(mean(rates), size) if size else None


def mean_interval(
    values: Sequence[float],
    bounds: Interval | None = (0, 1),
    clusters: Clusters = None,
    alpha: float = 0.05,
) -> Interval | None:
    """A t interval. With `bounds`, one value is added at each, or top marks would look certain."""
    groups = clustered(values, clusters)
    points = [*(map(mean, groups) if groups else values), *(bounds or ())]
    if not values or len(points) < 2 or (groups and len(groups) == 1):
        return None
    t = t_point(len(points) - 1, 1 - alpha / 2)
    half = t * standard_deviation(points) / math.sqrt(len(points))
    return around(mean(values), mean(points), half, bounds or (-math.inf, math.inf))


def around(estimate: float, centre: float, half: float, bounds: Interval) -> Interval:
    """The interval `centre ± half`, clipped to `bounds` and widened to include `estimate`."""
    return min(max(centre - half, bounds[0]), estimate), max(
        min(centre + half, bounds[1]), estimate
    )


def pass_any(passes: int, trials: int, k: int) -> float:
    """pass@k: the chance that at least one of k trials passes."""
    return 1 - pass_all(trials - passes, trials, k)


def pass_all(passes: int, trials: int, k: int) -> float:
    """pass^k: the chance that all of k trials pass."""
    return math.comb(passes, k) / math.comb(trials, k)
