"""Reads Claude Code's output.

Its exit code and `subtype` can each claim success after a failure, so neither is trusted alone.
"""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from bakeoff.agents import hook_script
from bakeoff.agents.adapter import agent_event, json_lines
from bakeoff.agents.driver import AgentError, misconfigured
from bakeoff.agents.interception import hook_event
from bakeoff.core.message import Event
from bakeoff.core.outcome import FailureKind, Finish, Outcome, Usage
from bakeoff.usercode.process import Exit, last_words

_CAPS: dict[str | None, Finish] = {
    "error_max_turns": "max_turns",
    "error_max_budget_usd": "max_cost",
}
_FAILURES: dict[str | None, FailureKind] = {
    "authentication_failed": "auth",
    "oauth_org_not_allowed": "auth",
    "billing_error": "quota",
    "model_not_found": "not_found",
    "rate_limit": "rate_limit",
    "overloaded": "server",
    "server_error": "server",
}
_REJECTED_EFFORT = "Unknown --effort value"


def parse(ended: Exit) -> Outcome:
    """Turn a finished run into an outcome, or raise `AgentError` if the run itself broke."""
    stream = _StreamReader()
    for line in json_lines(ended.stdout):
        stream.read(line)
    outcome, result = stream.outcome(), stream.result
    if warning := next((x for x in ended.stderr.splitlines() if _REJECTED_EFFORT in x), None):
        raise misconfigured(f"Claude Code rejects this `effort`: {last_words(warning)}", outcome)
    if problems := stream.start.get("plugin_errors"):
        raise misconfigured(f"a plugin did not load: {last_words(str(problems))}", outcome)
    if lost := stream.subagent_error:
        # The main agent goes on without its subagent, and reports success.
        kind, said = lost
        raise AgentError(f"a subagent's request failed: {last_words(said)}", kind, billed=outcome)
    if ended.timed_out and stream.api_error is None:
        return replace(outcome, finish="timeout")
    if ended.timed_out:
        message = f"its time ran out while its requests were failing ({stream.api_error})"
        raise AgentError(message, _FAILURES.get(stream.api_error, "server"), billed=outcome)
    # The exit code matters too, since the agent may have died with more results due.
    if result.get("is_error") is False and ended.code == 0:
        return replace(outcome, finish="stop")
    if cap := _CAPS.get(result.get("subtype")):
        return replace(outcome, finish=cap)
    if result.get("stop_reason") == "refusal":
        return replace(outcome, finish="refusal", refusal=result.get("result"))
    said = last_words(result.get("result") or " ".join(result.get("errors", ())) or ended.stderr)
    if not (stream.start or result) and ended.code > 0:
        raise misconfigured(f"Claude Code did not start (exit {ended.code}): {said}")
    message = f"Claude Code did not finish (exit {ended.code}): {said}".removesuffix(": ")
    kind = _FAILURES.get(stream.api_error, "bad_request")
    if kind == "server" and not result.get("api_error_status") and not outcome.cost_usd:
        # No server has answered any request.
        kind = "unreachable"
    raise AgentError(message, kind, billed=outcome)


def full_name(skill: str, installed: Collection[str]) -> str:
    """A skill's installed name. A plugin's skill may have been called without its prefix."""
    prefixed = (each for each in installed if each.endswith(f":{skill}"))
    return skill if skill in installed else next(prefixed, skill)


