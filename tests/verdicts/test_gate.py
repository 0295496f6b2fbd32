"""The rules that turn a run into an exit code."""

import itertools
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bakeoff import Gate, Outcome, Suite, compare, open_run

from support.helpers import flat, marks_suite, on_model, only, refusal

BASELINE = "baseline.json"


def test_errors_are_left_out_of_quality_shown_beside_it_and_count_against_the_gate():
    gate = {"min_pass_rate": 0.7, "max_error_rate": 0.2}
    run = marks_suite({"a": "11111100EE"}, gate=gate).run()
    assert (run.arms["a"].pass_rate, run.arms["a"].errors, run.gate.exit_code) == (0.75, 2, 1)
    assert "passed 60%" in only(run.gate.reasons) and "2 errors counted" in run.gate.reasons[0]
    for report in (flat(run), only(run.save("run.md")).read_text()):
        assert "75% of 8 cases (95% range 41-93%), with 2 errors" in report
    assert marks_suite({"a": "11111100EE"}, gate={"min_pass_rate": 0.7}).run().gate.exit_code == 3


@pytest.mark.parametrize("gate", [None, {"min_pass_rate": 0.5}, {"max_error_rate": 1}])
def test_when_every_call_fails_there_is_no_quality(gate):
    run = marks_suite({"a": "EEE"}, gate=gate).run()
    assert (run.arms["a"].pass_rate, run.gate.exit_code, run.status) == (None, 3, "incomplete")
    assert "a n/a" in flat(run)


def test_the_gate_is_exact_at_its_edge():
    assert marks_suite({"a": "1" * 29 + "0" * 71}, gate={"min_pass_rate": 0.29}).run().gate.passed
    nearly = marks_suite({"a": "1" * 1999 + "0"}, gate={"min_pass_rate": 1}).run()
    assert not nearly.gate.passed
    assert "a 99.95%" in flat(nearly)


@pytest.mark.parametrize(
    ("arms", "passed"), [("all", False), ("best", True), (["good"], True), (["bad"], False)]
)
def test_the_gate_can_hold_all_arms_the_best_or_some(arms, passed):
    run = marks_suite({"bad": "00", "good": "11"}, gate={"min_pass_rate": 1, "arms": arms}).run()
    assert run.gate.passed == passed


def test_an_arm_that_a_flag_brings_in_is_held_to_the_gate(server):
    gate = {"min_pass_rate": 1, "arms": ["m@p"]}
    assert (
        not on_model(server, checks=[{"equals": "other"}], gate=gate)
        .run(models=["lab/new"])
        .gate.passed
    )


def reasons(arms, gate, **keys):
    return marks_suite(arms, gate=gate, **keys).run().gate.reasons


def test_an_errored_trial_stays_in_its_cases_denominator():
    found = reasons({"a": ["1E"]}, {"min_pass_rate": 0.6, "max_error_rate": 0.5})
    assert only(found).startswith("a passed 50%, under the min_pass_rate of 60% (1 error")


def test_the_best_arm_for_the_gate_is_the_one_that_does_best_with_its_errors():
    gate = {"min_pass_rate": 0.9, "max_error_rate": 0.2, "arms": "best"}
    assert not reasons({"erring": "1" * 8 + "EE", "whole": "0" + "1" * 9}, gate)
    gate = {"min_pass_rate": 0.5, "max_error_rate": 1, "arms": "best"}
    assert not reasons({"erring": "1E", "whole": "00"}, gate)


def test_the_gate_holds_the_best_arm_by_the_runs_own_metric():
    def arm(answer, cost, errors):
        def target(n):
            return Outcome(answer, cost_usd=cost / (n >= errors))

        return target

    run = Suite(
        cases=[{"n": n} for n in range(10)],
        arms={"good": arm("1", 0.02, 1), "cheap": arm("0", 0.01, 0)},
        checks=[{"equals": "1"}],
        metric="cost",
        gate={"min_pass_rate": 0.5, "arms": "best", "max_error_rate": 0.1},
    ).run()
    assert only(run.gate.reasons).startswith("cheap passed 0%")
    assert open_run(run.id, metric="pass_rate").gate == run.gate


def test_one_attempt_of_unknown_cost_makes_a_limit_on_cost_unknown():
    arms = {"a": lambda cost: Outcome("1", cost_usd=cost)}
    suite = Suite(
        cases=[{"cost": 0.1}, {"cost": None}], arms=arms, gate={"limits": {"cost": {"max": 1}}}
    )
    assert "cost is unknown" in only(suite.run().gate.reasons)


