"""The `overlap` check: token F1, ROUGE-L and chrF, for text in any alphabet."""

import string
from collections import Counter
from collections.abc import Callable
from typing import Literal

from bakeoff.checks.answer import Answer
from bakeoff.checks.classes import f1
from bakeoff.checks.kind import Scorer, kind
from bakeoff.core.outcome import CallError
from bakeoff.core.score import ROUNDING, Score
from bakeoff.support.values import comparable
from bakeoff.support.wording import quote

__all__ = ["overlap"]

# These scripts put no space between words, so each of their characters is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SQUAD_TOKEN = rf"[{_UNSPACED}]\p{{M}}*|[^\s{_UNSPACED}]+"
_ROUGE_TOKEN = rf"(?V1)[[{_UNSPACED}]--\p{{P}}]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+"
_ARTICLES = frozenset(["a", "an", "the"])
_WITHOUT_ASCII_PUNCTUATION = str.maketrans("", "", string.punctuation)
_CHRF_ORDER, _CHRF_BETA = 6, 2
_MOST_TOKEN_PAIRS = 10**10


def _token_f1(found: str, expected: str) -> float:
    """SQuAD's F1, which ignores letter case, punctuation, English articles and word order."""
    import regex

    def words(text: str) -> list[str]:
        bare = regex.sub(r"\p{P}", "", comparable(text, True).translate(_WITHOUT_ASCII_PUNCTUATION))
        return regex.findall(_SQUAD_TOKEN, bare)

    our_words, their_words = words(found), words(expected)
    if not their_words:  # The reference is a sign, such as `+`, or is empty.
        return float(found.strip() == expected.strip())
    # Without its articles the option `A` would be nothing, and so would equal an empty answer.
    keeps_articles = set(their_words) <= _ARTICLES and not (our_words and expected.islower())
    ours, theirs = (
        Counter(word for word in each if keeps_articles or word not in _ARTICLES)
        for each in (our_words, their_words)
    )
    return f1((ours & theirs).total(), theirs.total(), ours.total())


def _rouge_l(found: str, expected: str) -> float:
    """The F1 of the longest sequence of words that both texts have in the same order."""
    import regex
    from rapidfuzz.distance import LCSseq

    ours, theirs = (regex.findall(_ROUGE_TOKEN, comparable(t, True)) for t in (found, expected))
    if not ours or not theirs:
        return 0.0
    if len(ours) * len(theirs) > _MOST_TOKEN_PAIRS:
        raise CallError("the two texts are too long for `rouge_l`. Use `f1` or `chrf`.")
    return f1(LCSseq.similarity(ours, theirs), len(theirs), len(ours))


def _chrf(found: str, expected: str) -> float:
    """sacreBLEU's chrF: runs of 1 to 6 characters, without spaces, with recall weighted double."""
    texts = ["".join(comparable(text).split()) for text in (found, expected)]
    orders = range(1, min(_CHRF_ORDER, *map(len, texts)) + 1)
    precision = recall = 0.0
    for n in orders:
        ours, theirs = (Counter(t[at : at + n] for at in range(len(t) - n + 1)) for t in texts)
        shared = (ours & theirs).total()
        precision += shared / ours.total() / len(orders)
        recall += shared / theirs.total() / len(orders)
    if not precision:
        return 0.0
    return (1 + _CHRF_BETA**2) * precision * recall / (_CHRF_BETA**2 * precision + recall)


_MEASURES: dict[str, Callable[[str, str], float]] = {
    "f1": _token_f1,
    "rouge_l": _rouge_l,
    "chrf": _chrf,
}


@kind
def overlap(reference: str, *, score: Literal["f1", "rouge_l", "chrf"] = "f1") -> Scorer:
    """Passes when the answer shares enough wording with that text. `score` is `f1` (words in any
    order), `rouge_l` (words in order) or `chrf` (runs of characters), and passes at 0.5.

    For example:

        checks.overlap("{{ summary }}", score="rouge_l", threshold=0.3)
    """

    def score_overlap(answer: Answer) -> Score:
        value = min(_MEASURES[score](answer.text, reference), 1)
        reason = f"{score} is {value:.3g} between {quote(reference)} and {quote(answer.text)}"
        return Score(value >= 0.5 - ROUNDING, value, reason, reference, answer.text)

    return score_overlap
