"""Reads a check's argument as a list or as data, though it may have come as text from a cell."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any

from bakeoff.checks.answer import unfenced
from bakeoff.support.cells import read_cell
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import parse_json
from bakeoff.support.values import as_text, plain
from bakeoff.support.wording import quote

LIST_IN_CELL = "a case's text may spell out a list"
TextOrList = Annotated[Any, LIST_IN_CELL]
"""The type of a parameter that takes one text or several.

A value from a case goes through `list_in_cell`. Text that the suite itself writes does not, since
the suite could have written a list, and `not_contains: "[]"` means those two characters.
"""

VERBATIM = "its texts are not templates"
Keywords = Annotated[dict[str, Any] | None, VERBATIM]
"""The type of a parameter that holds keyword arguments, which are passed on as they are written."""

COLLECTIONS = (list, tuple, set, frozenset)


def list_in_cell(value: Any) -> Any:
    """Return the list that a case's text spells out, or else `value` unchanged."""
    if not isinstance(value, str):
        return value
    # `[refund, voucher]` is a list, but `[REDACTED]` is text.
    found = read_cell(value, bare_words="," in value)
    return found if isinstance(found, list) else value


def as_items(value: Any, separators: str | None) -> list[str]:
    """Return the texts in a list, in a JSON list's text, or between `separators` (a pattern)."""
    if isinstance(value, str) and unfenced(value).lstrip().startswith("["):
        with suppress(ValueError):
            value = parse_json(unfenced(value))
    if isinstance(value, COLLECTIONS):
        return [as_text(item) for item in value]
    parts = re.split(separators, as_text(value)) if separators else [as_text(value)]
    return [part.strip() for part in parts if part.strip()]


def as_data(value: Any) -> Any:
    """Return `value` as plain data. Text must be JSON, or a list or object in another notation."""
    if not isinstance(value, str):
        return plain(value)
    try:
        return plain(parse_json(value))
    except ValueError as error:
        if isinstance(found := read_cell(value), str):
            raise InvalidError(f"{quote(value)} is not JSON: {error}.") from None
        return plain(found)


def listed(items: Iterable[Any]) -> str:
    """Show the first few items, for a score's reason."""
    shown = [quote(item, 40) for item in items]
    return ", ".join(shown[:8]) + (f" and {len(shown) - 8} more" if len(shown) > 8 else "")
