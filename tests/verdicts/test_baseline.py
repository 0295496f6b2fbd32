import itertools
from pathlib import Path

import pytest

from bakeoff import Suite, UsageError, checks

from support.helpers import cli, flat, marks_suite, on_model, only, write

BASELINE = "baseline.json"


def held_to(before, after, gate=None, **options):
    """Marks as in `marks_suite`. Those of `after` past its first are the further trials."""
    marks_suite({"a": before}).run().save_baseline(BASELINE)
    return marks_suite({"a": after}, trials=options.pop("trials", 1), gate=gate).run(
        baseline=BASELINE, **options
    )


def recorded(cases, check=None, **keys):
    return Suite(
        cases=cases,
        arms={"a": {"recorded": "out"}},
        checks=[check or checks.equals("{{ want }}")],
        **keys,
    )


def kinds(run):
    return [(change.case, change.kind) for change in run.changes]


def test_one_broken_and_one_fixed_fails_the_build_names_both_and_says_how_to_accept():
    suite = "cases: cases.csv\narms: {app: {recorded: out}}\nchecks: [{equals: ok}]\ngate: {baseline: b.json}"
    write("bakeoff.yaml", suite)
    write("cases.csv", "id,out\na,ok\nb,no\nc,ok\nd,ok\n")
    assert "--no-baseline" in cli("run", code=2).stderr
    cli("run", "--no-baseline")
    cli("baseline", "-o", "b.json")
    write("b.json", b"\xef\xbb\xbf" + Path("b.json").read_bytes().replace(b"\n", b"\r\n"))
    write("cases.csv", "id,out\nd,ok\nc,ok\nb,ok\na,no\n")
    report = flat(cli("run", "-o", "out.md", "-o", "out.xml", code=1).stdout)
    assert "broken: a in app" in report and "fixed: b in app" in report
    assert "- broken: a in app" in Path("out.md").read_text()
    assert 'name="gate"' in Path("out.xml").read_text()
    cli(*report.rpartition("bakeoff ")[2].split())
    assert "No case changed" in cli("run").stdout


def test_the_file_is_the_same_whatever_the_order_or_time():
    cases = [{"id": name, "out": "x", "want": "x"} for name in "abc"]
    recorded(cases).run().save_baseline("one.json")
    recorded(cases[::-1]).run().save_baseline("two.json")
    assert Path("one.json").read_bytes() == Path("two.json").read_bytes()


def test_a_deleted_case_is_missing_but_a_filtered_one_is_not():
    assert held_to("110", "11").gate.reasons == (
        "against the baseline, 1 case went missing in a (c2)",
    )
    assert held_to("110", "110", limit=1).gate.passed
    assert kinds(held_to("110", "11", limit=1)) == [("c2", "missing")]
    marks_suite({"a": "1", "b": "1"}).run().save_baseline(BASELINE)
    assert marks_suite({"a": "1", "b": "1"}).run(baseline=BASELINE, arms=["a"]).gate.passed
    assert not marks_suite({"a": "1"}).run(baseline=BASELINE).gate.passed


def test_an_error_is_not_a_break_and_still_no_pass():
    run = held_to("11", "1E")
    assert (kinds(run), run.gate.exit_code) == ([("c1", "new_error")], 3)


def test_an_edit_is_named_and_can_break_a_case_but_not_fix_one():
    before = [{"id": "a", "out": "x", "want": "x"}, {"id": "b", "out": "x", "want": "y"}]
    recorded(before).run().save_baseline(BASELINE)
    after = [
        {"id": "a", "out": "x", "want": "y", "note": "new"},
        {"id": "b", "out": "x", "want": "x"},
    ]
    run = recorded(after).run(baseline=BASELINE)
    assert kinds(run) == [("a", "edited"), ("a", "broken"), ("b", "edited")]
    assert run.changes[0].detail == "want changed"


