import email.utils
import os
import socket
import threading
import time
from pathlib import Path

import pytest

from bakeoff import Model, Suite

from support.helpers import cli, flat, on_model, only, refusal, write
from support.stand_in import HANG, RESET, Reply, completion, failure


def attempt(server, **settings):
    return only(on_model(server, settings=settings).run().attempts)


def test_only_what_the_user_set_is_sent_and_no_key_means_no_header(server):
    result = attempt(server)
    request = only(server.requests)
    assert request.path == "/v1/chat/completions"
    assert request.body == {"model": "small", "messages": [{"role": "user", "content": "hi"}]}
    assert "authorization" not in request.headers
    assert (result.model, result.usage.input_tokens, result.raw["model"]) == (
        "served",
        10,
        "served",
    )


def test_settings_and_defaults_reach_the_request(server):
    settings = {"temperature": 0, "json": True, "extra": {"top_k": 3}, "headers": {"X-Team": "a"}}
    on_model(server, settings=settings, defaults={"temperature": 1, "max_tokens": 9}).run()
    body = only(server.requests).body
    assert (body["temperature"], body["max_tokens"], body["top_k"]) == (0, 9, 3)
    assert body["response_format"] == {"type": "json_object"}
    assert server.requests[0].headers["x-team"] == "a"


def test_a_vendor_reads_its_key_and_address_from_a_dotenv_file_in_a_parent(server, monkeypatch):
    write(".env", f"\ufeffGROQ_API_KEY=groq-key-123\nGROQ_BASE_URL={server.url}/?version=2\n")
    monkeypatch.chdir(write("deeper/x", "").parent)
    Suite(cases=[{}], models=[Model("groq/a/b:free", max_tokens=5)], prompts={"p": "hi"}).run()
    request = only(server.requests)
    assert (request.path, request.headers["authorization"]) == (
        "/v1/chat/completions?version=2",
        "Bearer groq-key-123",
    )
    assert (request.body["model"], request.body["max_completion_tokens"]) == ("a/b:free", 5)


@pytest.mark.parametrize("key", [None, "  ", "two words", "curly\u201d"])
def test_a_missing_or_malformed_key_is_refused_by_name(server, key):
    os.environ |= {"GROQ_BASE_URL": server.url, **({"GROQ_API_KEY": key} if key else {})}
    suite = Suite(cases=[{}], models=["groq/x"], prompts={"p": "hi"}, checks=[{"equals": "x"}])
    assert "GROQ_API_KEY" in refusal(suite)
    assert only(suite.validate()).severity == "warning"
    assert not server.requests


def test_reasoning_is_kept_apart_from_the_answer(server):
    server.script(
        completion("Oslo", reasoning_content="Not Bergen."), "<think>Not Bergen.</think>\nOslo"
    )
    for result in on_model(server, trials=2).run().attempts:
        assert (result.output, result.reasoning) == ("Oslo", "Not Bergen.")


@pytest.mark.parametrize("content", [None, "<think>on and on"])
def test_a_limit_spent_on_reasoning_is_an_error_that_is_costed_and_not_retried(server, content):
    server.script(completion(content, "length"))
    run = on_model(server, settings={"price": {"input": 100, "output": 200}}).run()
    assert "max_tokens" in only(run.attempts).error
    assert (len(server.requests), run.spent_usd, run.arms["m@p"].cost_usd) == (1, 0.002, 0.002)


def test_empty_cut_short_and_refused_answers_are_checked_like_any_other(server):
    server.script(completion(""), completion("Os", "length"), completion(None, refusal="I cannot."))
    run = on_model(server, checks=[{"equals": "Oslo"}], trials=3, concurrency=1).run()
    assert [(a.status, a.finish) for a in run.attempts] == [
        ("fail", "stop"),
        ("fail", "length"),
        ("fail", "refusal"),
    ]
    assert "cut short" in str(run)


@pytest.mark.slow
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed_visibly_and_left_out_of_latency(server, caplog, as_date):
    times = []

    def answer(request):
        times.append(time.time())
        hint = email.utils.formatdate(time.time() + 3, usegmt=True) if as_date else "2"
        return failure(429, headers={"Retry-After": hint}) if len(times) == 1 else "fine"

    server.answer = answer
    result = attempt(server)
    waited = times[1] - times[0]
    assert (result.status, result.retries) == ("pass", 1)
    assert waited >= 2 and result.latency_ms < waited * 1000
    assert "trying again in" in caplog.text


