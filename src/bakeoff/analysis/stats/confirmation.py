"""How much evidence it takes to say that a noisy case really broke.

Further trials weigh two accounts of a suspect against each other: that it broke, and now passes
one time in ten; or that nothing changed, and its failure was bad luck. docs/statistics.md gives
the method.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from typing import Literal

FALSE_ALARM_BUDGET = 0.005

_BROKEN_PASS_RATE = 0.1
_CLEARED_AT = -2.5
_MOST_TRIALS = 100


def judge_suspect(
    failures: int, passes: int, *, suspects: int, baseline_passes: int
) -> Literal["confirmed", "cleared"] | None:
    """What a suspect's further trials show so far, or `None` if it needs another."""
    threshold = _threshold(suspects, baseline_passes)
    if threshold is None:
        if passes:
            return "cleared"
        return "confirmed" if failures >= failures_to_confirm(suspects, baseline_passes) else None
    evidence = _evidence(failures, passes, baseline_passes)
    if evidence >= threshold:
        return "confirmed"
    return "cleared" if evidence <= _CLEARED_AT or failures + passes >= _MOST_TRIALS else None


@cache
def failures_to_confirm(suspects: int, baseline_passes: int) -> int:
    """How many further failures in a row confirm a suspect when no lucky pass can be allowed.

    With every pass probability equally likely beforehand, after b passes and j + 1 failures the
    chance of one more failure is (j + 2) / (j + b + 3).
    """
    risk, failures = float(suspects), 0
    while risk > FALSE_ALARM_BUDGET * (1 + 1e-12):
        risk *= (failures + 2) / (failures + baseline_passes + 3)
        failures += 1
    return failures


@cache
def _evidence(failures: int, passes: int, baseline_passes: int) -> float:
    """The log of how much likelier these trials are if the case broke than if nothing changed."""
    broken = failures * math.log(1 - _BROKEN_PASS_RATE) + passes * math.log(_BROKEN_PASS_RATE)
    before = baseline_passes + 1
    return broken - _log_beta(before + passes, 2 + failures) + _log_beta(before, 2)


def _log_beta(a: int, b: int) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@cache
def _threshold(suspects: int, baseline_passes: int) -> float | None:
    """The least evidence that keeps false alarms within budget.

    It is `None` where even a case that fails every trial could not reach it, as with a baseline of
    one trial.
    """
    most = max(_evidence(failures, 0, baseline_passes) for failures in range(_MOST_TRIALS + 1))
    reachable = sorted(
        evidence
        for trials in range(1, _MOST_TRIALS + 1)
        for passes in range(trials + 1)
        if 0 < (evidence := _evidence(trials - passes, passes, baseline_passes)) <= most
    )

    def is_enough(threshold: float) -> bool:
        return suspects * _false_alarm_chance(threshold, baseline_passes) <= FALSE_ALARM_BUDGET

    place = bisect_left(reachable, True, key=is_enough)
    return reachable[place] if place < len(reachable) else None


def _false_alarm_chance(threshold: float, baseline_passes: int) -> float:
    """The chance that an unchanged suspect is confirmed, over every way its trials could go."""
    confirmed, undecided = 0.0, {(0, 0): 1.0}
    for trials in range(_MOST_TRIALS):
        reached: defaultdict[tuple[int, int], float] = defaultdict(float)
        for (failures, passes), chance in undecided.items():
            fails = (failures + 2) / (trials + baseline_passes + 3)
            reached[failures + 1, passes] += chance * fails
            reached[failures, passes + 1] += chance * (1 - fails)
        undecided = {}
        for counts, chance in reached.items():
            evidence = _evidence(*counts, baseline_passes)
            if evidence >= threshold:
                confirmed += chance
            elif evidence > _CLEARED_AT:
                undecided[counts] = chance
    return confirmed
