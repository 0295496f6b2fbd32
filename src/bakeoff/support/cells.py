"""Reads the list or object that a spreadsheet cell holds as text.

A CSV file has only text, so each tool writes a list in its own notation: JSON, Python's `repr`
(pandas), NumPy's `['a' 'b']`, PostgreSQL's `{a,b}`, R's `c("a", "b")`, or `[a, b]` typed by hand.
Everything that needs a list or an object from a case reads it here. A cell that is used as text
never comes here, and so stays exactly as it was written.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bakeoff.support import limits
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import parse_json, spelled_float
from bakeoff.support.values import as_typed, is_blank, plain
from bakeoff.support.wording import quote

_OPENING = re.compile(r"\s*(?:(?:c|list|set|frozenset|(?:np\.)?array)\(|[\[{(])")
_OPENING_AND_QUOTE = re.compile(rf"(?:{_OPENING.pattern})+\s*[\"'\u201c\u2018]")
_CLOSERS = {"[": "]", "{": "}", "(": ")"}

_QUOTED = re.compile(
    r"""u?"((?:[^"\\]++|\\.)*+)" | u?'((?:[^'\\]++|\\.)*+)'
      | [\u201c\u201d]([^\u201c\u201d]*+)[\u201c\u201d] | \u2018([^\u2019]*+)\u2019""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL
)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'", "/": "/"}
_NUMPY_SCALAR = re.compile(r"np\.\w+\(")
_NUMPY_DTYPE = re.compile(r"dtype=[^)]*")
_NUMBER = re.compile(r"[-+]?(?:\d{1,400}(\.\d*)?|(\.\d+))([eE][-+]?\d+)?")
_ITEM_WORDS = re.compile(r"[^,\[\]{}]+")
_ITEM_WORDS_IN_PARENTHESES = re.compile(r"[^,\[\]{}()]+")
_KEY_WORDS = re.compile(r"[^,:=\[\]{}]+")
_SPACE = re.compile(r"\s*")
_CONSTANTS = {
    **dict.fromkeys(["true", "True", "TRUE", "np.True_"], True),
    **dict.fromkeys(["false", "False", "FALSE", "np.False_"], False),
    **dict.fromkeys(["null", "None", "NULL", "nil", "nan", "NaN"], None),
}


def read_cell(value: Any, *, bare_words: bool = False) -> Any:
    """Return the list or dict that `value` spells out, or else `value` unchanged.

    This is for a place that takes either text or a collection. `[REDACTED]` and `{name}` stay
    text, unless `bare_words` allows items without quotes. Text that opens like a list of quoted
    items but is cut short or malformed raises `InvalidError`.

        >>> read_cell("['refund', 'voucher']")
        ['refund', 'voucher']
    """
    if not isinstance(value, str) or not _OPENING.match(value):
        return value
    with suppress(ValueError):
        return parse_json(value)
    parser = _CellParser(value, bare_words)
    try:
        collection = parser.read_value(depth=0)
    except ValueError as error:
        if _OPENING_AND_QUOTE.match(value) and not value.lstrip().startswith("("):
            raise InvalidError(
                f"{quote(value)} starts like a list or an object, but {error}. Write it as JSON."
            ) from None
        return value
    # As in Python, `(1)` is a remark in parentheses and `(1,)` is a list.
    is_remark = value.lstrip().startswith("(") and len(collection) == 1 and "," not in value[-3:]
    return collection if parser.is_at_end() and not is_remark else value


def spells_collection(text: str) -> bool:
    """Say whether `text` is a whole list or object, with or without quotes around its items."""
    try:
        return not isinstance(read_cell(text, bare_words=True), str)
    except InvalidError:
        return False


def as_list(value: Any) -> list[Any]:
    """Return `value` as a list, where nothing else will do. An empty cell is an empty list."""
    found = [] if is_blank(value) else read_cell(value, bare_words=True)
    if isinstance(found, list | tuple | set | frozenset):
        return list(found)
    if found == {}:  # This is how PostgreSQL writes an empty array.
        return []
    raise InvalidError(f'must be a list, such as ["a", "b"], not {quote(value, 40)}.')


def as_mapping(value: Any) -> dict[Any, Any]:
    """Return `value` as a dict, where nothing else will do. An empty cell is an empty dict."""
    found = {} if is_blank(value) else read_cell(value, bare_words=True)
    if isinstance(found, Mapping):
        return dict(found)
    raise InvalidError(f'must be an object, such as {{"a": 1}}, not {quote(value, 40)}.')


_LIST_TYPES: dict[str, type] = {
    **dict.fromkeys(["list", "sequence", "mutablesequence", "iterable", "collection"], list),
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
}
_MAPPING_TYPES = frozenset(["dict", "mapping", "mutablemapping"])


def as_annotated(value: Any, annotation: Any) -> Any:
    """Return a case's value as plain data, for a function's parameter with this annotation.

    Text is read as a list or an object if the annotation asks for one, such as `list[str]` or
    `dict | None`. The annotation may itself be text, as under `from __future__ import annotations`.
    """
    if not isinstance(value, str):
        return plain(value)
    if isinstance(annotation, type) and not hasattr(annotation, "__iter__"):
        return value  # This is nearly every parameter, on every attempt.
    names = _type_names(annotation)
    list_type = next((_LIST_TYPES[name] for name in names if name in _LIST_TYPES), None)
    takes_mapping = not _MAPPING_TYPES.isdisjoint(names)
    if not (list_type or takes_mapping):
        return value
    if "str" in names:
        return plain(read_cell(value))
    if "none" in names and is_blank(value):
        return None
    if list_type is None or (takes_mapping and value.lstrip().startswith("{")):
        return plain(as_mapping(value))
    try:
        return list_type(plain(as_list(value)))
    except TypeError:
        raise InvalidError(f"must be a set of plain values, not {quote(value, 40)}.") from None


