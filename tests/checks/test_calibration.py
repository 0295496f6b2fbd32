import csv
import json
from pathlib import Path

import pytest

from bakeoff import Suite, SuiteError, UsageError, calibrate, checks

from support.helpers import cli, cli_json, flat, public_data, stats_reference, write


def test_llmbar_is_reproduced():
    verdicts = public_data("llmbar/verdicts.csv")
    columns = {"truth": "gold", "verdict": "verdict_original", "swapped": "verdict_swapped"}
    for judge, published in {
        "GPT-4": (0.828, 0.657, 0.928),
        "ChatGPT": (0.406, -0.184, 0.659),
    }.items():
        found = calibrate(
            verdicts, where={"judge": judge, "prompt": "Vanilla"}, **columns
        ).agreement
        assert (
            tuple(
                round(each, 3)
                for each in (found.accuracy.value, found.kappa, found.order.consistency)
            )
            == published
        )
    with public_data("llmbar/published.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["kappa_between_orders"]]
    assert len(rows) == 40
    for row in rows:
        where = {key: row[key] for key in ("subset", "judge", "prompt")}
        found = calibrate(verdicts, where=where, **columns).agreement
        shares = (
            found.accuracy.value,
            found.accuracy_swapped.value,
            found.accuracy_in_both_orders.value,
            found.order.consistency,
        )
        counts = [
            int(row[key])
            for key in ("correct_original", "correct_swapped", "correct_both", "same_verdict")
        ]
        assert [round(share * int(row["n"])) for share in shares] == counts, row


def from_counts(counts, **options):
    """`counts` gives how many cases have each (label, verdict)."""
    rows = [f"{label},{verdict}\n" for (label, verdict), n in counts.items() for _ in range(n)]
    return calibrate(
        write("v.csv", "truth,said\n" + "".join(rows)), truth="truth", verdict="said", **options
    )


def test_the_reference_values_agree():
    checked = 0
    for case in stats_reference()["cases"]:
        given = case["input"]
        if case["method"] == "judge_agreement":
            found = from_counts(
                {(1, 1): given["tp"], (1, 0): given["fn"], (0, 1): given["fp"], (0, 0): given["tn"]}
            ).agreement
            values = {
                "accuracy": found.accuracy.value,
                "kappa": found.kappa,
                "tpr": found.true_positive_rate.value,
                "tnr": found.true_negative_rate.value,
            }
        elif case["method"] == "corrected_rate":
            counts = {}
            for said, (judged, labelled, passed) in enumerate(
                zip(given["judged"], given["labelled"], given["human_pass"], strict=True)
            ):
                counts |= {
                    (1, said): passed,
                    (0, said): labelled - passed,
                    ("", said): judged - labelled,
                }
            found = from_counts(counts).agreement.corrected_pass_rate
            values = {"rate": found.value, "low": found.interval[0], "high": found.interval[1]}
        elif case["method"] == "order_swap":
            where = {"judge": given["judge"], "prompt": given["prompt"]}
            found = calibrate(
                public_data(given["file"]),
                truth="gold",
                verdict="verdict_original",
                swapped="verdict_swapped",
                where=where,
            ).agreement.order
            values = {
                "n": found.pairs,
                "consistency": found.consistency,
                "first_position_rate": found.first_position_rate,
            }
        else:
            continue
        assert values.keys() == case["expected"].keys()
        for name, value in case["expected"].items():
            assert values[name] == (value and pytest.approx(value, rel=1e-7)), case["id"]
        checked += 1
    assert checked == 8


def test_a_judge_that_passes_everything_is_shown_up_despite_its_accuracy():
    found = from_counts({("Yes", "PASS"): 90, ("no", "true"): 10, ("no", ""): 3})
    agreement = found.agreement
    assert (
        agreement.accuracy.value,
        agreement.kappa,
        agreement.true_negative_rate.value,
        agreement.errors,
    ) == (0.9, 0, 0, 3)
    assert "Do not rely on it" in flat(found) and len(agreement.disagreements) == 10


def test_labels_drawn_by_verdict_are_weighted_back():
    counts = {(1, 1): 9, (0, 1): 1, ("", 1): 80, (1, 0): 5, (0, 0): 5}
    assert from_counts(counts).agreement.accuracy.value == 0.7
    weighted = from_counts(counts, stratified=True).agreement
    assert (weighted.accuracy.value, weighted.accuracy.interval) == (pytest.approx(0.86), None)
    assert from_counts({(1, 1): 5, ("", 0): 5}).agreement.corrected_pass_rate.value is None


def test_a_sample_is_written_blind_and_read_back(server):
    server.answer = lambda request: json.dumps(
        {"reason": "r", "score": 1 if "bad" in request.prompt else 5}
    )
    write(
        "cases.csv",
        "id,question,out\n"
        + "".join(f"{n},q{n},{'bad' if n < 10 else 'good'}\n" for n in range(50)),
    )
    write(
        "bakeoff.yaml",
        f"cases: cases.csv\narms: {{a: {{recorded: out}}}}\nproviders: {{lab: {{base_url: '{server.url}'}}}}\nchecks: [{{judge: relevance, model: lab/x}}]",
    )
    command = "calibrate", "--check", "judge", "--truth", "human"
    assert "No judged case has a label" in cli(*command, "--sample", 10, "-o", "sample.csv").stdout
    header, *rows = Path("sample.csv").read_text().splitlines()
    assert (header, sum("bad" in row for row in rows), len(rows)) == (
        "id,question,output,human",
        5,
        10,
    )
    write(
        "sample.csv",
        "\n".join([header, *(row + ("fail" if "bad" in row else "pass") for row in rows)]),
    )
    found = cli_json(*command, "--labels", "sample.csv")
    assert (
        found["labelled"],
        found["kappa"],
        found["corrected_pass_rate"]["value"],
        len(server.requests),
    ) == (10, 1, 0.8, 50)
    assert "must be a new" in cli(*command, "--sample", 10, "-o", "sample.csv", code=2).stderr


@pytest.mark.parametrize("reference", ["one", "two"])
def test_a_pairwise_judge_is_calibrated_in_both_orders(server, reference):
    server.answer = lambda request: json.dumps(
        {
            "reason": "r",
            "winner": "A" if request.prompt.index("GOOD") < request.prompt.index("POOR") else "B",
        }
    )
    cases = [
        {"id": 1, "one": "GOOD", "two": "POOR", "best": 1},
        {"id": 2, "one": "POOR", "two": "GOOD", "best": 1},
    ]
    suite = Suite(
        cases=cases,
        arms={name: {"recorded": name} for name in ("one", "two")},
        providers={"lab": {"base_url": server.url}},
        pairwise={"judge": "Better?", "model": "lab/x"},
        reference_arm=reference,
    )
    found = calibrate(suite, check="pairwise", truth="best").agreement
    assert [(each.case, each.verdict) for each in found.disagreements] == [("2", "2")]
    assert (found.order.consistency, found.order.first_position_rate) == (1, 0.5)
    assert not any("best" in request.prompt for request in server.requests)


def test_mistakes_are_refused_before_any_call():
    calls = []
    arms = {"a": lambda: calls.append(1), "b": lambda: calls.append(1)}
    suite = Suite(cases=[{"truth": "maybe"}], arms=arms, checks=[checks.equals("x")])
    with pytest.raises(UsageError, match="Did you mean `equals`"):
        calibrate(suite, check="equal", truth="truth")
    with pytest.raises(UsageError, match="choose 1 with --arm"):
        calibrate(suite, check="equals", truth="truth")
    with pytest.raises(SuiteError, match='"maybe" is no label'):
        calibrate(suite, check="equals", truth="truth", arms=["a"])
    with pytest.raises(SuiteError, match="Did you mean `said`"):
        calibrate(write("v.csv", "truth,said\n1,1\n"), truth="truth", verdict="sayd")
    assert not calls


def two_arms(**keys):
    return Suite(
        cases=[{"id": n, "one": "yes", "two": "no", "human": ""} for n in range(4)],
        arms={name: {"recorded": name} for name in ("one", "two")},
        **{"checks": [checks.equals("yes", name="j")], **keys},
    )


def test_labels_are_refused_for_other_outputs_than_were_sampled():
    calibrate(two_arms(), check="j", truth="human", arms=["one"]).save_sample("l.csv", 4)
    write("l.csv", Path("l.csv").read_text("utf-8-sig").replace(",\n", ",pass\n"))
    given = {"check": "j", "truth": "human", "labels": "l.csv"}
    assert calibrate(two_arms(), arms=["one"], **given).agreement.accuracy.value == 1
    with pytest.raises(UsageError, match="labels another output"):
        calibrate(two_arms(), arms=["two"], **given)


def test_calibrating_runs_only_its_check_and_saves_nothing():
    suite = two_arms(checks=[checks.equals("yes", name="j"), lambda output: 1 / 0], save="out.csv")
    assert calibrate(suite, check="j", truth="human", arms=["one"]).run.status == "complete"
    assert not Path("out.csv").exists()
    with pytest.raises(UsageError, match="Did you mean `human`"):
        calibrate(suite, check="j", truth="humn", arms=["one"])
