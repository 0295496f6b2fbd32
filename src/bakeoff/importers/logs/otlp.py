"""OpenTelemetry's JSON, in the GenAI, OpenInference, OpenLLMetry and Langfuse conventions."""

from collections.abc import Iterator, Mapping
from typing import Any

from bakeoff.importers.logs.messages import decoded
from bakeoff.importers.logs.step import MALFORMED, LogStep, StepKind

NAME = "OpenTelemetry"

Attributes = Mapping[str, Any]

# The attributes that say what a span is, and what they say for a call to a model.
_KIND_KEYS = (
    *("openinference.span.kind", "langfuse.observation.type", "gen_ai.operation.name"),
    *("llm.request.type", "traceloop.span.kind"),
)
_MODEL_CALLS = ("llm", "generation", "chat", "completion", "text_completion", "generate_content")
_WHOLE_APPS = ("chain", "agent", "span", "workflow", "invoke_agent", "invoke_workflow")
_MODEL_KEYS = (
    *("gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
    "langfuse.observation.model.name",
)
_RAW_INPUTS = (
    "langfuse.observation.input",
    "input.value",
    "traceloop.entity.input",
    "gen_ai.prompt",
)
_RAW_OUTPUTS = (
    *("langfuse.observation.output", "output.value", "traceloop.entity.output"),
    "gen_ai.completion",
)


def recognises(record: Mapping[str, Any]) -> bool:
    """A record is an item of `resourceSpans` or `resourceLogs`."""
    return "scopeSpans" in record or "scopeLogs" in record


def read(record: Mapping[str, Any]) -> Iterator[LogStep]:
    """Yield a step for each span, and for each log record that holds a call's messages."""
    for scope in record.get("scopeSpans") or ():
        yield from map(_step, scope.get("spans") or ())
    for scope in record.get("scopeLogs") or ():
        for step in map(_step, scope.get("logRecords") or ()):
            if step.kind is StepKind.MODEL_CALL and (step.request or step.is_malformed):
                yield step


def _step(span: Mapping[str, Any]) -> LogStep:
    attributes: dict[str, Any] = {}
    # An instrumentation may be set to put the messages in an event of the span.
    for holder in (*(span.get("events") or ()), span):
        attributes |= _mapping(holder.get("attributes"))
    trace, kind = str(span.get("traceId") or ""), _kind(span, attributes)
    if kind is StepKind.OTHER:
        return LogStep(kind, trace)
    has_failed = (span.get("status") or {}).get("code") in (2, "STATUS_CODE_ERROR")
    model = _first(attributes, _MODEL_KEYS)
    try:
        return LogStep(kind, trace, _request(attributes), _response(attributes), model, has_failed)
    except MALFORMED:  # The other spans of the record can still be read.
        return LogStep(kind, trace, has_failed=has_failed, is_malformed=True)


def _kind(span: Mapping[str, Any], attributes: Attributes) -> StepKind:
    named = str(_first(attributes, _KIND_KEYS) or "").lower()
    has_messages = "gen_ai.input.messages" in attributes or "gen_ai.prompt.0.content" in attributes
    if named in _MODEL_CALLS or (has_messages and not named):
        return StepKind.MODEL_CALL
    is_outermost = not span.get("parentSpanId") or attributes.get("langfuse.internal.is_app_root")
    return StepKind.ROOT if is_outermost and named in _WHOLE_APPS else StepKind.OTHER


def _request(attributes: Attributes) -> Any:
    if messages := _whole(attributes.get("gen_ai.input.messages")):
        return {"system": attributes.get("gen_ai.system_instructions"), "messages": messages}
    return (
        _flattened_messages(attributes, "llm.input_messages.")
        or _flattened_messages(attributes, "gen_ai.prompt.")
        or _first(attributes, _RAW_INPUTS)
    )


def _response(attributes: Attributes) -> Any:
    if choices := _whole(attributes.get("gen_ai.output.messages")):
        return choices[0] if _are_alternatives(choices) else choices
    return (
        _flattened_messages(attributes, "llm.output_messages.", "assistant")
        or _flattened_messages(attributes, "gen_ai.completion.", "assistant")[:1]
        or _first(attributes, _RAW_OUTPUTS)
    )


def _whole(messages: Any) -> Any:
    """Decode a list of messages, which a limit on an attribute's length may have cut short."""
    found = decoded(messages)
    if isinstance(found, str) and found.startswith("[{"):
        raise ValueError("the messages are cut short")
    return found


def _are_alternatives(messages: Any) -> bool:
    """Whether each message is a reply of its own, as when a request asks for several."""
    return isinstance(messages, list) and all(each.get("role") == "assistant" for each in messages)


def _flattened_messages(attributes: Attributes, prefix: str, role: str = "user") -> list[Any]:
    """Rebuild the messages that are spread over keys such as `gen_ai.prompt.0.content`."""
    tree: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            # OpenInference names each list's item too: `0.message.tool_calls.0.tool_call.id`.
            steps = key.removeprefix(prefix).split(".")
            *parents, leaf = (
                s for s in steps if s not in ("message", "message_content", "tool_call")
            )
            branch = tree
            for step in parents:
                branch = branch.setdefault(step, {})
            branch[leaf] = value
    numbered = {key: fields for key, fields in tree.items() if key.isdecimal()}
    return [_with_content({"role": role, **each}) for each in _with_lists(numbered) or ()]


def _with_content(message: dict[str, Any]) -> dict[str, Any]:
    content = message.get("contents") or message.get("content") or ""
    # OpenLLMetry writes a list of content blocks as JSON text.
    match decoded(content):
        case [{"type": "text" | "image" | "image_url" | "tool_use" | "tool_result"}, *_] as blocks:
            content = blocks
    return {**message, "content": content}


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(branch) for key, branch in tree.items()}


def _first(attributes: Attributes, keys: tuple[str, ...]) -> Any:
    return next((attributes[key] for key in keys if attributes.get(key)), None)


def _mapping(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value")) for pair in pairs or ()}


def _value(typed: Any) -> Any:
    """Unwrap one of OTLP's typed values, such as `{"stringValue": "chat"}`."""
    if not typed:
        return None
    if "stringValue" in typed:
        return typed["stringValue"]
    if "arrayValue" in typed:
        return [_value(item) for item in typed["arrayValue"].get("values") or ()]
    if "kvlistValue" in typed:
        return _mapping(typed["kvlistValue"].get("values"))
    return int(typed["intValue"]) if "intValue" in typed else next(iter(typed.values()))
