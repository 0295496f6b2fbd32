"""A run that another tool made."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from bakeoff.core.attempt import Attempt
from bakeoff.core.gate import Gate
from bakeoff.core.run import ArmRecord, CaseRecord, RunRecord


class ForeignRun:
    """A run read from another tool's results, in the form of one of bakeoff's own.

    It has no fingerprints, so a comparison makes no claim about what was edited.
    """

    def __init__(
        self,
        *,
        name: str,
        suite: str,
        started_at: str,
        arms: Sequence[ArmRecord],
        cases: Mapping[str, CaseRecord],
        attempts: Sequence[Attempt],
        gate: Gate,
        file_name: str,
    ) -> None:
        self._cases = cases
        arm_order = {arm.name: number for number, arm in enumerate(arms)}
        case_order = {case: number for number, case in enumerate(cases)}
        self._attempts = sorted(attempts, key=lambda a: (arm_order[a.arm], case_order[a.case]))
        self.record = RunRecord(
            id=name,
            name=name,
            suite=suite,
            status="complete",
            started_at=started_at,
            arms=tuple(arms),
            checks={score.check: "imported" for each in attempts for score in each.scores},
            trials=1,
            planned_attempts=len(attempts),
            gate=gate,
            input_files=(file_name,),
        )

    def cases(self) -> Iterator[CaseRecord]:
        return iter(self._cases.values())

    def left_out_ids(self) -> Collection[str]:
        return ()

    def attempts(self) -> Iterator[Attempt]:
        return iter(self._attempts)
