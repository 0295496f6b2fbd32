"""The JSON file that evalblink writes after a run."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from bakeoff.core.attempt import Attempt
from bakeoff.core.outcome import Usage
from bakeoff.core.run import ArmRecord, CaseRecord
from bakeoff.core.score import Score
from bakeoff.importers.evalblink.benchmark import gate_at
from bakeoff.importers.foreign_check import clamp_score
from bakeoff.importers.foreign_run import ForeignRun
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

_NEWEST = 1


class _EvalblinkCase(Struct):
    """How one combination did on one case."""

    id: str | int
    match_score: float | None
    match_result: bool | None = None
    tags: list[str] | None = None
    evaluation: str = "evaluation"
    status: str = "error"
    response: str | None = None
    reasoning: str | None = None
    expected: Any = None
    error: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None
    judge_cost: float | None = None


class _Combination(Struct):
    """The results of one model on one prompt."""

    model: str
    prompt_id: str | int
    test_cases: list[_EvalblinkCase]


class _Insights(Struct):
    """The summary of a run, which holds its gate's threshold."""

    quality_threshold: float | None = None


class _SchemaVersion(Struct):
    """The field that is read first, to refuse a newer format with a clear message."""

    schema_version: int = 0


class _EvalblinkResults(Struct):
    """The parts of a results file that bakeoff reads."""

    results: list[_Combination]
    run_id: str = ""
    benchmark: str = "benchmark"
    timestamp: str = ""
    temperature: float | None = None
    max_tokens: int | None = None
    insights: _Insights | None = None


def read_results(data: bytes, path: Path) -> ForeignRun:
    """Read a results file as a run, with an arm for each combination."""
    if (version := files.decode(data, _SchemaVersion, path).schema_version) > _NEWEST:
        cause = f"has evalblink's schema_version {version}, and this bakeoff reads up to {_NEWEST}"
        raise UsageError(f"{path}: {cause}. Upgrade bakeoff.")
    found = files.decode(data, _EvalblinkResults, path)
    given = {"temperature": found.temperature, "max_tokens": found.max_tokens}
    settings = {name: value for name, value in given.items() if value is not None}
    arms: dict[str, ArmRecord] = {}
    cases: dict[str, CaseRecord] = {}
    attempts: dict[tuple[str, str], Attempt] = {}
    for each in found.results:
        arm = f"{each.model}@{each.prompt_id}"
        arms[arm] = ArmRecord(arm, f"openrouter/{each.model}", str(each.prompt_id), settings)
        for case in each.test_cases:
            record = cases.setdefault(
                str(case.id), CaseRecord(str(case.id), tuple(case.tags or ()), {})
            )
            if (arm, record.id) in attempts:
                raise UsageError(f"{path}: damaged: {arm} has the case `{record.id}` twice.")
            attempts[arm, record.id] = _attempt(arm, record, case)
    if not attempts:
        raise UsageError(f"{path}: holds no results.")
    return ForeignRun(
        name=found.run_id or path.stem,
        suite=found.benchmark,
        started_at=found.timestamp,
        arms=list(arms.values()),
        cases=cases,
        attempts=list(attempts.values()),
        gate=gate_at(found.insights.quality_threshold if found.insights else None),
        file_name=path.name,
    )


def _attempt(arm: str, record: CaseRecord, case: _EvalblinkCase) -> Attempt:
    facts: dict[str, Any] = {
        "arm": arm,
        "case": record.id,
        "trial": 1,
        "tags": record.tags,
        "output": case.response,
        "usage": Usage(case.prompt_tokens, case.completion_tokens),
        "cost_usd": case.cost,
        "judge_cost_usd": case.judge_cost or 0.0,
        "spent_usd": None if case.cost is None else case.cost + (case.judge_cost or 0),
    }
    if case.match_score is None:
        error = case.error or case.reasoning or case.status
        if case.status.startswith("judge"):
            return Attempt(status="error", error=error, error_source="judge", **facts)
        return Attempt(status="error", error=error, error_source="provider", **facts)
    value, found = clamp_score(case.match_score), as_text(case.response).strip()
    reason = case.reasoning or f"expected {quote(case.expected)}, found {quote(found)}"
    score = Score(bool(case.match_result), value, reason, case.expected, check=case.evaluation)
    return Attempt(status="pass" if score.passed else "fail", score=value, scores=(score,), **facts)
