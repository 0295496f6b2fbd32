"""How each protocol's replies are read. They are our own, so these tests run in any clone."""

import pytest

from bakeoff import Usage

from support.helpers import on_model, only
from support.replies import PROTOCOLS, reply, reply_body
from support.stand_in import Reply, completion, events, failure

CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"a": 1}'}}
CHAT_USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 30,
    "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
    "completion_tokens_details": {"reasoning_tokens": 20},
}
RESPONSE = {
    "model": "served",
    "status": "completed",
    "output": [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "something_new"},
        {"type": "message", "content": [{"type": "output_text", "text": "Tromsø"}]},
        {"type": "function_call", "call_id": "c1", **CALL["function"]},
    ],
    "usage": {
        "input_tokens": 100,
        "output_tokens": 30,
        "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
        "output_tokens_details": {"reasoning_tokens": 20},
    },
}
ANTHROPIC_INPUT = {
    "input_tokens": 30,
    "cache_read_input_tokens": 60,
    "cache_creation_input_tokens": 10,
}
ANTHROPIC_OUTPUT = {"output_tokens": 30, "output_tokens_details": {"thinking_tokens": 20}}
GEMINI_CALL = {"functionCall": {"id": "c1", "name": "look", "args": {"a": 1}}}
GEMINI_USAGE = {"promptTokenCount": 90, "toolUsePromptTokenCount": 10, "cachedContentTokenCount": 60, "candidatesTokenCount": 10, "thoughtsTokenCount": 20}  # fmt: skip
COHERE_USAGE = {"billed_units": {"input_tokens": 100.0, "output_tokens": 30.0}, "tokens": {"input_tokens": 999}}  # fmt: skip


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": each} for each in deltas),
    ]


def candidate(*parts, **more):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **more}]}


def piece(kind, **message):
    return {"type": kind, "index": 0, "delta": {"message": message}}


