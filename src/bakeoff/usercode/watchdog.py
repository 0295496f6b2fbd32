"""Ends the programs that bakeoff started, when bakeoff dies without doing so itself.

No handler runs on `kill -9`, and a host such as pytest installs none for SIGTERM. So the first
child brings up a small watchdog process, which runs this file and reads a pipe from bakeoff. The
system closes that pipe however bakeoff ends, and the watchdog then kills what is left.

It knows a child in two ways. A marker in the environment is there from the child's first moment,
and stays with a program that detaches. A process id finds a program that clears its environment.

This file imports little at the top, to keep the watchdog process small and quick to start.
"""

import atexit
import os
import sys
from _thread import allocate_lock

_MARKER = "BAKEOFF_STARTED_BY"
_MOST_SWEEPS = 10


class Watchdog:
    """bakeoff's handle on the watchdog process, which starts when it is first needed."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._token = ""
        self._pipe: int | None = None
        self._watched: set[int] = set()

    def marker(self) -> dict[str, str]:
        """The variable to add to a child's environment. Call this before starting the child."""
        with self._lock:
            if not self._token:
                self._token = os.urandom(8).hex()
                self._start()
        return {_MARKER: self._token}

    def watch(self, pid: int) -> None:
        """Note a child that has started."""
        self._watched.add(pid)
        self._send(pid)

    def release(self, pid: int) -> None:
        """Forget a child that has ended, since the system may give its id to another process."""
        self._watched.discard(pid)
        self._send(-pid)

    def _send(self, number: int) -> None:
        if self._pipe is not None:
            try:
                os.write(self._pipe, b"%d\n" % number)
            except OSError:  # Someone has killed the watchdog. The run can go on without it.
                return

    def _start(self) -> None:
        import subprocess

        reading_end, pipe = os.pipe()
        search_path = [os.path.abspath(each) for each in sys.path]  # noqa: PTH100
        # It must outlive a signal to bakeoff's whole group or, on Windows, to its console.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW
        try:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", __file__, self._token, *search_path],
                stdin=reading_end,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=os.sep,
                start_new_session=True,
                creationflags=flags,
            )
        except OSError:
            os.close(pipe)
            return
        finally:
            os.close(reading_end)
        self._pipe, token = pipe, self._token

        def dismiss() -> None:
            # After an orderly exit, a daemon that a command started on purpose may stay.
            if self._token == token and not self._watched:
                process.kill()
                process.wait()

        atexit.register(dismiss)

    def reset_after_fork(self) -> None:
        """Close a forked process's copy of the pipe, which would hide the death of its parent."""
        if self._pipe is not None:
            os.close(self._pipe)
        self._lock, self._token, self._pipe, self._watched = allocate_lock(), "", None, set()


watchdog = Watchdog()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=watchdog.reset_after_fork)


def _wait_for_parent() -> set[int]:
    """Read the pipe until it closes, and return the children that were still running."""
    running = set()
    for number in map(int, sys.stdin.buffer):
        if number > 0:
            running.add(number)
        else:
            running.discard(-number)
    return running


def _kill_survivors(token: str, running: set[int]) -> None:
    """Kill the running children, their groups, all that carry the marker, and their descendants."""
    from contextlib import suppress

    import psutil

    for _ in range(_MOST_SWEEPS):  # A process may fork while the others are being found.
        survivors = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                group = process.pid if sys.platform == "win32" else os.getpgid(process.pid)
                if {process.pid, group} & running or process.environ().get(_MARKER) == token:
                    survivors |= {process, *process.children(recursive=True)}
        if not survivors:
            return
        for process in survivors:
            with suppress(psutil.Error):
                process.kill()
        running = set()


if __name__ == "__main__":
    sys.path += sys.argv[2:]  # `-S` saves time at the start, and this is where psutil is.
    _kill_survivors(sys.argv[1], _wait_for_parent())
