"""Which of a suite's cases one run tries: `--tag`, `--id`, `--arm`, `--sample` and `--limit`."""

import hashlib
import heapq
from collections.abc import Collection
from typing import Self

from bakeoff.core.case import Case
from bakeoff.core.run import Selection
from bakeoff.suite.spool import Spool
from bakeoff.support.jsondata import encode


class ChosenCases:
    """The cases that `selection` asks for, among those that it has been shown so far.

    `arms` are the names of the arms that will run. Only `from_spool` can draw a sample, since that
    takes every id.
    """

    def __init__(self, selection: Selection, arms: Collection[str]) -> None:
        self._selection, self._arms = selection, arms
        self._named = frozenset(selection.ids)
        self._last_drawn: bytes | None = None
        self._checksum = hashlib.sha256()
        self.is_chosen = bytearray()
        """For each case in order, whether the run tries it."""
        self.cases = 0
        self.pairs = 0
        """The number of pairs of an arm and a case."""
        self.has_own_checks = False
        """Whether any chosen case has checks of its own."""
        self.left_out: set[str] = set()
        """The ids of the other cases, and their former ids, which an old baseline has."""
        self.unknown_ids = set(selection.ids)

    @classmethod
    def from_spool(cls, spool: Spool, selection: Selection, arms: Collection[str]) -> Self:
        """Choose among all of a suite's cases, once their ids are final."""
        chosen = cls(selection, arms)
        if selection.sample:
            eligible = (c for c, former in spool.all_cases() if chosen._is_eligible(c, former))
            lots = heapq.nsmallest(selection.sample, map(chosen._lot, eligible))
            chosen._last_drawn = max(lots, default=None)
        for case, former_id in spool.all_cases():
            chosen.consider(case, former_id)
        return chosen

    @property
    def fingerprint(self) -> str:
        return self._checksum.hexdigest()

    def consider(self, case: Case, former_id: str | None) -> None:
        """Choose the suite's next case, or leave it out."""
        if self.unknown_ids:
            self.unknown_ids -= {case.id, former_id}
        is_chosen = (
            self.cases != self._selection.limit
            and self._is_eligible(case, former_id)
            and (self._last_drawn is None or self._lot(case) <= self._last_drawn)
        )
        self.is_chosen.append(is_chosen)
        if is_chosen:
            self._checksum.update(encode(case))
            self.cases += 1
            self.has_own_checks |= bool(case.checks)
            self.pairs += self._arms_for(case)
        else:
            self.left_out.update((case.id, former_id or case.id))

    def _arms_for(self, case: Case) -> int:
        return sum(arm in self._arms for arm in case.arms) if case.arms else len(self._arms)

    def _is_eligible(self, case: Case, former_id: str | None) -> bool:
        tags, named = self._selection.tags, self._named
        has_tag = not tags or any(tag in case.tags for tag in tags)
        is_named = not named or case.id in named or former_id in named
        return has_tag and is_named and self._arms_for(case) > 0

    def _lot(self, case: Case) -> bytes:
        """Return the case's place in the random order of a sample.

        It depends on the seed and the id alone. So a resumed run draws the same cases, reordering
        the rows changes nothing, and a larger sample holds the smaller one.
        """
        return hashlib.sha256(encode([self._selection.seed or 0, case.id])).digest()
