"""Finds the function that `file.py:function` names."""

import importlib
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from bakeoff.suite.textfile import UserFile, find_file
from bakeoff.support.errors import InvalidError, describe, suggest
from bakeoff.support.wording import quote


class CodeLoader:
    """Loads the user's Python files, afresh for each plan, so that a notebook sees its edits."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._modules: dict[Path, ModuleType] = {}

    def function(self, reference: Any, *, is_trusted: bool = True) -> Callable[..., Any]:
        """An untrusted reference came from a case file, and must stay in the suite's folder."""
        found: Callable[..., Any] = self.find(reference, is_trusted=is_trusted)
        if not callable(found):
            raise InvalidError(
                f"must name a function as `file.py:function`, not {quote(reference)}."
            )
        return found

    def find(self, reference: Any, *, is_trusted: bool = True) -> Any:
        """What `file.py:name` names. Anything but text is taken to be the thing itself."""
        if not isinstance(reference, str):
            return reference
        source, _, name = reference.rpartition(":")
        if not source or not name or "\0" in source:
            raise InvalidError(f"must be written `file.py:function`, not {quote(reference)}.")
        is_inside = (self.folder / source).resolve().is_relative_to(self.folder.resolve())
        if not is_trusted and not (is_inside and source.endswith(".py")):
            raise InvalidError("a case file may only name a .py file under the suite's folder.")
        module = self.module(source) if source.endswith(".py") else self._installed(source)
        own = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
        ]
        if not hasattr(module, name) or (name not in own and not is_trusted):
            raise InvalidError(f"{source} has no `{name}`. {suggest(name, own)}")
        return getattr(module, name)

    def _installed(self, name: str) -> ModuleType:
        _allow_imports_from(self.folder)
        try:
            return importlib.import_module(name)
        except (Exception, SystemExit) as error:
            raise InvalidError(f"cannot import `{name}`: {describe(error)}") from None

    def module(self, name: str) -> ModuleType:
        """The module in a .py file, which may import what lies beside it or the suite."""
        file = find_file(self.folder, name)
        if (path := file.path.resolve()) not in self._modules:
            _allow_imports_from(self.folder)
            _allow_imports_from(path.parent)
            self._modules[path] = _execute(UserFile(path))
        return self._modules[path]


def _allow_imports_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _execute(file: UserFile) -> ModuleType:
    name, location = file.path.stem, str(file.path)
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != location:
        name = f"bakeoff_suite_{name}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = location
    try:
        exec(compile(file.path.read_bytes(), location, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == location]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        raise file.error(line, f"cannot be imported: {describe(error)}") from None
    return module
