"""Warnings about cases that would run, but would mislead.

`validate` gives them all. A run gives only that of `EmptyAnswers`, which needs no second pass.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from bakeoff.checks.check import Check
from bakeoff.core.case import Case
from bakeoff.suite.casefiles.row import Place, is_named_like_an_answer
from bakeoff.suite.consumers import CaseConsumer
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.sources import RawCase
from bakeoff.support.cells import read_cell, spells_collection
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import digest
from bakeoff.support.template import DataTemplate
from bakeoff.support.values import as_text, class_of, is_blank
from bakeoff.support.wording import counted, quote
from bakeoff.targets.prompt import text_of_request

# The kinds of check whose argument is the right answer. A judge has it under `reference`.
_ANSWER_KINDS = frozenset(
    [
        *("equals", "contains", "contains_all", "starts_with", "label", "labels", "number"),
        *("json_equals", "edit_distance", "overlap", "similar"),
    ]
)
_MOST_LABELS = 2000
_SHORTEST_MISSPELLING = 4  # `P1` and `P2` are one letter apart on purpose.
_TIMES_AS_COMMON = 3
_NEARLY_ALL = 0.8


class ExpectedAnswer:
    """The right answer that one of the suite's checks takes from each case."""

    def __init__(self, check: Check) -> None:
        self.check, self.kind = check, check.kind.name
        written = check.spec[self.kind] if self.kind in _ANSWER_KINDS else None
        if check.function and (named := sorted(filter(is_named_like_an_answer, check.variables))):
            written = f"{{{{ {named[0]} | default('') }}}}"
        written = check.spec.get("reference", written)
        self.exists = written is not None and not check.spec.get("not")
        self._template = DataTemplate(written)
        self.variables = self._template.variables

    def text(self, case: Case) -> str:
        return as_text(self._template.value(case.values)).strip()

    def classes(self, case: Case) -> list[str]:
        """Return the case's labels, if the check is one that compares labels."""
        text = self.text(case)
        if self.kind != "labels":
            return [class_of(text)] if self.kind in ("label", "equals", "contains") else []
        if spells_collection(text):
            return [class_of(as_text(item)) for item in read_cell(text, bare_words=True)]
        separator = self.check.spec.get("separator")
        return list(map(class_of, text.split(separator) if separator else re.split("[,;\n]", text)))


class EmptyAnswers:
    """Finds the cases whose right answer is an empty cell, which is more often a gap than meant."""

    def __init__(self, checks: Iterable[Check]) -> None:
        # An empty answer is usual for these two kinds, and a function may give it any meaning.
        exempt = ("labels", "json_equals")
        answers = (
            ExpectedAnswer(check)
            for check in checks
            if check.variables and not check.function and check.kind.name not in exempt
        )
        self._answers = [answer for answer in answers if answer.exists]
        self._counts: Counter[str] = Counter()
        self._first_seen: dict[str, RawCase] = {}
        self._has_nulls: set[str] = set()

    def add(self, case: Case, raw: RawCase) -> None:
        empty: set[str] = set()
        for answer in self._answers:
            names = [name for name in answer.variables if is_blank(case.values.get(name))]
            if not names:
                continue
            with suppress(InvalidError):  # Trying the check on the case has reported it.
                if not answer.text(case):
                    empty.update(names)
        for name in sorted(empty):
            self._counts[name] += 1
            self._first_seen.setdefault(name, raw)
            if raw.fields.get(name) is None:
                self._has_nulls.add(name)

    def report(self, findings: ProblemCollector) -> None:
        for name, first in self._first_seen.items():
            condition = "not in ['', none]" if name in self._has_nulls else "!= ''"
            remedy = f'leave such rows out with `where: "{name} {condition}"` under `cases`'
            message = (
                f"`{name}` is empty in {counted(self._counts[name], 'case')}, first here, so the "
                "right answer is taken to be empty. If that is not meant, fill it in, or "
                f"{'remove such cases' if first.is_inline else remedy}."
            )
            findings.add_problem(first.place.problem(message, "warning"))


def audit_cases(
    cases: Iterable[tuple[Case, Place, Mapping[str, Any]]],
    consumers: Sequence[CaseConsumer],
    checks: Sequence[Check],
    findings: ProblemCollector,
) -> None:
    """Warn of empty inputs, conflicting answers, misspelt labels and prompts that tell the answer.

    Each of `cases` comes with its place and with the values that are its input.
    """
    answers = [answer for answer in map(ExpectedAnswer, checks) if answer.exists]
    prompts = [each for each in consumers if each.path[0] == "prompts" and len(each.path) == 2]
    inputs = _InputAudit([each for each in answers if each.variables], findings)
    labels = [_LabelAudit(each) for each in answers if each.variables]
    leaks = [_LeakAudit(prompt, answer) for prompt in prompts for answer in answers]
    for case, place, values in cases:
        inputs.add(case, place, values)
        for audit in labels:
            audit.add(case, place)
        for leak in leaks:
            leak.add(case)
    for audit in labels:
        audit.report(findings)
    for leak in leaks:
        leak.report(findings)


