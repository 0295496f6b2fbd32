"""What it takes to drive a coding agent: arguments in, a trace out."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from bakeoff.core.outcome import CallError, FailureKind, Outcome
from bakeoff.usercode.process import Exit


class Job(Struct, frozen=True, kw_only=True):
    """One attempt, with the arm's settings. `None` leaves the agent its own default."""

    task: str
    workspace: Path
    home: Path
    model: str | None = None
    effort: str | int | None = None
    settings: Mapping[str, Any] = {}
    plugin_dirs: Sequence[Path] = ()
    allowed_tools: Sequence[str] | None = None
    tools: Sequence[str] | None = None
    max_turns: int | None = None
    max_cost_usd: float | None = None


class Invocation(Struct, frozen=True):
    """How to start the program, in the workspace."""

    arguments: Sequence[str]
    """Those after the program's name."""
    env: Mapping[str, str] = {}
    """Laid over the arm's environment."""
    stdin: str = ""
    files: Mapping[str, str] = {}
    """Written first, by path under the throw-away home."""


class Driver(Protocol):
    """For `agent:`, in place of a built-in name. Neither method needs to touch the machine."""

    @property
    def program(self) -> str:
        """A name on PATH, or a path from the suite's folder."""

    @property
    def honours(self) -> Collection[str]:
        """The keys of an arm that it passes on, such as `model`. An arm with others is refused."""

    @property
    def reports(self) -> Collection[str]:
        """The kinds of event that its trace has whenever they happen, such as `tool_call`."""

    def invocation(self, job: Job) -> Invocation: ...

    def parse(self, ended: Exit) -> Outcome:
        """Raises `AgentError` if the run says nothing about the arm's quality."""


class AgentError(CallError):
    """The attempt is an error, not a failure.

    The kinds `rate_limit` and `server` are tried again in a clean workspace. `auth`, `quota` and
    `not_found` stop the whole run. `billed` is the trace and the cost so far.
    """

    def __init__(
        self, message: str, kind: FailureKind = "bad_request", *, billed: Outcome | None = None
    ) -> None:
        super().__init__(message, kind, billed=billed)
        self.stops_run = kind in ("auth", "quota", "not_found")


def misconfigured(message: str, billed: Outcome | None = None) -> AgentError:
    """The arm is not what the suite says it is, so no further attempt is worth paying for."""
    error = AgentError(message, billed=billed)
    error.stops_run = True
    return error
