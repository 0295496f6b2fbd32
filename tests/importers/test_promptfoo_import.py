"""`bakeoff import` of a promptfoo config."""

import os
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

import bakeoff
from bakeoff.api.foreign import import_suite

from support.helpers import cli, cli_json, flat, only, write
from support.promptfoo import config_file, mock_answer, needs_node, on_outputs, set_up
from support.stand_in import Reply


def imported(config=None):
    """The new suite's data, and the comment above it."""
    source = Path("promptfooconfig.yaml") if config is None else config_file(config)
    text = import_suite(source, Path("bakeoff.yaml")).text
    heading = " ".join(line[1:] for line in text.splitlines() if line.startswith("#"))
    return yaml.safe_load(text), flat(heading)


def attempts(file):
    return {(each.arm, each.case): each for each in bakeoff.load(file).run().attempts}


@pytest.mark.parametrize(
    ("name", "whole"),
    [
        ("basics", 24),
        pytest.param("http", 4, marks=needs_node),
        ("judges", 8),
        ("prompt_files", 15),
        ("scoring", 6),
        ("structured", 10),
        ("templates", 15),
        ("test_files", 14),
    ],
)
def test_the_native_suite_gives_the_same_verdicts_where_no_check_was_lost(name, whole, server):
    set_up(name, server)
    imported()
    before, after = attempts("promptfooconfig.yaml"), attempts("bakeoff.yaml")
    kept = {key: each.status for key, each in after.items() if "lost-a-check" not in each.tags}
    assert len(kept) == whole
    assert kept == {key: before[key].status for key in kept}


def test_it_reads_as_if_written_by_hand():
    write("prompts/ask.txt", "{{ tone }} {{ question }} {{ note }}\n")
    config_file("""
        description: Capitals
        prompts: [file://prompts/ask.txt]
        providers: [{id: "ollama:chat:llama3.2", label: llama}]
        defaultTest:
          vars: {tone: Briefly.}
          assert: [{type: icontains, value: "{{ city }}", metric: right}]
        tests:
          - {description: norway, vars: {question: "Norway?", city: Oslo, note: One word.}}
          - description: peru
            vars: {question: "Peru?", city: Lima, id: 7}
            assert: [{type: contains, value: "{{ id }}", transform: "JSON.parse(output).a[0]"}]
    """)
    cli("import", "promptfooconfig.yaml", "-o", "evals/suite.yaml")
    assert yaml.safe_load(Path("evals/suite.yaml").read_text("utf-8")) == yaml.safe_load("""
        name: Capitals
        models: {llama: ollama/llama3.2}
        prompts: {ask: {file: ../prompts/ask.txt}}
        vars: {note: "", tone: Briefly.}
        gate: {min_pass_rate: 1}
        checks: [{name: right, contains: "{{ city }}", ignore_case: true}]
        cases:
          - {id: norway, note: One word., question: "Norway?", city: Oslo}
          - {id: peru, question: "Peru?", city: Lima, var_id: 7, checks: [{contains: "7", field: "a[0]"}]}
    """)


@pytest.mark.slow
def test_what_has_no_native_form_is_listed_with_its_line_and_its_case_is_tagged():
    config_file("""
        prompts: ["{{ q }}"]
        providers: [echo, "replicate:some/model"]
        tests:
          - vars: {q: a}
            assert:
              - {type: contains, value: a}
              - {type: javascript, value: output.length > 0}
          - vars: {q: b}
            assert: [{type: bleu, value: b}]
          - vars: {q: c}
            options: {transform: output.toUpperCase()}
            assert: [{type: equals, value: C}]
          - {vars: {q: d}, providerOutput: given}
    """)
    left_out = str(cli_json("import", "promptfooconfig.yaml")["left_out"])
    text = Path("bakeoff.yaml").read_text("utf-8")
    for line, word in {2: "replicate", 7: "javascript", 9: "bleu", 12: "transform"}.items():
        assert f"promptfooconfig.yaml:{line}: " in text
        assert word in left_out
    assert "providerOutput" in left_out
    assert [case["tags"] for case in yaml.safe_load(text)["cases"]] == [["lost-a-check"]] * 3


