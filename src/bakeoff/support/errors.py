"""What bakeoff raises, and how a mistake in a user's input is described."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

from msgspec import Struct

KeyPath = tuple[str | int, ...]
"""The way to a value inside a suite: `("models", "mini", "temperature")`."""


class Problem(Struct, frozen=True):
    """One error or warning about a suite or a file that it names."""

    message: str
    file: str | None = None
    line: int | None = None
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}" if place else self.message


class BakeoffError(Exception):
    """The base of every error that bakeoff raises on purpose. Its text is meant for a person."""

    exit_code = 2


class SuiteError(BakeoffError):
    """A suite, or a file that it names, has mistakes. Nothing was called."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class UsageError(BakeoffError):
    """What was asked for cannot be done: an unknown run, say, or an unknown file format."""


class StorageError(BakeoffError):
    """The store or a results file cannot be read or written."""


class InvalidError(ValueError):
    """A value is unusable. Whoever catches this knows its file and line, and reports it."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.mistakes: list[tuple[KeyPath, str]] = [(path, message)]


class ErrorCollector:
    """Collects `InvalidError`s, so that one mistake does not hide the next.

    `with mistakes.at("key"):` notes what its block raises as lying under that key, and goes on.
    """

    def __init__(self) -> None:
        self.found: list[tuple[KeyPath, str]] = []

    def at(self, *path: str | int) -> "_Catcher":
        return _Catcher(self, path)

    def add(self, message: str, *path: str | int) -> None:
        self.found.append((path, message))

    def raise_any(self) -> None:
        if self.found:
            error = InvalidError("; ".join(message for _, message in self.found))
            error.mistakes = self.found
            raise error


class _Catcher:
    """The context manager behind `ErrorCollector.at`. A generator would be slower for each case."""

    def __init__(self, mistakes: ErrorCollector, path: KeyPath) -> None:
        self._mistakes, self._path = mistakes, path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, InvalidError):
            return False
        self._mistakes.found += [(self._path + path, text) for path, text in error.mistakes]
        return True


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A question that offers the known name nearest to `word`, or nothing if none is near."""
    by_lower = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), by_lower, n=1, cutoff=0.7)
    return f"Did you mean `{by_lower[nearest[0]]}`?" if nearest else ""


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the choices."""
    names = list(known)
    if question := did_you_mean(word, names):
        return question
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."


def describe(error: BaseException) -> str:
    """An exception from someone else's code, as one phrase."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")
