"""The real promptfoo and bakeoff, side by side. Run with `.ci/with-promptfoo`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import bakeoff

from support.promptfoo import config_file, marks, on_outputs, set_up, spoken
from support.promptfoo_tables import MARKS, PAIRS, TEMPLATES, TEMPLATES_CONFIG

pytestmark = pytest.mark.peer


def promptfoo_rows():
    """Its results for the config in this folder, in the order of bakeoff's attempts."""
    assert shutil.which("promptfoo"), "run this through .ci/with-promptfoo"
    command = ["promptfoo", "eval", "--no-cache", "--no-table", "--no-write", "-o", "theirs.json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode in (0, 100), done.stdout + done.stderr
    rows = json.loads(Path("theirs.json").read_text("utf-8"))["results"]["results"]
    return sorted(rows, key=lambda row: (row["promptIdx"], row["testIdx"]))


def status(row):
    return "pass" if row["success"] else "error" if row["failureReason"] == 2 else "fail"


def output(row):
    given = row["response"]["output"]
    return given if isinstance(given, str) else json.dumps(given, separators=(",", ":"))


def sent(server):
    """What the arms asked since the last look. A judge is asked in each tool's own words."""
    found = set()
    for request in server.requests:
        body = json.loads(request.raw, parse_int=float)
        if not body.get("model", "").endswith(("judge", "letters")):
            for message in body.get("messages", []):
                message["content"] = spoken(message["content"])
            body = {key: value for key, value in body.items() if value is not False}
            found.add((request.path, json.dumps(body, sort_keys=True)))
    server.requests.clear()
    return found


@pytest.mark.parametrize("name", MARKS)
def test_both_send_the_same_and_give_each_test_the_same_verdict(name, server):
    set_up(name, server)
    theirs, their_requests = promptfoo_rows(), sent(server)
    ours = bakeoff.load("promptfooconfig.yaml").run().attempts
    if name == "prompt_files":  # promptfoo takes the files of a pattern in no fixed order
        ours, theirs = sorted(ours, key=lambda each: each.output), sorted(theirs, key=output)
    assert marks(each.status for each in ours) == marks(map(status, theirs))
    for attempt, row in zip(ours, theirs, strict=True):
        if attempt.status != "error":
            assert attempt.output == output(row)
            assert attempt.score == pytest.approx(row["score"])
    assert sent(server) == their_requests


def test_the_table_of_assertions_is_true_of_promptfoo():
    config_file(on_outputs(PAIRS))
    for pair, row in zip(PAIRS, promptfoo_rows(), strict=True):
        assert status(row) == ("pass" if pair["pass"] else "fail"), pair


def test_the_table_of_templates_is_true_of_promptfoo():
    config_file(TEMPLATES_CONFIG)
    assert [output(row)[1:] for row in promptfoo_rows()] == list(TEMPLATES.values())


def test_promptfoo_gives_the_same_verdicts_on_typescript(server):
    set_up("typescript", server)
    found = [(output(row), status(row)) for row in promptfoo_rows()]
    assert found == [("OSLO!", "pass"), ("LIMA!", "fail")]
