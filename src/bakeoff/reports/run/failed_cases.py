"""A run's failures gathered by case, so that a report says once what was asked and expected."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from bakeoff.analysis import columns
from bakeoff.analysis.results import CaseResult, Tally
from bakeoff.analysis.summary import Summary
from bakeoff.core.attempt import Attempt
from bakeoff.core.run import CaseRecord, RunRecord
from bakeoff.core.score import Score
from bakeoff.support.values import as_text, is_blank
from bakeoff.support.wording import quote

_CASES_SEARCHED_FOR_SHARED_VALUES = 20


class WrongAnswer(NamedTuple):
    """One failed answer to a case, with all the arms that gave it."""

    attempt: Attempt
    """The first attempt that gave it."""
    trials: Counter[str]
    """In how many trials each arm gave it."""


class FailedCase(NamedTuple):
    """A case that at least one arm failed."""

    id: str
    inputs: dict[str, Any]
    """The values that the arms were given."""
    expected: dict[str, Any]
    """What the failed checks wanted, each under the name of the first check that wanted it."""
    answers: Sequence[WrongAnswer]


class _Failure(NamedTuple):
    """How one case failed, as far as the arms' totals tell."""

    case: str
    arms: int
    trials: int
    is_failed_by_best: bool


def count_cases(summary: Summary) -> int:
    """How many cases a run tried, or a race had to draw on."""
    race = summary.record.race
    return race.cases if race else columns.count_cases(list(summary.results.values()))


def count_failed_cases(summary: Summary) -> int:
    return sum(1 for _ in _failures(summary))


def failed_cases(summary: Summary, most: int | None) -> list[FailedCase]:
    """The `most` cases that best repay reading or, with `None`, all of them in suite order.

    Regressions come first, then what the best arm failed, and then what the most arms failed.
    """
    chosen = list(_failures(summary)) if most is None else _most_telling(summary, most)
    if not chosen:
        return []
    answers = _wrong_answers(summary, chosen)
    records = islice((case for case in summary.data.cases() if case.id in answers), len(chosen))
    shared = _shared_values(summary)
    found = {}
    for case in records:
        wrong = sorted(answers[case.id], key=lambda each: summary.verdict.best not in each.trials)
        inputs = _inputs(case, summary.record, shared, wrong[0].attempt)
        found[case.id] = FailedCase(case.id, inputs, _expected(wrong), wrong)
    return list(found.values()) if most is None else [found[each.case] for each in chosen]


def _failures(summary: Summary) -> Iterator[_Failure]:
    """Each case that any arm failed."""
    if not any(arm.failed for arm in summary.arms.values()):
        return
    best = summary.verdict.best
    not_passed = [results.map(_unless_passed) for results in summary.results.values()]
    for case, row in columns.side_by_side(not_passed):
        tallies = {arm: tally for arm, tally in zip(summary.results, row, strict=True) if tally}
        if failed := [tally.trials - tally.passes for tally in tallies.values() if tally.trials]:
            yield _Failure(case, len(failed), sum(failed), best in tallies)


def _unless_passed(result: CaseResult) -> Tally | None:
    """The tally of a case that failed a trial, or had only errors."""
    return None if result.overall.always_passes else result.overall


def _most_telling(summary: Summary, most: int) -> list[_Failure]:
    report = summary.record.against_baseline
    regressed = {each.case for each in report.changes if each.is_regression} if report else set()

    def interest(failure: _Failure) -> tuple[bool, bool, int]:
        return failure.case in regressed, failure.is_failed_by_best, failure.arms

    return heapq.nlargest(most, _failures(summary), key=interest)


def _wrong_answers(summary: Summary, failures: Sequence[_Failure]) -> dict[str, list[WrongAnswer]]:
    """The distinct failed answers to each of those cases."""
    found: dict[str, dict[object, WrongAnswer]] = {each.case: {} for each in failures}
    left = sum(each.trials for each in failures)
    attempts = summary.data.attempts()
    wanted = (each for each in attempts if each.status == "fail" and each.case in found)
    for attempt in islice(wanted, left):
        reasons = tuple(score.reason for score in attempt.scores if not score.passed)
        key = attempt.output, attempt.finish, reasons
        answer = found[attempt.case].setdefault(key, WrongAnswer(attempt, Counter()))
        answer.trials[attempt.arm] += 1
    return {case: list(answers.values()) for case, answers in found.items()}


def _shared_values(summary: Summary) -> set[str]:
    """The names of values that seem to be the same in every case, such as a long context."""
    first, *others = islice(summary.data.cases(), _CASES_SEARCHED_FOR_SHARED_VALUES)
    return {
        name
        for name, value in first.values.items()
        if all(other.values.get(name) == value for other in others)
    }


def _inputs(
    case: CaseRecord, record: RunRecord, shared: set[str], attempt: Attempt
) -> dict[str, Any]:
    given = {
        name: value
        for name, value in case.values.items()
        if name not in record.answer_columns and not is_blank(value)
    }
    inputs = {name: value for name, value in given.items() if name in record.input_columns}
    if not inputs:  # Recorded arms read no input, and older runs do not say which was read.
        known = [case.id, *(as_text(score.expected) for score in attempt.scores)]
        inputs = {name: value for name, value in given.items() if as_text(value) not in known}
    return {name: value for name, value in inputs.items() if name not in shared} or inputs


def _expected(answers: Sequence[WrongAnswer]) -> dict[str, Any]:
    expected: dict[str, Any] = {}
    for answer in answers:
        for score in answer.attempt.scores:
            is_new = score.expected not in expected.values()
            if is_new and not score.passed and _names_the_right_answer(score, answer.attempt):
                expected.setdefault(score.check, score.expected)
    return expected


def _names_the_right_answer(score: Score, attempt: Attempt) -> bool:
    """Whether `score.expected` reads well alone. A limit, a pattern or a banned word does not.

    The reasons of such checks give the value in a sentence, and a judge's reason does not.
    """
    if score.expected is None:
        return False
    if score.judge or score.reason.startswith(tuple(_plain_reasons(score, attempt))):
        return True
    if not isinstance(score.expected, str):
        return False
    start = score.expected[:20]
    return start not in score.reason and quote(start)[1:-1] not in score.reason


def adds_nothing(score: Score, attempt: Attempt) -> bool:
    """Whether a check's reason only repeats what was expected and what the answer starts with."""
    if score.reason not in _plain_reasons(score, attempt):
        return False
    return not score.found or (attempt.output or "").strip().startswith(as_text(score.found))


def _plain_reasons(score: Score, attempt: Attempt) -> Iterator[str]:
    """The ways in which the built-in checks say that they found one thing and wanted another."""
    yield f"expected {quote(score.expected)}, found {quote(score.found)}"
    yield f"expected {score.expected}, found {score.found}"
    yield f"no {quote(score.expected)} in {quote(attempt.output)}"
