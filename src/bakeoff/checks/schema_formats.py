"""Checks JSON Schema's common `format`s, several of which jsonschema would silently skip."""

import re
from datetime import date
from functools import partial
from typing import Any

from jsonschema import FormatChecker

_LABEL = r"[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?"
_WORD = r"[\w!#$%&'*+/=?^`{|}~-]++"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(z|[+-]\d\d(:?\d\d)?)"
_PATTERNS = {
    "date-time": rf"(?P<day>\d{{4}}-\d\d-\d\d)[t ]{_TIME}",
    "duration": r"P(?=.)((\d+Y)?(\d+M)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+S)?)?|\d+W)",
    "email": rf"{_WORD}(\.{_WORD})*+@({_LABEL}\.)++{_LABEL}",
    "hostname": rf"(?=.{{1,254}}\Z){_LABEL}(\.{_LABEL})*+\.?",
    "time": _TIME,
    "uri": r"[a-z][a-z\d+.-]*+:([\w.~:/?#\[\]@!$&'()*+,;=-]|%[\da-f]{2})++",
    "url": r"(https?|ftp)://[^\s/.]++\.\S++",
}


def _has_form(pattern: str, value: Any) -> bool:
    if not isinstance(value, str):
        return True  # The schema's `type` decides about other values.
    found = re.fullmatch(pattern, value, re.ASCII | re.IGNORECASE)
    if found and (day := found.groupdict().get("day")):
        date.fromisoformat(day)
    return bool(found)


def _is_regex(value: Any) -> bool:
    return not isinstance(value, str) or bool(re.compile(value))


FORMATS = FormatChecker(["date", "ipv4", "ipv6", "uuid"])
FORMATS.checks("regex", raises=(re.error, OverflowError, RecursionError))(_is_regex)
for _name, _pattern in _PATTERNS.items():
    FORMATS.checks(_name, raises=ValueError)(partial(_has_form, _pattern))
