"""Walks another tool's file, so that every message about a value carries its file and line."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import Struct

from bakeoff.suite.document import Document, Origin, ProblemCollector, Severity
from bakeoff.support.errors import InvalidError, KeyPath, Problem, SuiteError, did_you_mean
from bakeoff.support.validation import conform

S = TypeVar("S", bound=Struct)


class UnsupportedError(InvalidError):
    """A feature that the other tool has and bakeoff lacks. A run stops; `import` lists it."""


class ImportState:
    """What reading another tool's suite has found so far: problems, and the files that it names.

    Mistakes and warnings go to `findings`. Features that bakeoff lacks go to `unsupported`, because
    they stop a run but are only listed by `import`.
    """

    def __init__(self, document: Document, tool: str) -> None:
        self.document, self.tool, self.folder = document, tool, document.folder
        self.findings = ProblemCollector(document)
        self.unsupported = ProblemCollector(replace(document, problems=()))
        self.files: list[Path] = []

    @property
    def root(self) -> "Part":
        """The whole file, as a part."""
        return Part(self.document.data, (), self.document, self)

    def problems(self) -> tuple[Problem, ...]:
        """The mistakes, warnings and unsupported features, by file and line."""
        found = [*self.findings.problems(), *self.unsupported.problems()]
        return tuple(sorted(found, key=lambda each: (each.file or "", each.line or 0)))

    @property
    def has_errors(self) -> bool:
        return self.findings.has_errors or self.unsupported.has_errors

    def raise_errors(self) -> None:
        """Stop at the errors so far, when going on would only report their consequences."""
        if self.has_errors:
            raise SuiteError(*self.problems())

    def translation(self, data: Mapping[str, Any], origins: Mapping[KeyPath, "Part"]) -> Document:
        """A native suite's document. `origins` says which part each of its keys came from."""
        return Document(
            data,
            self.folder,
            self.document.file,
            problems=self.problems(),
            origins={path: part.origin for path, part in origins.items()},
            other_files=tuple(self.files),
        )


@dataclass(frozen=True, eq=False)
class Part:
    """A value in another tool's file, with the place at which to report its problems.

    Indexing goes one level down and never raises: an absent key gives a false part, whose value is
    `None`. Errors raised inside `with part.guard():` are reported at the part, and reading goes on.
    """

    value: Any
    path: KeyPath
    document: Document
    state: ImportState

    def __getitem__(self, key: str | int) -> Self:
        holder = self.value
        if isinstance(holder, list) and isinstance(key, int):
            return self.with_value(holder[key], key)
        return self.with_value(holder.get(key) if isinstance(holder, dict) else None, key)

    def __bool__(self) -> bool:
        return self.value is not None

    def with_value(self, value: Any, *steps: str | int) -> Self:
        """A part with another value, at this place or `steps` below it."""
        return type(self)(value, (*self.path, *steps), self.document, self.state)

    def each(self) -> list[Self]:
        """The items of a list. A single value counts as one item, and an absent one as none."""
        if isinstance(self.value, list):
            return [self[number] for number in range(len(self.value))]
        return [self] if self else []

    @property
    def origin(self) -> Origin:
        return self.document.origin_of(self.path)

    def fit(self, annotation: Any) -> Any:
        """The value as this type. Raises `InvalidError` if it is not one."""
        return conform(self.value, annotation)

    def mapping(self) -> dict[str, Any]:
        """The value as a mapping. Raises `InvalidError` if it is not one."""
        return self.value if isinstance(self.value, dict) else dict(self.fit(dict[str, Any]))

    def warn_of_unknown_keys(self, known: Collection[str]) -> None:
        """Warn of keys that are not `known`. The other tools ignore them, so they are no error."""
        for key in self.mapping():
            if key not in known:
                self[key].warn(f"unknown key, which is ignored. {did_you_mean(key, known)}".strip())

    def read(self, struct: type[S], also: Collection[str] = ()) -> S:
        """The mapping as a struct. `also` are further keys, which the caller reads by itself."""
        known = struct.__struct_encode_fields__
        self.warn_of_unknown_keys([*known, *also])
        given = self.mapping().items()
        return conform({k: v for k, v in given if k in known and v is not None}, struct)

    def _note(self, findings: ProblemCollector, message: str, severity: Severity) -> None:
        findings.add_problem(self.origin.problem(message, severity), kind=(message, self.path[-1:]))

    def warn(self, message: str) -> None:
        """Report a warning at this place."""
        self._note(self.state.findings, message, "warning")

    def refuse(self, message: str) -> None:
        """Report a mistake at this place."""
        self._note(self.state.findings, message, "error")

    def unsupported(self, message: str) -> None:
        """Report a feature that bakeoff lacks at this place."""
        self._note(self.state.unsupported, message, "error")

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Report at this place whatever the block raises, and carry on after the block."""
        try:
            yield
        except InvalidError as error:
            self.report_error(error)
        except SuiteError as error:
            self.report(*error.problems)

    def report_error(self, error: InvalidError) -> None:
        """Report each of an error's mistakes, at its path below this place."""
        report = Part.unsupported if isinstance(error, UnsupportedError) else Part.refuse
        for path, message in error.mistakes:
            report(self.with_value(None, *path), message)

    def report(self, *problems: Problem) -> None:
        """Report problems that already have a place of their own."""
        for problem in problems:
            self.state.findings.add_problem(problem, (problem.file, problem.message))
