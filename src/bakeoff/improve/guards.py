"""Reasons to reject an edit without trying it. An edit is never repaired."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

import jinja2

from bakeoff.core.case import Case
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

_LEAST_ROOM = 2000  # Even a short text may grow by this many characters.
_WORDS_IN_A_RUN = 5
_SHORTEST_WHOLE_VALUE = 12  # A value with fewer characters is more likely a term than a quotation.
_MOST_CASES_IF_RARE = 2
_WORDS_WORTH_KEEPING = 60

_lexer = jinja2.Environment()


class Guards:
    """Checks edits of one `original` text. `cases` are those that the search may see."""

    def __init__(self, original: str, cases: Iterable[Case]) -> None:
        self.longest = len(original) + max(len(original), _LEAST_ROOM)
        self._tags = _template_tags(original)
        self._tried = {tuple(original.split())}
        self._values = {case.id: list(_values_of(case)) for case in cases}
        self._whole_cases = {"\n".join(values) for values in self._values.values()}

    def objection(self, edited: str, current: str, shown: Sequence[Case]) -> str | None:
        """Say why an edit of `current` must be rejected, or return `None`.

        `shown` are the cases that the writer was shown.
        """
        words = tuple(edited.split())
        if not words:
            return "it is empty"
        if words in self._tried:
            return "it is the same as a text that was already tried"
        self._tried.add(words)
        if len(edited) > self.longest:
            return f"it is longer than {self.longest:,} characters"
        if objection := self._template_change(edited):
            return objection
        if copied := self._copied_text(_normalised(edited), _normalised(current), shown):
            return f"it copies a case: {quote(copied.strip(), 50)}"
        if _is_rewritten(words, current.split()):
            return "it rewrites most of the text, where one edit was asked for"
        return None

    def _template_change(self, edited: str) -> str | None:
        """The writer's text is data, so it must hold the original's template code and no other."""
        try:
            tags = _template_tags(edited)
        except jinja2.TemplateSyntaxError:
            return "it breaks the template's syntax"
        if added := list(Counter(tags) - Counter(self._tags)):
            return f"it adds template code: {quote(added[0], 50)}"
        if dropped := list(Counter(self._tags) - Counter(tags)):
            return f"it drops {quote(dropped[0], 50)} from the template"
        # Variables may move, but not into or out of a loop or a condition.
        if tags != self._tags and any(tag.startswith("{%") for tag in tags):
            return "it reorders the template's code"
        return None

    def _copied_text(self, edited: str, current: str, shown: Sequence[Case]) -> str | None:
        """Find a new passage that is particular to one case. What many cases say is no copy."""
        passages = [
            value
            for values in self._values.values()
            for value in values
            if len(value.strip()) >= _SHORTEST_WHOLE_VALUE and not _is_term(value)
        ]
        passages += [each for case in shown for each in _telling_parts(self._values[case.id])]
        for passage in passages:
            if passage in edited and passage not in current and self._is_rare(passage):
                return passage
        return None

    def _is_rare(self, passage: str) -> bool:
        return sum(passage in case for case in self._whole_cases) <= _MOST_CASES_IF_RARE


def _template_tags(source: str) -> list[str]:
    """Each `{{ ... }}`, `{% ... %}` and `{# ... #}` in order, with its spacing made uniform."""
    tags: list[str] = []
    for _, kind, text in _lexer.lex(source):
        if kind.endswith("_begin") or kind == "raw_end":
            tags.append(text.strip())
        elif kind not in ("data", "whitespace"):
            tags[-1] += f" {text.strip()}"
    return tags


def _normalised(text: str) -> str:
    """The words in lower case, each between spaces, so that `in` matches whole words only."""
    return " " + " ".join(re.findall(r"\w+", text.casefold())) + " "


def _values_of(case: Case) -> Iterator[str]:
    for name, value in case.values.items():
        if name not in ("id", "tags"):
            yield _normalised(as_text(value))


def _is_term(value: str) -> bool:
    """Whether a value looks like a label or a name. Scripts without spaces have no such look."""
    return len(value.split()) < 3 and value.isascii()


def _telling_parts(values: Iterable[str]) -> Iterator[str]:
    """Each run of several words, and each word that looks like an order number or other code."""
    for value in values:
        words = value.split()
        for start in range(len(words) - _WORDS_IN_A_RUN + 1):
            yield f" {' '.join(words[start : start + _WORDS_IN_A_RUN])} "
        for word in words:
            if len(word) >= 4 and re.search(r"\d", word):
                yield f" {word} "


def _is_rewritten(edited: Sequence[str], current: Sequence[str]) -> bool:
    """Whether less than half of a substantial text is left. A short one may well be replaced."""
    if len(current) < _WORDS_WORTH_KEEPING:
        return False
    kept = sum(block.size for block in SequenceMatcher(None, current, edited).get_matching_blocks())
    return kept < len(current) / 2
