"""What two runs are compared on. A run and a baseline file both give one."""

import zlib
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import Struct

from bakeoff.analysis.results import ArmValues, Results, Values
from bakeoff.core.metric import Metric, MetricChoice, choose_metric, margin_problem
from bakeoff.core.run import ArmRecord, CaseRecord, RunData, Scoring
from bakeoff.support.errors import UsageError, suggest
from bakeoff.support.jsondata import encode
from bakeoff.support.values import as_text


class CaseFacts(Struct, frozen=True, omit_defaults=True):
    """What a snapshot keeps of a case, in place of its values."""

    fingerprint: dict[str, str]
    """A checksum for each field, so that an edit is named and a new column is not taken for one."""
    tags: tuple[str, ...] = ()
    cluster: str | None = None
    former_id: str | None = None
    """The id that earlier releases derived for the case, if it differs."""


class ArmSnapshot(NamedTuple):
    """One arm of a snapshot."""

    record: ArmRecord
    arm_values: ArmValues
    cost_per_attempt_usd: float | None = None
    latency_ms: float | None = None
    is_recorded: bool = False
    """Whether its answers were in the cases, so that its trials only repeat one another."""

    @property
    def results(self) -> Results:
        return self.arm_values.results

    def values(self, metric: Metric) -> Values:
        return self.arm_values.of(metric)


class Snapshot(NamedTuple):
    """A run without its outputs: all that the gate and `compare` need."""

    name: str
    arms: Mapping[str, ArmSnapshot]
    cases: Mapping[str, CaseFacts]
    scoring: Scoring
    left_out_arms: Collection[str] = ()
    left_out_cases: Collection[str] = ()
    data: RunData | None = None
    """The whole run, unless this came from a baseline."""
    metrics: Mapping[str, Metric] = {}
    """Every metric that it has, by name."""
    metric: Metric | None = None
    """The metric that it is judged by."""
    margin: float | None = None
    pairwise_reference: str | None = None

    def judged_by(self, metric: str | None, margin: float | None) -> "Snapshot":
        """This snapshot with the metric and margin that a reader asked for, where given."""
        own = MetricChoice(self.metric.name, self.metric.better) if self.metric else None
        chosen, kept = self.metric, self.margin
        if metric is not None:
            chosen = require_metric(self.metrics, MetricChoice.parse(metric).within(own), self.name)
            kept = self.margin if chosen == self.metric else None
        verify_margin(margin, chosen)
        return self._replace(metric=chosen, margin=kept if margin is None else margin)

    def clusters(self) -> dict[str, str]:
        return {case: facts.cluster for case, facts in self.cases.items() if facts.cluster}


def require_metric(metrics: Mapping[str, Metric], choice: MetricChoice, run: str) -> Metric:
    """The metric that a reader asked of a finished run, or an error that lists its metrics."""
    if metric := choose_metric(metrics, choice):
        return metric
    raise UsageError(f"{run} has no metric `{choice.name}`. {suggest(choice.name, metrics)}")


def verify_margin(margin: float | None, metric: Metric | None) -> None:
    if margin is not None and (problem := margin_problem(margin, metric)):
        raise UsageError(f"margin: {problem}")


def case_facts(case: CaseRecord, answer_columns: Collection[str]) -> CaseFacts:
    fields = {
        name: as_text(value).encode(errors="replace")
        for name, value in case.values.items()
        if name not in answer_columns
    }
    if case.checks or case.pass_score is not None:
        fields["checks"] = encode([case.checks, case.pass_score], sort=True)
    fingerprint = {name: f"{zlib.crc32(fields[name]):08x}" for name in sorted(fields)}
    return CaseFacts(fingerprint, case.tags, case.cluster, case.former_id)


def edited_fields(before: CaseFacts, after: CaseFacts) -> list[str]:
    old, new = before.fingerprint, after.fingerprint
    if old == new or not (old and new):  # Another tool's results may not hold the cases.
        return []
    return [
        name
        for name in {**old, **new}
        if old.get(name) != new.get(name) and (name == "checks" or (name in old and name in new))
    ]
