"""Command arms and command checks on Windows."""

import asyncio
import json
import os
import sys
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

import bakeoff
from bakeoff import Suite
from bakeoff.cli.starting import import_

from support.helpers import only, refusal, wait_until, write

pytestmark = [
    pytest.mark.windows,
    pytest.mark.skipif(sys.platform != "win32", reason="needs Windows, or .ci/with-wine"),
]

PYTHON = sys.executable


def command_suite(command, q="Oslo", **options):
    return Suite(
        cases=[{"q": q}],
        arms={"app": {"command": command, **options}},
        checks=[{"equals": "{{ q }}"}],
    )


def code_suite(code, command=(PYTHON, "answer.py"), **options):
    return Suite(
        cases=[{"q": code}],
        arms={"app": lambda q: q},
        checks=[{"command": list(command), "answer_file": "answer.py", **options}],
    )


@pytest.mark.parametrize("program", ["./app", "./app.CMD", "app"])
def test_a_case_is_never_an_argument_of_a_batch_file(program):
    write("app.cmd", b"@echo %*\r\n")
    message = refusal(command_suite([program, "{{ q }}"], q="R&echo x>ran.txt"))
    assert "through cmd.exe" in message and "`stdin`" in message
    assert not Path("ran.txt").exists()


def promptfoo_config(provider):
    config = {"prompts": ["{{ q }}"], "providers": [provider], "tests": [{"vars": {"q": "R&D ø"}}]}
    return write("promptfooconfig.yaml", json.dumps(config))


def test_a_prompt_is_never_an_argument_of_a_batch_file_in_a_promptfoo_config():
    write("app.cmd", b"@echo %*\r\n")
    assert "through cmd.exe" in refusal(bakeoff.load(promptfoo_config("exec: ./app")))


def test_promptfoos_echo_is_imported_as_a_program_that_windows_has():
    CliRunner().invoke(import_, [str(promptfoo_config("echo"))], catch_exceptions=False)
    assert only(bakeoff.load("bakeoff.yaml").run().attempts).output == "R&D ø"


def test_a_batch_file_is_found_on_path_and_gets_a_case_whole_through_stdin():
    write("bin/echo.py", "import sys; print(sys.argv[1] + sys.stdin.read())")
    write("bin/app", "#!/bin/sh\n")  # npm puts such a script beside each of its .cmd files.
    write("bin/app.cmd", f'@"{PYTHON}" "%~dp0echo.py" %*\r\n'.encode())
    os.environ["PATH"] += os.pathsep + str(Path("bin").absolute())
    suite = command_suite(["app", "said:"], q='R&D "%OS%"', stdin="{{ q }}")
    assert only(suite.run().attempts).output == 'said:R&D "%OS%"'


def test_an_edit_to_a_program_named_without_its_extension_is_noticed():
    for answer in ("Bergen", "Oslo"):
        write("app.cmd", f"@echo {answer}\r\n".encode())
        assert only(command_suite(["./app"], cache=True).run().attempts).output == answer


@pytest.mark.parametrize("program", ["./app.py", "cls"])
def test_the_advice_for_what_is_no_program_fits_windows(program):
    write("app.py", "print('Oslo')")
    message = refusal(command_suite([program]))
    assert "[python, app.py]" in message and "chmod" not in message


def test_any_text_passes_through_a_python_program_with_its_line_ends():
    text = 'Tromsø 東京 R&D "%OS%"\nsecond line'
    script = "import sys; print(ascii(sys.stdin.read())); print(sys.argv[1])"
    suite = command_suite([PYTHON, "-c", script, "{{ q }}"], q=text, stdin="{{ q }}")
    assert only(suite.run().attempts).output == f"{text!a}\n{text}"


def test_output_in_a_code_page_is_an_error_and_not_a_wrong_answer():
    script = "import os; os.write(1, b'Troms\\xf8')"
    attempt = only(command_suite([PYTHON, "-c", script], q="Tromsø").run().attempts)
    assert attempt.status == "error" and "0xf8 of the output is not valid UTF-8" in attempt.error


def test_a_timeout_ends_a_child_whose_parent_has_already_gone():
    # The child holds the output open, so the attempt lasts until its time is up.
    write(
        "app.py",
        """
        import subprocess, sys
        command = [sys.executable, "-c", "import time; time.sleep(100)"]
        child = subprocess.Popen(command, stdout=sys.stdout)
        with open("child.txt", "w") as file:
            file.write(str(child.pid))
        """,
    )
    attempt = only(command_suite([PYTHON, "app.py"], timeout=8, retries=0).run().attempts)
    assert attempt.status == "error" and "8 s" in attempt.error
    child = int(Path("child.txt").read_text())
    wait_until(lambda: not psutil.pid_exists(child))


def test_a_loop_that_cannot_start_programs_is_named():
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        run = runner.run(command_suite([PYTHON, "-V"]).arun())
    assert "WindowsProactorEventLoopPolicy" in only(run.attempts).error


def test_the_sandbox_is_refused_with_its_reason():
    message = refusal(code_suite("pass"))
    assert "runs only on Linux" in message and "`sandbox: false`" in message
    assert "not enforced on Windows" in refusal(code_suite("pass", sandbox=False, memory_mb=50))


def test_code_runs_unconfined_with_sockets_and_without_the_users_keys():
    os.environ["OPENAI_API_KEY"] = "sk-not-for-the-answer"
    code = "import os, socket\nsocket.socket().close()\nassert 'OPENAI_API_KEY' not in os.environ"
    assert only(code_suite(code, sandbox=False).run().attempts).status == "pass"


def test_code_that_prints_for_ever_fails_at_its_time_limit():
    suite = code_suite("while True: print('x' * 100_000)", sandbox=False, timeout=3)
    attempt = only(suite.run().attempts)
    assert attempt.status == "fail" and "did not end within 3 s" in str(attempt.scores)


def test_a_check_gives_a_batch_file_no_argument_that_cmd_would_run():
    check = {"files": {"check.cmd": "@exit 0"}, "answer_file": "a.py", "sandbox": False}
    suite = Suite(
        cases=[{"q": "test_a.py"}, {"q": "R&D"}],
        arms={"app": lambda q: q},
        checks=[{"command": ["./check", "{{ q }}"], **check}],
    )
    plain, special = suite.run().attempts
    assert (plain.status, special.status) == ("pass", "error")
    assert "takes '&' for code" in special.error


def test_a_checks_file_cannot_name_a_drive():
    suite = code_suite("pass", sandbox=False, files={str(Path("out.txt").absolute()): "x"})
    assert "is not a path inside the workspace" in refusal(suite)
