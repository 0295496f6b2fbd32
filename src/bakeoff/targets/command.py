"""A program, run with an argument list and no shell."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bakeoff.core.case import Case
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.session import CallSession
from bakeoff.providers.http import Http
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.template import Template, render_all
from bakeoff.targets.target import CallOptions, OwnCodeTarget
from bakeoff.usercode.process import last_words, run


class CommandOptions(CallOptions, frozen=True, kw_only=True):
    """The keys that may stand beside `command` in an arm."""

    stdin: str = ""


class CommandTarget(OwnCodeTarget):
    """An arm that runs a program for each case, and takes its standard output as the answer."""

    def __init__(self, command: Sequence[str], options: CommandOptions, folder: Path) -> None:
        super().__init__(options)
        self._folder = folder
        self._program, *arguments = command
        mistakes = ErrorCollector()
        if "{{" in self._program:
            mistakes.add("the program cannot come from a case; only its arguments can.", 0)
        self.templates: list[Template] = []
        for number, source in enumerate([options.stdin, *arguments]):
            with mistakes.at(number):
                self.templates.append(Template(source))
        mistakes.raise_any()
        self.variables = frozenset(name for each in self.templates for name in each.variables)

    def definition(self) -> dict[str, Any]:
        stdin, *arguments = (each.source for each in self.templates)
        return {"command": [self._program, *arguments], "stdin": stdin}

    def code_files(self) -> list[Path]:
        words = [self._program, *(each.source for each in self.templates[1:] if each.is_constant)]
        return [
            self._folder / word
            for word in words
            if not os.path.isabs(word) and os.path.isfile(self._folder / word)
        ]

    def request(self, case: Case) -> list[str]:
        """The text for standard input followed by the arguments, filled in for this case."""
        texts = render_all(self.templates, case.values)
        if any("\0" in argument for argument in texts[1:]):
            raise InvalidError("an argument holds a NUL character. Pass it through `stdin`.")
        return texts

    def require(self) -> None:
        is_path = Path(self._program).name != self._program
        found = shutil.which(self._folder / self._program if is_path else self._program)
        if found is None:
            remedy = "Check the path, and that it is executable (`chmod +x`)."
            raise InvalidError(f"cannot run `{self._program}`. {remedy}")
        self._executable = os.fspath(found)

    async def send(self, request: list[str], http: Http, session: CallSession) -> Outcome:
        stdin, *arguments = request
        ended = await run([self._executable, *arguments], self._folder, stdin=stdin)
        if ended.code:
            tail = last_words(ended.stderr)
            message = f"{self._program} exited with {ended.code}: {tail}".removesuffix(": ")
            raise CallError(message, "server")
        return Outcome(ended.stdout.rstrip("\r\n"))
