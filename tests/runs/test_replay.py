import asyncio
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bakeoff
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


def test_a_suspect_with_no_recorded_trials_fails_a_replay(recorded):
    recorded.save_baseline("baseline.json")
    run = suite(check="two").run(replay=CALLS, baseline="baseline.json")
    assert run.gate.exit_code == 1
    assert [(each.kind, each.confirmation) for each in run.changes] == [
        ("fixed", None),
        ("broken", "unrecorded"),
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


def lines():
    return Path(CALLS).read_text().splitlines()


def test_replaying_while_recording_pays_only_for_what_is_new(server):
    both = {"replay": CALLS, "record": CALLS, "cache": False}
    on_model(server, CASES, name="ours").run(**both)
    before, more = lines(), on_model(server, [*CASES, {"id": "c", "q": "three"}], name="ours")
    server.requests.clear()
    server.script("another answer")
    assert more.dry_run(**both).calls == 1
    assert [each.output for each in more.run(**both).attempts] == ["two", "one", "another answer"]
    assert only(server.requests).prompt == "three" and lines()[:-1] == before


def test_a_recorded_error_is_replayed_as_one_and_tried_again_when_recording(server):
    server.script(Reply("no good", 400), "fine")
    own = on_model(server, CASES, gate={"max_error_rate": 0.5}, concurrency=1)
    live, replayed = own.run(record=CALLS), own.run(replay=CALLS)
    assert (live.gate.exit_code, replayed.gate.exit_code) == (0, 0)
    assert "no good" in replayed.attempts[0].error
    own.run(replay=CALLS, record=CALLS)
    assert own.run(replay=CALLS).attempts[0].output == "fine"


def test_a_recording_with_merge_conflicts_is_mended_without_a_call(server):
    sides = []
    for case in ("ours", "ancestor", "theirs"):
        on_model(server, [*CASES, {"id": case, "q": case}], name="s").run(record=CALLS)
        sides.append(next(line for line in lines() if f'"{case}"' in line))
    conflict = [
        "<<<<<<< HEAD",
        sides[0],
        "||||||| base",
        sides[1],
        "=======",
        sides[2],
        ">>>>>>> b",
    ]
    write(CALLS, "\n".join([*lines()[:3], *conflict]))
    merged = on_model(server, [*CASES, *({"id": q, "q": q} for q in ("ours", "theirs"))], name="s")
    server.requests.clear()
    with pytest.raises(UsageError, match=r"conflict.*--replay calls.jsonl --record calls.jsonl"):
        merged.run(replay=CALLS)
    merged.run(replay=CALLS, record=CALLS, cache=False)
    assert (merged.run(replay=CALLS).status, server.requests, len(lines())) == ("complete", [], 5)


@pytest.mark.parametrize(
    ("before", "after"),
    [(("a", "one"), ("a", "two")), (("a", None), ("b", None)), (("a", None), ("a", "named"))],
    ids=["name", "file", "first name"],
)
def test_renaming_a_suite_does_not_double_its_recording(server, before, after):
    def record(file, name):
        keys = {"name": name, "cases": CASES, "arms": {"app": {"http": server.url}}}
        bakeoff.load(write(f"{file}.yaml", json.dumps(keys))).run(record=CALLS)

    server.answer = lambda request: Reply(f"answer {len(server.requests)}")
    record("neighbour", "neighbour")
    record(*before)
    Path("a.yaml").unlink()
    record(*after)
    suites = [json.loads(line)["suite"] for line in lines()[1:]]
    assert sorted(suites) == sorted(["neighbour", after[1] or f"{after[0]}.yaml"] * 2)


def test_renaming_a_suite_that_has_no_file_does_not_double_its_recording(server):
    for name in ("before", "after"):
        on_model(server, CASES, name=name).run(record=CALLS)
    assert [json.loads(line)["suite"] for line in lines()[1:]] == ["after"] * 2


@pytest.mark.slow
def test_suites_that_record_into_one_file_at_once_lose_no_call():
    together = threading.Barrier(4)

    async def app(q):
        if q == "149":
            await asyncio.to_thread(together.wait, 30)
        return q

    def record(name):
        cases = [{"q": str(n)} for n in range(150)]
        Suite(name=name, cases=cases, arms={name: app}).run(record=CALLS)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(record, "abcd"))
    assert len(lines()) - 1 == 600


def test_cases_that_ask_the_same_each_get_their_own_answer_back(server):
    server.answer = lambda request: str(len(server.requests))
    same = on_model(server, [{"id": n, "q": "same"} for n in range(5)], concurrency=1)
    same.run(record=CALLS, cache=False)
    assert [each.output for each in same.run(replay=CALLS).attempts] == list("12345")
