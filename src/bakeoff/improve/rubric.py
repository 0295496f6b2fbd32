"""A judge's rubric as the subject of an improvement."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from bakeoff.checks.answer import Answer
from bakeoff.checks.check import Check
from bakeoff.checks.judging import rubric_text
from bakeoff.checks.shown import show_values
from bakeoff.core.attempt import Attempt
from bakeoff.core.case import Case
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.engine.plan import Arm, Plan
from bakeoff.gateway.session import CallSession
from bakeoff.improve.split import SplitCase
from bakeoff.improve.subject import Draft, Subject
from bakeoff.suite.labels import Label
from bakeoff.targets.target import Target

AGREEMENT = "agreement"
"""The name of the check, and of the metric, by which a rubric is improved."""


class RubricSubject(Subject):
    """A judge's rubric. The judge is the target, and passes a case by agreeing with its label."""

    purpose = "the rubric by which a language model judges whether an answer passes"

    def __init__(self, plan: Plan, arm: Arm, check: Check, labels: Mapping[str, Label]) -> None:
        self.plan, self.arm, self._check, self._labels = plan, arm, check, labels
        self.original, self.name = Draft(rubric_text(check.spec["judge"])), check.name
        self.title = f"the rubric of check `{check.name}`"
        self._outcomes: dict[str, Outcome] = {}

    def labelled(self, cases: Sequence[SplitCase]) -> list[SplitCase]:
        """Keep the labelled cases, each with one check: that the judge's verdict is its label.

        Cases that the judge is shown as its own examples are left out.
        """
        examples = self._check.spec.get("examples")
        shown = {each.case for each in examples.items} if examples else set()
        checks = {word: [Check({"label": word, "name": AGREEMENT})] for word in ("pass", "fail")}
        return [
            case._replace(item=replace(case.item, checks=checks[label.label]))
            for case in cases
            if (label := self._labels.get(case.record.id)) and case.record.id not in shown
        ]

    def target(self, draft: Draft) -> Target:
        spec: Mapping[str, Any] = {**self._check.spec, "judge": draft.text, "name": self.name}
        return _JudgeTarget(self, Check(spec))

    async def answer_to(self, case: Case, session: CallSession) -> Answer:
        """Return the arm's answer. It is made once, so that every rubric judges the same one."""
        if session.is_dry:
            outcome = await self.arm.target.run(case, session)
        elif (known := self._outcomes.get(case.id)) is not None:
            outcome = replace(known, cost_usd=0.0)
        else:
            # Both arms of the final test may be here at once, and the first answer holds for both.
            made = await self.arm.target.run(case, session)
            outcome = replace(self._outcomes.setdefault(case.id, made), cost_usd=made.cost_usd)
        if not (session.is_dry or self._labels[case.id].is_about([outcome.text])):
            raise CallError("its label is about another answer than this arm gave")
        return Answer.to(case, outcome, session, lambda: self.plan.inputs(self.arm, case))

    def explain(self, case: Case, attempt: Attempt) -> dict[str, str]:
        return {
            "input": show_values(self.plan.inputs(self.arm, case)),
            "answer": self._outcomes[case.id].text,
            "judge's verdict": f"{attempt.output}: {attempt.reasoning}",
            "right verdict": str(attempt.scores[0].expected),
        }

    def cost_of(self, attempt: Attempt) -> float | None:
        return attempt.judge_cost_usd


class _JudgeTarget(Target):
    """Answers `pass` or `fail`, as a judge does for another arm's answer."""

    error_source = "judge"

    def __init__(self, subject: RubricSubject, check: Check) -> None:
        self._subject, self._check = subject, check
        self.variables = check.variables | subject.arm.target.variables
        self.capture, self.uses_http = subject.arm.target.capture, subject.arm.target.uses_http

    def definition(self) -> dict[str, Any]:
        return {"judge": self._check.spec, "of": self._subject.arm.target.definition()}

    def request(self, case: Case) -> Any:
        return self._subject.arm.target.request(case)

    async def run(self, case: Case, session: CallSession) -> Outcome:
        answer = await self._subject.answer_to(case, session)
        try:
            score = await self._check.score(answer)
        except CallError as error:
            error.billed = None  # The attempt counts it already, among its judge's costs.
            raise
        replies = [each for judge in session.check_sessions for each in judge.outcomes]
        return Outcome(
            "pass" if score.passed else "fail",
            reasoning=score.reason,
            cost_usd=answer.outcome.cost_usd or 0.0,
            cached=all(each.cached for each in replies),
        )
