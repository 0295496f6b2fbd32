"""Requests are what each vendor accepts, and go where its own SDK would send them."""

import base64
import json
import os

import pytest

from bakeoff import Suite

from support.helpers import on_model, only, refusal, run_file, write
from support.replies import PROTOCOLS, reply
from support.stand_in import failure

PDF = b"%PDF-1.7\n1 0 obj << /Type /Page >> endobj"


def request_to(server, model, prompt="hi", **variables):
    """The request that a built-in vendor gets. In a variable, `@` is the server's origin."""
    key = f"{(model if isinstance(model, str) else model['model']).split('/')[0].upper()}_API_KEY"
    os.environ |= {key: "K"} | {k: v.replace("@", server.origin) for k, v in variables.items()}
    server.script(failure(418))
    Suite(cases=[{}], models=[model], prompts={"p": prompt}).run()
    return server.requests[-1]


@pytest.mark.parametrize(
    ("model", "variables", "path"),
    [
        ("anthropic/m", {"ANTHROPIC_BASE_URL": "@/anthropic/"}, "/anthropic/v1/messages"),
        ("anthropic/m", {"ANTHROPIC_BASE_URL": "@/v1"}, "/v1/messages"),
        ("groq/m", {"GROQ_BASE_URL": "@"}, "/openai/v1/chat/completions"),
        ("gemini/m", {"GOOGLE_GEMINI_BASE_URL": "@/g"}, "/g/v1beta/models/m:generateContent"),
        ("cohere/m", {"CO_API_URL": "@"}, "/v2/chat"),
        ("bedrock/m", {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "@", "AWS_BEARER_TOKEN_BEDROCK": "K"}, "/model/m/converse"),
    ],
)  # fmt: skip
def test_an_address_in_a_variable_means_what_it_means_to_the_sdk(server, model, variables, path):
    assert request_to(server, model, **variables).path == path


def test_so_do_the_variables_for_tokens_and_headers(server):
    variables = {"ANTHROPIC_AUTH_TOKEN": "T", "ANTHROPIC_CUSTOM_HEADERS": "X-Team: a\nX-App: b:c"}
    sent = request_to(
        server, "anthropic/m", ANTHROPIC_BASE_URL="@", ANTHROPIC_API_KEY="", **variables
    )
    names = ("authorization", "x-api-key", "x-team", "x-app")
    assert [sent.headers.get(name) for name in names] == ["Bearer T", None, "a", "b:c"]
    sent = request_to(
        server, "openai/m", OPENAI_BASE_URL="@", OPENAI_ORG_ID="o", OPENAI_PROJECT_ID="p"
    )
    assert (sent.headers["openai-organization"], sent.headers["openai-project"]) == ("o", "p")


def test_openais_regional_hosts_keep_its_defaults(server):
    # The test's own server is the proxy, so the name is never looked up.
    regional = {"OPENAI_BASE_URL": "http://eu.api.openai.com/v1", "http_proxy": "@"}
    sent = request_to(server, {"model": "openai/m", "max_tokens": 9}, **regional)
    assert sent.path.endswith("/responses") and sent.body["max_output_tokens"] == 9
    sent = request_to(server, {"model": "openai/m", "max_tokens": 9, "seed": 1}, **regional)
    assert sent.path.endswith("/chat/completions") and sent.body["max_completion_tokens"] == 9


def test_what_was_cached_there_when_chat_was_the_default_still_serves(server):
    os.environ |= {"OPENAI_BASE_URL": "http://eu.api.openai.com/v1", "OPENAI_API_KEY": "K"}
    os.environ["http_proxy"] = server.origin
    for model in ({"model": "openai/m", "protocol": "openai-chat"}, "openai/m"):
        run = Suite(cases=[{}], models=[model], prompts={"p": "hi"}).run()
        assert only(run.attempts).output == "hi"
    assert only(server.requests).path.endswith("/chat/completions")


