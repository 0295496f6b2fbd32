import pytest

from bakeoff import Event, Outcome, Suite, checks

from support.exchanges import CHAT, TOOL_TURNS, TOOLS, calling
from support.helpers import on_model, only, refusal, write
from support.stand_in import Reply, failure

A_CENT = {"input": 0, "output": 2000}


def with_tools(server, *replies, check_list=(), **settings):
    server.script(*replies)
    suite = on_model(server, settings={"tools": TOOLS, **settings}, checks=check_list)
    return only(suite.run(cache=False).attempts)


@pytest.mark.parametrize("turns", [["one", "{{ two }}"], '["one", "{{ two }}"]'])
def test_turns_are_played_in_order_with_the_history_kept(server, turns):
    server.answer = lambda request: request.prompt.upper()
    check_list = [checks.contains("TWO"), checks.equals("ONE", turn=1)]
    attempt = only(
        on_model(server, [{"turns": turns}], CHAT, {"price": A_CENT}, checks=check_list)
        .run()
        .attempts
    )
    assert [each["content"] for each in server.requests[-1].body["messages"]] == [
        "Be brief.",
        "one",
        "ONE",
        "{{ two }}",
    ]
    assert (attempt.status, attempt.cost_usd, attempt.usage.input_tokens) == ("pass", 0.02, 20)


def test_a_conversation_that_breaks_keeps_what_it_paid_for(server):
    server.script("fine", failure(400), "fine")
    suite = on_model(server, [{"turns": ["one", "two"]}], CHAT, {"price": A_CENT})
    assert (suite.run().spent_usd, suite.run().spent_usd, len(server.requests)) == (0.01, 0.01, 3)


def test_turns_that_are_no_list_of_texts_and_a_turn_that_never_came(server):
    assert "must be a list of what the user says" in refusal(
        on_model(server, [{"turns": []}], CHAT)
    )
    assert (
        "no turn 3"
        in only(on_model(server, checks=[checks.equals("x", turn=3)]).run().attempts).error
    )


def test_tools_are_answered_by_functions_and_canned_results(server):
    attempt = with_tools(
        server,
        calling("weather", {"city": "Oslo"}),
        calling("clock", {}),
        "Wet.",
        tool_choice="required",
    )
    results = [
        each["content"] for each in server.requests[-1].body["messages"] if each["role"] == "tool"
    ]
    assert (attempt.output, results) == ("Wet.", ['{"sky": "rain in Oslo"}', "hi o'clock"])
    assert [event.kind for event in attempt.events] == [
        "user",
        "turn",
        "tool_call",
        "turn",
        "tool_call",
        "turn",
    ]
    assert [request.body.get("tool_choice") for request in server.requests] == [
        "required",
        None,
        None,
    ]
    assert server.requests[0].body["tools"][1]["function"] == {"name": "clock"}


@pytest.mark.parametrize(
    "call", [calling("rm", {}), calling("weather", {"town": "Oslo"}), calling("weather", "{oops")]
)
def test_the_models_own_mistakes_go_back_to_it(server, call):
    assert with_tools(server, call, "Sorry.").status == "pass"
    assert server.requests[-1].prompt.startswith("Error:")


def test_a_tool_with_no_answer_ends_the_turn_and_one_that_breaks_is_an_error(server):
    assert (
        with_tools(server, calling("bare", {}), check_list=[checks.called_tool("bare")]).status
        == "pass"
    )
    only(server.requests)
    broken = with_tools(server, calling("t", {}), tools=[{"name": "t", "python": lambda: 1 / 0}])
    assert (broken.error_source, "ZeroDivisionError" in broken.error) == ("target", True)


def test_a_model_that_never_stops_calling_has_failed(server):
    attempt = with_tools(server, calling("clock", {}), max_turns=3)
    assert (attempt.status, len(server.requests)) == ("fail", 3) and "max_turns" in attempt.scores[
        0
    ].reason


