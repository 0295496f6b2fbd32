"""Reads attempts by the metric that is being improved."""

import math
from collections.abc import Sequence

from bakeoff.analysis.ledger import value_of
from bakeoff.core.attempt import Attempt
from bakeoff.core.metric import Metric, Unit, choose_metric, list_metrics
from bakeoff.core.score import ROUNDING
from bakeoff.engine.plan import Plan
from bakeoff.support.errors import UsageError


def metric_to_improve(plan: Plan) -> Metric:
    """Return the suite's metric, as far as it is known before any attempt."""
    choice = plan.record.metric
    measures: list[tuple[str, Unit]] = [(each.name, "number") for each in plan.measures]
    # A measure that returns a mapping has a metric for each key, named MEASURE.KEY.
    if choice and any(choice.name.startswith(f"{name}.") for name, _ in measures):
        measures.append((choice.name, "number"))
    metrics = list_metrics(plan.record.checks, measures, has_pairwise=plan.pairwise is not None)
    if metric := choose_metric(metrics, choice):
        return metric
    raise UsageError(
        "the suite has no check or measure, so no answer can fail and there is nothing to improve. "
        "Add `checks`."
    )


def describe_aim(metric: Metric, plan: Plan) -> str:
    """Tell the writer what counts as better."""
    if metric.kind == "preference" and plan.pairwise:
        return f"answers that a judge prefers by this rubric: {plan.pairwise.templates[0].source}"
    aim = f"a {metric.better} {metric.title}"
    return aim if metric.is_from_checks else f"{aim}, with answers that are still right"


def merit(metric: Metric, attempt: Attempt) -> float | None:
    """Return the attempt's value of the metric, signed so that more is better."""
    value = value_of(metric, attempt)
    return None if value is None else metric.sign * value


def could_be_better(metric: Metric, attempt: Attempt) -> bool:
    """Whether the attempt falls short. With no best value, as for cost, every one does."""
    if metric.kind == "preference":
        return attempt.status != "error"
    if (value := merit(metric, attempt)) is None:
        return False
    is_true_or_false = isinstance(attempt.measures.get(metric.source), bool)
    bounds = (0.0, 1.0) if is_true_or_false else metric.bounds
    return bounds is None or value < max(metric.sign * end for end in bounds) - ROUNDING


def lead(gaps: Sequence[float]) -> float:
    """Return the sum of `gaps` in units of a typical one. For passes, that is wins less losses."""
    differing = [gap for gap in gaps if abs(gap) > 0]
    if not differing:
        return 0.0
    typical = math.sqrt(math.fsum(gap**2 for gap in differing) / len(differing))
    return round(math.fsum(differing) / typical, 9)
