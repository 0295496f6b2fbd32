"""Agents as arms, with a fake Claude Code as a real subprocess."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from bakeoff import (
    AgentError,
    Exit,
    Invocation,
    Job,
    Outcome,
    Suite,
    UsageError,
    Workspace,
    checks,
    load,
)
from bakeoff.agents.adapter import Wiring
from bakeoff.agents.claude_code import ClaudeCode
from bakeoff.agents.codex import Codex

from support.agents import (
    KEY,
    SKILL,
    agent_suite,
    attempt,
    events,
    hook,
    install_fake_claude,
    sleepers,
    vendor,
)
from support.helpers import PROJECT, cli, flat, only, refusal, run_file, running, wait_until, write


@pytest.fixture(autouse=True)
def fake_claude(isolated):
    install_fake_claude()


def counting(task):
    """It also notes each start, outside the workspace."""
    return f"sh echo >> {Path('starts').absolute()}\n{task}"


def starts():
    return len(Path("starts").read_text()) if Path("starts").exists() else 0


JOB = {"task": "--go", "workspace": Path("/w"), "home": Path("/h")}


def test_claudes_effort_is_pinned_in_the_flag_the_variable_and_the_settings():
    own = {"env": {"CLAUDE_CODE_EFFORT_LEVEL": "max", "A": "b"}}
    made = ClaudeCode().invocation(Job(**JOB, effort="low", settings=own), Wiring())
    assert "--effort low" in " ".join(made.arguments) and made.stdin == "--go"
    assert made.env["CLAUDE_CODE_EFFORT_LEVEL"] == "low"
    assert json.loads(made.files[".arm.json"])["env"] == {
        **own["env"],
        "CLAUDE_CODE_EFFORT_LEVEL": "low",
    }
    assert "effort" not in repr(ClaudeCode().invocation(Job(**JOB), Wiring())).lower()


def test_codex_is_configured_by_file_and_its_shell_gets_no_key():
    own = {"model_reasoning_effort": "high", "features": {"apps": False}}
    job = Job(**JOB, effort="low", settings=own)
    config = tomllib.loads(Codex().invocation(job, Wiring()).files[".codex/config.toml"])
    assert config["model_reasoning_effort"] == "low"
    assert config["features"]["apps"] is config["features"]["omit_skill_descriptions"] is False
    assert "OPENAI_API_KEY" in config["shell_environment_policy"]["exclude"]
    with_login = Codex().invocation(job, Wiring(has_login=True)).files[".codex/config.toml"]
    assert "model_provider" not in with_login


@pytest.mark.slow
def test_the_environment_is_built_from_exact_names_and_no_key_is_kept():
    os.environ |= {"CLAUDE_CODE_EFFORT_LEVEL": "max", "OTHER": "x", "MY_TOKEN": "hush-hush-hush"}
    env = {"MY_TOKEN": "${MY_TOKEN}", "DB_PASSWORD": "written-in-the-suite"}
    agent_suite("sh env | tee env.txt", env=env).run(record="calls.jsonl")
    kept = Path("calls.jsonl").read_text()
    # Lines are in the order of their keys, so the check's may come before the agent's.
    [agent] = [line for line in map(json.loads, kept.splitlines()) if line.get("check") == ""]
    seen = dict(x.split("=", 1) for x in agent["outcome"]["text"].splitlines())
    assert not seen.keys() & {"CLAUDE_CODE_EFFORT_LEVEL", "OTHER", "OPENAI_API_KEY", "BAKEOFF_HOME"}
    assert seen["HOME"] == "~"
    assert all(seen[name].startswith("[hidden]") for name in ("ANTHROPIC_API_KEY", "MY_TOKEN"))
    assert not any(secret in kept for secret in (KEY, "hush-hush", "written-in-the-suite"))


@pytest.mark.slow
def test_a_proxys_password_and_a_key_in_a_list_of_settings_are_never_kept():
    os.environ["HTTPS_PROXY"] = "http://me:proxy-pass-0123@127.0.0.1:9"
    settings = {"servers": [{"headers": {"Authorization": "Bearer in-a-list-0123"}}]}
    suite = agent_suite("sh echo $HTTPS_PROXY", settings=settings)
    for run in suite.run(record="calls.jsonl"), suite.run(replay="calls.jsonl"):
        assert only(run.attempts).output == "http://[hidden]@127.0.0.1:9"
    kept = Path("calls.jsonl").read_text()
    assert "proxy-pass" not in kept and "in-a-list" not in kept


@pytest.mark.parametrize(("given", "seen"), [("intranet", "intranet,127.0.0.1"), ("*", "*")])
def test_an_agent_reaches_loopback_and_the_users_own_exceptions_with_no_proxy(given, seen):
    os.environ["no_proxy"] = given
    assert attempt('sh printf %s "$no_proxy"').output == seen


def test_checks_see_a_key_in_a_files_name_or_bytes_but_it_is_never_stored():
    task = r"sh K=$ANTHROPIC_API_KEY; printf $K > a; printf '\377'$K > b; touch $K"

    def shows_the_key(workspace):
        found = set(workspace.changed), workspace.read("a"), (workspace.path / "b").read_bytes()
        return found == ({KEY, "a", "b"}, KEY, b"\xff" + KEY.encode())

    live, cached, replayed = {"record": "calls.jsonl"}, {}, {"replay": "calls.jsonl"}
    for how in (live, cached, replayed):
        run = agent_suite(counting(task), [shows_the_key]).run(save=["results.json"], **how)
        assert only(run.attempts).status == "pass"
    assert starts() == 1
    for file in [Path("calls.jsonl"), Path("results.json"), *Path(".bakeoff").glob("*.db*")]:
        assert KEY.encode() not in file.read_bytes()


def test_a_login_replaces_the_key_and_is_never_kept():
    write("login.json", '{"oauth": {"accessToken": "oat-0123456789"}}')
    task = "sh cat ~/.claude/.credentials.json; echo key=$ANTHROPIC_API_KEY"
    assert attempt(task, login="login.json").output == '{"oauth": {"accessToken": "[hidden]"}}key='


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.json", '\ufeff{\r\n\t"env": {\r\n\t\t"V": 1.10\r\n\t}\r\n}\r\n'),
        ("s.toml", '\ufeff[env]\r\nV = "1.10"\r\n'),
    ],
)
def test_settings_come_from_a_file_as_it_was_saved(name, text):
    write(name, text.encode())
    assert json.loads(attempt("sh cat ~/.arm.json", settings=name).output)["env"] == {"V": "1.10"}


@pytest.mark.slow
def test_each_case_has_its_fixture_with_the_arms_files_over_it():
    write("repos/one/a.txt", "1")
    write("repos/two/a.txt", "2")
    write("repos/two/CLAUDE.md", "old")
    run = run_file("""
        cases: [{id: one, repo: one}, {id: two, repo: two}]
        arms:
          a:
            agent: claude-code
            task: sh cat a.txt CLAUDE.md; echo x >> a.txt
            fixture: "repos/{{ repo }}"
            files: {CLAUDE.md: " new {{ repo }}"}
        checks: [{min_length: 1}]
        trials: 2
    """)
    assert [each.output for each in run.attempts] == ["1 new one"] * 2 + ["2 new two"] * 2
    assert Path("repos/one/a.txt").read_text() == "1"


@pytest.mark.parametrize(
    ("arm", "said"),
    [
        ({"agent": "claude"}, "Did you mean `claude-code`?"),
        ({"files": {"../x": ""}}, "is not a path inside the workspace"),
        ({"files": {"/etc/x": ""}}, "is not a path inside the workspace"),
        ({"files": "{{ files }}"}, "is not a path inside the workspace"),
        ({"fixture": "fake/{{ up }}"}, "is not inside fake/"),
        ({"fixture": "."}, "is the suite's folder"),
        ({"files": {".claude/settings.json": "{"}}, "is not JSON"),
        ({"plugin_dir": "fake"}, "holds no part of a plugin"),
        ({"skills": "fake"}, "there is no SKILL.md"),
        ({"agent": "codex", "max_turns": 3}, "max_turns: codex cannot honour this"),
        (
            {"agent": "codex", "stubs": {"gh": ""}, "settings": {"sandbox_mode": "read-only"}},
            "logging",
        ),
        ({"stubs": {"../gh": ""}}, "bare name"),
        ({"intercepts": [{"tool": "Bash", "matching": "("}]}, "not a regular expression"),
        ({"intercepts": [{"tool": "Bash"}], "settings": {"disableAllHooks": True}}, "switch off"),
        ({"env": {"HOME": "/root"}}, "throw-away"),
        ({"env": {"A": "${UNSET}"}}, "UNSET is not set"),
        ({"executable": "./nowhere"}, "cannot run `./nowhere`"),
        ({"login": "nowhere.json"}, "Log in first"),
    ],
)
def test_a_mistake_is_refused_before_any_start(arm, said):
    case = {"task": counting(""), "files": {"../x": ""}, "up": "../.."}
    assert said in refusal(agent_suite(suite={"cases": [case]}, **arm))
    assert starts() == 0


def test_a_case_reaches_the_home_folder_only_if_the_suite_points_there(tmp_path_factory):
    os.environ["HOME"] = str(home := tmp_path_factory.mktemp("home"))
    write(home / "repos/one/a.txt", "1")

    def with_repo(repo):
        return {"cases": [{"task": "sh cat a.txt", "repo": repo}]}

    reaching = agent_suite(fixture="{{ repo }}", suite=with_repo("~/repos/one"))
    assert "is not inside the suite's folder" in refusal(reaching)
    assert attempt(fixture="~/repos/{{ repo }}", suite=with_repo("one")).output == "1"


def test_a_folder_of_files_is_laid_over_the_fixture_as_it_is():
    write("repo/CLAUDE.md", "old")
    write("repo/a.txt", "kept")
    for text in ("Write {{ name }} in templates.", "edited"):
        write("new/CLAUDE.md", text)
        found = attempt("sh cat CLAUDE.md a.txt", fixture="repo", files="new")
        assert found.output == f"{text}kept"


def test_the_suites_own_repository_is_a_fixture_without_its_history():
    write("app/a.txt", "1")
    write("app/.git/HEAD", "before")
    suite = {
        "cases": [{"task": "sh ls -A"}],
        "arms": {"a": {"agent": "claude-code", "fixture": "..", "rehearse": False}},
        "checks": [{"equals": "a.txt"}],
    }
    path = write("app/evals/bakeoff.yaml", json.dumps(suite))
    load(path).run(record="calls.jsonl")
    write("app/.git/HEAD", "after the recording was committed")
    assert only(load(path).run(replay="calls.jsonl").attempts).status == "pass"


def test_what_an_arm_cannot_report_is_refused():
    assert "reports no `turn` events" in refusal(
        agent_suite(checks=[{"max_turns": 2}], agent="codex")
    )
    assert "reports no cost" in refusal(agent_suite(suite={"max_cost_usd": 1}, agent="codex"))
    plain = Suite(cases=[{"q": "a"}], arms={"f": lambda q: q}, checks=[{"file": "a"}])
    assert "leaves no files" in refusal(plain)


def test_what_this_machine_lacks_is_refused(monkeypatch):
    write("above/CLAUDE.md", "Be brief.")
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(Path("above").absolute()))
        assert "CLAUDE.md, which it reads" in refusal(agent_suite())
    os.environ["PATH"] = str(Path("fake/bin").absolute())
    assert "needs bubblewrap" in refusal(agent_suite(sandbox=True))
    del os.environ["ANTHROPIC_API_KEY"]
    assert "ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN is not set" in refusal(agent_suite())


@pytest.mark.slow
def test_the_free_first_run_of_one_arm_keeps_every_arm_from_paying():
    arms = {
        "sound": {"effort": "low"},
        "downgraded": {"effort": "xhigh"},
        "rejected": {"effort": "bogus"},
        "dropped": {"settings": {"model": 5}},
        "typo": {"intercepts": [{"tool": "bash"}]},
    }
    arms = {name: {"agent": "claude-code", **arm} for name, arm in arms.items()}
    with vendor() as model:
        said = refusal(agent_suite(counting(""), suite={"arms": arms}))
    assert "arms.downgraded.effort: claude-code sends `high` to m in place of `xhigh`" in said
    assert "Unknown --effort value 'bogus'" in said and "ignored the arm's `settings`" in said
    assert "Did you mean `Bash`?" in said and "sound" not in said
    assert (starts(), model.headers) == (0, [])


@pytest.mark.slow
def test_a_hook_that_cannot_start_is_refused_or_pointed_out_and_has_not_fired(caplog):
    early = agent_suite(settings=hook("SessionStart", "hooks/mine.sh"), rehearse=True)
    assert "a SessionStart hook could not run" in refusal(early)
    late = {
        "settings": hook("PreToolUse", "hooks/mine.sh"),
        "checks": [{"hook_fired": "PreToolUse"}],
    }
    assert attempt(**late).status == "fail" and "a PreToolUse hook could not run" in caplog.text
    assert attempt(**late, files={"hooks/mine.sh": "#!/bin/sh\nexit 1"}).status == "pass"


def test_the_proxy_passes_requests_on_and_keeps_them():
    with vendor() as model:
        request = only(events(attempt("hello", record_requests=True), "request"))
    assert request.input == only(model.requests) and request.output == {"status": 200}


@pytest.mark.slow
def test_stubs_answer_by_their_arguments_and_are_logged_in_order():
    rules = [{"matching": "^pr list", "stdout": "7"}, {"matching": "merge", "exit_code": 3}]
    found = attempt(
        "sh gh pr list\nsh gh merge; gh other",
        [{"called_tool": ["Bash", "gh", "Bash", "gh"]}, {"called_tool": "gh", "count": 3}],
        stubs={"gh": rules},
    )
    assert found.status == "pass" and "no stub matches" in found.output
    assert [(each.input, each.status) for each in events(found, "stub")] == [
        ("pr list", "ok"),
        ("merge", "failed"),
        ("other", "failed"),
    ]


@pytest.mark.slow
def test_intercepts_block_or_fake_and_fail_closed():
    intercepts = [
        {"tool": "Bash", "matching": "push"},
        {"tool": "B*", "matching": "curl", "result": "$(it's) ok"},
    ]
    task = "sh touch push\nsh touch curl\nsh touch fine; rm ../lib/hook_script.py ../lib/plan.json\nsh touch late"
    found = attempt(task, intercepts=intercepts, settings=hook("SessionStart", "true"))
    calls = events(found, "tool_call")
    assert [call.status for call in calls] == ["blocked", "faked", "ok", "failed"]
    assert calls[1].output == "$(it's) ok"
    assert [change.name for change in events(found, "change")] == ["fine"]
    assert events(found, "hook")[0].name == "SessionStart"


def test_checks_see_the_workspace_and_an_edited_one_scores_again_for_nothing():
    write("repo/gone.txt", "x")
    write("repo/kept.json", '{"n": 1}')
    write("hidden/test.sh", "test -x run.sh && test ! -e gone.txt && test -L link")
    task = counting(
        "sh rm gone.txt; printf '\\377' > bin; touch run.sh; chmod +x run.sh; ln -s kept.json link"
    )
    assert attempt(task, [{"file": "gone.txt"}], fixture="repo").status == "fail"

    def untouched_by_other_checks(workspace: Workspace):
        return workspace.run(["od", "-An", "-tx1", "bin"]).stdout.split() == ["ff"]

    later = [
        checks.command(["sh", "test.sh"], fixture="hidden"),
        checks.command(["rm", "bin"]),
        checks.equals("1", file="link", field="n"),
        untouched_by_other_checks,
    ]
    measures = {"touched": lambda workspace: len(workspace.changed)}
    found = attempt(task, later, fixture="repo", suite={"measures": measures})
    assert (found.status, found.cached, found.spent_usd, starts()) == ("pass", True, 0, 1)
    assert (found.measures, found.cost_usd) == ({"touched": 4}, 0.01)


def test_running_python_is_no_change():
    found = attempt("sh mkdir __pycache__; touch __pycache__/a.pyc a.py")
    assert [each.name for each in events(found, "change")] == ["a.py"]


def test_a_file_that_becomes_a_folder_is_deleted_and_the_reverse_is_added():
    found = attempt("sh rm -r a b; mkdir a; touch b", files={"a": "x", "b/c": "x"})
    changes = [(each.name, each.input) for each in events(found, "change")]
    assert changes == [("a", "deleted"), ("b", "added"), ("b/c", "deleted")]


def test_a_judge_can_be_shown_the_diff(server):
    server.answer = lambda request: '{"reason": "Fine.", "score": 5}'
    judge = {"judge": "It is tidy.", "model": "lab/small", "context_from": "change"}
    lab = {"providers": {"lab": {"base_url": server.url}}}
    assert attempt("sh echo new > a.txt", [judge], lab, files={"a.txt": "old\n"}).status == "pass"
    assert "-old\n+new" in only(server.requests).prompt


@pytest.mark.slow
def test_a_replay_is_a_lock_that_names_what_moved_and_the_cache_knows_the_version():
    write("skills/greet/SKILL.md", SKILL.format("greet"))
    write("repo/a.txt", "1")

    def suite(**changed):
        arm = {"fixture": "repo", "skills": "skills", "effort": "low", **changed}
        return agent_suite(counting("sh touch made"), [{"file": "made"}], **arm)

    def replayed(**changed):
        return only(suite(**changed).run(replay="calls.jsonl").attempts)

    suite().run(record="calls.jsonl")
    assert suite(retries=1).dry_run().arms["a"].cached == 1
    install_fake_claude("newer/bin")
    write("newer/bin/version", "2.0")
    assert not only(suite().run().attempts).cached and starts() == 2
    shutil.rmtree("newer")
    shutil.rmtree("fake")
    del os.environ["ANTHROPIC_API_KEY"], os.environ["BAKEOFF_PAID_AGENTS"]
    assert replayed().status == "pass"
    assert '`effort` changed from "low" to "high"' in replayed(effort="high").error
    write("repo/a.txt", "2")
    write("skills/greet/SKILL.md", "edited")
    assert "a.txt in `fixture` changed, and greet/SKILL.md in `skills` changed" in replayed().error


@pytest.mark.slow
def test_a_rate_limit_is_tried_again_in_a_clean_workspace_with_its_cost():
    task = f"sh echo 429 >> log\nfail rate_limit once {Path('refused').absolute()}"
    found = attempt(task, [{"file": "log", "equals": "429"}])
    assert (found.status, found.retries, found.cost_usd, found.spent_usd) == ("pass", 1, 0.02, 0.02)


@pytest.mark.parametrize(
    ("task", "arm", "paid"),
    [
        ("fail authentication_failed", {}, 1),
        ("fail billing_error", {}, 1),
        ("", {"effort": "bogus"}, 1),
        ("", {"settings": {"model": 5}}, 1),
        ("fail rate_limit", {"retries": 0}, 2),
        ("sh kill -9 $PPID", {}, 2),
    ],
)
def test_a_breakdown_is_no_sample_and_is_not_cached(task, arm, paid):
    suite = agent_suite(counting(task), suite={"trials": 2, "concurrency": 1}, **arm)
    run = suite.run()
    assert (run.arms["a"].errors, run.arms["a"].pass_rate, starts()) == (2, None, paid)
    assert suite.dry_run().arms["a"].cached == 0


@pytest.mark.parametrize(
    ("subtype", "finish"), [("error_max_turns", "max_turns"), ("error_max_budget_usd", "max_cost")]
)
def test_a_cap_is_a_failure(subtype, finish):
    found = attempt(f"cap {subtype}")
    assert (found.status, found.finish, found.cost_usd) == ("fail", finish, 0.01)


@pytest.mark.slow
def test_a_hang_is_a_failure_with_its_cost_and_leaves_no_process():
    seconds = f"600.{os.getpid()}"
    found = attempt(f"sh (setsid sleep {seconds} &); sleep {seconds}", timeout=1.5)
    assert (found.status, found.finish, found.cost_usd) == ("fail", "timeout", 0.01)
    assert sleepers(seconds) == []


@pytest.mark.slow
def test_closing_the_terminal_leaves_no_process():
    seconds = f"60.{os.getpid()}"
    arms = {"a": {"agent": "claude-code", "rehearse": False}}
    write("bakeoff.yaml", json.dumps({"cases": [{"task": f"sh sleep {seconds}"}], "arms": arms}))
    with running("run") as process:
        wait_until(lambda: sleepers(seconds))
        process.send_signal(signal.SIGHUP)
        assert (process.wait(60), sleepers(seconds)) == (130, [])


@pytest.mark.slow
def test_kill_9_leaves_neither_the_agent_nor_a_daemon_that_it_started():
    seconds = f"601.{os.getpid()}"
    task = f"sh (setsid sleep {seconds} &); sleep {seconds}"
    arms = {"a": {"agent": "claude-code", "rehearse": False}}
    write("bakeoff.yaml", json.dumps({"cases": [{"task": task}], "arms": arms}))
    with running("run", env={**os.environ, "TMPDIR": tempfile.mkdtemp(dir=Path.cwd())}) as process:
        wait_until(lambda: len(sleepers(seconds)) == 2)
        process.kill()
    wait_until(lambda: not sleepers(seconds))


def test_resuming_is_refused_once_a_cases_fixture_or_the_endpoint_has_changed():
    write("repos/a/notes.txt", "one")
    arm = {"agent": "claude-code", "fixture": "repos/{{ repo }}", "rehearse": False}
    suite = Suite(cases=[{"task": "fail unknown", "repo": "a"}], arms={"a": arm})
    assert only(suite.run().attempts).status == "error"
    write("repos/a/notes.txt", "two")
    os.environ["ANTHROPIC_BASE_URL"] = "http://127.0.0.1:9"
    with pytest.raises(UsageError, match="endpoints and files that cases name have changed"):
        suite.run(resume=True)


@pytest.mark.slow
def test_a_model_that_never_replies_is_an_error():
    found = attempt("wait", timeout=0.5)
    assert (found.status, found.error) == (
        "error",
        "the model sent no reply within the `timeout` of 0.5 s",
    )


def test_running_out_of_time_while_the_api_refuses_is_an_error():
    stream = '{"type": "system", "subtype": "api_retry", "error": "authentication_failed"}'
    with pytest.raises(AgentError) as caught:
        ClaudeCode().parse(Exit(0, stream, timed_out=True))
    assert caught.value.kind == "auth"


def test_the_suites_budget_stops_agents_too():
    run = agent_suite(counting(""), suite={"trials": 9, "max_cost_usd": 0.025}).run()
    assert (starts(), run.gate.exit_code) == (2, 3)


@pytest.mark.slow
def test_a_dry_run_takes_the_arms_cap_as_its_ceiling_and_learns_from_the_cache():
    arms = {"a": {"agent": "claude-code", "max_cost_usd": 0.5, "rehearse": False}}
    suite = {"cases": [{"task": counting("")}], "arms": arms, "max_cost_usd": 5}
    write("bakeoff.yaml", json.dumps(suite))

    def forecast():
        return " ".join(cli("run", "--dry-run", "--trials", "4").stdout.split())

    said = forecast()
    assert "at most $2.00. Only a run shows the cost of: a." in said and starts() == 0
    assert "within the budget" in said and "No price" not in said
    cli("run")
    assert "3 calls would likely cost $0.030, and at most $1.50." in forecast()


@pytest.mark.slow
def test_starts_are_spaced():
    run = agent_suite("sh date +%s.%N", suite={"trials": 2}, spacing=1).run()
    first, second = sorted(float(each.output) for each in run.attempts)
    assert second - first > 0.3


@pytest.mark.slow
def test_the_examples_check_passes_only_the_task_that_was_done():
    step = """sed -i.old 's/split(" ")/split()/' text.py"""
    shutil.copytree(PROJECT / "examples" / "skill", "skill")
    path = Path("skill/bakeoff.yaml")
    own = f"rehearse: false\n    task: {json.dumps(f'sh {step}')}"
    path.write_text(path.read_text().replace("effort: low", own).replace("  with-skill:", "  #"))
    attempts = load(path).run().attempts
    assert [each.case for each in attempts if each.scores[0].passed] == ["spaces"]


@pytest.mark.slow
def test_pytest_pays_only_when_told_to():
    del os.environ["BAKEOFF_PAID_AGENTS"]
    assert "--bakeoff-agents" in refusal(agent_suite(counting("")))
    assert attempt(script=[]).cost_usd == 0
    suite = {"cases": [{"task": counting("")}], "arms": {"a": {"agent": "claude-code"}}}
    write("a.bakeoff.yaml", json.dumps(suite))
    command = [sys.executable, "-m", "pytest", "--assert=plain", "--bakeoff-agents"]
    assert subprocess.run(command, capture_output=True).returncode == 0 and starts() == 1


class Shell:
    program, honours, reports = "sh", ["model"], []

    def invocation(self, job):
        return Invocation(["-s"], {"MODEL": job.model or ""}, job.task, {".rc": "at home"})

    def parse(self, ended):
        if ended.code:
            raise AgentError(f"exit {ended.code}")
        return Outcome(ended.stdout)


def test_a_users_driver_gets_the_workspace_stubs_and_time_limit():
    found = attempt(
        "echo $MODEL $(gh) $(cat ~/.rc) > a",
        [{"file": "a", "equals": "big 7 at home"}],
        agent=Shell(),
        model="big",
        stubs={"gh": "7"},
    )
    assert (found.status, found.cost_usd, found.usage) == ("pass", None, None)
    assert attempt("exit 4", agent=Shell).error == "exit 4"
    assert attempt("sleep 60", agent=Shell, timeout=0.2).finish == "timeout"
    assert "Shell cannot honour this" in refusal(agent_suite(agent=Shell, effort="low"))


@pytest.mark.parametrize("name", ["program", "honours", "reports"])
def test_a_driver_with_a_mistyped_attribute_is_refused(name):
    assert f"its `{name}` must be" in refusal(agent_suite(agent=type("Odd", (Shell,), {name: None})))  # fmt: skip


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_the_sandbox_holds_the_agent_and_its_checks():
    secret = write("answers.txt", "42").absolute()
    check = {"command": ["test", "!", "-e", str(secret)]}
    found = attempt(
        f"cat {secret}; touch made; echo no", [check, {"file": "made"}], agent=Shell, sandbox=True
    )
    assert (found.status, found.output) == ("pass", "no\n")


@pytest.mark.slow
def test_a_trigger_rate_counts_prompts_rivals_and_errors():
    write("skills/greet/SKILL.md", SKILL.format("greet").replace("\n", "\r\n").encode())
    write("skills/wave/SKILL.md", SKILL.format("wave"))
    write("fire.txt", "\ufeffskill greet\r\n\r\nskill wave\r\nfail invalid_request\r\n".encode())
    write(
        "bakeoff.yaml",
        """
        trigger:
          skill: greet
          should: fire.txt
          should_not: ["sh cat ~/.claude/skills/greet/SKILL.md", cap error_max_turns, "well\\nskill greet"]
          min_prompts: 3
        arms: {a: {agent: claude-code, skills: skills}}
        """,
    )
    shown = flat(cli("run", "-o", "out.json", code=3, env={"COLUMNS": "120"}).stdout)
    results = json.loads(Path("out.json").read_text())
    rate = only(results["trigger"])
    figures = [rate[name]["value"] for name in ("recall", "false_positive_rate", "precision")]
    assert figures == pytest.approx([1 / 2, 1 / 3, 1 / 2])
    assert rate["recall"]["interval"] == pytest.approx([0.0945, 0.9055], abs=1e-4)
    assert (rate["errors"], rate["competitors"]) == (1, 2)
    assert "Trigger rate of greet" in shown and "skill wave a yes 0/1 0 wave (1)" in shown
    stub = results["attempts"][3]["output"]
    assert "Use it to greet people." in stub and "The body" not in stub


@pytest.mark.parametrize(
    ("trigger", "said"),
    [
        ({"min_prompts": 10}, "has 2 prompts, too few"),
        ({"should": ["Fix the bug, please", "please fix the bugs"]}, "nearly repeats"),
        ({"should_not": ["Say hello", "Other"]}, "is in both lists"),
        ({"min_model": "opus"}, "is below the trigger's `min_model`"),
        ({"min_model": "llama"}, "cannot be ranked"),
        ({"skill": "bundle"}, "is not installed. Did you mean `bundled`?"),
    ],
)
def test_a_weak_trigger_is_refused_before_spending(trigger, said):
    sound = {"skill": "bundled", "should": ["Say hello", "Welcome our guest"], "min_prompts": 2}
    arms = {"a": {"agent": "claude-code", "model": "claude-sonnet-4-6"}}
    assert said in refusal(Suite(trigger=sound | trigger, arms=arms))
