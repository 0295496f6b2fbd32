"""Turns a benchmark into a suite: one that runs as evalblink would, or a native one to keep."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from bakeoff.checks.kind import Scorer
from bakeoff.core.run import Selection
from bakeoff.gateway.route import Route
from bakeoff.importers.conversion import (
    ConversionNotes,
    NativeSuite,
    literal,
    unreserved_name,
    with_unreserved_names,
)
from bakeoff.importers.evalblink import scoring
from bakeoff.importers.evalblink.benchmark import (
    Benchmark,
    BenchmarkCase,
    expected_items,
    gate_at,
    read_benchmark,
)
from bakeoff.importers.foreign_check import ForeignCheck
from bakeoff.importers.parts import ImportState, Part
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.document import Document
from bakeoff.suite.models import Models
from bakeoff.suite.planner import find_problems
from bakeoff.suite.spec import Spec
from bakeoff.support.errors import KeyPath, SuiteError
from bakeoff.support.template import Template
from bakeoff.support.validation import given_fields
from bakeoff.support.values import as_text, plain
from bakeoff.targets.prompt import ChatTemplate

_DIFFERENCES = {
    "exact_match": "`ignore_case` matches a little more: it also takes SS for ß.",
    "weighted_match": "`records` takes a tolerance exactly (0.9 is within 0.2 of 0.7), reads "
    "numbers in quotes, gives part of the score to an object that lacks a field, and counts a "
    "repeated label against a reply.",
    "llm_judge": "`judge` makes a score outside 1 to 5 an error, and shows the judge the system "
    "text too.",
}


def open_suite(document: Document) -> Document:
    """The benchmark as a document, which is translated when a run is planned."""
    # A benchmark names no other file, and its results go under the current folder.
    document = replace(document, folder=Path.cwd())
    name = {"name": document.data.get("name")}
    return Document(name, document.folder, document.file, translate=partial(_translate, document))


def _translate(document: Document, selection: Selection) -> Document:
    state = ImportState(document, "evalblink")
    benchmark, root = read_benchmark(state), state.root
    origins: dict[KeyPath, Part] = {("gate",): root["quality_threshold"]}
    for part in root["models"].each():
        origins["models", as_text(part.value)] = part
    prompts = {}
    for part, prompt in benchmark.prompts:
        origins["prompts", prompt.id] = part
        with part.guard():
            messages = [
                (role, Template(with_unreserved_names(text), _as_python_writes))
                for role, text in prompt.messages()
            ]
            prompts[prompt.id] = ChatTemplate(prompt.id, messages, state.folder)
    judge = _judge(benchmark, state)
    origins["cases",] = root["evaluation"]["judge_model"] if judge else root["test_cases"]
    cases = []
    for number, (part, case) in enumerate(benchmark.cases):
        origins["cases", number] = part
        with part.guard():
            cases.append(_case(case, _check(benchmark, part, case, judge)))
    data = _shared_keys(benchmark) | {"prompts": prompts, "cases": cases}
    if not (cases and prompts and data["models"]):
        state.raise_errors()
    if selection.cases:
        state.findings.add("a benchmark's cases hold its checks, so they stay.", "--cases")
    return state.translation(data, origins)


def _as_python_writes(value: Any) -> str:
    return str(plain(value)) if isinstance(value, list | dict) else str(value)


def _shared_keys(benchmark: Benchmark) -> dict[str, Any]:
    top = benchmark.top
    gate = given_fields(gate_at(top.quality_threshold))
    return {
        "name": top.name,
        "models": {model: f"openrouter/{model}" for model in top.models},
        "defaults": given_fields(benchmark.inference),
        "vars": {unreserved_name(name): value for name, value in top.variables.items()},
        "concurrency": top.concurrency,
        "max_cost_usd": top.max_cost_usd,
        "gate": {
            key: gate[key] for key in ("min_pass_rate", "arms", "max_error_rate") if key in gate
        },
        "save": ["results/{{ run }}.json", "results/{{ run }}.md"],
    }


def _case(case: BenchmarkCase, check: Any) -> dict[str, Any]:
    values = {unreserved_name(name): value for name, value in case.variables.items()}
    tags = {"tags": case.tags} if case.tags else {}
    return {"id": case.id, **values, **tags, "checks": [check]}


def _judge_settings(benchmark: Benchmark) -> dict[str, Any]:
    evaluation = benchmark.evaluation
    model = f"openrouter/{evaluation.judge_model}"
    return {"model": model, "temperature": 0, "max_tokens": evaluation.judge_max_tokens}


def _judge(benchmark: Benchmark, state: ImportState) -> Route | None:
    if not any(case.evaluation == "llm_judge" for _, case in benchmark.cases):
        return None
    models = Models(Spec(), CodeLoader(state.folder), state.findings)
    return models.helper(_judge_settings(benchmark))


def _check(
    benchmark: Benchmark, part: Part, case: BenchmarkCase, judge: Route | None
) -> ForeignCheck:
    evaluation, routes = benchmark.evaluation, []
    scorer: Scorer
    written: list[Any] = [case.evaluation]
    if judge and case.evaluation == "llm_judge":
        threshold, routes = evaluation.judge_threshold, [judge]
        scorer = scoring.llm_judge(judge, case.criteria or "", case.reference, threshold)
        written += [case.criteria, case.reference, evaluation.judge_model, threshold]
    elif case.evaluation == "weighted_match":
        items = expected_items(part["expected_output"])
        threshold = evaluation.quality_threshold or 0
        scorer = scoring.weighted_match(items, benchmark.weights, threshold)
        written += [items, benchmark.weights, threshold]
    else:
        scorer = scoring.exact_match(as_text(case.expected_output))
        written.append(as_text(case.expected_output))
    return ForeignCheck(case.evaluation, scorer, written, routes)


def to_native(document: Document, folder: Path) -> NativeSuite:
    """Convert the benchmark to a native suite file, for `import`."""
    problems = find_problems(open_suite(document))
    if errors := [each for each in problems if each.severity == "error"]:
        raise SuiteError(*errors)
    state = ImportState(document, "evalblink")
    benchmark, notes = read_benchmark(state), ConversionNotes(state)
    prompts: dict[str, Any] = {}
    for _, prompt in benchmark.prompts:
        *system, user = (with_unreserved_names(text) for _, text in prompt.messages())
        prompts[prompt.id] = {"system": system[0], "template": user} if system else user
    cases = []
    for _, case in benchmark.cases:
        notes.differs(_DIFFERENCES[case.evaluation])
        values = {**benchmark.top.variables, **case.variables}
        if any(each is None or isinstance(each, bool | list | dict) for each in values.values()):
            notes.differs(
                "Lists, mappings and booleans enter a prompt as JSON, and null as nothing."
            )
        check = {"name": case.evaluation, **_native_check(benchmark, case)}
        if case.evaluation == "exact_match" and "expected_output" not in values:
            # As a value of the case, it leaves one check that all can share.
            check["equals"] = "{{ expected_output }}"
            answer = {"expected_output": as_text(case.expected_output)}
            case = structs.replace(case, variables=case.variables | answer)
        cases.append(_case(case, check))
    keys = _shared_keys(benchmark)
    opening = {key: keys.pop(key) for key in ("name", "models", "defaults", "vars")}
    return notes.suite({**opening, "prompts": prompts, **keys, "cases": cases})


def _native_check(benchmark: Benchmark, case: BenchmarkCase) -> dict[str, Any]:
    evaluation = benchmark.evaluation
    if case.evaluation == "exact_match":
        return {"equals": literal(as_text(case.expected_output)), "ignore_case": True}
    if case.evaluation == "llm_judge":
        reference = {"reference": literal(case.reference)} if case.reference else {}
        # evalblink drops a score's fraction, so it takes the next whole score to pass.
        threshold = math.ceil(evaluation.judge_threshold * 4) / 4
        judge = {"model": _judge_settings(benchmark), "threshold": threshold}
        return {"judge": literal(case.criteria), **reference, **judge}
    fields = {name: {"weight": each.weight} for name, each in benchmark.weights.items()}
    if "percent" in fields:
        fields["percent"]["tolerance"] = benchmark.weights["percent"].tolerance
    total = sum(each.weight for each in benchmark.weights.values())
    return {
        "records": literal(plain(case.expected_output)),
        "key": "use_case",
        "fields": fields,
        # `records` scales its weights to add up to 1, so the threshold is scaled with them.
        "threshold": min(round((evaluation.quality_threshold or 0) / (total or 1), 12), 1),
    }
