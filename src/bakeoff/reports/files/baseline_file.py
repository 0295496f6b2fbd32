"""The baseline file: sorted, one line a case and free of timestamps, for small diffs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from bakeoff.analysis.columns import Column
from bakeoff.analysis.overview import NOISE_MS
from bakeoff.analysis.results import ArmValues, CaseResult, Tally, marks
from bakeoff.analysis.snapshot import ArmSnapshot, CaseFacts, Snapshot, rough_key
from bakeoff.analysis.stats.estimates import mean
from bakeoff.core.metric import COST, LATENCY, PASS_RATE, Metric, choose_metric, list_metrics
from bakeoff.core.run import ArmRecord, Scoring
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.jsondata import to_builtins
from bakeoff.support.validation import Amount, Count, Share

# A live model's cost and speed vary by about this share from one run to the next.
_STEADY_WITHIN = {"cost": 0.05, "latency": 0.2}


class _Result(Struct, omit_defaults=True):
    """One arm's result on one case, as the file holds it."""

    passes: Count
    trials: Annotated[int, Meta(ge=0, le=100_000)]
    """How many trials were scored."""
    score: Share
    lowest: dict[str, Share]
    """Each check's lowest score."""
    failed: dict[str, Count] = {}
    """How often each check failed."""
    means: dict[str, Share] = {}
    """Each check's mean score, where the fields above do not imply it."""
    values: dict[str, float] = {}
    """The mean of the run's metric by `Metric.key`, if the checks do not give it."""
    unlucky: bool = False
    """Whether it is worse than before only by chance, so that reviewers can be told so."""

    @classmethod
    def of(cls, result: CaseResult, values: dict[str, float]) -> "_Result":
        overall = result.overall
        lowest = {name: tally.lowest for name, tally in result.checks}
        failed = {name: t.trials - t.passes for name, t in result.checks if not t.always_passes}
        means = {
            name: round(tally.mean, 9)
            for name, tally in result.checks
            if _implied_scores(tally.passes, tally.trials, tally.lowest)
            != (tally.scores or (tally.mean,))
        }
        score = round(overall.mean, 9)
        return cls(overall.passes, overall.trials, score, lowest, failed, means, values)

    def __post_init__(self) -> None:
        if max([self.passes, *self.failed.values()]) > self.trials:
            raise ValueError("more passes or failures than trials")

    def restored(self) -> CaseResult:
        checks = tuple((name, self._tally(name)) for name in self.lowest if self.trials)
        overall = Tally(self.passes, self.trials, self.score, self.score, self.score)
        if len(checks) == 1 and abs(checks[0][1].mean - self.score) < 1e-8:
            overall = overall._replace(scores=checks[0][1].scores or None)
        return CaseResult(overall, checks, int(not self.trials))

    def _tally(self, check: str) -> Tally:
        passes, lowest = self.trials - self.failed.get(check, 0), self.lowest[check]
        scores = _implied_scores(passes, self.trials, lowest)
        if check in self.means:
            scores = (self.means[check],)
        return Tally(passes, self.trials, mean(scores or [lowest]), lowest, lowest, scores)


def _implied_scores(passes: int, trials: int, lowest: float) -> tuple[float, ...]:
    """A check's scores, if it had one trial or seems to give only 0 and 1. Otherwise none."""
    if trials == 1:
        return (lowest,)
    return marks(passes, trials) if lowest == (passes == trials) else ()


class _Usage(Struct, omit_defaults=True):
    """Roughly what one attempt of an arm on a case cost and took, where that is known."""

    usd: Amount | None = None
    ms: Amount | None = None


class _BaselineContents(Struct):
    """A whole baseline file."""

    arms: dict[str, ArmRecord]
    cases: dict[str, CaseFacts]
    scoring: Scoring
    results: dict[str, dict[str, _Result]]
    metric: Metric | None = None
    pairwise_reference: str | None = None
    suite: str | None = None
    """This and the next two fields came with format 2."""
    definitions: dict[str, str] = {}
    usage: dict[str, dict[str, _Usage]] = {}
    suite_file: str | None = None
    """The suite's file, where `suite` is a name and not that file."""


def _result_lines(arm: ArmSnapshot, metric: Metric | None) -> Iterator[tuple[str, str]]:
    # Of cost, latency and measures, only the metric is here. Their noise would touch every line.
    key, values = "", dict[str, Sequence[float]]()
    if metric and not metric.is_from_checks:
        key, values = metric.key, dict(arm.values(metric))
    for case, result in arm.results.items():
        own = {key: float(f"{mean(values[case]):.12g}")} if case in values else {}
        yield case, _line(replace(_Result.of(result, own), unlucky=case in arm.unlucky_cases))


def _usage_lines(arm: ArmSnapshot, earlier: ArmSnapshot | None) -> Iterator[tuple[str, str]]:
    if earlier and earlier.record != arm.record:
        earlier = None
    costs, times = (_steadied(arm, earlier, metric) for metric in (COST, LATENCY))
    if times and mean(list(times.values())) < NOISE_MS:
        times = {}
    for case in costs.keys() | times.keys():
        usd = float(f"{costs[case]:.3g}") if case in costs else None
        ms = round(times[case]) if case in times else None
        yield case, _line(_Usage(usd, ms))


