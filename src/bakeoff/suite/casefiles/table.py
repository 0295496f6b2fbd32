"""From a grid of cells to rows: finding the header, and holding each row to it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bakeoff.suite.casefiles.row import CaseFile, Columns, Row, Rows
from bakeoff.support.errors import Problem
from bakeoff.support.names import loosely
from bakeoff.support.wording import counted, quote

HEADER_WITHIN = 30
"""How many rows may stand above the header."""

_TOTAL = re.compile(r"\s*(grand |sub)?totals?:?\s*", re.IGNORECASE)

Cells = Sequence[str]


class Header(NamedTuple):
    """Where a table's header is, and how many of the suite's names it holds."""

    known_columns: int
    row: int


def filled(cells: Cells) -> int:
    """Count the cells that are not blank."""
    return sum(1 for cell in cells if cell.strip())


def find_header(top: Sequence[Cells], columns: Columns) -> Header:
    """Find the row that names most of what the suite reads. A title may stand above it."""
    best, widest_above = Header(0, -1), 0
    for number, cells in enumerate(top):
        known = columns.count_in(cells)
        # One familiar word under rows as wide as its own is a value, not a header.
        is_plausible = known > 1 or widest_above <= max(1, filled(cells) - 1)
        # Nor does a row replace a header that is as wide as itself.
        is_wider = best.row < 0 or filled(cells) > filled(top[best.row])
        if known > best.known_columns and is_plausible and is_wider:
            best = Header(known, number)
        widest_above = max(widest_above, filled(cells))
    if best.known_columns:
        return best
    enough = min(2, widest_above) or 1
    first = next((n for n, cells in enumerate(top) if filled(cells) >= enough), 0)
    widths = [_width(cells) for cells in top]
    for number in range(first + 1, len(top)):
        if widths[number] > widths[first]:
            # One row of several cells above a wider table is part of its title. Two would be a
            # table of their own, and a lone wide row is a mistake to report.
            is_table = _is_set_apart(top, number) and widths[number + 1] > widths[first]
            is_title = sum(filled(cells) > 1 for cells in top[:number]) == 1
            return Header(0, number if is_table and is_title else first)
    return Header(0, first)


def _is_set_apart(top: Sequence[Cells], number: int) -> bool:
    """Say whether a row, which is not the first, has an empty row above and a filled one below."""
    # After a line that ends inside quotes, an empty line may be part of that cell's text.
    if any(cell.endswith(("\n", "\r")) for cells in top[:number] for cell in cells):
        return False
    return number < len(top) - 1 and not filled(top[number - 1]) and filled(top[number + 1]) > 0


def _width(cells: Cells) -> int:
    """Count the cells up to the last one that is not blank."""
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def rows_under(header: Row, body: Iterable[Row | Problem], source: CaseFile, remedy: str) -> Rows:
    """Yield each row's cells by their headings. `remedy` is for a row that is too long."""
    names = [cell.strip() for cell in header.fields[: _width(header.fields)]]
    doubt = ""
    if not source.columns.count_in(names):
        doubt = (
            f" Line {header.line}, {quote(', '.join(names), 40)}, was taken as the header. "
            "If it is a title, remove it."
        )
    seen: set[str] = set()
    for name in filter(None, names):
        if loosely(name) in seen:
            raise source.file.error(header.line, f"two columns are called `{name}`. Rename one.")
        seen.add(loosely(name))
    for row in body:
        if isinstance(row, Problem):
            yield row
            continue
        line, cells = row.line, row.fields
        if not "".join(cells).strip() or (cells == header.fields and len(names) > 1):
            continue
        if len(cells) < len(names) or "".join(cells[len(names) :]).strip():
            yield Problem(_wrong_width(cells, len(names), remedy) + doubt, source.file.name, line)
        elif _TOTAL.fullmatch(cells[0]) and filled(cells) < len(names):
            yield Problem(
                "this row looks like a total, and is skipped.", source.file.name, line, "warning"
            )
        else:
            # A column without a name is a margin, or the index that pandas writes.
            fields = {name: cell for name, cell in zip(names, cells, strict=False) if name}
            yield Row(line, fields, doubt)


def _wrong_width(cells: Cells, width: int, remedy: str) -> str:
    if len(cells) < width:
        count, remedy = len(cells), "Give it a field, even an empty one, for each column."
    else:
        count = _width(cells)
    return f"this row has {counted(count, 'field')} and the header has {width}. {remedy}"
