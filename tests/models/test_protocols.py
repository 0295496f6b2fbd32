"""What goes out in each protocol. The replies here are synthetic, written from the vendors' SDKs."""

import base64
import os
import ssl
import time

import pytest
import trustme

from bakeoff import Suite

from support.exchanges import EVERYTHING, PNG, PROMPT, sent
from support.helpers import on_model, only, refusal, write
from support.stand_in import Reply, StandIn, events, failure


@pytest.mark.parametrize(
    ("protocol", "path", "effort"),
    [
        ("openai-chat", "/v1/chat/completions", lambda body: body["reasoning_effort"]),
        ("openai-responses", "/v1/responses", lambda body: body["reasoning"]["effort"]),
        ("anthropic", "/v1/messages", lambda body: body["output_config"]["effort"]),
        (
            "gemini",
            "/v1/models/small:generateContent",
            lambda body: body["generationConfig"]["thinkingConfig"]["thinkingLevel"],
        ),
        ("bedrock", "/v1/model/small/converse", lambda body: body["outputConfig"]["effort"]),
        ("cohere", "/v1/chat", None),
    ],
)
def test_nothing_that_was_set_is_lost_and_any_effort_passes_through(server, protocol, path, effort):
    request = sent(server, protocol, **EVERYTHING, **({"effort": "heroic"} if effort else {}))
    assert request.path == path
    for part in (
        "Be brief.",
        "What is it?",
        base64.b64encode(PNG).decode(),
        "Looks.",
        ":99",
        ":0.5",
        '"temperature":0',
    ):
        assert part.encode() in request.raw
    assert request.raw.count(b"additionalProperties") == 2
    assert not effort or effort(request.body) == "heroic"
    bare = sent(server, protocol).raw
    assert not any(word in bare for word in (b"effort", b"temperature", b"thinking"))


@pytest.mark.parametrize(
    ("protocol", "setting"),
    [
        ("cohere", {"effort": "low"}),
        ("bedrock", {"stream": True}),
        ("anthropic", {"seed": 1}),
        ("openai-responses", {"stop": "x"}),
    ],
)
def test_a_setting_that_a_protocol_cannot_carry_is_refused(server, protocol, setting):
    assert f"cannot honour `{only(setting)}`" in refusal(
        on_model(server, settings=setting, protocol=protocol)
    )


@pytest.mark.parametrize(
    ("model", "variables", "header", "path"),
    [
        ("openai/m", {"OPENAI_API_KEY": "K", "OPENAI_BASE_URL": "/v1"}, ("authorization", "Bearer K"), "/v1/chat/completions"),
        ({"model": "openai/m", "protocol": "openai-responses"}, {"OPENAI_API_KEY": "K", "OPENAI_BASE_URL": "/v1"}, ("authorization", "Bearer K"), "/v1/responses"),
        ("anthropic/m", {"ANTHROPIC_API_KEY": "K", "ANTHROPIC_BASE_URL": ""}, ("x-api-key", "K"), "/v1/messages"),
        ({"model": "gemini/m", "stream": True}, {"GOOGLE_API_KEY": "K", "GEMINI_BASE_URL": "/v?a=1"}, ("x-goog-api-key", "K"), "/v/models/m:streamGenerateContent?alt=sse&a=1"),
        ("azure/m", {"AZURE_OPENAI_API_KEY": "K", "AZURE_OPENAI_ENDPOINT": "/"}, ("api-key", "K"), "/openai/v1/chat/completions"),
        ("cohere/m", {"COHERE_API_KEY": "K", "COHERE_BASE_URL": "/v2"}, ("authorization", "Bearer K"), "/v2/chat"),
        ("bedrock/a:b/c", {"AWS_BEARER_TOKEN_BEDROCK": "K", "BEDROCK_BASE_URL": ""}, ("authorization", "Bearer K"), "/model/a:b%2Fc/converse"),
        ("ollama/m", {"OLLAMA_HOST": ""}, ("authorization", None), "/v1/chat/completions"),
    ],
)  # fmt: skip
def test_each_vendor_finds_its_key_and_address(server, model, variables, header, path):
    origin = server.origin.removeprefix("http://") if "OLLAMA_HOST" in variables else server.origin
    os.environ |= {
        name: value if value == "K" else origin + value for name, value in variables.items()
    }
    Suite(cases=[{}], models=[model], prompts={"p": "hi"}, defaults={"retries": 0}).run()
    assert (only(server.requests).path, server.requests[0].headers.get(header[0])) == (
        path,
        header[1],
    )


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (failure(429, "You exceeded your current quota", type="insufficient_quota"), "quota"),
        (failure(429, details={"error_code": "enforced_spend_limit_reached"}), "quota"),
        (failure(400, "Your credit balance is too low"), "quota"),
        (
            failure(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]),
            "quota",
        ),
        (failure(429, "Rate limit reached on tokens per day (TPD)"), "quota"),
        (failure(402), "quota"),
        (failure(402, headers={"Retry-After": "1"}), "rate_limit"),
        (
            failure(429, "You exceeded your current quota, please check your plan and billing"),
            "rate_limit",
        ),
        (
            Reply({"message": "Too many tokens, please wait before trying again."}, 429),
            "rate_limit",
        ),
        (Reply({"message": "The provided model identifier is invalid."}, 400), "not_found"),
        (failure(413), "context_length"),
        (failure(529, type="overloaded_error"), "server"),
        (failure(501), "bad_request"),
        (
            Reply(
                {"choices": [{"finish_reason": "error", "error": {"code": 502, "message": "gone"}}]}
            ),
            "server",
        ),
    ],
)
def test_synthetic_errors_are_classified_by_body_and_then_status(server, reply, kind):
    server.script(reply)
    assert only(on_model(server, settings={"retries": 0}).run().attempts).error_kind == kind


