"""Values as JavaScript writes, trims and counts them."""

import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from bakeoff.support.jsondata import parse_json
from bakeoff.support.values import plain

SPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def is_number(value: Any) -> bool:
    """Whether a value is a finite number, and not a boolean."""
    return type(value) is int or (type(value) is float and math.isfinite(value))


def is_true(value: Any) -> bool:
    """`Boolean(value)`: empty lists and objects are true, and NaN is false."""
    return isinstance(value, list | dict) or (bool(value) and value == value)


def to_string(value: Any) -> str:
    """`String(value)`."""
    match value:
        case None | bool():
            return json.dumps(value)
        case float():
            return _number_text(value)
        case list() | tuple():
            return ",".join("" if item is None else to_string(item) for item in value)
        case dict():
            return "[object Object]"
    return str(value)


def _number_text(number: float) -> str:
    if not math.isfinite(number):
        return json.dumps(number)
    if number == 0 or 1e-6 <= abs(number) < 1e21:
        return f"{Decimal(repr(number + 0.0)):f}".removesuffix(".0")
    return re.sub(r"e([-+])0*", r"e\1", repr(number))


def to_json(value: Any, indent: int | None = None) -> str:
    """`JSON.stringify(value, null, indent)`."""
    separators = (",", ": " if indent else ":")
    return json.dumps(
        with_one_kind_of_number(value),
        ensure_ascii=False,
        indent=indent or None,
        separators=separators,
    )


def with_one_kind_of_number(value: Any) -> Any:
    """The data with `1.0` as `1`, and NaN and infinity as null, as JSON from JavaScript has."""
    if isinstance(value, dict):
        return {key: with_one_kind_of_number(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_one_kind_of_number(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def output_text(output: Any) -> str:
    """An answer as text: itself if it is text, or else its JSON."""
    return output if isinstance(output, str) else to_json(output)


def as_utf16(text: str) -> str:
    """The text with each UTF-16 unit as a character, so that an emoji counts as two."""

    def pair(match: re.Match[str]) -> str:
        high, low = divmod(ord(match[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return _ASTRAL.sub(pair, text)


def as_json(text: str) -> Any:
    """The list or object that a text holds as JSON, or `None` if it holds neither."""
    with suppress(ValueError):
        return plain(parse_json(text)) if text.lstrip().startswith(("[", "{")) else None
    return None
