"""From a document to a plan, finding on the way every mistake that can be known without a call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from bakeoff.core import identity
from bakeoff.core.gate import LATENCY_FIGURES, Gate
from bakeoff.core.metric import LATENCY, MetricChoice
from bakeoff.core.race import RaceRecord
from bakeoff.core.run import RunRecord, Scoring, Selection, new_run_id, slug
from bakeoff.engine.plan import Arm, Plan
from bakeoff.gateway.route import Route
from bakeoff.suite.agent_checks import verify_agent_checks
from bakeoff.suite.arms import Arms
from bakeoff.suite.case_loader import CaseLoader
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.definitions import definition_texts
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.environment import load_environment
from bakeoff.suite.inputs import Inputs
from bakeoff.suite.metrics import read_margin, read_metric
from bakeoff.suite.models import Models
from bakeoff.suite.requirements import Requirements
from bakeoff.suite.spec import Spec, read_spec
from bakeoff.suite.trigger import trigger_cases
from bakeoff.support.errors import InvalidError, KeyPath, Problem, SuiteError, suggest
from bakeoff.support.template import Template
from bakeoff.usercode.imports import imported_modules

# Each agent is a large program that runs builds and tests, so fewer run at once by default.
_AGENTS_AT_ONCE = 4


def plan_suite(
    document: Document,
    selection: Selection,
    *,
    name: str | None = None,
    concurrency: int | None = None,
    will_call: bool = False,
    reads_cases: bool = True,
    former_ids: bool = False,
) -> Plan:
    """The plan for one run of a suite, or a `SuiteError` that lists all its mistakes.

    With `will_call`, a key or program that this machine lacks is a mistake too. A Ray worker is
    sent its cases one by one, and so plans without `reads_cases`. `former_ids` is for resuming a
    run whose cases got their ids by the rule of release 0.1.
    """
    suite = _read_suite(document, selection, reads_cases=reads_cases, former_ids=former_ids)
    findings, loader = suite.findings, suite.loader
    if will_call:
        suite.requirements.verify("error")
    if findings.has_errors:
        raise SuiteError(*findings.problems())
    return Plan(
        record=_new_record(suite, name, will_call=will_call),
        folder=document.folder,
        arms=[arm for _, arm in suite.chosen],
        cases=loader.spool,
        left_out_cases=loader.left_out,
        measures=loader.measures,
        pairwise=loader.pairwise,
        routes=[route for _, route in suite.requirements.routes()],
        find_model=suite.models.helper,
        inputs=Inputs({*loader.not_inputs, findings.document.truth}),
        concurrency=concurrency or _default_concurrency(suite),
        max_cost_usd=suite.requirements.max_cost_usd,
        save=suite.save,
        warnings=findings.problems(),
        prepare=suite.requirements.prepare,
    )


def find_problems(document: Document) -> list[Problem]:
    """Every error and warning in a suite.

    A key or program that only this machine lacks is a warning, since the suite itself is sound.
    """
    suite = _read_suite(document, Selection())
    suite.loader.audit()
    suite.requirements.verify("warning")
    baseline = suite.spec.gate.baseline
    if baseline and not (document.folder / baseline).exists():
        message = f"there is no {baseline} yet, so no run can be held to it."
        suite.findings.warn(message, "gate", "baseline")
    return suite.findings.problems()


def suite_name(document: Document) -> str:
    """The suite's `name`, or else that of its file, or of the folder of a `bakeoff.yaml`."""
    if (name := document.data.get("name")) is not None:
        return str(name)
    if document.file is None:
        return "suite"
    stem = document.file.path.stem
    return document.folder.resolve().name if stem == "bakeoff" else stem


@dataclass
class _ReadSuite:
    """The sections of a suite once they have been read, with the problems found in them."""

    spec: Spec
    selection: Selection
    findings: ProblemCollector
    models: Models
    arms: Arms
    chosen: Sequence[tuple[KeyPath, Arm]]
    """The arms that this run tries, each with its place in the suite."""
    loader: CaseLoader
    metric: MetricChoice | None
    requirements: Requirements
    save: Sequence[Template]


