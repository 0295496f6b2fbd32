"""Draws sections in a terminal or a log."""

import io
import shutil
from collections.abc import Iterable, Iterator
from typing import IO

from rich.cells import cell_len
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
GAP = 2
"""The space between a table's columns."""
NARROWEST_NAMES = 20
"""The least width to which the first column of a table is narrowed."""


def show(sections: Iterable[Section], file: IO[str] | None = None) -> None:
    """Print the sections, fitted to the terminal's width, to `file` or standard output."""
    console = _console(file)
    console.print(Text("\n").join(_lines(sections, console)), soft_wrap=True)


def width() -> int:
    """The columns that a report may fill: the terminal's, or 80 in a file or a pipe."""
    return shutil.get_terminal_size().columns or 80


def height(sections: Iterable[Section]) -> int:
    """How many lines `show` would print."""
    return len(_lines(sections, _console(io.StringIO())))


def cells(text: str) -> int:
    """How many columns a text takes when it is drawn."""
    return _text(text).cell_len


def _console(file: IO[str] | None) -> Console:
    return Console(file=file, width=width(), highlight=False, force_jupyter=False)


def _lines(sections: Iterable[Section], console: Console) -> list[Text]:
    lines: list[Text] = []
    for section in sections:
        if section.parts:
            if lines:
                lines.append(Text())
            lines += map(_defused, _section(section, console))
    return lines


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
            yield from _table(part, console)
        elif part.tone == "code":  # The user will copy this, so it is never wrapped.
            yield Text("  " * part.indent) + _text(part)
        else:
            yield from _wrapped(_text(part), 2 * part.indent, console)


def _text(cell: str | Line, style: str = "") -> Text:
    text, style = (cell, style) if isinstance(cell, str) else (cell.text, _STYLES[cell.tone])
    return Text(printable(text).replace("\n", " ").replace("\t", " "), style)


def _wrapped(text: Text, indent: int, console: Console) -> Iterator[Text]:
    """Wrap a line. An indented one is an item of a list, so its later lines hang further in."""
    room = max(console.width - indent, 20)
    if text.cell_len <= room:
        lines, hang = [text], 0
    else:
        hang = 2 if indent else 0
        lines = list(text.wrap(console, room - hang))
    for number, line in enumerate(lines):
        drawn = Text(" " * (indent + hang if number else indent)) + line
        drawn.rstrip()
        yield drawn


def _table(table: Table, console: Console) -> Iterator[Text]:
    """Draw a table. Columns that do not fit continue below, beside a copy of the first column."""
    width = console.width
    grid = [[_text(cell, "underline") for cell in table.header]]
    grid += [[_text(cell) for cell in row] for row in table.rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*grid, strict=True)]
    shown = list(range(1, len(widths)))

    def room() -> int:
        """The width that the other columns leave for the first."""
        return width - sum(widths[column] + GAP for column in shown)

    for column in table.optional:
        if room() < widths[0]:
            shown.remove(column)
    # Folding long names is better than splitting the table.
    widths[0] = min(
        widths[0], room() if room() >= NARROWEST_NAMES else max(width // 2, NARROWEST_NAMES)
    )
    groups = [[0]]
    for column in shown:
        widths[column] = min(widths[column], max(width - widths[0] - GAP, 14))
        if (
            len(groups[-1]) > 1
            and sum(widths[each] + GAP for each in groups[-1]) + widths[column] > width
        ):
            groups.append([0])
        groups[-1].append(column)
    for group in groups:
        if group is not groups[0]:
            yield Text()
        for row in grid:
            columns = [(row[n], widths[n], n == 0 or n in table.wordy) for n in group]
            yield from _row(columns, console)


def _row(cells: list[tuple[Text, int, bool]], console: Console) -> Iterator[Text]:
    """Draw a row from each cell's text, width and whether it is aligned left. Long cells fold."""
    folded = [_folded(cell, width, console) for cell, width, _ in cells]
    for depth in range(max(map(len, folded))):
        line = Text()
        for pieces, (cell, width, is_left) in zip(folded, cells, strict=True):
            piece = pieces[depth] if depth < len(pieces) else ""
            padding = " " * (width - cell_len(piece))
            line.append("" if is_left else padding).append(piece, cell.style)
            line.append((padding if is_left else "") + " " * GAP)
        line.rstrip()
        yield line


def _folded(cell: Text, width: int, console: Console) -> list[str]:
    """A cell's lines. An arm's name breaks between its model and its prompt, if that is enough."""
    if cell.cell_len <= width:
        return [cell.plain]
    model, at, prompt = cell.plain.rpartition("@")
    if at and max(cell_len(model), cell_len(at + prompt)) <= width:
        return [model, at + prompt]
    return [line.plain.rstrip() for line in cell.wrap(console, width)]
