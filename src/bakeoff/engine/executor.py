"""Where the steps of an attempt are carried out."""

from collections.abc import Awaitable

from bakeoff.checks.answer import Answer
from bakeoff.checks.check import Check
from bakeoff.checks.measure import Measure
from bakeoff.core.case import Case
from bakeoff.core.outcome import Outcome
from bakeoff.core.score import Score
from bakeoff.gateway.session import CallSession
from bakeoff.targets.target import Target


class Executor:
    """This process. A cluster overrides it."""

    def run(self, target: Target, case: Case, session: CallSession) -> Awaitable[Outcome]:
        return target.run(case, session)

    def score(self, check: Check, answer: Answer) -> Awaitable[Score]:
        return check.score(answer)

    def take(self, measure: Measure, answer: Answer) -> Awaitable[float | None]:
        return measure.take(answer)
