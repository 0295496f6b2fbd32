"""Reading other people's JSON, and writing our own."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import msgspec

from bakeoff.support import limits
from bakeoff.support.errors import InvalidError, KeyPath
from bakeoff.support.values import Spelled, as_typed, plain


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def spelled_float(text: str) -> Any:
    return as_typed(float(text), text)


_quick_decoder = msgspec.json.Decoder(float_hook=spelled_float)
_standard_decoder = json.JSONDecoder(parse_float=spelled_float, parse_constant=_refuse_constant)


def _decode(text: str) -> Any:
    try:
        return _quick_decoder.decode(text)
    except (ValueError, TypeError):
        # Only the standard library takes a subclass of `str` or half a surrogate pair, and only it
        # names a mistake's line.
        return _standard_decoder.decode(text)


def parse_json(text: str, decode: Callable[[str], Any] = _decode) -> Any:
    """Strict JSON within the nesting limit. Anything else is a `ValueError`."""
    try:
        value = decode(text)
    except RecursionError:
        raise ValueError(limits.TOO_DEEP) from None
    if text.count("[") + text.count("{") > limits.NESTING and is_too_deep(value):
        raise ValueError(limits.TOO_DEEP)
    return value


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        parents = {id(each): each for each in level if isinstance(each, dict | list)}.values()
        if not parents:
            return False
        level = [x for each in parents for x in (each.values() if isinstance(each, dict) else each)]
    return True


def _stand_in(value: object) -> Any:
    """What to write for a value that JSON has no form for."""
    if isinstance(value, Spelled):
        return plain(value)
    if callable(value):
        return getattr(value, "__qualname__", type(value).__qualname__)
    return str(value)


_encoder = msgspec.json.Encoder(enc_hook=_stand_in)
_sorted_encoder = msgspec.json.Encoder(enc_hook=_stand_in, order="deterministic")


def to_builtins(value: Any, *, sort: bool = False) -> Any:
    order = "deterministic" if sort else None
    return msgspec.to_builtins(value, enc_hook=_stand_in, str_keys=True, order=order)  # type: ignore[arg-type]


def encode(value: Any, *, sort: bool = False) -> bytes:
    try:
        return (_sorted_encoder if sort else _encoder).encode(value)
    except UnicodeEncodeError:
        # It holds half a surrogate pair, as from a reply cut inside an emoji.
        text = json.dumps(to_builtins(value, sort=sort), ensure_ascii=False)
        return _encoder.encode(json.loads(well_formed(text)))
    except TypeError:
        if not sort:
            raise
        # Only keys that are text can be sorted, and those of a `logit_bias` may be numbers.
        return _sorted_encoder.encode(msgspec.json.decode(encode(value)))


def well_formed(text: str) -> str:
    """The text with a replacement character for each one that UTF-8 cannot hold."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def digest(value: Any) -> str:
    """A fingerprint that ignores the order of a mapping's keys."""
    return hashlib.sha256(encode(value, sort=True)).hexdigest()


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """`under` with the values of `over`. Where both have an object, those are merged in turn."""
    both = [key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)]
    return {**under, **over, **{key: merged(under[key], over[key]) for key in both}}


_STEP = re.compile(r"\[(-?\d{1,9})\]|(?:^|\.)([^.\[\]]+)")


def parse_path(text: str) -> KeyPath:
    """`items[0].sku` as `("items", 0, "sku")`. A leading `$.` is allowed."""
    bare = re.sub(r"^\$(?=[.\[])", "", text)
    if not bare or _STEP.sub("", bare):
        raise InvalidError(f"`{text}` is not a path. Write it like `items[0].sku`.")
    return tuple(int(index) if index else key for index, key in _STEP.findall(bare))


def show_path(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def pick(value: Any, path: KeyPath) -> Any:
    """The value at `path`, or a `LookupError`."""
    for step in path:
        if isinstance(value, list) and (isinstance(step, int) or step.isdecimal()):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value[step]
        else:
            raise LookupError(step)
    return value
