"""The JavaScript, TypeScript and Python that a config holds inline or names in files."""

import asyncio
import json
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from bakeoff.core.outcome import CallError
from bakeoff.engine.blocking import run_blocking
from bakeoff.gateway.time_limit import DEFAULT_TIMEOUT
from bakeoff.importers.parts import Part
from bakeoff.importers.promptfoo.javascript.node import MISSING, Node, ThrownError
from bakeoff.importers.promptfoo.javascript.values import to_json
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.textfile import find_file
from bakeoff.support.errors import InvalidError, describe
from bakeoff.support.jsondata import to_builtins
from bakeoff.usercode.function import UserFunction

_SCRIPT_FILE = re.compile(r"(?:file://)?(?P<file>.+\.(?:py|[cm]?[jt]s))(?::(?P<name>[\w$.]+))?")


def names_script(text: Any) -> bool:
    """Whether a value is a `file://` reference to a script."""
    return isinstance(text, str) and text.startswith("file://") and is_script_path(text)


def is_script_path(text: str) -> bool:
    """Whether a path, with or without `:function`, has a script's extension."""
    return bool(_SCRIPT_FILE.fullmatch(text))


class UserScript(ABC):
    """A function of the user's, in any language, that takes and returns JSON values."""

    files: Sequence[Path] = ()
    is_python = False

    async def __call__(self, *values: Any) -> Any:
        """Call the function. Raises `ThrownError` if it throws."""
        try:
            async with asyncio.timeout(DEFAULT_TIMEOUT):
                # The script gets a copy of the values, since it may change them.
                return await self._run(json.loads(to_json(values)))
        except TimeoutError:
            self._give_up()
            raise CallError(f"the script timed out after {DEFAULT_TIMEOUT:g} s") from None

    def now(self, *values: Any) -> Any:
        """Call the function and wait, for a script that reading the config depends on."""
        try:
            return run_blocking(lambda: self(*values))
        except CallError as error:
            raise InvalidError(str(error)) from None

    @abstractmethod
    async def _run(self, values: list[Any]) -> Any: ...

    def _give_up(self) -> None:  # noqa: B027
        """Clean up after a call that has timed out."""


class _PythonScript(UserScript):
    """A Python function, which runs in bakeoff's own interpreter."""

    is_python = True

    def __init__(self, function: Callable[..., Any], files: Sequence[Path] = ()) -> None:
        def call(values: list[Any]) -> Any:
            return function(*values)

        call.__name__ = getattr(function, "__name__", "the script")
        self._function, self.files = UserFunction(call), files

    async def _run(self, values: list[Any]) -> Any:
        try:
            result = await self._function.call({"values": values})
        except CallError as error:
            raise ThrownError(str(error)) from None
        return to_builtins(result.item() if getattr(result, "shape", None) == () else result)


class _NodeScript(UserScript):
    """A JavaScript or TypeScript function, which runs in the shared Node process."""

    def __init__(self, node: Node, script: dict[str, Any]) -> None:
        self._node, self._script = node, script
        self.files = [Path(script["file"])] if "file" in script else []

    async def _run(self, values: list[Any]) -> Any:
        return await asyncio.wrap_future(self._node.submit(self._script, values))

    def _give_up(self) -> None:
        self._node.restart()


class ScriptLoader:
    """Loads each script as the config is read, so that a broken one is known before any call."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._code, self._node = folder, CodeLoader(folder), Node()
        self._loaded: dict[str, UserScript] = {}
        self.files: set[Path] = set()
        """The script files that have been loaded."""
        self._first_javascript: Part | None = None

    def require(self) -> None:
        """Raise `InvalidError` if the config has JavaScript and this machine has no Node."""
        if self._first_javascript is not None and not self._node.program:
            file, line, _ = self._first_javascript.origin
            raise InvalidError(f"the JavaScript at {file}:{line} {MISSING}")

    def file(self, part: Part, reference: str, default: str, **provider: Any) -> UserScript:
        """Load a script file.

        `default` is the function to take from a Python file if the reference names none. `provider`
        holds the options that a JavaScript provider's class is built with.
        """
        if not (match := _SCRIPT_FILE.fullmatch(reference)):
            raise InvalidError(f"`{reference}` is neither a JavaScript nor a Python file.")
        path = find_file(self._folder, match["file"]).path
        part.state.files.append(path)
        self.files.add(path)
        if path.suffix == ".py":
            return _PythonScript(
                self._code.function(f"{match['file']}:{match['name'] or default}"), [path]
            )
        script = {"file": str(path), "name": match["name"], "provider": provider or None}
        return self._javascript(part, script)

    def transform(self, part: Part, *parameters: str, may_be_function: bool = False) -> UserScript:
        """Load a transform: a file, one JavaScript expression, or several lines that `return`."""
        code: str = part.fit(str)
        if code.startswith("file://"):
            return self.file(part, code, "get_transform")
        expression = f"return ({code.strip().rstrip(';')}\n)"
        is_expression = may_be_function or "\n" not in code.strip()
        bodies = [expression, code] if is_expression else [code]
        script = {"parameters": parameters, "bodies": bodies, "mayBeFunction": may_be_function}
        return self._javascript(part, script)

    def javascript_assertion(self, part: Part, code: str) -> UserScript:
        """Load an inline assertion. The last expression of a single line is its result."""
        code = code.rstrip()
        bodies = [code]
        if "\n" not in code and re.match(r"\s*(const|let|var)\s", code):
            # The last statement is the result. Node tells which semicolon really ends one.
            code = code.rstrip("; ")
            ends = [match.end() for match in re.finditer(";", code)]
            bodies[:0] = [f"{code[:end]};return ({code[end:]}\n)" for end in reversed(ends)]
        elif "\n" not in code:
            bodies = [f"return {code}"]
        return self._javascript(part, {"parameters": ["output", "context"], "bodies": bodies})

    def python_assertion(self, code: str) -> UserScript:
        return _inline_python(code)

    def _javascript(self, part: Part, script: dict[str, Any]) -> UserScript:
        if self._first_javascript is None:
            self._first_javascript = part
        if (key := to_json(script)) not in self._loaded:
            try:
                if self._node.program:
                    self._node.submit(script, None).result(DEFAULT_TIMEOUT)
            except (CallError, TimeoutError) as error:
                language = "TypeScript" if script.get("file", "").endswith("ts") else "JavaScript"
                raise InvalidError(f"the {language} cannot be loaded: {error}") from None
            self._loaded[key] = _NodeScript(self._node, script)
        return self._loaded[key]


@lru_cache(maxsize=1024)
def _inline_python(code: str) -> UserScript:
    body = code if "\n" in code else f"return {code}"
    scope: dict[str, Any] = {"json": json}
    try:
        exec(f"def assertion(output, context):\n{textwrap.indent(body, '    ')}", scope)
    except (SyntaxError, ValueError) as error:
        raise InvalidError(f"the Python cannot be loaded: {describe(error)}") from None
    return _PythonScript(scope["assertion"])
