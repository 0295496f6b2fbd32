"""A suite that has been verified and is ready to run."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from bakeoff.checks.check import Check
from bakeoff.checks.measure import MeasureFunction
from bakeoff.checks.pairwise import Pairwise
from bakeoff.core.case import Case
from bakeoff.core.gate import Gate
from bakeoff.core.run import CaseRecord, RunRecord, Selection
from bakeoff.engine.executor import Executor
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import FindModel
from bakeoff.support.errors import Problem
from bakeoff.support.template import Template
from bakeoff.targets.target import Target


class Arm(NamedTuple):
    """A named target: one contestant."""

    name: str
    target: Target


class PlannedCase(Struct, frozen=True):
    """A case with the suite's `vars` filled in, and all the checks that apply to it."""

    case: Case
    checks: Sequence[Check]
    former_id: str | None = None
    """The id that release 0.1 derived for it, where that differs."""

    def is_for(self, arm: Arm) -> bool:
        return not self.case.arms or arm.name in self.case.arms


class Cases(Protocol):
    """The cases of a run. They stream in suite order, as often as they are asked for."""

    def records(self) -> Iterator[CaseRecord]: ...

    def items(self) -> Iterator[PlannedCase]: ...

    def checks_for(self, case: Case) -> Sequence[Check]: ...


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that a run will do, worked out by `plan_suite` without making a call."""

    record: RunRecord
    """The run as it will first be stored. Settings that outlive the run are found here."""
    folder: Path
    """The suite's folder, from which its paths start."""
    arms: Sequence[Arm]
    cases: Cases
    left_out_cases: Collection[str]
    """The ids of cases that are in the suite, but were not chosen for this run."""
    measures: Sequence[MeasureFunction]
    pairwise: Pairwise | None
    routes: Sequence[Route]
    """Every model that is known to be called."""
    find_model: FindModel
    inputs: Callable[[Arm, Case], Mapping[str, Any]]
    """Gives the values that a judge is shown as the case's input."""
    concurrency: int
    max_cost_usd: float | None
    save: Sequence[Template]
    """The names of the files that the suite writes after every run."""
    warnings: Sequence[Problem]
    prepare: Callable[[], None]
    """Does the slow work that comes before the first call, such as downloading a model."""
    executor: Executor = field(default_factory=Executor)
    joint_max_cost_usd: float | None = None
    """The budget of several suites that are run together. `max_cost_usd` is what is left of it."""

    @property
    def trials(self) -> int:
        return self.record.trials

    @property
    def gate(self) -> Gate:
        return self.record.gate

    @property
    def selection(self) -> Selection:
        return self.record.selection

    def pairs(self) -> list[tuple[str, str]]:
        """The arm's name and the case's id for everything that will be tried, arm by arm."""
        cases = [(item.case.id, item.case.arms) for item in self.cases.items()]
        return [
            (arm.name, case)
            for arm in self.arms
            for case, only in cases
            if not only or arm.name in only
        ]
