"""xlsx. Every cell becomes text, so that a sheet and its CSV export give the same cases."""

import re
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any

from bakeoff.suite.casefiles.row import CaseFile, Row, Rows
from bakeoff.suite.casefiles.table import HEADER_WITHIN, Header, find_header, rows_under
from bakeoff.support.errors import InvalidError, Problem, suggest

_NOTES = re.compile(r"read.?me|notes?|instructions?|about|info|cover|legend|help", re.IGNORECASE)


def read(source: CaseFile) -> Rows:
    """Find the sheet and the header, and yield the rows under it."""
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
    sheet, header = _choose_sheet(sheets, source)
    rows = islice(_rows(sheet), header.row, None)
    headings = next(rows)
    yield from _report_formulas(sheet, headings, source)
    yield from rows_under(headings, rows, source, "Give every filled column a heading.")


def _choose_sheet(sheets: list[Any], source: CaseFile) -> tuple[Any, Header]:
    """Return the sheet whose header fits the suite best. A sheet of notes loses to a table."""
    headers = {sheet.name: _header(sheet, source) for sheet in sheets}

    def fit(sheet: Any) -> tuple[int, bool, bool]:
        header = headers[sheet.name]
        has_rows = sheet.end[0] > header.row
        is_notes = bool(_NOTES.fullmatch(sheet.name.strip()))
        return header.known_columns, has_rows and not is_notes, sheet.width > 1

    best = max(map(fit, sheets))
    fitting = [sheet for sheet in sheets if fit(sheet) == best]
    if len(fitting) > 1:
        choices = " and ".join(f"`{sheet.name}`" for sheet in fitting)
        raise InvalidError(
            f"sheets {choices} could each hold the cases. "
            f"Choose one by `sheet`: {{file: {source.file.path.name}, sheet: NAME}}."
        )
    return fitting[0], headers[fitting[0].name]


def _report_formulas(sheet: Any, headings: Row, source: CaseFile) -> Iterator[Problem]:
    """A formula with no value is an error in a column that the suite names, and else a warning."""
    from xml.etree.ElementTree import ParseError
    from zipfile import BadZipFile

    from bakeoff.suite.casefiles.excel_formulas import uncalculated_cells

    by_column = dict(enumerate(headings.fields, sheet.start[1]))
    try:
        for cell in uncalculated_cells(source.file.path, sheet.name):
            if cell.row > headings.line and (heading := by_column.get(cell.column, "").strip()):
                message = (
                    f"the formula in {cell} (`{heading}`) has no stored value, and reads as empty. "
                    "Open the workbook in a spreadsheet program and save it."
                )
                is_read = source.columns.count_in([heading])
                yield Problem(
                    message, source.file.name, cell.row, "error" if is_read else "warning"
                )
    except (BadZipFile, KeyError, ParseError):
        # calamine is more forgiving, and has read the cells already.
        yield Problem("its formulas could not be verified.", source.file.name, None, "warning")


def _header(sheet: Any, source: CaseFile) -> Header:
    return find_header([row.fields for row in islice(_rows(sheet), HEADER_WITHIN)], source.columns)


def _rows(sheet: Any) -> Iterator[Row]:
    for line, cells in enumerate(sheet.iter_rows(), 1):
        yield Row(line, [_text(cell) for cell in cells])


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # Excel keeps 15 digits, and shows 7.0 as 7.
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)
