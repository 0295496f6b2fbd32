"""Finds a judge's verdict in its reply. It would rather give none than a wrong one."""

import json
import re
from typing import Any, NamedTuple

from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.reasoning import REASONING_MARKS
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

_OPENS_REASONING, _CLOSES_REASONING = map("|".join, zip(*REASONING_MARKS, strict=True))
_LANDMARK = rf'(?P<object>\{{\s*")|(?P<opening>{_OPENS_REASONING})|(?P<closing>{_CLOSES_REASONING})'
_ONLY_FENCE = re.compile(r"(?i)[\s`]*+(json\s*+|\.)?")
_MOST_BROKEN_OBJECTS = 20


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := {key.lower(): value for key, value in pairs}) < len(pairs):
        raise ValueError("a key is repeated")
    return found


# Not strict: models put real line breaks inside strings.
_decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)


class _Found(NamedTuple):
    """A JSON object in a reply that may be its verdict, and where it stands."""

    verdict: dict[str, Any]
    start: int
    end: int

    @property
    def reason(self) -> Any:
        return self.verdict.get("reason", self.verdict.get("reasoning"))


def unusable(outcome: Outcome, cause: str) -> CallError:
    """Make the error for a reply that gives no verdict. It quotes the reply."""
    if outcome.finish == "length":
        cause += "; it was cut short, so raise its `max_tokens`"
    said = outcome.refusal or outcome.text or outcome.reasoning or ""
    return CallError(f"the judge's reply {cause}: {quote(said, 600)}")


def _objects(outcome: Outcome, key: str) -> list[_Found]:
    """Find the objects that could be a verdict, leaving out those that are a draft.

    The gateway has taken off reasoning that it could be sure of. A verdict needs more care: any
    mark of reasoning outside a JSON object counts, even where it might only be quoted.
    """
    text, at, broken = outcome.text, 0, 0
    names = re.compile(rf'\{{\s*"(reason|{key})"', re.IGNORECASE)
    landmarks = re.compile(_LANDMARK)
    found: list[_Found] = []
    is_reasoning = is_broken = False
    while broken <= _MOST_BROKEN_OBJECTS and (mark := landmarks.search(text, at)):
        at = mark.end()
        if mark["opening"]:
            is_reasoning = True
        elif mark["closing"]:
            # After a broken verdict, the mark may lie inside its reason, quoted from the answer.
            is_broken = is_broken and not is_reasoning
            found, is_reasoning = [], False
        else:
            try:
                value, at = _decoder.raw_decode(text, mark.start())
            except (ValueError, RecursionError):
                # Whatever parses inside or before a broken verdict is only what it quotes.
                is_broken = is_broken or bool(names.match(text, mark.start()))
                broken += 1
            else:
                if not is_reasoning and ("reason" in value or key in value):
                    found.append(_Found(value, mark.start(), at))
    if is_broken or broken > _MOST_BROKEN_OBJECTS:
        raise unusable(outcome, "is broken JSON")
    # A verdict that the judge went on to reconsider is not final either.
    return [] if is_reasoning else found


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


def read_verdict(outcome: Outcome, key: str) -> tuple[str, Any]:
    """Return the judge's reason and the value under `key`, or raise `CallError`.

    An object that is also in `outcome.messages` may be one that the judged answer forged.
    """
    text, found = outcome.text, _objects(outcome, key)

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
    # A reply that opened its reasoning and never closed it is kept as both text and reasoning.
    may_be_draft = (outcome.reasoning or "").endswith(text.strip()) and not opens(last)
    if (
        (may_be_draft and not (reasoned and closes(last)))
        or any(each.reason is not None or not reasoned for each in rivals)
        or (is_amid_prose and (rivals or not reasoned))
        or (outcome.finish == "length" and not closes(last))
    ):
        raise unusable(outcome, f"leaves its {key} unclear")
    return as_text(last.reason), value


def read_score(outcome: Outcome, low: float, high: float) -> tuple[str, float]:
    """Return the reason, and the score mapped from its scale onto 0 to 1."""
    reason, score = read_verdict(outcome, "score")
    if isinstance(score, str) and re.fullmatch(r"\s*-?\d{1,9}(\.\d+)?\s*", score):
        score = float(score)
    if type(score) not in (int, float) or not low <= score <= high:
        raise unusable(outcome, f"has no score from {low:g} to {high:g}")
    return reason, (score - low) / (high - low)
