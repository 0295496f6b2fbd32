"""Fits what a user wrote to a declared type, and names every place where it does not fit.

msgspec describes the types. Its own conversion stops at the first mistake and cannot read `007`
as text, so the walk is ours.
"""

import math
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import PurePath
from typing import Annotated, Any, TypeVar, overload

import msgspec
from msgspec import Meta, Struct
from msgspec import inspect as types

from bakeoff.support.cells import as_list, as_mapping, read_cell
from bakeoff.support.errors import ErrorCollector, InvalidError, suggest
from bakeoff.support.values import as_text, plain
from bakeoff.support.wording import quote

Name = Annotated[str, Meta(min_length=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0)]


class FromFile(Struct, frozen=True):
    """`{file: NAME}`, written in place of a text that is too long for the suite."""

    file: Name


S = TypeVar("S", bound=Struct)

_shape_of = cache(types.type_info)
_COLLECTIONS = (types.ListType, types.DictType, types.StructType)


@overload
def conform(value: Any, annotation: type[S], *, from_text: bool = False) -> S: ...
@overload
def conform(value: Any, annotation: Any, *, from_text: bool = False) -> Any: ...
def conform(value: Any, annotation: Any, *, from_text: bool = False) -> Any:
    """Convert `value` to the type `annotation`, or raise one `InvalidError` with all its mistakes.

    `from_text` is for values out of a case, where a spreadsheet has only text to offer. Text is
    then read as the number, boolean, list or mapping that the type asks for.
    """
    # This shortcut serves most arguments, which are read for every case.
    if annotation is str and type(value) is str:
        return value
    return _fit(value, _shape_of(annotation), from_text)


def given_fields(struct: Struct) -> dict[str, Any]:
    """Return the fields that are set, under the names that a suite file uses."""
    pairs = zip(struct.__struct_encode_fields__, msgspec.structs.astuple(struct), strict=True)
    return {name: value for name, value in pairs if value is not None}


def refuse_unknown_keys(
    given: Collection[Any], known: Collection[str], mistakes: ErrorCollector
) -> None:
    """Note each key in `given` that is not `known`, with the nearest one that is."""
    for key in given:
        if key not in known:
            mistakes.add(f"unknown key. {suggest(str(key), known)}", key)


def _fit(value: Any, shape: types.Type, from_text: bool) -> Any:
    if from_text and isinstance(value, str):
        value = _read_collection(value, shape)
    match shape:
        case types.StrType():
            is_scalar = isinstance(value, str | int | float | PurePath)
            if (is_scalar or from_text) and len(text := as_text(value)) >= (shape.min_length or 0):
                return text
        case types.AnyType():
            return value
        case types.IntType() | types.FloatType():
            if (number := _number(value, shape, from_text)) is not None:
                return number
        case types.BoolType():
            if from_text and isinstance(value, str):
                value = {"true": True, "false": False}.get(value.strip().lower(), value)
            if isinstance(plain(value), bool):
                return plain(value)
        case types.LiteralType() if value in shape.values:
            return value
        case types.UnionType():
            if value is None and shape.includes_none:
                return None
            return _fit(value, _alternative(value, shape), from_text)
        case types.ListType() if isinstance(value, list | tuple):
            if len(value) >= (shape.min_length or 0):
                items = dict(enumerate(value))
                return list(_fit_each(items, shape.item_type, from_text).values())
        case types.DictType() if isinstance(value, Mapping):
            return _fit_each({as_text(k): v for k, v in value.items()}, shape.value_type, from_text)
        case types.StructType() if isinstance(value, Mapping | shape.cls):
            given = given_fields(value) if isinstance(value, Struct) else value
            return _fit_struct(given, shape, from_text)
    found = "empty" if value is None or value == "" else quote(value, 40)
    raise InvalidError(f"must be {_wanted(shape)}, not {found}.")


def _read_collection(text: str, shape: types.Type) -> Any:
    """Read the list or mapping in a cell, if `shape` has a use for one."""
    match shape:
        case types.ListType():
            return as_list(text)
        case types.DictType() | types.StructType():
            return as_mapping(text)
        case types.UnionType() if any(isinstance(each, _COLLECTIONS) for each in shape.types):
            return read_cell(text)
    return text


def _number(value: Any, shape: types.IntType | types.FloatType, from_text: bool) -> float | None:
    number = plain(value)
    try:
        if from_text and isinstance(number, str):
            number = float(number)
        if type(number) is bool or not math.isfinite(number):
            return None
    except (TypeError, ValueError, OverflowError):
        return None
    if isinstance(shape, types.IntType) and number != int(number):
        return None
    if (
        (shape.ge is not None and number < shape.ge)
        or (shape.gt is not None and number <= shape.gt)
        or (shape.le is not None and number > shape.le)
    ):
        return None
    return int(number) if isinstance(shape, types.IntType) else float(number)


def _alternative(value: Any, union: types.UnionType) -> types.Type:
    """Return the member of a union that the user was aiming at."""
    members = [each for each in union.types if not isinstance(each, types.NoneType)]
    likely: Any = types.StrType | types.LiteralType
    if isinstance(value, list | tuple):
        likely = types.ListType
    elif isinstance(value, Mapping | Struct):
        likely = types.DictType | types.StructType
    elif isinstance(value, int | float):
        likely = types.IntType | types.FloatType
    return next((each for each in members if isinstance(each, likely)), members[0])


def _fit_each(items: Mapping[Any, Any], shape: types.Type, from_text: bool) -> dict[Any, Any]:
    mistakes, fitted = ErrorCollector(), {}
    for key, item in items.items():
        with mistakes.at(key):
            fitted[key] = _fit(item, shape, from_text)
    mistakes.raise_any()
    return fitted


def _fit_struct(given: Mapping[str, Any], shape: types.StructType, from_text: bool) -> Struct:
    mistakes, fitted = ErrorCollector(), {}
    refuse_unknown_keys(given, [field.encode_name for field in shape.fields], mistakes)
    for field in shape.fields:
        if field.encode_name in given:
            with mistakes.at(field.encode_name):
                fitted[field.name] = _fit(given[field.encode_name], field.type, from_text)
        elif field.required:
            mistakes.add(f"needs `{field.encode_name}`.")
    mistakes.raise_any()
    return shape.cls(**fitted)


def _wanted(shape: types.Type) -> str:
    match shape:
        case types.IntType() | types.FloatType():
            noun = "a whole number" if isinstance(shape, types.IntType) else "a number"
            if shape.le is not None:
                return f"{noun} from {shape.ge:,} to {shape.le:,}"
            if shape.gt is not None:
                return f"{noun} above {shape.gt}"
            return noun if shape.ge is None else f"{noun} of {shape.ge} or more"
        case types.StrType():
            return "text"
        case types.BoolType():
            return "true or false"
        case types.LiteralType():
            return " or ".join(f"`{value}`" for value in shape.values)
        case types.ListType():
            return "a list of one item or more" if shape.min_length else "a list"
    return "a mapping (`key: value`)"
