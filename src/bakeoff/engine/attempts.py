"""Makes and stores the attempts of one run, each of them once."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

from bakeoff.core.attempt import Attempt
from bakeoff.engine.attempt import make_attempt
from bakeoff.engine.extras import Extras
from bakeoff.engine.plan import PlannedCase
from bakeoff.engine.scheduler import Job, Scheduler
from bakeoff.gateway.budget import OverBudgetError
from bakeoff.gateway.calls import CallOrigin
from bakeoff.gateway.gateway import Gateway
from bakeoff.gateway.session import CallSession
from bakeoff.store.database import Writer
from bakeoff.store.runs import StoredRun

Items = Callable[[], Iterable[tuple[int, PlannedCase]]]
"""Starts a pass over some cases, each with its position in the suite."""
Watch = Callable[[Attempt], None]


class Attempts:
    def __init__(self, run: StoredRun, writer: Writer, gateway: Gateway, extras: Extras) -> None:
        self._run, self._writer, self._gateway = run, writer, gateway
        self._extras, self._plan, self._progress = extras, extras.plan, extras.progress
        self._finished = bytearray()  # a flag for each attempt, at its `_slot`
        for arm, position, trial in run.finished():
            slot = self._slot(arm, position, trial)
            self._finished.extend(bytes(max(0, slot + 1 - len(self._finished))))
            self._finished[slot] = 1
        self._progress.done = self._finished.count(1)

    def stored(self) -> Iterator[Attempt]:
        return self._run.attempts()

    async def make(self, items: Items, arms: Collection[str], watch: Watch | None = None) -> bool:
        """Make what `arms` have left to do on `items`. False if the budget ran out first."""
        budget = self._gateway.budget
        jobs = [
            self._jobs(number, items)
            for number, arm in enumerate(self._plan.arms)
            if arm.name in arms
        ]
        allowance = budget.cap - budget.spent if budget else None
        await Scheduler(jobs, self._gateway.slots, allowance).run(partial(self._do, watch))
        self._writer.flush()
        return not (budget and budget.is_exhausted)

    def _jobs(self, number: int, items: Items) -> Iterator[Job]:
        arm, finished = self._plan.arms[number], self._finished
        for turn, (position, item) in enumerate(items()):
            for trial in range(1, self._plan.trials + 1) if item.is_for(arm) else ():
                slot = self._slot(number, position, trial)
                if slot >= len(finished) or not finished[slot]:
                    yield Job(turn, trial, number, position, item)

    def _slot(self, arm: int, position: int, trial: int) -> int:
        return (position * self._plan.trials + trial - 1) * len(self._plan.arms) + arm

    async def _do(self, watch: Watch | None, job: Job) -> Attempt:
        plan, arm = self._plan, self._plan.arms[job.arm]
        session = CallSession(
            self._gateway, CallOrigin(arm.name, job.item.case.id, job.trial), plan.find_model
        )
        try:
            attempt = await make_attempt(plan, arm, job.item, session)
        except OverBudgetError:  # perhaps after its answer was paid for, and before its judge
            self._extras.add_spend(session)
            raise
        self._run.add_attempt(self._writer, job.arm, job.position, attempt)
        self._progress.count(is_error=attempt.status == "error", is_cached=attempt.cached)
        if watch:
            watch(attempt)
        return attempt
