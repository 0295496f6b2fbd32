"""Makes one attempt in two steps: the target produces an outcome, and the checks score it.

Whatever breaks in either step becomes that attempt's error, and the run goes on.
"""

import math
from collections.abc import Awaitable, Sequence
from typing import Any

from bakeoff.checks.answer import Answer
from bakeoff.checks.check import Check
from bakeoff.core.attempt import Attempt, ErrorSource, MeasureValue, attempt_fields
from bakeoff.core.case import Case
from bakeoff.core.identity import score_recording_key
from bakeoff.core.message import Event
from bakeoff.core.outcome import CallError, Outcome, added_up
from bakeoff.core.run import TRIGGER_CHECK
from bakeoff.core.score import ROUNDING, Score
from bakeoff.engine.plan import Arm, Plan, PlannedCase
from bakeoff.gateway.session import CallSession, add_costs
from bakeoff.support.errors import describe
from bakeoff.support.privacy import scrub, without_paths
from bakeoff.support.wording import clip
from bakeoff.targets.user import SIMULATED_USER

Fields = dict[str, Any]
"""Some of the fields of an `Attempt`, by name."""

_UNFINISHED: dict[str | None, str] = {
    "max_turns": "it was still calling tools when `max_turns` ran out",
    "max_cost": "it was still working when its `max_cost_usd` ran out",
    "timeout": "it was still working when its `timeout` ran out",
    "malformed": "its tool call or JSON was malformed, and the vendor rejected it",
}


async def make_attempt(plan: Plan, arm: Arm, item: PlannedCase, session: CallSession) -> Attempt:
    """Produce an outcome and score it. It raises only what must stop the whole run."""
    try:
        outcome = await plan.executor.run(arm.target, item.case, session)
    except CallError as error:
        return _as_attempt(item.case, session, _failed_call(error, arm, session))
    except Exception as error:
        return _as_attempt(item.case, session, _error("internal", describe(error)))
    return await score_outcome(plan, arm, item, outcome, session)


async def score_outcome(
    plan: Plan, arm: Arm, item: PlannedCase, outcome: Outcome, session: CallSession
) -> Attempt:
    """Apply a case's checks and the suite's measures to an outcome, be it new or stored."""
    # Whether a skill fired is known however the agent ended, and a cap keeps such trials cheap.
    if outcome.finish in _UNFINISHED and plan.record.checks != {TRIGGER_CHECK: "used_skill"}:
        unfinished = Score(False, 0, _UNFINISHED[outcome.finish], check="finished")
        verdict: Fields = {"status": "fail", "score": 0.0, "scores": (unfinished,)}
    else:
        answer = Answer.to(item.case, outcome, session, lambda: plan.inputs(arm, item.case))
        verdict = await _apply_checks(plan, item, answer)
        if plan.measures and verdict["status"] != "error":
            verdict |= await _take_measures(plan, answer)
    return _as_attempt(item.case, session, attempt_fields(outcome) | verdict)


async def _apply_checks(plan: Plan, item: PlannedCase, answer: Answer) -> Fields:
    scores, errors = [], {}
    for check in item.checks:
        try:
            scores.append(await _apply_check(plan, check, answer))
        except Exception as error:
            errors[check] = str(error) if isinstance(error, CallError) else describe(error)
    if errors:
        message = "; ".join(f"check `{check.name}`: {cause}" for check, cause in errors.items())
        source: ErrorSource = "judge" if next(iter(errors)).routes else "check"
        return {"scores": tuple(scores), **_error(source, message)}
    mean = _weighted_mean(scores, item.checks)
    pass_score = item.case.pass_score
    if pass_score is None:
        pass_score = plan.record.scoring.pass_score
    passed = all(score.passed for score in scores) or (
        pass_score is not None and mean >= pass_score - ROUNDING
    )
    return {"status": "pass" if passed else "fail", "score": mean, "scores": tuple(scores)}


def _apply_check(plan: Plan, check: Check, answer: Answer) -> Awaitable[Score]:
    recorded, origin = answer.session.recorded_scores, answer.session.origin
    if not (recorded and recorded.applies_to(origin)):
        return plan.executor.score(check, answer)
    code = check.function.files if check.function else ()
    key = score_recording_key(check.spec, code, answer.case.values, scrub(answer.text))
    return recorded.score(
        origin,
        key,
        lambda: plan.executor.score(check, answer),
        may_seek_secrets=check.may_forbid_text,
    )


async def _take_measures(plan: Plan, answer: Answer) -> Fields:
    values: dict[str, MeasureValue | None] = {}
    for measure in plan.measures:
        values.update(await plan.executor.take(measure, answer))
    return {
        "measures": {name: value for name, value in values.items() if value is not None},
        "broken_measures": tuple(name for name, value in values.items() if value is None),
    }


def _weighted_mean(scores: Sequence[Score], checks: Sequence[Check]) -> float:
    if len(scores) == 1 and checks[0].weight:
        return scores[0].value
    if total := math.fsum(check.weight for check in checks):
        return math.fsum(s.value * c.weight for s, c in zip(scores, checks, strict=True)) / total
    return float(all(score.passed for score in scores))


def _failed_call(error: CallError, arm: Arm, session: CallSession) -> Fields:
    """The error, with all that was said and paid for before it."""
    fields: Fields = {}
    if session.outcomes:
        fields = attempt_fields(added_up(session.outcomes, error.billed or Outcome("")))
        fields["cached"] = False
        if not error.billed:
            fields["output"] = None
    elif error.billed:
        fields = attempt_fields(error.billed)
    if error.transcript:
        fields |= {"messages": error.transcript.messages, "events": error.transcript.events}
    fields |= {"retries": error.retries, "error_kind": error.kind}
    return fields | _error(error.source or arm.target.error_source, str(error))


def _error(source: ErrorSource, message: str) -> Fields:
    return {"status": "error", "error": without_paths(clip(message, 2000)), "error_source": source}


def _as_attempt(case: Case, session: CallSession, fields: Fields) -> Attempt:
    session.raise_if_halted()
    if session.check_sessions:
        fields["judge_cost_usd"] = session.judge_cost_usd
        users = [each for each in session.check_sessions if each.origin.check == SIMULATED_USER]
        fields["user_cost_usd"] = add_costs(
            [reply.cost_usd for each in users for reply in each.outcomes]
        )
        fields["judge_replies"] = [
            Event("judge", each.origin.check, output=reply.text)
            for each in session.check_sessions
            for reply in each.outcomes
        ]
    return Attempt(
        arm=session.origin.arm,
        case=case.id,
        trial=session.origin.trial,
        tags=case.tags,
        spent_usd=session.spent_usd,
        **fields,
    )