# Each reasons, says "Tromsø", calls a tool, and uses 100 tokens in and 30 out.
FULL_REPLIES = {
    "openai-chat": completion("Tromsø", "tool_calls", CHAT_USAGE, reasoning_content="Hm.", tool_calls=[CALL]),
    "openai-chat stream": events(
        delta(role="assistant"), delta(reasoning="Hm."), delta(content="Trom"), delta(content="sø"),
        delta(tool_calls=[{"index": 0, "id": "c1", "function": {"name": "look", "arguments": '{"a"'}}]),
        delta("tool_calls", tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
        {"choices": [], "usage": CHAT_USAGE}, "[DONE]",
    ),
    "openai-chat parts": completion([{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Tromsø"}], "tool_calls", CHAT_USAGE, tool_calls=[CALL]),
    "openai-responses": Reply(RESPONSE),
    "openai-responses stream": events({"type": "response.output_text.delta", "delta": "Trom"}, {"type": "response.completed", "response": RESPONSE}),
    "anthropic": Reply({
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Trom"}, {"type": "text", "text": "sø"}, {"type": "tool_use", "id": "c1", "name": "look", "input": {"a": 1}}],
        "stop_reason": "tool_use", "usage": ANTHROPIC_INPUT | ANTHROPIC_OUTPUT,
    }),
    "anthropic stream": events(
        {"type": "message_start", "message": {"usage": {**ANTHROPIC_INPUT, "output_tokens": 1}}}, {"type": "ping"},
        *block(0, {"type": "thinking", "thinking": ""}, {"thinking": "Hm."}, {"signature": "S"}),
        *block(1, {"type": "text", "text": ""}, {"text": "Trom"}, {"text": "sø"}),
        *block(2, {"type": "tool_use", "id": "c1", "name": "look", "input": {}}, {"partial_json": '{"a"'}, {"partial_json": ": 1}"}),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {**ANTHROPIC_OUTPUT, "input_tokens": None}}, {"type": "message_stop"},
    ),
    "gemini": Reply({**candidate({"text": "Hm.", "thought": True}, {"text": "Tromsø"}, GEMINI_CALL, finishReason="STOP"), "usageMetadata": GEMINI_USAGE}),
    "gemini stream": events(
        {**candidate({"text": "Hm.", "thought": True}, {"text": "Trom"}), "usageMetadata": {"promptTokenCount": 1}},
        {**candidate({"text": "sø"}, GEMINI_CALL, finishReason="STOP"), "usageMetadata": GEMINI_USAGE},
    ),
    "cohere": Reply({"message": {"content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Tromsø"}], "tool_calls": [CALL]}, "finish_reason": "TOOL_CALL", "usage": COHERE_USAGE}),
    "cohere stream": events(
        piece("tool-plan-delta", tool_plan="Hm."), piece("content-delta", content={"text": "Trom"}), piece("content-delta", content={"text": "sø"}),
        piece("tool-call-start", tool_calls={"id": "c1", "function": {"name": "look", "arguments": ""}}),
        piece("tool-call-delta", tool_calls={"function": {"arguments": '{"a": 1}'}}),
        {"type": "message-end", "delta": {"finish_reason": "TOOL_CALL", "usage": COHERE_USAGE}},
    ),
    "bedrock": Reply({
        "output": {"message": {"content": [{"reasoningContent": {"reasoningText": {"text": "Hm."}}}, {"text": "Tromsø"}, {"toolUse": {"toolUseId": "c1", "name": "look", "input": {"a": 1}}}]}},
        "stopReason": "tool_use", "usage": {"inputTokens": 30, "cacheReadInputTokens": 60, "cacheWriteInputTokens": 10, "outputTokens": 30},
    }),
}  # fmt: skip
USAGES = {
    "gemini": Usage(100, 30, 60, None, 20),
    "cohere": Usage(100, 30),
    "bedrock": Usage(100, 30, 60, 10),
}


def attempt(server, protocol="openai-chat", **settings):
    return only(on_model(server, protocol=protocol, settings=settings).run().attempts)


def attempts(server, protocol, replies, **settings):
    """One attempt for each reply, whose case is told from the request."""
    server.answer = lambda request: replies[request.raw.count(b"~")]
    cases = [{"q": "?" + "~" * n} for n in range(len(replies))]
    return list(on_model(server, cases, protocol=protocol, settings=settings).run().attempts)


@pytest.mark.parametrize("name", FULL_REPLIES)
def test_text_reasoning_tool_calls_and_tokens_are_read(server, name):
    protocol, is_stream = name.split()[0], name.endswith("stream")
    server.script(FULL_REPLIES[name])
    found = attempt(server, protocol, stream=is_stream)
    assert (found.output, found.reasoning, found.finish) == ("Tromsø", "Hm.", "tool_calls")
    assert [(call.id, call.name, call.input) for call in found.events] == [("c1", "look", {"a": 1})]
    assert found.usage == USAGES.get(protocol, Usage(100, 30, 60, 10, 20))
    assert (found.first_token_ms is not None) == is_stream


@pytest.mark.parametrize(
    "pieces",
    [
        [(0, "c1", "look", '{"a"'), (1, "c2", "look", '{"a"'), (0, "", "", ":1}"), (1, "", "", ":2}")],
        [(0, "c1", "look", '{"a"'), (0, "", "", ":1}"), (0, "c2", "look", '{"a"'), (0, "", "", ":2}")],
        [(None, "c1", "look", '{"a"'), (None, "", "", ":1}"), (None, "c2", "look", '{"a":2}')],
        [(None, "c1", "look", '{"a"'), (None, "c2", "look", '{"a":2}'), (None, "c1", "", ":1}")],
        [(0, "c1", "look", '{"a"'), (0, "c1", "look", ":1}"), (1, "c2", "look", '{"a":2}')],
        [(0, "c1", "look", '{"a"'), (0, "c9", "", ":1}"), (1, "c2", "look", '{"a":2}')],
    ],
    ids=["interleaved", "one index", "no index", "ids alone", "repeated name", "an id a piece"],
)  # fmt: skip
def test_streamed_tool_calls_are_told_apart_however_a_server_numbers_them(server, pieces):
    def written(index, call_id, name, arguments):
        marks = {"index": index, "id": call_id or None}
        function = {"name": name, "arguments": arguments}
        return {key: mark for key, mark in marks.items() if mark is not None} | {"function": function}  # fmt: skip

    deltas = [delta(tool_calls=[written(*each)]) for each in pieces]
    server.script(events(*deltas, delta("tool_calls"), "[DONE]"))
    calls = [(call.id, call.name, call.input) for call in attempt(server, stream=True).events]
    assert calls == [("c1", "look", {"a": 1}), ("c2", "look", {"a": 2})]


def test_hidden_reasoning_and_reported_costs_are_counted(server):
    usages = [
        {"total_tokens": 1150},
        {"cost": 0.5},
        {"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}},
        {"cost_in_usd_ticks": 25e8},
    ]
    found = attempts(server, "openai-chat", [reply("openai-chat", "x", **each) for each in usages])
    assert (found[0].usage.output_tokens, found[0].usage.reasoning_tokens) == (150, 50)
    assert [each.cost_usd for each in found] == [None, 0.5, 2.5, 0.25]


ENDINGS = {
    "openai-chat": {"eos": "stop", "length": "length", "model_length": "length", "content_filter": "refusal", "function_call_filter: MALFORMED_FUNCTION_CALL": "malformed"},
    "openai-responses": {"max_output_tokens": "length", "content_filter": "refusal"},
    "anthropic": {"stop_sequence": "stop", "max_tokens": "length", "refusal": "refusal", "schema_enforcement_failed": "malformed"},
    "gemini": {"MAX_TOKENS": "length", "SAFETY": "refusal", "LANGUAGE": "refusal", "MALFORMED_FUNCTION_CALL": "malformed", "UNEXPECTED_TOOL_CALL": "malformed"},
    "cohere": {"STOP_SEQUENCE": "stop", "MAX_TOKENS": "length"},
    "bedrock": {"max_tokens": "length", "guardrail_intervened": "refusal", "malformed_tool_use": "malformed", "malformed_model_output": "malformed"},
}  # fmt: skip


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_models_own_endings_are_answers_after_one_call_and_a_malformed_one_fails(
    server, protocol
):
    endings = {"normal": "stop", **ENDINGS[protocol]}
    replies = [reply(protocol, "Oslo", ending) for ending in endings]
    for _ in ("live", "cached"):
        found = attempts(server, protocol, replies)
        assert [each.finish for each in found] == list(endings.values())
        assert all((each.status == "fail") == (each.finish == "malformed") for each in found)
        assert len(server.requests) == len(endings)


OTHER_ENDINGS = {
    "openai-responses": ["reasoning_deadline_exceeded", "max_messages", "steered", "queued"],
    "anthropic": ["pause_turn"],
    "gemini": ["MISSING_THOUGHT_SIGNATURE", "PUP_LIMITED_DISABLED"],
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_any_other_ending_is_an_error_that_is_billed_but_never_scored_or_cached(server, protocol):
    endings = ["something_new", *OTHER_ENDINGS.get(protocol, ())]
    replies = [reply(protocol, "Os", ending) for ending in endings]
    for runs in (1, 2):
        found = attempts(server, protocol, replies, price={"input": 1, "output": 10})
        for ending, each in zip(endings, found, strict=True):
            assert (each.status, each.spent_usd) == ("error", 0.002) and ending in each.error
        assert len(server.requests) == runs * len(endings)
    assert protocol != "gemini" or found[-1].error_kind == "auth"


def test_a_servers_own_fault_and_an_empty_reply_with_no_ending_are_retried(server):
    faults = [("Os", "insufficient_system_resource"), ("Os", "aborted"), ("", None)]
    waiting = [[reply("openai-chat", *fault), "Oslo"] for fault in faults] + [[completion("")]]
    server.answer = lambda request: waiting[int(request.prompt)].pop(0)
    found = on_model(server, [{"q": n} for n in range(4)]).run().attempts
    assert [(each.output, each.retries) for each in found] == [*[("Oslo", 1)] * 3, ("", 0)]


def test_output_that_groq_rejects_fails_with_what_the_model_wrote(server):
    broken = {"code": "tool_use_failed", "failed_generation": "<function=look{", "message": "no"}
    replies = [
        failure(400, **broken),
        failure(400, code="json_validate_failed", failed_generation="<function=look{"),
        events(delta(role="assistant"), {"error": broken}),
    ]
    found = attempts(server, "openai-chat", replies, stream=True)
    assert [(each.status, each.output) for each in found] == [("fail", "<function=look{")] * 3
    assert len(server.requests) == 3


def test_only_the_final_answer_of_a_response_is_scored(server):
    def said(phase, text):
        return {
            "type": "message",
            "phase": phase,
            "content": [{"type": "output_text", "text": text}],
        }

    output = [said("commentary", "Let me check."), said("final_answer", "Oslo")]
    server.script(Reply({**RESPONSE, "output": output}))
    found = attempt(server, "openai-responses")
    assert (found.output, found.reasoning) == ("Oslo", "Let me check.")


def test_a_policy_block_is_a_refusal_at_every_vendor_and_leaves_the_cost_known(server):
    failed = reply_body("openai-responses", "", "failed")
    replies = [
        failure(400, code="content_filter"),
        failure(400, "Your prompt was flagged.", code="invalid_prompt"),
        failure(403, metadata={"flagged_input": "tokens per day"}),
        failure(403, "Request blocked: prompt injection patterns detected"),
        failure(400, "Output blocked by content filtering policy"),
        Reply({**failed, "error": {"code": "bio_policy", "message": "no"}}),
    ]
    found = attempts(server, "openai-responses", replies, price={"input": 1, "output": 10})
    assert [(each.finish, each.error) for each in found] == [("refusal", None)] * 6
    assert [each.cost_usd for each in found] == [0] * 5 + [0.002]
    assert len(server.requests) == 6


def test_a_chat_stream_that_has_finished_needs_no_done(server):
    server.script(events(delta(content="Oslo"), {**delta("stop"), "usage": CHAT_USAGE}))
    found = attempt(server, stream=True)
    assert (found.output, found.usage.input_tokens, found.retries) == ("Oslo", 100, 0)
