"""Turns any value into text for the page, and stores each distinct text once."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bakeoff.support.values import as_text
from bakeoff.support.wording import counted, visible

LONGEST_TEXT = 50_000
LONGEST_GIST = 60

Fields = Sequence[tuple[str, str]]
"""Pairs of a name and a text."""

# Right-to-left text needs its embedding and isolate marks. The two override marks, which can make
# text read backwards, are not among these. `script/dom.js` follows the same rule.
_BETWEEN_DIRECTION_MARKS = re.compile("[^\u202a-\u202c\u2066-\u2069]+")


def readable(text: str) -> str:
    """The text with its control characters spelled out, except for harmless direction marks."""
    return _BETWEEN_DIRECTION_MARKS.sub(lambda match: visible(match[0]), text)


def as_json(value: Any) -> str:
    """A value as JSON, indented if it is too long to read on one line."""
    compact = json.dumps(value, ensure_ascii=False)
    if len(compact) <= LONGEST_GIST:
        return compact
    return json.dumps(value, ensure_ascii=False, indent=2)


def text(value: Any, longest: int = LONGEST_TEXT) -> str:
    """A value as text of at most `longest` characters, with a note if any were cut."""
    whole = as_json(value) if isinstance(value, dict | list) else as_text(value)
    if (excess := len(whole) - longest) > 0:
        return f"{whole[:longest]}\n[{counted(excess, 'more character')} left out]"
    return whole


def fields(values: Mapping[str, Any], longest: int = LONGEST_TEXT) -> Fields:
    return [(text(name), text(value, longest)) for name, value in values.items()]


class TextTable:
    """Numbers texts in order, so that a prompt, context or reply that recurs is stored once."""

    def __init__(self) -> None:
        self._numbers_by_hash: dict[int, int] = {}
        self._unwritten: list[str] = []

    def number(self, text: str) -> int:
        key = hash(text)  # Keeping the texts themselves would hold the whole run in memory.
        if key not in self._numbers_by_hash:
            self._numbers_by_hash[key] = len(self._numbers_by_hash)
            self._unwritten.append(text)
        return self._numbers_by_hash[key]

    def take_new(self) -> Iterator[str]:
        """The texts that were first numbered since the last call, in order."""
        new, self._unwritten = self._unwritten, []
        return iter(new)
