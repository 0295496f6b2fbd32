"""The `cases` key of a suite: files, inline cases, or both."""

import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from bakeoff.core.case import Case
from bakeoff.suite.case_columns import ColumnRules
from bakeoff.suite.casefiles import FORMATS, read_rows
from bakeoff.suite.casefiles.row import CaseFile, Columns, Place, Row
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.textfile import UserFile, find_matching_files
from bakeoff.support.errors import InvalidError, KeyPath, Problem
from bakeoff.support.validation import Name, conform
from bakeoff.support.wording import quote


class FileEntry(Struct, frozen=True):
    """A case file as a suite names it, with how to read it."""

    file: Name
    """A file, or a pattern such as `cases/*.csv`."""
    encoding: Name = "utf-8"
    sheet: str | None = None
    id: Name | None = None
    """The column that names each case."""
    tags: list[Name] | Name = []
    """The columns whose values are the case's tags."""
    where: Name | None = None
    """A condition that picks the rows, such as `queue != 'spam'`."""


class RawCase(Struct, frozen=True):
    """A row or an inline case as it was written, with its reserved fields still among the rest."""

    place: Place
    fields: dict[str, Any]
    is_inline: bool
    """Whether it is written in the suite itself, and so is trusted like the suite."""
    header_doubt: str = ""
    """As in `Row`."""


def read_sources(cases: Any, columns: Columns, findings: ProblemCollector) -> Iterator[RawCase]:
    """Yield every case that `cases` holds or names. What cannot be read goes to `findings`."""
    is_list = isinstance(cases, list | tuple)
    for number, entry in enumerate(cases if is_list else [cases]):
        path: KeyPath = ("cases", number) if is_list else ("cases",)
        with findings.at(*path):
            if isinstance(entry, str | os.PathLike):
                yield from _read_files(FileEntry(os.fspath(entry)), columns, findings)
            elif isinstance(entry, Mapping) and (not is_list or _names_a_file(entry, columns)):
                yield from _read_files(conform(entry, FileEntry), columns, findings)
            elif isinstance(entry, Mapping | Case):
                origin = findings.document.origin_of(path)
                place = Place(origin.file, origin.line or number)
                yield RawCase(place, columns.respell(_fields(entry)), is_inline=True)
            else:
                raise InvalidError(f"must be a file or a case (`key: value`), not {quote(entry)}.")


def _names_a_file(entry: Mapping[str, Any], columns: Columns) -> bool:
    """Tell a case file in a list from an inline case that has a value called `file`."""
    if "file" not in entry or not entry.keys() <= set(FileEntry.__struct_fields__):
        return False
    if entry.keys() == {"file"} or not entry.keys() <= {"file", "id", "tags"}:
        return True
    # `{id: a, file: sales.csv}` could be either. It is a case if the suite reads `file`.
    return "file" not in columns and UserFile(Path(str(entry["file"]))).suffix in FORMATS


def _fields(entry: Mapping[str, Any] | Case) -> Mapping[str, Any]:
    if isinstance(entry, Mapping):  # NaN is how pandas gives an empty cell.
        return {
            key: None if isinstance(value, float) and math.isnan(value) else value
            for key, value in entry.items()
        }
    reserved = {
        name: getattr(entry, name) for name in ("id", "tags", "checks", "pass_score", "arms")
    }
    return {**entry.values, **{k: v for k, v in reserved.items() if v not in (None, "", ())}}


def _read_files(
    entry: FileEntry, columns: Columns, findings: ProblemCollector
) -> Iterator[RawCase]:
    tag_columns = [entry.tags] if isinstance(entry.tags, str) else entry.tags
    is_all_left_out = bool(entry.where)
    for file in find_matching_files(findings.document.folder, entry.file, entry.encoding):
        findings.files_read.append(file.path)
        rules = ColumnRules(entry.id, tag_columns, entry.where)
        source = CaseFile(file, columns.with_names(rules.names), entry.sheet)
        for place, row in _read_file(source, findings):
            try:
                kept = rules.apply(row.fields)
            except InvalidError as error:
                findings.add_problem(place.problem(str(error)), kind=place.file)
                continue
            if kept is not None:
                is_all_left_out = False
                yield RawCase(
                    place, columns.respell(kept), is_inline=False, header_doubt=row.header_doubt
                )
        rules.verify_columns()
    if is_all_left_out and not findings.has_errors:
        raise InvalidError(f"no row of {entry.file} meets this condition.", "where")


def _read_file(source: CaseFile, findings: ProblemCollector) -> Iterator[tuple[Place, Row]]:
    name, is_empty = source.file.name, True
    for row in read_rows(source):
        is_empty = False
        if isinstance(row, Problem):
            findings.add_problem(row, kind=(name, row.severity))
        elif isinstance(row.fields, dict):
            for fields in _unwrapped(row.fields):
                yield Place(name, row.line), Row(row.line, fields, row.header_doubt)
        else:
            message = f"a case is a mapping of names to values, not {quote(row.fields)}."
            findings.add_problem(Problem(message, name, row.line), kind=name)
    if is_empty:
        raise source.file.error(None, "holds no cases. Add at least one.")


def _unwrapped(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """`{"cases": [...]}` is a list of cases, not one case."""
    inner = fields.get("cases")
    is_wrapper = isinstance(inner, list) and inner and all(isinstance(each, dict) for each in inner)
    return list(fields["cases"]) if is_wrapper else [fields]
