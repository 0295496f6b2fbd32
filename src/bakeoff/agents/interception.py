"""Stubs and intercepts: installs them beside a workspace, and merges their log into the trace."""

import fnmatch
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from bakeoff.agents import hook_script
from bakeoff.agents.adapter import json_lines, json_object
from bakeoff.agents.options import AgentOptions, StubRule
from bakeoff.checks.trace import is_unstarted
from bakeoff.core.message import SAME_TOOL, Event
from bakeoff.core.tree import File
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.jsondata import encode
from bakeoff.support.wording import quote
from bakeoff.usercode.process import last_words
from bakeoff.workspace import trees
from bakeoff.workspace.scratch import Scratch, write_tree

HookLog = Sequence[Mapping[str, Any]]


class Interception:
    """An arm's stubs, which replace programs, and its intercepts, which stop tool calls."""

    def __init__(self, options: AgentOptions) -> None:
        self.intercepts = options.intercepts or []
        self.stubs = {name: _rules(given) for name, given in options.stubs.items()}
        mistakes = ErrorCollector()
        for name, rules in self.stubs.items():
            if not re.fullmatch(r"\w[\w.+-]*", name):
                mistakes.add("must be a program's bare name, such as `gh`.", "stubs", name)
            for number, rule in enumerate(rules):
                with mistakes.at("stubs", name, number):
                    _verify_pattern(rule.matching)
        for number, intercept in enumerate(self.intercepts):
            with mistakes.at("intercepts", number, "matching"):
                _verify_pattern(intercept.matching)
            if "(" in intercept.tool:
                remedy = "Put a regular expression for its input under `matching`."
                mistakes.add(f"must be a tool's bare name. {remedy}", "intercepts", number, "tool")
        mistakes.raise_any()

    def install(self, scratch: Scratch) -> str:
        """Write the stubs and `hook_script.py`, and return the command that runs that script."""
        script = str(scratch.root / "lib" / "hook_script.py")
        command = shlex.join([sys.executable, "-I", "-S", "-X", "utf8", script])
        intercepts = [
            asdict(each)
            | {
                "tool": tool_pattern(each.tool),
                "matching": each.matching or "",
                "quoted_result": shlex.quote(each.result or ""),
            }
            for each in self.intercepts
        ]
        plan = {"stubs": self.stubs, "intercepts": intercepts, **_logs(scratch)}
        files = {
            f"bin/{name}": f'#!/bin/sh\nexec {command} stub {name} "$@"\n' for name in self.stubs
        }
        files["lib/hook_script.py"] = Path(hook_script.__file__).read_text(encoding="utf-8")
        write_tree(
            {**trees.of_texts(files), "lib/plan.json": File(data=encode(plan))}, scratch.root
        )
        return command

    def search_path(self, scratch: Scratch, path: str) -> str:
        """The agent's PATH, with the stubs first."""
        return f"{scratch.root / 'bin'}:{path}" if self.stubs else path


def tool_pattern(tool: str) -> str:
    """A regular expression for a tool's name as a hook sees it. `tool` may hold `*`."""
    return fnmatch.translate(SAME_TOOL.get(tool, tool))


def _rules(given: str | StubRule | list[StubRule]) -> list[StubRule]:
    if isinstance(given, str):
        return [StubRule(stdout=given)]
    return given if isinstance(given, list) else [given]


def _verify_pattern(pattern: str | None) -> None:
    try:
        re.compile(pattern or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise InvalidError(f"{quote(pattern)} is not a regular expression: {error}.") from None


def _logs(scratch: Scratch) -> dict[str, Path]:
    """The paths of the two logs.

    An agent's own sandbox lets a stub write only in the temporary folder, which the agent might
    empty. The proof of the start is therefore kept elsewhere.
    """
    return {"start_log": scratch.root / "lib" / "started", "log": scratch.temporary / ".log"}


def read_log(scratch: Scratch) -> HookLog:
    """The entries that `hook_script.py` logged during an attempt."""
    paths = filter(Path.is_file, _logs(scratch).values())
    text = "".join(path.read_text(encoding="utf-8", errors="replace") for path in paths)
    return list(json_lines(scratch.relative(text)))


def with_log(events: Sequence[Event], log: HookLog) -> Iterator[Event]:
    """The events, with intercepted calls marked and each stub's call after its tool call."""
    intercepted = {each["id"]: each for each in log if each["kind"] == "call" and "status" in each}
    known = {each.id for each in events if each.kind == "tool_call"}
    stubs: dict[str | None, list[Event]] = {}
    caller = None
    for entry in log:
        if entry["kind"] == "call":
            caller = entry["id"] if entry["id"] in known else None
        elif entry["kind"] == "stub":
            hit = Event("stub", entry["name"], entry["input"], entry["output"], parent=caller)
            stubs.setdefault(caller, []).append(
                replace(hit, status="failed" if entry["code"] else "ok")
            )
    for event in events:
        if event.kind == "tool_call" and event.id:
            if stopped := intercepted.get(event.id):
                yield replace(event, status=stopped["status"], output=stopped["output"])
            else:
                yield event
            yield from stubs.pop(event.id, ())
        else:
            yield event
    yield from stubs.get(None, ())


def hook_event(name: str, code: int | None, stdout: str, stderr: str) -> Event:
    """The event of a hook that ran.

    A hook blocks by exiting with 2 or by printing a refusal. Any other code is only its own
    failure.
    """
    said = {"exit_code": code, "text": stdout + stderr}
    if code == 2 or (code == 0 and _refuses(stdout)):
        return Event("hook", name, output=said, status="blocked")
    return Event("hook", name, output=said, status="ok" if code == 0 else "failed")


def hooks_that_could_not_run(events: Sequence[Event]) -> dict[str, str]:
    """A warning for each hook that the shell could not run, which agents pass over."""
    remedy = "Hooks run in the workspace, so put a script in the `fixture` or `files`."
    said = {x.name: last_words(x.output.get("text", "")) for x in events if is_unstarted(x)}
    return {name: f"a {name} hook could not run ({text}). {remedy}" for name, text in said.items()}


def _refuses(stdout: str) -> bool:
    match json_object(stdout):
        case {"continue": False}:
            return True
        case {"hookSpecificOutput": {"permissionDecision": decision}} | {"decision": decision}:
            return decision in ("deny", "block")
    return False
