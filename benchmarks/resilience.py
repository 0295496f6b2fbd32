"""How a run fares against an endpoint that fails, one that throttles, and a budget."""

import argparse
import json
import tempfile
from pathlib import Path

from job import write_job
from measuring import BAKEOFF, measure, serving

CALLS = 300

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--endpoint", type=Path, default=Path(__file__).with_name("endpoint.py"))
endpoint = parser.parse_args().endpoint


def run(server_flags, settings, *flags, calls=CALLS, code=0):
    with serving(endpoint, *server_flags.split()) as url, tempfile.TemporaryDirectory() as folder:
        write_job(folder, url, calls, **settings)
        used = measure([*BAKEOFF, "run", "--json", *flags], folder, code)
    return json.loads(used.output)["arms"][0], used.wall_seconds


print(f"{CALLS} cases at concurrency 64; times are of the whole command")
for fault in ("429", "500", "reset", "truncated", "html", "hang"):
    # Unless `retries` is set, a time-out gets only two, which one call in 125 would use up here.
    settings = {"timeout": 1, "retries": 6 if fault == "hang" else None}
    arm, seconds = run(f"--latency-ms 200 --fault-rate 0.2 --fault {fault}", settings)
    print(f"20% {fault:10} {arm['passed']} passed, {arm['retries']} retries, {seconds:.1f} s")

for calls, latency_ms in ((CALLS, 200), (CALLS, 500), (2000, 50)):
    arm, seconds = run(f"--latency-ms {latency_ms} --max-concurrent 8", {}, calls=calls)
    ratio = seconds / (calls / 8 * latency_ms / 1000)
    print(
        f"admits 8, {calls} calls of {latency_ms} ms: {arm['passed']} passed, "
        f"{arm['retries']} refused, {seconds:.1f} s, {ratio:.2f} times the ideal"
    )

for max_tokens in (None, 2, 1000):
    settings = {"max_tokens": max_tokens, "price": {"input": 100, "output": 1000}}
    arm, seconds = run("--latency-ms 50", settings, "--max-cost", "0.501", code=3)
    print(
        f"cap $0.501, max_tokens {max_tokens}: spent ${arm['cost_usd']:.4f} "
        f"at ${arm['cost_per_attempt_usd']:.4f} a call, {seconds:.1f} s"
    )
