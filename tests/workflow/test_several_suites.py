"""Several suites in one repository: `extends`, and running them with one command."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import bakeoff
from bakeoff import SuiteError

from support.helpers import cli, cli_json, flat, only, write


def problems(path):
    try:
        return [str(each) for each in bakeoff.load(path).validate() if each.severity == "error"]
    except SuiteError as error:
        return list(map(str, error.problems))


def test_mappings_merge_lists_append_and_the_suite_wins(server):
    write(
        "common.yaml",
        f"""
        name: common
        providers: {{lab: {{base_url: "{server.url}"}}}}
        models: {{small: {{model: lab/small, temperature: 0, max_tokens: 9}}, large: lab/large}}
        prompts: {{ask: "{{{{ q }}}}"}}
        checks: [{{min_length: 1}}]
        trials: 3
        """,
    )
    write("strict.yaml", "extends: common.yaml\nchecks: [{max_length: 9}]")
    write(
        "mine.yaml",
        """
        extends: [common.yaml, strict.yaml]
        cases: [{q: hi}]
        models: {small: {temperature: 1}, large: null}
        checks: [{equals: hi}]
        trials: 1
        """,
    )
    suite = bakeoff.load("mine.yaml")
    attempt, sent = only(suite.run().attempts), only(server.requests).body
    assert [score.check for score in attempt.scores] == ["min_length", "max_length", "equals"]
    assert (suite.name, sent["temperature"]) == ("mine", 1) and 9 in sent.values()
    with pytest.raises(bakeoff.UsageError, match="suite's own files"):
        suite.run().save_baseline("common.yaml")


def test_paths_start_from_the_file_that_wrote_them(server):
    server.answer = lambda request: json.dumps(
        {"reason": "fine", "score": 1, "pass": True, "said": request.body["messages"][0]["content"]}
    )
    for folder, word in (("shared", "right"), ("evals/support", "wrong")):
        write(f"{folder}/cases/one.csv", f"id,q\n{word},hi\n")
        write(f"{folder}/system.txt", word)
        write(f"{folder}/ask.txt", word + " {{ q }}")
        write(f"{folder}/schema.json", '{"type": "%s"}' % ("object" if word == "right" else "null"))
        write(f"{folder}/say.sh", f"""echo '{{"said": "{word}"}}'""")
        write(
            f"{folder}/helpers_{word}.py",
            f"""
            def app(q): return '{{"said": "{word}"}}'
            def is_right(output): return "right" in output
            def size(output): return len(output)
            """,
        )
    write(
        "shared/deep/base.yaml",
        """
        cases: [../cases/*.csv]
        prompts:
          ask: {system: {file: ../system.txt}, file: ../ask.txt}
          chat: [{system: {file: ../system.txt}}, {user: "{{ q }}"}]
        """,
    )
    write(
        "shared/common.yaml",
        f"""
        extends: deep/base.yaml
        providers: {{lab: {{base_url: "{server.url}"}}}}
        models: [lab/small]
        arms:
          app: {{python: "helpers_right.py:app"}}
          script: {{command: [sh, say.sh]}}
        checks: [{{python: "helpers_right:is_right"}}, {{json_schema: schema.json}}]
        measures: {{size: "helpers_right.py:size"}}
        save: last.json
        """,
    )
    write("evals/support/own.csv", "id,q\nown,ho\n")
    write("evals/support/bakeoff.yaml", "extends: ../../shared/common.yaml\ncases: [own.csv]")
    run = bakeoff.load("evals/support").run()
    assert {attempt.case for attempt in run.attempts} == {"right", "own"}
    assert [attempt.status for attempt in run.attempts] == ["pass"] * 8
    assert "right hi" in [request.prompt for request in server.requests]
    assert Path("shared/last.json").exists()


def test_a_mistake_is_reported_in_the_file_and_on_the_line_that_made_it():
    write("shared/common.yaml", "arms: {a: {recorded: q}}\nchecks:\n  - equals: x\n  - equls: x\n")
    write(
        "a.yaml", "extends: shared/common.yaml\ncases: [{q: x}]\nchecks:\n  - regx: x\ntrials: 0\n"
    )
    found = [each.split(": ")[:2] for each in problems("a.yaml")]
    assert found == [
        ["a.yaml:4", "checks[0].regx"],
        ["a.yaml:5", "trials"],
        ["shared/common.yaml:4", "checks[1].equls"],
    ]


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        ("trials: 1\nextends: a.yaml", "b.yaml:2: extends: these files extend each other: a.yaml -> b.yaml -> a.yaml."),
        ("extends: bb.yaml", "b.yaml:1: extends: there is no file `bb.yaml`. Did you mean"),
        ("extends: {file: c.yaml}", "b.yaml:1: extends: "),
        ("- x", "b.yaml:1: a suite is a mapping"),
    ],
)  # fmt: skip
def test_a_base_that_cannot_be_used_is_refused(base, expected):
    write("a.yaml", "extends: b.yaml")
    write("b.yaml", base)
    assert only(problems("a.yaml")).startswith(expected)


def app_suite(folder, answer, gate="{min_pass_rate: 1}"):
    write(f"{folder}/wording.py", f"ANSWER = {answer!r}")
    write(f"{folder}/app.py", "import wording\ndef answer(q): return wording.ANSWER.lower()")
    keys = "cases: [{id: a, q: x}]\narms: {app: {python: 'app.py:answer'}}\nchecks: [{equals: ok}]"
    write(f"{folder}/bakeoff.yaml", f"{keys}\ngate: {gate}")


def test_each_suite_runs_its_own_code_and_the_gravest_code_is_the_commands():
    for folder, answer in {"good": "ok", "bad": "no", "down": None}.items():
        app_suite(folder, answer)
    outputs = ["-o", "out.md", "-o", "out.xml", "-o", "out.json"]
    report = flat(cli("run", "good", "bad", *outputs, code=1).stdout)
    assert report.endswith("good passed bad failed")
    titles = [line for line in Path("out.md").read_text().splitlines() if line.startswith("## ")]
    assert titles == ["## bad: 1 arm, 1 case", "## good: 1 arm, 1 case"]
    assert [each.get("failures") for each in ElementTree.parse("out.xml").getroot()] == list("0011")
    assert bakeoff.open_run("out-good.json").gate.passed
    found = cli_json("run", "down", "bad", "good", code=3)
    codes = {path: each["gate"]["exit_code"] for path, each in found["suites"].items()}
    assert (found["exit_code"], codes) == (3, {"down": 3, "bad": 1, "good": 0})


@pytest.fixture
def two_suites(server):
    write(
        "common.yaml",
        f"""
        providers: {{lab: {{base_url: "{server.url}"}}}}
        models: [{{model: lab/small, max_tokens: 5, price: {{input: 0, output: 200000}}}}]
        prompts: {{ask: "{{{{ q }}}}"}}
        checks: [{{equals: "{{{{ q }}}}"}}]
        """,
    )
    for name in "ab":
        keys = f"cases: [{{id: one, q: {name}}}]\ngate: {{baseline: {name}.json}}"
        write(f"{name}.yaml", f"extends: common.yaml\n{keys}")
    return "a.yaml", "b.yaml"


@pytest.mark.slow
def test_a_mistake_in_any_suite_stops_all_before_the_first_call(server, two_suites):
    assert "no baseline a.json" in cli("run", *two_suites, code=2).stderr
    assert "for one suite" in cli("run", *two_suites, "--baseline", "a.json", code=2).stderr
    write("b.yaml", "extends: common.yaml\ncases: gone.csv")
    assert "b.yaml:2" in cli("run", *two_suites, "--no-baseline", code=2).stderr
    assert not server.requests


@pytest.mark.slow
def test_suites_share_a_recording_and_each_baseline_gets_its_own_suites_run(server, two_suites):
    cli("run", *two_suites, "--no-baseline", "--replay", "calls.jsonl", "--record", "calls.jsonl")
    for name in "aba":
        cli("baseline", "-o", f"{name}.json")
        assert json.loads(Path(f"{name}.json").read_bytes())["suite"] == f"{name}.yaml"
    assert "baseline of a.yaml" in cli("baseline", "latest", "-o", "a.json", code=2).stderr
    cli("run", *two_suites, "--replay", "calls.jsonl", "--no-cache")
    assert len(server.requests) == 2


@pytest.mark.slow
def test_the_budget_is_for_all_the_suites_together(server, two_suites):
    flags = ["--no-baseline", "--max-cost", "1"]  # Each call costs $1.
    assert len(cli_json("run", *two_suites, *flags, "--dry-run", code=1)["suites"]) == 2
    assert (
        "one --max-cost" in cli("run", *two_suites, *flags, "--batch", "--no-wait", code=2).stderr
    )
    report = " ".join(cli("run", *two_suites, *flags, code=3).stdout.split())
    assert len(server.requests) == 1
    assert "budget of $1.00 for all the suites" in report and "run b.yaml --resume" in report
    cli("run", "b.yaml", "--resume", "--max-cost", "1")


@pytest.mark.slow
def test_two_files_with_one_name_cannot_take_each_others_recording_or_baseline():
    keys = "name: x\narms: {app: {recorded: q}}\nchecks: [{min_length: 1}]\n"
    for name in "ab":
        write(f"{name}.yaml", f"{keys}cases: [{{id: one, q: {name}}}]")
    assert "both named `x`" in cli("run", "a.yaml", "b.yaml", code=2).stderr
    bakeoff.load("a.yaml").run(record="calls.jsonl").save_baseline("a.json")
    with pytest.raises(bakeoff.UsageError, match=r"calls of a\.yaml, which is also named"):
        bakeoff.load("b.yaml").run(record="calls.jsonl")
    with pytest.raises(bakeoff.UsageError, match=r"baseline of a\.yaml"):
        bakeoff.load("b.yaml").run().save_baseline("a.json")
    before = Path("a.json").read_text()
    cli("baseline", "-o", "a.json")
    assert Path("a.json").read_text() == before

    Path("a.yaml").rename("moved.yaml")
    bakeoff.load("moved.yaml").run(record="calls.jsonl").save_baseline("a.json")
    write("moved.yaml", Path("moved.yaml").read_text().replace("name: x", "name: other"))
    assert bakeoff.load("b.yaml").run(record="calls.jsonl").status == "complete"


def test_a_suite_that_inherits_a_baseline_cannot_replace_it():
    keys = "cases: [{id: a, q: x}]\narms: {app: {recorded: q}}\nchecks: [{equals: x}]"
    bakeoff.load(write("a.yaml", f"{keys}\ngate: {{baseline: a.json}}")).run(baseline=False).save_baseline("a.json")  # fmt: skip
    heir = bakeoff.load(write("b.yaml", "extends: a.yaml")).run()
    with pytest.raises(bakeoff.UsageError, match=r"baseline of a\.yaml"):
        heir.save_baseline("a.json")
