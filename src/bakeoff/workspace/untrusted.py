"""Runs code that a model wrote, with no network and with limits on time and memory."""

import asyncio
import os
import sys
from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

from bakeoff.core.outcome import CallError
from bakeoff.core.tree import Tree
from bakeoff.support import limits
from bakeoff.support.errors import InvalidError
from bakeoff.support.threads import in_thread
from bakeoff.usercode.process import Exit, last_words
from bakeoff.workspace import sandbox
from bakeoff.workspace.running import run_in
from bakeoff.workspace.scratch import new_scratch, write_tree

_LARGEST_FILE = 256 * limits.MB

# The shell reads only this fixed script; the command reaches it as arguments. The limit is on data
# (-d) and not on addresses (-v), of which Node, Go and Java reserve far more than they use. All
# output goes through one pipe, which keeps it in order.
_WITH_LIMITS = 'ulimit -d "$1"; ulimit -f "$2"; ulimit -c 0; shift 2; exec "$@" >&2'
_SHELL_NAME = "bakeoff-limits"

_processors: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def run_untrusted(
    arguments: Sequence[str], tree: Tree, *, timeout: float, memory_mb: int, is_sandboxed: bool
) -> Exit:
    """Run a command in a new folder that holds `tree`. `memory_mb` applies to each process.

    Only as many run at once as there are processors, so that right code does not time out merely
    because other attempts are busy.
    """
    command = list(arguments)
    if sys.platform != "win32":
        sizes = str(memory_mb * 1024), str(_LARGEST_FILE // 512)
        command = ["/bin/sh", "-c", _WITH_LIMITS, _SHELL_NAME, *sizes, *command]
    async with _free_processor(), new_scratch() as scratch:
        await in_thread(partial(write_tree, tree, scratch.workspace))
        if is_sandboxed:
            try:
                command = sandbox.confined(
                    command, scratch, sandbox.program_paths(arguments[0]), has_network=False
                )
            except InvalidError as error:
                raise CallError(str(error)) from None
        environment = scratch.environment(has_network=False)
        ended = await run_in(
            scratch,
            command,
            env=environment,
            timeout=timeout,
            readable=None,
            keeps_only_the_end=True,  # A loop that prints then simply times out.
        )
    if ended.code and ended.stderr.startswith((f"{sandbox.PROGRAM}: ", f"{_SHELL_NAME}: ")):
        raise CallError(f"cannot start {arguments[0]}: {last_words(ended.stderr)}")
    return ended


def _free_processor() -> asyncio.Semaphore:
    loop = asyncio.get_running_loop()
    if loop not in _processors:
        usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        _processors[loop] = asyncio.Semaphore(usable or 1)
    return _processors[loop]
