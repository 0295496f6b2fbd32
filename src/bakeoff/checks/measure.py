"""A value taken from each answer. It is summarised, and never passes or fails."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from numbers import Real
from typing import Any, cast

from bakeoff.checks.answer import Answer
from bakeoff.checks.functions import AnswerFunction
from bakeoff.core.attempt import MeasureValue
from bakeoff.core.outcome import CallError
from bakeoff.support.privacy import scrub
from bakeoff.support.wording import clip, printable

# The square of a value must still be a finite number.
_LARGEST = 1e100
_LONGEST_WORD = 100

log = logging.getLogger("bakeoff")


class MeasureFunction(AnswerFunction):
    """A user's function that returns a number, true or false, a word, or a mapping of those."""

    def __init__(self, name: str, function: Any) -> None:
        super().__init__(function)
        self.name = name
        self._has_warned = False

    async def take(self, answer: Answer) -> dict[str, MeasureValue | None]:
        """The answer's values by name. Each key of a mapping is a measure called `NAME.KEY`.

        A value that the function gives as `None` is left out. Here `None` marks one that broke,
        which makes a limit on it unknown. The attempt's status is unaffected.
        """
        try:
            result = await self.result(replace(answer, session=answer.session.for_check(self.name)))
        except CallError as error:
            self._warn(answer, self.name, str(error))
            return {self.name: None}
        results = {self.name: result}
        if isinstance(result, Mapping):
            results = {f"{self.name}.{key}": value for key, value in result.items()}
        values: dict[str, MeasureValue | None] = {}
        for name, each in results.items():
            if (value := _as_value(each)) is not None:
                values[name] = value
            elif each is not None:
                values[name] = None
                wanted = "a number, true or false, or a short word"
                self._warn(answer, name, f"it returned {clip(repr(each), 60)}, not {wanted}")
        return values

    def _warn(self, answer: Answer, name: str, cause: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            where = printable(scrub(f"case {answer.case.id}: {cause}"))
            log.warning("measure `%s` is left out where it breaks, first on %s", name, where)


def _as_value(result: object) -> MeasureValue | None:
    if isinstance(result, Enum):
        result = result.value
    elif getattr(result, "shape", None) == ():  # NumPy's booleans are no `bool` or `Real`.
        result = cast(Any, result).item()
    if isinstance(result, bool):
        return result
    if isinstance(result, str):
        return str(result) if len(result) <= _LONGEST_WORD else None
    if isinstance(result, Real) and abs(cast(float, result)) < _LARGEST:
        return float(result)
    return None
