"""The HTML report as a file. The other tests of this folder drive it in a browser."""

import base64
import csv
import hashlib
import html
import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bakeoff
from bakeoff import Suite
from bakeoff.reports.html import explorer
from bakeoff.reports.html.document import packed
from bakeoff.reports.html.plot import Scale

from support.helpers import cli, flat, marks_suite, only, write
from support.pages import page_of, priced, priced_run, records_of, unpacked, words_of

MARKUP = '</script><img src=x onerror="alert(1)">{{ 7*7 }}'


def test_the_verdict_comes_first_then_the_arms_in_order_and_the_front():
    run = priced_run(cheap=priced(8, 0.001), dear=priced(6, 0.02), top=priced(19, 0.01))
    page = page_of(run)
    assert re.search(
        r"Verdict top is the best: 95% of 20 cases .* 1 top 95% 76-99% \$10.00 100 ms reference "
        r"2 cheap 40% .* worse 3 dear 30% ",
        words_of(page),
    )
    assert set(re.findall(r'aria-label="(\w+: [^"]*\$[^"]*)"', page)) == {
        "top: 95% at $10.00, on the Pareto front",
        "cheap: 40% at $1.00, on the Pareto front",
        "dear: 30% at $20.00",
    }


def test_no_two_dots_have_the_same_label():
    long = "a-vendor/a-rather-long-model@"
    arms = {f"{long}terse": priced(19, 0.1), f"{long}kind": priced(10, 0.01), "c": priced(2, 0.001)}
    page = page_of(priced_run(**arms))
    assert set(re.findall(r'class="label [^"]*">([^<]*)', page)) == {"c"}


def test_a_plot_says_which_dots_are_hidden():
    run = priced_run(a=priced(19, 0), b=priced(19, 0), c=priced(19, 0), d=priced(5, 0.01))
    assert "attempts. Dot 1 hides 2, 3. The filled" in words_of(page_of(run))


def test_a_lead_that_may_be_chance_is_called_so_beside_the_headline():
    said = words_of(page_of(priced_run(a=priced(11, 0), b=priced(10, 0))))
    assert "(95% range 34-74%). Cannot be told from the best: b." in said


def test_errors_come_before_the_verdict_and_what_broke_right_after():
    marks_suite({"app": ["1", "1", "0", "1"]}).run().save_baseline("baseline.json")
    gate = {"baseline": "baseline.json", "confirm": False}
    said = words_of(page_of(marks_suite({"app": ["1", "0", "1", "E"]}, gate=gate).run()))
    order = ["incomplete", "1 of 4 attempts (25%) ended in an error", "Verdict"]
    places = [said.index(each) for each in [*order, "broken: c1", "fixed: c2"]]
    assert places == sorted(places)


def test_errors_that_the_gate_allows_still_show():
    run = marks_suite({"app": ["1", "E"]}, gate={"max_error_rate": 0.5}).run()
    assert "1 of 2 attempts (50%) ended in an error" in words_of(page_of(run))


@pytest.mark.slow
def test_with_no_check_nothing_is_said_to_pass():
    cases = [{"id": f"c{n}", "n": n, "tags": ["t"]} for n in range(2)]
    run = marks_suite({"a": ["11", "00"], "b": ["10", "01"]}, cases=cases, checks=[]).run()
    page = page_of(run)
    for said in (words_of(page), flat(str(run))):
        assert "None: the suite has no check" in said and re.search(
            r"Arm Answers (Errors )?a 4", said
        )
        assert "%" not in said and "pass" not in said.lower()
    cells = [cell for row in records_of(page, "row") for cell in row["cells"]]
    assert {each["status"] for each in cells + records_of(page, "reply")} == {"unchecked"}
    assert "100%" not in cli("history").stdout


def test_the_verdict_says_when_some_cases_passed_for_want_of_a_check():
    cases = [{"n": 0, "checks": [{"equals": "1"}]}, {"n": 1}, {"n": 2}]
    page = page_of(marks_suite({"app": ["1", "0", "0"]}, cases=cases, checks=[]).run())
    assert "Counted as passing, with no check: 2 cases." in words_of(page)
    statuses = [only(row["cells"])["status"] for row in records_of(page, "row")]
    assert statuses == ["pass", "unchecked", "unchecked"]


def test_a_race_shows_its_standings_and_no_interval():
    run = marks_suite({"good": ["1"] * 64, "bad": ["0"] * 64}).race()
    said = words_of(page := page_of(run))
    assert "good is within 2 points of the best" in said and "dropped" in said
    assert "95% range" not in said
    assert all(each["figure"].endswith("cases") for each in records_of(page, "column"))


