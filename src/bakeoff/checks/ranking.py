"""The `retrieval` check. Its measures follow trec_eval's definitions."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from bakeoff.checks.answer import Answer, UnreadableError, unfenced
from bakeoff.checks.arguments import COLLECTIONS, as_items, listed, read_texts
from bakeoff.checks.kind import Scorer, kind
from bakeoff.core.score import ROUNDING, Score
from bakeoff.support.cells import read_cell
from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import Positive, conform
from bakeoff.support.values import as_text, comparable
from bakeoff.support.wording import quote

__all__ = ["retrieval"]

_SEPARATORS = r"[,;\n]"

Grades = Mapping[str, int]
"""The grade of each relevant id, which is 1 or more."""


def _recall(ranked: Sequence[str], grades: Grades, k: int | None) -> float:
    return sum(each in grades for each in ranked) / len(grades)


def _precision(ranked: Sequence[str], grades: Grades, k: int | None) -> float:
    return sum(each in grades for each in ranked) / (k or len(ranked))


def _hit_ranks(ranked: Sequence[str], grades: Grades) -> list[int]:
    return [rank for rank, each in enumerate(ranked, 1) if each in grades]


def _reciprocal_rank(ranked: Sequence[str], grades: Grades, k: int | None) -> float:
    return 1 / min(_hit_ranks(ranked, grades), default=math.inf)


def _average_precision(ranked: Sequence[str], grades: Grades, k: int | None) -> float:
    return sum(hits / rank for hits, rank in enumerate(_hit_ranks(ranked, grades), 1)) / len(grades)


def _ndcg(ranked: Sequence[str], grades: Grades, k: int | None) -> float:
    def gain(values: Iterable[int]) -> float:
        return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(values, 1))

    ideal = sorted(grades.values(), reverse=True)[:k]
    return gain(grades.get(each, 0) for each in ranked) / gain(ideal)


_MEASURES: dict[str, Callable[[Sequence[str], Grades, int | None], float]] = {
    "recall": _recall,
    "precision": _precision,
    "mrr": _reciprocal_rank,
    "map": _average_precision,
    "ndcg": _ndcg,
}


@kind(has_lenient_reading=True)
def retrieval(
    relevant: Any,
    *,
    k: Positive | None = None,
    score: Literal["recall", "precision", "mrr", "map", "ndcg"] = "recall",
) -> Scorer:
    """Passes when the answer is a ranked list of ids whose first `k` hold those relevant ones: a
    list, or a mapping of ids to grades. `score` is `recall`, `precision`, `mrr`, `map` or `ndcg`,
    and passes at 1.

    For example:

        checks.retrieval("{{ relevant }}", field="ids", k=5, score="ndcg", threshold=0.6)
    """
    grades = _read_grades(relevant)
    title = score + (f"@{k}" if k else "")

    def score_ranking(answer: Answer) -> Score:
        # A repeated id counts once, at its first place.
        ranked = list(dict.fromkeys(_read_ranking(answer)))[:k]
        value = min(_MEASURES[score](ranked, grades, k), 1) if ranked and grades else 0.0
        reason = f"{title} is {value:.3g}"
        if missing := grades.keys() - ranked:
            reason += f"; missing {listed(each for each in grades if each in missing)}"
        return Score(value >= 1 - ROUNDING, value, reason, list(grades), ranked)

    return score_ranking


def _id_text(value: Any) -> str:
    return comparable(as_text(value).strip())


def _read_grades(relevant: Any) -> Grades:
    given = read_cell(read_texts(None, relevant, forbids=False))
    if not isinstance(given, Mapping):
        given = dict.fromkeys(as_items(given, _SEPARATORS), 1)
    if not given:
        remedy = "Leave the case out, or give it a check of its own."
        raise InvalidError(f"names no relevant id, so there is nothing to measure. {remedy}")
    grades = conform(given, dict[str, int], from_text=True)
    return {_id_text(name): grade for name, grade in grades.items() if grade >= 1}


def _read_ranking(answer: Answer) -> list[str]:
    """Read a JSON list of ids or of objects with an `id`, or else ids between separators."""
    try:
        items = answer.json
    except UnreadableError:
        if unfenced(answer.text).lstrip().startswith(("[", "{")):
            raise
        items = answer.text
    if isinstance(items, COLLECTIONS):
        items = [each.get("id", each) if isinstance(each, dict) else each for each in items]
    elif not isinstance(items, dict):
        items = as_items(items, _SEPARATORS)
    if isinstance(items, dict) or any(isinstance(each, dict | list) for each in items):
        raise UnreadableError(f"not a list of ids: {quote(items)}; `field` can pick one out")
    return [_id_text(each) for each in items]
