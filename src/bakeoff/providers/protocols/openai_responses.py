"""OpenAI's Responses."""

from collections.abc import Sequence
from typing import Any

from bakeoff.core.message import Message
from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Finish, Outcome, Usage
from bakeoff.providers.protocols.openai_chat import named_schema, reported_cost
from bakeoff.providers.protocols.wire import (
    NO_PARAMETERS,
    Json,
    Wire,
    forced_tool,
    given,
    joined,
    of_type,
    tool_call,
)
from bakeoff.support.values import as_text

_FINISHES: dict[Any, Finish] = {"max_output_tokens": "length", "content_filter": "refusal"}
_CLOSING = ("response.completed", "response.incomplete", "response.failed")


class OpenAIResponses(Wire):
    cannot_carry = ("stop", "seed")

    def path(self, request: Request) -> str:
        return "/responses"

    def body(self, request: Request) -> Json:
        settings = request.settings
        forced = forced_tool(settings)
        tools = [
            {"type": "function", "parameters": NO_PARAMETERS, "strict": False, **tool.declaration()}
            for tool in settings.tools or ()
        ]
        return given(
            model=request.model,
            input=[item for message in request.messages for item in _items(message)],
            store=False,  # or the vendor keeps the exchange
            temperature=settings.temperature,
            max_output_tokens=settings.max_tokens,
            top_p=settings.top_p,
            reasoning=given(effort=settings.effort),
            text=given(format=_format(settings)),
            tools=tools,
            include=["reasoning.encrypted_content"] if tools else None,
            tool_choice={"type": "function", "name": forced} if forced else settings.tool_choice,
            stream=settings.stream or None,
        )

    def error_in(self, reply: Json) -> Any:
        if reply.get("type") == "error":
            return reply.get("error") or reply
        return reply.get("error") or (reply.get("status") == "failed" and "the response failed")

    def read(self, reply: Json) -> Outcome:
        output = reply["output"]
        parts = [
            part for message in of_type("message", output) for part in message.get("content") or ()
        ]
        thoughts = [
            part
            for item in of_type("reasoning", output)
            for part in item.get("summary") or item.get("content") or ()
        ]
        calls = tuple(
            tool_call(call["name"], call.get("arguments"), call.get("call_id"))
            for call in of_type("function_call", output)
        )
        refusal = joined("refusal", of_type("refusal", parts))
        cause = (reply.get("incomplete_details") or {}).get("reason")
        usage = reply.get("usage") or {}
        return Outcome(
            text=joined("text", of_type("output_text", parts)),
            reasoning=joined("text", thoughts) or None,
            refusal=refusal or None,
            finish="refusal"
            if refusal
            else _FINISHES.get(cause, "tool_calls" if calls else "stop"),
            events=calls,
            as_received=output if calls else None,
            usage=_usage(usage) if usage else None,
            cost_usd=reported_cost(usage),
            model=reply.get("model"),
        )

    def has_token(self, event: Json) -> bool:
        return bool(event.get("delta"))

    def assemble(self, events: Sequence[Json]) -> Json | None:
        return next((event["response"] for event in events if event.get("type") in _CLOSING), None)


def _items(message: Message) -> list[Json]:
    if message.role == "tool":
        return [
            {"type": "function_call_output", "call_id": call.id, "output": as_text(call.output)}
            for call in message.tool_calls
        ]
    if message.as_received:
        # Nothing is stored at the vendor, so reasoning can go back only with its encrypted content.
        return [
            item
            for item in message.as_received
            if item["type"] != "reasoning" or item.get("encrypted_content")
        ]
    if not message.images:
        return [{"role": message.role, "content": message.content}]
    images = [
        {"type": "input_image", "image_url": each.data_url, "detail": "auto"}
        for each in message.images
    ]
    return [
        {
            "role": message.role,
            "content": [{"type": "input_text", "text": message.content}, *images],
        }
    ]


def _format(settings: Settings) -> Json | None:
    if settings.json_schema is not None:
        return {"type": "json_schema", **named_schema(settings.json_schema)}
    return {"type": "json_object"} if settings.json else None


def _usage(usage: Json) -> Usage:
    input_details = usage.get("input_tokens_details") or {}
    return Usage(
        input_tokens=usage.get("input_tokens"),
        output_tokens=usage.get("output_tokens"),
        cached_tokens=input_details.get("cached_tokens"),
        cache_write_tokens=input_details.get("cache_write_tokens"),
        reasoning_tokens=(usage.get("output_tokens_details") or {}).get("reasoning_tokens"),
    )
