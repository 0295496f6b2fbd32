"""The same job in bakeoff, in a bare loop and in each peer that is installed, turn by turn."""

import argparse
import math
import os
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from job import CONCURRENCY, PRICED_MODEL, openai_at, write_job
from measuring import BAKEOFF, measure, serving

HERE = Path(__file__).resolve().parent
PYTHON_PEERS = ("ragas", "pydantic-evals", "inspect", "deepeval")
MOST_CPU_SECONDS = 200


class Tool(NamedTuple):
    name: str
    command: Sequence
    is_peer: bool = False
    has_cache: bool = False
    model: str = "lab/small"


class Job(NamedTuple):
    calls: int
    latency_ms: int = 0
    is_warm: bool = False


JOBS = {
    "10000": Job(10_000),
    "slow": Job(1000, latency_ms=200),
    "warm": Job(1000, is_warm=True),
    "--version": Job(0),
    "--help": Job(0),
}


def tools(peers):
    yield Tool("bakeoff", [*BAKEOFF, "run"], has_cache=True, model=PRICED_MODEL)
    yield Tool("bakeoff, no price", [*BAKEOFF, "run"], has_cache=True)
    yield Tool("bare loop", [sys.executable, HERE / "bare_loop.py"])
    if peers and (peers / "promptfoo").exists():
        flags = f"eval -j {CONCURRENCY} --no-table --no-progress-bar".split()
        yield Tool("promptfoo", ["promptfoo", *flags], is_peer=True, has_cache=True)
    for name in PYTHON_PEERS if peers else ():
        if (python := peers / name / "bin/python").exists():
            yield Tool(name, [python, HERE / f"peers/{name.replace('-', '_')}_job.py"], True)


def run_once(tool, name, url):
    job = JOBS[name]
    with tempfile.TemporaryDirectory() as folder:
        write_job(folder, url, job.calls, model=tool.model)
        shutil.copy(HERE / "peers/promptfooconfig.yaml", folder)
        variables = {
            "HOME": folder,
            **openai_at(url),
            "RAGAS_DO_NOT_TRACK": "true",
            "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
        }
        program = ["promptfoo"] if tool.name == "promptfoo" else BAKEOFF
        command = tool.command if job.calls else [*program, name]
        if job.is_warm:
            measure(command, folder, variables=variables)
        elif tool.name == "promptfoo":  # it makes its database once for each user
            measure([*program, "--version"], folder, variables=variables)
        used = measure(command, folder, variables=variables, most_cpu_seconds=MOST_CPU_SECONDS)
    is_right = re.search(rf"\b{job.calls}( passed|/{job.calls})", used.output.replace(",", ""))
    if job.calls and not is_right and not used.was_stopped:
        sys.exit(f"{tool.name} did not pass every case:\n{used.output}")
    return used


def takes_part(tool, job):
    if not job.calls:
        return tool.name in ("bakeoff", "promptfoo")
    return tool.has_cache or not job.is_warm


def show(name, rounds):
    job = JOBS[name]
    ideal = math.ceil(job.calls / CONCURRENCY) * job.latency_ms / 1000
    size = f"{job.calls:,} calls of {job.latency_ms} ms{', warm cache' * job.is_warm}"
    print(f"\n{size if job.calls else name}")
    print(f"{'':18}   CPU s  bakeoff/this  this/bare (middle half)  wall s  /ideal     MB")
    for tool, used in rounds.items():
        wall = median(each.wall_seconds for each in used)
        print(
            f"{tool:18} {median(each.cpu_seconds for each in used):7.2f}",
            f"{median(cpu_ratios(rounds['bakeoff'], used)):13.3f}",
            f"{with_spread(cpu_ratios(used, rounds.get('bare loop', []))):>24}",
            f"{wall:7.2f}",
            f"{wall / ideal:7.2f}" if ideal else " " * 7,
            f"{max(each.peak_mb for each in used):6.0f}",
            "stopped unfinished" * used[0].was_stopped,
            flush=True,
        )


def cpu_ratios(these, those):
    """One ratio for each round that both had, since a shared machine's speed drifts."""
    return [a.cpu_seconds / b.cpu_seconds for a, b in zip(these, those, strict=False)]


def with_spread(ratios):
    if len(ratios) < 2:
        return "".join(f"{each:.2f}" for each in ratios)
    low, middle, high = quantiles(ratios)
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"


def go_offline(peers):
    """Start again with no network but loopback, and none of this machine's variables."""
    ci, promptfoo = HERE.parent / ".ci", peers / "promptfoo"
    wrapper = [ci / "with-promptfoo", promptfoo] if promptfoo.exists() else [ci / "offline"]
    os.execv(wrapper[0], [*wrapper, sys.executable, *sys.argv, "--offline"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the folder given to peers/install")
    parser.add_argument("--job", action="append", choices=JOBS, help="as in --job=--help")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--peer-rounds", type=int, default=3, help="for the jobs with calls")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peers and not options.offline:
        go_offline(options.peers)
    for name in options.job or JOBS:
        job, rounds = JOBS[name], defaultdict(list)
        with serving(HERE / "endpoint.py", f"--latency-ms={job.latency_ms}") as url:
            for turn in range(options.rounds):
                for tool in tools(options.peers and options.peers.absolute()):
                    is_resting = tool.is_peer and job.calls and turn >= options.peer_rounds
                    if takes_part(tool, job) and not is_resting:
                        rounds[tool.name].append(run_once(tool, name, url))
        show(name, rounds)


if __name__ == "__main__":
    main()
