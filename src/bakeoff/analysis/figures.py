"""What is reported of one arm. `None` is a figure that is undefined or unknown, never zero."""

import heapq
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from bakeoff.analysis.columns import CaseList
from bakeoff.analysis.ledger import ArmLedger, Guesses, Measured
from bakeoff.analysis.results import CaseResult, Tallies, Tally, check_tallies, overall_tallies
from bakeoff.analysis.stats import estimates
from bakeoff.analysis.stats.agreement import Ratio
from bakeoff.analysis.stats.classification import Classification, classify
from bakeoff.analysis.stats.estimates import Clusters, Interval, mean
from bakeoff.core.run import ArmRecord, RunRecord
from bakeoff.support.values import freeze

_SORTED_AT_ONCE = 30_000


class Rate(Struct, frozen=True, kw_only=True):
    """A pass rate over cases, with each case's trials averaged first."""

    pass_rate: float | None
    interval: Interval | None
    """The 95% range of the pass rate."""
    cases: int
    """How many cases were scored at least once."""


class ScoreSummary(Rate, frozen=True, kw_only=True):
    """The figures that an arm has overall, and again for each check."""

    mean_score: float | None
    score_interval: Interval | None
    flaky_cases: int
    flakiness: float | None
    """The share of flaky cases among those scored more than once."""
    pass_all_k: Mapping[int, float]
    pass_any_k: Mapping[int, float]
    cases_for_k: Mapping[int, int]
    """How many cases had the k scored trials that pass^k and pass@k need."""


class CheckSummary(ScoreSummary, frozen=True, kw_only=True):
    """How one arm did on one check."""

    classification: Classification | None
    panel_disagreement: float | None
    """The share of attempts on which a panel's judges gave different scores."""


class Measure(Struct, frozen=True):
    """One arm's values of one measure, over cases, with each case's trials averaged first."""

    mean: float | None
    """The rate, for a true-or-false measure. `None` for one that returns words."""
    standard_deviation: float | None
    standard_error: float | None
    n: int
    """How many cases had a value or, for words, how many attempts."""
    kind: Literal["number", "boolean", "category"] = "number"
    interval: Interval | None = None
    """The 95% range of the mean."""
    pass_all_k: Mapping[int, float] = {}
    """For a true-or-false measure, the chance that it is true in all of k trials."""
    counts: Mapping[str, int] = {}
    """How many attempts gave each word, the commonest first."""


class Latency(Struct, frozen=True):
    """The median and the 95th percentile of a time, in milliseconds."""

    p50: float | None
    p95: float | None


class ArmSummary(ScoreSummary, frozen=True, kw_only=True):
    """Every figure of one arm, on all the cases that it ran. With no check, it has no rates."""

    name: str
    model: str | None
    prompt: str | None
    attempts: int
    passed: int
    failed: int
    errors: int
    cached: int
    retries: int
    cut_short: int
    """Answers that hit the token limit."""
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    reasoning_tokens: int | None
    cost_usd: float | None
    input_cost_usd: float | None
    output_cost_usd: float | None
    cost_per_attempt_usd: float | None
    judge_cost_usd: float | None
    user_cost_usd: float | None
    """The part of `judge_cost_usd` that a simulated user cost."""
    cache_saving_usd: float | None
    """What the vendor's prompt cache took off `cost_usd`."""
    latency_ms: Latency
    first_token_ms: Latency
    """The time to the first token, for streamed answers."""
    output_tokens_per_second: float | None
    """Output tokens over the whole time of each call."""
    last_error: str | None
    checks: Mapping[str, CheckSummary]
    tags: Mapping[str, Rate]
    measures: Mapping[str, Measure]
    broken_measures: Mapping[str, int] = {}
    """On how many attempts each measure broke."""


def clusters_of(cases: Iterable[str], cluster_by_case: Mapping[str, str]) -> Clusters:
    """The cluster of each case. A case that names none is a cluster of its own."""
    return [cluster_by_case.get(case, (case,)) for case in cases] if cluster_by_case else None


def summarise_arm(
    arm: ArmRecord, ledger: ArmLedger, record: RunRecord, clusters: Mapping[str, str]
) -> ArmSummary:
    """Every figure of one arm, from its running totals."""
    results = ledger.results
    overall, by_check = overall_tallies(results), check_tallies(results)
    checks = {
        name: CheckSummary(
            **_quality(by_check[name], clusters),
            panel_disagreement=Ratio(ledger.panels[name][True], ledger.panels[name].total()).value,
            classification=_classification(ledger.guesses.get(name), is_single=kind == "label"),
        )
        for name, kind in record.checks.items()
        if name in by_check
    }
    tags = {}
    for tag, tagged in sorted(ledger.results_by_tag().items()):
        scored = overall_tallies(tagged)
        if record.checks and _has_evidence(tagged.values()):
            tags[tag] = rate_of(scored, clusters)
        else:
            tags[tag] = Rate(pass_rate=None, interval=None, cases=len(scored))
    if record.checks and _has_evidence(results.values()):
        quality = _quality(overall, clusters)
    else:
        quality = _quality({}, clusters) | {"cases": len(overall)}
    measures = {
        name: _measure(each, ledger.cases, clusters) for name, each in ledger.measures.items()
    }
    cost, seconds = ledger.cost.value, ledger.timed_seconds
    return ArmSummary(
        **quality,
        name=arm.name,
        model=arm.model,
        prompt=arm.prompt,
        attempts=ledger.statuses.total(),
        passed=ledger.statuses["pass"],
        failed=ledger.statuses["fail"],
        errors=ledger.statuses["error"],
        cached=ledger.cached,
        retries=ledger.retries,
        cut_short=ledger.cut_short,
        input_tokens=_whole(ledger.input_tokens.value),
        output_tokens=_whole(ledger.output_tokens.value),
        cached_tokens=_whole(ledger.cached_tokens.value),
        reasoning_tokens=_whole(ledger.reasoning_tokens.value),
        cost_usd=cost,
        input_cost_usd=ledger.input_cost.value,
        output_cost_usd=ledger.output_cost.value,
        cost_per_attempt_usd=None if cost is None else cost / ledger.cost.known_parts,
        judge_cost_usd=ledger.judge_cost.value,
        user_cost_usd=ledger.user_cost.value,
        cache_saving_usd=ledger.cache_saving and round(ledger.cache_saving, 12),
        latency_ms=latency_of(ledger.latencies.values),
        first_token_ms=latency_of(ledger.first_tokens),
        output_tokens_per_second=ledger.timed_tokens / seconds if seconds else None,
        last_error=ledger.last_error,
        checks=freeze(checks),
        tags=freeze(tags),
        measures=freeze(measures),
        broken_measures=freeze(dict(ledger.broken_measures)),
    )


