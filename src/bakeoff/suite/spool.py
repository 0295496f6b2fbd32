"""The cases of one run, read once and then kept out of memory.

A run streams them from here, so editing a case file while it goes changes nothing.
"""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from itertools import compress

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

_PAGE_SIZE = 2**18  # This is roughly the number of characters in a batch.

_Entry = tuple[Case, str | None, int, tuple[tuple[str, ...], str] | None]
"""A `LoadedCase` as plain tuples, which pickle several times faster than named ones."""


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
        values = FrozenDict(self._defaults | case.values, id=case.id, tags=FrozenList(case.tags))
        return replace(case, values=values)

    def add(self, loaded: LoadedCase, is_inline: bool) -> None:
        page = self._pages[-1] if self._pages else None
        if page is None or is_inline != self._is_inline or self._size > _PAGE_SIZE:
            if page is not None and not self._is_inline:
                self._write(page)
                self._pages[-1] = None
            self._pages.append(page := [])
            self._size, self._is_inline = 0, is_inline
        case, (file, line), derived = loaded
        page.append((case, file, line, derived and (derived.candidates, derived.former)))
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

    def _settled(self, entry: _Entry) -> tuple[Case, str | None]:
        case, _, _, derived = entry
        if derived is None:
            return case, None
        case_id, former_id = self.settle_id(DerivedId(*derived)), derived[1]
        if case_id != case.id:
            case = replace(case, id=case_id)
        return case, None if former_id == case_id else former_id

    def all_cases(self) -> Iterator[tuple[Case, str | None]]:
        """Yield every case, chosen or not, with its former id where that differs."""
        return map(self._settled, self._entries())

    def _chosen_cases(self) -> Iterator[tuple[Case, str | None]]:
        return map(self._settled, compress(self._entries(), self.is_chosen))

    def placed_cases(self) -> Iterator[tuple[Case, Place]]:
        """Yield every case, chosen or not, with where it was written."""
        for entry in self._entries():
            yield self._settled(entry)[0], Place(entry[1], entry[2])

    def records(self) -> Iterator[CaseRecord]:
        """Yield the chosen cases as the store keeps them."""
        for case, former_id in self._chosen_cases():
            cluster = as_text(case.values.get(self._cluster_by)).strip() if self._cluster_by else ""
            yield CaseRecord(
                case.id,
                tuple(case.tags),
                as_written(case.values),
                tuple(case.checks),
                case.pass_score,
                cluster or None,
                former_id,
            )

    def items(self) -> Iterator[PlannedCase]:
        """Yield the chosen cases as the engine runs them."""
        for case, former_id in self._chosen_cases():
            yield PlannedCase(self.with_variables(case), self.checks_for(case), former_id)

    def checks_for(self, case: Case) -> Sequence[Check]:
        """Return the suite's checks, followed by the case's own."""
        if not case.checks:
            return self._checks
        return [
            *self._checks,
            *self._reader.read(case.checks, ErrorCollector(), self._checks).values(),
        ]
