"""The function that Ray runs. It stores nothing, so it can be run again on any worker."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from bakeoff.cluster.steps import Step
from bakeoff.cluster.worker_state import Reopen, WorkerState
from bakeoff.core.outcome import CallError
from bakeoff.core.run import Selection
from bakeoff.support.errors import BakeoffError, InvalidError, describe


class WorkerSetup(NamedTuple):
    """What a worker needs in order to build the suite. It is the same for a whole run."""

    reopen: Reopen
    selection: Selection


class StepResult(NamedTuple):
    """The result or the error of one step, and how long it took."""

    result: Any
    """What the step gave, or its `CallError`."""
    seconds: float


_workers: dict[str, tuple[WorkerState, asyncio.Runner]] = {}


def work(run: str, setup: WorkerSetup, steps: Sequence[Step]) -> list[StepResult]:
    if run not in _workers:
        _workers[run] = WorkerState(*setup), asyncio.Runner()
    state, runner = _workers[run]
    return [runner.run(_do(step, state)) for step in steps]


async def _do(step: Step, state: WorkerState) -> StepResult:
    started = time.perf_counter()
    try:
        result = await step.do(state)
    except CallError as error:
        result = error
    except (BakeoffError, InvalidError) as error:
        result = CallError(f"on a Ray worker: {error}")
    except Exception as error:
        result = CallError(describe(error))
    return StepResult(result, time.perf_counter() - started)
