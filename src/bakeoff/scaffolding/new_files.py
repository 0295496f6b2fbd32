"""Writes a suite and its files into a folder, and replaces nothing."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from bakeoff.scaffolding.schema import MODELINE, SCHEMA_FILE, schema_text
from bakeoff.support import files
from bakeoff.support.errors import UsageError

SUITE_FILE = "bakeoff.yaml"


def refuse_taken(folder: Path, names: Iterable[str]) -> None:
    if taken := [str(folder / name) for name in names if os.path.lexists(folder / name)]:
        raise UsageError(
            f"{', '.join(taken)} {'are' if taken[1:] else 'is'} there already, and nothing was "
            "written. Name another folder: `bakeoff init FOLDER`."
        )


def write_suite(folder: Path, contents: Mapping[str, bytes]) -> list[Path]:
    """With the schema beside it, wired in for editors."""
    refuse_taken(folder, contents)
    contents = {**contents, SUITE_FILE: MODELINE.encode() + contents[SUITE_FILE]}
    if not os.path.lexists(folder / SCHEMA_FILE):
        contents[SCHEMA_FILE] = schema_text().encode()
    for name, content in contents.items():
        with files.writing(folder / name) as file:
            file.write(content)
    return [folder / name for name in contents]
