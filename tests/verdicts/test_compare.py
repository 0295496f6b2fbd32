import csv
import json
from pathlib import Path

import pytest

from bakeoff import Outcome, Suite, UsageError, checks, compare, open_run

from support.helpers import cli, cli_json, flat, marks_suite, on_model, only, write


def recorded(name, answers, arm="app", **options):
    cases = [
        {"id": case, "out": out, "want": "yes", "tags": [f"tag-{case}"]}
        for case, out in answers.items()
    ]
    suite = Suite(
        cases=cases, arms={arm: {"recorded": "out"}}, checks=[checks.equals("{{ want }}")]
    )
    return suite.run(name=name, **options)


def kinds(comparison):
    return {change.case: change.kind for change in comparison.changes}


def test_one_case_broken_and_one_fixed_is_a_regression_at_the_same_rate():
    recorded("v1", {"a": "yes", "b": "no", "c": "yes", "d": "yes"})
    recorded("v2", {"d": "yes", "c": "yes", "b": "yes", "a": "=no"}, arm="renamed")
    report = flat(
        cli("compare", "v1", "v2", "--detailed", "-o", "both.csv", "-o", "both.md", code=1).stdout
    )
    assert "Pass rate 75% 75%" in report
    assert (
        "broken: a in renamed" in report
        and "fixed: b in renamed" in report
        and "tag-a 0 1 -1" in report
    )
    with Path("both.csv").open(newline="") as file:
        first = next(csv.DictReader(file))
    assert first == {
        "id": "a", "want": "yes",
        "v1.response": "yes", "v1.status": "pass", "v1.equals.score": "1.0",
        "v2.response": "'=no", "v2.status": "fail", "v2.equals.score": "0.0", "v2.change": "broken",
    }  # fmt: skip
    assert "regressed" in Path("both.md").read_text()


def test_only_the_last_run_decides_the_exit_code():
    for name, answer in (("v1", "yes"), ("v2", "no"), ("v3", "yes")):
        recorded(name, {"a": answer})
    document = cli_json("compare", "v1", "v2", "v3")
    assert [(each["run"], each["difference"]) for each in document["comparisons"]] == [
        ("v2", -1),
        ("v3", 0),
    ]
    assert [(each["run"], each["kind"]) for each in document["changes"]] == [("v2", "broken")]


def test_deleting_a_failing_case_is_no_gain():
    comparison = compare(
        recorded("v1", {"a": "yes", "b": "no"}), recorded("v2", {"a": "yes", "c": "yes"})
    )
    assert (kinds(comparison), comparison.regressed) == ({"b": "missing", "c": "added"}, True)
    change = only(comparison.comparisons)
    assert (change.difference, change.pass_rate.before, change.pass_rate.after) == (0, 1, 1)


def test_cases_that_a_run_was_told_to_skip_are_listed_but_no_regression():
    answers = {"a": "yes", "b": "yes"}
    comparison = compare(recorded("v1", answers), recorded("v2", answers, limit=1))
    assert (kinds(comparison), comparison.regressed) == ({"b": "missing"}, False)


def test_errors_and_flakiness_have_kinds_of_their_own():
    before = marks_suite({"a": ["11", "EE", "11", "10", "10"]}).run()
    after = marks_suite({"a": ["EE", "11", "10", "00", "11"]}).run()
    assert kinds(compare(before, after)) == {
        "c0": "new_error",
        "c1": "recovered",
        "c2": "newly_flaky",
        "c4": "fixed",
    }


def test_a_change_of_model_prompt_or_setting_is_named_with_its_cost(server):
    on_model(server, settings={"price": {"input": 1, "output": 0}}).run(name="v1")
    write("p2.txt", "Now {{ q }}")
    settings = {"model": "lab/large", "temperature": 0, "price": {"input": 3, "output": 0}}
    on_model(server, settings=settings).run(name="v2", prompts=["p2.txt"])
    comparison = compare("v1", "v2")
    assert only(comparison.comparisons).setup == (
        "the model changed from lab/small to lab/large",
        "the prompt changed from p to p2",
        "`temperature` changed from unset to 0.0",
    )
    assert "$0.010 $0.030 +200%" in flat(comparison)


