"""The assertions that ask a model. The wording is bakeoff's, and the arithmetic promptfoo's."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from bakeoff.checks.shown import judge_messages
from bakeoff.checks.verdict_reader import read_verdict, unusable
from bakeoff.core.message import Message
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.score import ROUNDING
from bakeoff.gateway.calls import ModelCall
from bakeoff.importers.promptfoo.assertions.deterministic import text_value
from bakeoff.importers.promptfoo.assertions.grading import (
    AssertionContext,
    AssertionOptions,
    Grade,
    Grader,
)
from bakeoff.importers.promptfoo.javascript.values import output_text, to_json
from bakeoff.importers.promptfoo.providers.clients import ProviderCall
from bakeoff.importers.promptfoo.providers.reader import ConfigProvider
from bakeoff.importers.promptfoo.rendering import PromptRenderer
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import to_builtins
from bakeoff.support.validation import conform
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

T = TypeVar("T")

_TASK = "Assess how well an answer meets a rubric."
_FACTUALITY = """Compare the facts in the answer with those in the reference. Style does not matter.
A: it has some of the reference's facts, and nothing at odds with them.
B: it has all of them and more, and nothing at odds with them.
C: it has the same facts.
D: it disagrees with the reference.
E: it differs, but in no way that matters to the facts."""
_CATEGORIES = {
    "A": "subset",
    "B": "superset",
    "C": "agree",
    "D": "disagree",
    "E": "differButFactual",
}


class AssertionJudge(NamedTuple):
    """The provider that grades a model-graded assertion, and the config's settings for it."""

    provider: ConfigProvider
    own_prompt: str | None
    """The config's `rubricPrompt`."""
    renderer: PromptRenderer
    factuality: Mapping[str, Any]

    async def ask(
        self,
        context: AssertionContext,
        messages: list[Message],
        names: Mapping[str, Any],
        read: Callable[[Outcome], T],
    ) -> T:
        """Ask the judge, and `read` its reply.

        A `rubricPrompt` replaces `messages`. It may use `names`, beside the test's variables.
        """
        prompt = json.dumps(to_builtins(messages))
        if self.own_prompt:
            values = {**context.for_scripts["vars"], **names}
            shown = {k: to_json(v) if isinstance(v, dict) else v for k, v in values.items()}
            prompt = self.renderer.render_text(self.own_prompt, shown)

        def accept(reply: Outcome) -> T:
            return read(replace(reply, messages=messages))

        call = ProviderCall(prompt, {"vars": context.for_scripts["vars"]}, {}, accept=accept)
        return accept((await self.provider.client.call(call, context.session)).outcome)


def _verdict_if_any(outcome: Outcome, key: str) -> tuple[str, Any]:
    """The reason and the value under `key` in a judge's reply, or nothing if it has none."""
    with suppress(CallError):
        return read_verdict(outcome, key)
    return "", None


def _number(value: Any) -> float | None:
    with suppress(InvalidError):
        return float(conform(value, float, from_text=True))
    return None


def _llm_rubric(value: Any, options: AssertionOptions, judge: AssertionJudge) -> Grader:
    if not (value or judge.own_prompt):
        raise InvalidError("needs a rubric as its `value`.")
    rubric, threshold = output_text(value or ""), options.threshold
    form = '{"reason": "...", "pass": true or false, "score": N}, where N runs from 0 to 1.'

    def read(outcome: Outcome) -> Grade:
        reason, said = _verdict_if_any(outcome, "pass")
        same_reason, written = _verdict_if_any(outcome, "score")
        score = _number(written)
        if said is not None:
            passed = as_text(said).lower() in ("true", "yes", "pass", "y")
            score = float(passed) if score is None else score
        elif score is None:
            raise unusable(outcome, "has neither `pass` nor a score")
        else:
            passed = threshold is not None or score > 0
        passed = passed and (threshold is None or score >= threshold)
        return Grade(passed, score, reason or same_reason)

    async def grader(context: AssertionContext) -> Grade:
        messages = judge_messages(_TASK, rubric, form, answer=context.text)
        return await judge.ask(context, messages, {"output": context.text, "rubric": rubric}, read)

    return grader


