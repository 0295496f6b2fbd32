"""Draws sections as Markdown that fits a pull request comment."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.support.wording import printable

# GitHub takes 65,536 characters in a comment.
_MOST_CHARACTERS = 60_000

# Markup, and what GitHub would turn into a mention, a reference, an emoji, a link or a formula.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<!\w)_|_(?!\w)|^[-+=#]|(?:(?<=^\d)|(?<=^\d\d))[.)](?!\d)")
_TRIGGER = re.compile(r"(?<!\w)@(?=\w)|#(?=\d)|:(?=[\w+-]+:|//)|(?<=www)\.")


class DiffLine(Line):
    """A unified diff, whose lines Markdown can colour."""


def render(title: str, sections: Iterable[Section], reports: int = 1) -> str:
    """A report as Markdown. `reports` is how many are to share one comment."""
    text = f"## {_literal(title)}\n"
    for section in sections:
        for line in _section(section) if section.parts else ():
            if len(text) + len(line) > _MOST_CHARACTERS / reports:
                return (
                    text + "\n_Cut here to fit a pull request. The JSON results hold everything._\n"
                )
            text += line + "\n"
    return text


def _literal(cell: str | Line) -> str:
    text = printable(cell if isinstance(cell, str) else cell.text).strip()
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = _TRIGGER.sub(r"\g<0>&#8203;", _MARKUP.sub(r"\\\g<0>", text))
    return text.replace("\n", "<br>")


def _section(section: Section) -> Iterator[str]:
    if section.title:
        yield f"\n### {_literal(section.title)}"
    in_list = False
    for part in section.parts:
        is_item = isinstance(part, Line) and part.indent > 0
        if not (is_item and in_list):
            yield ""
        in_list = is_item
        if isinstance(part, Table):
            yield _row(part.header)
            yield _row([]) + "".join(
                " --- |" if n == 0 or n in part.wordy else " ---: |"
                for n in range(len(part.header))
            )
            yield from map(_row, part.rows)
        elif isinstance(part, DiffLine):
            yield _code_block(part.text, "diff")
        elif part.tone == "code":
            yield "\n" + _code_block(part.text)
        elif is_item:
            yield f"{'  ' * (part.indent - 1)}- {_literal(part)}"
        else:
            yield f"**{_literal(part)}**" if part.tone in ("good", "bad") else _literal(part)


def _code_block(text: str, language: str = "") -> str:
    fence = fence_for(text)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def fence_for(text: str) -> str:
    """A fence that is longer than any run of backticks in the text, which then cannot close it."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])


def _row(cells: Sequence[str | Line]) -> str:
    return "|" + "".join(f" {_literal(cell)} |" for cell in cells)
