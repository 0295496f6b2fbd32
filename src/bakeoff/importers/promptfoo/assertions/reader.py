"""Reads a test's `assert` list into assertions that can grade an answer."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bakeoff.core.outcome import CallError
from bakeoff.gateway.route import Route
from bakeoff.importers.parts import Part, UnsupportedError
from bakeoff.importers.promptfoo.assertions.deterministic import (
    DETERMINISTIC,
    AlwaysFailsError,
    text_value,
)
from bakeoff.importers.promptfoo.assertions.grading import (
    AssertionContext,
    AssertionOptions,
    Grade,
    Grader,
)
from bakeoff.importers.promptfoo.assertions.model_graded import MODEL_GRADED, AssertionJudge
from bakeoff.importers.promptfoo.assertions.scripted import script_grader
from bakeoff.importers.promptfoo.files import contents, entries, load_if_file, names_file
from bakeoff.importers.promptfoo.javascript.values import to_json
from bakeoff.importers.promptfoo.providers.reader import ProviderReader
from bakeoff.importers.promptfoo.rendering import PromptRenderer
from bakeoff.importers.promptfoo.scripts import ScriptLoader, UserScript, names_script
from bakeoff.support.errors import InvalidError, suggest
from bakeoff.support.validation import conform

SUPPORTED = (*DETERMINISTIC, *MODEL_GRADED, "javascript", "python", "assert-set")
UNSUPPORTED = (
    *("agent-rubric", "answer-relevance", "bleu", "classifier", "contains-html", "contains-sql"),
    *("context-faithfulness", "context-recall", "context-relevance", "conversation-relevance"),
    *("gleu", "guardrails", "is-html", "is-sql", "is-valid-function-call", "max-score", "meteor"),
    *("is-valid-openai-function-call", "is-valid-openai-tools-call", "moderation", "perplexity"),
    *("perplexity-score", "pi", "rouge-l", "rouge-s", "ruby", "search-rubric", "select-best"),
    *("skill-used", "tool-call-f1", "trace-error-spans", "trace-span-count", "webhook"),
    "trace-span-duration",
)
_OTHER_KEYS = ("assert", "transform", "provider", "rubricPrompt", "description")


@dataclass(frozen=True)
class Assertion:
    """One assertion of one test, ready to grade an answer. A set has `members`."""

    part: Part
    options: AssertionOptions
    value: Any
    """The `value` as rendered for its test, where that can be known before the run."""
    metric: str
    grader: Grader
    transform: UserScript | None = None
    judge: AssertionJudge | None = None
    members: Sequence["Assertion"] = ()

    @property
    def type(self) -> str:
        return self.options.type.removeprefix("not-")

    @property
    def is_negated(self) -> bool:
        return self.options.type != self.type

    @property
    def can_fail(self) -> bool:
        """Whether it can fail its test. A weight of 0 excuses any assertion but a set."""
        return bool(self.options.weight) or self.type == "assert-set"

    @property
    def routes(self) -> list[Route]:
        own = self.judge.provider.client.routes({}) if self.judge else []
        return [*own, *(route for member in self.members for route in member.routes)]

    async def grade(self, context: AssertionContext) -> Grade:
        """Apply the transform, the grader and any `not-`, and add the score to its metric."""
        if self.options.config is not None:
            context = replace(
                context, for_scripts={**context.for_scripts, "config": self.options.config}
            )
        if self.transform and not context.session.is_dry:
            prompt = {"label": context.for_scripts["prompt"]}
            output = await self.transform(context.output, {**context.for_scripts, "prompt": prompt})
            context = replace(context, output=output)
        grade = await graded(self.grader, context)
        grade = grade.negated() if self.is_negated else grade
        if self.metric:
            context.metrics.setdefault(self.metric, []).append(
                (grade.score, self.options.weight or 1)
            )
        return grade if self.can_fail else grade._replace(passed=True)


async def graded(grader: Grader, context: AssertionContext) -> Grade:
    """Call a grader, which may or may not be asynchronous."""
    grade = grader(context)
    return await grade if inspect.isawaitable(grade) else grade


def all_of(members: Sequence[Assertion], threshold: float | None) -> Grader:
    """A grader for a set: each member must pass or, with a `threshold`, their weighted mean."""

    async def grader(context: AssertionContext) -> Grade:
        grades, errors = [], []
        for member in members:
            try:
                grades.append((member, await member.grade(context)))
            except CallError as error:
                # The other members still run, so that a dry run counts their calls.
                errors.append(f"{member.options.type}: {error}")
        if errors:
            raise CallError("; ".join(errors))
        # These are added in order, so that the last digit rounds as promptfoo's does.
        total = weight = 0.0
        for member, grade in grades:
            total += grade.score * member.options.weight
            weight += member.options.weight
        score = total / weight if weight else 0.0
        faults = [f"{m.options.type}: {grade.reason}" for m, grade in grades if not grade.passed]
        if threshold is None:
            return Grade(not faults, score, "; ".join(faults) or "every assertion passed")
        summary = f"score {score:.3g}, threshold {threshold:g}"
        return Grade(score >= threshold, score, "; ".join([summary, *faults]))

    return grader


@dataclass(frozen=True)
class AssertionReader:
    """Reads the assertions of one test, whose variables are `values`."""

    values: Mapping[str, Any]
    is_dynamic: bool
    """Whether scripts give some of the values, and only once the run is under way."""
    test_options: Mapping[str, Part]
    renderer: PromptRenderer
    scripts: ScriptLoader
    providers: ProviderReader

    def read_all(self, parts: Sequence[Part]) -> list[Assertion]:
        assertions = []
        for part in parts:
            with part.guard():
                assertions.append(self._read(part))
        return assertions

    def _read(self, part: Part) -> Assertion:
        refuse_loose_ref(part)
        options = part.read(AssertionOptions, also=_OTHER_KEYS)
        kind = options.type.removeprefix("not-")
        if kind not in SUPPORTED:
            if kind in UNSUPPORTED or kind.startswith(("similar:", "trajectory:", "promptfoo:")):
                raise UnsupportedError(f"the `{kind}` assertion is not supported.")
            raise InvalidError(f"unknown assertion. {suggest(kind, SUPPORTED)}", "type")
        metric = self.renderer.nunjucks.render(options.metric, self.values)
        if kind == "assert-set":
            members = self.read_all(list(entries(part["assert"])))
            grader = all_of(members, options.threshold)
            return Assertion(part, options, None, metric, grader, members=members)
        transform = None
        if part["transform"]:
            transform = self.scripts.transform(part["transform"], "output", "context")
        judge = self._judge(part, kind) if kind in MODEL_GRADED else None
        value, grader = self._grader(part, options, judge)
        return Assertion(part, options, value, metric, grader, transform, judge)

    def _grader(
        self, part: Part, options: AssertionOptions, judge: AssertionJudge | None
    ) -> tuple[Any, Grader]:
        """The assertion's value and its grader.

        If a script has a part in the value, the real grader is made only when the answer is there.
        """
        written, script = options.value, None
        if isinstance(written, str) and written.startswith("package:"):
            raise UnsupportedError("a `package:` value is not supported.", "value")
        if names_script(written):
            script = self.scripts.file(part["value"], written, "get_assert")
            if options.type.endswith(("javascript", "python")):
                return written, script_grader(script, options)
        elif not self.is_dynamic:
            value = self._rendered(part, written, self.values)
            try:
                return value, self._make(part, options, judge, value)
            except AlwaysFailsError as error:
                part.warn(f"{error} This assertion will always fail.")
                grade = Grade.broken(str(error))
                return value, lambda context: grade

        async def made_for_the_answer(context: AssertionContext) -> Grade:
            try:
                if script:
                    value = await script(context.output, context.for_scripts)
                else:
                    value = self._rendered(part, written, context.for_scripts["vars"])
                return await graded(self._make(part, options, judge, value), context)
            except AlwaysFailsError as error:
                return Grade.broken(str(error))
            except InvalidError as error:
                raise CallError(str(error)) from None

        return written, made_for_the_answer

    def _rendered(self, part: Part, value: Any, values: Mapping[str, Any]) -> Any:
        def text(written: Any) -> Any:
            if names_file(written):
                return contents(part, written)
            is_text = isinstance(written, str)
            return self.renderer.nunjucks.render(written, values) if is_text else written

        return list(map(text, value)) if isinstance(value, list) else text(value)

    def _make(
        self, part: Part, options: AssertionOptions, judge: AssertionJudge | None, value: Any
    ) -> Grader:
        kind = options.type.removeprefix("not-")
        if judge:
            return MODEL_GRADED[kind](value, options, judge)
        if kind in DETERMINISTIC:
            return DETERMINISTIC[kind](value, options)
        code = text_value(value)
        try:
            if kind == "python":
                return script_grader(self.scripts.python_assertion(code), options)
            return script_grader(self.scripts.javascript_assertion(part, code), options)
        except InvalidError as error:
            raise AlwaysFailsError(f"{error}.") from None

    def _judge(self, part: Part, kind: str) -> AssertionJudge:
        def setting(key: str) -> Part:
            return part[key] or self.test_options.get(key, part[key])

        provider = self.providers.judge(setting("provider"), embeds=kind.startswith("similar"))
        prompt = setting("rubricPrompt").value
        if names_script(prompt):
            raise UnsupportedError("a script as `rubricPrompt` is not supported.")
        prompt = contents(part, prompt) if names_file(prompt) else prompt
        prompt = to_json(prompt) if isinstance(prompt, list | dict) else conform(prompt, str | None)
        self.renderer.render_text(prompt or "", self.values)  # A mistake shows before any call.
        return AssertionJudge(
            provider, prompt, self.renderer, load_if_file(setting("factuality")).value or {}
        )


def refuse_loose_ref(part: Part) -> None:
    """Raise for a `$ref` that is still there, which means that it could not be resolved."""
    if part["$ref"]:
        raise InvalidError(f"`{part['$ref'].value}` leads nowhere, or back to itself.", "$ref")
