"""Precision, recall, F1 and the confusion matrix."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

Guesses = Mapping[tuple[frozenset[str], frozenset[str]], float]
"""The weight of each (gold, predicted) pair. Each of a case's k trials weighs 1/k."""

_LARGEST_MATRIX = 200
_MOST_CONFUSIONS = 20


class Quality(Struct, frozen=True):
    """Precision, recall and F1, of one class or averaged over all."""

    precision: float
    recall: float
    f1: float


class LabelQuality(Quality, frozen=True):
    """The scores of one class, with the counts of cases behind them."""

    true_positives: float
    false_positives: float
    false_negatives: float


class Confusion(Struct, frozen=True):
    """How many cases of one class were taken for another."""

    expected: str
    found: str | None
    """`None` for output that is no known class."""
    cases: float


class Classification(Struct, frozen=True):
    """How well one arm told the classes of a `label` or `labels` check apart."""

    accuracy: float
    micro: Quality
    macro: Quality
    labels: Mapping[str, LabelQuality]
    confusion: Sequence[Sequence[float]] | None
    """Gold in rows and predictions in columns, in the order of `labels`, with a last column for
    output that is no known label. `None` for sets of labels, and past 200 classes."""
    commonest_confusions: Sequence[Confusion]
    """Up to twenty, the commonest first. Empty for sets of labels."""


def classify(guesses: Guesses, labels: Sequence[str], *, is_single: bool) -> Classification:
    """Score the guesses. `is_single` says that each has one label, not a set of them.

    Output outside `labels` is a miss for the gold label and a false positive for none.
    """
    hit, extra, missed = (defaultdict[str, float](float) for _ in range(3))
    for (gold, predicted), weight in guesses.items():
        for counts, names in (
            (hit, gold & predicted),
            (extra, predicted - gold),
            (missed, gold - predicted),
        ):
            for name in names:
                counts[name] += weight
    used = [name for name in labels if hit[name] or extra[name] or missed[name]]
    each = {name: _quality(hit[name], extra[name], missed[name]) for name in used}
    pooled = _quality(*(sum(counts[name] for name in used) for counts in (hit, extra, missed)))
    count = len(used) or 1
    return Classification(
        accuracy=sum(w for (gold, predicted), w in guesses.items() if gold == predicted)
        / sum(guesses.values()),
        micro=Quality(pooled.precision, pooled.recall, pooled.f1),
        macro=Quality(
            precision=sum(label.precision for label in each.values()) / count,
            recall=sum(label.recall for label in each.values()) / count,
            f1=sum(label.f1 for label in each.values()) / count,
        ),
        labels=each,
        confusion=_confusion(guesses, used) if is_single and len(used) <= _LARGEST_MATRIX else None,
        commonest_confusions=_commonest_confusions(guesses, used) if is_single else (),
    )


def _quality(hit: float, extra: float, missed: float) -> LabelQuality:
    def share(part: float, whole: float) -> float:
        return part / whole if whole else 0.0

    f1 = share(2 * hit, 2 * hit + extra + missed)
    return LabelQuality(share(hit, hit + extra), share(hit, hit + missed), f1, hit, extra, missed)


def _confusion(guesses: Guesses, labels: Sequence[str]) -> list[list[float]]:
    place = {name: number for number, name in enumerate(labels)}
    matrix = [[0.0] * (len(labels) + 1) for _ in labels]
    for (gold, predicted), weight in guesses.items():
        column = next((place[name] for name in predicted if name in place), -1)
        for name in gold:
            matrix[place[name]][column] += weight
    return matrix


def _commonest_confusions(guesses: Guesses, labels: Sequence[str]) -> list[Confusion]:
    known = set(labels)
    weights = defaultdict[tuple[str, str | None], float](float)
    for (gold, predicted), weight in guesses.items():
        found = next(iter(predicted & known), None)
        for expected in gold - predicted:
            weights[expected, found] += weight
    confusions = [Confusion(*pair, weight) for pair, weight in weights.items()]
    confusions.sort(key=lambda each: (-round(each.cases, 9), each.expected, each.found or ""))
    return confusions[:_MOST_CONFUSIONS]
