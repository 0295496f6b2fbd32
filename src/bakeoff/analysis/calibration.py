"""How far a judge can be trusted, from cases whose right verdict is known."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import combinations
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.analysis.label_sample import Draw, Group, HowDrawn, label_groups
from bakeoff.analysis.stats import agreement
from bakeoff.analysis.stats.agreement import Ratio, Stratum
from bakeoff.analysis.stats.estimates import Interval, mean, wilson
from bakeoff.analysis.stats.paired import ALPHA, difference_interval, holm, sign_flip_p

Drawn = Literal["all", "random", "by_verdict", "assumed_by_verdict", "chosen"]

ASSUMED_SAMPLE = -2
"""Stands for the sample of labels that are taken to have been drawn by today's verdicts."""


class Judged(NamedTuple):
    """One answer with a judge's verdict on it, and its label if it has one.

    Verdicts and labels are `pass` or `fail`; for a pairwise judge, `1`, `2` or `tie`.
    """

    case: str
    label: str | None
    verdict: str | None
    """`None` where the judge erred."""
    swapped: str | None = None
    """A pairwise judge's verdict when output 2 was shown first."""
    reason: str = ""
    shown: Mapping[str, Any] = {}
    """What a person needs in order to label it."""
    arms: tuple[str, ...] = ()
    """The arm that gave the answer, or the two that gave a pair. Empty if it is not known."""
    trial: int = 1
    draws: tuple[HowDrawn, ...] = ("random",)
    """How it came to be labelled. It has several if it was drawn into several samples."""
    note: str = ""
    is_example: bool = False
    """Whether the judge is shown it as an example, so that agreeing with it proves nothing."""


class Figure(Struct, frozen=True):
    """A share from 0 to 1 with its 95% range. Either is `None` where it cannot be known."""

    value: float | None
    interval: Interval | None = None


class Disagreement(Struct, frozen=True):
    """An answer on which the judge's verdict is not the label."""

    case: str
    label: str
    verdict: str
    reason: str
    arms: tuple[str, ...] = ()
    note: str = ""
    """What the labeller wrote about it."""


class OrderEffect(Struct, frozen=True):
    """How much a pairwise judge's verdict depends on which answer it sees first."""

    pairs: int
    consistency: float | None
    """The share of pairs with the same verdict in both orders."""
    first_position_rate: float | None
    """Among verdicts for one side, the share for whichever was shown first. Unbiased is 0.5."""


class Agreement(Struct, frozen=True, kw_only=True):
    """How well one judge agrees with the labels. docs/judging.md explains each figure."""

    judged: int
    labelled: int
    errors: int
    is_weighted: bool
    accuracy: Figure
    kappa: float | None
    true_positive_rate: Figure
    true_negative_rate: Figure
    judge_pass_rate: float | None
    corrected_pass_rate: Figure | None
    """`None` for a pairwise judge."""
    order: OrderEffect | None
    accuracy_swapped: Figure | None
    accuracy_in_both_orders: Figure | None
    disagreements: tuple[Disagreement, ...]
    arms: tuple[str, ...] = ()
    """The arms whose answers were judged."""
    drawn: Drawn = "random"
    """How the labelled answers were drawn."""
    examples_left_out: int = 0
    """How many labels are a judge's own `examples`, and so are not among `labelled`."""
    others_left_out: int = 0
    """How many more are left out because a fairly drawn sample is there to use instead."""


class JudgeComparison(Struct, frozen=True):
    """A paired test of whether judge `a` or judge `b` agrees with the labels more often."""

    a: str
    b: str
    labels: int
    difference: float | None
    """The accuracy of `a` less that of `b`."""
    interval: Interval | None
    p_value: float
    """Adjusted for the number of comparisons, by Holm's method."""
    better: str | None
    """The name of the better judge, or `None` if these labels cannot tell."""


