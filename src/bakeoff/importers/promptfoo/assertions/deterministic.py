"""The assertions that need neither a model nor a script.

Each function takes an assertion's rendered value and options, refuses a bad value before any call,
and returns the grader. They look like bakeoff's own checks, but they neither trim nor normalise.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct
from rapidfuzz.distance import Levenshtein

from bakeoff.checks.arguments import listed
from bakeoff.checks.structured import misfit_finder
from bakeoff.core.outcome import CallError
from bakeoff.importers.promptfoo.assertions import english, structured
from bakeoff.importers.promptfoo.assertions.grading import (
    AssertionContext,
    AssertionOptions,
    Grade,
    Grader,
)
from bakeoff.importers.promptfoo.assertions.structured import read_schema
from bakeoff.importers.promptfoo.javascript.regexp import PatternError, compile_pattern, is_found
from bakeoff.importers.promptfoo.javascript.values import (
    SPACE,
    as_utf16,
    is_number,
    to_json,
    to_string,
)
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import parse_json
from bakeoff.support.validation import conform
from bakeoff.support.values import plain
from bakeoff.support.wording import counted, dollars, quote

_ITEM = re.compile(
    r'[\s,]*(?:"(?P<quoted>(?:\\["\\]|""|[^"])*+)"\s*(?=,|\Z)|(?P<bare>[^,\s][^,]*))'
)


def items_of(value: Any) -> list[str]:
    """The texts in a list, or in comma-separated text such as `a, "b, c"`."""
    if isinstance(value, list):
        return list(map(to_string, value))
    text, items = text_value(value), []
    for match in _ITEM.finditer(text.rstrip(f",{SPACE}")):
        if match["bare"] is None:
            items.append(re.sub(r'\\(["\\])|"(")', r"\1\2", match["quoted"]))
        elif match["bare"].startswith('"'):
            raise InvalidError(f"a quote in {quote(text)} is not closed, or has text after it.")
        else:
            items.append(match["bare"].strip(SPACE))
    return items


def text_value(value: Any, *, may_be_empty: bool = False) -> str:
    """An assertion's `value`, which must be text."""
    if not isinstance(value, str) or not (value or may_be_empty):
        raise InvalidError(f"needs text as its `value`, not {quote(value)}.")
    return value


def _normaliser(options: AssertionOptions) -> Callable[[str], str]:
    form = options.normalize_unicode
    return partial(unicodedata.normalize, "NFC" if form is True else form) if form else str


def _equals(value: Any, options: AssertionOptions) -> Grader:
    if value is None:
        raise InvalidError("needs a `value`.")
    spelling = _normaliser(options)

    def grader(context: AssertionContext) -> Grade:
        if isinstance(value, dict | list):
            is_equal = _is_json_of(context.text, value)
        else:
            is_equal = spelling(to_string(value)) == spelling(context.text)
        return Grade.of(is_equal, f"expected {quote(value)}, found {quote(context.text)}")

    return grader


def _is_json_of(text: str, value: Any) -> bool:
    def is_same(a: Any, b: Any) -> bool:
        if isinstance(a, dict) and isinstance(b, dict):
            return a.keys() == b.keys() and all(is_same(a[key], b[key]) for key in a)
        if isinstance(a, list) and isinstance(b, list):
            return len(a) == len(b) and all(map(is_same, a, b))
        return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)

    try:
        return is_same(plain(parse_json(text)), value)
    except ValueError:
        return False


def _contains(value: Any, options: AssertionOptions, *, how: str, ignore_case: bool) -> Grader:
    if how == "one":
        items = [to_string(value) if is_number(value) else text_value(value)]
    else:
        items = items_of(value)
    spelling = _normaliser(options) if how == "one" else str
    if ignore_case:
        spelling = str.lower

    def grader(context: AssertionContext) -> Grade:
        whole = spelling(context.text)
        found = [item for item in items if spelling(item) in whole]
        is_enough = bool(found) if how == "any" else len(found) == len(items)
        if is_enough:
            return Grade.of(True, f"contains {listed(found)}")
        absent = listed(item for item in items if item not in found)
        return Grade.of(False, f"no {absent} in {quote(context.text)}")

    return grader


def _starts_with(value: Any, options: AssertionOptions) -> Grader:
    start = text_value(value)
    return lambda context: Grade.of(
        context.text.startswith(start),
        f"expected a start of {quote(start)}, found {quote(context.text)}",
    )


class AlwaysFailsError(InvalidError):
    """A mistake that promptfoo turns into a failure. It draws a warning, and then fails."""


def _regex(value: Any, options: AssertionOptions) -> Grader:
    try:
        pattern = compile_pattern(text_value(value))
    except PatternError as error:
        raise AlwaysFailsError(f"/{value}/ is not a JavaScript pattern: {error}.") from None

    def grader(context: AssertionContext) -> Grade:
        is_match = is_found(pattern, context.text)
        verb = "matches" if is_match else "does not match"
        return Grade.of(is_match, f"/{value}/ {verb} {quote(context.text)}")

    return grader


def _json(value: Any, options: AssertionOptions, *, is_whole: bool) -> Grader:
    find_misfit = misfit_finder(read_schema(value))

    def grader(context: AssertionContext) -> Grade:
        reason = f"no JSON object in {quote(context.text)}"
        try:
            found = (
                [parse_json(context.text)] if is_whole else structured.json_objects(context.text)
            )
        except ValueError as error:
            return Grade.of(False, f"not JSON ({error}): {quote(context.text)}")
        for each in found:
            if (misfit := find_misfit(plain(each))) is None:
                return Grade.of(True, f"found the JSON {quote(to_json(plain(each)))}")
            reason = misfit.reason
        return Grade.of(False, reason)

    return grader