def _read_suite(
    document: Document, selection: Selection, *, reads_cases: bool = True, former_ids: bool = False
) -> _ReadSuite:
    load_environment()
    document = document.for_run(selection)
    findings = ProblemCollector(document)
    spec = _with_trigger(read_spec(findings), findings)
    code = CodeLoader(document.folder)
    models = Models(spec, code, findings)
    arms = Arms(spec, selection, models, code, findings)
    _verify_arm_names(spec, selection, arms, findings)
    wanted = selection.arms or arms.names
    chosen = [(path, arm) for path, arm in arms.usable if arm.name in wanted]
    loader = CaseLoader(spec, arms, models, code, findings)
    if reads_cases and (spec.cases or "trigger" not in document.data):
        loader.read(selection, wanted, former_ids=former_ids)
    suite = _ReadSuite(
        spec=spec,
        selection=selection,
        findings=findings,
        models=models,
        arms=arms,
        chosen=chosen,
        loader=loader,
        metric=read_metric(spec, selection, loader, findings) if reads_cases else None,
        requirements=Requirements(spec, selection, chosen, loader, findings),
        save=[] if document.measured else _read_save(spec, findings),
    )
    _verify_judges(suite)
    verify_agent_checks(chosen, loader, spec.trigger, findings)
    if selection.race and reads_cases:
        _verify_race(suite)
    if selection.batch and not selection.is_offline:
        _verify_batch(suite)
    return suite


def _with_trigger(spec: Spec, findings: ProblemCollector) -> Spec:
    """The spec with the cases that its `trigger` makes, if it has one."""
    if spec.trigger is None:
        return spec
    for key in ("cases", "checks"):
        if getattr(spec, key):
            findings.add(f"`trigger` makes the {key}. Put these in a suite of their own.", key)
    return replace(spec, cases=trigger_cases(spec.trigger, findings))


def _read_save(spec: Spec, findings: ProblemCollector) -> list[Template]:
    templates = []
    for number, name in enumerate([spec.save] if isinstance(spec.save, str) else spec.save):
        with findings.at("save", number):
            templates.append(Template(name))
            templates[-1].text({"run": ""})
    return templates


def _verify_arm_names(
    spec: Spec, selection: Selection, arms: Arms, findings: ProblemCollector
) -> None:
    for name in selection.arms:
        if name not in arms.names:
            findings.add(f"there is no arm `{name}`. {suggest(name, arms.names)}", "--arm")
    named: dict[KeyPath, Sequence[str]] = {
        ("gate", "arms"): spec.gate.arms if isinstance(spec.gate.arms, list) else [],
        ("reference_arm",): [spec.reference_arm] if spec.reference_arm else [],
    }
    for path, names in named.items():
        for name in names:
            if name not in arms.own and name not in arms.names:
                findings.add(f"there is no arm `{name}`. {suggest(name, arms.own)}", *path)


def _verify_judges(suite: _ReadSuite) -> None:
    if suite.loader.pairwise and len(suite.arms.own) < 2 and len(suite.chosen) < 2:
        suite.findings.warn("there is only one arm, so nothing to compare.", "pairwise")
    contestants = {route.maker: route for _, arm in suite.chosen for route in arm.target.routes}
    for judge, path in suite.loader.helpers.items():
        if judge.maker in contestants and not judge.backend.embeds:
            rival = contestants[judge.maker].model.model
            names = f"{judge.model.model} shares a vendor with {rival}"
            suite.findings.warn(f"the judge {names}, and may favour its answers.", *path)


def _verify_race(suite: _ReadSuite) -> None:
    loader, findings, gate = suite.loader, suite.findings, suite.spec.gate
    if loader.pairs != loader.cases * len(suite.chosen) and not findings.has_errors:
        findings.add("a race needs every arm on every case, and some name `arms`.", "cases")
    if not loader.check_kinds and not findings.has_errors:
        findings.add("a race needs checks, since it goes by their scores.", "checks")
    if gate.has_rules:
        findings.warn("a race applies only `max_error_rate`. The rest needs a run.", "gate")


def _verify_batch(suite: _ReadSuite) -> None:
    """Refuse what needs the latency of a batched arm, which would be paid for and then unknown."""
    batched = [
        arm.name
        for _, arm in suite.chosen
        if any(route.why_not_batched is None for route in arm.target.routes)
    ]
    if not batched:
        return
    needs: dict[KeyPath, str] = {}
    if "max_latency_ms" in suite.loader.check_kinds.values():
        needs["checks",] = "the check `max_latency_ms`"
    if suite.metric and suite.metric.name == LATENCY.name:
        needs["metric",] = "the metric"
    gate = _gate(suite)
    if not isinstance(gate.arms, list) or any(name in gate.arms for name in batched):
        for figure in gate.limits:
            if figure in (LATENCY.name, *LATENCY_FIGURES):
                needs["gate", "limits", figure] = f"the limit on `{figure}`"
    for path, what in needs.items():
        cause = f"{what} needs a latency, and an answer from a batch has none."
        suite.findings.add(f"{cause} Remove it, or run without --batch.", *path)


