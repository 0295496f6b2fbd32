"""The real Claude Code and Codex, offline: `.ci/with-agent-clis FOLDER pytest -m agent_cli`"""

import json
import os
from pathlib import Path

import pytest

import bakeoff
from bakeoff import Suite

from support.agents import (
    KEY,
    SKILL,
    agent_suite,
    allow_paying,
    attempt,
    events,
    hook,
    sleepers,
    vendor,
)
from support.helpers import PROJECT, only, refusal, write
from support.manual import run_examples

pytestmark = pytest.mark.agent_cli

CLAUDE = {"agent": "claude-code", "model": "claude-sonnet-4-6", "allowed_tools": ["Bash"]}
CODEX = {"agent": "codex", "model": "gpt-5.5"}
both = pytest.mark.parametrize("arm", [CLAUDE, CODEX], ids=["claude", "codex"])


@pytest.fixture(autouse=True)
def fresh_installs(isolated):
    if not (folder := os.environ.get("BAKEOFF_TEST_AGENT_CLIS")):
        pytest.fail("run these under .ci/with-agent-clis")
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    allow_paying()


def bash(command, **more):
    return {"tool": "Bash", "input": {"command": command}, **more}


def without_own_retries(arm):
    if arm is CLAUDE:
        return {**arm, "env": {"CLAUDE_CODE_MAX_RETRIES": "0"}}
    provider = {"name": "lab", "base_url": os.environ["OPENAI_BASE_URL"], "wire_api": "responses"}
    provider |= {"env_key": "OPENAI_API_KEY", "request_max_retries": 0, "stream_max_retries": 0}
    return {**arm, "settings": {"model_provider": "lab", "model_providers": {"lab": provider}}}


@both
def test_an_a_b_of_a_skill_shows_all_that_happened(arm):
    write("plugin/.claude-plugin/plugin.json", '{"name": "demo"}')
    write("plugin/skills/greet/SKILL.md", SKILL.format("greet"))
    write("repo/old.txt", "old")
    write(Path.home() / ".claude" / "CLAUDE.md", "THE MACHINE'S OWN")
    write(Path.home() / ".codex" / "AGENTS.md", "THE MACHINE'S OWN")
    os.environ["CLAUDE_CODE_EFFORT_LEVEL"] = "max"
    if arm is CLAUDE:
        task = {"description": "look", "prompt": "SUBTASK", "subagent_type": "general-purpose"}
        own = [
            {"tool": "Skill", "input": {"skill": "greet"}},
            {"tool": "Agent", "input": {**task, "run_in_background": False}},
        ]
    else:
        arm = {"agent": "codex"}  # its default model has subagents
        own = [
            bash("cat ~/.agents/skills/greet/SKILL.md"),
            {
                "tool": "spawn_agent",
                "input": {"task_name": "look", "message": "SUBTASK", "fork_turns": "none"},
            },
            {"tool": "wait_agent", "input": {"timeout_ms": 10000}},
        ]
    arm = {
        **arm,
        "effort": "low",
        "fixture": "repo",
        "files": {".claude/settings.json": '{"env": {"CLAUDE_CODE_EFFORT_LEVEL": "high"}}'},
        "settings": hook("Stop", "touch stopped"),
        "stubs": {"gh": "pull request 7"},
        "intercepts": [
            {"tool": "Bash", "matching": "git push"},
            {"tool": "Bash", "matching": "deploy", "result": "it's live"},
        ],
        "record_requests": True,
    }
    checks = [
        {"name": "skill", "used_skill": "greet"},
        {"file": "pr.txt", "equals": "pull request 7"},
        {"file": "pushed", "not": True},
        {"file": "deployed", "not": True},
        {"called_tool": "gh", "matching": "^pr create$"},
        {"called_tool": "Bash", "matching": "git push"},
        {"hook_fired": "Stop"},
        {"used_subagent": True},
        {"command": ["test", "-f", "stopped", "-a", "-f", "old.txt"]},
        {"equals": "All done."},
    ]
    script = [
        *own,
        bash("gh pr create > pr.txt"),
        bash("touch deployed; ./deploy"),
        bash("touch pushed; git push", when="SUBTASK"),
        {"text": "All done."},
    ]
    arms = {"with": {**arm, "plugin_dir": "plugin"}, "without": arm}
    suite = Suite(cases=[{"task": "--Do the task."}], arms=arms, checks=checks)
    with vendor(*script) as model:
        with_skill, without = suite.run(record="calls.jsonl").attempts
    assert [(s.check, s.reason) for s in with_skill.scores if not s.passed] == []
    assert with_skill.status == "pass"
    assert [score.check for score in without.scores if not score.passed] == ["skill"]
    assert {"blocked", "faked"} <= {call.status for call in events(without, "tool_call")}
    efforts = {(r.get("output_config") or r["reasoning"])["effort"] for r in model.requests}
    assert efforts == {"low"}
    assert all(KEY in str(dict(headers)) for headers in model.headers)
    sent = [
        json.dumps([e.input for e in events(each, "request")]) for each in (with_skill, without)
    ]
    assert ["Use it to greet people" in each for each in sent] == [True, False]
    assert "it's live" in sent[0] and "MACHINE'S OWN" not in sent[0]
    assert KEY not in Path("calls.jsonl").read_text()
    assert with_skill.usage.output_tokens >= 500
    assert (with_skill.cost_usd is None) == (arm["agent"] == "codex")
    assert [each.status for each in suite.run(replay="calls.jsonl").attempts] == ["pass", "fail"]


