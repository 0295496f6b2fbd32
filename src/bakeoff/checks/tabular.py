"""The `records` check."""

from typing import Any

from msgspec import Struct

from bakeoff.checks.answer import Answer, UnreadableError
from bakeoff.checks.arguments import as_data, listed
from bakeoff.checks.classes import f1
from bakeoff.checks.kind import Scorer, kind
from bakeoff.checks.numeric import is_within, read_number
from bakeoff.checks.structured import differences
from bakeoff.core.score import Score
from bakeoff.support.errors import InvalidError, suggest
from bakeoff.support.validation import Amount, Name
from bakeoff.support.values import as_text, comparable, plain
from bakeoff.support.wording import quote

__all__ = ["records"]

_Records = dict[str, dict[str, Any]]


class FieldRule(Struct, frozen=True):
    """How one field of the objects counts: its weight, and how far off a number may be."""

    weight: Amount = 1
    tolerance: Amount | None = None


@kind(has_lenient_reading=True)
def records(expected: Any, *, key: Name, fields: dict[str, FieldRule] | None = None) -> Scorer:
    """Passes when the answer is a list of objects that matches that list, paired by their `key`.
    The score is a weighted mean of F1 on the keys and, for each field, the share of expected
    objects that have it right.

    For example:

        checks.records("{{ items }}", key="sku", fields={"qty": {"tolerance": 1}})
    """
    items = as_data(expected)
    wanted = _by_key(items, key)
    if wanted is None:
        raise InvalidError(f"must be a list of objects that each have `{key}`.")
    if len(wanted) < len(items):
        raise InvalidError(f"two of the expected objects have the same `{key}`.")
    present = dict.fromkeys(name for record in items for name in record)
    for name in fields or ():
        if items and name not in present:
            raise InvalidError(
                f"no expected object has it. {suggest(name, present)}", "fields", name
            )
    rules = {key: FieldRule(), **(fields or dict.fromkeys(present, FieldRule()))}
    if not (total_weight := sum(rule.weight for rule in rules.values())):
        raise InvalidError("needs a weight above 0.", "fields")

    def score(answer: Answer) -> Score:
        reply = plain(answer.json)
        if (found := _by_key(reply, key)) is None:
            raise UnreadableError(f"not a list of objects that each have `{key}`: {quote(reply)}")
        faults = _key_faults(wanted, found, repeats=len(reply) - len(found))
        shares = {key: f1(len(wanted.keys() & found.keys()), len(wanted), len(reply))}
        for name, rule in rules.items():
            if name != key:
                shares[name] = _share_right(name, rule, wanted, found, faults)
        mean = sum(rules[name].weight * share for name, share in shares.items()) / total_weight
        reason = "; ".join(faults[:5]) or "every object matches"
        return Score(mean > 1 - 1e-12, min(mean, 1), reason, items, reply)

    return score


def _by_key(items: Any, key: str) -> _Records | None:
    if isinstance(items, list) and all(isinstance(item, dict) and key in item for item in items):
        return {comparable(as_text(item[key]).strip()): item for item in items}
    return None


def _key_faults(wanted: _Records, found: _Records, repeats: int) -> list[str]:
    faults = []
    if missing := [name for name in wanted if name not in found]:
        faults.append(f"missing {listed(missing)}")
    if extra := [name for name in found if name not in wanted]:
        faults.append(f"unexpected {listed(extra)}")
    if repeats:
        faults.append(f"{repeats} repeated")
    return faults


def _share_right(
    name: str, rule: FieldRule, wanted: _Records, found: _Records, faults: list[str]
) -> float:
    holders = {key: record[name] for key, record in wanted.items() if name in record}
    right = 0
    for key in filter(found.__contains__, holders):
        if name in found[key] and _agree(holders[key], found[key][name], rule.tolerance):
            right += 1
        else:
            got = quote(found[key][name]) if name in found[key] else "nothing"
            faults.append(f"{quote(key)} {name}: expected {quote(holders[key])}, found {got}")
    return right / len(holders) if holders else float(bool(wanted) or not found)


def _agree(expected: Any, found: Any, tolerance: float | None) -> bool:
    if tolerance is not None and (target := read_number(expected)) is not None:
        return (number := read_number(found)) is not None and is_within(number, target, tolerance)
    return not any(differences(expected, found))
