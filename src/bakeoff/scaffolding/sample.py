"""What a case file suggests about a suite: its answers, its inputs, a prompt and a check."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from bakeoff.scaffolding.column import FINAL_ANSWER_MARK, ColumnSummary, is_safe_in_a_template
from bakeoff.suite.case_audit import tells_answer
from bakeoff.suite.casefiles.row import ANSWER_WORDS, Columns, is_named_like_an_answer
from bakeoff.suite.cases import RESERVED
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.sources import read_sources
from bakeoff.support.errors import InvalidError, SuiteError
from bakeoff.support.names import as_variable
from bakeoff.support.values import as_text, is_blank

_FIRST_ROWS = 500
_NEARLY_ALL = 0.8
_SENTENCE_LENGTH = 15

_INPUT_WORDS = ("input", "question", "text", "prompt", "query", "message", "problem", "instruction")
_NUMBERING = re.compile(r"((\b|_)(no|nr|num|ref)\.?|[ _-]number|#|(?-i:[a-z]I)d)$", re.I)
"""The end of a heading such as `Claim No.`, `Order Number`, `Ticket #` or `claimId`."""
# A column with such a word in its name was written with the answer in hand.
_HINDSIGHT_WORDS = frozenset(
    [
        *("explanation", "rationale", "reasoning", "justification", "response", "reply"),
        *("completion", "prediction", "predicted", "resolution", "verdict", "result"),
    ]
)


class Sample:
    """A summary of every column of a case file, with its first rows.

    `entry` names the file as a suite's `cases` does. Raises `SuiteError` if it cannot be read.
    """

    def __init__(self, entry: dict[str, Any]) -> None:
        self.columns: dict[str, ColumnSummary] = {}
        """By the name that a template reads. The reserved fields are left out."""
        self.rows = 0
        self.first_rows: list[dict[str, Any]] = []
        """They lack `checks`, which in an inline case could run code."""
        self._has_ids = False
        self._first_column_hashes: set[int] = set()
        findings = ProblemCollector(Document({}, Path.cwd()))
        usual = Columns([*RESERVED, *_INPUT_WORDS, *ANSWER_WORDS])
        for case in read_sources(entry, usual, findings):
            self._add(case.fields)
        if findings.has_errors:
            raise SuiteError(*findings.problems())
        if not self.columns:
            raise InvalidError(f"{entry['file']} has no column for a prompt to read.")

    def _add(self, fields: dict[str, Any]) -> None:
        self.rows += 1
        self._has_ids |= "id" in fields
        if self.rows <= _FIRST_ROWS:
            self.first_rows.append({key: value for key, value in fields.items() if key != "checks"})
        for key, value in fields.items():
            name = as_variable(key)
            # `Score %` beside `Score` has no name of its own.
            is_shadowed = name != key and name in fields
            if name and name not in RESERVED and not is_shadowed:
                if name not in self.columns:
                    self.columns[name] = ColumnSummary(key)
                self.columns[name].add(value)
                if name == next(iter(self.columns)) and not is_blank(value):
                    self._first_column_hashes.add(hash(as_text(value).strip()))

    def _id_column(self) -> str | None:
        """Return the first column if it is one such as `ticket_id`, which only names its row."""
        first, column = next(iter(self.columns.items()))
        if first.endswith("_id"):
            return first
        # Beside only its answer, a `Part No.` is the input.
        if len(self.columns) < 3 or is_named_like_an_answer(first):
            return None
        return first if _NUMBERING.search(column.heading) and self._can_give_ids() else None

    def _can_give_ids(self) -> bool:
        """Say whether the file has no `id`, and its first column tells every row apart."""
        return not self._has_ids and len(self._first_column_hashes) == self.rows

    def id_heading(self) -> str | None:
        """Return the heading of a column that can give the ids, if the file has no `id`."""
        name = self._id_column()
        return self.columns[name].heading if name and self._can_give_ids() else None

    def _content_columns(self) -> list[str]:
        return [name for name in self.columns if name != self._id_column()] or [*self.columns]

    def main_input(self) -> str:
        """Return the column that is surest to be an input. Of equals, that is the first."""

        def likelihood(name: str) -> tuple[bool, ...]:
            column = self.columns[name]
            return (
                column.holds_messages,
                not _is_named_like_a_result(name),
                not set(_INPUT_WORDS).isdisjoint(name.split("_")),
                not column.labels_repeat(),
                column.mean_length >= _SENTENCE_LENGTH,
            )

        return max(self._content_columns(), key=likelihood)

    def answer_column(self, taken: Collection[str]) -> str | None:
        """Return the column likeliest to hold the right answers, of those that are not `taken`."""
        taken = taken or [self.main_input()]
        free = [name for name in self._content_columns() if name not in taken]
        # `is_correct` grades an answer, and is not one.
        named = [name for name in free if name != "correct" and not name.startswith("is_")]
        for word in ANSWER_WORDS:
            for name in sorted(named, key=len):
                if word in name.split("_"):
                    return name
        return free[0] if len(free) == 1 else None

    def inputs_for(self, answers: str | None) -> list[str]:
        """Return the columns that a prompt can show without giving away the right answer."""
        main = self.main_input()
        # Where the answers are not known, any other column might hold them.
        if answers is None or self.columns[main].holds_messages:
            return [main]
        safe = [
            name
            for name in self._content_columns()
            if name != answers and (name == main or not self._gives_away(name, answers))
        ]
        return safe or [main]

    def _gives_away(self, name: str, answers: str) -> bool:
        if _is_named_like_a_result(name):
            return True
        headings = self.columns[name].heading, self.columns[answers].heading
        pairs = ([as_text(row.get(heading)) for heading in headings] for row in self.first_rows)
        telling = [tells_answer(name, text, answer) for text, answer in pairs if answer.strip()]
        return bool(telling) and sum(telling) >= len(telling) * _NEARLY_ALL

    def left_out_of(self, variables: Collection[str], answers: str | None) -> list[str]:
        """Return the columns that are neither in a prompt with these `variables`, nor answers."""
        return [
            name for name in self._content_columns() if name not in variables and name != answers
        ]

    def prompt_for(self, answers: str | None, inputs: Collection[str]) -> str:
        """Write a prompt that shows `inputs`, and asks for the form that the check will want."""
        if len(inputs) == 1:
            [name] = inputs
            lines = [f"{{{{ {name} }}}}"]
            if self.columns[name].holds_messages:
                return lines[0]
        else:
            lines = [f"{name}: {{{{ {name} }}}}" for name in inputs]
        if answers and (instruction := _instruction(self.columns[answers])):
            lines.append(instruction)
        return "\n".join(lines)

    def check_for(self, answers: str) -> str:
        """Suggest the kind of check. A logged conversation's free text is for a judge."""
        check = self.columns[answers].suggested_check()
        is_conversation = self.columns[self.main_input()].holds_messages
        return "judge" if is_conversation and check == "contains" else check

    def expression_for(self, answers: str, check: str | None) -> str:
        """Return the template expression that gives a case's right answer to `check`."""
        if self.columns[answers].holds_worked_solutions and check != "judge":
            return f'{answers}.split("{FINAL_ANSWER_MARK}") | last | trim'
        return answers


def _is_named_like_a_result(name: str) -> bool:
    return is_named_like_an_answer(name) or not _HINDSIGHT_WORDS.isdisjoint(name.split("_"))


def _instruction(answers: ColumnSummary) -> str | None:
    check = answers.suggested_check()
    classes = list(filter(is_safe_in_a_template, answers.classes))
    listed = ("; " if any("," in each for each in classes) else ", ").join(classes)
    if check == "label" and classes:
        return f"Answer with just one of: {listed}."
    if check == "labels" and classes:
        return f"Answer with just those that apply, separated by semicolons: {listed}."
    return {"number": "Answer with just the number.", "json_equals": "Answer in JSON."}.get(check)
