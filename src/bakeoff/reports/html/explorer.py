"""Chooses which cases a page carries, and writes their records for `script/records.js`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from bakeoff.analysis.results import CaseResult
from bakeoff.core.change import Change
from bakeoff.core.run import RunData
from bakeoff.reports.changes import change_detail, change_word
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.replies import ReplyMaker
from bakeoff.reports.html.rows import (
    ChangeNote,
    GridHeading,
    GridRow,
    case_version,
    grid_cell,
    status_cell,
)
from bakeoff.reports.html.texts import TextTable
from bakeoff.support.jsondata import encode
from bakeoff.support.wording import counted

MOST_ATTEMPTS = 100_000
MOST_BYTES = 64_000_000


class _Urgency(IntEnum):
    """The order in which cases go into a page that cannot hold them all."""

    REGRESSED = 1
    CHANGED = 2
    FAILED = 3
    PASSED = 4


_IN_WORDS = {
    _Urgency.REGRESSED: "that got worse",
    _Urgency.CHANGED: "that changed",
    _Urgency.FAILED: "with a failure or an error",
    _Urgency.PASSED: "with no failure",
}


class ChangeIn(NamedTuple):
    """A change, with the name of the run in which it happened."""

    run: str
    change: Change


class Explorer:
    """The cases and replies of a page. `tags_by_case` lists every case, in the grid's order.

    It reads the attempts twice, once to weigh each case and once to write those that fit, so that
    a large run is never held in memory.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        tags_by_case: Mapping[str, Sequence[str]],
        changes: Iterable[ChangeIn],
    ) -> None:
        self._columns, self._tags_by_case = columns, tags_by_case
        self._numbers = {(column.run, column.arm): n for n, column in enumerate(columns)}
        self._changes: defaultdict[str, list[ChangeIn]] = defaultdict(list)
        for each in changes:
            if not each.change.is_whole_arm:  # An arm that came or went would mark every case.
                self._changes[each.change.case].append(each)
        self._urgencies = {case: self._urgency(case) for case in tags_by_case}
        self._kept = self._choose()

    @property
    def cases(self) -> int:
        """How many cases there are, kept or not."""
        return len(self._tags_by_case)

    @property
    def statuses(self) -> list[str]:
        """The statuses that occur in the grid, for its legend."""
        cells = {status_cell(result) for case in self._kept for result in self._results(case)}
        found = {cell.status for cell in cells}
        found |= {"error" for cell in cells if cell.errors}
        return [each for each in ("pass", "fail", "flaky", "unchecked", "error") if each in found]

    @property
    def left_out(self) -> str:
        """A notice of the cases that did not fit, or nothing if all did."""
        left = Counter(each for case, each in self._urgencies.items() if case not in self._kept)
        if not left:
            return ""
        groups = ", ".join(f"{counted(left[n], 'case')} {_IN_WORDS[n]}" for n in sorted(left))
        return (
            f"This page holds {len(self._kept):,} of {counted(self.cases, 'case')}, changes and "
            f"failures first. It leaves out {groups}. Every figure counts them all, and the JSON "
            "results hold every reply."
        )

    def records(self) -> Iterator[bytes]:
        """JSON values: objects with a `type`, and the bare strings of the text table."""
        for column in self._columns:
            yield encode(
                GridHeading(
                    column.name, column.figure, column.run, column.arm, column.before, column.rival
                )
            )
        yield from (record for _, record in self._encoded(self._kept))

    def _results(self, case: str) -> list[CaseResult]:
        return [column.results[case] for column in self._columns if case in column.results]

    def _urgency(self, case: str) -> _Urgency:
        changes = [each.change for each in self._changes.get(case, ())]
        if any(change.is_regression for change in changes):
            return _Urgency.REGRESSED
        if any(change.kind not in ("added", "missing") for change in changes):
            return _Urgency.CHANGED
        is_clean = all(
            each.overall.always_passes and not each.errors for each in self._results(case)
        )
        return _Urgency.PASSED if is_clean else _Urgency.FAILED

    def _choose(self) -> Mapping[str, int]:
        """The place of each case that fits: in suite order if all do, or else by urgency."""

        def attempts(case: str) -> int:
            return sum(each.overall.trials + each.errors for each in self._results(case)) or 1

        by_urgency = sorted(self._urgencies, key=self._urgencies.__getitem__)
        few_enough = _first_within(MOST_ATTEMPTS, by_urgency, attempts)
        sizes: Counter[str] = Counter()
        for case, record in self._encoded(few_enough):
            sizes[case] += len(record)
        kept = _first_within(MOST_BYTES, few_enough, sizes.__getitem__)
        if len(kept) < self.cases:
            return kept
        return {case: place for place, case in enumerate(self._tags_by_case)}

    def _encoded(self, places: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
        """The records of these cases and the texts that they use, each with the id of its case."""
        for case, place in places.items():
            yield case, encode(self._row(case, place))
        texts = TextTable()
        runs = {column.run: column.data for column in self._columns if column.data}
        for run, data in runs.items():
            for case, record in self._run_records(run, data, places, texts):
                yield from ((case, encode(text)) for text in texts.take_new())
                yield case, encode(record)

    def _run_records(
        self, run: str, data: RunData, places: Mapping[str, int], texts: TextTable
    ) -> Iterator[tuple[str, Struct]]:
        for case in data.cases():
            if case.id in places:
                yield case.id, case_version(case, run, data.record.answer_columns, texts)
        makers = {
            column.arm: ReplyMaker(column, number, data.record, texts)
            for number, column in enumerate(self._columns)
            if column.run == run
        }
        for attempt in data.attempts():
            if attempt.case in places:
                yield attempt.case, makers[attempt.arm].make(attempt)

    def _row(self, case: str, place: int) -> GridRow:
        return GridRow(
            id=case,
            place=place,
            cells=[grid_cell(column, case) for column in self._columns],
            tags=tuple(self._tags_by_case[case]),
            changes=tuple(map(self._note, self._changes.get(case, ()))),
        )

    def _note(self, found: ChangeIn) -> ChangeNote:
        run, change = found
        column, word = self._numbers.get((run, change.arm)), change_word(change)
        detail = change_detail(change)
        if column is None:
            detail = f"{change.arm}: {detail}"
        return ChangeNote(column, word.text, word.tone, detail)


def _first_within(room: int, cases: Iterable[str], size: Callable[[str], int]) -> dict[str, int]:
    """The places of as many cases as fit. One that could never fit does not keep out the rest."""
    places: dict[str, int] = {}
    used = 0
    for case in cases:
        needed = size(case)
        if needed > room:
            continue
        used += needed
        if used > room:
            break
        places[case] = len(places)
    return places
