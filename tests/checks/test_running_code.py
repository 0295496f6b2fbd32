"""The `command` check on any arm's answer."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from bakeoff import Suite, SuiteError, checks, load

from support.helpers import PROJECT, only, refusal, write

needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")

TEST = "from solution import double\nassert double(2) == 4, 'wrong sum'"
RIGHT = "def double(x):\n    return 2 * x"


def attempts(outputs, **options):
    check = checks.command(
        [sys.executable, "-S", "test.py"],
        **{"answer_file": "solution.py", "files": {"test.py": "{{ test }}"}, **options},
    )
    cases = [{"out": output, "test": TEST} for output in outputs]
    return list(Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=[check]).run().attempts)


@pytest.mark.parametrize("sandbox", [pytest.param(None, marks=needs_sandbox), False])
def test_the_answer_or_its_one_code_block_meets_the_cases_tests(sandbox):
    outputs = {
        RIGHT: "exited with 0",
        f"Here you go:\n\n```python\n{RIGHT}\n```\nEnjoy!": "exited with 0",
        "def double(x):\n    return x": "wrong sum",
        f"```\n{RIGHT}\n```\nor\n```\n{RIGHT}\n```": "2 code blocks",
        "": "holds no code",
    }
    found = attempts(outputs, sandbox=sandbox)
    assert [each.status for each in found] == ["pass", "pass", "fail", "fail", "fail"]
    for attempt, reason in zip(found, outputs.values(), strict=True):
        assert reason in attempt.scores[0].reason


@needs_sandbox
def test_an_endless_loop_is_the_models_failure_under_not_too():
    attempt = only(attempts(["while True: print('x' * 999)"], timeout=0.3, not_=True))
    assert attempt.status == "fail" and "did not end within 0.3 s" in attempt.scores[0].reason


@needs_sandbox
def test_memory_is_limited():
    small, large = attempts(
        [f"x = bytearray({mb} << 20)\n{RIGHT}" for mb in (10, 200)], memory_mb=100
    )
    assert (small.status, large.status) == ("pass", "fail")
    assert "MemoryError" in large.scores[0].reason


@needs_sandbox
def test_the_code_has_no_network_no_keys_and_none_of_the_users_files():
    private = write("private.txt", "x").resolve()
    os.environ["MY_SETTING"] = "x"
    with socket.create_server(("127.0.0.1", 0)) as server:
        reaching = [
            f"import socket; socket.create_connection({server.getsockname()})\n{RIGHT}",
            f"open({str(private)!r})\n{RIGHT}",
            f"import os; os.environ['MY_SETTING']\n{RIGHT}",
        ]
        assert [each.status for each in attempts(reaching)] == ["fail"] * 3
        assert [each.status for each in attempts(reaching, sandbox=False)] == [
            "pass",
            "pass",
            "fail",
        ]


def test_a_missing_sandbox_is_known_before_any_call():
    os.environ["PATH"] = ""
    check = checks.command([sys.executable, "a.py"], answer_file="a.py")
    suite = Suite(cases=[{}], arms={"a": lambda: ""}, checks=[check])
    assert "needs bubblewrap" in refusal(suite)
    assert only(suite.validate()).severity == "warning"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Its `answer_file` can hold the answer"),
        ({"answer_file": "../a.py"}, "is not a path inside the workspace"),
        ({"answer_file": "a.py", "files": {"a.py": ""}}, "is also in `files`"),
        ({"memory_mb": 10}, "go with `answer_file`"),
    ],
)
def test_a_command_that_cannot_work_is_refused(options, message):
    check = checks.command([sys.executable], **options)
    assert message in refusal(Suite(cases=[{}], arms={"a": lambda: ""}, checks=[check]))


@needs_sandbox
def test_the_code_example_gives_pass_at_k(server):
    os.environ |= {"OPENAI_API_KEY": "not-a-real-key", "OPENAI_BASE_URL": server.url}
    right = (
        "```python\ndef split_bill(c, n):\n    return [c // n + (k < c % n) for k in range(n)]\n```"
    )
    replies = iter([right, right.replace("<", ">")])
    server.answer = lambda request: next(replies)
    run = load(PROJECT / "examples" / "code").run(ids=["split-bill"], arms=["luna@plain"], trials=2)
    assert run.arms["luna@plain"].pass_any_k == {1: 0.5, 2: 1}


def script(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)


def statuses(program, outputs=(RIGHT, "import absent", "raise SystemExit(127)")):
    check = checks.command([*program, "t.py"], answer_file="solution.py", files={"t.py": TEST})
    cases = [{"out": output} for output in outputs]
    run = Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=[check]).run()
    return [each.status for each in run.attempts]


@needs_sandbox
def test_a_version_managers_shim_runs_the_program_behind_it(monkeypatch):
    root = Path(".pyenv").absolute()
    script(root / "bin/pyenv", f'[ "$2" = python3 ] && echo {sys.executable}')
    for name in ("python3", "python2"):
        script(root / "shims" / name, f'exec {root}/libexec/pyenv exec {name} "$@"')
    monkeypatch.setenv("PATH", str(root / "shims"), prepend=os.pathsep)
    assert statuses(["python3", "-S"]) == ["pass", "fail", "fail"]
    with pytest.raises(SuiteError, match="pyenv has no `python2`"):
        statuses(["python2"])


@needs_sandbox
def test_a_program_that_cannot_start_is_an_error():
    script("wrapper", 'exec /nowhere/python "$@"')
    assert statuses([str(Path("wrapper").resolve())], [RIGHT]) == ["error"]
    assert statuses([sys.executable, "-S", "-m", "absent"], [RIGHT]) == ["error"]


@needs_sandbox
def test_a_script_of_another_environment_finds_its_interpreter_through_links():
    folder = Path.cwd()
    for name, target in (("base", sys.executable), ("venv", folder / "base/bin/python")):
        (folder / name / "bin").mkdir(parents=True)
        (folder / name / "bin/python").symlink_to(target)
    write(
        "venv/bin/runner", f"#!{folder}/venv/bin/python -S\nimport sys\nsys.path[0] = '.'\nimport t"
    ).chmod(0o755)
    for program in ("python", "runner"):
        assert statuses([str(folder / "venv/bin" / program)], [RIGHT]) == ["pass"]
