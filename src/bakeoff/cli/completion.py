"""What the shell offers for a value. Click itself completes commands and flags."""

from collections.abc import Callable, Iterable
from itertools import islice

import click
from click.shell_completion import CompletionItem
from click.types import StringParamType


class _Offered(StringParamType):
    """A text parameter for which the shell offers known names, files or both."""

    def __init__(self, names: Callable[[], Iterable[str]] = tuple, *, files: bool) -> None:
        self._names, self._files = names, files

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        files = [CompletionItem(incomplete, type="file")] if self._files else []
        names = (name for name in dict.fromkeys(self._names()) if name.startswith(incomplete))
        return [*files, *map(CompletionItem, names)]


def _runs() -> Iterable[str]:
    from contextlib import suppress

    from bakeoff.store.database import Database
    from bakeoff.store.runs import StoredRun, list_runs
    from bakeoff.support.errors import StorageError

    yield "latest"
    with suppress(StorageError):
        newest = islice(list_runs(Database()), 50)
        yield from (run.record.name for run in newest if isinstance(run, StoredRun))


def _examples() -> Iterable[str]:
    from bakeoff.scaffolding.examples import examples

    return examples()


_BY_NAME = {
    "run": _Offered(_runs, files=True),
    "runs": _Offered(_runs, files=True),
    "example": _Offered(_examples, files=False),
}


def offer_values(command: click.Command) -> None:
    """Whatever the help calls a FILE completes as one."""
    for parameter in command.params:
        if parameter.name in _BY_NAME:
            parameter.type = _BY_NAME[parameter.name]
        elif parameter.type is click.STRING and "FILE" in (parameter.metavar or ""):
            parameter.type = _Offered(files=True)
