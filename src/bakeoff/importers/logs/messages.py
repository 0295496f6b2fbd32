"""Brings logged requests and replies into one form: OpenAI's chat messages.

A tracing tool logs whatever the app passed to its SDK. So any log format can hold the messages of
OpenAI's Chat or Responses API, Anthropic, Gemini, LangChain or the GenAI conventions.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from bakeoff.support.values import as_text

_ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model"], "assistant"),
    **dict.fromkeys(["tool", "function"], "tool"),
}
_CALL_PARTS = ("tool_call", "tool_use", "function_call")
_RESULT_PARTS = ("tool_call_response", "tool_result", "function_call_output")
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal", None)
_UNSENT_PARTS = ("reasoning", "thinking", "redacted_thinking")
_INPUT_KEYS = ("messages", "contents", "input", "prompt", "prompts", "question", "query", "message")
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")


class NotTextError(ValueError):
    """A message holds an image, a sound or a file, without which it would ask something else."""


class ToolCall(Struct):
    """A tool call in a logged message."""

    name: str
    arguments: Any
    id: str | None = None


class LoggedMessage(Struct, omit_defaults=True):
    """A logged message. A tool's result has the role `tool` and the id of its call."""

    role: str
    content: str = ""
    tool_calls: list[ToolCall] = []
    tool_call_id: str | None = None

    def as_openai(self) -> dict[str, Any]:
        """Return the message as OpenAI's Chat API takes it."""
        message: dict[str, Any] = {"role": self.role, "content": self.content}
        if self.tool_calls:
            message["tool_calls"] = [_openai_call(call) for call in self.tool_calls]
        if self.tool_call_id:
            message["tool_call_id"] = self.tool_call_id
        return message


