"""The narrower test: whether two arms differ on these very cases, with the trial as the unit.

If the arms were alike, any split of a case's trials between them would be as likely as the one
that was seen. The test counts the splits that favour one arm as much. For pass or fail that is
the exact Cochran-Mantel-Haenszel test, and for one case Fisher's.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Trials = tuple[Sequence[float], Sequence[float]]
"""The values of one case's trials in the first arm, and in the second."""

# Values are rounded to this many steps, so that splits can be counted by their sums. The rounding
# ignores which arm a value came from, so the test stays exact.
_STEPS = 60
_MOST_BITS = 250_000


class Lead(NamedTuple):
    """The outcome of the test."""

    p_value: float
    excess: float
    """How far the first arm's total is above what alike arms would give."""


def permutation_test(cases: Iterable[Trials]) -> Lead:
    """A two-sided test: the smaller tail, doubled."""
    varied = [(a, b) for a, b in cases if min(*a, *b) != max(*a, *b)]
    if not varied:
        return Lead(1.0, 0.0)
    widest = max(max(*a, *b) - min(*a, *b) for a, b in varied)
    pools = []
    for a, b in varied:
        lowest = min(*a, *b)
        pools.append([round((value - lowest) / widest * _STEPS) for value in (*a, *b)])
    unit = math.gcd(*{step for pool in pools for step in pool})
    splits = [
        _Split([step // unit for step in pool], len(a))
        for pool, (a, _) in zip(pools, varied, strict=True)
    ]
    excess = math.fsum(split.total - split.expected for split in splits)
    slot = sum(len(split.pool) for split in splits) + 1
    if slot * sum(split.highest for split in splits) <= _MOST_BITS:
        return Lead(_exact_p(splits, slot), excess)
    variance = math.fsum(split.variance for split in splits)
    return Lead(math.erfc(max(0, abs(excess) - 0.5) / math.sqrt(2 * variance)), excess)


class _Split(NamedTuple):
    """One case's trials as whole numbers. The first `size` of them are the first arm's."""

    pool: Sequence[int]
    size: int

    @property
    def total(self) -> int:
        return sum(self.pool[: self.size])

    @property
    def highest(self) -> int:
        return sum(sorted(self.pool)[-self.size :])

    @property
    def expected(self) -> float:
        return self.size * sum(self.pool) / len(self.pool)

    @property
    def variance(self) -> float:
        count = len(self.pool)
        spread = sum(value**2 for value in self.pool) - sum(self.pool) ** 2 / count
        return spread * self.size * (count - self.size) / (count * (count - 1))

    def counts(self, slot: int) -> int:
        """How many splits give the first arm each total, packed `slot` bits to a total."""
        by_size = [1] + [0] * self.size
        for seen, value in enumerate(sorted(self.pool), 1):
            fewest = max(1, self.size - (len(self.pool) - seen))
            for size in range(min(seen, self.size), fewest - 1, -1):
                by_size[size] += by_size[size - 1] << slot * value
        return by_size[self.size]


def _exact_p(splits: Sequence[_Split], slot: int) -> float:
    """Multiplying packed counts convolves them, which gives the counts over all the cases."""
    counts = math.prod(split.counts(slot) for split in splits)
    total = sum(split.total for split in splits)
    # A number modulo (base - 1) is the sum of its digits, so this adds up the slots.
    add_up = (1 << slot) - 1
    at_least = (counts >> slot * total) % add_up
    at_most = (counts & ((1 << slot * (total + 1)) - 1)) % add_up
    everything = math.prod(math.comb(len(split.pool), split.size) for split in splits)
    return min(1.0, 2 * min(at_least, at_most) / everything)