def test_the_policy_allows_the_scripts_of_the_page_and_nothing_else():
    page = page_of(marks_suite({"app": ["1"]}).run())
    policy = html.unescape(re.search(r'Content-Security-Policy" content="([^"]*)"', page)[1])
    rules = {name: values for name, *values in map(str.split, policy.split(";"))}
    scripts = re.findall(r'(?s)<script type="module">(.*?)</script>', page)
    digests = [base64.b64encode(hashlib.sha256(each.encode()).digest()) for each in scripts]
    assert rules["script-src"] == [f"'sha256-{each.decode()}'" for each in digests]
    assert rules["default-src"] == ["'none'"] and rules["img-src"] == ["data:"]


def test_markup_stays_text_in_the_page_and_the_notebook():
    run = Suite(
        name=MARKUP,
        cases=[{"id": MARKUP, "tags": [MARKUP], "said": MARKUP}],
        arms={"app": {"recorded": "said"}},
        checks=[{"equals": "no"}],
    ).run(name="run")
    for page in (page_of(run), run._repr_html_()):
        assert "<img" not in page and MARKUP in words_of(page)
    assert records_of(page_of(run), "text") == [MARKUP]


def test_the_page_holds_no_key_and_no_path(tmp_path):
    os.environ["LAB_API_KEY"] = "sk-a-real-secret"

    def leaky(q):
        raise OSError(f"{tmp_path}/app.log: sk-a-real-secret")

    page = page_of(Suite(cases=[{"q": "hi"}], arms={"app": leaky}, checks=[{"equals": "1"}]).run())
    everything = page + json.dumps(records_of(page, "reply") + records_of(page, "text"))
    assert "app.log: [hidden]" in everything
    assert "a-real-secret" not in everything and str(tmp_path) not in everything


@pytest.mark.parametrize(("limit", "room"), [("MOST_ATTEMPTS", 3), ("MOST_BYTES", 1400)])
def test_a_run_too_large_keeps_its_figures_and_the_cases_that_matter(monkeypatch, limit, room):
    monkeypatch.setattr(explorer, limit, room)
    marks_suite({"app": list("1111101011")}).run().save_baseline("baseline.json")
    gate = {"baseline": "baseline.json", "confirm": False}
    page = page_of(marks_suite({"app": list("1111101110")}, gate=gate).run())
    rows = sorted(records_of(page, "row"), key=lambda row: row["place"])
    assert [row["id"] for row in rows] == ["c9", "c7", "c5"]
    assert {reply["case"] for reply in records_of(page, "reply")} == {"c9", "c7", "c5"}
    assert "app passes 80% of 10 cases" in words_of(page)
    assert "holds 3 of 10 cases, changes and failures first" in words_of(page)
    assert "It leaves out 7 cases with no failure." in words_of(page)


def test_a_long_reply_is_cut_and_says_so():
    suite = Suite(
        cases=[{"a": "x" * 50_007}], arms={"app": {"recorded": "a"}}, checks=[{"contains": "x"}]
    )
    page = page_of(suite.run())
    output = records_of(page, "text")[only(records_of(page, "reply"))["output"]]
    assert output == "x" * 50_000 + "\n[7 more characters left out]"


def test_a_comparison_takes_a_baseline_and_keeps_a_case_that_went_missing():
    marks_suite({"app": ["1", "1", "1"]}).run().save_baseline("old.json")
    page = page_of(bakeoff.compare("old.json", marks_suite({"app": ["1", "0"]}).run(name="new")))
    assert "new regressed against" in words_of(page)
    changes = {row["id"]: row.get("changes", []) for row in records_of(page, "row")}
    assert {case: [each["kind"] for each in own] for case, own in changes.items()} == {
        "c0": [],
        "c1": ["broken"],
        "c2": ["missing"],
    }


def test_an_arm_that_was_removed_is_said_once_and_marks_no_case():
    old = marks_suite({"a": ["1", "1"], "b": ["1", "1"]}).run()
    page = page_of(bakeoff.compare(old, marks_suite({"a": ["1", "0"]}).run()))
    assert "1 arm removed (b)" in words_of(page)
    assert [len(row.get("changes", [])) for row in records_of(page, "row")] == [0, 1]


