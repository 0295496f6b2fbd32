"""Keeps secrets and this machine's paths out of what is stored and shown.

A secret is remembered when it is first seen, and from then on `scrub` hides it wherever it turns
up. Answers that may be scored again are hidden reversibly instead, by `gateway.concealment`.
"""

import base64
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import encode, to_builtins

MASK = "[hidden]"
VARIABLE = re.compile(r"\$\{(\w+)\}")
"""How a suite names a variable of the environment: `${NAME}`."""

# Anything shorter is a placeholder such as "EMPTY", and hiding it would garble ordinary text.
_SHORTEST_SECRET = 8
_PLACEHOLDERS = re.compile(
    r"placeholder|anything|whatever|password|changeme|lm-studio|not.?needed", re.IGNORECASE
)
_CREDENTIAL_NAME = re.compile(r"(key|token|secret|password|authorization|cookie)$", re.IGNORECASE)
_SENSITIVE_NAME = re.compile(
    r"auth|cookie|credential|jwt|key|passw|secret|session|sig(nature)?$|token", re.IGNORECASE
)
_HARMLESS_NAME = re.compile(
    r"^(accept|content-|user-agent)|referer|title|version|beta|model|deployment|region"
    r"|cache.?key|tokens$|(eos|bos|pad|stop).?token",
    re.IGNORECASE,
)
_LIKE_A_TOKEN = re.compile(r"(?=.*\d)\S{12,}|\S{20,}|(?i:bearer|basic|token) .*")
_SCHEME = re.compile(r"^(bearer|basic|token) ", re.IGNORECASE)


class Secret(NamedTuple):
    """What is known about one value that must not be stored or shown."""

    name: str
    """The variable that it came from, or else a word for its kind."""
    is_credential: bool
    """Whether it is surely a key. Only then is it left out of an identity, such as a cache key."""
    in_json: bytes


# It is replaced rather than changed, since other threads may be reading it.
_secrets: dict[str, Secret] = {}


def known_secrets() -> Mapping[str, Secret]:
    """Every secret by its value, the longest first, so that one inside another hides neither."""
    return _secrets


def remember(value: str, name: str = "key", *, is_credential: bool = True) -> None:
    """From now on, hide `value` wherever it turns up."""
    global _secrets
    if len(value) < _SHORTEST_SECRET or _PLACEHOLDERS.fullmatch(value):
        return
    if value in _secrets and (_secrets[value].is_credential or not is_credential):
        return
    # A server may echo it inside JSON or a URL, where some of its characters are escaped.
    in_json = [json.dumps(value, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)]
    spellings = [*in_json, *(each.replace("/", "\\/") for each in in_json)]
    spellings += [quote(value, safe, errors="replace") for safe in ("", "/")]
    secrets = {each: Secret(name, False, encode(each)[1:-1]) for each in spellings} | _secrets
    secrets[value] = Secret(name, is_credential, encode(value)[1:-1])
    _secrets = dict(sorted(secrets.items(), key=lambda item: -len(item[0])))


def remember_environment_keys() -> None:
    """A user's own function or command may use a key that bakeoff was never told of."""
    for name, value in os.environ.items():
        if name.endswith(("_API_KEY", "_TOKEN")):
            remember(value.strip(), name)


def remember_named_keys(values: Mapping[str, str]) -> None:
    """Remember each value whose name says that it is a key, without a scheme such as "Bearer"."""
    for name, value in values.items():
        if _CREDENTIAL_NAME.search(name) and "{{" not in value:
            remember(value.rpartition(" ")[2])


def remember_header_keys(headers: Mapping[str, str]) -> None:
    """Remember each header whose name or value suggests a secret, since a server may echo it."""
    remember_named_keys(headers)
    for name, value in headers.items():
        if "{{" in value or "${" in value or _HARMLESS_NAME.search(name):
            continue
        if _SENSITIVE_NAME.search(name) or _LIKE_A_TOKEN.fullmatch(value):
            # A server may echo one part alone, such as a single cookie or a token with no scheme.
            parts = [part for part in re.split(r"[\s;,=\"]+", value) if not part.isalpha()]
            for each in (_SCHEME.sub("", value), *parts):
                remember(each, is_credential=False)


