"""Writes a suite and its files into a folder, and replaces nothing."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from bakeoff.scaffolding.schema import MODELINE, SCHEMA_FILE, schema_text
from bakeoff.support import files
from bakeoff.support.errors import UsageError

SUITE_FILE = "bakeoff.yaml"


def refuse_taken(folder: Path, names: Iterable[str]) -> None:
    """Raise `UsageError` if `folder` has any of these files already."""
    if taken := [str(folder / name) for name in names if os.path.lexists(folder / name)]:
        verb = "is" if len(taken) == 1 else "are"
        raise UsageError(
            f"{', '.join(taken)} {verb} there already, and nothing was "
            "written. Name another folder: `bakeoff init FOLDER`."
        )


def write_suite(folder: Path, contents: Mapping[str, bytes]) -> list[Path]:
    """Write the files, with a schema for editors beside the suite, and return their paths."""
    refuse_taken(folder, contents)
    contents = {**contents, SUITE_FILE: MODELINE.encode() + contents[SUITE_FILE]}
    if not os.path.lexists(folder / SCHEMA_FILE):
        contents[SCHEMA_FILE] = schema_text().encode()
    for name, content in contents.items():
        with files.writing(folder / name) as file:
            file.write(content)
    return [folder / name for name in contents]
