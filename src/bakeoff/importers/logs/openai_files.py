"""OpenAI's fine-tuning files, and the input, output and error files of its Batch API."""

from collections.abc import Iterator, Mapping
from typing import Any

from bakeoff.importers.logs.messages import decoded, role_of
from bakeoff.importers.logs.step import LogStep, StepKind

NAME = "OpenAI"


def recognises(record: Mapping[str, Any]) -> bool:
    """A record is a training example, or a batch's request or result."""
    if "custom_id" in record:
        return not record.keys().isdisjoint(["body", "response", "error"])
    # With an `output` beside its messages, it is a case that was imported already.
    return "output" not in record and isinstance(decoded(record.get("messages")), list)


def read(record: Mapping[str, Any]) -> Iterator[LogStep]:
    """Yield the one step that a line holds."""
    if "custom_id" not in record:
        yield _example(decoded(record["messages"]))
    elif "body" in record:
        body = record["body"]
        is_embedding = str(record.get("url")).endswith(("embeddings", "moderations"))
        kind = StepKind.OTHER if is_embedding else StepKind.BATCH_REQUEST
        yield LogStep(kind, str(record["custom_id"]), body, model=body.get("model"))
    else:
        response = record.get("response") or {}
        body = response.get("body") or {}
        has_failed = bool(record.get("error")) or response.get("status_code") != 200
        custom_id = str(record["custom_id"])
        yield LogStep(StepKind.BATCH_RESULT, custom_id, None, body, body.get("model"), has_failed)


def _example(messages: list[Any]) -> LogStep:
    """The answer is the last reply that the model is meant to learn: one without `weight: 0`."""
    for number, message in reversed(list(enumerate(messages))):
        if role_of(message["role"]) == "assistant" and message.get("weight") not in (0, "0"):
            return LogStep(StepKind.EXAMPLE, "", messages[:number], message)
    return LogStep(StepKind.EXAMPLE, "", messages)
