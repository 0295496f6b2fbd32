"""Everything that is reported about one run."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from bakeoff.analysis.duels import PairwiseResult, summarise_duels
from bakeoff.analysis.figures import ArmSummary, summarise_arm
from bakeoff.analysis.gate import GateResult, apply_gate
from bakeoff.analysis.ledger import add_up
from bakeoff.analysis.pairing import Difference
from bakeoff.analysis.race import summarise_race, without_intervals
from bakeoff.analysis.results import Results
from bakeoff.analysis.snapshot import ArmSnapshot, Snapshot, case_facts
from bakeoff.analysis.verdict import Verdict, decide
from bakeoff.core.run import Headline, RunData, RunRecord
from bakeoff.support.values import freeze


class Summary:
    """Reads the attempts once."""

    def __init__(self, data: RunData) -> None:
        self.data = data
        record = data.record
        self._ledgers = add_up(record, data.attempts())
        self._clusters: dict[str, str] = {}
        if record.cluster_by:
            self._clusters = {case.id: case.cluster for case in data.cases() if case.cluster}
        self.results: Mapping[str, Results] = {
            name: each.results for name, each in self._ledgers.items()
        }
        arms = {
            arm.name: summarise_arm(arm, self._ledgers[arm.name], record, self._clusters)
            for arm in record.arms
        }
        self.race = summarise_race(record.race, arms, record.trials) if record.race else None
        self.comparisons: list[Difference] = []
        if self.race:
            arms = {name: without_intervals(arm) for name, arm in arms.items()}
            self.verdict = Verdict(best=self.race.winner)
        else:
            self.verdict, self.comparisons = decide(
                arms, self.results, record.reference_arm, self._clusters
            )
        self.arms: Mapping[str, ArmSummary] = freeze(arms)

    @property
    def record(self) -> RunRecord:
        return self.data.record

    @property
    def pairwise(self) -> list[PairwiseResult]:
        return summarise_duels(
            self.record.duels, self.record.pairwise_reference or "", self._clusters
        )

    @property
    def gate(self) -> GateResult:
        return self.gate_of(self.record)

    def gate_of(self, record: RunRecord) -> GateResult:
        return apply_gate(record, self.arms, self.results, self.verdict.best)

    def latencies_ms(self, arm: str) -> Sequence[float]:
        return self._ledgers[arm].latencies

    @property
    def known_spend(self) -> float:
        attempts = sum(ledger.spent.known for ledger in self._ledgers.values())
        return round(attempts + self.record.other_spend_usd, 12)

    @property
    def unpriced_arms(self) -> list[str]:
        """Those that made calls of unknown cost in this run."""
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
        best = self.verdict.best
        return Headline(
            best_arm=best,
            best_pass_rate=self.arms[best].pass_rate if best else None,
            attempts=sum(arm.attempts for arm in self.arms.values()),
            errors=sum(arm.errors for arm in self.arms.values()),
            spent_usd=self.spent_usd,
        )

    @cached_property
    def snapshot(self) -> Snapshot:
        record = self.record
        arms = {
            arm.name: ArmSnapshot(
                arm,
                self.results[arm.name],
                self.arms[arm.name].cost_per_attempt_usd,
                self.arms[arm.name].latency_ms.p50,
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
        )
