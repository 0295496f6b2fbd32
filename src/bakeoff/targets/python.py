"""A Python function."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff.core.case import Case
from bakeoff.core.outcome import Outcome, added_up, outcome_of
from bakeoff.gateway.ask import Ask
from bakeoff.gateway.session import CallSession
from bakeoff.providers.http import Http
from bakeoff.support.privacy import without_credentials
from bakeoff.targets.target import CallOptions, OwnCodeTarget
from bakeoff.usercode.function import UserFunction


class PythonTarget(OwnCodeTarget):
    def __init__(self, function: Callable[..., Any], options: CallOptions) -> None:
        super().__init__(options)
        self._function = UserFunction(function)
        self.variables = self._function.variables
        self.asks = self.uses_http = "ask" in self._function.takes
        self.is_replayed &= not self.asks
        self.reads_whole_case = self._function.reads_whole_case

    def definition(self) -> dict[str, Any]:
        bound = self._function.bound_arguments()
        return {"python": self._function.name} | ({"with": bound} if bound else {})

    def address(self) -> Any:
        # A closure may capture a port or a folder, so this cannot be held against a recording.
        return without_credentials(self._function.closure_constants()) or None

    def code_files(self) -> list[Path]:
        return self._function.files

    def request(self, case: Case) -> dict[str, Any]:
        return self._function.arguments(case)

    async def send(self, request: Any, http: Http, session: CallSession) -> Outcome:
        function = self._function
        if not self.asks:
            return outcome_of(await function.call(request), function.name)
        ask, started = Ask(session), time.perf_counter()
        result = await function.call(
            {**request, "ask": ask.for_function(is_async=function.is_async)}
        )
        outcome = outcome_of(result, function.name)
        if not session.outcomes:
            return outcome
        # As long as it would take with no queue and no cache, and no less than its slowest call.
        elapsed = (time.perf_counter() - started) * 1000 - ask.overhead_ms
        latency = max(elapsed, *(each.latency_ms or 0 for each in session.outcomes))
        return replace(added_up(session.outcomes, outcome), latency_ms=round(latency, 3))
