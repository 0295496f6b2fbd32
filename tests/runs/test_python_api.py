import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

import bakeoff
from bakeoff import Case, Gate, Model, Prompt, Suite, UsageError, checks

from support.exchanges import PNG
from support.helpers import on_model, only, refusal, write


def echo_suite(**keys):
    return Suite(cases=[{"q": "hi"}], arms={"a": lambda q: q}, checks=[checks.equals("hi")], **keys)


def test_run_works_inside_a_running_event_loop_twice():
    async def notebook_cell():
        return echo_suite().run(), echo_suite().run()

    assert [run.arms["a"].pass_rate for run in asyncio.run(notebook_cell())] == [1, 1]


def test_arun_uses_the_callers_loop():
    async def main():
        async def same_loop():
            return asyncio.get_running_loop() is loop

        loop = asyncio.get_running_loop()
        return await Suite(cases=[{}], arms={"a": same_loop}, checks=[checks.equals("true")]).arun()

    assert asyncio.run(main()).arms["a"].pass_rate == 1


def test_objects_stand_in_for_the_mappings_of_a_suite_file(server):
    run = Suite(
        cases=(Case({"q": q}, tags=["t"]) for q in "ab"),
        providers={"lab": {"base_url": server.url}},
        models=[Model("lab/x", temperature=0, api_key="given-in-python")],
        prompts={"p": Prompt("{{ q }}", system="Echo.")},
        checks=[checks.equals("a")],
        gate=Gate(min_pass_rate=0.5),
    ).run()
    assert (run.arms["lab/x@p"].tags["t"].pass_rate, run.gate.passed) == (0.5, True)
    assert server.requests[0].headers["authorization"] == "Bearer given-in-python"


def test_values_copy_what_they_are_given_and_cannot_be_changed():
    values, arms = {"items": [1]}, {"a": lambda items: items}
    case = Case(values)
    suite = Suite(cases=[values], arms=arms, checks=[checks.json_equals([1])])
    values["items"].append(2)
    arms.clear()
    run = suite.run()
    assert (case["items"], run.arms["a"].pass_rate) == ([1], 1)
    for change in (
        lambda: case["items"].append(3),
        run.arms.clear,
        lambda: setattr(case, "id", "x"),
    ):
        with pytest.raises((TypeError, AttributeError)):
            change()


def test_options_narrow_or_reshape_a_run(server):
    cases = [{"id": n, "q": n, "tags": ["odd"] * (n % 2)} for n in range(9)]
    suite = on_model(server, cases, settings={"temperature": 0})
    assert [a.case for a in suite.run(tags=["odd"], limit=2).attempts] == ["1", "3"]
    write("v2.txt", "Again {{ q }}")
    run = suite.run(models=["m", "lab/other"], prompts=["v2.txt"], ids=["4"])
    assert [(a.arm, a.output) for a in run.attempts] == [
        ("m@v2", "Again 4"),
        ("lab/other@v2", "Again 4"),
    ]
    with pytest.raises(UsageError, match="Did you mean `trials`"):
        suite.run(trails=2)


def test_a_run_is_saved_and_opened_again():
    run = echo_suite().run(name="first")
    echo_suite().run()
    assert run.save("results") == [Path("results.json"), Path("results.csv")]
    for reference in ("first", run.id, "results.json"):
        assert only(bakeoff.open_run(reference).attempts) == only(run.attempts)
    assert bakeoff.open_run().id != run.id
    with pytest.raises(UsageError, match="Did you mean `first`"):
        bakeoff.open_run("frist")


def test_the_package_says_that_it_is_typed():
    assert (Path(bakeoff.__file__).parent / "py.typed").exists()


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


@pytest.mark.slow
def test_libraries_are_imported_only_where_they_are_needed():
    heavy = {
        "aiohttp",
        "jsonschema",
        "regex",
        "rapidfuzz",
        "python_calamine",
        "dotenv",
        "numpy",
        "genai_prices",
    }
    at_start = heavy | {"asyncio", "jinja2", "rich", "yaml", "msgspec"}
    assert imported_by("-m", "bakeoff", "--help") & {*at_start, "click"} == {"click"}
    write("bakeoff.yaml", "cases: [{out: x}]\narms: {a: {recorded: out}}\nchecks: [{equals: x}]")
    assert not imported_by("-m", "bakeoff", "run") & heavy
    ours = {name for name in imported_by("-c", "import bakeoff.pytest_plugin") if "bakeoff" in name}
    assert ours == {"bakeoff", "bakeoff.pytest_plugin"}


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_process_that_is_forked_after_a_run_can_run_too():
    script = """
        import os
        from bakeoff import Suite

        arm = {"python": lambda: "hi", "timeout": 5, "retries": 0}
        suite = Suite(cases=[{}], arms={"a": arm}, checks=[{"equals": "hi"}])
        suite.run()
        if os.fork():
            os.wait()
        else:
            print(suite.run().attempts[0].status)
        """
    done = subprocess.run([sys.executable, write("forks.py", script)], capture_output=True)
    assert done.stdout == b"pass\n", done.stderr


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ dict(a=q, a=q) }}", "keyword argument repeated: a"),
        ("{{ " + "(" * 500 + "q" + ")" * 500 + " }}", "it is nested too deeply"),
        ("{{ " + "9" * 5000 + " }}", "Exceeds the limit"),
    ],
    ids=["keyword", "nesting", "digits"],
)
def test_a_template_that_python_cannot_compile_is_a_mistake_in_the_suite(server, template, cause):
    assert f"prompts.p: cannot compile the template: {cause}" in refusal(
        on_model(server, prompt=template)
    )


def test_images_are_refused_for_a_case_that_has_no_message(server):
    write("map.png", PNG)
    user = {"model": "m", "goal": "Find Oslo."}
    prompt = Prompt(messages="{{ messages }}", images=["map.png"], user=user)
    suite = on_model(server, [{"messages": []}], prompt)
    assert "it has no message for the images to go with" in refusal(suite)
