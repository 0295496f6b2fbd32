"""Makes a case from a row: its reserved fields, and an id if it has none."""

from array import array
from collections.abc import Collection
from pathlib import Path
from typing import Any

from msgspec import Struct

from bakeoff.core.case import Case
from bakeoff.suite.case_columns import read_names
from bakeoff.suite.case_ids import CaseIds, DerivedId
from bakeoff.suite.casefiles.row import Place
from bakeoff.suite.sources import RawCase
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support import limits
from bakeoff.support.errors import ErrorCollector, InvalidError, SuiteError, suggest
from bakeoff.support.validation import Share, conform
from bakeoff.support.values import is_blank
from bakeoff.support.wording import quote

RESERVED = ("id", "tags", "checks", "pass_score", "arms")


class LoadedCase(Struct, frozen=True):
    """A case with where it was written and, if it had no id, the ids that it could have."""

    case: Case
    place: Place
    derived: DerivedId | None


class CaseMaker:
    """Turns rows into cases, and refuses an id that is given twice."""

    def __init__(self, ids: CaseIds, arms: Collection[str]) -> None:
        self._ids, self._arms = ids, arms
        # A `Place` for each id would be most of the memory of a large run, so its parts are kept.
        self._numbers: dict[str, int] = {}
        self._files: list[str | None] = []
        self._lines = array("q")

    @property
    def given_ids(self) -> Collection[str]:
        return self._numbers.keys()

    def make(self, raw: RawCase) -> LoadedCase:
        """Make the case, or raise `InvalidError`. A derived id is not final until it is settled."""
        values, mistakes = raw.fields, ErrorCollector()
        size = sum(len(value) for value in values.values() if isinstance(value, str))
        if size > limits.TEXT_SIZE:
            raise InvalidError(f"{limits.too_large('this case')}.")
        reserved = {}
        for name in RESERVED:
            if name in values and not is_blank(value := values.pop(name)):
                with mistakes.at(name):
                    reserved[name] = self._read_reserved(name, value)
        mistakes.raise_any()
        if case_id := reserved.pop("id", None):
            self._claim(case_id, raw.place)
            return LoadedCase(Case(values, case_id, **reserved), raw.place, None)
        scoring = {name: value for name, value in reserved.items() if name != "tags"}
        derived = self._ids.derive(values, scoring)
        return LoadedCase(Case(values, derived.candidates[0], **reserved), raw.place, derived)

    def _claim(self, case_id: str, place: Place) -> None:
        if (number := self._numbers.get(case_id)) is not None:
            first = Place(self._files[number], self._lines[number])
            raise InvalidError(f"{quote(case_id)} is also the id at {first}. Change one.", "id")
        self._numbers[case_id] = len(self._lines)
        self._files.append(place.file)
        self._lines.append(place.line)

    def _read_reserved(self, name: str, value: Any) -> Any:
        match name:
            case "id":
                return conform(value, str, from_text=not isinstance(value, dict | list)).strip()
            case "pass_score":
                return conform(value, Share, from_text=True)
            case "checks":
                checks = _cell_as_yaml(value) if isinstance(value, str) else value
                return checks if isinstance(checks, list | tuple) else [checks]
            case "arms":
                for arm in (arms := read_names(value)):
                    if arm not in self._arms:
                        raise InvalidError(f"there is no arm `{arm}`. {suggest(arm, self._arms)}")
                return arms
        return read_names(value)


def _cell_as_yaml(text: str) -> Any:
    try:
        return read_data(UserFile(Path()), text)
    except SuiteError as error:
        raise InvalidError(error.problems[0].message) from None
