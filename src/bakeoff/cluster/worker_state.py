"""A worker's own copy of the suite, without its cases."""

from collections.abc import Callable
from pathlib import Path

from bakeoff.core.model import Model
from bakeoff.core.run import Selection
from bakeoff.providers.backend import Backend
from bakeoff.providers.catalogue import find_backend
from bakeoff.providers.http import Http
from bakeoff.suite.document import Document
from bakeoff.suite.planner import plan_suite
from bakeoff.targets.target import Target

Reopen = Callable[[], Document]
"""Gives the suite, in a process whose current folder holds the project's files."""


class WorkerState:
    """The plan, targets and local models that a worker builds once and keeps between steps."""

    def __init__(self, reopen: Reopen, selection: Selection) -> None:
        document = reopen()
        self.plan = plan_suite(document, selection, reads_cases=False)
        self.http = Http()
        self._folder: Path = document.folder
        self._targets: dict[str, Target] = {}
        self._models: dict[str, Backend] = {}

    def target(self, arm: str) -> Target:
        if arm not in self._targets:
            target = dict(self.plan.arms)[arm]
            target.require()
            self._targets[arm] = target
        return self._targets[arm]

    def local_model(self, model: str, *, embeds: bool) -> Backend:
        if model not in self._models:
            backend = find_backend(Model(model), {}, self._folder, embeds=embeds)
            backend.require()
            backend.prepare()
            self._models[model] = backend
        return self._models[model]
