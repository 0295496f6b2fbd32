"""How much `improve` really gains, and how much it shows, in a world where the truth is known.

    python benchmarks/improving.py [--gepa PYTHON] [--seeds 100] [--first-seed 0]

The world, a task model and a writer that are both simulated, is `../shared/bench/prompt_world.py`.
`--gepa` names a Python that has the `gepa` package, which is then run on the same seeds.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean, stdev

from bakeoff import Suite

PROJECT = Path(__file__).absolute().parents[1]
BENCH = PROJECT.parent / "shared" / "bench"

# Each is a name, the world's settings, and the budgets of task calls.
WORLDS = {
    "usual": ({}, [300, 600, 1500]),
    "no-better-prompt": ({"null": True}, [300, 600, 1500]),
    "no-better-prompt-and-noisy": ({"null": True, "churn": 1}, [300]),
    "weak-writer": ({"skill": 0.2}, [600]),
    "three-edits": ({"edits": 3}, [600]),
    "noisy": ({"churn": 0.4}, [600]),
}


class Simulated:
    """A provider whose models are the world's `task` and `writer`."""

    def __init__(self, world):
        self.world = world

    async def complete(self, request):
        text = "\n".join(message.content for message in request.messages)
        return self.world.complete(request.model, text)


def improve_once(simulation, settings, seed, budget):
    """Return the true gain, the gain shown, the verdict, and the calls to each model."""
    world = simulation.World(seed, **settings)
    suite = Suite(
        cases=world.cases(),
        providers={"world": Simulated(world)},
        models=["world/task"],
        prompts={"route": {"system": simulation.PROMPT, "template": "{{ text }}"}},
        checks=[{"label": "{{ queue }}"}],
    )
    with tempfile.TemporaryDirectory() as os.environ["BAKEOFF_HOME"]:
        found = suite.improve(writer="world/writer", max_calls=budget, seed=seed, cache=False)
    assert not found.problems and world.calls["task"] <= budget
    true = world.accuracy(found.prompt) - world.accuracy(simulation.PROMPT)
    shown = found.test.difference or 0
    return 100 * true, 100 * shown, found.test.verdict, world.calls["task"], world.calls["writer"]


def measure_bakeoff(simulation, settings, budget, seeds):
    rows = [improve_once(simulation, settings, seed, budget) for seed in seeds]
    true, shown, verdicts, task, writer = zip(*rows, strict=True)
    print(
        f"bakeoff {budget:15}  true {fmean(true):5.1f} ±{stdev(true) / len(rows) ** 0.5:.1f}"
        f"  reported {fmean(shown):5.1f}  claims {verdicts.count('better') / len(rows):6.1%}"
        f"  worse {fmean(gain < -1e-9 for gain in true):4.0%}"
        f"  task {fmean(task):5.0f} (max {max(task)})  writer {fmean(writer):4.0f}",
        flush=True,
    )


def measure_gepa(python, settings, budget, seeds):
    """Run GEPA with 15 validation cases, its best setting here, with no network."""
    others = {name: value for name, value in settings.items() if name != "null"}
    command = [PROJECT / ".ci" / "offline", python, "-B", BENCH / "gepa_on_world.py", "val15"]
    command += ["--direct", "--seeds", len(seeds), "--first-seed", seeds[0], "--budgets", budget]
    command += [
        "--modes",
        "null" if settings.get("null") else "real",
        "--world",
        json.dumps(others),
    ]
    subprocess.run(list(map(str, command)), check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS), help=", ".join(WORLDS))
    parser.add_argument("--gepa", metavar="PYTHON")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    if not (BENCH / "prompt_world.py").exists():
        sys.exit("The simulated world is not in ../shared/bench.")
    sys.dont_write_bytecode = True
    sys.path.append(str(BENCH))
    simulation = importlib.import_module("prompt_world")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for name in options.worlds:
        settings, budgets = WORLDS[name]
        print(f"World: {name}", flush=True)
        for budget in budgets:
            measure_bakeoff(simulation, settings, budget, seeds)
            if options.gepa:
                measure_gepa(options.gepa, settings, budget, seeds)


if __name__ == "__main__":
    main()
