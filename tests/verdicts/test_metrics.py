"""The verdict on every kind of metric and every shape of run."""

import enum
import itertools
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import Event, Outcome, Suite, SuiteError, Usage, UsageError, compare, open_run
from bakeoff.analysis.figures import Latency, latency_of
from bakeoff.analysis.pairing import Pair, weigh
from bakeoff.analysis.verdict import Entrant, decide
from bakeoff.core.metric import COST, PASS_RATE, SCORE

from support.helpers import cli, cli_json, flat, marks_suite, only, refusal
from support.stand_in import failure


def grade(output):
    return float(output)


def graded(arms, **keys):
    """`arms` maps a name to its answer on each case, which is also that answer's score."""
    rows = enumerate(zip(*arms.values(), strict=True))
    cases = [{"id": n, **dict(zip(arms, map(str, row), strict=True))} for n, row in rows]
    recorded = {name: {"recorded": name} for name in arms}
    return Suite(cases=cases, arms=recorded, **{"checks": [grade], **keys})


def priced(arms, **keys):
    """`arms` maps a name to its marks and its cost for each answer."""

    def target(marks, cost):
        async def answer(n):
            return Outcome(marks[n], cost_usd=cost)

        return answer

    cases = [{"id": n, "n": n} for n in range(len(next(iter(arms.values()))[0]))]
    targets = {name: target(*arm) for name, arm in arms.items()}
    return Suite(cases=cases, arms=targets, checks=[{"equals": "1"}], **keys)


HIGH_AND_LOW = {"a": [0.6, 0.66] * 30, "b": [0.9, 0.86] * 30}


def test_when_pass_rates_tie_the_higher_score_is_best_and_the_metric_to_use_is_named():
    run = graded(HIGH_AND_LOW).run()
    assert (run.verdict.best, run.verdict.metric) == ("b", "pass_rate")
    assert "Pass rates tie, but mean scores differ: b 0.88, a 0.63" in flat(run)
    assert "`--metric score`" in flat(run)
    assert "--metric" not in flat(marks_suite({"a": "10", "b": "01"}).run())


@pytest.mark.parametrize("metric", ["score", "grade"])
def test_a_score_or_a_check_shows_the_better_arm(metric):
    run = graded(HIGH_AND_LOW, metric=metric).run()
    test = only(run.comparisons)
    assert (test.a, test.metric, test.verdict, test.losses) == ("a", metric, "worse", 60)
    assert (test.a_mean, test.b_mean, test.difference) == pytest.approx((0.63, 0.88, -0.25))
    assert run.verdict.tied_with_best == ("b",)
    assert ": 0.88 over 60 cases" in flat(run) and "a is worse than b: -0.25 (" in flat(run)


def test_a_stored_run_can_be_judged_by_another_metric():
    run = graded(HIGH_AND_LOW).run()
    report = cli_json("report", "--metric", "score:lower", "--margin", 0.5)
    assert (report["verdict"]["best"], report["verdict"]["metric"]) == ("a", "score")
    assert only(report["comparisons"])["within_margin"] is True
    with pytest.raises(UsageError, match=r"no metric `scor`\. Did you mean `score`"):
        open_run(run.id, metric="scor")
    with pytest.raises(UsageError, match=r"For 2 points, write 0\.02"):
        open_run(run.id, margin=2)


def test_many_trials_of_one_task_speak_of_that_task_and_no_other():
    run = marks_suite({"a": ["0" * 30], "b": ["1" * 30]}).run()
    test = only(run.comparisons)
    assert (test.verdict, test.on_these_cases.verdict) == ("unclear", "worse")
    assert test.on_these_cases.p_value == pytest.approx(1.69e-17, rel=1e-3, abs=0)
    assert "b is the best on this case: 100% of 30 trials (95% range 89-100%)" in flat(run)
    assert "On this case, a is worse than b: 0% (0-11%) against 100% (89-100%)" in flat(run)
    assert "That says nothing about other cases" in flat(run)
    assert run.verdict.tied_with_best == ("b",)


def test_the_narrower_test_needs_real_trials_and_is_adjusted_for_more_arms():
    assert only(graded({"a": [0], "b": [1]}, trials=30).run().comparisons).on_these_cases is None
    assert only(marks_suite({"a": "0", "b": "1"}).run().comparisons).on_these_cases is None
    eight, two = ["1" * 8 + "00"], ["0" * 8 + "11"]
    tests = marks_suite({"a": eight, "b": two, "c": two}).run().comparisons
    assert tests[0].on_these_cases.p_value == pytest.approx(3 * 0.023014138)
    assert tests[0].on_these_cases.verdict == "unclear"


