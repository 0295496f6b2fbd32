"""Keeps keys and this machine's paths out of what is stored and shown."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import encode, to_builtins

MASK = "[hidden]"

# Anything shorter is a placeholder such as "EMPTY", and hiding it would garble ordinary text.
_SHORTEST_SECRET = 8
_PLACEHOLDERS = re.compile(
    r"placeholder|anything|whatever|password|changeme|lm-studio|not.?needed", re.IGNORECASE
)
_SECRET_NAME = re.compile(r"(key|token|secret|password|authorization|cookie)$", re.IGNORECASE)
_secrets: dict[str, bytes] = {}  # each with its spelling inside JSON


def remember(secret: str) -> None:
    """From now on, hide `secret` wherever it turns up."""
    global _secrets  # replaced rather than changed: other threads may be reading it
    if len(secret) >= _SHORTEST_SECRET and not _PLACEHOLDERS.fullmatch(secret):
        _secrets = {**_secrets, secret: encode(secret)[1:-1]}


def remember_environment_keys() -> None:
    """A user's own function or command may use a key that bakeoff was never told of."""
    for name, value in os.environ.items():
        if name.endswith(("_API_KEY", "_TOKEN")):
            remember(value.strip())


def remember_header_keys(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if _SECRET_NAME.search(name) and "{{" not in value:
            remember(value.rpartition(" ")[2])  # without "Bearer"


def public_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that may enter a cache key."""
    return {k.lower(): scrub(v) for k, v in headers.items() if not _SECRET_NAME.search(k)}


def expand_variables(text: str) -> str:
    """Fill in each `${NAME}` from the environment. Only for text that the suite's author wrote."""

    def value_of(match: re.Match[str]) -> str:
        if not (value := os.environ.get(match[1], "").strip()):
            raise InvalidError(f"{match[1]} is not set. Export it, or put it in a .env file.")
        if _SECRET_NAME.search(match[1]):
            remember(value)
        return value

    return re.sub(r"\$\{(\w+)\}", value_of, text)


def scrub(value: Any) -> Any:
    """`value` with every known key hidden, at any depth."""
    if isinstance(value, str):
        for secret in _secrets:
            value = value.replace(secret, MASK)
        return value
    if isinstance(value, dict):
        return {key: scrub(item) for key, item in value.items()}
    return [scrub(item) for item in value] if isinstance(value, list | tuple) else value


def encode_scrubbed(value: Any) -> bytes:
    data = encode(value)
    if any(map(data.__contains__, _secrets.values())):
        return encode(scrub(to_builtins(value)))
    return data


_ABSOLUTE_PATH = re.compile(r"""(?<![\w./:~-])(?:[A-Za-z]:\\|/)[^\s'"`:,;()<>]+""")


def without_paths(message: str) -> str:
    """Shorten the absolute paths in an error. A URL's route, such as `/v1/chat`, is left alone."""

    def shorten(match: re.Match[str]) -> str:
        path = Path(match[0])
        if len(path.parts) < 3 or not os.path.isdir(Path(*path.parts[:2])):
            return match[0]
        return f".../{path.name}"

    return _ABSOLUTE_PATH.sub(shorten, message.replace(f"{Path.cwd()}{os.sep}", ""))