def _steadied(arm: ArmSnapshot, earlier: ArmSnapshot | None, metric: Metric) -> dict[str, float]:
    """Each case's mean cost or latency. The earlier ones stay if their total has hardly moved."""
    now = {case: mean(trials) for case, trials in arm.rough_values(metric).items()}
    before = earlier.rough_values(metric) if earlier else {}
    kept = {case: mean(before[case]) for case in now if case in before}
    old_total, new_total = sum(kept.values()), sum(now[case] for case in kept)
    is_steady = abs(new_total - old_total) <= _STEADY_WITHIN[metric.kind] * old_total
    return now | kept if is_steady else now


def write_baseline(snapshot: Snapshot, path: Path, earlier: Snapshot | None = None) -> None:
    """Write a baseline. `earlier` is the one that it replaces, so that the diff can be small."""
    arms = sorted(snapshot.arms.items())
    results = [(name, _block(_result_lines(arm, snapshot.metric), 3)) for name, arm in arms]
    head = [(key, _line(value)) for key, value in files.stamp("baseline").items()]
    if snapshot.suite_key:
        head.append(("suite", _line(snapshot.suite_key)))
    if snapshot.suite_file and snapshot.suite_file != snapshot.suite_key:
        head.append(("suite_file", _line(snapshot.suite_file)))
    if snapshot.metric and snapshot.metric != PASS_RATE:
        head.append(("metric", _line(snapshot.metric)))
    if snapshot.metric and snapshot.metric.kind == "preference":
        head.append(("pairwise_reference", _line(snapshot.pairwise_reference)))
    body = [
        ("arms", _block(((name, _line(arm.record)) for name, arm in arms), 2)),
        ("scoring", _line(snapshot.scoring)),
        ("definitions", _block(((k, _line(text)) for k, text in snapshot.definitions.items()), 2)),
        ("cases", _block(((case, _line(facts)) for case, facts in snapshot.cases.items()), 2)),
        ("results", _block(results, 2)),
    ]
    earlier_arms = earlier.arms if earlier else {}
    usage = {name: list(_usage_lines(arm, earlier_arms.get(name))) for name, arm in arms}
    if blocks := [(name, _block(lines, 3)) for name, lines in usage.items() if lines]:
        body.append(("usage", _block(blocks, 2)))
    with files.writing(path) as file:
        file.write(_block(head + body, 1, sort=False).encode() + b"\n")


def _line(value: Any) -> str:
    return json.dumps(to_builtins(value, sort=True), ensure_ascii=False)


def _block(entries: Iterable[tuple[str, str]], depth: int, *, sort: bool = True) -> str:
    lines = (
        f"{'  ' * depth}{_line(key)}: {text}"
        for key, text in (sorted(entries) if sort else entries)
    )
    return "{\n" + ",\n".join(lines) + f"\n{'  ' * (depth - 1)}}}"


def read_baseline(data: bytes, path: Path) -> Snapshot:
    return _as_snapshot(files.decode(data, _BaselineContents, path), path)


def read_conflicted_baseline(data: bytes, path: Path) -> Snapshot:
    """Read a baseline that has conflict marks, with the arms and cases of both sides.

    Where both have a result, the worse is taken, so that what either side accepted stays accepted.
    """
    sides = files.conflict_sides(data)
    try:
        for side in sides:
            files.kind_of(side, path, "baseline")
    except UsageError:
        raise UsageError(
            f"{path}: it has merge conflict marks, and its sides cannot be read. "
            "Run once with --no-baseline, and write it again."
        ) from None
    ours, theirs = (files.decode(side, _BaselineContents, path) for side in sides)
    ours.arms, ours.cases = theirs.arms | ours.arms, theirs.cases | ours.cases
    for arm, results in theirs.results.items():
        own = ours.results.setdefault(arm, {})
        for case, result in results.items():
            own[case] = min(own.get(case, result), result, key=lambda each: each.score)
        ours.usage[arm] = theirs.usage.get(arm, {}) | ours.usage.get(arm, {})
    return _as_snapshot(ours, path)


def _as_snapshot(contents: _BaselineContents, path: Path) -> Snapshot:
    arms = {}
    for name, results in contents.results.items():
        is_listed = name in contents.arms and contents.arms[name].name == name
        if not is_listed or not results.keys() <= contents.cases.keys():
            raise UsageError(
                f"{path}: damaged: it has results for an arm or case that it does not list."
            )
        series: defaultdict[str, dict[str, Sequence[float]]] = defaultdict(dict)
        for case, each in results.items():
            for key, value in each.values.items():
                series[key][case] = (value,)
        for case, usage in contents.usage.get(name, {}).items():
            for metric, rough in ((COST, usage.usd), (LATENCY, usage.ms)):
                if rough is not None:
                    series[rough_key(metric)][case] = (rough,)
        restored = Column.of((case, each.restored()) for case, each in results.items())
        unlucky = {case for case, each in results.items() if each.unlucky}
        values = ArmValues(restored, series)
        arms[name] = ArmSnapshot(contents.arms[name], values, unlucky_cases=unlucky)
    checks = {
        check: None
        for results in contents.results.values()
        for each in results.values()
        for check in each.lowest
    }
    metrics = list_metrics(checks, (), has_pairwise=False)
    if contents.metric:
        metrics[contents.metric.name] = contents.metric
    return Snapshot(
        files.shown(path),
        arms,
        contents.cases,
        contents.scoring,
        metrics=metrics,
        metric=contents.metric or choose_metric(metrics, None),
        pairwise_reference=contents.pairwise_reference,
        suite_key=contents.suite,
        definitions=contents.definitions,
        suite_file=contents.suite_file,
    )
