"""Quantiles of the normal distribution and of Student's t; by default, for a 95% interval."""

import math
from functools import cache
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)


@cache
def t_point(degrees: int, p: float = 0.975) -> float:
    z = NormalDist().inv_cdf(p)
    if degrees > 1000:  # The series gets long, and here this expansion is good to 11 digits.
        first = (z**3 + z) / 4
        second = (5 * z**5 + 16 * z**3 + 3 * z) / 96
        third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
        return z + first / degrees + second / degrees**2 + third / degrees**3
    # The answer lies between the normal's quantile and Cauchy's.
    low, high = z, math.tan(math.pi * (p - 0.5)) + 1
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _central_share(middle, degrees) < 2 * p - 1 else (low, middle)
    return (low + high) / 2


def _central_share(t: float, degrees: int) -> float:
    """P(|T| <= t), which for whole degrees of freedom is a finite trigonometric series."""
    angle = math.atan(t / math.sqrt(degrees))
    is_odd = degrees % 2
    term, total = (math.cos(angle) if is_odd else 1.0), 0.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * total) if is_odd else math.sin(angle) * total
