"""Checks for classification."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from bakeoff.checks.answer import Answer
from bakeoff.checks.arguments import LoneItem, TextOrList, as_items, list_in_cell, listed
from bakeoff.checks.kind import Scorer, kind
from bakeoff.checks.lenient import bare_class, final_statement
from bakeoff.core.score import Score
from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import Name
from bakeoff.support.values import class_of
from bakeoff.support.wording import quote

__all__ = ["label", "labels"]

_LONGEST_LIST = 20_000
# Most wrong answers are simply another class, and every one is read leniently for the report.
_ONE_WORD = re.compile(r"[^\W_][\w-]*+")
_BRACKETED = re.compile(r'\[[^\[\]",]*\]|\{[^{}",]*\}')
_BULLET = re.compile(r"^(?:[-*\u2022]|\d{1,2}[.)])\s+")
_AND = re.compile(r"(?:^|\s)(?:and|&)\s", re.IGNORECASE)


@kind(has_lenient_reading=True)
def label(expected: Name) -> Scorer:
    """Passes when the answer is that class, in any letter case. The report adds a confusion
    matrix and each class's F1.

    For example:

        checks.label("{{ queue }}", lenient=True)
    """

    def score(answer: Answer) -> Score:
        found = answer.text.strip()
        is_right = class_of(found) == class_of(expected)
        if answer.is_lenient and not is_right:
            if not _ONE_WORD.fullmatch(found):
                found = bare_class(_stated(found))
            if is_right := _loose_class(found) == _loose_class(expected):
                found = expected.strip()  # The confusion matrix counts it under this spelling.
        reason = f"expected {quote(expected)}, found {quote(found)}"
        return Score(is_right, None, reason, expected.strip(), found)

    return score


@kind(has_lenient_reading=True)
def labels(classes: TextOrList, *, separator: Name | None = None) -> Scorer:
    """Passes when the answer is that set of classes, in any letter case or order. Each side is a
    list, or text split at `separator` (by default commas, semicolons and line ends). The score is
    F1.

    For example:

        checks.labels(["billing", "refund"])
        checks.labels("{{ topics }}", separator="|")
    """
    separators = re.escape(separator) if separator else r"[,;\n]"
    if classes == "{}":  # This is how PostgreSQL writes an empty array.
        classes = LoneItem()
    expected = _by_class(as_items(classes, separators))

    def score(answer: Answer) -> Score:
        # If the brackets of `[SAFE]` are part of the class, the answer has them too.
        said = _without_brackets(answer.text) if isinstance(classes, LoneItem) else answer.text
        found = _by_class(as_items(said, separators))
        if answer.is_lenient and found.keys() != expected.keys():
            found = _by_class(_lenient_classes(answer.text, separators, expected.values()))
        missing = [name for key, name in expected.items() if key not in found]
        extra = [name for key, name in found.items() if key not in expected]
        faults = [
            f"{word} {listed(items)}"
            for word, items in (("missing", missing), ("unexpected", extra))
            if items
        ]
        reason = "; ".join(faults) or f"is {listed(expected.values()) or 'empty'}"
        closeness = f1(len(expected) - len(missing), len(expected), len(found))
        return Score(not faults, closeness, reason, list(expected.values()), list(found.values()))

    return score


def f1(shared: int, expected: int, found: int) -> float:
    """The harmonic mean of precision and recall, from the sizes of two sets and their overlap."""
    return 2 * shared / (expected + found) if expected or found else 1.0


def _without_brackets(text: str) -> str:
    bracketed = _BRACKETED.fullmatch(text.strip())
    return bracketed[0][1:-1] if bracketed else text


def _by_class(names: Collection[str]) -> dict[str, str]:
    return {class_of(name): name.strip() for name in names}


def _loose_class(text: str) -> str:
    """One spelling for `card_arrival`, `**Card arrival**` and `Answer: card arrival.`"""
    bare = text if _ONE_WORD.fullmatch(text) else bare_class(text)
    return class_of(" ".join(bare.replace("_", " ").split()))


def _stated(text: str) -> str:
    statement = final_statement(text, _loose_class)
    # Here `A:` may be an option that is followed by its text.
    return text if statement is None or statement.startswith("A:") else statement


def _lenient_classes(text: str, separators: str, expected: Collection[str]) -> list[str]:
    """Read the classes that a reply lists. An expected one is given in its expected spelling."""
    spellings = {_loose_class(name): name for name in expected}
    text = _stated(text)
    if not expected and _loose_class(text) == "none":
        return []
    if len(text) > _LONGEST_LIST:
        return as_items(text, separators)
    whole = bare_class(text)
    with suppress(InvalidError):
        text = list_in_cell(text)
    # `**A**, **B**` only seems to be wrapped as a whole, so both ways of splitting are tried.
    readings = [
        [
            spellings.get(_loose_class(name)) or bare_class(name)
            for item in as_items(each, separators)
            for name in _split_at_and(_BULLET.sub("", item), spellings)
        ]
        for each in (text, whole)
    ]
    return min(readings, key=lambda names: sum(name not in expected for name in names))


def _split_at_and(item: str, known: Collection[str]) -> Iterator[str]:
    """Split `C and D`, but leave a known class such as `Terms and Conditions` whole."""
    joints = [] if _loose_class(item) in known or len(item) > 300 else list(_AND.finditer(item))
    for joint in joints:
        before, after = item[: joint.start()], item[joint.end() :]
        if not before or _loose_class(before) in known or joint is joints[-1]:
            yield from [before] if before else []
            yield from _split_at_and(after, known)
            return
    yield item
