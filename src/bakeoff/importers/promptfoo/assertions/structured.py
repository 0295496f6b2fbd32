"""Finds JSON and XML in an answer as leniently as promptfoo does, and reads JSON Schemas."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.parsers import expat

from bakeoff.core.outcome import CallError
from bakeoff.importers.parts import UnsupportedError
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import YamlReader, read_data
from bakeoff.support import limits
from bakeoff.support.errors import InvalidError, SuiteError
from bakeoff.support.jsondata import is_too_deep
from bakeoff.support.values import plain

_LONGEST_OBJECT = 100_000
_MOST_FALSE_STARTS = 1000
_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|(?<![a-zA-Z])'[^'\n]*'|://\S*)|//""")
_TAG = re.compile(
    r"""<!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:\]\]>|\Z)
      | <(?P<closes>/?) (?P<name>[^\W\d][\w.:-]*+)
        (?:\s (?:"[^"<]*+"|'[^'<]*+'|[^<>"'/]|/(?!>))*+ )? (?P<is_empty>/?)>""",
    re.VERBOSE | re.DOTALL,
)

_DRAFT = "http://json-schema.org/draft-07/schema#"
_CHECKED_ONLY_BY_PROMPTFOO = (
    *("byte", "iso-date-time", "iso-time", "json-pointer"),
    *("json-pointer-uri-fragment", "relative-json-pointer", "uri-reference", "uri-template"),
)


def json_objects(text: str) -> Iterator[Any]:
    """Each outermost `{...}` that reads as JSON or as YAML, even if it is cut short."""
    at = false_starts = 0
    while (start := text.find("{", at, -1)) >= 0:
        if found := _object_at_start(text[start : start + _LONGEST_OBJECT]):
            yield found[0]
        elif (false_starts := false_starts + 1) > _MOST_FALSE_STARTS:
            raise CallError(f"over the limit of {_MOST_FALSE_STARTS:,} braces that open no object")
        at = start + (found[1] if found else 1)


def _object_at_start(text: str) -> tuple[Any, int] | None:
    """The object with which a text begins, and the length that it takes up."""
    with suppress(ValueError, RecursionError):
        value, length = json.JSONDecoder().raw_decode(text)
        return None if is_too_deep(value) else (value, length)
    depth, length = 0, len(text)
    for brace in re.finditer("[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0 or depth > limits.NESTING:
            length = brace.end()
            break
    as_yaml = _COMMENT.sub(lambda match: match[1] or "#", text[:length] + "}" * depth)
    with suppress(SuiteError):
        value = YamlReader(UserFile(Path()), [], as_yaml).document().value
        return (value if isinstance(value, dict) else {}), length
    return None


class XmlElement(NamedTuple):
    """An XML element, reduced to its name and its children."""

    name: str
    children: list["XmlElement"]

    def has(self, path: Sequence[str]) -> bool:
        """Whether a path exists from this element's name on. A number picks among siblings."""
        matches = [self] if path[0] == self.name else []
        for step in path[1:]:
            if len(matches) > 1:
                matches = matches[int(step) : int(step) + 1] if step.isdecimal() else []
            elif matches:
                matches = [child for child in matches[0].children if child.name == step]
        return bool(matches)


def xml_elements(text: str) -> list[XmlElement]:
    """The outermost elements whose tags balance."""
    outermost: list[XmlElement] = []
    unclosed: list[XmlElement] = []

    def give_up() -> None:
        outermost.extend(child for element in unclosed for child in element.children)
        unclosed.clear()

    for tag in _TAG.finditer(text):
        if tag["name"] and not tag["closes"]:
            unclosed.append(XmlElement(tag["name"], []))
        if tag["closes"] and not (unclosed and unclosed[-1].name == tag["name"]):
            give_up()
        elif tag["closes"] or tag["is_empty"]:
            element = unclosed.pop()
            (unclosed[-1].children if unclosed else outermost).append(element)
    give_up()
    return outermost


def xml_fault(text: str) -> str | None:
    """Why the text is not one well-formed XML document, or `None` if it is."""

    def on_doctype(name: str, system: Any, public: Any, has_declarations: bool) -> None:
        if has_declarations:
            raise expat.ExpatError("it has a DTD of its own")

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartDoctypeDeclHandler = on_doctype
    try:
        parser.Parse(text, True)
    except (expat.ExpatError, UnicodeError) as error:
        return str(error)
    return None


def read_schema(value: Any) -> dict[str, Any]:
    """An assertion's schema, as an object or YAML text, in standard JSON Schema."""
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
            for keyword, usual in {"multipleOf": 1, "minimum": -most, "maximum": most - 1}.items():
                each.setdefault(keyword, usual)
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
