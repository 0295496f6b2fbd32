"""Checks that look at files or run a command: in an agent's workspace, or on any arm's code."""

import shlex
import shutil
import sys
from collections.abc import Mapping
from typing import Any

from bakeoff.checks.answer import Answer, UnreadableError
from bakeoff.checks.kind import Scorer, kind
from bakeoff.checks.lenient import split_code_blocks
from bakeoff.checks.programs import behind_shim, may_not_have_started
from bakeoff.checks.resources import Command, OptionalFolder
from bakeoff.core.outcome import CallError
from bakeoff.core.score import Score
from bakeoff.core.tree import Tree
from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import Name, Positive, Seconds
from bakeoff.support.values import plain
from bakeoff.support.wording import clip, quote
from bakeoff.usercode.process import COMMAND_SECONDS, Exit, last_words
from bakeoff.workspace import trees

__all__ = ["command", "file"]

_ANSWER_SECONDS = 30
_ANSWER_MEMORY_MB = 1024


@kind(needs_workspace=lambda entry: True)
def file(path: Name) -> Scorer:
    """Passes when the answer left that file or folder in an agent's workspace. Beside another
    kind, `file` is the shared option instead.

    For example:

        checks.file("CHANGELOG.md")
    """
    from bakeoff.workspace.workspace import final_tree, find

    path = trees.inner_path(path)

    def score(answer: Answer) -> Score:
        if find(final_tree(answer.workspace), path):
            return Score(True, None, f"{path} exists", path, path)
        return Score(False, None, answer.lacks_file(path), path)

    return score


def _require_sandbox(entry: Mapping[str, Any]) -> None:
    from bakeoff.workspace.sandbox import require_sandbox

    if entry.get("answer_file") is not None and plain(entry.get("sandbox")) is not False:
        require_sandbox()
    if sys.platform == "win32" and entry.get("memory_mb") is not None:
        raise InvalidError("`memory_mb` is not enforced on Windows. Leave it out, or use WSL.")


@kind(needs_workspace=lambda entry: entry.get("answer_file") is None, require=_require_sandbox)
def command(
    arguments: Command,
    *,
    answer_file: Name | None = None,
    files: dict[str, str] | None = None,
    fixture: OptionalFolder = None,
    timeout: Seconds | None = None,
    memory_mb: Positive | None = None,
    sandbox: bool | None = None,
) -> Scorer:
    """Passes when the answer makes that argument list exit with 0. It runs in the workspace that
    an agent left or, with `answer_file`, in a sandbox where that file holds any arm's answer.
    `files` and the folder `fixture` are laid there first, such as tests that may not be edited.

    For example:

        checks.command(["python", "t.py"], answer_file="answer.py", files={"t.py": "{{ test }}"})
    """
    from bakeoff.workspace.untrusted import run_untrusted
    from bakeoff.workspace.workspace import opened

    shown, runnable = clip(shlex.join(arguments), 80), _runnable(arguments)
    given_files = trees.layered(fixture.tree if fixture else {}, trees.of_texts(files or {}))

    if answer_file is None:
        if memory_mb is not None or sandbox is not None:
            raise InvalidError("`memory_mb` and `sandbox` go with `answer_file`.")
        seconds = timeout or COMMAND_SECONDS

        async def score_workspace(answer: Answer) -> Score:
            async with opened(answer.workspace, given_files) as workspace:
                return _score_exit(await workspace.arun(runnable, timeout=seconds), shown, seconds)

        return score_workspace

    path, seconds = trees.inner_path(answer_file), timeout or _ANSWER_SECONDS
    if path in trees.of_texts(files or {}):
        raise InvalidError("is also in `files`. Give it a name of its own.", "answer_file")

    runnable = [behind_shim(runnable[0]), *runnable[1:]]

    async def run_on(tree: Tree) -> Exit:
        return await run_untrusted(
            runnable,
            tree,
            timeout=seconds,
            memory_mb=memory_mb or _ANSWER_MEMORY_MB,
            is_sandboxed=sandbox is not False,
        )

    async def score_code(answer: Answer) -> Score:
        code = trees.of_texts({path: _code_in(answer.text)})
        ended = await run_on(trees.layered(given_files, code))
        # What fails in just the same way in an empty folder is not the answer's doing.
        if may_not_have_started(ended) and (await run_on({})).stderr == ended.stderr:
            raise CallError(
                f"`{shown}` cannot start, whatever the answer: {last_words(ended.stderr)}"
            )
        return _score_exit(ended, shown, seconds)

    return score_code


def _runnable(arguments: list[str]) -> list[str]:
    """Verify that the program exists, unless it is a script inside the workspace."""
    program = arguments[0]
    if "/" in program and not program.startswith("/"):
        if sys.platform == "win32":
            return arguments
        # Through `env`, a script that the agent did not write is a failure and not an error.
        return ["env", "--", *arguments]
    if shutil.which(program) is None:
        remedy = "Give the program and each argument as an item of the list: no shell is used."
        raise InvalidError(f"cannot run `{program}`. {remedy}")
    return arguments


def _code_in(reply: str) -> str:
    """Return the reply's one code block, or the whole reply if it has none."""
    blocks, _ = split_code_blocks(reply)
    if len(blocks) > 1:
        remedy = "ask for one, or pick one with `extract`"
        raise UnreadableError(f"{len(blocks)} code blocks in {quote(reply)}; {remedy}")
    code = blocks[0].text if blocks else reply
    if not code.strip():
        raise UnreadableError("the answer holds no code")
    return code.rstrip("\n") + "\n"


def _score_exit(ended: Exit, shown: str, seconds: float) -> Score:
    if ended.timed_out:  # There is no exit code to go by, so this fails under `not` too.
        raise UnreadableError(f"`{shown}` did not end within {seconds:g} s")
    said = last_words(f"{ended.stdout}\n{ended.stderr}") if ended.code else ""
    reason = f"`{shown}` exited with {ended.code}: {said}".removesuffix(": ")
    return Score(ended.code == 0, None, reason, 0, ended.code)
