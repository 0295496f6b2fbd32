"""What a baseline keeps for the pull-request report, and how it is renewed and merged."""

import asyncio
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import bakeoff
from bakeoff import Suite, UsageError

from support.helpers import cli, flat, marks_suite, on_model, only, write
from support.repositories import commit, git
from support.stand_in import completion

BASELINE = "baseline.json"
CASES = [{"id": name, "q": name} for name in "abcdefgh"]
PRICED = {"price": {"input": 1000, "output": 0}}


def report(run):
    run.save("report.md")
    return Path("report.md").read_text(encoding="utf-8")


def answering(server, tokens):
    usage = {"prompt_tokens": tokens, "completion_tokens": 1}
    server.answer = lambda request: completion(request.prompt, usage=usage)


def test_the_report_shows_a_tripled_cost_and_the_edits_behind_it(server):
    answering(server, 100)
    checks = [{"name": "short", "max_length": 50}]
    on_model(server, CASES, "Say {{ q }}", PRICED, checks=checks).run().save_baseline(BASELINE)
    answering(server, 300)
    checks = [{"name": "short", "max_length": 90}]
    edited = on_model(server, CASES, "Say {{ q }}\n```\n@team <b>", PRICED, checks=checks)
    text = report(edited.run(baseline=BASELINE))
    assert r"| m@p | 100% → 100% | no change | \$100.00 → \$300.00 (+200%) |" in text
    assert "````diff\n [user]\n Say {{ q }}\n+```\n+@team <b>\n````" in text
    assert "-max_length: 50\n+max_length: 90" in text


def test_noise_in_cost_changes_no_line_and_a_real_move_does(server):
    def costs(tokens):
        answering(server, tokens)
        on_model(server, CASES, settings=PRICED).run(cache=False).save_baseline(BASELINE)
        usage = json.loads(Path(BASELINE).read_bytes())["usage"]["m@p"]
        return {each["usd"] for each in usage.values()}

    assert [costs(100), costs(104), costs(108)] == [{0.1}, {0.1}, {0.108}]


def test_a_baseline_of_format_1_still_gates_and_has_no_earlier_cost(server):
    answering(server, 100)
    on_model(server, CASES, settings=PRICED).run().save_baseline(BASELINE)
    new = json.loads(Path(BASELINE).read_bytes())
    old = {"format": 1} | {key: new[key] for key in ("kind", "arms", "scoring", "cases", "results")}
    write(BASELINE, json.dumps(old))
    run = on_model(server, CASES, "{{ q }}!", PRICED).run(baseline=BASELINE)
    assert r"unknown → \$100.00" in report(run) and "```diff" not in report(run)
    with pytest.raises(UsageError, match="another suite"):
        on_model(server, [{"id": case["id"], "q": "?"} for case in CASES]).run().save_baseline(BASELINE)  # fmt: skip
    run.save_baseline(BASELINE)


def test_a_renamed_suite_keeps_its_baseline_and_a_sibling_on_the_same_cases_does_not(server):
    on_model(server, CASES, name="first").run().save_baseline(BASELINE)
    with pytest.raises(UsageError, match="baseline of first"):
        on_model(server, CASES, "{{ q }}?", name="sibling").run().save_baseline(BASELINE)
    on_model(server, CASES, name="second").run().save_baseline(BASELINE)
    on_model(server, CASES, "{{ q }}?", name="third").run(baseline=BASELINE).save_baseline(BASELINE)
    assert json.loads(Path(BASELINE).read_bytes())["suite"] == "third"


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_after_a_conflict_what_either_side_accepted_stays_accepted(style, caplog):
    def accept(marks):
        marks_suite({"a": marks}).run().save_baseline(BASELINE)
        commit()

    git("init", "--initial-branch", "main")
    write(".gitignore", ".bakeoff")
    accept("111")
    git("switch", "--create", "topic")
    accept("011")
    git("switch", "main")
    accept("101")
    git("-c", f"merge.conflictStyle={style}", "merge", "topic", code=1)
    gate = {"confirm": False}
    assert marks_suite({"a": "001"}, gate=gate).run(baseline=BASELINE).changes == ()
    assert "held to both sides" in caplog.text
    assert only(marks_suite({"a": "000"}, gate=gate).run(baseline=BASELINE).changes).case == "c2"


@pytest.mark.slow
def test_since_shows_only_what_this_branch_accepted():
    def accept(marks):
        marks_suite({"a": marks}).run().save_baseline(BASELINE)
        commit()

    def since_main(marks):
        return flat(marks_suite({"a": marks}).run(baseline=BASELINE, since="main"))

    git("init", "--initial-branch", "main")
    write(".gitignore", ".bakeoff")
    commit()
    marks_suite({"a": "111"}).run().save_baseline(BASELINE)
    assert "The file is new" in since_main("111")
    commit()
    assert "Accepted" not in since_main("111")
    git("branch", "topic")
    accept("110")
    git("switch", "topic")
    accept("011")
    assert "since main Cases: 1 broken. broken: c0 in a" in since_main("011")


