"""The interface between bakeoff and one agent's command line.

The built-in agents implement all of `AgentAdapter`. A user's `Driver` is a smaller interface, which
`DriverAdapter` adapts to it.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from bakeoff.agents.driver import Driver, Invocation, Job
from bakeoff.agents.options import AgentOptions
from bakeoff.core.message import Event
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.tree import Tree
from bakeoff.support.errors import InvalidError, describe
from bakeoff.usercode.process import Exit
from bakeoff.usercode.results import outcome_of

DRIVER_KEYS = frozenset(
    [
        "model",
        "effort",
        "settings",
        "plugin_dir",
        "allowed_tools",
        "tools",
        "max_turns",
        "max_cost_usd",
    ]
)
"""The keys of an arm that reach a driver in its `Job`."""
BUILT_IN_KEYS = frozenset(
    ["skills", "stub_skills", "intercepts", "login", "record_requests", "script"]
)
"""The keys of an arm that only a built-in agent honours, since a driver tells too little."""

PLACEHOLDER_KEY = "placeholder"

_EVENT_KINDS = ("turn", "tool_call", "skill", "hook", "subagent")


class Wiring(NamedTuple):
    """How bakeoff's hooks, keys and servers are connected to one attempt."""

    env: Mapping[str, str] = {}
    """The environment that the agent gets, before the adapter's own additions."""
    hook: str = ""
    """The shell command that runs `hook_script.py`, which takes its mode as an argument."""
    has_stubs: bool = False
    has_intercepts: bool = False
    has_login: bool = False
    base_url: str | None = None
    """The address of the stand-in or the recording proxy, which replaces the vendor's."""
    is_free: bool = False
    """Whether a stand-in answers, in which case no request may go anywhere else."""


class AgentAdapter(ABC):
    """Everything particular to one coding agent: its flags, settings, keys and output format."""

    name: str
    program: str
    package: str = ""
    """The npm package that installs the program. It is empty for a user's driver."""
    honours: Collection[str]
    """The keys of an arm that the agent can act on. An arm with others is refused."""
    keys: Sequence[str] = ()
    """The variables that may hold the agent's API key, which are passed on to it."""
    base_url_name = ""
    """The variable that moves the agent's endpoint, which is passed on too."""
    login_file = ""
    """Where the agent keeps a subscription's login, under its home."""
    skills_folder = ""
    """Where the agent finds skills, under its home."""
    reports_cost = True
    unreported: Sequence[str] = ()
    """The kinds of event that the agent's trace leaves out."""
    code_files: Sequence[Path] = ()

    @abstractmethod
    def invocation(self, job: Job, wiring: Wiring) -> Invocation:
        """Say how to start the agent for this job, without touching the machine."""

    @abstractmethod
    def parse(self, ended: Exit) -> Outcome:
        """Read the agent's output. Raises `AgentError` if the run is no evidence of quality."""

    def completed(self, outcome: Outcome, job: Job, log: Sequence[Mapping[str, Any]]) -> Outcome:
        """Add to an outcome what the output omits, but the home or the hooks' log shows."""
        return outcome

    def runs_hook(self, settings: Mapping[str, Any], wiring: Wiring) -> bool:
        """Whether bakeoff's hook runs at the start, which proves that the settings were read."""
        return False

    def verify(self, settings: Mapping[str, Any], options: AgentOptions) -> None:  # noqa: B027
        """Raise `InvalidError` for settings that it cannot honour."""

    def verify_files(self, workspace: Tree) -> None:  # noqa: B027
        """Raise `InvalidError` for a file that the agent would ignore in silence."""

    def plugin_place(self, number: int, plugin: Tree, name: str) -> tuple[str, Tree]:
        """The path under the home at which to install a plugin, and the files to put there."""
        return f".plugins/{number}/{name}", plugin

    def has_own_access(self, settings: Mapping[str, Any], env: Mapping[str, str]) -> bool:
        """Whether these settings and variables give the agent a way to reach a model."""
        return not self.keys

    def endpoint(self, settings: Mapping[str, Any], env: Mapping[str, str]) -> str | None:
        """The base URL of the agent's requests, if a proxy can be put in front of it."""
        return None

    def effort_in(self, request: Mapping[str, Any]) -> Any:
        """The effort that the body of a request to the model asks for."""
        return None


