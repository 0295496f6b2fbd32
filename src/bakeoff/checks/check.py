"""One check of a suite: a kind, its argument, and the options that every kind takes."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from bakeoff.checks.answer import Answer, Pattern, UnreadableError
from bakeoff.checks.functions import FunctionScorer
from bakeoff.checks.kind import KINDS, Kind, Scorer
from bakeoff.core.case import Case
from bakeoff.core.score import ROUNDING, Score
from bakeoff.gateway.route import Route
from bakeoff.support.errors import ErrorCollector, InvalidError, suggest
from bakeoff.support.jsondata import parse_path
from bakeoff.support.template import DataTemplate, Template
from bakeoff.support.validation import Amount, Name, Positive, Share, conform, refuse_unknown_keys
from bakeoff.support.wording import quote
from bakeoff.workspace.trees import inner_path


class SharedOptions(Struct, frozen=True, kw_only=True):
    name: Name | None = None
    json_field: Name | None = field(default=None, name="field")
    extract: Name | None = None
    file: Name | None = None
    turn: Positive | None = None
    negate: bool = field(default=False, name="not")
    threshold: Share | None = None
    weight: Amount = 1


_SHARED = SharedOptions.__struct_encode_fields__


class Check:
    def __init__(self, spec: Mapping[str, Any], kind: Kind | None = None) -> None:
        self.spec, self.kind = spec, kind or _kind_of(spec)
        if self.kind.name == "contains" and isinstance(spec["contains"], list):
            raise InvalidError(
                "takes one text. For a list, use `contains_all` or `contains_any`.", "contains"
            )
        mistakes = ErrorCollector()
        refuse_unknown_keys(spec, [*self.kind.types, *_SHARED], mistakes)
        with mistakes.at():
            shared = (key for key in _SHARED if key in spec and key != self.kind.name)
            self._read_options({key: spec[key] for key in shared})
        with mistakes.at():
            self._read_arguments({key: spec[key] for key in self.kind.types if key in spec})
        mistakes.raise_any()
        self.function = self._scorer.function if isinstance(self._scorer, FunctionScorer) else None
        self.routes: list[Route] = spec.get("model", [])
        """The judges or the embedder, which the suite has looked up by now."""
        self.calls_models = bool(self.routes or (self.function and "ask" in self.function.takes))
        self.is_named = self._options.name is not None
        self.name = self._options.name or (self.function or self.kind).name
        self.weight = self._options.weight
        self.templates += [self._file] if self._file else []
        self.variables = frozenset(name for each in self.templates for name in each.variables)
        if self.function:
            self.variables |= self.function.variables

    def _read_options(self, given: Mapping[str, Any]) -> None:
        self._options = options = conform(given, SharedOptions)
        mistakes = ErrorCollector()
        with mistakes.at("field"):
            self._field = parse_path(options.json_field) if options.json_field else None
        with mistakes.at("extract"):
            self._extract = Pattern(options.extract) if options.extract else None
        with mistakes.at("file"):
            self._file = Template(options.file) if options.file else None
        mistakes.raise_any()

    def _read_arguments(self, given: Mapping[str, Any]) -> None:
        """Settle now whatever does not depend on the case."""
        mistakes = ErrorCollector()
        self._constant: dict[str, Any] = {}
        self._templated: dict[str, DataTemplate] = {}
        self.templates: list[Template] = []
        for key, annotation in self.kind.types.items():
            if key in given:
                with mistakes.at(key):
                    template = DataTemplate(given[key])
                    self.templates += template.templates
                    if template.is_constant:
                        self._constant[key] = conform(given[key], annotation)
                    else:
                        self._templated[key] = template
            elif key not in self.kind.defaults:
                mistakes.add(f"`{self.kind.name}` needs `{key}`.")
        mistakes.raise_any()
        self._scorer = None if self._templated else self._make_scorer(dict(self._constant))

    def _make_scorer(self, arguments: dict[str, Any]) -> Scorer:
        return self.kind.make_scorer(arguments.pop(self.kind.name), **arguments)

    def scorer(self, case: Case) -> Scorer:
        """Raises `InvalidError` if `case` cannot be checked, which is known before any call."""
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
                arguments[key] = conform(value, self.kind.types[key], from_text=True)
            except InvalidError as error:
                raise InvalidError(f"{quote(self.spec[key])} {error}") from None
        return self._make_scorer(arguments)

    async def score(self, answer: Answer, *, whole: bool = False) -> Score:
        """`whole` skips `file`, `field` and `extract`, for the made-up answers of a dry run."""
        scorer = self.scorer(answer.case)
        if self.calls_models:
            answer = dataclasses.replace(answer, session=answer.session.for_check(self.name))
        try:
            if self._options.turn:
                answer = answer.turn(self._options.turn)
            if self._file and not whole:
                answer = answer.file(self._file.text(answer.case.values))
            if self._field and not whole:
                answer = answer.field(self._field)
            if self._extract and not whole:
                answer = answer.extract(self._extract)
            score = scorer(answer)
            if not isinstance(score, Score):
                score = await score
        except UnreadableError as error:
            return Score(False, 0, str(error), self._expected(scorer, answer), check=self.name)
        return self._finish(score)

    def _expected(self, scorer: Scorer, answer: Answer) -> Any:
        """What the check wanted of an answer that it could not read, as it would report it."""
        if self.function or self.routes:
            return None
        with suppress(UnreadableError):
            blank = scorer(answer.with_text("", []))
            return blank.expected if isinstance(blank, Score) else None
        template = self._templated.get(self.kind.name)
        return template.value(answer.case.values) if template else self._constant[self.kind.name]

    def _finish(self, score: Score) -> Score:
        passed, value, reason = score.passed, score.value, score.reason
        if (threshold := self._options.threshold) is not None:
            passed = value >= threshold - ROUNDING
            if self.kind.name != "judge":  # whose reason is kept as written
                reason += f" (score {value:.3g}, threshold {threshold:g})"
        if self._options.negate:
            passed, value, reason = not passed, 1 - value, f"must not hold: {reason}"
        return replace(score, passed=passed, score=value, reason=reason, check=self.name)


def _kind_of(spec: Mapping[str, Any]) -> Kind:
    kinds = [KINDS[key] for key in spec if key in KINDS]
    if len(kinds) > 1:  # beside another kind, `file` is the option
        kinds = [kind for kind in kinds if kind.name != "file"]
    if len(kinds) == 1:
        return kinds[0]
    if kinds:
        both = " and ".join(f"`{kind.name}`" for kind in kinds)
        raise InvalidError(f"has {both}. Give each a list item of its own.", kinds[1].name)
    options = {*_SHARED, *(option for kind in KINDS.values() for option in kind.types)}
    for key in spec:
        if key not in options:
            raise InvalidError(f"unknown check. {suggest(str(key), sorted(KINDS))}", key)
    raise InvalidError(f"names no kind of check. {suggest('', sorted(KINDS))}")