@pytest.mark.parametrize(
    "reply",
    [
        failure(400, "the reason"),
        failure(401, "the reason"),
        failure(429, "the reason", code="insufficient_quota"),
    ],
)
def test_a_hopeless_error_is_not_retried(server, reply):
    server.script(reply)
    result = attempt(server)
    assert (len(server.requests), result.error_source) == (1, "provider")
    assert "the reason" in result.error


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply",
    [
        failure(500),
        Reply("<html>Bad gateway</html>", 502),
        Reply("<html>Please sign in</html>"),
        Reply({"choices": []}),
        Reply({"choices": [{"message": {"content": 7}}]}),
        Reply({"error": {"code": 429, "message": "slow down"}}),
        Reply("{", headers={"content-length": "99", "connection": "close"}),
        HANG,
        RESET,
    ],
)
def test_a_passing_fault_is_retried_within_its_limits_and_never_cached(server, reply):
    server.script(reply, reply, "fine")
    assert (attempt(server, retries=0, timeout=0.5).status, len(server.requests)) == ("error", 1)
    assert (attempt(server, retries=1, timeout=0.5).output, len(server.requests)) == ("fine", 3)


def test_a_redirect_is_not_followed(server):
    server.script(Reply("", 307, {"Location": f"{server.origin}/elsewhere"}))
    assert "redirected" in attempt(server).error
    assert len(server.requests) == 1


def test_a_bad_key_stops_its_model_after_a_few_calls(server):
    server.script(failure(401, "bad key"))
    run = on_model(server, [{"q": str(n)} for n in range(200)], concurrency=4).run()
    assert run.arms["m@p"].errors == 200
    assert len(server.requests) < 10


def test_a_server_that_is_down_is_named(server):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        server.url = f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1"
        assert "Is the server running?" in attempt(server, retries=0).error


def test_a_proxy_from_the_environment_is_used(server):
    os.environ |= {"http_proxy": server.origin, "no_proxy": ""}
    server.url = f"http://localhost:{server.server_port}/v1"
    attempt(server)
    assert only(server.requests).path == f"{server.url}/chat/completions"


def test_concurrency_is_a_ceiling_and_arms_take_turns(server):
    lock, open_calls, peaks = threading.Lock(), set(), []
    three = threading.Barrier(3, timeout=30)

    def answer(request):
        with lock:
            open_calls.add(id(request))
            peaks.append(len(open_calls))
        three.wait()
        open_calls.remove(id(request))
        return "ok"

    server.answer = answer
    prompts = {name: name + "{{ q }}" for name in "abc"}
    suite = Suite(
        cases=[{"q": n} for n in range(5)],
        providers={"lab": {"base_url": server.url}},
        models=["lab/x"],
        prompts=prompts,
    )
    suite.run(concurrency=3)
    assert max(peaks) == 3
    assert {request.prompt for request in server.requests[:3]} == {"a0", "b0", "c0"}


def test_cached_and_reasoning_tokens_are_charged_once(server):
    details = {
        "prompt_tokens_details": {"cached_tokens": 800},
        "completion_tokens_details": {"reasoning_tokens": 60},
    }
    server.script(
        completion("x", usage={"prompt_tokens": 1000, "completion_tokens": 100, **details})
    )
    assert attempt(
        server, price={"input": 2, "cached_input": 0.5, "output": 8}
    ).cost_usd == pytest.approx(0.0016)


def test_unknown_cost_is_not_zero_and_a_small_one_is_not_rounded_away(server):
    unpriced = on_model(server).run(cache=False)
    assert (unpriced.arms["m@p"].cost_usd, unpriced.spent_usd) == (None, None)
    assert "m@p unknown" in flat(unpriced.report(verbose=True))
    assert "m@p $0 " in flat(
        on_model(server, settings={"price": {"input": 0, "output": 0}})
        .run(cache=False)
        .report(verbose=True)
    )
    priced = {"price": {"input": 2, "output": 2}}
    assert "$0.000030" in str(on_model(server, settings=priced).run(cache=False))
    server.script(completion("x", usage=None))
    arm = on_model(server, settings=priced).run(cache=False).arms["m@p"]
    assert (arm.cost_usd, arm.input_tokens, arm.pass_rate) == (None, None, 1)


