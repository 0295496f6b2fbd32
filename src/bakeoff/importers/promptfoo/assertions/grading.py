"""The types that all assertions share: their options, their input and their result."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from msgspec import Struct

from bakeoff.core.outcome import Outcome
from bakeoff.gateway.session import CallSession
from bakeoff.importers.promptfoo.javascript.values import output_text
from bakeoff.support.validation import Amount, Name


class AssertionOptions(Struct, frozen=True, rename="camel"):
    """The keys of an assertion that graders read."""

    type: Name
    value: Any = None
    threshold: float | None = None
    weight: Amount = 1
    metric: str = ""
    config: dict[str, Any] | None = None
    normalize_unicode: bool | Literal["NFC", "NFD", "NFKC", "NFKD"] = False


@dataclass(frozen=True)
class AssertionContext:
    """Everything that an assertion may look at, for one answer."""

    output: Any
    """The answer: text, or whatever value a provider or transform made of it."""
    for_scripts: Mapping[str, Any]
    """The `context` of scripts: `prompt`, `vars`, `test`, `provider` and `providerResponse`."""
    outcome: Outcome
    session: CallSession
    metrics: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    """The scores and weights that the attempt's assertions have given each named metric."""

    @property
    def text(self) -> str:
        return output_text(self.output)


class PromptfooOutcome(Outcome, frozen=True):
    """An outcome that carries the assertions' context from the arm to its checks."""

    context: AssertionContext | None = None


class Grade(NamedTuple):
    """The result of one assertion. Unlike a native score, `score` may be any number."""

    passed: bool
    score: float
    reason: str
    when_negated: tuple[bool, float] | None = None
    """The result and score under `not-`, where they are not simply the opposites."""

    @classmethod
    def of(cls, passed: bool, reason: str) -> Self:
        """A grade that scores 1 for a pass and 0 for a failure."""
        return cls(passed, float(passed), reason)

    @classmethod
    def broken(cls, reason: str) -> Self:
        """The grade of an assertion that cannot work, which fails under `not-` too."""
        return cls(False, 0.0, reason, (False, 0.0))

    def negated(self) -> "Grade":
        passed, score = self.when_negated or (not self.passed, 1 - self.score)
        return Grade(passed, score, f"must not hold: {self.reason}")


Grader = Callable[[AssertionContext], Grade | Awaitable[Grade]]
