"""A suite as it was written, and the problems found in it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bakeoff.core.run import Selection
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import YamlReader
from bakeoff.support import limits
from bakeoff.support.errors import BakeoffError, InvalidError, KeyPath, Problem, SuiteError
from bakeoff.support.jsondata import show_path
from bakeoff.support.privacy import scrub

Severity = Literal["error", "warning"]

_MOST_OF_A_KIND = 5


class Origin(NamedTuple):
    """Where something was written, and what it is called there."""

    file: str | None
    line: int | None
    path: KeyPath

    def problem(self, message: str, severity: Severity = "error") -> Problem:
        text = f"{show_path(self.path)}: {message}" if self.path else message
        return Problem(text, self.file, self.line, severity)


class Source(NamedTuple):
    """A place in one of the documents that were merged to make another."""

    document: "Document"
    path: KeyPath


@dataclass(frozen=True)
class Document:
    """A suite as nested data. Files and `Suite(...)` both become one, but only a file has lines."""

    data: Mapping[str, Any] = field(repr=False)
    folder: Path
    file: UserFile | None = None
    lines: Mapping[KeyPath, int] = field(default_factory=dict, repr=False)
    problems: tuple[Problem, ...] = ()
    truth: str = ""
    """The column of labels that a judge is being measured against, and so must not see."""
    measured: tuple[str, ...] = ()
    """The checks of the judges that are being measured, or `pairwise`. No other is paid for."""
    translate: "Callable[[Selection], Document] | None" = None
    """For another tool's file: gives the suite that it amounts to under a run's flags."""
    origins: Mapping[KeyPath, Origin] = field(default_factory=dict, repr=False)
    """In such a translation, what each part was made from."""
    other_files: tuple[Path, ...] = ()
    """The files besides `file` that were read to make it."""
    sources: Mapping[KeyPath, Source] = field(default_factory=dict, repr=False)
    """For a suite that extends others, the document from which each part came."""

    def for_run(self, selection: Selection) -> "Document":
        """The suite that a run with these flags uses."""
        return self.translate(selection) if self.translate else self

    def origin_of(self, path: KeyPath) -> Origin:
        """Where the value at `path` was written."""
        for length in range(len(path) if self.sources else -1, -1, -1):
            if source := self.sources.get(path[:length]):
                return source.document.origin_of((*source.path, *path[length:]))
        for length in range(len(path) if self.origins else 0, 0, -1):
            if origin := self.origins.get(path[:length]):
                return origin
        return Origin(self.file and self.file.name, self.line_of(path), path)

    def line_of(self, path: KeyPath) -> int | None:
        """The line of the value at `path`, or else of the nearest value that holds it."""
        if self.sources:
            return self.origin_of(path).line
        prefixes = (path[:length] for length in range(len(path), -1, -1))
        return next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), None)


def read_document(path: Path) -> Document:
    """Parse a suite file. Raises `SuiteError` if it is not a YAML or JSON mapping."""
    file = UserFile(path.absolute())
    problems: list[Problem] = []
    data, lines = YamlReader(file, problems, file.text(limits.SUITE_BYTES)).document()
    if not isinstance(data, dict):
        raise file.error(
            1, "a suite is a mapping, with keys such as `cases`, `models` and `checks`."
        )
    return Document(data, file.path.parent, file, lines, tuple(problems))


def is_named(path: Path, name: str) -> bool:
    """Whether there is a suite file at `path` that gives itself this `name`."""
    try:
        return path.is_file() and str(read_document(path).data.get("name")) == name
    except BakeoffError:
        return False


class ProblemCollector:
    """Gathers problems, and gives each its file and line."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.files_read: list[Path] = [document.file.path] if document.file else []
        self.files_read += document.other_files
        self._problems = list(document.problems)
        self._repeats: Counter[Hashable] = Counter()
        self._last_shown: dict[Hashable, int] = {}

    @contextmanager
    def at(self, *path: str | int, severity: Severity = "error") -> Iterator[None]:
        """Note what the block raises as lying at `path` in the suite, and carry on after it."""
        try:
            yield
        except InvalidError as error:
            for inner, message in error.mistakes:
                self.add(message, *path, *inner, severity=severity)
        except SuiteError as error:
            self._problems += error.problems

    def add(self, message: str, *path: str | int, severity: Severity = "error") -> None:
        """Note a problem with the value at `path` in the suite."""
        if path and str(path[0]).startswith("--"):  # A flag is on no line of the suite.
            self._problems.append(Problem(f"{path[0]}: {message}", severity=severity))
            return
        self._problems.append(self.document.origin_of(path).problem(message, severity))

    def warn(self, message: str, *path: str | int) -> None:
        self.add(message, *path, severity="warning")

    def add_problem(self, problem: Problem, kind: Hashable = None) -> None:
        """Note a problem that has its place. Of one `kind`, a few are kept and the rest counted."""
        self._repeats[kind] += 1
        if kind is None or self._repeats[kind] <= _MOST_OF_A_KIND:
            self._last_shown[kind] = len(self._problems)
            self._problems.append(problem)

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self._problems)

    def problems(self) -> list[Problem]:
        """Every problem once, sorted by file and line, with those of the suite file first."""
        more = {
            self._last_shown[kind]: f" ({count - _MOST_OF_A_KIND:,} more like this.)"
            for kind, count in self._repeats.items()
            if kind is not None and count > _MOST_OF_A_KIND
        }
        found = (
            Problem(scrub(each.message) + more.get(number, ""), each.file, each.line, each.severity)
            for number, each in enumerate(self._problems)
        )
        suite = self.document.file and self.document.file.name
        return sorted(
            dict.fromkeys(found), key=lambda p: (p.file != suite, p.file or "", p.line or 0)
        )
