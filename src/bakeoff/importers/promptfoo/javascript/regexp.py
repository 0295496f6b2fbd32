"""JavaScript's regular expressions, rewritten for Python, so that `regex` needs no Node."""

import re
from contextlib import suppress
from functools import lru_cache

import regex

from bakeoff.core.outcome import CallError
from bakeoff.importers.promptfoo.javascript.values import SPACE, as_utf16
from bakeoff.support import limits

_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|c[a-zA-Z]|[0-3][0-7]{0,2}|[4-7][0-7]?|.)"
_TOKEN = re.compile(
    rf"""(?P<set> \[ (?:\\.|[^\]\\])* \] )
       | (?P<repeat> (?: [*+?] | \{{ [0-9]+ (?:,[0-9]*)? \}} ) \?? )
       | (?P<opening> \( (?: \? (?: [:=!] | <[=!] | <\w+> | i: ) )? )
       | \\ (?: (?P<number> [1-9][0-9]* ) | k<(?P<name> \w+ )> )
       | {_ESCAPE} | .""",
    re.VERBOSE | re.DOTALL,
)
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_IN_BOTH = re.compile(r"(?s)(?:[^\\]|\\(?:[^A-Za-z]|[bBdDfnrsStvwW]|[xu][0-9a-fA-F]{2}))*")
_CONTROLS = {"t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r", "b": "\b"}
_SETS = {
    **{f"\\{letter}": f"\\{letter}" for letter in "dDwW"},
    r"\s": f"[{SPACE}]",
    r"\S": f"[^{SPACE}]",
}
_ANCHORS = {"^": r"\A", "$": r"\Z", "|": "|", r"\b": r"\b", r"\B": r"(?!\b)"}


class PatternError(ValueError):
    """A pattern that JavaScript would refuse."""


def is_found(pattern: "regex.Pattern[str]", text: str) -> bool:
    """`pattern.test(text)`."""
    try:
        return bool(pattern.search(as_utf16(text), timeout=limits.REGEX_SECONDS))
    except TimeoutError:
        limit = f"the limit of {limits.REGEX_SECONDS} s"
        raise CallError(f"the pattern ran past {limit}. Simplify it.") from None


@lru_cache(maxsize=1024)
def compile_pattern(source: str) -> "regex.Pattern[str]":
    """`new RegExp(source)`, with no flags."""
    try:
        return regex.compile(_translate(as_utf16(source)), regex.ASCII | regex.VERSION1)
    except (regex.error, RecursionError) as error:
        raise PatternError(getattr(error, "msg", "it is nested too deeply")) from None


def is_valid(source: str) -> bool:
    """Whether JavaScript would accept the pattern."""
    with suppress(PatternError):
        return bool(compile_pattern(source))
    return False


def readable_in_python(source: str) -> str:
    """The pattern in Python's syntax. `.` and whitespace stay inexact, to keep it readable."""
    tokens = list(_TOKEN.finditer(source))
    groups = _groups(tokens)

    def written(token: re.Match[str]) -> str:
        if token[0] == "$":
            return r"\Z"
        is_shared = _IN_BOTH.fullmatch(token[0]) and token[0] not in ("[]", "[^]")
        return token[0] if is_shared else _atom(token, groups)

    flags = "(?a)" if re.search(r"\\[bBdDwW]", source) else ""
    return flags + "".join(map(written, tokens))


def _groups(tokens: list[re.Match[str]]) -> list[str]:
    return [each[0] for each in tokens if each["opening"] and each[0][-1] in "(>"]


def _translate(source: str) -> str:
    tokens = list(_TOKEN.finditer(source))
    groups = _groups(tokens)
    written, open_groups, can_repeat = [], [], False
    for token in tokens:
        text, could_repeat, can_repeat = token[0], can_repeat, True
        if token["repeat"]:
            if not could_repeat:
                raise PatternError(f"there is nothing for `{text}` to repeat")
            can_repeat = False
        elif token["opening"]:
            open_groups.append(text)
            can_repeat = False
        elif text == ")":
            can_repeat = not open_groups or open_groups.pop() not in ("(?<=", "(?<!")
        elif text in _ANCHORS:
            text, can_repeat = _ANCHORS[text], False
        elif text in ("[", "\\"):
            raise PatternError(f"`{text}` is left open")
        else:
            text = _atom(token, groups)
        written.append(text)
    return "".join(written)


def _atom(token: re.Match[str], groups: list[str]) -> str:
    text = token[0]
    if token["set"]:
        return _set(text[1:-1])
    is_named = token["name"] and any(group != "(" for group in groups)
    if is_named or (token["number"] and int(token["number"]) <= len(groups)):
        group = token["name"] or token["number"]
        # In JavaScript, a reference to a group that took no part matches the empty text.
        return rf"(?({group})\g<{group}>)"
    if text == ".":
        return "[^\n\r\u2028\u2029]"
    return "".join(map(_member, re.findall(f"{_ESCAPE}|.", text, re.DOTALL)))


def _set(inside: str) -> str:
    is_negated = inside.startswith("^")
    members = ""
    for first, last in _MEMBER.findall(inside.removeprefix("^")):
        is_range = last and first not in _SETS and last not in _SETS
        dash = "-" if is_range else r"\-"
        members += _member(first) + (dash + _member(last) if last else "")
    if not members:
        return r"[\s\S]" if is_negated else "(?:(?!))"
    return f"[^{members}]" if is_negated else f"[{members}]"


def _member(text: str) -> str:
    """Translate one character or class. An escape that JavaScript lacks is just its letter."""
    if text in _SETS:
        return _SETS[text]
    rest = text[1:]
    if not rest:
        code = ord(text)
    elif rest[0] in "01234567":
        code = int(rest, 8)
    elif len(rest) == 1:
        code = ord(_CONTROLS.get(rest, rest))
    else:
        code = ord(rest[1]) % 32 if rest[0] == "c" else int(rest[1:], 16)
    return f"\\u{code:04x}"
