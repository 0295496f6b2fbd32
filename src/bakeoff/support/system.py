"""Paths, programs and command lines, where Windows differs from the other systems."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

# PATHEXT lists more, such as `.js`, but only a shell can start those.
_PROGRAM_SUFFIXES = (".com", ".exe", ".bat", ".cmd")


def relative_path(path: str | Path, start: str | Path = ".") -> Path:
    """Return `path` as seen from the folder `start`, or absolute if it is on another drive.

    Use `.as_posix()` on a result that is stored, so that the file reads alike on every system.
    """
    try:
        return Path(os.path.relpath(path, start))
    except ValueError:
        return Path(path).absolute()


def command_line(words: Iterable[str]) -> str:
    """Join words into a command that the user can paste into this system's shell."""
    if sys.platform == "win32":
        return " ".join(map(_double_quoted, words))
    return shlex.join(words)


def _double_quoted(word: str) -> str:
    """Quote a word with double quotes, which cmd.exe, PowerShell and Git Bash all read."""
    if re.fullmatch(r"[\w./:+-]+", word):
        return word
    # Backslashes are doubled only where a quote follows them, the closing one included.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def find_program(name: str, folder: Path) -> str | None:
    """Find a program by its path from `folder` or, if `name` is a bare name, on PATH.

    On Windows the extension may be left out: `./app` finds `app.cmd`.
    """
    is_path = Path(name).name != name
    if sys.platform != "win32":
        return shutil.which(str(folder / name) if is_path else name)
    # `shutil.which` would take any file for a program, and before Python 3.12 it adds no extension
    # to a path.
    names = [name + suffix for suffix in _PROGRAM_SUFFIXES]
    if name.lower().endswith(_PROGRAM_SUFFIXES):
        names = [name]
    places = [folder] if is_path else [folder, *map(Path, os.get_exec_path())]
    files = (place.absolute() / each for place in places for each in names)
    return next((str(file) for file in files if os.path.isfile(file)), None)


def missing_program_remedy() -> str:
    """What to tell a user whose program `find_program` did not find."""
    if sys.platform == "win32":
        return (
            "Check the path, and that it is an .exe, .cmd or .bat file. A script needs its "
            "interpreter, as in [python, app.py], and cmd.exe's own commands, such as `echo`, "
            "are not programs."
        )
    return "Check the path, and that it is executable (`chmod +x`)."


def is_batch_file(program: str) -> bool:
    """Whether the system runs `program` through cmd.exe, which reads its arguments as code."""
    return sys.platform == "win32" and program.lower().endswith((".bat", ".cmd"))
