"""Requests and tool-calling replies that the tests of several protocols use."""

import json

from support.helpers import on_model, write
from support.stand_in import completion, failure

CHAT = {"system": "Be brief.", "turns": "{{ turns }}"}


def calling(name, arguments):
    function = {
        "name": name,
        "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
    }
    return completion(
        None, "tool_calls", tool_calls=[{"id": "c1", "type": "function", "function": function}]
    )


def weather(city):
    return {"sky": f"rain in {city}"}


TOOLS = [
    {"name": "weather", "python": weather},
    {"name": "clock", "result": "{{ q }} o'clock"},
    {"name": "bare"},
]

TOOL_TURNS = {
    "openai-responses": (
        {"output": [{"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "SIGNED"}, {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": '{"city": "Oslo"}'}]},
        {"output": [{"type": "message", "content": [{"type": "output_text", "text": "Wet."}]}]},
    ),
    "anthropic": (
        {"content": [{"type": "thinking", "thinking": "", "signature": "SIGNED"}, {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}}]},
        {"content": [{"type": "text", "text": "Wet."}]},
    ),
    "gemini": (
        {"candidates": [{"content": {"parts": [{"functionCall": {"name": "weather", "args": {"city": "Oslo"}}, "thoughtSignature": "SIGNED00"}]}}]},
        {"candidates": [{"content": {"parts": [{"text": "Wet."}]}}]},
    ),
    "cohere": (
        {"message": {"role": "assistant", "tool_plan": "SIGNED", "tool_calls": [{"id": "c1", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}]}},
        {"message": {"content": [{"type": "text", "text": "Wet."}]}},
    ),
    "bedrock": (
        {"output": {"message": {"content": [{"reasoningContent": {"reasoningText": {"signature": "SIGNED"}}}, {"toolUse": {"toolUseId": "c1", "name": "weather", "input": {"city": "Oslo"}}}]}}},
        {"output": {"message": {"content": [{"text": "Wet."}]}}},
    ),
}  # fmt: skip

PNG = b"\x89PNG\r\n\x1a\nnot really"

SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "string"}},
    "required": ["a"],
    "additionalProperties": False,
}

PROMPT = {
    "system": "Be brief.",
    "messages": [{"user": "a"}, {"assistant": "b"}, {"user": "{{ q }}"}],
    "images": ["{{ photo }}"],
}

DECLARED_TOOLS = [{"name": "look", "description": "Looks.", "parameters": SCHEMA}, {"name": "bare"}]

EVERYTHING = {
    "temperature": 0,
    "max_tokens": 99,
    "top_p": 0.5,
    "json_schema": SCHEMA,
    "tools": DECLARED_TOOLS,
}


def sent(server, protocol, **settings):
    write("photo.png", PNG)
    server.script(failure(400))
    on_model(server, [{"q": "What is it?", "photo": "photo.png"}], PROMPT, settings, protocol).run()
    return server.requests[-1]
