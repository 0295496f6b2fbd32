"""Finds the right answers that few-shot examples need, and draws sets of examples."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

from bakeoff.checks.check import Check
from bakeoff.core.case import Case
from bakeoff.improve.subject import WorkedExample
from bakeoff.support.jsondata import parse_path
from bakeoff.support.template import DataTemplate, compile_template
from bakeoff.support.values import as_text, class_of

_ANSWER_KEYS = {
    "equals": "equals",
    "json_equals": "json_equals",
    "label": "label",
    "labels": "labels",
    "number": "number",
    "edit_distance": "edit_distance",
    "overlap": "overlap",
    "similar": "similar",
    "judge": "reference",
    "contains": "contains",
}
"""For each kind of check that holds a right answer, the key that has it. The surest come first."""


def expected_answer(case: Case, checks: Sequence[Check]) -> str | None:
    """Return the answer that a case's checks expect, or `None` if they name none.

    Checks on the fields of a JSON answer give an object with those fields.
    """
    fields: dict[str, Any] = {}
    for kind, key in _ANSWER_KEYS.items():
        for check in checks:
            spec = check.spec
            if check.kind.name != kind or key not in spec or spec.get("not"):
                continue
            value = DataTemplate(spec[key]).value(case.values)
            if "field" not in spec:
                return as_text(value).strip() or None
            if len(path := parse_path(spec["field"])) == 1:
                fields.setdefault(str(path[0]), value)
    return compile_template("{{ fields | tojson }}").text({"fields": fields}) if fields else None


def draw_examples(
    pool: Sequence[WorkedExample], count: int, chance: random.Random
) -> tuple[WorkedExample, ...]:
    """Draw `count` examples at random, with as many different answers as there can be."""
    by_answer = defaultdict(list)
    for example in chance.sample(pool, len(pool)):
        by_answer[class_of(example.answer)].append(example)
    in_turn = [each for each in chain.from_iterable(zip_longest(*by_answer.values())) if each]
    return tuple(chance.sample(in_turn[:count], count))
