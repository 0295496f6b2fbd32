"""Further trials that tell a case that broke from one that was unlucky."""

from collections.abc import Awaitable, Callable

from bakeoff.analysis.case_matching import match_cases
from bakeoff.analysis.diff import Diff
from bakeoff.analysis.regression import Regressions, Suspect
from bakeoff.analysis.snapshot import Snapshot
from bakeoff.analysis.stats.confirmation import judge_suspect
from bakeoff.analysis.summary import Summary
from bakeoff.core.attempt import Attempt
from bakeoff.core.change import Confirmation
from bakeoff.engine.attempt import make_attempt
from bakeoff.engine.context import RunContext
from bakeoff.engine.scheduler import work_through
from bakeoff.gateway.calls import CallOrigin
from bakeoff.support.wording import counted
from bakeoff.targets.recorded import RecordedTarget

ENOUGH_CONFIRMED = 3
_MOST_ERRORS = 3

TryAgain = Callable[[Suspect, int], Awaitable[Attempt]]
"""Makes a suspect's nth further trial, counted from 1."""


async def confirm(
    regressions: Regressions, try_again: TryAgain
) -> dict[tuple[str, str], Confirmation]:
    """Try each suspect again until its trials settle it. Returns the findings by arm and case."""
    suspects, sharing_budget = regressions.suspects, regressions.unlucky_cases
    found: dict[tuple[str, str], Confirmation] = {(s.arm, s.case): "unconfirmed" for s in suspects}
    confirmed = 0

    async def examine(suspect: Suspect) -> None:
        nonlocal confirmed
        failures = passes = errors = 0
        key = suspect.arm, suspect.case
        while found[key] == "unconfirmed" and confirmed < ENOUGH_CONFIRMED:
            attempt = await try_again(suspect, failures + passes + errors + 1)
            if attempt.status == "error":
                errors += 1
                found[key] = "error" if errors == _MOST_ERRORS else "unconfirmed"
                continue
            if suspect.did_well_in(attempt):
                passes += 1
            else:
                failures += 1
            settled = judge_suspect(
                failures, passes, suspects=sharing_budget, baseline_passes=suspect.baseline_trials
            )
            found[key] = settled or "unconfirmed"
            confirmed += settled == "confirmed"

    # More at once would pay, in a broken build, for confirmations beyond those that are needed.
    await work_through(suspects, examine, ENOUGH_CONFIRMED)
    return found


async def hold_to_baseline(baseline: Snapshot, summary: Summary, context: RunContext) -> None:
    """Compare the run with its baseline, confirm the suspects, and store the report."""
    plan = context.plan
    arms = {arm.name: arm for arm in plan.arms}
    is_judged = any(check.calls_models for item in plan.cases.items() for check in item.checks)
    exact = [
        name
        for name, target in plan.arms
        if plan.selection.replay
        or not plan.gate.confirm
        or (isinstance(target, RecordedTarget) and not is_judged)
    ]
    baseline = baseline.renamed(match_cases(baseline.cases, summary.snapshot.cases))
    diff = Diff(baseline, summary.snapshot, plan.gate.score_tolerance)
    regressions = Regressions(diff, exact, is_overall=plan.gate.regression == "overall")
    suspected = {suspect.case for suspect in regressions.suspects}
    items = {item.case.id: item for item in plan.cases.items() if item.case.id in suspected}
    made = context.progress.total

    async def try_again(suspect: Suspect, number: int) -> Attempt:
        # Numbering starts past the baseline's own trials, whose answers may be in the cache.
        trial = max(plan.trials, suspect.baseline_trials) + number
        context.progress.total += 1
        async with context.side_session(CallOrigin(suspect.arm, suspect.case, trial)) as session:
            return await make_attempt(plan, arms[suspect.arm], items[suspect.case], session)

    found = await confirm(regressions, try_again)
    context.update_record(against_baseline=regressions.report(found, context.progress.total - made))
    if unsettled := list(found.values()).count("error"):
        context.mark_incomplete(
            f"errors kept {counted(unsettled, 'suspected regression')} from being settled"
        )
