"""CSV, TSV and Excel's tab-separated `.txt`. Every cell is text, exactly as written."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from bakeoff.suite.casefiles.row import CaseFile, Row, Rows
from bakeoff.suite.casefiles.table import HEADER_WITHIN, filled, find_header, rows_under
from bakeoff.support import limits
from bakeoff.support.errors import Problem

# The likeliest separator comes first.
_SEPARATORS = {".csv": ",;\t|", ".tsv": "\t,;|", ".txt": "\t,;|"}


def read(source: CaseFile) -> Rows:
    """Find the separator and the header, and yield the rows under it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_SIZE))
    lines = source.file.lines()
    top = list(islice(lines, HEADER_WITHIN))
    if not top:
        return
    separators = _SEPARATORS[source.file.suffix]
    if declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', top[0], re.IGNORECASE):
        separators, top[0] = declared[1], "\n"
    separator, start = _find_layout(top, separators, source)
    # `id, text` means that the spaces in `1, hello` are layout too.
    is_spaced = (
        separator != "\t" and top[start].count(separator) == top[start].count(f"{separator} ") > 0
    )
    body = _split(chain(top[start:], lines), start, separator, is_spaced, source)
    if isinstance(header := next(body, None), Row):
        yield from rows_under(
            header, body, source, "Put quotes around text that holds the separator."
        )


def _find_layout(top: list[str], separators: str, source: CaseFile) -> tuple[str, int]:
    """Return the separator and the header's line, choosing those that make most sense."""
    layouts = []
    for rank, separator in enumerate(separators):
        grid = [_cells(line, separator) for line in top]
        known, start = find_header(grid, source.columns)
        is_unknown_table = not known and filled(grid[start]) > 1
        merit = (known, is_unknown_table, -start, -rank)
        layouts.append((merit, separator, start))
    _, separator, start = max(layouts)
    return separator, start


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


def _split(
    lines: Iterable[str], skipped: int, separator: str, is_spaced: bool, source: CaseFile
) -> Iterator[Row | Problem]:
    tabbed = _TabbedLines(lines) if separator == "\t" else None
    reader = csv.reader(
        tabbed or lines, delimiter=separator, skipinitialspace=is_spaced, strict=True
    )
    line = skipped + 1
    try:
        for cells in reader:
            if tabbed and (doubt := tabbed.end_row(cells)):
                yield Problem(doubt, source.file.name, line, "warning")
            # A line break in a cell is the same text whichever system saved the file.
            yield Row(line, [cell.replace("\r\n", "\n") for cell in cells])
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        message = "a quote in this row is never closed, or has text after it. "
        message += 'Inside quotes, write `"` as `""`.'
        if "limit" in str(error):
            message = f"{limits.too_large('a field')}. Is a quote left open?"
        raise source.file.error(line, message) from None


class _TabbedLines:
    """The lines of a tab-separated file, made fit for `csv.reader`.

    Spreadsheets put quotes around a cell, but in the TSV of databases and scripts a quote is
    ordinary text. Read the first way, such a quote would swallow the rows up to the next one. So a
    line that is a whole row only when its quotes are text gets them escaped.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._read_ahead: deque[str] = deque()
        self._width = 0
        self._starts_row = True
        self._doubt: str | None = None

    def __iter__(self) -> Iterator[str]:
        while line := (self._read_ahead.popleft() if self._read_ahead else next(self._lines, "")):
            if self._starts_row and '"' in line and self._has_quotes_as_text(line):
                cells = line.rstrip("\r\n").replace('"', '""').split("\t")
                line = "\t".join(f'"{cell}"' for cell in cells)
            self._starts_row = False
            yield line

    def end_row(self, cells: list[str]) -> str | None:
        """Note that the reader has finished a row. Return a warning if it could be misread."""
        self._width = self._width or len(cells)
        doubt, self._doubt, self._starts_row = self._doubt, None, True
        return doubt

    def _has_quotes_as_text(self, line: str) -> bool:
        if not self._is_whole_row(line):
            return False
        try:
            return len(next(csv.reader([line], delimiter="\t", strict=True))) != self._width
        except csv.Error as error:
            if "end of data" not in str(error):  # Text follows the closing quote.
                return True
        following = self._next_filled_line()
        if following and self._width == 1:
            self._doubt = "a quote here makes one case of several lines. If it is text, use CSV."
            return False
        if following and not self._is_whole_row(following):
            return False
        self._doubt = "a quote here is read as text, since it does not close within its row."
        return True

    def _is_whole_row(self, line: str) -> bool:
        return line.count("\t") + 1 == self._width

    def _next_filled_line(self) -> str:
        if not self._read_ahead:
            for line in self._lines:
                self._read_ahead.append(line)
                if line.strip():
                    break
        return next((line for line in self._read_ahead if line.strip()), "")
