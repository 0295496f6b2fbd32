"""Answers that are already in the cases."""

from typing import Any

from msgspec import Struct

from bakeoff.core.case import Case
from bakeoff.core.outcome import CallError, Outcome, separate_reasoning
from bakeoff.gateway.session import CallSession
from bakeoff.support.cells import read_cell
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import parse_path, pick
from bakeoff.support.template import MissingVariablesError
from bakeoff.support.values import as_text
from bakeoff.targets.target import Target


class RecordedOptions(Struct, frozen=True):
    """Nothing may stand beside `recorded` in an arm."""


class RecordedTarget(Target):
    """An arm whose answers are in the cases. `column` is a name, or a path: `gpt.solution`."""

    gives_trace = False

    def __init__(self, column: str) -> None:
        self._column = column
        try:
            self._path = parse_path(column)
        except InvalidError:  # A heading such as `answer [v2]` is no path, but is still a name.
            self._path = (column,)
        self.variables = frozenset([column, str(self._path[0])])

    def definition(self) -> dict[str, Any]:
        return {"recorded": self._column}

    def request(self, case: Case) -> Any:
        if self._column in case.values:  # A name such as `gpt-4.1` is not a path.
            return case.values[self._column]
        if self._path[0] not in case.values:
            raise MissingVariablesError(self._column)
        try:
            first = str(self._path[0])
            return pick({first: read_cell(case.values[first])}, self._path)
        except LookupError:
            raise InvalidError(f"there is nothing at `{self._column}`.") from None

    async def run(self, case: Case, session: CallSession) -> Outcome:
        if (answer := self.request(case)) is None:
            raise CallError(f"`{self._column}` is null: no answer was recorded")
        # Like a cached answer, it was paid for some other time.
        return separate_reasoning(Outcome(as_text(answer), cached=True))
