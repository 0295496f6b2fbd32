"""Finds the formulas in a workbook that have no stored value.

A library such as openpyxl writes a formula without calculating it. calamine reads such a cell as
empty and cannot tell it from an empty one, so this looks at the sheet's XML.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

_FORMULA = re.compile(rb"<(?:\w+:)?f[ />]")
_CHUNK_BYTES = 2**20


class CellAddress(NamedTuple):
    """A cell of a sheet, such as `C2`."""

    letters: str
    row: int

    @property
    def column(self) -> int:
        """The number of its column, from 0 for `A`."""
        number = 0
        for letter in self.letters:
            number = number * 26 + ord(letter) - ord("A") + 1
        return number - 1

    def __str__(self) -> str:
        return f"{self.letters}{self.row}"


def uncalculated_cells(path: Path, sheet: str) -> Iterator[CellAddress]:
    """Yield each cell of `sheet` that has a formula and no value."""
    with ZipFile(path) as archive:
        part = _part_of(sheet, archive)
        if part is None or not _has_formulas(part, archive):
            return
        with archive.open(part) as xml:
            for _, element in ElementTree.iterparse(xml):
                if element.tag.endswith("}row"):
                    yield from _uncalculated_in(element)
                    element.clear()


def _uncalculated_in(row: ElementTree.Element) -> Iterator[CellAddress]:
    for cell in row:
        value = cell.findtext("{*}v")
        # A formula whose result is the empty text has the type `str` and an empty value.
        has_value = value or (value == "" and cell.get("t") == "str")
        if cell.find("{*}f") is None or has_value or cell.find("{*}is") is not None:
            continue
        if address := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", "")):
            yield CellAddress(address[1], int(address[2]))


def _part_of(sheet: str, archive: ZipFile) -> str | None:
    """Return the name of the file inside the workbook that holds `sheet`."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        for attribute, link in entry.items():
            if entry.get("name") == sheet and attribute.endswith("}id"):
                target = targets[link]
                return target[1:] if target.startswith("/") else f"xl/{target}"
    return None


def _has_formulas(part: str, archive: ZipFile) -> bool:
    """Search the bytes, which is many times quicker than parsing a sheet that has none."""
    with archive.open(part) as xml:
        end_of_last = b""
        while chunk := xml.read(_CHUNK_BYTES):
            if _FORMULA.search(end_of_last + chunk):
                return True
            end_of_last = chunk[-20:]
    return False
