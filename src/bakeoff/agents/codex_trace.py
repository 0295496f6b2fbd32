"""Reads Codex's stream, and adds from the hooks' log what the stream leaves out."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from bakeoff.agents.adapter import agent_event, json_lines
from bakeoff.agents.driver import AgentError, misconfigured
from bakeoff.agents.interception import HookLog, hook_event
from bakeoff.core.message import SAME_TOOL, Event
from bakeoff.core.outcome import FailureKind, Outcome, Usage
from bakeoff.usercode.process import Exit, last_words

_NO_CALLS = ("agent_message", "reasoning", "error", "todo_list")
_NOT_INPUT = ("id", "type", "status", "aggregated_output", "exit_code", "result", "error")
_STATUSES: dict[str | None, Any] = {"completed": "ok", "failed": "failed", "declined": "blocked"}
_SKILL_FILE = re.compile(r"skills/(?:\.system/)?([^/\s]+)/SKILL\.md")

# A failure has only its text to tell its kind. The first that matches holds.
_FAILURES: dict[str, FailureKind] = {
    r"quota exceeded|usage limit|status:? 402": "quota",
    r"status:? 40[13]|missing environment variable|token could not be refreshed": "auth",
    r"status:? 404|model_not_found": "not_found",
    r"status:? 429|rate limit": "rate_limit",
    r"error sending request|connection failed|waiting for network": "unreachable",
    r"status:? 5\d\d|high demand|at capacity|stream disconnected": "server",
    r"context window": "context_length",
}


def parse(ended: Exit) -> Outcome:
    """Turn a finished run into an outcome, or raise `AgentError` if the run itself broke."""
    items: dict[str, dict[str, Any]] = {}
    usage = failure = None
    has_started = is_complete = False
    for line in json_lines(ended.stdout):
        has_started = True
        match line:
            case {"item": {"id": str(name), "type": str(kind)} as item} if kind != "error":
                items[name], failure = item, None
            case {"type": "turn.completed"}:
                usage, is_complete = _usage(line.get("usage")), True
            case {"type": "error", "message": str(message)}:
                # Codex may yet recover from this error.
                failure = message
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                failure, is_complete = message, False
    events = [event for item in items.values() for event in _events(item)]
    # To Codex, the whole task is one turn.
    agent = agent_event(
        "codex", ["turn", "hook", "skill"], reported_turns=1 if is_complete else None
    )
    outcome = Outcome("", usage, events=[agent, *events])
    if ended.timed_out and failure is None:
        return replace(outcome, finish="timeout")
    if is_complete:
        answer = next((each.output for each in reversed(events) if each.kind == "message"), "")
        return replace(outcome, text=answer, finish="stop")
    if not has_started and ended.code > 0:
        raise misconfigured(f"Codex did not start (exit {ended.code}): {last_words(ended.stderr)}")
    said = last_words(failure or ended.stderr)
    if re.search(r"reasoning[._ ]effort", failure or ""):
        raise misconfigured(f"the provider rejects this `effort`: {said}", outcome)
    kinds = (kind for text, kind in _FAILURES.items() if re.search(text, failure or "", re.I))
    message = f"Codex did not finish (exit {ended.code}): {said}".removesuffix(": ")
    raise AgentError(message, next(kinds, "bad_request"), billed=outcome)


def _usage(counts: Mapping[str, int] | None) -> Usage | None:
    names = ("input", "output", "cached_input", "cache_write_input", "reasoning_output")
    return Usage(*(counts.get(f"{name}_tokens") for name in names)) if counts else None


def _events(item: dict[str, Any]) -> Iterator[Event]:
    if item["type"] == "agent_message":
        yield Event("message", output=item.get("text") or "")
    if item["type"] in _NO_CALLS:
        return
    given = {key: value for key, value in item.items() if key not in _NOT_INPUT}
    if "command" in given:
        given["command"] = _unwrapped(given["command"])
    status = _STATUSES.get(item.get("status"))
    output = item.get("aggregated_output", item.get("result")) if status else None
    yield Event("tool_call", item["type"], given, output, item["id"], status)
    if status == "ok" and item.get("tool") == "spawn_agent":
        yield Event("subagent", input=item.get("prompt"), parent=item["id"])


def with_skills(events: Sequence[Event], installed: Collection[str]) -> Iterator[Event]:
    """Add an event for each skill whose file was read, which is the only sign of its use."""
    for event in events:
        yield event
        if event.kind == "tool_call" and event.status == "ok":
            read = dict.fromkeys(_SKILL_FILE.findall(event.input.get("command", "")))
            yield from (Event("skill", x, parent=event.id) for x in read if x in installed)


def _unwrapped(command: str) -> str:
    """The command as the model wrote it: `ls`, for `/bin/bash -c 'ls'`."""
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", inner]:
                return inner
    return command


def with_hooks(events: Sequence[Event], log: HookLog) -> list[Event]:
    """Add the hooks, and the calls that the stream omits: stopped ones, and a subagent's.

    The stream and the log give a call different ids, so calls are paired in order, by tool and
    command.
    """
    left, merged, ids = list(events), [], {}
    for entry in log:
        if entry["kind"] == "hook":
            if entry["name"] == "Stop" and left and left[0].kind == "message":
                merged.append(left.pop(0))
            hook = hook_event(entry["name"], entry["code"], entry["stdout"], entry["stderr"])
            merged.append(replace(hook, parent=entry["id"]))
        elif entry["kind"] == "call":
            at = next((at for at, each in enumerate(left) if _is_same(each, entry)), None)
            if at is None:
                name = next((k for k, v in SAME_TOOL.items() if v == entry["name"]), entry["name"])
                merged.append(Event("tool_call", name, entry["input"], id=entry["id"]))
                continue
            ids[left[at].id] = entry["id"]
            given = left[at].input | entry["input"]
            merged += [*left[:at], replace(left[at], id=entry["id"], input=given)]
            del left[: at + 1]
            while left and left[0].parent:
                merged.append(left.pop(0))
    return [replace(each, parent=ids.get(each.parent, each.parent)) for each in merged + left]


def _is_same(event: Event, entry: Mapping[str, Any]) -> bool:
    """Whether an event in the stream and an entry in the hooks' log are the same tool call."""
    if event.kind != "tool_call" or entry.get("status") == "blocked":
        return False
    if entry["name"] == "Bash":
        ran = entry.get("ran") or entry["input"].get("command")
        return bool(event.input.get("command") == ran)
    if tool := event.input.get("tool"):
        return tool in entry["name"]
    return bool(SAME_TOOL.get(event.name) == entry["name"]) and "status" not in entry
