"""Company credentials. All are made up, and every token endpoint is a server of the test's own."""

import hashlib
import hmac
import json
import os
import re
import socket
import ssl
import sys
from pathlib import Path
from urllib.parse import parse_qs, quote

import pytest
import trustme

from bakeoff import Suite

from support.helpers import only, refusal, write
from support.replies import reply
from support.stand_in import Reply, StandIn, failure

needs_libraries = pytest.mark.vendor_sdk
TOKEN = "made-up-token-123456"


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        assert host == "127.0.0.1", f"a library tried to reach {host}"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


def suite(model, size=1):
    return Suite(cases=[{"q": n} for n in range(size)], models=[model], prompts={"p": "{{ q }}"})


def is_stored(secret):
    return any(secret.encode() in path.read_bytes() for path in Path(".bakeoff").iterdir())


def signature(request, secret):
    """Signature Version 4, worked out from the request as the server received it."""

    def signed(key, text):
        return hmac.digest(key, text.encode(), "sha256")

    scope, names = re.search(
        r"Credential=\w+/(.+?), SignedHeaders=(.+?),", request.headers["authorization"]
    ).groups()
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    canonical = f"POST\n{quote(request.path)}\n\n{headers}\n{names}\n{hashlib.sha256(request.raw).hexdigest()}"
    key = f"AWS4{secret}".encode()
    for part in scope.split("/"):
        key = signed(key, part)
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    return signed(
        key, f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"
    ).hex()


def test_without_a_key_or_the_extra_both_ways_in_are_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore", None)
    os.environ["AWS_REGION"] = "eu-west-1"
    message = refusal(suite("bedrock/m"))
    assert "AWS_BEARER_TOKEN_BEDROCK is not set" in message and 'pip install "botocore' in message


def test_vertex_takes_a_token_and_finds_each_makers_path(server):
    os.environ |= {"GOOGLE_OAUTH_ACCESS_TOKEN": TOKEN, "GOOGLE_VERTEX_BASE_URL": server.origin}
    assert "GOOGLE_CLOUD_PROJECT is not set" in refusal(suite("vertex/gemini-3.5-flash-lite"))
    os.environ |= {"GOOGLE_CLOUD_PROJECT": "acme", "GOOGLE_CLOUD_LOCATION": "europe-west4"}
    server.script(reply("gemini", "Oslo"), reply("anthropic", "Oslo"))
    for model in ("gemini-3.5-flash-lite", "claude-haiku-5-5"):
        found = only(suite(f"vertex/{model}").run().attempts)
        assert found.output == "Oslo" and found.cost_usd > 0
    gemini, claude = server.requests
    place = "/v1/projects/acme/locations/europe-west4/publishers"
    assert gemini.path == f"{place}/google/models/gemini-3.5-flash-lite:generateContent"
    assert claude.path == f"{place}/anthropic/models/claude-haiku-5-5:rawPredict"
    assert claude.body["anthropic_version"] == "vertex-2023-10-16" and "model" not in claude.body
    assert {each.headers["authorization"] for each in server.requests} == {f"Bearer {TOKEN}"}


