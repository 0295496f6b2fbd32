"""A config as a suite to run, with the verdicts that promptfoo would give."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bakeoff.checks.answer import Answer
from bakeoff.core.outcome import Outcome
from bakeoff.core.run import Selection
from bakeoff.core.score import Score
from bakeoff.importers.conversion import unreserved_name
from bakeoff.importers.foreign_check import ForeignCheck, clamp_score
from bakeoff.importers.parts import ImportState, Part
from bakeoff.importers.promptfoo.assertions.grading import (
    AssertionContext,
    Grader,
    PromptfooOutcome,
)
from bakeoff.importers.promptfoo.assertions.reader import Assertion, all_of, graded
from bakeoff.importers.promptfoo.config.reader import read_config
from bakeoff.importers.promptfoo.config.settings import run_settings, suite_name
from bakeoff.importers.promptfoo.config.tests import ConfigTest, transform_in
from bakeoff.importers.promptfoo.convert.suite import to_native
from bakeoff.importers.promptfoo.target import PairingTarget
from bakeoff.suite.document import Document
from bakeoff.support.errors import KeyPath

__all__ = ["open_suite", "to_native"]


def open_suite(document: Document) -> Document:
    """The config as a document, which is translated when a run is planned."""
    name = {"name": suite_name(document)}
    return Document(name, document.folder, document.file, translate=partial(_translate, document))


def _translate(document: Document, selection: Selection) -> Document:
    state = ImportState(document, "promptfoo")
    for flag, is_given in {"--prompt": selection.prompts, "--cases": selection.cases}.items():
        if is_given:
            state.findings.add("does not go with a promptfoo config. Edit or import it.", flag)
            state.raise_errors()
    config = read_config(state, selection.models)
    root = config.root
    if root["redteam"].value and not state.has_errors:
        root["redteam"].warn("is left out: no attack is generated or run. The other tests are run.")
    origins: dict[KeyPath, Part] = {("checks",): root["tests"], ("save",): root["outputPath"]}
    origins["cases",] = config.judges[0].part if config.judges else root["tests"]
    arms = {}
    for pairing in config.pairings:
        origins["arms", pairing.name] = pairing.provider.part
        if any(map(pairing.applies_to, config.tests)):
            with pairing.provider.part.guard():
                arms[pairing.name] = PairingTarget(pairing, config)
    cases: list[dict[str, Any]] = []
    for test in config.tests:
        if arm_names := [
            each.name for each in config.pairings if each.name in arms and each.applies_to(test)
        ]:
            origins["cases", len(cases)] = test.part
            cases.append(_case(test) | ({"arms": arm_names} if len(arm_names) < len(arms) else {}))
        elif arms:
            test.part.warn("no provider and prompt are left for this test, so it is not run.")
    data = run_settings(config, has_baseline=bool(selection.baseline))
    if not (arms and cases):
        state.raise_errors()
    metrics = dict.fromkeys(name for test in config.tests for name in _metrics(test.assertions))
    data |= {"arms": arms, "cases": cases, "measures": {name: _measure(name) for name in metrics}}
    return state.translation({"name": suite_name(document), **data}, origins)


def _case(test: ConfigTest) -> dict[str, Any]:
    values = {unreserved_name(name): value for name, value in test.variables.shown().items()}
    return {**values, "id": test.id, "tags": test.tags, "checks": list(_checks(test))}


def _checks(test: ConfigTest) -> Iterator[ForeignCheck]:
    """A check for each assertion. Under a threshold none decides alone, so all are one check."""
    # These options change what an assertion decides, so they are part of its fingerprint.
    transform = transform_in(test.options)
    options = {
        "transform": transform and transform.value,
        "rubricPrompt": test.written["options"].get("rubricPrompt"),
    }
    if test.threshold is not None and test.assertions:
        routes = [route for each in test.assertions for route in each.routes]
        written = [test.threshold, [_written(each) for each in test.assertions], options]
        scorer = _scorer(all_of(test.assertions, test.threshold), None)
        yield ForeignCheck("threshold", scorer, written, routes)
        return
    for each in test.assertions:
        name, written = each.metric or each.options.type, [_written(each), options]
        scorer = _scorer(each.grade, each.value)
        yield ForeignCheck(name, scorer, written, each.routes, each.options.weight)


def _written(assertion: Assertion) -> Any:
    """What the config says of an assertion, which is its check's fingerprint."""
    return {
        **assertion.part.value,
        "value": assertion.value,
        "provider": list(map(str, assertion.routes)),
    }


def _context_of(outcome: Outcome) -> AssertionContext:
    assert isinstance(outcome, PromptfooOutcome) and outcome.context
    return outcome.context


def _scorer(grader: Grader, expected: Any) -> Callable[[Answer], Awaitable[Score]]:
    async def score(answer: Answer) -> Score:
        grade = await graded(grader, replace(_context_of(answer.outcome), session=answer.session))
        return Score(grade.passed, clamp_score(grade.score), grade.reason, expected)

    return score


def _metrics(assertions: Sequence[Assertion]) -> Iterator[str]:
    for assertion in assertions:
        yield from filter(None, [assertion.metric, *_metrics(assertion.members)])


def _measure(metric: str) -> Callable[[Outcome], Awaitable[float | None]]:
    """A measure that gives the weighted mean of the assertions that name this `metric`."""

    async def weighted_mean(outcome: Outcome) -> float | None:
        if not (scores := _context_of(outcome).metrics.get(metric)):
            return None
        return sum(score * weight for score, weight in scores) / sum(weight for _, weight in scores)

    return weighted_mean
