"""Makes a new run from a stored run's answers and today's checks."""

import dataclasses
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing

from msgspec.structs import replace

from bakeoff.analysis.summary import Summary
from bakeoff.api.launch import plan_run, started, write_outputs
from bakeoff.api.options import OPTIONS, RESCORE_OPTIONS, FilePath, RunOptions
from bakeoff.api.run import Run, open_run
from bakeoff.checks.check import Check
from bakeoff.core.case import Case
from bakeoff.core.run import CaseRecord, RunRecord
from bakeoff.engine.blocking import run_blocking
from bakeoff.engine.plan import Arm, Cases, Plan, PlannedCase
from bakeoff.engine.runner import complete_run
from bakeoff.engine.stored_answers import StoredAnswers
from bakeoff.gateway.route import Route
from bakeoff.suite.document import Document
from bakeoff.support.errors import InvalidError, UsageError
from bakeoff.support.wording import counted, printable

log = logging.getLogger("bakeoff")


def rescore_run(document: Document, run: Run | FilePath, options: RunOptions) -> Run:
    """Score the answers of `run` with the checks, measures and gate of the suite in `document`."""
    source: Summary = (run if isinstance(run, Run) else open_run(run))._summary
    _verify(document, source.record, options)
    planned = plan_run(document, _as_it_was_run(document, source.record) | options, will_call=False)
    with closing(StoredAnswers(source.data, planned.plan)) as answers:
        plan = _on_stored_answers(planned.plan, source.record, answers)
        with started(planned._replace(plan=plan)) as context:
            summary = run_blocking(lambda: complete_run(context))
    return write_outputs(plan, summary)


def _verify(document: Document, source: RunRecord, options: RunOptions) -> None:
    for name, value in options.items():
        if value and name in OPTIONS and name not in RESCORE_OPTIONS:
            raise UsageError(f"{name}: rescoring calls no arm, so it does not take this option.")
    if source.race:
        raise UsageError(
            f"{source.name} is a race, which leaves cases untried. "
            "Use `bakeoff run`: the model calls that the race made are in the cache."
        )
    if document.translate:
        raise UsageError(
            "another tool's checks need more than a run stores. Convert the suite with "
            "`bakeoff import`, or run it again: its model calls are in the cache."
        )


def _as_it_was_run(document: Document, source: RunRecord) -> RunOptions:
    """The options that shaped the stored run's arms and cases."""
    was = source.selection
    return RunOptions(
        trials=source.trials,
        models=was.models,
        prompts=[document.folder / name for name in was.prompts],
        cases=document.folder / was.cases if was.cases else None,
    )


class _AnsweredCases:
    """Those of a plan's cases that are not `left_out`."""

    def __init__(self, cases: Cases, left_out: Collection[str]) -> None:
        self._cases, self._left_out = cases, left_out

    def records(self) -> Iterator[CaseRecord]:
        return (each for each in self._cases.records() if each.id not in self._left_out)

    def items(self) -> Iterator[PlannedCase]:
        return (each for each in self._cases.items() if each.case.id not in self._left_out)

    def checks_for(self, case: Case) -> Sequence[Check]:
        return self._cases.checks_for(case)


def _on_stored_answers(plan: Plan, source: RunRecord, answers: StoredAnswers) -> Plan:
    """The plan, cut down to the arms and cases that the stored run has."""
    arms = _shared_arms(plan, source)
    unanswered: set[str] = set()
    judges = dict.fromkeys([plan.pairwise.route] if plan.pairwise else [])
    pairs = 0
    for item in plan.cases.items():
        if answers.stored_id(item.case.id, item.former_id) is None:
            unanswered.add(item.case.id)
            continue
        pairs += sum(map(item.is_for, arms))
        for check in item.checks:
            if check.needs_workspace:
                raise _needs_workspace(f"check `{check.name}`")
            judges.update(dict.fromkeys(check.routes))
    for measure in plan.measures:
        if "workspace" in measure.function.takes:
            raise _needs_workspace(f"measure `{measure.name}`")
    if not pairs:
        raise UsageError(f"run {source.name} has none of this suite's cases.")
    if unanswered:
        lacking = counted(len(unanswered), "case")
        log.warning("leaving out %s that run %s does not have.", lacking, printable(source.name))
    stored_arms, names = {arm.name: arm for arm in source.arms}, [arm.name for arm in arms]
    # Confirming a regression takes further answers, which only a live run can give.
    gate = replace(plan.gate, confirm=False)
    if isinstance(gate.arms, list):
        gate = replace(gate, arms=[name for name in gate.arms if name in names])
    dropped = {arm.name for arm in plan.arms} - set(names)
    record = replace(
        plan.record,
        arms=tuple(stored_arms[name] for name in names),
        planned_attempts=pairs * plan.trials,
        gate=gate,
        left_out_arms=tuple(sorted({*plan.record.left_out_arms, *dropped})),
        left_out_cases=plan.record.left_out_cases + len(unanswered),
        rescored_from=source.id,
    )
    return dataclasses.replace(
        plan,
        record=record,
        arms=arms,
        cases=_AnsweredCases(plan.cases, unanswered),
        left_out_cases={*plan.left_out_cases, *unanswered},
        routes=list(judges),
        prepare=lambda: _prepare(judges, has_budget=plan.max_cost_usd is not None),
        executor=answers,
    )


def _shared_arms(plan: Plan, source: RunRecord) -> list[Arm]:
    stored = {arm.name: arm for arm in source.arms}
    arms = [arm for arm in plan.arms if arm.name in stored]
    if not arms:
        raise UsageError(
            f"run {source.name} has none of this suite's arms. It has: {', '.join(stored)}."
        )
    if not plan.selection.arms:
        for name in sorted(stored.keys() ^ {arm.name for arm in plan.arms}):
            place = "the suite" if name in stored else f"run {source.name}"
            log.warning("%s", printable(f"leaving out arm `{name}`, which is not in {place}."))
    for arm in plan.record.arms:
        if stored.get(arm.name, arm).fingerprint != arm.fingerprint:
            message = f"arm `{arm.name}` has been edited, and these are its answers from before."
            log.warning("%s", printable(message))
    return arms


def _needs_workspace(what: str) -> UsageError:
    return UsageError(
        f"{what} looks at an agent's files, which a run does not store. "
        "Use `bakeoff run`: the cache keeps an agent's changes."
    )


def _prepare(judges: Collection[Route], *, has_budget: bool) -> None:
    for route in judges:
        try:
            route.backend.require()
            if has_budget and not route.has_known_cost:
                raise InvalidError("it has no `price`, so the budget cannot cover it.")
            route.backend.prepare()
        except InvalidError as error:
            raise UsageError(f"the checks need {route.model.model}: {error}") from None
