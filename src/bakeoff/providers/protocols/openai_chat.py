"""OpenAI's Chat Completions, which nearly every server speaks."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from bakeoff.core.message import Message
from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.providers.protocols.anthropic import CACHE_CONTROL
from bakeoff.providers.protocols.schemas import is_strict_for_openai
from bakeoff.providers.protocols.wire import (
    ASK_FOR_JSON,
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

_WRITTEN = ("content", "refusal", "reasoning", "reasoning_content", "tool_calls")

CACHE_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


class OpenAIChat(Wire):
    """OpenAI's Chat Completions protocol, with the endings that other vendors have added."""

    finishes = {
        **dict.fromkeys(["stop", "eos", "eos_token", "end_turn", "stop_sequence"], "stop"),
        **dict.fromkeys(["tool_calls", "tool_call", "tool_use", "function_call"], "stop"),
        **dict.fromkeys(["length", "model_length", "max_tokens"], "length"),
        **dict.fromkeys(["content_filter", "sensitive", "refusal", "safety"], "refusal"),
        "malformed": "malformed",
    }
    faults = dict.fromkeys(
        ["error", "insufficient_system_resource", "aborted", "abort", "network_error"], "server"
    )

    def adapt(self, request: Request) -> Request:
        return mentioning_json(request)

    def path(self, request: Request) -> str:
        return "/chat/completions"

    def body(self, request: Request) -> Json:
        settings = request.settings
        forced = forced_tool(settings)
        return given(
            model=request.model,
            messages=chat_messages(request.messages, request.model),
            temperature=settings.temperature,
            max_tokens=settings.max_tokens,
            top_p=settings.top_p,
            seed=settings.seed,
            stop=settings.stop,
            reasoning_effort=settings.effort,
            response_format=_response_format(settings),
            tools=[
                {"type": "function", "function": tool.declaration()}
                for tool in settings.tools or ()
            ],
            tool_choice={"type": "function", "function": {"name": forced}}
            if forced
            else settings.tool_choice,
            stream=settings.stream or None,
            stream_options={"include_usage": True} if settings.stream else None,
        )

    def error_in(self, reply: Json) -> Any:
        return reply.get("error") or (reply.get("choices") or [{}])[0].get("error")

    def ending(self, reply: Json) -> str | None:
        choice = reply["choices"][0]
        ending = (choice.get("finish_reason") or "").lower()
        # Gemini's endings come through OpenRouter, and through Google's own Chat endpoint.
        if "malformed" in ending or "MALFORMED" in (choice.get("native_finish_reason") or ""):
            return "malformed"
        return ending.partition(":")[0] or None

    def read(self, reply: Json) -> Outcome:
        message = reply["choices"][0]["message"]
        text, thinking = _split_content(message.get("content"))
        calls = chat_tool_calls(message)
        return Outcome(
            text=text,
            reasoning=message.get("reasoning_content")
            or message.get("reasoning")
            or thinking
            or None,
            refusal=message.get("refusal") or None,
            finish="refusal" if message.get("refusal") else self.finish(reply, calls),
            events=calls,
            as_received=given(**{**message, "role": "assistant"}) if calls else None,
            usage=_usage(reply["usage"]) if reply.get("usage") else None,
            cost_usd=reported_cost(reply.get("usage") or {}),
            model=reply.get("model"),
        )

    def has_token(self, event: Json) -> bool:
        return any(delta.get(key) for delta in _deltas([event]) for key in _WRITTEN)

    def assemble(self, events: Sequence[Json]) -> Json | None:
        reply: Json = {}
        ending: Json = {}
        for event in events:
            reply |= given(
                **{**event, "usage": event.get("usage") or (event.get("x_groq") or {}).get("usage")}
            )
            for choice in event.get("choices") or ():
                if choice.get("finish_reason"):
                    ending = {key: choice[key] for key in choice if key.endswith("finish_reason")}
        if not reply.pop("done", False) and not ending:  # Perplexity, for one, sends no [DONE].
            return None
        deltas = list(_deltas(events))
        contents = [_split_content(delta.get("content")) for delta in deltas]
        message = given(
            role="assistant",
            content="".join(text for text, _ in contents),
            refusal=joined("refusal", deltas),
            reasoning=joined("reasoning", deltas) + "".join(thinking for _, thinking in contents),
            reasoning_content=joined("reasoning_content", deltas),
            reasoning_details=[
                part for delta in deltas for part in delta.get("reasoning_details") or ()
            ],
            tool_calls=join_tool_calls(
                [part for delta in deltas for part in delta.get("tool_calls") or ()]
            ),
        )
        return {**reply, "choices": [{"message": message, **ending}]}


def _deltas(events: Sequence[Json]) -> Iterator[Json]:
    return (choice.get("delta") or {} for event in events for choice in event.get("choices") or ())


def mentioning_json(request: Request) -> Request:
    """JSON mode is rejected unless a message holds the word, so add a line that does."""
    settings, messages = request.settings, request.messages
    if not settings.json or settings.json_schema is not None:
        return request
    if any("json" in each.content.lower() for each in messages):
        return request
    first, *rest = messages
    if first.role not in ("system", "developer"):
        return replace(request, messages=[Message("system", ASK_FOR_JSON), *messages])
    first = replace(first, content=f"{first.content}\n\n{ASK_FOR_JSON}")
    return replace(request, messages=[first, *rest])


