"""The report that a run ends with, and `show`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import Event, Gate, Outcome, Suite, UsageError, load, open_run
from bakeoff.batch import client
from bakeoff.support.wording import clip_apart, dollars

from support.batch_vendor import MODELS, BatchVendor
from support.helpers import PROJECT, cli, flat, marks_suite, on_model, only

CITIES = PROJECT / "examples" / "cities"
QUESTIONS = [
    {"id": "norway", "question": "Capital of Norway?", "answer": "Oslo", "source": "atlas"},
    {"id": "peru", "question": "Capital of Peru?", "answer": "Lima", "source": "globe"},
]


def saying(text, **figures):
    return lambda question: Outcome(text, **figures)


def quiz(arms, cases=QUESTIONS, checks=({"equals": "{{ answer }}"},), **keys):
    return Suite(name="quiz", cases=cases, arms=arms, checks=checks, **keys)


def section(report, title):
    return only(each for each in str(report).split("\n\n") if each.startswith(title)).splitlines()


def headings(run):
    return [each.strip() for each in str(run).splitlines()[1].split("  ") if each]


def test_the_readmes_example_fits_one_screen_and_the_rest_is_behind_verbose():
    run = load(CITIES).run(replay=CITIES / "calls.jsonl")
    lines = str(run).splitlines()
    assert len(lines) <= 35 and max(map(len, lines)) <= 80
    assert headings(run) == ["Arm", "Pass rate", "95% range", "Passed", "Mean score", "Cost", "Latency"]  # fmt: skip
    assert "larger@examples has the highest pass rate" in flat(run)
    for detail in ("Tokens in", "names_city", "two-cities", "Case m20"):
        assert detail not in str(run) and detail in run.report(verbose=True)
    markdown = only(run.save("report.md")).read_text()
    assert all(title in markdown for title in ("Cost and speed", "### Checks", "### Tags"))


def test_the_manual_shows_real_output():
    run = load(CITIES).run(replay=CITIES / "calls.jsonl", name="first")
    page = (PROJECT / "docs" / "reading.md").read_text(encoding="utf-8")
    assert str(run).partition("Run first spent")[0] in page
    assert run.case_report("m02", arms=["small@examples", "larger@plain"]) in page


def test_columns_that_say_nothing_are_left_out():
    plain = quiz({"a": saying("Oslo", latency_ms=0), "b": saying("Lima", latency_ms=0)}).run()
    assert headings(plain) == ["Arm", "Pass rate", "95% range", "Passed"]
    arms = {"a": saying("Oslo", cost_usd=0.01, latency_ms=250), "b": saying("Rome", latency_ms=9)}
    priced = quiz(arms).run()
    assert "a 50% 9-91% 1/2 $0.020 250 ms b 0% 0-66% 0/2 unknown 9 ms" in flat(priced)


def test_the_table_leads_with_the_metric_of_the_verdict():
    arms = {"a": saying("Oslo", latency_ms=0), "b": saying("Lima, Peru", latency_ms=0)}
    run = quiz(arms, measures={"size": lambda output: len(output)}, metric="size").run()
    assert headings(run) == ["Arm", "size", "95% range", "Pass rate", "Passed"]


def test_a_failure_shows_its_input_and_what_was_expected_once_however_many_arms_failed():
    run = quiz({"a": saying("Oslo"), "b": saying("Oslo"), "c": saying("Bergen")}).run()
    assert section(run, "Failures") == [
        "Failures: 2 cases",
        '  peru: "Capital of Peru?"',
        '    expected  "Lima"',
        '    a, b      "Oslo"',
        '    c         "Bergen"',
        '  norway: "Capital of Norway?"',
        '    expected  "Oslo"',
        '    c         "Bergen"',
    ]
    for report in (run.report(verbose=True), only(run.save("report.md")).read_text()):
        assert report.count("Capital of Peru?") == 1 and 'a, b: "Oslo"' in report


def test_a_recorded_answers_input_is_neither_an_answer_nor_what_all_cases_share():
    cases = [
        {"id": "x", "manual": "Long.", "question": "Which?", "answer": "A", "old": "B"},
        {"id": "y", "manual": "Long.", "question": "What?", "answer": "C", "old": "C"},
    ]
    run = quiz({"old": {"recorded": "old"}}, cases).run()
    assert section(run, "Failures")[1:] == ['  x: "Which?"', '    expected  "A"', '    old       "B"']  # fmt: skip


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        ({"max_length": 3}, "the maximum is 3"),
        ({"contains": "Rome", "not": True}, "Rome"),
        ({"matches": "^Oslo"}, "no match for /^Oslo/"),
    ],
)
def test_a_limit_a_banned_word_or_a_pattern_is_never_called_the_expected_answer(check, reason):
    *_, answer, said = section(
        quiz({"a": saying("Rome")}, QUESTIONS[:1], [check]).run(), "Failures"
    )
    assert answer.split() == ["a", '"Rome"'] and reason in said
    assert "expected  " not in str(open_run())


def test_the_reason_stays_when_the_check_read_only_part_of_the_answer():
    reply = json.dumps({"thoughts": "Hm. " * 30, "city": "Rome"})
    run = quiz({"a": saying(reply)}, checks=[{"equals": "{{ answer }}", "field": "city"}]).run()
    assert 'expected "Oslo", found "Rome"' in flat(run) and '"{"thoughts": "Hm.' in flat(run)


def test_a_judged_failure_shows_the_reference_and_the_judges_reason(server):
    server.answer = lambda request: '{"reason": "That is in Italy.", "score": 1}'
    judge = {"judge": "Is right.", "model": "lab/judge", "reference": "{{ answer }}"}
    providers = {"lab": {"base_url": server.url}}
    run = quiz({"a": saying("Rome")}, QUESTIONS[:1], [judge], providers=providers).run()
    assert 'expected "Oslo" a "Rome" judge: That is in Italy.' in flat(run)
    assert "a model's opinions" in flat(run)
    assert "rubric: Is right. judged by lab/judge" in flat(run.case_report("norway"))


def test_a_regression_is_the_first_failure_shown():
    cases = [{"id": f"c{n}", "answer": "1", "old": int(n == 9), "new": 0} for n in range(10)]
    quiz({"a": {"recorded": "old"}}, cases).run().save_baseline("baseline.json")
    run = quiz({"a": {"recorded": "new"}}, cases).run(baseline="baseline.json")
    assert section(run, "Failures")[1].split()[0].rstrip(":") == "c9"


def test_errors_and_the_gates_reasons_never_give_way():
    arms = {f"arm{n}": "10E" * 4 for n in range(30)}
    report = flat(marks_suite(arms, gate=Gate(min_pass_rate=0.9)).run())
    assert "Failures: 4 cases (showing 1)" in report
    assert "overloaded" in report and "The run is incomplete" in report
    assert "arm29 50% 22-78% 4/8 4" in report


def test_many_arms_get_their_tests_as_a_column():
    arms = {"top": "1" * 40, "near": "0" + "1" * 39} | {f"low{n}": "10" * 20 for n in range(10)}
    run = marks_suite(arms).run()
    rows = {line.split()[0]: line for line in section(run, "suite")[2:]}
    assert rows["top"].endswith("best") and rows["near"].endswith("cannot tell")
    assert rows["low9"].endswith("worse") and len(str(run).splitlines()) <= 35
    assert "low9 is worse than top" in run.report(verbose=True)


@pytest.mark.parametrize("width", [44, 60, 80])
def test_long_names_and_wide_letters_fit_and_are_never_cut_to_the_same_text(monkeypatch, width):
    from rich.cells import cell_len

    monkeypatch.setenv("COLUMNS", str(width))
    start = "card_payment_was_not_recognised_" * 3
    arms = {f"{start}{end}": saying(start + end, cost_usd=0.1) for end in ("abroad", "at_home")}
    cases = [{"id": f"{start}{n}", "question": "日本語" * 40, "answer": start} for n in (1, 2)]
    run = quiz(arms, cases).run()
    assert max(map(cell_len, str(run).splitlines())) <= width
    first, second = (line.split()[0] for line in section(run, "quiz")[2:4])
    assert first.endswith("abroad") and second.endswith("at_home")
    answers = [line.split() for line in section(run, "Failures") if "..." in line][-3:]
    assert len({label for label, _ in answers}) == len({text for _, text in answers}) == 3


def test_a_name_that_must_be_folded_breaks_between_its_model_and_its_prompt():
    run = quiz({"openai:chat:gpt-4o-mini@first-prompt": saying("Oslo")}).run()
    starts = [line.split()[0] for line in run.report(verbose=True).splitlines()[2:4]]
    assert starts == ["openai:chat:gpt-4o-mini", "@first-prompt"]


def test_the_judges_cost_outlasts_the_latency_in_a_narrow_table(server):
    server.answer = lambda request: json.dumps({"reason": "r", "score": 4})
    judge = {"model": "lab/judge", "price": {"input": 1, "output": 1}}
    arms = {
        f"openai/a-model-with-a-long-name@{n}": saying("a", cost_usd=1e-5, latency_ms=9)
        for n in "ab"
    }
    providers = {"lab": {"base_url": server.url}}
    run = quiz(arms, checks=[{"judge": "Is right.", "model": judge}], providers=providers).run()
    assert headings(run)[-2:] == ["Cost", "Judge cost"]


def test_a_verdict_on_cost_says_that_its_figure_is_for_one_attempt():
    run = quiz({"a": saying("Oslo", cost_usd=0.5)}, metric="cost").run()
    assert "$0.50 an attempt over 2 cases" in flat(run)


def test_an_arm_that_passed_nothing_is_not_offered_as_the_cheap_choice():
    def report(cheap):
        arms = {"dear": saying("Oslo", cost_usd=1), "cheap": saying(cheap, cost_usd=0.1)}
        return flat(quiz(arms).run().report(verbose=True))

    assert "Cheapest that is tied with the best: cheap" in report("Lima")
    assert "Cheapest" not in report("Rome")


@given(st.lists(st.text("ab.", max_size=30)), st.integers(10, 20))
def test_shortened_names_stay_distinct(names, width):
    short = clip_apart(names, width)
    assert len(set(short.values())) == len(set(names))
    assert all(form == name or len(form) <= width < len(name) for name, form in short.items())


@pytest.mark.slow
def test_show_prints_one_case_in_full(server):
    long_reply = "First line\n    indented\n\n" + "word " * 500 + "the end"
    server.answer = lambda request: long_reply
    prompt = {"system": "Be brief.", "template": "{{ question }}"}
    suite = on_model(server, QUESTIONS, prompt, checks=[{"equals": "{{ answer }}"}], trials=2)
    suite.run(name="first", save=["first.json"])
    quiz({"other": saying("Lima")}).run()
    shown = cli("show", "peru", "first").stdout
    assert shown.startswith("Case peru of run first\n") and "Norway" not in shown
    assert "  source: globe\n" in shown and "  System: Be brief.\n  User: Capital of Peru?" in shown
    assert "  Reply:\n    First line\n        indented\n\n" in shown and shown.count("the end") == 2
    assert "m@p, trial 2: failed\n  Prompt: as for m@p, trial 1" in shown
    assert 'Failed equals: expected "Lima"' in shown
    assert cli("show", "pe", "first.json").stdout == shown
    assert "other: passed" in cli("show", "peru").stdout
    assert "Did you mean `peru`?" in cli("show", "perru", code=2).stderr


def test_show_has_the_trace_the_reasoning_and_errors_and_draws_no_escape():
    def broken(question):
        raise ConnectionError("overloaded")

    step = Event("tool_call", "search", {"query": "Norway"}, "Oslo\x1b[31m")
    run = quiz({"a": saying("Oslo", events=[step], reasoning="Look it up."), "b": broken}).run()
    shown = flat(run.case_report("norway"))
    assert 'Tool call search input: {"query": "Norway"} output: Oslo\\x1b[31m' in shown
    assert "Reasoning: Look it up. Reply: Oslo" in shown and "b: error" in shown
    assert "overloaded" in shown and "overloaded" not in run.case_report("norway", arms=["a"])
    with pytest.raises(UsageError, match="has no arm `c`"):
        run.case_report("norway", arms=["c"])
    with pytest.raises(UsageError, match="left out the case `peru`"):
        quiz({"a": saying("Oslo")}).run(ids=["norway"]).case_report("peru")


@pytest.mark.parametrize(
    ("again", "said"),
    [
        (lambda suite: suite.run(only="failed"), "only the cases that failed before"),
        (lambda suite: suite.run(sample=1), "a random sample of 1 of the suite"),
        (lambda suite: suite.rescore("first"), "the answers of run FIRST, scored again"),
    ],
)
def test_every_report_says_when_a_run_is_not_a_plain_run_of_its_suite(again, said):
    suite = quiz({"a": saying("Oslo")})
    first = suite.run(name="first")
    said = said.replace("FIRST", first.id)
    assert said not in flat(first)
    run = again(suite)
    files = [only(run.save(f"report.{suffix}")).read_text("utf-8") for suffix in ("md", "html")]
    reopened = open_run(only(run.save("results.json")))
    for report in (run, run.report(verbose=True), run._repr_html_(), reopened, *files):
        assert said in flat(report)


def test_failures_of_form_are_counted():
    run = quiz({"a": saying("**Oslo**")}, checks=[{"label": "{{ answer }}"}]).run()
    assert "failed 1 answer only for its form" in flat(run)


def test_a_simulated_users_cost_stands_apart_from_the_arms_and_the_judges(server):
    server.answer = lambda request: '{"reason": "Fine.", "score": 5}'

    def priced(name, dollars_a_token):
        return {"model": f"lab/{name}", "price": {"input": 0, "output": dollars_a_token * 1e6}}

    user = {"model": priced("user", 0.02), "goal": "Chat.", "max_turns": 1}
    judge = {"judge": "Is kind.", "model": priced("judge", 0.2)}
    run = on_model(server, prompt={"system": "Hi.", "user": user}, checks=[judge]).run()
    arm = run.arms["m@p"]
    assert (arm.user_cost_usd, arm.judge_cost_usd) == pytest.approx((0.1, 1.1))
    for report in (str(run), run.report(verbose=True)):
        assert "Judge cost User cost" in flat(report) and "$1.00 $0.10" in flat(report)


def test_a_pairwise_run_shows_wins_and_what_the_judge_cost(server):
    server.answer = lambda request: '{"reason": "First.", "winner": "A"}'
    judge = {"model": "lab/judge", "price": {"input": 0, "output": 10_000}}
    run = quiz(
        {"old": saying("Oslo", latency_ms=0), "new": saying("Lima", latency_ms=0)},
        checks=[],
        providers={"lab": {"base_url": server.url}},
        pairwise={"judge": "Better?", "model": judge},
        reference_arm="old",
    ).run()
    assert "Won-tied-lost Judge cost old 2 reference $0 new 2 0-2-0 $0.20" in flat(run)
    assert "chose the first answer 100% of the time" in flat(run)


def test_a_batch_run_says_what_it_paid_beside_the_usual_cost(server, monkeypatch):
    monkeypatch.setattr(client, "_FIRST_POLL_SECONDS", 0.005)
    BatchVendor(server).install()
    suite = Suite(cases=[{"n": 1}], models={"m": MODELS["anthropic"]}, prompts={"p": "{{ n }}"})
    run = suite.run(batch=True)
    usual = run.arms["m@p"].cost_usd
    assert f"m@p 1 {dollars(usual)}" in flat(run)
    assert f"spent {dollars(usual / 2)} with batches. The arms' costs are at the usual" in flat(run)
