"""What is being improved: one message of a prompt, or a judge's rubric."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from bakeoff.checks.answer import Answer
from bakeoff.checks.check import Check
from bakeoff.checks.judging import rubric_text
from bakeoff.checks.shown import show_values
from bakeoff.core.attempt import Attempt
from bakeoff.core.case import Case
from bakeoff.core.message import show_open_calls
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.engine.plan import Arm, Plan
from bakeoff.gateway.session import CallSession
from bakeoff.improve.split import SplitCase
from bakeoff.suite.labels import Label
from bakeoff.support.errors import UsageError
from bakeoff.support.template import Template
from bakeoff.targets.prompt import PromptTarget
from bakeoff.targets.target import Target

AGREEMENT = "agreement"
"""The name of the check, and of the metric, by which a rubric is improved."""

Messages = list[tuple[str, str]]
"""The role and the template of each message of a prompt."""


class WorkedExample(NamedTuple):
    """A case and its right answer, to be put in a prompt as two turns."""

    case: Case
    answer: str


class Draft(NamedTuple):
    """One version of the subject: the text that is edited, and any examples added to it."""

    text: str
    examples: tuple[WorkedExample, ...] = ()


class Subject(ABC):
    """Turns a draft into a target that can be tried, and explains an attempt to the writer."""

    original: Draft
    name: str
    """A name for the file that is written."""
    title: str
    """What a sentence calls the text that is edited."""
    purpose: str
    """Tells the writer what the text is for."""

    @abstractmethod
    def target(self, draft: Draft) -> Target:
        """Return the target that runs with `draft`."""

    @abstractmethod
    def explain(self, case: Case, attempt: Attempt) -> dict[str, str]:
        """Return what the writer is shown of one attempt, by heading."""

    @abstractmethod
    def cost_of(self, attempt: Attempt) -> float | None:
        """Return the cost of the calls that were sent the text."""

    def messages(self, draft: Draft) -> Messages:
        """Return the whole prompt. A rubric has none."""
        return []


class PromptSubject(Subject):
    """A prompt. Its system message is edited or, if that is the shorter, its user message."""

    purpose = "a message of the prompt that a language model is sent for each case"

    def __init__(self, plan: Plan, arm: Arm, target: PromptTarget) -> None:
        self._plan, self._arm, self._target = plan, arm, target
        self._messages = target.prompt.messages
        roles = [role for role, _ in self._messages]
        editable = [n for n, role in enumerate(roles) if role in ("system", "developer")]
        self.question = max((n for n, role in enumerate(roles) if role == "user"), default=None)
        """The position of the message that asks about the case, if the prompt has one."""
        if self.question is not None:
            editable.append(self.question)
        if not editable:
            raise UsageError(f"the prompt of `{arm.name}` has no text to edit. Give it a `system`.")
        self._edited = max(editable, key=lambda n: _words_of_prose(self._messages[n][1]))
        role, text = self._messages[self._edited]
        self.original, self.name = Draft(text), target.prompt.name
        self.title = f"the {role} message of prompt `{self.name}`"

    def messages(self, draft: Draft) -> Messages:
        messages = list(self._messages)
        messages[self._edited] = messages[self._edited][0], draft.text
        if draft.examples and self.question is not None:
            question = Template(messages[self.question][1])
            turns = []
            for case, answer in draft.examples:
                turns.append(("user", _as_literal(question.text(case.values))))
                turns.append(("assistant", _as_literal(answer)))
            messages[self.question : self.question] = turns
        return messages

    def target(self, draft: Draft) -> Target:
        prompt = self._target.prompt.with_messages(self.messages(draft))
        return PromptTarget(self._target.route, prompt)

    def explain(self, case: Case, attempt: Attempt) -> dict[str, str]:
        faults = [score for score in attempt.scores if not score.passed or score.value < 1]
        return {
            "input": show_values(self._plan.inputs(self._arm, case)),
            "answer": answer_of(attempt),
            "feedback": "\n".join(f"{score.check}: {score.reason or 'failed'}" for score in faults),
        }

    def cost_of(self, attempt: Attempt) -> float | None:
        return attempt.cost_usd


def answer_of(attempt: Attempt) -> str:
    """Return what the model said, or else its refusal or the tools that it called."""
    return attempt.output or attempt.refusal or show_open_calls(attempt.events)


def _words_of_prose(source: str) -> int:
    return len(re.sub(r"(?s)\{[{%#].*?[}%#]\}", "", source).split())


def _as_literal(text: str) -> str:
    """Return a template that renders as `text`, since a case's values must never be run."""
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)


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
            case._replace(item=case.item._replace(checks=checks[label.label]))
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
            outcome = self._outcomes[case.id] = await self.arm.target.run(case, session)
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
