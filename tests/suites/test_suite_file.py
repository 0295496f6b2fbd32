import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bakeoff
from bakeoff import SuiteError

from support.helpers import cli, cli_json, on_model, only, refusal, run_file, write

SOUND = """
cases: [{id: a, out: x}]
arms: {a: {recorded: out}}
checks: [{equals: x}]
"""


def test_validate_reports_every_mistake_at_once_with_its_line():
    write(
        "bakeoff.yaml",
        """
        cases:
          - {id: a, qestion: one}
          - {id: a, qestion: two}
        models:
          mini: {model: ollama/x, temprature: 0, max_tokens: many, top_p: .nan}
          mini: opnai/x
          other: {model: ollama/x, top_p: 7, retries: true}
        prompts:
          one: "{{ question }} {{ context }}"
          two: "{{ oops"
          three: 'Q: {qestion} {"a": 1}'
        checks:
          - contians: x
          - {name: n, equals: x}
          - {name: n, equals: y, weight: -1}
          - equals: {{ expected }}
        vars: &loop {again: *loop}
        concurrency: 5000
        trails: 2
        """,
    )
    problems = cli_json("validate", code=2)["problems"]
    expected = [
        (3, '"a" is also the id at bakeoff.yaml:2'),
        (6, "`mini` is also given on line 5"),
        (6, "Did you mean `openai`?"),
        (7, "top_p: must be a number from 0 to 1, not 7"),
        (7, "retries: must be a whole number of 0 or more, not true"),
        (
            9,
            'prompts.one: needs `question`, which case "a" (bakeoff.yaml:2) lacks. Did you mean `qestion`?',
        ),
        (9, "needs `context`"),
        (10, "template syntax"),
        (11, "write {{ qestion }}"),
        (13, "Did you mean `contains`?"),
        (15, "weight: must be a number of 0 or more"),
        (16, "Put the template in quotes"),
        (17, "refers to itself"),
        (18, "from 1 to 4,096"),
        (19, "Did you mean `trials`?"),
    ]
    for line, text in expected:
        assert any(each["line"] == line and text in each["message"] for each in problems), text
    assert [each["line"] for each in problems if each["severity"] == "warning"] == [11]
    assert "error: bakeoff.yaml:19: trails: unknown key" in cli("run", code=2).stderr


def test_every_mistake_in_one_model_is_named():
    message = refusal(
        SOUND + "models: [{model: ollama/x, temprature: 0, max_tokens: many, timeout: .inf}]"
    )
    assert "Did you mean `temperature`?" in message
    assert 'not "many"' in message and "timeout: must be a number above 0, not .inf" in message


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 9)
)
DEEP_BY_ALIAS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [[*a{n - 1}]]\n" for n in range(1, 60))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a suite is a mapping"),
        ("name: x\n\tcases: y", "bakeoff.yaml:2: not valid YAML"),
        ('name: x\ncases: "open\nchecks: []\n', "bakeoff.yaml:2: not valid YAML"),
        (SOUND + "vars: " + "[" * 200 + "]" * 200, "limit of 100 levels"),
        (DEEP_BY_ALIAS, "limit of 100 levels"),
        (BOMB, "limit of 1,000,000 YAML nodes"),
        ("#" * 21 * 2**20, "over the limit of 20 MB"),
        ("cases: [{q: 1}]", "there is nothing to run"),
        ("arms: {a: {recorded: out}}", "there are no cases"),
        ("cases: [{q: 1}]\nmodels: [ollama/x]", "models need a prompt"),
        (SOUND + "models: [ollama/x, ollama/x]\nprompts: {p: hi}", "`ollama/x` is also listed"),
        (SOUND + "models: [gpt]\nprompts: {p: hi}", "Write `vendor/model`"),
        (
            SOUND + "models: [ollama/x]\nprompts: {p: {file: gone.txt}}",
            "there is no file `gone.txt`",
        ),
        (SOUND + "models: [ollama/x]\nprompts: {p: [{robot: hi}]}", "role: must be"),
        (SOUND + "providers: {lab: {base_url: localhost}}", "must be an address"),
        (SOUND + "gate: {min_pass_rate: 90}", "from 0 to 1, not 90"),
        (SOUND + "gate: {arms: [b]}", "there is no arm `b`"),
        (SOUND + "cluster_by: document", "no case has `document`"),
        (
            SOUND.replace("{equals: x}", "{name: n, equals: x}, {name: n, equals: y}"),
            "two checks are called `n`",
        ),
        (SOUND.replace("recorded: out", "recorded: answer"), "needs `answer`"),
        (SOUND.replace("recorded: out", "comand: [x]"), "Did you mean `command`?"),
        (SOUND.replace("recorded: out", "command: echo hi"), "no shell is used"),
        (SOUND.replace("recorded: out", "command: [./gone.sh]"), "cannot run `./gone.sh`"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_bad_suite_is_refused(text, message):
    assert message in refusal(text)


def test_code_that_cannot_be_imported_is_refused_with_its_line():
    write("app.py", "def answer(out):\n    return out\n")
    assert "Did you mean `answer`?" in refusal(
        SOUND.replace("recorded: out", "python: app.py:anser")
    )
    write("app.py", "x = 1\nimport not_installed\n")
    assert "app.py:2: cannot be imported" in refusal(
        SOUND.replace("recorded: out", "python: app.py:f")
    )


def test_a_filter_that_leaves_no_case_is_refused():
    assert "no case has the tag `rare`" in refusal(SOUND, tags=["rare"])
    assert "there is no arm `b`" in refusal(SOUND, arms=["b"])
    assert "no case has the id `z`" in refusal(SOUND, ids=["z"])


def test_paths_are_relative_to_the_suite_and_a_bom_is_harmless(server):
    write("evals/cases.csv", "\ufeffid,q\n1,hi\n")
    write("evals/prompts/p.txt", "\ufeffSay {{ q }}\r\n")
    write("evals/words.py", "GREETING = 'Say hi'\n")
    write(
        "evals/mine.py",
        "from words import GREETING\n\ndef said(output):\n    return output == GREETING\n",
    )
    write(
        "evals/suite.yaml",
        f"""\ufeffcases: cases.csv
providers: {{lab: {{base_url: "{server.url}"}}}}
models: [lab/small]
prompts: {{p: {{file: prompts/p.txt}}}}
checks: [{{python: "mine.py:said"}}]
""",
    )
    assert bakeoff.load("evals/suite.yaml").run().arms["lab/small@p"].pass_rate == 1


def test_anchors_and_merges_work():
    run = run_file(
        """
        vars: {shared: &shared {out: x, tags: [t]}}
        cases: [{<<: *shared, id: a}, {<<: *shared, id: b, out: y}]
        arms: {a: {recorded: out}}
        checks: [{equals: x}]
        """
    )
    assert run.arms["a"].tags["t"].pass_rate == 0.5


@pytest.mark.parametrize("value", ["{{ 7*7 }} {% if {# ${HOME}", 'a < b & "c"', '"}, {\n'])
def test_a_value_reaches_the_model_unchanged(server, value):
    prompt = {"system": "Be brief.", "messages": [{"user": "Q: {{ q }}"}]}
    run = on_model(server, [{"q": value}], prompt, checks=[{"equals": "Q: {{ q }}"}]).run()
    assert only(server.requests).body["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": f"Q: {value}"},
    ]
    assert run.arms["m@p"].pass_rate == 1


