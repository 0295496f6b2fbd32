"""A check that follows another tool's rule."""

from collections.abc import Sequence
from typing import Any

from bakeoff.checks.check import Check
from bakeoff.checks.kind import Kind, Scorer
from bakeoff.gateway.route import Route
from bakeoff.support.jsondata import encode


def imported(scorer: Any) -> Scorer:
    """The kind of every foreign check, whose argument is its ready-made scorer."""
    made: Scorer = scorer
    return made


# This kind is in no registry, so a native suite cannot name it.
_KIND = Kind(imported)


class ForeignCheck(Check):
    """A check whose scorer follows another tool's rule.

    `written` is what that tool's file says of the check. It is the check's fingerprint, so a change
    to it counts as an edit.
    """

    def __init__(
        self,
        name: str,
        scorer: Scorer,
        written: Any,
        routes: Sequence[Route] = (),
        weight: float = 1,
    ) -> None:
        super().__init__({_KIND.name: scorer, "weight": weight}, _KIND)
        self.name, self._written = name, written
        self.routes, self.calls_models = list(routes), bool(routes)

    def __str__(self) -> str:
        return encode(self._written, sort=True).decode()


def clamp_score(score: float) -> float:
    """Clamp a score to 0 to 1, for storing. The other tools allow any number."""
    return min(max(score, 0.0), 1.0)
