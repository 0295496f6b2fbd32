"""A suite as pytest sees it: one test for each arm and case, all served by one run."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from bakeoff.api.run import Run, open_run
from bakeoff.api.suite import Suite, load
from bakeoff.core.run import Selection
from bakeoff.reports.files.junit import case_status
from bakeoff.store.database import Database
from bakeoff.suite.planner import plan_suite
from bakeoff.support.errors import BakeoffError, UsageError
from bakeoff.support.jsondata import digest
from bakeoff.support.wording import printable

_A_DAY = 24 * 3600


class SuiteTests(pytest.Collector):
    """Collects a suite's tests, and makes the one run that serves them all."""

    def __init__(self, *, suite: Suite | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._suite = suite
        self.has_reported = False
        self.why_unfinished = ""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            self.suite = self._suite or load(self.path)
            self._pairs = plan_suite(self.suite._document, Selection()).pairs()
        except BakeoffError as error:
            raise self.CollectError(printable(str(error))) from None
        for arm, case in self._pairs:
            name = printable(f"{arm}[{case}]").replace("\n", "\\n")
            yield CaseTest.from_parent(self, name=name, arm=arm, case=case)

    @cached_property
    def outcomes(self) -> dict[tuple[str, str], tuple[str, str, str]] | BakeoffError:
        """The status, headline and details of each arm and case that has all its trials.

        The first test to run makes the calls for all, so that they are made concurrently.
        """
        try:
            run = self._shared_run()
            outcomes = {}
            for key, attempts in groupby(run.attempts, lambda each: (each.arm, each.case)):
                trials = list(attempts)
                outcome = case_status(trials)
                if outcome[0] != "pass" or len(trials) >= run._summary.record.trials:
                    outcomes[key] = outcome
        except BakeoffError as error:
            return error
        self.why_unfinished = " ".join(run.gate.reasons)
        return outcomes

    def _shared_run(self) -> Run:
        """Under pytest-xdist, one worker makes the run and the others read it."""
        worker = getattr(self.config, "workerinput", None)
        if worker is None:
            return self._run(None)
        # The path is needed too, since a file outside pytest's root folder has no node id.
        name = f"pytest-{digest([worker['testrunuid'], str(self.path), self.nodeid])[:12]}"
        (database := Database()).create()
        # Each suite has a lock of its own, so different suites run side by side.
        with database.lock(name, patience=_A_DAY):
            try:
                return open_run(name)
            except UsageError:
                return self._run(name)

    def _run(self, name: str | None) -> Run:
        chosen = [
            item
            for item in self.session.items
            if isinstance(item, CaseTest) and item.parent is self
        ]
        is_whole = len(chosen) == len(self._pairs)
        record, replay = (self.config.getoption(f"bakeoff_{each}") for each in ("record", "replay"))
        start = self.config.invocation_params.dir
        return self.suite.run(
            name=name,
            arms=[] if is_whole else sorted({item.arm for item in chosen}),
            ids=[] if is_whole else sorted({item.case for item in chosen}),
            record=record and start / record,
            replay=replay and start / replay,
            baseline=False,
        )


class SuiteFile(SuiteTests, pytest.File):
    """The tests of a suite that is written in a file."""


class CaseTest(pytest.Item):
    """The test of one arm on one case, which passes when all its trials do."""

    def __init__(self, *, arm: str, case: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.arm, self.case = arm, case

    def setup(self) -> None:
        """Report an attempt's error here, so that pytest counts it as an error, not a failure."""
        assert isinstance(self.parent, SuiteTests)
        if isinstance(outcomes := self.parent.outcomes, BakeoffError):
            if self.parent.has_reported:
                pytest.skip("the suite could not run; see its first test")
            self.parent.has_reported = True
            pytest.fail(printable(str(outcomes)), pytrace=False)
        if (self.arm, self.case) not in outcomes:
            message = f"the run ended before this case was finished. {self.parent.why_unfinished}"
            pytest.fail(printable(message), pytrace=False)
        self._status, headline, details = outcomes[self.arm, self.case]
        self._message = printable(headline if details == headline else f"{headline}\n{details}")
        if self._status == "error":
            pytest.fail(self._message, pytrace=False)

    def runtest(self) -> None:
        if self._status == "fail":
            pytest.fail(self._message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