def _has_evidence(results: Iterable[CaseResult]) -> bool:
    """Whether anything was checked. An answer with no check passes, which shows no quality."""
    return any(each.checks or each.overall.passes < each.overall.trials for each in results)


def rate_of(tallies: Tallies, clusters: Mapping[str, str]) -> Rate:
    """The pass rate of some cases, with its range."""
    return _rate(list(tallies.values()), clusters_of(tallies, clusters))


def _rate(scored: Sequence[Tally], groups: Clusters) -> Rate:
    rates = array("d", (tally.passes / tally.trials for tally in scored))
    trials = sum(tally.trials for tally in scored)
    return Rate(
        pass_rate=mean(rates) if rates else None,
        interval=estimates.rate_interval(rates, trials, groups),
        cases=len(rates),
    )


def _quality(tallies: Tallies, clusters: Mapping[str, str]) -> dict[str, Any]:
    """The fields of a `ScoreSummary`."""
    scored, groups = list(tallies.values()), clusters_of(tallies, clusters)
    rate, endings = _rate(scored, groups), Counter(map(attrgetter("passes", "trials"), scored))
    scores = [tally.mean for tally in scored]
    del scored  # The peak of a large run's memory comes just below.
    flaky = sum(cases for (passes, trials), cases in endings.items() if 0 < passes < trials)
    repeated = sum(cases for (_, trials), cases in endings.items() if trials > 1)
    all_k, any_k, cases_for_k = {}, {}, {}
    for k in range(1, max((trials for _, trials in endings), default=0) + 1):
        enough = [
            (passes, trials, cases) for (passes, trials), cases in endings.items() if trials >= k
        ]
        cases_for_k[k] = count = sum(cases for *_, cases in enough)
        all_k[k] = math.fsum(estimates.pass_all(p, t, k) * cases for p, t, cases in enough) / count
        any_k[k] = math.fsum(estimates.pass_any(p, t, k) * cases for p, t, cases in enough) / count
    return {
        **asdict(rate),
        "mean_score": mean(scores) if scores else None,
        "score_interval": estimates.mean_interval(scores, clusters=groups),
        "flaky_cases": flaky,
        "flakiness": flaky / repeated if repeated else None,
        "pass_all_k": freeze(all_k),
        "pass_any_k": freeze(any_k),
        "cases_for_k": freeze(cases_for_k),
    }


def _classification(guesses: Guesses | None, *, is_single: bool) -> Classification | None:
    if guesses is None:
        return None

    def spelled(classes: frozenset[str]) -> frozenset[str]:
        return frozenset(guesses.spellings.get(name, name) for name in classes)

    weights = {
        (spelled(gold), spelled(found)): weight for (gold, found), weight in guesses.weights.items()
    }
    return classify(
        weights, sorted(guesses.spellings.values(), key=str.casefold), is_single=is_single
    )


def _measure(measured: Measured, cases: CaseList, clusters: Mapping[str, str]) -> Measure:
    counts = freeze(dict(measured.words.most_common()))
    by_case = measured.numbers.by_case(cases)
    if not by_case:
        return Measure(None, None, None, measured.words.total(), "category", counts=counts)
    means = [mean(trials) for trials in by_case.values()]
    deviation = error = None
    if len(means) > 1:
        deviation = estimates.standard_deviation(means)
        error = deviation / math.sqrt(len(means))
    spread = mean(means), deviation, error, len(means)
    if not measured.is_true_or_false:
        interval = estimates.mean_interval(means, None, clusters_of(by_case, clusters))
        return Measure(*spread, "number", interval, counts=counts)
    tallies = by_case.map(lambda trials: Tally.of([(bool(value), value) for value in trials]))
    rates = _quality(tallies, clusters)
    return Measure(*spread, "boolean", rates["interval"], rates["pass_all_k"], counts)


def latency_of(milliseconds: Sequence[float]) -> Latency:
    """The median and the 95th percentile of some times."""
    # Sorting makes an object of each number, so a large run is sorted in parts and then merged.
    starts = range(0, len(milliseconds), _SORTED_AT_ONCE)
    parts = [array("d", sorted(milliseconds[at : at + _SORTED_AT_ONCE])) for at in starts]
    ordered = parts[0] if len(parts) == 1 else array("d", heapq.merge(*parts))
    return Latency(_percentile(ordered, 0.5), _percentile(ordered, 0.95))


def _percentile(ordered: Sequence[float], share: float) -> float | None:
    if not ordered:
        return None
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return round(low + (high - low) * fraction, 3)


def _whole(count: float | None) -> int | None:
    return None if count is None else int(count)
