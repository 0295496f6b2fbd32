"""`import LOG`: production logs as cases."""

import csv
import gzip
import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import BakeoffError
from bakeoff.api.foreign import import_logs, is_log

from support.helpers import cli, cli_json, on_model, only, public_data, write


def lines(name, records):
    return write(name, "".join(json.dumps(record) + "\n" for record in records).encode())


def imported(*logs):
    """The cases, and the count for each reason that something was left out."""
    target = Path("cases.jsonl")
    target.unlink(missing_ok=True)
    result = import_logs(logs, target)
    cases = [json.loads(line) for line in target.read_bytes().splitlines()]
    return cases, {reason.name.lower(): n for reason, n in result.left_out.items() if n}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def span(trace, parent="p", status=None, **attributes):
    pairs = [
        {"key": key, "value": {"stringValue": v if isinstance(v, str) else json.dumps(v)}}
        for key, v in attributes.items()
    ]
    return {"traceId": trace, "parentSpanId": parent, "attributes": pairs, "status": status}


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def generation(trace, request, response, **more):
    fields = {"id": "o", "traceId": trace, "type": "GENERATION", "model": "big"}
    return fields | {"input": request, "output": response} | more


def root(trace, request, response):
    return generation(trace, request, response, type="SPAN", model=None)


def chat(trace, *texts, **more):
    """A call whose messages alternate between user and assistant. The last text is its reply."""
    messages = [said("assistant" if n % 2 else "user", text) for n, text in enumerate(texts)]
    return generation(trace, messages[:-1], messages[-1], **more)


CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"n": 7}'}}
MESSAGES = [
    said("system", "Be brief."),
    said("user", "Order 7?"),
    said("assistant", "", tool_calls=[CALL]),
    said("tool", "sent", tool_call_id="c1"),
]
CASE = {
    "id": "t",
    "messages": MESSAGES,
    "input": "Order 7?",
    "output": "It is sent.",
    "tool_calls": [{"name": "look", "arguments": {"n": 7}}],
    "model": "big",
}


def text(content):
    return [{"type": "text", "content": content}]


def langchain(name, content, **more):
    return {"lc": 1, "id": ["langchain", f"{name}Message"], "kwargs": {"content": content, **more}}


# One conversation, as each SDK has it.
EXCHANGES = {
    "openai chat": (
        {"model": "big", "messages": MESSAGES},
        {"choices": [{"message": said("assistant", "It is sent.")}]},
    ),
    "openai responses": (
        {"instructions": "Be brief.", "input": [
            said("user", [{"type": "input_text", "text": "Order 7?"}]),
            {"type": "reasoning", "summary": []},
            {"type": "function_call", "id": "fc", "call_id": "c1", **CALL["function"]},
            {"type": "function_call_output", "call_id": "c1", "output": "sent"},
        ]},
        {"id": "r", "output": [said("assistant", [{"type": "output_text", "text": "It is sent."}], type="message")]},
    ),
    "anthropic": (
        {"system": [{"type": "text", "text": "Be brief."}], "messages": [
            said("user", "Order 7?"),
            said("assistant", [{"type": "tool_use", "id": "c1", "name": "look", "input": {"n": 7}}]),
            said("user", [{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "sent"}]}]),
        ]},
        said("assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "It is sent."}], type="message"),
    ),
    "gemini": (
        {"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": [
            {"role": "user", "parts": [{"text": "Order 7?"}]},
            {"role": "model", "parts": [{"functionCall": {"id": "c1", "name": "look", "args": {"n": 7}}}]},
            {"role": "user", "parts": [{"functionResponse": {"id": "c1", "name": "look", "response": "sent"}}]},
        ]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "It is sent."}]}}]},
    ),
    "langchain": (
        {"messages": [[
            ["system", "Be brief."],
            {"type": "human", "data": {"content": "Order 7?"}},
            langchain("AI", "", tool_calls=[{"name": "look", "args": {"n": 7}, "id": "c1"}]),
            {"type": "tool", "content": "sent", "tool_call_id": "c1"},
        ]]},
        {"generations": [[{"text": "It is sent.", "message": langchain("AI", "It is sent.")}]]},
    ),
}  # fmt: skip

