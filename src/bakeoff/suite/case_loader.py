"""Reads a suite's checks and cases, and tries the one on the other before any call."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from bakeoff.checks.check import Check
from bakeoff.checks.measure import MeasureFunction
from bakeoff.checks.pairwise import Pairwise
from bakeoff.core.case import Case
from bakeoff.core.run import Selection
from bakeoff.gateway.route import Route
from bakeoff.suite.arms import Arms
from bakeoff.suite.case_audit import EmptyAnswers, audit_cases
from bakeoff.suite.case_ids import CaseIds
from bakeoff.suite.case_selection import ChosenCases
from bakeoff.suite.casefiles.row import Columns, Place
from bakeoff.suite.cases import RESERVED, CaseMaker, LoadedCase
from bakeoff.suite.checks import CheckReader
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.consumers import CaseConsumer
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.models import Models
from bakeoff.suite.sources import RawCase, read_sources
from bakeoff.suite.spec import Spec
from bakeoff.suite.spool import Spool
from bakeoff.support.errors import ErrorCollector, InvalidError, KeyPath, SuiteError, suggest
from bakeoff.support.jsondata import show_path
from bakeoff.targets.prompt import PromptTarget


class CaseLoader:
    """The checks, measures and cases of a suite.

    The constructor reads everything that takes values from a case. `read` then goes through the
    cases once, reports each that does not fit, and leaves them all in `spool`.
    """

    def __init__(
        self, spec: Spec, arms: Arms, models: Models, code: CodeLoader, findings: ProblemCollector
    ) -> None:
        self._spec, self._findings = spec, findings
        self._reader = CheckReader(code, models, findings)
        with findings.at("checks"):
            mistakes = ErrorCollector()
            checks = self._reader.read(spec.checks, mistakes)
            mistakes.raise_any()
        measured = findings.document.measured
        self.checks = [each for each in checks.values() if not measured or each.name in measured]
        self._placed_checks = {("checks", number): check for number, check in checks.items()}
        self._consumers = [
            *arms.consumers,
            *(CaseConsumer.of_check(*each) for each in self._placed_checks.items()),
        ]
        for path, (name, target) in arms.usable:
            if isinstance(target, PromptTarget) and target.may_meet_unreadable_pdfs:
                self._consumers.append(CaseConsumer(path, frozenset(), target.refuse_pdfs, {name}))
        self.measures: list[MeasureFunction] = []
        for name, reference in spec.measures.items():
            with findings.at("measures", name):
                self.measures.append(MeasureFunction(name, code.function(reference)))
                function = self.measures[-1].function
                self._consumers.append(
                    CaseConsumer(("measures", name), function.variables, function.arguments)
                )
        self.helpers: dict[Route, KeyPath] = {
            route: (*path, "model")
            for path, check in self._placed_checks.items()
            if check in self.checks
            for route in check.routes
        }
        """The judges and embedders, each with the place that names it."""
        self.pairwise: Pairwise | None = None
        if spec.pairwise is not None and (not measured or "pairwise" in measured):
            with findings.at("pairwise"):
                self._read_pairwise(spec.pairwise)
        self._arm_names = arms.names
        self._ids = CaseIds(self._consumers)
        self.not_inputs = self._ids.not_inputs | spec.vars.keys()
        self.has_derived_ids = False
        self._columns = set(spec.vars)
        self.tags: set[str] = set()
        """Every tag that a case has, whether or not this run tries the case."""
        self._unchecked = 0
        self._empty_answers = EmptyAnswers(self.checks)
        self.spool = Spool(spec, self.checks, self._reader)
        self.all_check_kinds = {check.name: check.kind.name for check in self.checks}
        """The kind of every check by its name, whether or not this run tries its case."""
        self.check_kinds = self.all_check_kinds
        """The same, or nothing if no check applies to any case that this run tries."""
        self.own_checks: dict[tuple[str, bool, tuple[str, ...]], tuple[Check, Case]] = {}
        """Of the cases' own checks, the first to need each thing of an arm, with its case."""
        self.case_check_files: set[Path] = set()
        """The files that define the functions named by the cases' own checks."""
        self.left_out: Collection[str] = ()
        """The ids, and the former ids, of the cases that were not chosen."""
        self.left_out_count = 0
        self.cases = self.pairs = 0
        """How many cases were chosen, and how many pairs of arm and case they make."""
        self.fingerprint = ""
        """A checksum of the chosen cases."""

    def _read_pairwise(self, entry: Any) -> None:
        self.pairwise = judge = self._reader.read_pairwise(entry)
        self.helpers[judge.route] = ("pairwise", "model")
        self._consumers.append(
            CaseConsumer(("pairwise",), judge.variables, judge.render, None, judge.templates)
        )

    def read(
        self, selection: Selection, arms: Collection[str], *, former_ids: bool = False
    ) -> None:
        """Verify every case, and choose those that `selection` asks for.

        `arms` are those that will run. With `former_ids`, cases that have no id get the ids of
        release 0.1, so that a run which it started can be resumed.
        """
        sources = selection.cases or self._spec.cases
        if sources is None or sources in ([], ()):
            self._findings.add("there are no cases. Name a file, or list them here.", "cases")
            return
        chosen = ChosenCases(selection, arms)
        self._load(sources, chosen)
        for consumer in self._consumers:
            consumer.report(self._columns, self._findings)
        self._warn_of_columns_written_as_text()
        if not self._findings.has_errors:
            self._empty_answers.report(self._findings)
        if not former_ids:
            self.spool.settle_id = self._ids.settle
        # Choosing while loading spares a pass, but it cannot draw a sample or know a longer id.
        if selection.sample or former_ids or self._ids.has_shared_values:
            chosen = ChosenCases.from_spool(self.spool, selection, arms)
        self.spool.is_chosen = chosen.is_chosen
        if chosen.cases > 1:
            for consumer in self._consumers:
                consumer.warn_if_constant(self._findings)
        self.cases, self.pairs, self.left_out = chosen.cases, chosen.pairs, chosen.left_out
        self.left_out_count = len(self.spool.is_chosen) - chosen.cases
        self.fingerprint = chosen.fingerprint
        if not (self.checks or chosen.has_own_checks):
            self.check_kinds = {}
        self._report_selection(selection, chosen.unknown_ids)

    def audit(self) -> None:
        """After `read`, warn of cases that would run but mislead. This takes a second pass."""

        def cases() -> Iterator[tuple[Case, Place, dict[str, Any]]]:
            for case, place in self.spool.placed_cases():
                inputs = {name: case[name] for name in self._ids.input_names(case.values)}
                yield self.spool.with_variables(case), place, inputs

        if not self._findings.has_errors:
            audit_cases(cases(), self._consumers, self.checks, self._findings)

    def _load(self, sources: object, chosen: ChosenCases) -> None:
        maker = CaseMaker(self._ids, self._arm_names)
        variables = [name for consumer in self._consumers for name in consumer.variables]
        wanted = Columns([*RESERVED, *variables, *filter(None, [self._spec.cluster_by])])
        for raw in read_sources(sources, wanted, self._findings):
            try:
                loaded = self._verified(raw, maker)
            except InvalidError as error:
                for path, message in error.mistakes:
                    text = f"{show_path(path)}: {message}" if path else message
                    self._findings.add_problem(raw.place.problem(text), kind=path[:1] or "case")
            else:
                self.spool.add(loaded, raw.is_inline)
                chosen.consider(loaded.case, loaded.derived and loaded.derived.former)
        self._ids.finish(maker.given_ids)

    def _warn_of_columns_written_as_text(self) -> None:
        """Warn of `equals: answer` or `equals: $answer`, where `"{{ answer }}"` was meant."""
        for path, check in self._placed_checks.items():
            argument = check.spec[check.kind.name]
            if not isinstance(argument, str) or "{{" in argument or check.routes:
                continue
            name = argument.strip("${}")
            if name in self._columns and argument != f"{{{name}}}":  # consumers report `{name}`
                remedy = f'For the column, write "{{{{ {name} }}}}".'
                self._findings.warn(f"this is the text `{argument}`. {remedy}", *path)

    def _verified(self, raw: RawCase, maker: CaseMaker) -> LoadedCase:
        has_id_field = "id" in raw.fields
        loaded = maker.make(raw)
        case = loaded.case
        if loaded.derived:
            self.has_derived_ids = True
            if has_id_field:
                warning = raw.place.problem("the id is empty. Is this row a case?", "warning")
                self._findings.add_problem(warning, kind="empty id")
        self._columns.update(case.values)
        self.tags.update(case.tags)
        whole = self.spool.with_variables(case)
        for consumer in self._consumers:
            consumer.try_on(whole, raw, self._findings)
        self._empty_answers.add(whole, raw)
        if case.checks:
            for check in self._own_checks(whole, raw):
                self.all_check_kinds.setdefault(check.name, check.kind.name)
                needs = check.kind.name, check.needs_workspace, tuple(case.arms)
                self.own_checks.setdefault(needs, (check, case))
                for route in check.routes:
                    self.helpers.setdefault(route, ("cases",))
                if check.function:
                    self.case_check_files.update(check.function.files)
        elif not (self._spec.checks or self.pairwise):
            self._unchecked += 1
        return loaded

    def _own_checks(self, case: Case, raw: RawCase) -> Sequence[Check]:
        outer, mistakes = ErrorCollector(), ErrorCollector()
        with outer.at("checks"):
            try:
                checks = self._reader.read(
                    case.checks, mistakes, self.checks, is_trusted=raw.is_inline
                )
            except SuiteError as error:
                raise InvalidError(str(error)) from None
            for number, check in checks.items():
                with mistakes.at(number):
                    check.scorer(case)
            mistakes.raise_any()
        outer.raise_any()
        return list(checks.values())

    def _report_selection(self, selection: Selection, unknown_ids: Collection[str]) -> None:
        findings = self._findings
        if findings.has_errors:
            return
        for tag in selection.tags:
            if tag not in self.tags:
                findings.add(
                    f"no case has the tag `{tag}`. {suggest(tag, sorted(self.tags))}", "--tag"
                )
        for case in selection.ids:
            if case in unknown_ids:
                findings.add(f"no case has the id `{case}`.", "--id")
        if (column := self._spec.cluster_by) and column not in self._columns:
            findings.add(
                f"no case has `{column}`. {suggest(column, sorted(self._columns))}", "cluster_by"
            )
        if not self.cases and not findings.has_errors:
            findings.add("no case is left to run. Loosen --tag or --arm.", "cases")
        if self._unchecked:
            verb = "has" if self._unchecked == 1 else "have"
            findings.warn(
                f"{self._unchecked:,} of the cases {verb} no check, so any answer passes.", "checks"
            )
