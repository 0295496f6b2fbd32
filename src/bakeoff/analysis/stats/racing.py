"""Sequential evidence that one arm beats another on a finite suite, by betting.

docs/statistics.md gives the method, and why it may be looked at after every case.
"""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import permutations

ERROR_RATE = 0.05

_STAKES = (0.1, 0.2, 0.4, 0.8)
_ROUNDING = 1e-9


def place_in_order(seed: int, case: str) -> bytes:
    """A sort key that shuffles cases the same way on any machine, whatever the file's order."""
    return hashlib.sha256(f"{seed}:{case}".encode(errors="replace")).digest()


class _Bet:
    """A bet that one arm's total over all the cases will exceed another's by more than `gap`."""

    def __init__(self, gap: float, enough: float, *, is_strict: bool) -> None:
        self._gap, self._enough = gap, enough * len(_STAKES)
        self._sure_above = gap + _ROUNDING if is_strict else gap - _ROUNDING
        self._wealths = [1.0] * len(_STAKES)
        self.is_won = False

    def settle(self, lead: float, step: float, left: int) -> None:
        """`lead` is the difference so far, `step` this case's, and `left` counts this case."""
        # What a case left would differ by, on average, if the totals ended exactly `gap` apart.
        fair = (self._gap - lead) / left
        if 1 + fair > _ROUNDING:
            odds = (1 + step) / (1 + fair)
            self._wealths = [
                wealth * (1 - stake + stake * odds)
                for wealth, stake in zip(self._wealths, _STAKES, strict=True)
            ]
        is_certain = lead + step - (left - 1) > self._sure_above
        self.is_won = is_certain or sum(self._wealths) >= self._enough


class RaceStandings:
    """The state of a race. Give it each case's scores, from 0 to 1, in `place_in_order`."""

    def __init__(self, arms: Sequence[str], cases: int, margin: float) -> None:
        self.live = list(arms)
        self.cases_used = 0
        self._cases = cases
        self._totals = dict.fromkeys(arms, 0.0)
        enough, pairs = (len(arms) - 1) / ERROR_RATE, list(permutations(arms, 2))
        self._better = {pair: _Bet(0, enough, is_strict=True) for pair in pairs}
        self._near = {pair: _Bet(-margin * cases, enough, is_strict=False) for pair in pairs}

    def add(self, scores: Mapping[str, float]) -> None:
        totals, left = self._totals, self._cases - self.cases_used
        for a, b in permutations(self.live, 2):
            for bet in (self._better[a, b], self._near[a, b]):
                if not bet.is_won:
                    bet.settle(totals[a] - totals[b], scores[a] - scores[b], left)
        for arm in self.live:
            totals[arm] += scores[arm]
        self.cases_used += 1

    @property
    def leader(self) -> str:
        return max(self.live, key=lambda arm: round(self._totals[arm], 9))

    def drop_beaten(self) -> list[str]:
        leader = self.leader
        beaten = [
            b
            for b in self.live
            if b != leader and any(self._better[a, b].is_won for a in self.live if a != b)
        ]
        self.live = [arm for arm in self.live if arm not in beaten]
        return beaten

    @property
    def is_decided(self) -> bool:
        leader = self.leader
        return all(self._near[leader, other].is_won for other in self.live if other != leader)