@pytest.mark.parametrize("absent", ["errors", "not run"])
@pytest.mark.parametrize("harder", [50, 20])
def test_an_arm_is_not_ranked_down_for_also_running_harder_cases(absent, harder):
    small, large = "1" * 80 + "0" * 20 + "E" * harder, "1" * 90 + "0" * (10 + harder)
    cases = [{"id": n, "n": n} for n in range(100 + harder)]
    if absent == "not run":
        cases[100:] = [{**case, "arms": ["large"]} for case in cases[100:]]
    run = marks_suite({"small": small, "large": large}, cases=cases).run()
    assert run.arms["small"].pass_rate > run.arms["large"].pass_rate
    assert (run.verdict.best, only(run.comparisons).verdict) == ("large", "worse")
    assert "on 100 shared cases" in flat(run)
    if harder == 20:
        assert (run.verdict.shared_cases, run.verdict.ranking["large"].mean) == (100, 0.9)
        assert "ranked on the 100 that they share" in flat(run).replace(" cases that", " that")


def test_an_arm_that_mostly_errs_stands_apart():
    good = "1" * 105 + "0" * 15
    arms = {"broken": "1" * 6 + "E" * 114, "poor": "1" * 48 + "0" * 72, "a": good, "b": good}
    run = marks_suite(arms).run()
    verdict = run.verdict
    assert (verdict.best, verdict.tied_with_best) == ("a", ("a", "b"))
    assert (verdict.set_apart, verdict.shared_cases) == (("broken",), 120)
    assert list(verdict.ranking) == ["a", "b", "poor", "broken"]
    assert "broken stands apart and is not ranked: it was scored on only 6 of 120" in flat(run)


def test_an_arm_is_ranked_from_four_fifths_of_the_fullest_arms_cases():
    for errors, apart in ((2, ()), (3, ("b",))):
        run = marks_suite({"a": "1" * 10, "b": "1" * (10 - errors) + "E" * errors}).run()
        assert run.verdict.set_apart == apart


@pytest.mark.parametrize(
    ("arms", "why"),
    [
        ({"a": "1111EEEE", "b": "EEEE0000"}, "no case was scored in all of them"),
        ({"a": "0" * 20, "b": "1" * 10 + "E" * 10}, "b beats a on the cases that they share"),
    ],
)
def test_where_arms_cannot_be_ranked_none_is_the_best(arms, why):
    run = marks_suite(arms).run()
    assert (run.verdict.best, run.verdict.recommended) == (None, None)
    assert f"No arm can be named the best: {why}" in flat(run)


def test_an_arm_that_another_is_shown_to_beat_is_never_the_best():
    def values(*marks):
        return Entrant({n: [int(mark)] for n, mark in enumerate("".join(marks)) if mark != "-"})

    first = values("1" * 85, "0" * 15)
    second = values("0", "1" * 84, "1" * 15)
    verdict = decide(PASS_RATE, {"a": first, "b": second, "c": values("0" * 85, "-" * 15)}).verdict
    assert (next(iter(verdict.ranking)), verdict.best) == ("a", "b")


@pytest.mark.parametrize("count", [6, 12])
def test_among_identical_arms_one_is_seldom_called_worse(count):
    draw, wrong = random.Random(0).random, 0
    for _ in range(100):
        arms = {str(n): Entrant({c: [draw() < 0.5] for c in range(60)}) for n in range(count)}
        wrong += len(decide(PASS_RATE, arms).verdict.tied_with_best) < count
    assert wrong <= 5


def test_the_family_is_every_pair_unless_the_reference_was_named():
    arms = {"a": "1" * 8, "b": "0" * 8, "c": "0" * 8, "d": "0" * 8}
    p_values = [
        marks_suite(arms, reference_arm=r).run().comparisons[0].p_value for r in (None, "a")
    ]
    assert p_values == [6 / 128, 3 / 128]


def test_an_arm_that_stands_apart_adds_its_tests_to_the_family():
    run = marks_suite({"a": "1" * 8, "b": "0" * 8, "c": "1" + "E" * 7}).run()
    assert run.comparisons[0].p_value == 3 / 128


def costs(*values):
    return {n: [value] for n, value in enumerate(values)}


def test_a_margin_is_on_the_side_that_is_worse():
    cheap, dear = costs(1, 2, 1, 2), costs(5, 5, 5, 5)
    tests = weigh([Pair(COST, "a", "b", cheap, dear), Pair(COST, "a", "b", dear, cheap)], margin=1)
    assert [test.within_margin for test in tests] == [True, False]


