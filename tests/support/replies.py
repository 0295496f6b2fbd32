"""Small replies in each wire protocol, written for these tests from the vendors' SDK types."""

from support.stand_in import Reply

PROTOCOLS = ["openai-chat", "openai-responses", "anthropic", "gemini", "cohere", "bedrock"]
NORMAL_ENDINGS = {
    "openai-chat": "stop",
    "openai-responses": "completed",
    "anthropic": "end_turn",
    "gemini": "STOP",
    "cohere": "COMPLETE",
    "bedrock": "end_turn",
}


def reply_body(protocol, text, ending="normal", tokens=(1000, 100), model="served", **usage):
    """A reply that says `text`. `usage` is added to its counts under the vendor's own names."""
    ending = NORMAL_ENDINGS[protocol] if ending == "normal" else ending
    sent, written = tokens
    if protocol == "openai-chat":
        message = {"role": "assistant", "content": text}
        counts = {"prompt_tokens": sent, "completion_tokens": written}
        return {
            "id": "c",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": ending}],
            "usage": {**counts, "total_tokens": sent + written, **usage},
        }
    if protocol == "openai-responses":
        is_status = ending in (None, "completed", "queued", "failed")
        return {
            "model": model,
            "status": ending if is_status else "incomplete",
            "incomplete_details": None if is_status else {"reason": ending},
            "output": [{"type": "message", "content": [{"type": "output_text", "text": text}]}],
            "usage": {"input_tokens": sent, "output_tokens": written, **usage},
        }
    if protocol == "anthropic":
        return {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [{"type": "text", "text": text}],
            "stop_reason": ending,
            "usage": {"input_tokens": sent, "output_tokens": written, **usage},
        }
    if protocol == "gemini":
        content = {"role": "model", "parts": [{"text": text}]}
        return {
            "modelVersion": model,
            "candidates": [{"content": content, "finishReason": ending}],
            "usageMetadata": {"promptTokenCount": sent, "candidatesTokenCount": written, **usage},
        }
    if protocol == "cohere":
        return {
            "message": {"content": [{"type": "text", "text": text}]},
            "finish_reason": ending,
            "usage": {"billed_units": {"input_tokens": sent, "output_tokens": written}},
        }
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
        "stopReason": ending,
        "usage": {"inputTokens": sent, "outputTokens": written, **usage},
    }


def reply(*arguments, **usage):
    return Reply(reply_body(*arguments, **usage))
