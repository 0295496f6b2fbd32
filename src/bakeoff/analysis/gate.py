"""From a run's figures to its exit code."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction

from msgspec import Struct

from bakeoff.analysis.figures import ArmSummary
from bakeoff.analysis.results import Results
from bakeoff.core.run import RunRecord
from bakeoff.support.wording import counted, percent


class GateResult(Struct, frozen=True):
    passed: bool
    reasons: tuple[str, ...]
    exit_code: int


def apply_gate(
    record: RunRecord,
    arms: Mapping[str, ArmSummary],
    results: Mapping[str, Results],
    best: str | None,
) -> GateResult:
    gaps = _why_incomplete(record, arms)
    failures = _under_the_minimum(record, arms, results, best)
    if record.against_baseline:
        failures += record.against_baseline.failures
    code = 3 if gaps else 1 if failures else 0
    return GateResult(code == 0, (*gaps, *failures), code)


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
            reasons.append(f"{had}, and max_error_rate is {allowed:g}")
    return reasons


def _under_the_minimum(
    record: RunRecord,
    arms: Mapping[str, ArmSummary],
    results: Mapping[str, Results],
    best: str | None,
) -> list[str]:
    gate = record.gate
    if gate.min_pass_rate is None:
        return []
    rates = {name: rate_with_errors(each) for name, each in results.items() if each}
    if gate.arms == "best":
        gated = sorted(rates, key=lambda name: (-rates[name], name != best))[:1]
    else:
        gated = [name for name in rates if gate.arms == "all" or name in gate.arms]
    reasons = []
    for name in gated:
        if rates[name] < _exact(gate.min_pass_rate):
            reason = f"{name} passed {percent(float(rates[name]))}"
            reason += f", under the min_pass_rate of {gate.min_pass_rate * 100:g}%"
            if errors := arms[name].errors:
                reason += f" ({counted(errors, 'error')} counted as not passed)"
            reasons.append(reason)
    return reasons


def rate_with_errors(results: Results) -> Fraction:
    """Errors count as not passed here, so that an outage cannot pass the gate."""
    endings = Counter((r.overall.passes, r.overall.trials + r.errors) for r in results.values())
    return sum((Fraction(*ending) * cases for ending, cases in endings.items()), Fraction()) / len(
        results
    )


def _exact(share: float) -> Fraction:
    """0.29 as the 29/100 that was meant."""
    return Fraction(str(share))
