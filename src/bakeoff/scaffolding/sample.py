"""The first rows of a case file, and what they suggest about a suite."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.checks.arguments import as_data
from bakeoff.checks.numeric import read_number
from bakeoff.suite.casefiles.row import Columns, as_variable
from bakeoff.suite.cases import RESERVED
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.sources import read_sources
from bakeoff.support.errors import InvalidError, SuiteError
from bakeoff.support.values import as_text, class_of

_ROWS = 500
_MOST_CLASSES = 30
_LONG_ANSWER = 80

_INPUT_WORDS = ("input", "question", "text", "prompt", "query", "message")
_ANSWER_WORDS = (
    *("expected", "answer", "label", "labels", "reference", "ideal", "gold", "truth"),
    *("target", "output", "category", "class", "intent"),
)


class Sample(NamedTuple):
    columns: dict[str, list[Any]]
    """Their values, by the name that a template reads. The reserved ones are left out."""
    head: list[dict[str, Any]] | None
    """Those rows, if the file has more. They lack `checks`, which inline could run code."""

    def answer_column(self, taken: Collection[str]) -> str | None:
        """The likeliest to hold the right answers, of those that no prompt has `taken`."""
        free = [name for name in self._contents() if name not in taken]
        for word in _ANSWER_WORDS:
            for name in sorted(free, key=len):
                if word in name.split("_") and len(self.columns) > 1:
                    return name
        return free[0] if taken and len(free) == 1 else free[1] if len(free) == 2 else None

    def check_for(self, column: str) -> str:
        values = self.columns[column]
        texts = [as_text(value).strip() for value in values]
        data = [_structured(value) for value in values]
        if all(isinstance(each, list) and all(isinstance(x, str) for x in each) for each in data):
            return "labels"
        if None not in data:
            return "json_equals"
        if all(read_number(text) is not None for text in texts):
            return "number"
        if max(map(len, texts)) > _LONG_ANSWER:
            return "judge"
        if len(set(map(class_of, texts))) <= min(len(texts) * 2 / 3, _MOST_CLASSES):
            return "labels" if any(";" in text for text in texts) else "label"
        return "contains"

    def prompt_for(self, answers: str | None) -> str:
        """It shows the other columns, and asks for the form that the check will want."""
        names = [name for name in self._contents() if name != answers]
        lines = [f"{name}: " * (len(names) > 1) + f"{{{{ {name} }}}}" for name in names]
        return "\n".join([*lines, *filter(None, [answers and self._form_of(answers)])])

    def _contents(self) -> list[str]:
        """A first column such as `ticket_id` only names its row."""
        first, *rest = self.columns
        return rest if rest and first.endswith("_id") else [first, *rest]

    def _form_of(self, column: str) -> str | None:
        check = self.check_for(column)
        texts = (as_text(value).strip() for value in reversed(self.columns[column]))
        classes = sorted({class_of(text): text for text in texts}.values())
        # A case's value must not become part of a template unless it is plainly words.
        if check == "label" and all(re.fullmatch(r"[\w ./&'-]+", each) for each in classes):
            return f"Answer with just one of: {', '.join(classes)}."
        return {"number": "Answer with just the number.", "json_equals": "Answer in JSON."}.get(
            check
        )


def _structured(value: Any) -> list[Any] | dict[str, Any] | None:
    with suppress(InvalidError):
        if isinstance(data := as_data(value), list | dict):
            return data
    return None


def read_sample(path: Path) -> Sample:
    findings = ProblemCollector(Document({}, Path.cwd()))
    usual = Columns([*RESERVED, *_INPUT_WORDS, *_ANSWER_WORDS])
    columns: dict[str, list[Any]] = {}
    cases = list(islice(read_sources(path, usual, findings), _ROWS + 1))
    for case in cases[:_ROWS]:
        names = {key: as_variable(key) for key in case.fields}
        for key, name in names.items():
            # `Score %` beside `Score` has no name of its own.
            is_shadowed = name != key and name in case.fields
            if name and name not in RESERVED and not is_shadowed:
                columns.setdefault(name, []).append(case.fields[key])
    if findings.has_errors:
        raise SuiteError(*findings.problems())
    if not columns:
        raise InvalidError(f"{path} has no column for a prompt to read.")
    head = [{k: v for k, v in case.fields.items() if k != "checks"} for case in cases[:_ROWS]]
    return Sample(columns, head if len(cases) > _ROWS else None)
