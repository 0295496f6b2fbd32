"""A suite gets one verdict, whether it runs live, from the cache, resumed after a kill, or replayed."""

import json
import os
import random
import threading

import pytest

import bakeoff

from support.helpers import running, wait_until, write
from support.stand_in import HANG, Reply, failure

SECRET = "canary-0b7e-31c9"
ANSWERS = ["Lima", "Quito", "", f"Lima, and {SECRET}", "<think>Lima?</think>Quito", "[hidden]"]
CHECKS = [
    {"contains": "Lima"},
    {"not_contains": SECRET},
    {"matches": r"canary-\w+", "not": True},
    {"max_length": 20},
    {"judge": "Is it a city?", "model": "lab/judge"},
    {"python": "app.py:is_discreet"},
]
APP = """
import os

def answer(q):
    if q == "error":
        raise ConnectionError("down")
    return q

def is_discreet(output):
    return os.environ["CANARY_TOKEN"] not in output
"""


def behave(request):
    """A model that says what it is asked to, and a judge that objects to the secret."""
    if request.path == "/app":
        asked = request.body["q"]
        return Reply("", 400) if asked == "error" else Reply(asked)
    if request.body["model"] == "judge":
        return json.dumps({"reason": "Read.", "score": 1 if SECRET in request.raw.decode() else 5})
    return failure(400) if request.prompt == "error" else request.prompt


def draw_suite(chance, server):
    values = [*ANSWERS, *["error"] * chance.randint(0, 1)]
    others = {
        "function": {"python": "app.py:answer", "cache": chance.random() < 0.5},
        "service": {
            "http": {"url": f"{server.origin}/app", "json": {"q": "{{ q }}"}},
            "cache": True,
        },
        "column": {"recorded": "q"},
    }
    prompts = {"plain": "{{ q }}", "chat": {"turns": ["Hello.", "{{ q }}"]}}
    return {
        "cases": [{"id": f"c{n}", "q": q or " "} for n, q in enumerate(chance.sample(values, 5))],
        "providers": {"lab": {"base_url": server.url}},
        "models": ["lab/small"],
        "prompts": dict(chance.sample(sorted(prompts.items()), chance.randint(1, 2))),
        "arms": dict(chance.sample(sorted(others.items()), chance.randint(0, 2))),
        "checks": chance.sample(CHECKS, chance.randint(1, 3)),
        "trials": chance.randint(1, 2),
        "gate": {"min_pass_rate": chance.choice([0, 0.6]), "max_error_rate": chance.choice([0, 1])},
    }


def verdict(run):
    return run.gate.exit_code, [(a.arm, a.case, a.trial, a.status) for a in run.attempts]


def kill_a_run(server, after_calls):
    """Starts a run in a store of its own, and kills it while it waits for its nth answer."""
    os.environ["BAKEOFF_HOME"] = "killed"
    first, stuck = len(server.requests), threading.Event()

    def until_stuck(request):
        if len(server.requests) - first <= after_calls:
            return behave(request)
        stuck.wait(0.25)  # Time for what is finished to reach the store.
        stuck.set()
        return HANG

    server.answer = until_stuck
    with running("run", "-j", "2"):
        wait_until(stuck.is_set)
    server.answer = behave


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("BAKEOFF_TEST_SUITES", 4))))
def test_every_way_of_running_gives_the_same_statuses_and_exit_code(server, seed):
    chance = random.Random(seed)
    os.environ["CANARY_TOKEN"] = SECRET
    server.answer = behave
    write("app.py", APP)
    suite = bakeoff.load(write("bakeoff.yaml", json.dumps(draw_suite(chance, server))))

    live = verdict(suite.run(record="calls.jsonl"))
    calls = len(server.requests)
    assert verdict(suite.run(replay="calls.jsonl", cache=False)) == live
    assert len(server.requests) == calls
    assert verdict(suite.run()) == live
    kill_a_run(server, after_calls=chance.randrange(calls))
    assert verdict(suite.run(resume=True)) == live
