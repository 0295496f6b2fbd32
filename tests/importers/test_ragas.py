"""Ragas experiments, opened as runs."""

import csv

import pytest

import bakeoff
from bakeoff import BakeoffError, Suite

from support.helpers import cli, cli_json, only, write

HEADER = "id,text,response,experiment_name,expected_labels,predicted_labels,expected_priority,predicted_priority,labels_score,priority_score"


def experiment(name, marks):
    """`marks` gives each id two letters, for labels and priority: `c` is correct."""
    rows = [HEADER]
    for case, (labels, priority) in marks.items():
        scores = ["correct" if mark == "c" else "incorrect" for mark in (labels, priority)]
        found = "P0" if priority == "c" else "P2"
        reply = f'"{{""priority"":\n""{found}""}}"'
        rows.append(f'{case},"Help, {case}",{reply},{name},A;B,A;B,P0,{found},{",".join(scores)}')
    return write(f"experiments/20260105-101500-{name}.csv", "\r\n".join(rows).encode())


def test_an_experiment_is_a_run_with_a_check_for_each_metric():
    run = bakeoff.open_run(experiment("v1", {10: "cc", 2: "ci", 1: "ii"}))
    arm = run.arms["v1"]
    assert (arm.passed, arm.failed, arm.cost_usd) == (1, 2, None)
    rates = {name: check.pass_rate for name, check in arm.checks.items()}
    assert rates == pytest.approx({"labels": 2 / 3, "priority": 1 / 3})
    assert [attempt.case for attempt in run.attempts] == ["1", "2", "10"]
    assert next(iter(run.attempts)).scores[1].reason == 'expected "P0", found "P2"'


def test_experiments_are_compared_by_id_whatever_the_order_of_their_rows():
    first = experiment("v1", {1: "cc", 2: "ci", 3: "cc"})
    second = experiment("v2", {3: "ic", 1: "cc", 2: "cc"})
    changes = cli_json("compare", first, second, "-o", "both.csv", code=1)["changes"]
    assert {each["case"]: each["kind"] for each in changes} == {"2": "fixed", "3": "broken"}
    with open("both.csv", encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == ["Help, 1", "Help, 2", "Help, 3"]
    assert "priority" in cli("compare", first, second, "--detailed", code=1).stdout


def test_an_experiment_is_compared_with_a_bakeoff_run_on_either_side(server):
    theirs = experiment("v1", {1: "cc", 2: "ci"})
    ours = Suite(
        cases=[{"id": 1, "reply": "P0"}, {"id": 2, "reply": "P0"}],
        providers={"lab": {"base_url": server.url}},
        models=["lab/small"],
        prompts={"p": "{{ reply }}"},
        checks=[{"name": "priority", "label": "P0"}],
    ).run()
    forwards, backwards = bakeoff.compare(theirs, ours), bakeoff.compare(ours, theirs)
    assert [(each.case, each.kind) for each in forwards.changes] == [("2", "fixed")]
    assert [(each.case, each.kind) for each in backwards.changes] == [("2", "broken")]
    assert (forwards.regressed, backwards.regressed) == (False, True)
    assert "The model changed" not in str(forwards)  # an experiment does not name its model


def test_two_experiments_of_one_name_and_differing_ids_are_both_kept():
    first = experiment("v1", {1: "cc", 2: "cc"}).rename("first.csv")
    comparison = bakeoff.compare(first, experiment("v1", {1: "cc", 3: "cc"}))
    assert {each.case: each.kind for each in comparison.changes} == {"2": "missing", "3": "added"}


def test_a_number_passes_at_a_half_and_a_metric_with_no_score_is_an_error():
    path = write("e.csv", "id,faithful_score\n1,0.5\n2,0.49\n3,\n4,NaN\n5, Pass\n")
    found = [attempt.status for attempt in bakeoff.open_run(path).attempts]
    assert found == ["pass", "fail", "error", "error", "pass"]


def test_an_experiment_saved_again_by_a_spreadsheet_reads_the_same():
    path = write("e.csv", "\ufeffMy run\r\n\r\nID;Tone Score\r\n1;0,75\r\n;\r\n".encode())
    assert only(bakeoff.open_run(path).attempts).score == 0.75


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a_score\n1,correct\n1,correct\n", 'e.csv:3: "1" is also the id on line 2'),
        ("id,a_score\n,correct\n", "e.csv:2: the id is empty"),
        ("id,a_score\n1,4\n", "e.csv:2: `a_score` must be"),
        ("id,a_score,text\n1,correct\n", "e.csv:2: this row has 2 fields"),
        ("id,a_score\n", "holds no results"),
        ("id,text,labels\n1,a,b\n", "not a Ragas experiment"),
        ("id,a_response,a_x_score,b_response,b_x_score\n1,,correct,,correct\n", "a comparison"),
        ("arm,case,trial,score\na,1,1,1\n", "Give the JSON file"),
    ],
)
def test_a_file_that_cannot_be_an_experiment_is_refused(text, message):
    with pytest.raises(BakeoffError) as caught:
        bakeoff.open_run(write("e.csv", text))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("ids", "cases"), [(["1.0", "10.0"], ["1", "10"]), (["1.0", "1.1"], ["1.0", "1.1"])]
)
def test_ids_that_became_floats_are_whole_numbers_again(ids, cases):
    run = bakeoff.open_run(experiment("v1", dict.fromkeys(ids, "cc")))
    assert [attempt.case for attempt in run.attempts] == cases
