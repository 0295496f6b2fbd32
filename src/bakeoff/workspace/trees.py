"""Making, combining and fingerprinting trees of files."""

import hashlib
import os
import posixpath
import stat
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PurePosixPath

from bakeoff.core.tree import File, Tree
from bakeoff.support.errors import InvalidError
from bakeoff.support.files import path_from
from bakeoff.support.jsondata import digest
from bakeoff.support.wording import quote

FOLDER = File(is_folder=True)

ALWAYS_IGNORED = ("__pycache__", ".DS_Store", ".bakeoff")
"""These names differ from one clone to the next."""


def inner_path(path: str) -> str:
    """Normalise a relative path. Raises `InvalidError` if it would leave the workspace."""
    plain = posixpath.normpath(path.strip().replace("\\", "/"))
    names_a_drive = sys.platform == "win32" and ":" in plain
    if plain.partition("/")[0] in ("", ".", "..", "~") or "\0" in plain or names_a_drive:
        raise InvalidError(f"{quote(path)} is not a path inside the workspace, like `src/app.py`.")
    return plain


def is_ignored(path: str, patterns: Collection[str]) -> bool:
    """A pattern matches a name at any depth, or a whole path."""
    names = path, path.rpartition("/")[2]
    return any(fnmatchcase(name, each.rstrip("/")) for each in patterns for name in names)


def walk(
    root: Path, skip: Callable[[str], bool], under: str = ""
) -> Iterator[tuple[str, os.stat_result]]:
    """Yield files, folders and links, without following a link. Sockets and pipes are skipped."""
    with os.scandir(root / under) as listing:
        entries = [(under + each.name, each.stat(follow_symlinks=False)) for each in listing]
    for path, status in sorted(entries):
        kind = stat.S_IFMT(status.st_mode)
        if kind in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK) and not skip(path):
            yield path, status
            if kind == stat.S_IFDIR:
                yield from walk(root, skip, f"{path}/")


def stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_folder(suite: Path, name: str, ignore: Collection[str] = ()) -> Tree:
    """Read a folder that a suite names, without the suite itself, which holds the answers."""
    if "\0" in name or not os.path.isdir(folder := path_from(suite, name)):
        raise InvalidError(
            f"there is no folder {quote(name)}. Paths start from the suite's folder."
        )
    folder, suite = folder.resolve(), suite.resolve()
    if folder == suite:
        remedy = "Put the suite in a folder of its own, such as evals/, and name `..` from there."
        raise InvalidError(
            f"{quote(name)} is the suite's folder, which agents may not see. {remedy}"
        )
    private = {suite, *(each / ".env" for each in suite.parents)}
    private |= {each / ".git" for each in suite.parents}  # Git's history holds the suite too.
    if (folder / ".git").is_file():  # In a worktree, a commit would reach the real repository.
        private.add(folder / ".git")
    hidden = {each.relative_to(folder).as_posix() for each in private if folder in each.parents}
    patterns = [*ALWAYS_IGNORED, *ignore]
    try:
        found = walk(folder, lambda path: path in hidden or is_ignored(path, patterns))
        return {path: _reference(folder, path, status) for path, status in found}
    except OSError as error:
        raise InvalidError(f"cannot read {error.filename}: {error.strerror}.") from None


def _reference(folder: Path, path: str, status: os.stat_result) -> File:
    place = folder / path
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    if stat.S_ISLNK(status.st_mode):
        if not (target := Path(os.path.realpath(place))).is_relative_to(folder):
            remedy = "Replace it with a copy, or list it under `ignore`."
            raise InvalidError(f"the link {path} leads out of {folder.name}/. {remedy}")
        return File(link=os.path.relpath(target, place.parent))
    return File(
        source=str(place),
        source_stamp=stamp(status),
        source_sha256=_sha256(place, stamp(status)),
        is_executable=bool(status.st_mode & stat.S_IXUSR),
    )


@lru_cache(maxsize=2**16)  # Arms share fixtures.
def _sha256(path: Path, stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_texts(texts: Mapping[str, str]) -> Tree:
    """Make a tree from texts by path. A text that begins with `#!` is executable."""
    files = {
        inner_path(path): File(text, is_executable=text.startswith("#!"))
        for path, text in texts.items()
    }
    folders = _folders_above(files)
    if clash := min(folders.keys() & files.keys(), default=None):
        raise InvalidError(f"{quote(clash)} cannot be both a file and a folder.")
    return {**folders, **files}


def moved(tree: Tree, folder: str) -> Tree:
    """Return the same files, moved into `folder`."""
    files = {f"{folder}/{path}": file for path, file in tree.items()}
    return {**_folders_above([folder]), folder: FOLDER, **files}


def inside(tree: Tree, folder: str) -> Tree:
    """Return the files in `folder`, by their paths from there."""
    start = f"{folder}/"
    return {path[len(start) :]: file for path, file in tree.items() if path.startswith(start)}


def _folders_above(paths: Collection[str]) -> Tree:
    return {str(folder): FOLDER for path in paths for folder in PurePosixPath(path).parents[:-1]}


def layered(*trees: Tree) -> Tree:
    """Merge trees. Where they have the same path, the later one wins."""
    whole: dict[str, File] = {}
    for tree in trees:
        buried = tuple(
            f"{path}/"
            for path, file in tree.items()
            if not file.is_folder and whole.get(path) == FOLDER
        )
        if buried:
            whole = {path: file for path, file in whole.items() if not path.startswith(buried)}
        whole |= tree
    return whole


def content(file: File) -> bytes:
    if file.source:
        return Path(file.source).read_bytes()
    return file.data or (file.text or "").encode(errors="replace")


def checksum(file: File) -> str:
    return file.source_sha256 or hashlib.sha256(content(file)).hexdigest()


def fingerprints(tree: Tree) -> dict[str, str]:
    """Fingerprint each top-level name. Empty folders do not count, since git does not keep them."""
    groups: dict[str, list[object]] = {}
    for path, file in sorted(tree.items()):
        if not file.is_folder:
            facts = path, checksum(file), file.link, file.is_executable
            groups.setdefault(path.partition("/")[0], []).append(facts)
    return {name: f"sha256:{digest(group)[:16]}" for name, group in groups.items()}