def order_effect(
    verdicts: Sequence[tuple[Hashable, Hashable]], first: Hashable, second: Hashable
) -> OrderEffect:
    """Measure it from pairs of verdicts: with `first` shown first, then with `second` first."""
    for_first = sum((one == first) + (other == second) for one, other in verdicts)
    decided = sum(each in (first, second) for pair in verdicts for each in pair)
    consistent = sum(one == other for one, other in verdicts)
    return OrderEffect(
        len(verdicts), Ratio(consistent, len(verdicts)).value, Ratio(for_first, decided).value
    )


def measure_agreement(items: Sequence[Judged], *, is_pairwise: bool) -> Agreement:
    """Hold one judge's verdicts against the labels, weighted by how the labels were drawn."""
    judged = [each for each in items if each.verdict]
    labelled = [each for each in judged if each.label]
    sample = _Sample(judged)
    weighted = [(judged[position], weight) for position, weight in sample.weights().items()]

    def table(verdict_of: Callable[[Judged], str | None]) -> agreement.Table:
        weights: defaultdict[tuple[Hashable, Hashable], float] = defaultdict(float)
        for each, weight in weighted:
            if verdict := verdict_of(each):
                weights[each.label, verdict] += weight
        return weights

    def figure(ratio: Ratio) -> Figure:
        if ratio.value is None or sample.is_weighted:
            return Figure(ratio.value)
        return Figure(ratio.value, wilson(ratio.value, ratio.whole))

    main = table(lambda each: each.verdict)
    positive, negative = ("1", "2") if is_pairwise else ("pass", "fail")
    arms = tuple(dict.fromkeys(arm for each in items for arm in each.arms))
    pass_rate = corrected = order = swapped = in_both_orders = None
    if not is_pairwise:
        pass_rate = Ratio(sum(each.verdict == "pass" for each in judged), len(judged)).value
        corrected = sample.corrected_pass_rate() if len(arms) < 2 else Figure(None)
    if both := [(each.verdict, each.swapped) for each in judged if each.swapped]:
        order = order_effect(both, "1", "2")
        swapped = figure(agreement.accuracy(table(lambda each: each.swapped)))
        in_both_orders = figure(agreement.accuracy(table(_verdict_in_both_orders)))
    examples = sum(each.is_example for each in labelled)
    return Agreement(
        judged=len(judged),
        labelled=len(weighted),
        errors=len(items) - len(judged),
        is_weighted=sample.is_weighted,
        accuracy=figure(agreement.accuracy(main)),
        kappa=agreement.kappa(main),
        true_positive_rate=figure(agreement.recall(main, positive)),
        true_negative_rate=figure(agreement.recall(main, negative)),
        judge_pass_rate=pass_rate,
        corrected_pass_rate=corrected,
        order=order,
        accuracy_swapped=swapped,
        accuracy_in_both_orders=in_both_orders,
        disagreements=tuple(
            Disagreement(each.case, each.label, each.verdict, each.reason, each.arms, each.note)
            for each in labelled
            if each.label and each.verdict and each.label != each.verdict and not each.is_example
        ),
        arms=arms,
        drawn=sample.drawn,
        examples_left_out=examples,
        others_left_out=len(labelled) - examples - len(weighted),
    )


def _verdict_in_both_orders(item: Judged) -> str | None:
    if item.swapped is None:
        return None
    return item.verdict if item.verdict == item.swapped else "tie"


