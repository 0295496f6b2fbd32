"""The cases and replies that a page carries, and which to leave out of a large one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from bakeoff.analysis.diff import standing
from bakeoff.analysis.results import CaseResult
from bakeoff.core.change import Change
from bakeoff.core.run import CaseRecord, RunData
from bakeoff.reports.changes import change_detail, change_word
from bakeoff.reports.html import replies
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.texts import Fields, fields, text
from bakeoff.reports.phrases import status_word
from bakeoff.support.jsondata import encode
from bakeoff.support.wording import counted, printable

MOST_ATTEMPTS = 100_000
MOST_BYTES = 64_000_000

_REGRESSED, _CHANGED, _FAILED, _PASSED = range(4)
_GROUPS = ("that got worse", "that changed", "with a failure or an error", "with no failure")


class ChangeIn(NamedTuple):
    """A change, and the run that it is in."""

    run: str
    change: Change


class Heading(Struct, tag=True):
    name: str
    figure: str
    before: str | None


class Cell(Struct, frozen=True, omit_defaults=True):
    status: str
    said: str
    share: float | None = None
    """Of the scored trials, those that passed."""
    count: str = ""
    errors: int = 0


class Note(Struct):
    """A change, as the page shows it."""

    column: int | None
    kind: str
    tone: str
    detail: str


class Row(Struct, omit_defaults=True, tag=True):
    id: str
    place: int
    cells: Sequence[Cell | None]
    tags: Sequence[str] = ()
    values: Fields = ()
    changes: Sequence[Note] = ()


class Said(Struct, tag=True):
    """A message of a prompt. They are numbered in the order in which they come."""

    role: str
    content: str


class Explorer:
    """Reads the attempts twice: once to weigh each case, and once to write those that fit."""

    def __init__(
        self,
        columns: Sequence[Column],
        cases: Callable[[], Iterable[CaseRecord]],
        changes: Iterable[ChangeIn],
    ) -> None:
        self._columns, self._cases = columns, cases
        self._numbers = {(column.run, column.arm): n for n, column in enumerate(columns)}
        self._changes: defaultdict[str, list[ChangeIn]] = defaultdict(list)
        for each in changes:
            self._changes[each.change.case].append(each)
        self._groups = {case.id: self._group(case.id) for case in cases()}
        self._kept = self._choose()

    @property
    def cases(self) -> int:
        return len(self._groups)

    @property
    def statuses(self) -> list[str]:
        """Those that the grid has a mark of."""
        cells = {_cell(result) for case in self._kept for result in self._results(case)}
        found = {cell.status for cell in cells if cell}
        found |= {"error" for cell in cells if cell and cell.errors}
        return [each for each in ("pass", "fail", "flaky", "unchecked", "error") if each in found]

    @property
    def left_out(self) -> str:
        """What a reader must know about a page that could not hold everything."""
        left = Counter(group for case, group in self._groups.items() if case not in self._kept)
        if not left:
            return ""
        groups = ", ".join(f"{counted(left[n], 'case')} {_GROUPS[n]}" for n in sorted(left))
        return (
            f"This page holds {len(self._kept):,} of {counted(self.cases, 'case')}, changes and "
            f"failures first. It leaves out {groups}. Every figure counts them all, and the JSON "
            "results hold every reply."
        )

    def records(self) -> Iterator[bytes]:
        for column in self._columns:
            figure = (
                column.pass_rate if column.has_a_fair_rate else counted(len(column.results), "case")
            )
            before = column.before and printable(column.before)
            yield encode(Heading(printable(column.name), figure, before))
        yield from (record for _, record in self._records_of(self._kept))

    def _results(self, case: str) -> list[CaseResult]:
        return [column.results[case] for column in self._columns if case in column.results]

    def _group(self, case: str) -> int:
        changes = [each.change for each in self._changes.get(case, ())]
        results = self._results(case)
        if any(change.is_regression for change in changes):
            return _REGRESSED
        if any(change.kind not in ("added", "missing") for change in changes):
            return _CHANGED
        is_clean = all(each.overall.always_passes and not each.errors for each in results)
        return _PASSED if is_clean else _FAILED

    def _choose(self) -> Mapping[str, int]:
        """The place of each case that fits: in suite order if all do, or else by urgency."""

        def attempts(case: str) -> int:
            return sum(each.overall.trials + each.errors for each in self._results(case)) or 1

        by_urgency = sorted(self._groups, key=self._groups.__getitem__)
        few_enough = _first_within(MOST_ATTEMPTS, by_urgency, attempts)
        sizes: Counter[str] = Counter()
        for case, record in self._records_of(few_enough):
            sizes[case] += len(record)
        kept = _first_within(MOST_BYTES, few_enough, sizes.__getitem__)
        return kept if len(kept) < self.cases else {case: n for n, case in enumerate(self._groups)}

    def _records_of(self, places: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
        """Each with the id of its case."""
        runs = {column.run: column.data for column in self._columns if column.data}
        answers = {name for data in runs.values() for name in data.record.answer_columns}
        for case in self._cases():
            if case.id in places:
                values = {name: each for name, each in case.values.items() if name not in answers}
                row = Row(
                    id=printable(case.id),
                    place=places[case.id],
                    cells=[_cell(column.results.get(case.id)) for column in self._columns],
                    tags=tuple(map(printable, case.tags)),
                    values=fields(values),
                    changes=tuple(map(self._note, self._changes.get(case.id, ()))),
                )
                yield case.id, encode(row)
        messages: dict[int, int] = {}
        for run, data in runs.items():
            yield from self._replies(run, data, places, messages)

    def _replies(
        self, run: str, data: RunData, places: Mapping[str, int], messages: dict[int, int]
    ) -> Iterator[tuple[str, bytes]]:
        """`messages` numbers those already given, by their hashes, so that each is given once."""
        duels = {(duel.arm, duel.case, duel.trial): duel for duel in data.record.duels}
        rival = data.record.pairwise_reference or ""
        for attempt in data.attempts():
            if attempt.case not in places:
                continue
            prompt = []
            for message in replies.opening(attempt):
                content = replies.message_text(message)
                if (key := hash((message.role, content))) not in messages:
                    messages[key] = len(messages)
                    yield attempt.case, encode(Said(message.role, text(content)))
                prompt.append(messages[key])
            column = self._numbers[run, attempt.arm]
            duel = duels.get((attempt.arm, attempt.case, attempt.trial))
            yield attempt.case, encode(replies.reply(attempt, column, prompt, duel, rival))

    def _note(self, found: ChangeIn) -> Note:
        run, change = found
        column, word = self._numbers.get((run, change.arm)), change_word(change)
        gone = f"{change.arm}: " if column is None else ""
        return Note(column, word.text, word.tone, printable(gone + change_detail(change)))


def _first_within(room: int, cases: Iterable[str], size: Callable[[str], int]) -> dict[str, int]:
    """The places of as many as fit. One that is too large alone does not keep out the rest."""
    places: dict[str, int] = {}
    used = 0
    for case in cases:
        if (needed := size(case)) <= room:
            if (used := used + needed) > room:
                break
            places[case] = len(places)
    return places


@lru_cache(maxsize=4096)
def _cell(result: CaseResult | None) -> Cell | None:
    if result is None:
        return None
    tally = result.overall
    status, said = status_word(tally), standing(result)
    if status == "pass" and not result.checks:
        status, said = "unchecked", "gave an unchecked answer"
    if tally.trials and result.errors:
        said += f", with {counted(result.errors, 'error')}"
    return Cell(
        status=status,
        said=said,
        share=tally.passes / tally.trials if tally.trials else None,
        count=f"{tally.passes}/{tally.trials}" if tally.is_flaky else "",
        errors=result.errors,
    )