def test_left_over_arms_pair_by_model_only_when_there_is_no_doubt(server):
    def run(*prompts):
        providers = {"lab": {"base_url": server.url}}
        return Suite(
            cases=[{"id": 1}],
            providers=providers,
            models=["lab/x", "lab/y"],
            prompts={p: p for p in prompts},
        ).run()

    assert [(c.b, c.a) for c in compare(run("v1"), run("v2")).comparisons] == [
        ("lab/x@v1", "lab/x@v2"),
        ("lab/y@v1", "lab/y@v2"),
    ]
    ambiguous = compare(run("v1"), run("v2", "v3"))
    assert not ambiguous.comparisons and ambiguous.regressed


def test_results_and_baseline_files_compare_like_runs():
    first = recorded("v1", {"a": "yes"})
    first.save("first.json")
    first.save_baseline("baseline.json")
    recorded("v2", {"a": "no"})
    for earlier in ("first.json", "baseline.json"):
        comparison = compare(earlier, "latest")
        assert kinds(comparison) == {"a": "broken"}
        comparison.save("out")
        assert (
            json.loads(Path("out.json").read_bytes())["comparisons"][0]["checks"]["equals"][
                "losses"
            ]
            == 1
        )
    with pytest.raises(UsageError, match="two runs or more"):
        compare(first)


def test_a_filter_excuses_only_what_it_left_out():
    first = recorded("v1", {"a": "yes", "b": "yes", "c": "yes"})
    recorded("v2", {"a": "yes", "b": "yes"}, limit=1).save("v2.json")
    assert [(each.case, each.is_regression) for each in compare(first, "v2.json").changes] == [
        ("b", False),
        ("c", True),
    ]


def test_comparing_nothing_is_not_a_pass():
    assert compare(*(marks_suite({"a": "E"}).run() for _ in range(2))).regressed


def test_a_gain_under_other_checks_comes_with_a_warning():
    runs = [marks_suite({"a": "0" * 9}, checks=[checks.equals(want)]).run() for want in "10"]
    assert "not scored alike: the check `equals` changed" in flat(compare(*runs))


def test_a_rerun_of_some_cases_from_the_cache_has_not_changed_in_cost():
    cases = [{"id": n, "q": f"q{n}", "tags": ["short" if n < 8 else "long"]} for n in range(20)]
    prices = iter([0.001] * 8 + [0.005] * 12)
    suite = Suite(
        cases=cases,
        arms={"a": {"python": lambda q: Outcome(q, cost_usd=next(prices)), "cache": True}},
        checks=[checks.contains("q")],
        concurrency=1,
    )
    whole, part = suite.run(), suite.run(tags=["short"])
    assert part.arms["a"].cached == 8
    change = only(compare(whole, part).comparisons)
    assert change.cost_per_attempt_usd.before == change.cost_per_attempt_usd.after == 0.001
    assert change.latency_ms.before == change.latency_ms.after
    assert {(each.difference, each.verdict) for each in change.metrics.values()} == {(0, "unclear")}
    assert "$1.00 $1.00 +0% +0% to +0% no change" in flat(compare(whole, part))


def timed(marks, cost, **keys):
    async def app(n):
        return Outcome(marks[n] * (2 + n % 2), cost_usd=cost, latency_ms=cost * 1e5 + n)

    return Suite(
        cases=[{"id": n, "n": n} for n in range(len(marks))],
        arms={"app": app},
        checks=[checks.contains("1")],
        measures={"ones": lambda output: output.count("1")},
        **keys,
    ).run()


