"""What two runs are compared on. A run and a baseline file both give one."""

import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.analysis.results import ArmValues, Results, Values
from bakeoff.core.attempt import Attempt
from bakeoff.core.metric import Metric, MetricChoice, carried_margin, choose_metric, margin_problem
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
    unlucky_cases: Collection[str] = ()
    """In a baseline, the cases that got worse by chance: further trials cleared them."""

    @property
    def results(self) -> Results:
        return self.arm_values.results

    def values(self, metric: Metric) -> Values:
        return self.arm_values.of(metric)

    def rough_values(self, metric: Metric) -> Values:
        """The values of cost or latency, even if a baseline kept them only roughly.

        Rough values are for showing. A test would take their rounding for a change.
        """
        return self.values(metric) or self.arm_values.series.get(rough_key(metric), {})


def rough_key(metric: Metric) -> str:
    """The key of the series in which a baseline's rough values of `metric` are held."""
    return f"rough {metric.key}"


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
    suite_key: str | None = None
    definitions: Mapping[str, str] = {}
    suite_file: str | None = None
    """These three are the `RunRecord`'s fields of the same names."""

    def judged_by(self, metric: str | None, margin: float | None) -> "Snapshot":
        """This snapshot with the metric and margin that a reader asked for, where given."""
        own = MetricChoice(self.metric.name, self.metric.better) if self.metric else None
        chosen, kept = self.metric, self.margin
        if metric is not None:
            chosen = require_metric(self.metrics, MetricChoice.parse(metric).within(own), self.name)
            kept = carried_margin(self.margin, self.metric, chosen)
        verify_margin(margin, chosen)
        return self._replace(metric=chosen, margin=kept if margin is None else margin)

    def renamed(self, new_ids: Mapping[str, str]) -> "Snapshot":
        """This snapshot with some cases under other ids, so that they meet a later run's."""
        if not new_ids:
            return self
        return self._replace(
            arms={
                name: arm._replace(
                    arm_values=arm.arm_values.renamed(new_ids),
                    unlucky_cases={new_ids.get(case, case) for case in arm.unlucky_cases},
                )
                for name, arm in self.arms.items()
            },
            cases={new_ids.get(case, case): facts for case, facts in self.cases.items()},
            data=_RenamedRun(self.data, new_ids) if self.data else None,
        )

    def clusters(self) -> dict[str, str]:
        return {case: facts.cluster for case, facts in self.cases.items() if facts.cluster}


class _RenamedRun:
    """A stored run, read with some of its cases under other ids."""

    def __init__(self, data: RunData, new_ids: Mapping[str, str]) -> None:
        self._data, self._new_ids = data, new_ids
        self.record = data.record

    def cases(self) -> Iterator[CaseRecord]:
        for case in self._data.cases():
            yield replace(case, id=self._new_ids.get(case.id, case.id))

    def left_out_ids(self) -> Collection[str]:
        return self._data.left_out_ids()

    def attempts(self) -> Iterator[Attempt]:
        for attempt in self._data.attempts():
            yield replace(attempt, case=self._new_ids.get(attempt.case, attempt.case))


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
    # Repeats of one input were numbered by their order, which must not show in a baseline's diff.
    former_id = case.former_id and case.former_id.partition("-")[0]
    return CaseFacts(fingerprint, case.tags, case.cluster, former_id)


def edited_fields(before: CaseFacts, after: CaseFacts) -> list[str]:
    old, new = before.fingerprint, after.fingerprint
    if old == new or not (old and new):  # Another tool's results may not hold the cases.
        return []
    return [
        name
        for name in {**old, **new}
        if old.get(name) != new.get(name) and (name == "checks" or (name in old and name in new))
    ]
