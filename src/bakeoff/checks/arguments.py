"""Reading a check's argument when it came from a spreadsheet cell, where all is text."""

import re
from contextlib import suppress
from typing import Any

from bakeoff.checks.answer import unfenced
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import parse_json
from bakeoff.support.values import as_text, plain
from bakeoff.support.wording import quote


def as_items(value: Any, separators: str | None) -> list[str]:
    """A list; the text of a JSON list; or text to split, by a regular expression."""
    if isinstance(value, str) and unfenced(value).lstrip().startswith("["):
        with suppress(ValueError):
            value = parse_json(unfenced(value))
    if isinstance(value, list | tuple | set | frozenset):
        return [as_text(item) for item in value]
    parts = re.split(separators, as_text(value)) if separators else [as_text(value)]
    return [part.strip() for part in parts if part.strip()]


def as_data(value: Any) -> Any:
    """A list or mapping, or its JSON text."""
    if not isinstance(value, str):
        return plain(value)
    try:
        return plain(parse_json(value))
    except ValueError as error:
        raise InvalidError(f"{quote(value)} is not JSON: {error}.") from None


def listed(items: Any) -> str:
    shown = [quote(item, 40) for item in items]
    return ", ".join(shown[:8]) + (f" and {len(shown) - 8} more" if len(shown) > 8 else "")
