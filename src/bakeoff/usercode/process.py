"""Runs a program with an argument list and no shell, and ends whatever it started."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, cast

from msgspec import Meta, Struct

from bakeoff.core.outcome import CallError
from bakeoff.support import limits
from bakeoff.support.privacy import scrub
from bakeoff.usercode.watchdog import watchdog

if sys.platform == "win32":
    from bakeoff.usercode.windows_job import CREATE_SUSPENDED, WindowsJob

Arguments = Annotated[list[str], Meta(min_length=1)]

COMMAND_SECONDS = 120
"""How long a check's command may take, unless it says otherwise."""

_STDERR_KEPT = 65536

_NEEDS_PROACTOR = (
    "on Windows, the selector event loop that Jupyter chooses starts no programs. Use `bakeoff "
    "run`, or first call asyncio.set_event_loop_policy(asyncio.WindowsProactorEventLoopPolicy())"
)


class Exit(Struct, frozen=True):
    """How a program ended.

    `code` is its exit code or, if negative, the signal that ended it. `stderr` holds only the last
    64 KB. `timed_out` says that bakeoff stopped the program at its time limit.
    """

    code: int
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False


class Process(asyncio.SubprocessProtocol):
    """A running program, whose output is collected up to a limit."""

    def __init__(self, *, keeps_only_the_end: bool) -> None:
        self._keeps_only_the_end = keeps_only_the_end
        self._stdout, self._stderr = bytearray(), b""
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        """Set when the output has ended, or has passed its limit."""
        self.stopped = asyncio.Event()
        """Set by whichever of the other two comes first."""
        if sys.platform == "win32":
            self.job = WindowsJob()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2 or self._keeps_only_the_end:
            self._stderr = (self._stderr + data)[-_STDERR_KEPT:]
        elif len(self._stdout) <= limits.TEXT_SIZE:
            self._stdout += data
        else:
            self.connection_lost(None)

    def process_exited(self) -> None:
        self.exited.set()
        self.stopped.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()
        self.stopped.set()

    def kill_group(self) -> None:
        """Kill the program and whatever else is in its process group or, on Windows, its job."""
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self.job.kill()
            else:
                os.killpg(self.transport.get_pid(), signal.SIGKILL)

    def require_utf8(self) -> None:
        """Raise `CallError` if the output is in one of Windows' code pages.

        Nothing says which of them a program used, and a wrong guess would fail a right answer.
        """
        if sys.platform == "win32":
            try:
                self._stdout.decode()
            except UnicodeDecodeError as error:
                cause = f"byte {self._stdout[error.start]:#04x} of the output is not valid UTF-8"
                remedy = "Make the program print UTF-8 (in a .cmd file: `chcp 65001 >nul`)"
                raise CallError(f"{cause}. {remedy}.") from None

    def result(self, *, timed_out: bool = False) -> Exit:
        """How the program ended. Raises `CallError` if its output passed the limit."""
        if len(self._stdout) > limits.TEXT_SIZE:
            raise CallError(limits.too_large("the output"))
        stdout, stderr = _as_text(self._stdout), _as_text(self._stderr)
        return Exit(self.transport.get_returncode() or 0, stdout, stderr, timed_out)


def _as_text(output: bytes | bytearray) -> str:
    if sys.platform == "win32":  # There, a program that prints "\n" writes "\r\n".
        return output.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return output.decode(errors="replace")


@asynccontextmanager
async def started(
    arguments: Sequence[str],
    folder: Path,
    stdin: str,
    env: Mapping[str, str] | None = None,
    *,
    keeps_only_the_end: bool = False,
) -> AsyncIterator[Process]:
    """Start a program in a process group of its own, and kill the group when the block ends.

    With no `env`, the program gets bakeoff's environment. If bakeoff dies inside the block, the
    watchdog kills the program. With `keeps_only_the_end`, standard output is treated as standard
    error is, so that no amount of it is too much.
    """
    env = {**(os.environ if env is None else env), **watchdog.marker()}
    try:
        process = await _start(arguments, folder, env, keeps_only_the_end)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CallError(f"cannot start {Path(arguments[0]).name}: {cause}") from None
    transport = process.transport
    watchdog.watch(transport.get_pid())
    try:
        pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        pipe.write(stdin.encode(errors="replace"))
        pipe.close()
        yield process
    finally:
        process.kill_group()
        watchdog.release(transport.get_pid())
        await process.exited.wait()
        transport.close()


async def _start(
    arguments: Sequence[str], folder: Path, env: dict[str, str], keeps_only_the_end: bool
) -> Process:
    """Start a program in a group of its own, where the user's Ctrl-C does not reach it."""
    process = Process(keeps_only_the_end=keeps_only_the_end)
    loop = asyncio.get_running_loop()
    execute = partial(loop.subprocess_exec, lambda: process, *arguments, cwd=folder)
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | CREATE_SUSPENDED
        with ExitStack() as on_failure:
            on_failure.callback(process.job.kill)
            if isinstance(loop, asyncio.SelectorEventLoop):
                raise OSError(_NEEDS_PROACTOR)
            # Python would otherwise read and write its pipes in the system's code page.
            await execute(env={"PYTHONUTF8": "1", **env}, creationflags=flags)
            on_failure.callback(process.transport.close)
            process.job.adopt(process.transport.get_pid())
            on_failure.pop_all()
    else:
        await execute(env=env, start_new_session=True)
    return process


def loopback_without_proxy() -> dict[str, str]:
    """The variables that let a program reach this machine's loopback, which no proxy could."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if hosts != "*":  # It means every host only when it stands alone.
        hosts = f"{hosts},127.0.0.1" if hosts else "127.0.0.1"
    return {"no_proxy": hosts, "NO_PROXY": hosts}


def last_words(output: str) -> str:
    """The end of what a program printed, on one line and with keys hidden, for a message."""
    return " ".join(scrub(output[-4096:]).split())[-300:]
