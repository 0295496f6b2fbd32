"""Joins a Ray cluster for one run, and hands it the project's files."""

import logging
import os
import secrets
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from bakeoff.cluster.executor import RayExecutor
from bakeoff.cluster.step_sender import StepSender
from bakeoff.cluster.steps import Step
from bakeoff.cluster.worker import StepResult, WorkerSetup, work
from bakeoff.cluster.worker_state import Reopen
from bakeoff.core.outcome import CallError
from bakeoff.engine.plan import Plan
from bakeoff.providers.backend import require_extra
from bakeoff.suite.document import Document
from bakeoff.support.errors import InvalidError, UsageError, describe

_NOT_SHIPPED = [".env", ".env.*", ".git", ".bakeoff", ".venv", "venv", "node_modules"]
_TRIES_AFTER_A_CRASH = 3
_CONNECT_SECONDS = 5

log = logging.getLogger("bakeoff")


@contextmanager
def joined(
    address: str, plan: Plan, document: Document, open_file: Callable[[Path], Document]
) -> Iterator[RayExecutor]:
    """Raises `UsageError` unless a worker can build the suite."""
    here, folder = Path.cwd().resolve(), document.folder.resolve()
    project = here if folder.is_relative_to(here) else folder
    with _connected(address, project) as ray:
        task = ray.remote(num_cpus=1, max_retries=_TRIES_AFTER_A_CRASH)(work)
        cores = int(ray.cluster_resources().get("CPU", 0))
        if not cores:
            raise UsageError(f"the Ray cluster at {address} offers no CPU. Start a node with one.")
        if cores > plan.concurrency:
            log.warning("the cluster has %d cores. Raise --concurrency to use them all.", cores)
        try:
            setup = WorkerSetup(_reopener(document, project, open_file), plan.selection)
            send = partial(task.remote, secrets.token_hex(8), ray.put(setup))
            ray.get(send([]))
        except (ray.exceptions.RayError, TypeError) as error:
            raise UsageError(
                f"a Ray worker cannot build this suite: {_cause(error)}\n"
                "It needs the same bakeoff as this machine, and the suite's libraries. "
                f"It is sent the files under {project}, apart from those that git ignores."
            ) from None

        async def submit(steps: Sequence[Step]) -> Sequence[StepResult]:
            try:
                results: Sequence[StepResult] = await send(steps)
            except Exception as error:
                raise CallError(f"Ray could not finish it: {_cause(error)}") from None
            return results

        # Small enough that every core has a batch in hand and another waiting.
        yield RayExecutor(StepSender(submit, largest=max(1, plan.concurrency // (2 * cores))))


def _cause(error: Exception) -> str:
    """Ray wraps what a worker raised, and adds its traceback."""
    inner = getattr(error, "cause", None) or error
    return describe(inner).strip().partition("\n")[0]


def _reopener(document: Document, project: Path, open_file: Callable[[Path], Document]) -> Reopen:
    if document.file:
        file = document.folder.resolve().relative_to(project) / document.file.path.name
        return partial(open_file, file)
    return partial(_in_current_folder, {**document.data, "cases": ()})


def _in_current_folder(data: dict[str, Any]) -> Document:
    return Document(data, Path.cwd())


@contextmanager
def _connected(address: str, project: Path) -> Iterator[Any]:
    try:
        require_extra("ray", "ray")
    except InvalidError as error:
        raise UsageError(f"--ray: {error}") from None
    _require_reachable(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # Otherwise workers install everything afresh.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    import ray

    if ray.is_initialized():
        raise UsageError("Ray takes a project's files only on connecting. Call ray.shutdown().")
    files = {"working_dir": str(project), "excludes": _NOT_SHIPPED}
    try:
        try:
            ray.init(address, runtime_env=files, logging_level=logging.ERROR)
        except Exception as error:
            raise UsageError(f"cannot join the Ray cluster at {address}: {_cause(error)}") from None
        yield ray
    finally:
        ray.shutdown()


def _require_reachable(address: str) -> None:
    """Ray itself tries a dead address for minutes, and starts a cluster for one like `local`."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or "/" in host:
        raise UsageError(f"--ray takes `auto` or a head node's HOST:PORT, not `{address}`.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, OverflowError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        remedy = "Start a cluster with `ray start --head`."
        raise UsageError(f"cannot reach Ray at {address}: {cause}. {remedy}") from None
