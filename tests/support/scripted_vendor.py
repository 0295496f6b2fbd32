"""A weather model that speaks Chat, Responses and Messages, streamed or not, for captured apps.

Asked about a town's number, it calls the first tool with that number as `town`. Given the tool's
result, it repeats it. A call reads 100 tokens more than the town's number, and writes 10, so an
attempt's usage shows whose calls it was given. Ids are random, as a vendor's are.
"""

import json
import os
import re
from secrets import token_hex

from support.stand_in import Reply

PRICE = {"input": 0, "output": 1000}
"""A cent for each call."""
JSON, STREAM = {"content-type": "application/json"}, {"content-type": "text/event-stream"}


def serve_as_vendors(server):
    """Make `server` the address of both vendors, with a key for each."""
    server.answer = answer
    os.environ |= {
        "OPENAI_BASE_URL": server.url,
        "ANTHROPIC_BASE_URL": server.origin,
        "OPENAI_API_KEY": "sk-openai-test-0123",
        "ANTHROPIC_API_KEY": "sk-anthropic-test-0123",
    }


def forget_vendors():
    for vendor in ("OPENAI", "ANTHROPIC"):
        del os.environ[f"{vendor}_API_KEY"], os.environ[f"{vendor}_BASE_URL"]


def towns(count):
    return [
        {"id": f"t{n}", "town": str(n), "question": f"Weather in town {n}?"} for n in range(count)
    ]


def answer(request):
    body, text = request.body, request.raw.decode()
    town = re.search(r"town (\d+)", text)[1]
    result = re.search(r"rain in \d+", text)
    tools = body.get("tools") or []
    tool = tools[0].get("function", tools[0])["name"] if tools and not result else None
    said = json.dumps({"town": town}) if tool else f"Expect {result[0] if result else 'sun'}."
    write = {"completions": _chat, "responses": _responses, "messages": _messages}
    whole, stream = write[request.path.partition("?")[0].rpartition("/")[2]](
        body, tool, said, 100 + int(town)
    )
    if not body.get("stream"):
        return Reply(whole, headers=JSON)
    return Reply(chunks=[each.encode() for each in stream], headers=STREAM)


def _named(events):
    return [f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events]


def _chat(body, tool, said, read):
    common = {"id": token_hex(8), "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": read + 10}
    call = {"id": token_hex(8), "type": "function", "function": {"name": tool, "arguments": said}}
    message = {"role": "assistant", "content": None if tool else said}
    finish = "tool_calls" if tool else "stop"
    if tool:
        message["tool_calls"] = [{"index": 0, **call} if body.get("stream") else call]
    parts = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
    ]
    if body.get("stream_options", {}).get("include_usage"):
        parts.append({"choices": [], "usage": usage})
    lines = [json.dumps({**common, "object": "chat.completion.chunk", **each}) for each in parts]
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    whole = {**common, "object": "chat.completion", "choices": choices, "usage": usage}
    return whole, [f"data: {line}\n\n" for line in [*lines, "[DONE]"]]


def _responses(body, tool, said, read):
    item = {"id": token_hex(8), "status": "completed"}
    place = {"output_index": 0, "item_id": item["id"]}
    if tool:
        item |= {"type": "function_call", "call_id": token_hex(8), "name": tool, "arguments": said}
        blank = {**item, "arguments": ""}
        deltas = [{"type": "response.function_call_arguments.delta", "delta": said, **place}]
    else:
        part = {"type": "output_text", "text": said, "annotations": []}
        item |= {"type": "message", "role": "assistant", "content": [part]}
        blank, place = {**item, "content": []}, {**place, "content_index": 0}
        deltas = [
            {"type": "response.content_part.added", "part": {**part, "text": ""}, **place},
            {"type": "response.output_text.delta", "delta": said, "logprobs": [], **place},
        ]
    usage = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": 10,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + 10,
    }
    started = {
        "id": token_hex(8),
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "status": "in_progress",
        "output": [],
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
    }
    whole = {**started, "status": "completed", "output": [item], "usage": usage}
    events = [
        {"type": "response.created", "response": started},
        {"type": "response.output_item.added", "output_index": 0, "item": blank},
        *deltas,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, _named({**each, "sequence_number": n} for n, each in enumerate(events))


def _messages(body, tool, said, read):
    if tool:
        blank = {"type": "tool_use", "id": token_hex(8), "name": tool, "input": {}}
        block = {**blank, "input": json.loads(said)}
        delta = {"type": "input_json_delta", "partial_json": said}
    else:
        blank, block = {"type": "text", "text": ""}, {"type": "text", "text": said}
        delta = {"type": "text_delta", "text": said}
    ending = {"stop_reason": "tool_use" if tool else "end_turn"}
    started = {
        "id": token_hex(8),
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [],
        "usage": {"input_tokens": read, "output_tokens": 0},
    }
    usage = {"input_tokens": read, "output_tokens": 10}
    return {**started, **ending, "content": [block], "usage": usage}, _named(
        [
            {"type": "message_start", "message": started},
            {"type": "content_block_start", "index": 0, "content_block": blank},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}},
            {"type": "message_stop"},
        ]
    )
