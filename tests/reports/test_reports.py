import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bakeoff import Outcome, Suite, compare, open_run

from support.helpers import COMMAND, cli, cli_json, flat, marks_suite, on_model, only, write
from support.stand_in import Reply

SUFFIXES = ("json", "jsonl", "csv", "md", "xml")


def failing_with(*outputs, **keys):
    cases = [
        {"id": f"{n}{output}", "out": output, "tags": [output]} for n, output in enumerate(outputs)
    ]
    return Suite(
        cases=cases, arms={"a": {"recorded": "out"}}, checks=[{"equals": "other"}], **keys
    ).run()


def saved(run, suffix):
    return only(run.save(f"results.{suffix}")).read_bytes().decode()


def csv_rows(run):
    with only(run.save("results.csv")).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_exit_codes():
    suite = "cases: [{out: x}, {out: y}]\narms: {a: {recorded: out}}\nchecks: [{equals: x}]\n"
    assert "there is no bakeoff.yaml" in cli("run", code=2).stderr
    write("bakeoff.yaml", suite)
    cli("run", code=0)
    cli("run", "--trials", "0", code=2)
    write("bakeoff.yaml", suite + "gate: {min_pass_rate: 0.6}")
    assert "The gate failed" in cli("run", code=1).stdout
    write("bakeoff.yaml", suite.replace("out: y", "out: null") + "gate: {min_pass_rate: 0.6}")
    assert "incomplete" in cli("run", code=3).stdout


def test_json_is_alone_on_standard_output_whatever_a_function_prints():
    write(
        "app.py",
        "import os\nprint('loading')\n\ndef answer():\n    print('noise')\n    os.write(1, b'more')\n    return 'x'\n",
    )
    write(
        "bakeoff.yaml",
        "cases: [{n: 1}]\narms: {a: {python: 'app.py:answer'}}\nchecks: [{equals: x}]",
    )
    printed = cli_json("run", "-o", "deep/er/results.json")
    written = json.loads(Path("deep/er/results.json").read_bytes())
    assert printed == {
        key: value for key, value in written.items() if key not in ("cases", "left_out", "attempts")
    }
    assert printed == cli_json("report") == cli_json("report", "deep/er/results.json")


def test_results_hold_reasons_and_raw_replies_in_suite_order(server):
    cases = [{"id": name, "q": name} for name in "cab"]
    results = json.loads(
        saved(on_model(server, cases, checks=[{"equals": "a"}], trials=2).run(), "json")
    )
    assert [(each["case"], each["trial"]) for each in results["attempts"]] == [
        (c, t) for c in "cab" for t in (1, 2)
    ]
    first = results["attempts"][0]
    assert first["scores"][0]["reason"] == 'expected "a", found "c"'
    assert first["raw"]["choices"][0]["message"]["content"] == "c"
    assert results["arms"][0]["pass_all_k"] == {
        "1": pytest.approx(1 / 3),
        "2": pytest.approx(1 / 3),
    }


def test_a_formula_is_inert_in_csv_and_exact_in_json():
    run = failing_with("=1+1", "@home", "-0.25", "-1+cmd", "a\r\nb")
    assert [row["output"] for row in csv_rows(run)] == [
        "'=1+1",
        "'@home",
        "-0.25",
        "'-1+cmd",
        "a\r\nb",
    ]
    assert csv_rows(run)[0]["equals.expected"] == "other"
    assert "\r\r" not in saved(run, "csv")
    assert json.loads(saved(run, "jsonl").splitlines()[0])["output"] == "=1+1"


def test_markup_and_escapes_stay_text_in_the_terminal_and_markdown():
    run = failing_with("a|b\n[/bold] :smile: <b>@team</b> \x1b[31m")
    assert "[/bold] :smile:" in flat(run) and "\\x1b[31m" in str(run)
    markdown = saved(run, "md")
    assert not re.search(r"<b>|@team|:smile:|\x1b|[^\\]\[/bold", markdown)
    for table in re.findall(r"(?m)(?:^\|.*\n)+", markdown):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1
    assert markdown.index("Verdict") < markdown.index("Pass rate")


def test_markdown_fits_a_pull_request():
    cases = [{"id": n, "out": "x", "tags": [f"{n}{'t' * 4000}"]} for n in range(40)]
    run = Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=[{"equals": "y"}]).run()
    assert 30_000 < len(saved(run, "md")) < 65_536


def test_junit_is_well_formed_and_tells_failures_from_errors():
    failure = ElementTree.fromstring(saved(failing_with("\x1b[31mred\x00 ]]> \ufffe"), "xml")).find(
        ".//failure"
    )
    assert failure.get("message") == "failed equals" and "]]>" in failure.text
    suite = only(
        ElementTree.fromstring(saved(marks_suite({"a": ["111", "101", "EEE"]}).run(), "xml"))
    )
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert suite[1].find("failure").get("message").startswith("flaky: passed 2 of 3")
    assert "overloaded" in suite[2].find("error").text