@pytest.mark.parametrize(("tolerance", "passed"), [(0, False), (0.1, True)])
def test_a_score_may_drop_only_within_the_tolerance(tolerance, passed):
    def graded(output):
        return float(output)

    recorded([{"id": "a", "out": "0.9"}], graded).run().save_baseline(BASELINE)
    run = recorded([{"id": "a", "out": "0.8"}], graded, gate={"score_tolerance": tolerance}).run(
        baseline=BASELINE
    )
    assert (run.gate.passed, kinds(run)) == (passed, [("a", "score_dropped")] * (not passed))


def test_a_live_break_takes_fourteen_further_failures_that_enter_no_figure():
    run = held_to(["111", "111"], ["0" * 15, "1"])
    assert (only(run.changes).confirmation, run.gate.exit_code, run.arms["a"].attempts) == (
        "confirmed",
        1,
        2,
    )
    assert "14 further trials" in flat(run)


@pytest.mark.parametrize(
    ("baseline", "further", "found"),
    [
        ("11111", "0" * 7, "confirmed"),
        ("11111", "0001" + "0" * 7, "confirmed"),
        ("11111", "11", "cleared"),
        ("11111", "001" * 10, "cleared"),
        ("1", "0" * 33, "confirmed"),
        ("1", "0" * 32 + "1", "cleared"),
    ],
)
def test_further_trials_are_weighed_so_that_a_lucky_pass_clears_nothing(baseline, further, found):
    run = held_to([baseline], ["0" + further])
    assert (only(run.changes).confirmation, run.gate.passed) == (found, found == "cleared")
    assert f"{len(further)} further trials" in flat(run)


def test_a_lucky_pass_among_the_runs_own_trials_hides_nothing_either():
    run = held_to(["11111"], ["00100" + "0" * 7], trials=5)
    change = only(run.changes)
    assert (change.kind, change.confirmation, run.gate.exit_code) == ("newly_flaky", "confirmed", 1)


def test_flaky_cases_share_the_false_alarm_budget_as_they_would_in_a_single_trial():
    run = held_to(["11111"] * 3, ["00" + "0" * 9, "01", "01"], trials=2)
    assert run.changes[0].confirmation == "confirmed" and "9 further trials" in flat(run)


def test_exact_mode_needs_no_confirmation_and_fails_on_new_flakiness():
    assert not held_to(["111"], ["01"], gate={"confirm": False}).gate.passed
    assert not held_to(["111"], ["01"], gate={"confirm": False}, trials=2).gate.passed
    live = held_to(["111"], ["01"], trials=2)
    assert (kinds(live), live.gate.passed) == ([("c0", "newly_flaky")], True)


def test_a_case_that_was_flaky_never_fails_the_build_alone():
    assert held_to(["110"], ["0"], gate={"confirm": False}).gate.passed


def test_three_confirmations_are_enough():
    run = held_to(["111"] * 7, ["0" * 99] * 7)
    found = [change.confirmation for change in run.changes]
    assert (found.count("confirmed"), found.count("unconfirmed")) == (3, 4)


def test_errors_while_confirming_count_neither_way():
    assert only(held_to(["111"], ["0EE" + "0" * 14]).changes).confirmation == "confirmed"
    run = held_to(["111"], ["00EEE"])
    assert (only(run.changes).confirmation, run.gate.exit_code) == ("error", 3)


def test_a_thin_wide_drift_fails_though_no_single_case_is_confirmed():
    run = held_to(["111"] * 30, ["011"] * 10 + ["1"] * 20)
    assert "drifted by -33.3 points" in only(run.gate.reasons)


def test_a_live_score_drop_is_confirmed_too():
    def suite(scores):
        return Suite(
            cases=[{"id": "a"}],
            arms={"a": lambda: next(scores)},
            checks=[lambda output: float(output)],
        )

    suite(itertools.repeat(0.9)).run(trials=3).save_baseline(BASELINE)
    assert suite(iter([0.7, 0.9, 0.9])).run(baseline=BASELINE).gate.passed
    assert not suite(itertools.repeat(0.7)).run(baseline=BASELINE).gate.passed


