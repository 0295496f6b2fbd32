"""Find out which model, prompt or setup is really better on your own cases, and what it costs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from bakeoff import checks
    from bakeoff.agents.driver import AgentError, Driver, Invocation, Job
    from bakeoff.analysis.comparison import ArmChange, CheckChange
    from bakeoff.analysis.duels import PairwiseResult
    from bakeoff.analysis.figures import ArmSummary, CheckSummary, Latency, Measure, Rate
    from bakeoff.analysis.gate import GateResult
    from bakeoff.analysis.pairing import Difference, OnTheseCases
    from bakeoff.analysis.race import RaceResult
    from bakeoff.analysis.trigger import TriggerRate
    from bakeoff.analysis.verdict import Standing, Verdict
    from bakeoff.api.calibration import Calibration, calibrate
    from bakeoff.api.comparison import Comparison, compare
    from bakeoff.api.history import history
    from bakeoff.api.options import RunOptions
    from bakeoff.api.run import Run, open_run
    from bakeoff.api.suite import Suite, load
    from bakeoff.core.attempt import Attempt
    from bakeoff.core.case import Case
    from bakeoff.core.change import Change, Shift
    from bakeoff.core.forecast import Estimate, Forecast
    from bakeoff.core.gate import Gate, Limit
    from bakeoff.core.message import Event, Message
    from bakeoff.core.model import Model, Price, Request, Tool
    from bakeoff.core.outcome import Outcome, Usage
    from bakeoff.core.score import Score
    from bakeoff.improve.result import Improvement
    from bakeoff.providers.custom import Provider
    from bakeoff.store.cache import Cache
    from bakeoff.support.errors import BakeoffError, Problem, StorageError, SuiteError, UsageError
    from bakeoff.targets.prompt import Prompt
    from bakeoff.usercode.process import Exit
    from bakeoff.workspace.workspace import Workspace

__all__ = [
    "AgentError",
    "ArmChange",
    "ArmSummary",
    "Attempt",
    "BakeoffError",
    "Cache",
    "Calibration",
    "Case",
    "Change",
    "CheckChange",
    "CheckSummary",
    "Comparison",
    "Difference",
    "Driver",
    "Estimate",
    "Event",
    "Exit",
    "Forecast",
    "Gate",
    "GateResult",
    "Improvement",
    "Invocation",
    "Job",
    "Latency",
    "Limit",
    "Measure",
    "Message",
    "Model",
    "OnTheseCases",
    "Outcome",
    "PairwiseResult",
    "Price",
    "Problem",
    "Prompt",
    "Provider",
    "RaceResult",
    "Rate",
    "Request",
    "Run",
    "RunOptions",
    "Score",
    "Shift",
    "Standing",
    "StorageError",
    "Suite",
    "SuiteError",
    "Tool",
    "TriggerRate",
    "Usage",
    "UsageError",
    "Verdict",
    "Workspace",
    "calibrate",
    "checks",
    "compare",
    "history",
    "load",
    "open_run",
]

# Imported on first use, so that `bakeoff --help` and the pytest plugin start at once.
_HOMES = {
    "agents.driver": ("AgentError", "Driver", "Invocation", "Job"),
    "analysis.comparison": ("ArmChange", "CheckChange"),
    "analysis.duels": ("PairwiseResult",),
    "analysis.figures": ("ArmSummary", "CheckSummary", "Latency", "Measure", "Rate"),
    "analysis.gate": ("GateResult",),
    "analysis.pairing": ("Difference", "OnTheseCases"),
    "analysis.race": ("RaceResult",),
    "analysis.trigger": ("TriggerRate",),
    "analysis.verdict": ("Standing", "Verdict"),
    "api.calibration": ("Calibration", "calibrate"),
    "api.comparison": ("Comparison", "compare"),
    "api.history": ("history",),
    "api.options": ("RunOptions",),
    "api.run": ("Run", "open_run"),
    "api.suite": ("Suite", "load"),
    "core.attempt": ("Attempt",),
    "core.case": ("Case",),
    "core.change": ("Change", "Shift"),
    "core.forecast": ("Estimate", "Forecast"),
    "core.gate": ("Gate", "Limit"),
    "core.message": ("Event", "Message"),
    "core.model": ("Model", "Price", "Request", "Tool"),
    "core.outcome": ("Outcome", "Usage"),
    "core.score": ("Score",),
    "improve.result": ("Improvement",),
    "providers.custom": ("Provider",),
    "store.cache": ("Cache",),
    "support.errors": ("BakeoffError", "Problem", "StorageError", "SuiteError", "UsageError"),
    "targets.prompt": ("Prompt",),
    "usercode.process": ("Exit",),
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