class DriverAdapter(AgentAdapter):
    """A user's `Driver` as an adapter. An exception in the driver is an attempt's error."""

    def __init__(self, driver: Driver) -> None:
        needed = ("program", "honours", "reports", "invocation", "parse")
        if lacking := [f"`{name}`" for name in needed if not hasattr(driver, name)]:
            raise InvalidError(f"is no driver: it lacks {' and '.join(lacking)}.")
        if not isinstance(driver.program, str):
            raise InvalidError("is no driver: its `program` must be text.")
        for name in ("honours", "reports"):
            if not isinstance(getattr(driver, name), Collection):
                raise InvalidError(f"is no driver: its `{name}` must be a list.")
        self._driver, self.name, self.program = driver, type(driver).__name__, driver.program
        self.honours = DRIVER_KEYS & set(driver.honours)
        self.unreported = [kind for kind in _EVENT_KINDS if kind not in driver.reports]
        code = getattr(driver.parse, "__code__", None)
        self.code_files = [Path(code.co_filename)] if code else []

    def invocation(self, job: Job, wiring: Wiring) -> Invocation:
        if not isinstance(result := self._call("invocation", job), Invocation):
            raise CallError(f"{self.name}.invocation must return an Invocation")
        return result

    def parse(self, ended: Exit) -> Outcome:
        """Parse with the driver. A run that bakeoff cut off is a time-out, whatever it says."""
        try:
            outcome = outcome_of(self._call("parse", ended), f"{self.name}.parse")
        except CallError as error:
            if not ended.timed_out or error.kind != "bad_request":
                raise
            outcome = error.billed or Outcome("")
        return replace(outcome, finish="timeout") if ended.timed_out else outcome

    def completed(self, outcome: Outcome, job: Job, log: Sequence[Mapping[str, Any]]) -> Outcome:
        return replace(outcome, events=[agent_event(self.name, self.unreported), *outcome.events])

    def _call(self, method: str, argument: Any) -> Any:
        try:
            return getattr(self._driver, method)(argument)
        except CallError:
            raise
        except Exception as error:
            raise CallError(f"{self.name}.{method} raised {describe(error)}") from None


def json_object(text: str) -> dict[str, Any] | None:
    """The JSON object that a text is, or `None` if it is anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """The JSON objects among a text's lines. Warnings and a truncated last line are skipped."""
    return filter(None, map(json_object, text.split("\n")))


def agent_event(name: str, unreported: Sequence[str] = (), **facts: Any) -> Event:
    """The event that opens a trace. `unreported` are the kinds of event that it leaves out."""
    return Event("agent", name, output={"unreported": list(unreported), **facts})


def command_hook(command: str) -> dict[str, Any]:
    """A hook that runs a shell command, in the form that both built-in agents read."""
    return {"hooks": [{"type": "command", "command": command}]}


def own_hooks(wiring: Wiring, *, watches_calls: bool) -> dict[str, list[Any]]:
    """bakeoff's hooks: one at the start and, with `watches_calls`, one before each tool call."""
    # Any exit code but 2 would let the call run, so a hook that breaks must end with that.
    watch = {"PreToolUse": [command_hook(f"{wiring.hook} call || exit 2")]}
    return {
        "SessionStart": [command_hook(f"{wiring.hook} start")],
        **(watch if watches_calls else {}),
    }


def merged_hooks(*layers: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    """Join several sets of hooks, keeping the order within each event."""
    events = dict.fromkeys(event for layer in layers for event in layer)
    return {event: [each for layer in layers for each in layer.get(event, ())] for event in events}
