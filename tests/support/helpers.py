"""Short ways to do what users do."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import bakeoff
from bakeoff import Suite, SuiteError

from support.fork_server import can_fork, run_forked

PROJECT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "bakeoff"]


def public_data(name):
    path = PROJECT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is not in ../shared/data")
    return path


def stats_reference():
    """Worked values for each statistic, computed apart from bakeoff."""
    return json.loads((PROJECT / "tests" / "data" / "stats_reference.json").read_bytes())


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
    )
    return path


def cli(*arguments, code=0, stdin="", env=None, **options):
    arguments, environment = [*map(str, arguments)], {**os.environ, **(env or {})}
    if not options and can_fork(environment):
        done = run_forked(arguments, stdin, environment)
    else:
        done = subprocess.run(
            [*COMMAND, *arguments],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=environment,
            timeout=120,
            **options,
        )
    assert "Traceback" not in done.stderr
    assert done.returncode == code, done.stdout + done.stderr
    return done


@contextmanager
def running(*arguments, **options):
    """A command to send signals to, which does not outlive a failed test."""
    # Under `nohup` or `&` the tests ignore these signals, and the command would inherit that.
    inherited = {
        each: signal.signal(each, signal.SIG_DFL) for each in (signal.SIGINT, signal.SIGHUP)
    }
    try:
        process = subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, **options)
    finally:
        for each, handler in inherited.items():
            signal.signal(each, handler)
    with process:
        try:
            yield process
        finally:
            process.kill()


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def flat(text):
    """Without the line breaks and padding of a terminal."""
    return " ".join(str(text).split())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def refusal(suite, **options):
    """The message that a suite, or the text of a suite file, is refused with."""
    with pytest.raises(SuiteError) as caught:
        (bakeoff.load(write("bakeoff.yaml", suite)) if isinstance(suite, str) else suite).run(
            **options
        )
    return str(caught.value)


def run_file(text, **options):
    return bakeoff.load(write("bakeoff.yaml", text)).run(**options)


def only(items):
    [item] = items
    return item


def on_model(
    server, cases=({"q": "hi"},), prompt="{{ q }}", settings=None, protocol="openai-chat", **keys
):
    """A suite with one arm, `m@p`, on the stand-in server."""
    return Suite(
        cases=cases,
        providers={"lab": {"base_url": server.url, "protocol": protocol}},
        models={"m": {"model": "lab/small", **(settings or {})}},
        prompts={"p": prompt},
        **{"checks": [{"min_length": 0}], **keys},
    )


def marks_suite(arms, **keys):
    """`arms` maps a name to a string of marks for each case: 1 passes, 0 fails, E is an error."""

    def playing(marks):
        left = [iter(trials) for trials in marks]

        async def target(n: int):
            if (mark := next(left[n])) == "E":
                raise ConnectionError("overloaded")
            return mark

        return target

    first = next(iter(arms.values()))
    return Suite(
        arms={name: playing(marks) for name, marks in arms.items()},
        **{
            "cases": [{"id": f"c{n}", "n": n} for n in range(len(first))],
            "checks": [{"equals": "1"}],
            "trials": len(first[0]),
            **keys,
        },
    )
