"""Checks for classification."""

import re
from typing import Any

from bakeoff.checks.answer import Answer
from bakeoff.checks.arguments import as_items, listed
from bakeoff.checks.kind import Scorer, kind
from bakeoff.core.score import Score
from bakeoff.support.validation import Name
from bakeoff.support.values import class_of
from bakeoff.support.wording import quote

__all__ = ["label", "labels"]


@kind
def label(name: Name) -> Scorer:
    """Is that class, in any letter case."""

    def score(answer: Answer) -> Score:
        found = answer.text.strip()
        reason = f"expected {quote(name)}, found {quote(found)}"
        return Score(class_of(found) == class_of(name), None, reason, name.strip(), found)

    return score


@kind
def labels(names: Any, *, separator: Name | None = None) -> Scorer:
    """Is that set of classes, in any letter case or order. Each side is a list, or text split at
    `separator` (by default commas, semicolons and line ends). The score is F1."""

    def classes(value: Any) -> dict[str, str]:
        items = as_items(value, re.escape(separator) if separator else r"[,;\n]")
        return {class_of(item): item.strip() for item in items}

    expected = classes(names)

    def score(answer: Answer) -> Score:
        found = classes(answer.text)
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
    return 2 * shared / (expected + found) if expected or found else 1.0
