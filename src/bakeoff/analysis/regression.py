"""Holding a run to a baseline: what fails it outright, and what is only suspected."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.analysis.diff import GOT_WORSE, Diff, floors, weighed_overall
from bakeoff.analysis.overview import overview
from bakeoff.analysis.pairing import Difference, weigh
from bakeoff.analysis.setup_changes import flaky_before, missing_checks, setup_notes
from bakeoff.analysis.stats.paired import ALPHA
from bakeoff.analysis.units import signed, with_points
from bakeoff.core.attempt import Attempt
from bakeoff.core.change import BaselineReport, Change, Confirmation, count_in_words
from bakeoff.core.metric import PASS_RATE, Metric
from bakeoff.core.score import ROUNDING
from bakeoff.support.wording import counted

# These p-values are two-sided, and only a fall fails, so chance alone fails half as many builds.
# The drift test shares the gate's 1% of false alarms with confirmation, which needs most of it.
_DRIFT_P = 0.002
_OVERALL_P = 0.02

# With fewer cases, the test over cases can hardly reach those p-values.
_FEW_CASES = 10

# A case that passed no more than this share of the run's trials may have passed them by luck.
_LUCKY_SHARE = 1 / 3

Confirmations = Mapping[tuple[str, str], Confirmation]
"""What further trials showed of each suspect, by arm and case."""


class Suspect(NamedTuple):
    """A case that was steady in the baseline, and that this run's trials found worse."""

    arm: str
    case: str
    baseline_trials: int
    floors: Mapping[str, float] | None
    """For a score drop, what each fallen check must reach. `None` for a break."""

    def did_well_in(self, attempt: Attempt) -> bool:
        """Whether a further trial did as well as the baseline."""
        if self.floors is None:
            return attempt.status == "pass"
        return all(score.value >= self.floors.get(score.check, 0) for score in attempt.scores)