def remember_url(url: str) -> None:
    """Remember a URL's password, the Basic header that it becomes, and keys in its query."""
    found = []
    if login := re.match(r"\w+://([^/?#]*)@", url):
        user, _, password = map(unquote, login[1].partition(":"))
        basic = base64.b64encode(f"{user}:{password}".encode()).decode()
        found += [login[1], login[1].partition(":")[2], password or user, basic]
    for name, value in re.findall(r"[?&]([^=&#]+)=([^&#]+)", url):
        if _is_sensitive(name):
            found += [value, unquote(value)]
    for value in found:
        if "{{" not in value and "${" not in value:
            remember(value, is_credential=False)


def remember_settings(settings: Any) -> None:
    """Remember the keys at any depth of free-form settings, such as a model's `extra`."""
    if isinstance(settings, Mapping):
        for name, value in settings.items():
            if isinstance(value, str) and _is_sensitive(str(name)) and "{{" not in value:
                remember(value.rpartition(" ")[2], is_credential=False)
            remember_settings(value)
    elif isinstance(settings, list | tuple):
        for value in settings:
            remember_settings(value)
    elif isinstance(settings, str):
        remember_url(settings)


def _is_sensitive(name: str) -> bool:
    return bool(_SENSITIVE_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def expand_variables(text: str) -> str:
    """Fill in each `${NAME}` from the environment. Only for text that the suite's author wrote."""
    return VARIABLE.sub(lambda match: _variable(match[1]), text)


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise InvalidError(f"{name} is not set. Export it, or put it in a .env file.")
    if _CREDENTIAL_NAME.search(name):
        remember(value, name)
    return value


def public_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that can change an answer, as the suite writes them."""
    return {
        name.lower(): without_credentials(value)
        for name, value in headers.items()
        if not _CREDENTIAL_NAME.search(name)
    }


def header_identity(headers: Mapping[str, str]) -> dict[str, str]:
    """The `public_headers` with their variables filled in, apart from those that hold secrets."""

    def value_of(match: re.Match[str]) -> str:
        return match[0] if _is_sensitive(match[1]) else without_credentials(_variable(match[1]))

    return {
        name: value if _is_sensitive(name) else VARIABLE.sub(value_of, value)
        for name, value in public_headers(headers).items()
    }


def replace_texts(value: Any, replacements: Mapping[str, str]) -> Any:
    """A copy of nested data with each text replaced, in keys, values and bytes alike."""
    if isinstance(value, str):
        for old, new in replacements.items():
            value = value.replace(old, new)
        return value
    if isinstance(value, bytes):
        for old, new in replacements.items():
            value = value.replace(old.encode(errors="replace"), new.encode(errors="replace"))
        return value
    if isinstance(value, dict):
        return {
            replace_texts(key, replacements): replace_texts(item, replacements)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [replace_texts(item, replacements) for item in value]
    return value


def scrub(value: Any) -> Any:
    """`value` with every known secret hidden, at any depth."""
    return replace_texts(value, dict.fromkeys(_secrets, MASK))


def without_credentials(value: Any) -> Any:
    """`value` for an identity, in which a new key must make no difference and all else must."""
    return replace_texts(
        value, {text: MASK for text, each in _secrets.items() if each.is_credential}
    )


def holds_secret(data: bytes) -> bool:
    """Whether JSON text holds any known secret."""
    return any(secret.in_json in data for secret in _secrets.values())


def encode_scrubbed(value: Any) -> bytes:
    """`value` as JSON, with every known secret hidden."""
    data = encode(value)
    return encode(scrub(to_builtins(value))) if _secrets and holds_secret(data) else data


_ABSOLUTE_PATH = re.compile(r"""(?<![\w./:~-])(?:[A-Za-z]:\\|/)[^\s'"`:,;()<>]+""")


def without_paths(message: str) -> str:
    """Shorten the absolute paths in an error. A URL's route, such as `/v1/chat`, is left alone."""

    def shorten(match: re.Match[str]) -> str:
        path = Path(match[0])
        if len(path.parts) < 3 or not os.path.isdir(Path(*path.parts[:2])):
            return match[0]
        return f".../{path.name}"

    return _ABSOLUTE_PATH.sub(shorten, message.replace(f"{Path.cwd()}{os.sep}", ""))
