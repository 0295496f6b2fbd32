"""A suite that has been verified and is ready to run."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from bakeoff.checks.check import Check
from bakeoff.checks.measure import Measure
from bakeoff.checks.pairwise import Pairwise
from bakeoff.core.case import Case
from bakeoff.core.run import CaseRecord, Gate, Scoring, Selection
from bakeoff.engine.executor import Executor
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import FindModel
from bakeoff.targets.target import Target


class Arm(NamedTuple):
    name: str
    target: Target


class PlannedCase(NamedTuple):
    """A case with the suite's `vars` filled in, and all the checks that apply to it."""

    case: Case
    checks: Sequence[Check]

    def is_for(self, arm: Arm) -> bool:
        return not self.case.arms or arm.name in self.case.arms


class Cases(Protocol):
    """They stream in suite order, as often as they are asked."""

    def records(self) -> Iterator[CaseRecord]: ...

    def items(self) -> Iterator[PlannedCase]: ...

    def checks_for(self, case: Case) -> Sequence[Check]: ...


@dataclass(frozen=True, kw_only=True)
class Plan:
    suite: str
    arms: Sequence[Arm]
    cases: Cases
    check_kinds: dict[str, str]
    measures: Sequence[Measure]
    pairwise: Pairwise | None
    routes: Sequence[Route]
    """Every model that is known to be called."""
    find_model: FindModel
    inputs: Callable[[Arm, Case], Mapping[str, Any]]
    """The values that a judge is shown as the case's input."""
    trials: int
    attempts: int
    concurrency: int
    pass_score: float | None
    reference_arm: str | None
    cluster_by: str | None
    answer_columns: tuple[str, ...]
    has_derived_ids: bool
    max_cost_usd: float | None
    gate: Gate
    selection: Selection
    left_out_arms: Collection[str]
    left_out_cases: Collection[str]
    """In the suite, but not chosen for this run."""
    scoring: Scoring
    fingerprints: dict[str, str]
    input_files: tuple[str, ...]
    site: Executor = field(default_factory=Executor)
