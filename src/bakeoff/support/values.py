"""Case values: how they are kept, handed out and turned into text."""

import json
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, Self

import msgspec
from msgspec.structs import force_setattr


class Spelled:
    """A number or boolean that remembers how it was typed: `007`, `1.10`, `True`."""

    text: str
    meaning: Callable[[Any], Any]

    def spelled(self, text: str) -> Self:
        self.text = text
        return self

    def __str__(self) -> str:
        return self.text


class _SpelledInt(Spelled, int):
    """A whole number with its spelling."""

    meaning = int


class _SpelledFloat(Spelled, float):
    """A decimal number with its spelling."""

    meaning = float


class _SpelledBool(Spelled, int):
    """A boolean with its spelling. It is an `int` because `bool` cannot be subclassed."""

    meaning = bool


def as_typed(value: float, text: str) -> Any:
    """Return `value` in a form that reads as `text` wherever text is wanted."""
    if as_text(value) == text:
        return value
    kind = {int: _SpelledInt, float: _SpelledFloat, bool: _SpelledBool}[type(value)]
    return kind(value).spelled(text)


def _refuse_change(self: object, *args: object, **kwargs: object) -> NoReturn:
    raise TypeError("bakeoff's values cannot be changed; make a copy")


class FrozenDict(dict[str, Any]):
    """A dict that cannot be changed, so that one attempt cannot alter the case of another."""

    __setitem__ = __delitem__ = __ior__ = _refuse_change
    clear = pop = popitem = setdefault = update = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class FrozenList(list[Any]):
    """A list that cannot be changed."""

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_change
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)


_SETTLED = frozenset([str, type(None), int, float, bool, tuple, FrozenDict, FrozenList])
_EMPTY = FrozenList()


def freeze(value: Any) -> Any:
    """Return a copy of nested lists and mappings that cannot be changed."""
    if type(value) in _SETTLED or isinstance(value, msgspec.Struct):
        return value
    if isinstance(value, list):
        return FrozenList(map(freeze, value)) if value else _EMPTY
    if isinstance(value, dict | Mapping):
        if _SETTLED.issuperset(map(type, value.values())):
            return FrozenDict(value)
        return FrozenDict({key: freeze(item) for key, item in value.items()})
    return value


def freeze_fields(struct: msgspec.Struct, *names: str) -> None:
    """Freeze the named fields of `struct` in place or, with no names, all its fields."""
    for name in names or struct.__struct_fields__:
        if type(value := getattr(struct, name)) not in _SETTLED:
            force_setattr(struct, name, freeze(value))


def plain(value: Any) -> Any:
    """Return a copy made of ordinary lists, dicts, numbers and booleans."""
    if isinstance(value, Spelled):
        return value.meaning(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def as_written(value: Any) -> Any:
    """Turn spelled values into their text, for a key or record where `007` differs from `7`."""
    if type(value) is str:
        return value
    if isinstance(value, dict):
        return {str(key): as_written(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_written(item) for item in value]
    return value.text if isinstance(value, Spelled) else value


def as_text(value: Any) -> str:
    """Return a value as a prompt or a text check sees it: what was typed, or else JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(plain(value), ensure_ascii=False, default=str)
    return str(value)


def is_blank(value: Any) -> bool:
    """Say whether a value is null, or text with nothing but space in it."""
    return value is None or (isinstance(value, str) and not value.strip())


def text_size(value: Any) -> int:
    """Count the characters in nested lists and mappings, with a few for every other value."""
    if not isinstance(value, dict | list):
        return 8
    size = 0
    for item in value.values() if isinstance(value, dict) else value:
        size += len(item) if isinstance(item, str) else text_size(item)
    return size


def comparable(text: str, ignore_case: bool = False) -> str:
    """Return one spelling for texts that a reader cannot tell apart."""
    if ignore_case:
        text = unicodedata.normalize("NFD", text).casefold()
    return unicodedata.normalize("NFC", text)


def class_of(label: str) -> str:
    """Return one spelling for a label, whatever its letter case and the space around it."""
    return comparable(label.strip(), ignore_case=True)
