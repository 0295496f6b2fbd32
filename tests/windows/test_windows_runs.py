"""Runs on Windows: the console, drives, open files, interruption and the store."""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from click.testing import CliRunner

import bakeoff
from bakeoff import BakeoffError, Suite, UsageError, open_run
from bakeoff.cli.starting import init
from bakeoff.cli.store import prune
from bakeoff.support import files
from bakeoff.support.system import command_line

from support.helpers import COMMAND, PROJECT, cli, on_model, only, wait_until, write
from support.stand_in import HANG

pytestmark = [
    pytest.mark.windows,
    pytest.mark.skipif(sys.platform != "win32", reason="needs Windows, or .ci/with-wine"),
]

TEXT = "Tromsø 東京"

# This runs a command with a console for its standard output, and presses Ctrl-C when told to.
TERMINAL = """
import ctypes, os, signal, subprocess, sys
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # A CI runner may have disabled Ctrl-C.
signal.signal(signal.SIGINT, signal.SIG_IGN)
with open("CONOUT$", "wb", buffering=0) as console, open("stderr.txt", "wb") as errors:
    command = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=console, stderr=errors)
if sys.stdin.read() == "Ctrl-C":
    os.kill(0, signal.CTRL_C_EVENT)
sys.exit(command.wait())
"""


def in_a_console(*arguments):
    """Start bakeoff in a hidden console of its own, so that no key reaches the tests."""
    return subprocess.Popen(
        [sys.executable, "-c", TERMINAL, *COMMAND, *arguments],
        stdin=subprocess.PIPE,
        creationflags=subprocess.CREATE_NO_WINDOW,
    )


def write_suite(server, **keys):
    suite = {
        "cases": [{"id": "a", "q": TEXT}],
        "providers": {"lab": {"base_url": server.url}},
        "models": {"m": {"model": "lab/x", "price": {"input": 100, "output": 0}}},
        "prompts": {"p": "{{ q }}"},
        "checks": [{"equals": "{{ q }}"}],
    }
    return write("bakeoff.yaml", json.dumps(suite | keys))


def stored_attempts():
    try:
        return len(open_run().attempts)
    except UsageError:
        return 0


@pytest.fixture
def other_drive(tmp_path):
    folder = os.environ.get("BAKEOFF_TEST_OTHER_DRIVE")
    if not folder or Path(folder).drive.lower() == tmp_path.drive.lower():
        pytest.skip("BAKEOFF_TEST_OTHER_DRIVE names no folder on another drive")
    with tempfile.TemporaryDirectory(dir=folder) as name:
        yield Path(name)


def test_a_run_from_a_spreadsheet_prints_and_writes_every_report_in_utf8(server):
    write("cases/a.csv", f"id,q\r\na,{TEXT}\r\n".encode("utf-8-sig"))
    write("cases/b.csv", b"id,q\r\nb,Oslo\r\n")
    write("app.py", "def answer(q):\n    print('asked', q)\n    return 'Oslo'")
    write_suite(server, cases="cases/*.csv", arms={"app": {"python": "app.py:answer"}})
    reports = [Path(f"out/run.{each}") for each in ("json", "jsonl", "csv", "md", "xml", "html")]
    outputs = [word for each in reports for word in ("-o", each)]

    # The suite's name is a pattern for bakeoff to expand, and the flag's value is not.
    done = cli("run", "bake*.yaml", "--name", "cases/*", *outputs)
    assert TEXT in done.stdout and f"asked {TEXT}" in done.stderr
    run = open_run()
    assert run.name == "cases/*"
    assert (run.arms["m@p"].pass_rate, run.arms["app"].pass_rate) == (1, 0.5)

    texts = {each.suffix: each.read_bytes().decode("utf-8-sig") for each in reports}
    assert run.arms["m@p"].cost_usd == pytest.approx(0.002)
    assert len(json.loads(texts[".json"])["attempts"]) == 4
    assert len(list(csv.DictReader(texts[".csv"].splitlines()))) == 4
    assert len(ElementTree.parse("out/run.xml").findall(".//failure")) == 1
    assert texts[".html"].rstrip().endswith("</html>")
    for suffix in (".json", ".jsonl", ".csv", ".md", ".xml"):
        assert TEXT in texts[suffix] and "\r\r" not in texts[suffix], suffix


