"""A soak: runs are killed at random moments, and each must resume to the right totals."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from job import write_job
from measuring import BAKEOFF, measure

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.stand_in import StandIn

RUNS, CASES = int(sys.argv[1]) if sys.argv[1:] else 50, 600
COST = (10 * 100 + 5 * 1000) / 1e6  # of a call, by the stand-in's usage and the price below


def echo(request):
    time.sleep(0.03)
    return request.prompt.rpartition("ECHO: ")[2]


def start(folder, *flags):
    variables = os.environ | {"BAKEOFF_HOME": f"{folder}/.bakeoff", "no_proxy": "127.0.0.1"}
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        [*BAKEOFF, "run", *flags], cwd=folder, env=variables, stdout=quiet, stderr=quiet
    )


def stored(folder):
    """The status of the run, if there is one yet, and the cases that it has kept."""
    try:
        with closing(sqlite3.connect(f"{folder}/.bakeoff/bakeoff.db")) as store:
            [status] = store.execute("select cast(record as text) from runs").fetchone()
            kept = {case for [case] in store.execute("select position from attempts")}
            return json.loads(status)["status"], kept
    except (sqlite3.OperationalError, TypeError):
        return None, set()


def kill_and_resume(server, folder, after_calls, delay):
    """Where the kill found the run, and how many calls were then made a second time."""
    server.requests.clear()
    with start(folder) as process:
        while len(server.requests) < after_calls and process.poll() is None:
            time.sleep(0.002)
        time.sleep(delay)
        process.kill()
    status, kept = stored(folder)
    time.sleep(0.1)  # for what was already on its way to the server
    before = len(server.requests)
    command = {None: ["run"], "complete": ["report"]}.get(status, ["run", "--resume"])
    results = json.loads(measure([*BAKEOFF, *command, "--json"], folder).output)
    asked = [int(each.prompt.split()[-1]) for each in server.requests[before:]]
    [arm] = results["arms"]
    assert (arm["attempts"], arm["passed"]) == (CASES, CASES), arm
    assert abs(arm["cost_usd"] - CASES * COST) < 1e-9, arm
    assert len(asked) == len(set(asked)) and not kept & set(asked), "a stored call was paid twice"
    moment = {None: "before the run was stored", "complete": "after it ended"}.get(status)
    return moment or "during the run", len(server.requests) - CASES


with StandIn() as server:
    server.answer = echo
    rng, moments, repeated = random.Random(0), Counter(), []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as folder:
            write_job(folder, server.url, CASES, price={"input": 100, "output": 1000})
            # Below zero is during start-up.
            after_calls, delay = rng.randint(-CASES // 10, CASES), rng.uniform(0, 0.1)
            delay += rng.uniform(0, 0.4) * (after_calls < 0)
            moment, again = kill_and_resume(server, folder, after_calls, delay)
            moments[moment] += 1
            repeated.append(again)
print(f"{RUNS} runs of {CASES} calls resumed to the right totals, with no stored call paid twice.")
print("Killed", ", ".join(f"{moment}: {count}" for moment, count in moments.most_common()))
print(f"Calls in flight or not yet stored, and so made again: at most {max(repeated)} in a run.")
