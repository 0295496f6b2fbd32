"""Makes a step of a run in rounds, each of which sends batches and waits for their replies."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress

from bakeoff.batch.batcher import Batcher
from bakeoff.batch.client import BatchClient
from bakeoff.batch.journal import open_journal
from bakeoff.engine.context import RunContext
from bakeoff.engine.forecast import forecast
from bakeoff.engine.plan import Plan
from bakeoff.gateway.calls import DeferredError
from bakeoff.support.wording import counted

_HOW_TO_GO_ON = "Add --resume to collect the answers, or --resume --cancel to cancel"

log = logging.getLogger("bakeoff")


async def in_batches(context: RunContext, name: str, step: Callable[[], Awaitable[object]]) -> bool:
    """Repeat `step` until none of its calls waits for a batch, and return whether it finished.

    `name` tells the step from the run's others. If it cannot finish, the run is told why.
    """
    gateway, progress, action = context.gateway, context.progress, context.batch_action
    run_id = context.run.record.id

    def store_run() -> None:
        context.flush()
        context.store_side_spend()
        if batcher.has_paid and not context.run.record.paid_for_batches:
            context.update_record(paid_for_batches=True)

    with open_journal(context.database, f"{run_id} {name}") as journal:
        client = BatchClient(journal, gateway.http, progress)
        attempt_usd = await _likely_attempt_usd(context.plan) if gateway.budget else 0
        fresh_for = run_id if context.plan.selection.no_cache else None
        batcher = Batcher(gateway, journal, client, store_run, attempt_usd, fresh_for)
        batcher.is_cancelling = action == "cancel"
        done, total = progress.done, progress.total
        try:
            while True:
                # Judging pairs adds to the total again in each round, so its count starts afresh.
                if progress.total != total:
                    progress.done, progress.total = done, total
                client.made_progress = False
                with batcher.round(), suppress(DeferredError):
                    await step()
                if action != "cancel":
                    await batcher.send()
                await client.collect(wait=action != "leave", cancel=action == "cancel")
                progress.note = ""
                if not client.made_progress:
                    break
        except asyncio.CancelledError:
            if client.pending_batches:
                log.warning("%s. %s.", _still_out(client), _HOW_TO_GO_ON)
            raise
        if gateway.budget and batcher.is_over_budget and not client.pending_batches:
            gateway.budget.is_exhausted = True
        is_whole = not batcher.has_deferred and not gateway.is_over_budget
        if is_whole:
            journal.forget_run()
    for reason in _why_unfinished(client, action == "cancel" and batcher.has_deferred):
        context.mark_incomplete(reason)
    return is_whole


def live_notes(plan: Plan) -> Iterator[str]:
    """Say which arms and judges of a batched run will be called live, at the full price."""
    for arm in plan.arms:
        if not arm.target.routes:
            yield f"{arm.name} runs live: only a prompt on a model can go in a batch."
    live = (route for route in plan.routes if route.why_not_batched)
    yield from dict.fromkeys(
        f"{each.model.model} runs live: {each.why_not_batched}." for each in live
    )


async def _likely_attempt_usd(plan: Plan) -> float:
    return (await forecast(plan, None, None)).known_cost_usd / max(plan.record.planned_attempts, 1)


def _still_out(client: BatchClient) -> str:
    count = client.pending_batches
    return "1 batch is still with its vendor" if count == 1 else f"{count} batches are still out"


def _why_unfinished(client: BatchClient, is_cancelled: bool) -> Iterator[str]:
    if client.poll_error:
        yield f"a batch could not be collected: {client.poll_error}"
    if client.pending_batches:
        yield f"{_still_out(client)}. {_HOW_TO_GO_ON}"
    elif is_cancelled:
        yield "its batches were cancelled. A run without --batch calls only what is missing"
    elif client.unanswered:
        requests = counted(len(client.unanswered), "request")
        yield f"a batch ended with {requests} unanswered. Add --resume to send only those"
