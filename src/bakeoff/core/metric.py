"""Metrics: the numbers, one for each attempt, by which arms are ranked, tested and gated."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.support.validation import Name

Direction = Literal["higher", "lower"]
Unit = Literal["share", "score", "preference", "usd", "ms", "number"]
MetricKind = Literal[
    "pass_rate", "score", "check", "measure", "preference", "cost", "latency", "turns", "tokens"
]

_BOUNDS = {"share": (0.0, 1.0), "score": (0.0, 1.0), "preference": (-1.0, 1.0)}
_TITLES = {"pass_rate": "pass rate", "score": "mean score", "preference": "judge's preference"}


class MetricChoice(Struct, frozen=True):
    """The metric that a suite or a flag names: `{name: words, better: lower}`."""

    name: Name
    better: Direction | None = None
    """Which direction is good. By default it is lower for cost and latency, and else higher."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `NAME`, `NAME:lower` or `NAME:higher`, as `--metric` takes them."""
        name, _, better = text.rpartition(":")
        if name and better == "lower":
            return cls(name, "lower")
        if name and better == "higher":
            return cls(name, "higher")
        return cls(text)

    def within(self, own: "MetricChoice | None") -> "MetricChoice":
        """This choice, with the direction that the suite's `own` gives the same metric."""
        return own if own and own.name == self.name and self.better is None else self


class Metric(Struct, frozen=True):
    """A metric that a run has: where its values come from, and how to read them."""

    name: str
    kind: MetricKind
    unit: Unit
    better: Direction = "higher"
    source: str = ""
    """The name of the check or measure, for those kinds."""

    @property
    def title(self) -> str:
        """What a sentence calls it."""
        return _TITLES.get(self.kind, self.name)

    @property
    def bounds(self) -> tuple[float, float] | None:
        return _BOUNDS.get(self.unit)

    @property
    def sign(self) -> int:
        """What to multiply a value by so that more is better."""
        return 1 if self.better == "higher" else -1

    @property
    def key(self) -> str:
        """What its values are kept under, which is the same in every run."""
        return f"{self.kind}.{self.source}" if self.source else self.kind

    @property
    def is_from_checks(self) -> bool:
        return self.kind in ("pass_rate", "score", "check")


PASS_RATE = Metric("pass_rate", "pass_rate", "share")
SCORE = Metric("score", "score", "score")
PREFERENCE = Metric("preference", "preference", "preference")
COST = Metric("cost", "cost", "usd", "lower")
LATENCY = Metric("latency", "latency", "ms", "lower")
TURNS = Metric("turns", "turns", "number", "lower")
TOKENS = Metric("tokens", "tokens", "number", "lower")

_RESERVED = {metric.name for metric in (PASS_RATE, SCORE, COST, LATENCY)}


def list_metrics(
    checks: Iterable[str], measures: Iterable[tuple[str, Unit]], *, has_pairwise: bool
) -> dict[str, Metric]:
    """Every metric of a run, by name.

    A check or measure whose name is taken is called `check.NAME` or `measure.NAME`. The suite's own
    names do win over `preference`, `turns` and `tokens`.
    """
    own = [Metric(name, "check", "score", source=name) for name in checks]
    metrics = {each.name: each for each in (PASS_RATE, SCORE)} if own else {}
    own += [Metric(name, "measure", unit, source=name) for name, unit in measures]
    for metric in own:
        name = metric.key if metric.name in _RESERVED or metric.name in metrics else metric.name
        metrics[name] = replace(metric, name=name)
    if has_pairwise:
        metrics.setdefault(PREFERENCE.name, PREFERENCE)
    for metric in (COST, LATENCY, TURNS, TOKENS):
        metrics.setdefault(metric.name, metric)
    return metrics


def choose_metric(metrics: Mapping[str, Metric], choice: MetricChoice | None) -> Metric | None:
    """The metric that `choice` names, or else the default. `None` if there is no such metric.

    The default is the pass rate or, with no check, the pairwise judge's preference or, without
    that, the first measure.
    """
    if choice is None:
        kinds = ("pass_rate", "preference", "measure")
        return next((m for kind in kinds for m in metrics.values() if m.kind == kind), None)
    metric = metrics.get(choice.name)
    return replace(metric, better=choice.better) if metric and choice.better else metric


def margin_problem(margin: float, metric: Metric | None) -> str | None:
    """Why `margin` makes no sense for the metric, if it does not."""
    if not 0 <= margin < math.inf:
        return "must be a number, 0 or more."
    if metric and metric.bounds and margin > 1:
        remedy = f"For {margin:g} points, write {margin / 100:g}."
        return f"must be a number from 0 to 1, as the {metric.title} is. {remedy}"
    return None


def carried_margin(margin: float | None, own: Metric | None, chosen: Metric | None) -> float | None:
    """The margin that was set for the metric `own`, if it means the same for `chosen`.

    Two points of a pass rate can stand for 0.02 of a score, but not for $0.02.
    """
    if own is None or chosen is None or own.key == chosen.key:
        return margin
    return margin if own.is_from_checks and chosen.is_from_checks else None