def _closed_qa(value: Any, options: AssertionOptions, judge: AssertionJudge) -> Grader:
    criteria, form = text_value(value), '{"reason": "...", "pass": true or false}.'

    def read(outcome: Outcome) -> Grade:
        # A `rubricPrompt` written for promptfoo asks for a final Y or N.
        if letter := re.search(r"\b([YN])\s*\Z", outcome.text):
            return Grade.of(letter[1] == "Y", outcome.text)
        reason, said = read_verdict(outcome, "pass")
        return Grade.of(as_text(said).lower() == "true", reason)

    async def grader(context: AssertionContext) -> Grade:
        prompt = context.for_scripts["prompt"]
        messages = judge_messages(_TASK, criteria, form, input=prompt, answer=context.text)
        names = {"input": prompt, "criteria": criteria, "completion": context.text}
        return await judge.ask(context, messages, names, read)

    return grader


def _factuality(value: Any, options: AssertionOptions, judge: AssertionJudge) -> Grader:
    reference, form = text_value(value), '{"reason": "...", "category": "A" to "E"}.'
    scores = {"disagree": 0.0} | conform(judge.factuality, dict[str, float])

    def read(outcome: Outcome) -> Grade:
        reason, category = _verdict_if_any(outcome, "category")
        said = as_text(category).upper() or outcome.text
        if not (letter := re.match(r"\s*\(?([A-E])(\)|\s*\Z)", said)):
            raise unusable(outcome, "has no category from A to E")
        score = scores.get(_CATEGORIES[letter[1]], 1.0)
        return Grade(score > 0, score, reason or outcome.text)

    async def grader(context: AssertionContext) -> Grade:
        prompt = context.for_scripts["prompt"]
        blocks = {"input": prompt, "reference": reference, "answer": context.text}
        messages = judge_messages("Sort an answer into a category.", _FACTUALITY, form, **blocks)
        names = {"input": prompt, "ideal": reference, "completion": context.text}
        return await judge.ask(context, messages, names, read)

    return grader


def _texts(value: Any) -> list[str]:
    return [text_value(each) for each in (value if isinstance(value, list) and value else [value])]


def _g_eval(value: Any, options: AssertionOptions, judge: AssertionJudge) -> Grader:
    criteria, least = _texts(value), 0.7 if options.threshold is None else options.threshold
    form = '{"reason": "...", "score": N}, where N runs from 0 (not met at all) to 10 (fully met).'

    def read(outcome: Outcome) -> tuple[str, float]:
        reason, written = read_verdict(outcome, "score")
        if (score := _number(written)) is None or not 0 <= score <= 10:
            raise unusable(outcome, "has no score from 0 to 10")
        return reason, score / 10

    async def grader(context: AssertionContext) -> Grade:
        prompt, found = context.for_scripts["prompt"], []
        for each in criteria:
            messages = judge_messages(_TASK, each, form, input=prompt, answer=context.text)
            found.append(await judge._replace(own_prompt=None).ask(context, messages, {}, read))
        mean = sum(score for _, score in found) / len(found)
        return Grade(mean >= least, mean, "\n".join(reason for reason, _ in found))

    return grader


def _similar(value: Any, options: AssertionOptions, judge: AssertionJudge) -> Grader:
    texts, least = _texts(value), 0.75 if options.threshold is None else options.threshold
    [route] = judge.provider.client.routes({})

    async def cosine(context: AssertionContext, text: str) -> float:
        pair = [Message("user", text), Message("user", context.text)]
        reply = await context.session.call(ModelCall(route, pair))
        return 0.0 if context.session.is_dry else float(reply.text)

    async def grader(context: AssertionContext) -> Grade:
        if not context.text.strip():
            return Grade.of(False, "the answer is empty")
        best, nearest = max([(await cosine(context, text), text) for text in texts])
        reason = f"similarity {best:.2f} to {quote(nearest)}; the threshold is {least:g}"
        return Grade(best >= least - ROUNDING, best, reason)

    return grader


MODEL_GRADED: dict[str, Callable[[Any, AssertionOptions, AssertionJudge], Grader]] = {
    "llm-rubric": _llm_rubric,
    "model-graded-closedqa": _closed_qa,
    "factuality": _factuality,
    "model-graded-factuality": _factuality,
    "g-eval": _g_eval,
    "similar": _similar,
    "similar:cosine": _similar,
}
