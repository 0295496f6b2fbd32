"""What changed between two runs, case by case. The gate and `compare` both start from this."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.analysis.pairing import Pair
from bakeoff.analysis.results import CaseResult, Values
from bakeoff.analysis.snapshot import ArmSnapshot, Snapshot, edited_fields
from bakeoff.core.change import Change, ChangeKind
from bakeoff.core.metric import PASS_RATE, Metric
from bakeoff.core.run import ArmRecord
from bakeoff.core.score import ROUNDING
from bakeoff.support.jsondata import digest

GOT_WORSE: tuple[ChangeKind, ...] = ("broken", "score_dropped", "newly_flaky")


class ArmPair(NamedTuple):
    """An arm in the earlier run, and what it became in the later one."""

    before: ArmSnapshot
    after: ArmSnapshot


class Diff:
    """Two runs with their arms matched up, and the cases that changed between them."""

    def __init__(self, before: Snapshot, after: Snapshot, tolerance: float) -> None:
        self.before, self.after, self.tolerance = before, after, tolerance
        self._clusters = after.clusters()
        partners = _partners(before.arms, after.arms)
        self.pairs = [
            ArmPair(before.arms[partners[name]], arm)
            for name, arm in after.arms.items()
            if name in partners
        ]
        self.changes: list[Change] = []
        for name, arm in after.arms.items():
            if name in partners:
                self.changes += self._changes(
                    name, before.arms[partners[name]].results, arm.results
                )
            else:
                self.changes += _of_whole_arm(self._changes(name, {}, arm.results))
        for name, arm in before.arms.items():
            if name not in partners.values():
                self.changes += _of_whole_arm(self._changes(name, arm.results, {}))

    def pair(self, arms: ArmPair, metric: Metric) -> Pair:
        """An arm's later values of a metric against its earlier ones."""
        if metric.kind == "preference":
            is_reference = arms.after.record.name == self.after.pairwise_reference
            if is_reference or self.reference_changes():
                return self._pair(arms, metric, {}, {})
        return self._pair(arms, metric, arms.after.values(metric), arms.before.values(metric))

    def check_passes(self, arms: ArmPair, check: str) -> Pair:
        """An arm's later pass rate on one check against its earlier one."""
        before, after = (arm.arm_values.passes_of(check) for arm in arms)
        return self._pair(arms, PASS_RATE, after, before)

    def _pair(self, arms: ArmPair, metric: Metric, after: Values, before: Values) -> Pair:
        names = arms.after.record.name, arms.before.record.name
        is_repeated = arms.before.is_recorded or arms.after.is_recorded
        return Pair(metric, *names, after, before, self._clusters, is_repeated=is_repeated)

    def reference_changes(self) -> list[str]:
        """Preferences can only be compared if the judge held the arms against the same one."""
        old, new = self.before.pairwise_reference, self.after.pairwise_reference
        matched = [(arms.before.record.name, arms.after.record.name) for arms in self.pairs]
        if old is None or new is None or (old, new) in matched:
            return []
        return [f"the pairwise judge's reference changed from {old} to {new} (set `reference_arm`)"]

    def _changes(
        self, arm: str, old: Mapping[str, CaseResult], new: Mapping[str, CaseResult]
    ) -> Iterator[Change]:
        for case, result in new.items():
            if case not in old:
                yield Change(arm, case, "added", standing(result))
                continue
            if edits := edited_fields(self.before.cases[case], self.after.cases[case]):
                yield Change(arm, case, "edited", f"{', '.join(edits)} changed")
            found = old[case] != result and _judge(old[case], result, self.tolerance)
            if found and not (edits and found[0] == "fixed"):  # An easier question is no repair.
                was, now = old[case].overall, result.overall
                shift = round(now.mean - was.mean, 9) if was.trials and now.trials else None
                yield Change(arm, case, *found, score_change=shift)
        is_arm_left_out = arm in self.after.left_out_arms and not new
        for case, result in old.items():
            if case in new:
                continue
            if is_arm_left_out or case in self.after.left_out_cases:
                yield Change(arm, case, "missing", "this run left it out")
            else:
                yield Change(
                    arm, case, "missing", f"before, it {standing(result)}", is_regression=True
                )


