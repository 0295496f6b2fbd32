"""The subject of an improvement, and its usual kind: one message of a prompt."""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple

from bakeoff.checks.shown import show_values
from bakeoff.core.attempt import Attempt, answer_of
from bakeoff.core.case import Case
from bakeoff.engine.plan import Arm, Plan
from bakeoff.support.errors import UsageError
from bakeoff.support.template import Template
from bakeoff.targets.prompt import PromptTarget
from bakeoff.targets.target import Target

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


def _words_of_prose(source: str) -> int:
    return len(re.sub(r"(?s)\{[{%#].*?[}%#]\}", "", source).split())


def _as_literal(text: str) -> str:
    """Return a template that renders as `text`, since a case's values must never be run."""
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)
