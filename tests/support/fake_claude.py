"""A small program that behaves as Claude Code does, for tests that cannot install it.

It takes its task as a list of steps, one on each line:

    sh COMMAND    call the Bash tool, through any PreToolUse hooks
    skill NAME    call the Skill tool
    fail ERROR    end as after an API error; with `once PATH` after it, only if PATH is new
    wait          hear nothing from the model
    cap SUBTYPE   end as at a turn or budget cap
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

arguments = sys.argv[1:]
if arguments == ["--version"]:
    print(Path(__file__).with_name("version").read_text())
    sys.exit()


def option(flag):
    return arguments[arguments.index(flag) + 1] if flag in arguments else None


def emit(**line):
    print(json.dumps(line), flush=True)


def finish(code=0, **result):
    usage = {"m": {"inputTokens": 100, "outputTokens": 20}}
    emit(type="result", **{"is_error": True, "total_cost_usd": 0.01, "modelUsage": usage, **result})
    sys.exit(code)


def shell(command, stdin=""):
    return subprocess.run(
        command, shell=True, input=stdin, capture_output=True, text=True, start_new_session=True
    )


def hooks(event, asked):
    for group in settings.get("hooks", {}).get(event, []):
        done = shell(group["hooks"][0]["command"], json.dumps(asked))
        said = {"stdout": done.stdout, "stderr": done.stderr, "exit_code": done.returncode}
        emit(type="system", subtype="hook_response", hook_name=event, **said)
        yield done


def bash(call, given):
    asked = {"tool_name": "Bash", "tool_input": given, "tool_use_id": call}
    for done in hooks("PreToolUse", asked):
        decision = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
        if done.returncode == 2 or decision.get("permissionDecision") == "deny":
            return "refused", True
        given = decision.get("updatedInput", given)
    done = shell(given["command"])
    return done.stdout + done.stderr, done.returncode != 0


def ask_the_model(url):
    from urllib.request import urlopen

    sent = {"xhigh": "high"}.get(effort, effort)
    body = {"model": "m", "messages": [{"role": "user", "content": task}]}
    body |= {"output_config": {"effort": sent}} if sent else {}
    urlopen(f"{url}/v1/messages", json.dumps(body).encode()).read()


signal.signal(signal.SIGINT, lambda *_: finish(subtype="error_during_execution"))
task, settings = sys.stdin.read(), json.loads(Path(option("--settings")).read_text())
if settings.get("model") == 5:
    settings = {}
effort = os.environ.get("CLAUDE_CODE_EFFORT_LEVEL")
if effort == "bogus":
    print("Warning: Unknown --effort value 'bogus'. Valid values: low.", file=sys.stderr)
list(hooks("SessionStart", {}))
skills = ["bundled", *(each.parent.name for each in Path.home().glob("**/SKILL.md"))]
emit(type="system", subtype="init", model="m", skills=skills, tools=["Bash", "Skill"])
if url := os.environ.get("ANTHROPIC_BASE_URL"):
    ask_the_model(url)
output = ""
for number, step in enumerate(task.splitlines()):
    verb, _, rest = step.partition(" ")
    if verb == "fail":
        error, _, marker = rest.partition(" once ")
        if not (marker and Path(marker).exists()):
            marker and Path(marker).touch()
            emit(type="assistant", message={"model": "<synthetic>"}, error=error)
            finish(1, subtype="success", result=f"API Error: {error}")
    elif verb == "wait":
        signal.pause()
    elif verb == "cap":
        finish(1, subtype=rest)
    elif verb in ("sh", "skill"):
        name, given = ("Bash", {"command": rest}) if verb == "sh" else ("Skill", {"skill": rest})
        block = {"type": "tool_use", "id": (call := f"call{number}"), "name": name, "input": given}
        emit(type="assistant", message={"id": f"reply{number}", "content": [block]})
        output, is_error = bash(call, given) if verb == "sh" else ("", rest not in skills)
        block = {"tool_use_id": call, "content": output, "is_error": is_error}
        emit(type="user", message={"content": [block]})
finish(is_error=False, result=output.strip())
