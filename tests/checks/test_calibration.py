import csv
import json
import random
from pathlib import Path

import pytest

from bakeoff import Suite, SuiteError, UsageError, calibrate, checks

from support.helpers import cli, cli_json, flat, public_data, stats_reference, write


@pytest.mark.slow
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


def test_long_ids_that_start_alike_are_told_apart():
    rows = "".join(f"{'x' * 70}-{end},pass,fail\n" for end in ("first", "second"))
    report = flat(calibrate(write("a.csv", f"id,gold,said\n{rows}"), truth="gold", verdict="said"))
    assert "-first: labelled" in report and "-second: labelled" in report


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


@pytest.mark.slow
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
    written = cli(*command, "--sample", 10, "-o", "sample.csv")
    assert "Fill in its last column" in written.stderr and not written.stdout
    assert "Fill in the last column" in flat(cli(*command, "--labels", "sample.csv").stdout)
    header, *rows = Path("sample.csv").read_text().splitlines()
    assert (header, sum("bad" in row for row in rows), len(rows)) == (
        "id,question,output,drawn,human",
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


@pytest.mark.slow
def test_a_calibration_is_named_as_one_and_never_taken_for_the_baseline():
    suite = two_arms(checks=[checks.equals("yes", name="j"), checks.min_length(1)])
    whole = suite.run()
    calibrate(suite, check="j", truth="human", arms=["one"])
    assert "`calibrate` made this run" in flat(cli("report").stdout)
    history = flat(cli("history").stdout)
    assert "made by `calibrate`" in history and "checks changed" not in history
    assert f"from run {whole.name}." in cli("baseline", "-o", "baseline.json").stderr


def fill_in(path, label_of):
    """Label a sample as a person would, and return its rows."""
    with Path(path).open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        row[list(row)[-1]] = label_of(row)
    save_rows(path, rows)
    return rows


def save_rows(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def by_output(row):
    return "pass" if "good" in row["output"] else "fail"


def judged_by(outputs, ids=None, **judges):
    """Each judge passes the outputs that match its pattern."""
    return Suite(
        cases=[{"id": ids[n] if ids else n, "out": each} for n, each in enumerate(outputs)],
        arms={"a": {"recorded": "out"}},
        checks=[checks.matches(pattern, name=name) for name, pattern in judges.items()],
    )


FOUR_IN_FIVE = ["good"] * 160 + ["bad"] * 40


def test_labels_keep_the_weights_of_the_judge_that_drew_them():
    calibrate(judged_by(FOUR_IN_FIVE, j="good"), check="j").save_sample("l.csv", 40)
    rows = fill_in("l.csv", by_output)
    assert len({row["drawn"][11:] for row in rows}) == 40, "a code must not show the verdict"
    found = calibrate(judged_by(FOUR_IN_FIVE, j="."), check="j", labels="l.csv")
    assert found.agreement.corrected_pass_rate.value == pytest.approx(0.8)
    assert found.agreement.accuracy.value == pytest.approx(0.8)
    assert "today's verdicts" not in flat(found)

    save_rows("old.csv", [{"id": row["id"], "label": row["label"]} for row in rows])
    found = calibrate(judged_by(FOUR_IN_FIVE, j="good"), check="j", labels="old.csv")
    assert found.agreement.corrected_pass_rate.value == pytest.approx(0.8)
    assert "weighted by today's verdicts" in flat(found)

    save_rows("l.csv", [{**rows[0], "drawn": rows[0]["drawn"][:-2] + "aa"}])
    with pytest.raises(SuiteError, match=r"l.csv:2: its `drawn` has been edited"):
        calibrate(judged_by(FOUR_IN_FIVE, j="good"), check="j", labels="l.csv")


def test_a_second_sample_by_another_judge_adds_to_the_first():
    outputs = ["good x", "good y"] * 40 + ["bad x", "bad y"] * 5
    calibrate(judged_by(outputs, j="good"), check="j").save_sample("a.csv", 20)
    fill_in("a.csv", by_output)  # It has every bad answer.
    edited = judged_by(outputs, j="x")
    calibrate(edited, check="j", labels="a.csv").save_sample("b.csv", 20)
    fill_in("b.csv", by_output)
    both = calibrate(edited, check="j", labels=["a.csv", "b.csv"]).agreement
    assert (both.labelled, both.corrected_pass_rate.value) == (40, pytest.approx(80 / 90))
    # Alone, the second sample would make every answer look good.
    assert calibrate(edited, check="j", labels="b.csv").agreement.corrected_pass_rate.value is None


def test_the_corrected_range_covers_the_truth_after_the_judge_is_edited():
    chance, covered, errors = random.Random(1), 0, []
    for n in range(30):
        truths = [chance.random() < 0.8 for _ in range(150)]
        rows = [
            {"id": k, "old": t ^ (chance.random() < 0.1), "new": t ^ (chance.random() < 0.3)}
            for k, t in enumerate(truths)
        ]
        save_rows("v.csv", rows)
        calibrate("v.csv", verdict="old").save_sample(f"{n}.csv", 40)
        fill_in(f"{n}.csv", lambda row, truths=truths: truths[int(row["id"])])
        found = calibrate("v.csv", verdict="new", labels=f"{n}.csv").agreement.corrected_pass_rate
        covered += found.interval[0] <= sum(truths) / 150 <= found.interval[1]
        errors.append(found.value - sum(truths) / 150)
    assert covered >= 27 and abs(sum(errors) / 30) < 0.03


def test_every_label_file_counts_and_two_may_not_contradict():
    write("v.csv", "id,said\n1,pass\n2,fail\n3,pass\n")
    write("a.csv", "id,label\n1,pass\n")
    write("b.csv", "ID;Label\n2;FAIL\n1;yes\n")
    flags = "calibrate", "v.csv", "--verdict", "said", "--labels", "a.csv", "--labels", "b.csv"
    assert cli_json(*flags)["labelled"] == 2
    write("b.csv", "id,label\n1,fail\n")
    with pytest.raises(UsageError, match=r"labelled pass at a.csv:2 and fail at b.csv:2"):
        calibrate("v.csv", verdict="said", labels=["a.csv", "b.csv"])


def test_a_sample_is_read_back_whatever_its_ids_and_outputs_start_with():
    ids = ["-a", "=b", "@c", "+d", "'e", "007", "-1"]
    suite = judged_by([f"- good {n}" for n in ids], ids, j="good")
    calibrate(suite, check="j").save_sample("l.csv", 7)
    rows = fill_in("l.csv", by_output)
    as_excel_saves_it = [{**row, "id": row["id"].lstrip("0"), "output": "#NAME?"} for row in rows]
    save_rows("l.csv", as_excel_saves_it)
    assert calibrate(suite, check="j", labels="l.csv").agreement.labelled == 7


def save_labels(rows, **shared):
    return write("labels.jsonl", "\n".join(json.dumps(shared | row) for row in rows))


def test_labels_from_the_report_name_their_arms_and_trials():
    rows = [
        {"id": "0", "arm": "one", "trial": 2, "output": "yes", "label": "pass"},
        {"id": "0", "arm": "two", "trial": 1, "output": "no", "label": "pass", "note": "Fine too."},
        {"id": "1", "arm": "two", "trial": 1, "output": "no", "label": "fail"},
    ]
    found = calibrate(two_arms(), check="j", labels=save_labels(rows, drawn="random"))
    assert (found.agreement.labelled, found.agreement.accuracy.value) == (3, pytest.approx(2 / 3))
    assert "0 (two): labelled pass (Fine too.), judged fail" in flat(found)
    assert found.agreement.corrected_pass_rate.value is None
    one_arm = calibrate(two_arms(), check="j", labels="labels.jsonl", arms=["two"]).agreement
    assert (one_arm.labelled, one_arm.corrected_pass_rate.value) == (2, 0.5)
    picked = calibrate(two_arms(), check="j", labels=save_labels(rows[1:], drawn="chosen"))
    assert picked.agreement.corrected_pass_rate.value is None and "were picked" in flat(picked)


def test_a_label_of_a_pair_may_have_the_arms_either_way_round(server):
    server.answer = lambda request: json.dumps(
        {
            "reason": "r",
            "winner": "AB"[request.prompt.index("\nno") < request.prompt.index("\nyes")],
        }
    )
    rows = [
        {"id": 0, "arm_1": "two", "arm_2": "one", "output_1": "no", "output_2": "yes", "label": 2},
        {"id": 1, "arm_1": "one", "arm_2": "two", "output_1": "yes", "output_2": "no", "label": 1},
    ]
    suite = two_arms(
        providers={"lab": {"base_url": server.url}}, pairwise={"judge": "Better?", "model": "lab/x"}
    )
    found = calibrate(suite, check="pairwise", labels=save_labels(rows, drawn="random")).agreement
    assert (found.labelled, found.accuracy.value) == (2, 1)


def test_a_judges_examples_are_left_out_of_its_calibration(server):
    server.answer = lambda request: json.dumps({"reason": "r", "score": 5})
    examples = [{"id": 0, "output": "a0", "label": "pass"}, {"output": "a1", "label": "pass"}]
    suite = Suite(
        cases=[{"id": n, "out": f"a{n}", "known": n < 3} for n in range(4)],
        arms={"a": {"recorded": "out"}},
        providers={"lab": {"base_url": server.url}},
        checks=[checks.judge("Is right.", model="lab/x", examples=examples)],
    )
    found = calibrate(suite, check="judge", truth="known").agreement
    assert (found.labelled, found.examples_left_out, found.accuracy.value) == (2, 2, 0.5)
    assert found.corrected_pass_rate.value == 0.75


def test_judges_are_compared_by_a_paired_test_on_one_set_of_answers():
    outputs = ["good"] * 20 + ["bad"] * 10 + ["bad but long"] * 8 + ["good but long"]
    calls = []
    suite = Suite(
        cases=[{"id": n, "text": each, "known": "good" in each} for n, each in enumerate(outputs)],
        arms={"a": lambda text: calls.append(text) or text},
        checks=[
            checks.matches("good|long", name="lax"),
            checks.matches("good", name="exact"),
            checks.matches("good$", name="strict"),
        ],
    )
    two = calibrate(suite, check=["lax", "exact"], truth="known")
    [comparison] = two.comparisons
    # They differ on 8 answers, all in favour of one: McNemar's exact p is 2 / 2**8.
    assert (comparison.better, comparison.p_value, len(calls)) == ("exact", 2 / 2**8, 39)
    assert comparison.difference == pytest.approx(-8 / 39)
    assert "exact agrees with the labels better than lax" in flat(two)
    three = calibrate(suite, check=["lax", "exact", "strict"], truth="known")
    assert [(each.better, each.p_value) for each in three.comparisons] == [
        ("exact", 3 * 2 / 2**8),
        (None, 2 * 20 / 2**9),
        (None, 1),
    ]


def test_a_sample_drawn_by_verdict_is_not_sure_of_the_verdict_that_it_saw_little_of():
    # Only `b` is right on the 20 answers that `a` failed. Of the 380 others, 20 are labelled.
    rows = [{"id": n, "a": n >= 20, "b": True} for n in range(400)]
    save_rows("v.csv", rows)
    calibrate("v.csv", verdict="a").save_sample("l.csv", 40)
    fill_in("l.csv", lambda row: "pass")
    [found] = calibrate("v.csv", verdict=["a", "b"], labels="l.csv").comparisons
    centre = 0.05 * -20 / 22
    deviation = (0.05**2 * (1 - (20 / 22) ** 2) / 22 + 0.95**2 * (2 / 22) / 22) ** 0.5
    assert (found.difference, found.better) == (pytest.approx(-0.05), None)
    assert found.interval[0] == pytest.approx(centre - 1.959964 * deviation)