@pytest.mark.parametrize(
    ("template", "sent"),
    [
        ("Q: {{ q }}", 'Q: {"city": "Zürich", "ok": true, "items": ["<a>"]}'),
        ("{{ q.items | tojson }}", '["<a>"]'),
        ("{{ company }} {{ id }} {{ absent | default('-') }}", "Acme one -"),
    ],
)
def test_templates_write_json_and_see_defaults(server, template, sent):
    cases = [{"id": "one", "q": {"city": "Zürich", "ok": True, "items": ["<a>"]}}]
    on_model(server, cases, template, vars={"company": "Acme"}).run()
    assert only(server.requests).prompt == sent


def test_a_template_cannot_leave_its_sandbox(server):
    assert "unsafe" in refusal(on_model(server, prompt="{{ q.__class__.__mro__ }}"))


def test_a_prompt_file_may_hold_messages_and_names_its_own_lines(server):
    write("chat.yaml", "- system: Be brief.\n- {role: user, content: '{{ q }}'}\n")
    on_model(server, prompt={"file": "chat.yaml"}).run()
    assert [each["role"] for each in only(server.requests).body["messages"]] == ["system", "user"]
    write("p.txt", "one\ntwo {% if %}\n")
    assert refusal(on_model(server, prompt={"file": "p.txt"})).startswith(
        "p.txt:2: template syntax"
    )


KEYS = [
    "name",
    "cases",
    "vars",
    "models",
    "defaults",
    "providers",
    "prompts",
    "arms",
    "checks",
    "gate",
    "save",
    "trials",
    "measures",
    "model",
    "file",
    "template",
    "messages",
    "http",
    "command",
    "python",
    "recorded",
    "url",
    "equals",
    "records",
    "key",
    "id",
    "tags",
]
anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 3)
    | st.sampled_from(["", "x", "{{ x }}", "ollama/x", "a:b", "\0"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize("key", KEYS[:13])
@given(value=anything)
def test_no_value_under_any_key_crashes_validation(key, value):
    suite = {"cases": [{"x": "1"}], "models": ["ollama/x"], "prompts": {"p": "{{ x }}"}, key: value}
    problems = bakeoff.load(write("bakeoff.yaml", json.dumps(suite))).validate()
    assert all(problem.file and problem.message for problem in problems)


@given(st.text(alphabet="ab:-[]{}&*!|>'\"#,?%\n\t 0.<", max_size=30))
def test_no_text_crashes_the_yaml_reader(text):
    try:
        problems = bakeoff.load(write("bakeoff.yaml", text.encode())).validate()
    except SuiteError as error:
        problems = error.problems
    assert any(problem.severity == "error" for problem in problems)
