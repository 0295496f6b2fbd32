"""Holds request bodies to the types in the vendors' own SDKs, which are slow to import."""

from collections.abc import Iterator
from functools import cache

import pytest

from bakeoff import Suite

from support.batch_vendor import BREAKS, EXPIRES, MODELS, BatchVendor
from support.exchanges import CHAT, EVERYTHING, TOOL_TURNS, TOOLS, calling, sent
from support.helpers import on_model, only, write
from support.stand_in import Reply

pytestmark = pytest.mark.vendor_sdk


@cache
def _adapter(protocol, is_stream):
    from pydantic import TypeAdapter

    if protocol == "openai-chat":
        from openai.types.chat import completion_create_params as module
    elif protocol == "openai-responses":
        from openai.types.responses import response_create_params as module
    else:
        from anthropic.types import message_create_params as module
    suffix = "ParamsStreaming" if is_stream else "ParamsNonStreaming"
    return TypeAdapter(next(value for name, value in vars(module).items() if name.endswith(suffix)))


def _consumed(value):
    """Pydantic validates an iterable only as it is read."""
    if isinstance(value, dict):
        return {key: _consumed(item) for key, item in value.items()}
    return list(map(_consumed, value)) if isinstance(value, list | Iterator) else value


def assert_valid(protocol, body):
    if protocol == "gemini":
        from google.genai import types  # these refuse unknown fields by themselves

        one = {
            "systemInstruction": types.Content,
            "generationConfig": types.GenerationConfig,
            "toolConfig": types.ToolConfig,
        }
        many = {"contents": types.Content, "tools": types.Tool}
        for key, value in body.items():
            assert key in one | many
            for item in value if key in many else [value]:
                (one | many)[key].model_validate(item)
        return
    if protocol == "anthropic":  # its SDK sends a newer API version, which has dropped these two
        body = {key: value for key, value in body.items() if key not in ("temperature", "top_p")}
    adapter = _adapter(protocol, bool(body.get("stream")))
    # A field that the SDK does not know is dropped, and so shows as a difference.
    assert _consumed(adapter.validate_python(body)) == body


def test_requests_fit_the_types_of_the_official_sdks(server):
    for protocol, more in {
        "openai-chat": {"seed": 1, "stop": ["x"]},
        "openai-responses": {},
        "anthropic": {"stop": "x"},
        "gemini": {"seed": 1, "stop": "x"},
    }.items():
        for settings in (
            {},
            {"json": True, "stream": True},
            *(
                {**EVERYTHING, **more, "effort": "low", "tool_choice": choice}
                for choice in ("auto", "required", "none", "look")
            ),
        ):
            assert_valid(protocol, sent(server, protocol, **settings).body)
    for protocol in ("openai-chat", "openai-responses", "anthropic", "gemini"):
        with pytest.raises((AssertionError, ValueError)):
            assert_valid(protocol, sent(server, protocol, extra={"no_such_field": 1}).body)


@pytest.mark.parametrize("protocol", ["openai-responses", "anthropic", "gemini"])
def test_so_does_a_request_with_a_tools_result(server, protocol):
    server.script(*map(Reply, TOOL_TURNS[protocol]))
    on_model(server, protocol=protocol, settings={"tools": TOOLS}).run()
    assert_valid(protocol, server.requests[1].body)


def test_so_does_a_conversation_with_tool_calls_in_its_history(server):
    server.script(calling("weather", {"city": "Oslo"}), "Wet.", calling("clock", {}), "Late.")
    on_model(server, [{"q": "ten", "turns": ["Sky?", "Time?"]}], CHAT, {"tools": TOOLS}).run()
    assert [each["role"] for each in server.requests[3].body["messages"]].count("tool") == 2
    assert_valid("openai-chat", server.requests[3].body)


