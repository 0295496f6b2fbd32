"""Google's generateContent."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from bakeoff.core.message import Message
from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.providers.protocols.wire import (
    Charges,
    Json,
    Wire,
    arguments_object,
    forced_tool,
    given,
    joined,
    split_system,
    stop_list,
    tool_call,
    total,
)

_BLOCKED = (
    *("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION", "ESCALATION", "MODEL_ARMOR"),
)
_MALFORMED = (
    *("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE"),
    *("UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"),
)
_VERTEX_TIERS: dict[Any, str] = {"ON_DEMAND_FLEX": "flex", "ON_DEMAND_PRIORITY": "priority"}
# Google's documented stand-in for the signature of a tool call that Gemini did not make itself.
_NO_SIGNATURE = "skip_thought_signature_validator"
_MODES: dict[Any, str] = {"auto": "AUTO", "required": "ANY", "none": "NONE"}


class Gemini(Wire):
    """Google's generateContent protocol."""

    finishes = {
        "STOP": "stop",
        "MAX_TOKENS": "length",
        "CONTINUATION": "length",
        **dict.fromkeys(_BLOCKED, "refusal"),
        **dict.fromkeys(_MALFORMED, "malformed"),
    }
    faults = {
        "OTHER": "server",
        "MISSING_THOUGHT_SIGNATURE": "bad_request",
        "PUP_LIMITED_DISABLED": "auth",  # Google has disabled the account.
    }

    def path(self, request: Request) -> str:
        action = "streamGenerateContent?alt=sse" if request.settings.stream else "generateContent"
        return f"/models/{quote(request.model.removeprefix('models/'), safe='')}:{action}"

    def headers(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

    def body(self, request: Request) -> Json:
        settings = request.settings
        system, turns = split_system(request)
        functions = [
            given(
                name=tool.name, description=tool.description, parametersJsonSchema=tool.parameters
            )
            for tool in settings.tools or ()
        ]
        return given(
            contents=[_content(message) for message in turns],
            systemInstruction=system.content and {"parts": [{"text": system.content}]},
            generationConfig=_generation(settings),
            tools=functions and [{"functionDeclarations": functions}],
            toolConfig=given(functionCallingConfig=_calling(settings)),
        )

    def ending(self, reply: Json) -> str | None:
        return "SAFETY" if _block_reason(reply) else _candidate(reply).get("finishReason")

    def charges(self, reply: Json) -> Charges:
        usage = reply.get("usageMetadata") or {}
        searches = (_candidate(reply).get("groundingMetadata") or {}).get("webSearchQueries")
        return Charges(
            usage.get("serviceTier") or _VERTEX_TIERS.get(usage.get("trafficType")),
            web_searches=len(searches or ()),
        )

    def read(self, reply: Json) -> Outcome:
        block_reason = _block_reason(reply)
        candidate = {} if block_reason else reply["candidates"][0]
        parts = _parts(reply)
        calls = tuple(
            tool_call(call["name"], call.get("args"), call.get("id"))
            for part in parts
            if (call := part.get("functionCall"))
        )
        finish = self.finish(reply, calls)
        text = joined("text", (part for part in parts if not part.get("thought")))
        if finish == "malformed" and not text:
            text = candidate.get("finishMessage") or ""  # The message quotes the broken call.
        return Outcome(
            text=text,
            reasoning=joined("text", (part for part in parts if part.get("thought"))) or None,
            refusal=block_reason and f"the prompt was blocked: {block_reason}",
            finish=finish,
            events=calls,
            as_received=parts if calls else None,
            usage=_usage(reply["usageMetadata"]) if reply.get("usageMetadata") else None,
            model=reply.get("modelVersion"),
        )

    def has_token(self, event: Json) -> bool:
        return bool(_parts(event))

    def assemble(self, events: Sequence[Json]) -> Json | None:
        reply = {key: value for event in events for key, value in event.items()}
        if _block_reason(reply):
            return reply
        last = next(
            (_candidate(event) for event in events if _candidate(event).get("finishReason")), None
        )
        content = {"role": "model", "parts": [part for event in events for part in _parts(event)]}
        return {**reply, "candidates": [{**last, "content": content}]} if last else None


class GeminiOnVertex(Gemini):
    """Google's generateContent protocol as Vertex AI serves it."""

    def path(self, request: Request) -> str:
        return f"/publishers/google{super().path(request)}"

    def headers(self, key: str) -> dict[str, str]:
        return Wire.headers(self, key)


def _block_reason(reply: Json) -> Any:
    return (reply.get("promptFeedback") or {}).get("blockReason")


def _candidate(reply: Json) -> Json:
    candidates: list[Json] = reply.get("candidates") or [{}]
    return candidates[0]


def _parts(reply: Json) -> list[Json]:
    return (_candidate(reply).get("content") or {}).get("parts") or []


def _content(message: Message) -> Json:
    if message.role == "tool":
        results = [
            given(id=call.id, name=call.name, response={"output": call.output})
            for call in message.tool_calls
        ]
        parts = [{"functionResponse": result} for result in results]
    else:
        parts = message.as_received or _own_parts(message)
    return {"role": "model" if message.role == "assistant" else "user", "parts": parts}


def _own_parts(message: Message) -> list[Json]:
    parts: list[Json] = [
        {"inlineData": {"mimeType": each.media_type, "data": each.base64}}
        for each in message.images
    ]
    if message.content or not (parts or message.tool_calls):
        parts.append({"text": message.content})
    for call in message.tool_calls:
        function = given(id=call.id, name=call.name, args=arguments_object(call))
        parts.append({"functionCall": function, "thoughtSignature": _NO_SIGNATURE})
    return parts


def _generation(settings: Settings) -> Json:
    # A number is the token budget that models before Gemini 3 take.
    effort = {
        "thinkingBudget" if isinstance(settings.effort, int) else "thinkingLevel": settings.effort
    }
    wants_json = settings.json or settings.json_schema is not None
    return given(
        temperature=settings.temperature,
        maxOutputTokens=settings.max_tokens,
        topP=settings.top_p,
        seed=settings.seed,
        stopSequences=stop_list(settings),
        thinkingConfig=given(**effort),
        responseMimeType="application/json" if wants_json else None,
        responseJsonSchema=settings.json_schema,
    )


def _calling(settings: Settings) -> Json:
    if name := forced_tool(settings):
        return {"mode": "ANY", "allowedFunctionNames": [name]}
    return given(mode=_MODES.get(settings.tool_choice))


def _usage(usage: Json) -> Usage:
    reasoning = usage.get("thoughtsTokenCount")
    return Usage(
        input_tokens=total(usage.get("promptTokenCount"), usage.get("toolUsePromptTokenCount")),
        # Gemini leaves out a count that is zero.
        output_tokens=total(usage.get("candidatesTokenCount") or 0, reasoning),
        cached_tokens=usage.get("cachedContentTokenCount"),
        reasoning_tokens=reasoning,
    )
