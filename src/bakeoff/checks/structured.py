"""Checks on the answer as JSON."""

from collections.abc import Callable, Iterator
from typing import Any

from bakeoff.checks.answer import Answer, UnreadableError
from bakeoff.checks.arguments import as_data
from bakeoff.checks.kind import Scorer, kind
from bakeoff.checks.resources import Data
from bakeoff.core.score import Score
from bakeoff.support.errors import InvalidError, KeyPath
from bakeoff.support.jsondata import encode, show_path
from bakeoff.support.values import comparable, plain
from bakeoff.support.wording import clip, quote

__all__ = ["json_equals", "json_schema", "valid_json"]


@kind(has_lenient_reading=True)
def valid_json(wanted: bool = True) -> Scorer:
    """Passes when the answer is JSON. A code fence around it is fine, here and wherever JSON is
    read.

    For example:

        checks.valid_json()
    """

    def score(answer: Answer) -> Score:
        try:
            _ = answer.json
        except UnreadableError as error:
            return Score(not wanted, None, str(error))
        return Score(wanted, None, "is JSON")

    return score


@kind(has_lenient_reading=True)
def json_equals(value: Any) -> Scorer:
    """Passes when the answer is JSON equal to that value, whatever the order of its keys.

    For example:

        checks.json_equals({"city": "{{ city }}", "open": True})
        checks.json_equals("{{ expected }}", field="items")
    """
    try:
        expected = as_data(value)
    except InvalidError:
        if value.lstrip().startswith(("{", "[")):
            raise
        expected = value  # Plain text is compared with a JSON string.

    def score(answer: Answer) -> Score:
        found = plain(answer.json)
        # A cell that reads `7` may mean the JSON string "7" as well as the number.
        is_same_text = isinstance(found, str) and found == value
        difference = None if is_same_text else next(differences(expected, found), None)
        return Score(
            not difference, None, difference or f"equals {quote(expected)}", expected, found
        )

    return score


def differences(expected: Any, found: Any, path: KeyPath = ()) -> Iterator[str]:
    """Describe each place where two JSON values differ."""
    at = f"at `{show_path(path)}`: " if path else ""
    if isinstance(expected, dict) and isinstance(found, dict):
        yield from (f"{at}no key {quote(key)}" for key in expected if key not in found)
        yield from (f"{at}unexpected key {quote(key)}" for key in found if key not in expected)
        for key in filter(found.__contains__, expected):
            yield from differences(expected[key], found[key], (*path, key))
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from differences(*pair, (*path, index))
    elif _leaf(expected) != _leaf(found):
        yield f"{at}expected {quote(expected)}, found {quote(found)}"


def _leaf(value: Any) -> tuple[bool, Any]:
    # To Python, True equals 1.
    return isinstance(value, bool), comparable(value) if isinstance(value, str) else value


@kind(has_lenient_reading=True)
def json_schema(schema: Data) -> Scorer:
    """Passes when the answer is JSON that fits that JSON Schema, or the one in that `.json` or
    `.yaml` file. The formats for dates, times, addresses and UUIDs are checked.

    For example:

        checks.json_schema({"type": "object", "required": ["city"]})
    """
    find_misfit = misfit_finder(as_data(schema), exact_multiples=True)
    return lambda answer: find_misfit(plain(answer.json)) or Score(True, 1, "fits the schema")


def misfit_finder(schema: Any, *, exact_multiples: bool = False) -> Callable[[Any], Score | None]:
    """Make a function that gives the failing score of a value that does not fit `schema`.

    Without `exact_multiples`, `multipleOf` divides floats as other tools do, and so finds that
    19.99 is no multiple of 0.01.
    """
    from jsonschema.exceptions import best_match

    from bakeoff.checks.schema_validator import make_validator

    validator = make_validator(encode(schema), exact_multiples)

    def find(value: Any) -> Score | None:
        if (error := best_match(validator.iter_errors(value))) is None:
            return None
        at = f"at `{show_path(tuple(error.absolute_path))}`: " if error.absolute_path else ""
        return Score(False, 0, at + clip(error.message, 200), found=error.instance)

    return find
