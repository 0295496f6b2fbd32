"""`Suite.improve`: the search, the held-out test, its limits and its refusals."""

import json
import re
from pathlib import Path

import pytest

import bakeoff
from bakeoff import UsageError

from support.desks import FIRST, Lab, add_right_rule, current_text, fenced, route, tickets
from support.helpers import flat, write

WRITER = "lab/writer"


def held_out(found):
    return {attempt.case for attempt in bakeoff.open_run(found.run).attempts}


def order_of(case):
    return f"Order {7000 + int(case[1:])} "


def test_it_finds_the_rules_and_shows_the_gain_on_cases_that_it_never_saw():
    lab = Lab()
    found = lab.suite().improve(writer=WRITER)
    assert set(found.prompt.splitlines()) == {FIRST, "refund -> money", "login -> tech", "printer -> tech"}  # fmt: skip
    cases = held_out(found)
    unknown_before = sum(int(case[1:]) % 4 > 0 for case in cases)
    assert (found.test.verdict, found.test.pairs, len(cases)) == ("better", 20, 20)
    assert found.test.difference == pytest.approx(unknown_before / 20)
    for case in cases:
        assert not any(order_of(case) in request for request in lab.seen["writer"])
        assert sum(order_of(case) in request for request in lab.seen["task"]) == 2
        assert not any(order_of(case) in request for request in lab.seen["task"][:-40])
    assert (found.calls, found.writer_calls) == (len(lab.seen["task"]), 3)
    assert found.spent_usd == pytest.approx(lab.calls * 0.001)
    assert found.characters == (len(FIRST) + 10, len(found.prompt) + 10)
    assert found.cost_per_attempt_usd == pytest.approx((0.001, 0.001))
    assert "+refund -> money" in found.diff and "The new text is better" in str(found)


def test_a_gain_that_holds_only_on_the_searched_cases_is_not_shown():
    def passes_once_shown(request):
        order = re.findall(r"Order \d+", request)[-1]
        is_learnt = "Be careful" in request and any(order in each for each in lab.seen["writer"])
        return route(request + " refund -> money login -> tech printer -> tech" * is_learnt)

    lab = Lab(task=passes_once_shown, writer=lambda r: fenced(f"{current_text(r)} Be careful."))
    found = lab.suite().improve(writer=WRITER, max_calls=100)
    assert found.steps[0].result == "kept"
    assert (found.test.difference, found.test.verdict) == (0, "unclear")
    assert "keep the original" in flat(found)


def test_an_edit_that_mends_its_failures_but_breaks_other_cases_is_dropped_early():
    rules = "refund -> money\nlogin -> tech\nprinter -> tech"
    cases = [each for each in tickets(240) if each["desk"] == "post"] + tickets(12, 300)
    lab = Lab(writer=lambda request: fenced(f"{FIRST}\n{rules}\nparcel -> money"))
    found = lab.suite(cases=cases).improve(writer=WRITER)
    assert (found.steps[0].result, found.steps[0].reason) == ("dropped", "it did worse on other cases")  # fmt: skip
    assert sum("parcel -> money" in request for request in lab.seen["task"]) <= 10
    assert (found.prompt, found.test.pairs, found.run) == (FIRST, 0, None)
    assert "dropped_edits" in lab.seen["writer"][1]


def test_the_writer_reads_the_judges_reasons():
    def judge(request):
        score = 1 if "\nunsure\n" in request else 5
        return json.dumps({"reason": "It dodges the question.", "score": score})

    lab = Lab(judge=judge, writer=lambda request: fenced("refund -> x login -> x printer -> x"))
    found = lab.suite(checks=[{"judge": "It names a desk.", "model": "lab/judge"}]).improve(writer=WRITER)  # fmt: skip
    assert "It dodges the question." in lab.seen["writer"][0]
    assert found.test.verdict == "better"