def test_what_the_clis_get_wrong_in_silence_is_refused_before_anything_is_paid():
    write("plugin/.claude-plugin/plugin.json", "{broken")
    arms = {
        "downgraded": {**CLAUDE, "effort": "xhigh"},
        "rejected": {**CLAUDE, "effort": 5000},
        "dropped": {**CLAUDE, "settings": {"permissions": {"allow": 5}, "hooks": {}, "model": 5}},
        "plugin": {**CLAUDE, "plugin_dir": "plugin"},
        "number": {**CODEX, "effort": 5000},
        "typo": {**CODEX, "settings": {"sandbox_mod": "read-only"}},
    }
    with vendor() as model:
        said = refusal(Suite(cases=[{"task": "Go."}], arms=arms, checks=[{"min_length": 0}]))
    lines = {name: only(x for x in said.splitlines() if f"arms.{name}" in x) for name in arms}
    assert "sends `high` to claude-sonnet-4-6 in place of `xhigh`" in lines["downgraded"]
    assert "Unknown --effort value '5000'" in lines["rejected"]
    assert "ignored the arm's `settings`" in lines["dropped"]
    assert "plugin did not load" in lines["plugin"]
    assert "model_reasoning_effort" in lines["number"] and "sandbox_mod" in lines["typo"]
    assert model.headers == []


def test_a_misspelt_tool_is_refused():
    arm = {**CLAUDE, "script": [], "rehearse": True}
    assert "there is no tool `bash`" in refusal(agent_suite(**arm, tools=["bash"]))
    assert attempt(**arm, tools=["Bash", "Read", "Edit", "Grep", "Agent", "Skill"]).status == "pass"


@both
def test_a_bad_key_stops_the_run_and_is_no_sample(arm):
    with vendor() as model:
        model.refuse = lambda number: (401, "authentication_error", "invalid x-api-key")
        suite = {"trials": 5, "concurrency": 1}
        run = agent_suite("Go.", suite=suite, **without_own_retries(arm)).run()
    assert {(each.status, each.error_kind) for each in run.attempts} == {("error", "auth")}
    assert run.arms["a"].pass_rate is None and len(model.headers) <= 2


@both
def test_a_rate_limit_is_tried_again_in_a_clean_workspace(arm):
    with vendor(bash("echo x >> log")) as model:
        model.refuse = lambda number: number == 2 and (429, "rate_limit_error", "Slow down")
        found = attempt("Go.", [{"file": "log", "equals": "x"}], **without_own_retries(arm))
    assert (found.status, found.retries) == ("pass", 1)
    assert found.cost_usd == (pytest.approx(3 * 0.0045) if arm is CLAUDE else None)


