"""Opens a run in the store, new or resumed, with everything that its execution needs."""

import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.analysis.snapshot import Snapshot
from bakeoff.core.race import RaceRecord
from bakeoff.core.run import RunRecord
from bakeoff.engine.execution import Execution
from bakeoff.engine.plan import Plan
from bakeoff.gateway.budget import Budget
from bakeoff.gateway.gateway import Gateway
from bakeoff.gateway.recording import Recorder, Replay
from bakeoff.gateway.slots import Slots
from bakeoff.store.cache import Cache, open_cache
from bakeoff.store.database import Database, Writer
from bakeoff.store.runs import StoredRun, create_run, list_runs
from bakeoff.support.errors import UsageError


class Aids(NamedTuple):
    """What a run may be given besides its plan."""

    cache: Cache | None = None
    """In place of the store's own."""
    recorder: Recorder | None = None
    replay: Replay | None = None
    baseline: Snapshot | None = None


def new_record(plan: Plan, name: str | None) -> RunRecord:
    now = datetime.now(UTC)
    run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    rules = plan.selection.race
    return RunRecord(
        id=run_id,
        name=name or f"{slug(plan.suite)}-{run_id}",
        suite=plan.suite,
        started_at=now.isoformat(timespec="seconds"),
        arms=tuple(arm.target.record(arm.name) for arm in plan.arms),
        checks=plan.check_kinds,
        trials=plan.trials,
        planned_attempts=plan.attempts,
        gate=plan.gate,
        selection=plan.selection,
        scoring=plan.scoring,
        fingerprints=plan.fingerprints,
        input_files=plan.input_files,
        left_out_arms=tuple(sorted(plan.left_out_arms)),
        left_out_cases=len(plan.left_out_cases),
        reference_arm=plan.reference_arm,
        cluster_by=plan.cluster_by,
        answer_columns=plan.answer_columns,
        has_derived_ids=plan.has_derived_ids,
        race=RaceRecord(rules, plan.attempts // plan.trials // len(plan.arms)) if rules else None,
    )


def slug(text: str) -> str:
    """Safe in a file name on any system."""
    return re.sub(r"[^\w-]+", "-", text).strip("-")[:60] or "run"


def last_unfinished(database: Database, suite: str, *, is_race: bool) -> StoredRun:
    for run in list_runs(database, suite):
        if not isinstance(run, StoredRun) or bool(run.record.race) != is_race:
            continue
        if run.record.status != "complete":
            return run
    kind = "race" if is_race else "run"
    raise UsageError(f"`{suite}` has no unfinished {kind} to resume. Run it without --resume.")


@contextmanager
def session(
    plan: Plan, run: StoredRun | RunRecord, database: Database, aids: Aids
) -> Iterator[Execution]:
    """However the block ends, what finished is in the store afterwards."""
    if isinstance(run, RunRecord):
        run = create_run(database, run)
    elif changed := [
        part for part, now in plan.fingerprints.items() if run.record.fingerprints.get(part) != now
    ]:
        raise UsageError(
            f"the {' and '.join(changed)} have changed since run {run.record.name}. "
            "Run it without --resume: model calls that finished are in the cache."
        )
    with ExitStack() as stack:
        try:
            stack.enter_context(database.lock(run.record.id))
        except BlockingIOError:
            raise UsageError(f"run {run.record.name} is still going in another process.") from None
        run.reopen(
            replace(
                run.record,
                gate=plan.gate,
                reference_arm=plan.reference_arm,
                selection=plan.selection,
            )
        )
        writer = stack.enter_context(Writer(database))
        cache = aids.cache
        if plan.selection.no_cache:
            cache = None
        elif cache is None:
            cache = stack.enter_context(open_cache(database, writer))
        run.add_cases(writer, plan.cases.records(), plan.left_out_cases)
        slots, budget = Slots(plan.concurrency), None
        if plan.max_cost_usd is not None:  # for the whole run, however often it is resumed
            budget = Budget(plan.max_cost_usd, run.spent_usd(), slots)
        gateway = Gateway(slots, cache, aids.recorder, aids.replay, budget)
        if any(arm.target.uses_http for arm in plan.arms) or any(
            route.backend.uses_http for route in plan.routes
        ):
            gateway.warm_ups.append(gateway.http.open)
        gateway.warm_ups.append(lambda: [route.has_price for route in plan.routes])
        yield (execution := Execution(plan, run, writer, gateway, aids.baseline))
    if aids.recorder:
        is_whole = not (plan.selection.reshapes or plan.left_out_arms or plan.left_out_cases)
        is_whole &= not plan.selection.race
        aids.recorder.save(
            is_whole=is_whole and run.record.status == "complete" and not execution.progress.errors
        )
