"""`init`, `schema` and shell completion."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

import jsonschema
import openpyxl
import pytest
from click.testing import CliRunner

import bakeoff
from bakeoff import SuiteError
from bakeoff.api.foreign import open_suite
from bakeoff.cli import starting
from bakeoff.providers.suggested import models_with_keys
from bakeoff.providers.vendors import VENDORS
from bakeoff.scaffolding.schema import suite_schema
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support.values import plain

from support.helpers import PROJECT, cli, marks_suite, only, public_data, running, write
from support.manual import BLOCK, PAGES

EXAMPLES = sorted(suite.parent for suite in PROJECT.glob("examples/*/bakeoff.yaml"))
TICKETS = "Export\n\nID;Customer Message;Category (true)\n1;bug;bug\n2;ho;billing\n3;a bug;bug\n"


def init(*arguments, answers=()):
    """In this process, since a start costs more than all that it does."""
    typed = "".join(f"{answer}\n" for answer in answers)
    return CliRunner().invoke(starting.init, arguments, typed, catch_exceptions=False)


def written(folder="."):
    return plain(read_data(UserFile(Path(folder, "bakeoff.yaml"))))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.slow
def test_from_a_csv_to_a_verdict_by_taking_each_suggestion(server):
    write("tickets.csv", TICKETS)
    write(".env", f"OPENROUTER_API_KEY=not-a-real-key\nOPENROUTER_BASE_URL={server.url}\n")
    done = cli("init", stdin="\n\n{{ customer_message }}\n\n\n\n")
    assert "Its columns: customer_message, category_true." in done.stderr
    assert "bakeoff validate --live\nNext: bakeoff run" in done.stdout
    assert written() == {
        "cases": "tickets.csv",
        "models": ["openrouter/openai/gpt-6-luna"],
        "prompts": {
            "v1": "{{ customer_message }}\nAnswer with just one of: billing, bug.",
            "v2": "{{ customer_message }}",
        },
        "checks": [{"label": "{{ category_true }}", "lenient": True}],
    }
    assert [arm.passed for arm in bakeoff.load().run().arms.values()] == [0, 1]


@pytest.mark.slow
def test_it_asks_again_after_each_bad_answer():
    write("tickets.csv", TICKETS)
    write("twice.csv", "id,text\n1,a\n1,b\n")
    dialogue = {
        "ticket.csv": "Did you mean `tickets.csv`?",
        "twice.csv": 'twice.csv:3: id: "1" is also the id',
        "'tickets.csv'": "",
        "Sort {customer_message}": "the prompt has no variable",
        "{{ customer_message }": "template syntax",
        "{{ customer_mesage }}": "Did you mean `customer_message`?",
        "prompt.txt": "there is no file `prompt.txt`",
        "Sort {{ customer_message }}": "",
        "none": "",
        "answer": "there is no column `answer`",
        "Category (true)": "",
        "number": '"bug" is not a number',
        "equal": "Did you mean `equals`?",
        "equals": "",
        "gpt-6": "`gpt-6` is not a model id",
        "ollama/a, ollama/b": "",
    }
    said = init(answers=dialogue).stderr.split("]: \n")[1:]
    assert len(said) == len(dialogue)
    for reply, expected in zip(said, dialogue.values(), strict=True):
        assert expected in reply
    assert written()["models"] == ["ollama/a", "ollama/b"]
    assert written()["checks"] == [{"equals": "{{ category_true }}", "ignore_case": True}]


def test_when_the_input_ends_nothing_is_written():
    assert "the input ended" in cli("init", "new", stdin="\n\n", code=2).stderr
    assert not Path("new").exists()


@pytest.mark.slow
def test_in_a_terminal_it_asks_what_the_flags_leave_open_and_ctrl_c_writes_nothing():
    ours, theirs = pty.openpty()
    with running("init", "--cases", write("tickets.csv", TICKETS), stdin=theirs) as process:
        said = b""
        while not said.endswith(b"]: "):
            said += process.stderr.read1() or pytest.fail(said.decode())
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(ours)
    os.close(theirs)
    assert b"The prompt" in said and b"case file" not in said
    assert list(files()) == [Path("tickets.csv")]


def test_flags_alone_write_a_suite_whose_paths_hold_from_its_folder():
    write("data/cases.jsonl", '{"q": "a", "gold": "b"}\n')
    write("careful.txt", "Think. {{ q }}\n")
    done = init(
        *("my evals/one", "--cases", "data/cases.jsonl", "--model", "ollama/a"),
        *("--prompt", "careful.txt", "--prompt", "{{ q }}: yes # or no", "--rubric", "Is kind."),
    )
    assert "Next: bakeoff run 'my evals/one'" in done.stdout and "--live" not in done.stdout
    assert written("my evals/one") == {
        "cases": "../../data/cases.jsonl",
        "models": ["ollama/a"],
        "prompts": {"careful": {"file": "../../careful.txt"}, "v2": "{{ q }}: yes # or no"},
        "checks": [{"judge": "Is kind.", "reference": "{{ gold }}", "model": "ollama/a"}],
    }
    assert all(each.severity == "warning" for each in bakeoff.load("my evals/one").validate())


def test_without_a_case_file_it_starts_one_with_the_prompts_variables():
    init("--prompt", "{{ city }} {% if short %}Briefly.{% endif %}", "--model", "ollama/a")
    assert Path("cases.csv").read_text().splitlines()[0] == "id,city,short,expected"
    assert bakeoff.load().validate() == []


@pytest.mark.parametrize(
    ("answers", "check"),
    [
        (["Oslo", "Lima", "Rome"], "contains"),
        (["yes", "no", "Yes "], "label"),
        (["a;b", "a", "a"], "labels"),
        ([["a"], [], ["b"]], "labels"),
        (["1,200", 3, "$4.50"], "number"),
        ([{"a": 1}, '{"a": 2}'], "json_equals"),
        (["word " * 30], "judge"),
    ],
)
def test_the_check_is_suggested_by_the_right_answers(answers, check):
    rows = [
        {"Row ID": n, "ideal": answer, "text": f"q{n}", "note": ""}
        for n, answer in enumerate(answers)
    ]
    init("--cases", str(write("cases.json", json.dumps(rows))))
    assert next(iter(only(written()["checks"]))) == check
    assert re.findall(r"{{ (\w+) }}", written()["prompts"]["v1"]) == ["text", "note"]


def test_a_cases_value_never_becomes_part_of_the_suggested_template():
    init("--cases", str(write("c.csv", "text,label\n" + "a,{{ 7 * 7 }}\n" * 3)))
    assert written()["prompts"] == {"v1": "{{ text }}"}


def test_models_are_suggested_for_the_keys_that_are_set_or_else_the_local_one():
    init("none", "--yes")
    assert written("none")["models"] == [{"model": "local/smollm2-360m", "max_tokens": 48}]
    os.environ |= {"OPENAI_API_KEY": "k" * 20, "GOOGLE_API_KEY": "g" * 20, "GROQ_API_KEY": " "}
    init("two", "--yes")
    assert [model.split("/")[0] for model in written("two")["models"]] == ["openai", "gemini"]
    init("judged", "--model", "openai/any", "--check", "judge")
    assert only(written("judged")["checks"])["model"].startswith("gemini/")
    assert not any(b"k" * 20 in content for content in files().values())


def test_each_suggested_model_has_a_price():
    os.environ |= {key: "k" * 20 for vendor in VENDORS.values() for key in vendor.key_variables}
    os.environ["OPENROUTER_BASE_URL"] = "not an address"
    suite = bakeoff.Suite(cases=[{"q": 1}], models=models_with_keys(), prompts={"p": "{{ q }}"})
    forecast = suite.dry_run()
    assert len(forecast.arms) > 10 and forecast.unpriced == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "gpt-6"], "--model: models[0]: `gpt-6` is not a model id"),
        (["--cases", "t.csv", "--prompt", "{{ txt }}"], "--prompt: prompts.v1: needs `txt`"),
        (["--cases", "t.csv", "--check", "number"], "--check: t.csv:4:"),
        (["--cases", "t.csv", "--expected", "none", "--check", "label"], "needs the right answers"),
        (["--check", "label", "--rubric", "Is kind."], "--rubric is for `judge` alone"),
        (["--prompt", "caf\udce9 {{ q }}"], "--prompt: "),
        (["--example", "citys"], "Did you mean `cities`?"),
    ],
)
def test_a_bad_flag_is_refused_and_nothing_is_written(arguments, message):
    write("t.csv", TICKETS)
    with pytest.raises(bakeoff.BakeoffError) as caught:
        init("new", *arguments)
    assert message in str(caught.value)
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("there", "arguments"),
    [("bakeoff.yaml", []), ("cases.csv", ["--yes"]), ("shop.py", ["--example", "tools"])],
)
def test_it_overwrites_nothing(there, arguments):
    write(there, "mine")
    with pytest.raises(bakeoff.UsageError, match=f"{there} is there already"):
        init(*arguments)
    assert files() == {Path(there): b"mine"}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda folder: folder.name)
def test_an_example_is_written_whole_and_fits_the_schema(example):
    write("bakeoff.schema.json", "mine")
    init("--example", example.name)
    theirs = {
        path.relative_to(example): path
        for path in example.rglob("*")
        if path.is_file()
        and not {"__pycache__", ".bakeoff"} & set(path.parts[len(example.parts) :])
    }
    ours = files()
    assert ours.pop(Path("bakeoff.schema.json")) == b"mine"
    assert ours.keys() == theirs.keys()
    for name, path in theirs.items():
        assert ours[name].endswith(path.read_bytes())
        assert os.access(name, os.X_OK) == os.access(path, os.X_OK)
    if example.name == "handbook":
        pytest.importorskip("openai", reason="this example's app needs the openai package")
    assert [each for each in bakeoff.load().validate() if each.severity == "error"] == []
    schema().validate(written())


@cache
def schema():
    return jsonschema.Draft7Validator(suite_schema())


@pytest.mark.slow
def test_init_wires_in_the_schema_that_the_command_prints():
    init("--yes")
    first = Path("bakeoff.yaml").read_text().splitlines()[0]
    wired = Path(first.removeprefix("# yaml-language-server: $schema=")).read_text()
    assert wired == cli("schema").stdout
    jsonschema.Draft7Validator.check_schema(json.loads(wired))
    jsonschema.validate(written(), json.loads(wired))
    assert "Errors count as not passed." in wired


def test_the_schema_describes_every_top_level_key():
    for key in suite_schema()["properties"]:
        assert not schema().is_valid({key: [[{"no": "such"}]]}), key


def test_every_suite_in_the_manual_fits_the_schema():
    suites = [
        write(f"{page.stem}/{block['file']}", block["code"].encode())
        for page in PAGES
        for block in BLOCK.finditer(page.read_text(encoding="utf-8"))
        if block["language"] == "yaml" and re.search("(?m)^(cases|trigger):", block["code"])
    ]
    assert len(suites) > 5
    for path in suites:
        schema().validate(plain(open_suite(path).data))


SOUND = {
    "cases": "[{id: 7, q: a, n: 3}]",
    "models": "[ollama/a]",
    "prompts": "{p: '{{ q }}'}",
    "checks": "[{min_length: 1}]",
}


@pytest.mark.parametrize(
    ("key", "fits", "misfits"),
    [
        ("name", ["007", ""], ["[a]", "''"]),
        ("trails", [], ["2"]),
        ("trials", ["2", "2.0"], ["0", "1.5", "two"]),
        ("concurrency", ["4096"], ["4097"]),
        ("gate", ["{arms: best}", ""], ["{min_pass_rate: 90}", "{arms: worst}", "{min: 1}"]),
        ("defaults", ["{stop: x}", "{stop: [1]}"], ["{temperature: 3}", "{price: {input: 1}}"]),
        ("models", ["{a: {model: ollama/a, seed: 1}}"], ["[{seed: 1}]", "ollama/a"]),
        ("models", ["[{model: ollama/a, sweep: {seed: [1]}}]"], ["[{model: ollama/a, sweep: 1}]"]),
        ("providers", ["{lab: {base_url: 'http://127.0.0.1'}}"], ["{lab: {url: a}}"]),
        ("prompts", ["{p: [{user: a}, {role: user, content: b}]}"], ["{p: [{usr: a}]}", "[a]"]),
        ("prompts", [], ["{p: {messages: hello}}", "{p: {template: a, system: {path: b}}}"]),
        ("arms", ["{a: {command: [echo, 1], timeout: 5}}"], ["{a: {recorded: q, timeout: 5}}"]),
        ("pairwise", ["{judge: Best, model: ollama/j}"], ["{judge: Best}"]),
        ("cases", ["[{q: a, n: 1, checks: {equals: a}}]"], ["[{q: a, checks: [{eqals: a}]}]"]),
        (
            "checks",
            ["[valid_json]", "[{max_length: '{{ n }}', not: true}]", "[{equals: 7}]"],
            ["[{max_length: many}]", "[{equals: a, contains: a}]", "[{judge: Kind}]"],
        ),
        ("checks", ["[{label: a, weight: 2}]"], ["[{label: a, weight: -1}]", "[{label: a, x: 1}]"]),
    ],
)
def test_the_schema_and_validate_agree(key, fits, misfits):
    for value in [*fits, *misfits]:
        lines = [f"{name}: {text}" for name, text in (SOUND | {key: value}).items()]
        problems = bakeoff.load(write("bakeoff.yaml", "\n".join(lines))).validate()
        is_valid = all(each.severity == "warning" for each in problems)
        assert (is_valid, schema().is_valid(written())) == (value in fits,) * 2, value


def test_a_column_with_punctuation_is_read_unless_another_has_the_plain_name():
    write("c.csv", "Score %,Score,Price (USD),2024,# tags\n50,5,9,x,3\n")
    suite = bakeoff.Suite(
        cases="c.csv",
        arms={"a": {"command": ["echo", "{{ score }} {{ price_usd }} {{ _2024 }}"]}},
        checks=[{"equals": "5 9 x"}],
    )
    attempt = only(suite.run().attempts)
    assert (attempt.status, attempt.tags) == ("pass", [])


def test_a_suite_in_json_may_escape_an_emoji():
    values = {"face": "\N{GRINNING FACE}", "code": r"\ud83d\ude00"}
    assert read_data(UserFile(Path("a.json")), json.dumps(values)) == values
    with pytest.raises(SuiteError):
        read_data(UserFile(Path("a.json")), json.dumps("\ud83d"))


@pytest.mark.slow
def test_bash_completes_commands_flags_examples_runs_and_files():
    marks_suite({"a": ["1"]}).run(name="monday")
    script = """
        eval "$(_BAKEOFF_COMPLETE=bash_source bakeoff)"
        compopt() { printf '(files) '; }
        for line in 'in' 'run --dry' 'init --example ci' 'compare mo' 'run --baseline b'; do
            COMP_WORDS=(bakeoff $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
            _bakeoff_completion bakeoff; echo "${COMPREPLY[*]}"
        done
    """
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    offered = [line.strip() for line in done.stdout.splitlines()]
    assert offered == ["init", "--dry-run", "cities", "(files) monday", "(files)"]


def sums_with_a_word_on_line_602():
    write("sums.csv", "q,answer\n" + "".join(f"{n}+0,{n}\n" for n in range(600)) + "1/0,none\n")


@pytest.mark.slow
def test_an_answer_that_only_a_late_row_refutes_is_asked_again_and_the_earlier_ones_are_kept():
    sums_with_a_word_on_line_602()
    done = init(answers=["", "Sum: {{ q }}", "", "", "number", "", "equals", "ollama/small"])
    assert "sums.csv:602" in done.stderr
    assert written()["prompts"] == {"v1": "Sum: {{ q }}"}
    assert written()["checks"] == [{"equals": "{{ answer }}", "ignore_case": True}]


@pytest.mark.slow
def test_a_flag_that_only_a_late_row_refutes_is_named_and_nothing_is_written():
    sums_with_a_word_on_line_602()
    done = cli("init", "--cases", "sums.csv", "--check", "number", code=2)
    assert "--check: sums.csv:602" in done.stderr
    assert not Path("bakeoff.yaml").exists()


def drafted(table, *flags, answers=(), name="cases.csv"):
    """The suite that `init` suggests for a file, and what it said."""
    write(name, table)
    flags = flags if answers else ("--yes", "--cases", name, "--model", "ollama/a", *flags)
    said = init(*flags, answers=answers).stderr
    return written(), said


@pytest.mark.parametrize(
    ("table", "shown", "expected"),
    [
        ("question,topic,correct_option\nWhy?,art,B\n", ["question", "topic"], "correct_option"),
        ("question,answer,ground_truth\nPeru?,It is Lima.,Lima\n", ["question"], "ground_truth"),
        ("question,answer,is_correct,explanation\nPeru?,Lima,yes,Lima is.\n", ["question"], "answer"),
        ("text,team,label\nRefund me.,Billing,billing\n", ["text"], "label"),
        ("mood,review\ngood,I liked it a lot.\n", ["review"], "mood"),
        ("capital,question,topic\nLima,Peru?,maps\n", ["question"], None),
    ],
)  # fmt: skip
def test_the_suggested_prompt_never_gives_the_answer_away(table, shown, expected):
    suite, said = drafted(table)
    assert re.findall(r"{{ (\w+) }}", suite["prompts"]["v1"]) == shown
    assert re.findall(r"{{ (\w+) }}", str(suite["checks"])) == ([expected] if expected else [])
    for name in set(table.split("\n")[0].split(",")) - {*shown, expected}:
        assert re.search(f"could give the answer away: .*{name}", said)


def test_a_column_that_turns_out_to_hold_the_answers_leaves_the_suggested_prompt():
    table = "text,team,label\nRefund me.,money,x\nIt broke.,repairs,y\n"
    suite, _ = drafted(table, answers=["", "", "", "team", "", "ollama/a"])
    assert suite["prompts"] == {"v1": "{{ text }}"}


def test_a_worked_solution_is_drafted_as_a_number():
    rows = [{"question": "1,072", "answer": f"{'First add them up. ' * 9}\n#### 1,072"}]
    suite, _ = drafted(json.dumps(rows), name="sums.json")
    assert suite["prompts"]["v1"].endswith("Answer with just the number.")
    run = bakeoff.Suite(cases="sums.json", arms={"a": lambda: "1072"}, checks=suite["checks"]).run()
    assert run.arms["a"].passed == 1


@pytest.mark.slow
def test_a_real_export_is_drafted_with_every_class_and_without_its_blank_labels():
    classes = [f"class_{letter}{n}" for letter in "abcdefg" for n in range(11)]
    labels = [
        *(name for name in classes for _ in range(8)),
        "",
        " ",
        "unsure (ask Bo?)",
        "a;b",
        "{{",
    ]
    book = openpyxl.Workbook()
    book.active.title = "Read me"
    book.active.append(["Exported on Monday.", "Do not edit."])
    book.active.append(["Owner", "Support"])
    sheet = book.create_sheet("Export")
    for row in [["Ticket ID", "Body", "Queue"], *([n, f"t{n}", x] for n, x in enumerate(labels))]:
        sheet.append(row)
    book.save("export.xlsx")
    said = init("--yes", "--cases", "export.xlsx", "--model", "ollama/a").stderr
    assert "`queue` is empty in 2 rows" in said
    assert written()["cases"] == {"file": "export.xlsx", "id": "Ticket ID", "where": "queue != ''"}
    offered = written()["prompts"]["v1"].partition("just one of: ")[2].rstrip(".").split(", ")
    assert {*classes, "unsure (ask Bo?)"} <= set(offered) and "{{" not in offered
    assert bakeoff.load().dry_run().calls == len(labels) - 2


@pytest.mark.slow
def test_all_of_banking77s_classes_are_offered():
    init("--yes", "--cases", str(public_data("banking77/test.csv")), "--model", "ollama/a")
    assert len(written()["prompts"]["v1"].split(", ")) == 77


def test_imported_conversations_are_sent_whole_and_judged_against_the_logged_answer():
    messages = [{"role": "user", "content": "Hi"}]
    rows = [{"messages": messages, "input": "Hi", "output": o, "model": "m"} for o in ("Yo", None)]
    suite, _ = drafted(json.dumps(rows), name="logged.json")
    assert suite["cases"]["where"] == "output not in ['', none]"
    assert suite["prompts"] == {"v1": {"messages": "{{ messages }}"}}
    assert only(suite["checks"])["reference"] == "{{ output }}"


def test_a_files_encoding_is_written_into_the_suite():
    suite, _ = drafted("q\tanswer\né\tb\n".encode("utf-16"), "--encoding", "utf-16", name="a.txt")
    assert suite["cases"] == {"file": "a.txt", "encoding": "utf-16"}


CLAIMS = "Claim No.;Text;Amount;Category\n1;Taxi;4;Travel\n2;Lunch €;5;Meals\n3;Train;6;Travel\n"
PAIRS = "Text;Category\nTaxi;Travel\nLunch;Meals\nTrain;Travel\n"


@pytest.mark.parametrize("name", ["c.csv", "c.xlsx"])
@pytest.mark.parametrize(
    ("title", "table"),
    [
        ("Claims;;;\nExported by Anna;2026-10-01;;\n;;;\n", CLAIMS),
        ("Exported by Anna;2026-10-01\n\n", "Beleg;Betrag;Art\nTaxi;4;Reise\nZug;6;Reise\n"),
        ("Expense claims;Q3\n\n", PAIRS),
        ("Expense claims;Q3\nOwner;Anna\n", PAIRS),
    ],
    ids=["narrow", "unfamiliar", "as wide", "no gap"],
)
def test_a_title_of_two_cells_changes_nothing(name, title, table):
    def draft(folder, text):
        if name.endswith(".csv"):
            write(name, text)
        else:
            book = openpyxl.Workbook()
            for line in text.splitlines():
                book.active.append(line.split(";"))
            book.save(name)
        init(folder, "--yes", "--cases", name, "--model", "ollama/a")
        return written(folder), bakeoff.load(f"{folder}/bakeoff.yaml").dry_run().calls

    assert draft("titled", title + table) == draft("clean", table)


def test_a_file_in_another_encoding_is_answered_with_the_flag():
    write("c.csv", CLAIMS.encode("cp1252"))
    said = init("--model", "ollama/a", "--yes", "--cases", "c.csv", "--encoding", "cp1252", "new")
    assert said.exit_code == 0
    assert "`bakeoff init --encoding cp1252`" in init(answers=["", "none", *[""] * 4]).stderr


def test_a_case_file_in_place_of_the_folder_is_answered_with_the_flag():
    done = init(str(write("Expense claims.csv", CLAIMS)))
    assert done.exit_code == 2 and "bakeoff init --cases 'Expense claims.csv'" in done.stderr


@pytest.mark.parametrize(
    ("prompt", "variable"),
    [
        ("{{ Item Description }} Which category?", "item_description"),
        ("{{ text | upper }} {{ Claim No. | trim }}", "claim_no"),
        ("{item_description}", "item_description"),
        ("As {JSON}: {Item Descripton}", "item_description"),
        ("Which category?", "text"),
    ],
)
def test_a_misspelt_variable_is_answered_with_the_one_that_was_meant(prompt, variable):
    with pytest.raises(bakeoff.BakeoffError, match=re.escape(f"{{{{ {variable} }}}}")):
        drafted("Claim No.,Text,Item Description\n1,a,b\n", "--prompt", prompt)


@pytest.mark.parametrize(
    ("table", "is_id"),
    [
        *((CLAIMS.replace("Claim No.", each), True) for each in ("Claim No.", "No", "Claim #", "claimId", "Claim Number")),
        (CLAIMS.replace("\n2;", "\n1;"), False),
        (CLAIMS.replace("Claim No.", "Casino"), False),
        ("Phone Number;Label\n+47 1;NO\n+46 2;SE\n", False),
        ("Part No.;Expected\nA-1;bolt\nB-2;nut\n", False),
    ],
)  # fmt: skip
def test_a_first_column_that_numbers_the_rows_is_the_id_and_no_input(table, is_id):
    suite, _ = drafted(table)
    heading = table.partition(";")[0]
    assert suite["cases"] == ({"file": "cases.csv", "id": heading} if is_id else "cases.csv")
    assert (heading.split()[0].lower() in suite["prompts"]["v1"]) != is_id
