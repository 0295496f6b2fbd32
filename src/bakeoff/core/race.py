"""The rules of a race, and how one ended."""

from typing import Annotated

from msgspec import Meta, Struct

Margin = Annotated[float, Meta(ge=0, le=0.5)]


class RaceRules(Struct, frozen=True):
    """What a race is started with."""

    seed: int = 0
    """The seed that sets the order of the cases."""
    margin: Margin = 0.02
    """How far the winner's mean of the metric may lie below the best."""


class RaceRecord(Struct, frozen=True):
    """How a race stands, or how it ended."""

    rules: RaceRules
    cases: int
    """How many cases the whole suite has."""
    leader: str | None = None
    is_decided: bool = False
    dropped: dict[str, int] = {}
    """After how many cases each was shown to be worse than another arm."""