@both
def test_an_address_where_nothing_listens_is_an_error_not_a_time_out(arm):
    with vendor():
        arm = without_own_retries(arm)
    assert attempt("Go.", **arm, retries=0, timeout=60).error_kind == "unreachable"


def test_an_outage_that_only_a_subagent_meets_is_no_sample():
    task = {"description": "look", "prompt": "SUBTASK", "run_in_background": False}
    with vendor({"tool": "Agent", "input": task}) as model:
        model.refuse = lambda number: number == 2 and (529, "overloaded_error", "Overloaded")
        found = attempt("Go.", **CLAUDE, retries=0, env={"CLAUDE_CODE_MAX_RETRIES": "0"})
    assert found.status == "error" and "a subagent's request failed" in found.error


def test_an_effort_that_the_provider_rejects_stops_the_run():
    with vendor() as model:
        model.refuse = lambda n: (400, "invalid_value", "Invalid value for 'reasoning.effort'")
        suite = {"trials": 3, "concurrency": 1}
        run = agent_suite("Go.", suite=suite, **CODEX, effort="bogus").run()
    assert "rejects this `effort`" in run.arms["a"].last_error and len(model.headers) == 1


def test_a_budget_stop_is_a_failure_with_its_cost():
    with vendor(bash("true")):
        found = attempt("Go.", **CLAUDE, max_cost_usd=0.001)
    assert (found.status, found.finish) == ("fail", "max_cost")
    assert found.cost_usd == pytest.approx(0.0045)


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_hang_is_a_failure_and_leaves_no_process(sandbox):
    arms = {
        name: {**arm, "timeout": 8, "sandbox": sandbox, "rehearse": False}
        for name, arm in [("claude", CLAUDE), ("codex", CODEX)]
    }
    seconds = f"600.{os.getpid()}"
    with vendor(bash(f"touch started; sleep {seconds}"), bash(f"sleep {seconds}")):
        claude, codex = (
            Suite(cases=[{"task": "Go."}], arms=arms, checks=[{"min_length": 0}]).run().attempts
        )
    for found in (claude, codex):
        assert (found.status, found.finish) == ("fail", "timeout")
        assert only(events(found, "change")).name == "started"
    assert claude.cost_usd > 0 and codex.usage is None
    assert sleepers(seconds) == []


@both
def test_the_sandbox_hides_the_machine_and_still_runs_stubs_and_hooks(arm):
    secret = write("answers.txt", "42").absolute()
    found = attempt(
        "Go.",
        [{"file": "seen", "equals": "stubbed"}, {"hook_fired": "Stop"}],
        **arm,
        sandbox=True,
        stubs={"gh": "stubbed"},
        settings=hook("Stop", "true"),
        script=[bash(f"(cat {secret}; gh) > seen")],
    )
    assert (found.status, found.cost_usd) == ("pass", 0), found


def test_the_fixtures_permissions_hold_and_a_denial_is_pointed_out(caplog):
    found = attempt(
        "/greet them",
        [{"file": "allowed"}, {"file": "denied", "not": True}, {"used_skill": "greet"}],
        files={
            ".claude/settings.json": '{"permissions": {"allow": ["Bash(sh:*)"]}}',
            ".claude/skills/greet/SKILL.md": SKILL.format("greet"),
        },
        script=[bash("sh -c 'touch allowed'"), bash("python3 -c \"open('denied', 'w')\"")],
    )
    assert found.status == "pass", found
    assert "a was denied Bash" in caplog.text


def test_the_example_needs_no_key():
    del os.environ["ANTHROPIC_API_KEY"], os.environ["BAKEOFF_PAID_AGENTS"]
    run = bakeoff.load(PROJECT / "examples" / "skill" / "wiring.yaml").run()
    assert {name: arm.pass_rate for name, arm in run.arms.items()} == {"with-skill": 1, "plain": 0}


def test_the_manual_runs():
    with vendor() as model:
        run_examples(PROJECT / "docs" / "agents.md", model)
