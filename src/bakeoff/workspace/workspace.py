"""What a check sees of the files that an agent left."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from bakeoff.core.tree import File, Tree, WorkspaceState
from bakeoff.support.threads import in_thread
from bakeoff.usercode.process import COMMAND_SECONDS, Exit
from bakeoff.workspace import trees
from bakeoff.workspace.running import run_in
from bakeoff.workspace.scratch import Scratch, new_scratch, write_tree

_MOST_LINKS = 40


def final_tree(state: WorkspaceState) -> Tree:
    return {path: file for path, file in {**state.start, **state.changes}.items() if file}


def find(tree: Tree, path: str) -> str | None:
    """Follow `path` through any links. Gives `None` if it leads nowhere, or out of the tree."""
    found: list[str] = []
    left, links = path.split("/"), 0
    while left:
        name = left.pop(0)
        if name == ".." and found:
            found.pop()
        elif name not in (".", ""):
            if (file := tree.get("/".join([*found, name]))) is None:
                return None
            if file.link is None:
                found.append(name)
            elif file.link.startswith("/") or (links := links + 1) > _MOST_LINKS:
                return None
            else:
                left = file.link.split("/") + left
    return "/".join(found) or None


def text_at(tree: Tree, path: str) -> str | None:
    found = find(tree, trees.inner_path(path))
    if found is None or tree[found].is_folder:
        return None
    return trees.content(tree[found]).decode("utf-8-sig", "replace")


class Workspace:
    """The files as an agent left them, for a check function that takes `workspace`.

    Each check has a copy of its own, which is written to disk only when it is needed.

        def tests_pass(workspace: Workspace) -> bool:
            return "app.py" in workspace.changed and workspace.run(["pytest", "-q"]).code == 0
    """

    def __init__(self, state: WorkspaceState, tree: Tree, scratch: Scratch) -> None:
        self._state, self._tree, self._scratch = state, tree, scratch
        self._is_written, self._writing = False, threading.Lock()
        self._loop, self._loop_thread = asyncio.get_running_loop(), threading.current_thread()

    @property
    def changed(self) -> list[str]:
        """The files that the agent added, edited or deleted."""
        return changed_files(self._state)

    @property
    def path(self) -> Path:
        """The copy's folder, which is removed when the check returns."""
        with self._writing:
            if not self._is_written:
                write_tree(self._tree, self._scratch.workspace)
                self._is_written = True
        return self._scratch.workspace

    def read(self, path: str) -> str | None:
        """Return the file's text, or `None` if there is no such file inside the workspace."""
        if not self._is_written:
            return text_at(self._tree, path)
        place = Path(os.path.realpath(self.path / trees.inner_path(path)))
        if not (place.is_relative_to(self.path) and place.is_file()):
            return None
        return place.read_bytes().decode("utf-8-sig", "replace")

    def run(self, arguments: Sequence[str], *, timeout: float = COMMAND_SECONDS) -> Exit:
        """Run a command there, with no shell and no keys, in the arm's sandbox if it has one."""
        if threading.current_thread() is self._loop_thread:
            raise RuntimeError("in an async function, use `await workspace.arun(...)`")
        running = self.arun(arguments, timeout=timeout)
        return asyncio.run_coroutine_threadsafe(running, self._loop).result()

    async def arun(self, arguments: Sequence[str], *, timeout: float = COMMAND_SECONDS) -> Exit:
        """Do the same as `run`, from an async function."""
        if isinstance(arguments, str) or not arguments:
            raise TypeError('a command is a list of arguments, such as ["pytest", "-q"]')
        await in_thread(lambda: self.path)
        return await run_in(
            self._scratch,
            list(map(os.fspath, arguments)),
            env=self._scratch.environment(),
            timeout=timeout,
            readable=self._state.sandbox,
        )


def changed_files(state: WorkspaceState) -> list[str]:
    """List the changed paths, without folders and without git's own records."""
    return sorted(
        path
        for path, after in state.changes.items()
        if (is_file(state.start.get(path)) or is_file(after)) and ".git" not in path.split("/")
    )


def is_file(entry: File | None) -> bool:
    """Whether there is something at a path, and it is no folder."""
    return entry is not None and not entry.is_folder


@asynccontextmanager
async def opened(state: WorkspaceState, over: Tree | None = None) -> AsyncIterator[Workspace]:
    async with new_scratch() as scratch:
        yield Workspace(state, trees.layered(final_tree(state), over or {}), scratch)
