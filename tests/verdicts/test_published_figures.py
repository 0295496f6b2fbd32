"""Recorded outputs of real models, scored with built-in checks, against their published totals."""

import csv
import os
from collections import defaultdict

import pytest

from bakeoff import Suite, checks, load
from bakeoff.analysis.stats.estimates import mean, pass_any

from support.helpers import PROJECT, marks_suite, public_data


def table(name):
    with public_data(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_gsm8k():
    published = {
        "6b_finetuning": 286,
        "6b_verification": 515,
        "175b_finetuning": 458,
        "175b_verification": 742,
    }
    run = Suite(
        cases=public_data("gsm8k/solutions.jsonl"),
        arms={name: {"recorded": f"{name}.solution"} for name in published},
        checks=[checks.number("{{ ground_truth }}", extract=r"(?s).*A:(.*)")],
    ).run()
    assert {name: (arm.passed, arm.errors) for name, arm in run.arms.items()} == {
        name: (correct, 0) for name, correct in published.items()
    }


@pytest.mark.slow
def test_big_bench_hard():
    rows = table("bbh/published.csv")
    assert len(rows) == 36
    options = {"direct": {}, "cot": {"extract": r"(?s).*the answer is(.*?)\.?\s*$"}}
    for row in rows:
        arm = row["arm"]
        check = checks.equals("{{ target }}", **options[arm])
        run = Suite(
            cases=public_data(f"bbh/{row['task']}.jsonl"),
            arms={arm: {"recorded": arm}},
            checks=[check],
        ).run()
        assert run.arms[arm].pass_rate * 100 == pytest.approx(float(row["published_accuracy"])), row


def test_tau_bench():
    rewards = defaultdict(str)
    for row in table("tau_bench/gpt-4o-airline.csv"):
        rewards[row["task_id"]] += row["reward"]
    arm = marks_suite({"gpt-4o": list(rewards.values())}).run().arms["gpt-4o"]
    assert [round(rate, 3) for rate in arm.pass_all_k.values()] == [0.420, 0.273, 0.220, 0.200]


@pytest.mark.slow
def test_cruxeval():
    rows = table("cruxeval/published.csv")
    assert len(rows) == 103
    samples = {
        key: table(f"cruxeval/{key[0]}_t{key[1]}_samples.csv")
        for key in {(r["task"], r["temperature"]) for r in rows}
    }
    for row in rows:
        cells = [case[row["model"]] for case in samples[row["task"], row["temperature"]]]
        rate = mean([pass_any(cell.count("1"), len(cell), int(row["k"])) for cell in cells])
        assert rate * 100 == pytest.approx(float(row["pass_at_k"])), row
    whole_run = marks_suite({"a": [case["gpt-4-0613"] for case in samples["output", "0.8"]]}).run()
    assert round(whole_run.arms["a"].pass_any_k[5] * 100, 1) == 73.0


def test_the_triage_example_runs_on_the_ragas_tickets(server):
    os.environ |= {"OPENAI_API_KEY": "not-a-real-key", "OPENAI_BASE_URL": server.url}
    server.script('{"labels": ["refundcancel", "Billing"], "priority": "P1"}')
    run = load(PROJECT / "examples" / "triage").run(
        cases=public_data("support_triage/support_triage.csv")
    )
    arm = run.arms["luna@v2"]
    assert (arm.cases, arm.checks["priority"].pass_rate) == (20, 11 / 20)
    billing = arm.checks["labels"].classification.labels["Billing"]
    assert (billing.true_positives, billing.false_positives) == (8, 12)
