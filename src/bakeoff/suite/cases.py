"""Makes a case from a row: its reserved fields, and an id if it has none."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from bakeoff.core.case import Case
from bakeoff.suite.case_columns import read_names
from bakeoff.suite.casefiles.row import Place
from bakeoff.suite.consumers import CaseConsumer
from bakeoff.suite.sources import RawCase
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support import limits
from bakeoff.support.errors import ErrorCollector, InvalidError, SuiteError, suggest
from bakeoff.support.jsondata import digest
from bakeoff.support.validation import Share, conform
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

RESERVED = ("id", "tags", "checks", "pass_score", "arms")


class CaseMaker:
    def __init__(self, consumers: Sequence[CaseConsumer], arms: Collection[str]) -> None:
        self._arms = arms
        live = [r for r in consumers if r.arms is not None and not r.reads_answers]
        self._inputs = {name for reader in live for name in reader.variables}
        self._reads_all = any(reader.reads_whole_case for reader in live)
        self.not_inputs = {name for r in consumers if r not in live for name in r.variables}
        self._places: dict[str, Place] = {}
        self._repeats: Counter[str] = Counter()
        self.derived_ids = 0

    @property
    def ids(self) -> Collection[str]:
        return self._places.keys()

    def make(self, raw: RawCase) -> Case:
        values, mistakes = raw.fields, ErrorCollector()
        if (
            sum(len(value) for value in values.values() if isinstance(value, str))
            > limits.TEXT_SIZE
        ):
            raise InvalidError(f"{limits.too_large('this case')}.")
        reserved = {}
        for name in RESERVED:
            if name in values and not _is_blank(value := values.pop(name)):
                with mistakes.at(name):
                    reserved[name] = self._read_reserved(name, value)
        mistakes.raise_any()
        case_id = reserved.pop("id", None) or self._derive_id(values)
        if (first := self._places.setdefault(case_id, raw.place)) is not raw.place:
            raise InvalidError(f"{quote(case_id)} is also the id at {first}. Change one.", "id")
        return Case(values, case_id, **reserved)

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

    def _derive_id(self, values: Mapping[str, Any]) -> str:
        """From what the targets read, so that reordering rows or editing a label changes nothing.

        Recorded arms read no input, so theirs is taken to be whatever is neither an answer nor
        used by a check.
        """
        self.derived_ids += 1
        names: Collection[str] = self._inputs & values.keys()
        if self._reads_all or not names:
            names = (values.keys() - self.not_inputs) | set(names) or values.keys()
        base = digest({name: as_text(values[name]) for name in names})[:12]
        self._repeats[base] += 1
        return base if self._repeats[base] == 1 else f"{base}-{self._repeats[base]}"


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None


def _cell_as_yaml(text: str) -> Any:
    try:
        return read_data(UserFile(Path()), text)
    except SuiteError as error:
        raise InvalidError(error.problems[0].message) from None
