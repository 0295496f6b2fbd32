"""Finds JSON and XML inside an answer, as leniently as promptfoo does."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.parsers import expat

from bakeoff.core.outcome import CallError
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import YamlReader
from bakeoff.support import limits
from bakeoff.support.errors import SuiteError
from bakeoff.support.jsondata import is_too_deep

_LONGEST_OBJECT = 100_000
_MOST_FALSE_STARTS = 1000
_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|(?<![a-zA-Z])'[^'\n]*'|://\S*)|//""")
_TAG = re.compile(
    r"""<!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:\]\]>|\Z)
      | <(?P<closes>/?) (?P<name>[^\W\d][\w.:-]*+)
        (?:\s (?:"[^"<]*+"|'[^'<]*+'|[^<>"'/]|/(?!>))*+ )? (?P<is_empty>/?)>""",
    re.VERBOSE | re.DOTALL,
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
        return value if isinstance(value, dict) else {}, length
    return None


class Element(NamedTuple):
    name: str
    children: list["Element"]

    def has(self, path: Sequence[str]) -> bool:
        """`path` starts with its own name. Children of one name are told apart by number."""
        namesakes = [self] if path[0] == self.name else []
        for step in path[1:]:
            if len(namesakes) > 1:
                namesakes = namesakes[int(step) : int(step) + 1] if step.isdecimal() else []
            elif namesakes:
                namesakes = [child for child in namesakes[0].children if child.name == step]
        return bool(namesakes)


def xml_elements(text: str) -> list[Element]:
    """The outermost elements whose tags balance."""
    outermost: list[Element] = []
    unclosed: list[Element] = []

    def give_up() -> None:
        outermost.extend(child for element in unclosed for child in element.children)
        unclosed.clear()

    for tag in _TAG.finditer(text):
        if tag["name"] and not tag["closes"]:
            unclosed.append(Element(tag["name"], []))
        if tag["closes"] and not (unclosed and unclosed[-1].name == tag["name"]):
            give_up()
        elif tag["closes"] or tag["is_empty"]:
            element = unclosed.pop()
            (unclosed[-1].children if unclosed else outermost).append(element)
    give_up()
    return outermost


def xml_fault(text: str) -> str | None:
    """Why it is not one well-formed document, if it is not."""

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
