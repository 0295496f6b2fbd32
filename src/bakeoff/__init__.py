"""Find out which model, prompt or setup is really better on your own cases, and what it costs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from bakeoff import checks
    from bakeoff.agents.driver import AgentError, Driver, Invocation, Job
    from bakeoff.api.calibration import Calibration, calibrate
    from bakeoff.api.comparison import Comparison, compare
    from bakeoff.api.run import Run, open_run
    from bakeoff.api.suite import Suite, load
    from bakeoff.core.case import Case
    from bakeoff.core.gate import Gate
    from bakeoff.core.message import Event
    from bakeoff.core.model import Model, Request
    from bakeoff.core.outcome import Outcome, Usage
    from bakeoff.core.score import Score
    from bakeoff.providers.custom import Provider
    from bakeoff.store.cache import Cache
    from bakeoff.support.errors import BakeoffError, StorageError, SuiteError, UsageError
    from bakeoff.targets.prompt import Prompt
    from bakeoff.usercode.process import Exit
    from bakeoff.workspace.workspace import Workspace

__all__ = [
    "AgentError",
    "BakeoffError",
    "Cache",
    "Calibration",
    "Case",
    "Comparison",
    "Driver",
    "Event",
    "Exit",
    "Gate",
    "Invocation",
    "Job",
    "Model",
    "Outcome",
    "Prompt",
    "Provider",
    "Request",
    "Run",
    "Score",
    "StorageError",
    "Suite",
    "SuiteError",
    "Usage",
    "UsageError",
    "Workspace",
    "calibrate",
    "checks",
    "compare",
    "load",
    "open_run",
]

# Imported on first use, so that `bakeoff --help` and the pytest plugin start at once.
_HOMES = {
    "agents.driver": ("AgentError", "Driver", "Invocation", "Job"),
    "api.calibration": ("Calibration", "calibrate"),
    "api.comparison": ("Comparison", "compare"),
    "api.run": ("Run", "open_run"),
    "api.suite": ("Suite", "load"),
    "core.case": ("Case",),
    "support.errors": ("BakeoffError", "StorageError", "SuiteError", "UsageError"),
    "core.model": ("Model", "Request"),
    "core.message": ("Event",),
    "core.outcome": ("Outcome", "Usage"),
    "providers.custom": ("Provider",),
    "usercode.process": ("Exit",),
    "core.gate": ("Gate",),
    "core.score": ("Score",),
    "store.cache": ("Cache",),
    "targets.prompt": ("Prompt",),
    "workspace.workspace": ("Workspace",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "checks":
            return import_module("bakeoff.checks")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"bakeoff.{home}"), name)
        raise AttributeError(f"module 'bakeoff' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
