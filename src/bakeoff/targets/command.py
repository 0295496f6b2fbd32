"""A program, run with an argument list and no shell."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.core.case import Case
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.session import CallSession
from bakeoff.providers.http import Http
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.system import find_program, is_batch_file, missing_program_remedy
from bakeoff.support.template import Template, render_all
from bakeoff.targets.target import AppOptions, TemplatedTarget
from bakeoff.usercode.process import last_words, started

if TYPE_CHECKING:
    from bakeoff.capture.attempt import Capture


class CommandOptions(AppOptions, frozen=True, kw_only=True):
    """The keys that may stand beside `command` in an arm."""

    stdin: str = ""
    """A template for the program's standard input."""


class CommandTarget(TemplatedTarget):
    """An arm that runs a program for each case, and takes its standard output as the answer."""

    def __init__(
        self,
        command: Sequence[str],
        options: CommandOptions,
        folder: Path,
        capture: "Capture | None" = None,
    ) -> None:
        super().__init__(options, capture)
        self.gives_trace = capture is not None
        self._folder = folder
        self._program, *arguments = command
        mistakes = ErrorCollector()
        if "{{" in self._program:
            mistakes.add("the program cannot come from a case; only its arguments can.", 0)
        templates = []
        try:
            templates.append(Template(options.stdin))
        except InvalidError as error:
            mistakes.add(f"its `stdin` has a mistake: {error}")
        for number, source in enumerate(arguments, 1):
            with mistakes.at(number):
                templates.append(Template(source))
        mistakes.raise_any()
        self._use_templates(templates)

    def definition(self) -> dict[str, Any]:
        stdin, *arguments = (each.source for each in self.templates)
        return {"command": [self._program, *arguments], "stdin": stdin, **self._bound_definition()}

    def code_files(self) -> list[Path]:
        program = self._program
        if Path(program).name != program and (found := find_program(program, self._folder)):
            program = str(Path(program).with_name(Path(found).name))  # On Windows, app is app.cmd.
        words = [program, *(each.source for each in self.templates[1:] if each.is_constant)]
        return [
            self._folder / word
            for word in words
            if not os.path.isabs(word) and os.path.isfile(self._folder / word)
        ]

    def request(self, case: Case) -> list[str]:
        """The text for standard input followed by the arguments, filled in for this case."""
        texts = render_all(self.templates, self._values(case))
        if any("\0" in argument for argument in texts[1:]):
            raise InvalidError("an argument holds a NUL character. Pass it through `stdin`.")
        return texts

    def require(self) -> None:
        found = find_program(self._program, self._folder)
        if found is None:
            raise InvalidError(f"cannot run `{self._program}`. {missing_program_remedy()}")
        if is_batch_file(found) and not all(each.is_constant for each in self.templates[1:]):
            raise InvalidError(
                f"Windows runs {Path(found).name} through cmd.exe, which would run a case's text "
                "as a command. Pass the text through `stdin`, not as an argument."
            )
        self._executable = found

    async def send(self, request: list[str], http: Http, session: CallSession) -> Outcome:
        if self.capture is None:
            return await self._run(request, None)
        from bakeoff.capture.apps import run_command

        return await run_command(partial(self._run, request), self.capture, session)

    async def _run(self, request: list[str], environment: Mapping[str, str] | None) -> Outcome:
        stdin, *arguments = request
        command = [self._executable, *arguments]
        async with started(command, self._folder, stdin, environment) as process:
            await process.drained.wait()
        ended = process.result()
        if ended.code:
            tail = last_words(ended.stderr)
            message = f"{self._program} exited with {ended.code}: {tail}".removesuffix(": ")
            raise CallError(message, "server")
        process.require_utf8()
        return Outcome(ended.stdout.rstrip("\r\n"))
