"""Fits a JSON Schema to the part of the standard that each vendor's structured output takes."""

from collections.abc import Callable, Iterator
from typing import Any

from bakeoff.providers.protocols.wire import Json
from bakeoff.support.errors import InvalidError
from bakeoff.support.values import as_text

_NOT_STRICT_AT_OPENAI = {
    *("allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas"),
    *("patternProperties", "unevaluatedProperties", "propertyNames"),
    *("minProperties", "maxProperties", "unevaluatedItems", "uniqueItems"),
    *("contains", "minContains", "maxContains"),
}
_TAKEN_BY_ANTHROPIC = {
    *("type", "title", "description", "enum", "const", "default", "anyOf", "allOf"),
    *("properties", "required", "additionalProperties", "items", "pattern"),
    *("$ref", "$defs", "definitions"),
}
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")


def is_strict_for_openai(schema: Json) -> bool:
    """Whether OpenAI can enforce a schema. It rejects `strict: true` for any other."""
    for node in _nodes(schema):
        is_closed = node.get("additionalProperties") is False
        requires_all = _names(node.get("required")) == _names(node.get("properties"))
        if _is_object(node) and not (is_closed and requires_all):
            return False
        has_known_format = node.get("format") in (None, *_FORMATS)
        if not (has_known_format and _NOT_STRICT_AT_OPENAI.isdisjoint(node)):
            return False
    return True


def _names(value: Any) -> set[str]:
    """A malformed value, such as `required: true`, is left for the vendor to explain."""
    return set(map(str, value)) if isinstance(value, list | tuple | dict) else set()


def verify_for_anthropic(schema: Json) -> None:
    """Anthropic takes only closed objects, and closing one with no properties would empty it."""
    for node in _nodes(schema):
        is_closed = node.get("additionalProperties") is False
        if _is_object(node) and not is_closed and not node.get("properties"):
            raise InvalidError(
                "this vendor cannot hold a reply to an object whose keys are free. "
                "List the object's `properties`, or use `json: true` in place of a schema.",
                "json_schema",
            )


def fitted_for_anthropic(schema: Json) -> Json:
    """Close every object, and describe in words each constraint that Anthropic cannot enforce."""
    node = _with_children(schema, fitted_for_anthropic)
    if "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
    if _is_object(node):
        node["additionalProperties"] = False
    others = {key: node.pop(key) for key in list(node) if not _anthropic_takes(key, node[key])}
    if notes := [f"{key}: {as_text(value)}" for key, value in others.items() if key[0] != "$"]:
        node["description"] = f"{node.get('description', '')} ({', '.join(notes)})".strip()
    return node


def _anthropic_takes(key: str, value: Any) -> bool:
    if key == "format":
        return value in (*_FORMATS, "uri")
    return value in (0, 1) if key == "minItems" else key in _TAKEN_BY_ANTHROPIC


def _is_object(node: Json) -> bool:
    kind = node.get("type")
    return "object" in (kind if isinstance(kind, list) else [kind]) or "properties" in node


def _with_children(schema: Json, change: Callable[[Json], Any]) -> Json:
    """Copy a schema, with `change` applied to each schema directly inside it."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return [changed(each) for each in value]
        return change(value) if isinstance(value, dict) else value

    node = dict(schema)
    for key in ("properties", "$defs", "definitions"):
        if isinstance(node.get(key), dict):
            node[key] = {name: changed(child) for name, child in node[key].items()}
    for key in ("items", "prefixItems", "anyOf", "oneOf", "allOf"):
        if key in node:
            node[key] = changed(node[key])
    return node


def _nodes(schema: Json) -> Iterator[Json]:
    children: list[Json] = []
    _with_children(schema, children.append)
    yield schema
    for child in children:
        yield from _nodes(child)
