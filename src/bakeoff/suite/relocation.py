"""Rewrites the paths in a suite's data, so that they hold when it is read from another folder.

Data of the wrong shape is passed over, and is reported later by the code that reads it.
"""

import glob
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bakeoff.checks.kind import kind_of
from bakeoff.checks.resources import Resource
from bakeoff.suite.sources import FileEntry
from bakeoff.support.errors import InvalidError
from bakeoff.support.system import relative_path

Rewrite = Callable[[Any], Any]

_AGENT_PATHS = ("fixture", "files", "settings", "plugin_dir", "skills", "login", "sandbox")
_LOCAL_MODEL = "local/."


def relocated(data: Mapping[str, Any], written_in: Path, read_from: Path) -> Mapping[str, Any]:
    """A copy of a suite's data whose paths start from `read_from` instead of `written_in`."""
    if written_in == read_from:
        return data
    moved: Mapping[str, Any] = _Relocation(written_in, read_from).suite(data)
    return moved


def _at_keys(value: Any, **rewrites: Rewrite) -> Any:
    """A mapping with the values of some keys rewritten."""
    if not isinstance(value, Mapping):
        return value
    return {key: rewrites[key](item) if key in rewrites else item for key, item in value.items()}


def _one_or_list(rewrite: Rewrite) -> Rewrite:
    return lambda value: list(map(rewrite, value)) if isinstance(value, list) else rewrite(value)


def _named(rewrite: Rewrite) -> Rewrite:
    """For a mapping from names to entries."""
    return lambda value: (
        {name: rewrite(entry) for name, entry in value.items()}
        if isinstance(value, Mapping)
        else value
    )


class _Relocation:
    """Knows where each part of a suite names a file. Each method rewrites one kind of part."""

    def __init__(self, written_in: Path, read_from: Path) -> None:
        self._written_in, self._read_from = written_in, read_from

    def suite(self, data: Any) -> Any:
        return _at_keys(
            data,
            cases=_one_or_list(self._cases),
            models=self._models,
            defaults=self._model,
            providers=_named(lambda entry: _at_keys(entry, python=self._function)),
            prompts=_named(self._prompt),
            arms=_named(self._arm),
            checks=_one_or_list(self._check),
            measures=_named(self._function),
            pairwise=lambda entry: _at_keys(entry, judge=self._from_file, model=self._model),
            trigger=lambda entry: _at_keys(entry, should=self._path, should_not=self._path),
            gate=lambda entry: _at_keys(entry, baseline=self._path),
            save=_one_or_list(self._path),
        )

    def _path(self, name: Any) -> Any:
        if not isinstance(name, str) or not name or name.startswith("~") or os.path.isabs(name):
            return name
        return relative_path(self._written_in / name, self._read_from).as_posix()

    def _existing(self, word: Any) -> Any:
        """A command's word, which is a path only if there is such a file."""
        if not isinstance(word, str) or not os.path.isfile(self._written_in / word):
            return word
        moved = self._path(word)
        return moved if "/" in moved else f"./{moved}"

    def _from_file(self, entry: Any) -> Any:
        return _at_keys(entry, file=self._path)

    def _function(self, reference: Any) -> Any:
        if not isinstance(reference, str):
            return reference
        source, _, name = reference.rpartition(":")
        if source and os.path.isfile(self._written_in / f"{source}.py"):
            source += ".py"
        return f"{self._path(source)}:{name}" if source.endswith(".py") else reference

    def _cases(self, entry: Any) -> Any:
        if not isinstance(entry, Mapping):
            return self._path(entry)
        # An inline case may have a value called `file`, and besides it only `id` and `tags`.
        is_case_file = entry.keys() <= set(FileEntry.__struct_fields__) and (
            entry.keys() == {"file"}
            or not entry.keys() <= {"file", "id", "tags"}
            or glob.glob(str(entry.get("file", "")), root_dir=self._written_in)  # noqa: PTH207
        )
        if is_case_file:
            return self._from_file(entry)
        return _at_keys(entry, checks=_one_or_list(self._check))

    def _models(self, entries: Any) -> Any:
        each = _named if isinstance(entries, Mapping) else _one_or_list
        return each(self._model)(entries)

    def _model(self, entry: Any) -> Any:
        if isinstance(entry, str) and entry.startswith(_LOCAL_MODEL):
            return f"local/./{self._path(entry.removeprefix('local/'))}"
        tools = _one_or_list(lambda tool: _at_keys(tool, python=self._function))
        return _at_keys(entry, model=self._model, tools=tools, sweep=self._swept_models)

    def _swept_models(self, sweep: Any) -> Any:
        return _at_keys(sweep, model=_one_or_list(self._model))

    def _prompt(self, entry: Any) -> Any:
        messages = _one_or_list(_named(self._from_file))
        if isinstance(entry, list):
            return messages(entry)
        return _at_keys(
            entry, file=self._path, system=self._from_file, messages=messages, user=self._user
        )

    def _user(self, entry: Any) -> Any:
        return _at_keys(entry, model=self._model)

    def _arm(self, entry: Any) -> Any:
        if not (isinstance(entry, Mapping) and "agent" in entry):
            command = _one_or_list(self._existing)
            return _at_keys(entry, python=self._function, command=command, user=self._user)
        rewrites = dict.fromkeys(_AGENT_PATHS, _one_or_list(self._path))
        rewrites |= {"agent": self._function, "executable": self._existing}
        swept = {key: _one_or_list(rewrite) for key, rewrite in rewrites.items()}
        return _at_keys(entry, sweep=lambda sweep: _at_keys(sweep, **swept), **rewrites)

    def _check(self, entry: Any) -> Any:
        by_resource: dict[Resource, Rewrite] = {
            Resource.JUDGES: _one_or_list(self._model),
            Resource.EMBEDDER: self._model,
            Resource.FUNCTION: self._function,
            Resource.FOLDER: self._path,
            Resource.DATA: self._data,
            Resource.PROSE: self._from_file,
            Resource.EXAMPLES: _one_or_list(self._cases),
        }
        if isinstance(entry, Mapping):
            with suppress(InvalidError):
                resources = kind_of(entry).resources.items()
                rewrites = {
                    key: by_resource[each] for key, each in resources if each in by_resource
                }
                return _at_keys(entry, **rewrites)
        return entry

    def _data(self, value: Any) -> Any:
        is_file = isinstance(value, str) and value.endswith((".json", ".yaml", ".yml"))
        return self._path(value) if is_file else value
