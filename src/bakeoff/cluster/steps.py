"""What a worker can be asked to do. Each names parts of the suite, which the worker has built."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from bakeoff.checks.answer import Answer
from bakeoff.cluster.worker_state import WorkerState
from bakeoff.core.attempt import MeasureValue
from bakeoff.core.case import Case
from bakeoff.core.model import Request
from bakeoff.core.outcome import Outcome
from bakeoff.core.score import Score
from bakeoff.gateway.calls import CallOrigin, ModelCall, TargetCall
from bakeoff.gateway.recording.scores import RecordedScores
from bakeoff.gateway.session import CallSession
from bakeoff.gateway.time_limit import TimeLimit


class Step(ABC):
    """One piece of an attempt that is sent to a worker."""

    @property
    @abstractmethod
    def timing_key(self) -> Hashable:
        """Equal for steps that should take about as long."""

    @abstractmethod
    async def do(self, state: WorkerState) -> Any: ...


@dataclass
class _WorkerHandler:
    """Stands in for the gateway on a worker, since the call has passed the driver's already."""

    respond: Callable[[TargetCall], Awaitable[Outcome]]
    is_dry: bool = False
    recorded_scores: RecordedScores | None = None

    async def answer(self, call: ModelCall | TargetCall, origin: CallOrigin) -> Outcome:
        assert isinstance(call, TargetCall), "whatever asks a model stays on the driver"
        return await self.respond(call)


@dataclass
class RunTarget(Step):
    """A step that runs an arm's function, command or agent on one case."""

    origin: CallOrigin
    case: Case

    @property
    def timing_key(self) -> Hashable:
        return self.origin.arm

    async def do(self, state: WorkerState) -> Outcome:
        handler = _WorkerHandler(
            lambda call: TimeLimit(call.timeout).call(partial(call.send, state.http))
        )
        session = CallSession(handler, self.origin, state.plan.find_model)
        await state.target(self.origin.arm).run(self.case, session)
        # This is the outcome as the gateway keeps it, before the target adds to it.
        return session.outcomes[-1]


@dataclass
class AskLocalModel(Step):
    """A step that has a `local/` model answer one request."""

    model: str
    embeds: bool
    request: Request

    @property
    def timing_key(self) -> Hashable:
        return "model", self.model

    async def do(self, state: WorkerState) -> Outcome:
        backend = state.local_model(self.model, embeds=self.embeds)
        send = partial(backend.complete, self.request, state.http)
        return await TimeLimit(self.request.settings.timeout).call(send)


@dataclass
class _OnAnswer(Step):
    """A step that applies the check or measure with this `name` to an outcome."""

    origin: CallOrigin
    case: Case
    outcome: Outcome
    name: str

    @property
    def timing_key(self) -> Hashable:
        return type(self), self.name

    async def answer(self, state: WorkerState) -> Answer:
        async def known(call: TargetCall) -> Outcome:
            return self.outcome

        session = CallSession(_WorkerHandler(known), self.origin, state.plan.find_model)
        outcome = self.outcome
        # The outcome names the driver's copy of the fixture, and needs this worker's.
        if outcome.workspace:
            outcome = await state.target(self.origin.arm).run(self.case, session)
        return Answer.to(self.case, outcome, session, dict)


class ScoreCheck(_OnAnswer):
    """A step that scores an outcome with one check."""

    async def do(self, state: WorkerState) -> Score:
        [check] = (c for c in state.plan.cases.checks_for(self.case) if c.name == self.name)
        return await check.score(await self.answer(state))


class TakeMeasure(_OnAnswer):
    """A step that takes one measure of an outcome."""

    async def do(self, state: WorkerState) -> Mapping[str, MeasureValue | None]:
        [measure] = (each for each in state.plan.measures if each.name == self.name)
        return await measure.take(await self.answer(state))
