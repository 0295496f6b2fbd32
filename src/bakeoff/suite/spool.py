"""The cases of one run, read once and then kept out of memory.

A run streams them from here, so editing a case file while it goes changes nothing.
"""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.checks.check import Check
from bakeoff.core.case import Case
from bakeoff.core.run import CaseRecord
from bakeoff.engine.plan import PlannedCase
from bakeoff.suite.case_ids import DerivedId
from bakeoff.suite.casefiles.row import Place
from bakeoff.suite.cases import LoadedCase
from bakeoff.suite.checks import CheckReader
from bakeoff.suite.spec import Spec
from bakeoff.support.errors import ErrorCollector, StorageError
from bakeoff.support.values import FrozenDict, FrozenList, as_text, as_written, freeze, text_size

_PAGE_SIZE = 2**18  # This is roughly the number of characters in a page.


class _Entry(Struct):
    """A `LoadedCase` as plain data, which pickles several times faster."""

    values: dict[str, Any]
    id: str
    tags: Sequence[str]
    checks: Sequence[Any]
    pass_score: float | None
    arms: Sequence[str]
    file: str | None
    line: int
    derived: tuple[tuple[str, ...], str] | None

    def as_case(self, case_id: str, values: Mapping[str, Any]) -> Case:
        return Case(values, case_id, self.tags, self.checks, self.pass_score, self.arms)


class Spool:
    """Holds every case of a suite in a temporary file, and gives back those that a run chose."""

    def __init__(self, spec: Spec, checks: Sequence[Check], reader: CheckReader) -> None:
        self._defaults, self._checks, self._reader = freeze(spec.vars), checks, reader
        self._cluster_by = spec.cluster_by
        self._file = tempfile.SpooledTemporaryFile(max_size=2**22)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # Inline cases stay in memory, since they may hold what cannot be pickled. A page that has
        # been written to the file is `None` here, and is found by reading the file in order.
        self._pages: list[list[_Entry] | None] = []
        self._size = 0
        self._is_inline = False
        self.settle_id: Callable[[DerivedId], str] = lambda derived: derived.former
        """Gives the final id of a case that had none."""
        self.is_chosen = bytearray()
        """For each case in order, whether this run tries it."""

    def with_variables(self, case: Case) -> Case:
        """Return the case as templates and functions see it, with the suite's `vars`."""
        return replace(case, values=self._variables(case.values, case.id, case.tags))

    def _variables(
        self, values: Mapping[str, Any], case_id: str, tags: Sequence[str]
    ) -> FrozenDict:
        return FrozenDict(self._defaults | values, id=case_id, tags=FrozenList(tags))

    def add(self, loaded: LoadedCase, is_inline: bool) -> None:
        page = self._pages[-1] if self._pages else None
        if page is None or is_inline != self._is_inline or self._size > _PAGE_SIZE:
            if page is not None and not self._is_inline:
                self._write(page)
                self._pages[-1] = None
            self._pages.append(page := [])
            self._size, self._is_inline = 0, is_inline
        case, place, derived = loaded.case, loaded.place, loaded.derived
        rules = case.tags, case.checks, case.pass_score, case.arms
        ids = derived and (derived.candidates, derived.former)
        page.append(_Entry(dict(case.values), case.id, *rules, place.file, place.line, ids))
        self._size += 200 + text_size(case.values)

    def _write(self, page: list[_Entry]) -> None:
        try:
            self._file.seek(0, 2)
            pickle.dump(page, self._file)
            self._file.flush()
        except OSError as error:
            remedy = "Free some space, or set TMPDIR to another folder."
            raise StorageError(
                f"cannot write a temporary file: {error.strerror}. {remedy}"
            ) from None

    def _entries(self) -> Iterator[_Entry]:
        offset = 0  # Each pass keeps its own, so that passes can overlap.
        for page in self._pages:
            if page is None:
                self._file.seek(offset)
                page, offset = pickle.load(self._file), self._file.tell()
            yield from page

    def _ids(self, entry: _Entry) -> tuple[str, str | None]:
        """Return a case's final id, and its former id where that differs."""
        if entry.derived is None:
            return entry.id, None
        derived = DerivedId(*entry.derived)
        case_id = self.settle_id(derived)
        return case_id, None if derived.former == case_id else derived.former

    def all_cases(self) -> Iterator[tuple[Case, str | None]]:
        """Yield every case, chosen or not, with its former id where that differs."""
        for entry in self._entries():
            case_id, former_id = self._ids(entry)
            yield entry.as_case(case_id, entry.values), former_id

    def placed_cases(self) -> Iterator[tuple[Case, Place]]:
        """Yield every case, chosen or not, with where it was written."""
        for entry in self._entries():
            case_id, _ = self._ids(entry)
            yield entry.as_case(case_id, entry.values), Place(entry.file, entry.line)

    def records(self) -> Iterator[CaseRecord]:
        """Yield the chosen cases as the store keeps them."""
        for entry in compress(self._entries(), self.is_chosen):
            case_id, former_id = self._ids(entry)
            cluster = (
                as_text(entry.values.get(self._cluster_by)).strip() if self._cluster_by else ""
            )
            yield CaseRecord(
                case_id,
                tuple(entry.tags),
                as_written(entry.values),
                tuple(entry.checks),
                entry.pass_score,
                cluster or None,
                former_id,
            )

    def items(self) -> Iterator[PlannedCase]:
        """Yield the chosen cases as the engine runs them."""
        for entry in compress(self._entries(), self.is_chosen):
            case_id, former_id = self._ids(entry)
            case = entry.as_case(case_id, self._variables(entry.values, case_id, entry.tags))
            yield PlannedCase(case, self.checks_for(case), former_id)

    def checks_for(self, case: Case) -> Sequence[Check]:
        """Return the suite's checks, followed by the case's own."""
        if not case.checks:
            return self._checks
        return [
            *self._checks,
            *self._reader.read(case.checks, ErrorCollector(), self._checks).values(),
        ]
