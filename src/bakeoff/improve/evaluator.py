"""Makes the search's calls, and keeps back enough of each limit for the final test."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from bakeoff.checks.shown import show_values
from bakeoff.core.attempt import Attempt, answer_of
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.engine.attempt import make_attempt, score_outcome
from bakeoff.engine.context import RunContext
from bakeoff.engine.plan import Arm, PlannedCase
from bakeoff.engine.scheduler import work_through
from bakeoff.gateway.calls import CallOrigin, ModelCall
from bakeoff.gateway.session import CallSession, add_costs
from bakeoff.improve.job import ImprovementJob
from bakeoff.improve.objective import merit
from bakeoff.improve.result import Ending
from bakeoff.improve.subject import Draft

_SEARCH_ARM = "search"
_COST_MARGIN = 1.25  # The held-out cases may be dearer than those seen so far.
_FEWEST_WRITER_TOKENS = 128
_MOST_ERRORS_IN_A_ROW = 8
_MOST_WRITER_ERRORS_IN_A_ROW = 3


class SearchStoppedError(Exception):
    """The search can go no further."""

    def __init__(self, ending: Ending, cause: str | None = None) -> None:
        super().__init__(ending)
        self.ending, self.cause = ending, cause


class Evaluator:
    """Tries drafts on cases, and calls the writer, through a run's gateway.

    An answer from the cache counts against both limits as if it had been paid for now. So a search
    that is started again takes the same steps, and its two parts together stay within the limits.
    """

    def __init__(self, job: ImprovementJob, context: RunContext) -> None:
        self._job, self._context, self._budget = job, context, context.gateway.budget
        self.calls = self.writer_calls = 0
        self.has_unknown_spend = False
        self._arms: dict[int, tuple[Draft, Arm]] = {}
        self._costs: defaultdict[int, list[float]] = defaultdict(list)
        self._highest_duel_cost = self._highest_edit_cost = 0.0
        self._errors_in_a_row = self._writer_errors_in_a_row = 0

    @property
    def calls_left(self) -> int:
        return self._job.plan.max_calls - self._job.plan.test_calls - self.calls

    def limit_exceeded(self, attempts: int, other_cost: float = 0) -> Ending | None:
        """Name the limit that so many more attempts would pass, with the final test to follow."""
        if attempts > self.calls_left:
            return "max_calls"
        if self._budget:
            cost = attempts * self._cost_of_an_attempt() + other_cost
            if cost + self.cost_of_the_test > self._budget.left:
                return "max_cost"
        return None

    @property
    def cost_of_the_test(self) -> float:
        """What is kept back for the final test, going by the attempts so far."""
        return self._job.plan.test_calls * self._cost_of_an_attempt() * _COST_MARGIN

    def require(self, attempts: int, other_cost: float = 0) -> None:
        """Raise `SearchStoppedError` unless there is room for so many more attempts."""
        if ending := self.limit_exceeded(attempts, other_cost):
            raise SearchStoppedError(ending)

    async def attempt(self, draft: Draft, items: Sequence[PlannedCase]) -> list[Attempt]:
        """Try `draft` once on each case, or raise `SearchStoppedError` if a limit forbids it."""
        plan, arm = self._context.plan, self._arm(draft)
        made: dict[str, Attempt] = {}

        async def make(item: PlannedCase) -> None:
            async with self._context.side_session(CallOrigin(arm.name, item.case.id, 1)) as session:
                made[item.case.id] = attempt = await make_attempt(plan, arm, item, session)
            self.calls += 1
            self._context.progress.errors += attempt.status == "error"
            self._costs[id(draft)].append(_cost_of(attempt))
            self.charge(attempt)

        # Under a budget, one attempt first shows what this draft costs.
        first = 1 if self._budget and not self._costs[id(draft)] else 0
        for part in filter(None, [items[:first], items[first:]]):
            self.require(len(part))
            await work_through(part, make, len(part))
        attempts = [made[item.case.id] for item in items]
        self._stop_at_an_outage(attempts)
        return attempts

    async def gaps(
        self, items: Sequence[PlannedCase], new: Sequence[Attempt], old: Sequence[Attempt]
    ) -> list[float]:
        """Return how much better each `new` attempt is than the `old` one. An error is a draw."""
        gaps = [0.0] * len(items)
        metric = self._job.metric

        async def compare(n: int) -> None:
            if "error" in (new[n].status, old[n].status):
                return
            if metric.kind == "preference":
                gaps[n] = await self._preference(items[n], new[n], old[n])
                return
            ours, theirs = merit(metric, new[n]), merit(metric, old[n])
            if ours is not None and theirs is not None:
                gaps[n] = ours - theirs

        await work_through(range(len(items)), compare, len(items))
        return gaps

    async def passes(self, item: PlannedCase, answer: str) -> bool:
        """Whether `answer` passes those of the case's checks that call no model."""
        plan = dataclasses.replace(self._context.plan, measures=())
        arm = self._arm(self._job.subject.original)
        free = replace(item, checks=[check for check in item.checks if not check.calls_models])
        origin = CallOrigin(arm.name, item.case.id, 1)
        session = CallSession(self._context.gateway, origin, plan.find_model)
        return (await score_outcome(plan, arm, free, Outcome(answer), session)).status == "pass"

    async def write(self, call: ModelCall, attempts: int) -> str:
        """Return the writer's reply, if there is room for some `attempts` to try it with.

        Raises `CallError` for a failure that may not recur.
        """
        self.require(attempts, self._highest_edit_cost)
        call = self._within_budget(call)
        self.writer_calls += 1
        self._context.progress.total += 1
        origin = CallOrigin("writer", f"edit {self.writer_calls}", 1)
        async with self._context.side_session(origin) as session:
            try:
                reply = await session.call(call)
            except CallError as error:
                self._writer_errors_in_a_row += 1
                if self._writer_errors_in_a_row == _MOST_WRITER_ERRORS_IN_A_ROW:
                    raise SearchStoppedError("errors", f"the writer: {error}") from None
                raise
        self._writer_errors_in_a_row = 0
        self._charge(reply.cost_usd or 0, session.spent_usd)
        self._highest_edit_cost = max(self._highest_edit_cost, reply.cost_usd or 0)
        return reply.text

    def charge(self, attempt: Attempt) -> None:
        """Count an attempt's cached calls against the budget."""
        self._charge(_cost_of(attempt), attempt.spent_usd)

    def _charge(self, cost: float, spent: float | None) -> None:
        if spent is None:
            self.has_unknown_spend = True
        elif self._budget:
            self._budget.charge(max(cost - spent, 0))  # The gateway has charged `spent`.

    def _arm(self, draft: Draft) -> Arm:
        if id(draft) not in self._arms:
            # The draft is kept, so that no other object can take its id.
            self._arms[id(draft)] = draft, Arm(_SEARCH_ARM, self._job.subject.target(draft))
        return self._arms[id(draft)][1]

    async def _preference(self, item: PlannedCase, new: Attempt, old: Attempt) -> float:
        plan, case = self._context.plan, item.case
        assert plan.pairwise
        inputs = show_values(plan.inputs(plan.arms[0], case))
        self._context.progress.total += 1
        origin = CallOrigin(_SEARCH_ARM, case.id, 1, "pairwise")
        async with self._context.side_session(origin) as session:
            duel = await plan.pairwise.duel(case, inputs, answer_of(new), answer_of(old), session)
        cost = add_costs([each.cost_usd for each in session.outcomes]) or 0
        self._charge(cost, session.spent_usd)
        self._highest_duel_cost = max(self._highest_duel_cost, cost)
        if duel.error:
            raise SearchStoppedError("errors", f"the pairwise judge: {duel.error}")
        return {"arm": 1.0, "reference": -1.0}.get(duel.winner or "", 0.0)

    def _cost_of_an_attempt(self) -> float:
        """Estimate it by the dearest draft so far, since the final test may be of that one."""
        highest_cost = max((fmean(costs) for costs in self._costs.values() if costs), default=0)
        return highest_cost + self._highest_duel_cost

    def _within_budget(self, call: ModelCall) -> ModelCall:
        """Lower the writer's token limit until even its longest reply could be paid for."""
        route = call.route
        if not (self._budget and route.has_price):
            return call
        while (route.ceiling(call.messages) or 0) > self._budget.left:
            if (tokens := (route.model.max_tokens or 0) // 2) < _FEWEST_WRITER_TOKENS:
                raise SearchStoppedError("max_cost")
            route = call.route.variant(max_tokens=tokens)
        return replace(call, route=route)

    def _stop_at_an_outage(self, attempts: Sequence[Attempt]) -> None:
        for attempt in attempts:
            self._errors_in_a_row = self._errors_in_a_row + 1 if attempt.error else 0
            if self._errors_in_a_row == _MOST_ERRORS_IN_A_ROW:
                raise SearchStoppedError("errors", attempt.error)


def _cost_of(attempt: Attempt) -> float:
    """Return what an attempt's calls cost when they were made, its judges' included."""
    return (attempt.cost_usd or 0) + (attempt.judge_cost_usd or 0)
