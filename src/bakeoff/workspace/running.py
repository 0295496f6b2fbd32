"""Runs a program in a scratch folder, within a time limit, and leaves no process behind."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

from bakeoff.core.outcome import CallError
from bakeoff.support.errors import InvalidError
from bakeoff.usercode.process import Exit, started
from bakeoff.workspace import sandbox
from bakeoff.workspace.scratch import Scratch

_GRACE_SECONDS = 3
_MOST_SWEEPS = 10


async def run_in(
    scratch: Scratch,
    arguments: Sequence[str],
    *,
    env: Mapping[str, str],
    timeout: float,
    readable: Sequence[str] | None,
    stdin: str = "",
) -> Exit:
    """Run a command in the workspace. With `readable` it is sandboxed, and may read those paths."""
    try:
        command = arguments if readable is None else sandbox.confined(arguments, scratch, readable)
    except InvalidError as error:
        raise CallError(str(error)) from None
    older = set(psutil.pids())
    async with started(command, scratch.workspace, stdin, env) as process:
        family = _Family(process.transport.get_pid(), str(scratch.home), older)
        try:
            if timed_out := not await _happens(process.stopped, timeout):
                family.interrupt()  # An agent then says what it has spent.
                await _happens(process.exited, _GRACE_SECONDS)
        finally:
            family.kill(is_running=not process.exited.is_set())
        process.kill_group()
        await _happens(process.drained, _GRACE_SECONDS)
    return process.result(timed_out=timed_out)


async def _happens(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()


class _Family:
    """A program and all that it started.

    Agents run commands in process groups of their own, and a daemon even leaves the family tree.
    Those are still known by the home that they inherited, which is this attempt's alone.
    """

    def __init__(self, pid: int, home: str, older: set[int]) -> None:
        self._pid, self._home, self._older = pid, home, older
        self._listed: set[psutil.Process] = set()

    def interrupt(self) -> None:
        self._list_descendants()
        for member in self._listed:
            with suppress(psutil.Error, OSError):
                # An interrupted bubblewrap would kill the program before it could report.
                if os.getpgid(member.pid) == self._pid and member.name() != sandbox.PROGRAM:
                    member.send_signal(signal.SIGINT)

    def kill(self, *, is_running: bool) -> None:
        if is_running:
            self._list_descendants()
        for _ in range(_MOST_SWEEPS):  # A process may fork while it is being killed.
            living, self._listed = self._listed | self._strays(), set()
            if not living:
                return
            for member in living:
                with suppress(psutil.Error):
                    member.kill()

    def _list_descendants(self) -> None:
        with suppress(psutil.Error):
            program = psutil.Process(self._pid)
            self._listed |= {program, *program.children(recursive=True)}

    def _strays(self) -> set[psutil.Process]:
        found = set()
        for pid in set(psutil.pids()) - self._older:
            with suppress(psutil.Error, OSError):
                other = psutil.Process(pid)
                if other.environ().get("HOME") == self._home:
                    found.add(other)
        return found