class _StreamReader:
    """Gathers the events and the result from Claude Code's JSON lines, one line at a time."""

    def __init__(self) -> None:
        self.start: dict[str, Any] = {}
        self.result: dict[str, Any] = {}
        """The last result. Background subagents cause several, whose costs are cumulative."""
        self.api_error: str | None = None
        """The error of the latest request, if it failed."""
        self.subagent_error: tuple[FailureKind, str] | None = None
        self._events: dict[object, Event] = {}
        self._denied: list[str] = []
        self._turn_counts: list[int] = []

    def read(self, line: dict[str, Any]) -> None:
        match line:
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                self.api_error = line.get("error", self.api_error)
            case {"type": "assistant", "message": {"content": [*blocks]} as message}:
                self.api_error = None
                for block in blocks:
                    self._read_assistant_block(
                        block, message.get("id"), line.get("parent_tool_use_id")
                    )
            case {"type": "user", "message": {"content": [*blocks]}}:
                for block in blocks:
                    self._read_tool_result(block)
            case {"type": "result"}:
                self.result = line
                if "num_turns" in line:
                    self._turn_counts.append(line["num_turns"])
                for denial in line.get("permission_denials") or ():
                    self._update(denial.get("tool_use_id"), status="blocked")
            case {"subtype": "init"}:
                self.start = self.start or line
            case {"subtype": "permission_denied", "tool_name": str(tool)}:
                self._denied.append(tool)
            case {"subtype": "api_retry"}:
                self.api_error = line.get("error") or "unknown"
            case {"subtype": "hook_response", "hook_name": str(name)}:
                stdout, stderr = line.get("stdout") or "", line.get("stderr") or ""
                if not stderr.startswith(hook_script.MARK):
                    self._events[object()] = hook_event(name, line.get("exit_code"), stdout, stderr)
            case {"subtype": "task_started", "subagent_type": str(kind), "tool_use_id": str(call)}:
                self._events["task", call] = Event(
                    "subagent", kind, line.get("prompt"), parent=call
                )
            case {"subtype": "task_notification", "tool_use_id": str(call)}:
                status = "ok" if line.get("status") == "completed" else "failed"
                self._update(("task", call), output=line.get("summary"), status=status)
                self._note_failure(line.get("failure"))

    def _note_failure(self, failure: object) -> None:
        match failure:
            case {"message": str(message), "details": str(details)}:
                for name, kind in _FAILURES.items():
                    # The model itself may choose one that does not exist for its subagent.
                    if f"error type {name}," in details and kind != "not_found":
                        self.subagent_error = kind, message

    def _read_assistant_block(
        self, block: dict[str, Any], reply: str | None, parent: str | None
    ) -> None:
        """Add one block of a reply. Each block arrives on a line of its own."""
        if parent is None or block.get("type") == "text":
            fresh = Event("message" if parent else "turn", output="", parent=parent)
            so_far = self._events.setdefault(("reply", reply), fresh).output
            self._update(
                ("reply", reply), output="\n".join(filter(None, [so_far, block.get("text")]))
            )
        if block.get("type") == "tool_use":
            call = Event(
                "tool_call", block["name"], block.get("input"), id=block["id"], parent=parent
            )
            self._events[call.id] = call

    def _read_tool_result(self, block: dict[str, Any]) -> None:
        if (call := self._events.get(block.get("tool_use_id"))) is None:
            return
        content = block.get("content")
        if isinstance(content, list):
            content = "\n".join(each.get("text", f"[{each.get('type')}]") for each in content)
        self._update(call.id, output=content, status="failed" if block.get("is_error") else "ok")
        if call.name == "Skill" and not block.get("is_error"):
            name = full_name(call.input.get("skill", "").lstrip("/"), self.start.get("skills", ()))
            self._events["skill", call.id] = Event("skill", name, parent=call.id)

    def _update(self, key: object, **fields: Any) -> None:
        if key in self._events:
            self._events[key] = replace(self._events[key], **fields)

    def outcome(self) -> Outcome:
        facts = {name: self.start.get(name) for name in ("skills", "tools")}
        facts["reported_turns"] = sum(self._turn_counts) if self._turn_counts else None
        agent = agent_event("claude-code", (), denied=list(dict.fromkeys(self._denied)), **facts)
        return Outcome(
            "" if self.result.get("is_error") else self.result.get("result") or "",
            usage=_usage(self.result.get("modelUsage")),
            cost_usd=self.result.get("total_cost_usd"),
            events=[agent, *self._events.values()],
            model=self.start.get("model"),
        )


def _usage(by_model: dict[str, dict[str, int]] | None) -> Usage | None:
    """Sum the tokens by model.

    The result's `usage` omits subagents, and is zero at a budget stop.
    """
    if by_model is None:
        return None
    fresh, written, read, stored = (
        sum(each.get(f"{name}Tokens", 0) for each in by_model.values())
        for name in ("input", "output", "cacheReadInput", "cacheCreationInput")
    )
    return Usage(fresh + read + stored, written, read, stored)
