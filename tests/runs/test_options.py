"""Every run option arrives, from Python and from its flag."""

import json
import threading
from pathlib import Path

import pytest

import bakeoff
from bakeoff import UsageError
from bakeoff.api.options import OPTIONS
from bakeoff.cli import running

from support.helpers import write

SUITE = """
cases: [{id: a, q: one, tags: [x]}, {id: b, q: two}, {id: c, q: three}, {id: d, q: four}]
providers: {lab: {base_url: "URL"}}
models: {m: {model: lab/small, price: {input: 1, output: 1}}, n: {model: lab/large, price: {input: 1, output: 1}}}
prompts: {p: "{{ q }}"}
checks: [{equals: one}]
"""


@pytest.fixture
def suite(server):
    write("other.csv", "id,q\nz,nine\n")
    write("loud.txt", "{{ q }}!")
    return bakeoff.load(write("bakeoff.yaml", SUITE.replace("URL", server.url)))


def cases(run):
    return sorted({attempt.case for attempt in run.attempts})


def stored(run):
    run.save("results.json")
    return json.loads(Path("results.json").read_bytes())["run"]


def refused(suite, **options):
    with pytest.raises(UsageError) as caught:
        suite.run(**options)
    return str(caught.value)


EFFECTS = {
    "name": lambda s: s.run(name="mine").name == "mine",
    "trials": lambda s: len(s.run(trials=2).attempts) == 16,
    "limit": lambda s: cases(s.run(limit=2)) == ["a", "b"],
    "sample": lambda s: len(cases(s.run(sample=3))) == 3,
    "seed": lambda s: len({cases(s.run(sample=1, seed=n))[0] for n in range(5)}) > 1,
    "tags": lambda s: cases(s.run(tags="x")) == ["a"],
    "ids": lambda s: cases(s.run(ids=["c"])) == ["c"],
    "only": lambda s: s.run() and cases(s.run(only="failed")) == ["b", "c", "d"],
    "since": lambda s: (
        s.run().save_baseline("b.json") or "`gone`" in refused(s, baseline="b.json", since="gone")
    ),
    "from_run": lambda s: (
        s.run(name="first", limit=2)
        and s.run()
        and cases(s.run(only="failed", from_run="first")) == ["b"]
    ),
    "arms": lambda s: list(s.run(arms=["n@p"]).arms) == ["n@p"],
    "models": lambda s: list(s.run(models=["n"]).arms) == ["n@p"],
    "prompts": lambda s: s.run(prompts=[Path("loud.txt")]).attempts[0].output == "one!",
    "cases": lambda s: cases(s.run(cases="other.csv")) == ["z"],
    "metric": lambda s: stored(s.run(metric="score"))["metric"]["name"] == "score",
    "margin": lambda s: stored(s.run(margin=0.25))["margin"] == 0.25,
    "cache": lambda s: s.run() and not s.run(cache=False).attempts[0].cached,
    "max_cost_usd": lambda s: s.run(max_cost_usd=0).status == "incomplete",
    "baseline": lambda s: "no baseline gone.json" in refused(s, baseline="gone.json"),
    "record": lambda s: s.run(record="calls.jsonl") and Path("calls.jsonl").exists(),
    "replay": lambda s: "gone.jsonl" in refused(s, replay="gone.jsonl"),
    "resume": lambda s: s.run(max_cost_usd=0).id == s.run(resume=True, max_cost_usd=1).id,
    "batch": lambda s: s.run(batch=True, wait=False).status == "complete",
    "wait": lambda s: "--no-wait" in refused(s, wait=False),
    "cancel": lambda s: "--cancel" in refused(s, cancel=True),
    "ray": lambda s: any(word in refused(s, ray="nowhere") for word in ("`nowhere`", "`ray`")),
    "save": lambda s: s.run(save=["out.csv"]) and Path("out.csv").exists(),
}


def test_no_option_is_left_untested():
    assert {*EFFECTS, "concurrency", "progress"} == set(OPTIONS)


@pytest.mark.parametrize("name", EFFECTS)
def test_an_option_has_its_effect(suite, name):
    assert EFFECTS[name](suite)


def test_concurrency_is_how_many_calls_are_open_at_once(suite, server):
    together, arrived = threading.Barrier(2), []

    def answer(request):
        arrived.append(request)
        together.wait(10)
        return str(len(arrived))

    server.answer = answer
    run = suite.run(concurrency=2)
    assert min(int(attempt.output) for attempt in run.attempts) == 2


def test_progress_is_shown_only_when_asked_for(suite, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    suite.run()
    assert "done" not in capsys.readouterr().err
    suite.run(progress=True)
    assert "8/8 done" in capsys.readouterr().err


def given_by(*flags):
    """The options that `bakeoff run` hands to the library."""
    values = running.run.make_context("run", list(flags)).params
    return {
        name: value for name, value in running.from_flags(values).items() if value not in (None, ())
    }


@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "progress"])
def test_a_flag_becomes_its_option(name):
    option = OPTIONS[name]
    for flag in option.flags.split():
        if option.type is bool:
            assert given_by(flag)[name] is True
        else:
            value = 3 if option.type in (int, float) else "3"
            assert given_by(flag, "3")[name] == ((value,) if option.is_repeatable else value)
    if option.off_help:
        assert given_by(f"--no-{name}")[name] is False


def test_every_mistake_in_the_options_is_named_at_once(suite):
    assert refused(suite, trials=0, tags=7).splitlines() == [
        "trials: must be a whole number of 1 or more, not 0.",
        "tags: must be a list, not 7.",
    ]
    assert "Did you mean `trials`?" in refused(suite, trails=2)


def test_only_says_when_there_is_nothing_to_try_again(suite):
    assert "no earlier run" in refused(suite, only="failed")
    suite.run()
    assert "no case had an error" in refused(suite, only="errors")
    assert "`failed` or `errors`" in refused(suite, only="bad")
    assert "--only" in refused(suite, from_run="latest")
