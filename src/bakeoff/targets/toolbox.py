"""Answers a model's tool calls, with canned results or the user's functions."""

import asyncio
import inspect
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from bakeoff.core.case import Case
from bakeoff.core.message import Event
from bakeoff.core.model import Model
from bakeoff.core.outcome import CallError
from bakeoff.gateway.time_limit import DEFAULT_TIMEOUT
from bakeoff.support.errors import ErrorCollector
from bakeoff.support.jsondata import to_builtins
from bakeoff.support.template import DataTemplate
from bakeoff.support.values import plain
from bakeoff.usercode.function import UserFunction


def _misfit(arguments: Any, schema: dict[str, Any] | None) -> str | None:
    if not schema:
        return None
    import jsonschema
    from referencing import Registry

    validator = jsonschema.Draft202012Validator(plain(schema), registry=Registry())
    with suppress(Exception):  # A schema in a vendor's own dialect is that vendor's to enforce.
        return next((error.message for error in validator.iter_errors(plain(arguments))), None)
    return None


class Toolbox:
    """The tools of one model. It is false if none of them has a way to answer a call."""

    def __init__(self, model: Model) -> None:
        self._offered = {tool.name: tool for tool in model.tools or ()}
        self._timeout = model.timeout or DEFAULT_TIMEOUT
        self.results: dict[str, DataTemplate] = {}
        self.functions: dict[str, UserFunction] = {}
        mistakes = ErrorCollector()
        for number, tool in enumerate(model.tools or ()):
            with mistakes.at("tools", number):
                if tool.python is not None:
                    self.functions[tool.name] = UserFunction(tool.python)
                elif tool.result is not None:
                    self.results[tool.name] = DataTemplate(tool.result)
        mistakes.raise_any()

    def __bool__(self) -> bool:
        return bool(self.results or self.functions)

    def answers(self, calls: Sequence[Event], *, is_dry: bool) -> bool:
        """A call of a tool that has nothing to answer with ends the turn: it is the answer."""
        able = self.results.keys() | (() if is_dry else self.functions.keys())
        return all(call.name in able or call.name not in self._offered for call in calls)

    async def answer(self, call: Event, case: Case) -> Event:
        return replace(call, output=to_builtins(await self._output(call, case)))

    async def _output(self, call: Event, case: Case) -> Any:
        """The model's own mistakes go back to it, as they would in an application."""
        if call.name not in self._offered:
            return f"Error: there is no tool called {call.name}."
        if not isinstance(call.input, dict):
            return "Error: the arguments are not a JSON object."
        if misfit := _misfit(call.input, self._offered[call.name].parameters):
            return f"Error: {misfit}."
        if call.name in self.results:
            return self.results[call.name].value(case.values)
        try:
            inspect.signature(self._offered[call.name].python).bind(**call.input)
        except TypeError as mistake:
            return f"Error: {mistake}."
        try:
            async with asyncio.timeout(self._timeout):
                return await self.functions[call.name].call(plain(call.input))
        except TimeoutError:
            error = CallError(f"tool `{call.name}` timed out after {self._timeout:g} s")
        except CallError as raised:
            error = raised
        error.source = "target"
        raise error
