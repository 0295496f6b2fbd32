"""Writing bakeoff's own files, whole or not at all, and recognising them again."""

import hashlib
import os
import re
import secrets
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from bakeoff.support.errors import StorageError, UsageError

T = TypeVar("T")

FORMATS = {"results": 1, "comparison": 1, "baseline": 1, "recording": 2}

_STAMP = re.compile(rb'\W*"format": ?\d+,\s*"kind": ?"(\w+)"')


def shown(path: Path) -> str:
    """For a report or a stored message, which must not give away this machine's folders."""
    relative = Path(os.path.abspath(path))  # noqa: PTH100  (`resolve` would follow links)
    return (
        relative.relative_to(Path.cwd()).as_posix()
        if relative.is_relative_to(Path.cwd())
        else path.name
    )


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
        raise StorageError(f"cannot write {path}: {error.strerror}. {remedy}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def verify_writable(path: Path, kind: str, inputs: Collection[str] = ()) -> None:
    """A slip of the hand must not replace one of a suite's `inputs`, or a file of another kind."""
    with _scratch_beside(path) as scratch:
        scratch.touch()
        if not path.exists():
            return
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
    with _scratch_beside(path) as scratch:
        with scratch.open("wb") as file:
            yield file
        scratch.replace(path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes from changing a file between this one's reading and writing it."""
    from filelock import FileLock

    # The lock is not beside the file, where it would be left behind in the user's repository.
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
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
        cause = "it has merge conflict marks" if b"\n<<<<<<< " in data else error
        raise UsageError(f"{path}: not {expected}, or a damaged one: {cause}.") from None
    if found.kind not in wanted:
        raise UsageError(f"{path}: a {found.kind} file, where {expected} is needed.")
    if found.format > (newest := FORMATS[found.kind]):
        cause = f"has format {found.format}, and this bakeoff reads up to {newest}"
        raise UsageError(f"{path}: {cause}. Upgrade bakeoff.")
    return found.kind


def decode(data: bytes | msgspec.Raw, kind: type[T], place: object) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{place}: damaged: {error}. Restore it, or write it again.") from None
