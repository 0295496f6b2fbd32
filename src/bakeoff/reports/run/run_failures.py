"""The attempts that went wrong, with their reasons."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest

from bakeoff.analysis.summary import Summary
from bakeoff.core.attempt import Attempt
from bakeoff.reports.blocks import Line, Section, and_more
from bakeoff.support.wording import clip, counted, quote

_MOST_SHOWN = 5


def run_failures(summary: Summary, *, verbose: bool, links_to: str = "") -> Iterator[Section]:
    """The first few failures and errors, or all of them if `verbose`.

    A page that links to each reply passes `links_to`, which tells the reader where to find the
    rest. Outputs are then not quoted.
    """
    how_to_see_all = links_to or "-v shows all"
    failed = sum(arm.failed for arm in summary.arms.values())
    if not failed and not any(arm.errors for arm in summary.arms.values()):
        return
    by_arm: defaultdict[str, list[Attempt]] = defaultdict(list)
    errors: Counter[tuple[str, str]] = Counter()
    first_case: dict[tuple[str, str], str] = {}
    for attempt in summary.data.attempts():
        if attempt.status == "fail" and (verbose or len(by_arm[attempt.arm]) < _MOST_SHOWN):
            by_arm[attempt.arm].append(attempt)
        elif attempt.status == "error":
            errors[key := (attempt.arm, attempt.error or "")] += 1
            first_case.setdefault(key, attempt.case)

    # Failures are taken from each arm in turn, so that the first arm does not take all the room.
    in_turn = [each for each in chain(*zip_longest(*by_arm.values())) if each]
    shown = list(chain(*by_arm.values())) if verbose else in_turn[:_MOST_SHOWN]
    lines = []
    for attempt in shown:
        said = reasons(attempt, 2000 if verbose else 200, with_output=not links_to)
        lines += [
            _heading(attempt, summary.record.trials),
            *(Line(each, indent=2) for each in said),
        ]
    yield Section("Failures", lines + and_more(failed - len(shown), "failures", how_to_see_all))

    commonest, lines = errors.most_common(None if verbose else _MOST_SHOWN), []
    for (arm, message), count in commonest:
        others = f" and {counted(count - 1, 'other')}" if count > 1 else ""
        case = first_case[arm, message]
        lines += [
            Line(f"{arm}, case {clip(case, 60)}{others}", indent=1, case=case, arm=arm),
            Line(message, "bad", 2),
        ]
    left = errors.total() - sum(count for _, count in commonest)
    yield Section("Errors", lines + and_more(left, "errors", how_to_see_all))


def _heading(attempt: Attempt, trials: int) -> Line:
    trial = f", trial {attempt.trial}" if trials > 1 else ""
    said = f"{attempt.arm}, case {clip(attempt.case, 60)}{trial}"
    return Line(said, indent=1, case=attempt.case, arm=attempt.arm)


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
