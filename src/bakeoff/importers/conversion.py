"""What converting any other tool's suite to a native one needs, for the `import` command."""

import re
from dataclasses import dataclass
from typing import Any

from bakeoff.importers.parts import ImportState
from bakeoff.suite.cases import RESERVED
from bakeoff.suite.yaml_writer import comment, write_yaml
from bakeoff.support.errors import Problem, SuiteError
from bakeoff.support.names import loosely
from bakeoff.support.wording import printable

_TAG = re.compile(
    r"(?P<raw>\{%[-+]?\s*raw\b.*?\bendraw\s*[-+]?%\})|\{\{.*?\}\}|\{%.*?%\}", re.DOTALL
)


@dataclass(frozen=True)
class NativeSuite:
    """A converted suite: the text of its file, and what the conversion could not keep."""

    text: str
    left_out: list[Problem]
    """The parts that have no native form."""
    differences: list[str]
    """The ways in which the native suite may give another verdict."""
    warnings: list[Problem]

    def notes(self) -> list[str]:
        """The parts left out and the differences, as lines to print."""
        return _listed(self.left_out, self.differences)


def _listed(left_out: list[Problem], differences: list[str]) -> list[str]:
    lines = []
    for title, notes in (("Left out:", left_out), ("Differences:", differences)):
        if notes:
            lines += [title, *(f"- {printable(str(note))}" for note in notes)]
    return lines


class ConversionNotes:
    """Collects what a conversion changes, and then writes the suite.

    What it leaves out is whatever was reported to `state` as unsupported.
    """

    def __init__(self, state: ImportState) -> None:
        self._state = state
        self._differences: dict[str, None] = {}

    def differs(self, difference: str) -> None:
        self._differences[difference] = None

    def suite(self, data: dict[str, Any]) -> NativeSuite:
        """Write the suite, headed by the notes so that whoever keeps the file sees them."""
        findings, file = self._state.findings, self._state.document.file
        if findings.has_errors:
            raise SuiteError(*findings.problems())
        left_out, differences = self._state.unsupported.problems(), list(self._differences)
        source = f"Imported from {file and file.path.name} ({self._state.tool})."
        heading = comment([source, *_listed(left_out, differences)])
        text = f"{heading}\n{write_yaml(_with_shared_checks(data))}"
        return NativeSuite(text, left_out, differences, findings.problems())


def _with_shared_checks(data: dict[str, Any]) -> dict[str, Any]:
    """Move the checks that every case starts with to the suite's own `checks`."""
    lists = [case.setdefault("checks", []) for case in data["cases"]]
    shared = []
    while len(lists) > 1 and all(checks and is_same(checks[0], lists[0][0]) for checks in lists):
        shared.append(lists[0][0])
        for checks in lists:
            del checks[0]
    cases = [{k: v for k, v in case.items() if k != "checks" or v} for case in data.pop("cases")]
    suite = {**data, "checks": shared, "cases": cases}
    return {key: value for key, value in suite.items() if value not in (None, [], {})}


def is_same(first: Any, second: Any) -> bool:
    """Whether two values are written alike. `==` would take `true` for `1`."""
    return repr(first) == repr(second)


def unreserved_name(variable: str) -> str:
    """A variable's name in a case. Names that a case reserves, such as `id`, get a prefix."""
    return f"var_{variable}" if loosely(variable) in RESERVED else variable


def with_unreserved_names(template: str) -> str:
    """The template, with each variable under its `unreserved_name`."""

    def in_tag(tag: re.Match[str]) -> str:
        words = r""""[^"]*"|'[^']*'|[.|]\s*\w+|\w+"""
        return tag["raw"] or re.sub(words, lambda word: unreserved_name(word[0]), tag[0])

    return _TAG.sub(in_tag, template)


def literal(value: Any) -> Any:
    """Escape a value for use in a native check, which treats all text as a template."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    if isinstance(value, str):
        return re.sub(r"\{[{%#]", lambda opening: f'{{{{ "{opening[0]}" }}}}', value)
    return value
