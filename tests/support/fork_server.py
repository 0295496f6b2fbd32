"""Runs `bakeoff` commands as forks of one process that has imported it already.

Importing is most of what a short command costs. Each command is still a process of its own, with
its own environment, folder and streams. The manual's examples start a fresh interpreter instead.
"""

import atexit
import json
import os
import signal
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

PRELOADED = [
    "aiohttp",
    "bakeoff.api.suite",
    "bakeoff.cli",
    "bakeoff.reports.terminal",
    "genai_prices",
]
STREAMS = ["stdin", "stdout", "stderr"]
MOST_SECONDS = 120
READ_AT_START = ("PYTHON", "SSL_", "LC_", "LANG", "TZ", "TMPDIR")
FIRST_ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}


def can_fork(environment):
    """Python and OpenSSL read some variables only when a process starts."""
    names = {name for name in (*environment, *FIRST_ENVIRONMENT) if name.startswith(READ_AT_START)}
    return sys.platform == "linux" and all(
        environment.get(name, "") == FIRST_ENVIRONMENT.get(name, "") for name in names
    )


def run_forked(arguments, stdin, environment):
    server = _server()
    with tempfile.TemporaryDirectory() as streams:
        Path(streams, "stdin").write_text(stdin, encoding="utf-8", errors="replace")
        print(
            json.dumps([arguments, environment, str(Path.cwd()), streams]),
            file=server.stdin,
            flush=True,
        )
        code = int(server.stdout.readline())
        output = [Path(streams, name).read_text("utf-8", "replace") for name in STREAMS[1:]]
    return subprocess.CompletedProcess(arguments, code, *output)


@cache
def _server():
    server = subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd="/",
        env=FIRST_ENVIRONMENT,
    )
    atexit.register(server.communicate)
    return server


def _wait_for_a_command():
    """Returns only in a fork, with its command. The server itself exits when its input ends."""
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _become(arguments, environment, folder, streams):
    signal.alarm(MOST_SECONDS)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, name in enumerate(STREAMS):
        file = os.open(Path(streams, name), os.O_RDWR | os.O_CREAT | os.O_APPEND)
        os.dup2(file, number)
        os.close(file)
    sys.path.insert(0, folder)
    import_module("bakeoff.cli").main(arguments, prog_name="bakeoff")


if __name__ == "__main__":
    for module in PRELOADED:
        import_module(module)
    _become(*_wait_for_a_command())
