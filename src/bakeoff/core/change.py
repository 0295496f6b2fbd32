"""How a run differs from an earlier one: case by case, arm by arm, and in what was edited."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from bakeoff.core.metric import Metric
from bakeoff.support.wording import clip, counted

ChangeKind = Literal[
    "broken",
    "score_dropped",
    "newly_flaky",
    "new_error",
    "missing",
    "edited",
    "fixed",
    "recovered",
    "added",
]
"""The kinds of change, the worst first."""

Confirmation = Literal["confirmed", "cleared", "unconfirmed", "unrecorded", "error"]

_IN_WORDS = {
    "broken": "broke",
    "score_dropped": "scored lower",
    "newly_flaky": "became flaky",
    "new_error": "ended in an error",
    "missing": "went missing",
}


class Change(Struct, frozen=True):
    """How one arm's result on one case differs from an earlier run's."""

    arm: str
    case: str
    kind: ChangeKind
    detail: str = ""
    is_regression: bool = False
    score_change: float | None = None
    confirmation: Confirmation | None = None
    """What further trials showed, for a suspected break or score drop."""
    is_whole_arm: bool = False
    """Whether the case is `missing` or `added` only because its whole arm is."""


class Shift(Struct, frozen=True):
    """A figure in an earlier run and in a later one, on the cases that they share."""

    before: float | None
    after: float | None


class ArmShift(Struct, frozen=True):
    """One arm's main figures, in a baseline and in a run."""

    arm: str
    cases: int
    """How many cases have a value of the metric on both sides."""
    metric: Shift
    finding: Literal["better", "worse", "unclear"] | None
    """The paired test's verdict, or `None` if no case moved."""
    cost_per_attempt_usd: Shift
    latency_ms: Shift
    """The median over cases."""


class Edit(Struct, frozen=True):
    """An edit to a prompt, a check or an arm."""

    subject: str
    """Such as `prompt ask`."""
    diff: tuple[str, ...]
    """The lines of a unified diff."""


class ChangeOverview(Struct, frozen=True):
    """What a reviewer reads first: how each arm moved, and what was edited to move it."""

    metric: Metric | None
    arms: tuple[ArmShift, ...]
    notes: tuple[str, ...]
    edits: tuple[Edit, ...]


class Renewal(Struct, frozen=True):
    """What a branch accepted when it wrote its baseline again."""

    since: str
    """The git branch or commit that has the earlier baseline."""
    changes: tuple[Change, ...]
    is_new: bool = False
    """Whether there was no earlier baseline at all."""


class BaselineReport(Struct, frozen=True):
    """What holding a run to a baseline found."""

    file: str
    trials: int
    changes: tuple[Change, ...]
    notes: tuple[str, ...]
    """What is different about the arms and checks themselves."""
    failures: tuple[str, ...]
    further_calls: int
    overview: ChangeOverview | None = None
    """The run against the baseline or, after a `renewal`, against the earlier baseline."""
    renewal: Renewal | None = None


def count_in_words(changes: Iterable[Change]) -> list[str]:
    """A phrase for each arm and kind of regression: `2 cases broke in app (a, b)`."""
    cases, removed = defaultdict(list), {}
    for change in changes:
        if change.is_regression and change.is_whole_arm:
            removed[change.arm] = change
        elif change.is_regression:
            cases[change.arm, change.kind].append(clip(change.case, 40))
    said = [
        f"{counted(len(ids), 'case')} {_IN_WORDS[kind]} in {arm} ({first_few(ids)})"
        for (arm, kind), ids in cases.items()
    ]
    if removed:
        said.append(f"{counted(len(removed), 'arm')} removed ({first_few(list(removed))})")
    return said


def first_few(items: Sequence[str], most: int = 5) -> str:
    """A list in words, cut short with dots."""
    return ", ".join([*items[:most], "..."] if len(items) > most else items)