def test_it_improves_the_suites_metric_and_keeps_the_checks_passing():
    def wordy(request):
        if "Say nothing" in request:
            return "no"
        return "post" if "Be brief" in request else "I would say post"

    edits = iter([fenced("Say nothing."), fenced("Be brief.")])
    lab = Lab(task=wordy, writer=lambda request: next(edits, "no idea"))
    found = lab.suite(
        checks=[{"contains": "post"}],
        measures={"words": lambda output: len(output.split())},
        metric={"name": "words", "better": "lower"},
    ).improve(writer=WRITER, max_calls=90)
    assert [step.result for step in found.steps[:2]] == ["dropped", "kept"]
    assert (found.test.metric, found.test.difference, found.test.verdict) == ("words", -3, "better")
    assert found.pass_rate.difference == 0
    assert "a lower words" in lab.seen["writer"][0]


def test_it_improves_a_pairwise_judges_preference():
    def prefer_polite(request):
        first = re.search(r"(?s)<answer_A.*?</answer_A", request)[0]
        return json.dumps({"reason": "Manners.", "winner": "A" if "please" in first else "B"})

    lab = Lab(
        task=lambda request: "post, please" if "Be polite" in request else "post",
        writer=lambda request: fenced("Be polite."),
        judge=prefer_polite,
    )
    suite = lab.suite(checks=None, pairwise={"judge": "The politer one.", "model": "lab/judge"})
    found = suite.improve(writer=WRITER, max_calls=90)
    assert "The politer one." in lab.seen["writer"][0]
    assert (found.test.metric, found.test.wins, found.test.verdict) == ("preference", 20, "better")


def judged_suite(lab, **keys):
    cases = [
        {"id": f"c{n}", "question": f"Q{n}", "reply": "rude" if n % 2 else "kind", "human": "fail" if n % 2 else "pass"}
        for n in range(60)
    ]  # fmt: skip
    return bakeoff.Suite(
        providers={"lab": lab},
        cases=[*cases, {"id": "unlabelled", "question": "Q", "reply": "kind"}],
        checks=[{"name": "tone", "judge": "It is a good reply.", "model": "lab/judge"}],
        **{"arms": {"logged": {"recorded": "reply"}}, **keys},
    )


def strict_if_told(request):
    is_bad = "Rudeness fails" in request and "\nrude\n" in request
    return json.dumps({"reason": "Seems fine.", "score": 1 if is_bad else 5})


def test_it_improves_a_rubric_by_agreement_with_labels():
    lab = Lab(judge=strict_if_told, writer=lambda r: fenced(f"{current_text(r)} Rudeness fails."))
    found = judged_suite(lab).improve(writer=WRITER, check="tone", truth="human")
    assert found.prompt == "It is a good reply. Rudeness fails."
    assert (found.plan.search_cases, found.test.pairs) == (40, 20)
    assert (found.test.a_mean, found.test.verdict) == (1, "better")
    assert found.test.b_mean == sum(int(case[1:]) % 2 == 0 for case in held_out(found)) / 20
    assert "pass: Seems fine.\n\n[right verdict]\nfail" in lab.seen["writer"][0]
    assert not any("human" in request for request in lab.seen["judge"])
    assert found.cost_per_attempt_usd == pytest.approx((0.001, 0.001))
    assert found.save().read_text() == f"{found.prompt}\n"


def test_a_rubric_is_improved_on_the_answers_of_a_captured_app():
    lab = Lab(judge=strict_if_told, writer=lambda r: fenced(f"{current_text(r)} Rudeness fails."))
    suite = judged_suite(
        lab, arms={"app": {"python": lambda question, reply: reply, "capture": True}}
    )
    assert suite.improve(writer=WRITER, check="tone", truth="human").test.verdict == "better"


def test_a_rubric_that_the_check_would_refuse_is_rejected():
    lab = Lab(judge=strict_if_told, writer=lambda request: fenced("correctness"))
    found = judged_suite(lab).improve(writer=WRITER, check="tone", truth="human", max_calls=60)
    assert found.steps[0].result == "rejected" and "`reference`" in found.steps[0].reason


