"""Has the pairwise judge weigh each arm's answers against the reference arm's."""

from collections import defaultdict
from collections.abc import Iterator

from bakeoff.analysis.summary import Summary
from bakeoff.analysis.verdict import LEAST_COVERAGE
from bakeoff.checks.pairwise import Pairwise
from bakeoff.checks.shown import show_values
from bakeoff.core.attempt import answer_of
from bakeoff.core.duel import Duel
from bakeoff.engine.context import RunContext
from bakeoff.engine.plan import Arm, PlannedCase
from bakeoff.engine.scheduler import work_through
from bakeoff.gateway.calls import CallOrigin
from bakeoff.support.wording import counted


def _reference(summary: Summary) -> str | None:
    """The arm that the others meet: the named one, the best by the checks, or else the first."""
    if summary.record.reference_arm in summary.arms:
        return summary.record.reference_arm
    if summary.record.checks and summary.verdict.best:
        return summary.verdict.best
    # The first arm stays the same from run to run, so that `compare` can match their preferences.
    most = max(arm.cases for arm in summary.arms.values())
    return next(name for name, arm in summary.arms.items() if arm.cases >= LEAST_COVERAGE * most)


async def judge_pairs(pairwise: Pairwise, summary: Summary, context: RunContext) -> None:
    """Judge each answer against the reference's on the same case and trial, and store that."""
    plan, reference = context.plan, _reference(summary)
    outputs: defaultdict[str, dict[tuple[str, int], str]] = defaultdict(dict)
    for attempt in summary.data.attempts():
        if attempt.status != "error" and attempt.output is not None:
            outputs[attempt.arm][attempt.case, attempt.trial] = answer_of(attempt)
    theirs = outputs.pop(reference or "", {})
    duels: dict[int, Duel] = {}

    def pairs() -> Iterator[tuple[Arm, PlannedCase, int]]:
        for item in plan.cases.items():
            for arm in plan.arms:
                for trial in range(1, plan.trials + 1):
                    if (key := (item.case.id, trial)) in theirs and key in outputs[arm.name]:
                        yield arm, item, trial

    async def judge_pair(job: tuple[int, tuple[Arm, PlannedCase, int]]) -> None:
        number, (arm, item, trial) = job
        case = item.case
        # The judge sees the case's values, as either arm's prompt would favour that arm.
        inputs = show_values(plan.inputs(arm, case))
        async with context.side_session(
            CallOrigin(arm.name, case.id, trial, "pairwise")
        ) as session:
            duels[number] = await pairwise.duel(
                case, inputs, outputs[arm.name][case.id, trial], theirs[case.id, trial], session
            )

    context.progress.total += sum(key in theirs for each in outputs.values() for key in each)
    await work_through(enumerate(pairs()), judge_pair, plan.concurrency)
    context.update_record(
        duels=tuple(duels[number] for number in sorted(duels)), pairwise_reference=reference
    )
    summary.note_duels()
    errors = [duel.error for duel in duels.values() if duel.error]
    if len(errors) > plan.gate.max_error_rate * len(duels):
        context.mark_incomplete(
            f"the pairwise judge had {counted(len(errors), 'error')}, such as: {errors[0]}"
        )
