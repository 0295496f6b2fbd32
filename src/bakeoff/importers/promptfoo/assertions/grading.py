"""What an assertion is given, and what it gives."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from msgspec import Struct

from bakeoff.core.outcome import Outcome
from bakeoff.gateway.session import CallSession
from bakeoff.importers.promptfoo.javascript.values import output_text
from bakeoff.support.validation import Amount, Name


class AssertionOptions(Struct, frozen=True, rename="camel"):
    """Of an assertion."""

    type: Name
    value: Any = None
    threshold: float | None = None
    weight: Amount = 1
    metric: str = ""
    config: dict[str, Any] | None = None
    normalize_unicode: bool | Literal["NFC", "NFD", "NFKC", "NFKD"] = False


@dataclass(frozen=True)
class AssertionContext:
    output: Any
    """Text, or whatever a provider or transform made of it."""
    for_scripts: Mapping[str, Any]
    """As scripts get it: `prompt`, `vars`, `test`, `provider` and `providerResponse`."""
    outcome: Outcome
    session: CallSession
    metrics: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    """The scores and weights that the attempt's assertions have given each named metric."""

    @property
    def text(self) -> str:
        return output_text(self.output)


class PromptfooOutcome(Outcome, frozen=True):
    """An outcome on its way from an arm to its assertions."""

    context: AssertionContext | None = None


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


Grader = Callable[[AssertionContext], Grade | Awaitable[Grade]]
