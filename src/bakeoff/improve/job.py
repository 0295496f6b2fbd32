"""Checks a request for an improvement and plans it, before any call is made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from bakeoff.core.case import Case
from bakeoff.core.gate import Gate
from bakeoff.core.metric import PASS_RATE, Metric, MetricChoice
from bakeoff.core.model import Model
from bakeoff.core.outcome import Usage
from bakeoff.core.run import CaseRecord, RunRecord, slug
from bakeoff.engine.blocking import run_blocking
from bakeoff.engine.forecast import forecast
from bakeoff.engine.plan import Arm, Plan
from bakeoff.improve.objective import describe_aim, metric_to_improve
from bakeoff.improve.output import OutputFile
from bakeoff.improve.result import ImprovementPlan
from bakeoff.improve.rubric import AGREEMENT, RubricSubject
from bakeoff.improve.split import CaseList, Split, SplitCase, hold_out, keep_apart
from bakeoff.improve.subject import Draft, PromptSubject, Subject
from bakeoff.improve.writer import EditWriter
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun, list_runs
from bakeoff.suite.labels import PASS_OR_FAIL, Label, known_labels, read_label_files, with_case_ids
from bakeoff.support.errors import InvalidError, UsageError, suggest
from bakeoff.support.jsondata import digest, to_builtins
from bakeoff.support.privacy import scrub
from bakeoff.support.validation import Name, Positive
from bakeoff.support.wording import dollars
from bakeoff.targets.prompt import PromptTarget

ORIGINAL, NEW = "original", "new"
"""The names of the two arms of the final test."""

_FEWEST_HELD_OUT = 6  # With fewer, even a win on every case has a p-value above 0.05.
_FEWEST_TO_SEARCH = 6
_FEWEST_SEARCH_CALLS = 12
# These give the default of `max_calls`.
_CALLS_FOR_A_CASE, _LEAST_CALLS, _MOST_CALLS = 4, 200, 1500
_CALLS_FOR_AN_EDIT = 15
_EXAMPLE_SETS = 6
_CASES_TO_FORECAST = 20
_TOKENS_OF_FEEDBACK = 600


class ImprovementRequest(Struct, frozen=True, kw_only=True):
    """The arguments of `Suite.improve` that are not options of a run."""

    writer: Any = None
    examples: Annotated[int, Meta(ge=1, le=200)] | None = None
    arm: Name | None = None
    max_calls: Positive | None = None
    holdout_share: float | None = None
    holdout_file: Name | None = None
    check: Name | None = None
    truth: Name | None = None
    labels: list[Name] = []


@dataclass(frozen=True, kw_only=True)
class ImprovementJob:
    """Everything that one improvement needs."""

    plan: ImprovementPlan
    subject: Subject
    metric: Metric
    split: Split
    writer: EditWriter | None
    test_plan: Plan
    """The final test as a run. Its second arm is a copy of the first until the search has ended."""
    earlier_tests: Sequence[RunRecord]
    output: OutputFile


def choose_arm(plan: Plan, request: ImprovementRequest) -> Arm:
    """Return the one arm that can be meant, or raise `UsageError`."""
    arms = list(plan.arms)
    if not request.check:
        arms = [arm for arm in arms if isinstance(arm.target, PromptTarget)]
    if not arms:
        names = ", ".join(f"`{arm.name}`" for arm in plan.arms)
        raise UsageError(
            f"there is no prompt to edit in {names}. `improve` needs an arm made of `models` and "
            "`prompts`. For another tool's suite, `bakeoff import` writes one."
        )
    # A writer that is named under `models` makes arms too, but they are not what is meant.
    arms = [arm for arm in arms if not arm.name.startswith(f"{request.writer}@")] or arms
    if len(arms) > 1:
        raise UsageError(f"choose one arm with --arm: {', '.join(arm.name for arm in arms)}.")
    return arms[0]


def choose_subject(
    plan: Plan, arm: Arm, request: ImprovementRequest, cases: Sequence[SplitCase]
) -> Subject:
    """Return the rubric of the check that was named, or else the arm's prompt."""
    if request.check:
        checks = {check.name: check for check in next(plan.cases.items()).checks}
        judges = [name for name, check in checks.items() if check.kind.name == "judge"]
        if request.check not in judges:
            remedy = suggest(request.check, judges)
            raise UsageError(f"--check: there is no `judge` check `{request.check}`. {remedy}")
        return RubricSubject(plan, arm, checks[request.check], _labels(plan, arm, request, cases))
    assert isinstance(arm.target, PromptTarget)
    subject = PromptSubject(plan, arm, arm.target)
    if request.examples and (subject.question is None or arm.target.prompt.images):
        raise UsageError(
            "--examples needs a prompt whose user message is a template, with no images. "
            "Use --writer for this one."
        )
    return subject


