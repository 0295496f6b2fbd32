"""Makes one attempt. Whatever breaks inside becomes that attempt's error."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from bakeoff.checks.answer import Answer
from bakeoff.checks.check import Check
from bakeoff.core.attempt import Attempt, ErrorSource
from bakeoff.core.message import Event
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.run import TRIGGER_CHECK
from bakeoff.core.score import ROUNDING, Score
from bakeoff.engine.plan import Arm, Plan, PlannedCase
from bakeoff.gateway.session import CallSession
from bakeoff.support.errors import describe
from bakeoff.support.privacy import without_paths
from bakeoff.support.wording import clip

_SHARED_FIELDS = [name for name in Outcome.__struct_fields__ if name in Attempt.__struct_fields__]
_shared_values = attrgetter(*_SHARED_FIELDS)

_UNFINISHED: dict[str | None, str] = {
    "max_turns": "it was still calling tools when `max_turns` ran out",
    "max_cost": "it was still working when its `max_cost_usd` ran out",
    "timeout": "it was still working when its `timeout` ran out",
}


async def make_attempt(plan: Plan, arm: Arm, item: PlannedCase, session: CallSession) -> Attempt:
    """Raises only what must stop the whole run."""
    fields = await _try(plan, arm, item, session)
    session.raise_if_halted()
    if session.branches:
        fields["judge_cost_usd"] = session.judge_cost_usd
        fields["judge_replies"] = [
            Event("judge", each.origin.check, output=reply.text)
            for each in session.branches
            for reply in each.outcomes
        ]
    case = item.case
    return Attempt(
        arm=arm.name,
        case=case.id,
        trial=session.origin.trial,
        tags=case.tags,
        spent_usd=session.spent_usd,
        **fields,
    )


async def _try(plan: Plan, arm: Arm, item: PlannedCase, session: CallSession) -> dict[str, Any]:
    case, checks = item
    try:
        outcome = await plan.site.run(arm.target, case, session)
    except CallError as error:
        facts = _facts(error.billed) if error.billed else {}
        facts |= {"retries": error.retries, "error_kind": error.kind}
        return facts | _error(error.source or arm.target.error_source, str(error))
    except Exception as error:
        return _error("internal", describe(error))
    fields = _facts(outcome)
    # Whether a skill fired is known however the agent ended, and a cap keeps such trials cheap.
    if outcome.finish in _UNFINISHED and plan.check_kinds != {TRIGGER_CHECK: "used_skill"}:
        unfinished = Score(False, 0, _UNFINISHED[outcome.finish], check="finished")
        return fields | {"status": "fail", "score": 0.0, "scores": (unfinished,)}

    answer = Answer.to(case, outcome, session, lambda: plan.inputs(arm, case))
    scores, errors = [], {}
    for check in checks:
        try:
            scores.append(await plan.site.score(check, answer))
        except Exception as error:
            errors[check] = str(error) if isinstance(error, CallError) else describe(error)
    fields["scores"] = tuple(scores)
    if errors:
        message = "; ".join(f"check `{check.name}`: {cause}" for check, cause in errors.items())
        return fields | _error("judge" if next(iter(errors)).routes else "check", message)
    if plan.measures:
        taken = {each.name: await plan.site.take(each, answer) for each in plan.measures}
        fields["measures"] = {name: value for name, value in taken.items() if value is not None}
    mean = _weighted_mean(scores, checks)
    enough = plan.pass_score if case.pass_score is None else case.pass_score
    passed = all(score.passed for score in scores) or (
        enough is not None and mean >= enough - ROUNDING
    )
    return fields | {"status": "pass" if passed else "fail", "score": mean}


def _weighted_mean(scores: Sequence[Score], checks: Sequence[Check]) -> float:
    if total := math.fsum(check.weight for check in checks):
        return math.fsum(s.value * c.weight for s, c in zip(scores, checks, strict=True)) / total
    return float(all(score.passed for score in scores))


def _facts(outcome: Outcome) -> dict[str, Any]:
    return dict(zip(_SHARED_FIELDS, _shared_values(outcome), strict=True), output=outcome.text)


def _error(source: ErrorSource, message: str) -> dict[str, Any]:
    return {"status": "error", "error": without_paths(clip(message, 2000)), "error_source": source}
