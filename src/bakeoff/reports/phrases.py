"""Figures in words, for more than one report."""

from bakeoff.analysis.calibration import OrderEffect
from bakeoff.analysis.pairing import Difference
from bakeoff.analysis.results import Tally
from bakeoff.analysis.stats.estimates import Interval
from bakeoff.core.run import RunRecord
from bakeoff.reports.blocks import Line
from bakeoff.support.wording import UNDEFINED, counted, dollars, percent, points

_VERDICTS = {
    "better": Line("better", "good"),
    "worse": Line("worse", "bad"),
    "unclear": Line("cannot tell"),
}


def rate_range(interval: Interval | None) -> str:
    if interval is None:
        return UNDEFINED
    low, high = (round(end * 100) for end in interval)
    return (
        f"{low}-{high}%"
        if high - low > 4
        else f"{percent(interval[0])[:-1]}-{percent(interval[1])}"
    )


def score(value: float | None, interval: Interval | None = None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:.2f} ({interval[0]:.2f}-{interval[1]:.2f})" if interval else f"{value:.2f}"


def for_a_thousand(cost_per_attempt: float | None) -> str:
    return dollars(cost_per_attempt and cost_per_attempt * 1000)


def status_word(tally: Tally) -> str:
    """How a case ended over all its trials."""
    if not tally.trials:
        return "error"
    if tally.is_flaky:
        return "flaky"
    return "pass" if tally.passes else "fail"


def started(record: RunRecord) -> str:
    return record.started_at[:16].replace("T", " ")


def gap_range(interval: Interval | None) -> str:
    return f"{points(interval[0])} to {points(interval[1])}" if interval else UNDEFINED


def p_value(value: float) -> str:
    return "p<0.001" if value < 0.001 else f"p={value:.{3 if value < 0.1 else 2}f}"


def order_sentence(order: OrderEffect) -> str:
    kept = f"{percent(order.consistency)} of {counted(order.pairs, 'pair')}"
    said = f"The judge kept its verdict when the order was swapped in {kept}"
    if (first := order.first_position_rate) is not None:
        said += f", and chose the first answer {percent(first)} of the time (unbiased is 50%)"
    return f"{said}."


def verdict_word(difference: Difference) -> Line:
    return _VERDICTS[difference.verdict]


def verdict_sentence(difference: Difference, a: str, b: str) -> str:
    if not difference.pairs:
        return f"{a} cannot be compared with {b}: no case was scored in both."
    evidence = f"{points(difference.difference)} points ({gap_range(difference.interval)})"
    evidence += f", {p_value(difference.p_value)}"
    if difference.dropped:
        evidence += f", leaving out {counted(difference.dropped, 'case')} scored on one side only"
    if difference.verdict != "unclear":
        return f"{a} is {difference.verdict} than {b}: {evidence}."
    sentence = f"Cannot tell {a} from {b}: {evidence}."
    if difference.interval and not difference.interval[0] <= 0 <= difference.interval[1]:
        sentence += " The range leaves out 0, but the test is stricter, and it decides."
    if difference.more_to_tell:
        sentence += f" About {more_to_tell(difference)} would tell, if the gap is real."
    return sentence


def more_to_tell(difference: Difference) -> str:
    return counted(int(float(f"{difference.more_to_tell:.2g}")), f"more {difference.unit}")
