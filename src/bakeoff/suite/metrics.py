"""Verifies the `metric`, `margin` and `gate` keys of a suite, before any call is paid for."""

from collections.abc import Mapping

from bakeoff.core.gate import CLASS_FIGURES, LATENCY_FIGURES, Gate
from bakeoff.core.metric import (
    Metric,
    MetricChoice,
    Unit,
    carried_margin,
    choose_metric,
    list_metrics,
    margin_problem,
)
from bakeoff.core.run import Selection
from bakeoff.suite.case_loader import CaseLoader
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.spec import Spec
from bakeoff.support.errors import suggest


def read_metric(
    spec: Spec, selection: Selection, loader: CaseLoader, findings: ProblemCollector
) -> MetricChoice | None:
    """The metric that this run names, if any. A flag wins over the suite."""
    choice = _choice(spec, selection.metric)
    if findings.has_errors or findings.document.measured:
        return choice  # Checks are then missing from the loader, so good names would look wrong.
    metrics = _metrics(loader)
    metric, where = choose_metric(metrics, choice), "--metric" if selection.metric else "metric"
    if choice and not metric and not _is_part_of_a_measure(choice.name, loader):
        findings.add(_no_such("metric", choice.name, list(metrics)), where)
    elif selection.race and choice and not _can_race(metric, loader):
        allowed = "`pass_rate`, `score` or a check that every case has"
        findings.add(
            f"a race needs a metric from 0 to 1: {allowed}. Name one with --metric.", where
        )
    margin = read_margin(spec, selection, loader)
    if margin is not None and (problem := margin_problem(margin, metric)):
        findings.add(problem, "margin" if selection.margin is None else "--margin")
    _verify_gate(spec.gate, metrics, loader, findings)
    return choice


def read_margin(spec: Spec, selection: Selection, loader: CaseLoader) -> float | None:
    """The margin of this run. The suite's is dropped if a flag picks a metric in other units."""
    if selection.margin is not None:
        return selection.margin
    metrics = _metrics(loader)

    def metric(flag: str | None) -> Metric | None:
        choice = _choice(spec, flag)
        if found := choose_metric(metrics, choice):
            return found
        return Metric(choice.name, "measure", "number", source=choice.name) if choice else None

    return carried_margin(spec.margin, metric(None), metric(selection.metric))


def _choice(spec: Spec, flag: str | None) -> MetricChoice | None:
    own = MetricChoice(spec.metric) if isinstance(spec.metric, str) else spec.metric
    return MetricChoice.parse(flag).within(own) if flag else own


def _metrics(loader: CaseLoader) -> dict[str, Metric]:
    measures: list[tuple[str, Unit]] = [(each.name, "number") for each in loader.measures]
    return list_metrics(loader.all_check_kinds, measures, has_pairwise=loader.pairwise is not None)


def _is_part_of_a_measure(name: str, loader: CaseLoader) -> bool:
    """Which keys or words a measure returns is known only once it has run."""
    return any(name.startswith(f"{each.name}.") for each in loader.measures)


def _can_race(metric: Metric | None, loader: CaseLoader) -> bool:
    if metric is None or not metric.is_from_checks:
        return False
    return metric.kind != "check" or any(check.name == metric.source for check in loader.checks)


def _no_such(noun: str, name: str, known: list[str]) -> str:
    if name in ("pass_rate", "score"):
        return f"there is no `{name}`, since the suite has no check."
    return f"there is no {noun} `{name}`. {suggest(name, known)}"


def _verify_gate(
    gate: Gate, metrics: Mapping[str, Metric], loader: CaseLoader, findings: ProblemCollector
) -> None:
    if isinstance(gate.arms, list) and not gate.arms:
        findings.add("names no arm, so the gate would judge nothing. Name one.", "gate", "arms")
    for tag in gate.tags:
        if tag not in loader.tags:
            findings.add(
                f"no case has this tag. {suggest(tag, sorted(loader.tags))}", "gate", "tags", tag
            )
    if not gate.limits:
        return
    figures = [*metrics, *LATENCY_FIGURES]
    for check, kind in loader.all_check_kinds.items():
        parts = CLASS_FIGURES if kind in ("label", "labels") else ()
        figures += [f"{check}.{part}" for part in ("pass_rate", *parts)]
    for name, limit in gate.limits.items():
        path = "gate", "limits", name
        metric = metrics.get(name)
        is_share = bool(metric.bounds) if metric else name in figures and "." in name
        if name not in figures and not _is_part_of_a_measure(name, loader):
            findings.add(_no_such("figure", name, figures), *path)
        elif limit.min is None and limit.max is None:
            findings.add("needs `min`, `max` or both.", *path)
        elif limit.min is not None and limit.max is not None and limit.min > limit.max:
            findings.add("`min` is above `max`, so no run could meet it.", *path)
        elif is_share and (largest := max(limit.min or 0, limit.max or 0)) > 1:
            findings.add(f"runs from 0 to 1. For {largest:g}%, write {largest / 100:g}.", *path)
