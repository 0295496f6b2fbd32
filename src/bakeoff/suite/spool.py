"""The cases of one run, read once and then kept out of memory.

A run streams them from here, so editing a case file while it goes changes nothing.
"""

import pickle
import tempfile
import weakref
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bakeoff.checks.check import Check
from bakeoff.core.case import Case
from bakeoff.core.run import CaseRecord
from bakeoff.engine.plan import PlannedCase
from bakeoff.suite.checks import CheckReader
from bakeoff.suite.spec import Spec
from bakeoff.support.errors import ErrorCollector, StorageError
from bakeoff.support.values import FrozenDict, FrozenList, as_text, as_written, freeze

_BATCH_SIZE = 2**18  # characters of text, roughly


class Spool:
    def __init__(self, spec: Spec, checks: Sequence[Check], reader: CheckReader) -> None:
        self._defaults, self._checks, self._reader = freeze(spec.vars), checks, reader
        self._cluster_by = spec.cluster_by
        self._file = tempfile.SpooledTemporaryFile(max_size=2**22)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # An inline case may hold what cannot be pickled; it is in memory already anyway.
        # `None` is the file's next batch. An offset for each would be a small object that lives
        # on among the many that reading makes, and keep Python from giving their memory back.
        self._batches: list[list[Case] | None] = []
        self._size = 0
        self._is_inline = False

    def with_variables(self, case: Case) -> Case:
        """The case as templates and functions see it."""
        values = FrozenDict(self._defaults | case.values, id=case.id, tags=FrozenList(case.tags))
        return replace(case, values=values)

    def add(self, case: Case, is_inline: bool) -> None:
        batch = self._batches[-1] if self._batches else None
        if not isinstance(batch, list) or is_inline != self._is_inline or self._size > _BATCH_SIZE:
            if isinstance(batch, list) and not self._is_inline:
                self._write(batch)
                self._batches[-1] = None
            self._batches.append(batch := [])
            self._size, self._is_inline = 0, is_inline
        batch.append(case)
        self._size += 200 + sum(len(v) if isinstance(v, str) else 500 for v in case.values.values())

    def _write(self, batch: list[Case]) -> None:
        try:
            self._file.seek(0, 2)
            pickle.dump(batch, self._file)
            self._file.flush()
        except OSError as error:
            remedy = "Free some space, or set TMPDIR to another folder."
            raise StorageError(
                f"cannot write a temporary file: {error.strerror}. {remedy}"
            ) from None

    def _cases(self) -> Iterator[Case]:
        offset = 0  # each pass has its own
        for batch in self._batches:
            if batch is None:
                self._file.seek(offset)
                batch, offset = pickle.load(self._file), self._file.tell()
            yield from batch

    def records(self) -> Iterator[CaseRecord]:
        for case in self._cases():
            cluster = as_text(case.values.get(self._cluster_by)).strip() if self._cluster_by else ""
            yield CaseRecord(
                case.id,
                tuple(case.tags),
                as_written(case.values),
                tuple(case.checks),
                case.pass_score,
                cluster or None,
            )

    def items(self) -> Iterator[PlannedCase]:
        for case in self._cases():
            yield PlannedCase(self.with_variables(case), self.checks_for(case))

    def checks_for(self, case: Case) -> Sequence[Check]:
        if not case.checks:
            return self._checks
        return [
            *self._checks,
            *self._reader.read(case.checks, ErrorCollector(), self._checks).values(),
        ]
