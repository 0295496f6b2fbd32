import os
from pathlib import Path

import pytest

from bakeoff import Suite, UsageError, checks

from support.helpers import on_model, only, write
from support.stand_in import Reply

CALLS = "calls.jsonl"
CASES = [{"id": "b", "q": "two"}, {"id": "a", "q": "one"}]


def suite(cases=CASES, prompt="{{ q }}", model=None, check="one", **keys):
    models = {"m": {"model": "groq/small", **(model or {})}}
    return Suite(
        cases=cases, models=models, prompts={"p": prompt}, checks=[checks.equals(check)], **keys
    )


@pytest.fixture
def recorded(server):
    """A run that was recorded, after which the key and the address are gone."""
    os.environ |= {"GROQ_API_KEY": "groq-key-123", "GROQ_BASE_URL": server.url}
    run = suite().run(record=CALLS)
    server.requests.clear()
    del os.environ["GROQ_API_KEY"]
    os.environ["GROQ_BASE_URL"] = f"{server.origin}/moved"
    return run


def test_a_replay_needs_no_key_makes_no_call_and_checks_afresh(server, recorded):
    run = suite(check="two").run(replay=CALLS)
    assert [(a.output, a.status) for a in run.attempts] == [("two", "pass"), ("one", "fail")]
    assert (run.spent_usd, run.arms["m@p"].input_tokens, server.requests) == (0, 20, [])


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"prompt": "Q: {{ q }}"}, "the prompt changed"),
        ({"model": {"model": "groq/large"}}, '`model` changed from "groq/small" to "groq/large"'),
        ({"model": {"effort": "high"}}, '`effort` changed from unset to "high"'),
        ({"cases": [{"id": "a", "q": "edited"}]}, "the case changed"),
        ({"cases": [{"id": "z", "q": "new"}]}, "the case is new"),
        ({"trials": 2}, "trial 2 was not recorded"),
    ],
)
def test_a_miss_says_what_changed_and_never_goes_live(server, recorded, changed, cause):
    os.environ["GROQ_API_KEY"] = "groq-key-123"
    run = suite(gate={"max_error_rate": 1}, **changed).run(replay=CALLS)
    error = list(run.attempts)[-1].error
    assert cause in error and "--replay calls.jsonl --record calls.jsonl" in error
    assert (run.gate.exit_code, server.requests) == (3, [])


def test_a_replay_is_gated_exactly(recorded):
    recorded.save_baseline("baseline.json")
    run = suite(check="two").run(replay=CALLS, baseline="baseline.json")
    assert run.gate.exit_code == 1
    assert [(each.kind, each.confirmation) for each in run.changes] == [
        ("fixed", None),
        ("broken", None),
    ]


def test_recording_the_same_answers_again_changes_no_byte(server):
    on_model(server, CASES).run(record=CALLS)
    first = Path(CALLS).read_bytes()
    on_model(server, CASES[::-1]).run(record=CALLS, cache=False)
    assert Path(CALLS).read_bytes() == first
    assert b"127.0.0.1" not in first


def test_a_partial_recording_keeps_the_rest_and_a_whole_one_drops_what_is_stale(server):
    def calls():
        return len(Path(CALLS).read_bytes().splitlines()) - 1

    on_model(server, CASES, name="ours").run(record=CALLS)
    on_model(server, name="another").run(record=CALLS)
    on_model(server, CASES, name="ours").run(record=CALLS, limit=1)
    answer, server.answer = server.answer, lambda request: Reply("", 400)
    on_model(server, CASES, name="ours").run(record=CALLS, cache=False)
    server.answer = answer
    assert calls() == 3
    on_model(server, CASES[:1], name="ours").run(record=CALLS)
    assert calls() == 2


def test_own_targets_are_replayed_until_their_code_changes_or_they_opt_out(server):
    server.script(Reply("served"))
    os.environ["APP_URL"] = server.origin
    write("app.py", "def answer(q):\n    return 'old'\n")
    arms = {
        "http": {"http": "${APP_URL}/ask?q={{ q }}"},
        "replayed": {"python": "app.py:answer"},
        "afresh": {"python": "app.py:answer", "record": False},
    }
    own = Suite(cases=CASES[:1], arms=arms, checks=[checks.min_length(1)])
    own.run(record=CALLS)
    del os.environ["APP_URL"]
    assert [a.cached for a in own.run(replay=CALLS).attempts] == [True, True, False]
    write("app.py", "def answer(q):\n    return 'new'\n")
    http, replayed, afresh = own.run(replay=CALLS).attempts
    assert (http.output, afresh.output) == (
        "served",
        "new",
    ) and "the code changed" in replayed.error
    only(server.requests)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,q\n", "not a bakeoff recording file"),
        ('{\n"format": 1, "kind": "baseline"}', "a baseline file"),
        ('{"format":1,"kind":"recording"}\n{"arm"', "calls.jsonl:2: damaged"),
    ],
)
def test_a_foreign_file_is_neither_replayed_nor_recorded_over(server, content, message):
    write(CALLS, content)
    for option in ("replay", "record"):
        with pytest.raises(UsageError, match=message):
            on_model(server).run(**{option: CALLS})
    assert (Path(CALLS).read_text(), server.requests) == (content, [])


@pytest.mark.parametrize("names", [("one", "two"), (None, None)])
def test_suites_that_share_a_file_keep_their_own_answers(server, names):
    server.script("first", "second")
    cases = [[{"id": "same" if names[n] else n, "q": "hi"}] for n in range(2)]
    suites = [on_model(server, each, name=name) for each, name in zip(cases, names, strict=True)]
    for each in suites:
        each.run(record=CALLS, cache=False)
    assert [only(each.run(replay=CALLS).attempts).output for each in suites] == ["first", "second"]
