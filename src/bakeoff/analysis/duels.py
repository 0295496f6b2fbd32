"""What a pairwise judge made of each arm."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import asdict

from bakeoff.analysis.calibration import OrderEffect, order_effect
from bakeoff.analysis.ledger import Total
from bakeoff.analysis.pairing import Difference, Pair, weigh
from bakeoff.analysis.results import Values
from bakeoff.core.duel import Duel
from bakeoff.core.metric import PREFERENCE

_POINTS = {"arm": 1.0, "tie": 0.0, "reference": -1.0, None: 0.0}


class PairwiseResult(Difference, frozen=True, kw_only=True):
    """One arm against the reference. `difference` is the share of duels won less the share lost."""

    ties: int
    errors: int
    order: OrderEffect
    judge_cost_usd: float | None


def preferences(duels: Sequence[Duel], reference: str) -> Mapping[str, Values]:
    """Each arm's values of the `preference` metric: 1 for a win, 0 for a tie and -1 for a loss.

    The reference has one 0 for each case that was judged. Its trials are not draws of their own,
    so the narrower test never applies against it.
    """
    points: dict[str, dict[str, list[float]]] = {reference: {}}
    for duel in duels:
        if not duel.error:
            points.setdefault(duel.arm, {}).setdefault(duel.case, []).append(_POINTS[duel.winner])
            points[reference][duel.case] = [0.0]
    return points


def summarise_duels(
    duels: Sequence[Duel], reference: str, clusters: Mapping[str, str], margin: float | None = None
) -> list[PairwiseResult]:
    by_arm = defaultdict(list)
    for duel in duels:
        by_arm[duel.arm].append(duel)
    values = preferences(duels, reference)
    pairs = [
        Pair(PREFERENCE, arm, reference, values.get(arm, {}), values[reference], clusters)
        for arm in by_arm
    ]
    results = []
    for own, found in zip(by_arm.values(), weigh(pairs, margin=margin), strict=True):
        cost = Total()
        for duel in own:
            cost.add(duel.cost_usd)
        judged = [(duel.shown_first, duel.shown_second) for duel in own if duel.reasons]
        results.append(
            PairwiseResult(
                **asdict(found),
                ties=found.pairs - found.wins - found.losses,
                errors=sum(duel.error is not None for duel in own),
                order=order_effect(judged, "arm", "reference"),
                judge_cost_usd=cost.value,
            )
        )
    return results