def test_half_a_surrogate_pair_is_stored_and_reported(server):
    server.script(Reply('{"choices": [{"message": {"content": "cut \\ud83d"}}]}'))
    for _ in ("fresh", "cached"):
        run = on_model(server, checks=[{"equals": "x"}]).run()
        assert all("cut \ufffd" in saved(run, suffix) for suffix in SUFFIXES)
        assert only(open_run("results.json").attempts).output == "cut \ufffd"
    assert len(server.requests) == 1


@pytest.mark.slow
def test_a_narrow_locale_crashes_nothing():
    write(
        "bakeoff.yaml",
        "name: a/b?\ncases: [{out: 日本語 ✓}]\narms: {a: {recorded: out}}\nchecks: [{equals: x}]\nsave: ['out/{{ run }}.csv']",
    )
    narrow = {
        "PYTHONIOENCODING": "cp1252",
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    assert "\\u65e5" in cli("run", env=narrow).stdout
    written = only(Path("out").iterdir())
    assert re.fullmatch(r"a-b-[\d-]+\w+\.csv", written.name)
    assert "日本語 ✓" in written.read_text(encoding="utf-8")


def test_the_report_fits_80_columns_and_flags_weak_tags():
    arms = {f"openrouter/vendor/a-long-model-name-{n}@careful": "1111100000" for n in range(4)}
    cases = [{"id": n, "n": n, "tags": ["easy" if n < 5 else "hard"]} for n in range(10)]
    short = str(marks_suite(arms, cases=cases).run())
    assert "Weak tags in" in short and "hard (0% of 5)." in flat(short) and "easy" not in short
    report = cli("report", "-v").stdout
    assert max(map(len, f"{short}\n{report}".splitlines())) <= 80
    assert "hard ! 0% of 5" in flat(report) and "easy 100% of 5" in flat(report)
    assert report.count("expected: ") == 5


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_live_bar_and_colour_unless_it_is_turned_off(no_color):
    import pty

    write(
        "bakeoff.yaml",
        "cases: [{out: x}]\narms: {a: {recorded: out}}\nchecks: [{equals: x}]\ngate: {min_pass_rate: 1}",
    )
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([*COMMAND, "run"], stdout=theirs, stderr=theirs, env=environment, check=True)
    screen = ""
    while "The gate holds" not in screen:
        screen += os.read(ours, 65536).decode(errors="replace")
    os.close(ours), os.close(theirs)
    assert "1/1 done, 0 errors" in screen
    assert ("\x1b[32m" in screen) == (not no_color)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "damaged"),
        ('{"results": []}', "not a bakeoff results file"),
        ('{"format": 9, "kind": "results"}', "Upgrade bakeoff"),
        ('{"format": 1, "kind": "results", "run": 1}', "damaged"),
        ('{"format": 1, "kind": "baseline"}', "a baseline file, where"),
    ],
)
def test_a_bad_results_file_gets_a_one_line_reason(content, message):
    write("bad.json", content)
    assert message in only(cli("report", "bad.json", code=2).stderr.splitlines())


def test_a_results_file_with_its_attempts_shuffled_is_refused():
    results = json.loads(saved(marks_suite({"a": ["10", "11"]}).run(), "json"))
    results["attempts"].reverse()
    write("results.json", json.dumps(results))
    assert "out of order" in cli("report", "results.json", code=2).stderr


def costing(cost):
    arms = {"app": lambda: Outcome("1", cost_usd=cost)}
    return Suite(cases=[{"id": "one"}], arms=arms, checks=[{"equals": "1"}]).run()


@pytest.mark.parametrize(
    ("cost", "said"),
    [
        (0.0999, "$0.10"),
        (0.0994, "$0.099"),
        (0.00999, "$0.010"),
        (1e-5, "$0.000010"),
        (12, "$12.00"),
    ],
)
def test_a_cost_has_cents_or_two_significant_digits(cost, said):
    assert f"spent {said}." in flat(str(costing(cost)))


def test_a_change_that_rounds_to_nothing_has_no_minus_sign():
    assert "$1.00 $1.00 +0%" in flat(str(compare(costing(0.001), costing(0.000999))))


def test_a_heading_keeps_the_letter_case_of_the_users_own_metric():
    suite = marks_suite({"a": "11", "b": "00"}, checks=[{"name": "BLEU", "equals": "1"}])
    assert "Arm Cases BLEU Errors" in flat(suite.race(metric="BLEU"))


def test_one_item_that_is_left_out_is_counted_in_the_singular():
    assert "and 1 more failed case (" in saved(failing_with(*"abcdef"), "md")


def test_a_command_in_markdown_is_the_one_that_the_terminal_prints():
    marks_suite({"a": "1"}).run().save_baseline("a`b.json")
    run = marks_suite({"a": "0"}, gate={"baseline": "a`b.json", "confirm": False}).run()
    assert re.search(r"```\nbakeoff baseline latest -o .?a`b\.json.?\n```", saved(run, "md"))
