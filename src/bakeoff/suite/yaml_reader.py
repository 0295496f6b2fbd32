"""YAML 1.2 that remembers lines and spellings, built on the events of libyaml's parser.

PyYAML's own loader follows YAML 1.1, where `no` is false and `12:30` is 750, and it neither
streams a list nor bounds what aliases expand to.
"""

import re
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import yaml

from bakeoff.suite.textfile import UserFile
from bakeoff.support import limits
from bakeoff.support.errors import KeyPath, Problem, SuiteError
from bakeoff.support.values import as_typed

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_NUMBERS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(r"[-+]?[0-9]{1,4000}"), int),
    (re.compile(r"0o[0-7]{1,400}|0x[0-9a-fA-F]{1,400}"), partial(int, base=0)),
    (re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"), float),
    (
        re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"),
        lambda text: float(text.replace(".", "")),
    ),
]
_ESCAPE = re.compile(r"\\\\|\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_LISTS_OF_CASES = ((), ("cases",), ("tests",), ("test_cases",))
_QUOTE_IT = "If this is text or a template, put it in quotes."


class _Anchored(NamedTuple):
    """An anchor's value, with what each alias to it adds towards the limits."""

    value: Any
    nodes: int
    characters: int
    depth: int


class Located(NamedTuple):
    """A value from a YAML file, with the lines that its parts are on."""

    value: Any
    lines: dict[KeyPath, int]
    """The line of each key and list item in `value`, and under `()` its own."""


class YamlReader:
    """Reads a YAML file, or `text` in its place.

    Mistakes that leave the rest readable go to `problems`; the others are raised.
    """

    def __init__(self, file: UserFile, problems: list[Problem], text: str | None = None) -> None:
        self._file, self._problems = file, problems
        if text is not None and file.path.suffix.lower() == ".json":
            text = _ESCAPE.sub(_joined, text)
        pieces = file.lines()
        stream = SimpleNamespace(read=lambda size: next(pieces, ""))
        self._events = yaml.parse(stream if text is None else text, _Parser)
        self._anchors: dict[str, _Anchored | None] = {}
        self._lines: dict[KeyPath, int] = {}
        self._nodes = self._characters = self._deepest = 0
        self._aliased_characters = 0
        """How much text the aliases stand for, in this case or this part of a suite."""

    def document(self) -> Located:
        """Read the file's one document."""
        documents = [self._located(event) for event in self._roots()]
        filled = [each for each in documents if each.value is not None]
        if len(filled) > 1:
            raise self._file.error(filled[1].lines[()], "a second document starts here. Keep one.")
        return filled[0] if filled else Located(None, {})

    def items(self) -> Iterator[Located]:
        """Yield the items of a top-level list, or the documents of the file, one at a time."""
        for root in self._roots():
            if isinstance(root, yaml.SequenceStartEvent):
                yield from map(self._located, self._until(yaml.SequenceEndEvent))
            else:
                yield self._located(root)

    def _roots(self) -> Iterator[Any]:
        return (e for e in self._until(yaml.StreamEndEvent) if isinstance(e, yaml.NodeEvent))

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := self._next(), end):
            yield event

    def _next(self) -> Any:
        try:
            return next(self._events)
        except yaml.MarkedYAMLError as error:
            # An unclosed quote or bracket is noticed far from where it opens.
            is_unclosed = any(word in (error.context or "") for word in ("quoted", "flow"))
            mark = error.context_mark if is_unclosed else error.problem_mark
            cause = " ".join(filter(None, [error.problem, error.context]))
            remedy = "Indent with spaces, and quote text that holds `: `, `#` or `{{`."
            if "escape" in cause:
                remedy = "Put text with backslashes, such as a pattern, in single quotes."
            raise self._file.error(
                mark.line + 1 if mark else None, f"not valid YAML: {cause}. {remedy}"
            ) from None
        except yaml.YAMLError as error:
            raise self._file.error(None, f"not valid YAML: {str(error).splitlines()[0]}.") from None

    def _located(self, event: Any) -> Located:
        self._lines, self._nodes = {(): _line(event)}, 0
        self._aliased_characters = 0
        return Located(self._node(event, ()), self._lines)

    def _report(self, event: Any, message: str) -> None:
        self._problems.append(Problem(message, self._file.name, _line(event)))

    def _count(self, event: Any, nodes: int, depth: int) -> None:
        self._nodes += nodes
        self._deepest = max(self._deepest, depth)
        if depth > limits.NESTING:
            raise self._file.error(_line(event), f"{limits.TOO_DEEP}.")
        if self._nodes > limits.YAML_NODES:
            message = f"over the limit of {limits.YAML_NODES:,} YAML nodes, counting aliases."
            raise self._file.error(_line(event), message)

    def _node(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, path)
        if not event.anchor:
            return self._fresh(event, path)
        self._anchors[event.anchor] = None
        nodes, characters, deepest = self._nodes, self._characters, self._deepest
        self._deepest = 0
        value = self._fresh(event, path)
        self._anchors[event.anchor] = _Anchored(
            value, self._nodes - nodes, self._characters - characters, self._deepest - len(path)
        )
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, path: KeyPath) -> Any:
        if anchored := self._anchors.get(event.anchor):
            self._count(event, anchored.nodes, len(path) + anchored.depth)
            self._characters += anchored.characters
            self._aliased_characters += anchored.characters
            if self._aliased_characters > limits.TEXT_SIZE:
                what = limits.too_large("the text that these aliases stand for")
                raise self._file.error(_line(event), f"{what}.")
            return anchored.value
        if event.anchor in self._anchors:
            self._report(event, f"the alias *{event.anchor} refers to itself. Remove it.")
        else:
            self._report(event, f"the alias *{event.anchor} has no anchor above it. {_QUOTE_IT}")
        return ""

    def _fresh(self, event: Any, path: KeyPath) -> Any:
        self._count(event, 1, len(path))
        if event.tag and event.tag != "!" and not event.tag.startswith("tag:yaml.org,2002:"):
            self._report(event, f"YAML reads `{event.tag}` as a tag. {_QUOTE_IT}")
        if isinstance(event, yaml.ScalarEvent):
            self._characters += len(event.value)
            is_text = event.style or (event.tag or "").endswith(("!", ":str"))
            return event.value if is_text else read_scalar(event.value)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(path)
        items: list[Any] = []
        for item in self._until(yaml.SequenceEndEvent):
            self._lines[place := (*path, len(items))] = _line(item)
            if path in _LISTS_OF_CASES:  # The limit is on each case, and many may share one text.
                self._aliased_characters = 0
            items.append(self._node(item, place))
        return items

    def _mapping(self, path: KeyPath) -> Any:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_event in self._until(yaml.MappingEndEvent):
            key = self._node(key_event, (*path, ""))
            if isinstance(key, dict | list):
                self._report(key_event, "YAML reads `{{` as a mapping. Put the template in quotes.")
                for event in self._until(yaml.MappingEndEvent):
                    self._node(event, (*path, ""))
                # This stands in for the template, so that no second error follows.
                return "{{ 1 }}"
            key = str(getattr(key_event, "value", key))
            if key in mapping:
                first = self._lines[(*path, key)]
                self._report(
                    key_event, f"`{key}` is also given on line {first}. Rename or remove one."
                )
            self._lines[(*path, key)] = _line(key_event)
            value = self._node(self._next(), (*path, key))
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(source, dict) for source in sources):
                for source in sources:
                    merged = source | merged
            else:
                mapping[key] = value
        return merged | mapping


def read_data(file: UserFile, text: str | None = None) -> Any:
    """Read all of a small YAML or JSON file, or raise `SuiteError`."""
    problems: list[Problem] = []
    value = YamlReader(file, problems, text).document().value
    if problems:
        raise SuiteError(*problems)
    return value


def _joined(escape: re.Match[str]) -> str:
    """JSON escapes an emoji as two halves, which libyaml refuses."""
    if not escape[1]:
        return escape[0]
    return f"\\U{ord(bytes.fromhex(escape[1] + escape[2]).decode('utf-16-be')):08x}"


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def read_scalar(text: str) -> Any:
    """Return what unquoted `text` means in YAML 1.2: null, a boolean, a number or itself."""
    if text in ("", "~", "null", "Null", "NULL"):
        return None
    if text in ("true", "True", "TRUE", "false", "False", "FALSE"):
        return as_typed(text.lower() == "true", text)
    if text[0] in "+-.0123456789":
        for pattern, read in _NUMBERS:
            if pattern.fullmatch(text):
                return as_typed(read(text), text)
    return text