@pytest.mark.parametrize(
    ("check", "passed"),
    [
        (checks.called_tool("find"), True),
        (checks.called_tool("pay"), False),
        (checks.called_tool("find", arguments={"id": 2}), True),
        (checks.called_tool("find", arguments={"id": "2"}, count=1), True),
        (checks.called_tool("find", arguments={"id": 3}), False),
        (checks.called_tool("find", count=1), False),
        (checks.called_tool("pay", count=0), True),
        (checks.called_tool(["find", "cancel"]), True),
        (checks.called_tool(["cancel", "find"]), False),
        (checks.max_turns(2), True),
        (checks.max_turns(1), False),
    ],
)
def test_checks_read_the_events_that_a_function_reports(check, passed):
    calls = [
        Event("tool_call", name, {"id": n, "more": True})
        for n, name in enumerate(["find", "log", "find", "cancel"])
    ]
    outcome = Outcome("done", events=[Event("turn"), *calls, Event("turn")])
    assert (
        only(Suite(cases=[{}], arms={"a": lambda: outcome}, checks=[check]).run().attempts)
        .scores[0]
        .passed
        == passed
    )


# Synthetic replies. Each holds state, "SIGNED", that its vendor wants back as it was.


@pytest.mark.parametrize("protocol", TOOL_TURNS)
def test_each_protocol_sends_the_models_turn_back_as_it_came(server, protocol):
    server.script(*map(Reply, TOOL_TURNS[protocol]))
    assert (
        only(on_model(server, protocol=protocol, settings={"tools": TOOLS}).run().attempts).output
        == "Wet."
    )
    second = server.requests[1]
    assert b"SIGNED" in second.raw and b"rain in Oslo" in second.raw


def test_a_judged_conversation_with_tools_makes_no_call_when_warm_or_replayed(server):
    def answer(request):
        last = request.body["messages"][-1]
        if request.body["model"] == "judge":
            return '{"reason": "ok", "score": 5}'
        return (
            calling("weather", {"city": last["content"]})
            if last["role"] == "user"
            else f"It is {last['content']}"
        )

    server.answer = answer
    write("tools.py", "def weather(city):\n    return {'sky': city, 'mm': 1.50}\n")
    tools = [{"name": "weather", "python": "tools.py:weather"}]
    check_list = [
        checks.judge("x", model="lab/judge", turn=1),
        checks.called_tool("weather", arguments={"city": "Lima"}, turn=2),
        checks.max_turns(4),
    ]
    suite = on_model(
        server, [{"turns": ["Oslo", "Lima"]}], CHAT, {"tools": tools}, checks=check_list
    )
    assert suite.run(record="calls.jsonl").arms["m@p"].passed == 1
    assert "Oslo" in server.requests[4].prompt and "Lima" not in server.requests[4].prompt
    assert [
        run.arms["m@p"].passed
        for run in (suite.run(), suite.run(replay="calls.jsonl", cache=False))
    ] == [1, 1]
    assert len(server.requests) == 5


def test_arguments_that_miss_the_schema_go_back_to_the_model(server):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tools = [{"name": "weather", "parameters": schema, "result": "rain"}]
    attempt = with_tools(server, calling("weather", {"city": 7}), "Sorry.", tools=tools)
    assert attempt.status == "pass"
    assert server.requests[-1].prompt == "Error: 7 is not of type 'string'."


def test_a_call_that_ends_a_turn_is_seen_by_the_next_turn_and_the_judge(server):
    server.script(calling("bare", {"to": 1}), calling("bare", {"to": 2}), '{"score": 5}')
    judge = checks.judge("Is right.", model="lab/judge")
    on_model(server, [{"turns": ["a", "b"]}], CHAT, {"tools": TOOLS[2:]}, checks=[judge]).run()
    _, second, judging = server.requests
    assert second.body["messages"][-2]["content"] == '(calls bare with {"to": 1})'
    assert '(calls bare with {"to": 2})' in judging.prompt
