"""Later runs compared with the first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from bakeoff.analysis.diff import ArmPair, Diff, weighed_overall
from bakeoff.analysis.figures import latency_of
from bakeoff.analysis.pairing import Difference, Pair, adjusted, finding
from bakeoff.analysis.setup_changes import (
    arm_changes,
    flaky_before,
    missing_checks,
    scoring_changes,
)
from bakeoff.analysis.snapshot import Snapshot
from bakeoff.core.change import Change, Shift, count_in_words
from bakeoff.core.gate import Gate
from bakeoff.core.metric import COST, LATENCY, PASS_RATE, SCORE, Metric
from bakeoff.support.values import freeze


class CheckChange(Difference, frozen=True, kw_only=True):
    """How the pass rate of one check changed from the first run to a later one."""

    pass_rate: Shift
    mean_score: Shift


class ArmChange(CheckChange, frozen=True, kw_only=True):
    """Arm `a` of the later `run` against arm `b` of the first, on the later run's metric."""

    run: str
    metrics: Mapping[str, Difference]
    """The same test on every metric that both runs have, by name."""
    checks: Mapping[str, CheckChange]
    cost_per_attempt_usd: Shift
    latency_ms: Shift
    """The median."""
    setup: tuple[str, ...]
    """What is different about the arm itself."""


class TagChange(NamedTuple):
    """How many cases with one tag were fixed, and how many broke."""

    fixed: int
    broken: int


class RunChange(NamedTuple):
    """One later run against the first."""

    run: str
    arms: Sequence[ArmChange]
    changes: Sequence[Change]
    tags: Mapping[str, TagChange]
    scoring: tuple[str, ...]
    """What is different about the checks."""
    regressions: tuple[str, ...]
    """Why it counts as a regression, if it does."""
    metric: Metric | None
    metrics: Mapping[str, Metric]
    judged_arms: Sequence[ArmChange]
    """`arms`, without the pairwise judge's reference when its preference is the metric."""


def compare_runs(before: Snapshot, after: Snapshot) -> RunChange:
    """Compare two runs on `after.metric`, and on every other metric that they both have."""
    gate = after.data.record.gate if after.data else Gate()
    diff, metric = Diff(before, after, gate.score_tolerance), after.metric
    changes = weighed_overall(diff.changes) if gate.regression == "overall" else diff.changes
    arms = _arm_changes(diff)
    regressions = count_in_words(changes) + missing_checks(before, after)
    for arm in arms:
        if metric and finding(arm) == "worse" and not arm.within_margin:
            scope = "overall" if arm.verdict == "worse" else "on these cases"
            by = "" if metric == PASS_RATE else f", by {metric.title}"
            regressions.append(f"{arm.a} is worse {scope}{by}")
    if not regressions and not any(arm.pairs for arm in arms):
        scored = "was scored" if metric in (None, PASS_RATE) else f"has a {metric and metric.title}"
        regressions.append(f"no case {scored} in both runs, so nothing speaks for it")
    reference = after.pairwise_reference if metric and metric.kind == "preference" else None
    return RunChange(
        run=after.name,
        arms=arms,
        changes=changes,
        tags=_by_tag(changes, after),
        scoring=(*scoring_changes(before, after), *diff.reference_changes()),
        regressions=tuple(regressions),
        metric=metric,
        metrics={**after.metrics, metric.name: metric} if metric else after.metrics,
        judged_arms=[arm for arm in arms if arm.a != reference],
    )


class _ArmTests(NamedTuple):
    """Every test of one arm across two runs."""

    arms: ArmPair
    headline: Pair
    metrics: dict[str, Pair]
    check_passes: dict[str, Pair]


def _arm_changes(diff: Diff) -> list[ArmChange]:
    tests = [_tests_of(diff, arms) for arms in diff.pairs]
    others = [p for each in tests for p in (*each.metrics.values(), *each.check_passes.values())]
    found = _weigh_together([each.headline for each in tests], others, diff.after.margin)
    return [_arm_change(each, found, diff.after) for each in tests]


