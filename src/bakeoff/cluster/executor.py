"""Chooses the steps that go to workers. Every call still passes the driver's gateway."""

import math
from collections.abc import Awaitable, Mapping
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from bakeoff.checks.answer import Answer
from bakeoff.checks.check import Check
from bakeoff.checks.measure import MeasureFunction
from bakeoff.cluster.step_sender import StepSender
from bakeoff.cluster.steps import AskLocalModel, RunTarget, ScoreCheck, TakeMeasure
from bakeoff.core.attempt import MeasureValue
from bakeoff.core.case import Case
from bakeoff.core.model import Request
from bakeoff.core.outcome import Outcome
from bakeoff.core.score import Score
from bakeoff.engine.executor import Executor
from bakeoff.gateway.calls import Call, CallOrigin, ModelCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.providers.backend import Backend
from bakeoff.providers.http import Http
from bakeoff.targets.http import HttpTarget
from bakeoff.targets.target import Target

# Workers enforce time-outs, since waiting in Ray's queue must not count towards one.
_NO_TIMEOUT = math.inf


class RayExecutor(Executor):
    """An executor that runs the user's code and local models on Ray's workers."""

    def __init__(self, sender: StepSender) -> None:
        self._sender = sender
        self._worker_route = cache(partial(_worker_route, sender))

    async def run(self, target: Target, case: Case, session: CallSession) -> Outcome:
        session.divert = partial(self._divert_for_target, target, case, session.origin)
        try:
            return await target.run(case, session)
        finally:
            # The checks come next, and a script that one of them calls is not the arm's target.
            session.divert = self._divert_local_model

    def _divert_local_model(self, call: Call) -> Call:
        if isinstance(call, ModelCall) and call.route.backend.in_process:
            return replace(call, route=self._worker_route(call.route))
        return call

    def _divert_for_target(
        self, target: Target, case: Case, caller: CallOrigin, call: Call
    ) -> Call:
        if isinstance(call, ModelCall):
            return self._divert_local_model(call)
        # These only wait for a server, or make model calls that must pass the driver's gateway.
        if isinstance(target, HttpTarget) or call.route or not call.is_billed:
            return call
        if target.is_conversation:  # A worker's step is a whole case, not one turn of it.
            return call
        step = RunTarget(caller, case)
        return replace(call, send=lambda http: self._sender.do(step), timeout=_NO_TIMEOUT)

    def score(self, check: Check, answer: Answer) -> Awaitable[Score]:
        if check.calls_models or not check.runs_code:
            return check.score(answer)
        step = ScoreCheck(answer.session.origin, answer.case, answer.outcome, check.name)
        return self._sender.do(step)

    def take(
        self, measure: MeasureFunction, answer: Answer
    ) -> Awaitable[Mapping[str, MeasureValue | None]]:
        if "ask" in measure.function.takes:
            return measure.take(answer)
        step = TakeMeasure(answer.session.origin, answer.case, answer.outcome, measure.name)
        return self._sender.do(step)


def _worker_route(sender: StepSender, route: Route) -> Route:
    model = replace(route.model, timeout=_NO_TIMEOUT, retries=0)
    return Route(model, _WorkerModel(route, sender))


class _WorkerModel(Backend):
    """A local model, on whichever worker is free."""

    is_free = True

    def __init__(self, route: Route, sender: StepSender) -> None:
        self._route, self._sender = route, sender

    def identity(self) -> Any:
        return self._route.backend.identity()

    async def complete(self, request: Request, http: Http) -> Outcome:
        model, backend = self._route.model, self._route.backend
        step = AskLocalModel(model.model, backend.embeds, replace(request, settings=model))
        outcome: Outcome = await self._sender.do(step)
        return outcome