GENAI = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "big",
    "gen_ai.system_instructions": text("Be brief."),
    "gen_ai.input.messages": [
        {"role": "user", "parts": text("Order 7?")},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", **CALL["function"]}]},
        {"role": "user", "parts": [{"type": "tool_call_response", "id": "c1", "response": "sent"}]},
    ],
    "gen_ai.output.messages": [{"role": "assistant", "parts": text("It is sent.")}],
}
OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.model_name": "big",
    "llm.input_messages.10.message.role": "tool",
    "llm.input_messages.10.message.content": "sent",
    "llm.input_messages.10.message.tool_call_id": "c1",
    "llm.input_messages.0.message.role": "system",
    "llm.input_messages.0.message.content": "Be brief.",
    "llm.input_messages.1.message.role": "user",
    "llm.input_messages.1.message.contents.0.message_content.type": "text",
    "llm.input_messages.1.message.contents.0.message_content.text": "Order 7?",
    "llm.input_messages.2.message.role": "assistant",
    "llm.input_messages.2.message.tool_calls.0.tool_call.id": "c1",
    "llm.input_messages.2.message.tool_calls.0.tool_call.function.name": "look",
    "llm.input_messages.2.message.tool_calls.0.tool_call.function.arguments": '{"n": 7}',
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.content": "It is sent.",
}
OPENLLMETRY = {
    "llm.request.type": "chat",
    "gen_ai.response.model": "big",
    "gen_ai.prompt.0.role": "system",
    "gen_ai.prompt.0.content": "Be brief.",
    "gen_ai.prompt.1.role": "user",
    "gen_ai.prompt.1.content": [{"type": "text", "text": "Order 7?"}],
    "gen_ai.prompt.2.role": "assistant",
    "gen_ai.prompt.2.tool_calls.0.id": "c1",
    "gen_ai.prompt.2.tool_calls.0.name": "look",
    "gen_ai.prompt.2.tool_calls.0.arguments": '{"n": 7}',
    "gen_ai.prompt.3.role": "tool",
    "gen_ai.prompt.3.content": "sent",
    "gen_ai.prompt.3.tool_call_id": "c1",
    "gen_ai.completion.0.content": "It is sent.",
}


@pytest.mark.parametrize(
    "attributes", [GENAI, OPENINFERENCE, OPENLLMETRY], ids=lambda a: next(iter(a))
)
def test_each_opentelemetry_convention_gives_the_same_case(attributes):
    assert imported(lines("a.jsonl", [otlp(span("t", **attributes))])) == ([CASE], {})


@pytest.mark.parametrize("sdk", EXCHANGES)
def test_each_sdks_messages_give_the_same_case_from_langfuse_and_langsmith(sdk):
    request, response = EXCHANGES[sdk]
    run = {"id": "r", "trace_id": "t", "run_type": "llm", "inputs": request, "outputs": response}
    for record in (
        generation("t", request, response),
        generation("t", json.dumps(request), json.dumps(response)),
        run | {"extra": {"metadata": {"ls_model_name": "big"}}},
    ):
        assert imported(lines("a.jsonl", [record])) == ([CASE], {})


