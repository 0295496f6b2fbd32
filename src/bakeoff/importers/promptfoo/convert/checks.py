"""Converts assertions to the nearest native checks, and notes where the two differ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from bakeoff.checks.check import Check
from bakeoff.importers.conversion import ConversionNotes, literal, with_unreserved_names
from bakeoff.importers.parts import Part, UnsupportedError
from bakeoff.importers.promptfoo.assertions.deterministic import items_of, word_range
from bakeoff.importers.promptfoo.assertions.reader import Assertion
from bakeoff.importers.promptfoo.assertions.structured import read_schema
from bakeoff.importers.promptfoo.config.tests import ConfigTest, transform_in
from bakeoff.importers.promptfoo.convert.arms import ArmWriter
from bakeoff.importers.promptfoo.javascript.regexp import is_valid, readable_in_python
from bakeoff.importers.promptfoo.javascript.values import output_text, to_string
from bakeoff.importers.promptfoo.scripts import names_script
from bakeoff.support.errors import InvalidError
from bakeoff.support.template import compile_template

_LOST_CHECK_TAG = "lost-a-check"
_FIELD = re.compile(r"JSON\.parse\(output\)((?:\.[A-Za-z_]\w*|\[\d+\])+);?")
_NO_FENCE = r"(?s)\A\s*[^\s`].*"
_UNPADDED = r"(?s)\A(?!\s).*(?<!\s)\Z"
_UNINDENTED = r"(?s)\A\S.*"
_OUTER_BRACES = r"(?s)\{.*\}"
_DIFFERENCES = {
    "ignore_case": "`ignore_case` matches a little more: it also takes SS for ß.",
    "matches": "In `matches`, an emoji is one character, and `.` and `\\s` differ on rare spaces.",
    "field": "An answer that lacks a `field` is a failure, and an object in one is spaced JSON.",
    "edit_distance": (
        "`edit_distance` ignores the space around the answer, counts an emoji as one character, "
        "and gives part scores."
    ),
    "contains_all": "`contains_all` gives part scores, which count towards a `pass_score`.",
    "judge": "`judge` asks for a score from 1 to 5, not for a verdict. Check its thresholds.",
    _NO_FENCE: f"`extract: {_NO_FENCE}` fails JSON in a code fence. Remove it to allow one.",
    _UNPADDED: f"`extract: {_UNPADDED}` fails space around an answer. Remove it to allow that.",
    _UNINDENTED: f"`extract: {_UNINDENTED}` fails space before an answer. Remove it to allow that.",
    _OUTER_BRACES: (
        "What lies between the first `{` and the last `}` must be one object in strict JSON, "
        "where `contains-json` also took `{'a': 1}`, `{name}` and an unclosed object."
    ),
}


class CheckWriter:
    """Builds each case's native checks from its test's assertions."""

    def __init__(self, arms: ArmWriter, notes: ConversionNotes) -> None:
        self._arms, self._notes = arms, notes

    def keys_of(self, test: ConfigTest, values: Mapping[str, Any]) -> dict[str, Any]:
        """The `tags`, `pass_score` and `checks` of a test's case."""
        checks: list[dict[str, Any]] = []
        assertions = list(_flattened(test.assertions, is_weighed=test.threshold is not None))
        transform = transform_in(test.options)
        for assertion in assertions:
            with assertion.part.guard():
                check = self._check(assertion, [transform, assertion.part["transform"]], values)
                if assertion.metric and all(c.get("name") != assertion.metric for c in checks):
                    check = {"name": assertion.metric, **check}
                checks.append(check)
                self._note_differences(assertion, check)
        tags, deciding = test.tags, [each for each in assertions if each.can_fail]
        if len(checks) < len(deciding) or len(test.assertions) < len(test.written["assert"]):
            self._notes.differs(f"A case tagged `{_LOST_CHECK_TAG}` needs a check written for it.")
            tags = [*tags, _LOST_CHECK_TAG]
        keys = {"tags": tags or None, "pass_score": test.threshold if checks else None}
        return {key: value for key, value in keys.items() if value is not None} | {"checks": checks}

    def _note_differences(self, assertion: Assertion, check: Mapping[str, Any]) -> None:
        for key in [*check, check.get("extract", "")]:
            if key in _DIFFERENCES:
                self._notes.differs(_DIFFERENCES[key])
        if "not" in check and check.keys() & {"valid_json", "json_schema", "json_equals"}:
            self._notes.differs(
                "Under `not`, JSON in a code fence counts as JSON, and other text still fails "
                "`json_schema` and `json_equals`."
            )
        if assertion.type == "regex" and not is_valid(assertion.value):
            self._notes.differs(f"/{assertion.value}/ always failed in JavaScript. Here it runs.")
        if (form := assertion.options.normalize_unicode) in ("NFKC", "NFKD"):
            self._notes.differs(f"`{form}` is not applied: ﬁ is not fi.")
        if not str(assertion.value).isascii():
            self._notes.differs("The two ways to write a letter such as é are equal.")

    def _check(
        self, assertion: Assertion, transforms: Sequence[Part | None], values: Mapping[str, Any]
    ) -> dict[str, Any]:
        options = assertion.options
        if not assertion.can_fail:
            raise UnsupportedError("an assertion that decides nothing has no native form.")
        if not (check := None if names_script(options.value) else _nearest(assertion)):
            remedy = "Write a function for a `python` check."
            raise UnsupportedError(f"this `{options.type}` has no native form. {remedy}")
        check = {key: _argument(value, options.value, values) for key, value in check.items()}
        check |= _field(list(filter(None, transforms)))
        if assertion.is_negated:
            check["not"] = True
        if options.weight != 1:
            check["weight"] = options.weight
        if assertion.judge:
            return check | {"model": self._arms.judge(assertion.judge.provider)}
        try:
            Check(check)
        except InvalidError as error:
            raise UnsupportedError(f"as a native check, it is refused: {error}") from None
        return check


