"""The attempts that went wrong, with their reasons in full."""

from collections import Counter
from collections.abc import Iterator

from bakeoff.analysis.summary import Summary
from bakeoff.core.attempt import Attempt
from bakeoff.reports.blocks import Line, Section, and_more
from bakeoff.reports.phrases import excerpt
from bakeoff.reports.run.failed_cases import (
    FailedCase,
    WrongAnswer,
    count_failed_cases,
    failed_cases,
)
from bakeoff.support.wording import clip, clip_apart, counted, quote

_MOST_SHOWN = 5
_MOST_ANSWERS = 4
_LONGEST_ID = 60


def run_failures(summary: Summary, *, verbose: bool, links_to: str = "") -> Iterator[Section]:
    """The first few failed cases and errors, or all of them if `verbose`.

    A page that links to each reply passes `links_to`, which tells the reader where to find the
    rest. Outputs are then not quoted.
    """
    how_to_see_all = links_to or "-v shows all"
    cases = failed_cases(summary, None if verbose else _MOST_SHOWN)
    ids = clip_apart([case.id for case in cases], _LONGEST_ID)
    lines: list[Line] = []
    for case in cases:
        lines.append(Line(f"Case {ids[case.id]}", indent=1, case=case.id))
        lines += _failed_case(case, summary.record.trials, verbose, with_outputs=not links_to)
    left = count_failed_cases(summary) - len(cases)
    yield Section("Failures", lines + and_more(left, "failed cases", how_to_see_all))
    yield error_section(summary, None if verbose else _MOST_SHOWN, how_to_see_all)


def _failed_case(
    case: FailedCase, trials: int, verbose: bool, *, with_outputs: bool
) -> Iterator[Line]:
    width = 2000 if verbose else 200
    for name, value in case.inputs.items():
        yield Line(f"{name}: {excerpt(value, width)}", indent=2)
    for check, value in case.expected.items():
        label = f"expected by {check}" if len(case.expected) > 1 else "expected"
        yield Line(f"{label}: {excerpt(value, width)}", indent=2)
    shown = case.answers if verbose else case.answers[:_MOST_ANSWERS]
    for answer in shown:
        attempt, arms = answer.attempt, who_gave(answer, trials)
        said = reasons(attempt, width, with_output=False)
        if with_outputs:
            yield Line(f"{arms}: {excerpt(attempt.output, width)}", indent=2)
            yield from (Line(each, "quiet", 3) for each in said)
        else:
            yield Line(f"{arms}: {'; '.join(said)}", indent=2, case=case.id, arm=attempt.arm)
    if left := len(case.answers) - len(shown):
        yield Line(f"... and {counted(left, 'other wrong answer')}", "quiet", 2)


def who_gave(answer: WrongAnswer, trials: int) -> str:
    """The arms that gave an answer, each with how often if the case was tried more than once."""
    if trials == 1:
        return ", ".join(answer.trials)
    return ", ".join(f"{arm} ({times} of {trials})" for arm, times in answer.trials.items())


def error_section(summary: Summary, most: int | None, how_to_see_all: str) -> Section:
    """The `most` commonest errors, each with the first case that met it."""
    if not any(arm.errors for arm in summary.arms.values()):
        return Section("Errors", [])
    errors: Counter[tuple[str, str]] = Counter()
    first_case: dict[tuple[str, str], str] = {}
    for attempt in summary.data.attempts():
        if attempt.status == "error":
            key = attempt.arm, attempt.error or ""
            errors[key] += 1
            first_case.setdefault(key, attempt.case)
    commonest, lines = errors.most_common(most), []
    ids = clip_apart([first_case[key] for key, _ in commonest], _LONGEST_ID)
    for (arm, message), count in commonest:
        others = f" and {counted(count - 1, 'other')}" if count > 1 else ""
        case = first_case[arm, message]
        lines += [
            Line(f"{arm}, case {ids[case]}{others}", indent=1, case=case, arm=arm),
            Line(message, "bad", 2),
        ]
    left = errors.total() - sum(count for _, count in commonest)
    return Section("Errors", lines + and_more(left, "errors", how_to_see_all))


def reasons(attempt: Attempt, width: int, *, with_output: bool = True) -> list[str]:
    """Why an attempt did not pass, and its output where the reasons do not already show it."""
    said = [
        f"{score.check}: {clip(score.reason, width) or 'failed'}"
        for score in attempt.scores
        if not score.passed
    ]
    if attempt.error:
        said.insert(0, attempt.error)
    if (
        with_output
        and attempt.output is not None
        and not any(quote(attempt.output.strip(), width) in each for each in said)
    ):
        said.append(f"output: {quote(attempt.output, width)}")
    return [*said, *endings(attempt, width)]


def endings(attempt: Attempt, width: int) -> Iterator[str]:
    """What was unusual about the way that the answer ended."""
    if attempt.finish == "refusal":
        yield f"the model refused: {clip(attempt.refusal or 'it gave no reason', width)}"
    if attempt.finish == "length":
        yield "the output was cut short by `max_tokens`"
