"""The three modes of evaluation, by evalblink's own arithmetic."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from bakeoff.checks.answer import Answer, UnreadableError
from bakeoff.checks.judging import verdicts
from bakeoff.checks.kind import Scorer
from bakeoff.checks.shown import judge_messages
from bakeoff.checks.verdict_reader import read_verdict, unusable
from bakeoff.core.outcome import Outcome
from bakeoff.core.score import Score
from bakeoff.gateway.calls import ModelCall
from bakeoff.gateway.route import Route
from bakeoff.importers.evalblink.benchmark import FIELDS, ExpectedItem, FieldWeight
from bakeoff.importers.foreign_check import clamp_score
from bakeoff.support.jsondata import digest, to_builtins
from bakeoff.support.values import as_text, plain
from bakeoff.support.wording import quote

_REPLY = '{"reasoning": "...", "score": N}, where N runs from 1 (not met at all) to 5 (fully met).'


def exact_match(expected: str) -> Scorer:
    """A scorer that passes the expected text, ignoring case and outer space."""

    def score(answer: Answer) -> Score:
        found = answer.text.strip()
        is_equal = found.lower() == expected.strip().lower()
        reason = f"expected {quote(expected)}, found {quote(found)}"
        return Score(is_equal, None, reason, expected, found)

    return score


def weighted_match(
    expected: Sequence[ExpectedItem], weights: Mapping[str, FieldWeight], threshold: float
) -> Scorer:
    """A scorer for a JSON list of objects, by a weighted sum of how well each field matches."""

    def score(answer: Answer) -> Score:
        reply = None
        with suppress(UnreadableError):
            reply = plain(answer.json)
        if isinstance(reply, list) and all(map(_is_item, reply)):
            shares = _shares(expected, reply, weights["percent"].tolerance)
            total = sum(weights[name].weight * shares[name] for name in FIELDS)
            reason = ", ".join(f"{name} {share:.3g}" for name, share in shares.items())
        else:
            total = 0
            reason = f"not a list of objects with {', '.join(FIELDS)}: {quote(answer.text)}"
        reason += f" (score {total:.3g}, threshold {threshold:g})"
        return Score(total >= threshold, clamp_score(total), reason, to_builtins(expected), reply)

    return score


def _is_item(value: Any) -> bool:
    return isinstance(value, dict) and all(name in value for name in FIELDS)


def _shares(
    expected: Sequence[ExpectedItem], reply: list[Any], tolerance: float
) -> dict[str, float]:
    # If a label is repeated, its last object counts.
    found = {as_text(item["use_case"]): item for item in reply}
    wanted = {as_text(item.use_case) for item in expected}
    pairs = [(item, found[key]) for item in expected if (key := as_text(item.use_case)) in found]
    if not pairs:
        return dict.fromkeys(FIELDS, 0.0)
    hits = len(wanted & found.keys())
    precision, recall = hits / len(found), hits / len(wanted)
    # In plain floats, where 0.9 is more than 0.2 from 0.7.
    near = sum(
        isinstance(got["percent"], int | float) and abs(got["percent"] - item.percent) <= tolerance
        for item, got in pairs
    )
    return {
        "use_case": 2 * precision * recall / (precision + recall),
        "percent": near / len(expected),
        "order": sum(got["order"] == item.order for item, got in pairs) / len(expected),
    }


def llm_judge(route: Route, criteria: str, reference: str | None, threshold: float) -> Scorer:
    """A scorer that asks a judge for 1 to 5, and scales that to 0 to 1."""

    async def score(answer: Answer) -> Score:
        asked = (each.content for each in answer.outcome.messages if each.role == "user")
        messages = judge_messages(
            "Assess how well an answer meets a rubric.",
            criteria,
            _REPLY,
            input="\n\n".join(asked),
            reference=reference or None,
            answer=answer.text,
        )
        call = ModelCall(route, messages, digest([criteria, _REPLY])[:12])
        [(reason, value)] = await verdicts(answer.session, [call], _read_judgement)
        return Score(value >= threshold, value, reason, reference)

    return score


def _read_judgement(outcome: Outcome) -> tuple[str, float]:
    reason, score = read_verdict(outcome, "score")
    try:
        whole = math.trunc(float(score))
    except (TypeError, ValueError, OverflowError):
        raise unusable(outcome, "has no score from 1 to 5") from None
    return reason, (min(max(whole, 1), 5) - 1) / 4
