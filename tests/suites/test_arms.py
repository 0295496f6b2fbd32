import pytest

from bakeoff import Suite

from support.helpers import on_model, only, refusal, write
from support.stand_in import events


@pytest.mark.parametrize("token", ["abc{%defghijklmnop", "abc{#def#}ghijklmnop", "ab{{ q }}cdefgh"])
def test_a_variable_in_a_header_is_sent_as_it_is(server, monkeypatch, token):
    monkeypatch.setenv("APP_TOKEN", token)
    server.answer = lambda request: "ok"
    request = {"url": server.url, "body": "hi", "headers": {"x-user": "{{ q }}:${APP_TOKEN}"}}
    Suite(cases=[{"q": "ada"}], arms={"app": {"http": request}}).run()
    assert only(server.requests).headers["x-user"] == f"ada:{token}"


@pytest.mark.parametrize("heading", ["answer [v2]", "Resp."])
def test_a_recorded_column_may_have_a_heading_that_is_no_path(heading):
    write("cases.csv", f"id,{heading}\na,Oslo\n")
    run = Suite(cases="cases.csv", arms={"old": {"recorded": heading}}).run()
    assert only(run.attempts).output == "Oslo"


def test_a_mistake_in_stdin_is_not_blamed_on_the_program():
    suite = Suite(cases=[{"q": "x"}], arms={"a": {"command": ["cat"], "stdin": "{{ q"}})
    assert "arms.a.command: its `stdin` has a mistake: template syntax" in refusal(suite)


def test_swept_objects_name_their_arms_alike_in_every_run():
    class Index:
        def __init__(self, size):
            self.size = size

    arm = {"python": lambda index: str(index.size), "sweep": {"index": [Index(5), Index(9)]}}
    run = Suite(cases=[{"id": "a"}], arms={"rag": arm}).run()
    assert {each.arm: each.output for each in run.attempts} == {
        "rag[index=Index#1]": "5",
        "rag[index=Index#2]": "9",
    }


@pytest.mark.parametrize(
    "keys",
    [
        "models: {m: {sweep: {model: [local/./tiny]}}}\nprompts: {p: Hi}",
        "models: [openai/gpt-6-luna]\nprompts: {p: {user: {model: local/./tiny, goal: Chat.}}}",
        "arms: {a: {python: 'app.py:reply', user: {model: local/./tiny, goal: Chat.}}}",
    ],
)
def test_an_inherited_local_model_is_found_from_the_file_that_names_it(keys):
    write("shared/app.py", "def reply(messages): return 'Hi'")
    write("shared/base.yaml", f"cases: [{{id: a}}]\n{keys}")
    assert "shared/tiny" in refusal("extends: shared/base.yaml")


def test_a_malformed_answer_schema_reaches_the_vendor(server):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": True}
    on_model(server, settings={"json_schema": schema | {"additionalProperties": False}}).run()
    assert only(server.requests).body["response_format"]["json_schema"]["strict"] is False


def test_tool_arguments_cut_off_in_a_stream_go_back_to_anthropic_as_an_object(server):
    def stream(block, delta, ending):
        return events(
            {"type": "message_start", "message": {}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "message_delta", "delta": {"stop_reason": ending}},
            {"type": "message_stop"},
        )

    call = {"type": "tool_use", "id": "t1", "name": "weather", "input": {}}
    server.script(
        stream(call, {"partial_json": '{"city": "Os'}, "max_tokens"),
        stream({"type": "text"}, {"text": "Sorry."}, "end_turn"),
    )
    settings = {"stream": True, "tools": [{"name": "weather", "result": "rain"}]}
    on_model(server, settings=settings, protocol="anthropic").run()
    sent_back = only(server.requests[1].body["messages"][1]["content"])
    assert sent_back["input"] == {"input": '{"city": "Os'}
