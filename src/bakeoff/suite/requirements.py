"""What a run needs of this machine and its budget: keys, programs, extras, downloads and prices."""

import asyncio
from collections.abc import Iterator, Sequence

from bakeoff.core.case import Case
from bakeoff.core.run import Selection
from bakeoff.engine.blocking import run_blocking
from bakeoff.engine.plan import Arm
from bakeoff.gateway.route import Route
from bakeoff.suite.case_loader import CaseLoader
from bakeoff.suite.document import ProblemCollector, Severity
from bakeoff.suite.spec import Spec
from bakeoff.support.errors import KeyPath, SuiteError
from bakeoff.targets.target import OwnCodeTarget

_PREFLIGHTS_AT_ONCE = 4


class Requirements:
    """What the arms and judges that will really be called need. A replay calls few or none."""

    def __init__(
        self,
        spec: Spec,
        selection: Selection,
        arms: Sequence[tuple[KeyPath, Arm]],
        loader: CaseLoader,
        findings: ProblemCollector,
    ) -> None:
        self._arms = [
            (path, arm)
            for path, arm in arms
            if not (selection.is_offline and arm.target.is_replayed)
        ]
        users = {route: path for path, arm in arms for route in arm.target.helper_routes}
        self._helpers = {} if selection.is_offline else users | loader.helpers
        self._checks = loader.checks
        self._cases, self._findings = loader.spool, findings
        self._skill = spec.trigger.skill if spec.trigger else None
        self.max_cost_usd = (
            spec.max_cost_usd if selection.max_cost_usd is None else selection.max_cost_usd
        )

    def routes(self) -> Iterator[tuple[KeyPath, Route]]:
        """Each model that will be called, with the place in the suite that names it."""
        yield from ((path, route) for path, arm in self._arms for route in arm.target.routes)
        yield from ((path, route) for route, path in self._helpers.items())

    def verify(self, severity: Severity) -> None:
        """Note each key, program or extra that is missing, and each price that a budget needs."""
        for path, arm in self._arms:
            with self._findings.at(*path, severity=severity):
                arm.target.require()
        for path, route in self.routes():
            with self._findings.at(*path, severity=severity):
                route.backend.require()
        for check in self._checks:
            with self._findings.at("checks", severity=severity):
                check.require()
        if self.max_cost_usd is not None:
            self._verify_prices()

    def prepare(self) -> None:
        """Try agents for free, and download models. This comes last, since it is the slow part."""
        if any(arm.target.is_agent for _, arm in self._arms):
            run_blocking(self._preflight_arms)
            self._raise_errors()
        for path, route in self.routes():
            with self._findings.at(*path):
                route.backend.prepare()
            self._raise_errors()

    def _verify_prices(self) -> None:
        remedy = "Give it `price: {input: ..., output: ...}`, in USD per million tokens."
        for path, route in self.routes():
            if not route.has_known_cost:
                self._findings.add(
                    f"the budget cannot cover unpriced {route.model.model}. {remedy}", *path
                )
        for path, arm in self._arms:
            if not arm.target.has_price:
                self._findings.add(
                    f"the budget cannot cover an agent that reports no cost. {remedy}", *path
                )
            if isinstance(arm.target, OwnCodeTarget) and not arm.target.calls_through_gateway:
                self._findings.warn("the budget covers only the cost that this arm reports.", *path)

    def _raise_errors(self) -> None:
        """Raise the errors alone, since the warnings have been shown by now."""
        if errors := [each for each in self._findings.problems() if each.severity == "error"]:
            raise SuiteError(*errors)

    async def _preflight_arms(self) -> None:
        at_once = asyncio.Semaphore(_PREFLIGHTS_AT_ONCE)

        async def preflight(path: KeyPath, arm: Arm) -> None:
            if (case := self._first_case(arm)) is not None:
                async with at_once:
                    with self._findings.at(*path):
                        await arm.target.preflight(case, self._skill)

        await asyncio.gather(*(preflight(path, arm) for path, arm in self._arms))

    def _first_case(self, arm: Arm) -> Case | None:
        return next((item.case for item in self._cases.items() if item.is_for(arm)), None)
