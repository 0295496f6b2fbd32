"""Finds the same case in two runs when its derived id has changed.

A derived id outlasts most edits, but not all: an edit to a case's longest value gives another one,
and release 0.1 derived ids in another way. A run and a baseline both keep a checksum of each of a
case's fields, and the id that 0.1 would give it, which comes from the targets' input alone.
"""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping

from bakeoff.analysis.snapshot import CaseFacts, Snapshot

_DERIVED_ID = re.compile(r"[0-9a-f]{12}(-[0-9a-f]+)*")

Cases = Mapping[str, CaseFacts]


def aligned(earlier: Snapshot, later: Snapshot) -> Snapshot:
    """Return `earlier` with each of its cases under the id that it has in `later`."""
    return earlier.renamed(match_cases(earlier.cases, later.cases))


def match_cases(before: Cases, after: Cases) -> dict[str, str]:
    """Return the id in `after` of each case in `before` that is there under another id.

    An id that is on both sides is the same case. Of the others, two are the same if they agree in
    every column that both sides have or, failing that, if they gave the targets the same input.
    An id that the user gave is never taken to have changed.
    """
    old = {c: facts for c, facts in before.items() if c not in after and _DERIVED_ID.fullmatch(c)}
    new = {case: facts for case, facts in after.items() if case not in before} if old else {}
    columns = sorted(_columns(old) & _columns(new))

    def content(case: str, facts: CaseFacts) -> Hashable:
        checksums = {_plain_name(name): checksum for name, checksum in facts.fingerprint.items()}
        return tuple(map(checksums.get, columns)) or None

    def target_input(case: str, facts: CaseFacts) -> Hashable:
        # Repeats of one input were numbered by their order, which says nothing about the case.
        former_id = facts.former_id or case
        return former_id.partition("-")[0] if _DERIVED_ID.fullmatch(former_id) else None

    def both(case: str, facts: CaseFacts) -> Hashable:
        return content(case, facts), target_input(case, facts)

    renamed = _pair_off(old, new, both)
    # After a column is renamed, those in common may be only labels, which many cases share.
    if columns in (sorted(_columns(old)), sorted(_columns(new))):
        renamed |= _pair_off(old, new, content)
    return renamed | _pair_off(old, new, target_input)


def _pair_off(
    old: dict[str, CaseFacts], new: dict[str, CaseFacts], key: Callable[[str, CaseFacts], Hashable]
) -> dict[str, str]:
    """Pair the cases that have the same key, in order, and remove them from `old` and `new`."""
    waiting: defaultdict[Hashable, deque[str]] = defaultdict(deque)
    for case, facts in new.items():
        waiting[key(case, facts)].append(case)
    waiting.pop(None, None)
    pairs = {}
    for case, facts in list(old.items()):
        if partners := waiting.get(key(case, facts)):
            pairs[case] = partners.popleft()
            del old[case], new[pairs[case]]
    return pairs


def _columns(cases: Cases) -> set[str]:
    names = {name for facts in cases.values() for name in facts.fingerprint}
    return set(map(_plain_name, names))


def _plain_name(column: str) -> str:
    """A column is stored as `Order ID` until a template reads it, and then as `order_id`."""
    return re.sub(r"[\W_]+", "", column.casefold())