def _default_concurrency(suite: _ReadSuite) -> int:
    has_agents = any(arm.target.is_agent for _, arm in suite.chosen)
    is_given = suite.findings.document.data.get("concurrency") is not None
    return _AGENTS_AT_ONCE if has_agents and not is_given else suite.spec.concurrency


def _new_record(suite: _ReadSuite, name: str | None, *, will_call: bool) -> RunRecord:
    spec, selection, loader = suite.spec, suite.selection, suite.loader
    title = suite_name(suite.findings.document)
    run_id, started_at = new_run_id()
    trials = selection.trials or spec.trials
    margin = read_margin(spec, selection, loader)
    definitions = {check.name: check.spec for check in loader.checks}
    scoring = identity.scoring_fingerprints(definitions, spec.vars, spec.pass_score)
    race = None
    if selection.race:
        rules = (
            selection.race if margin is None else replace(selection.race, margin=min(margin, 0.5))
        )
        race = RaceRecord(rules, loader.cases)
    consumers = suite.arms.consumers
    input_columns = {n for each in consumers if not each.reads_answers for n in each.variables}
    answer_columns = {n for each in consumers if each.reads_answers for n in each.variables}
    return RunRecord(
        id=run_id,
        name=name or f"{slug(title)}-{run_id}",
        suite=title,
        started_at=started_at,
        arms=tuple(arm.target.record(arm.name) for _, arm in suite.chosen),
        checks=loader.check_kinds,
        trials=trials,
        planned_attempts=loader.pairs * trials,
        metric=suite.metric,
        margin=margin,
        gate=_gate(suite),
        selection=selection,
        scoring=scoring,
        fingerprints=_resume_fingerprints(suite, scoring, trials) if will_call else {},
        definitions=definition_texts([arm for _, arm in suite.chosen], loader.checks),
        input_files=tuple(sorted({path.name for path in suite.findings.files_read})),
        left_out_arms=_left_out_arms(suite),
        left_out_cases=loader.left_out_count,
        reference_arm=spec.reference_arm,
        cluster_by=spec.cluster_by,
        input_columns=tuple(sorted(input_columns)),
        answer_columns=tuple(sorted(answer_columns)),
        has_derived_ids=loader.has_derived_ids,
        has_former_ids=False,
        pairwise_judge=loader.pairwise.details if loader.pairwise else None,
        race=race,
    )


def _gate(suite: _ReadSuite) -> Gate:
    """The suite's gate, as it applies to the arms of this run."""
    gate = suite.spec.gate
    if suite.selection.race:
        # A race's rates are biased by when each arm was stopped.
        return Gate(max_error_rate=gate.max_error_rate)
    if not isinstance(gate.arms, list):
        return gate
    # An arm that a flag brought in stands in for those that the gate names.
    names = [arm.name for _, arm in suite.chosen]
    return replace(gate, arms=[n for n in names if n in gate.arms or n not in suite.arms.own])


def _left_out_arms(suite: _ReadSuite) -> tuple[str, ...]:
    """The suite's arms that were not chosen. Those that a flag replaced are not left out."""
    arms = suite.arms
    known = arms.own if set(arms.names) <= set(arms.own) else arms.names
    return tuple(sorted(set(known) - {arm.name for _, arm in suite.chosen}))


def _resume_fingerprints(suite: _ReadSuite, scoring: Scoring, trials: int) -> dict[str, str]:
    loader = suite.loader
    functions = [check.function for check in loader.checks if check.function]
    functions += [measure.function for measure in loader.measures]
    code = [file for _, arm in suite.chosen for file in arm.target.code_files()]
    code += [file for function in functions for file in function.files]
    return identity.resume_fingerprints(
        arms={arm.name: arm.target.identity for _, arm in suite.chosen},
        model_addresses=[_address(route) for _, route in suite.requirements.routes()],
        cases=loader.fingerprint,
        case_files=_case_file_checksums(suite),
        case_check_code=loader.case_check_files,
        scoring=scoring,
        measures=list(suite.spec.measures),
        scoring_code=[function.files for function in functions],
        modules=imported_modules([*code, *loader.case_check_files]),
        trials=trials,
    )


def _address(route: Route) -> Any:
    """A model's address, or `None` if it needs a variable that is unset, as in a replay."""
    try:
        return route.fingerprint
    except InvalidError:
        return None


def _case_file_checksums(suite: _ReadSuite) -> Iterator[str]:
    arms = [arm for _, arm in suite.chosen if arm.target.reads_case_files]
    if not arms:
        return
    for item in suite.loader.spool.items():
        for arm in filter(item.is_for, arms):
            yield from arm.target.case_file_checksums(item.case)
