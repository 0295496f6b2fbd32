"""Draws sections in a terminal or a log."""

import io
from collections.abc import Iterable, Iterator
from typing import IO

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.support.wording import printable, without_ci_commands

_STYLES = {
    "plain": "",
    "good": "green",
    "bad": "red",
    "warning": "yellow",
    "quiet": "dim",
    "code": "bold",
}
_GAP = 2
_NARROWEST_NAMES = 20


def show(sections: Iterable[Section], file: IO[str] | None = None) -> None:
    """Print the sections, fitted to the terminal's width, to `file` or standard output."""
    console = Console(file=file, highlight=False, force_jupyter=False)
    lines: list[Text] = []
    for section in sections:
        if section.parts:
            if lines:
                lines.append(Text())
            lines += map(_defused, _section(section, console))
    console.print(Text("\n").join(lines), soft_wrap=True)


def as_plain_text(sections: Iterable[Section]) -> str:
    """The sections as `show` draws them, without colours."""
    show(sections, buffer := io.StringIO())
    return Text.from_ansi(buffer.getvalue()).plain


def _defused(line: Text) -> Text:
    """Check a finished line, since wrapping can move `::error::` to the start of one."""
    safe = without_ci_commands(line.plain)
    return line if safe == line.plain else Text(safe)


def _section(section: Section, console: Console) -> Iterator[Text]:
    if section.title:
        yield from _wrapped(_text(section.title, "bold"), 0, console)
    for part in section.parts:
        if isinstance(part, Table):
            yield from _table(part, console.width)
        elif part.tone == "code":  # The user will copy this, so it is never wrapped.
            yield Text("  " * part.indent) + _text(part)
        else:
            yield from _wrapped(_text(part), 2 * part.indent, console)


def _text(cell: str | Line, style: str = "") -> Text:
    text, style = (cell, style) if isinstance(cell, str) else (cell.text, _STYLES[cell.tone])
    return Text(printable(text).replace("\n", " ").replace("\t", " "), style)


def _wrapped(text: Text, indent: int, console: Console) -> Iterator[Text]:
    for line in text.wrap(console, max(console.width - indent, 20)):
        line.rstrip()
        yield Text(" " * indent) + line


def _table(table: Table, width: int) -> Iterator[Text]:
    """Draw a table. Columns that do not fit continue below, beside a copy of the first column."""
    grid = [[_text(cell, "underline") for cell in table.header]]
    grid += [[_text(cell) for cell in row] for row in table.rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*grid, strict=True)]
    shown = list(range(1, len(widths)))

    def room() -> int:
        """The width that the other columns leave for the first."""
        return width - sum(widths[column] + _GAP for column in shown)

    for column in table.optional:
        if room() < widths[0]:
            shown.remove(column)
    # Folding long names is better than splitting the table.
    widths[0] = min(
        widths[0], room() if room() >= _NARROWEST_NAMES else max(width // 2, _NARROWEST_NAMES)
    )
    groups = [[0]]
    for column in shown:
        widths[column] = min(widths[column], max(width - widths[0] - _GAP, 14))
        if (
            len(groups[-1]) > 1
            and sum(widths[each] + _GAP for each in groups[-1]) + widths[column] > width
        ):
            groups.append([0])
        groups[-1].append(column)
    for group in groups:
        if group is not groups[0]:
            yield Text()
        for row in grid:
            yield from _row([(row[n], widths[n], n == 0 or n in table.wordy) for n in group])


def _row(cells: list[tuple[Text, int, bool]]) -> Iterator[Text]:
    """Draw a row from each cell's text, width and whether it is aligned left. Long cells fold."""
    folded = [
        chop_cells(cell.plain, width) if cell.cell_len > width else [cell.plain]
        for cell, width, _ in cells
    ]
    for depth in range(max(map(len, folded))):
        line = Text()
        for pieces, (cell, width, is_left) in zip(folded, cells, strict=True):
            piece = pieces[depth] if depth < len(pieces) else ""
            padding = " " * (width - cell_len(piece))
            line.append("" if is_left else padding).append(piece, cell.style)
            line.append((padding if is_left else "") + " " * _GAP)
        line.rstrip()
        yield line
