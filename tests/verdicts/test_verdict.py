import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import Case, Outcome, Suite, checks

from support.helpers import flat, marks_suite, only


def priced(**arms):
    """Each arm is given as its marks and its cost for each answer."""

    def target(marks, cost):
        return lambda n: Outcome(marks[n], cost_usd=cost)

    cases = [{"n": n} for n in range(len(next(iter(arms.values()))[0]))]
    targets = {name: target(*arm) for name, arm in arms.items()}
    return Suite(cases=cases, arms=targets, checks=[checks.equals("1")]).run()


def test_52_of_60_cannot_be_told_from_50():
    run = marks_suite({"old": "0" * 4 + "1" * 50 + "0" * 6, "new": "1" * 52 + "0" * 8}).run()
    difference = only(run.comparisons)
    assert (difference.a, difference.b, difference.verdict) == ("old", "new", "unclear")
    assert (difference.wins, difference.losses, difference.p_value) == (2, 4, 0.6875)
    assert "Cannot tell old from new" in flat(
        run
    ) and "more cases would tell, if the gap is real" in flat(run)
    assert run.verdict.tied_with_best == ("old", "new")


def test_six_differing_cases_are_the_fewest_that_can_tell():
    assert only(marks_suite({"a": "11111", "b": "00000"}).run().comparisons).verdict == "unclear"
    run = marks_suite({"a": "111111", "b": "000000"}).run()
    assert only(run.comparisons).verdict == "worse"
    assert "a is the best" in flat(run)


def test_more_arms_need_more_evidence():
    run = marks_suite({"a": "111111", "b": "000000", "c": "000000"}).run()
    assert [(each.p_value, each.verdict) for each in run.comparisons] == [(0.09375, "unclear")] * 2


def test_a_reference_arm_is_what_the_others_are_held_against():
    run = marks_suite({"ours": "0" * 9, "theirs": "1" * 9}, reference_arm="ours").run()
    assert (only(run.comparisons).a, only(run.comparisons).verdict) == ("theirs", "better")


def test_identical_trials_add_no_certainty():
    once = marks_suite({"a": "1110"}).run().arms["a"]
    five_times = marks_suite({"a": ["11111", "11111", "11111", "00000"]}).run().arms["a"]
    assert five_times.interval == pytest.approx(once.interval)


