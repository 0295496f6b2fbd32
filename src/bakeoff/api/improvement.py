"""Takes a suite and the arguments of `Suite.improve` to the search."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from bakeoff.api.launch import PlannedRun, plan_run, started
from bakeoff.api.options import IMPROVE_OPTIONS, OPTIONS, FilePath, RunOptions
from bakeoff.api.selection import options_error
from bakeoff.engine.blocking import run_blocking
from bakeoff.improve import report
from bakeoff.improve.job import (
    ImprovementJob,
    ImprovementRequest,
    choose_arm,
    choose_subject,
    plan_job,
    prepare_writer,
)
from bakeoff.improve.result import Improvement, SearchStep
from bakeoff.improve.runner import run_improvement, unchanged
from bakeoff.improve.split import read_cases
from bakeoff.reports.blocks import Section
from bakeoff.reports.terminal import show
from bakeoff.suite.document import Document
from bakeoff.support.errors import InvalidError, UsageError
from bakeoff.support.validation import conform

_CASE_FILTERS = ("limit", "sample", "tags")


def improve_suite(
    document: Document,
    arguments: Mapping[str, Any],
    options: RunOptions,
    *,
    output: FilePath | None = None,
    dry_run: bool = False,
) -> Improvement:
    """Plan an improvement, show the plan, and carry it out.

    `arguments` are the fields of an `ImprovementRequest`. `output` is only verified here, so that
    a bad name is refused before any call.
    """
    request = _verified(arguments, options)
    planned, job = _plan(document, request, options, will_call=not dry_run)
    if output:
        job.output.verify(Path(output))
    if dry_run:
        return unchanged(job, "dry_run")

    def say(sections: Sequence[Section]) -> None:
        if options.get("progress"):
            show(sections, sys.stderr)

    def say_step(step: SearchStep) -> None:
        say([Section("", [report.step_line(step)])])

    say(report.plan_sections(job.plan))
    prepare_writer(job)
    with started(planned._replace(plan=job.test_plan)) as context:
        return run_blocking(lambda: run_improvement(job, context, say_step))


def _verified(arguments: Mapping[str, Any], options: RunOptions) -> ImprovementRequest:
    for name, value in options.items():
        if name in OPTIONS and name not in IMPROVE_OPTIONS and value:
            remedy = "Give `arm`." if name == "arms" else "Leave it out."
            raise UsageError(f"{name}: `improve` does not take this option. {remedy}")
    given = {name: value for name, value in arguments.items() if value is not None}
    if isinstance(holdout := given.pop("holdout", None), str | os.PathLike):
        given["holdout_file"] = os.fspath(holdout)
    elif holdout is not None:
        if not (isinstance(holdout, int | float) and 0 < holdout < 1):
            raise UsageError("holdout: give a share between 0 and 1, such as 0.4, or a case file.")
        given["holdout_share"] = holdout
    if isinstance(labels := given.get("labels", ()), str | os.PathLike):
        labels = [labels]
    given["labels"] = [os.fspath(path) for path in labels]
    try:
        request = conform(given, ImprovementRequest)
    except InvalidError as error:
        raise options_error(error.mistakes) from None
    if not (request.writer or request.examples):
        raise UsageError("give --writer MODEL to edit the text, or --examples N to add examples.")
    if bool(request.check) != bool(request.truth or request.labels):
        raise UsageError("to improve a rubric, give --check NAME with --truth COLUMN or --labels.")
    if request.check and (request.examples or options.get("metric")):
        raise UsageError("a rubric is edited by agreement, so leave out --examples and --metric.")
    return request


def _plan(
    document: Document, request: ImprovementRequest, given: RunOptions, *, will_call: bool
) -> tuple[PlannedRun, ImprovementJob]:
    if request.check:
        document = replace(document, truth=request.truth or "", measured=(request.check,))

    def plan_with(**changes: Any) -> PlannedRun:
        # The search always goes on from the cache, so there is no stored run to resume.
        options = {**given, "resume": False, "baseline": False, **changes}
        return plan_run(document, cast(RunOptions, options), will_call=will_call)

    planned = plan_with(arms=[request.arm] if request.arm else [])
    plan, arm = planned.plan, choose_arm(planned.plan, request)
    cases, held_out = read_cases(plan, arm), None
    if request.holdout_file:
        unfiltered = dict.fromkeys(_CASE_FILTERS)
        other = plan_with(arms=[arm.name], cases=request.holdout_file, **unfiltered).plan
        held_out = read_cases(other, arm)
        # Labels are kept by id, so an id that both files have can only mean the held-out case.
        taken = {case.record.id for case in held_out} if request.check else set()
        cases = [case for case in cases if case.record.id not in taken]
    subject = choose_subject(plan, arm, request, [*cases, *(held_out or ())])
    return planned, plan_job(plan, arm, subject, cases, held_out, request, planned.database)
