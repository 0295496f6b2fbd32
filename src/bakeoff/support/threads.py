"""Runs blocking work off the event loop, on threads that never hold up an exit.

The standard executor joins its threads when Python ends, so one stuck function would make
Ctrl-C hang, and its fixed size would let a few slow calls stall the rest.
"""

import asyncio
import contextvars
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 5
_jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
_idle_threads = threading.Semaphore(0)


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    future: Future[T] = Future()
    context = contextvars.copy_context()
    if not _idle_threads.acquire(blocking=False):
        threading.Thread(target=_serve, name="bakeoff-worker", daemon=True).start()
    _jobs.put((future, lambda: context.run(work)))
    return asyncio.wrap_future(future)


def _serve() -> None:
    while True:
        try:
            future, work = _jobs.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            if _idle_threads.acquire(blocking=False):
                return
            continue  # A job is on its way to this thread.
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except StopIteration as error:  # An asyncio future cannot carry this one.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)
        _idle_threads.release()


def _forget_threads() -> None:
    """A forked child has none of its parent's threads, so a job left to one would never start."""
    global _jobs, _idle_threads
    _jobs, _idle_threads = queue.SimpleQueue(), threading.Semaphore(0)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
