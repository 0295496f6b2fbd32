"""Reading a user's text file, with errors that name the line."""

import codecs
import glob
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.support import limits
from bakeoff.support.errors import InvalidError, Problem, SuiteError, did_you_mean
from bakeoff.support.files import path_from
from bakeoff.support.system import relative_path
from bakeoff.support.validation import FromFile, conform

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class UserFile(NamedTuple):
    """A text file of the user's. Every failure to read it is a `SuiteError` that names it."""

    path: Path
    encoding: str = "utf-8"

    @property
    def name(self) -> str:
        """The path as the user would type it from where they stand."""
        return str(relative_path(self.path))

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def suffix(self) -> str:
        """The extension that tells the format, in lower case: `.csv` for `cases.CSV.gz`."""
        return (self.path.with_suffix("") if self.is_compressed else self.path).suffix.lower()

    @contextmanager
    def _open(self) -> Iterator[io.TextIOWrapper]:
        open_bytes: Callable[[Path, str], Any] = open
        if self.is_compressed:
            import gzip

            open_bytes = gzip.open
        with open_bytes(self.path, "rb") as file:
            # Windows PowerShell's `>` and Excel's "Unicode Text" write UTF-16, and mark it so.
            is_marked = self.encoding == "utf-8" and file.peek(2).startswith(_UTF16_MARKS)
            with io.TextIOWrapper(
                file, "utf-16" if is_marked else self.encoding, newline=""
            ) as text:
                yield text

    def error(self, line: int | None, message: str) -> SuiteError:
        return SuiteError(Problem(message, self.name, line))

    def pieces(self, size: int) -> Iterator[str]:
        """Yield the lines with their ends and no BOM. One longer than `size` comes in pieces."""
        finished_lines = 0
        try:
            with self._open() as file:
                piece = file.readline(size).removeprefix("\ufeff")
                if "\0" in piece[:200]:
                    cause = f"this is not {self.encoding.upper()} text"
                    raise self.error(1, f"{cause}. {_encoding_remedy('utf-16-le')}")
                while piece:
                    yield piece
                    finished_lines += piece[-1] in "\r\n"
                    piece = file.readline(size)
        except UnicodeDecodeError as error:
            line = finished_lines + 1 + error.object.count(b"\n", 0, error.start)
            cause = f"byte {error.object[error.start]:#04x} is not valid {file.encoding.upper()}"
            # Excel on Windows saves CSV as cp1252 in western Europe and the Americas.
            usual = "cp1252" if self.encoding == "utf-8" else "utf-8"
            raise self.error(line, f"{cause}. {_encoding_remedy(usual)}") from None
        except (OSError, UnicodeError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise self.error(None, f"cannot be read: {cause}.") from None

    def lines(self) -> Iterator[str]:
        for number, line in enumerate(self.pieces(limits.TEXT_SIZE + 1), 1):
            if len(line) > limits.TEXT_SIZE:
                raise self.error(number, f"{limits.too_large('this line')}.")
            yield line

    def text(self, limit: int = limits.TEXT_SIZE) -> str:
        if self.path.is_file() and self.path.stat().st_size > limit:
            raise self.error(None, f"{limits.too_large('the file', limit)}.")
        lines, size = [], 0
        for line in self.lines():  # The size of a compressed file says nothing.
            size += len(line)
            if size > limit:
                raise self.error(None, f"{limits.too_large('the file', limit)}.")
            lines.append(line)
        return "".join(lines)

    def prose(self) -> str:
        """Read a prompt or a rubric, with the same line ends whichever system saved it."""
        if not (text := self.text()).strip():
            raise self.error(None, "the file is empty.")
        # The last line end is the editor's, not the author's.
        return text.replace("\r\n", "\n").rstrip("\n")


def _encoding_remedy(usual: str) -> str:
    return (
        f"Save the file as UTF-8 or, for cases, name the encoding that it uses, often {usual}: "
        f"run `bakeoff init --encoding {usual}`, or set `encoding:` in a suite."
    )


def find_file(folder: Path, name: str, encoding: str = "utf-8") -> UserFile:
    """Find a file that a suite names, or raise `InvalidError` with the nearest name that exists."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InvalidError(f"unknown encoding `{encoding}`. Try cp1252 or utf-16.") from None
    path = path_from(folder, name)
    if os.path.isfile(path):
        return UserFile(path, codecs.lookup(encoding).name)
    remedy = f"It was looked for in {UserFile(folder).name}{os.sep}"
    if os.path.isdir(path.parent):
        alike = sorted(each.name for each in path.parent.glob(f"*{glob.escape(path.suffix)}"))
        if guess := did_you_mean(path.name, alike):
            remedy = guess
    raise InvalidError(f"there is no file `{name}`. {remedy}")


def find_matching_files(folder: Path, pattern: str, encoding: str = "utf-8") -> list[UserFile]:
    """Find the files that match a pattern such as `cases/*.csv`, in the order of their names.

    A file whose own name has `*`, `?` or `[` in it is found by that name.
    """
    if not re.search(r"[*?\[]", pattern) or os.path.isfile(path_from(folder, pattern)):
        return [find_file(folder, pattern, encoding)]
    found = glob.glob(os.path.expanduser(pattern), root_dir=folder, recursive=True)  # noqa: PTH111, PTH207
    # Excel keeps a lock file, `~$name.xlsx`, beside a workbook that is open.
    names = sorted(
        Path(name).as_posix()
        for name in found
        if os.path.isfile(folder / name) and not Path(name).name.startswith("~$")
    )
    if not names:
        raise InvalidError(f"no file in {UserFile(folder).name}{os.sep} matches `{pattern}`.")
    return [find_file(folder, name, encoding) for name in names]


def read_text_entry(folder: Path, entry: Any, files_read: list[Path]) -> str:
    """Read a suite's value that is either a text or `{file: NAME}`.

    A file is added to `files_read`, so that no report is written over it.
    """
    text_or_file = conform(entry, str | FromFile)
    if isinstance(text_or_file, str):
        return text_or_file
    file = find_file(folder, text_or_file.file)
    files_read.append(file.path)
    return file.prose()


def file_name_warning(folder: Path, text: Any) -> str | None:
    """Return a warning if a text that is sent to a model is really the name of a file."""
    if not isinstance(text, str) or "\n" in (name := text.strip()):
        return None
    if os.path.isfile(path_from(folder, name)) or re.fullmatch(r"[^\s{]+\.(txt|md|j2)", name):
        return f"this is sent as it stands. To read the file, write {{file: {name}}}."
    return None
