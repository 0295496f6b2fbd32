"""Where the steps of an attempt are carried out."""

from collections.abc import Awaitable, Mapping

from bakeoff.checks.answer import Answer
from bakeoff.checks.check import Check
from bakeoff.checks.measure import MeasureFunction
from bakeoff.core.attempt import MeasureValue
from bakeoff.core.case import Case
from bakeoff.core.outcome import Outcome
from bakeoff.core.score import Score
from bakeoff.gateway.session import CallSession
from bakeoff.targets.target import Target


class Executor:
    """Runs targets, checks and measures in this process. `RayExecutor` sends them to workers."""

    def run(self, target: Target, case: Case, session: CallSession) -> Awaitable[Outcome]:
        return target.run(case, session)

    def score(self, check: Check, answer: Answer) -> Awaitable[Score]:
        return check.score(answer)

    def take(
        self, measure: MeasureFunction, answer: Answer
    ) -> Awaitable[Mapping[str, MeasureValue | None]]:
        return measure.take(answer)
