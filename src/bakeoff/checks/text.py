"""Checks on the answer as text."""

import re
from collections.abc import Callable

from bakeoff.checks.answer import Answer, Pattern
from bakeoff.checks.arguments import COLLECTIONS, TextOrList, as_items, listed
from bakeoff.checks.kind import Scorer, kind
from bakeoff.core.score import ROUNDING, Score
from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import Count, Name
from bakeoff.support.values import as_text, comparable
from bakeoff.support.wording import counted, quote

__all__ = [
    "contains",
    "contains_all",
    "contains_any",
    "edit_distance",
    "equals",
    "matches",
    "max_length",
    "min_length",
    "not_contains",
    "starts_with",
]


@kind
def equals(text: str, *, ignore_case: bool = False) -> Scorer:
    """Passes when the answer is that text, apart from surrounding space.

    For example:

        checks.equals("{{ expected }}", ignore_case=True)
        checks.equals("Oslo", field="address.city")
    """
    expected = comparable(text.strip(), ignore_case)

    def score(answer: Answer) -> Score:
        found = answer.text.strip()
        if comparable(found, ignore_case) == expected:
            return Score(True, 1, f"equals {quote(text)}", text, found)
        reason = f"expected {quote(text)}, found {quote(found)}"
        if comparable(found, True) == comparable(expected, True):
            reason += "; only the letter case differs (see `ignore_case`)"
        return Score(False, 0, reason, text, found)

    return score


def _looks_for(texts: list[str], ignore_case: bool, needed: int) -> Callable[[Answer], Score]:
    """Make a scorer that passes an answer that holds at least `needed` of `texts`."""
    if not texts or not all(texts):
        raise InvalidError("needs text to look for; an empty one is found in every answer.")
    expected = texts[0] if len(texts) == 1 else texts

    def score(answer: Answer) -> Score:
        whole = comparable(answer.text, ignore_case)
        found = [text for text in texts if comparable(text, ignore_case) in whole]
        if len(found) >= needed:
            return Score(True, 1, f"contains {listed(found)}", expected, found)
        absent = listed(text for text in texts if text not in found)
        reason = f"no {absent} in {quote(answer.text)}"
        return Score(False, len(found) / needed, reason, expected, found)

    return score


@kind
def contains(text: Name, *, ignore_case: bool = False) -> Scorer:
    """Passes when the answer holds that text.

    For example:

        checks.contains("{{ city }}", ignore_case=True)
    """
    return _looks_for([text], ignore_case, needed=1)


@kind
def not_contains(texts: TextOrList, *, ignore_case: bool = False) -> Scorer:
    """Passes when the answer does not hold that text, or any in that list.

    For example:

        checks.not_contains(["refund", "voucher"], ignore_case=True)
    """
    banned = as_items(texts, None) if isinstance(texts, COLLECTIONS) else [str(as_text(texts))]
    if not banned:
        return lambda answer: Score(True, 1, "the list of texts to avoid is empty", [], [])
    holds_any = _looks_for(banned, ignore_case, needed=1)

    def score(answer: Answer) -> Score:
        held = holds_any(answer)
        reason = f"{held.reason}: {quote(answer.text)}" if held.passed else held.reason
        return Score(not held.passed, None, reason, held.expected, held.found)

    return score


@kind
def contains_all(
    texts: TextOrList, *, ignore_case: bool = False, separator: Name | None = None
) -> Scorer:
    """Passes when the answer holds every text in that list. The score is the share that it holds.
    With `separator`, one text is split into a list.

    For example:

        checks.contains_all("{{ facts }}", separator=";", threshold=0.8)
    """
    items = as_items(texts, separator and re.escape(separator))
    return _looks_for(items, ignore_case, needed=len(items))


@kind
def contains_any(
    texts: TextOrList, *, ignore_case: bool = False, separator: Name | None = None
) -> Scorer:
    """Passes when the answer holds at least one text in that list.

    For example:

        checks.contains_any(["sorry", "apologise"], ignore_case=True)
    """
    return _looks_for(as_items(texts, separator and re.escape(separator)), ignore_case, needed=1)


@kind
def starts_with(text: Name, *, ignore_case: bool = False) -> Scorer:
    """Passes when the answer begins with that text, apart from leading space.

    For example:

        checks.starts_with("Dear {{ name }}")
    """
    if not (start := comparable(text.lstrip(), ignore_case)):
        raise InvalidError("needs text to look for; every answer starts with a blank one.")

    def score(answer: Answer) -> Score:
        found = answer.text.lstrip()
        if comparable(found, ignore_case).startswith(start):
            return Score(True, 1, f"starts with {quote(text)}", text, found[: len(text)])
        reason = f"expected a start of {quote(text)}, found {quote(found)}"
        return Score(False, 0, reason, text, found[: len(text)])

    return score


@kind
def matches(pattern: Name, *, ignore_case: bool = False) -> Scorer:
    """Passes when the answer matches that regular expression somewhere.

    For example:

        checks.matches("ORD-[0-9]{6}")
    """
    compiled = Pattern(pattern, ignore_case)

    def score(answer: Answer) -> Score:
        if (found := compiled.first(answer.text)) is None:
            return Score(False, 0, f"no match for /{pattern}/ in {quote(answer.text)}", pattern)
        return Score(True, 1, f"/{pattern}/ matches {quote(found)}", pattern, found)

    return score


@kind
def min_length(least: Count) -> Scorer:
    """Passes when the answer has at least that many characters.

    For example:

        checks.min_length(20)
    """

    def score(answer: Answer) -> Score:
        length = len(comparable(answer.text))
        reason = f"{counted(length, 'character')}; the minimum is {least:,}"
        return Score(length >= least, None, reason, least, length)

    return score


@kind
def max_length(most: Count) -> Scorer:
    """Passes when the answer has at most that many characters.

    For example:

        checks.max_length(280)
    """

    def score(answer: Answer) -> Score:
        length = len(comparable(answer.text))
        reason = f"{counted(length, 'character')}; the maximum is {most:,}"
        return Score(length <= most, None, reason, most, length)

    return score


@kind
def edit_distance(
    text: str, *, ignore_case: bool = False, max_distance: Count | None = None
) -> Scorer:
    """Passes when the answer is spelled nearly like that text. The score is 1 less the edits needed
    for each character of the longer text; it passes at 0.8, or within `max_distance` edits when
    that is given.

    For example:

        checks.edit_distance("{{ name }}", max_distance=2)
    """
    from rapidfuzz.distance import Levenshtein

    expected = comparable(text.strip(), ignore_case)

    def score(answer: Answer) -> Score:
        found = answer.text.strip()
        spelling = comparable(found, ignore_case)
        edits = Levenshtein.distance(expected, spelling)
        closeness = 1 - edits / max(len(expected), len(spelling), 1)
        passed = closeness >= 0.8 - ROUNDING if max_distance is None else edits <= max_distance
        reason = f"{counted(edits, 'edit')} from {quote(text)} to {quote(found)}"
        return Score(passed, closeness, reason, text, found)

    return score
