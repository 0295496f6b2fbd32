"""The `python` check: a user's own function."""

import asyncio
from collections.abc import Mapping
from numbers import Real
from typing import Any

from bakeoff.checks.answer import Answer
from bakeoff.checks.arguments import Keywords
from bakeoff.checks.kind import Scorer, kind
from bakeoff.checks.resources import Function
from bakeoff.core.outcome import CallError
from bakeoff.core.score import Score
from bakeoff.gateway.ask import Ask
from bakeoff.gateway.time_limit import DEFAULT_TIMEOUT
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import encode
from bakeoff.support.validation import Seconds
from bakeoff.support.wording import clip
from bakeoff.usercode.function import UserFunction

__all__ = ["python"]

_SUPPLIED = ("output", "outcome", "workspace")


class AnswerFunction:
    """A user's function of the answer: a check or a measure."""

    def __init__(
        self,
        function: Any,
        timeout: float = DEFAULT_TIMEOUT,
        bound: Mapping[str, Any] | None = None,
    ) -> None:
        self.function, self._timeout = UserFunction(function, _SUPPLIED, bound), timeout
        if self.function.takes.isdisjoint(_SUPPLIED):
            raise InvalidError(
                f"`{self.function.name}` never sees the answer. "
                "Give it a parameter named `output` (the text), `outcome` or `workspace`."
            )

    async def result(self, answer: Answer) -> Any:
        supplied = {"output": answer.text, "outcome": answer.outcome}
        if "workspace" not in self.function.takes:
            return await self._call(answer, supplied)
        from bakeoff.workspace.workspace import opened

        async with opened(answer.workspace) as workspace:
            return await self._call(answer, {**supplied, "workspace": workspace})

    async def _call(self, answer: Answer, supplied: dict[str, Any]) -> Any:
        arguments = self.function.arguments(answer.case)
        arguments |= {name: supplied[name] for name in supplied if name in self.function.takes}
        try:
            async with asyncio.timeout(self._timeout):
                with Ask(answer.session, is_async=self.function.is_async) as ask:
                    if "ask" in self.function.takes:
                        arguments["ask"] = ask
                    result = await self.function.call(arguments)
        except TimeoutError:
            raise CallError(f"timed out after {self._timeout:g} s") from None
        is_numpy_scalar = getattr(result, "shape", None) == ()
        return result.item() if is_numpy_scalar else result


class FunctionScorer(AnswerFunction):
    """The scorer of a `python` check, which turns what the function returns into a `Score`."""

    async def __call__(self, answer: Answer) -> Score:
        name, result = self.function.name, await self.result(answer)
        if isinstance(result, Score):
            encode(result)  # If it cannot be stored, that is this check's error.
            return result
        if isinstance(result, bool):
            return Score(result, None, f"{name} returned {result}")
        if isinstance(result, Real) and 0 <= (number := float(result)) <= 1:
            return Score(number >= 0.5, number, f"{name} returned {number:g}")
        remedy = "Return a bool, a number from 0 to 1, or a Score."
        raise CallError(f"{name} returned {clip(repr(result), 60)}. {remedy}")


@kind
def python(
    function: Function, *, with_: Keywords = None, timeout: Seconds = DEFAULT_TIMEOUT
) -> Scorer:
    """Passes when the answer makes `file.py:function` return `True`, a number of 0.5 or more, or a
    passing `Score`. `with` gives it keyword arguments, which win over a case's values.

    For example:

        checks.python(lambda output, limit: len(output) < limit, with_={"limit": 50})
    """
    return FunctionScorer(function, timeout, with_)
