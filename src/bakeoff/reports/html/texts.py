"""Any value as text for the page."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.support.values import as_text
from bakeoff.support.wording import counted, printable

LONGEST_TEXT = 50_000
LONGEST_GIST = 60

Fields = Sequence[tuple[str, str]]
"""Texts with their names."""


def text(value: Any, longest: int = LONGEST_TEXT) -> str:
    whole = as_text(value)
    if isinstance(value, dict | list) and len(whole) > LONGEST_GIST:
        whole = json.dumps(value, ensure_ascii=False, indent=2)
    if (over := len(whole) - longest) > 0:
        whole = f"{whole[:longest]}\n[{counted(over, 'more character')} left out]"
    return printable(whole.replace("\r\n", "\n"))


def fields(values: Mapping[str, Any], longest: int = LONGEST_TEXT) -> Fields:
    return [(text(name), text(value, longest)) for name, value in values.items()]
