"""A number taken from each answer. It is summarised, and never passes or fails."""

import logging
from dataclasses import replace
from numbers import Real
from typing import Any, cast

from bakeoff.checks.answer import Answer
from bakeoff.checks.functions import AnswerFunction
from bakeoff.core.attempt import MeasureValue
from bakeoff.core.outcome import CallError
from bakeoff.support.privacy import scrub
from bakeoff.support.wording import clip, printable

_LARGEST = 1e100  # its square must still be a number

log = logging.getLogger("bakeoff")


class MeasureFunction(AnswerFunction):
    def __init__(self, name: str, function: Any) -> None:
        super().__init__(function)
        self.name = name
        self._has_warned = False

    async def take(self, answer: Answer) -> dict[str, MeasureValue]:
        """Empty where it does not apply or broke, which lowers its n and changes no verdict."""
        try:
            result = await self.result(replace(answer, session=answer.session.for_check(self.name)))
            if result is not None and not (
                isinstance(result, Real) and abs(cast(float, result)) < _LARGEST
            ):
                raise CallError(f"it returned {clip(repr(result), 60)}, not a number")
        except CallError as error:
            if not self._has_warned:
                self._has_warned = True
                cause = printable(scrub(f"case {answer.case.id}: {error}"))
                log.warning(
                    "measure `%s` is left out where it breaks, first on %s", self.name, cause
                )
            return {}
        return {} if result is None else {self.name: float(result)}
