"""Deleting old runs."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from bakeoff import Suite, UsageError, open_run
from bakeoff.cli.store import prune as command

from support.helpers import on_model

STORE = Path(".bakeoff/bakeoff.db")


def prune(*arguments, answer=""):
    return CliRunner().invoke(command, arguments, input=answer, catch_exceptions=False)


def query(statement, *values):
    with closing(sqlite3.connect(STORE)) as connection, connection:
        return [row[0] for row in connection.execute(statement, values)]


def names():
    return query("select name from runs order by number")


def make_run(name, *, days_ago=0, suite="a", size=1):
    Suite(name=suite, cases=[{"q": "x" * size}], arms={"app": lambda q: q}).run(name=name)
    query("update runs set touched = touched - ? where name = ?", days_ago * 86400, name)


def test_it_keeps_the_newest_and_the_cache_and_gives_the_space_back(server):
    make_run("large", size=1_000_000)
    on_model(server).run(name="paid")
    make_run("new")
    size = STORE.stat().st_size
    assert "Deleted 2 runs (2." in prune("--keep", "1", "--yes").output
    assert STORE.stat().st_size < size - 1_900_000
    assert names() == ["new"] and len(open_run("new").attempts) == 1
    for table in ("cases", "attempts", "left_out"):
        assert query(f"select distinct run from {table}") == query("select number from runs")
    on_model(server).run()
    assert len(server.requests) == 1


def test_a_run_goes_only_if_every_limit_allows_it():
    for name, age in {"oldest": 40, "older": 30, "old": 20, "recent": 5}.items():
        make_run(name, days_ago=age)
    make_run("other", days_ago=50, suite="b")
    prune("--keep", "3", "--older-than", "10", "--suite", "a", "--yes")
    assert names() == ["older", "old", "recent", "other"]
    prune("--keep", "1", "--older-than", "25", "--yes")
    assert names() == ["old", "recent"]
    prune("--older-than", "4.5", "--yes")
    assert names() == []


def test_a_mistyped_suite_is_named_with_the_choices():
    make_run("first")
    assert "called `b`. Choose from: a." in prune("--keep", "0", "--suite", "b", "--yes").output
    assert names() == ["first"]


def test_it_asks_first_and_deletes_nothing_without_an_answer():
    make_run("first")
    assert "first (a)" in prune("--keep", "0", answer="n\n").output
    with pytest.raises(UsageError, match="add --yes"):
        prune("--keep", "0")
    for flags in ([], ["--keep", "-1"], ["--older-than", "nan"]):
        assert prune(*flags, "--yes").exit_code == 2
    assert names() == ["first"]
    prune("--keep", "0", answer="y\n")
    assert names() == []


def test_a_run_that_is_going_on_is_left_alone():
    has_started, may_finish = threading.Event(), threading.Event()

    def slow(q):
        has_started.set()
        may_finish.wait(60)
        return q

    make_run("done", size=100_000)
    with ThreadPoolExecutor() as pool:
        going = pool.submit(Suite(cases=[{"q": "a"}], arms={"app": slow}).run, name="going")
        has_started.wait(60)
        output = prune("--keep", "0", "--yes").output
        may_finish.set()
    assert "Deleted 1 run " in output and names() == ["going"]
    assert [each.output for each in going.result().attempts] == ["a"]


def test_a_damaged_run_can_be_deleted_and_no_store_is_created():
    assert "no run to delete" in prune("--keep", "0").output and not STORE.parent.exists()
    make_run("damaged")
    query("update runs set record = 'nonsense', touched = null")
    prune("--older-than", "1", "--yes")
    assert names() == []
