"""The public interface for adding a coding agent: a job in, a command line out, a trace back."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from bakeoff.core.outcome import CallError, FailureKind, Outcome
from bakeoff.usercode.process import Exit


class Job(Struct, frozen=True, kw_only=True):
    """One attempt for a driver to start: the task, the two folders and the arm's settings.

    `workspace` is the folder that the agent works in, and `home` is its throw-away home. The other
    fields are the arm's keys of the same names. `None` leaves the agent its own default.
    """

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
    """How to start a driver's program. It runs in the workspace, with no shell.

    For example: `Invocation(["run", "--json"], env={"NO_COLOR": "1"}, stdin=job.task)`.
    """

    arguments: Sequence[str]
    """The arguments after the program's name."""
    env: Mapping[str, str] = {}
    """Variables that are added to the arm's environment, and win over it."""
    stdin: str = ""
    files: Mapping[str, str] = {}
    """Texts to write before the start, by their path under the throw-away home."""


class Driver(Protocol):
    """Teaches bakeoff to run another coding agent. Name one under `agent`, as `file.py:Name`.

    bakeoff makes the workspace, starts the program, keeps its time and collects the changed files.
    A driver only builds the command line and reads the output:

        class MyAgent:
            program = "my-agent"
            honours = ["model"]
            reports = []

            def invocation(self, job: Job) -> Invocation:
                return Invocation(["--model", job.model or "default"], stdin=job.task)

            def parse(self, ended: Exit) -> Outcome:
                if ended.code:
                    raise AgentError(ended.stderr)
                return Outcome(ended.stdout)
    """

    @property
    def program(self) -> str:
        """A name on PATH, or a path from the suite's folder."""

    @property
    def honours(self) -> Collection[str]:
        """The keys of an arm that it passes on, such as `model`. An arm with others is refused."""

    @property
    def reports(self) -> Collection[str]:
        """The kinds of event that its trace has whenever they happen, such as `tool_call`."""

    def invocation(self, job: Job) -> Invocation:
        """Say how to start the program for this job."""

    def parse(self, ended: Exit) -> Outcome:
        """Read the program's output. Raise `AgentError` if the run is no evidence of quality."""


class AgentError(CallError):
    """Raised by a driver when the run broke, so that the attempt is an error, not a failure.

    The kinds `rate_limit` and `server` are tried again in a clean workspace. `auth`, `quota` and
    `not_found` stop the whole run. `billed` is the trace and the cost so far.
    """

    def __init__(
        self, message: str, kind: FailureKind = "bad_request", *, billed: Outcome | None = None
    ) -> None:
        super().__init__(message, kind, billed=billed)
        self.stops_run = kind in ("auth", "quota", "not_found")


def misconfigured(message: str, billed: Outcome | None = None) -> AgentError:
    """An error that stops the run, because the arm is not what the suite says it is."""
    error = AgentError(message, billed=billed)
    error.stops_run = True
    return error
