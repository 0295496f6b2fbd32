"""Tests and ranges for one arm against another, from their difference on each shared case."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain, repeat
from statistics import NormalDist

from bakeoff.analysis.stats.estimates import Clusters, Interval, around, clustered, mean

ALPHA = 0.05
POWER = 0.8

_MOST_CONVOLUTION_STEPS = 2_000_000
_MOST_TO_ENUMERATE = 16
_ROUNDING = 1e-7


def sign_flip_p(differences: Sequence[float], clusters: Clusters = None) -> float:
    """The two-sided sign-flip test: how often random signs would give a sum this far from zero.

    Whole numbers get an exact answer for far more cases, so scale pass fractions up first.
    """
    groups = clustered(differences, clusters)
    values = [value for value in (map(sum, groups) if groups else differences) if value]
    if not values:
        return 1.0
    sizes = [abs(value) for value in values]
    if math.isclose(min(sizes), max(sizes)):
        wins = sum(value > 0 for value in values)
        return _binomial_p(min(wins, len(values) - wins), len(values))
    total = abs(sum(values))
    if all(isinstance(size, int) for size in sizes):
        unit = math.gcd(*map(int, sizes))
        weights = [int(size) // unit for size in sizes]
        if len(weights) * sum(weights) <= _MOST_CONVOLUTION_STEPS:
            return _subset_sum_p(weights, (sum(weights) - int(total) // unit) // 2)
    if len(values) <= _MOST_TO_ENUMERATE:
        sums = [0.0]
        for size in sizes:
            sums = [each + step for each in sums for step in (size, -size)]
        slack = _ROUNDING * max(sizes)
        return 1 - bisect_left(sorted(map(abs, sums)), total - slack) / len(sums)
    # The squares of a tiny measure, such as a likelihood, would all be rounded to zero.
    return math.erfc(total / math.hypot(*sizes) / math.sqrt(2))


def _binomial_p(fewer: int, count: int) -> float:
    """McNemar's exact test. Terms shrink fast, so the sum stops when a float could not tell."""
    term, tail = math.comb(count, fewer), 0
    while term > tail >> 80:
        tail += term
        term = term * fewer // (count - fewer + 1)
        fewer -= 1
    return min(1.0, 2 * tail / (1 << count))


def _subset_sum_p(weights: Sequence[int], at_most: int) -> float:
    """Twice the chance that a random subset of `weights` adds up to `at_most` or less.

    The counts of subsets by sum are the coefficients of the product of (1 + x^weight). One big
    integer holds them all, `slot` bits each, which is far quicker than a list.
    """
    slot = len(weights) + 1
    wanted = (1 << slot * (at_most + 1)) - 1
    counts = 1
    for weight in weights:
        counts = (counts + (counts << slot * weight)) & wanted
    # A number modulo (base - 1) is the sum of its digits, so this adds up the slots.
    tail = counts % ((1 << slot) - 1)
    return min(1.0, 2 * tail / (1 << len(weights)))


def difference_interval(
    differences: Sequence[float], clusters: Clusters = None, alpha: float = ALPHA
) -> Interval:
    """Bonett and Price's interval, for differences from -1 to 1: padded by one win and one loss."""
    z = NormalDist().inv_cdf(1 - alpha / 2)
    groups = clustered(differences, clusters)
    units = ((len(g), math.fsum(g)) for g in groups) if groups else zip(repeat(1), differences)
    pad = len(differences) / len(groups or differences)
    size = len(differences) + 2 * pad
    centre = math.fsum(differences) / size
    padded = chain(units, [(pad, pad), (pad, -pad)])
    spread = math.fsum((total - n * centre) ** 2 for n, total in padded)
    return around(mean(differences), centre, z * math.sqrt(spread) / size, (-1, 1))


def holm(p_values: Sequence[float], family: int = 0) -> list[float]:
    """Adjust p-values by Holm's method, so that the chance of any false verdict stays at alpha.

    `family` counts all the tests that could have been shown, if there are more than these.
    """
    family = max(family, len(p_values))
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (family - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def more_to_tell(
    differences: Sequence[float], family: int, clusters: Clusters = None, *, is_bounded: bool = True
) -> int | None:
    """How many more cases (or clusters) would show the gap, if it is as large as it looks."""
    groups = clustered(differences, clusters)
    values = [mean(group) for group in groups] if groups else differences
    gap, square = abs(mean(values)), mean([value**2 for value in values])
    if gap < 1e-12:
        return None
    z_alpha, z_power = map(NormalDist().inv_cdf, (1 - ALPHA / (2 * family), POWER))
    reach = z_alpha * math.sqrt(square) + z_power * math.sqrt(max(0, square - gap**2))
    continuity = 2 / gap if is_bounded else 0
    return max(1, math.ceil(reach**2 / gap**2 + continuity) - len(values))
