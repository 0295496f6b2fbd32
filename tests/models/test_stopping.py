"""An error stops what it concerns (a case, an arm, a model or the key) and no more."""

import asyncio
import socket
import threading
import time
from collections import Counter

import pytest

from bakeoff import Suite

from support.helpers import on_model, only
from support.stand_in import HANG, Reply, failure

CASES = [{"q": n} for n in range(20)]


@pytest.fixture
def fast_clock(monkeypatch):
    """Makes every wait for a retry pass at once, by moving the clock on."""
    skipped, now, sleep = [0.0], time.monotonic, asyncio.sleep

    async def skip(seconds):
        until = time.monotonic() + seconds
        await sleep(min(max(seconds, 0) / 2000, 0.01))
        skipped[0] += max(0, until - time.monotonic())

    monkeypatch.setattr(time, "monotonic", lambda: now() + skipped[0])
    monkeypatch.setattr(asyncio, "sleep", skip)


def beside_a_healthy_model(server, error, concurrency=1):
    """The run's arms, and the requests for each, when `bad` always gets `error`."""
    server.answer = lambda request: error if request.body["model"] == "bad" else "ok"
    run = Suite(
        cases=CASES,
        providers={"lab": {"base_url": server.url}},
        models=["lab/bad", "lab/fine"],
        prompts={"p": "{{ q }}"},
    ).run(concurrency=concurrency)
    return *run.arms.values(), Counter(request.body["model"] for request in server.requests)


GEMINI_DAILY = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}


@pytest.mark.parametrize(
    "error",
    [
        failure(429, "Rate limit reached for model `bad` on tokens per day (TPD)"),
        failure(429, details=[GEMINI_DAILY]),
        failure(403, "This model is not available in your region."),
        Reply({"message": "User is not authorized to perform: bedrock:InvokeModel"}, 403),
        failure(400, "`temperature` is deprecated for this model."),
        Reply({"message": "Invalid model: bad", "type": "invalid_model"}, 400),
        failure(400, "bad is not a valid model ID"),
    ],
)
def test_what_concerns_one_model_stops_it_after_three_calls_and_spares_its_neighbour(server, error):
    bad, fine, sent = beside_a_healthy_model(server, error)
    assert (bad.errors, sent["bad"], fine.passed) == (20, 3, 20)


@pytest.mark.parametrize(
    "message",
    [
        "Your team has either used all available credits or reached its monthly spending limit.",
        "You are using a Trial key, which is limited to 1000 API calls / month.",
    ],
)
def test_a_spent_quota_is_not_retried_and_stops_the_account(server, message):
    server.script(Reply({"error": message}, 429))
    run = on_model(server, CASES, concurrency=1).run()
    assert (len(server.requests), {each.error_kind for each in run.attempts}) == (3, {"quota"})


def test_a_daily_limit_that_names_a_short_wait_is_obeyed(server):
    server.script(failure(429, "on tokens per day (TPD)", {"retry-after": "0.05"}), "ok")
    found = only(on_model(server).run().attempts)
    assert (found.output, found.retries) == ("ok", 1)


def test_a_rejected_setting_stops_only_the_arm_that_has_it(server):
    rejected = failure(400, "`temperature` is deprecated for this model.")
    server.answer = lambda request: rejected if "temperature" in request.body else "ok"
    hot, plain = (
        Suite(
            cases=CASES,
            providers={"lab": {"base_url": server.url}},
            models={"hot": {"model": "lab/m", "temperature": 1}, "plain": "lab/m"},
            prompts={"p": "{{ q }}"},
        )
        .run(concurrency=4)
        .arms.values()
    )
    assert (hot.errors, plain.passed) == (20, 20) and len(server.requests) <= 20 + 6


def test_bad_cases_stop_nothing_even_if_their_errors_come_first(server):
    refusals = threading.Semaphore(0)

    def answer(request):
        if int(request.prompt) < 3:
            refusals.release()
            return failure(400, "Could not process image")
        if request.prompt == "3":
            assert all(refusals.acquire(timeout=30) for _ in range(3))
            time.sleep(0.1)
        return "ok"

    server.answer = answer
    assert only(on_model(server, CASES).run(concurrency=4).arms.values()).passed == 17
    server.answer = lambda request: failure(400) if request.prompt == "0" else "ok"
    one_bad = on_model(server, CASES[:2], trials=4).run(concurrency=1, cache=False)
    assert only(one_bad.arms.values()).passed == 4


def test_a_request_too_large_for_the_rate_limit_is_an_error_at_once(server):
    too_large = failure(429, "Request too large for gpt on tokens per min (TPM): Limit 30000")
    server.answer = lambda request: too_large if int(request.prompt) < 5 else "ok"
    arm = only(on_model(server, CASES, concurrency=1).run().arms.values())
    assert (arm.errors, arm.passed, len(server.requests)) == (5, 15, 20)


@pytest.mark.parametrize(("status", "kind"), [(429, "rate_limit"), (400, "context_length")])
def test_too_many_tokens_is_a_rate_limit_only_on_a_429(server, status, kind):
    server.script(failure(status, "Tokens per minute limit exceeded - too many tokens processed."))
    assert only(on_model(server, settings={"retries": 0}).run().attempts).error_kind == kind


def test_retries_outlast_a_limit_by_the_minute_that_gives_no_hint(server, fast_clock):
    opens_at = time.monotonic() + 60
    server.answer = lambda request: "ok" if time.monotonic() > opens_at else failure(429)
    assert only(on_model(server).run().attempts).output == "ok"


@pytest.mark.parametrize("status", [429, 503])
def test_a_model_that_stays_down_is_stopped(server, fast_clock, status):
    bad, fine, sent = beside_a_healthy_model(server, failure(status), concurrency=2)
    assert (bad.errors, fine.passed) == (20, 20) and sent["bad"] < 60


def test_a_few_cases_that_always_break_the_server_do_not_stop_the_model(server, fast_clock):
    server.answer = lambda request: failure(500) if int(request.prompt) < 3 else "ok"
    assert only(on_model(server, CASES).run(concurrency=4).arms.values()).passed == 17


def test_a_time_out_is_retried_only_twice(server, fast_clock):
    server.script(HANG)
    found = only(on_model(server, settings={"timeout": 0.05}).run().attempts)
    assert "timed out" in found.error and found.retries == 2


def test_connections_are_kept_alive_while_a_model_thinks(server, monkeypatch):
    kept_alive, connect = [], socket.socket.connect

    def noting(self, address):
        kept_alive.append(self.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", noting)
    on_model(server).run()
    assert only(kept_alive)
