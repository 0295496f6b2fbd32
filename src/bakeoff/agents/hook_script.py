"""Runs beside the agent, as its stubs and hooks, and logs what it sees.

It is copied into each attempt's folder and started many times, so it uses the standard library
alone and imports little.
"""

import json
import os
import re
import signal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MARK = "[bakeoff]"
"""Written to standard error, to tell bakeoff's hooks from the user's."""

_REGEX_SECONDS = 2


def _log(plan: "Any", **entry: object) -> None:
    # One unbuffered write keeps the lines of concurrent hooks from mixing.
    with open(plan["log"], "ab", buffering=0) as log:  # noqa: PTH123
        log.write(json.dumps(entry).encode() + b"\n")


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _texts(each)]
    return [str(value)]


def _fits(rule: "Any", value: object) -> bool:
    # A slow pattern must fail here: if the agent timed the hook out, the call would go through.
    signal.alarm(_REGEX_SECONDS)
    found = any(re.search(rule.get("matching", ""), text) for text in _texts(value) or [""])
    signal.alarm(0)
    return found


def stub(plan: "Any", name: str, *arguments: str) -> int:
    """Play a stubbed program: answer by the first rule that matches the arguments."""
    line = " ".join(arguments)
    unmatched: Any = {"stderr": f"{name}: no stub matches these arguments\n", "exit_code": 127}
    rule = next((each for each in plan["stubs"][name] if _fits(each, line)), unmatched)
    stdout, stderr, code = rule.get("stdout", ""), rule.get("stderr", ""), rule.get("exit_code", 0)
    _log(plan, kind="stub", name=name, input=line, output=stdout + stderr, code=code)
    sys.stdout.write(stdout)
    sys.stderr.write(stderr)
    return int(code)


def start(plan: "Any") -> int:
    """Log that the session has started, which proves that the agent read its settings."""
    sys.stderr.write(MARK)
    _log({"log": plan["start_log"]}, kind="start")
    return 0


def call(plan: "Any") -> int:
    """Log a tool call before it runs, and block or fake it if an intercept matches."""
    sys.stderr.write(MARK)
    asked = json.load(sys.stdin)
    tool, given = asked["tool_name"], asked.get("tool_input")
    entry = {"kind": "call", "id": asked.get("tool_use_id"), "name": tool, "input": given}
    rules = (each for each in plan["intercepts"] if re.match(each["tool"], tool))
    if (rule := next((each for each in rules if _fits(each, given)), None)) is None:
        _log(plan, **entry)
        return 0
    is_faked = rule["result"] is not None
    said = rule["result"] if is_faked else rule["reason"]
    # Only a shell call can be swapped for a harmless one. Any other is refused with the text.
    decision: dict[str, object] = {
        "permissionDecision": "deny",
        "permissionDecisionReason": said or "(no output)",
    }
    if is_faked and tool == "Bash":
        entry["ran"] = f"printf %s {rule['quoted_result']}"
        decision = {
            "permissionDecision": "allow",
            "updatedInput": given | {"command": entry["ran"]},
        }
    _log(plan, **entry, status="faked" if is_faked else "blocked", output=said)
    json.dump({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}, sys.stdout)
    return 0


def hook(plan: "Any", event: str, command: str) -> int:
    """Run and log one of the user's hooks, for an agent that does not report them."""
    import subprocess

    given = sys.stdin.buffer.read()
    done = subprocess.run(["bash", "-c", command], input=given, capture_output=True)
    asked = json.loads(given)
    _log(
        plan,
        kind="hook",
        name=":".join(filter(None, [event, asked.get("tool_name")])),
        id=asked.get("tool_use_id"),
        code=done.returncode,
        stdout=done.stdout.decode(errors="replace"),
        stderr=done.stderr.decode(errors="replace"),
    )
    sys.stdout.buffer.write(done.stdout)
    sys.stderr.buffer.write(done.stderr)
    return done.returncode


if __name__ == "__main__":
    with open(os.path.join(os.path.dirname(__file__), "plan.json"), "rb") as file:  # noqa: PTH118, PTH120, PTH123
        modes: "Any" = {"stub": stub, "start": start, "call": call, "hook": hook}
        sys.exit(modes[sys.argv[1]](json.load(file), *sys.argv[2:]))