def _labels(
    plan: Plan, arm: Arm, request: ImprovementRequest, cases: Sequence[SplitCase]
) -> dict[str, Label]:
    """Gather the labels of the arm's first answer to each case. A file wins over the column."""
    in_files = read_label_files(map(Path, request.labels), request.truth, PASS_OR_FAIL)
    about_arm = [each for each in in_files if each.arms in ((), (arm.name,)) and each.trial == 1]
    ids = {*plan.left_out_cases, *(case.record.id for case in cases)}
    labels = known_labels((case.record for case in cases), request.truth, [])
    labels.update((each.case, each) for each in with_case_ids(about_arm, ids))
    if not labels:
        where = f"in `{request.truth}`" if request.truth else f"for {arm.name}"
        raise UsageError(f"no case has a label {where}. `bakeoff calibrate --sample` draws some.")
    return labels


def plan_job(
    plan: Plan,
    arm: Arm,
    subject: Subject,
    cases: Sequence[SplitCase],
    held_out: Sequence[SplitCase] | None,
    request: ImprovementRequest,
    database: Database,
) -> ImprovementJob:
    """Split the cases, unless `held_out` are given, and share out the calls."""
    seed = plan.selection.seed or 0
    if isinstance(subject, RubricSubject):
        cases = subject.labelled(cases)
        held_out = None if held_out is None else subject.labelled(held_out)
    metric = PASS_RATE if request.check else metric_to_improve(plan)
    calls_for_a_test_case = 2 * plan.trials
    usual_calls = min(max(_CALLS_FOR_A_CASE * len(cases), _LEAST_CALLS), _MOST_CALLS)
    if held_out is not None:
        split = keep_apart(cases, held_out, seed)
    elif request.holdout_share:
        split = hold_out(cases, round(request.holdout_share * len(cases)), seed)
    else:
        # A third of the cases, unless testing so many would take over half of the calls.
        affordable = (request.max_calls or usual_calls * plan.trials) // 2 // calls_for_a_test_case
        split = hold_out(cases, min(round(len(cases) / 3), max(affordable, _FEWEST_HELD_OUT)), seed)
    _verify_sizes(split, request)
    test_calls = len(split.held_out) * calls_for_a_test_case
    max_calls = request.max_calls or max(usual_calls, 2 * test_calls)
    if max_calls < test_calls + _FEWEST_SEARCH_CALLS:
        raise UsageError(
            f"--max-calls {max_calls} is too few: the final test takes {test_calls:,}, and the "
            f"search at least {_FEWEST_SEARCH_CALLS}. Raise it, or hold out fewer cases."
        )
    # The search cannot reach more cases than it has calls.
    split = split._replace(search=split.search[:max_calls])
    writer = _make_writer(plan, subject, metric, request.writer) if request.writer else None
    max_edits = max(max_calls // _CALLS_FOR_AN_EDIT, 2) if writer else 0
    test_plan = _as_test(plan, subject, metric, split)
    earlier_tests = _earlier_tests(database, test_plan, arm)
    named = filter(None, [request.holdout_file, *request.labels])
    inputs = (*plan.record.input_files, *(Path(name).name for name in named))
    return ImprovementJob(
        plan=ImprovementPlan(
            arm=arm.name,
            subject=f"prompt `{subject.name}`" if request.examples else subject.title,
            metric=AGREEMENT if request.check else metric.name,
            search_cases=len(split.search),
            held_out_cases=len(split.held_out),
            seed=seed,
            max_calls=max_calls,
            test_calls=test_calls,
            writer=writer.route.model.model if writer else None,
            max_edits=max_edits,
            examples=request.examples or 0,
            example_sets=_EXAMPLE_SETS if request.examples else 0,
            likely_cost_usd=_likely_cost(
                test_plan, subject, split, request, max_calls, writer, max_edits
            ),
            max_cost_usd=plan.max_cost_usd,
            earlier_tests=len(earlier_tests),
        ),
        subject=subject,
        metric=metric,
        split=split,
        writer=writer,
        test_plan=test_plan,
        earlier_tests=earlier_tests,
        output=OutputFile(subject, subject.original, bool(request.examples), plan.folder, inputs),
    )


def _verify_sizes(split: Split, request: ImprovementRequest) -> None:
    held_out, needed = len({case.group for case in split.held_out}), request.examples or 0
    if held_out >= _FEWEST_HELD_OUT and len(split.search) >= _FEWEST_TO_SEARCH + needed:
        return
    kind = "labelled cases" if request.check else "cases"
    message = (
        f"too few {kind}: {len(split.search):,} to search on and {held_out:,} to hold out, where "
        f"{_FEWEST_TO_SEARCH + needed} and {_FEWEST_HELD_OUT} are the least. "
    )
    if held_out < len(split.held_out) or not split.held_out:
        message += "A cluster, or a set of cases with the same input, is held out as one. "
    raise UsageError(f"{message}Add {kind}; 100 or more give the final test a fair chance.")


def _make_writer(plan: Plan, subject: Subject, metric: Metric, model: str | Model) -> EditWriter:
    try:
        route = plan.find_model(model, {})
    except InvalidError as error:
        raise UsageError(f"--writer: {error}") from None
    aim = describe_aim(metric, plan)
    if isinstance(subject, RubricSubject):
        aim = "that the judge gives the right verdict more often"
    return EditWriter(route, subject.purpose, aim, len(subject.original.text))


def prepare_writer(job: ImprovementJob) -> None:
    """Raise `UsageError` if the writer lacks a key, or a price that the budget needs."""
    if job.writer is None or job.test_plan.selection.is_offline:
        return
    route = job.writer.route
    if job.plan.max_cost_usd is not None and not route.has_known_cost:
        raise UsageError(
            f"--writer: the budget cannot cover unpriced {route.model.model}. Name it under "
            "`models`, with `price: {input: ..., output: ...}` in USD per million tokens."
        )
    try:
        route.backend.require()
        route.backend.prepare()
    except InvalidError as error:
        raise UsageError(f"--writer: {error}") from None


def with_new_arm(plan: Plan, subject: Subject, draft: Draft) -> Plan:
    """Return the plan of a test of `draft` against the original."""
    arms = [Arm(ORIGINAL, subject.target(subject.original)), Arm(NEW, subject.target(draft))]
    records = tuple(arm.target.record(arm.name) for arm in arms)
    return replace(plan, arms=arms, record=structs.replace(plan.record, arms=records))


def _as_test(plan: Plan, subject: Subject, metric: Metric, split: Split) -> Plan:
    """Reshape the suite's plan into the final test.

    It is stored under a suite name of its own, so that `history` and `--resume` pass it by.
    """
    record = plan.record
    record = structs.replace(
        record,
        suite=f"{record.suite} (improve)",
        name=f"{slug(record.suite)}-improve-{record.id}",
        planned_attempts=2 * len(split.held_out) * record.trials,
        gate=Gate(max_error_rate=record.gate.max_error_rate),
        is_improvement=True,
        margin=None,
        reference_arm=ORIGINAL,
        left_out_arms=(),
        left_out_cases=len(split.search),
    )
    if isinstance(subject, RubricSubject):
        record = structs.replace(
            record, checks={AGREEMENT: "label"}, metric=MetricChoice(metric.name), answer_columns=()
        )
        plan = replace(plan, measures=())
    plan = replace(
        plan,
        record=record,
        cases=CaseList(split.held_out),
        left_out_cases=(),
        pairwise=plan.pairwise if metric.kind == "preference" else None,
        save=(),
    )
    return with_new_arm(plan, subject, subject.original)


def _earlier_tests(database: Database, test_plan: Plan, arm: Arm) -> list[RunRecord]:
    """Find the final tests that showed a result on any of the same inputs, under whatever ids."""

    def inputs(case: CaseRecord) -> str:
        values = test_plan.inputs(arm, Case(case.values))
        # The store hides secrets, so they are hidden on both sides.
        return digest(scrub(to_builtins(values or case.id)))

    held_out = set(map(inputs, test_plan.cases.records()))
    return [
        run.record
        for run in list_runs(database, test_plan.record.suite)
        if isinstance(run, StoredRun)
        and run.record.headline
        and run.record.headline.attempts
        and any(inputs(case) in held_out for case in run.cases())
    ]


def _likely_cost(
    test_plan: Plan,
    subject: Subject,
    split: Split,
    request: ImprovementRequest,
    max_calls: int,
    writer: EditWriter | None,
    max_edits: int,
) -> float | None:
    """Forecast the original on a few cases, and scale that up to all the calls."""
    sample = split.search[:_CASES_TO_FORECAST]
    few = replace(test_plan, arms=test_plan.arms[:1], cases=CaseList(sample), pairwise=None)
    found = run_blocking(lambda: forecast(few, None, None))
    if found.cost_usd is None or (writer and not writer.route.has_price):
        return None
    attempts = len(sample) * test_plan.trials
    cost, cap = found.cost_usd / attempts, test_plan.max_cost_usd
    tokens = (found.arms[ORIGINAL].input_tokens or 0) // attempts
    for route in test_plan.arms[0].target.routes:
        # Each example adds about as much as the prompt had before.
        cost += route.cost_of(Usage(tokens * (request.examples or 0), 0)) or 0
    if cap is not None and cost > cap:
        raise UsageError(f"--max-cost is less than one attempt's likely cost, {dollars(cost)}.")
    cost *= max_calls
    if writer:
        reply = len(subject.original.text) // 4 + _TOKENS_OF_FEEDBACK
        cost += max_edits * (writer.route.cost_of(Usage(reply + 2 * tokens, reply)) or 0)
    return cost
