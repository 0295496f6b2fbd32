"""CSV and TSV. Every cell is text, exactly as written."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from bakeoff.suite.casefiles.row import CaseFile, Row, Rows
from bakeoff.suite.casefiles.table import HEADER_WITHIN, filled, find_header, rows_under
from bakeoff.support import limits

_SEPARATORS = {".csv": ",;\t|", ".tsv": "\t,;|"}  # the likeliest first


def read(source: CaseFile) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_SIZE))
    lines = source.file.lines()
    top = list(islice(lines, HEADER_WITHIN))
    if not top:
        return
    separators = _SEPARATORS[source.file.path.suffix.lower()]
    if declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', top[0], re.IGNORECASE):
        separators, top[0] = declared[1], "\n"
    separator, start = _find_layout(top, separators, source)
    # `id, text` means that the spaces in `1, hello` are layout too.
    is_spaced = (
        separator != "\t" and top[start].count(separator) == top[start].count(f"{separator} ") > 0
    )
    body = _split(chain(top[start:], lines), start, separator, is_spaced, source)
    if header := next(body, None):
        yield from rows_under(
            header, body, source, "Put quotes around text that holds the separator."
        )


def _find_layout(top: list[str], separators: str, source: CaseFile) -> tuple[str, int]:
    """The separator and the line under which the header makes most sense."""
    layouts = []
    for rank, separator in enumerate(separators):
        grid = [_cells(line, separator) for line in top]
        known, start = find_header(grid, source.columns)
        width = 0 if known else filled(grid[start]) > 1
        layouts.append((known, width, -start, -rank, separator))
    *_, start, _, separator = max(layouts)
    return separator, -start


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


def _split(
    lines: Iterable[str], skipped: int, separator: str, is_spaced: bool, source: CaseFile
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            # The same text whichever system saved the file.
            yield Row(line, [cell.replace("\r\n", "\n") for cell in cells])
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        message = "a quote in this row is never closed, or has text after it. "
        message += 'Inside quotes, write `"` as `""`.'
        if "limit" in str(error):
            message = f"{limits.too_large('a field')}. Is a quote left open?"
        raise source.file.error(line, message) from None
