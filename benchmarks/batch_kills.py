"""A soak: a batched run is killed again and again, and must lose no answer and pay for none twice.

The suite has an arm at each of the three batch APIs, and a judge, so it takes two rounds. Each
kill comes a random moment after the stand-in gets a randomly chosen request, and the stand-in is
slow to say that it has created a batch, so that many kills fall between sending and hearing.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from measuring import BAKEOFF, measure

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.batch_vendor import MODELS, BatchVendor
from support.stand_in import StandIn

KILLS, CASES = int(sys.argv[1]) if sys.argv[1:] else 20, 100
ARMS = ("openai-responses", "anthropic", "gemini")
SUITE = {
    "cases": [{"id": f"c{n}", "n": n} for n in range(CASES)],
    "models": {name: MODELS[name] for name in ARMS},
    "prompts": {"p": "{{ n }}"},
    "checks": [{"judge": "Is even.", "model": MODELS["anthropic"]}],
}
rng, moments = random.Random(0), Counter()


def slowly(create):
    reply = create()
    time.sleep(0.2)
    return reply


def kill_once(vendor, folder, flags):
    """Return whether the run was killed before it ended."""
    requests = vendor.server.requests
    variables = {"BAKEOFF_HOME": f"{folder}/.bakeoff", "no_proxy": "127.0.0.1"}
    command, quiet = [*BAKEOFF, "run", *flags], subprocess.DEVNULL
    last = len(requests) + rng.randint(1, 6)
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=quiet, stderr=quiet
    ) as process:
        while len(requests) < last and process.poll() is None:
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.15))
        if process.poll() is not None:
            return False
        process.kill()
    is_create = requests[-1].method == "POST" and not requests[-1].path.endswith("/files")
    moments["before a batch's id arrived" if is_create else "at another moment"] += 1
    return True


def soak():
    """Kill one run until it ends or the kills are used up. Return its bill, and the true one."""
    with StandIn() as server, tempfile.TemporaryDirectory() as folder:
        vendor = BatchVendor(server).install()
        vendor.seconds, vendor.on_create = 0.5, slowly
        Path(folder, "bakeoff.yaml").write_text(json.dumps(SUITE))
        flags = ["--batch"]
        while moments.total() < KILLS and kill_once(vendor, folder, flags):
            flags = ["--resume"]
        results = json.loads(measure([*BAKEOFF, "report", "--json"], folder).output)
        if results["run"]["status"] != "complete":
            results = json.loads(measure([*BAKEOFF, "run", "--resume", "--json"], folder).output)
        vendor.end_all()
    assert [(arm["attempts"], arm["passed"]) for arm in results["arms"]] == [(CASES, CASES / 2)] * 3
    # The arms give the same answers, so the judge is asked once for all three.
    assert sum(vendor.sizes) == len(vendor.billed) == 4 * CASES, "a request was paid for twice"
    assert not vendor.live_calls
    answers, judge = (
        sum(arm[key] for arm in results["arms"]) for key in ("cost_usd", "judge_cost_usd")
    )
    return results["run"]["headline"]["spent_usd"], (answers + judge / 3) / 2


bills = []
while moments.total() < KILLS:
    bills.append(soak())
print(f"{KILLS} kills in {len(bills)} runs lost no answer and paid for no request twice.")
print("Killed", ", ".join(f"{moment}: {count}" for moment, count in moments.most_common()))
print(f"spent_usd was at least {min(told / true for told, true in bills):.1%} of the true bill.")
