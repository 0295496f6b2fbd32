"""Checks on the workspace that an agent left."""

import shlex
import shutil
from typing import Any

from bakeoff.checks.answer import Answer
from bakeoff.checks.kind import Scorer, kind
from bakeoff.core.score import Score
from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import Name, Seconds
from bakeoff.support.wording import clip
from bakeoff.usercode.process import COMMAND_SECONDS, Arguments, last_words

__all__ = ["command", "file"]


@kind
def file(path: Name) -> Scorer:
    """Left that file or folder in [an agent's](agents.md) workspace. Beside another kind, it is
    the option below."""
    from bakeoff.workspace.trees import inner_path
    from bakeoff.workspace.workspace import final_tree, find

    path = inner_path(path)

    def score(answer: Answer) -> Score:
        if find(final_tree(answer.workspace), path):
            return Score(True, None, f"{path} exists", path, path)
        return Score(False, None, answer.lacks_file(path), path)

    return score


@kind
def command(
    arguments: Arguments, *, fixture: Any = None, timeout: Seconds = COMMAND_SECONDS
) -> Scorer:
    """Left a workspace in which that argument list exits with 0. `fixture` is a folder to lay over
    it first, such as tests that the agent may not see or edit."""
    from bakeoff.workspace.workspace import opened

    program, shown = arguments[0], clip(shlex.join(arguments), 80)
    is_in_workspace = "/" in program and not program.startswith("/")
    if not is_in_workspace and shutil.which(program) is None:
        remedy = "Give the program and each argument as an item of the list: no shell is used."
        raise InvalidError(f"cannot run `{program}`. {remedy}")

    async def score(answer: Answer) -> Score:
        async with opened(answer.workspace, fixture and fixture.tree) as workspace:
            # Through `env`, a script that the agent did not write fails like any other.
            ended = await workspace.arun(
                ["env", "--"] * is_in_workspace + arguments, timeout=timeout
            )
        if ended.timed_out:
            return Score(False, None, f"`{shown}` did not end within {timeout:g} s", 0)
        said = last_words(f"{ended.stdout}\n{ended.stderr}") if ended.code else ""
        reason = f"`{shown}` exited with {ended.code}: {said}".removesuffix(": ")
        return Score(ended.code == 0, None, reason, 0, ended.code)

    return score
