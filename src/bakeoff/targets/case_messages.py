"""Reads the conversation that a case holds, for a prompt with `messages: "{{ messages }}"`.

The messages are in OpenAI's chat format, which `bakeoff import` writes. Their text is data, and is
never rendered as a template.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from bakeoff.core.message import Event, Message
from bakeoff.support.cells import as_list
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import parse_json
from bakeoff.support.values import as_text, plain
from bakeoff.support.wording import quote

_SPEAKERS = ("system", "developer", "user", "assistant")


def read_case_messages(value: Any) -> list[Message]:
    """Read a list of messages, or a cell that holds one. Raises `InvalidError`."""
    try:
        entries = as_list(value)
    except InvalidError as error:
        raise InvalidError(f"`messages` {error}") from None
    messages: list[Message] = []
    for number, entry in enumerate(entries, 1):
        try:
            _add(messages, _with_role(entry))
        except InvalidError as error:
            raise InvalidError(f"message {number} {error}") from None
    return messages


def _with_role(entry: Any) -> Mapping[str, Any]:
    if isinstance(entry, Mapping) and len(entry) == 1 and next(iter(entry)) in _SPEAKERS:
        [(role, content)] = entry.items()
        return {"role": role, "content": content}
    if isinstance(entry, Mapping) and entry.get("role") in (*_SPEAKERS, "tool"):
        return entry
    raise InvalidError(f'must be like {{"role": "user", "content": "Hi"}}, not {quote(entry)}.')


def _add(messages: list[Message], entry: Mapping[str, Any]) -> None:
    text = _text_of(entry.get("content"))
    if entry["role"] != "tool":
        listed = as_list(entry.get("tool_calls"))
        calls = [_tool_call(call, f"call_{len(messages)}_{n}") for n, call in enumerate(listed)]
        messages.append(Message(entry["role"], text, tool_calls=calls or ()))
        return
    # The results of one turn's calls make one message, which repeats each call with its output.
    results = list(messages.pop().tool_calls) if messages and messages[-1].role == "tool" else []
    answered = {result.id for result in results}
    for call in messages[-1].tool_calls if messages else ():
        if call.id not in answered and entry.get("tool_call_id") in (call.id, None):
            messages.append(Message("tool", "", tool_calls=[*results, replace(call, output=text)]))
            return
    raise InvalidError("is a tool's result, but the message before it has no such call.")


def _text_of(content: Any) -> str:
    if not isinstance(content, list):
        return as_text(content)
    texts = [part.get("text") if isinstance(part, Mapping) else part for part in content]
    if not all(isinstance(text, str) for text in texts):
        raise InvalidError("has a part that is not text. Give files under `images`.")
    return "\n".join(map(str, texts))


def _tool_call(call: Any, spare_id: str) -> Event:
    function = call.get("function", call) if isinstance(call, Mapping) else None
    if not isinstance(function, Mapping) or not isinstance(function.get("name"), str):
        raise InvalidError(f"has a tool call with no name: {quote(call)}.")
    arguments = function.get("arguments", {})
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = parse_json(arguments)
    call_id = as_text(call.get("id")) or spare_id
    return Event("tool_call", function["name"], plain(arguments), id=call_id)
