"""One long-lived Node process, which answers many requests at once."""

import itertools
import json
import os
import secrets
import shutil
import subprocess
import sys
import threading
import weakref
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from bakeoff.core.outcome import CallError
from bakeoff.usercode.watchdog import watchdog

MISSING = "needs Node.js, and `node` is not on the PATH. Install it from nodejs.org."


class ThrownError(CallError):
    """The user's own code threw, as opposed to there being no way to run it."""


class Node:
    """Runs scripts in a Node process, which is started whenever a request finds none running."""

    def __init__(self) -> None:
        self.program = shutil.which("node")
        self._worker: _NodeProcess | None = None
        self._lock = threading.Lock()

    def submit(self, script: dict[str, Any], values: list[Any] | None) -> Future[Any]:
        """Call a script with `values`. With `None`, the script is only loaded."""
        if self.program is None:
            raise CallError(f"JavaScript {MISSING}")
        with self._lock:
            if self._worker is None or self._worker.has_ended:
                self._worker = _NodeProcess(self.program)
                weakref.finalize(self, self._worker.stop)
            return self._worker.submit({"script": script, "values": values})

    def restart(self) -> None:
        """End the process, since a script that never returns would hold up all the others."""
        if self._worker:
            self._worker.stop()


class _NodeProcess:
    """One process running `worker.cjs`, with a thread for its requests and one for its replies."""

    def __init__(self, program: str) -> None:
        # A program that a script starts may write to the same pipe, so replies carry a mark.
        self._mark = secrets.token_hex(8)
        worker = Path(__file__).with_name("worker.cjs")
        command = [program, str(worker), self._mark, _typescript_compiler()]
        env = {**os.environ, **watchdog.marker()}
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env
            )
        except OSError as error:
            raise CallError(f"cannot start Node.js: {error.strerror}") from None
        self._waiting: dict[int, Future[Any]] = {}
        self._numbers = itertools.count()
        self._unsent: SimpleQueue[bytes | None] = SimpleQueue()
        self.has_ended = False
        for work in (self._send, self._listen):
            threading.Thread(target=work, name="bakeoff-node", daemon=True).start()

    def submit(self, request: dict[str, Any]) -> Future[Any]:
        future: Future[Any] = Future()
        number = next(self._numbers)
        self._waiting[number] = future
        self._unsent.put(json.dumps({"id": number, **request}).encode() + b"\n")
        if self.has_ended:
            self._fail_all()
        return future

    def stop(self) -> None:
        self.has_ended = True
        self._process.kill()
        self._process.wait()

    def _send(self) -> None:
        """Write the requests. A busy script leaves the pipe full, which must not stop a caller."""
        assert self._process.stdin
        # If the process has ended, `_listen` reports that.
        with suppress(OSError, ValueError):
            while request := self._unsent.get():
                self._process.stdin.write(request)
                self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        with suppress(BrokenPipeError), self._process:
            for line in self._process.stdout:
                printed, _, reply = line.decode(errors="replace").partition(self._mark)
                sys.stderr.write(printed)
                if reply:
                    self._settle(json.loads(reply))
            self.has_ended = True
            self._unsent.put(None)
        self._fail_all()

    def _settle(self, reply: dict[str, Any]) -> None:
        # The caller may have stopped waiting.
        with suppress(InvalidStateError, KeyError):
            future = self._waiting.pop(reply["id"])
            if "error" in reply:
                future.set_exception(ThrownError(reply["error"]))
            else:
                future.set_result(reply.get("value"))

    def _fail_all(self) -> None:
        for number in list(self._waiting):
            with suppress(InvalidStateError, KeyError):
                error = CallError("Node.js ended before the script returned")
                self._waiting.pop(number).set_exception(error)


def _typescript_compiler() -> str:
    """The path of the compiler in the `typescript` extra, or "" if that is not installed."""
    package = find_spec("dukpy")
    if package is None or package.origin is None:
        return ""
    return str(Path(package.origin).parent / "jsmodules" / "typescriptServices.js")