def test_a_gateway_that_rejects_max_tokens_gets_advice(server):
    server.script(failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens'."))
    assert "`protocol: openai-responses`" in only(on_model(server).run().attempts).error


def body_for(server, protocol, prompt="{{ q }}", case=None, **settings):
    server.script(reply(protocol, ""))
    on_model(server, [case or {"q": "hi"}], prompt, settings, protocol).run(cache=False)
    return server.requests[-1].body


def test_a_schema_is_fitted_to_what_anthropic_takes_or_refused(server):
    age = {"type": "integer", "minimum": 0, "description": "Years."}
    schema = {"type": "array", "items": {"type": "object", "properties": {"minimum": age}}}
    sent = body_for(server, "anthropic", json_schema=schema)["output_config"]["format"]["schema"]
    assert sent["items"] == {
        "type": "object",
        "properties": {"minimum": {"type": "integer", "description": "Years. (minimum: 0)"}},
        "additionalProperties": False,
    }
    assert "minimum: 0" in json.dumps(body_for(server, "bedrock", json_schema=schema))
    free = on_model(server, protocol="anthropic", settings={"json_schema": {"type": "object"}})
    assert "keys are free" in refusal(free)


def test_a_schema_is_strict_at_openai_only_if_openai_can_enforce_it(server):
    def is_strict(field):
        schema = {"properties": {"not": field}, "required": ["not"], "additionalProperties": False}
        sent = body_for(server, "openai-chat", json_schema={"type": "object", **schema})
        return sent["response_format"]["json_schema"]["strict"]

    words = {"type": "array", "items": {"type": "string"}}
    fields = [words, {**words, "uniqueItems": True}, {"type": ["object", "null"]}]
    assert [is_strict(field) for field in fields] == [True, False, False]


@pytest.mark.parametrize("protocol", ["anthropic", "bedrock", "gemini", "cohere"])
def test_an_empty_reply_goes_back_as_a_placeholder(server, protocol):
    sent = json.dumps(body_for(server, protocol, {"turns": ["One", "Two"]}))
    assert "(no reply)" in sent and '""' not in sent


@pytest.mark.parametrize("protocol", ["openai-chat", "openai-responses"])
def test_json_mode_gets_the_word_that_openai_requires(server, protocol):
    assert "one JSON object" in json.dumps(body_for(server, protocol, json=True))
    assert "one JSON object" not in json.dumps(body_for(server, protocol, "As json.", json=True))


def test_only_a_reasoning_model_is_asked_for_encrypted_reasoning(server):
    def is_asked(model):
        settings = {"model": f"lab/{model}", "tools": [{"name": "look"}]}
        return "include" in body_for(server, "openai-responses", **settings)

    assert [*map(is_asked, ["gpt-4.1", "gpt-5-chat-latest", "gpt-6-luna"])] == [False, False, True]


def test_mistral_gets_a_developers_message_as_the_systems(server):
    prompt = {"messages": [{"developer": "Be brief."}, {"user": "hi"}]}
    sent = request_to(server, "mistral/m", prompt, MISTRAL_BASE_URL="@")
    assert [each["role"] for each in sent.body["messages"]] == ["system", "user"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_tool_calls_in_a_logged_conversation_are_sent_in_each_protocols_form(server, protocol):
    call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "look", "arguments": '{"at": "sky"}'},
    }
    logged = [
        {"role": "user", "content": "Weather?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "rain"},
    ]
    sent = json.dumps(body_for(server, protocol, {"messages": "{{ log }}"}, {"log": logged}))
    assert sent.count('"c1"') == 2 and sent.index("sky") < sent.index("rain") and '""' not in sent
    assert ("toolSpec" in sent) == (protocol == "bedrock")


@pytest.mark.parametrize(
    ("protocol", "form"),
    [
        ("openai-chat", '"type": "file"'),
        ("openai-responses", '"type": "input_file"'),
        ("anthropic", '"type": "document"'),
        ("gemini", '"mimeType": "application/pdf"'),
        ("bedrock", '"format": "pdf"'),
    ],
)
def test_a_pdf_file_is_sent_as_a_document(server, protocol, form):
    write("invoice.pdf", PDF)
    prompt = {"template": "Total?", "images": ["{{ invoice }}"]}
    sent = json.dumps(body_for(server, protocol, prompt, {"invoice": "invoice.pdf"}))
    assert form in sent and base64.b64encode(PDF).decode() in sent


def test_a_protocol_with_no_place_for_a_pdf_file_says_so_and_sends_nothing(server):
    write("invoice.pdf", PDF)
    suite = on_model(server, prompt={"template": "?", "images": ["invoice.pdf"]}, protocol="cohere")
    assert "cannot read PDF files" in refusal(suite) and not server.requests


def test_a_sweep_makes_a_model_of_each_combination(server):
    suite = on_model(server, settings={"sweep": {"effort": ["low", "high"]}, "seed": 1})
    assert list(suite.run(models=["m"]).arms) == ["m[effort=low]@p", "m[effort=high]@p"]
    sent = {(each.body["reasoning_effort"], each.body["seed"]) for each in server.requests}
    assert sent == {("low", 1), ("high", 1)}
    assert "efort" in refusal(on_model(server, settings={"sweep": {"efort": ["low"]}}))


def test_a_header_from_a_changed_variable_is_not_answered_from_the_cache(server):
    server.answer = lambda request: request.headers["x-deployment"]
    for name in ("blue", "green", "blue"):
        os.environ["DEPLOYMENT"] = name
        suite = on_model(server, settings={"headers": {"X-Deployment": "${DEPLOYMENT}"}})
        assert only(suite.run().attempts).output == name
    assert len(server.requests) == 2


def test_a_providers_code_and_arguments_are_part_of_its_identity():
    def answer(version, word):
        code = f"""
            class Mine:
                def __init__(self, word): self.word = word
                def complete(self, request): return "{version} " + self.word
            """
        write("mine.py", code)
        suite = f"""
            cases: [{{}}]
            providers: {{mine: {{python: "mine.py:Mine", with: {{word: {word}}}}}}}
            models: [mine/m]
            prompts: {{p: hi}}
            """
        found = only(run_file(suite).attempts)
        return found.output, found.cached

    assert [answer("v1", "a"), answer("v1", "a")] == [("v1 a", False), ("v1 a", True)]
    assert [answer("v1", "b"), answer("v22", "b")] == [("v1 b", False), ("v22 b", False)]
