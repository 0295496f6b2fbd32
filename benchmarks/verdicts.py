"""Whether the verdicts can be trusted: bakeoff's own analysis, on runs drawn from known truths.

    python benchmarks/verdicts.py [--only PART] [--scale 0.1] [SAMPLES.csv ...]

A samples file has an `id` column and, for each model, a cell of ten pass (1) or fail (0) marks.
Each cell's share of passes is taken as that case's true pass probability. With no file, the
probabilities are made up. Graded scores and costs are always made up, around those probabilities.
"""

import argparse
import asyncio
import csv
import random
from collections import Counter
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

from bakeoff.analysis.diff import Diff
from bakeoff.analysis.pairing import finding
from bakeoff.analysis.regression import Regressions
from bakeoff.analysis.summary import Summary
from bakeoff.core.attempt import Attempt
from bakeoff.core.gate import Gate
from bakeoff.core.metric import COST, PASS_RATE, SCORE
from bakeoff.core.run import ArmRecord, CaseRecord, RunRecord
from bakeoff.engine.confirmation import confirm

METRICS = PASS_RATE, SCORE, COST
rng = random.Random(0)


def read_models(path):
    with Path(path).open() as file:
        _, *columns = zip(*list(csv.reader(file))[1:], strict=True)
    return [
        [cell.count("1") / 10 for cell in cells] for cells in columns if {*map(len, cells)} == {10}
    ]


def made_up_models():
    return [[round(rng.betavariate(0.02 * n, 0.15), 1) for _ in range(800)] for n in range(2, 22)]


def plain(arm, case, trial, chance):
    passed = rng.random() < chance
    return Attempt(
        arm=arm, case=str(case), trial=trial, status="pass" if passed else "fail", score=passed
    )


def graded(arm, case, trial, chance):
    """An attempt that also has a five-point score, and a cost with a long tail."""
    status = "pass" if rng.random() < chance else "fail"
    score = sum(rng.random() < 0.15 + 0.8 * chance for _ in range(4)) / 4
    cost = 0.001 * rng.lognormvariate(1 - chance, 1)
    return Attempt(
        arm=arm, case=str(case), trial=trial, status=status, score=score, output="", cost_usd=cost
    )


def simulated_run(arms, trials, attempt=plain, reference=None):
    """`arms` gives each arm's pass probability on each case."""
    record = RunRecord(
        id="", name="", suite="", started_at="", checks={"check": "python"}, planned_attempts=0,
        arms=tuple(map(ArmRecord, arms)), trials=trials, gate=Gate(), reference_arm=reference,
    )  # fmt: skip
    attempts = [
        attempt(arm, case, trial, chance)
        for arm, chances in arms.items()
        for case, chance in enumerate(chances)
        for trial in range(1, trials + 1)
    ]
    cases = [CaseRecord(str(n), (), {}) for n in range(len(next(iter(arms.values()))))]
    return Summary(
        SimpleNamespace(
            record=record, attempts=lambda: attempts, cases=lambda: cases, left_out_ids=set
        )
    )


def show(*cells):
    print(
        *(f"{cell:12.2%}" if type(cell) is float else f"{cell:>12}" for cell in cells), flush=True
    )


def ranges(models, scale):
    """How often a 95% range holds the truth."""
    show("cases", "trials", "pass rate", "difference")
    rows, draws = [], round(300 * scale)
    for cases, trials in [(n, k) for n in (10, 50, 200) for k in (1, 3, 10)]:
        rates = gaps = 0
        for _ in range(draws):
            one, other = rng.sample(models, 2)
            chosen = rng.choices(range(len(one)), k=cases)
            arms = {"a": [one[n] for n in chosen], "b": [other[n] for n in chosen]}
            run = simulated_run(arms, trials, reference="a")
            low, high = run.arms["a"].interval
            rates += low <= fmean(one) <= high
            low, high = run.comparisons[0].interval
            gaps += low <= fmean(other) - fmean(one) <= high
        rows.append((rates / draws, gaps / draws))
        show(cases, trials, *rows[-1])
    show("mean", "", *map(fmean, zip(*rows, strict=True)))


def over_cases(test):
    return test.verdict != "unclear"


def on_these_cases(test):
    return test.on_these_cases.verdict != "unclear"


def by_either(test):
    return finding(test) != "unclear"


