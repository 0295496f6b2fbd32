"""Takes a suite and its options to the engine: plans the run, starts it and finishes it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

from msgspec import structs

from bakeoff.analysis.summary import Summary
from bakeoff.api.baselines import EarlierBaseline, earlier_baseline
from bakeoff.api.foreign import open_suite
from bakeoff.api.models import look_up_prices
from bakeoff.api.options import RunOptions
from bakeoff.api.rerun import ids_to_rerun
from bakeoff.api.run import Run
from bakeoff.api.run_files import (
    baseline_path,
    open_baseline,
    open_recorder,
    open_replay,
    output_paths,
    verify_outputs,
)
from bakeoff.api.selection import select, verify_options
from bakeoff.batch import JOURNAL_FILE
from bakeoff.core.forecast import Forecast
from bakeoff.core.run import GitState, RunRecord
from bakeoff.engine.blocking import run_blocking
from bakeoff.engine.context import RunContext, RunResources
from bakeoff.engine.forecast import forecast
from bakeoff.engine.plan import Plan
from bakeoff.engine.runner import complete_run, start_run
from bakeoff.reports.progress import showing
from bakeoff.store.cache import Cache, open_cache
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun, last_unfinished, list_runs
from bakeoff.suite.document import Document
from bakeoff.suite.planner import plan_suite, suite_name
from bakeoff.suite.python_file import refuse_run_on_import
from bakeoff.support import files
from bakeoff.support.errors import StorageError
from bakeoff.support.git import Checkout, DirtinessCheck, find_checkout
from bakeoff.support.system import command_line
from bakeoff.support.wording import printable

log = logging.getLogger("bakeoff")


class PlannedRun(NamedTuple):
    """A run that is ready to start: its plan, and what that was made from."""

    plan: Plan
    document: Document
    options: RunOptions
    database: Database
    resumed: StoredRun | None
    """The unfinished run that it completes, if any."""


def run_suite(
    document: Document,
    options: RunOptions,
    *,
    is_race: bool = False,
    joint_max_cost_usd: float | None = None,
) -> Run:
    """Run a suite on an event loop of its own, and wait for it.

    `joint_max_cost_usd` is the budget of several suites, of which `options` give what is left.
    """
    planned = plan_run(document, options, is_race=is_race)
    planned = planned._replace(plan=replace(planned.plan, joint_max_cost_usd=joint_max_cost_usd))
    earlier = _earlier_baseline(planned)
    with started(planned) as context:
        summary = run_blocking(lambda: complete_run(context))
        _note_renewal(earlier, context, summary)
    return write_outputs(context.plan, summary)


async def arun_suite(document: Document, options: RunOptions) -> Run:
    """Run a suite on the caller's event loop."""
    planned = plan_run(document, options)
    earlier = _earlier_baseline(planned)
    with started(planned) as context:
        summary = await complete_run(context)
        _note_renewal(earlier, context, summary)
    return write_outputs(context.plan, summary)


def verify_run(document: Document, options: RunOptions) -> RunRecord:
    """Raise for all that would stop a run before its first call, and show no warning."""
    planned = _plan_quietly(document, options)
    _earlier_baseline(planned)
    open_baseline(planned.plan)
    open_recorder(planned.plan, document, is_resumed=False)
    verify_outputs(planned.plan, planned.plan.record)
    return planned.plan.record


def forecast_suite(document: Document, options: RunOptions) -> Forecast:
    """What running a suite would call, and would probably cost."""
    plan, _, options, database, resumed = plan_run(document, options, will_call=False)
    look_up_prices(plan.routes, database)
    if resumed and plan.max_cost_usd is not None:
        plan = replace(plan, max_cost_usd=max(0, plan.max_cost_usd - resumed.spent_usd()))
    replay = None if plan.selection.is_offline else open_replay(plan, document)
    if plan.selection.no_cache:
        return run_blocking(lambda: forecast(plan, None, replay))
    with open_cache(database, None) as stored:
        own = _own_cache(options)
        return run_blocking(lambda: forecast(plan, stored if own is None else own, replay))


def plan_run(
    document: Document, options: RunOptions, *, is_race: bool = False, will_call: bool = True
) -> PlannedRun:
    """Verify a suite and its options, and show the warnings. Nothing is called or stored."""
    planned = _plan_quietly(document, options, is_race=is_race, will_call=will_call)
    for warning in planned.plan.warnings:
        log.warning("%s", printable(str(warning)))
    if planned.plan.selection.batch:
        from bakeoff.engine.batching import live_notes

        for note in live_notes(planned.plan):
            log.warning("%s", printable(note))
    elif will_call and not planned.plan.selection.is_offline:
        _warn_of_batches_out(planned.plan, planned.database)
    return planned


def _warn_of_batches_out(plan: Plan, database: Database) -> None:
    """Warn before a live run makes calls that an earlier run's batch may be answering."""
    if not (database.home / JOURNAL_FILE).exists():
        return
    from bakeoff.batch.journal import runs_with_batches_out

    waiting = runs_with_batches_out(database)
    for run in list_runs(database, plan.record.suite) if waiting else ():
        if not isinstance(run, StoredRun) or run.record.id not in waiting:
            continue
        if any(arm in plan.record.arms for arm in run.record.arms):
            log.warning(
                "run %s has a batch still out, and this run will pay for its calls again. "
                "To collect the batch, run this suite with %s.",
                printable(run.record.name),
                "--resume" if run.record.selection.no_cache else "--batch",
            )


