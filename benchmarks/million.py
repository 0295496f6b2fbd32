"""Whether memory and the time for each attempt stay flat, from 100,000 attempts to 1,000,000."""

import argparse
import tempfile
from pathlib import Path

from job import PRICED_MODEL, openai_at, write_job
from measuring import BAKEOFF, measure, serving

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--arms", type=int, default=1, help="one arm has the most cases to remember")
parser.add_argument("--attempts", type=int, nargs="+", default=[100_000, 1_000_000])
options = parser.parse_args()

with serving(Path(__file__).with_name("endpoint.py")) as url:
    first = None
    for attempts in options.attempts:
        with tempfile.TemporaryDirectory() as folder:
            write_job(folder, url, attempts // options.arms, arms=options.arms, model=PRICED_MODEL)
            run = measure([*BAKEOFF, "run"], folder, variables=openai_at(url))
            first = first or (run.wall_seconds / attempts, run.cpu_seconds / attempts)
            wall, cpu = run.wall_seconds / attempts, run.cpu_seconds / attempts
            print(
                f"{attempts:9,} attempts: {run.peak_mb:4.0f} MB; each took {wall * 1e6:.0f} µs "
                f"(x{wall / first[0]:.2f}) and {cpu * 1e6:.0f} µs of CPU (x{cpu / first[1]:.2f})",
                flush=True,
            )
            for name in ("results.jsonl", "results.csv"):
                export = measure([*BAKEOFF, "report", "-o", name], folder)
                print(f"{name:>18}: {export.peak_mb:4.0f} MB, {export.wall_seconds:.0f} s")
