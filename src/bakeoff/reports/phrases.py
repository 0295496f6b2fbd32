"""Figures in words, for more than one report."""

from typing import Any

from bakeoff.analysis.calibration import OrderEffect
from bakeoff.analysis.pairing import Difference, Finding, finding
from bakeoff.analysis.results import Tally
from bakeoff.analysis.stats.estimates import Interval
from bakeoff.analysis.units import in_unit, signed, with_points
from bakeoff.core.metric import PASS_RATE, Metric
from bakeoff.core.run import RunRecord
from bakeoff.reports.blocks import Line
from bakeoff.support.wording import UNDEFINED, counted, dollars, percent, quote

_VERDICTS = {
    "better": Line("better", "good"),
    "worse": Line("worse", "bad"),
    "unclear": Line("cannot tell"),
}


def excerpt(value: Any, width: int) -> str:
    """A value as `quote` gives it, but with its own quotes unescaped, so that JSON is readable."""
    quoted = quote(value, width)
    if not isinstance(value, str):
        return quoted
    return '"' + quoted[1:-1].replace('\\"', '"') + '"'


def rate_range(interval: Interval | None) -> str:
    """A rate's range, such as `58-92%`, with decimals only if it is narrow."""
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
    """What 1,000 attempts cost, which reads better than a fraction of a cent."""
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


def heading(metric: Metric) -> str:
    """The metric's name above a column or a plot. A user's own name keeps its letter case."""
    return metric.title if metric.source else metric.title.capitalize()


def amount(metric: Metric, value: float | None) -> str:
    return in_unit(metric.unit, value)


def amount_range(metric: Metric, interval: Interval | None) -> str:
    if interval is None or metric.unit == "share":
        return rate_range(interval)
    low, high = interval
    if metric.unit == "score":
        return f"{low:.2f}-{high:.2f}"
    if metric.unit in ("usd", "ms"):
        low = max(low, 0)
    return f"{amount(metric, low)} to {amount(metric, high)}"


def gap(metric: Metric, difference: float | None) -> str:
    """A difference with its sign, in the metric's units."""
    return signed(metric.unit, difference)


def gap_range(interval: Interval | None, metric: Metric = PASS_RATE) -> str:
    return " to ".join(gap(metric, end) for end in interval) if interval else UNDEFINED


def change(difference: Difference, metric: Metric) -> str:
    """The difference: in per cent for cost and its kin, and else in the metric's own units."""
    if difference.ratio is None:
        return gap(metric, difference.difference)
    return f"{difference.ratio - 1:+z,.0%}"


def p_value(value: float) -> str:
    return "p<0.001" if value < 0.001 else f"p={value:.{3 if value < 0.1 else 2}f}"


def order_sentence(order: OrderEffect) -> str:
    """How far a pairwise judge was swayed by which answer came first."""
    kept = f"{percent(order.consistency)} of {counted(order.pairs, 'pair')}"
    said = f"The judge kept its verdict when the order was swapped in {kept}"
    if (first := order.first_position_rate) is not None:
        said += f", and chose the first answer {percent(first)} of the time (unbiased is 50%)"
    return f"{said}."


def finding_word(found: Finding) -> Line:
    return _VERDICTS[found]


def verdict_word(difference: Difference) -> Line:
    """The verdict in a word or a few, with its scope if only the narrower test can tell."""
    if not difference.pairs:
        return Line("not compared", "warning")
    word = finding_word(finding(difference))
    if finding(difference) != difference.verdict:
        scope = "this case" if difference.pairs == 1 else "these cases"
        return word._replace(text=f"{word.text} on {scope}")
    return word


def these(count: int, noun: str = "case") -> str:
    """`this case` or `these 3 cases`."""
    return f"this {noun}" if count == 1 else f"these {counted(count, noun)}"


def verdict_sentence(difference: Difference, a: str, b: str, metric: Metric = PASS_RATE) -> str:
    """One paired test, as a claim with its evidence and its scope."""
    if not difference.pairs:
        if metric.kind == "preference":
            return f"{a} cannot be compared with {b}: the judge gave no verdict that they share."
        return f"{a} cannot be compared with {b}: no case was scored in both."
    evidence, narrower = _evidence(difference, metric), difference.on_these_cases
    if difference.verdict != "unclear":
        return f"{a} is {difference.verdict} than {b}: {evidence}."
    if narrower and narrower.verdict != "unclear":
        sides = (
            _with_range(metric, difference.a_mean, narrower.a_interval),
            _with_range(metric, difference.b_mean, narrower.b_interval),
        )
        claim = f"On {these(difference.pairs)}, {a} is {narrower.verdict} than {b}"
        sentence = f"{claim}: {' against '.join(sides)}, {p_value(narrower.p_value)}."
        if difference.pairs == 1:
            return f"{sentence} That says nothing about other cases."
        return f"{sentence} Cannot tell if that holds for other cases: {evidence}."
    sentence = f"Cannot tell {a} from {b}: {evidence}"
    if narrower and narrower.p_value < difference.p_value:
        sentence += f" (on {these(difference.pairs)} alone, {p_value(narrower.p_value)})"
    if difference.more_to_tell:
        return f"{sentence}. About {more_to_tell(difference)} would tell, if the gap is real."
    return f"{sentence}."


def _with_range(metric: Metric, value: float | None, interval: Interval | None) -> str:
    said = amount(metric, value)
    return f"{said} ({amount_range(metric, interval)})" if interval else said


def _evidence(difference: Difference, metric: Metric) -> str:
    said = with_points(metric.unit, gap(metric, difference.difference))
    if difference.interval:
        said += f" ({gap_range(difference.interval, metric)})"
    if difference.ratio is not None:
        said += f", or {change(difference, metric)}"
    said += f", {p_value(difference.p_value)}"
    if difference.dropped:
        said += f", on {counted(difference.pairs, 'shared case')}"
        said += f", leaving out {counted(difference.dropped, 'case')} scored on one side only"
    return said


def more_to_tell(difference: Difference) -> str:
    """About how much more would settle a test, such as `50 more cases`."""
    return counted(int(float(f"{difference.more_to_tell:.2g}")), f"more {difference.unit}")