def test_deleting_failing_cases_is_no_gain_in_the_ranking_of_a_comparison():
    old, new = (marks_suite({"app": list(marks)}).run(name=marks) for marks in ("1000", "10"))
    comparison = bakeoff.compare(old, new)
    rates, page = only(comparison.comparisons).pass_rate, page_of(comparison)
    assert (rates.before, rates.after) == (0.5, 0.5)
    assert [each["figure"] for each in records_of(page, "column")] == ["50%", "50%"]
    assert "only cases that were scored on both sides" in words_of(page)


@pytest.mark.slow
def test_history_plots_quality_and_cost_and_leaves_races_out():
    priced_run("v1", app=priced(10, 0.001))
    marks_suite({"app": ["1"] * 20}, name="s").race(name="raced")
    priced_run("v2", app=priced(15, 0.004))
    cli("history", "-o", "history.html", "-o", "history.csv")
    assert re.findall(r'aria-label="(\w+ \(complete[^"]*)"', Path("history.html").read_text()) == [
        "v1 (complete): app had 50% on 20 cases (95% range 30-70%)",
        "v2 (complete): app had 75% on 20 cases (95% range 53-89%)",
        "v1 (complete): app cost $1.00",
        "v2 (complete): app cost $4.00",
    ]
    said = words_of(Path("history.html").read_text())
    assert "v1 app 50% 30-70% 20 $1.00 v2 app 75% 53-89% 20 $4.00" in said
    rows = csv.DictReader(Path("history.csv").read_text().splitlines())
    assert [(row["name"], row["pass_rate"]) for row in rows][::2] == [("v2", "0.75"), ("v1", "0.5")]


@pytest.mark.slow
def test_view_opens_the_latest_run_in_the_browser():
    write("browser", '#!/bin/sh\necho "$1" > opened\n').chmod(0o755)
    marks_suite({"app": ["1", "0"]}).run()
    cli("view", env={"BROWSER": str(Path("browser").resolve()), "BAKEOFF_HOME": ".bakeoff"})
    page = only(Path(".bakeoff/views").resolve().iterdir())
    assert Path("opened").read_text().strip() == page.as_uri()
    assert "app passes 50% of 2 cases" in words_of(page.read_text(encoding="utf-8"))


def test_a_run_is_a_table_in_a_notebook():
    shown = marks_suite({"app": ["1", "0"]}).run()._repr_html_()
    assert "<table" in shown and "<script" not in shown and "<style" not in shown
    assert "Arm Pass rate 95% range Passed Errors Mean score app 50% 9-91% 1/2 0" in words_of(shown)


def test_rows_have_the_columns_of_the_csv_file_and_one_plain_type_in_each():
    run = Suite(
        cases=[{"id": "a", "want": 1, "tags": ["x", "y"]}, {"id": "b", "want": {"k": [2]}}],
        arms={"app": lambda: "1"},
        checks=[{"json_equals": "{{ want }}"}],
    ).run()
    rows = run.rows()
    assert list(rows[0]) == next(csv.reader(only(run.save("r.csv")).read_text().splitlines()))
    assert [(row["case"], row["json_equals.passed"]) for row in rows] == [("a", True), ("b", False)]
    for column in rows[0]:
        types = {type(row[column]) for row in rows} - {type(None)}
        assert len(types) <= 1 and types <= {bool, int, float, str}, column
    assert [row["id"] for row in bakeoff.compare(run, run).rows()] == ["a", "b"]


MARKS = st.lists(st.text("01E", min_size=2, max_size=2), min_size=3, max_size=3)


@settings(max_examples=15)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), MARKS, min_size=1), min_size=2, max_size=2))
def test_any_runs_make_pages_that_hold_every_attempt(runs):
    runs = [marks_suite(arms).run() for arms in runs]
    counts = [len(list(run.attempts)) for run in runs]
    assert len(records_of(page_of(runs[0]), "reply")) == counts[0]
    assert len(records_of(page_of(bakeoff.compare(*runs)), "reply")) == sum(counts)


@settings(max_examples=15)
@given(st.lists(st.text(max_size=20) | st.binary(max_size=9).map(lambda b: b.hex() * 9000)))
def test_packed_records_unpack(values):
    assert unpacked("".join(packed(json.dumps(each).encode() for each in values))) == values


@given(st.lists(st.just(0.0) | st.floats(1e-9, 1e7), min_size=1))
def test_an_axis_has_a_place_for_every_amount(amounts):
    scale = Scale.of_amounts(amounts)
    assert all(-1e-6 <= scale.place(amount) <= 1 + 1e-6 for amount in amounts)
    assert 2 <= len(scale.values) <= 18
