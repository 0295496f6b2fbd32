"""Applies a case file's `id`, `tags` and `where`, so that an export needs no editing."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from bakeoff.suite.casefiles.row import Columns
from bakeoff.support.cells import read_cell
from bakeoff.support.errors import ErrorCollector, InvalidError, suggest
from bakeoff.support.names import as_variable
from bakeoff.support.template import Template, TemplateSyntaxError
from bakeoff.support.validation import conform
from bakeoff.support.wording import quote


class ColumnRules:
    """Which columns of one file give the id and the tags, and which of its rows are cases."""

    def __init__(
        self, id_column: str | None, tag_columns: Sequence[str], where: str | None
    ) -> None:
        self._id_column, self._tag_columns = id_column, tag_columns
        self._condition = _compile(where) if where else None
        self._keys = dict.fromkeys(tag_columns, "tags")
        """Each column that is named, with the key that names it."""
        if id_column:
            self._keys[id_column] = "id"
        if self._condition:
            self._keys |= dict.fromkeys(sorted(self._condition.variables), "where")
        self._finders = {name: Columns([name]) for name in self._keys}
        self._found: set[str] = set()
        self._headings: dict[str, None] = {}

    @property
    def names(self) -> list[str]:
        return list(self._keys)

    def apply(self, fields: dict[str, Any]) -> dict[str, Any] | None:
        """Return the row with its `id` and `tags` filled in, or `None` if `where` leaves it out."""
        if not self._keys:
            return fields
        named = self._named_values(fields)
        if self._condition:
            cells = {
                name: _Cell(v.strip()) if isinstance(v, str) else v for name, v in named.items()
            }
            if not self._condition.value(cells):
                return None
        reserved: dict[str, Any] = {}
        if self._id_column:
            reserved["id"] = named[self._id_column]
        if self._tag_columns:
            reserved["tags"] = [tag for n in self._tag_columns for tag in read_names(named[n])]
        others = {key: value for key, value in fields.items() if as_variable(key) not in reserved}
        return others | reserved

    def _named_values(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Look up each named column. In JSON a row may lack one, which then counts as null."""
        named = dict.fromkeys(self._keys)
        for name, finder in self._finders.items():
            if name in (respelled := finder.respell(fields)):
                named[name] = respelled[name]
                self._found.add(name)
            elif name not in self._found:
                self._headings |= dict.fromkeys(fields)
        return named

    def verify_columns(self) -> None:
        """After the last row, raise `InvalidError` for each named column that no row had."""
        mistakes = ErrorCollector()
        for name, key in self._keys.items():
            if name not in self._found and self._headings:
                known = map(as_variable, self._headings) if key == "where" else self._headings
                remedy = suggest(name, known)
                if key == "where":
                    remedy += " Put text in quotes."
                mistakes.add(f"there is no column `{name}`. {remedy}", key)
        mistakes.raise_any()


def read_names(value: Any) -> tuple[str, ...]:
    """Read tags or arms from a list, or from a cell such as `billing; urgent`."""
    return _names_in_cell(value) if isinstance(value, str) else _as_names(value)


@lru_cache(maxsize=1024)  # A column of tags has few different cells.
def _names_in_cell(text: str) -> tuple[str, ...]:
    value = read_cell(text, bare_words=text.lstrip().startswith("["))
    return _as_names(re.split("[,;|\n]", value) if isinstance(value, str) else value)


def _as_names(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    names = conform(value if isinstance(value, list | tuple) else [value], list[str])
    return tuple(dict.fromkeys(filter(None, map(str.strip, names))))


def _compile(where: str) -> Template:
    expression = where.strip()
    if expression.startswith("{{") and expression.endswith("}}"):
        expression = expression[2:-2]
    try:
        return Template(f"{{{{ {expression} }}}}")
    except TemplateSyntaxError:
        raise InvalidError(
            "must be a condition such as `queue == 'billing' and stars >= 4`. "
            "Write the column `Ticket ID` as `ticket_id`.",
            "where",
        ) from None


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[str, object], bool]:
    def method(cell: str, other: object) -> bool:
        text = str(cell)
        if not isinstance(other, int | float):
            return compare(text, other)
        try:
            return compare(float(_TRUTHS.get(text.strip().lower(), text)), other)
        except ValueError:
            if text.strip() and compare not in (operator.eq, operator.ne):
                raise InvalidError(
                    f"`where` compares {quote(text)} with a number. Correct the cell, or empty it."
                ) from None
            return compare is operator.ne

    return method


_TRUTHS = {"true": "1", "false": "0"}


class _Cell(str):
    """A cell's text in a condition. Beside a number or a boolean, it is read as one.

    Otherwise `year == 2024` would silently leave out every row of a CSV file.
    """

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = str.__hash__

    def __bool__(self) -> bool:
        return self.strip().lower() not in ("", "false", "0")
