"""The filters of Nunjucks, and the methods of JavaScript that templates call."""

import html
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import jinja2

from bakeoff.importers.promptfoo.javascript.values import (
    SPACE,
    as_utf16,
    is_true,
    to_json,
    to_string,
)

SAME_IN_JINJA = (
    *("abs", "batch", "dictsort", "first", "last", "list", "reject"),
    *("rejectattr", "reverse", "select", "selectattr", "slice", "sort", "sum"),
)


def text_of(value: Any) -> str:
    """The text that `{{ value }}` writes."""
    if value is None or jinja2.is_undefined(value):
        return ""
    return to_string(list(value) if isinstance(value, Iterator | range) else value)


def to_number(value: Any) -> Any:
    """`Number(value)`."""
    if isinstance(value, int | float):
        return value
    try:
        number = math.nan if jinja2.is_undefined(value) else float(text_of(value).strip() or 0)
    except ValueError:
        return math.nan
    return int(number) if number.is_integer() else number


def _leading(pattern: str) -> Callable[..., Any]:
    """A filter that reads the number at the start of a text, as `parseInt` and `parseFloat` do."""

    def read(value: Any, default: Any = None) -> Any:
        found = re.match(pattern, text_of(value).strip())
        return to_number(found[0]) if found else default

    return read


def _dump(value: Any, indent: int | None = None) -> str:
    if jinja2.is_undefined(value):
        return ""
    return to_json(list(value) if isinstance(value, Iterator) else value, indent)


def _default(value: Any, otherwise: Any = None, if_false: bool = False) -> Any:
    return otherwise if jinja2.is_undefined(value) or (if_false and not is_true(value)) else value


def _group_by(items: Any, attribute: str) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for item in items:
        groups.setdefault(text_of(item.get(attribute)), []).append(item)
    return groups


def _join(items: Any, separator: str = "", attribute: str | None = None) -> str:
    return separator.join(text_of(item.get(attribute) if attribute else item) for item in items)


def _length(value: Any) -> int:
    if isinstance(value, str):
        return len(as_utf16(value))
    return len(value if isinstance(value, list | dict) else list(value or ()))


def _round(value: Any, digits: int = 0, method: str = "") -> Any:
    scaled = to_number(value) * 10**digits
    if method == "ceil":
        whole = math.ceil(scaled)
    elif method == "floor":
        whole = math.floor(scaled)
    else:
        whole = math.floor(scaled + 0.5)  # JavaScript rounds a half up, and Python to even.
    return whole / 10**digits


def _truncate(value: Any, length: int = 255, kill_words: bool = False, end: str = "...") -> str:
    if len(text := text_of(value)) <= length:
        return text
    space = -1 if kill_words else text.rfind(" ", 0, length + 1)
    return text[: length if space < 0 else space] + end


def _indent(value: Any, width: int = 4, first: bool = False) -> str:
    text, margin = text_of(value), " " * width
    indented = text.replace("\n", "\n" + margin)
    return margin + indented if text and first else indented


def _replace(value: Any, old: Any, new: Any, most: int = -1) -> str:
    return text_of(value).replace(text_of(old), text_of(new), most)


FILTERS: dict[str, Callable[..., Any]] = {
    "capitalize": lambda value: text_of(value).capitalize(),
    "default": _default,
    "dump": _dump,
    "escape": lambda value: html.escape(text_of(value)).replace("&#x27;", "&#39;"),
    "float": _leading(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"),
    "groupby": _group_by,
    "indent": _indent,
    "int": _leading(r"[-+]?\d+"),
    "join": _join,
    "length": _length,
    "load": json.loads,
    "lower": lambda value: text_of(value).lower(),
    "replace": _replace,
    "round": _round,
    "safe": text_of,
    "string": text_of,
    "title": lambda value: " ".join(word.capitalize() for word in text_of(value).split(" ")),
    "trim": lambda value: text_of(value).strip(SPACE),
    "truncate": _truncate,
    "upper": lambda value: text_of(value).upper(),
    "urlencode": lambda value: quote(text_of(value), safe="!'()*"),
    "wordcount": lambda value: len(re.findall(r"\w+", text_of(value), re.ASCII)) or None,
}
FILTERS |= {"d": FILTERS["default"], "e": FILTERS["escape"]}

METHODS: dict[str, Callable[..., Any]] = {
    "endsWith": str.endswith,
    "includes": lambda whole, part: part in whole,
    "indexOf": lambda whole, part: whole.index(part) if part in whole else -1,
    "join": lambda items, separator=",": _join(items, separator),
    "replace": lambda text, old, new: _replace(text, old, new, 1),
    "replaceAll": _replace,
    "slice": lambda whole, start=0, end=None: whole[start:end],
    "split": lambda text, separator: text.split(separator) if separator else list(text),
    "startsWith": str.startswith,
    "substring": lambda text, start, end=None: text[start:end],
    "toFixed": lambda number, digits=0: f"{number:.{digits}f}",
    "toLowerCase": str.lower,
    "toString": to_string,
    "toUpperCase": str.upper,
    "trim": lambda text: text.strip(SPACE),
}
