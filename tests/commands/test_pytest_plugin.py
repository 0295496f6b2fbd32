import os
import subprocess
import sys
import threading

import pytest

from support.helpers import write
from support.stand_in import failure

SUITE = """
cases: [{id: right, q: Oslo}, {id: wrong, q: Bergen}, {id: broken, q: Boom}]
models: [ollama/x]
prompts: {p: "{{ q }}"}
checks: [{equals: Oslo}]
"""


@pytest.fixture(autouse=True)
def model(server):
    os.environ["OLLAMA_BASE_URL"] = server.url
    server.answer = lambda request: (
        failure(400, "too loud") if request.prompt == "Boom" else request.prompt
    )


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:hypothesispytest", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout


def test_each_arm_and_case_is_a_test_and_the_calls_are_made_together(server):
    together, answer = threading.Barrier(3, timeout=30), server.answer
    server.answer = lambda request: (together.wait(), answer(request))[1]
    write("cities.bakeoff.yaml", SUITE)
    write("bakeoff.yaml", SUITE)
    output = run_pytest()
    assert "cities.bakeoff.yaml::ollama/x@p[right] PASSED" in output
    assert 'equals: expected "Oslo", found "Bergen"' in output and "HTTP 400: too loud" in output
    assert "1 failed, 1 passed, 1 error" in output


def test_only_selected_tests_are_paid_for_and_they_replay(server):
    write("bakeoff.yaml", SUITE)
    assert "1 passed" in run_pytest(
        "bakeoff.yaml", "-k", "right", "--bakeoff-record", "calls.jsonl"
    )
    output = run_pytest("bakeoff.yaml", "--bakeoff-replay", "calls.jsonl")
    assert "1 passed, 2 errors" in output and "not in calls.jsonl" in output
    assert len(server.requests) == 1


def test_a_suite_object_is_collected_and_xdist_workers_share_one_run():
    write(
        "test_app.py",
        """
        from bakeoff import Suite, checks

        def answer(n):
            with open("calls", "a") as log:
                log.write("x")
            return "ok"

        helper = Suite(cases=[{}], arms={"never": answer})
        test_app = Suite(cases=[{"n": n} for n in range(8)], arms={"app": answer}, checks=[checks.equals("ok")])
        """,
    )
    assert "8 passed" in run_pytest("-n", "2")
    assert os.path.getsize("calls") == 8  # noqa: PTH202


def test_a_bad_suite_is_a_collection_error_with_its_line():
    write("a.bakeoff.yaml", SUITE + "trails: 2")
    assert "a.bakeoff.yaml:5: trails: unknown key" in run_pytest()
