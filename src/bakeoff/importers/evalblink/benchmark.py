"""Reads and verifies an evalblink benchmark file."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from bakeoff.core.gate import Gate
from bakeoff.importers.parts import ImportState, Part
from bakeoff.suite.spec import Concurrency
from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import Amount, Name, Positive, Share
from bakeoff.support.values import as_text

FIELDS = ("use_case", "percent", "order")
_LOW_MAX_TOKENS = 100
_LONG_ANSWER = 100

_NonEmptyList = Annotated[list[Any], Meta(min_length=1)]


class Inference(Struct, frozen=True):
    """A benchmark's `inference` block: the settings of the models under test."""

    temperature: Annotated[float, Meta(ge=0, le=2)] = 0
    max_tokens: Positive = 4096


class FieldWeight(Struct, frozen=True):
    """How much one field counts in `weighted_match`."""

    name: Literal["use_case", "percent", "order"]
    weight: Amount
    tolerance: Amount = 0.2


class Evaluation(Struct, frozen=True):
    """A benchmark's `evaluation` block: the judge and the thresholds."""

    judge_model: Name | None = None
    judge_threshold: Share = 0.7
    judge_max_tokens: Positive = 4096
    quality_threshold: Share | None = None


class BenchmarkPrompt(Struct, frozen=True):
    """One of a benchmark's `prompts`."""

    id: Name
    template: Name
    system: str = ""

    def messages(self) -> list[tuple[str, str]]:
        """Each role with its template, less the last line end, which evalblink's Jinja drops."""
        system = [("system", self.system)] if self.system else []
        texts = [*system, ("user", self.template)]
        return [(role, text.removesuffix("\n")) for role, text in texts]


class BenchmarkCase(Struct, frozen=True):
    """One of a benchmark's `test_cases`."""

    id: Name
    evaluation: Literal["exact_match", "weighted_match", "llm_judge"]
    variables: dict[str, Any] = {}
    expected_output: Any = None
    criteria: Name | None = None
    reference: str | None = None
    tags: list[str] | str = []


class ExpectedItem(Struct, frozen=True):
    """One object in the list that a `weighted_match` case expects."""

    use_case: Any
    percent: float
    order: Any


class _TopLevel(Struct, frozen=True):
    """A benchmark's top-level keys."""

    name: Name
    models: Annotated[list[Name], Meta(min_length=1)]
    prompts: _NonEmptyList
    test_cases: _NonEmptyList
    quality_threshold: Annotated[float, Meta(ge=0, le=100)] | None = None
    concurrency: Concurrency = 5
    max_cost_usd: Amount | None = None
    variables: dict[str, Any] = {}


class Benchmark(NamedTuple):
    """A whole benchmark. Each prompt and case comes with its place in the file."""

    top: _TopLevel
    inference: Inference
    evaluation: Evaluation
    weights: dict[str, FieldWeight]
    prompts: list[tuple[Part, BenchmarkPrompt]]
    cases: list[tuple[Part, BenchmarkCase]]


def gate_at(percent: float | None) -> Gate:
    """evalblink's gate: the best arm must reach `percent`, with errors counted as not passed."""
    share = None if percent is None else round(percent / 100, 12)
    return Gate(min_pass_rate=share, arms="best", max_error_rate=1)


def read_benchmark(state: ImportState) -> Benchmark:
    """Read a benchmark. A part with a mistake is reported to `state` and left out."""
    root = state.root
    top, inference, evaluation = _TopLevel("benchmark", [], [], []), Inference(), Evaluation()
    with root.guard():
        top = root.read(_TopLevel, also=("inference", "evaluation", "description"))
    if part := root["inference"]:
        with part.guard():
            inference = part.read(Inference)
    if part := root["evaluation"]:
        with part.guard():
            evaluation = part.read(Evaluation, also=["variables"])
    prompts = _read_each(root["prompts"], BenchmarkPrompt)
    cases = _read_each(root["test_cases"], BenchmarkCase)
    modes = {case.evaluation for _, case in cases}
    weights = _read_weights(root["evaluation"]) if "weighted_match" in modes else {}
    if "llm_judge" in modes and not root["evaluation"]["judge_model"]:
        root["evaluation"].refuse("needs `judge_model`, for the `llm_judge` cases.")
    if "llm_judge" in modes and inference.max_tokens < _LOW_MAX_TOKENS:
        root["inference"]["max_tokens"].warn("the judge may be shown answers that are cut short.")
    sound = []
    for part, case in cases:
        with part.guard():
            _verify_case(part, case)
            sound.append((part, case))
    return Benchmark(top, inference, evaluation, weights, prompts, sound)


def _read_each(parts: Part, struct: Any) -> list[tuple[Part, Any]]:
    found: dict[str, tuple[Part, Any]] = {}
    if not isinstance(parts.value, list):
        return []
    for part in parts.each():
        with part.guard():
            entry = part.read(struct, also=["description"])
            if entry.id in found:
                line = found[entry.id][0].origin.line
                raise InvalidError(f"`{entry.id}` is also the id on line {line}. Change one.", "id")
            found[entry.id] = part, entry
    return list(found.values())


def _read_weights(evaluation: Part) -> dict[str, FieldWeight]:
    if not evaluation["quality_threshold"]:
        evaluation.refuse("needs `quality_threshold`, from 0 to 1, for the `weighted_match` cases.")
    parts = evaluation["variables"].each()
    weights: dict[str, FieldWeight] = {}
    for part in parts:
        with part.guard():
            weight = part.read(FieldWeight)
            weights[weight.name] = weight
    if sorted(as_text(part["name"].value) for part in parts) != sorted(FIELDS):
        evaluation["variables"].refuse(f"must give one weight each to {', '.join(FIELDS)}.")
    elif abs((total := sum(each.weight for each in weights.values())) - 1) > 1e-6:
        needed = evaluation["quality_threshold"].value
        is_beyond = isinstance(needed, int | float) and needed > total
        effect = "so no reply can pass" if is_beyond else "and are not scaled to 1"
        evaluation["variables"].warn(f"the weights add up to {total:g}, {effect}.")
    return weights


def expected_items(part: Part) -> list[ExpectedItem]:
    """The `expected_output` of a `weighted_match` case."""
    part.fit(list[Any])
    items = []
    for each in part.each():
        with each.guard():
            items.append(each.read(ExpectedItem))
    return items


def _verify_case(part: Part, case: BenchmarkCase) -> None:
    needed = "criteria" if case.evaluation == "llm_judge" else "expected_output"
    if not part[needed]:
        raise InvalidError(f"needs `{needed}`, for `{case.evaluation}`.")
    expected = part["expected_output"]
    with expected.guard():
        if case.evaluation == "weighted_match":
            expected_items(expected)
        elif case.evaluation == "exact_match" and len(expected.fit(str)) > _LONG_ANSWER:
            expected.warn("so long an answer will seldom match exactly. Try `llm_judge`.")
