"""All that happens around a run: first what can still refuse it, and afterwards its files."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from bakeoff.analysis.snapshot import Snapshot
from bakeoff.analysis.summary import Summary
from bakeoff.api.foreign import open_suite
from bakeoff.api.models import look_up_prices
from bakeoff.api.options import Options
from bakeoff.api.run import Run, open_snapshot
from bakeoff.core.forecast import Forecast
from bakeoff.engine.blocking import run_blocking
from bakeoff.engine.execution import Execution
from bakeoff.engine.forecast import forecast
from bakeoff.engine.session import Aids, last_unfinished, new_record, session, slug
from bakeoff.gateway.recording import Recorder, Replay
from bakeoff.reports import formats
from bakeoff.reports.progress import showing
from bakeoff.store.cache import open_cache
from bakeoff.store.database import Database
from bakeoff.suite.document import Document
from bakeoff.suite.planner import Planner, suite_name
from bakeoff.support import files
from bakeoff.support.errors import StorageError, UsageError
from bakeoff.support.wording import printable

log = logging.getLogger("bakeoff")


class Launch:
    """Making one verifies the suite, and calls nothing."""

    def __init__(self, document: Document, options: Options, *, will_call: bool = True) -> None:
        self._document, self._options = document, options
        self._database = Database()
        self._resumed = None
        if options.resume:
            self._resumed = last_unfinished(
                self._database, suite_name(document), is_race=options.race
            )
        earlier = self._resumed.record.selection if self._resumed else None
        self._selection = options.selection(document.folder, earlier)
        self._planner = Planner(document, self._selection)
        self._plan, warnings = self._planner.plan(options.concurrency, will_call=will_call)
        for warning in warnings:
            log.warning("%s", printable(str(warning)))
        self._record = (
            self._resumed.record if self._resumed else new_record(self._plan, options.name)
        )

    def forecast(self) -> Forecast:
        look_up_prices(self._plan.routes, self._database)
        plan = self._plan
        if self._resumed and plan.max_cost_usd is not None:
            plan = replace(plan, max_cost_usd=max(0, plan.max_cost_usd - self._resumed.spent_usd()))
        if self._selection.no_cache:
            return run_blocking(lambda: forecast(plan, None))
        with open_cache(self._database, None) as stored:
            own = self._options.own_cache
            return run_blocking(lambda: forecast(plan, stored if own is None else own))

    def run(self) -> Run:
        with self._running() as execution:
            summary = run_blocking(execution.complete)
        return self._finish(summary)

    async def arun(self) -> Run:
        with self._running() as execution:
            summary = await execution.complete()
        return self._finish(summary)

    @contextmanager
    def _running(self) -> Iterator[Execution]:
        """It first raises for whatever else would stop or waste the run."""
        aids = Aids(self._options.own_cache, self._recorder(), self._replay(), self._baseline())
        for path in self._outputs():
            formats.verify(path, formats.RUN_FORMATS, self._plan.input_files)
        self._database.create()
        self._planner.needs.prepare()
        with ExitStack() as stack:
            plan = self._plan
            if self._options.ray:
                from bakeoff.cluster.connection import joined

                cluster = joined(self._options.ray, plan, self._document, open_suite)
                plan = replace(plan, site=stack.enter_context(cluster))
            stack.enter_context(_after_calls())
            execution = stack.enter_context(
                session(plan, self._resumed or self._record, self._database, aids)
            )
            stack.enter_context(_noting_interruption(execution))
            if self._options.progress:
                stack.enter_context(showing(execution.progress))
            yield execution

    def _finish(self, summary: Summary) -> Run:
        run = Run(summary)
        with _after_calls():
            for path in self._outputs():
                log.info("Wrote %s.", " and ".join(map(str, run.save(path))))
        return run

    def _beside_suite(self, name: str) -> Path:
        return Path(os.path.relpath(self._document.folder / name))

    def _recorder(self) -> Recorder | None:
        if not self._selection.record:
            return None
        path = self._beside_suite(self._selection.record)
        if self._resumed:
            log.warning(
                "a resumed run cannot write %s. Afterwards, run it again with --record.", path
            )
            return None
        return Recorder(path, self._recorded_as(path))

    def _replay(self) -> Replay | None:
        if not self._selection.replay:
            return None
        path = self._beside_suite(self._selection.replay)
        return Replay(path, self._recorded_as(path))

    def _recorded_as(self, recording: Path) -> str:
        """A name that holds in any clone; none for a `Suite` that has none."""
        file = self._document.file
        place = Path(os.path.relpath(file.path, recording.parent)).as_posix() if file else ""
        return str(self._document.data.get("name") or place)

    def _baseline(self) -> Snapshot | None:
        name = self._selection.baseline or self._plan.gate.baseline
        if name is None or self._selection.no_baseline:
            return None
        if not (path := self._beside_suite(name)).exists():
            remedy = f"Run once with --no-baseline, then `bakeoff baseline -o {path}`."
            raise UsageError(f"there is no baseline {path} yet. {remedy}")
        baseline = open_snapshot(path)
        if not any(
            each.overall.trials for arm in baseline.arms.values() for each in arm.results.values()
        ):
            raise UsageError(f"{path}: nothing in it was scored, so it protects no case.")
        return baseline._replace(name=files.shown(path))

    def _outputs(self) -> list[Path]:
        stamped = f"{slug(self._record.name.removesuffix(self._record.id))}-{self._record.id}"
        named = [template.text({"run": stamped}) for template in self._planner.save]
        return [self._beside_suite(name) for name in (*self._selection.save, *named)]


@contextmanager
def _after_calls() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        error.exit_code = 3  # a 2 would promise that nothing was called
        raise


@contextmanager
def _noting_interruption(execution: Execution) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        kept = f"{execution.progress.done:,} of {execution.progress.total:,}"
        log.warning("%s attempts are finished and kept. Add --resume to complete the run.", kept)
        raise
