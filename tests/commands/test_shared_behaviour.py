"""What every command that takes a suite does alike."""

import os

import pytest

from bakeoff import open_run

from support.helpers import cli, cli_json, running, wait_until, write
from support.stand_in import HANG


def write_judged_suite(server, first_line=""):
    """A Python suite with labels in `human`, which `improve` and `calibrate` can both take."""
    server.answer = lambda request: '{"reason": "Fine.", "score": 5}'
    write(
        "evals.py",
        f"""
        import os
        import bakeoff

        {first_line}
        suite = bakeoff.Suite(
            cases=[{{"q": f"Q{{n}}", "said": f"A{{n}}", "human": "pass"}} for n in range(18)],
            providers={{"lab": {{"base_url": "{server.url}"}}}},
            arms={{"logged": {{"recorded": "said"}}}},
            checks=[{{"name": "fine", "judge": "It is fine.", "model": "lab/judge"}}],
        )
        """,
    )


JUDGE = ("evals.py", "--check", "fine", "--truth", "human")


@pytest.mark.slow
def test_a_python_suite_needs_no_key_for_a_dry_run_or_a_replay(server):
    write_judged_suite(server, 'key = os.environ["OPENAI_API_KEY"]')
    cli("run", "evals.py", "--record", "calls.jsonl", env={"OPENAI_API_KEY": "k"})
    improve = ("improve", *JUDGE, "--writer", "lab/writer")
    assert cli_json(*improve, "--dry-run")["improvement"]["ending"] == "dry_run"
    assert cli_json(*improve, "--replay", "calls.jsonl")["improvement"]["ending"] == "no_failures"
    assert cli_json("calibrate", *JUDGE, "--replay", "calls.jsonl")["labelled"] == 18
    assert "OPENAI_API_KEY" in cli(*improve, code=2).stderr


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="it sends signals")
def test_a_cancelled_calibration_ends_as_an_interrupted_run(server):
    write_judged_suite(server)
    server.answer = lambda request: HANG
    with running("calibrate", *JUDGE) as process:
        wait_until(lambda: server.requests)
        process.terminate()
        assert process.wait(60) == 130
    assert open_run("latest").status == "interrupted"


def test_two_values_for_one_column_are_refused_and_neither_is_dropped():
    write("verdicts.csv", "judge,gold,said\nbig,pass,pass\nsmall,pass,fail\n")
    command = ("calibrate", "verdicts.csv", "--truth", "gold", "--verdict", "said")
    done = cli(*command, "--where", "judge=big", "--where", "judge=small", code=2)
    assert "one value for each column" in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="arguments there are always Unicode")
def test_a_run_s_name_that_is_not_unicode_is_stored_and_found_again():
    write("bakeoff.yaml", "cases: [{q: Oslo}]\narms: {app: {recorded: q}}")
    cli("run")
    assert "no run or results file is called" in cli("report", "\udcff", code=2).stderr
    cli("run", "--name", "\udcff")
    assert "\ufffd" in cli("report", "\udcff").stdout
