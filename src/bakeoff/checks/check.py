"""One check of a suite: a kind, its argument, and the options that every kind takes."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from bakeoff.checks.answer import Answer, Pattern, UnreadableError
from bakeoff.checks.arguments import LoneItem, holds_text, list_in_cell, read_texts
from bakeoff.checks.functions import FunctionScorer
from bakeoff.checks.kind import KINDS, SHARED_KEYS, Kind, Scorer, SharedOptions, kind_of
from bakeoff.checks.resources import Resource
from bakeoff.core.case import Case
from bakeoff.core.outcome import CallError
from bakeoff.core.score import ROUNDING, Score
from bakeoff.gateway.route import Route
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.jsondata import parse_path
from bakeoff.support.template import DataTemplate, Template
from bakeoff.support.validation import conform, refuse_unknown_keys
from bakeoff.support.wording import quote
from bakeoff.workspace.trees import inner_path

_ONE_TEXT = "takes one text. For a list, use `contains_all` or `contains_any`."


class Check:
    """A check that is ready to score answers.

    `spec` is its entry in the suite, with the models, files and functions that it names already
    looked up. A mistake in it raises `InvalidError`.
    """

    def __init__(self, spec: Mapping[str, Any], kind: Kind | None = None) -> None:
        self.spec = spec
        self.kind = kind = kind or kind_of(spec)
        if kind.name == "contains" and isinstance(spec["contains"], list):
            raise InvalidError(_ONE_TEXT, "contains")
        mistakes = ErrorCollector()
        refuse_unknown_keys(spec, [*kind.types, *SHARED_KEYS], mistakes)
        with mistakes.at():
            shared = (key for key in SHARED_KEYS if key in spec and key != kind.name)
            self._read_options({key: spec[key] for key in shared})
        with mistakes.at():
            self._read_arguments({key: spec[key] for key in kind.types if key in spec})
        mistakes.raise_any()

        self.function = self._scorer.function if isinstance(self._scorer, FunctionScorer) else None
        if self.function and (bound := self.function.bound_arguments()):
            # The fingerprint comes from `spec`, and must cover a `partial`'s arguments too.
            self.spec = {**spec, "with": bound}
        takes = self.function.takes if self.function else ()
        self.routes: list[Route] = [
            route
            for key, resource in kind.resources.items()
            if resource in (Resource.JUDGES, Resource.EMBEDDER)
            for route in spec.get(key, ())
        ]
        """The models that it is known to call: its judges, or its embedder."""
        self.calls_models = bool(self.routes) or "ask" in takes
        self.runs_code = bool(self.function) or Resource.COMMAND in kind.resources.values()
        """Whether it runs the user's own function or command."""
        self.needs_workspace = (
            bool(self._file) or "workspace" in takes or kind.needs_workspace(spec)
        )
        """Whether it reads the files that an agent left, which a stored attempt does not keep."""
        self.may_forbid_text = self.runs_code or self._options.negate or kind.name == "not_contains"
        """Whether it may pass an answer only because some text is absent from it."""
        self.is_named = self._options.name is not None
        self.name = self._options.name or (self.function or kind).name
        self.weight = self._options.weight
        if self._file:
            self.templates.append(self._file)
        self.variables = frozenset(name for each in self.templates for name in each.variables)
        if self.function:
            self.variables |= self.function.variables
        # A failure is read a second time, leniently, only where that costs next to nothing.
        self._tries_lenient = (
            self._options.lenient is None
            and (kind.has_lenient_reading or bool(self._field))
            and not (self._options.negate or self.calls_models or self.runs_code)
        )

    def _read_options(self, given: Mapping[str, Any]) -> None:
        self._options = options = conform(given, SharedOptions)
        mistakes = ErrorCollector()
        with mistakes.at("field"):
            self._field = parse_path(options.json_field) if options.json_field else None
        with mistakes.at("extract"):
            self._extract = Pattern(options.extract) if options.extract else None
        with mistakes.at("file"):
            self._file = Template(options.file) if options.file else None
        if options.lenient and not (self.kind.has_lenient_reading or options.json_field):
            kinds = ", ".join(
                f"`{each.name}`" for each in KINDS.values() if each.has_lenient_reading
            )
            mistakes.add(f"goes with `field`, or with one of {kinds}.", "lenient")
        mistakes.raise_any()

    def _read_arguments(self, given: Mapping[str, Any]) -> None:
        """Compile the templates, and make the scorer at once if nothing depends on the case."""
        mistakes = ErrorCollector()
        self._constant: dict[str, Any] = {}
        self._templated: dict[str, DataTemplate] = {}
        self.templates: list[Template] = []
        for key, annotation in self.kind.types.items():
            if key in given:
                with mistakes.at(key):
                    is_verbatim = key in self.kind.verbatim_keys
                    template = DataTemplate(None if is_verbatim else given[key])
                    self.templates += template.templates
                    if template.is_constant:
                        self._constant[key] = conform(self._as_texts(key, given[key]), annotation)
                    else:
                        self._templated[key] = template
            elif key not in self.kind.defaults:
                mistakes.add(f"`{self.kind.name}` needs `{key}`.")
        mistakes.raise_any()
        self._scorer = None if self._templated else self.kind.make_scorer(dict(self._constant))

    def _as_texts(self, key: str, value: Any) -> Any:
        """Read the value as one flat list, if `key` is an argument that takes several texts."""
        if key not in self.kind.list_keys:
            return value
        forbids = self.kind.name == "not_contains" or bool(self.spec.get("not"))
        return read_texts(self.spec[key], value, forbids=forbids)

    def require(self) -> None:
        """Raise `InvalidError` if this machine lacks something that the check needs."""
        if self.kind.require:
            self.kind.require(self.spec)

    def scorer(self, case: Case) -> Scorer:
        """Return the scorer for `case`, or raise `InvalidError` if the case cannot be checked.

        Planning calls this for every case, so that such a mistake is known before any call.
        """
        if self.function:
            self.function.arguments(case)
        if self._file:
            inner_path(self._file.text(case.values))
        if self._scorer:
            return self._scorer
        arguments = dict(self._constant)
        for key, template in self._templated.items():
            value = template.value(case.values)
            try:
                if key in self.kind.list_keys:
                    value = self._as_texts(key, value)
                elif self._options.negate and key == "contains":
                    value = _one_forbidden_text(value)
                arguments[key] = conform(value, self.kind.types[key], from_text=True)
            except InvalidError as error:
                raise InvalidError(f"{quote(self.spec[key])} {error}") from None
        return self.kind.make_scorer(arguments)

    async def score(self, answer: Answer, *, whole: bool = False) -> Score:
        """Score one answer. Raises `CallError` if the check itself could not be made.

        `whole` skips `file`, `field` and `extract`, for the made-up answers of a dry run.
        """
        scorer = self.scorer(answer.case)
        if self.calls_models:
            answer = dataclasses.replace(answer, session=answer.session.for_check(self.name))
        if self._options.lenient:
            answer = answer.leniently()
        try:
            score = scorer(self._part_of(answer, whole))
            score = self._finish(score if isinstance(score, Score) else await score)
        except UnreadableError as error:
            score = Score(False, 0, str(error), self._expected(scorer, answer), check=self.name)
        if self._tries_lenient and not score.passed and self._passes(scorer, answer.leniently()):
            return replace(score, lenient_would_pass=True)
        return score

    def _part_of(self, answer: Answer, whole: bool = False) -> Answer:
        """Narrow the answer to the turn, file, field and match that the options name."""
        if self._options.turn:
            answer = answer.turn(self._options.turn)
        if whole:
            return answer
        if self._file:
            answer = answer.file(self._file.text(answer.case.values))
        if self._field:
            answer = answer.field(self._field)
        return answer.extract(self._extract) if self._extract else answer

    def _passes(self, scorer: Scorer, answer: Answer) -> bool:
        try:
            score = scorer(self._part_of(answer))
        except (UnreadableError, CallError):
            return False
        return isinstance(score, Score) and self._finish(score).passed

    def _expected(self, scorer: Scorer, answer: Answer) -> Any:
        """Find what the check wanted of an answer that it could not read, for the report."""
        if self.runs_code or self.routes:
            return None
        with suppress(UnreadableError):
            blank = scorer(answer.with_text("", []))
            return blank.expected if isinstance(blank, Score) else None
        template = self._templated.get(self.kind.name)
        return template.value(answer.case.values) if template else self._constant[self.kind.name]

    def _finish(self, score: Score) -> Score:
        """Apply `threshold` and `not`, and put the check's name on the score."""
        passed, value, reason, judge = score.passed, score.value, score.reason, score.judge
        if (threshold := self._options.threshold) is not None:
            passed = value >= threshold - ROUNDING
            if judge:  # A judge's reason is kept as it was written.
                judge = replace(judge, pass_mark=threshold)
            else:
                reason += f" (score {value:.3g}, threshold {threshold:g})"
        if self._options.negate:
            passed, value, reason = not passed, 1 - value, f"must not hold: {reason}"
        return replace(
            score, passed=passed, score=value, reason=reason, check=self.name, judge=judge
        )


def _one_forbidden_text(value: Any) -> Any:
    """No answer holds a whole list's text, so a negated `contains` would pass every one."""
    items = list_in_cell(value)
    if isinstance(items, LoneItem):
        return str(items)
    if isinstance(items, list) and holds_text(items):
        raise InvalidError("is a list, and `contains` takes one text. Use `not_contains`.")
    return value
