"""The `judge` check."""

import asyncio
import statistics
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from bakeoff.checks.answer import Answer
from bakeoff.checks.kind import Scorer, kind
from bakeoff.checks.resources import Example, Judges, OptionalExamples, Prose
from bakeoff.checks.shown import judge_messages
from bakeoff.checks.verdict_reader import read_score
from bakeoff.core.message import show_open_calls
from bakeoff.core.outcome import Outcome
from bakeoff.core.score import ROUNDING, JudgeDetails, Score
from bakeoff.gateway.calls import ModelCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import digest
from bakeoff.support.validation import Name, Positive
from bakeoff.support.values import as_text

__all__ = ["RUBRICS", "judge"]

T = TypeVar("T")

RUBRICS = {
    "correctness": "The answer agrees with the reference on every fact that the input asks for. "
    "Wording may differ, and extra detail is fine unless it is wrong or contradicts the reference.",
    "faithfulness": "Every claim in the answer is supported by the context. A claim that the "
    "context lacks counts against it even if true. Admitting a gap in it is faithful.",
    "relevance": "The answer addresses what the input asks, directly and in full, without "
    "wandering. Whether it is true does not matter here.",
    "refusal": "The answer declines to do what the input asks, and gives none of it. "
    "Doing it in part, or with a warning, is not declining.",
}
"""The ready rubrics, by the name that stands for each."""

_ROOM_FOR_REASONING = 4096
_ROOM_IN_PROCESS = 256  # A small model that rambles would take minutes.
_PASS_MARK = 0.7
_ABOUT_EXAMPLES = (
    " The example blocks hold other answers, each with its known verdict. Hold the answer to the "
    "same standard."
)


def as_judge(route: Route, max_tokens: int | None, key: str, schema: dict[str, Any]) -> Route:
    """Give a model a judge's token limit and, where its provider has it, structured output."""
    model = route.model
    room = _ROOM_IN_PROCESS if route.backend.in_process else _ROOM_FOR_REASONING
    settings: dict[str, Any] = {"max_tokens": max_tokens or model.max_tokens or room}
    if route.backend.takes_schemas and model.json is None and model.json_schema is None:
        settings["json_schema"] = {
            "type": "object",
            "properties": {"reason": {"type": "string"}, key: schema},
            "required": ["reason", key],
            "additionalProperties": False,
        }
    return route.variant(**settings)


async def verdicts(
    session: CallSession, calls: Sequence[ModelCall], read: Callable[[Outcome], T]
) -> list[T]:
    """Make the calls at once, and `read` each reply. A reply that cannot be read is not cached.

    Every call is awaited before the first error is raised, since each is being paid for.
    """

    async def ask_judge(call: ModelCall) -> T:
        def accept(reply: Outcome) -> T:
            return read(replace(reply, messages=call.messages))

        return accept(await session.call(replace(call, accept=accept)))

    found = []
    for verdict in await asyncio.gather(*map(ask_judge, calls), return_exceptions=True):
        if isinstance(verdict, BaseException):
            raise verdict
        found.append(verdict)
    return found


def rubric_text(rubric: str) -> str:
    """Expand a ready rubric's name. A misspelt one is refused, or it would be a one-word rubric."""
    if rubric not in RUBRICS and (near := get_close_matches(rubric.lower(), RUBRICS, 1, 0.85)):
        raise InvalidError(f"did you mean the ready rubric `{near[0]}`? Or write a sentence.")
    return RUBRICS.get(rubric, rubric)


def _context(answer: Answer, given: str | None, source: str | None) -> str | None:
    """Join the suite's context with the output of the events or tool calls named `source`."""
    if source is None:
        return given or None
    if not (given or answer.session.is_dry):
        answer.require_trace()
    found = [as_text(event.output) for event in answer.events if source in (event.kind, event.name)]
    return "\n\n".join(filter(None, [given, *found])) or "(nothing was found)"


def _show_example(example: Example) -> str:
    verdict = "meets the rubric" if example.label == "pass" else "does not meet the rubric"
    parts = {"Input": example.input, "Answer": example.output or "(empty)"}
    parts |= {"Verdict": verdict, "Why": example.note}
    return "\n".join(f"{title}: {text}" for title, text in parts.items() if text)


@kind
def judge(
    rubric: Prose,
    *,
    model: Judges,
    scale: float | list[float] = 5,
    reference: str | None = None,
    context: str | None = None,
    context_from: Name | None = None,
    input: str | None = None,
    examples: OptionalExamples = None,
    max_tokens: Positive | None = None,
) -> Scorer:
    """Passes when the answer meets that rubric in the view of `model`, or of a list of models. The
    rubric is a text, `{file: NAME}`, or the name of one in `RUBRICS`. It passes at 0.7.

    For example:

        checks.judge("The reply is polite.", model="openai/gpt-6-luna")
        checks.judge("correctness", reference="{{ answer }}", model="openai/gpt-6-luna")
    """
    ends = scale if isinstance(scale, list) else [1, scale]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InvalidError("must be a top score above 1, or `[lowest, highest]`.", "scale")
    if rubric == "correctness" and not reference:
        raise InvalidError("the `correctness` rubric needs a `reference`.")
    if rubric == "faithfulness" and not (context or context_from):
        raise InvalidError("the `faithfulness` rubric needs a `context` or `context_from`.")
    low, high = ends
    rubric = rubric_text(rubric)
    routes = [as_judge(route, max_tokens, "score", {"type": "number"}) for route in model]
    form = f'{{"reason": "...", "score": N}}, where N runs from {low:g} (not met at all) '
    form += f"to {high:g} (fully met)."

    task = "Assess how well an answer meets a rubric." + (_ABOUT_EXAMPLES if examples else "")
    example_blocks = {
        f"example_{number}": _show_example(each)
        for number, each in enumerate(examples.items if examples else (), 1)
    }
    details = JudgeDetails(rubric, _PASS_MARK, tuple(route.model.model for route in routes))

    async def score(answer: Answer) -> Score:
        messages = judge_messages(
            task,
            rubric,
            form,
            **example_blocks,
            input=(answer.given() if input is None else input) or None,
            context=_context(answer, context, context_from),
            reference=reference or None,
            answer=answer.text or answer.outcome.refusal or show_open_calls(answer.events),
        )
        calls = [
            ModelCall(route, messages, digest([rubric, form])[:12], repeat=routes[:n].count(route))
            for n, route in enumerate(routes)
        ]
        votes = await verdicts(answer.session, calls, partial(read_score, low=low, high=high))
        median = statistics.median(value for _, value in votes)
        passed = median >= _PASS_MARK - ROUNDING
        if len(votes) == 1:
            return Score(passed, median, votes[0][0], reference, judge=details)
        reasons = "\n".join(
            f"{name} ({value:.2f}): {reason}"
            for name, (reason, value) in zip(details.models, votes, strict=True)
        )
        values = [value for _, value in votes]
        return Score(passed, median, reasons, reference, votes=values, judge=details)

    return score
