"""Anthropic's Messages."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from bakeoff.core.message import Message
from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Finish, Outcome, Usage
from bakeoff.providers.protocols.wire import (
    NO_PARAMETERS,
    Json,
    Wire,
    forced_tool,
    given,
    joined,
    of_type,
    split_system,
    stop_list,
    tool_call,
    total,
)
from bakeoff.support.values import as_text

# The newer version answers 400 to `temperature` on every model.
_VERSION = "2023-06-01"
_REQUIRED_LIMIT = 8192  # generous, because thinking counts against it

FINISHES: dict[Any, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "refusal": "refusal",
}


class Anthropic(Wire):
    cannot_carry = ("seed",)

    def path(self, request: Request) -> str:
        return "/messages"

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": _VERSION, **({"x-api-key": key} if key else {})}

    def body(self, request: Request) -> Json:
        settings = request.settings
        system, turns = split_system(request, ask_for_json=True)
        schema = settings.json_schema
        return given(
            model=request.model,
            max_tokens=settings.max_tokens or _REQUIRED_LIMIT,
            system=system,
            messages=[_turn(message) for message in turns],
            temperature=settings.temperature,
            top_p=settings.top_p,
            stop_sequences=stop_list(settings),
            output_config=given(
                effort=settings.effort, format=schema and {"type": "json_schema", "schema": schema}
            ),
            tools=[
                given(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.parameters or NO_PARAMETERS,
                )
                for tool in settings.tools or ()
            ],
            tool_choice=_tool_choice(settings),
            stream=settings.stream or None,
        )

    def error_in(self, reply: Json) -> Any:
        is_discarded = reply.get("stop_reason") == "schema_enforcement_failed"
        return reply.get("error") or (is_discarded and "the reply could not be held to the schema")

    def read(self, reply: Json) -> Outcome:
        blocks = reply["content"]
        calls = tuple(
            tool_call(each["name"], each.get("input"), each.get("id"))
            for each in of_type("tool_use", blocks)
        )
        return Outcome(
            text=joined("text", of_type("text", blocks)),
            reasoning=joined("thinking", of_type("thinking", blocks)) or None,
            refusal=(reply.get("stop_details") or {}).get("explanation"),
            finish=FINISHES.get(reply.get("stop_reason"), "stop"),
            events=calls,
            as_received=blocks if calls else None,
            usage=_usage(reply["usage"]) if reply.get("usage") else None,
            model=reply.get("model"),
        )

    def has_token(self, event: Json) -> bool:
        return event.get("type") == "content_block_delta"

    def assemble(self, events: Sequence[Json]) -> Json | None:
        if not of_type("message_stop", events):
            return None
        reply: Json = dict(of_type("message_start", events)[0]["message"])
        for event in of_type("message_delta", events):  # its counts replace the earlier ones
            reply |= {
                **event["delta"],
                "usage": {**(reply.get("usage") or {}), **given(**event.get("usage") or {})},
            }
        deltas = defaultdict(list)
        for event in of_type("content_block_delta", events):
            deltas[event["index"]].append(event["delta"])
        starts = of_type("content_block_start", events)
        return {
            **reply,
            "content": [_block(each["content_block"], deltas[each["index"]]) for each in starts],
        }


def _block(start: Json, deltas: Sequence[Json]) -> Json:
    block = dict(start)
    for key in ("text", "thinking", "signature"):
        if more := joined(key, deltas):
            block[key] = (block.get(key) or "") + more
    if arguments := joined("partial_json", deltas):
        block["input"] = tool_call("", arguments, None).input
    return block


def _turn(message: Message) -> Json:
    if message.role == "tool":
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": as_text(call.output)}
            for call in message.tool_calls
        ]
        return {"role": "user", "content": results}
    if not message.images:
        return {"role": message.role, "content": message.as_received or message.content}
    images = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": each.media_type, "data": each.base64},
        }
        for each in message.images
    ]
    return {"role": message.role, "content": [*images, {"type": "text", "text": message.content}]}


def _tool_choice(settings: Settings) -> Json:
    if name := forced_tool(settings):
        return {"type": "tool", "name": name}
    return given(type="any" if settings.tool_choice == "required" else settings.tool_choice)


def _usage(usage: Json) -> Usage:
    read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    return Usage(
        input_tokens=total(usage.get("input_tokens"), read, written),
        output_tokens=usage.get("output_tokens"),
        cached_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=(usage.get("output_tokens_details") or {}).get("thinking_tokens"),
    )
