"""Anthropic's Messages."""

from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import quote

from msgspec.structs import replace

from bakeoff.core.message import Image, Message
from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.providers.protocols.schemas import fitted_for_anthropic, verify_for_anthropic
from bakeoff.providers.protocols.wire import (
    NO_PARAMETERS,
    Charges,
    Json,
    Wire,
    arguments_object,
    content_parts,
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
_REQUIRED_LIMIT = 8192  # The limit is generous, because thinking counts against it.

CACHE_CONTROL = {"type": "ephemeral"}


class Anthropic(Wire):
    """Anthropic's Messages protocol."""

    cannot_carry = ("seed",)
    finishes = {
        "end_turn": "stop",
        "stop_sequence": "stop",
        "max_tokens": "length",
        "model_context_window_exceeded": "length",
        "tool_use": "tool_calls",
        "refusal": "refusal",
        "schema_enforcement_failed": "malformed",
    }

    def path(self, request: Request) -> str:
        return "/messages"

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": _VERSION, **({"x-api-key": key} if key else {})}

    def verify(self, settings: Settings) -> None:
        verify_for_anthropic(settings.json_schema or {})

    def adapt(self, request: Request) -> Request:
        if not (schema := request.settings.json_schema):
            return request
        settings = replace(request.settings, json_schema=fitted_for_anthropic(schema))
        return replace(request, settings=settings)

    def body(self, request: Request) -> Json:
        settings = request.settings
        system, turns = split_system(request, ask_for_json=True)
        schema = settings.json_schema
        return given(
            model=request.model,
            max_tokens=settings.max_tokens or _REQUIRED_LIMIT,
            system=_content(system),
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

    def ending(self, reply: Json) -> str | None:
        return reply.get("stop_reason")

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
            finish=self.finish(reply, calls),
            events=calls,
            as_received=blocks if calls else None,
            usage=_usage(reply["usage"]) if reply.get("usage") else None,
            model=reply.get("model"),
        )

    def charges(self, reply: Json) -> Charges:
        usage = reply.get("usage") or {}
        return Charges(
            usage.get("service_tier"),
            usage.get("speed"),
            (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0,
            (usage.get("server_tool_use") or {}).get("web_search_requests") or 0,
        )

    def has_token(self, event: Json) -> bool:
        return event.get("type") == "content_block_delta"

    def assemble(self, events: Sequence[Json]) -> Json | None:
        if not of_type("message_stop", events):
            return None
        reply: Json = dict(of_type("message_start", events)[0]["message"])
        for event in of_type("message_delta", events):  # Its counts replace the earlier ones.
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


class AnthropicOnVertex(Anthropic):
    """Anthropic's Messages protocol as Google's Vertex AI serves it."""

    def path(self, request: Request) -> str:
        action = "streamRawPredict" if request.settings.stream else "rawPredict"
        return f"/publishers/anthropic/models/{quote(request.model, safe='@')}:{action}"

    def headers(self, key: str) -> dict[str, str]:
        return Wire.headers(self, key)

    def body(self, request: Request) -> Json:
        body = super().body(request)
        del body["model"]
        return {"anthropic_version": "vertex-2023-10-16", **body}


def _block(start: Json, deltas: Sequence[Json]) -> Json:
    block = dict(start)
    for key in ("text", "thinking", "signature"):
        if more := joined(key, deltas):
            block[key] = (block.get(key) or "") + more
    if arguments := joined("partial_json", deltas):
        block["input"] = tool_call("", arguments, None).input
    return block


def _sendable(block: Json) -> Json:
    """A stream may end inside a tool's arguments, but only an object may be sent back for them."""
    if isinstance(arguments := block.get("input"), str):
        return {**block, "input": {"input": arguments}}
    return block


def _turn(message: Message) -> Json:
    if message.role == "tool":
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": as_text(call.output)}
            for call in message.tool_calls
        ]
        return {"role": "user", "content": results}
    received = [_sendable(block) for block in message.as_received or ()]
    return {"role": message.role, "content": received or _content(message)}


def _content(message: Message) -> str | list[Json]:
    if not (message.images or message.cache_points or message.tool_calls):
        return message.content
    blocks = content_parts(
        message,
        message.images,
        _file,
        lambda text: {"type": "text", "text": text},
        lambda blocks: blocks[-1].update(cache_control=CACHE_CONTROL),
    )
    return blocks + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_object(call)}
        for call in message.tool_calls
    ]


def _file(file: Image) -> Json:
    source = {"type": "base64", "media_type": file.media_type, "data": file.base64}
    return {"type": "document" if file.is_pdf else "image", "source": source}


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
