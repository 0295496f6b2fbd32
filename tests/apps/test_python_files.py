"""`bakeoff run FILE.py`."""

import pytest

import bakeoff
from bakeoff import BakeoffError

from support.helpers import cli, cli_json, write
from support.scripted_vendor import forget_vendors, serve_as_vendors

SUITE = """
    import os, httpx2
    from bakeoff import Suite

    KEY = os.environ["OPENAI_API_KEY"]
    URL = os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:9/v1") + "/chat/completions"

    def app(q):
        body = {"model": "small", "messages": [{"role": "user", "content": q}]}
        return httpx2.post(URL, json=body, verify=False).text

    weather = Suite(
        cases=[{"q": "In town 1?"}, {"q": "In town 2?"}],
        arms={"app": {"python": app, "capture": True}, "fixed": lambda: "rain"},
        checks=[{"contains": "sun"}],
    )

    if __name__ == "__main__":
        raise SystemExit("This is for `python evals.py` alone.")
"""


@pytest.mark.slow
def test_the_commands_take_a_python_file_with_their_flags(server):
    serve_as_vendors(server)
    write("evals/weather.py", SUITE)
    flags = ["evals/weather.py", "--limit", "1", "--trials", "2"]
    live = cli_json("run", *flags, "--record", "calls.jsonl")
    assert [(arm["name"], arm["pass_rate"]) for arm in live["arms"]] == [("app", 1), ("fixed", 0)]
    assert (bakeoff.open_run().name.startswith("weather-"), len(server.requests)) == (True, 2)
    cli("race", "evals/weather.py")
    forget_vendors()
    cli("run", *flags, "--replay", "calls.jsonl", "--no-cache")
    assert "is valid" in cli("validate", "evals/weather.py").stdout
    assert "weather.py:4: cannot be imported: KeyError" in cli("run", *flags, code=2).stderr


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1", "evals.py defines no suite"),
        ("a, b = Suite(), Suite()", "evals.py has several suites: a, b"),
        ("Suite(cases=[{'q': 1}], arms={'a': lambda q: q}).run()", "evals.py:2: .* runs a suite"),
        ("def (", "evals.py:2: cannot be imported: SyntaxError"),
    ],
)
def test_a_file_that_gives_no_single_suite_is_explained(code, message):
    with pytest.raises(BakeoffError, match=message):
        bakeoff.load(write("evals.py", f"from bakeoff import Suite\n{code}"))


def test_the_one_called_suite_is_chosen():
    code = "from bakeoff import Suite\nother, suite = Suite(name='no'), Suite(name='yes')"
    assert bakeoff.load(write("evals.py", code)).name == "yes"
