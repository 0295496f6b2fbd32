"""What all the values of one column have in common, gathered in a single pass."""

import re
from collections import Counter
from typing import Any

from bakeoff.checks.numeric import read_number
from bakeoff.support.cells import read_cell
from bakeoff.support.errors import InvalidError
from bakeoff.support.values import as_text, class_of, is_blank

FINAL_ANSWER_MARK = "####"
"""In a worked solution, as in GSM8K, what follows this is the answer."""

_MOST_CLASSES = 300
_FEW_CLASSES = 30
_LONG_TEXT = 80
_STRAY_SHARE = 0.05


class ColumnSummary:
    """A summary of one column of a case file. Its memory does not grow with the file."""

    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.count = 0
        self.filled = 0
        """The number of values that are not blank."""
        self.has_nulls = False
        self._characters = self._long_texts = self._with_semicolons = 0
        self._forms = {"number", "worked", "data", "names", "messages"}
        """The forms that every value so far has had."""
        self._classes: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}

    def add(self, value: Any) -> None:
        self.count += 1
        self.has_nulls |= value is None
        if is_blank(value):
            return
        text = as_text(value).strip()
        self.filled += 1
        self._characters += len(text)
        self._long_texts += len(text) > _LONG_TEXT
        self._with_semicolons += ";" in text
        self._forms = {form for form in self._forms if _has_form(value, text, form)}
        if len(self._classes) <= _MOST_CLASSES:
            self._count_classes(value, text)

    def _count_classes(self, value: Any, text: str) -> None:
        labels = _collection(value) if "names" in self._forms else text.split(";")
        for label in filter(None, (as_text(each).strip() for each in labels)):
            self._classes[class_of(label)] += 1
            self._spellings.setdefault(class_of(label), label)

    @property
    def mean_length(self) -> float:
        return self._characters / max(self.filled, 1)

    @property
    def holds_messages(self) -> bool:
        return self._is("messages")

    @property
    def holds_worked_solutions(self) -> bool:
        return self._is("worked")

    @property
    def classes(self) -> list[str]:
        """Each label as it was first spelled, or none if there are too many to list."""
        return sorted(self._spellings.values()) if len(self._classes) <= _MOST_CLASSES else []

    def suggested_check(self) -> str:
        """Return the kind of check that suits these values as right answers."""
        if self._is("names"):
            return "labels"
        if self._is("data"):
            return "json_equals"
        if self._is("number") or self._is("worked"):
            return "number"
        # A stray value among hundreds of labels does not change what the column is.
        strays = self.filled * _STRAY_SHARE
        if self.labels_repeat() and (
            self._long_texts <= strays or self.mean_length < _LONG_TEXT / 2
        ):
            return "labels" if self._with_semicolons > strays else "label"
        return "judge" if self._long_texts else "contains"

    def _is(self, form: str) -> bool:
        return self.filled > 0 and form in self._forms

    def labels_repeat(self) -> bool:
        """Say whether the values are a set of classes, which many rows share."""
        count = len(self._classes)
        if count <= _FEW_CLASSES:
            return 0 < count <= self.filled * 2 / 3
        return count <= min(_MOST_CLASSES, self.filled / 4)


def _has_form(value: Any, text: str, form: str) -> bool:
    if form == "number":
        return read_number(text) is not None
    if form == "worked":
        _, mark, answer = text.rpartition(FINAL_ANSWER_MARK)
        return bool(mark) and read_number(answer) is not None
    found = _collection(value)
    if form == "data" or not isinstance(found, list):
        return form == "data" and found is not None
    if form == "names":
        return all(isinstance(item, str) for item in found)
    return bool(found) and all(isinstance(item, dict) and "role" in item for item in found)


def _collection(value: Any) -> Any:
    try:
        found = read_cell(value)
    except InvalidError:
        return None
    return found if isinstance(found, list | dict) else None


def is_safe_in_a_template(label: str) -> bool:
    """Say whether a case's value can be written into a prompt without becoming template syntax."""
    return label.isprintable() and len(label) <= _LONG_TEXT and not re.search("[{}]", label)
