"""The trace of an attempt, put together from the requests and replies of its model calls."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from bakeoff.capture.request import AppRequest
from bakeoff.core.message import Event
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.providers.protocols.wire import given
from bakeoff.support.values import as_text


class CallTrace:
    """For each call, a `request` event with its prompt and cost, a `turn`, and its tool calls.

    A tool's result shows only in a later request, where it is matched to its call by id.
    """

    def __init__(self) -> None:
        self._calls: list[list[Event]] = []
        self._said: set[tuple[str, str]] = set()
        self._unanswered: dict[str | None, tuple[list[Event], int]] = {}

    @property
    def events(self) -> list[Event]:
        """In the order in which the calls began."""
        return [event for events in self._calls for event in events]

    def add_request(self, request: AppRequest) -> list[Event]:
        """Note a call that is beginning. The result is for `add_reply` or `add_failure`."""
        for call_id, result in dict(_tool_results(request.fields)).items():
            if call_id in self._unanswered:
                events, index = self._unanswered.pop(call_id)
                events[index] = replace(events[index], output=result)
        # Each request repeats the whole history, so only what is new in it is kept.
        new = [each for each in _messages(request) if each not in self._said]
        self._said.update(new)
        prompt = "\n\n".join(f"{role}: {text}" for role, text in new) or None
        self._calls.append([Event("request", request.model, prompt)])
        return self._calls[-1]

    def add_reply(self, events: list[Event], request: AppRequest, reply: Outcome) -> None:
        usage = reply.usage or Usage()
        figures = given(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=reply.cost_usd,
        )
        events[0] = replace(events[0], output=figures, status="ok")
        if request.api == "embeddings":
            return
        self._said.add(("assistant", reply.text))
        events.append(Event("turn", output=reply.text))
        for call in reply.events:
            self._unanswered[call.id] = events, len(events)
            events.append(call)

    def add_failure(self, events: list[Event], message: str) -> None:
        events[0] = replace(events[0], output={"error": message}, status="failed")


def _items(fields: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return _mappings(fields.get("messages") or fields.get("input"))


def _mappings(value: Any) -> list[Mapping[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _text(content: Any) -> str:
    """The text of a message, which each API writes either plainly or as a list of parts."""
    if isinstance(content, list):
        return "".join(as_text(part.get("text")) for part in _mappings(content))
    return as_text(content)


def _messages(request: AppRequest) -> Iterator[tuple[str, str]]:
    """The role and text of each message, without tool calls and their results."""
    fields = request.fields
    if system := _text(fields.get("system") or fields.get("instructions")):
        yield "system", system
    if isinstance(fields.get("input"), str):
        yield "user", fields["input"]
    for item in _items(fields):
        if item.get("role") not in (None, "tool") and (text := _text(item.get("content"))):
            yield as_text(item["role"]), text


def _tool_results(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for item in _items(fields):
        if item.get("role") == "tool":
            yield as_text(item.get("tool_call_id")), _text(item.get("content"))
        elif item.get("type") == "function_call_output":
            yield as_text(item.get("call_id")), _text(item.get("output"))
        for block in _mappings(item.get("content")):
            if block.get("type") == "tool_result":
                yield as_text(block.get("tool_use_id")), _text(block.get("content"))