def test_a_server_that_says_not_to_retry_is_believed(server):
    server.script(failure(500, headers={"x-should-retry": "false"}))
    on_model(server).run()
    only(server.requests)


@pytest.mark.parametrize(
    ("protocol", "reply"),
    [
        (
            "anthropic",
            Reply({"content": [], "stop_reason": "refusal", "stop_details": {"explanation": "no"}}),
        ),
        ("gemini", Reply({"promptFeedback": {"blockReason": "SAFETY"}})),
        (
            "bedrock",
            Reply({"output": {"message": {"content": []}}, "stopReason": "guardrail_intervened"}),
        ),
        (
            "openai-responses",
            Reply({"output": [], "incomplete_details": {"reason": "content_filter"}}),
        ),
        ("openai-chat", failure(400, code="content_filter")),
    ],
)
def test_a_synthetic_refusal_is_a_failure_and_not_an_error(server, protocol, reply):
    server.script(reply)
    found = only(on_model(server, protocol=protocol, checks=[{"equals": "x"}]).run().attempts)
    assert (found.status, found.finish) == ("fail", "refusal")


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def test_the_first_token_is_timed_apart_from_the_role_and_the_rest(server):
    def pause():
        time.sleep(0.1)

    last = {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 2}}
    server.script(
        events(
            chunk(role="assistant"),
            pause,
            chunk(content="é"),
            pause,
            pause,
            chunk("stop", content="!"),
            last,
            "[DONE]",
        )
    )
    run = on_model(server, settings={"stream": True}).run()
    found = only(run.attempts)
    assert found.output == "é!" and 100 <= found.first_token_ms < found.latency_ms
    assert run.arms["m@p"].output_tokens_per_second == pytest.approx(2000 / found.latency_ms)
    assert "First token" in str(run)


@pytest.mark.parametrize(
    ("protocol", "stream"),
    [
        ("openai-chat", events(chunk(content="half"))),
        ("openai-responses", events({"type": "response.output_text.delta", "delta": "half"})),
        (
            "openai-responses",
            events(
                {
                    "type": "response.failed",
                    "response": {"status": "failed", "error": {"code": "server_error"}},
                }
            ),
        ),
        ("anthropic", events({"type": "message_start", "message": {}})),
        ("anthropic", events({"type": "error", "error": {"type": "overloaded_error"}})),
        ("gemini", events({"candidates": [{"content": {"parts": [{"text": "half"}]}}]})),
        ("cohere", events({"type": "message-end", "delta": {"finish_reason": "ERROR"}})),
    ],
)
def test_a_synthetic_stream_that_breaks_off_is_a_passing_error(server, protocol, stream):
    server.script(stream)
    found = only(
        on_model(server, protocol=protocol, settings={"stream": True, "retries": 0}).run().attempts
    )
    assert (found.output, found.error_kind) == (None, "server")


def test_an_image_is_cached_by_its_content_and_never_stored(server):
    suite = on_model(server, [{"q": "?", "photo": "a.png"}], PROMPT)
    server.script("a cat")
    for content in (PNG, PNG, PNG + b"!"):
        write("a.png", content)
        image = only(only(suite.run().attempts).messages[-1].images)
    assert (len(server.requests), image.name, image.data) == (2, "a.png", b"")


def test_a_case_can_name_only_an_image_under_the_suites_folder(server, monkeypatch):
    outside = write("secret.png", PNG).absolute()
    monkeypatch.chdir(write("suite/notes.txt", "text").parent)
    for name, message in (
        ("../secret.png", "no image or PDF"),
        (str(outside), "no image"),
        ("notes.txt", "not a PNG"),
    ):
        assert message in refusal(on_model(server, [{"q": "?", "photo": name}], PROMPT))


def test_a_private_certificate_authority_is_trusted_only_when_named():
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("authority.pem")
    secure = StandIn()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    secure.url = secure.url.replace("http:", "https:")
    with secure:
        assert "SSL_CERT_FILE" in only(on_model(secure).run().attempts).error
        os.environ["SSL_CERT_FILE"] = "authority.pem"
        assert only(on_model(secure).run().attempts).output == "hi"
