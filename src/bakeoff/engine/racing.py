"""Tries the arms a stage of cases at a time, and stops paying for those that have lost."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from bakeoff.analysis.ledger import value_of
from bakeoff.analysis.stats.racing import RaceStandings, place_in_order
from bakeoff.core.attempt import Attempt
from bakeoff.core.metric import PASS_RATE, Metric, choose_metric, list_metrics
from bakeoff.core.race import RaceRecord
from bakeoff.engine.context import RunContext
from bakeoff.engine.plan import Cases, PlannedCase
from bakeoff.support.wording import counted, printable

_STAGE_SIZE = 16
_STAGES_A_PASS = 64

Stage = Sequence[tuple[int, PlannedCase]]
"""Cases, each with its position in the suite."""

log = logging.getLogger("bakeoff")


class Race:
    """One race: it makes the attempts, weighs them in order, and stores the standings."""

    def __init__(self, record: RaceRecord, context: RunContext) -> None:
        self._rules, self._cases = record.rules, record.cases
        self._context, self._plan = context, context.plan
        arms = [arm.name for arm in self._plan.arms]
        self._standings = RaceStandings(arms, record.cases, record.rules.margin)
        self._dropped: dict[str, int] = {}
        metrics = list_metrics(self._plan.record.checks, (), has_pairwise=False)
        self._metric = choose_metric(metrics, self._plan.record.metric) or PASS_RATE
        self._totals: defaultdict[tuple[str, str], float] = defaultdict(float)
        self._errors: Counter[str] = Counter()

    async def run(self) -> None:
        standings = self._standings
        # A resumed race weighs its stored attempts again, in the same order.
        for attempt in self._context.run.attempts():
            self._note(attempt)
        for stage in _stages(self._plan.cases, self._rules.seed):
            if standings.is_decided:
                self._store_standings()
                break
            is_whole = await self._context.make_attempts(
                partial(iter, stage), standings.live, self._note
            )
            if not is_whole or self._has_too_many_errors(standings.cases_used + len(stage)):
                self._context.mark_incomplete("the race is undecided")
                break
            self._weigh(stage)

    def _note(self, attempt: Attempt) -> None:
        self._totals[attempt.arm, attempt.case] += _merit(attempt, self._metric)
        self._errors[attempt.arm] += attempt.status == "error"

    def _has_too_many_errors(self, cases: int) -> bool:
        """Whether to stop, so that an outage knocks no arm out."""
        allowed = math.ceil(self._plan.gate.max_error_rate * cases * self._plan.trials)
        return any(errors > allowed for errors in self._errors.values())

    def _weigh(self, stage: Stage) -> None:
        standings, trials = self._standings, self._plan.trials
        for _, item in stage:
            standings.add(
                {arm: self._totals.pop((arm, item.case.id), 0) / trials for arm in standings.live}
            )
        for arm in standings.drop_beaten():
            self._dropped[arm] = standings.cases_used
            self._context.progress.total -= (self._cases - standings.cases_used) * trials
            log.info(
                "%s drops out after %s.", printable(arm), counted(standings.cases_used, "case")
            )
        self._store_standings()

    def _store_standings(self) -> None:
        standings = self._standings
        race = RaceRecord(
            self._rules, self._cases, standings.leader, standings.is_decided, dict(self._dropped)
        )
        self._context.update_record(race=race)


def _merit(attempt: Attempt, metric: Metric) -> float:
    """An attempt's value from 0 (the worst, as for an error) to 1 (the best)."""
    if (value := value_of(metric, attempt)) is None:
        return 0.0
    return value if metric.better == "higher" else 1 - value


def _stages(cases: Cases, seed: int) -> Iterator[Stage]:
    """The cases in the seeded order.

    They can only be streamed, so each pass over them picks out the next ones, twice as many as the
    pass before.
    """
    places = [place_in_order(seed, record.id) for record in cases.records()]
    order, size = sorted(range(len(places)), key=places.__getitem__), _STAGE_SIZE * _STAGES_A_PASS
    while order:
        chosen, order, size = order[:size], order[size:], 2 * size
        wanted = set(chosen)
        items = {
            position: item for position, item in enumerate(cases.items()) if position in wanted
        }
        for start in range(0, len(chosen), _STAGE_SIZE):
            yield [(position, items[position]) for position in chosen[start : start + _STAGE_SIZE]]
