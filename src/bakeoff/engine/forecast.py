"""Walks a plan as a run would, and calls nothing."""

from contextlib import suppress

from bakeoff.checks.answer import Answer
from bakeoff.checks.shown import show_values
from bakeoff.core.forecast import Estimate, Forecast
from bakeoff.core.outcome import CallError
from bakeoff.engine.plan import Arm, Plan, PlannedCase
from bakeoff.gateway.calls import CallOrigin
from bakeoff.gateway.forecast import Forecaster
from bakeoff.gateway.recording.replay import Replay
from bakeoff.gateway.session import CallSession
from bakeoff.store.cache import Cache


async def forecast(plan: Plan, cache: Cache | None, replay: Replay | None) -> Forecast:
    """What a run of `plan` would call and cost, given what the cache and a recording hold."""
    forecaster = Forecaster(cache, replay, is_batch=plan.selection.batch)
    for item in plan.cases.items() if not plan.selection.is_offline else ():
        for trial in range(1, plan.trials + 1):
            answers = {
                arm.name: await _dry_attempt(plan, arm, item, trial, forecaster)
                for arm in plan.arms
                if item.is_for(arm)
            }
            if plan.pairwise and not plan.selection.race:
                # Unless the suite names one, the reference is the best arm, which is not known yet.
                ranked = sorted(answers, key=lambda name: name != plan.record.reference_arm)
                reference, *others = (answers[name] for name in ranked)
                for answer in others:
                    if answer and reference:
                        session = answer.session.for_check("pairwise")
                        inputs = show_values(answer.inputs())
                        await plan.pairwise.duel(
                            item.case, inputs, answer.text, reference.text, session
                        )
    found = forecaster.arms()
    arms = {
        name: found.get(name) or Estimate(name, None, 0, 0, 0, 0, 0.0, 0.0) for name, _ in plan.arms
    }
    return Forecast(arms, forecaster.judges(), plan.max_cost_usd, plan.selection.batch)


async def _dry_attempt(
    plan: Plan, arm: Arm, item: PlannedCase, trial: int, forecaster: Forecaster
) -> Answer | None:
    session = CallSession(forecaster, CallOrigin(arm.name, item.case.id, trial), plan.find_model)
    try:
        outcome = await arm.target.run(item.case, session)
    except CallError:
        return None
    answer = Answer.to(item.case, outcome, session, lambda: plan.inputs(arm, item.case))
    for check in item.checks:
        if check.routes:
            with suppress(CallError):  # A made-up reply is no verdict.
                await check.score(answer, whole=not outcome.cached)
    return answer