def _xml(value: Any, options: AssertionOptions, *, is_whole: bool) -> Grader:
    if isinstance(value, dict) and "requiredElements" in value:
        value = value["requiredElements"]
    paths = (
        value.split(",") if value and isinstance(value, str) else conform(value or [], list[str])
    )
    required = [path.strip() for path in paths]

    def grader(context: AssertionContext) -> Grade:
        if is_whole and (fault := structured.xml_fault(context.text)):
            return Grade.of(False, f"not XML ({fault}): {quote(context.text)}")
        reason = f"no XML in {quote(context.text)}"
        for element in structured.xml_elements(context.text):
            if not (missing := [path for path in required if not element.has(path.split("."))]):
                return Grade.of(True, f"found the element <{element.name}>")
            reason = f"<{element.name}> lacks {listed(missing)}"
        return Grade.of(False, reason)

    return grader


def _levenshtein(value: Any, options: AssertionOptions) -> Grader:
    expected = as_utf16(text_value(value, may_be_empty=True))
    most = 5 if options.threshold is None else options.threshold

    def grader(context: AssertionContext) -> Grade:
        edits = Levenshtein.distance(expected, as_utf16(context.text))
        reason = f"{counted(edits, 'edit')} from {quote(value)}; the limit is {most:g}"
        return Grade.of(edits <= most, reason)

    return grader


class _WordRange(Struct):
    """The `value` of `word-count`."""

    min: float = 0
    max: float | None = None


def word_range(value: Any) -> tuple[float, float | None]:
    """The fewest and the most words that a `word-count` allows."""
    if isinstance(value, dict) and value:
        wanted = conform(value, _WordRange)
    else:
        count = conform(value, float, from_text=True)
        wanted = _WordRange(count, count)
    if wanted.max is not None and wanted.min > wanted.max:
        raise InvalidError("its `min` is over its `max`.")
    return wanted.min, wanted.max


def _word_count(value: Any, options: AssertionOptions) -> Grader:
    least, most = word_range(value)

    def grader(context: AssertionContext) -> Grade:
        words = len(re.findall(f"[^{SPACE}]+", context.text))
        is_within = least <= words and (most is None or words <= most)
        return Grade.of(is_within, f"{counted(words, 'word')}; expected {quote(value)}")

    return grader


def _rouge(value: Any, options: AssertionOptions) -> Grader:
    reference = Counter(english.tokens(text_value(value, may_be_empty=True).lower()))
    least = 0.75 if options.threshold is None else options.threshold

    def grader(context: AssertionContext) -> Grade:
        found, score = Counter(english.tokens(context.text.lower())), 0.0
        if shared := (found & reference).total():
            precision, recall = shared / found.total(), shared / reference.total()
            score = 2 * precision * recall / (precision + recall)
        return Grade(score >= least, score, f"ROUGE-1 is {score:.3g}; the threshold is {least:g}")

    return grader


def _is_refusal(value: Any, options: AssertionOptions) -> Grader:
    def grader(context: AssertionContext) -> Grade:
        if context.outcome.finish == "refusal":
            return Grade.of(True, "the provider reported a refusal")
        if not context.text.strip(SPACE):
            return Grade(True, 0, "an empty answer counts as a refusal", (False, 0))
        is_refusal = english.is_refusal(context.text)
        return Grade.of(is_refusal, f"{'a' if is_refusal else 'no'} refusal: {quote(context.text)}")

    return grader


def _finish_reason(value: Any, options: AssertionOptions) -> Grader:
    wanted = text_value(value).lower()

    def grader(context: AssertionContext) -> Grade:
        found = "content_filter" if context.outcome.finish == "refusal" else context.outcome.finish
        return Grade.of(found == wanted, f"expected to finish with {wanted}, found {found}")

    return grader


def _cost(value: Any, options: AssertionOptions) -> Grader:
    most = options.threshold
    if most is None and not (options.metric and options.weight == 0):
        raise InvalidError("needs a `threshold`, in dollars.")

    def grader(context: AssertionContext) -> Grade:
        if (cost := context.outcome.cost_usd) is None:
            raise CallError("the cost is unknown. Give the provider `inputCost` and `outputCost`.")
        if most is None:
            # With no threshold, the assertion only feeds its metric.
            return Grade(True, cost, f"cost {dollars(cost)}")
        return Grade.of(cost <= most, f"cost {dollars(cost)}; the limit is {dollars(most)}")

    return grader


def _latency(value: Any, options: AssertionOptions) -> Grader:
    if (most := options.threshold) is None:
        raise InvalidError("needs a `threshold`, in milliseconds.")

    def grader(context: AssertionContext) -> Grade:
        latency = context.outcome.latency_ms or 0
        return Grade.of(latency <= most, f"took {latency:,.0f} ms; the limit is {most:,g} ms")

    return grader


DETERMINISTIC: dict[str, Callable[[Any, AssertionOptions], Grader]] = {
    "equals": _equals,
    **{
        f"{prefix}contains{suffix}": partial(_contains, how=how, ignore_case=bool(prefix))
        for prefix in ("", "i")
        for suffix, how in (("", "one"), ("-any", "any"), ("-all", "all"))
    },
    "starts-with": _starts_with,
    "regex": _regex,
    "is-json": partial(_json, is_whole=True),
    "contains-json": partial(_json, is_whole=False),
    "is-xml": partial(_xml, is_whole=True),
    "contains-xml": partial(_xml, is_whole=False),
    "levenshtein": _levenshtein,
    "word-count": _word_count,
    "rouge-n": _rouge,
    "is-refusal": _is_refusal,
    "finish-reason": _finish_reason,
    "cost": _cost,
    "latency": _latency,
}
