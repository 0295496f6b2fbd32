"""The function that Ray runs. It keeps nothing but a workshop, so it can be run again anywhere."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from bakeoff.cluster.steps import Step
from bakeoff.cluster.worker_state import Reopen, WorkerState
from bakeoff.core.outcome import CallError
from bakeoff.core.run import Selection
from bakeoff.support.errors import BakeoffError, InvalidError, describe


class Order(NamedTuple):
    """The same for all of one run's batches."""

    reopen: Reopen
    selection: Selection


class Done(NamedTuple):
    result: Any
    """Or the `CallError` that stood in its way."""
    seconds: float


_orders: dict[str, tuple[WorkerState, asyncio.Runner]] = {}


def work(run: str, order: Order, steps: Sequence[Step]) -> list[Done]:
    if run not in _orders:
        _orders[run] = WorkerState(*order), asyncio.Runner()
    state, runner = _orders[run]
    return [runner.run(_do(step, state)) for step in steps]


async def _do(step: Step, state: WorkerState) -> Done:
    started = time.perf_counter()
    try:
        result = await step.do(state)
    except CallError as error:
        result = error
    except (BakeoffError, InvalidError) as error:
        result = CallError(f"on a Ray worker: {error}")
    except Exception as error:
        result = CallError(describe(error))
    return Done(result, time.perf_counter() - started)
