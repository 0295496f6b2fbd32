"""What is printed never changes a verdict, and never gives CI a command."""

import json
import os
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import Suite, open_run
from bakeoff.support.wording import printable, printable_json

from support.helpers import COMMAND, cli, only, write
from support.stand_in import failure

# As the runners of GitHub Actions, Azure Pipelines and TeamCity find a command in a line.
CI_COMMAND = re.compile(r"^\s*::.*::|##(vso|teamcity)?\[")
HOSTILE = "::error::a ##[error]b ##vso[task.complete]c ##teamcity[buildProblem]"


def commands_in(output):
    return [line for line in re.split("[\r\n]", output) if CI_COMMAND.search(line)]


@pytest.mark.slow
@pytest.mark.parametrize(("wanted", "code"), [("Oslo", 0), ("Bergen", 1)])
def test_a_reader_that_has_closed_changes_no_attempt_and_no_exit_code(wanted, code, server):
    replies = iter([failure(503, headers={"retry-after": "0"}), "Oslo"])
    server.answer = lambda request: next(replies)
    write("app.py", "def answer(q):\n    print(q * 5000, flush=True)\n    return q")
    write(
        "bakeoff.yaml",
        f"""
        cases: [{{q: Oslo}}]
        providers: {{lab: {{base_url: "{server.url}"}}}}
        models: [lab/small]
        prompts: {{p: "{{{{ q }}}}"}}
        arms: {{app: {{python: "app.py:answer"}}}}
        checks: [{{equals: {wanted}}}]
        gate: {{min_pass_rate: 1}}
        """,
    )
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "run"], stdout=writer, stderr=writer, timeout=120)
    os.close(writer)
    assert done.returncode == code
    assert [each.output for each in open_run("latest").attempts] == ["Oslo", "Oslo"]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="it needs a POSIX shell")
@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_stream_that_is_closed_from_the_start_changes_no_attempt_and_no_exit_code(closing):
    write("app.py", "def answer(q):\n    print(q, flush=True)\n    return q")
    write("bakeoff.yaml", "cases: [{q: Oslo}]\narms: {app: {python: 'app.py:answer'}}")
    done = subprocess.run(["sh", "-c", f'"$@" {closing}', "sh", *COMMAND, "run"], timeout=120)
    assert done.returncode == 0
    assert only(open_run("latest").attempts).output == "Oslo"


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs /dev/full")  # noqa: PTH110
@pytest.mark.parametrize("flags", ["", "--json"])
def test_output_to_a_full_disk_is_one_error_and_the_run_is_kept(flags):
    write(
        "bakeoff.yaml", "cases: [{q: Oslo}]\narms: {old: {recorded: q}}\nchecks: [{equals: Oslo}]"
    )
    command = ["sh", "-c", f'"$@" {flags} >/dev/full', "sh", *COMMAND, "run"]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=120)
    assert done.stderr == "error: cannot write the output: No space left on device.\n"
    assert done.returncode == 2
    assert only(open_run("latest").attempts).status == "pass"


@pytest.mark.slow
def test_case_text_is_no_command_in_a_report_a_warning_or_json(server):
    server.answer = lambda request: failure(503, request.prompt, {"retry-after": "0"})
    suite = {
        "cases": [{"id": HOSTILE, "tags": [HOSTILE], "q": f"x\n{HOSTILE}"}],
        "providers": {"lab": {"base_url": server.url}},
        "models": {HOSTILE: {"model": "lab/small", "retries": 1}},
        "prompts": {"p": "{{ q }}"},
        "checks": [{"equals": "y"}],
    }
    write("bakeoff.yaml", json.dumps(suite))
    report, as_json = cli("run", "-v", code=3), cli("report", "--json")
    assert r"##\[error]b" in report.stdout and r"##\[error]b" in report.stderr
    assert commands_in(report.stdout + report.stderr + as_json.stdout) == []
    assert only(json.loads(as_json.stdout)["arms"])["name"] == f"{HOSTILE}@p"


def test_wrapping_never_moves_a_command_to_the_start_of_a_line():
    run = Suite(
        cases=[{"q": "x" * length + " ::error::wrapped"} for length in range(30, 55, 5)],
        arms={"app": lambda q: q},
        checks=[{"equals": "y"}],
    ).run()
    assert r"\::error::wrapped" in run.report(verbose=True)
    assert commands_in(run.report(verbose=True)) == []


PIECES = [
    "::",
    ":",
    "#",
    "##",
    "vso",
    "teamcity",
    "[",
    "]",
    "error",
    " ",
    "\u2003",
    "\n",
    "\r",
    "\\",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_text_is_a_command_once_it_is_printable(text):
    text += "##[a]\n ::b::"
    assert commands_in(printable(text)) == []
    assert printable(printable(text)) == printable(text)
    document = printable_json(json.dumps({text: [text]}))
    assert commands_in(document) == [] and json.loads(document) == {text: [text]}


def test_ordinary_text_is_printed_as_it_is():
    text = "std::vector, ## Title [1]\n::1 is loopback"
    assert printable(text) == text
