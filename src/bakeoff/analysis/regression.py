"""Holding a run to a baseline: what fails it outright, and what is only suspected."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.analysis.diff import Diff, floors
from bakeoff.analysis.pairing import Pair, weigh
from bakeoff.analysis.results import overall_tallies
from bakeoff.analysis.setup_changes import (
    arm_changes,
    flaky_before,
    missing_checks,
    scoring_changes,
)
from bakeoff.core.attempt import Attempt
from bakeoff.core.change import BaselineReport, Change, Confirmation, count_in_words
from bakeoff.support.wording import counted, points

_DRIFT_P = 0.01

Confirmations = Mapping[tuple[str, str], Confirmation]
"""What further trials showed of each suspect, by arm and case."""


class Suspect(NamedTuple):
    """A case that was steady in the baseline, and that every trial of this run found worse."""

    arm: str
    case: str
    baseline_trials: int
    floors: Mapping[str, float] | None
    """For a score drop, what each fallen check must reach. `None` for a break."""

    def is_cleared_by(self, attempt: Attempt) -> bool:
        if self.floors is None:
            return attempt.status == "pass"
        return all(score.value >= self.floors.get(score.check, 0) for score in attempt.scores)


class Regressions:
    """`exact_arms` answer the same way every time, so any change in them is real."""

    def __init__(self, diff: Diff, exact_arms: Collection[str]) -> None:
        self._diff = diff
        self._live = {
            pair.after.record.name: pair
            for pair in diff.pairs
            if pair.after.record.name not in exact_arms
        }
        self.suspects = [suspect for change in diff.changes if (suspect := self._suspect(change))]

    def _suspect(self, change: Change) -> Suspect | None:
        if change.arm not in self._live or change.kind not in ("broken", "score_dropped"):
            return None
        before, after = (arm.results[change.case] for arm in self._live[change.arm])
        if change.kind == "broken":
            return Suspect(change.arm, change.case, before.overall.trials, None)
        least = floors(before, self._diff.tolerance)
        fallen = {
            name: least[name] for name, tally in after.checks if tally.highest < least.get(name, 0)
        }
        return Suspect(change.arm, change.case, before.overall.trials, fallen) if fallen else None

    def report(self, confirmations: Confirmations, further_calls: int) -> BaselineReport:
        diff = self._diff
        was_run = [each for each in diff.changes if each.kind != "missing" or each.is_regression]
        changes = tuple(self._weighed(change, confirmations) for change in was_run)
        failures = [
            *count_in_words(changes),
            *missing_checks(diff.before, diff.after),
            *self._drifts(),
        ]
        if untried := list(confirmations.values()).count("unconfirmed"):
            failures.append(f"{counted(untried, 'more case')} got worse, without being tried again")
        notes = [
            f"{pair.after.record.name}: {said}"
            for pair in diff.pairs
            for said in (*arm_changes(pair), *flaky_before(pair))
        ]
        trials = (
            result.overall.trials
            for arm in diff.before.arms.values()
            for result in arm.results.values()
        )
        return BaselineReport(
            file=diff.before.name,
            trials=max(trials, default=0),
            changes=changes,
            notes=(*scoring_changes(diff.before, diff.after), *notes),
            failures=tuple(f"against the baseline, {said}" for said in failures),
            further_calls=further_calls,
        )

    def _weighed(self, change: Change, confirmations: Confirmations) -> Change:
        """On a live arm, a worse result counts only once further trials confirm it."""
        if change.arm not in self._live or change.kind not in (
            "broken",
            "score_dropped",
            "newly_flaky",
        ):
            return change
        if change.kind == "newly_flaky":
            return replace(change, is_regression=False)
        # A drop in only some of this run's trials was never a suspect: the others cleared it.
        found = confirmations.get((change.arm, change.case), "cleared")
        return replace(change, confirmation=found, is_regression=found == "confirmed")

    def _drifts(self) -> Iterator[str]:
        for name, (before, after) in self._live.items():
            pair = Pair(name, name, overall_tallies(after.results), overall_tallies(before.results))
            [drift] = weigh([pair], self._diff.after.clusters())
            if drift.verdict == "worse" and drift.p_value <= _DRIFT_P:
                yield f"{name} drifted by {points(drift.difference)} points (p={drift.p_value:.2g})"
