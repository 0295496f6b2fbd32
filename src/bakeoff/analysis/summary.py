"""Everything that is reported about one run."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from bakeoff.analysis.duels import PairwiseResult, preferences, summarise_duels
from bakeoff.analysis.figures import ArmSummary, summarise_arm
from bakeoff.analysis.gate import GatedRun, GateResult, apply_gate
from bakeoff.analysis.ledger import add_up
from bakeoff.analysis.pairing import Difference, Pair, weigh
from bakeoff.analysis.race import summarise_race, without_intervals
from bakeoff.analysis.results import ArmValues, Results, Values
from bakeoff.analysis.snapshot import (
    ArmSnapshot,
    Snapshot,
    case_facts,
    require_metric,
    verify_margin,
)
from bakeoff.analysis.verdict import Decision, Entrant, Verdict, decide
from bakeoff.core.metric import (
    COST,
    PREFERENCE,
    SCORE,
    Metric,
    MetricChoice,
    Unit,
    carried_margin,
    choose_metric,
    list_metrics,
)
from bakeoff.core.run import Headline, RunData, RunRecord
from bakeoff.support.errors import UsageError
from bakeoff.support.values import freeze


class Summary:
    """The figures, verdict and gate of one run, from a single reading of its attempts.

    `metric` and `margin` replace the run's own in the verdict. They never change the gate.
    """

    def __init__(
        self, data: RunData, metric: str | None = None, margin: float | None = None
    ) -> None:
        self.data = data
        record = data.record
        self._ledgers = add_up(record, data.attempts())
        self.clusters: dict[str, str] = {}
        if record.cluster_by:
            self.clusters = {case.id: case.cluster for case in data.cases() if case.cluster}
        self.results: Mapping[str, Results] = {
            name: each.results for name, each in self._ledgers.items()
        }
        arms = {
            arm.name: summarise_arm(arm, self._ledgers[arm.name], record, self.clusters)
            for arm in record.arms
        }
        self.race = summarise_race(record.race, arms, record.trials) if record.race else None
        if self.race:
            arms = {name: without_intervals(arm) for name, arm in arms.items()}
        self.arms: Mapping[str, ArmSummary] = freeze(arms)
        self.margin = record.margin if margin is None else margin
        self._choice, self._asked_for = record.metric, None
        if metric is not None:
            self._choice = MetricChoice.parse(metric).within(record.metric)
            self._asked_for = require_metric(self.metrics, self._choice, record.name)
            if self.race and self._asked_for != self._own_metric:
                raise UsageError(f"{record.name} is a race, which has one metric. Race again.")
            if margin is None:
                self.margin = carried_margin(record.margin, self._own_metric, self._asked_for)
        if margin is not None:
            verify_margin(margin, self.metric)

    @property
    def record(self) -> RunRecord:
        return self.data.record

    def note_duels(self) -> None:
        """Forget all that was worked out before the record gained the pairwise judge's duels."""
        for name in ("metrics", "_own_metric", "_values", "decision", "pairwise", "snapshot"):
            vars(self).pop(name, None)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """Every metric of the run, by name."""
        units: dict[str, Unit] = {}
        for arm in self.arms.values():
            for name, measure in arm.measures.items():
                if measure.kind != "category" and units.get(name) != "number":
                    units[name] = "share" if measure.kind == "boolean" else "number"
        record = self.record
        return list_metrics(record.checks, units.items(), has_pairwise=bool(record.duels))

    @cached_property
    def _own_metric(self) -> Metric | None:
        return choose_metric(self.metrics, self.record.metric)

    @property
    def metric(self) -> Metric | None:
        """The metric that the verdict is about. `None` when nothing scored the answers."""
        return self._asked_for or self._own_metric

    @property
    def is_direction_assumed(self) -> bool:
        """Whether nobody said which direction of the metric is the better one."""
        return self._choice is None or self._choice.better is None

    @cached_property
    def _values(self) -> dict[str, ArmValues]:
        judged = preferences(self.record.duels, self.record.pairwise_reference or "")
        return {
            name: ArmValues(
                ledger.results, ledger.series() | {PREFERENCE.key: judged.get(name, {})}
            )
            for name, ledger in self._ledgers.items()
        }

    def values(self, arm: str, metric: Metric) -> Values:
        """One arm's values of a metric: for each case, one for each trial."""
        return self._values[arm].of(metric)

    def is_recorded(self, name: str) -> bool:
        """Whether an arm's answers were in the cases. Such answers are never made, or timed."""
        arm = self.arms[name]
        is_untimed = arm.model is None and arm.latency_ms.p50 is None
        return is_untimed and bool(self.record.answer_columns)

    def decide_on(self, metric: Metric, margin: float | None = None) -> Decision:
        """The verdict that any one of the run's metrics would give."""
        entrants = {}
        for name, arm in self.arms.items():
            values = self.values(name, metric)
            costs: Values | float | None = arm.cost_per_attempt_usd
            if costs is not None and len(self.arms) > 1:
                costs = self.values(name, COST)
            entrants[name] = Entrant(
                values, self.values(name, SCORE), costs, self.is_recorded(name)
            )
        record = self.record
        reference = record.pairwise_reference if metric.kind == "preference" else None
        return decide(
            metric,
            entrants,
            reference=reference or record.reference_arm,
            margin=margin,
            clusters=self.clusters,
        )

    def against(self, reference: str, metrics: Sequence[Metric]) -> list[Difference]:
        """Every other arm against `reference` on each metric, as one family of tests."""
        pairs = [
            Pair(
                metric,
                name,
                reference,
                self.values(name, metric),
                self.values(reference, metric),
                self.clusters,
                is_repeated=self.is_recorded(name) or self.is_recorded(reference),
            )
            for metric in metrics
            for name in self.arms
            if name != reference
        ]
        return weigh(pairs)

    @cached_property
    def decision(self) -> Decision:
        if self.race:
            name = self._own_metric.name if self._own_metric else None
            return Decision(Verdict(best=self.race.winner, metric=name))
        return self.decide_on(self.metric, self.margin) if self.metric else Decision(Verdict())

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def comparisons(self) -> Sequence[Difference]:
        return self.decision.comparisons

    @cached_property
    def pairwise(self) -> list[PairwiseResult]:
        record = self.record
        margin = self.margin if self.metric and self.metric.kind == "preference" else None
        return summarise_duels(record.duels, record.pairwise_reference or "", self.clusters, margin)

    @property
    def gate(self) -> GateResult:
        return self.gate_of(self.record)

    def gate_of(self, record: RunRecord) -> GateResult:
        """The gate's result, if the run were to end with that record."""
        verdict, own = self.verdict, self._own_metric
        if own and own != self.metric and record.gate.arms == "best":
            verdict = self.decide_on(own).verdict
        return apply_gate(
            GatedRun(record, self.arms, self._values, self._tagged, self.metrics, verdict)
        )

    @property
    def _tagged(self) -> dict[str, Mapping[str, Results]]:
        return {name: ledger.results_by_tag() for name, ledger in self._ledgers.items()}

    def form_failures(self) -> dict[str, dict[str, int]]:
        """By check and then by arm, how many answers failed only for their form."""
        found: dict[str, dict[str, int]] = {}
        for arm, ledger in self._ledgers.items():
            for check, count in ledger.form_failures.items():
                found.setdefault(check, {})[arm] = count
        return found

    def latencies_ms(self, arm: str) -> Sequence[float]:
        return self._ledgers[arm].latencies.values

    @property
    def attempts(self) -> int:
        return sum(arm.attempts for arm in self.arms.values())

    @property
    def known_spend(self) -> float:
        attempts = sum(ledger.spent.known for ledger in self._ledgers.values())
        return round(attempts + self.record.other_spend_usd, 12)

    @property
    def unpriced_arms(self) -> list[str]:
        """The arms that made calls of unknown cost in this run."""
        duelled = {duel.arm for duel in self.record.duels if duel.cost_usd is None}
        return [
            name
            for name, ledger in self._ledgers.items()
            if ledger.spent.unknown_parts or name in duelled
        ]

    @property
    def spent_usd(self) -> float | None:
        return None if self.unpriced_arms else self.known_spend

    @property
    def headline(self) -> Headline:
        best, metric = self.verdict.best, self.metric
        best_mean = None
        if best and metric and not self.race:
            best_mean = self.verdict.ranking[best].mean
        return Headline(
            best_arm=best,
            best_pass_rate=self.arms[best].pass_rate if best else None,
            attempts=self.attempts,
            errors=sum(arm.errors for arm in self.arms.values()),
            spent_usd=self.spent_usd,
            metric=metric.name if metric else None,
            metric_unit=metric.unit if metric else "share",
            best_mean=best_mean,
        )

    @cached_property
    def snapshot(self) -> Snapshot:
        record = self.record
        arms = {
            arm.name: ArmSnapshot(
                arm,
                self._values[arm.name],
                self.arms[arm.name].cost_per_attempt_usd,
                self.arms[arm.name].latency_ms.p50,
                self.is_recorded(arm.name),
            )
            for arm in record.arms
        }
        cases = {case.id: case_facts(case, record.answer_columns) for case in self.data.cases()}
        return Snapshot(
            record.name,
            arms,
            cases,
            record.scoring,
            record.left_out_arms,
            self.data.left_out_ids(),
            self.data,
            self.metrics,
            self.metric,
            self.margin,
            record.pairwise_reference,
            record.suite_key,
            record.definitions,
            record.suite_file,
        )
