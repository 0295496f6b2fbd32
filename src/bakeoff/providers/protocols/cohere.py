"""Cohere's /v2/chat: Chat Completions' messages and tools, in a reply of its own."""

from collections.abc import Sequence
from typing import Any

from bakeoff.core.model import Request
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.providers.protocols.openai_chat import chat_messages, chat_tool_calls, join_tool_calls
from bakeoff.providers.protocols.wire import (
    NO_PARAMETERS,
    Json,
    Wire,
    forced_tool,
    given,
    joined,
    of_type,
    stop_list,
    without_empty_replies,
)

_CHOICES: dict[Any, str] = {"required": "REQUIRED", "none": "NONE"}


class Cohere(Wire):
    """Cohere's chat protocol."""

    cannot_carry = ("effort",)
    finishes = {
        "COMPLETE": "stop",
        "STOP_SEQUENCE": "stop",
        "MAX_TOKENS": "length",
        "TOOL_CALL": "tool_calls",
    }
    faults = {"ERROR": "server", "TIMEOUT": "server"}
    takes_pdfs = False

    def path(self, request: Request) -> str:
        return "/chat"

    def body(self, request: Request) -> Json:
        settings = request.settings
        messages = without_empty_replies(request.messages)
        wants_json = settings.json or settings.json_schema is not None
        # Cohere cannot be told which tool to call, so a forced tool is the only one offered.
        forced = forced_tool(settings)
        tools = [tool for tool in settings.tools or () if forced in (None, tool.name)]
        return given(
            model=request.model,
            messages=chat_messages(messages, request.model),
            temperature=settings.temperature,
            max_tokens=settings.max_tokens,
            p=settings.top_p,
            seed=settings.seed,
            stop_sequences=stop_list(settings),
            response_format=given(type="json_object", json_schema=settings.json_schema)
            if wants_json
            else None,
            tools=[
                {
                    "type": "function",
                    "function": {"parameters": NO_PARAMETERS, **tool.declaration()},
                }
                for tool in tools
            ],
            tool_choice=_CHOICES.get("required" if forced else settings.tool_choice),
            stream=settings.stream or None,
        )

    def ending(self, reply: Json) -> str | None:
        return reply.get("finish_reason")

    def read(self, reply: Json) -> Outcome:
        message = reply["message"]
        content, calls = message.get("content"), chat_tool_calls(message)
        billed = (reply.get("usage") or {}).get("billed_units") or {}
        counts = [
            None if (count := billed.get(key)) is None else int(count)
            for key in ("input_tokens", "output_tokens")
        ]
        return Outcome(
            text=joined("text", of_type("text", content)),
            reasoning=joined("thinking", of_type("thinking", content)) or message.get("tool_plan"),
            finish=self.finish(reply, calls),
            events=calls,
            as_received=message if calls else None,
            usage=Usage(*counts) if billed else None,
        )

    def has_token(self, event: Json) -> bool:
        return event.get("type") in ("content-delta", "tool-plan-delta", "tool-call-start")

    def assemble(self, events: Sequence[Json]) -> Json | None:
        def pieces(kind: str) -> list[Json]:
            return [event["delta"]["message"] for event in of_type(kind, events)]

        if not (ends := of_type("message-end", events)):
            return None
        content = [piece["content"] for piece in pieces("content-delta")]
        calls = [
            {**event["delta"]["message"]["tool_calls"], "index": event.get("index")}
            for event in events
            if event.get("type") in ("tool-call-start", "tool-call-delta")
        ]
        message = given(
            role="assistant",
            content=[
                {"type": kind, kind: text}
                for kind in ("thinking", "text")
                if (text := joined(kind, content))
            ],
            tool_plan=joined("tool_plan", pieces("tool-plan-delta")),
            tool_calls=join_tool_calls(calls),
        )
        return {**ends[0]["delta"], "message": message}