def test_cases_from_one_document_count_as_one():
    cases = [{"id": n, "n": n, "doc": n // 10} for n in range(40)]
    arms = {"a": "1" * 30 + "0" * 10, "b": "1" * 10 + "0" * 30}
    apart, together = (marks_suite(arms, cases=cases, cluster_by=by).run() for by in (None, "doc"))
    assert [only(run.comparisons).verdict for run in (apart, together)] == ["worse", "unclear"]
    assert together.arms["a"].interval[0] < apart.arms["a"].interval[0] - 0.2
    assert "more clusters would tell" in flat(together)


def test_a_free_arm_is_better_value_than_an_equal_one_that_costs_next_to_nothing():
    assert priced(paid=("11", 1e-6), free=("11", 0)).verdict.best_value == "free"


def test_cost_breaks_ties_and_unknown_cost_wins_nothing():
    run = priced(
        dear=("1" * 20, 0.05), fair=("1" * 20, 0.02), close=("1" * 19 + "0", 0.01),
        poor=("1" * 5 + "0" * 15, 0.001), unpriced=("1" * 20, None),
    )  # fmt: skip
    verdict = run.verdict
    assert (verdict.best, verdict.cheapest_tied, verdict.best_value) == ("fair", "close", "poor")
    assert (verdict.pareto_front, verdict.unknown_cost) == (
        ("fair", "close", "poor"),
        ("unpriced",),
    )
    assert "the total is incomplete" in flat(run)


def test_trials_show_flaky_cases_and_pass_k():
    run = marks_suite({"a": ["111", "100", "000", "1E1"]}).run()
    for figures in (run.arms["a"], run.arms["a"].checks["equals"]):
        assert (figures.flaky_cases, figures.flakiness, figures.cases_for_k[3]) == (1, 0.25, 3)
        assert (figures.pass_any_k[3], figures.pass_all_k[3]) == pytest.approx((2 / 3, 1 / 3))
    report = flat(run.report(verbose=True))
    assert "Flaky in a: c1" in report and "leave out 1 case" in report


def test_a_pair_is_dropped_when_either_side_erred():
    difference = only(marks_suite({"a": "110E1011", "b": "1E11E101"}).run().comparisons)
    assert (difference.pairs, difference.dropped, difference.wins, difference.losses) == (
        5,
        3,
        1,
        2,
    )


def test_an_unreadable_answer_is_a_miss_in_the_confusion_matrix():
    rows = [
        ("Bug", '{"c": "bug"}'),
        ("bug", '{"c": "Billing"}'),
        ("Billing", "oops"),
        ("Billing", '{"c": "?"}'),
    ]
    cases = [{"id": n, "gold": gold, "out": out} for n, (gold, out) in enumerate(rows)]
    run = Suite(
        cases=cases, arms={"a": {"recorded": "out"}}, checks=[checks.label("{{ gold }}", field="c")]
    ).run()
    figures = run.arms["a"].checks["label"].classification
    assert (list(figures.labels), figures.confusion) == (["Billing", "Bug"], [[0, 0, 2], [1, 1, 0]])
    report = flat(run.report(verbose=True))
    assert "Bug 1 0 1 1.00 0.50 0.67" in report and "Billing 0 0 2 Bug 1 1 0" in report


def test_an_unreadable_answer_misses_each_of_its_labels():
    check = checks.labels("{{ gold }}", field="c", separator=";")
    run = Suite(
        cases=[{"gold": "a;b", "out": "oops"}], arms={"a": {"recorded": "out"}}, checks=[check]
    ).run()
    labels = run.arms["a"].checks["labels"].classification.labels
    assert {name: each.false_negatives for name, each in labels.items()} == {"a": 1, "b": 1}


def test_measures_are_summarised_and_never_fail_an_attempt(caplog):
    run = Suite(
        cases=[{"out": "x" * n} for n in (2, 4, 6, 0)],
        arms={"a": {"recorded": "out"}},
        checks=[checks.min_length(0)],
        measures={
            "size": lambda output: len(output) ** 2 / len(output),
            "long": lambda output: len(output) > 3,
        },
    ).run()
    size = run.arms["a"].measures["size"]
    assert (size.mean, size.standard_deviation, size.standard_error, size.n) == (
        4,
        2,
        2 / 3**0.5,
        3,
    )
    assert (run.arms["a"].measures["long"].mean, run.arms["a"].passed) == (0.5, 4)
    assert "measure `size`" in caplog.text


three_trials = st.text("10E", min_size=3, max_size=3)


@given(st.lists(st.tuples(three_trials, three_trials), min_size=1, max_size=12))
def test_intervals_hold_their_estimates_and_swapping_arms_mirrors_the_verdict(rows):
    arms = dict(zip("ab", zip(*rows, strict=True), strict=True))
    one, other = (marks_suite(arms, reference_arm=name).run() for name in "ab")
    for arm in one.arms.values():
        if arm.cases:
            assert 0 <= arm.interval[0] <= arm.pass_rate <= arm.interval[1] <= 1
            assert 0 <= arm.score_interval[0] <= arm.mean_score <= arm.score_interval[1] <= 1
    for forth, back in zip(one.comparisons, other.comparisons, strict=True):
        assert 0 < forth.p_value == back.p_value <= 1
        if forth.pairs:
            assert forth.interval[0] <= forth.difference == -back.difference <= forth.interval[1]


def test_no_arm_is_praised_when_none_passes_and_a_tie_is_called_one():
    assert "No arm passed any case" in flat(marks_suite({"a": "00", "b": "00"}).run())
    assert "a shares the highest pass rate" in flat(marks_suite({"a": "10", "b": "01"}).run())


def test_an_unreadable_answer_is_not_the_empty_set_and_a_huge_measure_is_left_out():
    suite = Suite(
        cases=[{"out": "oops"}],
        arms={"a": {"recorded": "out"}},
        checks=[checks.labels([], field="c")],
        measures={"huge": lambda output: 10**400},
    )
    arm = suite.run().arms["a"]
    assert (arm.checks["labels"].classification.accuracy, arm.measures) == (0, {})


def test_answers_that_failed_only_for_their_form_are_counted_for_each_arm():
    cases = [{"id": n, "a": "C", "b": "**C**"} for n in range(2)]
    arms = {name: {"recorded": name} for name in "ab"}
    run = Suite(cases=cases, arms=arms, checks=[{"label": "C"}]).run()
    assert "Check `label` failed 2 answers (2 in b) only for their form" in flat(run)


def test_an_arm_that_stands_apart_hides_no_test_and_is_not_said_to_need_more_cases():
    arms = {"a": "1" * 35 + "0" * 5, "b": "1" * 16 + "0" * 24, "c": "1" * 3 + "E" * 37}
    run = marks_suite(arms, reference_arm="c").run()
    for report in (flat(run), only(run.save("report.html")).read_text("utf-8")):
        assert "b is worse than a" in report and "Mend its errors" in report
    for each in (run, marks_suite(arms).run()):
        assert "would tell" not in flat(each)


def test_an_arm_or_a_tag_whose_cases_have_no_check_has_no_rate():
    cases = [
        Case({}, id="checked", tags=["x"], checks=[{"equals": "1"}], arms=["a"]),
        Case({}, id="unchecked", tags=["y"]),
    ]
    arms = Suite(cases=cases, arms={"a": lambda: "1", "b": lambda: "1"}).run().arms
    assert (arms["a"].pass_rate, arms["b"].pass_rate, arms["b"].cases) == (1, None, 1)
    assert (arms["a"].tags["x"].pass_rate, arms["a"].tags["y"].pass_rate) == (1, None)
