import json
import os
import subprocess
import sys
import threading

import pytest

from support.agents import sleepers
from support.helpers import wait_until, write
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


PYTEST = [sys.executable, "-m", "pytest", "-v", "--assert=plain", "-p", "no:hypothesispytest"]


def run_pytest(*arguments):
    return subprocess.run([*PYTEST, *arguments], capture_output=True, text=True, timeout=120).stdout


@pytest.mark.slow
def test_each_arm_and_case_is_a_test_and_the_calls_are_made_together(server):
    together, answer = threading.Barrier(3, timeout=30), server.answer
    server.answer = lambda request: (together.wait(), answer(request))[1]
    write("cities.bakeoff.yaml", SUITE)
    write("bakeoff.yaml", SUITE)
    output = run_pytest()
    assert "cities.bakeoff.yaml::ollama/x@p[right] PASSED" in output
    assert 'equals: expected "Oslo", found "Bergen"' in output and "HTTP 400: too loud" in output
    assert "1 failed, 1 passed, 1 error" in output


@pytest.mark.slow
def test_only_selected_tests_are_paid_for_and_they_replay(server):
    write("bakeoff.yaml", SUITE)
    assert "1 passed" in run_pytest(
        "bakeoff.yaml", "-k", "right", "--bakeoff-record", "calls.jsonl"
    )
    output = run_pytest("bakeoff.yaml", "--bakeoff-replay", "calls.jsonl")
    assert "1 passed, 2 errors" in output and "not in calls.jsonl" in output
    assert len(server.requests) == 1


@pytest.mark.slow
def test_suite_objects_are_collected_and_xdist_workers_run_each_only_once():
    write(
        "test_app.py",
        """
        import time
        from bakeoff import Suite, checks

        def answer(n):
            time.sleep(0.2)
            with open("calls", "a") as log:
                log.write("x")
            return "ok"

        helper = Suite(cases=[{}], arms={"never": answer})
        for number in range(6):
            globals()[f"test_{number}"] = Suite(
                cases=[{"n": n} for n in range(4)], arms={"app": answer}, checks=[checks.equals("ok")]
            )
        """,
    )
    assert "= 24 passed in" in run_pytest("-n", "4", "--maxschedchunk", "1")
    assert os.path.getsize("calls") == 24  # noqa: PTH202


@pytest.mark.slow
def test_a_bad_suite_is_a_collection_error_with_its_line():
    write("a.bakeoff.yaml", SUITE + "trails: 2")
    assert "a.bakeoff.yaml:5: trails: unknown key" in run_pytest()


@pytest.mark.slow
def test_a_case_that_the_run_never_finished_is_an_error_that_says_why():
    write(
        "test_app.py",
        """
        from bakeoff import Suite

        test_app = Suite(
            cases=[{"q": word} for word in "abcdef"],
            models={"m": {"model": "ollama/x", "price": {"input": 1e4, "output": 1e4}, "max_tokens": 5}},
            prompts={"p": "{{ q }}"},
            checks=[{"min_length": 1}],
            max_cost_usd=0.4,
        )
        """,
    )
    output = run_pytest()
    assert "the run ended before this case was finished" in output and "budget" in output
    assert "KeyError" not in output


@pytest.mark.slow
def test_case_text_is_no_command_for_ci():
    write(
        "a.bakeoff.yaml", SUITE.replace("id: wrong, q: Bergen", "id: '##[error]a', q: '##vso[b.c]'")
    )
    output = run_pytest()
    assert r"##\[error]a" in output and r"##vso\[b.c]" in output
    assert "##[" not in output and "##vso[" not in output


@pytest.mark.slow
def test_sigterm_to_pytest_ends_a_command_even_one_that_clears_its_environment():
    seconds = f"602.{os.getpid()}"
    # Its input ends only after the watchdog has been told of it, so the kill cannot come too soon.
    write("app.sh", f"cat; exec env -i sleep {seconds}")
    arms = {"a": {"command": ["sh", "app.sh"]}}
    write("a.bakeoff.yaml", json.dumps({"cases": [{"q": 1}], "arms": arms}))
    with subprocess.Popen(PYTEST, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: sleepers(seconds))
        finally:
            process.terminate()
    wait_until(lambda: not sleepers(seconds))
