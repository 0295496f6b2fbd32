"""Running a promptfoo config as it is."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import bakeoff
from bakeoff import SuiteError

from support.helpers import cli, cli_json, flat, only, running, wait_until, write
from support.promptfoo import config_file, marks, needs_node, outputs, run_config, set_up, statuses
from support.promptfoo_tables import MARKS
from support.stand_in import Reply, completion, failure

ON_A_MODEL = """
prompts: ["{{ q }}"]
providers: [openai:chat:small]
"""
TWO_TESTS = f"""{ON_A_MODEL}
tests:
  - {{description: right, vars: {{q: a}}, assert: [{{type: equals, value: a}}]}}
  - {{description: wrong, vars: {{q: b}}, assert: [{{type: equals, value: a}}]}}
"""


@pytest.fixture
def openai(server):
    os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "not-a-real-key"}
    return server


def refused(config):
    with pytest.raises(SuiteError) as caught:
        run_config(config)
    return str(caught.value)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[needs_node] * (n in ("http", "javascript"))) for n in MARKS]
)
def test_each_test_gets_the_verdict_that_promptfoo_gives(name, server):
    set_up(name, server)
    assert marks(each.status for each in bakeoff.load(".").run().attempts) == MARKS[name]


def test_the_common_flags_work_and_a_failing_test_fails_the_command(openai):
    config_file(TWO_TESTS).rename("other.yaml")
    results = cli_json("run", "-c", "other.yaml", "-j", "1", "--repeat", "3", code=1)
    assert only(results["arms"])["attempts"] == len(openai.requests) == 6


def test_a_run_can_be_narrowed_or_given_another_model(openai):
    config = f"""{ON_A_MODEL}
tests:
  - {{vars: {{q: a}}, metadata: {{topic: [x, y]}}, providers: [openai:chat:small]}}
  - {{vars: {{q: b}}}}
