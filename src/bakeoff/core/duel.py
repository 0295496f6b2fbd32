"""One arm's answer against the reference arm's, as a judge saw it in both orders."""

from typing import Literal

from msgspec import Struct

Preference = Literal["arm", "reference", "tie"]


class Duel(Struct, frozen=True):
    """The judge's two choices between an arm's answer and the reference's, on one trial."""

    arm: str
    case: str
    trial: int
    shown_first: Preference | None = None
    """The judge's choice when the arm's answer came first."""
    shown_second: Preference | None = None
    reasons: tuple[str, ...] = ()
    """A reason for each order; none when the two answers were identical and no judge was asked."""
    error: str | None = None
    cost_usd: float | None = 0.0

    @property
    def winner(self) -> Preference | None:
        """A judge that changes its mind with the order has no preference."""
        return self.shown_first if self.shown_first == self.shown_second else "tie"
