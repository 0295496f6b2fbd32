"""Whatever can change an answer or a score is noticed by the cache, `--resume` and `compare`."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

import bakeoff
from bakeoff import Suite, UsageError

from support.exchanges import PNG
from support.helpers import cli, on_model, only, write
from support.stand_in import Reply, StandIn, failure


def rag(q, k=0):
    return f"{q} with {k}"


def make_rag(k):
    return lambda q: f"{q} with {k}"


@dataclass
class Depth:
    k: int

    def __str__(self):
        return str(self.k)

    def answer(self, q):
        return rag(q, self.k)


def cached_arm(function, **case):
    arms = {"app": {"python": function, "cache": True}}
    return Suite(cases=[{"id": "a", "q": "hi", **case}], arms=arms, checks=[{"min_length": 0}])


@pytest.mark.parametrize(
    "with_k",
    [
        lambda k: partial(rag, k=k),
        lambda k: partial(lambda k, q: rag(q, k), k),
        lambda k: partial(rag, k=Depth(k)),
        make_rag,
        lambda k: (lambda settings: lambda q: rag(q, settings["k"]))({"k": k}),
        lambda k: (lambda depth: lambda q: rag(q, depth))(Depth(k)),
        lambda k: lambda q, depth=k: rag(q, depth),
        lambda k: Depth(k).answer,
    ],
    ids=[
        "keyword",
        "positional",
        "object",
        "closure",
        "captured dict",
        "captured object",
        "default",
        "method",
    ],
)
def test_a_bound_argument_is_part_of_a_cached_functions_identity(with_k):
    attempts = [only(cached_arm(with_k(k)).run().attempts) for k in (1, 3, 3)]
    assert [(each.output, each.cached) for each in attempts] == [
        ("hi with 1", False),
        ("hi with 3", False),
        ("hi with 3", True),
    ]


@pytest.mark.parametrize("function", [rag, lambda **values: rag(values["q"], values["k"])])
def test_a_bound_keyword_wins_over_a_column(function):
    assert only(cached_arm(partial(function, k=3), k=2).run().attempts).output == "hi with 3"


def test_a_counter_or_a_log_in_a_closure_is_not_taken_for_a_setting():
    calls, log = 0, []

    def counting(q):
        nonlocal calls
        calls += 1
        log.append(q)
        return q

    cached_arm(counting).run(), cached_arm(counting).run()
    assert calls == 1


def test_compare_and_a_replay_name_a_changed_argument():
    before = cached_arm(partial(rag, k=1)).run(record="calls.jsonl")
    changed = cached_arm(partial(rag, k=3))
    assert "target changed" in str(bakeoff.compare(before, changed.run()))
    assert "`with` changed" in only(changed.run(replay="calls.jsonl").attempts).error


def test_a_replay_warns_that_a_closure_has_captured_other_values(caplog):
    cached_arm(make_rag(1)).run(record="calls.jsonl")
    cached_arm(make_rag(1)).run(replay="calls.jsonl")
    assert "captured" not in caplog.text
    cached_arm(make_rag(3)).run(replay="calls.jsonl")
    assert "app has captured other values" in caplog.text


def test_two_arms_on_objects_of_one_class_do_not_share_their_answers():
    class App:
        def __init__(self, k):
            self.k = k

        def answer(self, q):
            return rag(q, self.k)

    arms = {f"k{k}": {"python": App(k).answer, "cache": True} for k in (1, 3)}
    run = Suite(cases=[{"q": "hi"}], arms=arms, checks=[{"min_length": 0}]).run()
    assert [each.output for each in run.attempts] == ["hi with 1", "hi with 3"]


def test_who_said_what_is_part_of_a_calls_identity(server):
    for role in ("system", "assistant"):
        on_model(server, prompt={"messages": [{role: "Be brief."}, {"user": "hi"}]}).run()
    assert len(server.requests) == 2


def test_a_headers_variable_is_part_of_a_models_identity_and_a_key_is_not(server):
    headers = {"X-Deployment": "${DEPLOYMENT}", "X-Auth": "${GATE}", "X-Who": "${USER_TOKEN}"}
    for deployment, key in [
        ("blue", "key-number-1"),
        ("green", "key-number-1"),
        ("green", "key-number-2"),
    ]:
        os.environ |= {"DEPLOYMENT": deployment, "GATE": key, "USER_TOKEN": key}
        on_model(server, settings={"headers": headers}).run()
    assert [request.headers["x-deployment"] for request in server.requests] == ["blue", "green"]


def test_a_cached_endpoint_is_known_by_its_address_and_its_headers_variables(server):
    http = {"url": "${APP}/ask", "headers": {"X-Deployment": "${DEPLOYMENT}"}}
    arms = {"app": {"http": http, "cache": True}}
    suite = Suite(cases=[{"q": "hi"}], arms=arms, checks=[{"min_length": 0}])
    server.script(Reply("yes"))
    hits = []
    for path, deployment in [("/a", "blue"), ("/b", "blue"), ("/b", "green"), ("/b", "green")]:
        os.environ |= {"APP": server.origin + path, "DEPLOYMENT": deployment}
        hits.append(only(suite.run().attempts).cached)
    assert hits == [False, False, False, True]


def test_an_edited_provider_is_not_answered_from_the_cache():
    outputs = []
    for version in ("v1", "v2"):
        write(
            "mine.py", f"class P:\n    def complete(self, request):\n        return '{version}'\n"
        )
        suite = Suite(
            cases=[{"q": "hi"}],
            providers={"mine": {"python": "mine.py:P"}},
            models=["mine/any"],
            prompts={"p": "{{ q }}"},
            checks=[{"min_length": 0}],
        )
        outputs.append(only(suite.run().attempts).output)
    assert outputs == ["v1", "v2"]


def unfinished(server, **keys):
    server.script(failure(400), "fine")
    assert on_model(server, **keys).run().status == "incomplete"


def test_resuming_refuses_another_endpoint(server):
    unfinished(server)
    with StandIn() as elsewhere, pytest.raises(UsageError, match="the endpoints have changed"):
        on_model(elsewhere).run(resume=True)
    assert on_model(server).run(resume=True).status == "complete"


def test_resuming_refuses_another_number_of_trials(server):
    unfinished(server)
    with pytest.raises(UsageError, match="the trials have changed"):
        on_model(server).run(resume=True, trials=2)


def test_resuming_refuses_an_edited_image(server):
    keys = {"cases": [{"photo": "a.png"}], "prompt": {"template": "?", "images": ["{{ photo }}"]}}
    write("a.png", PNG)
    unfinished(server, **keys)
    write("a.png", PNG + b" edited")
    with pytest.raises(UsageError, match="the files that cases name have changed"):
        on_model(server, **keys).run(resume=True)


def test_resuming_refuses_an_edit_to_a_function_that_one_case_names(server):
    cases = [{"q": "hi", "checks": [{"python": "mine.py:is_fine"}]}]
    write("mine.py", "def is_fine(output):\n    return True\n")
    unfinished(server, cases=cases)
    write("mine.py", "def is_fine(output):\n    return False\n")
    with pytest.raises(UsageError, match="the functions that cases name have changed"):
        on_model(server, cases=cases).run(resume=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edited", "module"),
    [
        ("shop/__init__.py", "shop"),
        ("shop/texts.py", "shop.texts"),
        ("loose/tone.py", "loose.tone"),
    ],
)
def test_resuming_refuses_an_edit_to_a_module_that_the_app_imports(edited, module):
    write("app.py", "from shop.reply import *\ndef answer(q): return TEXT * (1 // q)")
    write("shop/__init__.py", "")
    write("shop/reply.py", "from . import (  # (all of them)\n    texts,\n)\nTEXT = texts.TEXT")
    write("shop/texts.py", "import json, loose.tone\nTEXT = loose.tone.GREETING")
    write("loose/tone.py", "GREETING = 'Hi'")
    write("unused.py", "")
    write("bakeoff.yaml", "cases: [{q: 1}, {q: 0}]\narms: {app: {python: 'app.py:answer'}}")
    cli("run", code=3)
    write("unused.py", "GREETING = 'Hello'")
    cli("run", "--resume", code=3)
    write(edited, Path(edited).read_text() + "\nGREETING = TEXT = 'Hello'")
    assert f"the contents of `{module}` have changed" in cli("run", "--resume", code=2).stderr


def test_resuming_refuses_another_argument_for_a_check(server):
    def is_short(output, limit):
        return len(output) < limit

    unfinished(server, checks=[partial(is_short, limit=5)])
    with pytest.raises(UsageError, match="the checks have changed"):
        on_model(server, checks=[partial(is_short, limit=50)]).run(resume=True)


def test_settings_may_have_numbers_for_keys_which_are_the_same_as_their_text(server):
    def is_cached(bias, **options):
        suite = on_model(server, settings={"extra": {"logit_bias": bias}})
        return only(suite.run(**options).attempts).cached

    assert not is_cached({50256: -100, 7: 1}, record="calls.jsonl")
    assert only(server.requests).body["logit_bias"] == {"50256": -100, "7": 1}
    assert is_cached({"7": 1, "50256": -100})
    assert is_cached({7: 1, 50256: -100}, replay="calls.jsonl", cache=False)
    assert not is_cached({50256: -100, 8: 1})
