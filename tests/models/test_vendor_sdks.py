"""Holds request bodies to the types in the vendors' own SDKs, which are slow to import."""

from collections.abc import Iterator
from functools import cache

import pytest

from support.exchanges import CHAT, EVERYTHING, TOOL_TURNS, TOOLS, calling, sent
from support.helpers import on_model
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
