"""Turns a user's JSON Schema into a validator, and refuses a broken one before any call."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

import jsonschema
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from bakeoff.checks.answer import Pattern
from bakeoff.checks.schema_formats import FORMATS
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import parse_json
from bakeoff.support.values import plain
from bakeoff.support.wording import clip, quote


@lru_cache(maxsize=256)
def make_validator(schema_json: bytes, exact_multiples: bool) -> Any:
    """Return a validator that fetches nothing, or raise `InvalidError`."""
    schema = plain(parse_json(schema_json.decode()))
    if not isinstance(schema, dict):
        raise InvalidError("must be a JSON Schema, such as `{type: object}`.")
    dialect = _dialect_of(schema)
    try:
        dialect.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InvalidError(
            f"is not a JSON Schema: {clip(error.message, 200)}.", *error.path
        ) from None
    _verify_references(schema, specification_with(dialect.META_SCHEMA["$schema"]))
    # Otherwise `$ref: "#"` would lead back to the plain dialect, without our own keywords.
    schema.pop("$schema", None)
    keywords: dict[str, Any] = {"pattern": _pattern_with_time_limit}
    if exact_multiples:
        keywords["multipleOf"] = _exact_multiple_of
    extended = jsonschema.validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
    return extended(schema, registry=Registry(), format_checker=FORMATS)


def _dialect_of(schema: dict[str, Any]) -> Any:
    try:
        return jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    except (AttributeError, TypeError, ValueError):
        raise InvalidError("must be the address of a JSON Schema dialect.", "$schema") from None


def _verify_references(root: dict[str, Any], specification: Specification[Any]) -> None:
    """Follow every `$ref` that validation could meet. One inside `const` or `examples` is data."""
    waiting = [(root, Registry().resolver_with_root(specification.create_resource(root)))]
    seen: set[int] = set()
    while waiting:
        schema, resolver = waiting.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        if isinstance(reference := schema.get("$ref"), str):
            waiting.append(_follow(reference, resolver))
        try:
            waiting += [
                (part, resolver.in_subresource(specification.create_resource(part)))
                for part in specification.subresources_of(schema)
                if isinstance(part, dict)
            ]
        except (AttributeError, TypeError, ValueError):
            # `check_schema` does not look under keys of the user's own, such as `components`.
            raise InvalidError(f"holds {quote(schema)}, which is not a JSON Schema.") from None


def _follow(reference: str, resolver: Any) -> tuple[Any, Any]:
    """Return the schema that `reference` names, and the resolver for the references inside it."""
    try:
        found = resolver.lookup(reference)
    except (Unresolvable, AttributeError, TypeError, ValueError):
        # The built-in errors come from a pointer that steps into a list or a plain value.
        raise InvalidError(
            f"`$ref: {reference}` is not in the schema, and is never fetched."
        ) from None
    if not isinstance(found.contents, dict | bool):
        raise InvalidError(f"`$ref: {reference}` names {quote(found.contents)}, not a schema.")
    return found.contents, found.resolver


def _pattern_with_time_limit(
    validator: Any, source: str, instance: Any, schema: Any
) -> Iterator[Exception]:
    if isinstance(instance, str) and Pattern(source).first(instance) is None:
        yield jsonschema.ValidationError(f"{quote(instance)} does not match /{source}/")


def _exact_multiple_of(
    validator: Any, step: float, instance: Any, schema: Any
) -> Iterator[Exception]:
    if not validator.is_type(instance, "number"):
        return
    if abs(instance) == math.inf or Fraction(str(instance)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{instance} is not a multiple of {step}")
