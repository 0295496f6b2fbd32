"""A report's content, apart from how it is drawn. The terminal, Markdown and HTML draw these."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

Tone = Literal["plain", "good", "bad", "warning", "quiet", "code"]

MOST_ROWS = 20
"""The most rows that a table shows, unless the reader asks for all."""


class Line(NamedTuple):
    """A sentence or a table's cell. It is always drawn as text, never read as markup."""

    text: str
    tone: Tone = "plain"
    indent: int = 0
    share: float | None = None
    """In a table: from 0 to 1, for a page that can shade the cell."""
    case: str | None = None
    """The id of the case that it is about, for a page that can link to it."""
    arm: str | None = None
    """With `case`, the arm whose reply it is about."""
    cases: Mapping[str, str] | None = None
    """A filter of the page's Cases view that lists its cases, such as `{"tag": "vip"}`."""


class Table(NamedTuple):
    """A table whose first column names each row. The rest are figures, unless listed in `wordy`."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Line]]
    wordy: Sequence[int] = ()
    optional: Sequence[int] = ()
    """Columns that a narrow terminal may drop, the least needed first."""


class Section(NamedTuple):
    """Lines and tables under one title. A section with no parts is not drawn."""

    title: str
    parts: Sequence[Line | Table]


def and_more(left: int, noun: str, how: str) -> list[Line]:
    """A line that says how many items were left out and how to see them, if any were."""
    noun = noun.removesuffix("s") if left == 1 else noun
    return [Line(f"... and {left:,} more {noun} ({how}).", "quiet")] if left > 0 else []
