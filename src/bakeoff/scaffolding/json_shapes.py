"""A declared type as JSON Schema, with the same leniency as `support.validation.conform`."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from typing import Any

from msgspec import inspect as types

Schema = dict[str, Any]

_TEMPLATE = {"type": "string", "pattern": r"\{[{%#]"}


def describe(annotation: Any, *, templated: bool = False) -> Schema:
    """Return a type's schema. With `templated`, a template may stand for any value in it."""
    return _describe(types.type_info(annotation), templated)


def either(*choices: Schema) -> Schema:
    return {"anyOf": [each for choice in choices for each in _alternatives(choice)]}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def map_of(value: Schema) -> Schema:
    """Return the schema of a mapping whose keys the user chooses."""
    return {"type": "object", "additionalProperties": value}


def mapping(properties: Schema, required: list[str]) -> Schema:
    needs = {"required": required} if required else {}
    return {"type": "object", "properties": properties, **needs, "additionalProperties": False}


def refined(struct: type, **properties: Schema) -> Schema:
    """Return a struct's schema, with `properties` for the keys that it types as `Any`."""
    schema = describe(struct)
    for key, shape in properties.items():
        schema["properties"][key] = with_description(
            shape, schema["properties"][key].get("description")
        )
    return schema


def with_description(schema: Schema, text: str | None) -> Schema:
    """Add the description that an editor shows beside a key."""
    return {"description": " ".join(text.split()), **schema} if text else schema


def _alternatives(schema: Schema) -> list[Schema]:
    return list(schema["anyOf"]) if schema.keys() == {"anyOf"} else [schema]


def _describe(shape: types.Type, templated: bool) -> Schema:
    schema = _untemplated(shape, templated)
    takes_text = isinstance(shape, types.AnyType | types.StrType | types.NoneType | types.UnionType)
    return either(schema, _TEMPLATE) if templated and not takes_text else schema


def _untemplated(shape: types.Type, templated: bool) -> Schema:
    match shape:
        case types.AnyType():
            return {}
        case types.NoneType():
            return {"type": "null"}
        case types.BoolType():
            return {"type": "boolean"}
        case types.StrType():  # Where text is wanted, `007` and `true` are text.
            return _given(type=["string", "number", "boolean"], minLength=shape.min_length)
        case types.IntType() | types.FloatType():
            return _given(
                type="integer" if isinstance(shape, types.IntType) else "number",
                minimum=shape.ge,
                exclusiveMinimum=shape.gt,
                maximum=shape.le,
            )
        case types.LiteralType():
            return {"enum": list(shape.values)}
        case types.UnionType():
            return either(*(_describe(each, templated) for each in shape.types))
        case types.ListType():
            items = list_of(_describe(shape.item_type, templated))
            return _given(**items, minItems=shape.min_length)
        case types.DictType():
            return map_of(_describe(shape.value_type, templated))
        case types.StructType():
            docstrings = _field_docstrings(shape.cls)
            properties = {
                field.encode_name: with_description(
                    _describe(field.type, templated), docstrings.get(field.name)
                )
                for field in shape.fields
            }
            return mapping(properties, [each.encode_name for each in shape.fields if each.required])
    raise TypeError(f"a suite cannot hold {shape}")


def _given(**keywords: Any) -> Schema:
    return {key: value for key, value in keywords.items() if value is not None}


@cache
def _field_docstrings(struct: type) -> dict[str, str]:
    """Read the docstrings of a struct's fields from the source, since Python keeps none."""
    docstrings = {}
    for each in reversed(struct.__mro__):
        if each.__module__.startswith("bakeoff."):
            for pair in pairwise(_class_bodies(inspect.getmodule(each))[each.__name__]):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        docstrings[name] = text
    return docstrings


@cache
def _class_bodies(module: Any) -> dict[str, list[ast.stmt]]:
    statements = ast.parse(inspect.getsource(module)).body
    return {each.name: each.body for each in statements if isinstance(each, ast.ClassDef)}