def _type_names(annotation: Any) -> list[str]:
    """The outermost types, in lower case: `list` and `none` for `Optional[List[str]]`."""
    if isinstance(annotation, type):
        return ["dict" if issubclass(annotation, dict) else annotation.__name__.lower()]
    text = str(annotation).lower()
    text = re.sub(r"\b(union|annotated)\[", "", text.replace("optional[", "none|"))
    while (outer := re.sub(r"\[[^\[\]]*\]", "", text)) != text:
        text = outer
    return re.findall(r"\w+", text.replace("nonetype", "none"))


class _CellParser:
    """A parser for the notations that are not JSON. It raises `ValueError` with the cause.

    `ast.literal_eval` would not do: it joins NumPy's `['a' 'b']` into the one item `ab`.
    """

    def __init__(self, text: str, bare_words: bool) -> None:
        self._text, self._bare_words = text, bare_words
        self._position = 0

    def is_at_end(self) -> bool:
        self._match(_SPACE)
        return self._position == len(self._text)

    def read_value(self, depth: int, words: re.Pattern[str] = _ITEM_WORDS) -> Any:
        if depth > limits.NESTING:
            raise ValueError(limits.TOO_DEEP)
        if self.is_at_end():
            raise ValueError("it is cut short")
        if quoted := self._match(_QUOTED):
            return _unescaped(quoted[quoted.lastindex or 0])
        if self._match(_NUMPY_SCALAR):
            [scalar] = self._read_collection("(", depth)
            return scalar
        if opening := self._match(_OPENING):
            collection = self._read_collection(opening[0][-1], depth)
            # `array([1, 2])` wraps its list, whereas R's `c(1, 2)` is the list.
            is_wrapper = opening[0] not in ("(", "[", "{", "c(") and len(collection) == 1
            return collection[0] if is_wrapper and isinstance(collection[0], list) else collection
        return self._read_unquoted(words)

    def _read_collection(self, opener: str, depth: int) -> list[Any] | dict[Any, Any]:
        items: list[Any] = []
        pairs: dict[Any, Any] = {}
        words = {"[": _ITEM_WORDS, "(": _ITEM_WORDS_IN_PARENTHESES, "{": _KEY_WORDS}[opener]
        while not self._skip(_CLOSERS[opener]):
            if opener == "(" and self._match(_NUMPY_DTYPE):
                continue
            item = self.read_value(depth + 1, words)
            if opener == "{" and (self._skip(":") or self._skip("=>")):
                if isinstance(item, list | dict):
                    raise ValueError("one of its keys is not text")
                pairs[item] = self.read_value(depth + 1)
            else:
                items.append(item)
            self._skip_separator()
        if pairs and items:
            raise ValueError("one of its keys has no value")
        return pairs if opener == "{" and not items else items

    def _skip_separator(self) -> None:
        """Skip the comma between two items or, as NumPy writes it, the space."""
        end_of_item = self._position
        if self._skip(",") or self._text.startswith(("]", "}", ")"), self._position):
            return
        if self.is_at_end():
            raise ValueError("it is cut short")
        starts_item = (_QUOTED, _NUMBER, _OPENING)
        if self._position == end_of_item or not any(
            pattern.match(self._text, self._position) for pattern in starts_item
        ):
            raise ValueError("a comma or a quote is missing, or some items are left out")

    def _read_unquoted(self, words: re.Pattern[str]) -> Any:
        start = self._position
        if number := self._match(_NUMBER):
            # A number ends the item unless words follow it, as in `[3 apples, 2 pears]`.
            self._match(_SPACE)
            if not words.match(self._text, self._position) or (
                self._position > number.end() and _NUMBER.match(self._text, self._position)
            ):
                self._position = number.end()
                is_whole = number.lastindex is None
                return as_typed(int(number[0]), number[0]) if is_whole else spelled_float(number[0])
            self._position = start
        word = found[0].strip() if (found := self._match(words)) else ""
        if word in _CONSTANTS:
            return _CONSTANTS[word]
        if not word or word[0] in "\"'" or "..." in word.split():
            raise ValueError("it is cut short, or an item is missing")
        if not (self._bare_words or self._text.startswith(":", self._position)):
            raise ValueError(f"{quote(word, 40)} has no quotes")
        return word

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._position):
            self._position = found.end()
        return found

    def _skip(self, mark: str) -> bool:
        self._match(_SPACE)
        is_next = self._text.startswith(mark, self._position)
        if is_next:
            self._position += len(mark)
        return is_next


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, escape[0])

    if "\\" not in text:
        return text
    # JavaScript escapes an emoji as two halves, which a trip through UTF-16 joins.
    units = _ESCAPE.sub(character, text).encode("utf-16-le", "surrogatepass")
    return units.decode("utf-16-le", "surrogatepass")