def test_a_function_may_print_when_only_standard_output_is_a_console(server):
    write("app.py", "def answer(q):\n    print('asked', q)\n    return q")
    write_suite(server, arms={"app": {"python": "app.py:answer"}})
    with in_a_console("run") as terminal:
        terminal.communicate(timeout=100)
    errors = Path("stderr.txt").read_text("utf-8")
    assert terminal.returncode == 0, errors
    assert f"asked {TEXT}" in errors and open_run().arms["app"].pass_rate == 1


@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_a_stopped_run_leaves_no_program_behind_and_resumes(server, how):
    write(
        "app.py",
        """
        import os, sys, time
        if sys.argv[1] == "2" and not os.path.exists("child.txt"):
            with open("child.txt", "w") as file:
                file.write(str(os.getpid()))
            time.sleep(100)
        print(sys.argv[1])
        """,
    )
    arms = {"app": {"command": [sys.executable, "app.py", "{{ q }}"]}}
    suite = write_suite(server, cases=[{"q": "1"}, {"q": "2"}], arms=arms)
    server.answer = lambda request: "1" if request.prompt == "1" else HANG
    child = Path("child.txt")
    with in_a_console("run") as terminal:
        try:
            wait_until(lambda: child.exists() and child.read_text() and stored_attempts() == 2)
        finally:
            family = psutil.Process(terminal.pid).children(recursive=True)
            if how == "kill":
                # In a virtual environment there are two: a launcher, and then the real Python.
                *_, program = (each for each in family if each.cmdline()[-2:] == ["bakeoff", "run"])
                program.kill()
            terminal.communicate(how.encode(), timeout=60)
    if how == "Ctrl-C":
        assert terminal.returncode == 130 and "--resume" in Path("stderr.txt").read_text("utf-8")
    assert int(child.read_text()) in [each.pid for each in family]
    wait_until(lambda: not any(each.is_running() for each in family))
    assert (open_run().status, stored_attempts()) == ("interrupted", 2)

    server.requests.clear()
    server.answer = lambda request: request.prompt
    resumed = bakeoff.load(suite).run(resume=True)
    assert [each.status for each in resumed.attempts] == ["pass"] * 4
    assert only(server.requests).prompt == "2"


def test_the_watchdog_ends_a_marked_program_when_bakeoff_dies():
    script = """
import os, subprocess, sys
from bakeoff.usercode.watchdog import watchdog
command = [sys.executable, "-c", "import time; time.sleep(100)"]
quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
print(subprocess.Popen(command, env=os.environ | watchdog.marker(), **quiet).pid, flush=True)
os._exit(0)
"""
    child = int(subprocess.check_output([sys.executable, "-c", script], timeout=60))
    wait_until(lambda: not psutil.pid_exists(child))


def test_a_recording_and_a_baseline_from_linux_hold_after_git_changes_their_line_ends():
    for file in (PROJECT / "examples" / "cities").glob("*.*"):
        if file.is_file():
            write(file.name, re.sub(rb"\r?\n", b"\r\n", file.read_bytes()))
    run = bakeoff.load("bakeoff.yaml").run(replay="calls.jsonl", baseline="baseline.json")
    assert run.gate.exit_code == 0
    assert {each.status for each in run.attempts} == {"pass", "fail"}


def test_a_recording_and_a_report_may_be_on_another_drive(server, other_drive):
    suite, recording = write_suite(server), other_drive / "calls.jsonl"
    bakeoff.load(suite).run(record=recording, save=other_drive / "run.md")
    server.answer = lambda request: "not what was recorded"
    assert only(bakeoff.load(suite).run(replay=recording, cache=False).attempts).output == TEXT
    assert (other_drive / "run.md").exists()


