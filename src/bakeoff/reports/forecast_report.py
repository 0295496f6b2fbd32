"""What a dry run prints."""

from collections.abc import Iterator
from typing import Any

from bakeoff.core.forecast import Estimate, Forecast
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.support.wording import UNDEFINED, UNKNOWN, counted, dollars


def sections(forecast: Forecast) -> list[Section]:
    """The estimate for each arm and judge, then the total and how it stands to the budget."""
    table = Table(
        ["Arm or judge", "Calls", "Cached", "Tokens in", "Tokens out", "Likely", "At most"],
        list(map(_row, forecast.estimates)),
    )
    return [Section("Dry run: nothing was called", [table]), Section("", list(_totals(forecast)))]


def _row(estimate: Estimate) -> list[str]:
    counts = estimate.calls, estimate.cached, estimate.input_tokens, estimate.output_tokens
    ceiling = UNDEFINED if estimate.ceiling_usd is None else dollars(estimate.ceiling_usd)
    return [
        estimate.name,
        *(UNKNOWN if n is None else f"{n:,}" for n in counts),
        dollars(estimate.cost_usd),
        ceiling,
    ]


def _totals(forecast: Forecast) -> Iterator[Line]:
    calls, ceiling = counted(forecast.calls, "call"), forecast.ceiling_usd
    own = [each for each in forecast.estimates if each.calls and each.model is None]
    untried = [each.name for each in own if each.cost_usd is None]
    unpriced = [name for name in forecast.unpriced if name not in untried]
    total = f"{calls} would likely cost {dollars(forecast.known_cost_usd)}"
    if forecast.unpriced and not forecast.known_cost_usd:
        total = f"{calls} would cost an unknown amount"
    said = [f"{total}." if ceiling is None else f"{total}, and at most {dollars(ceiling)}."]
    if forecast.is_batch:
        said.append("Calls that can go in a batch are counted at batch prices.")
    if unpriced:
        said.append(f"No price is known for: {', '.join(unpriced)}.")
    if untried:
        said.append(f"Only a run shows the cost of: {', '.join(untried)}.")
        said.append("A call to an app or agent counts once here, however many it makes itself.")
    if any(each.ceiling_usd for each in own):
        said.append("An agent can pass its `max_cost_usd` by one reply, and a retry starts afresh.")
    if ceiling is None and not (own or unpriced):
        said.append("There is no ceiling without `max_tokens`, or with a tool loop.")
    text = " ".join(said)
    yield Line(text, "warning") if forecast.unpriced and ceiling is None else Line(text)
    if (cap := forecast.max_cost_usd) is None:
        return
    if forecast.is_over_budget:
        yield Line(f"That is over the budget of {dollars(cap)}.", "bad")
    elif ceiling is not None and ceiling <= cap:
        yield Line(f"That is within the budget of {dollars(cap)}.", "good")
    elif unpriced:
        yield Line("A budget refuses any model that has no price and reports none.", "warning")
    else:
        yield Line(f"The run may still stop at the budget of {dollars(cap)}.", "warning")


def document(forecast: Forecast) -> dict[str, Any]:
    """What `--dry-run --json` prints."""
    totals = ("calls", "cost_usd", "ceiling_usd", "max_cost_usd", "is_over_budget", "unpriced")
    return {
        "arms": list(forecast.arms.values()),
        "judges": list(forecast.judges.values()),
        **{key: getattr(forecast, key) for key in totals},
    }
