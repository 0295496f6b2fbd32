"""Opens the files that a config names, and resolves its `$ref`s."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from bakeoff.importers.parts import Part, UnsupportedError
from bakeoff.importers.promptfoo.javascript.values import SPACE
from bakeoff.suite.casefiles import read_rows
from bakeoff.suite.casefiles.row import CaseFile, Columns
from bakeoff.suite.document import Document
from bakeoff.suite.textfile import UserFile, find_file
from bakeoff.suite.yaml_reader import YamlReader, read_data
from bakeoff.support import limits
from bakeoff.support.errors import InvalidError, Problem
from bakeoff.support.jsondata import pick
from bakeoff.support.values import plain

DATA_FILES = (".yaml", ".yml", ".json")


def names_file(value: Any) -> bool:
    """Whether a value is a `file://` reference."""
    return isinstance(value, str) and value.startswith("file://")


def find_files(part: Part, reference: str, folder: Path | None = None) -> list[UserFile]:
    """The file that a path names, or all that a pattern matches."""
    folder, name = folder or part.state.folder, reference.removeprefix("file://")
    if re.match(r"\w+://", name):
        raise UnsupportedError("only files on this machine are supported. Download it.")
    names = [name]
    if re.search(r"[*?[{]", name) and not os.path.isfile(folder / name):
        found = (glob.glob(each, root_dir=folder, recursive=True) for each in _alternatives(name))  # noqa: PTH207
        names = sorted({path for paths in found for path in paths if os.path.isfile(folder / path)})
        if not names:
            raise InvalidError(f"no file matches `{name}`.")
    files = [find_file(folder, each) for each in names]
    part.state.files += [file.path for file in files]
    return files


def _alternatives(pattern: str) -> list[str]:
    """Expand braces, so that `*.{md,txt}` becomes two patterns."""
    if not (choice := re.search(r"\{([^{}]*,[^{}]*)\}", pattern)):
        return [pattern]
    before, after = pattern[: choice.start()], pattern[choice.end() :]
    return [each for word in choice[1].split(",") for each in _alternatives(before + word + after)]


def open_data(part: Part, file: UserFile) -> Part:
    """A YAML or JSON file as a part. `part` is the place that names the file."""
    problems: list[Problem] = []
    value, lines = YamlReader(file, problems, file.text()).document()
    part.report(*problems)
    return with_refs(_part_of(part, file, value, lines))


def open_rows(part: Part, source: CaseFile) -> Iterator[Part]:
    """Each row of a table or a JSONL file, as a part."""
    for row in read_rows(source):
        if isinstance(row, Problem):
            part.report(row)
        else:
            yield _part_of(part, source.file, plain(row.fields), {(): row.line})


def open_list(part: Part, file: UserFile) -> list[Part]:
    """The items of a YAML, JSON or JSONL file, as parts."""
    if file.path.suffix.lower() == ".jsonl":
        return list(open_rows(part, CaseFile(file, Columns([]))))
    return open_data(part, file).each()


def _part_of(part: Part, file: UserFile, value: Any, lines: Any) -> Part:
    return Part(value, (), Document({}, file.path.parent, file, lines), part.state)


def load_if_file(part: Part) -> Part:
    """The contents of the data file that a part names, or else the part itself."""
    if names_file(part.value) and part.value.endswith(DATA_FILES):
        with part.guard():
            return open_data(part, find_files(part, part.value)[0])
        return part.with_value(None)
    return part


def entries(part: Part) -> Iterator[Part]:
    """The items of a list, with each data file that it names replaced by that file's items."""
    for entry in part.each():
        if names_file(entry.value) and entry.value.endswith(DATA_FILES):
            with entry.guard():
                files = find_files(entry, entry.value)
                yield from [each for file in files for each in open_data(entry, file).each()]
        else:
            yield entry


def contents(part: Part, reference: str) -> Any:
    """The value in a data file, or the trimmed text of any other file."""
    file = find_files(part, reference)[0]
    if file.path.suffix in DATA_FILES:
        return open_data(part, file).value
    return file.text().strip(SPACE)


def with_refs(root: Part) -> Part:
    """The part as plain JSON values, with each `$ref` replaced by what it points to."""
    return replace(root, value=_RefResolver(root).filled(plain(root.value), ()))


class _RefResolver:
    """Replaces `$ref`s. One that leads nowhere stays, since a JSON Schema has its own."""

    def __init__(self, root: Part) -> None:
        self._root, self._nodes = root, 0
        self._files: dict[str, Any] = {"": plain(root.value)}

    def filled(self, value: Any, trail: tuple[str, ...], depth: int = 0) -> Any:
        """The value with its `$ref`s replaced. `trail` holds those being followed, for loops."""
        self._nodes += 1
        if self._nodes > limits.YAML_NODES:
            raise InvalidError(f"over the limit of {limits.YAML_NODES:,} nodes, counting `$ref`s.")
        if depth > limits.NESTING:
            raise InvalidError(f"{limits.TOO_DEEP}, counting `$ref`s.")
        if isinstance(value, list):
            return [self.filled(item, trail, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(pointer := value.get("$ref"), str):
            with suppress(LookupError):
                target, pointer = self._target(pointer, trail)
                beside = {key: item for key, item in value.items() if key != "$ref"}
                target = target | beside if isinstance(target, dict) else target
                return self.filled(target, (*trail, pointer), depth + 1)
        return {key: self.filled(item, trail, depth + 1) for key, item in value.items()}

    def _target(self, pointer: str, trail: tuple[str, ...]) -> tuple[Any, str]:
        """The value that a pointer leads to, and the pointer with its file spelled out."""
        name, _, route = pointer.removeprefix("file://").partition("#")
        if not (name or route):
            raise LookupError(pointer)
        name = name or (trail[-1].partition("#")[0] if trail else "")
        if name not in self._files:
            if not os.path.isfile(path := self._root.document.folder / name):
                raise LookupError(name)
            self._root.state.files.append(path)
            self._files[name] = plain(read_data(UserFile(path)))
        steps = (unquote(s).replace("~1", "/").replace("~0", "~") for s in route.split("/")[1:])
        if (whole := f"{name}#{route}") in trail:
            raise LookupError(whole)
        return pick(self._files[name], tuple(steps)), whole
