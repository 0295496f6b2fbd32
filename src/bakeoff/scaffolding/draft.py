"""A suite in the making. It is whole at every step, so each answer can be verified at once."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bakeoff.providers.suggested import LOCAL_MODEL, models_with_keys
from bakeoff.providers.vendors import VENDORS
from bakeoff.scaffolding.new_files import SUITE_FILE, write_suite
from bakeoff.scaffolding.sample import Sample
from bakeoff.suite.cases import RESERVED
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.planner import find_problems
from bakeoff.suite.prompts import read_prompts
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.suite.yaml_writer import write_yaml
from bakeoff.support.errors import Problem, SuiteError
from bakeoff.support.names import loosely
from bakeoff.support.system import relative_path
from bakeoff.support.values import is_blank

STARTER_FILE = "cases.csv"
_MAX_TOKENS_BY_CHECK = {"label": 32, "number": 16, "labels": 48, "equals": 48, "contains": 48}
_STARTER = {
    "spider": ("How many legs does a spider have?", "8"),
    "week": ("How many days are there in a week?", "7"),
    "hexagon": ("How many sides does a hexagon have?", "6"),
}


@dataclass(frozen=True)
class SuiteDraft:
    """The answers that `init` has so far. Paths are as they were typed, from the current folder."""

    cases: Path | None = None
    """The user's case file. Without one, a starter file is written."""
    reading: Mapping[str, str] = field(default_factory=dict)
    """The `sheet` and `encoding` of that file, where they were given."""
    sample: Sample | None = None
    prompts: tuple[str | Path, ...] = ("Hello.",)
    expected: str | None = None
    check: str | None = None
    rubric: str = "relevance"
    models: tuple[str, ...] = (LOCAL_MODEL,)

    def variables(self) -> list[str]:
        """Return the names of the values that the prompts read."""
        findings = ProblemCollector(Document({}, Path.cwd()))
        prompts = read_prompts(self._prompts(Path()), (), findings)
        if findings.has_errors:
            raise SuiteError(*findings.problems())
        return sorted({name for _, each in prompts.values() if each for name in each.variables})

    def verify(self, rows: list[dict[str, Any]] | None = None) -> list[Problem]:
        """Read the suite's text back, and return its warnings or raise `SuiteError`.

        `rows` take the place of the case file, for a quick trial.
        """
        data = read_data(UserFile(Path(SUITE_FILE)), self.text(Path()))
        if rows and self.sample and self.expected and self.unanswered_rows():
            heading = self.sample.columns[self.expected].heading
            rows = [row for row in rows if not is_blank(row.get(heading))]
        if rows or self.cases is None:
            data["cases"] = rows or self._starter_cases()
        problems = find_problems(Document(data, Path.cwd()))
        if errors := [each for each in problems if each.severity == "error"]:
            raise SuiteError(*errors)
        return problems

    def unanswered_rows(self) -> int:
        """Count the rows with no right answer. For `labels`, an empty cell means no label."""
        if not (self.sample and self.expected) or self.check in (None, "labels"):
            return 0
        return self.sample.rows - self.sample.columns[self.expected].filled

    def calls_a_vendor(self) -> bool:
        """Say whether a model or the judge is hosted, and so needs a key that works."""
        models = [*self.models, self._judge()] if self.check == "judge" else self.models
        vendors = (VENDORS.get(model.partition("/")[0]) for model in models)
        return any(vendor and vendor.key_variables for vendor in vendors)

    def write(self, folder: Path) -> list[Path]:
        """Write the suite and its files into `folder`, and return their paths."""
        contents = {SUITE_FILE: self.text(folder).encode()}
        if self.cases is None:
            table, rows = io.StringIO(), self._starter_cases()
            csv.writer(table, lineterminator="\n").writerows([rows[0], *map(dict.values, rows)])
            contents[STARTER_FILE] = table.getvalue().encode()
        return write_suite(folder, contents)

    def text(self, folder: Path) -> str:
        """Return the suite as YAML, with paths that hold from `folder`."""
        return write_yaml(
            {
                "cases": self._cases(folder),
                "models": [self._model(each) for each in self.models],
                "prompts": self._prompts(folder),
                "checks": [self._check()] if self.check else [],
            }
        )

    def _cases(self, folder: Path) -> str | dict[str, str]:
        if self.cases is None or self.sample is None:
            return STARTER_FILE
        entry = {"file": _relative_to(folder, self.cases), **self.reading}
        if heading := self.sample.id_heading():
            entry["id"] = heading
        if self.expected and self.unanswered_rows():
            column = self.sample.columns[self.expected]
            # Only in a table is a missing answer sure to be the empty text.
            is_table = not column.has_nulls and column.count == self.sample.rows
            entry["where"] = self.expected + (" != ''" if is_table else " not in ['', none]")
        return entry if len(entry) > 1 else entry["file"]

    def _model(self, model: str) -> str | dict[str, Any]:
        # A small model rambles, and on a laptop each sentence takes seconds.
        limit = _MAX_TOKENS_BY_CHECK.get(self.check or "")
        return {"model": model, "max_tokens": limit} if limit and model == LOCAL_MODEL else model

    def _prompts(self, folder: Path) -> dict[str, Any]:
        prompts: dict[str, Any] = {}
        for number, prompt in enumerate(self.prompts, 1):
            name = prompt.stem if isinstance(prompt, Path) else f"v{number}"
            while name in prompts:
                name += f"_{number}"
            if isinstance(prompt, Path):
                prompts[name] = {"file": _relative_to(folder, prompt)}
            else:
                prompts[name] = {"messages": prompt} if self._is_conversation(prompt) else prompt
        return prompts

    def _is_conversation(self, prompt: str) -> bool:
        """Say whether a prompt is nothing but a column that holds messages."""
        lone = re.fullmatch(r"\{\{\s*(\w+)\s*\}\}", prompt)
        column = self.sample.columns.get(lone[1]) if lone and self.sample else None
        return column is not None and column.holds_messages

    def _check(self) -> dict[str, Any]:
        expression = self.expected
        if self.sample and self.expected:
            expression = self.sample.expression_for(self.expected, self.check)
        expected = f"{{{{ {expression} }}}}"
        if self.check == "judge":
            reference = {"reference": expected} if self.expected else {}
            return {"judge": self.rubric, **reference, "model": self._judge()}
        forgiving = "ignore_case" if self.check in ("contains", "equals") else "lenient"
        return {str(self.check): expected, forgiving: True}

    def _judge(self) -> str:
        """Pick a judge from another vendor if there is one, since a model favours its own kind."""
        makers = {part for model in self.models for part in model.split("/")[:-1]}
        others = (each for each in models_with_keys() if makers.isdisjoint(each.split("/")))
        return next(others, self.models[0])

    def _starter_cases(self) -> list[dict[str, str]]:
        names = [name for name in self.variables() if loosely(name) not in RESERVED]
        if set(names) <= {"question"}:
            rows = [({"id": case, "question": q}, answer) for case, (q, answer) in _STARTER.items()]
        else:
            rows = [({"id": "first", **dict.fromkeys(names, "replace me")}, "42")]
        return [row | ({self.expected: answer} if self.expected else {}) for row, answer in rows]


def _relative_to(folder: Path, file: Path) -> str:
    return relative_path(file.parent.resolve() / file.name, folder.resolve()).as_posix()