def test_a_case_that_fails_every_trial_cannot_hide_in_the_mean():
    marks = {"a": ["11111"] * 18 + ["11100", "00000"]}
    assert not reasons(marks, {"min_pass_rate": 0.9})
    assert only(reasons(marks, {"min_case_pass_rate": 0.6})) == (
        "a has 1 case under the min_case_pass_rate of 60% (c19 passed 0 of 5)"
    )
    assert reasons({"a": ["11EE"]}, {"min_case_pass_rate": 0.6, "max_error_rate": 1})


TAGGED = [{"id": n, "n": n, "tags": ["vip" if n < 2 else "rest"]} for n in range(4)]


def test_the_cases_with_a_tag_have_a_least_pass_rate_of_their_own():
    gate = {"tags": {"vip": 1}}
    assert "The gate holds" in flat(marks_suite({"a": "1100"}, gate=gate, cases=TAGGED).run())
    assert only(reasons({"a": "1011"}, gate, cases=TAGGED)) == (
        "a passed 50% of 2 cases tagged vip, under the gate's 100%"
    )


def limited(limits, cost=0.003, **keys):
    answers = ["bug", "bug", "bug", "billing"]

    def app(n):
        return Outcome(answers[n], cost_usd=cost, latency_ms=1000 * (n + 1))

    return Suite(
        cases=[{"id": n, "n": n, "gold": ["bug", "billing"][n // 2]} for n in range(4)],
        arms={"a": app},
        checks=[{"name": "queue", "label": "{{ gold }}"}],
        measures={"size": lambda output: len(output), "said": lambda output: output},
        gate=Gate(limits=limits, **keys),
    )


@pytest.mark.parametrize(
    ("figure", "value"),
    [
        ("pass_rate", 0.75),
        ("score", 0.75),
        ("queue", 0.75),
        ("queue.pass_rate", 0.75),
        ("queue.macro_f1", 11 / 15),
        ("queue.macro_precision", 5 / 6),
        ("size", 4),
        ("said.billing", 0.25),
        ("cost", 0.003),
        ("latency", 2500),
        ("latency_p95", 3850),
    ],
)
def test_a_limit_on_any_figure_holds_up_to_its_edge(figure, value):
    assert limited({figure: {"min": value, "max": value}}).run().gate.passed
    for limit, said in (({"min": value * 1.001}, "under"), ({"max": value * 0.999}, "over")):
        gate = limited({figure: limit}).run().gate
        assert gate.exit_code == 1 and f"a's {figure} is " in only(gate.reasons)
        assert f", {said} the " in gate.reasons[0]


def test_a_broken_limit_is_told_in_the_figures_own_units_and_is_stored():
    run = limited({"cost": {"max": 0.002}, "latency_p95": {"max": 2000}}).run()
    assert run.gate.reasons == (
        "a's cost is $0.0030, over the max of $0.0020",
        "a's latency_p95 is 3.9 s, over the max of 2.0 s",
    )
    assert open_run(run.id).gate == run.gate


def test_errors_count_as_zero_against_a_least_score():
    for figure in ("score", "equals", "equals.pass_rate"):
        gate = {"limits": {figure: {"min": 0.8}}, "max_error_rate": 1}
        assert "1 error counted as 0" in only(reasons({"a": "111E"}, gate))


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"limits": {"queue.macro_f": {"min": 1}}}, "Did you mean `queue.macro_f1`"),
        ({"limits": {"cost": {}}}, "needs `min`, `max` or both"),
        ({"limits": {"size": {"min": 2, "max": 1}}}, "`min` is above `max`"),
        ({"limits": {"queue": {"min": 90}}}, "For 90%, write 0.9"),
        ({"limits": {}, "tags": {"vip": 1}}, "no case has this tag"),
        ({"limits": {}, "min_pass_rate": 1, "arms": []}, "names no arm"),
    ],
)
def test_a_gate_that_could_never_mean_anything_is_refused_before_any_call(gate, message):
    assert message in refusal(limited(**gate))


