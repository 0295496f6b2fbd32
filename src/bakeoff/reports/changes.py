"""The list of cases that changed, for a run against its baseline and for `compare`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import get_args

from bakeoff.core.change import BaselineReport, Change, ChangeKind, first_few
from bakeoff.reports.blocks import Line, Section, Tone, and_more
from bakeoff.support.wording import clip_apart, counted

_KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)
_CONFIRMATIONS = {
    None: "",
    "confirmed": "; further trials confirm it",
    "cleared": "; cleared, as other trials did as well as before",
    "unconfirmed": "; not tried further, as enough others were confirmed",
    "unrecorded": "; the recording has no further trials to clear it",
    "error": "; further trials ended in errors",
}


def baseline_sections(
    report: BaselineReport, most_of_a_kind: int | None, how_to_see_all: str
) -> list[Section]:
    """The cases that a branch accepted in its baseline, and then those that differ from it."""
    lines = [Line(f"Note: {note}.", "warning") for note in report.notes]
    lines += [change_counts(report.changes)]
    lines += change_lines(report.changes, most_of_a_kind, how_to_see_all)
    if report.further_calls:
        trials = counted(report.further_calls, "further trial")
        lines.append(
            Line(f"{trials} checked the cases that got worse; no figure includes them.", "quiet")
        )
    own = Section(f"Against {report.file}", lines)
    if (renewal := report.renewal) is None:
        return [own]
    accepted = [change_counts(renewal.changes)]
    accepted += change_lines(renewal.changes, most_of_a_kind, how_to_see_all)
    if renewal.is_new:
        accepted = [Line("The file is new, so there is nothing earlier to compare with.")]
    return [Section(f"Accepted in {report.file} since {renewal.since}", accepted), own]


def change_counts(changes: Sequence[Change]) -> Line:
    """How many arms came or went, and how many cases changed in each way in the others."""
    arms = defaultdict(set)
    for change in changes:
        if change.is_whole_arm:
            arms[_what_became_of_arm(change)].add(change.arm)
    said = [
        f"{counted(len(names), 'arm')} {what} ({first_few(sorted(names))})."
        for what, names in arms.items()
    ]
    return Line(" ".join([*said, _case_counts([c for c in changes if not c.is_whole_arm])]))


def _what_became_of_arm(change: Change) -> str:
    if change.kind == "added":
        return "added"
    return "removed" if change.is_regression else "left out"


def _case_counts(changes: Sequence[Change]) -> str:
    distinct = {(change.kind, change.case) for change in changes}
    counts = Counter(kind for kind, _ in distinct)
    said = ", ".join(
        f"{counts[kind]:,} {kind.replace('_', ' ')}" for kind in _KINDS if counts[kind]
    )
    if len(distinct) < len(changes):
        return f"Cases: {said}. A case counts once, however many arms it changed in."
    return f"Cases: {said}." if said else "No case changed."


def change_lines(
    changes: Sequence[Change], most_of_a_kind: int | None, how_to_see_all: str
) -> list[Line]:
    """The worst kinds first and, within a kind, the largest falls across all arms."""
    lines, left = [], 0
    ids = clip_apart({change.case for change in changes}, 60)
    for kind in _KINDS:
        found = [change for change in changes if change.kind == kind and not change.is_whole_arm]
        found.sort(key=lambda change: (change.confirmation == "cleared", change.score_change or 0))
        lines += [_line(change, ids[change.case]) for change in found[:most_of_a_kind]]
        left += len(found[most_of_a_kind:]) if most_of_a_kind else 0
    return lines + and_more(left, "changes", how_to_see_all)


def _line(change: Change, short_id: str) -> Line:
    kind = change_word(change)
    what = f"{kind.text}: {short_id} in {change.arm}"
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
