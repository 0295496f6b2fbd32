"""New checks on a stored run's answers."""

import os

import pytest

import bakeoff
from bakeoff import Suite, UsageError, checks

from support.agents import agent_suite, install_fake_claude
from support.helpers import cli_json, marks_suite, on_model, only, write
from support.scripted_vendor import PRICE

CASES = [{"id": "a", "q": "one", "want": "ONE"}, {"id": "b", "q": "two", "want": "2"}]


def shouting_suite(calls, cases=CASES, check=None, **keys):
    def shout(q):
        calls.append(q)
        return q.upper() if q else 1 / 0

    return Suite(cases=cases, arms={"app": shout}, checks=[check or checks.equals("{{ want }}")], **keys)  # fmt: skip


def statuses(run):
    return [each.status for each in run.attempts]


def test_corrected_labels_score_old_answers_with_no_call():
    calls = []
    first = shouting_suite(calls).run(trials=2, save=["first.json"])
    corrected = shouting_suite(calls, [CASES[0], {**CASES[1], "want": "TWO"}])
    for source in (first, first.name, "first.json"):
        assert statuses(corrected.rescore(source)) == ["pass"] * 4
    assert len(calls) == 4
    assert statuses(bakeoff.open_run(first.name)) == ["pass", "pass", "fail", "fail"]


def test_only_judges_are_paid_for_and_an_answer_keeps_its_cost(server):
    first = on_model(server, settings={"price": PRICE}).run(cache=False, models=["lab/small"])
    server.script('{"reason": "Fine.", "score": 5}')
    judge = {"judge": "Is polite.", "model": {"model": "lab/judge", "price": PRICE}}
    again = only(on_model(server, checks=[judge]).rescore(first).attempts)
    assert (again.status, again.cost_usd, again.spent_usd) == ("pass", 0.005, 0.005)
    assert [each.body["model"] for each in server.requests] == ["small", "judge"]
    with pytest.raises(UsageError, match="OPENAI_API_KEY is not set"):
        on_model(server, checks=[{**judge, "model": "openai/gpt-6-luna"}]).rescore(first)


@pytest.mark.parametrize("turns", [[], ["Sure?"]])
def test_an_answer_about_a_file_that_has_changed_is_an_error(server, turns):
    cases = [{"id": name, "file": str(write(f"{name}.pdf", "%PDF-1.4 one"))} for name in "ab"]
    prompt = {"template": "Total?", "images": ["{{ file }}"], "turns": turns}
    server.answer = lambda request: "7"
    suite = on_model(server, cases, prompt)
    suite.run()
    write("b.pdf", "%PDF-1.4 two")
    kept, changed = suite.rescore().attempts
    assert (kept.status, changed.status) == ("pass", "error")
    assert "`b.pdf` has changed since run" in changed.error


def test_what_was_not_answered_is_never_scored(caplog):
    calls = []
    shouting_suite(calls, [*CASES, {"id": "c", "q": "", "want": ""}]).run()
    edited = [CASES[0], {**CASES[1], "q": "2"}, {"id": "c", "q": "", "want": ""}, {"id": "new", "q": "x", "want": "X"}]  # fmt: skip
    suite = shouting_suite(calls, edited)
    kept, changed, broken = suite.rescore().attempts
    assert (kept.status, len(calls)) == ("pass", 3)
    assert "`q` has changed since run" in changed.error
    assert "ZeroDivisionError" in broken.error
    assert "leaving out 1 case" in caplog.text


def test_an_answer_whose_secret_was_hidden_does_not_pass_a_check_for_leaks():
    os.environ["SHOP_TOKEN"] = secret = "TOKEN-0123456789"
    suite = shouting_suite([], [{"q": secret}], {"matches": r"TOKEN-\d+", "not": True})
    assert statuses(suite.run()) == ["fail"]
    assert "[hidden] in place of a secret" in only(suite.rescore().attempts).error


def test_a_baseline_is_applied_with_no_confirming_call():
    calls = []
    shouting_suite(calls).run().save_baseline("baseline.json")
    suite = shouting_suite(calls, check=checks.equals("{{ want }}", **{"not": True}))
    assert (suite.rescore(baseline="baseline.json").gate.exit_code, len(calls)) == (1, 2)


def test_a_check_on_an_agents_files_is_refused_by_name():
    install_fake_claude()
    agent_suite().run()
    assert statuses(agent_suite(checks=[{"equals": "something else"}]).rescore()) == ["fail"]
    with pytest.raises(UsageError, match="check `wrote notes` looks at an agent's files"):
        agent_suite(checks=[{"file": "notes.txt", "name": "wrote notes"}]).rescore()


def test_a_run_that_does_not_fit_is_refused():
    marks_suite({"a": ["1"], "b": ["0"]}).run(name="other")
    marks_suite({"a": ["1"], "b": ["0"]}).race(name="race")
    suite = shouting_suite([])
    with pytest.raises(UsageError, match=r"has none of this suite's arms\. It has: a, b"):
        suite.rescore("other")
    with pytest.raises(UsageError, match="is a race"):
        suite.rescore("race")
    with pytest.raises(UsageError, match="trials: rescoring calls no arm"):
        suite.rescore("other", trials=3)


@pytest.mark.slow
def test_the_command_exits_by_the_gate():
    text = "cases: [{{id: a, said: hi}}]\narms: {{a: {{recorded: said}}}}\nchecks: [{{equals: {}}}]\ngate: {{min_pass_rate: 1}}"
    bakeoff.load(write("bakeoff.yaml", text.format("hi"))).run()
    write("bakeoff.yaml", text.format("ho"))
    assert only(cli_json("rescore", "latest", code=1)["arms"])["pass_rate"] == 0
