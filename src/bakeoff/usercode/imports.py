"""Finds the user's own modules that a source file imports, directly or through one another."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path

from bakeoff.usercode.function import is_library

# Parsing a large app would take seconds. Prose can match too, but seldom names a loaded module.
_IMPORT = re.compile(r"(?:from +([\w.]+) +)?import +(\((?:#.*|[^)#])*|(?:\\\n|.)*)")


def imported_modules(files: Iterable[Path]) -> dict[str, Path]:
    """The file of each such module, by its name. One that Python has not loaded is not found."""
    own = (file for file in set(files) if _is_own_source(str(file)))
    unread = [(file, _module_name(file)) for file in own]
    found: dict[str, Path] = {}
    while unread:
        for name in _imported_by(*unread.pop()):
            if name not in found and _is_own_source(file := _file_of(name)):
                found[name] = Path(file)
                unread.append((found[name], name))
    return found


def _is_own_source(file: str) -> bool:
    return file.endswith(".py") and not is_library(file)


def _file_of(module: str) -> str:
    # Asking a lazy module for an attribute could import it, so its dictionary is read instead.
    return str(getattr(sys.modules.get(module), "__dict__", {}).get("__file__", ""))


def _module_name(file: Path) -> str:
    """The name under which a file was imported, from which its relative imports start."""
    ending = file.parent.name if file.stem == "__init__" else file.stem
    likely = (name for name in list(sys.modules) if name.endswith(ending))
    return next((name for name in likely if _file_of(name) == str(file)), "")


def _imported_by(file: Path, module: str) -> Iterator[str]:
    """Each name in a file's import statements that could be a module, with its parents."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    with suppress(OSError):  # It has been removed since it was run.
        for source, listed in _IMPORT.findall(file.read_text("utf-8", errors="replace")):
            with suppress(ImportError):  # A relative import leads out of its package.
                start = f"{resolve_name(source, package)}." if source else ""
                for name in re.findall(r"[\w.]+|\*", listed):
                    yield from _with_parents(start + name)


def _with_parents(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]
