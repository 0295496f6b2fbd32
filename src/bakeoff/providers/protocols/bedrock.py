"""Amazon Bedrock's Converse."""

import json
from urllib.parse import quote

from bakeoff.core.message import Image, Message
from bakeoff.core.model import Request, Settings, Tool
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.providers.protocols.anthropic import Anthropic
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
    split_system,
    stop_list,
    tool_call,
    total,
)
from bakeoff.support.values import as_text, plain


class Bedrock(Wire):
    """Amazon Bedrock's Converse protocol."""

    cannot_carry = ("seed", "stream")  # Bedrock's stream is a binary format.
    finishes = {
        **Anthropic.finishes,
        "guardrail_intervened": "refusal",
        "content_filtered": "refusal",
        "malformed_tool_use": "malformed",
        "malformed_model_output": "malformed",
    }

    def path(self, request: Request) -> str:
        return f"/model/{quote(request.model, safe='')}/converse"

    def verify(self, settings: Settings) -> None:
        Anthropic().verify(settings)

    def adapt(self, request: Request) -> Request:
        return Anthropic().adapt(request)  # Bedrock takes the same part of JSON Schema.

    def body(self, request: Request) -> Json:
        settings = request.settings
        system, turns = split_system(request, ask_for_json=True)
        return given(
            messages=[_turn(message) for message in turns],
            system=system.content and _content(system),
            inferenceConfig=given(
                maxTokens=settings.max_tokens,
                temperature=settings.temperature,
                topP=settings.top_p,
                stopSequences=stop_list(settings),
            ),
            outputConfig=given(effort=settings.effort, textFormat=_text_format(settings)),
            toolConfig=_tools(settings) or _tools_called_in(turns),
        )

    def ending(self, reply: Json) -> str | None:
        return reply.get("stopReason")

    def charges(self, reply: Json) -> Charges:
        writes = (reply.get("usage") or {}).get("cacheDetails") or ()
        return Charges(
            (reply.get("serviceTier") or {}).get("type"),
            cache_write_1h_tokens=sum(
                each["inputTokens"] for each in writes if each["ttl"] == "1h"
            ),
        )

    def read(self, reply: Json) -> Outcome:
        output = reply.get("output") if self.ending(reply) else reply["output"]
        blocks = ((output or {}).get("message") or {}).get("content") or []
        thoughts = [
            (block.get("reasoningContent") or {}).get("reasoningText") or {} for block in blocks
        ]
        calls = tuple(
            tool_call(use["name"], use.get("input"), use.get("toolUseId"))
            for block in blocks
            if (use := block.get("toolUse"))
        )
        return Outcome(
            text=joined("text", blocks),
            reasoning=joined("text", thoughts) or None,
            finish=self.finish(reply, calls),
            events=calls,
            as_received=blocks if calls else None,
            usage=_usage(reply["usage"]) if reply.get("usage") else None,
        )


def _turn(message: Message) -> Json:
    if message.role == "tool":
        blocks = [
            {"toolResult": {"toolUseId": call.id, "content": [{"text": as_text(call.output)}]}}
            for call in message.tool_calls
        ]
    else:
        blocks = message.as_received or _content(message)
    return {"role": "assistant" if message.role == "assistant" else "user", "content": blocks}


def _content(message: Message) -> list[Json]:
    blocks = content_parts(
        message,
        message.images,
        _file,
        lambda text: {"text": text},
        lambda blocks: blocks.append({"cachePoint": {"type": "default"}}),
    )
    return blocks + [
        {"toolUse": {"toolUseId": call.id, "name": call.name, "input": arguments_object(call)}}
        for call in message.tool_calls
    ]


def _file(file: Image) -> Json:
    content = {"format": file.media_type.partition("/")[2], "source": {"bytes": file.base64}}
    if file.is_pdf:  # Bedrock allows few characters in the name, and shows it to the model.
        return {"document": {"name": f"document {file.sha256[:8]}", **content}}
    return {"image": content}


def _text_format(settings: Settings) -> Json | None:
    if settings.json_schema is None:
        return None
    schema = {"name": "answer", "schema": json.dumps(plain(settings.json_schema))}
    return {"type": "json_schema", "structure": {"jsonSchema": schema}}


def _tools(settings: Settings) -> Json | None:
    if not settings.tools or settings.tool_choice == "none":
        return None
    specs = [
        given(
            name=tool.name,
            description=tool.description,
            inputSchema={"json": tool.parameters or NO_PARAMETERS},
        )
        for tool in settings.tools
    ]
    choice: Json | None = {"any": {}} if settings.tool_choice == "required" else None
    if name := forced_tool(settings):
        choice = {"tool": {"name": name}}
    return given(tools=[{"toolSpec": spec} for spec in specs], toolChoice=choice)


def _tools_called_in(turns: list[Message]) -> Json | None:
    """Bedrock rejects a conversation that holds tool calls unless some tools are declared."""
    names = dict.fromkeys(call.name for turn in turns for call in turn.tool_calls)
    return _tools(Settings(tools=[Tool(name) for name in names]))


def _usage(usage: Json) -> Usage:
    read, written = usage.get("cacheReadInputTokens"), usage.get("cacheWriteInputTokens")
    return Usage(
        total(usage.get("inputTokens"), read, written), usage.get("outputTokens"), read, written
    )
