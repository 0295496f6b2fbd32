"""Langfuse's traces and observations: from its API in camelCase, or exported in snake_case."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from bakeoff.importers.logs.step import LogStep, StepKind
from bakeoff.support.jsondata import parse_json

NAME = "Langfuse"

_WHOLE_APPS = ("SPAN", "AGENT", "CHAIN")


def recognises(record: Mapping[str, Any]) -> bool:
    """A record is an observation, or a trace with or without its observations."""
    fields = _by_plain_name(record)
    is_observation = {"id", "traceid", "type"} <= fields.keys()
    return is_observation or {"id", "timestamp", "input", "output"} <= fields.keys()


def read(record: Mapping[str, Any]) -> Iterator[LogStep]:
    """Yield a step for the trace or observation, and for each observation inside it."""
    fields = _by_plain_name(record)
    request, response = _unquoted(fields.get("input")), _unquoted(fields.get("output"))
    if "traceid" not in fields:
        yield LogStep(StepKind.ROOT, str(fields["id"]), request, response)
        nested = fields.get("observations")
        for observation in nested if isinstance(nested, list) else ():
            if isinstance(observation, dict):  # A list of traces gives only their ids.
                yield from read({"traceId": fields["id"], **observation})
        return
    kind, named = StepKind.OTHER, str(fields["type"]).upper()
    if named == "GENERATION":
        kind = StepKind.MODEL_CALL
    elif named in _WHOLE_APPS and not fields.get("parentobservationid"):
        kind = StepKind.ROOT
    model = fields.get("model") or fields.get("providedmodelname") or None
    has_failed = fields.get("level") == "ERROR"
    yield LogStep(kind, str(fields["traceid"]), request, response, model, has_failed)


def _by_plain_name(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "").lower(): value for key, value in record.items()}


def _unquoted(value: Any) -> Any:
    """Where an export writes every input and output as JSON, plain text is in quotes."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            return parse_json(value)
    return value
