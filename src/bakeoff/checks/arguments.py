"""Reads a check's argument as a list or as data, though it may have come as text from a cell."""

import re
from collections.abc import Iterable, Iterator, Mapping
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

A value from a case goes through `read_texts`. Text that the suite itself writes does not, since
the suite could have written a list, and `not_contains: "[]"` means those two characters.
"""

VERBATIM = "its texts are not templates"
Keywords = Annotated[dict[str, Any] | None, VERBATIM]
"""The type of a parameter that holds keyword arguments, which are passed on as they are written."""

COLLECTIONS = (list, tuple, set, frozenset)


class LoneItem(str):
    """What stood between the brackets of a cell such as `[refund]` or `{refund}`.

    Such a cell may be a list of one item or, like `[REDACTED]`, a text. An answer that holds the
    text holds the item too, so a check that forbids the item forbids both.
    """


def list_in_cell(value: Any) -> Any:
    """Return the list or the `LoneItem` that a case's text spells out, or else `value`."""
    found = _collection_in(value)
    if not isinstance(found, list):
        return value
    is_one_text = len(found) == 1 and isinstance(found[0], str)
    if is_one_text and isinstance(value, str) and value.strip()[1:-1].strip() == found[0]:
        return LoneItem(found[0])
    return found


def _collection_in(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    # `list(x)` is more likely to be code than a list of one item.
    return read_cell(value, bare_words="," in value or value.lstrip().startswith(("[", "{")))


def read_texts(written: Any, value: Any, *, forbids: bool) -> Any:
    """Return the argument of a check that takes several texts, as one text or one flat list.

    `written` is the argument in the suite, and `value` is the same with its templates filled in.
    Only what came from a case is read as a cell. A check that `forbids` the texts would pass
    every answer if it looked for a whole object, so it refuses one.

        >>> read_texts(["{{ banned }}", "sorry"], ["[a, b]", "sorry"], forbids=True)
        ['a', 'b', 'sorry']
    """
    found = _with_cells_read(written, value, forbids)
    if forbids and isinstance(found, Mapping):
        raise _object_refused(found)
    return list(_flattened(found, forbids)) if isinstance(found, COLLECTIONS) else found


def _with_cells_read(written: Any, value: Any, forbids: bool) -> Any:
    if isinstance(written, list | tuple):
        return [_with_cells_read(*pair, forbids) for pair in zip(written, value, strict=True)]
    if not isinstance(value, str) or value == written:
        return value
    found = list_in_cell(value)
    if forbids and found is value and isinstance(whole := _collection_in(value), dict) and whole:
        return whole
    return found


def _flattened(items: Iterable[Any], forbids: bool) -> Iterator[Any]:
    for item in items:
        if forbids and isinstance(item, Mapping):
            raise _object_refused(item)
        # A required `[1, 2, 3]` is a result to be found whole, and not three digits anywhere.
        if isinstance(item, COLLECTIONS) and (forbids or not item or holds_text(item)):
            yield from _flattened(item, forbids)
        else:
            yield str(item) if isinstance(item, LoneItem) else item


def holds_text(value: Any) -> bool:
    """Say whether `value` is a text, or a list with a text in it at any depth."""
    return any(map(holds_text, value)) if isinstance(value, COLLECTIONS) else isinstance(value, str)


def _object_refused(found: Mapping[Any, Any]) -> InvalidError:
    return InvalidError(
        f"holds the object {quote(found, 40)}, where texts are needed. Name the part that lists "
        "them, such as `{{ banned.words }}`. To forbid its text, use `contains` with `not: true`."
    )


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
        return json_shaped(value)
    try:
        return plain(parse_json(value))
    except ValueError as error:
        if isinstance(found := read_cell(value), str):
            raise InvalidError(f"{quote(value)} is not JSON: {error}.") from None
        return json_shaped(found)


def json_shaped(value: Any) -> Any:
    """Return a plain copy in which, as in JSON, a tuple is a list and every key is text."""
    if isinstance(value, dict):
        return {as_text(key): json_shaped(item) for key, item in value.items()}
    return list(map(json_shaped, value)) if isinstance(value, list | tuple) else plain(value)


def listed(items: Iterable[Any]) -> str:
    """Show the first few items, for a score's reason."""
    shown = [quote(item, 40) for item in items]
    return ", ".join(shown[:8]) + (f" and {len(shown) - 8} more" if len(shown) > 8 else "")
