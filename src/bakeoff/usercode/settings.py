"""The settings that a function carries with it, described for its identity.

`partial(rag, k=3)`, `make_rag(k=3)` and `lambda q, k=k: ...` are each another arm for another `k`,
although their code is the same.
"""

import dataclasses
import dis
import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from bakeoff.support.jsondata import digest
from bakeoff.support.privacy import without_credentials

_SCALARS = (str, int, float, bool, type(None))
_CONTAINERS = (Mapping, list, tuple, set, frozenset)
_MOST_DEPTH = 20

# A container that was empty when first seen is no setting. It is state that the function fills,
# such as a log of its calls. Each is kept here by its id, so that the id is not used again.
_state: dict[int, object] = {}


def bound_arguments(function: Callable[..., Any]) -> dict[str, Any]:
    """The arguments of a `partial`, by name or position."""
    if not isinstance(function, partial):
        return {}
    given = {str(number): value for number, value in enumerate(function.args)} | function.keywords
    return {name: _setting(value) for name, value in given.items()}


def captured_values(function: Callable[..., Any]) -> dict[str, Any]:
    """The plain data that a function captured when it was made, or that its dataclass holds."""
    owner: Any = getattr(function, "__self__", function)
    values: dict[str, Any] = {}
    if _is_dataclass(owner):
        values = {
            field.name: getattr(owner, field.name, None) for field in dataclasses.fields(owner)
        }
    elif inspect.isfunction(function) and "<" in function.__qualname__:
        # The defaults of any other function are written in its file, whose code is fingerprinted.
        parameters = inspect.signature(function).parameters.values()
        values = {each.name: each.default for each in parameters if each.default is not each.empty}
        # A variable that the function itself assigns is state, such as a counter.
        steps = dis.get_instructions(function)
        assigned = {step.argval for step in steps if step.opname == "STORE_DEREF"}
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with suppress(ValueError):  # The cell is still empty.
                if name not in assigned:
                    values[name] = cell.cell_contents
    described = {
        name: _setting(value)
        for name, value in values.items()
        if isinstance(value, _SCALARS + _CONTAINERS) or _is_dataclass(value)
    }
    return {name: value for name, value in described.items() if value not in (None, [])}


def _is_dataclass(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _setting(value: Any) -> Any:
    if isinstance(value, list | dict | set) and not value:
        _state[id(value)] = value
    return [] if id(value) in _state else _described(value, _MOST_DEPTH)


def _described(value: Any, depth: int) -> Any:
    """A value as data that is the same in every process."""
    if isinstance(value, _SCALARS):
        return value
    if depth == 0:  # It may hold itself.
        return None
    if isinstance(value, Mapping):
        return {str(key): _described(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item, depth - 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((_described(item, depth - 1) for item in value), key=str)
    if isinstance(value, partial):
        return _described([value.func, value.args, value.keywords], depth - 1)
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__qualname__
    # An object is known by a digest of its `repr` and plain attributes, since they may hold a key.
    attributes = {
        name: item
        for name, item in getattr(value, "__dict__", {}).items()
        if isinstance(item, _SCALARS) and not name.startswith("_")
    }
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
    return f"{type(value).__name__} {digest(without_credentials([text, attributes]))[:12]}"
