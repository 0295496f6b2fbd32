"""How one case differs from an earlier run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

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

Confirmation = Literal["confirmed", "cleared", "unconfirmed", "error"]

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
    """What further trials showed, for a suspected break or score drop on a live target."""


class BaselineReport(Struct, frozen=True):
    """What holding a run to a baseline found."""

    file: str
    trials: int
    changes: tuple[Change, ...]
    notes: tuple[str, ...]
    """What is different about the arms and checks themselves."""
    failures: tuple[str, ...]
    further_calls: int


def count_in_words(changes: Iterable[Change]) -> list[str]:
    """A phrase for each arm and kind of regression: `2 cases broke in app (a, b)`."""
    cases = defaultdict(list)
    for change in changes:
        if change.is_regression:
            cases[change.arm, change.kind].append(clip(change.case, 40))
    return [
        f"{counted(len(ids), 'case')} {_IN_WORDS[kind]} in {arm} ({first_few(ids)})"
        for (arm, kind), ids in cases.items()
    ]


def first_few(items: Sequence[str], most: int = 5) -> str:
    """A list in words, cut short with dots."""
    return ", ".join([*items[:most], "..."] if len(items) > most else items)