def test_clusters_count_once_on_any_metric():
    a, b = costs(*[1.5] * 4, *[2.5] * 4), costs(*[1] * 8)
    [test] = weigh([Pair(COST, "a", "b", a, b, {n: str(n // 4) for n in range(8)})])
    assert (test.p_value, test.unit) == (0.5, "cluster")
    assert test.interval == pytest.approx((1 - 12.7062 / 2, 1 + 12.7062 / 2), abs=1e-4)


def test_how_many_more_cases_would_tell_does_not_depend_on_the_units():
    def more(scale):
        a, b = costs(*(scale * n for n in (3, 0, 2, 1))), costs(*[scale] * 4)
        return only(weigh([Pair(COST, "a", "b", a, b)])).more_to_tell

    assert more(1) == more(0.001) == 41


def test_a_margin_is_set_aside_for_a_metric_in_other_units():
    run = priced({"a": ("11", 0.01), "b": ("10", 0.02)}, margin=0.02).run()
    margins = [open_run(run.id, metric=name).verdict.margin for name in ("score", "cost")]
    assert margins == [0.02, None]


def test_an_arm_shown_worse_than_the_best_is_not_also_tied_with_it():
    arms = {"old": "0" * 7, "new": "1" * 7, "c": "0" * 7, "d": "0" * 7}
    run = marks_suite(arms, reference_arm="old").run()
    assert run.comparisons[0].verdict == "better" and "old" not in run.verdict.tied_with_best


def test_a_range_includes_zero_when_the_test_cannot_tell():
    marks = {"a": "1" * 40, "b": "0" * 5 + "1" * 35, "c": "0" * 5 + "1" * 35}
    run = marks_suite(marks).run()
    test = run.comparisons[0]
    assert (test.p_value, test.verdict) == (0.1875, "unclear")
    assert test.interval == pytest.approx((-0.2633, 0.0252), abs=1e-4)
    assert "leaves out 0" not in flat(run)


scores = st.sampled_from([0, 0.25, 0.9, 1])


@given(
    st.lists(st.tuples(scores, scores), min_size=2, max_size=25),
    st.sampled_from([SCORE, COST]),
    st.integers(1, 20),
)
def test_a_range_never_contradicts_its_test(rows, metric, family):
    a, b = ({n: [row[side]] for n, row in enumerate(rows)} for side in (0, 1))
    [test] = weigh([Pair(metric, "a", "b", a, b)], family=family)
    low, high = test.interval
    assert low - 1e-12 <= test.difference <= high + 1e-12
    assert low <= 0 <= high if test.verdict == "unclear" else low * high >= 0


def test_a_small_steady_gain_has_a_range_that_stops_at_zero():
    test = only(graded({"a": [0.8] * 30, "b": [0.81] * 30}, metric="score").run().comparisons)
    assert (test.verdict, test.interval[1]) == ("worse", 0)


def test_cost_takes_a_t_interval_and_a_ratio_and_lower_is_better():
    cheap, dear = [1, 2, 1, 3, 2, 1, 2], [2, 4, 4, 4, 4, 4, 4]
    a, b = ({n: [cost] for n, cost in enumerate(costs)} for costs in (cheap, dear))
    [test] = weigh([Pair(COST, "a", "b", a, b)])
    assert (test.verdict, test.wins, test.ratio) == ("better", 7, pytest.approx(12 / 26))
    half = 2.446912 * (2 / 3 / 7) ** 0.5
    assert test.interval == pytest.approx((-2 - half, -2 + half))
    run = priced({"dear": ("1" * 9, 0.02), "cheap": ("0" * 9, 0.01)}, metric="cost").run()
    assert "cheap is the best by cost" in flat(run) and "or +100%" in flat(run)


NEAR = {"large": ("1" * 400, 0.006), "small": ("0" + "1" * 399, 0.001)}


def test_with_a_margin_the_cheapest_good_enough_arm_is_recommended():
    run = priced({**NEAR, "tiny": ("0" * 5 + "1" * 395, 0.0001)}, margin=0.02).run()
    assert [test.within_margin for test in run.comparisons] == [True, False]
    assert (run.verdict.recommended, run.verdict.cheapest_tied) == ("small", "tiny")
    said = "Use small: the cheapest arm that is at most 2 points worse than large, for 83% less."
    assert said in flat(run)
    strict = open_run(run.id, margin=0.005)
    assert strict.verdict.recommended == "large"
    assert "small costs 83% less, but could be 1.1 points worse" in flat(strict)


def test_with_no_margin_the_cheapest_tied_arm_comes_with_what_it_could_lose():
    run = priced(NEAR).run()
    assert only(run.comparisons).within_margin is None
    assert "at most 1.1 points worse, for 83% less" in flat(run)


def test_costs_are_ranked_on_the_shared_cases_too():
    a = Entrant({n: [1] for n in range(10)}, costs={n: [100 if n == 9 else 1] for n in range(10)})
    b = Entrant({n: [1] for n in range(9)}, costs={n: [2] for n in range(9)})
    assert decide(PASS_RATE, {"b": b, "a": a}).verdict.cheapest_tied == "a"


class Tone(enum.Enum):
    CURT = "curt"


def test_a_measure_may_give_several_values_true_or_false_or_a_word(caplog):
    def style(output):
        tone = "warm" if output == "1" else Tone.CURT
        return {"size": len(output), "yes": output == "1", "tone": tone, "bad": [], "none": None}

    run = marks_suite({"a": ["11", "10", "11"]}, measures={"style": style}).run()
    run.save("run.json")
    for each in (run, open_run("run.json")):
        size, yes, tone = each.arms["a"].measures.values()
        assert list(each.arms["a"].measures) == ["style.size", "style.yes", "style.tone"]
        assert (size.kind, size.mean, yes.kind) == ("number", 1, "boolean")
        assert (yes.mean, yes.pass_all_k[2]) == pytest.approx((5 / 6, 2 / 3))
        assert yes.interval == pytest.approx(each.arms["a"].interval)
        assert (tone.mean, tone.counts) == (None, {"warm": 5, "curt": 1})
    report = flat(run.report(verbose=True))
    assert "style.yes 83.3%" in report and "style.tone warm 5, curt 1" in report
    assert "measure `style.bad`" in caplog.text
    assert run.rows()[3]["measure.style.tone"] == "curt"


def test_with_no_check_the_first_measure_is_the_metric_and_there_is_no_rate():
    keys = {"checks": [], "measures": {"size": grade}}
    run = graded({"a": [3] * 8, "b": [9] * 8}, **keys).run()
    assert (run.verdict.metric, run.verdict.best, run.arms["a"].pass_rate) == ("size", "b", None)
    assert "%" not in flat(run).replace("95%", "") and "better: lower" in flat(run)
    lower = graded({"a": [3] * 8, "b": [9] * 8}, metric={"name": "size", "better": "lower"}, **keys)
    run = lower.run(metric="size")
    assert run.verdict.best == "a" and "better: lower" not in flat(run)


def test_what_nothing_scored_has_no_verdict_and_no_comparison():
    one, other = (graded({"a": [1], "b": [1]}, checks=[]).run() for _ in range(2))
    assert (one.verdict.best, one.verdict.metric, one.comparisons) == (None, None, ())
    comparison = compare(one, other)
    assert comparison.regressed and "100%" not in flat(comparison)
    assert "Nothing scored" in flat(comparison)


def test_a_check_or_measure_with_a_taken_name_is_still_a_metric():
    suite = graded({"a": [1] * 6, "b": [0] * 6}, measures={"cost": grade, "grade": grade})
    for name in ("measure.cost", "measure.grade"):
        assert suite.run(metric=name).verdict.best == "a"
    assert "None: no attempt has a number for `cost`" in flat(suite.run(metric="cost"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metric": "grades"}, "no metric `grades`. Did you mean `grade`?"),
        ({"metric": "score", "checks": []}, "since the suite has no check"),
        ({"margin": 2}, "For 2 points, write 0.02"),
    ],
)
def test_a_bad_metric_or_margin_is_refused_before_any_call(keys, message):
    assert message in refusal(graded({"a": [1]}, **keys))


def test_a_race_goes_by_any_bounded_metric():
    suite = graded({"a": [0.6, 0.66] * 60, "b": [0.9, 0.86] * 60})
    run = suite.race(metric="score")
    assert (run.race.winner, run.verdict.metric) == ("b", "score") and run.race.attempts < 240
    assert "b is within 0.02 of the best mean score" in flat(run)
    assert suite.race(metric="grade:lower").race.winner == "a"
    with pytest.raises(SuiteError, match="a race needs a metric from 0 to 1"):
        suite.race(metric="cost")


def duelled(server, wins, **keys):
    """A run with only a pairwise judge, which prefers `new` on `wins` of 48 cases."""

    def judge(request):
        text = request.prompt
        winner = "A" if text.index("GOOD") < text.index("POOR") else "B"
        return json.dumps({"reason": "r", "winner": winner})

    server.answer = judge if wins is not None else lambda request: failure(400)
    pairs = [("POOR", "GOOD") if n < (wins or 0) else ("GOOD", "POOR") for n in range(48)]
    return Suite(
        cases=[{"id": n, "old": old, "new": new} for n, (old, new) in enumerate(pairs)],
        arms={name: {"recorded": name} for name in ("old", "new")},
        providers={"lab": {"base_url": server.url}},
        pairwise={"judge": "Is clearer.", "model": "lab/judge"},
        **keys,
    )


def test_the_pairwise_judges_preference_is_the_metric_where_there_is_no_check(server):
    before, after = duelled(server, 40).run(), duelled(server, 8).run()
    assert (before.verdict.metric, before.verdict.best) == ("preference", "new")
    assert (only(before.comparisons).wins, after.verdict.best) == (40, "old")
    comparison = compare(before, after)
    change = comparison.comparisons[1]
    assert (change.a, change.metric, change.verdict) == ("new", "preference", "worse")
    assert change.difference == pytest.approx(-64 / 48) and change.interval[0] < -64 / 48
    assert comparison.regressed and "new is worse overall" in flat(comparison)
    assert "Pass rate" not in flat(comparison) and "No case got worse" not in flat(comparison)
    before.save_baseline("baseline.json")
    assert "new drifted" in only(duelled(server, 8).run(baseline="baseline.json").gate.reasons)
    swapped = compare(before, duelled(server, 40, reference_arm="new").run())
    assert swapped.regressed and "reference changed from old to new" in flat(swapped)


def test_the_history_gives_no_figure_to_a_reference_that_the_judge_prefers(server):
    duelled(server, 40).run(name="won")
    duelled(server, 8).run(name="lost")
    lost, won = cli("history").stdout.splitlines()[1:3]
    assert "preference" in won and "%" not in lost


def test_a_tie_before_the_judge_is_neither_a_win_nor_a_loss(server):
    suite = duelled(server, 1)
    server.answer = lambda request: json.dumps({"reason": "r", "winner": "tie"})
    result = only(suite.run(limit=2).pairwise)
    assert (result.ties, result.difference) == (2, 0)


def test_a_judge_whose_calls_all_failed_has_not_said_that_it_cannot_tell(server):
    run = duelled(server, None).run()
    run.save("run.md")
    assert run.verdict.best is None and "every call to the pairwise judge failed" in flat(run)
    assert "cannot tell" not in (flat(run) + Path("run.md").read_text()).lower()


def test_a_coding_agent_run_leads_with_the_narrower_test_on_each_figure():
    def agent(passes, turns):
        made = itertools.count()

        async def attempt():
            n = next(made)
            events, usage = [Event("turn")] * (turns + n % 2), Usage(100 * turns, n)
            return Outcome(str(int(n < passes)), usage, 0.01 * turns, events=events)

        return attempt

    arms = {"plain": agent(1, 8), "skilled": agent(10, 4)}
    Suite(cases=[{"id": 1}], arms=arms, checks=[{"equals": "1"}], trials=10).run().save("run.json")
    results = json.loads(Path("run.json").read_bytes())
    assert "Figure" not in flat(open_run("run.json"))
    results["run"]["arms"][0]["settings"] = {"agent": "claude-code"}
    Path("run.json").write_text(json.dumps(results))
    report = flat(open_run("run.json"))
    assert report.index("On this task, against skilled") < report.index("is the best")
    for row in ("pass rate 10% 100% -90", "cost $0.080 $0.040 +100%", "turns 8.5 4.5 +89%"):
        assert f"plain {row} p<0.001 worse" in report
    assert "plain tokens 804.5 404.5 +99% p<0.001 worse" in report


def test_the_history_follows_the_metric():
    graded(HIGH_AND_LOW).run()
    run = only(cli_json("history", "--metric", "score:lower")["runs"])
    assert (run["metric"], run["best_arm"], run["best_mean"]) == ("score", "a", pytest.approx(0.63))


def test_the_latency_of_a_large_run_is_sorted_in_parts_to_the_same_result():
    times = [float(n * 7919 % 70_001) for n in range(70_001)]
    assert latency_of(times) == Latency(35_000, 66_500)


def test_a_tiny_measure_gets_the_p_value_of_a_large_one():
    def p_value(scale):
        arms = {"a": [0.1 * scale, 0.2 * scale, 0.4 * scale] * 9, "b": [0] * 27}
        run = graded(arms, checks=[], measures={"likelihood": grade}).run()
        return only(run.comparisons).p_value

    assert p_value(1e-200) == pytest.approx(p_value(1))
