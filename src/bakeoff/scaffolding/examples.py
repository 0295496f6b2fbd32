"""The examples that come with bakeoff."""

import stat
from pathlib import Path

from bakeoff.scaffolding.new_files import SUITE_FILE, write_suite
from bakeoff.support.errors import UsageError, suggest

_PACKAGE = Path(__file__).parent.parent
_LEFT_BY_USE = {"__pycache__", ".bakeoff", ".env", ".pytest_cache"}


def examples() -> dict[str, Path]:
    """Return each example's folder: inside the package in a wheel, and at the top of a clone."""
    bundled = _PACKAGE / "examples"
    home = bundled if bundled.is_dir() else _PACKAGE.parent.parent / "examples"
    return {suite.parent.name: suite.parent for suite in sorted(home.glob(f"*/{SUITE_FILE}"))}


def write_example(name: str, folder: Path) -> list[Path]:
    """Copy an example into `folder`, and return the files written."""
    if (source := examples().get(name)) is None:
        raise UsageError(f"there is no example `{name}`. {suggest(name, examples())}")
    found = {
        path.relative_to(source).as_posix(): path
        for path in sorted(source.rglob("*"))
        if path.is_file() and _LEFT_BY_USE.isdisjoint(path.relative_to(source).parts)
    }
    written = write_suite(folder, {file: path.read_bytes() for file, path in found.items()})
    for file, path in found.items():
        if path.stat().st_mode & stat.S_IXUSR:
            (folder / file).chmod((folder / file).stat().st_mode | 0o111)
    return written
