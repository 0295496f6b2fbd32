"""All that bakeoff knows of one agent's command line, which is more than a driver must tell."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from bakeoff.agents.driver import Driver, Invocation, Job
from bakeoff.agents.options import AgentOptions
from bakeoff.core.message import Event
from bakeoff.core.outcome import CallError, Outcome, outcome_of
from bakeoff.core.tree import Tree
from bakeoff.support.errors import InvalidError, describe
from bakeoff.usercode.process import Exit

DRIVER_KEYS = frozenset(["model", "effort", "settings", "plugin_dir", "allowed_tools", "tools"]) | {
    "max_turns",
    "max_cost_usd",
}
"""The keys of an arm that reach a driver in its `Job`."""
BUILT_IN_KEYS = frozenset(
    ["skills", "stub_skills", "intercepts", "login", "record_requests", "script"]
)
"""Those that need more knowledge of an agent than a user's driver gives."""

PLACEHOLDER_KEY = "placeholder"

_STEPS = ("turn", "tool_call", "skill", "hook", "subagent")


class Wiring(NamedTuple):
    """How bakeoff's own parts are connected to one attempt."""

    env: Mapping[str, str] = {}
    """The environment so far."""
    hook: str = ""
    """The shell command of `inside.py`, which takes its mode as an argument."""
    has_stubs: bool = False
    has_intercepts: bool = False
    has_login: bool = False
    base_url: str | None = None
    """Of the stand-in or the recording proxy, in place of the vendor's."""
    is_free: bool = False
    """Whether a stand-in answers, in which case no request may go anywhere else."""


class AgentAdapter(ABC):
    name: str
    program: str
    package: str = ""
    """On npm."""
    honours: Collection[str]
    keys: Sequence[str] = ()
    """The variables that may hold its key. They pass from this machine, as `base_url_name` does."""
    base_url_name = ""
    login_file = ""
    skills_folder = ""
    """Like `login_file`, under its home."""
    reports_cost = True
    unreported: Sequence[str] = ()
    code_files: Sequence[Path] = ()

    @abstractmethod
    def invocation(self, job: Job, wiring: Wiring) -> Invocation:
        """A pure function."""

    @abstractmethod
    def parse(self, ended: Exit) -> Outcome:
        """Raises `AgentError`."""

    def completed(self, outcome: Outcome, job: Job, log: Sequence[Mapping[str, Any]]) -> Outcome:
        """With what the stream leaves out, and the home or the hooks' log shows."""
        return outcome

    def runs_hook(self, settings: Mapping[str, Any], wiring: Wiring) -> bool:
        """Whether `invocation` has the hook called at the start, to prove that settings hold."""
        return False

    def verify(self, settings: Mapping[str, Any], options: AgentOptions) -> None:  # noqa: B027
        """Raise `InvalidError` for settings that it cannot honour."""

    def verify_files(self, workspace: Tree) -> None:  # noqa: B027
        """Raise `InvalidError` for a file that the agent would ignore in silence."""

    def plugin_place(self, number: int, plugin: Tree, name: str) -> tuple[str, Tree]:
        """Where a plugin goes under the home, and what of it. Its folder may give it its name."""
        return f".plugins/{number}/{name}", plugin

    def has_own_access(self, settings: Mapping[str, Any], env: Mapping[str, str]) -> bool:
        """Whether it reaches a model in a way that needs none of `keys`."""
        return not self.keys

    def endpoint(self, settings: Mapping[str, Any], env: Mapping[str, str]) -> str | None:
        """Where its requests go, if a proxy can stand in front of that."""
        return None

    def effort_in(self, request: Mapping[str, Any]) -> Any:
        return None


class OwnCli(AgentAdapter):
    """A user's driver."""

    def __init__(self, driver: Driver) -> None:
        needed = ("program", "honours", "reports", "invocation", "parse")
        if lacking := [f"`{name}`" for name in needed if not hasattr(driver, name)]:
            raise InvalidError(f"is no driver: it lacks {' and '.join(lacking)}.")
        self._driver, self.name, self.program = driver, type(driver).__name__, driver.program
        self.honours = DRIVER_KEYS & set(driver.honours)
        self.unreported = [kind for kind in _STEPS if kind not in driver.reports]
        code = getattr(driver.parse, "__code__", None)
        self.code_files = [Path(code.co_filename)] if code else []

    def invocation(self, job: Job, wiring: Wiring) -> Invocation:
        if not isinstance(result := self._call("invocation", job), Invocation):
            raise CallError(f"{self.name}.invocation must return an Invocation")
        return result

    def parse(self, ended: Exit) -> Outcome:
        """Whatever it makes of a run that bakeoff cut off, that run is out of time."""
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


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """A warning may stand between them, and the last may be cut short."""
    for line in text.split("\n"):
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict):
            yield value


def agent_event(name: str, unreported: Sequence[str] = (), **facts: Any) -> Event:
    """The first of a trace. `unreported` are the kinds of event whose absence means nothing."""
    return Event("agent", name, output={"unreported": list(unreported), **facts})


def command_hook(command: str) -> dict[str, Any]:
    """In the form that both agents read."""
    return {"hooks": [{"type": "command", "command": command}]}


def own_hooks(wiring: Wiring, *, watches_calls: bool) -> dict[str, list[Any]]:
    # Any exit code but 2 would let the call run, so a hook that breaks must end with that.
    watch = {"PreToolUse": [command_hook(f"{wiring.hook} call || exit 2")]}
    return {
        "SessionStart": [command_hook(f"{wiring.hook} start")],
        **(watch if watches_calls else {}),
    }


def merged_hooks(*layers: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    events = dict.fromkeys(event for layer in layers for event in layer)
    return {event: [each for layer in layers for each in layer.get(event, ())] for event in events}
