"""What the readers of case files take and give."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from bakeoff.suite.textfile import UserFile
from bakeoff.support.errors import Problem
from bakeoff.support.names import as_variable, loosely


class Place(Struct, frozen=True):
    """A line of a file or, for cases given in Python, a position in their list."""

    file: str | None
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"cases[{self.line}]"

    def problem(self, message: str, severity: Literal["error", "warning"] = "error") -> Problem:
        if self.file:
            return Problem(message, self.file, self.line, severity)
        return Problem(f"{self}: {message}", severity=severity)


class Row(Struct, frozen=True):
    """One row of a file: its cells, or whatever value a JSON or YAML file has in its place."""

    line: int
    fields: Any
    header_doubt: str = ""
    """If its table's header may be the wrong row, the sentences to add to an error about it."""


Rows = Iterator[Row | Problem]


ANSWER_WORDS = (
    *("expected", "truth", "gold", "correct", "ideal", "reference", "label", "labels", "answer"),
    *("answers", "solution", "target", "output", "category", "class", "intent"),
)
"""Words in the name of a column of right answers, the surest first."""


@lru_cache(maxsize=4096)
def is_named_like_an_answer(name: str) -> bool:
    """Say whether a column's name has one of `ANSWER_WORDS` in it, as `Ground Truth` does."""
    return not set(ANSWER_WORDS).isdisjoint(as_variable(name).split("_"))


class Columns:
    """The names that a suite reads, for recognising them however a file spells them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = frozenset(names)
        self._loose = {loosely(name): name for name in sorted(self._exact)}

    def __contains__(self, name: str) -> bool:
        return name in self._exact

    def with_names(self, names: Iterable[str]) -> "Columns":
        return Columns([*self._exact, *names])

    def count_in(self, cells: Iterable[str]) -> int:
        """Count the names that a row of headings holds."""
        return len({self._named(cell) for cell in cells if len(cell) < 200} - {None})

    def _named(self, cell: str, beside: Iterable[Any] = ()) -> str | None:
        if name := self._loose.get(loosely(cell)):
            return name
        name = self._loose.get(variable := as_variable(cell))
        # `Score %` does not stand for `score` where there is a `Score`.
        return name if name and all(loosely(str(key)) != variable for key in beside) else None

    def respell(self, fields: Mapping[Any, Any]) -> dict[str, Any]:
        """Return `fields` with each key that the suite reads spelled as the suite spells it."""
        respelled: dict[str, Any] = {}
        for key, value in fields.items():
            if key not in self._exact:
                wanted = self._named(key := str(key), fields)
                if wanted and wanted not in fields and wanted not in respelled:
                    key = wanted
            respelled[key] = value
        return respelled


class CaseFile(NamedTuple):
    """A file to read rows from. The `columns` that are wanted help to find its header."""

    file: UserFile
    columns: Columns
    sheet: str | None = None
