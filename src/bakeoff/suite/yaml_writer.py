"""Writes a suite as a person would, so that the reader gives back the same values."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from bakeoff.suite.yaml_reader import read_scalar
from bakeoff.support.values import Spelled

_WIDTH = 100
_SHORT = 72


class _Section(dict[str, Any]):
    """A top-level mapping, which gets a line for each key so that another is easily added."""


class _Dumper(yaml.SafeDumper):
    """PyYAML's writer, with indented lists, no aliases, and short collections on one line."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def text(self, text: str) -> yaml.Node:
        style = None
        # YAML has three more line ends, which only quotes can keep as they are.
        if "\n" in text.rstrip("\n") and not re.search("[\x85\u2028\u2029]", text):
            style = "|"
        elif not text.isprintable() or read_scalar(text) is not text:
            style = '"'  # PyYAML follows YAML 1.1, and would leave `1e3` bare.
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def spelled(self, value: Any) -> yaml.Node:
        """Write a number without quotes and as it was typed, to keep its meaning and its text."""
        tag = self.resolve(yaml.ScalarNode, value.text, (True, False))  # type: ignore[no-untyped-call]
        return self.represent_scalar(tag, value.text)

    def collection(self, data: list[Any] | dict[str, Any]) -> yaml.Node:
        is_short = len(shown := repr(data)) <= _SHORT and "\\n" not in shown
        if isinstance(data, list):
            is_flat = not any(isinstance(item, dict) for item in data)
            return self.represent_sequence("tag:yaml.org,2002:seq", data, is_short and is_flat)
        is_inline = is_short and len(data) > 1 and not isinstance(data, _Section)
        return self.represent_mapping("tag:yaml.org,2002:map", data, is_inline)


_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_multi_representer(Spelled, _Dumper.spelled)
_Dumper.add_multi_representer(list, _Dumper.collection)
_Dumper.add_multi_representer(dict, _Dumper.collection)
_Dumper.add_representer(list, _Dumper.collection)
_Dumper.add_representer(dict, _Dumper.collection)


def write_yaml(suite: Mapping[str, Any]) -> str:
    """Return a suite's text, with an empty line around each key that takes several lines."""
    parts = [
        _dump({key: _Section(value) if isinstance(value, dict) else value})
        for key, value in suite.items()
    ]
    text = ""
    for before, part in zip(["", *parts], parts, strict=False):
        is_apart = before and (before.count("\n") > 1 or part.count("\n") > 1)
        # After a block of text that keeps its line ends, an empty line would be one more.
        text += "\n" + part if is_apart and not before.endswith("\n...\n") else part
        text = text.removesuffix("...\n") if part.endswith("\n...\n") else text
    return text


def _dump(data: dict[str, Any]) -> str:
    return yaml.dump(data, None, _Dumper, allow_unicode=True, sort_keys=False, width=10**6)


def comment(lines: Iterable[str]) -> str:
    """Return `lines` as YAML comments, wrapped to the width of the file."""
    return "".join(
        textwrap.fill(line, _WIDTH, initial_indent="# ", subsequent_indent="#   ") + "\n"
        for line in lines
    )