def _flattened(assertions: Sequence[Assertion], *, is_weighed: bool) -> Iterator[Assertion]:
    """Replace each set by its members, where it only asks that all of them pass."""
    for each in assertions:
        was_read = len(each.members) == len(each.part["assert"].each())
        needs_all = each.options.threshold is None and not (each.is_negated or is_weighed)
        if each.members and was_read and needs_all:
            yield from _flattened(each.members, is_weighed=False)
        else:
            yield each


def _nearest(assertion: Assertion) -> dict[str, Any] | None:
    """The native check that is nearest to an assertion, or `None` if there is none."""
    kind, value, threshold = assertion.type, assertion.value, assertion.options.threshold

    def threshold_or(usual: float) -> float:
        return usual if threshold is None else threshold

    if assertion.judge and (assertion.judge.own_prompt or assertion.judge.factuality):
        raise UnsupportedError("a judge's own prompt or scores have no native form.")
    case = {"ignore_case": True} if kind.startswith("icontains") else {}
    bare = {} if assertion.is_negated else {"extract": _NO_FENCE}
    match kind, value:
        case "equals", dict() | list():
            return {"json_equals": value, **bare}
        case "equals" | "starts-with", _:
            return _exactly(to_string(value), kind == "equals", assertion.is_negated)
        case "contains" | "icontains", _:
            return {"contains": to_string(value), **case}
        case "contains-any" | "contains-all" | "icontains-any" | "icontains-all", _:
            return {kind.removeprefix("i").replace("-", "_"): items_of(value), **case}
        case "regex", _:
            return {"matches": readable_in_python(value) if is_valid(value) else value}
        case "is-json", _:
            return _json(value) | bare
        case "contains-json", _ if not assertion.is_negated:
            return {**_json(value), "extract": _OUTER_BRACES}
        case "levenshtein", _:
            return {"edit_distance": value, "max_distance": int(threshold_or(5))}
        case "word-count", _:
            least, most = word_range(value)
            times = f"{least:.0f},{'' if most is None else int(most)}"
            return {"matches": rf"\A\s*(\S++\s*){{{times}}}\Z"}
        case "cost" | "latency", _:
            return {"max_cost_usd" if kind == "cost" else "max_latency_ms": threshold}
        case "llm-rubric" | "model-graded-closedqa", _:
            return {"judge": output_text(value), "threshold": max(threshold_or(0.5), 0.5)}
        case "g-eval", str():
            return {"judge": value, "threshold": threshold_or(0.7)}
        case "factuality" | "model-graded-factuality", _:
            return {"judge": "correctness", "reference": value}
        case "similar" | "similar:cosine", str():
            return {"similar": value, "threshold": threshold_or(0.75)}
    return None


def _exactly(text: str, is_whole: bool, is_negated: bool) -> dict[str, Any]:
    """A check for exact text, or an exact start.

    The native checks ignore outer space. `extract` undoes that, but it also fails under `not`, so a
    negated assertion becomes a pattern.
    """
    if is_negated or text != text.strip():
        escaped = re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", text)
        return {"matches": rf"\A{escaped}\Z" if is_whole else rf"\A{escaped}"}
    if is_whole:
        return {"equals": text, "extract": _UNPADDED}
    return {"starts_with": text, "extract": _UNINDENTED}


def _json(schema: Any) -> dict[str, Any]:
    return {"json_schema": read_schema(schema)} if schema else {"valid_json": True}


def _argument(value: Any, written: Any, values: Mapping[str, Any]) -> Any:
    """A check's argument: the original template if Jinja renders it alike, or else the value."""
    if isinstance(value, str) and isinstance(written, str):
        with suppress(InvalidError):
            if compile_template(source := with_unreserved_names(written)).value(values) == value:
                return source
    return literal(value)


def _field(transforms: Sequence[Part]) -> dict[str, str]:
    """The `field` that does the work of a transform such as `JSON.parse(output).name`."""
    if not transforms:
        return {}
    path = _FIELD.fullmatch(str(transforms[0].value).strip())
    if len(transforms) > 1 or not path or path[1].endswith("length"):
        remedy = "Use `field` or `extract`."
        raise UnsupportedError(f"an assertion after such a `transform` is not kept. {remedy}")
    return {"field": path[1].removeprefix(".")}
