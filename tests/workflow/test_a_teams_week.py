"""A week of docs/ci.md's workflow, in two clones of one repository, on a model that is noisy."""

import json
import os
import random
import re
import shutil
from collections import Counter
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest

import bakeoff

from support.helpers import cli, flat, only, write
from support.repositories import commit, git

CALLS, BASELINE = "calls.jsonl", "baseline.json"
TOP_UP = {"replay": CALLS, "record": CALLS}

SUITE = """
cases: cases.csv
providers: {lab: {base_url: "${LAB_URL}"}}
models:
  small: {model: lab/small, price: {input: 1, output: 2}}
prompts:
  ask: "Double {{ n }}."
checks:
  - equals: "{{ want }}"
gate: {baseline: baseline.json}
"""


class NoisyModel:
    """Doubles a number, and is wrong 5% of the time. A prompt with `7 carefully` always misleads it.

    Each call's luck depends only on its prompt and on how often that was asked, not on timing.
    """

    def __init__(self, server):
        self._server, self._asked = server, Counter()
        server.answer = self._answer

    def _answer(self, request):
        self._asked[request.prompt] += 1
        luck = random.Random(f"{request.prompt} {self._asked[request.prompt]}").random()
        is_wrong = luck < 0.05 or " 7 carefully" in request.prompt
        return "no idea" if is_wrong else str(2 * int(re.search(r"\d+", request.prompt)[0]))

    def take_calls(self):
        """The prompts that were paid for since this was last asked."""
        prompts = [request.prompt for request in self._server.requests]
        self._server.requests.clear()
        return prompts


@contextmanager
def clone(name):
    """Works in a clone, with an empty store and cache as on another day's machine."""
    with chdir(name):
        shutil.rmtree(".bakeoff", ignore_errors=True)
        os.environ["BAKEOFF_HOME"] = str(Path(".bakeoff").resolve())
        yield


def run(**options):
    return bakeoff.load().run(**options)


def replay(**options):
    return run(replay=CALLS, cache=False, **options)


def ending(finished):
    return finished.gate, finished.changes


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    write(name, text.replace(old, new))


def accept_and_commit():
    bakeoff.open_run().save_baseline(BASELINE)
    commit()


def added_lines():
    """How many lines each file gained and lost since the last commit."""
    rows = (line.split() for line in git("diff", "--numstat").splitlines())
    return {name: (int(added), int(removed)) for added, removed, name in rows}


@pytest.mark.slow
def test_a_teams_week(server):
    model = NoisyModel(server)
    os.environ["LAB_URL"] = server.url
    git("init", "--bare", "--initial-branch", "main", "origin")
    git("clone", "origin", "one")
    with clone("one"):
        start_the_suite()
        record_again_with_nothing_changed(model)
        git("push", "origin", "HEAD:main")
    git("clone", "origin", "two")
    with clone("two"):
        add_a_case_on_a_fresh_clone(model)
        swap_two_rows_with_the_same_input(model)
        git("push")
    with clone("one"):
        git("pull")
        add_a_column_to_the_prompt()
        rename_prompts_and_drop_an_arm(model)
        break_a_case_and_renew_the_baseline()
        run_another_suite_and_write_the_baseline()
    merge_two_branches(model)


def start_the_suite():
    rows = [f"{n},{2 * n},team {n % 3}" for n in range(58)]
    # The last two have one input, and only one of them can pass.
    write("cases.csv", "\n".join(["n,want,team", *rows, "58,116,team 0", "58,117,team 0", ""]))
    write("bakeoff.yaml", SUITE)
    write(".gitignore", ".bakeoff\nreport.md\n")
    run(baseline=False, **TOP_UP)
    accept_and_commit()


def record_again_with_nothing_changed(model):
    cleared = 0
    for _ in range(3):
        live = run(record=CALLS, cache=False)
        model.take_calls()
        assert live.gate.passed and ending(replay()) == ending(live) and not model.take_calls()
        cleared += sum(change.confirmation == "cleared" for change in live.changes)
    assert cleared >= 3, "the model must be noisy enough for the replay to need further trials"
    commit()


def add_a_case_on_a_fresh_clone(model):
    before = replay().changes
    edit("cases.csv", "\n30,", "\n100,200,team 1\n30,")
    missed = replay()
    error = only(attempt.error for attempt in missed.attempts if attempt.error)
    assert missed.gate.exit_code == 3 and f"--replay {CALLS} --record {CALLS}" in error
    topped_up = run(**TOP_UP)
    assert topped_up.gate.passed and model.take_calls() == ["Double 100."]
    assert tuple(change for change in topped_up.changes if change.kind != "added") == before
    assert added_lines() == {CALLS: (1, 0), "cases.csv": (1, 0)}
    accept_and_commit()


