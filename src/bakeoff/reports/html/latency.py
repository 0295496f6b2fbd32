"""The spread of each arm's latency, as histograms on one scale."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bakeoff.analysis.figures import Latency
from bakeoff.reports.html.plot import Scale, Tick, round_time
from bakeoff.support.wording import duration

_BINS = 60


class Histogram(NamedTuple):
    """How many of one arm's answers took how long."""

    name: str
    heights: Sequence[float]
    """Each bar's height, as a share of the tallest."""
    p50: Tick
    p95: Tick


class Spread(NamedTuple):
    """The histograms of all the arms, and the axis that they share."""

    histograms: Sequence[Histogram]
    ticks: Sequence[Tick]
    is_log: bool


def spread(arms: Mapping[str, tuple[Sequence[float], Latency]]) -> Spread | None:
    """Draw each arm's milliseconds and their percentiles. `None` if nothing took a millisecond."""
    ends = [end(times) for times, _ in arms.values() if times for end in (min, max)]
    if max(ends, default=0) < 1:
        return None
    scale = Scale.of_amounts([max(end, 1) for end in ends])

    def histogram(name: str, times: Sequence[float], latency: Latency) -> Histogram:
        counts = Counter(min(int(scale.place(time) * _BINS), _BINS - 1) for time in times)
        tallest = max(counts.values())
        marks = (
            Tick(scale.place(time or 0), duration(time)) for time in (latency.p50, latency.p95)
        )
        return Histogram(name, [counts[n] / tallest for n in range(_BINS)], *marks)

    histograms = [histogram(name, *timed) for name, timed in arms.items() if timed[0]]
    return Spread(histograms, scale.ticks(round_time), scale.is_log)
