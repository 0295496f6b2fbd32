"""What an assertion is given, and what it gives."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from bakeoff.core.outcome import Outcome
from bakeoff.gateway.session import CallSession
from bakeoff.importers.promptfoo.jsvalues import output_text


@dataclass(frozen=True)
class Scene:
    output: Any
    """Text, or whatever a provider or transform made of it."""
    context: Mapping[str, Any]
    """As scripts get it: `prompt`, `vars`, `test`, `provider` and `providerResponse`."""
    outcome: Outcome
    session: CallSession
    metrics: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    """The scores and weights that the attempt's assertions have given each named metric."""

    @property
    def text(self) -> str:
        return output_text(self.output)


class Response(Outcome, frozen=True):
    """An outcome on its way from an arm to its assertions."""

    scene: Scene | None = None


class Grade(NamedTuple):
    passed: bool
    score: float
    reason: str
    when_negated: tuple[bool, float] | None = None
    """Where `not-` does not simply turn both round."""

    @classmethod
    def of(cls, passed: bool, reason: str) -> Self:
        return cls(passed, float(passed), reason)

    @classmethod
    def broken(cls, reason: str) -> Self:
        """It fails, under `not-` too."""
        return cls(False, 0.0, reason, (False, 0.0))

    def negated(self) -> "Grade":
        passed, score = self.when_negated or (not self.passed, 1 - self.score)
        return Grade(passed, score, f"must not hold: {self.reason}")


Rule = Callable[[Scene], Grade | Awaitable[Grade]]
