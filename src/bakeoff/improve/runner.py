"""Carries an improvement out: the search, and then one paired test on the held-out cases."""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

from bakeoff.analysis.pairing import Difference, Pair, weigh
from bakeoff.analysis.summary import Summary
from bakeoff.core.metric import PASS_RATE, Metric
from bakeoff.engine.context import RunContext
from bakeoff.engine.runner import complete_run, try_every_case
from bakeoff.improve.evaluator import Evaluator
from bakeoff.improve.job import NEW, ORIGINAL, ImprovementJob, with_new_arm
from bakeoff.improve.result import BeforeAndAfter, Ending, Improvement, SearchStep
from bakeoff.improve.search import Search
from bakeoff.improve.subject import Draft, Subject
from bakeoff.support.wording import dollars


def unchanged(job: ImprovementJob, ending: Ending) -> Improvement:
    """Return the result of a job that has nothing new to test."""
    length = _length(job.subject, job.subject.original)
    [no_test] = weigh([Pair(job.metric, NEW, ORIGINAL, {}, {})])
    return Improvement(
        plan=job.plan,
        original=job.output.text,
        prompt=job.output.text,
        test=no_test,
        characters=BeforeAndAfter(length, length),
        ending=ending,
        _metric=job.metric,
        _output=job.output,
    )


async def run_improvement(
    job: ImprovementJob, context: RunContext, on_step: Callable[[SearchStep], None]
) -> Improvement:
    """Search, test the best draft, and complete the run that `context` has open."""

    def note(step: SearchStep) -> None:
        context.store_side_spend()
        on_step(step)

    evaluator = Evaluator(job, context)
    search = Search(job, evaluator, note)
    ending: Ending = "finished"
    error: str | None = None

    async def search_and_test() -> Summary:
        nonlocal ending, error
        context.progress.total = job.plan.max_calls
        ending, error = await search.run()
        # After errors the held-out cases are left unseen, for the search that goes on from here.
        if search.best is job.subject.original or ending == "errors":
            context.update_record(planned_attempts=0)
            return Summary(context.run)
        return await _test(job, search.best, context, evaluator)

    summary = await complete_run(context, search_and_test)
    found = replace(
        unchanged(job, ending),
        steps=tuple(search.steps),
        calls=evaluator.calls + summary.attempts,
        writer_calls=evaluator.writer_calls,
        spent_usd=None if evaluator.has_unknown_spend else summary.spent_usd,
        problems=_search_problems(ending, error, search, evaluator),
    )
    if search.best is job.subject.original or ending == "errors":
        return replace(found, problems=found.problems or _replay_misses(context))
    return _with_test(found, job, search.best, summary)


def _replay_misses(context: RunContext) -> tuple[str, ...]:
    """A search that a recording could not answer has not shown that nothing is better."""
    replay = context.gateway.replay
    return tuple(context.gateway.shortfalls()) if replay and replay.misses else ()


def _search_problems(
    ending: Ending, error: str | None, search: Search, evaluator: Evaluator
) -> tuple[str, ...]:
    """Say why the search counts as incomplete. Reaching a limit after some drafts is normal."""
    if error:
        return (f"the search stopped at errors, such as: {error}",)
    if search.steps or ending not in ("max_calls", "max_cost"):
        return ()
    if ending == "max_calls":
        return ("--max-calls ran out before any draft was tried. Raise it",)
    return (
        "--max-cost left no room to try a draft, as the final test alone needs about "
        f"{dollars(evaluator.cost_of_the_test)}. Raise it, or hold out fewer cases",
    )


async def _test(
    job: ImprovementJob, draft: Draft, context: RunContext, evaluator: Evaluator
) -> Summary:
    context.plan = plan = with_new_arm(context.plan, job.subject, draft)
    context.update_record(arms=plan.record.arms)
    context.progress.total = context.progress.done + job.plan.test_calls
    return await try_every_case(context, evaluator.charge)


def _with_test(
    found: Improvement, job: ImprovementJob, draft: Draft, summary: Summary
) -> Improvement:
    def tested(metric: Metric) -> Difference:
        [difference] = summary.against(ORIGINAL, [metric])
        return difference

    record, output = summary.record, job.output._replace(draft=draft)
    # Only attempts show a measure's unit, such as that it is true or false.
    metric = summary.metric or job.metric
    has_other_aim = bool(record.checks) and metric.kind != "pass_rate"
    return replace(
        found,
        prompt=output.text,
        test=tested(metric),
        pass_rate=tested(PASS_RATE) if has_other_aim else None,
        cost_per_attempt_usd=BeforeAndAfter(
            _mean_cost(job.subject, summary, ORIGINAL), _mean_cost(job.subject, summary, NEW)
        ),
        characters=BeforeAndAfter(found.characters.before, _length(job.subject, draft)),
        problems=() if record.status == "complete" else tuple(summary.gate.reasons),
        is_repeat=any(earlier.arms == record.arms for earlier in job.earlier_tests),
        run=record.name,
        _metric=metric,
        _output=output,
    )


def _mean_cost(subject: Subject, summary: Summary, arm: str) -> float | None:
    attempts = (each for each in summary.data.attempts() if each.arm == arm and not each.error)
    costs = [subject.cost_of(attempt) for attempt in attempts]
    known = [cost for cost in costs if cost is not None]
    return fmean(known) if known and len(known) == len(costs) else None


def _length(subject: Subject, draft: Draft) -> int:
    return sum(len(text) for _, text in subject.messages(draft)) or len(draft.text)