def test_a_suite_and_its_cases_may_be_on_different_drives(other_drive):
    write("cases.csv", "q,expected\nOslo,Oslo\n")
    flags = ["--cases", "cases.csv", "--model", "ollama/small", "--yes"]
    CliRunner().invoke(init, [str(other_drive), *flags], catch_exceptions=False)
    assert Path("cases.csv").absolute().as_posix() in (other_drive / "bakeoff.yaml").read_text()


def test_a_promptfoo_config_may_be_on_another_drive(other_drive):
    write(other_drive / "prompts/ask.txt", "{{ q }}")
    config = {
        "prompts": ["file://prompts/ask.txt"],
        "providers": ["echo"],
        "tests": [{"vars": {"q": "Oslo"}, "assert": [{"type": "equals", "value": "Oslo"}]}],
        "outputPath": "results.json",
    }
    file = write(other_drive / "promptfooconfig.yaml", json.dumps(config))
    assert only(bakeoff.load(file).run().attempts).status == "pass"
    assert Path("results.json").exists()


def test_an_output_that_is_open_is_refused_before_any_call(server):
    with (
        write("run.csv", "old").open(),
        pytest.raises(BakeoffError, match="Close it if it is open"),
    ):
        on_model(server).run(save="run.csv")
    assert server.requests == [] and Path("run.csv").read_text() == "old"


def test_an_output_that_is_open_for_a_moment_is_written(server):
    run = on_model(server).run()
    threading.Timer(0.3, write("run.csv", "old").open().close).start()
    run.save("run.csv")
    assert "m@p" in Path("run.csv").read_text("utf-8")


def test_a_locked_file_loses_no_update():
    counter = write("counter.txt", "0")

    def add_one(_):
        with files.locked(counter):
            count = int(counter.read_text())
            with files.writing(counter) as file:
                file.write(b"%d" % (count + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(20)))
    assert counter.read_text() == "20"


def test_pruning_gives_the_space_back():
    for size in (1_000_000, 1):
        Suite(name="a", cases=[{"q": "x" * size}], arms={"app": lambda q: q}).run()
    store = Path(".bakeoff")
    assert sum(each.stat().st_size for each in store.iterdir()) > 1_000_000
    CliRunner().invoke(prune, ["--keep", "1", "--yes"], catch_exceptions=False)
    assert sum(each.stat().st_size for each in store.iterdir()) < 500_000
    assert only(open_run().attempts).output == "x"


def test_a_commands_own_model_call_is_captured(server):
    write(
        "app.py",
        """
        import json, os, sys, urllib.request
        body = {"model": "small", "messages": [{"role": "user", "content": sys.argv[1]}]}
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
        print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
        """,
    )
    os.environ["OPENAI_BASE_URL"] = server.url
    arm = {"command": [sys.executable, "app.py", "{{ q }}"], "capture": True}
    suite = Suite(cases=[{"q": TEXT}], arms={"app": arm})
    assert [only(suite.run().attempts).output for _ in range(2)] == [TEXT, TEXT]
    assert len(server.requests) == 1  # The second run's call came from the cache.


def test_a_hint_is_quoted_for_windows_shells():
    done = CliRunner().invoke(init, ["sub\\new one", "--example", "cities"], catch_exceptions=False)
    assert 'Next: bakeoff run "sub\\new one"' in done.output


def test_a_quoted_command_gives_back_its_words_through_cmd():
    words = ["plain", "sub\\new", "a b\\", "R&D", "it's", "a,b"]
    write("words.py", "import json, sys; print(json.dumps(sys.argv[1:]))")
    line = command_line([sys.executable, "words.py", *words])
    assert json.loads(subprocess.check_output(line, shell=True)) == words