def _of_whole_arm(changes: Iterable[Change]) -> list[Change]:
    return [replace(change, is_whole_arm=True) for change in changes]


def weighed_overall(changes: Iterable[Change]) -> list[Change]:
    """The changes under `regression: overall`, where no worse result counts by itself."""
    return [replace(c, is_regression=False) if c.kind in GOT_WORSE else c for c in changes]


def _partners(
    before: Mapping[str, ArmSnapshot], after: Mapping[str, ArmSnapshot]
) -> dict[str, str]:
    """Each arm's earlier name.

    Arms match by name, then by their whole content, and then by a model or prompt that only one arm
    on each side has.
    """
    old, new = dict(before), dict(after)
    partners = {}
    keys: list[Callable[[ArmRecord], object]] = [
        lambda arm: arm.name,
        _content,
        lambda arm: arm.model and (arm.model, arm.prompt),
        lambda arm: arm.model and arm.fingerprint and (arm.model, arm.fingerprint),
        lambda arm: arm.model,
        lambda arm: arm.prompt,
        lambda arm: arm.fingerprint,
        lambda arm: len(before) == len(after) == 1,
    ]
    for key in keys:
        groups: defaultdict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, arms in enumerate((old, new)):
            for name, arm in arms.items():
                groups[key(arm.record)][side].append(name)
        for shared, (olds, news) in groups.items():
            if shared and len(olds) == len(news) == 1:
                partners[news[0]] = olds[0]
                del old[olds[0]], new[news[0]]
    return partners


def _content(arm: ArmRecord) -> object:
    """All that makes an arm what it is, without any name. `None` if that is not known."""
    return (arm.model, arm.fingerprint, digest(arm.settings)) if arm.fingerprint else None


def _judge(
    before: CaseResult, after: CaseResult, tolerance: float
) -> tuple[ChangeKind, str, bool] | None:
    """The kind of change, its detail, and whether it is a regression, if the case changed."""
    old, new = before.overall, after.overall
    was, now = f"before, it {standing(before)}", f"now it {standing(after)}"
    if not new.trials:
        return ("new_error", was, old.always_passes) if old.trials else None
    if not old.trials:
        return "recovered", now, False
    if old.is_flaky:
        # A flaky case is never a regression, and passing fewer trials than before proves nothing.
        return ("fixed", was, False) if new.always_passes and new.trials >= old.trials else None
    if old.always_fails and new.always_passes:
        return "fixed", was, False
    if old.always_passes and not new.always_passes:
        failing = ", ".join(name for name, tally in after.checks if not tally.always_passes)
        if new.is_flaky:
            return "newly_flaky", f"{now}, failing {failing}", True
        return "broken", f"now fails {failing}", True
    lowest, least = {name: tally.lowest for name, tally in before.checks}, floors(before, tolerance)
    drops = [
        f"{name} from {lowest[name]:.3g} to {tally.lowest:.3g}"
        for name, tally in after.checks
        if tally.lowest < least.get(name, 0)
    ]
    return ("score_dropped", ", ".join(drops), True) if drops else None


def floors(before: CaseResult, tolerance: float) -> dict[str, float]:
    """For each check, the score under which it has dropped."""
    return {name: tally.lowest - tolerance - 2 * ROUNDING for name, tally in before.checks}


def standing(result: CaseResult) -> str:
    """How a case ended, in words that can follow "it"."""
    tally = result.overall
    if tally.trials > 1:
        return f"passed {tally.passes} of {tally.trials}"
    if tally.trials:
        return "passed" if tally.passes else "failed"
    return "ended in an error"
