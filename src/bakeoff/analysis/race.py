"""What is reported of a race."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.analysis.figures import ArmSummary
from bakeoff.core.race import RaceRecord
from bakeoff.support.values import freeze


class RaceResult(Struct, frozen=True, kw_only=True):
    """How a race ended, and what it saved against a full run."""

    winner: str | None
    """An arm within `margin` of the best on the whole suite; `None` if that is undecided."""
    leader: str | None
    margin: float
    seed: int
    dropped: Mapping[str, int]
    """After how many cases each was shown to be worse than another arm."""
    attempts: int
    full_attempts: int
    saved_usd: float | None
    """An estimate: the attempts not made, each at its arm's mean cost with its judges'."""


def summarise_race(race: RaceRecord, arms: Mapping[str, ArmSummary], trials: int) -> RaceResult:
    each_arm = race.cases * trials
    savings = [_cost_of(each_arm - arm.attempts, arm) for arm in arms.values()]
    return RaceResult(
        winner=race.leader if race.is_decided else None,
        leader=race.leader,
        margin=race.rules.margin,
        seed=race.rules.seed,
        dropped=freeze(race.dropped),
        attempts=sum(arm.attempts for arm in arms.values()),
        full_attempts=each_arm * len(arms),
        saved_usd=None if None in savings else round(sum(filter(None, savings)), 12),
    )


def _cost_of(attempts: int, arm: ArmSummary) -> float | None:
    if arm.cost_per_attempt_usd is None or arm.judge_cost_usd is None:
        return None
    return attempts * (arm.cost_per_attempt_usd + arm.judge_cost_usd / arm.attempts)


def without_intervals(arm: ArmSummary) -> ArmSummary:
    """The arm without its ranges, which do not hold when it was stopped for its scores so far."""
    blank = {"interval": None, "score_interval": None}
    return replace(
        arm,
        **blank,
        checks=freeze({name: replace(check, **blank) for name, check in arm.checks.items()}),
        measures=freeze({name: replace(m, interval=None) for name, m in arm.measures.items()}),
        tags=freeze({name: replace(tag, interval=None) for name, tag in arm.tags.items()}),
    )
