"""Checks on the time and money that an answer took."""

from bakeoff.checks.answer import Answer
from bakeoff.checks.kind import Scorer, kind
from bakeoff.core.outcome import CallError
from bakeoff.core.score import Score
from bakeoff.support.validation import Amount
from bakeoff.support.wording import dollars

__all__ = ["max_cost_usd", "max_latency_ms"]


@kind
def max_latency_ms(most: Amount) -> Scorer:
    """Passes when the answer came within that many milliseconds, not counting retries or waiting
    for a turn. An unknown latency is an error.

    For example:

        checks.max_latency_ms(2000)
    """

    def score(answer: Answer) -> Score:
        if (latency := answer.outcome.latency_ms) is None:
            raise CallError(
                "the latency is unknown, as the answer came from a batch or a `recorded` arm. To "
                "time a model, run with --no-cache and without --batch."
            )
        reason = f"took {latency:,.0f} ms; the limit is {most:,.15g} ms"
        return Score(latency <= most, None, reason, most, latency)

    return score


@kind
def max_cost_usd(most: Amount) -> Scorer:
    """Passes when the answer cost no more than that. An unknown cost is an error.

    For example:

        checks.max_cost_usd(0.002)
    """

    def score(answer: Answer) -> Score:
        if (cost := answer.outcome.cost_usd) is None:
            raise CallError("the cost is unknown. Give the model a `price`.")
        reason = f"cost {dollars(cost)}; the limit is {dollars(most)}"
        return Score(round(cost, 12) <= most, None, reason, most, cost)

    return score