def test_a_gate_with_no_evidence_never_holds():
    cases = [{**case, "arms": ["a" if case["n"] < 2 else "b"]} for case in TAGGED]

    def run(gate, **options):
        return marks_suite({"a": "1111", "b": "1111"}, cases=cases, gate=gate).run(**options)

    runs = {
        "b made no attempt": run({"min_pass_rate": 1}, tags=["vip"]),
        "none that it names": run({"min_pass_rate": 1, "arms": ["b"]}, arms=["a"]),
        "b ran no case tagged vip": run({"tags": {"vip": 1}}),
        "a's cost is unknown": limited({"cost": {"max": 1}}, cost=None).run(),
        "a's size.mean is unknown": limited({"size.mean": {"max": 1}}).run(),
        "no check scored it": marks_suite({"a": "1"}, checks=[], gate={"min_pass_rate": 1}).run(),
    }
    marks_suite({"a": "1"}).run().save_baseline(BASELINE)
    runs["no case of this run"] = marks_suite({"a": "11"}).run(baseline=BASELINE, ids=["c1"])
    for said, each in runs.items():
        assert each.gate.exit_code == 1 and said in only(each.gate.reasons)
        assert "The gate holds" not in flat(each)


def test_a_run_that_the_budget_cut_short_is_not_green_in_any_file(server):
    cases = [{"id": n, "q": str(n)} for n in range(9)]
    settings = {"price": {"input": 100, "output": 0}, "max_tokens": 5}
    run = on_model(server, cases, settings=settings).run(max_cost_usd=0.004, concurrency=1)
    assert 0 < run.arms["m@p"].passed == run.arms["m@p"].attempts < 9
    junit = ElementTree.parse(only(run.save("run.xml")))
    assert "of 9 attempts were made" in junit.find(".//testcase[@name='gate']/error").text
    assert "**The run is incomplete:**" in only(run.save("run.md")).read_text()


def changed(fixed, broken, *, live=False, **keys):
    """A run held to a baseline of 100 cases, since which some were fixed and some broke."""
    before = "0" * 50 + "1" * 50
    after = "1" * fixed + "0" * (50 - fixed + broken) + "1" * (50 - broken)
    marks_suite({"a": before}).run(name="before").save_baseline(BASELINE)
    gate = {"confirm": live, **keys.pop("gate", {})}
    marks = [mark + "11" for mark in after]
    return marks_suite({"a": marks}, trials=1, gate=gate, **keys).run(baseline=BASELINE)


OVERALL = {"regression": "overall"}


def test_a_team_can_weigh_a_change_overall():
    assert "1 case broke" in only(changed(40, 1).gate.reasons)
    run = changed(40, 1, gate=OVERALL)
    assert run.gate.passed and "broken: c50 in a" in flat(run)
    comparison = compare(BASELINE, run)
    assert not comparison.regressed and "No case got worse" not in flat(comparison)
    assert "a is worse overall, by -39 points" in only(changed(1, 40, gate=OVERALL).gate.reasons)


@pytest.mark.parametrize(
    ("broken", "live", "margin", "passed"),
    [
        (5, False, None, True),
        (6, False, None, False),
        (6, True, None, True),
        (7, True, None, False),
        (7, True, 0.2, True),
        (2, False, 0.02, True),
        (3, False, 0.02, False),
    ],
)
def test_what_counts_as_worse_overall(broken, live, margin, passed):
    run = changed(0, broken, live=live, gate=OVERALL, margin=margin)
    assert run.gate.passed == passed and "further trial" not in flat(run)
    assert ("which may be chance" in flat(run)) == (passed and margin is None)


def test_weighing_overall_uses_the_trials_of_few_cases_and_still_misses_a_deleted_one():
    marks_suite({"a": ["1" * 10, "1" * 10]}).run().save_baseline(BASELINE)
    for marks, said in ((["0" * 10, "1" * 10], "worse overall"), (["1" * 10], "went missing")):
        run = marks_suite({"a": marks}, gate=OVERALL).run(baseline=BASELINE)
        assert said in only(run.gate.reasons)


@pytest.mark.parametrize(("broken", "passed"), [(9, True), (10, False)])
def test_drift_fails_a_live_build_at_one_in_five_hundred(broken, passed):
    run = changed(0, broken, live=True)
    assert {change.confirmation for change in run.changes} == {"cleared"}
    assert run.gate.passed == passed


def scoring(values, **keys):
    left = itertools.cycle(values)
    cases = [{"id": n} for n in range(12)]
    return Suite(cases=cases, arms={"a": lambda: next(left)}, concurrency=1, trials=2, **keys)