def _tests_of(diff: Diff, arms: ArmPair) -> _ArmTests:
    metric, (before, after) = diff.after.metric, arms
    headline = Pair(PASS_RATE, after.record.name, before.record.name, {}, {})
    if metric:
        headline = diff.pair(arms, metric)
    metrics, check_passes = {}, {}
    for name, each in diff.after.metrics.items():
        pair = headline if metric and name == metric.name else diff.pair(arms, each)
        if len(pair):
            metrics[name] = pair
        if each.kind == "check" and len(passes := diff.check_passes(arms, each.source)):
            check_passes[each.source] = passes
    return _ArmTests(arms, headline, metrics, check_passes)


def _weigh_together(
    headlines: Sequence[Pair], others: Iterable[Pair], margin: float | None
) -> dict[Pair, Difference]:
    """Adjust the tests on the run's metric as one family, and all the other tests as another.

    Tests with the same evidence, such as a pass rate and its only check, count once and get one
    verdict. A figure that moved on no case could never raise an alarm, so it is not counted.
    """

    def evidence(pair: Pair) -> tuple[object, ...]:
        narrower = pair.lead and f"{pair.lead.p_value:.6g}"
        return f"{pair.p_value:.6g}", narrower, pair.tally

    family = max(1, sum(len(pair) > 0 for pair in headlines))
    p_values = adjusted(headlines)
    found = {pair: pair.conclude(*p_values[pair], family, margin) for pair in headlines}
    settled = {evidence(pair): (*p_values[pair], family) for pair in headlines if len(pair)}
    others = [pair for pair in others if pair not in found]
    distinct = {key: p for p in others if any(p.tally) and (key := evidence(p)) not in settled}
    p_values = adjusted(list(distinct.values()))
    settled |= {key: (*p_values[pair], len(distinct)) for key, pair in distinct.items()}
    for pair in others:
        found[pair] = pair.conclude(*settled.get(evidence(pair), (1.0, 1.0, 1)), None)
    return found


def _arm_change(tests: _ArmTests, found: Mapping[Pair, Difference], run: Snapshot) -> ArmChange:
    metrics = {name: found[pair] for name, pair in tests.metrics.items()}
    by_key = {run.metrics[name].key: each for name, each in metrics.items()}
    checks = {
        name: CheckChange(
            **asdict(found[pair]),
            pass_rate=_shift(found[pair]),
            mean_score=_shift(by_key.get(f"check.{name}")),
        )
        for name, pair in tests.check_passes.items()
    }
    headline = found[tests.headline]
    return ArmChange(
        **asdict(headline if run.metric else replace(headline, metric=None)),
        pass_rate=_shift(by_key.get(PASS_RATE.key)),
        mean_score=_shift(by_key.get(SCORE.key)),
        run=run.name,
        metrics=freeze(metrics),
        checks=freeze(checks),
        cost_per_attempt_usd=_shift(by_key.get(COST.key)),
        latency_ms=_median_shift(tests.metrics.get(LATENCY.name)),
        setup=(*arm_changes(tests.arms), *flaky_before(tests.arms)),
    )


def _shift(difference: Difference | None) -> Shift:
    return Shift(difference.b_mean, difference.a_mean) if difference else Shift(None, None)


def _median_shift(pair: Pair | None) -> Shift:
    if pair is None:
        return Shift(None, None)
    after, before = ([ms for each in pair.trials() for ms in each[side]] for side in (0, 1))
    return Shift(latency_of(before).p50, latency_of(after).p50)


def _by_tag(changes: Sequence[Change], run: Snapshot) -> dict[str, TagChange]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for change in changes:
        if change.kind in ("fixed", "broken"):
            for tag in set(run.cases[change.case].tags):
                counts[tag][change.kind] += 1
    tags = {tag: TagChange(count["fixed"], count["broken"]) for tag, count in counts.items()}
    return dict(sorted(tags.items(), key=lambda item: (item[1].fixed - item[1].broken, item[0])))
