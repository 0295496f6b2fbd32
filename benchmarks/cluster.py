"""A CPU-bound target on one Ray node and on two. Run it under .ci/offline."""

import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import BAKEOFF, measure

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.two_nodes import ADDRESS, head_node

CASES = 400
APP = """
import hashlib

def answer(n):
    digest = n.encode()
    for _ in range(400_000):
        digest = hashlib.md5(digest).digest()
    return digest.hex()
"""
SUITE = """
cases: cases.csv
arms: {app: {python: "app.py:answer"}}
checks: [{matches: "^[0-7]"}]
"""


def run(folder, *flags):
    seconds = measure([*BAKEOFF, "run", "-o", "out.jsonl", *flags], folder).wall_seconds
    attempts = map(json.loads, Path(folder, "out.jsonl").read_text().splitlines())
    return seconds, [(each["case"], each["output"], each["status"]) for each in attempts]


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "app.py").write_text(APP)
    Path(folder, "bakeoff.yaml").write_text(SUITE)
    Path(folder, "cases.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(CASES)))
    seconds, local = run(folder)
    print(f"{CASES} cases on {os.cpu_count()} cores\nlocal      {seconds:5.1f} s", flush=True)
    with head_node() as cluster:
        one, on_one = run(folder, "--ray", ADDRESS)
        cluster.add("second")
        two, on_two = run(folder, "--ray", ADDRESS)
print(f"one node   {one:5.1f} s\ntwo nodes  {two:5.1f} s, {one / two:.2f} times as fast")
print("The results are", "the same." if local == on_one == on_two else "DIFFERENT.")
