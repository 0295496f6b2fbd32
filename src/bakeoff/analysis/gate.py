"""From a run's figures to its exit code."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from msgspec import Struct

from bakeoff.analysis.columns import on_shared_cases
from bakeoff.analysis.figures import ArmSummary
from bakeoff.analysis.results import ArmValues, CaseResult, Results, Values
from bakeoff.analysis.stats.estimates import mean
from bakeoff.analysis.units import in_unit
from bakeoff.analysis.verdict import LEAST_COVERAGE, Verdict
from bakeoff.core.change import first_few
from bakeoff.core.gate import CLASS_FIGURES, Limit
from bakeoff.core.metric import Metric, Unit
from bakeoff.core.run import RunRecord
from bakeoff.core.score import ROUNDING
from bakeoff.support.wording import clip, counted, percent, quote


class GateResult(Struct, frozen=True):
    """Whether a run met its gate, why not, and the exit code: 0, 1 (failed) or 3 (incomplete)."""

    passed: bool
    reasons: tuple[str, ...]
    exit_code: int
    notes: tuple[str, ...] = ()
    """What may make a rule mean less than it seems to, such as a misspelled word in a limit."""


class GatedRun(NamedTuple):
    """What the gate sees of a run. The mappings are by arm."""

    record: RunRecord
    arms: Mapping[str, ArmSummary]
    values: Mapping[str, ArmValues]
    tagged: Mapping[str, Mapping[str, Results]]
    """The results of the cases that have each tag."""
    metrics: Mapping[str, Metric]
    verdict: Verdict


def apply_gate(run: GatedRun) -> GateResult:
    gaps = _why_incomplete(run.record, run.arms)
    failures = list(_broken_rules(run)) if run.record.gate.has_rules else []
    if run.record.against_baseline:
        failures += run.record.against_baseline.failures
    code = 3 if gaps else 1 if failures else 0
    return GateResult(code == 0, (*gaps, *failures), code, tuple(_words_that_never_came(run)))


def _why_incomplete(record: RunRecord, arms: Mapping[str, ArmSummary]) -> list[str]:
    reasons = list(record.shortfalls)
    made = sum(arm.attempts for arm in arms.values())
    if made < record.planned_attempts and not record.race:
        reasons.append(f"only {made:,} of {counted(record.planned_attempts, 'attempt')} were made")
    elif record.status == "interrupted":
        reasons.append("it was interrupted before it reached its verdict")
    allowed = record.gate.max_error_rate
    for arm in arms.values():
        had = f"{arm.name} had {counted(arm.errors, 'error')} in {counted(arm.attempts, 'attempt')}"
        if arm.errors and arm.errors == arm.attempts:
            reasons.append(f"{had}, so nothing was scored")
        elif arm.errors > _exact(allowed) * arm.attempts:
            reasons.append(f"{had}, and the suite's gate.max_error_rate is {allowed:g}")
    return reasons


def _broken_rules(run: GatedRun) -> Iterator[str]:
    gate, gated = run.record.gate, _gated_arms(run)
    if not gated:
        why = "no arm is the best" if gate.arms == "best" else "none that it names was in this run"
        yield f"the gate has no arm to judge: {why}"
    for name in gated:
        if not run.arms[name].attempts:
            yield f"{name} made no attempt, so nothing shows that it meets the gate"
            continue
        yield from _under_pass_rates(run, name)
        for figure, limit in gate.limits.items():
            yield from _outside_limit(run, name, figure, limit)


def _gated_arms(run: GatedRun) -> list[str]:
    wanted, verdict = run.record.gate.arms, run.verdict
    if wanted != "best":
        return [name for name in run.arms if wanted == "all" or name in wanted]
    if verdict.metric != "pass_rate" or not verdict.ranking:
        return [verdict.best] if verdict.best else []
    if verdict.best and not any(arm.errors for arm in run.arms.values()):
        return [verdict.best]
    # Errors count against an arm here. So one that is set apart for them can still be the best,
    # though not one that was given fewer cases.
    results = {name: run.values[name].results for name in verdict.ranking}
    enough = LEAST_COVERAGE * max(map(len, results.values()))
    whole = (name for name in results if len(results[name]) >= enough)
    return [max(whole, key=lambda name: _rate_with_errors(results[name].values()))]


def _under_pass_rates(run: GatedRun, name: str) -> Iterator[str]:
    gate, results = run.record.gate, run.values[name].results
    if gate.min_pass_rate is None and gate.min_case_pass_rate is None and not gate.tags:
        return
    if _is_unchecked(run, results.values()):
        yield f"{name} has no pass rate, since no check scored it"
        return

    def under(own: Collection[CaseResult], least: float, where: str, rule: str) -> Iterator[str]:
        if (rate := _rate_with_errors(own)) < _exact(least):
            reason = f"{name} passed {percent(float(rate))}{where}, under {rule} {least * 100:g}%"
            yield reason + _errors_note(sum(result.errors for result in own), "not passed")

    if gate.min_pass_rate is not None:
        yield from under(results.values(), gate.min_pass_rate, "", "the min_pass_rate of")
    for tag, least in gate.tags.items():
        tagged = run.tagged[name][tag].values() if tag in run.tagged[name] else ()
        if not tagged:
            yield f"{name} ran no case tagged {tag}, so nothing shows that it meets the gate"
        elif _is_unchecked(run, tagged):
            yield f"{name} has no pass rate for the tag {tag}, since no check scored those cases"
        else:
            where = f" of {counted(len(tagged), 'case')} tagged {tag}"
            yield from under(tagged, least, where, "the gate's")
    if gate.min_case_pass_rate is not None:
        yield from _weak_cases(name, results, gate.min_case_pass_rate)


def _is_unchecked(run: GatedRun, results: Collection[CaseResult]) -> bool:
    """Whether these cases passed, if at all, only because they have no check."""
    checks = run.record.checks
    if any(name in checks for result in results for name, _ in result.checks):
        return False
    return not checks or any(result.overall.passes for result in results)


def _weak_cases(name: str, results: Mapping[str, CaseResult], least: float) -> Iterator[str]:
    share = _exact(least)
    weak = [
        f"{clip(case, 40)} passed {result.overall.passes} of {made}"
        for case, result in results.items()
        if result.overall.passes < share * (made := result.overall.trials + result.errors)
    ]
    if weak:
        rule = f"the min_case_pass_rate of {least * 100:g}%"
        yield f"{name} has {counted(len(weak), 'case')} under {rule} ({first_few(weak)})"


def _rate_with_errors(results: Iterable[CaseResult]) -> Fraction:
    """The pass rate with errors counted as not passed, so that an outage cannot pass the gate."""
    endings = Counter((r.overall.passes, r.overall.trials + r.errors) for r in results)
    passed = sum((Fraction(*ending) * cases for ending, cases in endings.items()), Fraction())
    return passed / endings.total()


def _errors_note(errors: int, counted_as: str) -> str:
    return f" ({counted(errors, 'error')} counted as {counted_as})" if errors else ""


def _outside_limit(run: GatedRun, name: str, figure: str, limit: Limit) -> Iterator[str]:
    if cause := _broken_measure(run, name, figure):
        yield f"{name}'s {figure} is unknown, so its limit is not met: {cause}"
        return
    value, unit = _figure(run, name, figure)
    if value is None:
        yield f"{name}'s {figure} is unknown, so its limit is not met"
        return

    def breach(value: float, side: str, bound: float) -> str:
        found, allowed = in_unit(unit, value), in_unit(unit, bound)
        if found == allowed:
            found, allowed = f"{value:.9g}", f"{bound:.9g}"
        return f"{name}'s {figure} is {found}, {side} of {allowed}"

    if limit.max is not None and value > limit.max + abs(limit.max) * ROUNDING:
        yield breach(value, "over the max", limit.max)
    if limit.min is not None:
        arm, errors = run.values[name], run.arms[name].errors
        metric, check = run.metrics.get(figure), figure.removesuffix(".pass_rate")
        if errors and metric and metric.is_from_checks:
            value = _mean_with_errors(arm, arm.of(metric))
        elif errors and not metric and check in run.record.checks:
            value = _mean_with_errors(arm, arm.passes_of(check))
        else:
            errors = 0
        if value < limit.min - abs(limit.min) * 2 * ROUNDING:
            yield breach(value, "under the min", limit.min) + _errors_note(errors, "0")


def _broken_measure(run: GatedRun, name: str, figure: str) -> str | None:
    """Say so if the measure behind a figure broke. The values that it missed could be anything."""
    arm, metric = run.arms[name], run.metrics.get(figure)
    if metric and metric.kind != "measure":
        return None
    if not metric and figure.rpartition(".")[0] in arm.checks:
        return None
    source = metric.source if metric else figure
    for measure, times in arm.broken_measures.items():
        if source == measure or source.startswith(f"{measure}."):
            return f"{measure} broke on {times:,} of {counted(arm.attempts, 'attempt')}"
    return None


def _mean_with_errors(arm: ArmValues, values: Values) -> float:
    """The mean over cases of a metric that comes from the checks, with each error as a 0."""
    shared: list[Mapping[str, Any]] = on_shared_cases(arm.results, values)
    pairs = zip(*(each.values() for each in shared), strict=True)
    total = math.fsum(sum(trials) / (len(trials) + result.errors) for result, trials in pairs)
    only_errors = sum(not result.overall.trials for result in arm.results.values())
    return total / (len(values) + only_errors)


def _figure(run: GatedRun, name: str, figure: str) -> tuple[float | None, Unit]:
    """The value and unit of whatever a limit names. The value is `None` if it is unknown."""
    arm = run.arms[name]
    if metric := run.metrics.get(figure):
        if metric.kind == "cost":  # One attempt of unknown cost makes the mean unknown.
            return arm.cost_per_attempt_usd, "usd"
        if metric.is_from_checks and _is_unchecked(run, run.values[name].results.values()):
            return None, metric.unit
        means = [mean(trials) for trials in run.values[name].of(metric).values()]
        return (mean(means) if means else None), metric.unit
    latencies = {"latency_p50": arm.latency_ms.p50, "latency_p95": arm.latency_ms.p95}
    if figure in latencies:
        return latencies[figure], "ms"
    owner, _, part = figure.rpartition(".")
    if check := arm.checks.get(owner):
        if part == "pass_rate":
            return check.pass_rate, "share"
        if part in CLASS_FIGURES and check.classification:
            average, _, statistic = part.partition("_")
            return getattr(getattr(check.classification, average), statistic), "score"
    if (measure := arm.measures.get(owner)) and measure.counts:
        return measure.counts.get(part, 0) / sum(measure.counts.values()), "share"
    return None, "number"


def _words_that_never_came(run: GatedRun) -> Iterator[str]:
    """A misspelled word has a share of 0, and so meets any `max`."""
    for figure in run.record.gate.limits:
        owner, _, word = figure.rpartition(".")
        came: Counter[str] = Counter()
        for arm in run.arms.values():
            if owner in arm.measures and owner not in arm.checks and figure not in run.metrics:
                came.update(arm.measures[owner].counts)
        if came and word not in came:
            words = first_few([quote(each, 40) for each, _ in came.most_common()])
            yield f"{owner} was never {quote(word)}, so {figure} is 0. Its words were: {words}."


def _exact(share: float) -> Fraction:
    """A share as it was written: 0.29 is 29/100, and not the float nearest to that."""
    return Fraction(str(share))