def test_a_label_in_a_file_counts_only_for_the_answer_that_it_is_about():
    rows = [f"c{n},{'rude,fail' if n % 2 else 'kind,pass'}" for n in range(30)]
    lab = Lab(judge=strict_if_told, writer=lambda r: fenced(f"{current_text(r)} Rudeness fails."))
    write("labels.csv", "\n".join(["id,output,label", *rows]))
    found = judged_suite(lab).improve(writer=WRITER, check="tone", labels="labels.csv")
    assert (found.test.pairs, found.test.a_mean) == (10, 1)
    write("labels.csv", "\n".join(["id,output,label", *rows]).replace(",rude", ",x").replace(",kind", ",y"))  # fmt: skip
    found = judged_suite(lab).improve(writer=WRITER, check="tone", labels="labels.csv")
    assert "about another answer" in found.problems[0]


def test_examples_need_no_writer_and_come_only_from_the_searched_cases():
    lab = Lab()
    found = lab.suite().improve(examples=6)
    assert found.test.verdict == "better" and not lab.seen["writer"]
    assert found.prompt.count("- assistant:") == 6
    assert not any(order_of(case) in found.prompt for case in held_out(found))
    assert all(f"assistant: {desk}" in found.prompt for desk in ("post", "money", "tech"))
    # The file is the prompt that was tested, so its answers are in the cache.
    for file in (found.save(), found.save("new.json")):
        run = lab.suite().run(prompts=[file], ids=sorted(held_out(found)))
        assert all(attempt.cached for attempt in run.attempts)


def test_a_case_that_holds_template_code_stays_text_in_an_example():
    awkward = "{{ 7 * 7 }} {% if {{{#\n-\x85} "
    cases = [each | {"text": awkward + each["text"]} for each in tickets()]
    lab = Lab()
    found = lab.suite(cases=cases).improve(examples=4, max_calls=70)
    lab.suite(cases=cases).run(prompts=[found.save()], limit=1, cache=False)
    assert lab.seen["task"][-1].count(awkward) == 5


def test_examples_are_the_models_own_passing_answers_where_no_check_names_one():
    lab = Lab(task=lambda request: "ok" if "parcel" in request else "hmm")
    found = lab.suite(checks=[lambda output: output == "ok"]).improve(examples=1, max_calls=120)
    assert "parcel today\n- assistant: ok" in found.prompt
    hopeless = lab.suite(checks=[lambda output: False]).improve(examples=1)
    assert (hopeless.ending, hopeless.is_changed) == ("no_examples", False)


def test_checks_on_fields_give_json_examples():
    lab = Lab(task=lambda request: '{"desk": "tech"}' if '"desk"' in request else "tech")
    suite = lab.suite(checks=[{"label": "{{ desk }}", "field": "desk"}])
    assert '{"desk": "money"}' in suite.improve(examples=3, max_calls=70).prompt


def test_examples_and_a_writer_work_together():
    found = Lab().suite().improve(examples=1, writer=WRITER)
    assert found.prompt.count("- assistant:") == 1 and found.prompt.count("->") >= 2
    assert found.test.a_mean == 1


def busy_writer(request):
    """Its first edit is good, and the rest change nothing."""
    if "->" not in current_text(request):
        return add_right_rule(request)
    return fenced(f"{current_text(request)} Try {'x' * (hash(request) % 200)}.")


@pytest.mark.parametrize("max_calls", [26, 53, 61])
def test_it_never_passes_max_calls(max_calls):
    lab = Lab(writer=busy_writer)
    found = lab.suite().improve(writer=WRITER, max_calls=max_calls, cache=False)
    assert found.test.pairs == found.plan.held_out_cases
    assert found.calls == len(lab.seen["task"]) <= max_calls