class _InputAudit:
    """Finds empty inputs, and equal inputs that have different right answers."""

    def __init__(self, answers: Sequence[ExpectedAnswer], findings: ProblemCollector) -> None:
        self._answers, self._findings = answers, findings
        self._first_seen: dict[str, tuple[str, Place]] = {}

    def add(self, case: Case, place: Place, inputs: Mapping[str, Any]) -> None:
        if not inputs:
            return
        if all(map(is_blank, inputs.values())):
            names = ", ".join(f"`{name}`" for name in sorted(inputs))
            message = f"the input is empty ({names}). Fill it in, or remove the case."
            self._findings.add_problem(place.problem(message, "warning"), kind="empty input")
        elif self._answers:
            asked = {name: " ".join(as_text(value).split()) for name, value in inputs.items()}
            expected = [sorted(each.classes(case)) or each.text(case) for each in self._answers]
            answer, key = digest(expected)[:16], digest([asked, case.arms])[:16]
            first_answer, first = self._first_seen.setdefault(key, (answer, place))
            if answer != first_answer:
                message = f"this case has the same input as {first}, but another right answer."
                self._findings.add_problem(place.problem(message, "warning"), kind="same input")


class _LabelAudit:
    """Finds a rare label that is one letter away from a common one."""

    def __init__(self, answer: ExpectedAnswer) -> None:
        self._answer = answer
        self._counts: Counter[str] = Counter()
        self._first_seen: dict[str, Place] = {}

    def add(self, case: Case, place: Place) -> None:
        for label in self._answer.classes(case):
            if label in self._counts or len(self._counts) < _MOST_LABELS:
                self._counts[label] += 1
                self._first_seen.setdefault(label, place)

    def report(self, findings: ProblemCollector) -> None:
        from rapidfuzz.distance import OSA

        common = [(label, n) for label, n in self._counts.most_common() if n >= _TIMES_AS_COMMON]
        for rare, count in self._counts.items():
            for label, times in common:
                if times < count * _TIMES_AS_COMMON:
                    break
                is_numbered = re.sub(r"\d", "", rare) == re.sub(r"\d", "", label)
                is_too_short = max(len(rare), len(label)) < _SHORTEST_MISSPELLING
                if not (is_numbered or is_too_short) and OSA.distance(rare, label) == 1:
                    message = (
                        f"the label {quote(rare)} ({counted(count, 'case')}) is one letter from "
                        f"{quote(label)} ({counted(times, 'case')}). Is it misspelt?"
                    )
                    problem = self._first_seen[rare].problem(message, "warning")
                    findings.add_problem(problem, kind="rare label")
                    break


class _LeakAudit:
    """Finds out whether one prompt shows the model what one check expects."""

    def __init__(self, prompt: CaseConsumer, answer: ExpectedAnswer) -> None:
        self._prompt, self._answer = prompt, answer
        self._cases = self._echoes_that_pass = 0
        self._telling_columns: Counter[str] = Counter()

    def add(self, case: Case) -> None:
        if not (self._prompt.serves(case) and (expected := self._answer.text(case))):
            return
        self._cases += 1
        for name in self._prompt.variables & case.values.keys():
            if name in self._answer.variables or tells_answer(name, as_text(case[name]), expected):
                self._telling_columns[name] += 1
        if self._answer.kind == "contains":
            self._echoes_that_pass += holds_words(self._sent(case), expected)

    def _sent(self, case: Case) -> str:
        try:
            return text_of_request(self._prompt.read(case))
        except InvalidError:
            return ""

    def report(self, findings: ProblemCollector) -> None:
        check, enough = self._answer.check.name, max(1, self._cases * _NEARLY_ALL)
        path = self._prompt.path
        for name, count in sorted(self._telling_columns.items()):
            if count >= enough:
                findings.warn(
                    f"`{name}` holds what the check `{check}` expects, in {self._share(count)}. "
                    "Take it out of the prompt, or the model can copy the answer.",
                    *path,
                )
                return
        if self._echoes_that_pass >= enough:
            findings.warn(
                f"it holds what the check `{check}` expects, in "
                f"{self._share(self._echoes_that_pass)}, so a model that only echoes it passes. "
                "Use `label` or `equals`, or take the answer out.",
                *path,
            )

    def _share(self, count: int) -> str:
        return f"{count:,} of {counted(self._cases, 'case')}"


def tells_answer(column: str, text: str, expected: str) -> bool:
    """Say whether a cell is the expected answer or, in a column named like an answer, holds it."""
    if class_of(text) == class_of(expected):
        return True
    return is_named_like_an_answer(column) and holds_words(text, expected)


def holds_words(text: str, words: str) -> bool:
    """Say whether `words` stand in `text` by themselves, in any letter case: not `7` in `172`."""
    text, words = class_of(text), class_of(words)
    start = text.find(words)
    while start >= 0:
        end = start + len(words)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            return True
        start = text.find(words, start + 1)
    return False