def test_however_a_file_packs_its_records_they_give_the_same_cases():
    records = [generation(t, json.dumps([said("user", f"{t}?")]), '{"a":1}') for t in "xy"]
    plain = lines("a.jsonl", records)
    with Path("a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([records[0], *map(dict.values, records)])
    packed = [
        Path("a.csv"),
        write("a.jsonl.gz", gzip.compress(plain.read_bytes())),
        write("lines.json", b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n\r\n")),
        write("list.json", json.dumps(records, indent=2)),
        write("page.json", json.dumps({"meta": {}, "data": records}, indent=2)),
        write("pages.json", json.dumps([{"data": [record]} for record in records])),
        lines("pages.log", [{"data": [record]} for record in records]),
    ]
    expected = imported(plain)
    assert [case["output"] for case in expected[0]] == ['{"a":1}'] * 2
    for log in packed:
        assert is_log(log) and imported(log) == expected, log


def test_a_parquet_export_is_read():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    record = generation("t", *map(json.dumps, EXCHANGES["openai chat"]))
    parquet.write_table(pyarrow.Table.from_pylist([record]), "a.parquet")
    assert imported(Path("a.parquet")) == ([CASE], {})


@given(st.permutations(range(6)))
def test_the_calls_of_a_conversation_make_one_case_in_any_order_and_any_traces(order):
    calls = [
        chat("a1", "Hi", "Hello"),
        chat("a2", "Hi", "Hello", "Price?", "$5"),
        chat("a3", "Hi", "Hello", "Price?", "$5", "Thanks", "Bye"),
        chat("b", "Hi", "Hello"),
        chat("c", "Hi", "Hello"),
        chat("c", "Hi", "Hello", "Hours?", "9 to 5"),
    ]
    cases, left_out = imported(lines("a.jsonl", [calls[n] for n in order]))
    assert sorted(case["output"] for case in cases) == ["9 to 5", "Bye", "Hello"]
    assert left_out == {"earlier_call": 3}


def test_a_trace_with_several_conversations_keeps_the_one_that_gave_its_answer():
    calls = [chat("t", "Which queue?", "sales"), chat("t", "Price?", "$5"), chat("t", "Safe?", "y")]
    cases, left_out = imported(lines("a.jsonl", [*calls, root("t", "Price?", "$5")]))
    assert (only(cases)["input"], left_out) == ("Price?", {"side_call": 2})
    cases, _ = imported(lines("a.jsonl", [*calls, root("t", "nightly job", "done")]))
    assert [case["id"] for case in cases] == ["t", "t-2", "t-3"]


def test_a_trace_without_its_model_calls_gives_the_apps_own_input_and_output():
    cases, _ = imported(lines("a.jsonl", [root("t", {"args": ["Price?"], "kwargs": {}}, "$5")]))
    assert (only(cases)["messages"], cases[0]["output"]) == ([said("user", "Price?")], "$5")


def test_whatever_is_left_out_is_counted_by_its_cause():
    photo = [said("user", [{"type": "image_url", "image_url": {"url": "data:"}}])]
    records = [
        chat("good", "Hi", "Hello"),
        chat("good", "Hi", "Hello"),
        chat("failed", "Hi", "Hello", level="ERROR"),
        generation("silent", "Hi", None),
        generation("photo", photo, "A cat."),
        root("photo", "What is this?", "A cat."),
        otlp(span("private", **{"gen_ai.operation.name": "chat"}), span("database")),
        {"level": "info"},
        generation("odd", [said("narrator", "Once")], "Hello"),
        {"resourceSpans": [{"scopeSpans": [7]}]},
    ]
    log = write("a.jsonl", b'end of a line"}\n' + lines("a.jsonl", records).read_bytes() + b'{"id')
    cases, left_out = imported(log)
    assert only(cases)["id"] == "good"
    assert left_out == {
        **dict.fromkeys(["repeated", "failed", "no_reply", "not_text", "no_content"], 1),
        "no_model_call": 1,
        "unknown_record": 3,
        "not_json": 2,
    }


def test_a_training_examples_answer_is_its_last_reply_that_is_to_be_learned():
    talk = [said("user", "Hi"), said("assistant", "Hello"), said("user", "Price?")]
    examples = [[*talk, said("Assistant", "$5")], [*talk, said("assistant", "Eh?", weight=0)]]
    cases, _ = imported(lines("a.jsonl", [{"messages": each} for each in examples]))
    assert [(case["input"], case["output"]) for case in cases] == [
        ("Price?", "$5"),
        ("Hi", "Hello"),
    ]


def test_a_batchs_files_are_joined_by_custom_id():
    def result(name, status=200):
        body = {"model": "big-0613", "choices": [{"message": said("assistant", name.upper())}]}
        return {"custom_id": name, "response": {"status_code": status, "body": body}}

    requests = [{"custom_id": n, "body": {"messages": [said("user", n)]}} for n in "abcd"]
    results = lines("out.jsonl", [result("b"), result("c", 400), result("a"), result("z")])
    cases, left_out = imported(results, lines("in.jsonl", requests))
    assert [(c["id"], c["input"], c["output"], c["model"]) for c in cases] == [
        ("a", "a", "A", "big-0613"),
        ("b", "b", "B", "big-0613"),
    ]
    assert left_out == {"failed": 1, "no_request": 1, "no_result": 1}
    assert [case["output"] for case in imported(Path("in.jsonl"))[0]] == [None] * 4


def test_two_batches_that_use_one_custom_id_do_not_swap_their_answers():
    def batch(name, question):
        body = {"choices": [{"message": said("assistant", question.upper())}]}
        request = {"custom_id": name, "body": {"messages": [said("user", question)]}}
        return [request, {"custom_id": name, "response": {"status_code": 200, "body": body}}]

    records = [*batch("1", "a"), *batch("1", "b"), *batch("2", "c")]
    cases, left_out = imported(lines("a.jsonl", records))
    assert (only(cases)["output"], left_out) == ("C", {"shared_id": 2})
    cases, _ = imported(lines("a.jsonl", records[::2]))
    assert [case["input"] for case in cases] == ["a", "b", "c"]


def test_ids_that_are_not_text_become_text():
    messages = [*MESSAGES[:2], said("assistant", "", tool_calls=[CALL | {"id": 7}])]
    messages += [said("tool", "a", tool_call_id=7)]
    messages += [said("user", [{"type": "tool_result", "tool_use_id": 0, "content": "b"}])]
    records = [generation("t", messages, "Sent."), otlp(span([1], **GENAI))]
    first, second = imported(lines("a.jsonl", records))[0]
    call, *results = first["messages"][2:]
    assert call["tool_calls"][0]["id"] == "7"
    assert ([each["tool_call_id"] for each in results], second["id"]) == (["7", "0"], "[1]")


@pytest.mark.parametrize(
    "damage",
    [
        {"gen_ai.input.messages": '[{"role": "user", "par'},
        {"gen_ai.output.messages": '[{"role": "assistant", "par'},
        {"gen_ai.output.messages": ["It is sent."]},
    ],
)
def test_a_span_that_is_cut_short_or_malformed_is_left_out_alone(damage):
    log = lines("a.jsonl", [otlp(span("bad", **GENAI | damage), span("t", **GENAI))])
    assert imported(log) == ([CASE], {"unknown_record": 1})


@pytest.mark.parametrize(
    "response",
    [
        {"output": None},
        {"choices": [{"message": None}]},
        {"candidates": [{"finishReason": "SAFETY"}]},
        {"generations": [[{"message": None}]]},
    ],
)
def test_a_response_with_no_reply_in_it_is_not_taken_for_the_answer(response):
    records = [generation("empty", "Hi", response), generation("t", "Hi", '{"choices": ["a"]}')]
    cases, left_out = imported(lines("a.jsonl", records))
    assert (only(cases)["output"], left_out) == ('{"choices": ["a"]}', {"no_reply": 1})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question,answer\na,b\n", "A table of cases needs no import"),
        ("a.jsonl", json.dumps(CASE), "A table of cases needs no import"),
        ("a.json", '{"data": [\n{"id": 1},', "a.json:2: not valid JSON: it is cut short"),
        ("a.log", "12:00 started\n", "a.log:1: not JSON"),
        ("a.jsonl", "", "no conversation was found"),
    ],
)
def test_a_file_with_no_conversation_says_why_and_writes_nothing(name, content, message):
    with pytest.raises(BakeoffError, match=message):
        imported(write(name, content))
    assert not Path("cases.jsonl").exists()