@pytest.mark.parametrize("cap", [0.0015, 0.03, 0.075, 0.09])
def test_it_never_passes_max_cost_and_keeps_enough_for_the_test(cap):
    lab = Lab(writer=busy_writer)
    found = lab.suite().improve(writer=WRITER, max_cost_usd=cap, max_calls=2000)
    assert found.ending == "max_cost"
    assert ("the final test alone needs about $0.050" in flat(found)) == (cap < 0.05)
    assert lab.calls * 0.001 <= cap
    assert found.test.pairs == (20 if cap > 0.05 else 0)
    again = lab.suite().improve(writer=WRITER, max_cost_usd=cap, max_calls=2000)
    assert (again.steps, again.spent_usd) == (found.steps, 0)


def test_the_writers_token_limit_is_lowered_to_what_the_budget_can_pay_for(server):
    server.answer = lambda request: "no idea"
    bakeoff.Suite(
        cases=tickets(18),
        providers={"lab": {"base_url": server.url}},
        models=[{"model": "lab/task", "price": {"input": 0, "output": 0}}],
        prompts={"ask": "{{ text }}"},
        checks=[{"label": "{{ desk }}"}],
    ).improve(
        writer=bakeoff.Model(WRITER, price={"input": 0, "output": 100}),
        max_cost_usd=0.1,
        max_calls=30,
    )
    assert 500 < server.requests[-1].body["max_tokens"] <= 1000


@pytest.mark.slow
def test_the_result_does_not_depend_on_concurrency_or_the_order_of_the_file():
    one = Lab().suite().improve(writer=WRITER, concurrency=1, cache=False)
    other = Lab().suite(cases=tickets()[::-1]).improve(writer=WRITER, cache=False)
    assert (one.steps, held_out(one)) == (other.steps, held_out(other))
    assert held_out(Lab().suite().improve(writer=WRITER, seed=1)) != held_out(one)


def test_it_says_when_the_held_out_cases_have_been_used_before():
    lab = Lab()
    assert "used before" not in flat(lab.suite().improve(writer=WRITER))
    assert "this same comparison" in flat(lab.suite().improve(writer=WRITER))
    other = lab.suite().improve(examples=4)
    assert "used before, in 2 earlier tests. The more" in flat(other)
    write("fresh.json", json.dumps(tickets(12, 100)))
    assert lab.suite().improve(writer=WRITER, holdout="fresh.json").plan.earlier_tests == 0


def test_held_out_cases_are_recognised_by_their_inputs_and_not_their_ids():
    def earlier_tests(prefix, start):
        cases = [each | {"id": f"{prefix}{n}"} for n, each in enumerate(tickets(6, start))]
        write("held.json", json.dumps(cases))
        found = Lab().suite().improve(writer=WRITER, holdout="held.json", max_calls=40)
        return found.plan.earlier_tests

    assert [earlier_tests("a", 100), earlier_tests("b", 100), earlier_tests("a", 200)] == [0, 1, 0]


