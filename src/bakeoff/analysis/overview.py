"""A run against a baseline at a glance: each arm's main figures, and the edits behind them."""

from collections.abc import Callable, Iterator, Sequence
from difflib import unified_diff
from statistics import median

from bakeoff.analysis.diff import ArmPair, Diff
from bakeoff.analysis.pairing import Difference, finding, weigh
from bakeoff.analysis.setup_changes import setup_notes
from bakeoff.analysis.stats.estimates import mean
from bakeoff.core.change import ArmShift, ChangeOverview, Edit, Shift
from bakeoff.core.metric import COST, LATENCY, PASS_RATE, Metric

NOISE_MS = 5
"""Shorter times, and smaller changes in time, come from this machine and not from the target."""


def overview(diff: Diff) -> ChangeOverview:
    metric = diff.after.metric
    tests = weigh([diff.pair(arms, metric or PASS_RATE) for arms in diff.pairs])
    arms = tuple(map(_arm_shift, diff.pairs, tests))
    return ChangeOverview(metric, arms, tuple(setup_notes(diff)), tuple(_edits(diff)))


def _arm_shift(arms: ArmPair, test: Difference) -> ArmShift:
    return ArmShift(
        arm=arms.after.record.name,
        cases=test.pairs,
        metric=Shift(test.b_mean, test.a_mean),
        finding=finding(test) if test.wins or test.losses else None,
        cost_per_attempt_usd=_rough_shift(arms, COST, mean),
        latency_ms=_rough_shift(arms, LATENCY, median),
    )


def _rough_shift(
    arms: ArmPair, metric: Metric, average: Callable[[Sequence[float]], float]
) -> Shift:
    """The averages on the shared cases. If the baseline has none, the run's own average alone."""
    before, after = (arm.rough_values(metric) for arm in arms)
    if shared := [case for case in after if case in before]:
        return Shift(*(average([mean(side[case]) for case in shared]) for side in (before, after)))
    return Shift(None, average([mean(trials) for trials in after.values()]) if after else None)


def _edits(diff: Diff) -> Iterator[Edit]:
    before, after = diff.before.definitions, diff.after.definitions
    keys = [(old.record.definition_key, new.record.definition_key) for old, new in diff.pairs]
    keys += [(key, key) for key in after if key.startswith("check ")]
    for old_key, new_key in dict.fromkeys(keys):
        if old_key in before and new_key in after:
            old, new = before[old_key].split("\n"), after[new_key].split("\n")
            # The first three lines name two files and the place of the first change.
            if lines := list(unified_diff(old, new, lineterm="", n=2))[3:]:
                yield Edit(new_key, tuple(lines))
