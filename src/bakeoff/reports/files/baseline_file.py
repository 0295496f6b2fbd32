"""The baseline file: sorted, one line a case and free of timestamps, for small diffs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from bakeoff.analysis.results import ArmValues, CaseResult, Series, Tally, marks
from bakeoff.analysis.snapshot import ArmSnapshot, CaseFacts, Snapshot
from bakeoff.analysis.stats.estimates import mean
from bakeoff.core.metric import PASS_RATE, Metric, choose_metric, list_metrics
from bakeoff.core.run import ArmRecord, Scoring
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.jsondata import to_builtins
from bakeoff.support.validation import Count, Share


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


class _Contents(Struct):
    """A whole baseline file."""

    arms: dict[str, ArmRecord]
    cases: dict[str, CaseFacts]
    scoring: Scoring
    results: dict[str, dict[str, _Result]]
    metric: Metric | None = None
    pairwise_reference: str | None = None


def _result_lines(arm: ArmSnapshot, metric: Metric | None) -> Iterator[tuple[str, str]]:
    # Only the metric is kept of cost, latency and measures, whose noise would touch every line.
    key, values = "", dict[str, Sequence[float]]()
    if metric and not metric.is_from_checks:
        key, values = metric.key, dict(arm.values(metric))
    for case, result in arm.results.items():
        own = {key: float(f"{mean(values[case]):.12g}")} if case in values else {}
        yield case, _line(_Result.of(result, own))


def write_baseline(snapshot: Snapshot, path: Path) -> None:
    arms = sorted(snapshot.arms.items())
    results = [(name, _block(_result_lines(arm, snapshot.metric), 3)) for name, arm in arms]
    head = [(key, _line(value)) for key, value in files.stamp("baseline").items()]
    if snapshot.metric and snapshot.metric != PASS_RATE:
        head.append(("metric", _line(snapshot.metric)))
    if snapshot.metric and snapshot.metric.kind == "preference":
        head.append(("pairwise_reference", _line(snapshot.pairwise_reference)))
    body = [
        ("arms", _block(((name, _line(arm.record)) for name, arm in arms), 2)),
        ("scoring", _line(snapshot.scoring)),
        ("cases", _block(((case, _line(facts)) for case, facts in snapshot.cases.items()), 2)),
        ("results", _block(results, 2)),
    ]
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
    contents = files.decode(data, _Contents, path)
    arms = {}
    for name, results in contents.results.items():
        is_listed = name in contents.arms and contents.arms[name].name == name
        if not is_listed or not results.keys() <= contents.cases.keys():
            raise UsageError(
                f"{path}: damaged: it has results for an arm or case that it does not list."
            )
        series: defaultdict[str, Series] = defaultdict(Series)
        for case, each in results.items():
            for key, value in each.values.items():
                series[key].add(case, value)
        restored = {case: each.restored() for case, each in results.items()}
        arms[name] = ArmSnapshot(contents.arms[name], ArmValues(restored, series))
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
    )
