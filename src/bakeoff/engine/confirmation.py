"""Further trials that tell a case that broke from one that was unlucky."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence

from bakeoff.analysis.case_matching import aligned
from bakeoff.analysis.diff import Diff
from bakeoff.analysis.regression import Regressions, Suspect
from bakeoff.analysis.snapshot import Snapshot
from bakeoff.analysis.stats.confirmation import judge_suspect
from bakeoff.analysis.summary import Summary
from bakeoff.core.attempt import Attempt
from bakeoff.core.change import Confirmation
from bakeoff.engine.attempt import make_attempt
from bakeoff.engine.context import RunContext
from bakeoff.engine.plan import Plan
from bakeoff.engine.scheduler import work_through
from bakeoff.gateway.calls import CallOrigin
from bakeoff.support.wording import counted
from bakeoff.targets.recorded import RecordedTarget

ENOUGH_CONFIRMED = 3
"""A build with this many confirmed suspects has failed, and more would only cost money."""

_MOST_ERRORS = 3

TryAgain = Callable[[Suspect, int], Awaitable[Attempt | None]]
"""Makes a suspect's nth further trial, counted from 1. It gives `None` if a replay lacks it."""


async def hold_to_baseline(baseline: Snapshot, summary: Summary, context: RunContext) -> None:
    """Compare the run with its baseline, confirm the suspects, and store the report.

    A replay follows the same rules as a live run, and finds its further trials in the recording.
    """
    gate, replay = context.plan.gate, context.gateway.replay
    diff = Diff(aligned(baseline, summary.snapshot), summary.snapshot, gate.score_tolerance)
    exact = _exact_arms(context.plan)
    regressions = Regressions(diff, exact, is_overall=gate.regression == "overall")
    trials = _FurtherTrials(context, regressions.suspects)
    found = await confirm(regressions, trials.make)
    report = regressions.report(found, trials.made, replay.name if replay else None)
    context.update_record(against_baseline=report)
    if unsettled := list(found.values()).count("error"):
        context.mark_incomplete(
            f"errors kept {counted(unsettled, 'suspected regression')} from being settled"
        )


def _exact_arms(plan: Plan) -> list[str]:
    """The arms whose first failure is believed, with no further trial."""
    if not plan.gate.confirm:
        return [arm.name for arm in plan.arms]
    recorded = [arm.name for arm in plan.arms if isinstance(arm.target, RecordedTarget)]
    checks = (check for item in plan.cases.items() for check in item.checks)
    return [] if recorded and any(check.calls_models for check in checks) else recorded


async def confirm(
    regressions: Regressions, try_again: TryAgain
) -> dict[tuple[str, str], Confirmation]:
    """Try each suspect again until its trials settle it. Returns the findings by arm and case.

    Each worker takes suspects in order, and stops at the first that it confirms. So the suspects
    that are examined are always those up to the third confirmed one, however long each call takes,
    and a replay asks for exactly the trials that the live run made.
    """
    suspects, sharing_budget = regressions.suspects, regressions.unlucky_cases
    found: dict[tuple[str, str], Confirmation] = {(s.arm, s.case): "unconfirmed" for s in suspects}

    async def examine_until_confirmed(waiting: Iterator[Suspect]) -> None:
        for suspect in waiting:
            finding = await _examine(suspect, try_again, sharing_budget)
            found[suspect.arm, suspect.case] = finding
            if finding == "confirmed":
                return

    queue = iter(suspects)
    await work_through([queue] * ENOUGH_CONFIRMED, examine_until_confirmed, ENOUGH_CONFIRMED)
    return found


async def _examine(suspect: Suspect, try_again: TryAgain, sharing_budget: int) -> Confirmation:
    failures = passes = errors = 0
    while errors < _MOST_ERRORS:
        attempt = await try_again(suspect, failures + passes + errors + 1)
        if attempt is None:
            return "unrecorded"
        if attempt.status == "error":
            errors += 1
            continue
        if suspect.did_well_in(attempt):
            passes += 1
        else:
            failures += 1
        if settled := judge_suspect(
            failures, passes, suspects=sharing_budget, baseline_passes=suspect.baseline_trials
        ):
            return settled
    return "error"


class _FurtherTrials:
    """Makes the further trials of one run's suspects, and counts them."""

    def __init__(self, context: RunContext, suspects: Sequence[Suspect]) -> None:
        self.made = 0
        self._context, plan = context, context.plan
        self._arms = {arm.name: arm for arm in plan.arms}
        cases = {suspect.case for suspect in suspects}
        items = plan.cases.items() if cases else ()
        self._items = {item.case.id: item for item in items if item.case.id in cases}
        self._replaying = asyncio.Lock()

    async def make(self, suspect: Suspect, number: int) -> Attempt | None:
        replay = self._context.gateway.replay
        if not (replay and replay.is_complete):
            attempt = await self._attempt(suspect, number)
        else:
            # Trials are replayed one at a time, so that a new miss is known to be this one's.
            async with self._replaying:
                misses = replay.misses
                attempt = await self._attempt(suspect, number)
                if replay.misses > misses:
                    replay.misses = misses  # The suspect fails the gate; the run is complete.
                    return None
        self.made += 1
        return attempt

    async def _attempt(self, suspect: Suspect, number: int) -> Attempt:
        context, item = self._context, self._items[suspect.case]
        # Numbering starts past the baseline's own trials, whose answers may be in the cache.
        trial = max(context.plan.trials, suspect.baseline_trials) + number
        origin = CallOrigin(suspect.arm, suspect.case, trial, former_case=item.former_id)
        context.progress.total += 1
        async with context.side_session(origin) as session:
            return await make_attempt(context.plan, self._arms[suspect.arm], item, session)