def swap_two_rows_with_the_same_input(model):
    edit("cases.csv", "58,116,team 0\n58,117,team 0", "58,117,team 0\n58,116,team 0")
    assert replay().changes == () and run(**TOP_UP).changes == () and not model.take_calls()
    bakeoff.open_run().save_baseline(BASELINE)
    assert BASELINE not in added_lines()
    commit()


def add_a_column_to_the_prompt():
    before = replay()
    edit("bakeoff.yaml", '"Double {{ n }}."', '"Double {{ n }}."\n  team: "Double {{ n }}."')
    edit("bakeoff.yaml", 'ask: "Double {{ n }}."', 'ask: "Double {{ n }} for {{ team }}."')
    after = run(**TOP_UP)
    assert after.gate.passed
    assert only(bakeoff.compare(before, after).comparisons).pairs == 61
    own = [change for change in after.changes if change.arm == "small@ask"]
    assert not {"missing", "added", "edited"} & {change.kind for change in own}
    accept_and_commit()
    git("push")


def rename_prompts_and_drop_an_arm(model):
    model.take_calls()
    edit("bakeoff.yaml", "  ask:", "  by_team:")
    edit("bakeoff.yaml", "  team:", "  plain:")
    renamed = replay(save="report.md")
    assert (renamed.gate.passed, renamed.changes) == (True, ())
    assert "plain: renamed from small" in Path("report.md").read_text()
    edit("bakeoff.yaml", '  plain: "Double {{ n }}."\n', "")
    dropped = replay()
    assert dropped.gate.reasons == ("against the baseline, 1 arm removed (small@team)",)
    for report in (dropped, bakeoff.compare(renamed, dropped)):
        assert "No case changed" in flat(report) and "missing" not in flat(report)
    assert not model.take_calls()
    git("restore", ".")


def break_a_case_and_renew_the_baseline():
    git("switch", "--create", "careful")
    edit("bakeoff.yaml", "{{ n }} for", "{{ n }} carefully for")
    live = run(**TOP_UP)
    broken = only(change for change in live.changes if change.is_regression)
    assert (live.gate.exit_code, broken.confirmation) == (1, "confirmed")
    assert "Double 7 carefully" in str(next(a for a in live.attempts if a.case == broken.case))
    assert ending(replay()) == ending(live)

    assert f"broken: {broken.case}" in cli("baseline", "-o", BASELINE).stdout
    commit()
    assert replay(since="origin/main", save="report.md").gate.passed
    report = Path("report.md").read_text(encoding="utf-8")
    in_order = [
        "The gate holds",
        "This branch renews baseline.json",
        f"1 case broke in small@ask ({broken.case})",  # The others that failed were unlucky.
        "| Arm | Pass rate | Verdict | Cost per 1,000 |",
        "-Double {{ n }} for {{ team }}.\n+Double {{ n }} carefully for {{ team }}.",
        f"broken: {broken.case}",
    ]
    assert sorted(in_order, key=report.index) == in_order
    git("switch", "main")


def run_another_suite_and_write_the_baseline():
    own = replay()
    write("other.yaml", "cases: [{out: x}]\narms: {app: {recorded: out}}\nchecks: [{equals: x}]")
    bakeoff.load("other.yaml").run()
    assert f"from run {own.name}" in cli("baseline", "-o", BASELINE).stderr
    assert "baseline of bakeoff.yaml" in cli("baseline", "latest", "-o", BASELINE, code=2).stderr
    assert not added_lines()
    Path("other.yaml").unlink()


def merge_two_branches(model):
    """Each side adds cases. There are enough of them that some lie side by side in both files."""
    for name, first, after_row in (("one", 200, "\n10,"), ("two", 300, "\n40,")):
        with clone(name):
            git("pull")
            rows = "".join(f"\n{n},{2 * n},team 2" for n in range(first, first + 12))
            edit("cases.csv", after_row, rows + after_row)
            assert run(**TOP_UP).gate.passed
            accept_and_commit()
    with clone("one"):
        git("push")
    model.take_calls()
    with clone("two"):
        git("pull", "--no-rebase", code=1)
        assert git("diff", "--name-only", "--diff-filter=U").split() == [BASELINE, CALLS]
        assert f"--replay {CALLS} --record {CALLS}" in cli("run", "--replay", CALLS, code=2).stderr
        mended = run(**TOP_UP)
        assert (mended.gate.passed, mended.changes, model.take_calls()) == (True, (), [])
        accept_and_commit()
        assert len(json.loads(Path(BASELINE).read_bytes())["cases"]) == 85
        assert ending(replay()) == ending(mended)