def test_no_key_is_written():
    os.environ |= {"LAB_KEY": "from-the-environment", "TENANT": "a-private-tenant"}
    suite, notes = imported("""
        prompts: ["{{ q }}"]
        providers:
          - {id: "openai:chat:a", config: {apiKey: "{{ env.LAB_KEY }}"}}
          - {id: "openai:chat:b", config: {apiKey: written-in-the-file}}
          - {id: "openai:chat:c", config: {user: "{{ env.TENANT }}"}}
          - id: http://127.0.0.1:9/ask
            config:
              headers: {Authorization: Bearer also-in-the-file, X-Tenant: "{{ env.TENANT }}"}
        tests: [{vars: {q: a}}]
    """)
    text = Path("bakeoff.yaml").read_text("utf-8")
    assert not any(secret in text for secret in ("from-the-env", "in-the-file", "private"))
    assert suite["providers"]["endpoint1"]["api_key_env"] == "LAB_KEY"
    headers = only(suite["arms"].values())["http"]["headers"]
    assert headers == {"Authorization": "Bearer [hidden]", "X-Tenant": "${TENANT}"}
    assert "a key is not kept. Put it in OPENAI_API_KEY." in notes
    assert "Keys are written as [hidden]." in notes
    assert "providers[2]: a native suite reads `env` only in" in notes


def test_a_model_that_is_given_only_some_prompts_meets_no_other(server):
    os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "not-a-key"}
    server.answer = mock_answer
    imported("""
        prompts: [{label: a, raw: "A {{ q }}"}, {label: b, raw: "B {{ q }}"}]
        providers: [{id: "openai:chat:one", label: one, prompts: [b]}, "openai:chat:two"]
        tests: [{vars: {q: x}, assert: [{type: contains, value: A}]}]
    """)
    assert attempts("bakeoff.yaml").keys() == attempts("promptfooconfig.yaml").keys()


def test_braces_in_an_expected_value_stay_text():
    imported("""
        prompts: ["{{ q }}"]
        providers: [echo]
        tests: [{vars: {q: "{{ b }}"}, assert: [{type: equals, value: "{% raw %}{{ b }}{% endraw %}"}]}]
    """)
    assert only(attempts("bakeoff.yaml").values()).status == "pass"


def test_json_in_a_code_fence_still_fails():
    imported(on_outputs({"assert": {"type": "is-json"}, "output": o} for o in ("1", "```\n1\n```")))
    assert [each.status for each in attempts("bakeoff.yaml").values()] == ["pass", "fail"]


def test_a_config_with_a_mistake_writes_nothing():
    config_file("providers: [echo]\ntests: [{assert: [{type: contians, value: a}]}]")
    assert "Did you mean `contains`?" in flat(cli("import", "promptfooconfig.yaml", code=2).stderr)
    assert not Path("bakeoff.yaml").exists()


def before_and_after(pairs):
    """The statuses of each assertion on its output, in the config and in the native suite."""
    _, notes = imported(on_outputs({"assert": each, "output": output} for each, output in pairs))
    runs = (attempts(file).values() for file in ("promptfooconfig.yaml", "bakeoff.yaml"))
    return *([each.status for each in run] for run in runs), notes


@pytest.mark.slow
def test_outer_space_counts_as_it_did():
    before, after, _ = before_and_after(
        ({"type": f"{negation}{kind}", "value": value}, output)
        for negation in ("", "not-")
        for kind in ("equals", "starts-with")
        for value in ("a.(b", " a.(b")
        for output in ("a.(b", " a.(b", "a.(b ", "ax(b")
    )
    assert after == before
    assert set(before) == {"pass", "fail"}


def test_a_pattern_keeps_the_meaning_that_javascript_gives_it():
    patterns = [r"\p{L}", r"[\p{L}]", r"\Aa", "a[^]", "a[]", r"(?<x>a)\k<x>", r"^\w+\.$", r"\x61\/"]
    before, after, _ = before_and_after(
        ({"type": "regex", "value": pattern}, output)
        for pattern in patterns
        for output in ("aa/", "Aa p{L}", "é.")
    )
    assert after == before
    assert set(before) == {"pass", "fail"}


@pytest.mark.parametrize(
    ("assertion", "output", "note"),
    [
        ({"type": "regex", "value": "(?i)hi"}, "HI", "/(?i)hi/ always failed"),
        ({"type": "regex", "value": "^.$"}, "😀", "an emoji is one character"),
        ({"type": "levenshtein", "value": "a", "threshold": 1}, "😀", "an emoji as one character"),
        ({"type": "contains-json"}, "Hi {name}", "also took `{'a': 1}`, `{name}`"),
        ({"type": "icontains", "value": "STRASSE"}, "Straße", "takes SS for ß"),
        ({"type": "not-equals", "value": {"a": 1}}, "words", "other text still fails"),
        ({"type": "equals", "value": "fi", "normalizeUnicode": "NFKC"}, "ﬁ", "`NFKC` is not"),
    ],
)
def test_a_verdict_that_must_change_is_listed(assertion, output, note):
    before, after, notes = before_and_after([(assertion, output)])
    assert after != before
    assert note in notes


