"""`.ci/offline pytest -m ray -n 0`"""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import bakeoff

from support.helpers import COMMAND, PROJECT, cli, cli_json, on_model, wait_until, write
from support.manual import run_examples
from support.tiny_model import tiny_model
from support.two_nodes import ADDRESS, head_node

pytestmark = pytest.mark.ray

APP = """
    import os, time
    from bakeoff import Outcome
    from words import double

    def answer(n: int):
        if n == 3:
            raise ValueError("three")
        time.sleep(0.02)
        return Outcome(double(n), model=os.environ.get("NODE"))

    def is_even(output):
        return int(output) % 4 == 0

    def on_a_node(output):
        return "NODE" in os.environ

    def sees_the_key(output):
        return os.path.exists(".env")

    def asking(n, ask):
        return ask(str(n), model="m")

    def crashing(n: int):
        if n == 30:
            os._exit(1)
        return str(n)

    def slow(n: int):
        time.sleep(5 if n == 0 else 0.1)
        return str(n)
"""


@pytest.fixture(scope="module")
def cluster():
    with head_node() as running:
        running.second = running.add("second")
        yield running


def project(cases, **keys):
    write("app.py", APP)
    write("words.py", "def double(n):\n    return str(2 * n)\n")
    write("cases.csv", "id,n\n" + "".join(f"c{n},{n}\n" for n in range(cases)))
    write("bakeoff.yaml", json.dumps({"cases": "cases.csv", "checks": [{"min_length": 1}], **keys}))


def attempts(*flags, code=0):
    cli("run", "-o", "out.jsonl", *flags, code=code)
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def test_the_results_are_those_of_a_local_run_and_the_driver_keeps_the_cache(cluster, server):
    write(".env", "LAB_API_KEY=not-for-workers")
    write("echo.sh", "#!/bin/sh\necho $1\n").chmod(0o755)
    project(
        100,
        providers={"lab": {"base_url": server.url}},
        models={"m": "lab/small"},
        prompts={"p": "{{ n }}"},
        arms={
            "app": {"python": "app.py:answer", "cache": True},
            "script": {"command": ["./echo.sh", "{{ n }}"]},
            "asking": {"python": "app.py:asking"},
        },
        checks=[{"python": "app.py:is_even"}, {"max_length": 2}],
        measures={"far": "app.py:on_a_node", "key": "app.py:sees_the_key"},
    )
    far = attempts("--ray", ADDRESS, code=3)
    assert {each["model"] for each in far if each["arm"] == "app"} == {"head", "second", None}
    assert all(each["measures"] == {"far": 1, "key": 0} for each in far if not each["error"])
    assert len(server.requests) == 100
    assert sum(each["cached"] for each in attempts(code=3) if each["arm"] == "app") == 99
    near = attempts("--no-cache", code=3)
    same = ("arm", "case", "status", "output", "error", "error_source", "scores")
    assert [[each[key] for key in same] for each in far] == [[e[key] for key in same] for e in near]


def test_a_local_model_answers_on_a_worker_as_it_does_here(cluster):
    tiny_model()
    model = {"model": "local/./tiny", "max_tokens": 4}
    project(4, models=[model], prompts={"p": "w{{ n }}"}, checks=[{"min_length": 0}])
    far, near = attempts("--ray", ADDRESS), attempts("--no-cache")
    assert [each["output"] for each in far] == [each["output"] for each in near]
    assert all(each["usage"]["output_tokens"] for each in far)


def test_the_manual_page_runs(cluster, server):
    run_examples(PROJECT / "docs" / "ray.md", server)


def test_functions_from_a_script_are_shipped_with_their_closures(cluster):
    script = f"""
        import os, bakeoff
        suffix = "!"
        own = [lambda output: output.endswith(suffix)]
        suite = bakeoff.Suite(cases=[{{"q": "a", "checks": own}}], arms={{"x": lambda q: os.environ["NODE"] + suffix}})
        for _ in range(2):
            assert suite.run(ray="{ADDRESS}").arms["x"].pass_rate == 1
    """
    subprocess.run([sys.executable, write("script.py", script)], check=True)


def test_a_crash_or_a_time_out_is_an_error_of_that_attempt_alone(cluster):
    arms = {
        "crashing": {"python": "app.py:crashing"},
        "slow": {"python": "app.py:slow", "timeout": 0.5},
    }
    project(40, arms=arms, concurrency=64)
    found = attempts("--ray", ADDRESS, code=3)
    errors = {(each["arm"], each["case"]): each["error"] for each in found if each["error"]}
    assert errors.keys() == {("crashing", "c30"), ("slow", "c0")}
    assert "timed out after 0.5 s" in errors["slow", "c0"]
    assert "Ray could not finish it" in errors["crashing", "c30"]


def test_a_file_that_workers_lack_is_named_before_any_call(cluster):
    project(2, arms={"app": {"python": "app.py:answer"}})
    write(".gitignore", "words.py\n")
    said = cli("run", "--ray", ADDRESS, code=2).stderr
    assert "No module named 'words'" in said and "git ignores" in said
    assert cli_json("history") == cli_json("history", "--suite", "none")


def test_a_node_that_is_killed_loses_and_doubles_nothing(cluster):
    project(400, arms={"app": {"python": "app.py:answer"}}, gate={"max_error_rate": 0.01})

    def stored():
        try:
            return list(bakeoff.open_run().attempts)
        except bakeoff.UsageError:
            return []

    with subprocess.Popen([*COMMAND, "run", "--ray", ADDRESS], stdout=subprocess.DEVNULL) as run:
        wait_until(lambda: sum(each.model == "second" for each in stored()) >= 20)
        cluster.second.kill()
        at_the_kill = len(stored())
    assert run.returncode == 0 and at_the_kill < 400
    expected = [(f"c{n}", None if n == 3 else str(2 * n)) for n in range(400)]
    assert [(each.case, each.output) for each in stored()] == expected


def test_an_address_that_is_no_cluster_is_refused_at_once(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(bakeoff.UsageError, match="cannot reach Ray"):
            on_model(server).run(ray=f"127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(bakeoff.UsageError, match="HOST:PORT"):
        on_model(server).run(ray="local")
    assert server.requests == []
