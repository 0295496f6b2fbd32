"""Finds the program that a `command` check runs, and tells when it could not start."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from bakeoff.support.errors import InvalidError
from bakeoff.usercode.process import Exit, last_words

_VERSION_MANAGERS = ("pyenv", "asdf", "mise", "nodenv", "rbenv", "goenv", "jenv")
_MANAGER_SECONDS = 60
_START_FAILURE = re.compile(
    "Fatal Python error|No module named|Failed to spawn|No interpreter found"
)


def behind_shim(program: str) -> str:
    """Return the real program if `program` is a version manager's shim, or else `program`.

    A shim needs its manager, the user's home and the project's `.python-version` or the like. A
    model's code sees none of those, so the manager is asked here instead.
    """
    found = shutil.which(program)
    if found is None or Path(found).parent.name != "shims":
        return program
    return _ask_manager(Path(found), Path.cwd()) or program


@cache
def _ask_manager(shim: Path, folder: Path) -> str | None:
    root = shim.parent.parent
    for name in _VERSION_MANAGERS:
        manager = shutil.which(name, path=root / "bin")
        if manager is None and name in root.name:
            manager = shutil.which(name)
        if manager is None:
            continue
        remedy = "Give the program's full path."
        try:
            done = subprocess.run(
                [manager, "which", shim.name],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_MANAGER_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InvalidError(f"cannot ask {name} for `{shim.name}`: {error}. {remedy}") from None
        if done.returncode:
            raise InvalidError(f"{name} has no `{shim.name}`: {last_words(done.stderr)} {remedy}")
        return done.stdout.strip()
    return None


def may_not_have_started(ended: Exit) -> bool:
    """Whether a failure reads like a broken installation. A model's code can cause one too."""
    if ended.timed_out or not ended.code or not ended.stderr.strip():
        return False
    return ended.code in (126, 127) or bool(_START_FAILURE.search(ended.stderr))