def test_further_trials_are_fresh_calls_that_are_paid_for_and_the_new_model_is_named(server):
    keys = {"cases": [{"id": "a", "q": "hi"}], "checks": [checks.equals("hi")]}
    on_model(server, **keys).run(trials=3).save_baseline(BASELINE)
    server.script("bye")
    settings = {"model": "lab/new", "price": {"input": 100, "output": 0}}
    run = on_model(server, settings=settings, **keys).run(baseline=BASELINE)
    assert (len(server.requests), run.spent_usd, run.arms["m@p"].cost_usd) == (18, 0.015, 0.001)
    assert "the model changed from lab/small to lab/new" in flat(run)


def test_a_baseline_without_ids_draws_a_warning_and_one_of_errors_is_refused(caplog):
    recorded([{"out": "x", "want": "x"}]).run().save_baseline(BASELINE)
    assert "no `id`" in caplog.text
    with pytest.raises(UsageError, match="nothing was scored"):
        marks_suite({"a": "E"}).run().save_baseline(BASELINE)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:60], "damaged"),
        (lambda text: text.replace("\n", "\n<<<<<<< ours\n", 1), "merge conflict"),
        (lambda text: text.replace('"passes": 1', '"passes": 7'), "more passes"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "Upgrade bakeoff"),
        (lambda text: text.replace('"name": "a"', '"name": "b"'), "does not list"),
        (lambda text: "[]", "not a bakeoff"),
    ],
)
def test_a_bad_baseline_is_refused_in_one_line_before_any_call(server, edit, message):
    marks_suite({"a": "1"}).run().save_baseline(BASELINE)
    write(BASELINE, edit(Path(BASELINE).read_text()))
    with pytest.raises(UsageError, match=message) as caught:
        on_model(server).run(baseline=BASELINE)
    assert "\n" not in str(caught.value) and not server.requests


def test_an_error_on_a_protected_case_fails_even_where_errors_are_allowed():
    assert held_to("11", "1E", gate={"max_error_rate": 0.5}).gate.exit_code == 1
    assert held_to("10", "1E", gate={"max_error_rate": 0.5}).gate.passed


def test_deleting_a_check_fails_and_changing_one_is_named():
    cases = [{"id": "a", "out": "x", "want": "y"}]
    recorded(cases).run().save_baseline(BASELINE)
    assert "`equals` went missing" in only(
        recorded(cases, checks.min_length(0)).run(baseline=BASELINE).gate.reasons
    )
    assert "the check `equals` changed" in flat(
        recorded(cases, checks.equals("x")).run(baseline=BASELINE)
    )


def test_an_edit_elsewhere_does_not_hide_a_score_drop():
    def graded(output):
        return float(output)

    recorded([{"id": "a", "out": "0.4", "logged": "Monday"}], graded).run().save_baseline(BASELINE)
    assert (
        not recorded([{"id": "a", "out": "0", "logged": "Friday"}], graded)
        .run(baseline=BASELINE)
        .gate.passed
    )


def test_a_flaky_baseline_case_is_shown():
    assert "c0 (passed 2 of 3, now failed)" in flat(held_to(["110"], ["0"]))


def test_part_of_a_run_cannot_replace_a_whole_baseline():
    run = held_to(["111", "111"], ["0", "0"], gate={"confirm": False}, limit=1)
    assert "run the whole suite with --trials 3" in flat(run)
    with pytest.raises(UsageError, match="would stop protecting"):
        run.save_baseline(BASELINE)


def test_a_baseline_that_protects_nothing_is_refused():
    marks_suite({"a": "E"}).run().save("errors.json")
    with pytest.raises(UsageError, match="protects no case"):
        marks_suite({"a": "0"}).run(baseline="errors.json")
