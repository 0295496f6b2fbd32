"""The native suite that `import` writes."""

import re
from dataclasses import dataclass
from typing import Any

from bakeoff.importers.parts import ImportState, Part
from bakeoff.suite.casefiles.row import loosely
from bakeoff.suite.cases import RESERVED
from bakeoff.suite.yaml_writer import comment, write_yaml
from bakeoff.support.errors import Problem, SuiteError
from bakeoff.support.wording import printable

_TAG = re.compile(
    r"(?P<raw>\{%[-+]?\s*raw\b.*?\bendraw\s*[-+]?%\})|\{\{.*?\}\}|\{%.*?%\}", re.DOTALL
)


@dataclass(frozen=True)
class NativeSuite:
    text: str
    left_out: list[Problem]
    """What has no native form."""
    differences: list[str]
    """Where the native form may give another verdict."""
    warnings: list[Problem]

    def notes(self) -> list[str]:
        return _listed(self.left_out, self.differences)


def _listed(left_out: list[Problem], differences: list[str]) -> list[str]:
    lines = []
    for title, notes in (("Left out:", left_out), ("Differences:", differences)):
        lines += [title, *(f"- {printable(str(note))}" for note in notes)] if notes else []
    return lines


class ConversionNotes:
    """Gathers what could not be carried over as it was."""

    def __init__(self, state: ImportState) -> None:
        self._state = state
        self._differences: dict[str, None] = {}

    def leave_out(self, part: Part, cause: str) -> None:
        part.unsupported(cause)

    def differs(self, difference: str) -> None:
        self._differences[difference] = None

    def suite(self, data: dict[str, Any]) -> NativeSuite:
        """The notes head the file too, where whoever keeps it will see them."""
        findings, file = self._state.findings, self._state.document.file
        if findings.has_errors:
            raise SuiteError(*findings.problems())
        left_out, differences = self._state.unsupported.problems(), list(self._differences)
        source = f"Imported from {file and file.path.name} ({self._state.tool})."
        heading = comment([source, *_listed(left_out, differences)])
        text = f"{heading}\n{write_yaml(_with_shared_checks(data))}"
        return NativeSuite(text, left_out, differences, findings.problems())


def _with_shared_checks(data: dict[str, Any]) -> dict[str, Any]:
    """The checks that every case starts with are written once."""
    lists = [case.setdefault("checks", []) for case in data["cases"]]
    shared = []
    while len(lists) > 1 and all(checks and checks[0] == lists[0][0] for checks in lists):
        shared.append(lists[0][0])
        for checks in lists:
            del checks[0]
    cases = [{k: v for k, v in case.items() if k != "checks" or v} for case in data.pop("cases")]
    return {
        key: value for key, value in {**data, "checks": shared, "cases": cases}.items() if value
    }


def unreserved_name(variable: str) -> str:
    """A variable may be called `id` or `tags` in the other tools. In a case, those are taken."""
    return f"var_{variable}" if loosely(variable) in RESERVED else variable


def with_unreserved_names(template: str) -> str:
    """The template, reading each such variable under its new name."""

    def in_tag(tag: re.Match[str]) -> str:
        words = r""""[^"]*"|'[^']*'|[.|]\s*\w+|\w+"""
        return tag["raw"] or re.sub(words, lambda word: unreserved_name(word[0]), tag[0])

    return _TAG.sub(in_tag, template)


def literal(value: Any) -> Any:
    """As the argument of a native check, in which all text is a template."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    if isinstance(value, str):
        return re.sub(r"\{[{%#]", lambda opening: f'{{{{ "{opening[0]}" }}}}', value)
    return value
