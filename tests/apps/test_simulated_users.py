"""Conversations with a function, and with a model that plays the user."""

import os

import httpx2
import pytest

from bakeoff import Suite, checks

from support.helpers import on_model, only, refusal
from support.scripted_vendor import PRICE, serve_as_vendors
from support.stand_in import failure

USER = {"model": {"model": "lab/actor", "price": PRICE}, "goal": "Ask about {{ q }}."}


def shouting(messages, q):
    messages.append({"role": "assistant", "content": "This must not reach the next turn."})
    return f"{len(messages) - 1} {messages[-2]['content'].upper()}"


def play(server, *lines):
    """The actor says these lines in order, and any other model shouts back."""

    def answer(request):
        if request.body["model"] != "actor":
            return request.prompt.upper()
        return lines[min(len(request.body["messages"]) // 2 - 1, len(lines) - 1)]

    server.answer = answer


def on_function(server, function=shouting, check_list=(), **options):
    return Suite(
        cases=[{"q": "bikes"}],
        providers={"lab": {"base_url": server.url}},
        arms={"a": {"python": function, **options}},
        checks=check_list,
    )


def user_turns(attempt):
    return [each.input for each in attempt.events if each.kind == "user"]


def test_a_function_is_called_for_each_turn_and_each_turn_is_recorded(server):
    check_list = [checks.equals("1 ONE", turn=1), checks.equals("3 BIKES"), checks.max_turns(2)]
    suite = on_function(server, check_list=check_list, turns=["one", "{{ q }}"])
    for run in suite.run(record="calls.jsonl"), suite.run(replay="calls.jsonl"):
        attempt = only(run.attempts)
        assert (attempt.error, attempt.status) == (None, "pass")
        assert [each.content for each in attempt.messages] == ["one", "1 ONE", "bikes"]
    assert attempt.cached


def test_a_conversation_alone_is_no_evidence_that_no_tool_was_called(server):
    suite = on_function(server, check_list=[{"called_tool": "refund", "not": True}], turns="Hi")
    assert only(suite.run().attempts).status == "error"


def test_a_captured_app_is_charged_for_all_its_turns_and_checked_on_its_own_replies(server):
    def app(messages):
        url, body = os.environ["OPENAI_BASE_URL"], {"model": "small", "messages": messages}
        reply = httpx2.post(f"{url}/chat/completions", json=body, verify=False).json()
        return reply["choices"][0]["message"]["content"].upper()

    serve_as_vendors(server)
    check_list = [checks.equals("EXPECT SUN.", turn=1), checks.max_turns(2)]
    suite = on_function(server, app, check_list, turns=["In town 5?", "Sure?"], capture=True)
    attempt = only(suite.run().attempts)
    assert (attempt.status, attempt.usage.input_tokens) == ("pass", 210)


def test_a_turn_that_breaks_keeps_the_conversation_so_far(server):
    suite = on_function(server, lambda messages: str(1 / (3 - len(messages))), turns=["a", "b"])
    attempt = only(suite.run().attempts)
    assert ("ZeroDivisionError" in attempt.error, user_turns(attempt)) == (True, ["a", "b"])


@pytest.mark.parametrize("kind", ["prompt", "function"])
def test_a_simulated_user_talks_until_it_is_done_and_is_paid_for_apart(server, kind):
    play(server, "hello", "more", "Thanks! [DONE]")
    suite = on_function(server, user=USER)
    if kind == "prompt":
        prompt = {"system": "A secret policy.", "user": USER}
        suite = on_model(server, [{"q": "bikes"}], prompt, {"price": PRICE})
    attempt = only(suite.run().attempts)
    assert (user_turns(attempt), attempt.output.endswith("MORE")) == (["hello", "more"], True)
    assert attempt.user_cost_usd == 0.015
    assert attempt.cost_usd == (0.01 if kind == "prompt" else None)
    system, _, *seen = server.requests[-1].body["messages"]
    assert system["content"].endswith("Ask about bikes.")
    assert [each["role"] for each in seen] == ["assistant", "user"] * 2
    assert b"secret" not in server.requests[-1].raw
    calls = len(server.requests)
    assert (only(suite.run().attempts).output, len(server.requests)) == (attempt.output, calls)


def test_scripted_turns_come_first_and_count_towards_max_turns(server):
    play(server, "again")
    suite = on_model(server, prompt={"template": "first", "user": {**USER, "max_turns": 3}})
    assert only(suite.dry_run().judges.values()).calls == 2
    assert user_turns(only(suite.run().attempts)) == ["first", "again", "again"]


@pytest.mark.parametrize("line", [failure(400), "", "[DONE]"])
def test_a_user_that_never_speaks_is_an_error_and_no_failure_of_the_arm(server, line):
    play(server, line)
    attempt = only(on_function(server, user=USER).run().attempts)
    assert (attempt.error.startswith("the simulated user: "), attempt.output) == (True, None)


def test_mistakes_are_found_before_any_call(server):
    assert "must take `messages`" in refusal(on_function(server, lambda q: q, turns="Hi"))
    assert "needs `wish`" in refusal(on_function(server, user={**USER, "goal": "{{ wish }}"}))
    no_key = {"user": {**USER, "model": "openai/gpt-6-luna"}}
    assert "OPENAI_API_KEY is not set" in refusal(on_function(server, **no_key))
    assert "OPENAI_API_KEY is not set" in refusal(on_model(server, prompt=no_key))
    assert server.requests == []