def _openai_call(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": as_text(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def decoded(value: Any) -> Any:
    """Return the list or object that `value` is the JSON text of, or else `value`."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(value)
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def request_messages(request: Any) -> list[LoggedMessage]:
    """Read the messages of a request, or of the arguments that an app's function was given."""
    data = decoded(request)
    if isinstance(data, dict) and data.keys() == {"args", "kwargs"}:
        data = data["kwargs"] if not data["args"] else next(filter(_is_content, data["args"]), None)
    if isinstance(data, dict) and not _is_message(data):
        system = next((data[key] for key in _SYSTEM_KEYS if data.get(key)), None)
        only = next(iter(data.values())) if len(data) == 1 else None
        inner = next((data[key] for key in _INPUT_KEYS if data.get(key)), only)
        if not _is_content(inner):
            return []
        return [*_system_message(decoded(system)), *request_messages(inner)]
    if _holds_messages(data):
        return _joined(_messages_in(data, "user"))
    if isinstance(data, list) and len(data) == 1 and isinstance(data[0], str):
        return [LoggedMessage("user", data[0])]
    if data in (None, "", [], {}):
        return []
    return [LoggedMessage("user", data if isinstance(data, str) else as_text(request))]


def reply_message(response: Any) -> LoggedMessage | None:
    """Read the model's reply from a response, or from what an app's function returned."""
    if (data := _unwrapped_reply(decoded(response))) is None:
        return None
    if not _holds_messages(data):
        # A structured answer is JSON too, and stays as the model wrote it.
        text = as_text(response if isinstance(data, dict | list) else data)
        return LoggedMessage("assistant", text) if text else None
    replies = [
        each for each in _joined(_messages_in(data, "assistant")) if each.role == "assistant"
    ]
    return replies[-1] if replies else None


def _unwrapped_reply(data: Any) -> Any:
    match data:
        case {"choices": [{"message": reply} | {"text": reply}, *_]}:
            return reply
        case {"candidates": [{"content": reply}, *_]}:
            return reply
        case {"candidates": [{"finishReason": _} | {"finish_reason": _}, *_]}:
            return None  # Gemini gives a blocked reply no content.
        case {"generations": [[generation, *_], *_] | [generation, *_]}:
            return generation.get("message") or generation.get("text")
        case {"messages": [*_, reply]} if _is_message(reply):
            return reply
        case {"output": reply} if len(data) == 1 or _holds_messages(reply):
            return _unwrapped_reply(reply)
    return data


def _is_content(value: Any) -> bool:
    return isinstance(value, str) or _holds_messages(value)


def _is_message(entry: Any) -> bool:
    match entry:
        case [str(role), str() | list()]:
            return role in _ROLES
        case {"lc": _, "kwargs": dict(), "id": [*_, str(name)]}:
            return "Message" in name
        case {"role": str()}:
            return not entry.keys().isdisjoint(["content", "parts", "tool_calls", "function_call"])
        case {"type": str(kind)} if kind in (*_CALL_PARTS, *_RESULT_PARTS, *_UNSENT_PARTS):
            return True
        case {"type": str(kind)}:
            return role_of(kind) is not None and ("content" in entry or "data" in entry)
    return False


def _holds_messages(data: Any) -> bool:
    if _is_message(data):
        return True
    return isinstance(data, list) and any(map(_holds_messages, data))


def role_of(name: str) -> str | None:
    """Read a role, or a LangChain type such as `AIMessageChunk`."""
    return _ROLES.get(name.strip().lower().removesuffix("chunk").removesuffix("message"))


def _system_message(system: Any) -> list[LoggedMessage]:
    if isinstance(system, dict):
        system = system.get("parts") or system.get("content")
    return list(_split("system", system)) if system else []


def _messages_in(data: Any, usual_role: str) -> Iterator[LoggedMessage]:
    match data:
        case [str(role), content] if role in _ROLES:
            yield from _split(_ROLES[role], content)
        case list():
            for entry in data:
                yield from _messages_in(entry, usual_role)
        case {"lc": _, "kwargs": dict(fields), "id": [*_, str(name)]}:
            yield from _messages_in({"type": name, **fields}, usual_role)
        case {"type": kind, "data": dict(fields)}:
            yield from _messages_in({"type": kind, **fields}, usual_role)
        case dict() if speaker := role_of(data.get("role") or data.get("type") or ""):
            yield from _message(speaker, data)
        case {"role": str(unknown)} if unknown:
            raise ValueError(f"unknown role {unknown}")
        case {"parts": parts}:
            yield from _split(usual_role, parts)
        case _:  # It is text, or a part that stands by itself as in the Responses API.
            yield from _split(usual_role, [data])


def _message(role: str, entry: dict[str, Any]) -> Iterator[LoggedMessage]:
    content = entry.get("parts") or entry.get("content") or entry.get("refusal") or ""
    if role == "tool" and not entry.get("parts"):
        yield LoggedMessage("tool", _result_text(content), tool_call_id=_id(entry, "tool_call_id"))
        return
    listed = decoded(entry.get("tool_calls")) or filter(None, [entry.get("function_call")])
    calls = [_tool_call(call) for call in listed]
    for message in _split(role, content):
        # LangChain lists a call both among Anthropic's content blocks and under `tool_calls`.
        if message.role == "assistant" and calls:
            message.tool_calls = []
        yield message
    if calls:
        yield LoggedMessage("assistant", tool_calls=calls)


def _split(role: str, content: Any) -> Iterator[LoggedMessage]:
    """Yield a message for each tool call and result among the parts, and one for their text."""
    if isinstance(content, str):
        yield LoggedMessage(role, content)
        return
    texts = []
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            texts.append(as_text(part))
        elif part.get("type") in _UNSENT_PARTS or part.get("thought"):
            continue
        elif call := _part(part, _CALL_PARTS, "functionCall", "function_call"):
            yield LoggedMessage("assistant", tool_calls=[_tool_call(call)])
        elif result := _part(part, _RESULT_PARTS, "functionResponse", "function_response"):
            yield _tool_result(result)
        else:
            texts.append(_part_text(part))
    if texts:
        yield LoggedMessage(role, "\n".join(texts))


def _part(part: dict[str, Any], types: tuple[str, ...], *gemini_keys: str) -> Any:
    return part if part.get("type") in types else _first(part, *gemini_keys)


def _first(fields: dict[str, Any], *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _id(fields: dict[str, Any], *keys: str) -> str | None:
    found = _first(fields, *keys)
    return None if found is None else as_text(found)


def _part_text(part: dict[str, Any]) -> str:
    text = _first(part, "text", "content", "refusal")
    # Gemini's parts have no type, so there only the text itself tells.
    if part.get("type") not in _TEXT_PARTS or (text is None and "type" not in part):
        raise NotTextError
    return as_text(text)


def _tool_call(call: dict[str, Any]) -> ToolCall:
    function = call.get("function") or call
    arguments = decoded(_first(function, "arguments", "args", "input"))
    return ToolCall(str(function["name"]), arguments or {}, _id(call, "call_id", "id"))


def _tool_result(part: dict[str, Any]) -> LoggedMessage:
    result = _first(part, "response", "result", "output", "content")
    call_id = _id(part, "tool_use_id", "call_id", "id")
    return LoggedMessage("tool", _result_text(result), tool_call_id=call_id)


def _result_text(result: Any) -> str:
    if isinstance(result, list) and result and all(map(_is_content_block, result)):
        return "\n".join(map(_part_text, result))
    return as_text(result)


def _is_content_block(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in ("text", "input_text", "image")


def _joined(messages: Iterator[LoggedMessage]) -> list[LoggedMessage]:
    """Make one message of an assistant's text and the tool calls that came with it."""
    joined: list[LoggedMessage] = []
    for message in messages:
        last = joined[-1] if joined else None
        if (
            last
            and last.role == message.role == "assistant"
            and not (last.content and message.content)
        ):
            last.content = last.content or message.content
            last.tool_calls = [*last.tool_calls, *message.tool_calls]
        else:
            joined.append(message)
    return joined
