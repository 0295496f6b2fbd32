"""Tries the arms a batch of cases at a time, and stops paying for those that have lost."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence

from bakeoff.analysis.stats.racing import Field, place_in_order
from bakeoff.core.attempt import Attempt
from bakeoff.core.race import RaceRecord
from bakeoff.engine.context import RunContext
from bakeoff.engine.plan import Cases, PlannedCase
from bakeoff.support.wording import counted, printable

_BATCH = 16
_BATCHES_A_PASS = 64

Batch = Sequence[tuple[int, PlannedCase]]
"""Cases, each with its position in the suite."""

log = logging.getLogger("bakeoff")


class Race:
    def __init__(self, record: RaceRecord, context: RunContext) -> None:
        self._rules, self._cases = record.rules, record.cases
        self._context, self._plan = context, context.plan
        arms = [arm.name for arm in self._plan.arms]
        self._field = Field(arms, record.cases, record.rules.margin)
        self._dropped: dict[str, int] = {}
        self._passes: Counter[tuple[str, str]] = Counter()
        self._errors: Counter[str] = Counter()

    async def run(self) -> None:
        field = self._field
        for attempt in self._context.run.attempts():  # a resumed race weighs them again, in order
            self._note(attempt)
        for batch in _batches(self._plan.cases, self._rules.seed):
            if field.is_decided:
                self._keep()
                break
            is_whole = await self._context.make_attempts(batch.__iter__, field.live, self._note)
            if not is_whole or self._has_too_many_errors(field.cases_used + len(batch)):
                self._context.mark_incomplete("the race is undecided")
                break
            self._weigh(batch)

    def _note(self, attempt: Attempt) -> None:
        self._passes[attempt.arm, attempt.case] += attempt.status == "pass"
        self._errors[attempt.arm] += attempt.status == "error"

    def _has_too_many_errors(self, cases: int) -> bool:
        """An outage must not knock an arm out. Errors that the gate allows count as not passed."""
        allowed = math.ceil(self._plan.gate.max_error_rate * cases * self._plan.trials)
        return any(errors > allowed for errors in self._errors.values())

    def _weigh(self, batch: Batch) -> None:
        field, trials = self._field, self._plan.trials
        for _, (case, *_) in batch:
            field.add({arm: self._passes.pop((arm, case.id), 0) / trials for arm in field.live})
        for arm in field.drop_beaten():
            self._dropped[arm] = field.cases_used
            self._context.progress.total -= (self._cases - field.cases_used) * trials
            log.info("%s drops out after %s.", printable(arm), counted(field.cases_used, "case"))
        self._keep()

    def _keep(self) -> None:
        field = self._field
        race = RaceRecord(
            self._rules, self._cases, field.leader, field.is_decided, dict(self._dropped)
        )
        self._context.update_record(race=race)


def _batches(cases: Cases, seed: int) -> Iterator[Batch]:
    """Cases only stream, so a pass over them picks out the next ones: twice as many each time."""
    places = [place_in_order(seed, record.id) for record in cases.records()]
    order, size = sorted(range(len(places)), key=places.__getitem__), _BATCH * _BATCHES_A_PASS
    while order:
        chosen, order, size = order[:size], order[size:], 2 * size
        wanted = set(chosen)
        items = {
            position: item for position, item in enumerate(cases.items()) if position in wanted
        }
        for start in range(0, len(chosen), _BATCH):
            yield [(position, items[position]) for position in chosen[start : start + _BATCH]]
