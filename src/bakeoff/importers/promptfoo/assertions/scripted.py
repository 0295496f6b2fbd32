"""The `javascript` and `python` assertions: what a script's result means."""

import re
from contextlib import suppress
from typing import Any

from bakeoff.importers.promptfoo.assertions.grading import (
    AssertionContext,
    AssertionOptions,
    Grade,
    Grader,
)
from bakeoff.importers.promptfoo.javascript.node import ThrownError
from bakeoff.importers.promptfoo.javascript.values import is_number
from bakeoff.importers.promptfoo.scripts import UserScript
from bakeoff.support.jsondata import parse_json
from bakeoff.support.values import plain
from bakeoff.support.wording import quote


def script_grader(script: UserScript, options: AssertionOptions) -> Grader:
    """A grader that calls a script, whose result may be a boolean, a number or a grade."""
    is_python = options.type.endswith("python")

    async def grader(context: AssertionContext) -> Grade:
        try:
            result = await script(context.output, context.for_scripts)
        except ThrownError as error:
            return Grade.broken(f"the script threw: {error}")
        if is_python and isinstance(result, str):
            result = _meaning_of(result)
        if isinstance(result, bool):
            return Grade.of(result, f"the script returned {quote(result)}")
        if is_number(result):
            passed = result > 0 if options.threshold is None else result >= options.threshold
            return Grade(passed, result, f"the script returned {result:g}", (not passed, result))
        if is_python and isinstance(result, dict):
            # A dataclass cannot have a field called `pass`.
            result = {"pass": result.get("pass_"), **result}
        if not _is_grade(result):
            wanted = "a boolean, a number or {pass, score, reason}"
            return Grade.broken(f"the script returned {quote(result)}, not {wanted}")
        passed, score = result["pass"], result["score"]
        if is_python and options.threshold is not None:
            passed = passed and score >= options.threshold
        return Grade(passed, score, result["reason"], (not passed, score))

    return grader


def _meaning_of(text: str) -> Any:
    """The boolean, number or object that text from a Python assertion stands for."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if number := re.match(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        return float(number[0])
    with suppress(ValueError):
        return plain(parse_json(text)) if text.startswith("{") else text
    return text


def _is_grade(result: Any) -> bool:
    return (
        isinstance(result, dict)
        and isinstance(result.get("pass"), bool)
        and is_number(result.get("score"))
        and isinstance(result.get("reason"), str)
    )