def test_a_set_decides_even_with_no_weight():
    idle = {"type": "assert-set", "weight": 0, "assert": [{"type": "contains", "value": "z"}]}
    before, after, _ = before_and_after([(idle, "a"), (idle, "z"), (idle | {"threshold": 1}, "a")])
    assert (before, after[:2]) == (["fail", "pass", "fail"], ["fail", "pass"])
    assert "lost-a-check" in list(attempts("bakeoff.yaml").values())[2].tags


def test_an_address_in_env_is_kept_and_its_key_is_not():
    suite, notes = imported("""
        env: {OPENAI_BASE_URL: "http://127.0.0.1:9/v1", OPENAI_API_KEY: written-in-env}
        prompts: [Hi]
        providers: [openai:chat:small]
    """)
    assert suite["providers"]["endpoint1"]["base_url"] == "http://127.0.0.1:9/v1"
    assert "written-in-env" not in str(suite) + notes
    assert "env: a suite has no `env`" in notes


def test_a_key_in_the_header_of_a_model_or_a_judge_is_not_written():
    def model(key):
        return {"id": "openai:chat:a", "config": {"headers": {"X-Api-Key": key}}}

    rubric = {"type": "llm-rubric", "value": "Kind", "provider": model("header-of-a-judge")}
    suite, notes = imported(
        {
            "prompts": ["Hi"],
            "providers": [model("header-of-a-model")],
            "tests": [{"assert": [rubric]}],
        }
    )
    assert "header-of" not in str(suite)
    assert "Keys are written as [hidden]." in notes


def test_checks_that_differ_only_in_true_and_1_are_not_shared():
    pairs = [({"type": "equals", "value": {"a": value}}, '{"a": 1}') for value in (1, True)]
    before, after, _ = before_and_after(pairs)
    assert before == after == ["pass", "fail"]


def test_a_negated_set_is_not_replaced_by_its_members():
    negated = {"type": "not-assert-set", "assert": [{"type": "contains", "value": "a"}]}
    suite, _ = imported(on_outputs([{"assert": negated, "output": "a"}]))
    assert only(suite["cases"])["tags"] == ["lost-a-check"]


def test_a_transform_with_a_long_path_and_a_call_is_left_out():
    transform = "JSON.parse(output).sentiment_analysis_of_the_message.overall_label.toLowerCase()"
    assertion = {"type": "equals", "value": "a", "transform": transform}
    _, notes = imported(on_outputs([{"assert": assertion, "output": "a"}]))
    assert "after such a `transform` is not kept" in notes


@pytest.mark.parametrize(
    "settings",
    [
        {"queryParams": {"a b": "c&d+e", "ask": "{{ prompt }}"}},
        {"body": {"ask": "{{ prompt }}"}},
        {"method": "POST", "body": "ask={{ prompt }}"},
        {"method": "POST", "body": "{{ prompt }}", "headers": "file://headers.yaml"},
    ],
)
def test_an_http_arm_sends_what_its_provider_did(settings, server):
    write("headers.yaml", "Content-Type: text/markdown")
    server.answer = lambda request: Reply("Yes")
    provider = {"id": server.origin, "config": settings}
    tests = [{"vars": {"q": "a&b"}}]
    imported({"prompts": ["Q & A #1: {{ q }}"], "providers": [provider], "tests": tests})
    attempts("promptfooconfig.yaml")
    attempts("bakeoff.yaml")
    before, after = (
        (parse_qs(urlsplit(each.path).query), each.headers.get("content-type"), each.raw)
        for each in server.requests
    )
    assert after == before


def test_a_judge_that_is_not_named_may_have_its_key_in_env():
    suite, _ = imported("""
        env: {OPENAI_API_KEY: written-in-env}
        prompts: [Hi]
        providers: [echo]
        tests: [{assert: [{type: llm-rubric, value: Kind}]}]
    """)
    assert only(only(suite["cases"])["checks"])["judge"] == "Kind"
    assert "written-in-env" not in str(suite)
