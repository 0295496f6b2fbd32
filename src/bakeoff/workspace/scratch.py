"""A workspace on disk, with a home and a temporary folder beside it."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path, PurePosixPath

from bakeoff.core.outcome import CallError
from bakeoff.core.tree import File, Tree
from bakeoff.support import limits
from bakeoff.support.threads import in_thread
from bakeoff.usercode.process import loopback_without_proxy
from bakeoff.workspace import trees

CHANGES_BYTES = 128 * limits.MB

# Files start with this time, so that even an edit in the same instant changes it.
_LONG_AGO = 1_000_000_000

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")

# What a program needs in order to find others and reach the network. No key is among them.
_INHERITED = ("PATH", *PROXY_VARIABLES, "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")

# Without the first of these, a Windows program gets no random numbers and no sockets.
_ON_WINDOWS = ("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT")


class Scratch:
    """The temporary folders of one attempt or check, and what has changed in its workspace."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.root = Path(self._folder.name).resolve()
        self.workspace, self.home, self.temporary = (
            self.root / name for name in ("project", "home", "tmp")
        )
        for folder in (self.workspace, self.home, self.temporary):
            folder.mkdir()
        self._start: Tree = {}
        self._stamps: dict[str, tuple[int, ...]] = {}

    def environment(self, *, has_network: bool = True) -> dict[str, str]:
        """Build a program's environment from a fixed list, so that no other setting sways it."""
        names = _INHERITED if has_network else ("PATH",)  # A proxy's address may hold a password.
        inherited = {name: os.environ[name] for name in names if name in os.environ}
        if sys.platform == "win32":
            inherited |= {name: os.environ[name] for name in _ON_WINDOWS if name in os.environ}
            inherited |= dict.fromkeys(("TEMP", "TMP"), str(self.temporary))
            inherited["USERPROFILE"] = str(self.home)
        own = {"HOME": str(self.home), "TMPDIR": str(self.temporary), "LANG": "C.UTF-8"}
        return inherited | own | loopback_without_proxy()

    def relative(self, text: str) -> str:
        """Make this attempt's paths in `text` relative, so that traces can be compared."""
        text = text.replace(f"{self.workspace}{os.sep}", "").replace(str(self.workspace), ".")
        return text.replace(str(self.home), "~").replace(str(self.root), "..")

    def fill(self, start: Tree) -> None:
        write_tree(start, self.workspace)
        for path, file in start.items():
            if file.text is not None:
                os.utime(self.workspace / path, (_LONG_AGO, _LONG_AGO))
        self._start = start
        self._stamps = {path: trees.stamp((self.workspace / path).lstat()) for path in start}

    def changes(self, ignore: Collection[str]) -> dict[str, File | None]:
        """Find what changed since `fill`. Only a file whose size or times differ is read."""
        ignore = [*trees.ALWAYS_IGNORED, *ignore]
        with _explaining("read"):
            now = dict(self._walk(ignore))
            touched = {
                path: status
                for path, status in now.items()
                if trees.stamp(status) != self._stamps.get(path)
            }
            if sum(status.st_size for status in touched.values()) > CHANGES_BYTES:
                remedy = "List what need not be kept, such as node_modules, under `ignore`."
                raise CallError(f"{limits.too_large('what it wrote', CHANGES_BYTES)}. {remedy}")
            files = {path: self._read(path, status) for path, status in touched.items()}
        deleted = [path for path in self._start if path not in now]
        return {
            **dict.fromkeys(path for path in deleted if not _is_left_out(path, ignore)),
            **{path: file for path, file in files.items() if _differs(self._start.get(path), file)},
        }

    def _walk(self, ignore: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
        if self.workspace.is_dir() and not self.workspace.is_symlink():
            yield from trees.walk(self.workspace, lambda path: trees.is_ignored(path, ignore))

    def _read(self, path: str, status: os.stat_result) -> File:
        place = self.workspace / path
        if stat.S_ISDIR(status.st_mode):
            return trees.FOLDER
        if stat.S_ISLNK(status.st_mode):
            target = place.readlink()
            # A link inside the workspace is made relative, so that it works in a copy too.
            is_inside = target.is_relative_to(self.workspace)
            return File(link=os.path.relpath(target, place.parent) if is_inside else str(target))
        data, is_executable = place.read_bytes(), bool(status.st_mode & stat.S_IXUSR)
        try:
            return File(data.decode(), is_executable=is_executable)
        except UnicodeDecodeError:
            return File(data=data, is_executable=is_executable)

    def remove(self) -> None:
        self._folder.cleanup()


@asynccontextmanager
async def new_scratch() -> AsyncIterator[Scratch]:
    with _explaining("make"):
        scratch = Scratch()
    try:
        yield scratch
    finally:
        await in_thread(scratch.remove)


def _is_left_out(path: str, ignore: Collection[str]) -> bool:
    """Whether a path is ignored, by itself or with a folder above it."""
    folders = PurePosixPath(path).parents[:-1]
    return any(trees.is_ignored(str(each), ignore) for each in (path, *folders))


def _differs(before: File | None, after: File) -> bool:
    def facts(file: File) -> tuple[object, ...]:
        return file.is_folder, file.link, file.is_executable, trees.checksum(file)

    return before is None or facts(before) != facts(after)


def write_tree(tree: Tree, folder: Path) -> None:
    """Write `tree` into `folder`. A file's parent must be a folder of the tree, never a link."""
    for path, file in sorted(tree.items()):
        parent = path.rpartition("/")[0]
        if not _is_plain(path) or (parent and tree.get(parent) != trees.FOLDER):
            raise CallError(f"{path} would lie outside the workspace")
        with _explaining("write"):
            _write(file, folder / path)


def _is_plain(path: str) -> bool:
    return not {"", ".", ".."} & set(path.split("/"))


def _write(file: File, place: Path) -> None:
    if file.is_folder:
        place.mkdir()
    elif file.link:
        place.symlink_to(file.link)
    else:
        place.touch(0o755 if file.is_executable else 0o644, exist_ok=False)
        if file.source:
            shutil.copyfile(file.source, place)
            _verify_unchanged(file, status := Path(file.source).stat())
            os.utime(place, ns=(status.st_atime_ns, status.st_mtime_ns))
        else:
            place.write_bytes(trees.content(file))


def _verify_unchanged(file: File, status: os.stat_result) -> None:
    """Refuse a file edited during the run, or the result would be cached for its old contents."""
    source = Path(file.source or "")
    if trees.stamp(status) != file.source_stamp and (
        trees.checksum(File(data=source.read_bytes())) != file.source_sha256
    ):
        raise CallError(f"{source.name} was edited during the run. Run it again.")


@contextmanager
def _explaining(verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CallError(f"cannot {verb} {error.filename or 'a file'}: {error.strerror}") from None