def chat_messages(messages: Sequence[Message], model: str) -> list[Json]:
    written: list[Json] = []
    for message in messages:
        if message.role == "tool":
            written += [
                {"role": "tool", "tool_call_id": call.id or "", "content": as_text(call.output)}
                for call in message.tool_calls
            ]
        elif message.tool_calls:
            written.append(message.as_received or _calling_tools(message))
        elif message.images or message.cache_points:
            written.append({"role": message.role, "content": _parts(message, model)})
        else:
            written.append({"role": message.role, "content": message.content})
    return written


def _calling_tools(message: Message) -> Json:
    calls = [
        {
            "id": call.id or "",
            "type": "function",
            "function": {"name": call.name, "arguments": as_text(call.input) or "{}"},
        }
        for call in message.tool_calls
    ]
    return given(role="assistant", content=message.content, tool_calls=calls)


def _parts(message: Message, model: str) -> list[Json]:
    # OpenRouter passes Anthropic's own mark on to Claude.
    mark = {"cache_control": CACHE_CONTROL} if model.startswith("anthropic/") else CACHE_BREAKPOINT
    parts = content_parts(
        message,
        [each for each in message.images if each.is_pdf],
        lambda pdf: {"type": "file", "file": {"filename": pdf.name, "file_data": pdf.data_url}},
        lambda text: {"type": "text", "text": text},
        lambda parts: parts[-1].update(mark),
    )
    return parts + [
        {"type": "image_url", "image_url": {"url": each.data_url}}
        for each in message.images
        if not each.is_pdf
    ]


def chat_tool_calls(message: Json) -> tuple[Any, ...]:
    return tuple(
        tool_call(call["function"]["name"], call["function"].get("arguments"), call.get("id"))
        for call in message.get("tool_calls") or ()
    )


def join_tool_calls(pieces: Sequence[Json]) -> list[Json]:
    """A stream gives a call's id and name once, and its arguments bit by bit."""
    calls = []
    for parts in _pieces_by_call(pieces):
        functions = [part.get("function") or {} for part in parts]
        name = next((each["name"] for each in functions if each.get("name")), "")
        function = {"name": name, "arguments": joined("arguments", functions)}
        calls.append({"id": parts[0].get("id") or "", "type": "function", "function": function})
    return calls


def _pieces_by_call(pieces: Sequence[Json]) -> list[list[Json]]:
    """Some servers give every call the index 0, or none, so a name with a new id starts one too."""
    calls: list[list[Json]] = []
    latest: dict[Any, list[Json]] = {}
    for piece in pieces:
        call_id, name = piece.get("id") or None, (piece.get("function") or {}).get("name")
        place = piece.get("index", call_id)
        parts = calls[-1] if calls and place is None and not name else latest.get(place)
        if parts is None or (name and call_id and parts[0].get("id") not in (None, "", call_id)):
            calls.append(parts := [])
            latest[place] = parts
        parts.append(piece)
    return calls


def _response_format(settings: Settings) -> Json | None:
    if settings.json_schema is not None:
        return {"type": "json_schema", "json_schema": named_schema(settings.json_schema)}
    return {"type": "json_object"} if settings.json else None


def named_schema(schema: Json) -> Json:
    return {"name": "answer", "schema": schema, "strict": is_strict_for_openai(schema)}


def _split_content(content: Any) -> tuple[str, str]:
    """Return the answer and the reasoning. Mistral sends both as a list of parts."""
    if not isinstance(content, list):
        return content or "", ""
    thoughts = (_split_content(part["thinking"])[0] for part in of_type("thinking", content))
    return joined("text", of_type("text", content)), "".join(thoughts)


def reported_cost(usage: Json) -> float | None:
    """Return what OpenRouter or xAI says that it charged."""
    if (ticks := usage.get("cost_in_usd_ticks")) is not None:
        return float(ticks) / 1e10
    if not isinstance(cost := usage.get("cost"), int | float) or cost < 0:
        return None
    # With the user's own vendor key, `cost` is only the router's fee.
    upstream = usage.get("is_byok") and (usage.get("cost_details") or {}).get(
        "upstream_inference_cost"
    )
    return float(cost) + float(upstream or 0)


def _usage(usage: Json) -> Usage:
    sent, written = usage.get("prompt_tokens"), usage.get("completion_tokens")
    input_details = usage.get("prompt_tokens_details") or {}
    reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    if sent is not None and written is not None:
        # Some vendors count reasoning in the total alone.
        if (hidden := (usage.get("total_tokens") or 0) - sent - written) > 0:
            written, reasoning = written + hidden, reasoning or hidden
        reasoning = reasoning and min(reasoning, written)
    return Usage(
        input_tokens=sent,
        output_tokens=written,
        cached_tokens=input_details.get("cached_tokens", usage.get("prompt_cache_hit_tokens")),
        cache_write_tokens=input_details.get("cache_write_tokens"),
        reasoning_tokens=reasoning,
    )
