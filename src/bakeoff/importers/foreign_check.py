"""A check that follows another tool's rule."""

from collections.abc import Sequence
from typing import Any

from bakeoff.checks.check import Check
from bakeoff.checks.kind import Kind, Scorer
from bakeoff.gateway.route import Route
from bakeoff.support.jsondata import encode


def imported(scorer: Any) -> Scorer:
    made: Scorer = scorer
    return made


_KIND = Kind(imported)  # in no registry, so that a native suite cannot name it


class ForeignCheck(Check):
    """`written` is what the other tool's file says of it. A change to that is an edit."""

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
    """The other tools let a score leave 0 to 1. It decides as it is, and is stored clamped."""
    return min(max(score, 0.0), 1.0)
