"""A run from top to bottom: `start_run` opens it, and `complete_run` carries it out."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from msgspec.structs import replace

from bakeoff.analysis.summary import Summary
from bakeoff.core.identity import changed_parts
from bakeoff.core.run import Selection
from bakeoff.engine.capturing import capturing
from bakeoff.engine.confirmation import hold_to_baseline
from bakeoff.engine.context import OnAttempt, RunContext, RunResources
from bakeoff.engine.duels import judge_pairs
from bakeoff.engine.plan import Plan
from bakeoff.engine.racing import Race
from bakeoff.gateway.budget import Budget, OverBudgetError
from bakeoff.gateway.gateway import Gateway
from bakeoff.gateway.slots import Slots
from bakeoff.store.cache import Cache, open_cache
from bakeoff.store.database import Writer
from bakeoff.store.runs import StoredRun, create_run
from bakeoff.support.errors import UsageError


@contextmanager
def start_run(plan: Plan, resources: RunResources) -> Iterator[RunContext]:
    """Open a new or resumed run in the store. However the block ends, finished work is kept."""
    database = resources.database
    run = resources.resumed or create_run(database, plan.record)
    if changed := changed_parts(run.record.fingerprints, plan.record.fingerprints):
        raise UsageError(
            f"the {' and '.join(changed)} have changed since run {run.record.name}. "
            f"{_how_to_start_again(run.record.selection)}"
        )
    with ExitStack() as stack:
        try:
            stack.enter_context(database.lock(run.record.id))
        except BlockingIOError:
            raise UsageError(f"run {run.record.name} is still going in another process.") from None
        # These say how results are judged, not how they are made, so a resumed run may change them.
        judging = ("gate", "metric", "margin", "reference_arm", "selection")
        run.reopen(replace(run.record, **{name: getattr(plan.record, name) for name in judging}))
        writer = stack.enter_context(Writer(database))
        run.add_cases(writer, plan.cases.records(), plan.left_out_cases)
        cache = resources.cache
        if plan.selection.no_cache:
            cache = None
        elif cache is None:
            cache = stack.enter_context(open_cache(database, writer))
        gateway = _make_gateway(plan, run, cache, resources)
        context = RunContext(plan, run, writer, gateway, resources)
        yield context
    if resources.recorder:
        resources.recorder.save(is_whole=_tried_everything(context))


def _how_to_start_again(stopped: Selection) -> str:
    """The advice for a run that cannot be resumed, so that as little as possible is paid twice."""
    if stopped.no_cache:
        return "Undo that, or run it without --resume and pay again, since it used --no-cache."
    if stopped.batch:
        return (
            "Use `run --batch` without --resume: it collects the batches that it still needs, "
            "and sends only the calls that are new."
        )
    return "Run it without --resume: model calls that finished are in the cache."


async def complete_run(
    context: RunContext, work: Callable[[], Awaitable[Summary]] | None = None
) -> Summary:
    """Make the attempts that are missing, do what depends on them, and store how the run ended.

    `work` makes the attempts in another way, as the search for a better prompt does.
    """
    run, gateway = context.run, context.gateway
    try:
        async with capturing(context):
            if work:
                summary = await work()
            elif run.record.race:
                await Race(run.record.race, context).run()
                summary = Summary(run)
            else:
                summary = await try_every_case(context)
    finally:
        context.store_side_spend()
        await gateway.close()
    shortfalls = gateway.shortfalls(context.plan.joint_max_cost_usd)
    context.update_record(shortfalls=(*shortfalls, *run.record.shortfalls))
    exit_code = summary.gate_of(replace(run.record, status="complete")).exit_code
    context.update_record(
        status="incomplete" if exit_code == 3 else "complete",
        headline=replace(summary.headline, exit_code=exit_code),
    )
    return summary


async def try_every_case(context: RunContext, on_attempt: OnAttempt | None = None) -> Summary:
    """Try each arm on each case. Then judge pairs, and hold the run to its baseline."""
    plan = context.plan
    arms = [arm.name for arm in plan.arms]
    make_attempts = partial(
        context.make_attempts, lambda: enumerate(plan.cases.items()), arms, on_attempt
    )
    is_whole = await _finish_step(context, "attempts", make_attempts)
    summary = Summary(context.run)
    if not is_whole:
        # Cases that have not run yet have not gone missing, nor lost to another arm.
        return summary
    with suppress(OverBudgetError):
        if plan.pairwise:
            judge = partial(judge_pairs, plan.pairwise, summary, context)
            is_whole = await _finish_step(context, "pairs", judge)
        if context.baseline and is_whole:
            await hold_to_baseline(context.baseline, summary, context)
    return summary


async def _finish_step(
    context: RunContext, name: str, step: Callable[[], Awaitable[object]]
) -> bool:
    """Make a step's calls, live or in batches. False if the budget or a batch left some unmade."""
    if context.plan.selection.batch:
        from bakeoff.engine.batching import in_batches

        return await in_batches(context, name, step)
    await step()
    return not context.gateway.is_over_budget


def _make_gateway(
    plan: Plan, run: StoredRun, cache: Cache | None, resources: RunResources
) -> Gateway:
    slots, budget = Slots(plan.concurrency), None
    if plan.max_cost_usd is not None:
        # The cap is for the whole run, however often it is resumed.
        budget = Budget(plan.max_cost_usd, run.spent_usd(), slots)
    gateway = Gateway(slots, cache, resources.recorder, resources.replay, budget)
    arms_use_http = any(arm.target.uses_http for arm in plan.arms)
    if arms_use_http or any(route.backend.uses_http for route in plan.routes):
        gateway.warm_ups.append(gateway.http.open)
    gateway.warm_ups.append(lambda: [route.has_price for route in plan.routes])
    return gateway


def _tried_everything(context: RunContext) -> bool:
    """Whether the run made every call that its suite can make, so that no other is still needed."""
    record = context.run.record
    is_part = record.selection.reshapes or record.left_out_arms or record.left_out_cases
    return record.status == "complete" and not (is_part or record.race or context.progress.errors)