@pytest.mark.parametrize("protocol", ["openai-chat", "openai-responses", "anthropic", "gemini"])
def test_so_do_pdf_files_cache_points_and_logged_tool_calls(server, protocol):
    write("manual.pdf", b"%PDF-1.7")
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    log = [
        {"role": "system", "content": "Be kind.\n" * 999},
        {"role": "user", "content": "Look."},
        {"role": "assistant", "content": "Yes.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "rain"},
    ]
    BatchVendor(server).install()
    Suite(
        cases=[{"log": [*log, {"role": "user", "content": word}]} for word in "ab"],
        models=[{**MODELS[protocol.replace("chat", "responses")], "protocol": protocol}],
        prompts={"p": {"messages": "{{ log }}", "images": ["manual.pdf"]}},
    ).run()
    request = server.requests[-1]
    assert b"pdf" in request.raw and (b"cache_" in request.raw) == (protocol != "gemini")
    assert_valid(protocol, request.body)


def batch_with_every_ending(server, protocol):
    """Send a batch in which one request is answered, one breaks and one expires."""
    vendor = BatchVendor(server).install()
    vendor.model = lambda texts: {"0": "Oslo", "1": BREAKS, "2": EXPIRES}[texts[-1]]
    cases = [{"q": n} for n in range(3)]
    Suite(cases=cases, models=[MODELS[protocol]], prompts={"p": "{{ q }}"}).run(batch=True)
    for body in only(vendor.batches.values()).requests.values():
        assert_valid(
            protocol, {key: body[key] for key in body if (protocol, key) != ("gemini", "model")}
        )
    return [each for each in server.requests if each.method == "POST"][-1].body


def test_openais_sdk_agrees_with_our_batch_and_with_the_stand_in(server):
    import openai
    from pydantic import TypeAdapter

    created = batch_with_every_ending(server, "openai-responses")
    assert TypeAdapter(openai.types.BatchCreateParams).validate_python(created) == created
    with openai.OpenAI(base_url=server.url, _strict_response_validation=True) as client:
        batch = only(client.batches.list())
        assert (batch.status, batch.metadata) == ("expired", created["metadata"])
        assert client.files.content(batch.error_file_id).text.count("\n") == 2
        file = client.files.create(
            file=("a.jsonl", client.files.content("file-0").read()), purpose="batch"
        )
        again = client.batches.create(**{**created, "input_file_id": file.id})
        assert client.batches.cancel(again.id).status == "cancelled"


def test_anthropics_sdk_agrees_with_our_batch_and_with_the_stand_in(server):
    import anthropic

    created = batch_with_every_ending(server, "anthropic")
    with anthropic.Anthropic(base_url=server.origin, _strict_response_validation=True) as client:
        batches = client.messages.batches
        results = [each.result.type for each in batches.results(only(batches.list()).id)]
        assert sorted(results) == ["errored", "expired", "succeeded"]
        again = batches.create(**created)
        assert server.requests[-1].body == created
        assert batches.cancel(again.id).request_counts.canceled == 2


def test_googles_sdk_agrees_with_our_batch_and_with_the_stand_in(server):
    from google import genai

    created = batch_with_every_ending(server, "gemini")
    name, rows = (
        created["batch"]["displayName"],
        created["batch"]["inputConfig"]["requests"]["requests"],
    )
    with genai.Client(http_options={"base_url": server.origin, "api_version": "v1beta"}) as client:
        batch = only(client.batches.list())
        assert (batch.state.name, batch.display_name) == ("JOB_STATE_EXPIRED", name)
        broken, answered = batch.dest.inlined_responses
        assert (broken.error.code, answered.response.text) == (13, "Oslo")
        same = [{**row["request"], "metadata": row["metadata"]} for row in rows]
        again = client.batches.create(
            model="gemini-3.5-flash-lite", src=same, config={"display_name": name}
        )
        assert server.requests[-1].body == created
        client.batches.cancel(name=again.name)
        assert client.batches.get(name=again.name).state.name == "JOB_STATE_CANCELLED"
