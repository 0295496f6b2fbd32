"""Asks git about the repository that a suite is in. A run never depends on there being one."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from bakeoff.support.errors import UsageError

_TIMEOUT_SECONDS = 10
_DIRTINESS_SECONDS = 0.3

# CI services check out a bare commit, and name its branch in one of these.
_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "CI_COMMIT_REF_NAME")


class Checkout(NamedTuple):
    """What is checked out in a repository, as seen from one of its folders."""

    commit: str
    branch: str | None
    prefix: str
    """The folder's path from the repository's root, such as `evals/`. It is empty at the root."""


def find_checkout(folder: Path) -> Checkout | None:
    """What is checked out at `folder`, or `None` without git, a repository or a first commit."""
    folder = folder.resolve()
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return None
    output = _ask(folder, "rev-parse", "--show-prefix", "HEAD", "--abbrev-ref", "HEAD")
    if output is None:
        return None
    prefix, commit, branch = output.decode(errors="replace").rsplit("\n", 3)[:3]
    if branch == "HEAD":
        return Checkout(commit, next(filter(None, map(os.getenv, _BRANCH_VARIABLES)), None), prefix)
    return Checkout(commit, branch, prefix)


class DirtinessCheck:
    """Finds out in the background whether tracked files have uncommitted changes.

    Git has to look at every file for that, which can take seconds in a large repository. So the
    check goes on beside the run, and is given up if it would keep the user waiting.
    """

    def __init__(self, folder: Path) -> None:
        self._deadline = time.monotonic() + _DIRTINESS_SECONDS
        self._process: subprocess.Popen[bytes] | None = None
        with suppress(OSError):
            self._process = subprocess.Popen(
                ["git", "--no-optional-locks", "status", "--porcelain", "--untracked-files=no"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )

    def result(self) -> bool | None:
        """Whether there are such changes, or `None` if git has not said so in time."""
        if self._process is None:
            return None
        try:
            changes, _ = self._process.communicate(
                timeout=max(self._deadline - time.monotonic(), 0.02)
            )
        except subprocess.TimeoutExpired:
            return None
        return bool(changes) if self._process.returncode == 0 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._process:
            with self._process:
                self._process.kill()


def file_since(path: Path, reference: str) -> bytes | None:
    """A file as it was where this branch left `reference`, or `None` if it was not there yet.

    In a shallow clone that point may be unknown, and the file is then read at `reference` itself.
    """
    folder = path.absolute().parent
    found = _ask(folder, "rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}")
    if found is None:
        raise UsageError(
            f"git knows no branch or commit `{reference}` where {path} is. Fetch it first."
        )
    commit = found.decode().strip()
    if fork := _ask(folder, "merge-base", commit, "HEAD"):
        commit = fork.decode().strip()
    return _ask(folder, "cat-file", "blob", f"{commit}:./{path.name}")


def _ask(folder: Path, *arguments: str) -> bytes | None:
    """What git prints, or `None` if it fails or is not installed."""
    try:
        return subprocess.run(
            ["git", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        ).stdout
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
