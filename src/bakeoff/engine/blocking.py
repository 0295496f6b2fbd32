"""Waits for a coroutine from ordinary code."""

import asyncio
import atexit
import contextvars
import gc
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakSet

T = TypeVar("T")

_GRACE_SECONDS = 1

_own_loops: WeakSet[asyncio.AbstractEventLoop] = WeakSet()
_idle_loops: list[asyncio.AbstractEventLoop] = []


def run_blocking(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run `work` on an event loop in another thread, and wait for its result.

    That works inside a notebook, whose loop is already running, and it leaves this thread free to
    answer Ctrl-C even while a user's `async def` hogs the loop.

    The next call gets the same loop, because an app's module-level clients keep connections that
    work only on the loop that opened them.
    """
    finished: Future[T] = Future()
    started: Future[asyncio.Task[Any] | None] = Future()

    async def main() -> T:
        started.set_result(asyncio.current_task())
        return await work()

    def serve() -> None:
        try:
            finished.set_result(_run_on_lasting_loop(main()))
        except BaseException as error:
            finished.set_exception(error)

    threading.Thread(
        target=contextvars.copy_context().run, args=[serve], name="bakeoff-loop", daemon=True
    ).start()
    try:
        while not finished.done():
            wait([finished], timeout=0.2)  # On Windows, an endless wait does not notice Ctrl-C.
    except BaseException:
        with suppress(RuntimeError, TimeoutError):  # The loop has just closed, or never opened.
            if task := started.result(_GRACE_SECONDS):
                task.get_loop().call_soon_threadsafe(task.cancel)
        wait([finished], timeout=_GRACE_SECONDS)
        raise
    return finished.result()


def is_on_own_loop() -> bool:
    """Whether the running loop is one of `run_blocking`'s, and not that of a caller of `arun`."""
    return asyncio.get_running_loop() in _own_loops


def _run_on_lasting_loop(main: Coroutine[Any, Any, T]) -> T:
    try:
        loop = _idle_loops.pop()
    except IndexError:
        loop = asyncio.new_event_loop()
        _own_loops.add(loop)
    _collect_dropped_clients(loop)
    asyncio.set_event_loop(loop)
    try:
        return loop.run_until_complete(main)
    finally:
        loop.run_until_complete(_cancel_other_tasks())
        asyncio.set_event_loop(None)
        _idle_loops.append(loop)


def _collect_dropped_clients(loop: asyncio.AbstractEventLoop) -> None:
    """Collect the clients of earlier runs that nothing refers to, while the loop is not running.

    If one of openai's is collected during a run, its socket is closed at once, and its transport
    a moment later. By then a new connection may have the same file number. The loop stops reading
    that one, and its attempt hangs.
    """
    if any(not each.is_closing() for each in getattr(loop, "_transports", {}).values()):
        gc.collect()


async def _cancel_other_tasks() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
    await asyncio.sleep(0)  # Transports that were closed release their sockets one step later.


@atexit.register
def _close_idle_loops() -> None:
    while _idle_loops:
        _idle_loops.pop().close()


if hasattr(os, "register_at_fork"):
    # A forked child must not use a loop whose selector it shares with its parent.
    os.register_at_fork(after_in_child=_idle_loops.clear)