def test_a_key_is_nowhere_to_be_found_even_when_echoed(server):
    key = "test-key-123"
    server.answer = lambda request: (
        failure(401, f"bad key {key}") if request.prompt == "a" else f"it is {key}"
    )
    write(
        "bakeoff.yaml",
        f"""
        cases: [{{id: a}}, {{id: b}}]
        providers: {{lab: {{base_url: "{server.url}", api_key_env: LAB}}}}
        models: [{{model: lab/x, headers: {{X-Custom: {key}}}}}]
        prompts: {{p: "{{{{ id }}}}"}}
        checks: [{{equals: x}}]
        """,
    )
    outputs = [f"-oresults.{suffix}" for suffix in ("json", "jsonl", "csv", "md", "xml")]
    done = cli("run", "-v", "--record", "calls.jsonl", *outputs, env={"LAB": key}, code=3)
    cli("baseline", "-o", "baseline.json")
    assert server.requests[0].headers["x-custom"] == key
    assert "bad key [hidden]" in done.stdout
    assert key not in done.stdout + done.stderr + repr(
        Model("a/b", api_key=key, headers={"X": key})
    )
    for path in Path().rglob("*"):
        assert (
            path.is_dir() or path.name == "bakeoff.yaml" or key.encode() not in path.read_bytes()
        ), path


def test_a_key_is_not_given_away_by_being_cut_short(server):
    key = "sk-" + "a1" * 30
    server.script("." * 50 + key)
    run = on_model(server, settings={"api_key": key}, checks=[{"equals": "x"}]).run()
    assert key[:12] not in only(run.attempts).scores[0].reason


def test_a_placeholder_key_does_not_garble_answers(server):
    suite = on_model(server, [{"q": "a placeholder"}], settings={"api_key": "placeholder"})
    assert [only(suite.run().attempts).output for _ in range(2)] == ["a placeholder"] * 2


def test_flags_that_replace_a_prompt_or_model_keep_its_surroundings(server):
    write("v2.txt", "Again")
    suite = on_model(
        server, prompt={"system": "Be brief.", "template": "{{ q }}"}, settings={"seed": 7}
    )
    assert list(suite.run(prompts=["v2.txt"], models=["lab/small"]).arms) == ["m@v2"]
    body = only(server.requests).body
    assert (body["seed"], [each["content"] for each in body["messages"]]) == (
        7,
        ["Be brief.", "Again"],
    )
    assert list(suite.run(prompts=["p"]).arms) == ["m@p"]


def test_a_key_that_the_server_quotes_reaches_no_warning(server, caplog):
    server.script(failure(401, "Incorrect API key provided: sk-live-123456789"))
    on_model(server, [{"q": n} for n in range(5)], settings={"api_key": "sk-live-123456789"}).run()
    assert "provided: [hidden]" in caplog.text and "sk-live" not in caplog.text


def test_a_proxy_that_refuses_is_named_without_its_password(server):
    host = f"127.0.0.1:{server.server_port}"
    os.environ |= {"https_proxy": f"me:pw123@{host}", "no_proxy": ""}
    server.url = f"https://localhost:{server.server_port}/v1"
    error = only(on_model(server, settings={"retries": 0}).run().attempts).error
    assert f"the proxy {host} does not connect" in error and "pw123" not in error


def test_a_long_wait_stops_that_model_and_no_access_spares_the_others(server):
    replies = {
        "busy": failure(429, headers={"retry-after": "300"}),
        "closed": failure(403, "You don't have access to the model with the specified model ID."),
        "fine": "ok",
    }
    server.answer = lambda request: replies[request.body["model"]]
    busy, closed, fine = (
        Suite(
            cases=[{"q": n} for n in range(20)],
            providers={"lab": {"base_url": server.url}},
            models=[f"lab/{name}" for name in replies],
            prompts={"p": "{{ q }}"},
            concurrency=1,
        )
        .run()
        .arms.values()
    )
    assert (busy.errors, closed.errors, fine.passed, len(server.requests)) == (20, 20, 20, 24)
    assert "a wait of 5 minutes" in busy.last_error
