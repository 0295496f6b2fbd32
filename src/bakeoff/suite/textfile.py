"""Reading a user's text file, with errors that name the line."""

import codecs
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bakeoff.support import limits
from bakeoff.support.errors import InvalidError, Problem, SuiteError, suggest


class UserFile(NamedTuple):
    path: Path
    encoding: str = "utf-8"

    @property
    def name(self) -> str:
        """As the user would type it from where they stand."""
        try:
            return os.path.relpath(self.path)
        except ValueError:  # on another drive
            return str(self.path)

    def error(self, line: int | None, message: str) -> SuiteError:
        return SuiteError(Problem(message, self.name, line))

    def pieces(self, size: int) -> Iterator[str]:
        """Its lines with their ends, without a BOM. A line longer than `size` comes in pieces."""
        finished_lines = 0
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                piece = file.readline(size).removeprefix("\ufeff")
                if "\0" in piece[:200]:
                    raise self.error(
                        1, f"this is not {self.encoding.upper()} text. {_ENCODING_REMEDY}"
                    )
                while piece:
                    yield piece
                    finished_lines += piece[-1] in "\r\n"
                    piece = file.readline(size)
        except UnicodeDecodeError as error:
            line = finished_lines + 1 + error.object.count(b"\n", 0, error.start)
            cause = f"byte {error.object[error.start]:#04x} is not valid {self.encoding.upper()}"
            raise self.error(line, f"{cause}. {_ENCODING_REMEDY}") from None
        except (OSError, UnicodeError) as error:
            raise self.error(
                None, f"cannot be read: {getattr(error, 'strerror', error)}."
            ) from None

    def lines(self) -> Iterator[str]:
        for number, line in enumerate(self.pieces(limits.TEXT_SIZE + 1), 1):
            if len(line) > limits.TEXT_SIZE:
                raise self.error(number, f"{limits.too_large('this line')}.")
            yield line

    def text(self, limit: int = limits.TEXT_SIZE) -> str:
        if self.path.is_file() and self.path.stat().st_size > limit:
            raise self.error(None, f"{limits.too_large('the file', limit)}.")
        return "".join(self.lines())


_ENCODING_REMEDY = "Save the file as UTF-8 or, for cases, set `encoding:` to the one it uses."


def find_file(folder: Path, name: str, encoding: str = "utf-8") -> UserFile:
    """A file that a suite names."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InvalidError(f"unknown encoding `{encoding}`. Try cp1252 or utf-16.") from None
    path = folder / os.path.expanduser(name)  # noqa: PTH111  (pathlib's raises for `~nobody`)
    if not os.path.isfile(path):
        beside = (
            [each.name for each in path.parent.glob(f"*{path.suffix}")]
            if os.path.isdir(path.parent)
            else []
        )
        remedy = suggest(path.name, sorted(beside)) if beside else ""
        remedy = (
            remedy
            if remedy.startswith("Did")
            else f"It was looked for in {UserFile(folder).name}{os.sep}"
        )
        raise InvalidError(f"there is no file `{name}`. {remedy}")
    return UserFile(path, codecs.lookup(encoding).name)
