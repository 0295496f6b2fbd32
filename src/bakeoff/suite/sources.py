"""The `cases` key of a suite: files, inline cases, or both."""

import math
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from bakeoff.core.case import Case
from bakeoff.suite.casefiles import read_rows
from bakeoff.suite.casefiles.row import CaseFile, Columns, Place
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.textfile import UserFile, find_matching_files
from bakeoff.support.errors import InvalidError, KeyPath, Problem
from bakeoff.support.validation import Name, conform
from bakeoff.support.wording import quote


class FileEntry(Struct, frozen=True):
    file: Name
    encoding: Name = "utf-8"
    sheet: str | None = None


class RawCase(NamedTuple):
    place: Place
    fields: dict[str, Any]
    is_inline: bool
    """Written in the suite itself, and so trusted like it."""


def read_sources(cases: Any, columns: Columns, findings: ProblemCollector) -> Iterator[RawCase]:
    is_list = isinstance(cases, list | tuple)
    for number, entry in enumerate(cases if is_list else [cases]):
        path: KeyPath = ("cases", number) if is_list else ("cases",)
        with findings.at(*path):
            if isinstance(entry, str | os.PathLike):
                yield from _read_files(FileEntry(os.fspath(entry)), columns, findings)
            elif isinstance(entry, Mapping) and (not is_list or _names_a_file(entry)):
                yield from _read_files(conform(entry, FileEntry), columns, findings)
            elif isinstance(entry, Mapping | Case):
                origin = findings.document.origin_of(path)
                place = Place(origin.file, origin.line or number)
                yield RawCase(place, columns.respell(_fields(entry)), is_inline=True)
            else:
                raise InvalidError(f"must be a file or a case (`key: value`), not {quote(entry)}.")


def _names_a_file(entry: Mapping[str, Any]) -> bool:
    return "file" in entry and entry.keys() <= set(FileEntry.__struct_fields__)


def _fields(entry: Mapping[str, Any] | Case) -> Mapping[str, Any]:
    if isinstance(entry, Mapping):  # NaN is how pandas gives an empty cell
        return {
            key: None if isinstance(value, float) and math.isnan(value) else value
            for key, value in entry.items()
        }
    reserved = {
        name: getattr(entry, name) for name in ("id", "tags", "checks", "pass_score", "arms")
    }
    return {**entry.values, **{k: v for k, v in reserved.items() if v not in (None, "", ())}}


def _unwrapped(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """`{"cases": [...]}` is a list of cases, not one case."""
    inner = fields.get("cases")
    is_wrapper = isinstance(inner, list) and inner and all(isinstance(each, dict) for each in inner)
    return list(fields["cases"]) if is_wrapper else [fields]


def _read_files(
    entry: FileEntry, columns: Columns, findings: ProblemCollector
) -> Iterator[RawCase]:
    for file in find_matching_files(findings.document.folder, entry.file, entry.encoding):
        yield from _read_file(file, entry, columns, findings)


def _read_file(
    file: UserFile, entry: FileEntry, columns: Columns, findings: ProblemCollector
) -> Iterator[RawCase]:
    findings.files_read.append(file.path)
    name, is_empty = file.name, True
    for row in read_rows(CaseFile(file, columns, entry.sheet)):
        is_empty = False
        if isinstance(row, Problem):
            findings.add_problem(row, kind=name)
        elif isinstance(row.fields, dict):
            for fields in _unwrapped(row.fields):
                yield RawCase(Place(name, row.line), columns.respell(fields), is_inline=False)
        else:
            message = f"a case is a mapping of names to values, not {quote(row.fields)}."
            findings.add_problem(Problem(message, name, row.line), kind=name)
    if is_empty:
        raise file.error(None, "holds no cases. Add at least one.")
