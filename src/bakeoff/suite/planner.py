"""From a document to a plan, finding on the way everything that can be known without a call."""

from typing import Literal

from msgspec.structs import replace

from bakeoff.core.run import Gate, Scoring, Selection
from bakeoff.engine.plan import Arm, Plan
from bakeoff.suite.agent_checks import verify_agent_checks
from bakeoff.suite.arms import Arms
from bakeoff.suite.case_loader import CaseLoader
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.environment import load_environment
from bakeoff.suite.inputs import Inputs
from bakeoff.suite.models import Models
from bakeoff.suite.requirements import Requirements
from bakeoff.suite.spec import Spec, read_spec
from bakeoff.suite.trigger import trigger_cases
from bakeoff.support.errors import KeyPath, Problem, SuiteError, suggest
from bakeoff.support.jsondata import digest
from bakeoff.support.template import Template
from bakeoff.support.values import as_written
from bakeoff.usercode.function import code_fingerprint

_AGENTS_AT_ONCE = 4  # each is a large program, and runs builds and tests


class Planner:
    def __init__(
        self, document: Document, selection: Selection, *, reads_cases: bool = True
    ) -> None:
        load_environment()
        self._selection, document = selection, document.for_run(selection)
        self._findings = findings = ProblemCollector(document)
        self._spec = spec = _with_trigger(read_spec(findings), findings)
        self._cap = spec.max_cost_usd if selection.max_cost_usd is None else selection.max_cost_usd
        code = CodeLoader(document.folder)
        self._models = Models(spec, code, findings)
        arms = Arms(spec, selection, self._models, code, findings)
        self._verify_arm_names(arms)
        self._chosen: list[tuple[KeyPath, Arm]] = [
            (path, arm) for path, arm in arms.usable if arm.name in (selection.arms or arms.names)
        ]
        self._own_arms, names = arms.own, [arm.name for _, arm in self._chosen]
        # Choosing among the suite's arms leaves the rest out. A new model or prompt replaces them.
        known = arms.own if set(arms.names) <= set(arms.own) else arms.names
        self._left_out_arms = set(known) - set(names)
        self._answer_columns = {n for r in arms.consumers if r.reads_answers for n in r.variables}
        self._loader = CaseLoader(spec, arms, self._models, code, findings)
        if reads_cases and (spec.cases or "trigger" not in document.data):
            self._loader.read(selection, selection.arms or arms.names)
        self._verify_judges()
        verify_agent_checks(self._chosen, self._loader, spec.trigger, findings)
        if selection.race and reads_cases:
            self._verify_race()
        live = [
            (path, arm)
            for path, arm in self._chosen
            if not (selection.replay and arm.target.is_replayed)
        ]
        helpers = {} if selection.replay else self._loader.helpers
        skill = spec.trigger.skill if spec.trigger else None
        self.needs = Requirements(live, helpers, self._loader.spool, skill, findings)
        self.save = [] if findings.document.measured else _read_save(spec, findings)

    def problems(self) -> list[Problem]:
        """A key or program that only this machine lacks is a warning: the suite itself is sound."""
        self._verify_needs("warning")
        if (baseline := self._spec.gate.baseline) and not (
            self._findings.document.folder / baseline
        ).exists():
            self._findings.warn(
                f"there is no {baseline} yet, so no run can be held to it.", "gate", "baseline"
            )
        return self._findings.problems()

    def plan(self, concurrency: int | None, *, will_call: bool) -> tuple[Plan, list[Problem]]:
        """The plan and its warnings, or a `SuiteError`."""
        if will_call:
            self._verify_needs("error")
        self._raise_errors()
        spec, loader = self._spec, self._loader
        arms = [arm for _, arm in self._chosen]
        trials = self._selection.trials or spec.trials
        scoring = Scoring(
            {check.name: digest(as_written(dict(check.spec)))[:12] for check in loader.checks},
            digest(as_written(spec.vars))[:12],
            spec.pass_score,
        )
        functions = [each.function for each in loader.checks if each.function]
        functions += [each.function for each in loader.measures]
        parts = {
            "arms": [
                (name, target.definition(), code_fingerprint(target.code_files()))
                for name, target in arms
            ],
            "cases": loader.fingerprint,
            "checks": [
                scoring,
                list(spec.measures),
                [code_fingerprint(each.files) for each in functions],
            ],
            "trials": trials,
        }
        plan = Plan(
            suite=suite_name(self._findings.document),
            arms=arms,
            cases=loader.spool,
            check_kinds=loader.check_kinds,
            measures=loader.measures,
            pairwise=loader.pairwise,
            routes=[route for _, route in self.needs.routes()],
            find_model=self._models.helper,
            inputs=Inputs({*loader.not_inputs, self._findings.document.truth}),
            trials=trials,
            attempts=loader.pairs * trials,
            concurrency=concurrency or self._concurrency(),
            pass_score=spec.pass_score,
            reference_arm=spec.reference_arm,
            cluster_by=spec.cluster_by,
            answer_columns=tuple(sorted(self._answer_columns)),
            has_derived_ids=loader.has_derived_ids,
            left_out_arms=self._left_out_arms,
            left_out_cases=loader.left_out,
            max_cost_usd=self._cap,
            gate=self._gate([arm.name for arm in arms]),
            selection=self._selection,
            scoring=scoring,
            fingerprints={name: digest(part)[:16] for name, part in parts.items()},
            input_files=tuple(sorted({path.name for path in self._findings.files_read})),
        )
        return plan, self._findings.problems()

    def _concurrency(self) -> int:
        has_agents = any(arm.target.is_agent for _, arm in self._chosen)
        is_given = self._findings.document.data.get("concurrency") is not None
        return _AGENTS_AT_ONCE if has_agents and not is_given else self._spec.concurrency

    def _gate(self, arms: list[str]) -> Gate:
        """An arm that a flag brought in stands in for those that the gate names."""
        gate = self._spec.gate
        if self._selection.race:  # its rates are biased by when each arm was stopped
            return Gate(max_error_rate=gate.max_error_rate)
        if not isinstance(gate.arms, list):
            return gate
        return replace(
            gate, arms=[arm for arm in arms if arm in gate.arms or arm not in self._own_arms]
        )

    def pairs(self) -> list[tuple[str, str]]:
        """The arm and case id of everything that a run would try, or a `SuiteError`."""
        self._raise_errors()
        cases = [(item.case.id, item.case.arms) for item in self._loader.spool.items()]
        return [
            (arm.name, case)
            for _, arm in self._chosen
            for case, only in cases
            if not only or arm.name in only
        ]

    def _verify_judges(self) -> None:
        if self._loader.pairwise and len(self._own_arms) < 2 and len(self._chosen) < 2:
            self._findings.warn("there is only one arm, so nothing to compare.", "pairwise")
        candidates = {route.maker: route for _, arm in self._chosen for route in arm.target.routes}
        for judge, path in self._loader.helpers.items():
            if judge.maker in candidates and not judge.backend.embeds:
                rival = candidates[judge.maker].model.model
                names = f"{judge.model.model} shares a vendor with {rival}"
                self._findings.warn(f"the judge {names}, and may favour its answers.", *path)

    def _verify_race(self) -> None:
        loader, findings, gate = self._loader, self._findings, self._spec.gate
        if loader.pairs != loader.cases * len(self._chosen) and not findings.has_errors:
            findings.add("a race needs every arm on every case, and some name `arms`.", "cases")
        if not loader.check_kinds and not findings.has_errors:
            findings.add("a race needs checks, since it goes by pass rates.", "checks")
        if gate.baseline or gate.min_pass_rate is not None:
            findings.warn("a race applies only `max_error_rate`. The rest needs a run.", "gate")

    def _verify_needs(self, severity: Literal["error", "warning"]) -> None:
        self.needs.require(severity)
        if self._cap is not None:
            self.needs.verify_prices()

    def _raise_errors(self) -> None:
        if self._findings.has_errors:
            raise SuiteError(*self._findings.problems())

    def _verify_arm_names(self, arms: Arms) -> None:
        spec = self._spec
        for name in self._selection.arms:
            if name not in arms.names:
                self._findings.add(
                    f"there is no arm `{name}`. {suggest(name, arms.names)}", "--arm"
                )
        named = {("gate", "arms"): spec.gate.arms, ("reference_arm",): [spec.reference_arm]}
        for path, names in named.items():
            for name in filter(None, names if isinstance(names, list) else ()):
                if name not in (*arms.own, *arms.names):
                    self._findings.add(
                        f"there is no arm `{name}`. {suggest(name, arms.own)}", *path
                    )


def _with_trigger(spec: Spec, findings: ProblemCollector) -> Spec:
    if spec.trigger is None:
        return spec
    for key in ("cases", "checks"):
        if getattr(spec, key):
            findings.add(f"`trigger` makes the {key}. Put these in a suite of their own.", key)
    return replace(spec, cases=trigger_cases(spec.trigger, findings))


def suite_name(document: Document) -> str:
    if (name := document.data.get("name")) is not None:
        return str(name)
    if document.file is None:
        return "suite"
    stem = document.file.path.stem
    return document.folder.resolve().name if stem == "bakeoff" else stem


def _read_save(spec: Spec, findings: ProblemCollector) -> list[Template]:
    templates = []
    for number, name in enumerate([spec.save] if isinstance(spec.save, str) else spec.save):
        with findings.at("save", number):
            templates.append(Template(name))
            templates[-1].text({"run": ""})
    return templates