def test_renamed_arms_are_matched_by_content_even_when_their_order_changes(server):
    def suite(prompts):
        keys = {"providers": {"lab": {"base_url": server.url}}, "checks": [{"equals": "{{ q }}"}]}
        return Suite(cases=CASES, models=["lab/small", "lab/large"], prompts=prompts, **keys)

    before = suite({"right": "{{ q }}", "wrong": "no {{ q }}"}).run()
    comparison = bakeoff.compare(before, suite({"v2": "no {{ q }}", "v1": "{{ q }}"}).run())
    assert (comparison.changes, comparison.regressed) == ((), False)
    assert comparison.comparisons[0].setup == ("renamed from lab/small@wrong",)
    fewer = bakeoff.compare(before, suite({"v1": "{{ q }}"}).run())
    assert fewer.regressed and "2 arms removed (lab/large@wrong, lab/small@wrong)" in flat(fewer)


@pytest.mark.parametrize("slow", [{0, 1}, {2, 3, 4}])
def test_which_suspects_are_examined_does_not_depend_on_timing(slow):
    """c1 is unlucky, c4 would end in errors and make the run incomplete, and the rest broke."""

    def suite(is_broken):
        seen = set()

        async def app(n: int):
            is_first = n not in seen
            seen.add(n)
            for _ in range(200 if n in slow else 0):
                await asyncio.sleep(0)
            if n == 4 and not is_first:
                raise ConnectionError("overloaded")
            return "no" if is_broken and (is_first or n != 1) else "ok"

        cases = [{"id": f"c{n}", "n": n} for n in range(5)]
        return Suite(cases=cases, arms={"app": app}, checks=[{"equals": "ok"}])

    suite(False).run().save_baseline(BASELINE)
    live = suite(True).run(baseline=BASELINE, record="calls.jsonl")
    found = [change.confirmation for change in live.changes]
    assert found == ["confirmed", "cleared", "confirmed", "confirmed", "unconfirmed"]
    replayed = suite(True).run(baseline=BASELINE, replay="calls.jsonl")
    assert (live.gate.exit_code, replayed.gate, replayed.changes) == (1, live.gate, live.changes)


def test_a_suspect_with_no_further_trials_in_the_recording_fails_with_advice(server):
    suite = on_model(server, CASES[:1], checks=[{"equals": "a"}])
    suite.run().save_baseline(BASELINE)
    server.script("unlucky", "a")
    suite.run(record="calls.jsonl", cache=False)
    replayed = suite.run(replay="calls.jsonl", baseline=BASELINE)
    assert (replayed.status, replayed.gate.exit_code) == ("complete", 1)
    assert replayed.gate.reasons[-1].endswith("--replay calls.jsonl --record calls.jsonl")
    assert suite.run(replay="calls.jsonl", record="calls.jsonl", baseline=BASELINE).gate.passed
    assert suite.run(replay="calls.jsonl", baseline=BASELINE).gate.passed


def test_baseline_prints_what_it_protects_and_accepts():
    marks_suite({"a": ["11", "11", "10"]}).run().save_baseline(BASELINE)
    marks_suite({"a": ["11", "00", "10"]}).run()
    said = flat(cli("baseline", "-o", BASELINE).stdout)
    assert "a: 1 of 3 cases passed, and must keep passing; 1 passed only some trials" in said
    assert "It accepts Cases: 1 broken. broken: c1 in a" in said


def test_junit_says_when_a_run_is_only_a_sample():
    marks_suite({"a": "1111"}).run(sample=2, save="out.xml")
    assert "sample" in ElementTree.parse("out.xml").find("*/properties/property").get("value")


@pytest.mark.slow
@pytest.mark.parametrize("is_named", [True, False])
def test_projects_that_share_a_store_each_get_a_baseline_of_their_own(is_named, monkeypatch):
    folders = [Path(name).absolute() for name in ("cities", "rivers")]
    for folder in folders:
        suite = {
            "cases": [{"id": f"one-of-the-{folder.name}", "q": "a"}],
            "arms": {"old": {"recorded": "q"}},
            "checks": [{"equals": "a"}],
            "gate": {"baseline": "baseline.json"},
        }
        write(
            folder / "bakeoff.yaml", json.dumps(suite | ({"name": folder.name} if is_named else {}))
        )
        monkeypatch.chdir(folder)
        cli("run", "--no-baseline")
    for folder in folders * 2:  # The second time, each file is there already.
        monkeypatch.chdir(folder)
        cli("baseline", "-o", "baseline.json")
        assert f"one-of-the-{folder.name}" in Path("baseline.json").read_text()


def test_a_project_that_was_moved_still_finds_the_run_for_its_baseline(monkeypatch, tmp_path):
    suite = "cases: [{id: a, q: a}]\narms: {old: {recorded: q}}\nchecks: [{equals: a}]\n"
    write("here/one.yaml", suite + "gate: {baseline: base.json}")
    write("here/two.yaml", suite)
    monkeypatch.chdir("here")
    bakeoff.load("one.yaml").run(baseline=False)
    bakeoff.load("two.yaml").run()
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(Path("here").rename("there"))
    assert "Baseline of one" in cli("baseline", "-o", "base.json").stdout