class _Sample:
    """The labelled ones among some judged answers, and what each of them stands for."""

    def __init__(self, judged: Sequence[Judged]) -> None:
        self._judged = judged
        self._labelled = labelled = [each for each in judged if each.label]
        draws = [each.draws for each in labelled]
        ways = {way for each in draws for way in each}
        by_verdict = {way.sample for way in ways if isinstance(way, Draw)}
        self.drawn: Drawn = "chosen" if ways == {"chosen"} else "random"
        if by_verdict:
            self.drawn = "assumed_by_verdict" if ASSUMED_SAMPLE in by_verdict else "by_verdict"
        if len(labelled) == len(judged):
            self.drawn = "all"
        self.is_weighted = self.drawn in ("by_verdict", "assumed_by_verdict")
        if self.drawn in ("all", "chosen"):
            self._groups = [Group(len(judged), range(len(labelled)))] if labelled else []
            self.is_whole = self.drawn == "all"
        else:
            self._groups, self.is_whole = label_groups(draws, len(judged))

    def test_groups(self) -> list[Group]:
        """Return the groups without a judge's examples, by position among the judged answers."""
        positions = [position for position, each in enumerate(self._judged) if each.label]
        groups = []
        for stands_for, labels in self._groups:
            kept = [positions[n] for n in labels if not self._labelled[n].is_example]
            groups.append(Group(stands_for * len(kept) / len(labels), kept))
        return groups

    def weights(self) -> dict[int, float]:
        """Weigh each label that can test a judge, by its position among the judged answers."""
        weights: defaultdict[int, float] = defaultdict(float)
        for stands_for, positions in self.test_groups():
            for position in positions:
                weights[position] += stands_for / len(positions) if self.is_weighted else 1
        return weights

    def corrected_pass_rate(self) -> Figure:
        """Estimate the pass rate that labelling every answer would give."""
        if not self.is_whole:
            return Figure(None)
        groups = [(size, [self._labelled[n] for n in labels]) for size, labels in self._groups]
        # A random sample is sharpened by the verdicts, unless the judge was shown some of it.
        if not self.is_weighted and not any(each.is_example for each in self._labelled):
            [(_, drawn)] = groups
            given = Counter(each.verdict for each in self._judged)
            groups = [
                (n, [e for e in drawn if e.verdict == verdict]) for verdict, n in given.items()
            ]
        strata = [
            Stratum(size, len(labels), sum(each.label == "pass" for each in labels))
            for size, labels in groups
        ]
        return Figure(*(agreement.corrected_rate(strata) or (None, None)))


def compare_judges(judges: Mapping[str, Sequence[Judged]]) -> tuple[JudgeComparison, ...]:
    """Test each two judges' accuracy against each other, on the labels that both gave a verdict on.

    Each judge has the same answers in the same order.
    """
    found = [_compare(a, b, judges) for a, b in combinations(judges, 2)]
    comparisons = []
    for each, p_value in zip(found, holm([each.p_value for each in found]), strict=True):
        ahead = each.a if (each.difference or 0) > 0 else each.b
        comparisons.append(
            replace(each, p_value=p_value, better=ahead if p_value < ALPHA else None)
        )
    return tuple(comparisons)


def _compare(a: str, b: str, judges: Mapping[str, Sequence[Judged]]) -> JudgeComparison:
    pairs = [
        (one, other)
        for one, other in zip(judges[a], judges[b], strict=True)
        if one.verdict and other.verdict
    ]
    sample = _Sample([one for one, _ in pairs])
    gaps = [(one.verdict == one.label) - (other.verdict == other.label) for one, other in pairs]
    positions = list(sample.weights())
    if not positions:
        return JudgeComparison(a, b, 0, None, None, 1.0, None)
    if sample.is_weighted:
        strata = [(size, [gaps[n] for n in group]) for size, group in sample.test_groups() if group]
        difference, interval, p_value = agreement.stratified_difference(strata)
        if not sample.is_whole:  # The answers that no label stands for could reverse it.
            return JudgeComparison(a, b, len(positions), difference, None, 1.0, None)
    else:
        found = [gaps[position] for position in positions]
        # Two answers to one case are not independent.
        cases = [pairs[position][0].case for position in positions]
        difference, interval = mean(found), difference_interval(found, cases)
        p_value = sign_flip_p(found, cases)
    return JudgeComparison(a, b, len(positions), difference, interval, p_value, None)
