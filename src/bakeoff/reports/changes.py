"""The list of cases that changed, for a run against its baseline and for `compare`."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from bakeoff.core.change import Change, ChangeKind
from bakeoff.reports.blocks import Line, Tone, and_more
from bakeoff.support.wording import clip

_KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)
_CONFIRMATIONS = {
    None: "",
    "confirmed": "; further trials confirm it",
    "cleared": "; cleared, as other trials did as well as before",
    "unconfirmed": "; not tried further, as enough others were confirmed",
    "error": "; further trials ended in errors",
}


def change_counts(changes: Sequence[Change]) -> Line:
    """How many cases changed in each way, in any arm."""
    distinct = {(change.kind, change.case) for change in changes}
    counts = Counter(kind for kind, _ in distinct)
    said = ", ".join(
        f"{counts[kind]:,} {kind.replace('_', ' ')}" for kind in _KINDS if counts[kind]
    )
    if len(distinct) < len(changes):
        return Line(f"Cases: {said}. A case counts once, however many arms it changed in.")
    return Line(f"Cases: {said}." if said else "No case changed.")


def change_lines(
    changes: Sequence[Change], most_of_a_kind: int | None, how_to_see_all: str
) -> list[Line]:
    """The worst kinds first and, within a kind, the largest falls across all arms."""
    lines, left = [], 0
    for kind in _KINDS:
        found = [change for change in changes if change.kind == kind]
        found.sort(key=lambda change: (change.confirmation == "cleared", change.score_change or 0))
        lines += [_line(change) for change in found[:most_of_a_kind]]
        left += len(found[most_of_a_kind:]) if most_of_a_kind else 0
    return lines + and_more(left, "changes", how_to_see_all)


def _line(change: Change) -> Line:
    kind = change_word(change)
    what = f"{kind.text}: {clip(change.case, 60)} in {change.arm}"
    return Line(f"{what} ({change_detail(change)})", kind.tone, 1, case=change.case)


def change_word(change: Change) -> Line:
    tone: Tone = "plain"
    if change.is_regression or change.confirmation == "unconfirmed":
        tone = "bad"
    elif change.kind in ("fixed", "recovered"):
        tone = "good"
    return Line(change.kind.replace("_", " "), tone)


def change_detail(change: Change) -> str:
    return change.detail + _CONFIRMATIONS[change.confirmation]