@needs_libraries
def test_an_aws_profile_signs_each_request_and_a_role_is_assumed_once(server):
    write(
        "aws-credentials",
        "[team]\naws_access_key_id = TEAMKEY\naws_secret_access_key = team-secret-1\n",
    )
    role = "role_arn = arn:aws:iam::123456789012:role/evals\nsource_profile = team"
    write(
        "aws-config",
        f"[profile team]\nregion = eu-west-1\n[profile evals]\nregion = eu-north-1\n{role}\n",
    )
    assumed = (
        "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLEKEY</AccessKeyId>"
        f"<SecretAccessKey>role-secret-1</SecretAccessKey><SessionToken>{TOKEN}</SessionToken>"
        "<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"
    )
    server.answer = lambda request: (
        Reply(assumed) if request.path == "/" else reply("bedrock", TOKEN)
    )
    os.environ |= dict.fromkeys(
        ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL_STS"], server.origin
    )
    model = "bedrock/arn:aws:bedrock:eu-west-1:1:inference-profile/amazon.nova-lite-v1:0"
    for profile, key, secret, region in [
        ("team", "TEAMKEY", "team-secret-1", "eu-west-1"),
        ("evals", "ROLEKEY", "role-secret-1", "eu-north-1"),
    ]:
        os.environ["AWS_PROFILE"] = profile
        assert suite(model, 3).run(cache=False).status == "complete"
        for request in server.requests[-3:]:
            expected = rf"Credential={key}/\d+/{region}/bedrock/aws4_request.*Signature={signature(request, secret)}"
            assert re.search(expected, request.headers["authorization"])
    assert server.requests[-1].headers["x-amz-security-token"] == TOKEN
    assert [each.path for each in server.requests].count("/") == 1


@needs_libraries
def test_googles_default_credentials_fetch_one_token_that_is_never_stored(server):
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {
        "type": "service_account",
        "project_id": "acme",
        "client_email": "evals@acme.example",
        "private_key": key.decode(),
        "token_uri": f"{server.origin}/token",
    }
    os.environ |= {
        "GOOGLE_APPLICATION_CREDENTIALS": str(write("account.json", json.dumps(account))),
        "GOOGLE_CLOUD_PROJECT": "acme",
        "GOOGLE_VERTEX_BASE_URL": server.origin,
    }
    token = Reply({"access_token": f"google-{TOKEN}", "expires_in": 3600})
    server.answer = lambda request: (
        token if request.path == "/token" else reply("gemini", f"google-{TOKEN}")
    )
    assert suite("vertex/gemini-3.5-flash-lite", 5).run().status == "complete"
    sent = [each.headers.get("authorization") for each in server.requests]
    assert sent == [None] + [f"Bearer google-{TOKEN}"] * 5 and not is_stored(f"google-{TOKEN}")


@needs_libraries
def test_entra_gives_azure_a_token_in_place_of_a_key(server):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("authority.pem")
    login = StandIn()
    login.socket = context.wrap_socket(login.socket, server_side=True)
    origin = login.origin.replace("http:", "https:")
    directory = {"token_endpoint": f"{origin}/adfs/token", "authorization_endpoint": f"{origin}/adfs/authorize", "issuer": f"{origin}/adfs"}  # fmt: skip
    token = {"access_token": f"entra-{TOKEN}", "expires_in": 7200, "token_type": "Bearer"}
    login.answer = lambda request: Reply(directory if request.method == "GET" else token)
    os.environ |= {
        "AZURE_AUTHORITY_HOST": origin,
        "AZURE_TENANT_ID": "adfs",  # the one tenant whose authority is not verified with Microsoft
        "AZURE_CLIENT_ID": "evals",
        "AZURE_CLIENT_SECRET": "made-up",
        "AZURE_OPENAI_ENDPOINT": server.origin,
        "REQUESTS_CA_BUNDLE": "authority.pem",
    }
    with login:
        assert suite("azure/deployment", 3).run().status == "complete"
    asked = only(each for each in login.requests if each.method == "POST")
    assert parse_qs(asked.raw.decode())["scope"] == ["https://cognitiveservices.azure.com/.default"]
    sent = {
        (each.headers["authorization"], each.headers.get("api-key")) for each in server.requests
    }
    assert sent == {(f"Bearer entra-{TOKEN}", None)}


@needs_libraries
@pytest.mark.parametrize(
    ("model", "remedy"),
    [("bedrock/m", "aws sso login"), ("vertex/m", "gcloud auth"), ("azure/m", "az login")],
)
def test_with_no_login_the_run_is_refused_before_any_call(server, model, remedy):
    server.script(failure(500))
    os.environ[f"{model.partition('/')[0].upper()}_BASE_URL"] = server.url
    assert remedy in refusal(suite(model)) and not server.requests
