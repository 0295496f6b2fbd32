"""A few failed cases for the terminal, in a handful of aligned lines each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from bakeoff.analysis.summary import Summary
from bakeoff.reports import terminal
from bakeoff.reports.blocks import Line, Section
from bakeoff.reports.phrases import excerpt
from bakeoff.reports.run.failed_cases import (
    FailedCase,
    WrongAnswer,
    adds_nothing,
    count_failed_cases,
    failed_cases,
)
from bakeoff.reports.run.run_failures import endings, who_gave
from bakeoff.support.wording import clip, clip_apart, counted, quote

_MOST_CASES = 5
_MOST_INPUTS = 3
_MOST_ANSWERS = 3
_MOST_REASONS = 2
_LEAST_ROOM = 24
_INDENT = 2


def short_failures(summary: Summary, most_lines: int) -> Section:
    """As many failed cases as fit in `most_lines`, the title included, and always at least one."""
    total = count_failed_cases(summary)

    def section(cases: Sequence[FailedCase]) -> Section:
        title = f"Failures: {counted(total, 'case')}"
        if len(cases) < total:
            title = f"Failures: {total:,} cases (showing {len(cases)})"
        return Section(title, _Layout(summary, cases).lines() if cases else [])

    shown: list[FailedCase] = []
    for case in failed_cases(summary, _MOST_CASES):
        if not shown or terminal.height([section([*shown, case])]) <= most_lines:
            shown.append(case)
    return section(shown)


class _Layout:
    """The lines of some failed cases, with what was expected and answered in one column."""

    def __init__(self, summary: Summary, cases: Sequence[FailedCase]) -> None:
        self._cases, self._trials, self._width = cases, summary.record.trials, terminal.width()
        self._longest_label = max(self._width // 3, 14)
        self._arms = clip_apart(summary.arms, self._longest_label)
        labels = [self._label(each) for case in cases for each in _shown(case)]
        if any(case.expected for case in cases):
            labels.append("expected")
        self._label_width = max(map(terminal.cells, labels))

    def lines(self) -> list[Line]:
        ids = clip_apart([case.id for case in self._cases], self._width - _INDENT - 1)
        beside_id = self._width - _INDENT - max(map(terminal.cells, ids.values())) - 2
        inputs = _told_apart([v for case in self._cases for v in case.inputs.values()], beside_id)
        beside_label = self._room_after(self._padded(""))
        lines: list[Line] = []
        for case in self._cases:
            given = {name: inputs(value) for name, value in case.inputs.items()}
            lines += self._heading(ids[case.id], given)
            outputs = [(each.attempt.output or "").strip() for each in _shown(case)]
            apart = _told_apart([*case.expected.values(), *outputs], beside_label)
            if case.expected:
                lines.append(self._expected({c: apart(v) for c, v in case.expected.items()}))
            for answer, output in zip(_shown(case), outputs, strict=True):
                lines += self._answer(answer, apart(output))
            if left := len(case.answers) - len(_shown(case)):
                lines.append(Line(f"and {left:,} other wrong answers", "quiet", 2))
        return lines

    def _heading(self, case: str, inputs: Mapping[str, Any]) -> Iterator[Line]:
        """The id and, beside it if there is room, the case's one input."""
        room = self._width - _INDENT - terminal.cells(f"{case}: ")
        [first, *others] = inputs.values() or [None]
        if isinstance(first, str) and not others and room >= _LEAST_ROOM:
            yield Line(f"{case}: {_quoted(first, room)}", indent=1)
            return
        named = [f"{name} {quote(value, self._width)}" for name, value in inputs.items()]
        if named and terminal.cells(", ".join(named)) <= room:
            yield Line(f"{case}: {', '.join(named)}", indent=1)
            return
        yield Line(case, indent=1)
        for name, value in list(inputs.items())[:_MOST_INPUTS]:
            yield self._row(name, value)

    def _expected(self, expected: Mapping[str, Any]) -> Line:
        if len(expected) == 1:
            return self._row("expected", *expected.values())._replace(tone="good")
        listed = ", ".join(f"{check} {quote(value, 30)}" for check, value in expected.items())
        start = self._padded("expected")
        return Line(start + clip(listed, self._room_after(start)), "good", 2)

    def _answer(self, answer: WrongAnswer, output: str) -> Iterator[Line]:
        attempt = answer.attempt
        is_cut_short = attempt.finish == "length"
        note = " (cut short)" if is_cut_short else ""
        yield self._row(self._label(answer), output, note)
        room = 2 * (self._width - 6 * _INDENT)  # A reason may wrap once.
        reasons = [
            clip(f"{score.check}: {score.reason or 'failed'}", room)
            for score in attempt.scores
            if not score.passed and not adds_nothing(score, attempt)
        ]
        if len(reasons) > _MOST_REASONS + 1:
            reasons[_MOST_REASONS:] = [f"and {len(reasons) - _MOST_REASONS} more checks"]
        if not is_cut_short:
            reasons += endings(attempt, room)
        yield from (Line(reason, "quiet", 3) for reason in reasons)

    def _label(self, answer: WrongAnswer) -> str:
        """Who gave an answer: the arms by name if they fit, and else how many they are."""
        named = who_gave(answer, self._trials)
        if terminal.cells(named) <= self._longest_label:
            return named
        [first, *others] = answer.trials
        if not others:
            return named.replace(first, self._arms[first], 1)
        count = len(answer.trials)
        return f"all {count} arms" if count == len(self._arms) else f"{count} arms"

    def _row(self, label: str, value: Any, note: str = "") -> Line:
        start = self._padded(label)
        return Line(start + _quoted(value, self._room_after(start + note)) + note, indent=2)

    def _padded(self, label: str) -> str:
        return label + " " * max(self._label_width - terminal.cells(label), 0) + "  "

    def _room_after(self, start: str) -> int:
        return max(self._width - 2 * _INDENT - terminal.cells(start), _LEAST_ROOM // 2)


def _shown(case: FailedCase) -> Sequence[WrongAnswer]:
    """The answers to print. One more than the limit takes no more room than a line to count it."""
    is_few = len(case.answers) <= _MOST_ANSWERS + 1
    return case.answers if is_few else case.answers[:_MOST_ANSWERS]


def _told_apart(values: Sequence[Any], room: int) -> Callable[[Any], Any]:
    """A function that cuts the middle from any of `values` that would look alike in `room`."""
    width = max(room, _LEAST_ROOM) - len('""')
    short = clip_apart([value for value in values if isinstance(value, str)], width)
    changed = {text: form for text, form in short.items() if form != clip(text, width)}
    return lambda value: changed.get(value, value) if isinstance(value, str) else value


def _quoted(value: Any, room: int) -> str:
    """A value in at most `room` columns. Escapes and wide characters take more than one each."""
    characters = room
    while terminal.cells(quoted := excerpt(value, characters)) > room and characters > 4:
        characters -= 1
    return quoted
