"""Streams the records of a log, however the file packs them."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from bakeoff.suite.casefiles import parquet, read_rows
from bakeoff.suite.casefiles.row import CaseFile, Columns, Row
from bakeoff.suite.casefiles.structured import JsonWindow
from bakeoff.suite.textfile import UserFile
from bakeoff.support.errors import Problem

TABLES = (".csv", ".tsv", ".parquet")

# The keys under which an API's reply or an OTLP document lists its records.
_LISTS = ("data", "runs", "resourceSpans", "resourceLogs", "batches")
_TABLE_COLUMNS = Columns(["id", "input", "output", "inputs", "outputs"])
_LONGEST_FIRST_LINE = 4 * 2**20
_LENIENT = json.JSONDecoder(strict=False)


def read_log_records(file: UserFile) -> Iterator[Row]:
    """Yield each record with its line. One that cannot be decoded has the value `None`."""
    if file.suffix == ".parquet":
        yield from (Row(*each) for each in enumerate(parquet.read_records(file), 1))
    elif file.suffix in TABLES:
        for row in read_rows(CaseFile(file, _TABLE_COLUMNS)):
            yield Row(row.line or 0, None) if isinstance(row, Problem) else row
    elif _has_a_record_a_line(file):
        yield from _read_lines(file)
    else:
        yield from _read_documents(JsonWindow(file, _LENIENT), file)


def _has_a_record_a_line(file: UserFile) -> bool:
    """Go by the content, since a collector writes JSON lines to a file called `traces.json`."""
    lines = (line for line in file.pieces(_LONGEST_FIRST_LINE) if line.strip())
    # A log that was cut to its last megabytes starts in the middle of a line.
    looked_at = 1 if file.suffix == ".json" else 2
    return any(
        line.startswith("{") and isinstance(_decoded(line), dict)
        for line in islice(lines, looked_at)
    )


def _decoded(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError):
        pass
    try:  # The slower decoder also takes NaN and half a surrogate pair, as Python writes them.
        return _LENIENT.decode(line.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None


def _read_lines(file: UserFile) -> Iterator[Row]:
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace():
            yield from _unpacked(number, _decoded(line))


def _unpacked(line: int, value: Any) -> Iterator[Row]:
    """Yield the records that `value` lists or, if it lists none, `value` itself."""
    lists = (value.get(key) for key in _LISTS) if isinstance(value, dict) else ()
    for record in next((found for found in lists if isinstance(found, list)), [value]):
        yield Row(line, record)


def _read_documents(window: JsonWindow, file: UserFile) -> Iterator[Row]:
    """Read JSON values that may be larger than memory, by going through their lists of records."""
    while next_character := window.peek():
        if next_character == "[":
            yield from _read_list(window, file)
        elif next_character == "{":
            yield from _read_object(window, file)
        else:
            raise file.error(window.line, "not JSON. A log is JSON, JSON lines, CSV or Parquet.")


def _read_list(window: JsonWindow, file: UserFile) -> Iterator[Row]:
    window.take("[")
    while _has_more(window, "]", file):
        yield from _unpacked(window.line, window.decode())


def _read_object(window: JsonWindow, file: UserFile) -> Iterator[Row]:
    line, record, has_list = window.line, {}, False
    window.take("{")
    while _has_more(window, "}", file):
        key = str(window.decode())
        window.take(":")
        if key in _LISTS and window.peek() == "[":
            has_list = True
            yield from _read_list(window, file)
        else:
            record[key] = window.decode()
    if not has_list:
        yield Row(line, record)


def _has_more(window: JsonWindow, closer: str, file: UserFile) -> bool:
    window.take(",")
    if not window.peek():
        raise file.error(window.line, "not valid JSON: it is cut short. Export it again.")
    return not window.take(closer)
