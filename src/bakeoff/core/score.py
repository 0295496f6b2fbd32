"""A check's result for one answer."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import force_setattr

from bakeoff.support.values import freeze_fields

ROUNDING = 1e-9
"""The slack allowed when a score meets a threshold, so that 0.1 + 0.7 reaches 0.8."""


class JudgeDetails(Struct, frozen=True):
    """What a reader needs to understand a judge's score: the question, the bar, and who judged."""

    rubric: str
    """The rubric as it was rendered for this case."""
    pass_mark: float
    """The least score that passes, from 0 to 1."""
    models: tuple[str, ...]
    """The judges' model ids, in the order of `Score.votes`."""


class Score(Struct, frozen=True):
    """Whether a check passed, how well from 0 to 1 (by default 1 or 0), and why.

    A `python` check may return one in place of a bool or a number:

        def is_short(output: str) -> Score:
            words = len(output.split())
            return Score(words <= 50, reason=f"{words} words", expected=50, found=words)
    """

    passed: bool
    score: float | None = None
    reason: str = ""
    expected: Any = None
    found: Any = None
    votes: Sequence[float] = ()
    """Each judge's score, where a panel gave it."""
    check: str = ""
    """The check's name. A run fills it in."""
    lenient_would_pass: bool = False
    """True if the check failed the answer only for its form: `lenient: true` would pass it."""
    judge: JudgeDetails | None = None
    """Set on the scores of a `judge` check."""

    def __post_init__(self) -> None:
        score = float(bool(self.passed) if self.score is None else self.score)
        if not 0 <= score <= 1:
            raise ValueError(f"a score is a number from 0 to 1, not {score:g}")
        force_setattr(self, "score", score)
        if type(self.passed) is not bool or type(self.reason) is not str:
            force_setattr(self, "passed", bool(self.passed))
            force_setattr(self, "reason", str(self.reason))
        freeze_fields(self, "expected", "found", "votes")

    @property
    def value(self) -> float:
        """The same as `score`, but typed as a float: it is never `None` once the object exists."""
        return self.score or 0.0
