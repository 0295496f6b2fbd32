"""Runs a program in a scratch folder, within a time limit, and leaves no process behind."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

from bakeoff.core.outcome import CallError
from bakeoff.support.errors import InvalidError
from bakeoff.support.system import find_program, is_batch_file
from bakeoff.usercode.process import Exit, started
from bakeoff.workspace import sandbox
from bakeoff.workspace.scratch import Scratch

_GRACE_SECONDS = 3
_MOST_SWEEPS = 10
_SPECIAL_TO_CMD = re.compile(r'[&|<>()^%!"\r\n]')


async def run_in(
    scratch: Scratch,
    arguments: Sequence[str],
    *,
    env: Mapping[str, str],
    timeout: float,
    readable: Sequence[str] | None,
    stdin: str = "",
    keeps_only_the_end: bool = False,
) -> Exit:
    """Run a command in the workspace. With `readable` it is sandboxed, and may read those paths."""
    try:
        command = arguments if readable is None else sandbox.confined(arguments, scratch, readable)
    except InvalidError as error:
        raise CallError(str(error)) from None
    if sys.platform == "win32":
        command = _for_windows(command, scratch)
    older = set(psutil.pids())
    async with started(
        command, scratch.workspace, stdin, env, keeps_only_the_end=keeps_only_the_end
    ) as process:
        processes = _ProcessTree(process.transport.get_pid(), str(scratch.home), older)
        try:
            timed_out = not await _happens(process.stopped, timeout)
            if timed_out and sys.platform != "win32":
                processes.interrupt()  # An agent then says what it has spent.
                await _happens(process.exited, _GRACE_SECONDS)
        finally:
            processes.kill(is_running=not process.exited.is_set())
        process.kill_group()
        await _happens(process.drained, _GRACE_SECONDS)
    return process.result(timed_out=timed_out)


def _for_windows(command: Sequence[str], scratch: Scratch) -> list[str]:
    """Find the program, and refuse an argument that cmd.exe would run: it may be a case's text."""
    name, *arguments = command
    program = find_program(name, scratch.workspace) or name
    if is_batch_file(program) and (found := _SPECIAL_TO_CMD.search("".join(arguments))):
        cause = f"Windows runs {name} through cmd.exe, which takes {found[0]!r} for code"
        raise CallError(f"{cause}. Pass such text in `files`, not as an argument.")
    return [program, *arguments]


async def _happens(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()


class _ProcessTree:
    """A program and all that it started.

    Agents run commands in process groups of their own, and a daemon even leaves the process tree.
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
