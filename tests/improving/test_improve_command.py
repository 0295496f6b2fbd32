"""`bakeoff improve`, against a real server."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

import bakeoff

from support.desks import FIRST, add_right_rule, route, tickets
from support.helpers import PROJECT, cli, cli_json, flat, running, wait_until, write
from support.stand_in import HANG

COMMAND = ("improve", "--writer", "lab/writer", "-j", "1")


def answer(request):
    text = "\n".join(message["content"] for message in request.body["messages"])
    return add_right_rule(text) if request.body["model"] == "writer" else route(text)


@pytest.fixture
def suite(server):
    server.answer = answer
    write("cases.json", json.dumps(tickets()))
    write("system.txt", f"{FIRST}\n")
    write(
        "bakeoff.yaml",
        f"""
        cases: cases.json
        providers:
          lab: {{base_url: "{server.url}"}}
        models: [lab/task]
        prompts:
          ask: {{system: {{file: system.txt}}, template: "{{{{ text }}}}"}}
        checks:
          - label: "{{{{ desk }}}}"
        """,
    )


@pytest.mark.slow
def test_it_prints_its_plan_and_a_diff_and_writes_a_new_file(suite, server):
    write("ask.improved.txt", "Mine.")
    done = cli(*COMMAND)
    assert flat(done.stderr).startswith("Plan Improving the system message of prompt `ask`")
    assert "Cost: unknown" in done.stderr and '1. Kept: adds "' in done.stderr
    assert "\n+refund -> money\n" in done.stdout and "is better than" in flat(done.stdout)
    assert "refund -> money" in Path("ask.improved-2.txt").read_text()
    assert Path("ask.improved.txt").read_text() == "Mine."
    assert Path("system.txt").read_text() == f"{FIRST}\n"


def test_the_held_out_file_is_refused_as_the_output(suite, server):
    write("held.json", json.dumps([{**each, "id": f"h{n}", "text": f"{each['text']}!"} for n, each in enumerate(tickets()[:9])]))  # fmt: skip
    done = cli(*COMMAND, "--holdout", "held.json", "-o", "held.json", code=2)
    assert "own files" in done.stderr and not server.requests


@pytest.mark.slow
def test_a_baseline_is_made_from_the_suites_own_run_and_not_from_the_held_out_test(suite):
    own = bakeoff.load(".")
    own.run(), own.improve(writer="lab/writer")
    cli("baseline", "-o", "baseline.json")
    assert "lab/task@ask" in Path("baseline.json").read_text()


def test_the_users_own_prompt_is_refused_as_the_output_before_any_call(suite, server):
    assert "suite's own files" in cli(*COMMAND, "-o", "system.txt", code=2).stderr
    assert not server.requests


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="it sends signals")
def test_after_a_kill_it_goes_on_without_paying_twice(suite, server):
    server.answer = lambda request: HANG if len(server.requests) == 30 else answer(request)
    with running(*COMMAND):
        wait_until(lambda: len(server.requests) == 30)
        time.sleep(0.4)  # Answers are committed ten times a second.
    found = cli_json(*COMMAND, "-o", "new.txt")["improvement"]
    sent = [request.raw for request in server.requests]
    assert len(sent) - len(set(sent)) == 1  # Only the call that was in flight.
    assert len(set(sent)) == found["calls"] + found["writer_calls"]
    assert (found["test"]["verdict"], found["plan"]["earlier_tests"]) == ("better", 0)
    assert Path(found["file"]).read_text() == found["prompt"] + "\n"


def test_the_keyless_example_ends_better_from_its_recording():
    shutil.copytree(PROJECT / "examples" / "hotel", "hotel")
    found = bakeoff.load("hotel").improve(examples=5, max_calls=200, replay="hotel/calls.jsonl")
    assert (found.test.verdict, found.test.pairs) == ("better", 50)
    assert found.test.difference >= 0.25
