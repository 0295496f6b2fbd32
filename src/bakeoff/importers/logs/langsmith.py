"""LangSmith's runs, from its SDK or a bulk export."""

from collections.abc import Iterator, Mapping
from typing import Any

from bakeoff.importers.logs.messages import decoded
from bakeoff.importers.logs.step import LogStep, StepKind

NAME = "LangSmith"


def recognises(record: Mapping[str, Any]) -> bool:
    """A record is a run."""
    return "run_type" in record and "inputs" in record


def read(record: Mapping[str, Any]) -> Iterator[LogStep]:
    """Yield a step for the run, and for each run that it lists as its child."""
    kind = StepKind.OTHER
    if record["run_type"] == "llm":
        kind = StepKind.MODEL_CALL
    elif record["run_type"] == "chain" and not record.get("parent_run_id"):
        kind = StepKind.ROOT
    trace = str(record.get("trace_id") or record["id"])
    has_failed = bool(record.get("error")) or record.get("status") == "error"
    model = _model(record) if kind is StepKind.MODEL_CALL else None
    yield LogStep(kind, trace, record["inputs"], record.get("outputs"), model, has_failed)
    for child in record.get("child_runs") or ():
        yield from read({"trace_id": trace, **child})


def _model(run: Mapping[str, Any]) -> str | None:
    match decoded(run.get("extra")), decoded(run["inputs"]):
        case {"metadata": {"ls_model_name": str(model)}}, _:
            return model
        case {"invocation_params": {"model": str(model)} | {"model_name": str(model)}}, _:
            return model
        case _, {"model": str(model)}:
            return model
    return None
