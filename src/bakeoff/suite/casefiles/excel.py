"""xlsx. Every cell becomes text, so that a sheet and its CSV export give the same cases."""

from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any

from bakeoff.suite.casefiles.row import CaseFile, Row, Rows
from bakeoff.suite.casefiles.table import HEADER_WITHIN, Header, find_header, rows_under
from bakeoff.support.errors import InvalidError, suggest


def read(source: CaseFile) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(source.file.path) as book:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if source.sheet is not None:
                if source.sheet not in book.sheet_names:
                    raise InvalidError(
                        f"no such sheet. {suggest(source.sheet, book.sheet_names)}", "sheet"
                    )
                names = [source.sheet]
            sheets = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
    except (CalamineError, OSError) as error:
        raise source.file.error(
            None, f"cannot be read ({error}). Save it again as .xlsx or CSV."
        ) from None
    if not sheets:
        return
    headers = [_header(sheet, source) for sheet in sheets]
    most = max(header.known_columns for header in headers)
    fitting = [(s, h) for s, h in zip(sheets, headers, strict=True) if h.known_columns == most]
    if len(fitting) > 1:
        choices = " and ".join(f"`{sheet.name}`" for sheet, _ in fitting)
        raise InvalidError(
            f"sheets {choices} could each hold the cases. "
            f"Choose: {{file: {source.file.path.name}, sheet: NAME}}."
        )
    [(sheet, header)] = fitting
    rows = islice(_rows(sheet), header.row, None)
    yield from rows_under(next(rows), rows, source, "Give every filled column a heading.")


def _header(sheet: Any, source: CaseFile) -> Header:
    return find_header([row.fields for row in islice(_rows(sheet), HEADER_WITHIN)], source.columns)


def _rows(sheet: Any) -> Iterator[Row]:
    for line, cells in enumerate(sheet.iter_rows(), 1):
        yield Row(line, [_text(cell) for cell in cells])


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # all the digits that Excel keeps; 7.0 is 7
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)
