"""The event loop on which captured apps run.

An app may make a blocking model call inside `async def`. On the run's own loop that would stop the
gateway which has to answer it. The loop lasts as long as the process, since an app's module-level
clients stay tied to it.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_starting = threading.Lock()
_loops_by_process: dict[int, asyncio.AbstractEventLoop] = {}


def on_app_loop(work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    """Run `work` there, with the caller's context variables. Cancelling the result cancels it."""
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _app_loop()))


def _app_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        # A forked process inherits the loop, but not the thread that runs it.
        if (process := os.getpid()) not in _loops_by_process:
            _loops_by_process[process] = loop = asyncio.new_event_loop()
            threading.Thread(target=_serve, args=[loop], name="bakeoff-apps", daemon=True).start()
        return _loops_by_process[process]


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while not loop.is_closed():
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            continue  # An app's background task raised it, and the other attempts must go on.