def test_every_figure_gets_its_range_and_test():
    comparison = compare(timed("0" * 12, 0.001), timed("1" * 12, 0.003))
    metrics = only(comparison.comparisons).metrics
    assert {name: each.verdict for name, each in metrics.items()} == {
        **dict.fromkeys(["pass_rate", "score", "contains", "ones"], "better"),
        **dict.fromkeys(["cost", "latency"], "worse"),
    }
    report = flat(comparison)
    assert "Cost per 1,000 $1.00 $3.00 +200% +200% to +200% worse" in report
    assert "ones 0 2.5 +2.5 +2.17 to +2.83 higher" in report
    assert "Cost rose 3.0 times, from $1.00 to $3.00 for 1,000 attempts." in report
    assert not comparison.regressed


def test_the_metric_decides_the_exit_code():
    timed("1" * 12, 0.001).save("before.json")
    timed("1" * 12, 0.003)
    document = cli_json("compare", "before.json", "latest", "--metric", "cost", code=1)
    assert document["gate"]["reasons"] == ["app is worse overall, by cost"]
    assert not compare("before.json", "latest", metric="cost", margin=0.01).regressed


def test_a_pass_rate_and_its_only_check_get_one_verdict():
    before, after = ({"a": marks, "b": "1" * 6, "c": "1" * 6} for marks in ("0" * 6, "1" * 6))
    for arms, verdict in ((["a"], "better"), (["a", "b", "c"], "unclear")):
        runs = (marks_suite(marks).run(arms=arms) for marks in (before, after))
        change = compare(*runs).comparisons[0]
        tests = change, change.checks["equals"], change.metrics["equals"], change.metrics["score"]
        assert {(each.verdict, each.p_value) for each in tests} == {(verdict, len(arms) / 32)}


def test_many_checks_are_one_family_of_tests():
    def run(*columns):
        cases = [{"id": n, "out": "".join(c[n] for c in columns)} for n in range(8)]
        named = [{"name": letter, "contains": letter} for letter in "xyz"]
        return Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=named).run()

    before, after = run("-" * 8, "-" * 8), run("x" * 6 + "--", "y" + "-" * 7)
    found = only(compare(before, after).comparisons).checks["x"]
    assert (found.wins, found.p_value, found.verdict) == (6, 2 / 32, "unclear")


def test_a_case_counts_once_however_many_arms_it_changed_in():
    runs = (marks_suite({"a": marks, "b": marks}).run() for marks in ("11", "10"))
    assert "Cases: 1 broken. A case counts once" in flat(compare(*runs))


def test_a_case_whose_derived_id_changed_is_still_the_same_case():
    def run(note, **options):
        cases = [{"q": "yes", "note": note * 9}]
        suite = Suite(cases=cases, arms={"a": lambda q: q}, checks=[checks.equals("yes")])
        return suite.run(**options)

    before = run("one")
    before.save_baseline("baseline.json")
    after = run("two", baseline="baseline.json")
    assert before.attempts[0].case != after.attempts[0].case and after.gate.passed
    comparison = compare(before, after)
    row = only(comparison.rows())
    assert (row[f"{before.name}.response"], row[f"{after.name}.response"]) == ("yes", "yes")
    assert only(comparison.comparisons).metrics["latency"].pairs == 1


def test_a_tag_that_another_tools_results_repeat_counts_once():
    def results(name, score):
        cases = [
            {"id": "a", "tags": ["vip", "vip"], "match_score": score, "match_result": bool(score)},
            {"id": "b", "tags": ["vip"], "match_score": 0, "match_result": False},
        ]
        write(name, json.dumps({"results": [{"model": "m", "prompt_id": 1, "test_cases": cases}]}))
        return name

    before, after = results("before.json", 0), results("after.json", 1)
    rate = open_run(after).arms["m@1"].tags["vip"]
    assert (rate.pass_rate, rate.cases) == (0.5, 2)
    assert "vip 1 0 +1" in flat(cli("compare", before, after, "--detailed").stdout)
