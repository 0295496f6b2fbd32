"""How values and figures are put into words, the same way in every message and report."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from bakeoff.support.privacy import scrub
from bakeoff.support.values import as_text

UNDEFINED = "-"
UNKNOWN = "unknown"

# Control characters, half surrogates, and the marks that reorder text on a screen.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_in_quotes = json.JSONEncoder(ensure_ascii=False).encode

# GitHub Actions obeys `::name::` at the start of a line, after any white space. It obeys `##[name]`
# anywhere in a line, as Azure Pipelines does `##vso[...]` and TeamCity does `##teamcity[...]`.
_COLON_COMMAND = re.compile(r"^([^\S\n]*)(?=::.*::)", re.MULTILINE)
_BRACKET_COMMAND = re.compile(r"(##[A-Za-z]*)\[")


def visible(text: str) -> str:
    """The text with its control characters spelled out, such as `\\x1b`, for a page or a file."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable(text: str) -> str:
    """The text made safe for a terminal or a log: `visible`, and with no command for CI in it."""
    return without_ci_commands(visible(text))


def without_ci_commands(text: str) -> str:
    """The text with a backslash in each command that a CI runner would obey in its log."""
    if "::" in text:
        text = _COLON_COMMAND.sub(r"\1\\", text)
    return _BRACKET_COMMAND.sub(r"\1\\[", text) if "##" in text else text


def printable_json(document: str) -> str:
    """JSON text that has the same value, and no command for CI in it."""
    return _BRACKET_COMMAND.sub(r"\1\\u005b", document)


def clip(text: str, width: int) -> str:
    """Shorten a text to `width`.

    Keys are hidden first, since half a key would not be recognised.
    """
    return text if len(text) <= width else scrub(text[: width + 1000])[: width - 3] + "..."


def clip_apart(names: Iterable[str], width: int) -> dict[str, str]:
    """Each name with a form of at most `width` characters, no two of them the same.

    Names that start alike lose their middle in place of their end. Those that still cannot be told
    apart stay whole, however long.
    """
    short = {name: clip(name, width) for name in names}
    for alike in _alike(short):
        shared = len(os.path.commonprefix(alike))  # noqa: RUF071 - these are not paths
        head = width // 3
        room = width - head - 3
        start = max(min(shared - 3, max(map(len, alike)) - room), head)
        for name in alike:
            if len(name) > width:
                short[name] = f"{short[name][:head]}...{clip(scrub(name)[start:], room)}"
    while groups := _alike(short):
        short |= {name: name for alike in groups for name in alike}
    return short


def _alike(short: dict[str, str]) -> list[list[str]]:
    """The groups of names that have one short form."""
    groups = defaultdict(list)
    for name, form in short.items():
        groups[form].append(name)
    return [names for names in groups.values() if len(names) > 1]


def quote(value: Any, width: int = 80) -> str:
    """A value inside a message: short, on one line, and in quotes if it is text."""
    if isinstance(value, str):
        return _in_quotes(clip(value, width))
    return "null" if value is None else clip(as_text(value), width)


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as `1 case` or `1,200 cases`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float | None) -> str:
    """A share as a percentage, which is rounded to 0% or 100% only if it is exactly that."""
    if share is None:
        return UNDEFINED
    digits = 1
    while 0 < share < 1 and round(share * 100, digits) in (0, 100) and digits < 8:
        digits += 1
    return f"{share * 100:.{digits}f}".removesuffix(".0") + "%"


def points(difference: float | None) -> str:
    """A difference of two shares, in percentage points."""
    if difference is None:
        return UNDEFINED
    digits = 1 if abs(difference) >= 0.0005 else 4
    return f"{difference * 100:+.{digits}f}".rstrip("0").rstrip(".") if difference else "0"


def dollars(amount: float | None) -> str:
    """An amount with at least two significant digits, so that a small cost never shows as $0.00."""
    if amount is None:
        return UNKNOWN
    # The exponent is taken after rounding, so that 0.0999 counts as 0.10.
    exponent = int(f"{amount:.1e}".partition("e")[2] or 0)
    return f"${amount:,.{min(max(1 - exponent, 2), 12)}f}" if amount else "$0"


def duration(milliseconds: float | None) -> str:
    """A time in milliseconds or, from one second up, in seconds."""
    if milliseconds is None:
        return UNDEFINED
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:.1f} s"