def _plan_quietly(
    document: Document, options: RunOptions, *, is_race: bool = False, will_call: bool = True
) -> PlannedRun:
    refuse_run_on_import()
    options, database = verify_options(options), Database()
    if options.get("only") or options.get("from_run"):
        options["ids"] = tuple(ids_to_rerun(options, suite_name(document), database))
    resumed = None
    if options.get("resume"):
        resumed = last_unfinished(database, suite_name(document), is_race=is_race)
    earlier = resumed.record.selection if resumed else None
    plan = plan_suite(
        document,
        select(options, document.folder, earlier, is_race=is_race),
        name=options.get("name"),
        concurrency=options.get("concurrency"),
        will_call=will_call,
        former_ids=resumed is not None and resumed.record.has_former_ids,
    )
    return PlannedRun(plan, document, options, database, resumed)


@contextmanager
def started(planned: PlannedRun) -> Iterator[RunContext]:
    """Start a run, having first raised for everything that would stop it or waste its calls."""
    plan, document, options, database, resumed = planned
    resources = RunResources(
        database,
        resumed,
        _own_cache(options),
        open_recorder(plan, document, is_resumed=resumed is not None),
        open_replay(plan, document),
        open_baseline(plan),
        _batch_action(options),
    )
    verify_outputs(plan, resumed.record if resumed else plan.record)
    database.create()
    plan.prepare()
    with ExitStack() as stack:
        if address := options.get("ray"):
            from bakeoff.cluster.connection import joined

            executor = stack.enter_context(joined(address, plan, document, open_suite))
            plan = replace(plan, executor=executor)
        checkout = find_checkout(plan.folder)
        plan = replace(plan, record=_located_record(plan, document, checkout))
        stack.enter_context(_storage_errors_as_incomplete())
        context = stack.enter_context(start_run(plan, resources))
        if checkout and not resumed:
            stack.enter_context(_noting_dirtiness(context, checkout))
        stack.enter_context(_explaining_interruption(context))
        if options.get("progress"):
            stack.enter_context(showing(context.progress))
        yield context


def write_outputs(plan: Plan, summary: Summary) -> Run:
    """The finished run, once the files that its suite and options name are written."""
    run = Run(summary)
    with _storage_errors_as_incomplete():
        for path in output_paths(plan, summary.record):
            try:
                written = run.save(path)
            except StorageError as error:
                again = command_line(["bakeoff", "report", run.id, "-o", str(path)])
                raise StorageError(f"{error} The run is stored: `{again}` writes it.") from None
            log.info("Wrote %s.", " and ".join(map(str, written)))
    return run


def _located_record(plan: Plan, document: Document, checkout: Checkout | None) -> RunRecord:
    """The run's record, with its commit and the places of its suite and baseline."""
    name, suite_file = document.data.get("name"), None
    if file := document.file:
        suite_file = checkout.prefix + file.path.name if checkout else files.shown(file.path)
    baseline = plan.selection.baseline or plan.gate.baseline
    return structs.replace(
        plan.record,
        suite_key=suite_file if name is None else str(name),
        suite_file=suite_file,
        is_calibration=bool(document.measured),
        git=GitState(checkout.commit, checkout.branch) if checkout else None,
        baseline_file=files.shown(plan.folder / baseline) if baseline else None,
        baseline_place=files.place(plan.folder / baseline) if baseline else None,
    )


@contextmanager
def _noting_dirtiness(context: RunContext, checkout: Checkout) -> Iterator[None]:
    with DirtinessCheck(context.plan.folder) as check:
        yield
        context.update_record(git=GitState(checkout.commit, checkout.branch, check.result()))


def _own_cache(options: RunOptions) -> Cache | None:
    cache = options.get("cache", True)
    return None if isinstance(cache, bool) else cache


def _batch_action(options: RunOptions) -> Literal["wait", "leave", "cancel"]:
    if options.get("cancel"):
        return "cancel"
    return "wait" if options.get("wait", True) else "leave"


def _earlier_baseline(planned: PlannedRun) -> EarlierBaseline | None:
    path, since = baseline_path(planned.plan), planned.options.get("since")
    return earlier_baseline(path, since) if since and path and path.exists() else None


def _note_renewal(earlier: EarlierBaseline | None, context: RunContext, summary: Summary) -> None:
    if earlier and context.baseline and (report := summary.record.against_baseline):
        context.update_record(against_baseline=earlier.added_to(report, context.baseline, summary))


@contextmanager
def _storage_errors_as_incomplete() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        error.exit_code = 3  # The usual 2 would promise that nothing was called.
        raise


@contextmanager
def _explaining_interruption(context: RunContext) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        kept = f"{context.progress.done:,} of {context.progress.total:,}"
        record = context.run.record
        remedy = "Add --resume to complete the run."
        if record.rescored_from or record.is_improvement:
            remedy = "Run the same command again, and their calls come from the cache."
        log.warning("%s attempts are finished and kept. %s", kept, remedy)
        raise
