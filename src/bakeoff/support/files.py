"""Writing bakeoff's own files, whole or not at all, and recognising them again."""

import hashlib
import os
import re
import secrets
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from bakeoff.support.errors import StorageError, UsageError

T = TypeVar("T")

FORMATS = {"results": 1, "comparison": 1, "baseline": 2, "recording": 2}

_STAMP = re.compile(rb'\W*"format": ?\d+,\s*"kind": ?"(\w+)"')


def path_from(folder: Path, name: str) -> Path:
    """The path that `name` means in the suite in `folder`. The name may begin with `~`."""
    return folder / os.path.expanduser(name)  # noqa: PTH111  (pathlib's raises for `~nobody`)


def shown(path: Path) -> str:
    """A path for a report or a stored message, which must not give away this machine's folders."""
    relative = Path(os.path.abspath(path))  # noqa: PTH100  (`resolve` would follow links)
    return (
        relative.relative_to(Path.cwd()).as_posix()
        if relative.is_relative_to(Path.cwd())
        else path.name
    )


def place(path: Path) -> str:
    """A checksum of where a file is, which can be stored without giving its folders away."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:16]


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    scratch = path.parent / f".{secrets.token_hex(4)}.tmp"
    try:
        if path.is_dir():
            raise IsADirectoryError(0, "it is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
    except OSError as error:
        remedy = "Choose another place, or free some space."
        if sys.platform == "win32" and isinstance(error, PermissionError) and os.path.isfile(path):
            remedy = "Close it if it is open in another program, or choose another place."
        raise StorageError(f"cannot write {path}: {error.strerror}. {remedy}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def verify_writable(path: Path, kind: str, inputs: Collection[str] = ()) -> None:
    """Raise unless a file of `kind` can be written at `path`.

    A mistyped name must not replace one of a suite's `inputs`, or a file of another kind.
    """
    with _scratch_beside(path) as scratch:
        scratch.touch()
        if not path.exists():
            return
        if sys.platform == "win32":
            _replace(path, path)  # This changes nothing, and fails if another program has it open.
        with path.open("rb") as file:
            found = _STAMP.match(file.read(200))
    if found and found[1].decode() != kind:
        raise UsageError(
            f"{path} is a {found[1].decode()} file. Write elsewhere, or delete it first."
        )
    if path.name in inputs and not found:
        raise UsageError(f"{path} is one of the suite's own files. Write elsewhere.")


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it has been written whole."""
    with _scratch_beside(path) as scratch:
        with scratch.open("wb") as file:
            yield file
        _replace(scratch, path)


def _replace(source: Path, destination: Path) -> None:
    """Windows cannot replace an open file, and a virus scanner opens each new one for a moment."""
    move = Path.rename if source == destination else Path.replace
    for pause in (0.05, 0.15, 0.3, 0.5, 1) if sys.platform == "win32" else ():
        with suppress(PermissionError):
            move(source, destination)
            return
        time.sleep(pause)
    move(source, destination)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes from changing a file between this one's reading and writing it."""
    from filelock import FileLock

    # The lock is not beside the file, where it would be left behind in the user's repository.
    name = place(path)
    with FileLock(Path(tempfile.gettempdir(), f"bakeoff-{name}.lock"), mode=0o666):
        yield


class _Stamp(msgspec.Struct):
    """The two keys with which each of bakeoff's JSON files begins."""

    format: int
    kind: str


def stamp(kind: str) -> dict[str, int | str]:
    """How each of bakeoff's JSON files begins."""
    return {"format": FORMATS[kind], "kind": kind}


def read_bytes(path: Path) -> bytes:
    """A file's contents, without the byte order mark that some editors add."""
    try:
        return path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}.") from None


def kind_of(data: bytes, path: Path, *wanted: str) -> str:
    """Which of the `wanted` kinds of file this is, or an error that says what is wrong with it."""
    expected = f"a bakeoff {' or '.join(wanted)} file"
    try:
        found = msgspec.json.decode(data, type=_Stamp)
    except msgspec.ValidationError:
        raise UsageError(f"{path}: not {expected}.") from None
    except (ValueError, RecursionError) as error:
        cause = "it has merge conflict marks" if has_conflicts(data) else error
        raise UsageError(f"{path}: not {expected}, or a damaged one: {cause}.") from None
    if found.kind not in wanted:
        raise UsageError(f"{path}: a {found.kind} file, where {expected} is needed.")
    if found.format > (newest := FORMATS[found.kind]):
        cause = f"has format {found.format}, and this bakeoff reads up to {newest}"
        raise UsageError(f"{path}: {cause}. Upgrade bakeoff.")
    return found.kind


def has_conflicts(data: bytes) -> bool:
    """Whether a merge has left its conflict marks in a file."""
    return b"\n<<<<<<< " in data


def conflict_sides(data: bytes) -> tuple[bytes, bytes]:
    """A file that has conflict marks, as it would be with each of the two sides chosen."""
    ours, theirs = [], []
    mark = b">"
    for line in data.splitlines(keepends=True):
        if line.startswith((b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")):
            mark = line[:1]
            continue
        if mark in b"><":
            ours.append(line)
        if mark in b">=":
            theirs.append(line)
    return b"".join(ours), b"".join(theirs)


def decode(data: bytes | msgspec.Raw, kind: type[T], place: object) -> T:
    """Decode JSON as `kind`, or raise an error that says the file at `place` is damaged."""
    try:
        return msgspec.json.decode(data, type=kind)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{place}: damaged: {error}. Restore it, or write it again.") from None
