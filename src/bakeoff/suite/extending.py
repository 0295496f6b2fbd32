"""The `extends` key: a suite file that is built on others."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from bakeoff.suite.document import Document, Source, read_document
from bakeoff.suite.relocation import relocated
from bakeoff.suite.textfile import UserFile, find_file
from bakeoff.support.errors import InvalidError, KeyPath, SuiteError
from bakeoff.support.validation import Name, conform

# Each file is read once for every route to it, and routes can double with each level.
_MOST_FILES = 100


def with_extended(document: Document) -> Document:
    """The document merged onto the files that it extends. Raises `SuiteError`."""
    return _with_bases(document, chain=(), files_read=[])


def _with_bases(document: Document, chain: tuple[Path, ...], files_read: list[Path]) -> Document:
    """`chain` holds the files that led to this one."""
    if document.data.get("extends") is None or document.file is None:
        return document
    chain = (*chain, document.file.path.resolve())
    try:
        names = conform(document.data["extends"], Name | list[Name])
        names = [names] if isinstance(names, str) else names
        paths = [_find_base(document.folder, name, chain, files_read) for name in names]
    except InvalidError as error:
        origin = document.origin_of(("extends",))
        raise SuiteError(*(origin.problem(message) for _, message in error.mistakes)) from None
    bases = [
        _as_base_of(document, _with_bases(read_document(path), chain, files_read)) for path in paths
    ]
    return reduce(_merged, [*bases, document])


def _find_base(folder: Path, name: str, chain: tuple[Path, ...], files_read: list[Path]) -> Path:
    path = find_file(folder, name).path.resolve()
    if path in chain:
        circle = [UserFile(each).name for each in (*chain[chain.index(path) :], path)]
        raise InvalidError(f"these files extend each other: {' -> '.join(circle)}.")
    files_read.append(path)
    if len(files_read) > _MOST_FILES:
        raise InvalidError(f"a suite may extend at most {_MOST_FILES} files in all.")
    return path


def _as_base_of(document: Document, base: Document) -> Document:
    """What `document` inherits, with its paths rewritten to start from the document's folder."""
    # Suites that shared a name would share their history, and their place in a recording.
    data = {key: value for key, value in base.data.items() if key not in ("name", "extends")}
    return replace(base, data=relocated(data, base.folder.resolve(), document.folder.resolve()))


def _merged(base: Document, own: Document) -> Document:
    """Mappings merge by key, lists append, and otherwise `own` wins."""
    sources: dict[KeyPath, Source] = {(): Source(own, ())}

    def merge(inherited: Any, value: Any, path: KeyPath) -> Any:
        if isinstance(inherited, Mapping) and isinstance(value, Mapping):
            merged = {**inherited, **value}
            for key in inherited:
                if key not in value:
                    sources[*path, key] = Source(base, (*path, key))
                elif value[key] is None:
                    del merged[key]
                else:
                    merged[key] = merge(inherited[key], value[key], (*path, key))
            return merged
        # A command is one value, though it is written as a list.
        if isinstance(inherited, list) and isinstance(value, list) and path[-1] != "command":
            items = [(base, number, item) for number, item in enumerate(inherited)]
            items += [(own, n, item) for n, item in enumerate(value) if item not in inherited]
            for place, (document, number, _) in enumerate(items):
                sources[*path, place] = Source(document, (*path, number))
            return [item for _, _, item in items]
        return value

    base_file = (base.file.path,) if base.file else ()
    return replace(
        own,
        data=merge(base.data, own.data, ()),
        sources=sources,
        problems=(*base.problems, *own.problems),
        other_files=(*base.other_files, *base_file, *own.other_files),
    )
