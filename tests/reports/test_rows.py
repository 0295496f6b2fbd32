"""Results as rows, for a data frame or a spreadsheet."""

import csv

import pytest

from bakeoff import Case, Outcome, Suite, history, open_run

from support.helpers import marks_suite, only


def echo(cases, **keys):
    arms = {"a": lambda case: "x", "b": lambda case: "y"}
    return Suite(cases=cases, **{"arms": arms, "checks": [{"equals": "x"}], **keys})


def test_each_row_carries_its_own_cases_values_after_the_released_columns():
    cases = [
        Case({"q": "=1+1", "status": "open"}, id="one"),
        Case({"q": "only b", "files": ["a", "b"]}, id="two", arms=["b"]),
        Case({"q": "last"}, id="three"),
    ]
    run = echo(cases, trials=2).run()
    rows = run.rows()
    assert list(rows[0])[-4:] == ["equals.reason", "values.q", "values.status", "values.files"]
    questions = {case.id: case["q"] for case in cases}
    assert len(rows) == 10 and all(row["values.q"] == questions[row["case"]] for row in rows)
    assert (rows[0]["status"], rows[0]["values.status"]) == ("pass", "open")
    assert {row["values.files"] for row in rows} == {None, '["a", "b"]'}
    assert open_run(only(run.save("results.json"))).rows() == rows
    with only(run.save("results.csv")).open(newline="", encoding="utf-8") as file:
        assert next(csv.DictReader(file))["values.q"] == "'=1+1"


def test_a_long_whole_number_is_not_rounded():
    rows = echo([{"account": 2**60 + 1}, {"account": 0.5}]).run().rows()
    assert [row["values.account"] for row in rows[:2]] == [str(2**60 + 1), "0.5"]


def test_values_never_take_a_checks_column():
    row = echo([{"score": "mine"}], checks=[{"equals": "x", "name": "values"}]).run().rows()[0]
    assert (row["values.score"], row["case.values.score"]) == (1, "mine")


def test_cases_that_each_name_their_own_value_do_not_widen_the_sheet_for_ever():
    rows = echo([{"id": f"c{n}", f"v{n}": n} for n in range(250)]).run(arms=["a"]).rows()
    assert sum(name.startswith("values.") for name in rows[0]) == 200
    assert rows[-1]["other_values"] == '{"v249": 249}'


def test_a_row_for_each_arm():
    arms = {"a": lambda q: Outcome(q, cost_usd=0.25, latency_ms=40), "b": lambda q: "no"}
    measures = {"size": lambda output: len(output)}
    run = echo([{"q": "x"}, {"q": "yyy"}], arms=arms, measures=measures).run()
    a, b = run.arm_rows()
    assert (a["arm"], a["pass_rate"], a["passed"], a["equals.pass_rate"]) == ("a", 0.5, 1, 0.5)
    assert (a["pass_rate_low"], a["pass_rate_high"]) == pytest.approx((0.0945, 0.9055), abs=1e-4)
    assert (a["cost_usd"], a["latency_p50_ms"], a["measure.size"]) == (0.5, 40, 2)
    assert (b["arm"], b["pass_rate"], b["cost_usd"]) == ("b", 0, None)


def test_the_history_has_a_row_for_each_arm_of_each_run_newest_first():
    assert history() == []
    marks_suite({"a": "10", "b": "00"}).run(name="old")
    marks_suite({"a": "11"}).run(name="new")
    found = [(row["name"], row["arm"], row["pass_rate"]) for row in history()]
    assert found == [("new", "a", 1), ("old", "a", 0.5), ("old", "b", 0)]