def number(output):
    return float(output)


@pytest.mark.parametrize("regression", ["cases", "overall"])
def test_a_baseline_holds_a_run_to_a_measure_that_is_its_metric(regression):
    keys = {"measures": {"size": number}, "metric": {"name": "size", "better": "lower"}}
    keys["gate"] = {"regression": regression}
    scoring([4, 6], **keys).run().save_baseline(BASELINE)
    assert scoring([3], **keys).run(baseline=BASELINE).gate.passed
    assert scoring([7], margin=2, **keys).run(baseline=BASELINE).gate.passed
    assert "by +2 in size" in only(scoring([7], **keys).run(baseline=BASELINE).gate.reasons)


def test_a_baseline_that_lacks_the_metric_says_so_and_alone_holds_nothing():
    keys = {"measures": {"size": number}, "metric": "size"}
    for checks, passed in (([number], True), ([], False)):
        scoring([1], checks=checks).run().save_baseline(BASELINE)
        run = scoring([1], checks=checks, **keys).run(baseline=BASELINE)
        assert run.gate.passed == passed and "the baseline has no size" in flat(run)


def test_a_baseline_keeps_the_mean_of_a_graded_check():
    run = scoring([0.6, 1], checks=[number], metric="number").run()
    run.save_baseline(BASELINE)
    change = only(compare(BASELINE, run).comparisons)
    assert (change.b_mean, change.difference) == (pytest.approx(0.8), 0)
    assert '"means"' in Path(BASELINE).read_text()


def partly_checked(gate):
    cases = [
        {"id": "checked", "out": "x", "checks": [{"equals": "x"}], "arms": ["a"]},
        {"id": "free", "out": "y", "tags": ["free"]},
    ]
    return Suite(cases=cases, arms={arm: {"recorded": "out"} for arm in "ab"}, gate=gate)


@pytest.mark.parametrize(
    "rule",
    [
        {"min_pass_rate": 1},
        {"min_case_pass_rate": 1},
        {"limits": {"pass_rate": {"min": 1}}},
        {"limits": {"score": {"min": 1}}},
    ],
)
def test_cases_with_no_check_are_no_evidence_for_a_gate(rule):
    suite = partly_checked({"arms": ["a"], **rule})
    assert suite.run().gate.passed
    run = suite.run(tags=["free"])
    assert (run.gate.exit_code, run.arms["a"].pass_rate, run.verdict.best) == (1, None, None)
    assert "100%" not in flat(run)
    assert only(partly_checked(rule).run().gate.reasons).startswith("b")


def test_a_tag_whose_cases_have_no_check_does_not_meet_its_rate():
    run = partly_checked({"arms": ["a"], "tags": {"free": 1}}).run()
    assert "no pass rate for the tag free" in only(run.gate.reasons)


def measured(measure, limits):
    cases = [{"id": n, "n": n} for n in range(4)]
    arms, gate = {"a": {"recorded": "n"}}, {"limits": limits}
    return Suite(cases=cases, arms=arms, measures={"m": measure}, gate=gate).run()


@pytest.mark.parametrize(
    ("figure", "value"), [("m", 0.0), ("m.rude", "calm"), ("m.part", {"part": False})]
)
def test_a_limit_on_a_measure_that_broke_is_not_met_but_none_is_no_breakage(figure, value):
    def raises(output):
        return [value][int(output)]

    def abstains(output):
        return value if output == "0" else None

    limits = {figure: {"max": 0.1}}
    assert only(measured(raises, limits).gate.reasons).endswith("m broke on 3 of 4 attempts")
    assert measured(abstains, limits).gate.passed


def test_a_key_that_is_no_number_breaks_only_its_own_limit():
    def parts(output):
        return {"good": 0, "bad": 0 if output == "0" else float("nan")}

    run = measured(parts, {"m.good": {"max": 1}, "m.bad": {"max": 1}})
    assert only(run.gate.reasons).startswith("a's m.bad is unknown")


def test_a_limit_on_a_word_that_never_came_says_which_words_did():
    def tone(output):
        return "calm" if output == "0" else "rude"

    run = measured(tone, {"m.rud": {"max": 0}, "m.calm": {"max": 0.5}})
    assert run.gate.passed and 'm was never "rud"' in flat(run)
    assert (
        only(run.gate.notes) == 'm was never "rud", so m.rud is 0. Its words were: "rude", "calm".'
    )
