"""OpenAI's Responses."""

import re
from collections.abc import Sequence
from typing import Any

from bakeoff.core.message import Message
from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.providers.protocols.openai_chat import (
    CACHE_BREAKPOINT,
    mentioning_json,
    named_schema,
    reported_cost,
)
from bakeoff.providers.protocols.wire import (
    NO_PARAMETERS,
    Charges,
    Json,
    Wire,
    content_parts,
    forced_tool,
    given,
    joined,
    of_type,
    tool_call,
)
from bakeoff.support.values import as_text

_REASONING_MODEL = re.compile(r"\b(o\d|gpt-([5-9]|\d\d|oss)|grok-[4-9])(?!.*(chat|non-reasoning))")
_CLOSING = ("response.completed", "response.incomplete", "response.failed")


class OpenAIResponses(Wire):
    """OpenAI's Responses protocol."""

    cannot_carry = ("stop", "seed")
    finishes = {"completed": "stop", "max_output_tokens": "length", "content_filter": "refusal"}
    faults = {"failed": "server"}

    def adapt(self, request: Request) -> Request:
        return mentioning_json(request)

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
            store=False,  # Otherwise the vendor keeps the exchange.
            temperature=settings.temperature,
            max_output_tokens=settings.max_tokens,
            top_p=settings.top_p,
            reasoning=given(effort=settings.effort),
            text=given(format=_format(settings)),
            tools=tools,
            include=["reasoning.encrypted_content"] if tools and _reasons(request) else None,
            tool_choice={"type": "function", "name": forced} if forced else settings.tool_choice,
            stream=settings.stream or None,
        )

    def error_in(self, reply: Json) -> Any:
        return reply.get("error") or (reply.get("type") == "error" and reply)

    def ending(self, reply: Json) -> str | None:
        return (reply.get("incomplete_details") or {}).get("reason") or reply.get("status")

    def charges(self, reply: Json) -> Charges:
        # Opening a page or finding words in it is part of a search, and has no fee of its own.
        searches = [
            each
            for each in of_type("web_search_call", reply.get("output"))
            if (each.get("action") or {}).get("type", "search") == "search"
        ]
        return Charges(
            reply.get("service_tier"),
            web_searches=len(searches),
            storage_searches=len(of_type("file_search_call", reply.get("output"))),
        )

    def read(self, reply: Json) -> Outcome:
        output = reply["output"]
        parts: list[Json] = []
        commentary: list[Json] = []
        for message in of_type("message", output):
            is_commentary = message.get("phase") == "commentary"
            (commentary if is_commentary else parts).extend(message.get("content") or ())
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
        usage = reply.get("usage") or {}
        return Outcome(
            text=joined("text", of_type("output_text", parts)),
            reasoning=joined("text", [*thoughts, *commentary]) or None,
            refusal=refusal or None,
            finish="refusal" if refusal else self.finish(reply, calls),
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
    calls = [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": as_text(call.input) or "{}",
        }
        for call in message.tool_calls
    ]
    if calls and not message.content:
        return calls
    # Only input can be given in parts, so an assistant's turn takes no cache point.
    has_parts = message.role != "assistant" and (message.images or message.cache_points)
    content = _parts(message) if has_parts else message.content
    return [{"role": message.role, "content": content}, *calls]


def _parts(message: Message) -> list[Json]:
    parts = content_parts(
        message,
        [each for each in message.images if each.is_pdf],
        lambda pdf: {"type": "input_file", "filename": pdf.name, "file_data": pdf.data_url},
        lambda text: {"type": "input_text", "text": text},
        lambda parts: parts[-1].update(CACHE_BREAKPOINT),
    )
    return parts + [
        {"type": "input_image", "image_url": each.data_url, "detail": "auto"}
        for each in message.images
        if not each.is_pdf
    ]


def _reasons(request: Request) -> bool:
    """Whether the model is known to reason. Others reject a request for encrypted reasoning."""
    return request.settings.effort is not None or bool(_REASONING_MODEL.search(request.model))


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
