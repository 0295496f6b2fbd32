"""A judge's verdicts against known labels."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from bakeoff.analysis.stats.estimates import Interval, around
from bakeoff.analysis.stats.student import Z

Table = Mapping[tuple[Hashable, Hashable], float]
"""The weight of each (label, verdict)."""


class Ratio(NamedTuple):
    """A part of a whole. Its value is unknown if the whole is empty."""

    part: float
    whole: float

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None


def accuracy(table: Table) -> Ratio:
    return Ratio(
        sum(n for (label, verdict), n in table.items() if label == verdict), sum(table.values())
    )


def recall(table: Table, of: Hashable) -> Ratio:
    """The true positive rate if `of` is "pass", and the true negative rate if it is "fail"."""
    return Ratio(table.get((of, of), 0), sum(n for (label, _), n in table.items() if label == of))


def kappa(table: Table) -> float | None:
    """Cohen's kappa: agreement beyond what the two sides' habits would give by chance."""
    agreed, total = accuracy(table)
    chance = sum(
        n * m
        for (label, _), n in table.items()
        for (_, verdict), m in table.items()
        if label == verdict
    )
    return (agreed * total - chance) / (total**2 - chance) if total**2 - chance > 1e-9 else None


class Stratum(NamedTuple):
    """A part of the answers, such as those with one verdict, and the labels drawn from it."""

    judged: float
    labelled: int
    labelled_pass: int


def corrected_rate(strata: Sequence[Stratum]) -> tuple[float, Interval] | None:
    """The pass rate that labelling every case would give. `None` if a stratum has no label."""
    strata = [each for each in strata if each.judged]
    if not strata or not all(each.labelled for each in strata):
        return None
    total = sum(each.judged for each in strata)
    weights = [each.judged / total for each in strata]
    padded = [(each.labelled_pass + 1) / (each.labelled + 2) for each in strata]
    rate = centre = variance = 0.0
    for stratum, weight, share in zip(strata, weights, padded, strict=True):
        rate += weight * stratum.labelled_pass / stratum.labelled
        centre += weight * share
        variance += weight**2 * share * (1 - share) / (stratum.labelled + 2)
    # The sizes of the strata are themselves a sample, of the cases that there could have been.
    variance += sum(w * (q - centre) ** 2 for w, q in zip(weights, padded, strict=True)) / total
    return rate, around(rate, centre, Z * math.sqrt(variance), (0, 1))


def stratified_difference(
    strata: Sequence[tuple[float, Sequence[int]]],
) -> tuple[float, Interval, float]:
    """Estimate a paired difference from a stratified sample, with its 95% range and p-value.

    Each stratum has its size and its differences, which are -1, 0 or 1. As in Bonett and Price's
    interval, each is padded with a win and a loss. Without that, a large stratum in which a small
    sample happened to show no difference would count as certain.
    """
    total = sum(size for size, _ in strata)
    estimate = centre = variance = 0.0
    for size, differences in strata:
        weight, padded = size / total, len(differences) + 2
        mean = sum(differences) / padded
        estimate += weight * sum(differences) / len(differences)
        centre += weight * mean
        variance += weight**2 * ((sum(map(abs, differences)) + 2) / padded - mean**2) / padded
    interval = around(estimate, centre, Z * math.sqrt(variance), (-1, 1))
    return estimate, interval, math.erfc(abs(centre) / math.sqrt(2 * variance))