def test_a_key_that_a_log_holds_is_not_copied():
    os.environ["OPENAI_API_KEY"] = key = "sk-0123456789abcdefghij"
    imported(lines("a.jsonl", [chat("t", f"My key is {key}", "Oh.")]))
    assert key not in Path("cases.jsonl").read_text()


def test_the_command_writes_cases_that_a_prompt_takes_whole(server):
    lines("traces.json", [otlp(span("t", **GENAI)), otlp(span("database"))])
    assert cli_json("import", "traces.json") == {
        "file": "cases.jsonl",
        "cases": 1,
        "formats": ["OpenTelemetry"],
        "left_out": {"no_model_call": 1},
    }
    assert "cases.jsonl is there already" in cli("import", "traces.json", code=2).stderr
    on_model(server, "cases.jsonl", {"messages": "{{ messages }}"}).run()
    sent = only(server.requests).body["messages"]
    assert [sent[0], sent[1], sent[3]] == [MESSAGES[0], MESSAGES[1], MESSAGES[3]]
    [call] = sent[2]["tool_calls"]
    assert (call["id"], json.loads(call["function"]["arguments"])) == ("c1", {"n": 7})


ORDERS = [
    ("Where is order 17?", "I checked: order 17 has shipped"),
    ("Has order 42 left yet?", "I checked: order 42 has shipped"),
]


@pytest.mark.parametrize(
    "name",
    [
        *("langfuse_api_observations_v2.json", "langfuse_api_traces.jsonl", "langsmith_runs.jsonl"),
        *("langfuse_blob_observations_v2.jsonl", "otlp_langfuse_sdk.jsonl"),
        *("otlp_genai_anthropic.jsonl", "otlp_genai_langgraph.jsonl", "otlp_genai_openai.jsonl"),
        "otlp_openinference_langgraph.jsonl",
    ],
)
def test_the_sample_logs_of_one_app_give_the_same_two_conversations(name):
    cases, _ = imported(public_data("logs") / name)
    assert [(case["input"], case["output"]) for case in cases] == ORDERS
    for case, order in zip(cases, ["17", "42"], strict=True):
        assert [each["role"] for each in case["messages"]] == [
            "system",
            "user",
            "assistant",
            "tool",
        ]
        assert case["tool_calls"] == [{"name": "order_status", "arguments": {"order_id": order}}]
        assert case["model"] in ("gpt-4o-mini", "claude-haiku-4-5")


def test_the_other_sample_logs_give_their_cases_or_say_why_not():
    logs = public_data("logs")

    def exchanges(pattern):
        return [(c["input"], c["output"]) for c in imported(*sorted(logs.glob(pattern)))[0]]

    assert exchanges("langfuse_blob_traces.jsonl") == exchanges("langfuse_blob_*") == ORDERS
    answers = [output for _, output in exchanges("openai_finetune_chat.jsonl")]
    order = "I checked: order 100 has shipped"
    assert answers == ["Yes, for 30 days.", "Within two days.", order, "", "No."]
    assert [output for _, output in exchanges("openai_batch_*")] == ["", order]
    for name, cause in [
        ("otlp_native_anthropic.jsonl", "4  model calls that were logged without their messages"),
        ("openai_batch_output.jsonl", "2  batch results without their request"),
        ("openai_batch_errors.jsonl", "2  model calls that failed"),
    ]:
        with pytest.raises(BakeoffError, match=cause):
            exchanges(name)