class Regressions:
    """How a run is worse than its baseline.

    `exact_arms` answer the same way every time, so any change in them is real. With `is_overall`,
    no worse case counts by itself, and so none is a suspect.
    """

    def __init__(
        self, diff: Diff, exact_arms: Collection[str], *, is_overall: bool = False
    ) -> None:
        self._diff, self._is_overall = diff, is_overall
        self._live = {
            pair.after.record.name: pair
            for pair in diff.pairs
            if pair.after.record.name not in exact_arms
        }
        self._worse = [
            change
            for change in diff.changes
            if change.kind in GOT_WORSE and change.arm in self._live and not is_overall
        ]
        self.suspects = [suspect for change in self._worse if (suspect := self._suspect(change))]

    @property
    def unlucky_cases(self) -> int:
        """How many suspects share the false-alarm budget.

        A run of several trials has fewer suspects, but less reliable ones. So this is at least the
        number that a single trial would be expected to give.
        """
        tallies = (self._live[c.arm].after.results[c.case].overall for c in self._worse)
        return max(len(self.suspects), round(sum(1 - t.passes / t.trials for t in tallies)))

    def _suspect(self, change: Change) -> Suspect | None:
        before, after = (arm.results[change.case] for arm in self._live[change.arm])
        if change.kind != "score_dropped":
            is_broken = after.overall.passes / after.overall.trials <= _LUCKY_SHARE
            return (
                Suspect(change.arm, change.case, before.overall.trials, None) if is_broken else None
            )
        least = floors(before, self._diff.tolerance)
        fallen = {
            name: least[name] for name, tally in after.checks if tally.highest < least.get(name, 0)
        }
        return Suspect(change.arm, change.case, before.overall.trials, fallen) if fallen else None

    def report(
        self, confirmations: Confirmations, further_calls: int, recording: str | None = None
    ) -> BaselineReport:
        """The findings, once the suspects are settled. `recording` is the file being replayed."""
        diff = self._diff
        changes = [each for each in diff.changes if each.kind != "missing" or each.is_regression]
        if self._is_overall:
            changes = weighed_overall(changes)
            falls, remarks = self._overall()
        else:
            changes = [self._weighed(change, confirmations) for change in changes]
            falls, remarks = list(self._drifts()), list(self._unwatched_metric())
        failures = [*count_in_words(changes), *missing_checks(diff.before, diff.after), *falls]
        if untried := list(confirmations.values()).count("unconfirmed"):
            failures.append(f"{counted(untried, 'more case')} got worse, without being tried again")
        if unrecorded := list(confirmations.values()).count("unrecorded"):
            failures.append(
                f"{counted(unrecorded, 'case')} could not be tried again from {recording}. To tell "
                f"a break from bad luck, run with --replay {recording} --record {recording}"
            )
        if not failures and not self._has_evidence():
            failures.append("no case of this run can be compared with it")
        flaky = [
            f"{pair.after.record.name}: {said}"
            for pair in diff.pairs
            for said in flaky_before(pair)
        ]
        trials = (
            result.overall.trials
            for arm in diff.before.arms.values()
            for result in arm.results.values()
        )
        return BaselineReport(
            file=diff.before.name,
            trials=max(trials, default=0),
            changes=tuple(changes),
            notes=(*setup_notes(diff), *flaky, *remarks),
            failures=tuple(f"against the baseline, {said}" for said in failures),
            further_calls=further_calls,
            overview=overview(diff),
        )

    def _has_evidence(self) -> bool:
        diff, metric = self._diff, self._diff.after.metric
        if PASS_RATE.name not in diff.after.metrics:
            return metric is not None and self._can_compare(metric)
        return any(case in old.results for old, new in diff.pairs for case in new.results)

    def _can_compare(self, metric: Metric) -> bool:
        return any(len(self._diff.pair(arms, metric)) for arms in self._diff.pairs)

    def _unwatched_metric(self) -> Iterator[str]:
        metric = self._diff.after.metric
        if metric and not metric.is_from_checks and not self._can_compare(metric):
            yield f"the baseline has no {metric.title} to compare with. Make it again to add that"

    def _weighed(self, change: Change, confirmations: Confirmations) -> Change:
        """A worse result counts once further trials confirm it, or if a replay has none."""
        if change.arm not in self._live or change.kind not in GOT_WORSE:
            return change
        found = confirmations.get((change.arm, change.case))
        if found is None and change.kind == "score_dropped":
            found = "cleared"  # Another trial of this run did as well as the baseline.
        return replace(
            change, confirmation=found, is_regression=found in ("confirmed", "unrecorded")
        )

    def _drifts(self) -> Iterator[str]:
        """Falls too thin and wide for any one case to show, and falls that no check can see."""
        diff, metric = self._diff, self._diff.after.metric
        watched = [(arms, PASS_RATE) for arms in self._live.values()]
        if metric and metric != PASS_RATE:
            unseen = self._live.values() if metric.is_from_checks else diff.pairs
            watched += [(arms, metric) for arms in unseen]
        tests = weigh([diff.pair(*each) for each in watched], margin=diff.after.margin)
        for (_, each), test in zip(watched, tests, strict=True):
            is_allowed = each == metric and test.within_margin
            if test.verdict == "worse" and test.p_value <= _DRIFT_P and not is_allowed:
                yield f"{test.a} drifted by {_move(test, each)} (p={test.p_value:.2g})"

    def _overall(self) -> tuple[list[str], list[str]]:
        """The arms that fail for being worse overall, and notes on those that fell and do not."""
        diff, margin = self._diff, self._diff.after.margin
        metric = diff.after.metric
        pairs = [diff.pair(arms, metric) for arms in diff.pairs] if metric else []
        if not metric or not any(map(len, pairs)):
            return ["no case was scored on the metric both there and in this run"], []
        failures, notes = [], []
        for test in weigh(pairs, margin=margin):
            loss = -metric.sign * (test.difference or 0)
            if loss <= 0:
                continue
            p_value, is_live = test.p_value, test.a in self._live
            if test.on_these_cases and test.pairs < _FEW_CASES:
                p_value = test.on_these_cases.p_value
            said = f"{test.a} is worse overall, by {_move(test, metric)}"
            if margin is not None and not is_live:
                if loss > margin * (1 + ROUNDING):
                    failures.append(f"{said}, which is more than the margin")
            elif p_value > (_OVERALL_P if is_live else ALPHA):
                moved = f"{test.a} moved by {_move(test, metric)}"
                notes.append(f"{moved}, which may be chance (p={p_value:.2g})")
            elif not test.within_margin:
                failures.append(f"{said} (p={p_value:.2g})")
        return failures, notes


def _move(test: Difference, metric: Metric) -> str:
    moved = with_points(metric.unit, signed(metric.unit, test.difference))
    return moved if metric == PASS_RATE else f"{moved} in {metric.title}"
