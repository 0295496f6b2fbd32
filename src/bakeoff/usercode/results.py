"""Turns what a user's function returned into an outcome."""

from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import msgspec
from msgspec.structs import replace

from bakeoff.core.outcome import CallError, Outcome, decode_outcome
from bakeoff.support.jsondata import encode, to_builtins
from bakeoff.support.values import Spelled, as_text, plain


def outcome_of(result: Any, function: str) -> Outcome:
    """Turn what a user's `function` returned (text, data or an `Outcome`) into an outcome."""
    if type(result) is str:
        return Outcome(result)
    if result is None:
        raise CallError(f"{function} returned None. Return text or an Outcome.")
    try:
        if isinstance(result, Outcome):
            return replace(decode_outcome(encode(_as_data(result))), cached=False)
        if isinstance(result, bytes | bytearray):
            raise TypeError("bytes; decode them")
        if isinstance(result, str | Decimal):
            return Outcome(result if isinstance(result, str) else str(result))
        if not isinstance(result, dict | list | tuple | Spelled):
            # This refuses a generator, say, whose repr would otherwise be scored.
            result = msgspec.to_builtins(result, enc_hook=_library_value, builtin_types=[Decimal])
        return Outcome(as_text(_as_data(result)))
    except (ValueError, TypeError, RecursionError) as error:
        raise CallError(f"{function} returned something unusable: {error}") from None


def _as_data(result: Any) -> Any:
    """Convert a result to JSON's types, so that a number of any library stays a number."""

    def convert(value: Any) -> Any:
        try:
            return _library_value(value)
        except TypeError:
            return to_builtins(value)

    return _without_decimals(
        msgspec.to_builtins(result, enc_hook=convert, builtin_types=[Decimal], str_keys=True)
    )


def _library_value(value: Any) -> Any:
    """Convert a pydantic model, or a number or array of NumPy and its like."""
    if isinstance(value, Spelled):
        return plain(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, Integral):
        return int(value)
    if hasattr(value, "tolist"):
        if isinstance(value, Real):
            return float(str(value))  # `float` alone makes 0.10000000149 of a 32-bit 0.1.
        return list(value) if getattr(value, "ndim", 0) else value.tolist()
    if isinstance(value, Real):
        return float(value)
    raise TypeError(f"a {type(value).__name__}, which is neither text nor data")


def _without_decimals(data: Any) -> Any:
    if isinstance(data, dict):
        return {str(key): _without_decimals(item) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [_without_decimals(item) for item in data]
    return float(data) if isinstance(data, Decimal) else data
