"""Amazon Bedrock's Converse, with a bearer key."""

import json
from typing import Any
from urllib.parse import quote

from bakeoff.core.message import Message
from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Finish, Outcome, Usage
from bakeoff.providers.protocols import anthropic
from bakeoff.providers.protocols.wire import (
    NO_PARAMETERS,
    Json,
    Wire,
    forced_tool,
    given,
    joined,
    split_system,
    stop_list,
    tool_call,
    total,
)
from bakeoff.support.values import as_text, plain

_FINISHES: dict[Any, Finish] = {
    **anthropic.FINISHES,
    "guardrail_intervened": "refusal",
    "content_filtered": "refusal",
}


class Bedrock(Wire):
    cannot_carry = ("seed", "stream")  # its stream is a binary format

    def path(self, request: Request) -> str:
        return f"/model/{quote(request.model, safe='')}/converse"

    def body(self, request: Request) -> Json:
        settings = request.settings
        system, turns = split_system(request, ask_for_json=True)
        return given(
            messages=[_turn(message) for message in turns],
            system=system and [{"text": system}],
            inferenceConfig=given(
                maxTokens=settings.max_tokens,
                temperature=settings.temperature,
                topP=settings.top_p,
                stopSequences=stop_list(settings),
            ),
            outputConfig=given(effort=settings.effort, textFormat=_text_format(settings)),
            toolConfig=_tools(settings),
        )

    def error_in(self, reply: Json) -> Any:
        reason = reply.get("stopReason") or ""
        return reason.startswith("malformed_") and f"the model stopped with {reason}"

    def read(self, reply: Json) -> Outcome:
        blocks = reply["output"]["message"]["content"]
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
            finish=_FINISHES.get(reply.get("stopReason"), "stop"),
            events=calls,
            as_received=blocks if calls else None,
            usage=_usage(reply["usage"]) if reply.get("usage") else None,
        )


def _turn(message: Message) -> Json:
    blocks: list[Json] = [
        {
            "image": {
                "format": each.media_type.removeprefix("image/"),
                "source": {"bytes": each.base64},
            }
        }
        for each in message.images
    ]
    if message.role == "tool":
        blocks += [
            {"toolResult": {"toolUseId": call.id, "content": [{"text": as_text(call.output)}]}}
            for call in message.tool_calls
        ]
    else:
        blocks += message.as_received or [{"text": message.content}]
    return {"role": "assistant" if message.role == "assistant" else "user", "content": blocks}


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


def _usage(usage: Json) -> Usage:
    read, written = usage.get("cacheReadInputTokens"), usage.get("cacheWriteInputTokens")
    return Usage(
        total(usage.get("inputTokens"), read, written), usage.get("outputTokens"), read, written
    )
