"""A user's plain function, sync or async, whose parameters are filled by name."""

import asyncio
import inspect
import os
import re
import sysconfig
import traceback
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from bakeoff.core.case import Case
from bakeoff.core.outcome import CallError
from bakeoff.support.cells import as_annotated
from bakeoff.support.errors import InvalidError, describe
from bakeoff.support.privacy import remember_settings
from bakeoff.support.template import MissingVariablesError
from bakeoff.support.threads import in_thread
from bakeoff.support.validation import conform
from bakeoff.support.values import plain
from bakeoff.usercode import settings

_OWN_FOLDER = f"{Path(__file__).parents[1]}{os.sep}"
_LIBRARIES = (
    "<frozen",
    _OWN_FOLDER,
    *map(sysconfig.get_path, ("stdlib", "purelib")),
)
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")

# With `from __future__ import annotations`, an annotation is its name.
_CONVERTED: dict[object, type] = {
    key: kind for kind in (str, int, float, bool) for key in (kind, kind.__name__)
}


class UserFunction:
    """A function of the user's, whose parameters are filled by name from a case's values.

    `supplied` names the parameters that the caller fills instead. `bound` gives keyword arguments
    that are the same for every case. Like those of a `partial`, they win over a case's values.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        supplied: Collection[str] = (),
        bound: Mapping[str, Any] | None = None,
    ) -> None:
        self._function = function = partial(function, **plain(dict(bound))) if bound else function
        self._bound_names = set(function.keywords) if isinstance(function, partial) else set()
        self._inner = inner = inspect.unwrap(
            function.func if isinstance(function, partial) else function
        )
        self.name: str = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        code = getattr(inner, "__code__", None)
        file = code.co_filename if code else None
        self.files = [Path(file)] if file and not file.startswith(_OWN_FOLDER) else []
        """The file that defines it, unless that is unknown or one of bakeoff's own."""
        self._needs_thread = not inspect.iscoroutinefunction(function)
        bodies = (function, inner, type(inner).__call__)
        self.is_async = any(map(inspect.iscoroutinefunction, bodies))
        """Whether its body is an `async def`, even behind a plain decorator or in `__call__`."""
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):
            if self._bound_names:
                given = ", ".join(f"`{name}`" for name in sorted(self._bound_names))
                raise InvalidError(f"`{self.name}` does not take all of {given}.") from None
            raise InvalidError(f"`{self.name}` has no signature. Wrap it in a function.") from None
        if any(p.kind is p.POSITIONAL_ONLY and p.default is p.empty for p in parameters):
            raise InvalidError(f"`{self.name}` must take its parameters by name. Remove the `/`.")
        named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        self._takes_the_rest = any(p.kind is p.VAR_KEYWORD for p in parameters)
        named = [p for p in named if p.name not in self._bound_names]
        self.takes = {p.name for p in named}
        self._from_case = [p for p in named if p.name not in {"case", "ask", *supplied}]
        self.variables = frozenset(p.name for p in self._from_case)
        self.reads_whole_case = self._takes_the_rest or "case" in self.takes

    def bound_arguments(self) -> dict[str, Any]:
        """The arguments that are bound to it, described for its identity."""
        arguments = settings.bound_arguments(self._function)
        remember_settings(arguments)
        return arguments

    def captured_values(self) -> dict[str, Any]:
        """The plain data that it captured when it was made, as from `make_app(k=3)`."""
        return settings.captured_values(self._inner)

    def arguments(self, case: Case) -> dict[str, Any]:
        """What the function takes from `case`. A `str`, `int`, `float` or `bool` is converted."""
        arguments: dict[str, Any] = {}
        if self._takes_the_rest:
            arguments = {k: plain(v) for k, v in case.values.items() if k not in self._bound_names}
        missing = []
        for parameter in self._from_case:
            if parameter.name in case.values:
                arguments[parameter.name] = _convert(case.values[parameter.name], parameter)
            elif parameter.default is parameter.empty:
                missing.append(parameter.name)
        if missing:
            raise MissingVariablesError(*missing)
        if "case" in self.takes:
            arguments["case"] = case
        return arguments

    async def call(self, arguments: Mapping[str, Any]) -> Any:
        """The function's result. Whatever it raises, `sys.exit` included, is a `CallError`."""
        call = partial(self._function, **arguments)
        try:
            result = await in_thread(call) if self._needs_thread else call()
            return await result if inspect.isawaitable(result) else result
        except BaseException as error:
            task = asyncio.current_task()
            if isinstance(error, GeneratorExit) or task is None or task.cancelling():
                raise
            raise CallError(f"{self.name} raised {describe(error)}{_place(error)}") from error


def is_library(file: str) -> bool:
    """Whether a source file is Python's, bakeoff's or an installed package's, not the user's."""
    return file.startswith(_LIBRARIES) or bool(_INSTALLED.search(file))


def _place(error: BaseException) -> str:
    """The last line of the user's own code that the error passed through."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not is_library(frame.f_code.co_filename):
            return f" ({Path(frame.f_code.co_filename).name}:{line})"
    return ""


def _convert(value: Any, parameter: inspect.Parameter) -> Any:
    annotation = parameter.annotation
    kind = _CONVERTED.get(annotation) if isinstance(annotation, type | str) else None
    try:
        return conform(value, kind, from_text=True) if kind else as_annotated(value, annotation)
    except InvalidError as error:
        raise InvalidError(f"`{parameter.name}` {error}") from None
