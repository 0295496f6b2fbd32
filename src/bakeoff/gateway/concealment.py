"""Hides the secrets in an outcome that is cached or recorded, in a way that can be undone.

A stored answer is scored again later, and a check that looks for a leaked token must still find
it. So each secret is replaced by a mark with its checksum, and a process that knows the same
secret puts it back.
"""

import hashlib
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace

from bakeoff.core.outcome import Outcome
from bakeoff.support.jsondata import encode, to_builtins
from bakeoff.support.privacy import MASK, holds_secret, known_secrets, replace_texts, scrub

_MARK = re.compile(r"\[hidden\]\((.+) ([0-9a-f]{8})\)")


def conceal(outcome: Outcome) -> tuple[Outcome, list[str]]:
    """The outcome with a mark in place of each secret, and the marks that were used."""
    if not outcome.workspace and not holds_secret(encode(outcome)):
        return outcome, []
    # No check reads the vendor's raw reply, so its secrets need no way back.
    raw = scrub(to_builtins(outcome.raw))
    data = _as_data(replace(outcome, raw=None))
    marks = []
    for value, secret in known_secrets().items():
        if replace_texts(data, {value: ""}) != data:
            marks.append(f"{MASK}({secret.name} {_checksum(value)})")
            data = replace_texts(data, {value: marks[-1]})
    return replace(msgspec.convert(data, Outcome), raw=raw), marks


def reveal(outcome: Outcome, marks: Sequence[str]) -> tuple[Outcome, list[str]]:
    """The outcome as it first came, and the names of the secrets that are not known here.

    Those stay hidden. Only `marks` are replaced, so a reply that imitates one gains nothing.
    """
    known = {_checksum(value): value for value in known_secrets()}
    replacements, unknown = {}, []
    for mark in filter(None, map(_MARK.fullmatch, marks)):
        name, checksum = mark.groups()
        replacements[mark[0]] = known.get(checksum, MASK)
        if checksum not in known:
            unknown.append(name)
    return msgspec.convert(replace_texts(_as_data(outcome), replacements), Outcome), unknown


def was_masked(outcome: Outcome) -> bool:
    """Whether an outcome that release 0.1 stored may have lost a secret, with no way back."""
    return MASK.encode() in encode(replace(outcome, raw=None))


def _as_data(outcome: Outcome) -> Any:
    """Plain data in which a file's bytes stay bytes, since base64 would disguise a secret."""
    data = to_builtins(replace(outcome, workspace=None))
    if outcome.workspace:
        data["workspace"] = msgspec.to_builtins(outcome.workspace, builtin_types=[bytes])
    return data


@cache
def _checksum(secret: str) -> str:
    """A checksum that is short and slow to compute, and so of little help in guessing."""
    return hashlib.pbkdf2_hmac("sha256", encode(secret), b"bakeoff", 50_000, 4).hex()
