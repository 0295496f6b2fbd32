"""Finds a judge's verdict in its reply. It would rather give none than a wrong one."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from bakeoff.core.outcome import CallError, Outcome
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

_OBJECT_START = re.compile(r'\{\s*"')
_ONLY_FENCE = re.compile(r"(?i)[\s`]*+(json\s*+|\.)?")
_MOST_BROKEN_OBJECTS = 20


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := {key.lower(): value for key, value in pairs}) < len(pairs):
        raise ValueError("a key is repeated")
    return found


# Not strict: models put real line breaks inside strings.
_decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)


class _Found(NamedTuple):
    verdict: dict[str, Any]
    start: int
    end: int

    @property
    def reason(self) -> Any:
        return self.verdict.get("reason", self.verdict.get("reasoning"))


def unusable(outcome: Outcome, cause: str) -> CallError:
    if outcome.finish == "length":
        cause += "; it was cut short, so raise its `max_tokens`"
    said = outcome.refusal or outcome.text or outcome.reasoning or ""
    return CallError(f"the judge's reply {cause}: {quote(said, 600)}")


def _objects(outcome: Outcome, key: str) -> Iterator[_Found]:
    text, at, broken = outcome.text, 0, 0
    names = re.compile(rf'\{{\s*"(reason|{key})"', re.IGNORECASE)
    while start := _OBJECT_START.search(text, at):
        try:
            found, at = _decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            # Whatever parses inside or before a broken verdict is only something that it quotes.
            if names.match(text, start.start()) or (broken := broken + 1) > _MOST_BROKEN_OBJECTS:
                raise unusable(outcome, "is broken JSON") from None
            at = start.end()
        else:
            if "reason" in found or key in found:
                yield _Found(found, start.start(), at)


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


def read_verdict(outcome: Outcome, key: str) -> tuple[str, Any]:
    """The reason and the value under `key`. One that its `messages` hold too may be forged."""
    text, found = outcome.text, list(_objects(outcome, key))

    def opens(each: _Found) -> bool:
        return bool(_ONLY_FENCE.fullmatch(text, 0, each.start))

    def closes(each: _Found) -> bool:
        return bool(_ONLY_FENCE.fullmatch(text, each.end))

    if found and not (opens(found[0]) and closes(found[0])):
        shown = _squeezed("".join(each.content for each in outcome.messages if each.role == "user"))
        found = [each for each in found if _squeezed(text[each.start : each.end]) not in shown]
    # A bare score beside a reasoned verdict is the judge quoting the answer.
    reasoned = [each for each in found if each.reason is not None]
    if not found or (value := (last := (reasoned or found)[-1]).verdict.get(key)) is None:
        raise unusable(outcome, f"has no {key}")
    rivals = [each for each in found if each.verdict.get(key) != value]
    is_amid_prose = not (opens(last) or closes(last))
    if (
        any(each.reason is not None or not reasoned for each in rivals)
        or (is_amid_prose and (rivals or not reasoned))
        or (outcome.finish == "length" and not closes(last))
    ):
        raise unusable(outcome, f"leaves its {key} unclear")
    return as_text(last.reason), value


def read_score(outcome: Outcome, low: float, high: float) -> tuple[str, float]:
    """The reason, and the score mapped from its scale onto 0 to 1."""
    reason, score = read_verdict(outcome, "score")
    if isinstance(score, str) and re.fullmatch(r"\s*-?\d{1,9}(\.\d+)?\s*", score):
        score = float(score)
    if type(score) not in (int, float) or not low <= score <= high:
        raise unusable(outcome, f"has no score from {low:g} to {high:g}")
    return reason, (score - low) / (high - low)
