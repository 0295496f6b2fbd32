"""One pass over the cases: verify each, and keep those that this run wants."""

import hashlib
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from bakeoff.checks.check import Check
from bakeoff.checks.measure import MeasureFunction
from bakeoff.checks.pairwise import Pairwise, PairwiseSpec
from bakeoff.core.case import Case
from bakeoff.core.run import Selection
from bakeoff.gateway.route import Route
from bakeoff.suite.arms import Arms
from bakeoff.suite.casefiles.row import Columns
from bakeoff.suite.cases import RESERVED, CaseMaker
from bakeoff.suite.checks import CheckReader
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.consumers import CaseConsumer
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.models import Models
from bakeoff.suite.sources import RawCase, read_sources
from bakeoff.suite.spec import Spec
from bakeoff.suite.spool import Spool
from bakeoff.support.errors import ErrorCollector, InvalidError, KeyPath, SuiteError, suggest
from bakeoff.support.jsondata import encode, show_path
from bakeoff.support.validation import conform


class CaseLoader:
    def __init__(
        self, spec: Spec, arms: Arms, models: Models, code: CodeLoader, findings: ProblemCollector
    ) -> None:
        self._spec, self._findings = spec, findings
        self._reader = CheckReader(code, models)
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
                self._read_pairwise(conform(spec.pairwise, PairwiseSpec), models)
        self._maker = CaseMaker(self._consumers, arms.names)
        self.not_inputs = self._maker.not_inputs | spec.vars.keys()
        self.has_derived_ids = False
        self._columns = set(spec.vars)
        self._tags: set[str] = set()
        self._unchecked = 0
        self._hash = hashlib.sha256()
        self.spool = Spool(spec, self.checks, self._reader)
        self.check_kinds = {check.name: check.kind.name for check in self.checks}
        self.left_out: set[str] = set()
        self.cases = self.pairs = 0
        """How many cases were kept, and how many pairs of arm and case they make."""

    def _read_pairwise(self, spec: PairwiseSpec, models: Models) -> None:
        self.pairwise = judge = Pairwise(spec, models.helper(spec.model))
        self.helpers[judge.route] = ("pairwise", "model")
        self._consumers.append(
            CaseConsumer(("pairwise",), judge.variables, judge.render, None, judge.templates)
        )

    @property
    def fingerprint(self) -> str:
        return self._hash.hexdigest()

    def read(self, selection: Selection, arms: Collection[str]) -> None:
        """`arms` are those that will run."""
        findings = self._findings
        self._named = frozenset(selection.ids)
        sources = selection.cases or self._spec.cases
        if sources is None or sources in ([], ()):
            findings.add("there are no cases. Name a file, or list them here.", "cases")
            return
        read = [name for reader in self._consumers for name in reader.variables]
        wanted = Columns([*RESERVED, *read, *filter(None, [self._spec.cluster_by])])
        for raw in read_sources(sources, wanted, findings):
            try:
                case = self._verified(raw)
            except InvalidError as error:
                for path, message in error.mistakes:
                    text = f"{show_path(path)}: {message}" if path else message
                    findings.add_problem(raw.place.problem(text), kind=path[:1] or "case")
            else:
                self._keep_if_wanted(case, raw, selection, arms)
        for reader in self._consumers:
            reader.report(self._columns, findings)
        for path, check in self._placed_checks.items():
            argument = check.spec[check.kind.name]
            if (
                isinstance(argument, str)
                and not check.routes
                and (name := argument.strip("${}")) in self._columns
                and argument != f"{{{name}}}"
            ):
                findings.warn(
                    f'this is the text `{argument}`. For the column, write "{{{{ {name} }}}}".',
                    *path,
                )
        self._report_selection(selection)
        self.has_derived_ids = bool(self._maker.derived_ids)
        del self._maker  # it knows where every id is, which in a large run is most of the memory

    def _verified(self, raw: RawCase) -> Case:
        has_id_field, derived = "id" in raw.fields, self._maker.derived_ids
        case = self._maker.make(raw)
        if has_id_field and self._maker.derived_ids > derived:
            warning = replace(
                raw.place.problem("the id is empty. Is this row a case?"), severity="warning"
            )
            self._findings.add_problem(warning, kind="empty id")
        self._columns.update(case.values)
        self._tags.update(case.tags)
        whole = self.spool.with_variables(case)
        for reader in self._consumers:
            reader.try_on(whole, raw.place, self._findings)
        if case.checks:
            for check in self._own_checks(whole, raw):
                self.check_kinds.setdefault(check.name, check.kind.name)
                for route in check.routes:
                    self.helpers.setdefault(route, ("cases",))
        elif not (self._spec.checks or self.pairwise):
            self._unchecked += 1
        return case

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

    def _keep_if_wanted(
        self, case: Case, raw: RawCase, selection: Selection, arms: Collection[str]
    ) -> None:
        runners = sum(arm in arms for arm in case.arms) if case.arms else len(arms)
        has_tag = not selection.tags or any(tag in case.tags for tag in selection.tags)
        is_named = not self._named or case.id in self._named
        if runners and has_tag and is_named and self.cases != selection.limit:
            self.spool.add(case, raw.is_inline)
            self._hash.update(encode(case))
            self.cases += 1
            self.pairs += runners
        else:
            self.left_out.add(case.id)

    def _report_selection(self, selection: Selection) -> None:
        findings = self._findings
        if findings.has_errors:
            return
        for tag in selection.tags:
            if tag not in self._tags:
                findings.add(
                    f"no case has the tag `{tag}`. {suggest(tag, sorted(self._tags))}", "--tag"
                )
        for case in selection.ids:
            if case not in self._maker.ids:
                findings.add(f"no case has the id `{case}`.", "--id")
        if (column := self._spec.cluster_by) and column not in self._columns:
            findings.add(
                f"no case has `{column}`. {suggest(column, sorted(self._columns))}", "cluster_by"
            )
        if not self.cases and not findings.has_errors:
            findings.add("no case is left to run. Loosen --tag or --arm.", "cases")
        if self._unchecked:
            findings.warn(
                f"{self._unchecked:,} of the cases have no check, so any answer passes.", "checks"
            )
