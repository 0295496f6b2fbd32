"""What a run needs of this machine and its budget: keys, programs, extras, downloads and prices."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from bakeoff.core.case import Case
from bakeoff.engine.blocking import run_blocking
from bakeoff.engine.plan import Arm, Cases
from bakeoff.gateway.route import Route
from bakeoff.suite.document import ProblemCollector
from bakeoff.support.errors import KeyPath, SuiteError
from bakeoff.targets.target import OwnCodeTarget

_REHEARSALS_AT_ONCE = 4


class Requirements:
    """`arms` and `helpers` (judges and embedders) are those that will really be called.

    `skill` is one that every arm must have installed.
    """

    def __init__(
        self,
        arms: Sequence[tuple[KeyPath, Arm]],
        helpers: Mapping[Route, KeyPath],
        cases: Cases,
        skill: str | None,
        findings: ProblemCollector,
    ) -> None:
        self._cases, self._skill = cases, skill
        self._arms, self._helpers, self._findings = arms, helpers, findings

    def routes(self) -> Iterator[tuple[KeyPath, Route]]:
        yield from ((path, route) for path, arm in self._arms for route in arm.target.routes)
        yield from ((path, route) for route, path in self._helpers.items())

    def require(self, severity: Literal["error", "warning"]) -> None:
        for path, arm in self._arms:
            with self._findings.at(*path, severity=severity):
                arm.target.require()
        for path, route in self.routes():
            with self._findings.at(*path, severity=severity):
                route.backend.require()

    def verify_prices(self) -> None:
        remedy = "Give it `price: {input: ..., output: ...}`, in USD per million tokens."
        for path, route in self.routes():
            if not (route.has_price or route.backend.reports_cost):
                self._findings.add(
                    f"the budget cannot cover unpriced {route.model.model}. {remedy}", *path
                )
        for path, arm in self._arms:
            if not arm.target.has_price:
                self._findings.add(
                    f"the budget cannot cover an agent that reports no cost. {remedy}", *path
                )
            if isinstance(arm.target, OwnCodeTarget):
                self._findings.warn("the budget covers only the cost that this arm reports.", *path)

    def prepare(self) -> None:
        """Rehearse, download and convert. It comes last, being the slow part."""
        if any(arm.target.is_agent for _, arm in self._arms):
            run_blocking(self._rehearse)
            self._raise_errors()
        for path, route in self.routes():
            with self._findings.at(*path):
                route.backend.prepare()
            self._raise_errors()

    def _raise_errors(self) -> None:
        """The warnings have been shown by now."""
        if errors := [each for each in self._findings.problems() if each.severity == "error"]:
            raise SuiteError(*errors)

    async def _rehearse(self) -> None:
        at_once = asyncio.Semaphore(_REHEARSALS_AT_ONCE)

        async def rehearse(path: KeyPath, arm: Arm) -> None:
            async with at_once:
                with self._findings.at(*path):
                    await arm.target.rehearse(first_cases[arm.name], self._skill)

        first_cases: dict[str, Case] = {}
        for item in self._cases.items():
            first_cases = {a.name: item.case for _, a in self._arms if item.is_for(a)} | first_cases
            if len(first_cases) == len(self._arms):
                break
        await asyncio.gather(
            *(rehearse(*each) for each in self._arms if each[1].name in first_cases)
        )
