"""The JSON Schema in an assertion's `value`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bakeoff.importers.parts import UnsupportedError
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support.errors import InvalidError, SuiteError
from bakeoff.support.values import plain

_DRAFT = "http://json-schema.org/draft-07/schema#"
_CHECKED_ONLY_BY_PROMPTFOO = (
    *("byte", "iso-date-time", "iso-time", "json-pointer"),
    *("json-pointer-uri-fragment", "relative-json-pointer", "uri-reference", "uri-template"),
)


def read_schema(value: Any) -> dict[str, Any]:
    """An object or its YAML text, as a standard schema that means what promptfoo takes it to."""
    try:
        schema = plain(read_data(UserFile(Path()), value) if isinstance(value, str) else value)
    except SuiteError as error:
        raise InvalidError(error.problems[0].message, "value") from None
    if not isinstance(schema := schema or {}, dict):
        raise InvalidError("must be a JSON Schema, such as `{type: object}`.", "value")
    for each in _objects(schema):
        if each.get("format") in _CHECKED_ONLY_BY_PROMPTFOO:
            raise UnsupportedError(f"the format `{each['format']}` is not supported.", "value")
        if each.get("format") in ("int32", "int64"):
            most = 2 ** (int(each["format"][3:]) - 1)
            each |= {"multipleOf": 1, "minimum": -most, "maximum": most - 1} | each
        if each.get("nullable") is True and isinstance(each.get("type"), str):
            each["type"] = [each["type"], "null"]
    # Only these two mean something else in later drafts.
    if any("dependencies" in o or isinstance(o.get("items"), list) for o in _objects(schema)):
        return {"$schema": _DRAFT, **schema}
    return schema


def _objects(data: Any) -> Iterator[dict[str, Any]]:
    if isinstance(data, dict):
        yield data
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _objects(item)
