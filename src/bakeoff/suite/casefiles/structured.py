"""JSONL, JSON and YAML. Values keep their types."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from bakeoff.suite.casefiles.row import CaseFile, Row, Rows
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import YamlReader
from bakeoff.support import limits
from bakeoff.support.errors import Problem
from bakeoff.support.jsondata import is_too_deep, parse_json, spelled_float


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        counts = Counter(key for key, _ in pairs)
        raise ValueError(f"`{next(key for key in counts if counts[key] > 1)}` is given twice")
    return mapping


# NaN is how pandas and Python write an empty cell.
_decoder = json.JSONDecoder(
    parse_float=spelled_float,
    parse_constant=lambda name: None if name == "NaN" else spelled_float(name),
    object_pairs_hook=_without_repeats,
    strict=False,
)


def _not_json(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at').lower()}"
    return limits.TOO_DEEP if isinstance(error, RecursionError) else str(error)


def read_json_lines(source: CaseFile) -> Rows:
    """Yield the value on each line. A line that is not JSON is a problem, and reading goes on."""
    for number, line in enumerate(source.file.lines(), 1):
        if line := line.strip().removeprefix("\ufeff"):  # Files joined with `cat` have BOMs inside.
            try:
                yield Row(number, parse_json(line, _decoder.decode))
            except ValueError as error:
                message = f"{_not_json(error)}. Write one whole object on each line."
                yield Problem(message, source.file.name, number)


def read_json(source: CaseFile) -> Rows:
    """Yield the objects of a JSON list, decoding one at a time."""
    window = JsonWindow(source.file)
    in_list = window.take("[")
    while (next_character := window.peek()) not in ("", "]"):
        yield Row(window.line, window.decode())
        if in_list and window.peek() not in (",", "]", ""):
            raise source.file.error(window.line, "not valid JSON: a comma is missing before this.")
        window.take(",")
    window.take("]")
    if in_list != (next_character == "]") or window.peek():
        raise source.file.error(
            window.line, "not valid JSON: the file must hold one whole list. Is it cut short?"
        )


class JsonWindow:
    """The part of a JSON file that is being decoded, so that a long list needs little memory."""

    _CHUNK = 2**16
    _SPACE = re.compile(r"\s*")

    def __init__(self, file: UserFile, decoder: json.JSONDecoder = _decoder) -> None:
        self._file, self._decoder = file, decoder
        self._pieces: Iterator[str] = file.pieces(self._CHUNK)
        self._text, self._at = "", 0
        self.line = 1

    def _widen(self) -> bool:
        """Read as much again as is waiting, so that a large case takes few tries."""
        kept = self._text[self._at :]
        pieces, wanted = [kept], max(len(kept), self._CHUNK)
        while wanted > 0 and (piece := next(self._pieces, "")):
            pieces.append(piece)
            wanted -= len(piece)
        self._text, self._at = "".join(pieces), 0
        return len(pieces) > 1

    def _skip(self, length: int) -> None:
        self.line += self._text.count("\n", self._at, self._at + length)
        self._at += length

    def take(self, character: str) -> bool:
        """Move past `character` if it comes next, and say whether it did."""
        is_next = self.peek() == character
        if is_next:
            self._skip(1)
        return is_next

    def peek(self) -> str:
        """Return the next character that is not space, or nothing at the end of the file."""
        while True:
            space = self._SPACE.match(self._text, self._at)
            self._skip(len(space[0]) if space else 0)
            if self._at < len(self._text) or not self._widen():
                return self._text[self._at : self._at + 1]

    def decode(self) -> Any:
        """Decode the value that comes next."""
        self.peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._at, error.pos)
                may_be_cut = (
                    error.msg.startswith("Unterminated") or len(self._text) - error.pos < 16
                )
                if may_be_cut and len(self._text) - self._at > limits.TEXT_SIZE:
                    raise self._file.error(self.line, f"{limits.too_large('this case')}.") from None
                if not (may_be_cut and self._widen()):
                    remedy = "Use double quotes, and no comments or trailing commas."
                    raise self._file.error(line, f"{_not_json(error)}. {remedy}") from None
            except (ValueError, RecursionError) as error:
                raise self._file.error(self.line, f"{_not_json(error)}.") from None
        if is_too_deep(value):
            raise self._file.error(self.line, f"{limits.TOO_DEEP}.")
        self._skip(end - self._at)
        return value


def read_yaml(source: CaseFile) -> Rows:
    """Yield the items of a YAML list, or the file's documents."""
    problems: list[Problem] = []
    for value, lines in YamlReader(source.file, problems).items():
        yield from problems
        problems.clear()
        if value is not None:
            yield Row(lines[()], value)
