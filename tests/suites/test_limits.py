"""Input far past each stated limit is refused by a process that could never hold it."""

import json
import os
import sys

import pytest

from support.helpers import cli, flat, write
from support.stand_in import Reply

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

CAP, HUGE = 400 * 2**20, 2 * 2**30
RECORDED = "arms: {a: {recorded: q}}\nchecks: [{min_length: 1}]\n"
ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)


def said_under_the_cap(code):
    import resource

    done = cli(
        "run", code=code, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    )
    return flat(done.stdout + done.stderr)


def write_huge(name, start):
    """A hole in the file stands for the rest, so that the test needs no disk."""
    os.truncate(write(name, start), HUGE)


@pytest.mark.slow
def test_a_huge_suite_file():
    write_huge("bakeoff.yaml", "cases: ")
    assert "over the limit of 20 MB" in said_under_the_cap(2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start"),
    [("a.csv", 'q\n"'), ("a.jsonl", '{"q": "'), ("a.json", '[{"q": "'), ("a.yaml", '- q: "')],
)
def test_a_huge_case(name, start):
    write_huge(name, start + "x" * 2**16)
    write("bakeoff.yaml", f"cases: {name}\n{RECORDED}")
    assert "over the limit of 32 MB" in said_under_the_cap(2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"bakeoff.yaml": ALIASES}, "1,000,000"),
        ({"bakeoff.yaml": "cases: " + "[" * 200 + "]" * 200}, "100 levels"),
        ({"bakeoff.yaml": f"cases: a.json\n{RECORDED}", "a.json": '[{"q": ' + "[" * 10**6}, "100 levels"),
        ({"bakeoff.yaml": f"cases: [{{q: x}}]\n{RECORDED}concurrency: 1000000000"}, "4,096"),
    ],
    ids=["aliases", "deep YAML", "deep JSON", "concurrency"],
)  # fmt: skip
def test_a_small_file_that_asks_for_too_much(files, limit):
    for name, text in files.items():
        write(name, text)
    assert limit in said_under_the_cap(2)


def on_server(server, prompt):
    suite = {
        "cases": [{"q": "x"}],
        "providers": {"lab": {"base_url": server.url}},
        "models": ["lab/small"],
        "prompts": {"p": prompt},
    }
    write("bakeoff.yaml", json.dumps(suite))


@pytest.mark.slow
@pytest.mark.parametrize(
    "prompt",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{{ q * 999 }}{% endfor %}{% endfor %}",
        "{{ q * 9999999999 }}",
        "{{ 10 ** 9999999999 }}",
    ],
)
def test_a_prompt_that_would_never_end(server, prompt):
    on_server(server, prompt)
    assert "over the limit of 32 MB" in said_under_the_cap(2)


@pytest.mark.slow
def test_a_reply_that_would_never_end(server):
    on_server(server, "{{ q }}")
    server.script(Reply(chunks=[b"x" * 2**20] * 2048))
    assert "over the limit of 32 MB" in said_under_the_cap(3)


@pytest.mark.slow
def test_a_regular_expression_that_would_never_end():
    suite = {"cases": [{"q": "a" * 99}], "arms": {"a": {"recorded": "q"}}}
    write("bakeoff.yaml", json.dumps(suite | {"checks": [{"matches": "(a|aa)+$b"}]}))
    assert "the limit of 2 s" in said_under_the_cap(3)
