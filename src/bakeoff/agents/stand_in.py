"""Plays the model for an agent, from a script, in Anthropic's protocol or OpenAI's."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from aiohttp import web

from bakeoff.agents.options import Turn
from bakeoff.support.values import as_text, plain

Json = dict[str, Any]

_FINAL_TURN = Turn("Done.")


class StandIn:
    """A scripted model.

    It works out the turn from the conversation that it is sent, so a retry gets the same reply.
    """

    def __init__(self, script: Sequence[Turn], most_requests: int | None = None) -> None:
        self._script, self._most_requests = script, most_requests
        self.usage = {"input_tokens": 0, "output_tokens": 0}
        self.requests: list[Json] = []

    async def answer(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        """Reply to one request with the script's next turn, as a stream of events."""
        protocol = {"messages": _anthropic, "responses": _openai}.get(request.path.split("/")[-1])
        if protocol is None or not body:
            return web.json_response({"error": {"message": "not served here"}}, status=404)
        if len(self.requests) == self._most_requests:
            return web.json_response({"error": {"message": "that is enough"}}, status=400)
        self.requests.append(sent := json.loads(body))
        events = protocol(self._turn(sent), sent, len(self.requests), self.usage)
        stream = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
        return web.Response(text=stream, content_type="text/event-stream")

    def _turn(self, sent: Json) -> Turn:
        history = sent.get("messages") or sent.get("input") or []
        prompt = "\n".join(text for each in history for text in _prompts(each))
        condition = next(
            (each.when for each in self._script if each.when and each.when in prompt), None
        )
        turns = [each for each in self._script if each.when == condition]
        taken = sum(is_reply for is_reply, _ in groupby(history, _is_reply))
        return turns[taken] if taken < len(turns) else _FINAL_TURN


def _is_reply(item: Json) -> bool:
    return item.get("role") == "assistant" or item.get("type", "").endswith("_call")


def _prompts(item: Json) -> Iterator[str]:
    if item.get("role") == "user" or item.get("type") == "agent_message":
        content = item.get("content") or []
        for block in [{"text": content}] if isinstance(content, str) else content:
            yield block.get("text") or block.get("encrypted_content") or ""


def _anthropic(turn: Turn, sent: Json, serial: int, usage: Json) -> Iterator[Json]:
    blocks: list[tuple[Json, Json]] = []
    if turn.text or not turn.tool:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text}))
    if turn.tool:
        call = {"type": "tool_use", "id": f"toolu_{serial}", "name": turn.tool, "input": {}}
        blocks.append(
            (call, {"type": "input_json_delta", "partial_json": as_text(turn.input or {})})
        )
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": message | {"model": sent["model"], "usage": usage}}
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": "tool_use" if turn.tool else "end_turn"}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _openai(turn: Turn, sent: Json, serial: int, usage: Json) -> Iterator[Json]:
    items: list[Json] = []
    if turn.text or not turn.tool:
        content = [{"type": "output_text", "text": turn.text}]
        items.append({"type": "message", "role": "assistant", "content": content})
    if turn.tool:
        items.append({"call_id": f"call_{serial}", **_call(turn.tool, plain(turn.input), sent)})
    response = {"id": f"resp_{serial}", "usage": usage | {"total_tokens": sum(usage.values())}}
    yield {"type": "response.created", "response": response}
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    yield {"type": "response.completed", "response": response}


def _call(tool: str, given: Any, sent: Json) -> Json:
    """A tool call in OpenAI's form.

    `Bash` stands for whichever shell tool this model has, so one script serves both agents.
    """
    offered = [sent, *(item for item in sent["input"] if "tools" in item)]
    namespaces = {
        each.get("name"): group.get("name") if group is not each else None
        for holder in offered
        for group in holder.get("tools") or ()
        for each in group.get("tools", [group])
    }
    if tool == "Bash" and isinstance(given, dict):
        tool, given = "exec_command", {"cmd": given.get("command")}
        if tool not in namespaces:
            tool, given = "exec", f"text(await tools.exec_command({json.dumps(given)}))"
    call = {"name": tool} | ({"namespace": namespaces[tool]} if namespaces.get(tool) else {})
    if isinstance(given, str):
        return call | {"type": "custom_tool_call", "input": given}
    return call | {"type": "function_call", "arguments": json.dumps(given or {})}
