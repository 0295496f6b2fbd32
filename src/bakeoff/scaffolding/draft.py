"""A suite in the making. It is whole at every step, so each answer can be verified at once."""

import csv
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.providers.suggested import LOCAL_MODEL, models_with_keys
from bakeoff.scaffolding.new_files import SUITE_FILE, write_suite
from bakeoff.suite.casefiles.row import loosely
from bakeoff.suite.cases import RESERVED
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.planner import find_problems
from bakeoff.suite.prompts import read_prompts
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.suite.yaml_writer import write_yaml
from bakeoff.support.errors import Problem, SuiteError

STARTER_FILE = "cases.csv"
_ROOM_FOR_AN_ANSWER = {"label": 16, "number": 16, "labels": 48, "equals": 48, "contains": 48}
_STARTER = {
    "spider": ("How many legs does a spider have?", "8"),
    "week": ("How many days are there in a week?", "7"),
    "hexagon": ("How many sides does a hexagon have?", "6"),
}


@dataclass(frozen=True)
class Draft:
    """Its paths are as they were typed, from the current folder."""

    cases: Path | None = None
    """Without a file, it brings its own."""
    prompts: tuple[str | Path, ...] = ("Hello.",)
    expected: str | None = None
    check: str | None = None
    rubric: str = "relevance"
    models: tuple[str, ...] = (LOCAL_MODEL,)

    def variables(self) -> list[str]:
        """Those that the prompts read."""
        findings = ProblemCollector(Document({}, Path.cwd()))
        prompts = read_prompts(self._prompts(Path()), (), findings)
        if findings.has_errors:
            raise SuiteError(*findings.problems())
        return sorted({name for _, each in prompts.values() if each for name in each.variables})

    def verify(self, rows: list[dict[str, Any]] | None = None) -> list[Problem]:
        """The warnings, or a `SuiteError`, for the text read back. `rows` replace its cases."""
        data = read_data(UserFile(Path(SUITE_FILE)), self.text(Path()))
        if rows or self.cases is None:
            data["cases"] = rows or self._starter_cases()
        problems = find_problems(Document(data, Path.cwd()))
        if errors := [each for each in problems if each.severity == "error"]:
            raise SuiteError(*errors)
        return problems

    def write(self, folder: Path) -> list[Path]:
        contents = {SUITE_FILE: self.text(folder).encode()}
        if self.cases is None:
            table, rows = io.StringIO(), self._starter_cases()
            csv.writer(table, lineterminator="\n").writerows([rows[0], *map(dict.values, rows)])
            contents[STARTER_FILE] = table.getvalue().encode()
        return write_suite(folder, contents)

    def text(self, folder: Path) -> str:
        return write_yaml(
            {
                "cases": _seen_from(folder, self.cases) if self.cases else STARTER_FILE,
                "models": [self._model(each) for each in self.models],
                "prompts": self._prompts(folder),
                "checks": [self._check()] if self.check else [],
            }
        )

    def _model(self, model: str) -> str | dict[str, Any]:
        """A small model rambles, and on a laptop each sentence takes seconds."""
        room = _ROOM_FOR_AN_ANSWER.get(self.check or "")
        return {"model": model, "max_tokens": room} if room and model == LOCAL_MODEL else model

    def _prompts(self, folder: Path) -> dict[str, Any]:
        prompts: dict[str, Any] = {}
        for number, prompt in enumerate(self.prompts, 1):
            name = prompt.stem if isinstance(prompt, Path) else f"v{number}"
            while name in prompts:
                name += f"_{number}"
            is_text = isinstance(prompt, str)
            prompts[name] = prompt if is_text else {"file": _seen_from(folder, Path(prompt))}
        return prompts

    def _check(self) -> dict[str, Any]:
        expected = f"{{{{ {self.expected} }}}}"
        if self.check == "judge":
            reference = {"reference": expected} if self.expected else {}
            return {"judge": self.rubric, **reference, "model": self._judge()}
        lenient = {"ignore_case": True} if self.check in ("contains", "equals") else {}
        return {str(self.check): expected, **lenient}

    def _judge(self) -> str:
        """From another vendor if there is one, since a model favours its own kind."""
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


def _seen_from(folder: Path, file: Path) -> str:
    return Path(os.path.relpath(file.parent.resolve() / file.name, folder.resolve())).as_posix()
