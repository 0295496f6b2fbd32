"""A suite that a Python file defines, as in `bakeoff run evals.py`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from bakeoff.capture.keys import placeholder_keys
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.document import Document
from bakeoff.suite.environment import load_environment
from bakeoff.support.errors import UsageError

_is_loading: ContextVar[bool] = ContextVar("is_loading", default=False)


def read_python_suite(path: Path, document_of: Callable[[object], Document | None]) -> Document:
    """Import the file, and take the `Suite` called `suite`, or else its only one.

    It means what it would under `python FILE`, so its paths start from the current folder.
    `document_of` gives a `Suite`'s document, and `None` for any other value.
    """
    load_environment()
    token = _is_loading.set(True)
    try:
        module = CodeLoader(path.absolute().parent).module(path.name)
    finally:
        _is_loading.reset(token)
    suites = {name: found for name, value in vars(module).items() if (found := document_of(value))}
    if not suites:
        raise UsageError(
            f"{path} defines no suite. Add `suite = bakeoff.Suite(...)` at its top level."
        )
    if len(suites) > 1 and "suite" not in suites:
        raise UsageError(f"{path} has several suites: {', '.join(suites)}. Call one `suite`.")
    document = suites.get("suite") or next(iter(suites.values()))
    if document.file:
        return document
    name = document.data.get("name") or path.stem
    return replace(document, data={**document.data, "name": name}, other_files=(path.absolute(),))


def refuse_run_on_import() -> None:
    """A file that ran its suite while being imported would pay even for `validate`."""
    if _is_loading.get():
        raise UsageError('it runs a suite itself. Put that under `if __name__ == "__main__":`.')


@contextmanager
def needing_no_keys() -> Iterator[None]:
    """Let a Python suite import its app on a machine with no key, when nothing will be called."""
    load_environment()
    with placeholder_keys():
        yield
