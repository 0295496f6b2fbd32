"""A check's view of one outcome."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import force_setattr

from bakeoff.support.values import freeze_fields

ROUNDING = 1e-9
"""Slack when a score meets a threshold: 0.1 + 0.7 must reach 0.8."""


class Score(Struct, frozen=True):
    """Whether a check passed, how well from 0 to 1 (by default 1 or 0), and why."""

    passed: bool
    score: float | None = None
    reason: str = ""
    expected: Any = None
    found: Any = None
    votes: Sequence[float] = ()
    """Each judge's score, where a panel gave it."""
    check: str = ""
    """The check's name. A run fills it in."""

    def __post_init__(self) -> None:
        if (type(self.passed), type(self.score), type(self.reason)) != (bool, float, str):
            force_setattr(self, "passed", bool(self.passed))
            force_setattr(self, "score", float(self.passed if self.score is None else self.score))
            force_setattr(self, "reason", str(self.reason))
        if not 0 <= self.value <= 1:
            raise ValueError(f"a score is a number from 0 to 1, not {self.value:g}")
        freeze_fields(self, "expected", "found", "votes")

    @property
    def value(self) -> float:
        """`score`, for a type checker: it is never `None` once the object exists."""
        return self.score or 0.0
