"""One input to evaluate."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from bakeoff.support.values import freeze_fields


class Case(Struct, frozen=True):
    """One input. Every entry of `values` is a variable for templates and functions.

    Without an `id`, a run derives one from its values. `checks` are added
    to the suite's, and `arms`, when given, are the only ones that run this case.

        Case({"question": "Capital of Peru?", "answer": "Lima"}, id="peru", tags=["geo"])
    """

    values: Mapping[str, Any]
    id: str = ""
    tags: Sequence[str] = ()
    checks: Sequence[Any] = ()
    pass_score: float | None = None
    arms: Sequence[str] = ()

    def __post_init__(self) -> None:
        freeze_fields(self, "values", "tags", "checks", "arms")

    def __getitem__(self, name: str) -> Any:
        return self.values[name]
