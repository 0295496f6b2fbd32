"""Finds the user's own modules that a source file imports, directly or through one another."""

import ast
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path

from bakeoff.usercode.function import is_library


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


def _imported_by(file: Path, module: str) -> set[str]:
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    try:
        return _imported_names(file.read_bytes(), package)
    except (OSError, SyntaxError, ValueError):  # It has been removed or edited since it was run.
        return set()


@lru_cache(maxsize=1024)  # A notebook or a test session plans many runs of the same code.
def _imported_names(source: bytes, package: str) -> set[str]:
    """Each name in the import statements that could be a module, with its parents."""
    names: set[str] = set()
    # Python gave its warnings about this code when it was imported.
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names.update(f"{module}.{alias.name}" for alias in node.names)
    return {each for name in names for each in _with_parents(name)}


def _with_parents(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]