"""
    assert outputs(run_config(config, tags=["topic=y"])) == ["a"]
    run = run_config(config, models=["openai/large"])
    assert (list(run.arms), outputs(run)) == (["openai/large@prompt"], ["a", "b"])
    assert openai.requests[-1].body["model"] == "large"


def test_resuming_makes_only_the_call_that_failed(openai):
    openai.answer = lambda request: failure(400) if request.prompt == "b" else "a"
    assert statuses(run_config(TWO_TESTS)) == {"right": "pass", "wrong": "error"}
    openai.script("a")
    assert run_config(TWO_TESTS, resume=True).gate.passed
    assert len(openai.requests) == 3


def test_resuming_is_refused_once_an_assertions_script_or_the_env_has_changed(openai):
    tests = "tests: [{vars: {q: a}, assert: [{type: python, value: 'file://check.py'}]}]\n"
    script = write("check.py", "def get_assert(output, context):\n    return True\n")
    openai.answer = lambda request: failure(400)
    run_config(ON_A_MODEL + tests + "env: {REGION: north}")
    with pytest.raises(bakeoff.UsageError, match="endpoints have changed"):
        run_config(ON_A_MODEL + tests + "env: {REGION: south}", resume=True)
    script.write_text(script.read_text().replace("True", "False"))
    with pytest.raises(bakeoff.UsageError, match="files that cases name have changed"):
        run_config(ON_A_MODEL + tests + "env: {REGION: north}", resume=True)


def test_a_baseline_a_gate_or_a_pass_rate_takes_the_place_of_every_test_passing(openai):
    run = run_config(TWO_TESTS)
    assert not run.gate.passed
    run.save_baseline("baseline.json")
    assert run_config(TWO_TESTS, baseline="baseline.json").gate.passed
    assert run_config(TWO_TESTS + "gate: {min_pass_rate: 0.5}").gate.passed
    for percent, passed in (("50", True), ("51", False)):
        os.environ["PROMPTFOO_PASS_RATE_THRESHOLD"] = percent
        assert run_config(TWO_TESTS).gate.passed == passed


def test_ids_outlast_reordering_and_edits_to_assertions_and_defaults():
    def ids(tests, **keys):
        run = run_config({"prompts": ["{{ q }}"], "providers": ["echo"], "tests": tests, **keys})
        return sorted((each.output, each.case) for each in run.attempts)

    tests = [{"vars": {"q": q}} for q in ("a", "b", "b", ["c", "d"])]
    tests += [{"description": "same", "vars": {"q": q}} for q in "ef"]
    edited = [test | {"assert": [{"type": "is-json"}]} for test in tests if test != tests[1]]
    before = ids(tests)
    assert len({case for _, case in before}) == 7
    assert ids(tests[::-1], defaultTest={"vars": {"other": 1}}) == before
    assert set(ids(edited)) < set(before)


def test_all_that_is_not_supported_is_named_with_its_place_before_any_call(openai):
    write("more.csv", "q,__expected\na,a\nb,perplexity\n")
    message = refused("""
        prompts: ["{{ q }}", "{{ _conversation }}"]
        providers:
          - openai:chat:small
          - replicate:some/model
          - {id: "openai:chat:large", config: {mcp: {enabled: true}}}
        extensions: [file://hooks.js:all]
        tests:
          - vars: {q: a}
            options: {storeOutputAs: last}
            assert:
              - {type: select-best, value: best}
              - {type: is-json, value: {format: json-pointer}}
              - {type: equals, value: "{{ q | replace(r/a/g, 'b') }}"}
          - file://more.csv
    """)
    found = [line for line in message.splitlines() if "not supported" in line]
    places = [f"promptfooconfig.yaml:{line}:" for line in (1, 4, 5, 6, 9, 11, 12, 13)]
    assert sorted(line.split()[0] for line in found) == sorted([*places, "more.csv:3:"])
    assert not openai.requests


@pytest.mark.parametrize(
    ("tests", "said"),
    [
        ("[{assert: [{type: contians}]}]", "Did you mean `contains`?"),
        ("[{assert: [{value: a}]}]", "`type`"),
        ("[{assert: [{type: cost}]}]", "needs a `threshold`"),
        ("[{assert: [{$ref: '#/nowhere'}]}]", "`#/nowhere` leads nowhere"),
        ("[{assert: [{type: python, value: 'file://gone.py'}]}]", "gone.py"),
        ("[{assert: [{type: equals, value: '{{ q'}]}]", "template syntax"),
        ("[{prompts: [other]}]", "nothing is called `other`"),
        ("[{threshold: high}]", "tests[0].threshold"),
        ("[{vars: {q: 'file://*.txt'}}]", "no file matches `*.txt`"),
        ("file://gone.csv", "gone.csv"),
        ("https://example.com/tests.csv", "only files on this machine"),
        ("[7]", "tests[0]"),
        ("[null]", "tests[0]"),
    ],
)
def test_a_mistake_is_named_with_its_line(tests, said, openai):
    message = refused(f"{ON_A_MODEL}tests: {tests}")
    assert "promptfooconfig.yaml:3: " in message
    assert said in message
    assert not openai.requests


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"scenarios": [{"tests": [{"assert": [{"type": "is-json"}]}]}]}, "needs `config`"),
        ({"scenarios": ["tests.csv"]}, "scenarios[0]: needs `config`"),
        ({"tests": "file://none.py"}, "tests: the script gave no tests"),
        ({"prompts": ["prompts.csv"]}, "prompts.csv:2: the prompt is empty"),
    ],
)
def test_tests_and_prompts_that_come_to_nothing_are_refused(keys, said):
    write("none.py", "def generate_tests():\n    pass\n")
    write("prompts.csv", "label,prompt\nfirst,\n")
    assert said in refused({"providers": ["echo"], **keys})


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"organization": "acme", "headers": "a: b"}, "headers: must be a mapping"),
        ({"model": ["small"]}, "model: must be text"),
        ({"response_format": {"type": "json_schema", "json_schema": "a"}}, "json_schema: must be"),
        ({"tools": [7]}, "tools[0]: must be a mapping"),
        ({"inputCost": "low"}, "inputCost: must be a number"),
    ],
)
def test_a_setting_of_the_wrong_type_is_named(settings, said, openai):
    provider = {"id": "openai:responses", "config": {"model": "small", **settings}}
    assert said in refused({"providers": [provider]})


def test_a_reference_or_a_template_that_cannot_be_followed_is_refused():
    assert "must be a mapping" in refused({"$ref": "#/providers", "providers": ["echo"]})
    deep = "{{" + "(" * 500 + "a" + ")" * 500 + "}}"
    assert "nested too deeply" in refused({"providers": ["echo"], "prompts": [deep]})


def test_numbering_a_repeated_name_never_takes_the_name_of_another():
    prompts = [
        {"label": label, "raw": raw} for label, raw in [("a", "x"), ("a", "y"), ("a-1", "z")]
    ]
    providers = [{"id": "echo", "label": label} for label in ("e", "e", "e#2")]
    run = run_config({"prompts": prompts, "providers": providers})
    assert outputs(run) == ["x", "y", "z"] * 3
    assert list(run.arms)[3:6] == ["e#3@a-2", "e#3@a-3", "e#3@a-1"]


def test_a_prompts_own_settings_may_be_in_a_file(openai):
    tools = [{"type": "function", "function": {"name": "weather"}}]
    write("tools.json", json.dumps(tools))
    prompt = {"raw": "Rain?", "config": {"tools": "file://tools.json"}}
    run_config({"prompts": [prompt], "providers": ["openai:chat:small"]})
    assert only(openai.requests).body["tools"] == tools


@pytest.mark.slow
def test_a_key_in_a_prompts_own_headers_is_never_stored(openai):
    prompt = {"raw": "Hi", "config": {"headers": {"X-Api-Key": "in-a-prompts-header"}}}
    config_file({"prompts": [prompt], "providers": ["openai:chat:small"]})
    cli("run", "--record", "calls.jsonl")
    cli("run", "--replay", "calls.jsonl", "-o", "results.json")
    assert only(openai.requests).headers["x-api-key"] == "in-a-prompts-header"
    assert "in-a-prompts" not in Path("results.json").read_text() + Path("calls.jsonl").read_text()


def test_a_misspelt_key_or_variable_draws_a_warning(caplog):
    run_config("""
        prompts: ["{{ qestion }}"]
        providers: [echo]
        tests: [{vars: {question: a}, asserts: [{type: is-json}]}]
    """)
    assert "no test has `qestion`, so it is left empty. Did you mean `question`?" in caplog.text
    assert "asserts: unknown key, which is ignored. Did you mean `assert`?" in caplog.text


def test_a_missing_key_is_named_but_a_dry_run_and_a_replay_need_none(openai):
    first = run_config(TWO_TESTS, record="calls.jsonl")
    del os.environ["OPENAI_API_KEY"]
    assert "OPENAI_API_KEY" in refused(TWO_TESTS)
    assert statuses(run_config(TWO_TESTS, replay="calls.jsonl")) == statuses(first)
    bakeoff.load(".").dry_run(cache=False)
    assert len(openai.requests) == 2


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("openai:small", {"temperature": 0, "max_tokens": 1024}),
        ("openai:chat:o3", {}),
        ("ollama:chat:llama3.2:1b", {"model": "llama3.2:1b"}),
        ("groq:small", {"temperature": 0, "max_tokens": 1024}),
        ("{id: 'openrouter:a/b', config: {omitDefaults: true, top_p: 0.5}}", {"top_p": 0.5}),
    ],
)
def test_requests_have_the_defaults_of_promptfoo(provider, sent, server):
    for vendor in ("OPENAI", "OLLAMA", "GROQ", "OPENROUTER"):
        os.environ |= {f"{vendor}_BASE_URL": server.url, f"{vendor}_API_KEY": "not-a-real-key"}
    run_config(f"prompts: [Hello]\nproviders: [{provider}]")
    body = only(server.requests).body
    body["max_tokens"] = body.pop("max_completion_tokens", body.get("max_tokens"))
    shown = {"temperature", "max_tokens", "top_p", *sent}
    assert {key: body[key] for key in shown if body.get(key) is not None} == sent


@pytest.mark.parametrize(
    "price", ["inputCost: 0.000002, outputCost: 0.000004", "price: {input: 2, output: 4}"]
)
def test_a_price_in_either_tools_words_lets_a_budget_cover_a_model(price, openai):
    config = f"prompts: [Hi]\nproviders: [{{id: 'openai:chat:small', config: {{{price}}}}}]"
    run = run_config(config, max_cost_usd=1)
    assert only(run.attempts).cost_usd == pytest.approx((10 * 2 + 5 * 4) / 1e6)


def test_json_mode_adds_nothing_to_the_prompt(openai):
    provider = "{id: 'openai:chat:small', config: {response_format: {type: json_object}}}"
    run_config(f"prompts: [Hello]\nproviders: [{provider}]")
    body = only(openai.requests).body
    assert body["messages"] == [{"role": "user", "content": "Hello"}]
    assert body["response_format"] == {"type": "json_object"}


def test_a_key_in_the_config_is_sent_and_never_stored(server):
    server.answer = lambda request: failure(401, request.headers["authorization"])
    settings = {"apiBaseUrl": server.url, "apiKey": "written-in-the-file"}
    run = run_config({"prompts": ["Hi"], "providers": [{"id": "openai:small", "config": settings}]})
    assert server.requests[0].headers["authorization"] == "Bearer written-in-the-file"
    run.save("results.json")
    for file in [Path("results.json"), *filter(Path.is_file, Path(".bakeoff").iterdir())]:
        assert b"written-in-the-file" not in file.read_bytes()


def test_keys_in_a_url_a_body_or_passthrough_are_never_stored_even_when_echoed(openai):
    keys = ["url-key-0123456", "query-key-0123456", "body-key-0123456", "extra-key-0123456"]
    openai.answer = lambda request: Reply({"error": {"message": " ".join(keys)}}, 400)
    http = {"method": "POST", "queryParams": {"token": keys[1]}, "body": {"api_key": keys[2]}}
    providers = [
        {"id": openai.url.replace("//", f"//me:{keys[0]}@"), "config": http},
        {"id": "openai:chat:small", "config": {"passthrough": {"api_key": keys[3]}}},
    ]
    config = {"providers": providers, "tests": [{"vars": {"prompt": "a"}}]}
    run_config(config, record="calls.jsonl", save=["results.json"])
    stored = Path("calls.jsonl").read_text() + Path("results.json").read_text()
    assert len(openai.requests) == 2
    assert [key for key in keys if key in stored] == []


def test_a_tool_call_is_the_output(openai):
    call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    openai.script(completion(None, "tool_calls", tool_calls=[call]))
    tools = [{"type": "function", "function": {"name": "weather"}}]
    provider = {"id": "openai:small", "config": {"tools": tools}}
    run = run_config({"prompts": ["Rain?"], "providers": [provider]})
    assert only(openai.requests).body["tools"] == tools
    assert json.loads(only(outputs(run))) == [call]


def test_a_metric_is_the_weighted_mean_of_its_assertions(server):
    set_up("scoring", server)
    first = bakeoff.load(".").run().attempts[0]
    assert first.measures == {"tone": 1, "content": pytest.approx(2 / 3)}


def test_a_judge_that_gives_no_verdict_is_an_error_even_under_not(openai):
    run = run_config(f"""{ON_A_MODEL}
tests:
  - vars: {{q: a}}
    assert: [{{type: not-llm-rubric, value: Is kind., provider: "openai:chat:large"}}]
""")
    assert (only(run.attempts).status, only(run.attempts).error_source) == ("error", "judge")


def test_an_outage_of_an_http_provider_is_an_error_but_a_refusal_is_an_answer(server):
    server.answer = lambda request: Reply("no", int(request.path[1:]))
    config = {"url": server.origin + "/{{ code }}", "maxRetries": 0}
    tests = [{"vars": {"code": code}} for code in (403, 503)]
    run = run_config({"providers": [{"id": "http", "config": config}], "tests": tests})
    assert [each.status for each in run.attempts] == ["pass", "error"]


def through_a_script(url, method):
    write("read.py", f"def get_transform(json, text, context): return text.{method}()")
    config = {"url": url, "transformResponse": "file://read.py"}
    return {"prompts": ["Hi"], "providers": [{"id": "http", "config": config}]}


def test_a_replay_notices_an_edit_to_the_script_of_an_http_provider(server):
    server.answer = lambda request: Reply("Oslo")
    config = through_a_script(server.origin, "upper")
    run_config(config, record="calls.jsonl")
    assert outputs(run_config(config, replay="calls.jsonl")) == ["OSLO"]
    replayed = run_config(through_a_script(server.origin, "capitalize"), replay="calls.jsonl")
    assert "the code changed" in only(replayed.attempts).error


def test_what_release_0_1_recorded_through_such_a_script_is_still_replayed():
    write(
        "calls.jsonl",
        """
        {"format":1,"kind":"recording"}
        {"suite":"h1","arm":"http@prompt","case":"44136fa3","trial":1,"check":"","question":{"to":{"code":null,"headers":{},"http":"http://127.0.0.1:18765/a.txt","transformResponse":"file://read.py","url":"http://127.0.0.1:18765/a.txt"},"asked":["Hi",{},{}],"template":"fdda60cb3869"},"outcome":{"text":"OSLO","latency_ms":64.0,"as_received":{"output":"OSLO"}}}
        """,
    )
    config = through_a_script("http://127.0.0.1:18765/a.txt", "upper")
    assert outputs(run_config(config, replay="calls.jsonl")) == ["OSLO"]


@pytest.mark.parametrize("key", ["transform", "postprocess"])
def test_resuming_is_refused_once_a_transform_has_changed(key, openai):
    def config(name):
        test = {"options": {key: f"file://change.py:{name}"}, "assert": [{"type": "is-json"}]}
        return {"prompts": ["Hi"], "providers": ["openai:chat:small"], "defaultTest": test}

    write("change.py", "def keep(output, _): return output\ndef shout(output, _): return 'A'")
    openai.answer = lambda request: failure(400)
    run_config(config("keep"))
    with pytest.raises(bakeoff.UsageError, match="cases have changed"):
        run_config(config("shout"), resume=True)


def test_without_node_javascript_is_refused_before_any_call_and_the_rest_runs(openai):
    os.environ["PATH"] = ""
    message = refused(ON_A_MODEL + "tests:\n  - assert: [{type: javascript, value: 'true'}]")
    assert "promptfooconfig.yaml:4 needs Node.js" in flat(message)
    assert not openai.requests
    run = run_config(ON_A_MODEL + "tests: [{vars: {q: a}, assert: [{type: regex, value: a}]}]")
    assert run.gate.passed


@needs_node
def test_one_node_process_serves_every_test_whatever_its_scripts_print():
    run = run_config("""
        providers: [echo]
        defaultTest: {options: {transform: "(console.log('noise'), process.pid)"}}
        tests: [{vars: {prompt: [a, b, c, d, e, f]}}]
    """)
    assert len(set(outputs(run))) == 1
    assert outputs(run)[5].isdigit()


@pytest.mark.slow
@needs_node
def test_a_script_that_ends_node_is_an_error_and_later_tests_still_run():
    run = run_config("""
        providers: [echo]
        evaluateOptions: {maxConcurrency: 1}
        defaultTest: {assert: [{type: javascript, value: "output === 'b' || process.exit(1)"}]}
        tests: [{vars: {prompt: [a, b]}}]
    """)
    assert [each.status for each in run.attempts] == ["error", "pass"]


@pytest.mark.slow
@needs_node
def test_a_time_out_ends_a_run_whose_script_keeps_node_from_reading():
    write("stuck.cjs", "module.exports = {callApi() { for (;;); }}")
    config = {"providers": ["file://stuck.cjs"], "evaluateOptions": {"timeoutMs": 200}}
    # Each request is larger than a pipe holds.
    run = run_config(config | {"tests": [{"vars": {"prompt": each * 200_000}} for each in "ab"]})
    assert [each.status for each in run.attempts] == ["error", "error"]


def test_an_answer_is_never_run_or_rendered(openai):
    os.environ["SECRET"] = "kept back"
    openai.script("{{ env.SECRET }}", '{"pass": true}')
    run_config(f"""{ON_A_MODEL}
tests:
  - vars: {{q: a}}
    options: {{provider: "openai:chat:large", rubricPrompt: "Judge {{{{ output }}}}"}}
    assert: [{{type: llm-rubric, value: Is kind.}}]
""")
    assert openai.requests[1].prompt == "Judge {{ env.SECRET }}"


@pytest.mark.parametrize(
    "saved",
    [
        "prompt,__expected\nZoë,Zoë\n",
        "\ufeffprompt;__expected\r\nZoë;Zoë\r\n;\r\n",
        "My tests\n\nprompt , __Expected \nZoë,Zoë\n",
    ],
)
def test_a_sheet_is_read_however_it_was_saved(saved):
    write("tests.csv", saved.encode())
    attempt = only(run_config("providers: [echo]\ntests: tests.csv").attempts)
    assert (attempt.output, only(attempt.scores).passed) == ("Zoë", True)


def test_the_env_of_a_config_serves_its_models_and_templates_and_nothing_else(server):
    before = dict(os.environ)
    server.script("Acme", '{"pass": true}')
    env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "kept-in-env", "OPENAI_MAX_TOKENS": 7}
    config = {
        "env": {**env, "FIRM": "Acme"},
        "prompts": ["{{ env.FIRM }}"],
        "providers": ["openai:chat:small"],
        "tests": [{"assert": [{"type": "llm-rubric", "value": "Names a firm"}]}],
    }
    run = run_config(config)
    assert only(run.attempts).status == "pass"
    asked, judged = server.requests
    assert (asked.prompt, asked.body["max_tokens"]) == ("Acme", 7)
    assert asked.headers["authorization"] == judged.headers["authorization"] == "Bearer kept-in-env"
    assert dict(os.environ) == before
    assert "OPENAI_API_KEY is not set" in refused(ON_A_MODEL)


@pytest.mark.parametrize(
    ("provider", "address", "key", "path"),
    [
        ("azure:chat:small", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "/openai/v1"),
        ("ollama:chat:small", "OLLAMA_BASE_URL", "UNUSED", "/v1"),
        ({"id": "groq:small", "config": {"apiKeyEnvar": "LAB"}}, "GROQ_BASE_URL", "LAB", ""),
    ],
)
def test_env_can_hold_the_address_and_key_of_any_vendor(provider, address, key, path, server):
    os.environ["ORIGIN"] = server.origin
    env = {address: "{{ env.ORIGIN }}", key: "kept-in-env"}
    assert outputs(run_config({"env": env, "prompts": ["Hi"], "providers": [provider]})) == ["Hi"]
    assert only(server.requests).path == f"{path}/chat/completions"


@pytest.mark.parametrize(
    ("assertion", "replies", "status", "score"),
    [
        ({"type": "g-eval", "value": "Kind"}, ['{"score": 7}'], "pass", 0.7),
        ({"type": "g-eval", "value": ["A", "B"]}, ['{"score": 9}', '{"score": 4}'], "fail", 0.65),
        ({"type": "g-eval", "value": "Kind", "threshold": 0.3}, ['{"score": "4"}'], "pass", 0.4),
        ({"type": "g-eval", "value": "Kind"}, ['{"score": "high"}'] * 3, "error", None),
        ({"type": "g-eval", "value": "Kind"}, ['{"score": 60}'] * 3, "error", None),
        ({"type": "model-graded-closedqa", "value": "Kind"}, ['{"pass": true}'], "pass", 1),
        ({"type": "model-graded-closedqa", "value": "Kind"}, ['{"pass": false}'], "fail", 0),
        ({"type": "model-graded-closedqa", "value": "Kind"}, ["It is rude.\nN\nN"], "fail", 0),
        ({"type": "not-model-graded-closedqa", "value": "Kind"}, ["It is.\nY"], "fail", 0),
        ({"type": "not-model-graded-closedqa", "value": "Kind"}, ["Unsure."] * 3, "error", None),
    ],
)
def test_what_a_judge_says_becomes_the_verdict(assertion, replies, status, score, openai):
    openai.script(*replies)
    test = {"assert": [{**assertion, "provider": "openai:chat:judge"}]}
    attempt = only(run_config({"prompts": ["Hi"], "providers": ["echo"], "tests": [test]}).attempts)
    assert (attempt.status, attempt.score) == (status, pytest.approx(score))


@pytest.mark.parametrize("provider", ["openai:responses:small", "openai:gpt-6-luna"])
def test_the_responses_api_gets_tools_and_a_schema_in_its_own_form(provider, openai):
    message = {"type": "message", "content": [{"type": "output_text", "text": '{"a": 1}'}]}
    openai.script(Reply({"status": "completed", "output": [message]}))
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}}
    settings = {
        "tools": [{"type": "function", "function": {"name": "weather"}}],
        "response_format": {"type": "json_schema", "name": "reply", "schema": schema},
    }
    run = run_config({"prompts": ["Hi"], "providers": [{"id": provider, "config": settings}]})
    request = only(openai.requests)
    assert (request.path, outputs(run)) == ("/v1/responses", ['{"a":1}'])
    assert request.body["tools"] == [{"type": "function", "name": "weather"}]
    assert request.body["text"]["format"]["schema"]["properties"] == schema["properties"]


def test_a_script_that_is_a_provider_finds_env_in_its_options():
    write("app.py", "def call_api(p, options, c):\n    return {'output': options['env']['FIRM']}")
    config = {"env": {"FIRM": "Acme"}, "prompts": ["Hi"], "providers": ["file://app.py"]}
    assert outputs(run_config(config)) == ["Acme"]


def test_messages_in_yaml_are_sent_with_their_image(openai):
    write("dot.png", b"\x89PNG\r\n\x1a\n")
    write(
        "chat.yaml",
        """
        - {role: system, content: Look.}
        - role: user
          content:
            - {type: text, text: "{{ q }}"}
            - {type: image_url, image_url: {url: "{{ picture }}"}}
        """,
    )
    openai.script("A dot")
    test = {"vars": {"q": "What?", "picture": "file://dot.png"}}
    run_config({"prompts": ["chat.yaml"], "providers": ["openai:chat:small"], "tests": [test]})
    system, user = only(openai.requests).body["messages"]
    assert system == {"role": "system", "content": "Look."}
    pieces = {piece["type"]: piece[piece["type"]] for piece in user["content"]}
    assert pieces == {"text": "What?", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ('[{"role": "user", "content": {{ q }}}]', "not valid JSON"),
        ("- role: user\n  content: {{ q }}: b: c", "the rendered messages are not valid YAML"),
        ('[{"role": "tool", "content": "a"}]', "give only `content` and a `role`"),
        ('[{"role": "user", "content": [{"image_url": "a.png"}]}]', "that holds a file"),
    ],
)
def test_messages_that_cannot_be_sent_are_refused_before_any_call(prompt, cause, openai):
    config = {"prompts": [prompt], "providers": ["openai:chat:small"]}
    assert cause in refused(config | {"tests": [{"vars": {"q": "a"}}]})
    assert not openai.requests


def test_output_path_is_written_where_bakeoff_has_the_format():
    config_file({"prompts": ["Hi"], "providers": ["echo"], "outputPath": ["a.json", "b.yaml"]})
    assert "outputPath[1]: this file is not written" in flat(cli("run").stderr)
    assert outputs(bakeoff.open_run("a.json")) == ["Hi"]


def test_the_tests_beside_a_redteam_block_run_and_it_is_named_as_left_out(openai, caplog):
    redteam = "redteam: {plugins: [harmful]}\n"
    assert statuses(run_config(redteam + TWO_TESTS)) == {"right": "pass", "wrong": "fail"}
    assert "promptfooconfig.yaml:1: redteam: is left out" in caplog.text
    assert "there are no other tests" in refused(redteam + ON_A_MODEL)


def test_a_config_with_no_assertion_passes_as_in_promptfoo():
    assert run_config("providers: [echo]\ntests: [{vars: {prompt: a}}]").gate.exit_code == 0


@pytest.mark.slow
@needs_node
def test_kill_9_ends_node_even_in_an_endless_loop():
    script = "(process.mainModule.require('fs').writeFileSync('pid', `${process.pid}`), eval('for (;;);'))"
    config_file(
        {"providers": ["echo"], "tests": [{"assert": [{"type": "javascript", "value": script}]}]}
    )
    with running("run") as process:
        wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
        node = psutil.Process(int(Path("pid").read_text()))
        process.kill()

    def has_ended():
        try:
            return node.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)


@pytest.mark.slow
@needs_node
def test_typescript_is_loaded_as_an_assertion_and_as_a_provider(server):
    pytest.importorskip("dukpy")
    set_up("typescript", server)
    run = bakeoff.load(".").run()
    assert [(each.output, each.status) for each in run.attempts] == [
        ("OSLO!", "pass"),
        ("LIMA!", "fail"),
    ]


@pytest.mark.slow
@needs_node
def test_typescript_that_cannot_be_loaded_is_named_with_its_line_or_the_remedy(monkeypatch):
    pytest.importorskip("dukpy")
    write("broken.ts", "enum Fine { A }\nexport default (a: string => 1;")
    config = "providers: [echo]\ntests: [{assert: [{type: javascript, value: 'file://broken.ts'}]}]"
    assert "the TypeScript cannot be loaded: SyntaxError: broken.ts:2: " in flat(refused(config))
    monkeypatch.setitem(sys.modules, "dukpy", None)
    os.environ["NODE_OPTIONS"] = "--no-experimental-strip-types" if strips_types() else ""
    assert "pip install 'bakeoff[typescript]'" in flat(refused(config))


def strips_types():
    asked = subprocess.run(
        ["node", "-p", "Boolean(process.features.typescript)"], capture_output=True
    )
    return asked.stdout.strip() == b"true"
