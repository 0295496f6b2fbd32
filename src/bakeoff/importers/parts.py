"""Walks another tool's file, so that whatever is said of a value carries its file and line."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import Struct

from bakeoff.suite.document import Document, Origin, ProblemCollector, Severity
from bakeoff.support.errors import InvalidError, KeyPath, Problem, SuiteError, suggest
from bakeoff.support.validation import conform

S = TypeVar("S", bound=Struct)


class UnsupportedError(InvalidError):
    """The other tool takes this, and bakeoff does not. It stops a run, and `import` lists it."""


def hint(name: str, known: Collection[str]) -> str:
    """The nearest known name, if one is near."""
    return nearest if (nearest := suggest(name, known)).startswith("Did you mean") else ""


class ImportState:
    """What reading one suite has turned up."""

    def __init__(self, document: Document, tool: str) -> None:
        self.document, self.tool, self.folder = document, tool, document.folder
        self.findings = ProblemCollector(document)
        self.unsupported = ProblemCollector(replace(document, problems=()))
        self.files: list[Path] = []

    @property
    def root(self) -> "Part":
        return Part(self.document.data, (), self.document, self)

    def problems(self) -> tuple[Problem, ...]:
        found = [*self.findings.problems(), *self.unsupported.problems()]
        return tuple(sorted(found, key=lambda each: (each.file or "", each.line or 0)))

    @property
    def has_errors(self) -> bool:
        return self.findings.has_errors or self.unsupported.has_errors

    def raise_errors(self) -> None:
        """For when so little is left that going on would only find the gaps."""
        if self.has_errors:
            raise SuiteError(*self.problems())

    def translation(self, data: Mapping[str, Any], origins: Mapping[KeyPath, "Part"]) -> Document:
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
    """A value and its place. A key that is absent gives a part whose value is `None`."""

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
        """Another value in this place, or that far below it."""
        return type(self)(value, (*self.path, *steps), self.document, self.state)

    def each(self) -> list[Self]:
        """The items of a list, or else the one value that stands for it."""
        if isinstance(self.value, list):
            return [self[number] for number in range(len(self.value))]
        return [self] if self else []

    @property
    def origin(self) -> Origin:
        return self.document.origin_of(self.path)

    def fit(self, annotation: Any) -> Any:
        return conform(self.value, annotation)

    def mapping(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else dict(self.fit(dict[str, Any]))

    def warn_of_unknown_keys(self, known: Collection[str]) -> None:
        """The other tools pass over them, so they are no error."""
        for key in self.mapping():
            if key not in known:
                self[key].warn(f"unknown key, which is ignored. {hint(key, known)}".strip())

    def read(self, struct: type[S], also: Collection[str] = ()) -> S:
        """`also` are the keys that the caller reads by itself."""
        known = struct.__struct_encode_fields__
        self.warn_of_unknown_keys([*known, *also])
        given = self.mapping().items()
        return conform({k: v for k, v in given if k in known and v is not None}, struct)

    def note(self, findings: ProblemCollector, message: str, severity: Severity) -> None:
        findings.add_problem(self.origin.problem(message, severity), kind=(message, self.path[-1:]))

    def warn(self, message: str) -> None:
        self.note(self.state.findings, message, "warning")

    def refuse(self, message: str) -> None:
        self.note(self.state.findings, message, "error")

    def unsupported(self, message: str) -> None:
        self.note(self.state.unsupported, message, "error")

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Note what the block raises as lying here, and carry on after it."""
        try:
            yield
        except InvalidError as error:
            self.report_error(error)
        except SuiteError as error:
            self.report(*error.problems)

    def report_error(self, error: InvalidError) -> None:
        report = Part.unsupported if isinstance(error, UnsupportedError) else Part.refuse
        for path, message in error.mistakes:
            report(self.with_value(None, *path), message)

    def report(self, *problems: Problem) -> None:
        for problem in problems:
            self.state.findings.add_problem(problem, (problem.file, problem.message))
