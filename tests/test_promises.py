"""What every later release must keep: the public surface, and whatever users have stored."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import bakeoff
from bakeoff.batch.journal import open_journal
from bakeoff.store.database import Database

from support.helpers import PROJECT, cli, cli_json
from support.public_surface import surface

RELEASED = PROJECT / "tests" / "released"


def test_the_public_surface_is_the_pinned_one():
    pinned, now = set((RELEASED / "surface.txt").read_text().splitlines()), set(surface())
    # A parameter that was required may become optional.
    still_offered = now | {line.replace("=)", ")") for line in now}
    assert not pinned - still_offered, "users' programs rely on these"
    assert not now - pinned, "if these are meant to stay for ever, add them to surface.txt"


@pytest.fixture(params=sorted(path.name for path in RELEASED.iterdir() if path.is_dir()))
def sample(request):
    """Makes the current folder a project as that release left it, and gives its results."""
    shutil.copytree(RELEASED / request.param, ".", dirs_exist_ok=True)
    os.environ["BAKEOFF_HOME"] = str(Path.cwd())
    return json.loads(Path("results.json").read_bytes())


def assert_holds(new, old, path=""):
    """A later release may add keys. Figures may differ by the rounding of another processor."""
    if isinstance(old, dict):
        for key in old.keys() - {"format"}:
            assert_holds(new[key], old[key], f"{path}.{key}")
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair, path)
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), path


@pytest.mark.parametrize("run", ["first", "results.json"], ids=["store", "results file"])
def test_a_run_opens_whole(sample, run):
    cli("report", run, "-o", "again.json", "-o", "again.html")
    assert_holds(json.loads(Path("again.json").read_bytes()), sample)


def test_a_race_opens(sample):
    assert [run["name"] for run in cli_json("history")["runs"]] == ["raced", "first"]
    race = bakeoff.open_run("raced").race
    assert (race.winner, race.dropped) == ("plain@chat", {"tools@chat": 2, "function": 2})


def test_the_cache_still_answers(sample):
    forecast = bakeoff.load(".").dry_run(arms=["plain@chat", "tools@chat"])
    assert forecast.calls == 0 and all(each.cached for each in forecast.estimates)


def test_the_recording_replays_and_meets_the_baseline(sample):
    run = bakeoff.load(".").run(replay="calls.jsonl", baseline="baseline.json", cache=False)
    assert (run.status, run.gate.passed, list(run.changes)) == ("complete", True, [])
    assert [(each.output, each.status) for each in run.attempts] == [
        (each["output"], each["status"]) for each in sample["attempts"]
    ]


def test_a_batch_that_was_still_out_is_still_known():
    shutil.copy(RELEASED / "2" / "batches.db", ".")
    with closing(sqlite3.connect("batches.db")) as file:
        [[token]] = file.execute("select token from batches")
    with open_journal(Database(Path()), "a later run") as journal:
        assert (journal.batch(token).id, len(journal.keys_in(token))) == ("b0", 2)
