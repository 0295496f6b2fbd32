import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.helpers import cli, cli_json, on_model, only
from support.stand_in import StandIn


def outputs(run):
    return [attempt.output for attempt in run.attempts]


def test_each_trial_has_its_own_answer(server):
    server.script("x", "y", "z", "w")
    suite = on_model(server, concurrency=1)
    assert outputs(suite.run(trials=3)) == outputs(suite.run(trials=3)) == ["x", "y", "z"]
    assert len(server.requests) == 3
    assert outputs(suite.run(trials=4)) == ["x", "y", "z", "w"]
    assert len(server.requests) == 4


def test_whatever_can_change_an_answer_is_a_miss(server):
    changes = [
        {},
        {"model": "lab/other"},
        {"temperature": 0},
        {"max_tokens": 5},
        {"top_p": 0.5},
        {"seed": 1},
        {"stop": ["x"]},
        {"json": True},
        {"json_schema": {"type": "object"}},
        {"effort": "low"},
        {"tools": [{"name": "look"}]},
        {"tool_choice": "none"},
        {"extra": {"top_k": 1}},
        {"headers": {"X-Beta": "on"}},
    ]
    for settings in changes:
        on_model(server, settings=settings).run()
    on_model(server, prompt={"system": "Be brief.", "template": "{{ q }}"}).run()
    assert len(server.requests) == len(changes) + 1
    with StandIn() as elsewhere:
        assert not only(on_model(elsewhere).run().attempts).cached


def test_whatever_cannot_change_an_answer_is_a_hit(server):
    on_model(
        server, settings={"api_key": "first-key-1", "temperature": 0, "extra": {"a": 1, "b": 2}}
    ).run()
    settings = {
        "extra": {"b": 2, "a": 1},
        "temperature": 0.0,
        "api_key": "second-key-2",
        "timeout": 9,
        "retries": 1,
    }
    on_model(server, [{"q": "hi", "tags": ["new"]}], settings=settings, concurrency=2).run()
    assert len(server.requests) == 1


def test_a_cached_answer_keeps_its_cost_and_latency_but_is_not_spent_again(server):
    suite = on_model(server, settings={"price": {"input": 100, "output": 200}})
    cold, warm = suite.run(), suite.run()
    assert (only(warm.attempts).cached, only(warm.attempts).latency_ms) == (
        True,
        only(cold.attempts).latency_ms,
    )
    assert (cold.spent_usd, warm.spent_usd, warm.arms["m@p"].cost_usd) == (0.002, 0, 0.002)


def test_the_same_question_twice_in_one_run_is_paid_for_once(server):
    on_model(server, [{"q": "same"}] * 50).run()
    assert len(server.requests) == 1


def test_with_the_cache_off_nothing_is_read_or_written(server):
    suite = on_model(server)
    for cache in (False, True, False):
        assert not only(suite.run(cache=cache).attempts).cached


@pytest.mark.parametrize("damage", ["substr(record, 1, 20)", "null", "'{}'", "x'fffe'", "7"])
def test_a_damaged_entry_is_fetched_again_and_mended(server, damage):
    suite = on_model(server)
    suite.run()
    with closing(sqlite3.connect(".bakeoff/bakeoff.db")) as store, store:
        store.execute(f"update cache set record = {damage}")
    assert [only(suite.run().attempts).cached for _ in range(2)] == [False, True]


def test_runs_at_the_same_moment_share_one_new_store(server):
    suite = on_model(server, [{"q": str(n)} for n in range(20)])
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: suite.run(), range(4)))
    assert [run.arms["m@p"].passed for run in runs] == [20] * 4
    assert len(cli_json("history")["runs"]) == 4
    assert cli_json("cache", "stats")["entries"] == suite.run().arms["m@p"].cached == 20


def test_any_object_with_get_and_put_can_be_the_cache(server):
    class InMemory(dict):
        put = dict.__setitem__

    cache = InMemory()
    assert [only(on_model(server).run(cache=cache).attempts).cached for _ in range(2)] == [
        False,
        True,
    ]
    assert (len(cache), cli_json("cache", "stats")["entries"]) == (1, 0)


@pytest.mark.slow
def test_clearing_asks_first_and_keeps_the_runs(server):
    on_model(server).run()
    assert "Nothing was deleted" in cli("cache", "clear", stdin="n\n").stdout
    assert "--yes" in cli("cache", "clear", code=2).stderr
    assert "1 cached answer" in cli("cache", "stats").stdout
    cli("cache", "clear", "--yes")
    assert cli_json("cache", "stats")["entries"] == 0
    assert cli_json("report")["arms"][0]["passed"] == 1
