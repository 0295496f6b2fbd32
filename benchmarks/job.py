"""The job that the benchmarks share: distinct prompts, one model and one exact match."""

import csv
import json
from pathlib import Path

CONCURRENCY = 64
PRICED_MODEL = "openai/gpt-4o-mini"


def openai_at(url):
    """The variables that send the calls of `PRICED_MODEL`, and those of the peers, to `url`."""
    return {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}


def write_job(folder, url, count, arms=1, **settings):
    """`cases.csv`, and a bakeoff suite that fails unless every case passes."""
    with Path(folder, "cases.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "input", "target"])
        rows.writerows([n, f"Repeat this. ECHO: answer {n}", f"answer {n}"] for n in range(count))
    suite = {
        "cases": "cases.csv",
        "providers": {"lab": {"base_url": url}},
        "models": [{"model": "lab/small", **settings}],
        "prompts": {f"echo{n}": "." * n + "{{ input }}" for n in range(arms)},
        "checks": [{"equals": "{{ target }}"}],
        "concurrency": CONCURRENCY,
        "gate": {"min_pass_rate": 1},
    }
    Path(folder, "bakeoff.yaml").write_text(json.dumps(suite))
