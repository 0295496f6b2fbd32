"""Release 0.1 derived other ids for cases that have none. What it stored must still match."""

import json
import os
import shutil
from pathlib import Path

import pytest

from bakeoff import compare, load, open_run

from support.helpers import PROJECT, write


@pytest.fixture(autouse=True)
def project():
    shutil.copytree(PROJECT / "tests" / "data" / "released_without_ids", ".", dirs_exist_ok=True)
    os.environ["BAKEOFF_HOME"] = str(Path.cwd())


def results(run):
    return [(each.arm, each.output, each.status) for each in run.attempts]


def test_the_recording_replays_and_matches_the_baseline_and_the_stored_run():
    old = open_run("first")
    new = load(".").run(replay="calls.jsonl", baseline="baseline.json", cache=False)
    old_ids = json.loads(Path("baseline.json").read_bytes())["cases"]
    assert {each.case for each in new.attempts} != set(old_ids)
    assert (new.status, new.gate.passed, list(new.changes)) == ("complete", True, [])
    assert len(results(old)) == 18 and results(new) == results(old)
    assert list(compare(old, new).changes) == []


def test_the_cache_still_answers():
    forecast = load(".").dry_run(arms=["small@ask"])
    assert forecast.calls == 0 and all(each.cached for each in forecast.estimates)


def test_a_case_that_got_worse_is_caught_by_the_old_baseline(server):
    server.answer = lambda request: '{"reason": "It is.", "score": 5}'
    suite = Path("bakeoff.yaml").read_text()
    write("bakeoff.yaml", suite.replace("http://127.0.0.1:47219/v1", server.url))
    write("cases.csv", Path("cases.csv").read_text().replace("Oslo,Oslo", "Oslo,Quito"))
    run = load(".").run(arms=["logged"], baseline="baseline.json")
    assert (run.status, run.gate.exit_code, len(run.changes)) == ("complete", 1, 1)