def false_verdicts(models, arms, cases, trials, draws, *claims):
    """For each claim and metric, the share of runs of identical arms in which it is made."""
    counts = Counter()
    for _ in range(draws):
        chances = rng.sample(rng.choice(models), cases)
        run = simulated_run({str(n): chances for n in range(arms)}, trials, graded)
        for metric in METRICS:
            tests = run.decide_on(metric).comparisons
            counts.update((claim, metric) for claim in claims if any(map(claim, tests)))
    return [counts[claim, metric] / draws for claim in claims for metric in METRICS]


def equal_arms(models, scale):
    """How often some arm is called worse among identical ones, on 200 cases."""
    show("arms", "runs", *(metric.name for metric in METRICS))
    for arms, runs in ((2, 10_000), (6, 600), (12, 300)):
        draws = round(runs * scale)
        show(arms, draws, *false_verdicts(models, arms, 200, 1, draws, over_cases))


def few_cases(models, scale):
    """The same with ten trials: by the narrower test, and then by either test."""
    show("arms", "cases", "runs", *(metric.name for metric in METRICS * 2))
    for arms, runs in ((2, 3000), (6, 400), (12, 200)):
        for cases in (1, 3, 10):
            draws = round(runs * scale)
            found = false_verdicts(models, arms, cases, 10, draws, on_these_cases, by_either)
            show(arms, cases, draws, *found)


async def gated(baseline, chances, trials):
    """A live build's report against the baseline."""

    async def try_again(suspect, trial):
        calls.append(trial)
        return plain("a", suspect.case, trial, chances[int(suspect.case)])

    calls, run = [], simulated_run({"a": chances}, trials).snapshot
    regressions = Regressions(Diff(baseline, run, 0), exact_arms=[])
    return regressions.report(await confirm(regressions, try_again), len(calls))


async def builds_against_five_trials(models, cases, trials, builds):
    counts = Counter()
    for number in range(builds // 4):
        chances = rng.sample(models[number % len(models)], cases)
        baseline = simulated_run({"a": chances}, 5).snapshot
        for _ in range(4):
            report = await gated(baseline, chances, trials)
            counts["confirmed"] += any(each.is_regression for each in report.changes)
            counts["failed"] += bool(report.failures)
            counts["calls"] += report.further_calls
        results = baseline.arms["a"].results
        if protected := [case for case in results if results[case].overall.always_passes]:
            case = rng.choice(protected)
            chances[int(case)] = 0.1
            changes = (await gated(baseline, chances, trials)).changes
            counts["caught"] += any(each.is_regression and each.case == case for each in changes)
            counts["broken"] += 1
    made = builds // 4 * 4
    unchanged = counts["confirmed"] / made, counts["failed"] / made
    return made, *unchanged, f"{counts['calls'] / made:.1f}", counts["caught"] / counts["broken"]


def gate(models, scale):
    """Unchanged builds that fail against a five-trial baseline, and breaks that are caught.

    A break is one protected case whose pass probability falls to 10%.
    """
    show("cases", "trials", "builds", "confirmed", "whole gate", "more calls", "caught")
    for cases, trials, builds in ((50, 1, 6000), (200, 1, 6000), (800, 1, 2000), (200, 5, 1200)):
        row = asyncio.run(builds_against_five_trials(models, cases, trials, round(builds * scale)))
        show(cases, trials, *row)


def plain_diff(models, scale):
    """Unchanged builds that a plain diff of two one-trial runs would fail."""
    show("cases", "builds", "failed")
    builds = round(300 * scale)
    for cases in (50, 200, 800):
        failed = 0
        for number in range(builds):
            chances = rng.sample(models[number % len(models)], cases)
            before, after = (simulated_run({"a": chances}, 1).snapshot for _ in range(2))
            failed += any(change.is_regression for change in Diff(before, after, 0).changes)
        show(cases, builds, failed / builds)


def main():
    parts = {part.__name__: part for part in (ranges, equal_arms, few_cases, gate, plain_diff)}
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of runs")
    arguments = parser.parse_args()
    sets = {path.name: read_models(path) for path in arguments.files}
    for name, models in (sets or {"made up": made_up_models()}).items():
        for part in [parts[arguments.only]] if arguments.only else parts.values():
            print(f"\n{name}, {len(models)} models. {part.__doc__.splitlines()[0]}")
            part(models, arguments.scale)


if __name__ == "__main__":
    main()