def test_clusters_and_duplicates_stay_on_one_side():
    cases = [each | {"customer": n // 3} for n, each in enumerate(tickets(90))]
    found = Lab().suite(cases=cases, cluster_by="customer").improve(writer=WRITER)
    assert (len({int(case[1:]) // 3 for case in held_out(found)}), found.test.pairs) == (10, 30)
    twice = [*tickets(), *(each | {"id": f"d{each['id'][1:]}"} for each in tickets())]
    found = Lab().suite(cases=twice).improve(writer=WRITER, holdout=0.25)
    assert (len({case[1:] for case in held_out(found)}), found.test.pairs) == (15, 30)


def test_a_held_out_file_is_kept_from_the_search_even_where_the_suite_repeats_it():
    write("final.json", json.dumps(tickets(20, 50)))
    found = Lab().suite().improve(writer=WRITER, holdout=Path("final.json"))
    assert found.plan.search_cases == 50
    assert held_out(found) == {f"c{n}" for n in range(50, 70)}


def test_the_longer_of_the_system_and_user_messages_is_edited():
    prompt = {"system": "Hello.", "template": "Name the right desk for: {{ text }}"}
    found = Lab().suite(prompt).improve(writer=WRITER)
    assert found.plan.subject == "the user message of prompt `ask`"
    assert found.prompt.startswith(prompt["template"]) and found.test.verdict == "better"


def test_with_no_failures_the_writer_is_not_called_and_after_a_run_nothing_is():
    lab = Lab()
    suite = lab.suite(checks=[{"min_length": 1}])
    suite.run()
    found = suite.improve(writer=WRITER)
    assert (found.ending, lab.calls) == ("no_failures", 60)
    assert "nothing to improve" in flat(found)


@pytest.mark.parametrize("broken", ["task", "writer"])
def test_an_outage_is_no_failure_and_leaves_the_held_out_cases_unused(broken):
    lab = Lab(**{broken: lambda request: 1 / 0})
    found = lab.suite().improve(writer=WRITER)
    assert (found.ending, found.test.pairs) == ("errors", 0)
    assert "ZeroDivisionError" in found.problems[0]
    assert len(lab.seen["writer"]) == (3 if broken == "writer" else 0)
    assert lab.calls < 20


def test_errors_in_the_final_test_make_it_incomplete():
    write("final.json", json.dumps(tickets(12, 100)))
    lab = Lab(task=lambda request: 1 / 0 if "7100" in request else route(request))
    found = lab.suite().improve(writer=WRITER, holdout="final.json")
    assert found.test.pairs == 11 and "error" in found.problems[0]


@pytest.mark.parametrize(
    ("keys", "arguments", "message"),
    [
        ({"cases": tickets(12)}, {}, "too few cases: 8 to search on and 4 to hold out"),
        ({"cluster_by": "desk"}, {}, "held out as one"),
        ({"models": None, "prompts": None, "arms": {"app": lambda text: text}}, {}, "no prompt to edit in `app`"),
        ({"models": ["lab/task", "lab/other"]}, {}, "choose one arm with --arm: lab/task@ask, lab/other@ask"),
        ({"checks": None}, {}, "no check or measure"),
        ({}, {"writer": None}, "give --writer MODEL"),
        ({}, {"writer": "openai/gpt-6-luna"}, "OPENAI_API_KEY"),
        ({}, {"writer": "nonsense"}, "--writer: `nonsense` is neither"),
        ({}, {"max_calls": 50, "holdout": 0.4}, "the final test takes 48"),
        ({}, {"holdout": 40}, "a share between 0 and 1"),
        ({}, {"examples": 0}, "examples:"),
        ({}, {"examples": 40}, "where 46 and 6 are the least"),
        ({}, {"check": "label"}, "--check NAME with --truth"),
        ({}, {"check": "label", "truth": "desk"}, "no `judge` check `label`"),
        ({}, {"batch": True}, "`improve` does not take"),
    ],
)  # fmt: skip
def test_what_cannot_work_is_refused_before_any_call(keys, arguments, message):
    lab = Lab()
    with pytest.raises(UsageError, match=re.escape(message)):
        lab.suite(**keys).improve(**{"writer": WRITER, **arguments})
    assert lab.calls == 0


def test_a_dry_run_gives_the_plan_and_its_cost():
    lab = Lab()
    models = {
        "task": {"model": "lab/task", "max_tokens": 10, "price": {"input": 0, "output": 100}},
        "editor": {"model": WRITER, "price": {"input": 0, "output": 0}},
    }
    plan = lab.suite(models=models).improve(writer="editor", max_calls=300, dry_run=True).plan
    assert (plan.arm, plan.test_calls, plan.max_edits, lab.calls) == ("task@ask", 40, 20, 0)
    assert plan.likely_cost_usd == pytest.approx(0.3)
