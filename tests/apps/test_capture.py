"""Capture, with apps that use httpx or urllib directly. test_real_apps.py has the real SDKs."""

import asyncio
import gc
import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import httpx
import httpx2
import pytest

import bakeoff
from bakeoff import Event, Outcome, Suite, checks

from support import scripted_vendor
from support.helpers import only, refusal, write
from support.scripted_vendor import PRICE, STREAM, forget_vendors, serve_as_vendors, towns
from support.stand_in import RESET, Reply, StandIn, failure

KEY = "sk-held-by-the-app-0123"
TOOLS = [{"name": "forecast"}]


@pytest.fixture
def vendor(server):
    serve_as_vendors(server)
    return server


def chat(question, **fields):
    return {"model": "small", "messages": [{"role": "user", "content": question}], **fields}


def post(body, path="/chat/completions", library=httpx2):
    with library.Client(verify=False, headers={"authorization": f"Bearer {KEY}"}) as client:
        return client.post(os.environ["OPENAI_BASE_URL"] + path, json=body)


async def post_async(body, library=httpx2):
    async with library.AsyncClient(verify=False) as client:
        return await client.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body)


def text_of(response):
    return response.raise_for_status().json()["choices"][0]["message"]["content"]


def simple(question):
    return text_of(post(chat(question)))


def captured(function, cases=1, options=None, **keys):
    return Suite(
        cases=towns(cases),
        arms={"app": {"python": function, "capture": True, **(options or {})}},
        **{"checks": [checks.min_length(1)], "defaults": {"price": PRICE}, **keys},
    )


def input_tokens(run):
    return [each.usage and each.usage.input_tokens for each in run.attempts]


# Whose call is it?


@pytest.mark.parametrize("library", [httpx, httpx2], ids=lambda each: each.__name__)
@pytest.mark.parametrize("way", ["sync", "async", "pool", "blocking in async"])
def test_each_call_lands_on_its_own_attempt(vendor, caplog, way, library):
    def plain(question):
        return text_of(post(chat(question), library=library))

    async def awaiting(question):
        return text_of(await post_async(chat(question), library))

    async def blocking(question):
        return plain(question)

    with ThreadPoolExecutor(2) as pool:
        apps = {
            "sync": plain,
            "async": awaiting,
            "pool": lambda question: pool.submit(plain, question).result(),
            "blocking in async": blocking,
        }
        run = captured(apps[way], 4).run()
    assert input_tokens(run) == [100, 101, 102, 103]
    assert (run.spent_usd, len(vendor.requests), caplog.text) == (0.04, 4, "")


def in_own_thread(question):
    said = []
    thread = threading.Thread(target=lambda: said.append(simple(question)))
    thread.start()
    thread.join()
    return said[0]


def test_a_call_from_a_bare_thread_is_charged_to_the_run(vendor, caplog):
    run = captured(in_own_thread, 2).run(cache=False)
    assert (input_tokens(run), run.arms["app"].cost_usd, run.spent_usd) == ([None] * 2, None, 0.02)
    assert caplog.text.count("charged to the run") == 1
    assert input_tokens(captured(in_own_thread, 2).run(concurrency=1)) == [100, 101]


def test_a_shared_worker_task_is_not_taken_for_the_attempt_that_started_it(vendor, caplog):
    queue, workers = asyncio.Queue(), []

    async def work():
        for _ in range(2):
            question, answer = await queue.get()
            answer.set_result(text_of(await post_async(chat(question))))
            await asyncio.sleep(0.1)

    async def app(question):
        workers or workers.append(asyncio.create_task(work()))
        queue.put_nowait((question, answer := asyncio.get_running_loop().create_future()))
        return await answer

    assert captured(app, 2).run().spent_usd == 0.02
    assert "after its attempt had ended" in caplog.text


def test_other_arms_checks_and_traffic_are_left_alone(vendor):
    vendor.answer = lambda r: scripted_vendor.answer(r) if b'"model"' in r.raw else Reply("ok")

    def app(question):
        post({"text": "A note for the team."}, "/messages")
        post({"query": question}, "/search")
        mock = httpx2.MockTransport(lambda request: httpx2.Response(200, text="mocked"))
        with httpx2.Client(transport=mock) as client:
            assert client.post(vendor.url + "/chat/completions", json=chat("")).text == "mocked"
        return simple(question)

    suite = Suite(
        cases=towns(1),
        arms={"app": {"python": app, "capture": True}, "plain": simple},
        checks=[lambda output, question: bool(simple(question))],
    )
    assert input_tokens(suite.run()) == [100, None]
    assert len(vendor.requests) == 6
    suite.run()
    simple("In town 7, with no run going on.")
    assert len(vendor.requests) == 6 + 5 + 1


def test_an_arm_that_made_no_call_says_so_and_its_cost_is_unknown(vendor, caplog):
    assert only(captured(lambda: "Sunny.").run().attempts).cost_usd is None
    assert "arm `app` has `capture`, but made no model call" in caplog.text
    captured(lambda town, question: simple(question) if town == "0" else "Sunny.", 3).run()
    assert "arm `app` gave 2 answers with no model call" in caplog.text


# What the app receives, and what the attempt shows


def tool_loop(api, question, stream):
    """Two requests, as an SDK would write them, with the call's id taken from the first reply."""
    path, key, id_key = {
        "chat": ("/chat/completions", "messages", "id"),
        "responses": ("/responses", "input", "call_id"),
        "messages": ("/messages", "messages", "id"),
    }[api]
    body = {"model": "small", key: [{"role": "user", "content": question}], "tools": TOOLS}
    first = post({**body, "stream": stream}, path).text
    end = first.index('"forecast"')
    start = first.rindex(f'"{id_key}": "', 0, end) + len(id_key) + 5
    call_id, result = first[start : start + 16], "rain in 0"
    block = {"type": "tool_result", "tool_use_id": call_id, "content": [{"text": result}]}
    body[key] += [
        {
            "chat": {"role": "tool", "tool_call_id": call_id, "content": result},
            "responses": {"type": "function_call_output", "call_id": call_id, "output": result},
            "messages": {"role": "user", "content": [block]},
        }[api]
    ]
    return first + post({**body, "stream": stream}, path).text


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_the_trace_has_each_call_and_tool_result_and_the_cache_the_same_bytes(vendor, api, stream):
    suite = captured(
        tool_loop,
        options={"with": {"api": api, "stream": stream}},
        checks=[checks.called_tool("forecast", arguments={"town": "0"}), checks.max_turns(2)],
    )
    live, cached = only(suite.run().attempts), only(suite.run().attempts)
    assert (live.status, live.usage.input_tokens, live.cost_usd) == ("pass", 200, 0.02)
    kinds = [each.kind for each in live.events]
    assert kinds == ["request", "turn", "tool_call", "request", "turn", "answer"]
    request, _, call, again, turn, _ = live.events
    assert request.input == "user: Weather in town 0?"
    assert request.output == {"input_tokens": 100, "output_tokens": 10, "cost_usd": 0.01}
    assert (call.output, again.input) == ("rain in 0", None)
    assert turn.output == "Expect rain in 0."
    assert (cached.output, cached.events, cached.cached) == (live.output, live.events, True)
    assert (cached.spent_usd, len(vendor.requests)) == (0, 2)


def test_a_stream_reaches_the_app_as_it_comes_without_the_usage_it_did_not_ask_for(vendor):
    first = b'data: {"choices": [{"delta": {"content": "Sun"}}]}\r\n\r\n'
    rest = b': ping\n\ndata: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n'
    usage = b'data: {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 1}}\n\n'
    was_read = threading.Event()
    chunks = [first, lambda: was_read.wait(30), rest + usage[:20], usage[20:], b"data: [DONE]\n\n"]
    vendor.script(Reply(chunks=chunks, headers={**STREAM, "x-request-id": "r1"}))

    def app(question):
        url, body = vendor.url + "/chat/completions", chat(question, stream=True)
        with httpx2.stream("POST", url, json=body, verify=False) as response:
            parts = response.iter_bytes()
            assert (next(parts), response.headers["x-request-id"]) == (first, "r1")
            was_read.set()
            return b"".join(parts).decode()

    attempt = only(captured(app).run().attempts)
    assert (attempt.output, attempt.usage.input_tokens) == (f"{rest.decode()}data: [DONE]\n\n", 7)
    assert only(vendor.requests).body["stream_options"] == {"include_usage": True}


def test_a_stream_that_the_app_stops_reading_is_still_paid_for(vendor):
    def slowly(request):
        reply = scripted_vendor.answer(request)
        reply.chunks.insert(1, lambda: time.sleep(0.05))
        return reply

    def app(question):
        url, body = vendor.url + "/chat/completions", chat(question, stream=True)
        with httpx2.stream("POST", url, json=body, verify=False) as response:
            return next(response.iter_lines())

    vendor.answer = slowly
    assert captured(app).run().spent_usd == 0.01


def test_embeddings_the_apps_own_events_and_ask_all_count(vendor):
    vectors = Reply({"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 3}})
    vendor.answer = lambda r: vectors if "embed" in r.path else scripted_vendor.answer(r)

    async def app(question, ask):
        found = post({"model": "vectors", "input": [question]}, "/embeddings").json()["data"]
        return Outcome(await ask(question, "openai/small"), events=[Event("retrieval", "", found)])

    suite = captured(app)
    suite.run()
    attempt = only(suite.run().attempts)
    assert (attempt.usage.input_tokens, len(vendor.requests)) == (103, 2)
    assert [each.kind for each in attempt.events] == ["retrieval", "request"]


def test_latency_is_that_of_the_calls_even_when_they_are_cached(vendor):
    vendor.answer = lambda request: time.sleep(0.3) or scripted_vendor.answer(request)

    async def app(question):
        await asyncio.gather(*(post_async(chat(f"{question} {n}")) for n in range(8)))
        return "Done."

    suite = captured(app)
    suite.run()
    # The calls overlap, so they do not add up to 2,400 ms.
    assert 300 <= only(suite.run().attempts).latency_ms < 2400


# Paying once


def test_an_edit_anywhere_shows_at_once_and_only_changed_calls_are_paid_for(vendor):
    style = {"0": "", "1": ""}
    suite = captured(lambda town, question: simple(question + style[town]) + style["0"], 2)
    suite.run(record="calls.jsonl")
    style["0"] = "!"
    missed, same = suite.run(replay="calls.jsonl").attempts
    assert "not in calls.jsonl: the prompt changed" in missed.error
    assert same.output == "Expect sun.!"
    assert (suite.run().spent_usd, len(vendor.requests)) == (0.01, 3)


def test_fields_that_cannot_change_an_answer_cost_no_new_call(vendor):
    extras = {"prompt_cache_key": "run-1"}
    suite = captured(lambda question: post(chat(question, stream=True, **extras)).text)
    assert "usage" not in only(suite.run().attempts).output
    extras |= {"prompt_cache_key": "run-2", "stream_options": {"include_usage": True}}
    assert ("usage" in only(suite.run().attempts).output, len(vendor.requests)) == (True, 1)


def test_a_repeated_request_and_another_trial_get_answers_of_their_own(vendor):
    suite = captured(lambda question: [post(chat(question)).json()["id"] for _ in "ab"], trials=2)
    live = [json.loads(each.output) for each in suite.run().attempts]
    assert len({*live[0], *live[1]}) == len(vendor.requests) == 4
    assert [json.loads(each.output) for each in suite.run().attempts] == live


APP = """
    import os, httpx2
    KEY = os.environ["OPENAI_API_KEY"]  # An SDK's client wants it this early too.
    URL = os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:9/v1") + "/chat/completions"

    def answer(question):
        body = {"model": "small", "messages": [{"role": "user", "content": question}]}
        reply = httpx2.post(URL, json=body, headers={"authorization": f"Bearer {KEY}"}, verify=False)
        return reply.json()["choices"][0]["message"]["content"]
"""


def test_only_a_live_run_needs_a_key(vendor):
    write("app.py", APP)
    suite = captured("app.py:answer")
    suite.run(record="calls.jsonl")
    forget_vendors()
    assert only(suite.run(replay="calls.jsonl", cache=False).attempts).output == "Expect sun."
    assert suite.dry_run().arms["app"].calls == 1
    assert only(suite.validate()).severity == "warning"
    assert "needs a key for a live run: app.py:2" in refusal(suite)
    assert "OPENAI_API_KEY" not in os.environ


def test_no_key_is_stored_even_if_the_vendor_quotes_it(vendor):
    vendor.script(failure(400, f"bad key {KEY}"), f"Your key is {KEY}")
    suite = captured(simple, 2)
    suite.run(concurrency=1, record="calls.jsonl", save=["results.json"])
    assert vendor.requests[0].headers["authorization"] == f"Bearer {KEY}"
    stored = [file.read_bytes() for file in Path().rglob("*") if file.is_file()]
    assert any(b"Your key is" in each for each in stored)
    assert not any(KEY.encode() in each for each in stored)


def test_a_secret_is_put_back_in_a_cached_reply_whatever_its_variable_is_called(vendor):
    os.environ["MY-SHOP_TOKEN"] = secret = "shop-0123456789"
    vendor.script(f"It is {secret}")
    suite = captured(simple, checks=[{"matches": r"shop-\d+", "not": True}])
    assert [only(suite.run().attempts).status for _ in range(2)] == ["fail", "fail"]
    assert len(vendor.requests) == 1


# Prices and limits


def test_a_model_is_priced_by_its_vendor_or_by_its_entry_in_the_suite(vendor):
    def app(question, model):
        return text_of(post(chat(question, model=model)))

    options = {"sweep": {"model": ["gpt-4o-mini", "tuned", "other"]}}
    models = {"mine": {"model": "openai/tuned", "price": PRICE}}
    run = captured(app, options=options, defaults=None, models=models).run()
    costs = [each.cost_usd for each in run.attempts]
    assert costs == [pytest.approx((100 * 0.15 + 10 * 0.6) / 1e6), 0.01, None]


def test_a_vendors_price_is_not_assumed_at_an_unknown_address(vendor):
    with StandIn() as elsewhere:
        elsewhere.answer = scripted_vendor.answer

        def app(question):
            url, body = elsewhere.url + "/chat/completions", chat(question, model="gpt-4o-mini")
            return text_of(httpx2.post(url, json=body, verify=False))

        suite = captured(app, defaults=None)
        refused = only(suite.run(max_cost_usd=1).attempts)
        assert ("cannot cover unpriced" in refused.error, elsewhere.requests) == (True, [])
        attempt = only(suite.run().attempts)
    assert (attempt.usage.input_tokens, attempt.cost_usd) == (100, None)


def test_the_budget_stops_an_app_that_swallows_errors(vendor):
    statuses = []

    def app(question):
        statuses.extend(post(chat(f"{question} {n}")).status_code for n in range(2))
        return "Fine."

    run = captured(app, 3).run(max_cost_usd=0.03)
    assert (statuses, len(run.attempts), run.spent_usd) == ([200, 200, 200, 402], 1, 0.03)
    assert run.status == "incomplete"


def test_a_race_can_choose_among_captured_arms(vendor):
    def app(question, is_right):
        return simple(question) if is_right else simple(f"{question} Guess.")[:3]

    options = {"sweep": {"is_right": [False, True]}}
    run = captured(app, 40, options, checks=[checks.contains("sun")]).race()
    assert run.verdict.best == "app[is_right=true]"
    assert run.spent_usd == pytest.approx(0.01 * len(vendor.requests))


def test_waiting_calls_do_not_deadlock_an_app_with_a_small_pool(vendor):
    with ThreadPoolExecutor(1) as pool:

        def app(question, n):
            return pool.submit(simple, f"{question} {n}").result()

        defaults = {"price": PRICE, "requests_per_minute": 6000}
        suite = captured(app, 3, {"sweep": {"n": [1, 2, 3]}, "timeout": 30}, defaults=defaults)
        run = suite.run(concurrency=2, max_cost_usd=1)
    assert [each.status for each in run.attempts] == ["pass"] * 9


def test_a_captured_arm_and_a_prompt_share_one_slot_and_a_budget(vendor):
    # The prompt's calls reserve the whole budget, so the app's must wait for them.
    models = [{"model": "openai/other", "max_tokens": 10_000}]
    suite = captured(simple, 3, {"timeout": 10}, models=models, prompts={"p": "{{ question }}"})
    run = suite.run(concurrency=1, max_cost_usd=1)
    assert [each.error or each.status for each in run.attempts] == ["pass"] * 6


def test_what_an_app_says_after_its_own_thread_met_the_budget_is_not_scored(vendor):
    def app(question):
        statuses = []
        for n in range(2):
            thread = threading.Thread(target=lambda n=n: statuses.append(post(chat(f"{question} {n}")).status_code))  # fmt: skip
            thread.start()
            thread.join()
        return str(statuses)

    suite = captured(app)
    stopped = suite.run(max_cost_usd=0.01)
    assert (len(stopped.attempts), stopped.spent_usd) == (0, 0.01)
    assert only(suite.run(resume=True, max_cost_usd=1).attempts).output == "[200, 200]"


def test_an_app_that_timed_out_cannot_go_on_spending(vendor):
    timed_out, statuses = threading.Event(), []

    def app(question):
        timed_out.wait(30)
        statuses.append(post(chat(question)).status_code)

    assert "timed out" in only(captured(app, options={"timeout": 0.05}).run().attempts).error
    timed_out.set()
    while not statuses:
        time.sleep(0.01)
    assert (statuses, vendor.requests) == ([402], [])


# Failures


def test_a_rate_limit_is_waited_out_before_the_app_sees_it(vendor):
    vendor.script(failure(429, headers={"retry-after-ms": "1"}), "Sun.")
    attempt = only(captured(simple).run().attempts)
    assert (attempt.output, attempt.retries) == ("Sun.", 1)


def test_an_outage_that_the_app_swallows_is_an_error_unless_it_recovers(vendor):
    def app(question, models):
        replies = [post(chat(question, model=model)) for model in models]
        assert (replies[0].status_code, replies[0].headers["x-should-retry"]) == (503, "false")
        return text_of(replies[-1]) if replies[-1].is_success else "Sorry, try later."

    vendor.answer = lambda r: failure(503, "busy") if r.body["model"] == "a" else "Sun."
    options = {"sweep": {"models": [["a"], ["a", "b"]]}}
    suite = captured(app, options=options, defaults={"retries": 0})
    for run in suite.run(record="calls.jsonl"), suite.run(replay="calls.jsonl"):
        gave_up, fell_back = run.attempts
        assert gave_up.error.startswith("its call to a: HTTP 503: busy")
        assert (only(gave_up.events).status, fell_back.output) == ("failed", "Sun.")


def test_a_call_beside_the_one_that_failed_is_no_recovery(vendor):
    has_failed = threading.Event()

    async def app(question):
        slow = asyncio.create_task(post_async(chat(question)))
        while not vendor.requests:
            await asyncio.sleep(0.01)
        await post_async(chat(question, model="down"))
        has_failed.set()
        return text_of(await slow)

    vendor.answer = lambda r: failure(503) if b"down" in r.raw else has_failed.wait(30) and "Sun."
    assert "HTTP 503" in only(captured(app, defaults={"retries": 0}).run().attempts).error


def test_a_rejected_request_is_the_apps_to_handle(vendor):
    vendor.script(failure(400, "too long", code="context_length_exceeded"))
    suite = captured(lambda question: post(chat(question)).json()["error"]["code"])
    assert only(suite.run().attempts).output == "context_length_exceeded"


def test_a_reply_of_another_shape_is_passed_on_once_and_not_kept(vendor):
    vendor.script(Reply({"said": "Sun."}))
    suite = captured(lambda question: post(chat(question)).json()["said"])
    attempts = [only(suite.run().attempts) for _ in range(2)]
    assert [(each.output, each.cost_usd) for each in attempts] == [("Sun.", None)] * 2
    assert len(vendor.requests) == 2


@pytest.mark.parametrize("reply", [RESET, Reply(chunks=[b'data: {"choices": []}\n\n'])])
def test_a_call_that_breaks_is_an_error_and_is_not_kept(vendor, reply):
    vendor.script(reply)
    suite = captured(lambda question: post(chat(question, stream=True)).text, defaults={"retries": 0})  # fmt: skip
    assert [only(suite.run().attempts).error_kind for _ in range(2)] == ["server"] * 2
    assert len(vendor.requests) == 2


@pytest.mark.slow
def test_a_stream_that_times_out_partway_is_not_joined_to_a_second_one(vendor):
    first = b'data: {"choices": [{"delta": {"content": "Sun"}}]}\n\n'
    vendor.script(Reply(chunks=[first, vendor.stopping.wait], headers=STREAM))
    suite = captured(lambda question: post(chat(question, stream=True)).text, defaults={"timeout": 1})  # fmt: skip
    assert "its stream timed out" in only(suite.run().attempts).error
    assert len(vendor.requests) == 1


# Event loops


def test_under_arun_an_app_stays_on_the_callers_loop(vendor, caplog):
    async def main():
        loop = asyncio.get_running_loop()

        async def app(question, blocks):
            assert asyncio.get_running_loop() is loop
            return simple(question) if blocks else text_of(await post_async(chat(question)))

        suite = captured(app, options={"sweep": {"blocks": [False, True]}})
        return await suite.arun(), await suite.arun(max_cost_usd=1)

    free, budgeted = asyncio.run(main())
    assert [(each.status, each.cost_usd) for each in free.attempts] == [("pass", 0.01), ("pass", None)]  # fmt: skip
    assert "cannot be captured under `arun`, so its cost is unknown" in caplog.text
    assert ([each.status for each in budgeted.attempts], len(vendor.requests)) == (["pass", "error"], 2)  # fmt: skip


def test_a_module_level_async_client_serves_several_runs(vendor):
    client = httpx2.AsyncClient(verify=False)

    async def app(question, closes=False):
        reply = await client.post(vendor.url + "/chat/completions", json=chat(question))
        if closes:
            await client.aclose()
        return text_of(reply)

    for closes in (False, True):
        suite = Suite(cases=towns(1), arms={"app": {"python": app, "with": {"closes": closes}}})
        assert only(suite.run().attempts).error is None


@pytest.mark.slow
def test_a_client_that_was_dropped_between_runs_is_not_collected_during_the_next(vendor):
    """There, the clean-up of openai's client could stop the reading of a new connection."""
    collected_on_loop = []

    class Client:
        def __del__(self):
            collected_on_loop.append(asyncio._get_running_loop() is not None)

    async def app(closes):
        if closes:
            gc.collect()
            await kept.aclose()
        else:
            await kept.post(vendor.url + "/chat/completions", json=chat("In town 1?"))
        return "Done."

    kept, dropped = httpx2.AsyncClient(verify=False), Client()
    dropped.cycle = dropped
    suite = Suite(
        cases=[{"id": "a", "closes": False}, {"id": "b", "closes": True}], arms={"a": app}
    )
    suite.run(ids=["a"])
    gc.collect()  # It is now old enough for the automatic collections to pass over.
    del dropped
    suite.run(ids=["b"])
    assert collected_on_loop == [False]


# Commands

PROGRAM = """
    import json, os, sys
    from urllib.request import Request, urlopen

    def send(url, body=None):
        return json.load(urlopen(Request(url, body and json.dumps(body).encode())))

    openai, anthropic = os.environ["OPENAI_BASE_URL"], os.environ["ANTHROPIC_BASE_URL"]
    body = {"model": "small", "messages": [{"role": "user", "content": sys.argv[1]}]}
    assert os.environ["OPENAI_API_KEY"]
    send(f"{openai}/chat/completions?version=1", {**body, "tools": [{"name": "forecast"}]})
    print(send(f"{anthropic}/v1/messages", body)["content"][0]["text"])
    if os.path.exists("look-around"):
        open("look-around", "w").write(json.dumps([openai, send(f"{openai}/models")]))
"""


def command_suite(cases, **keys):
    command = [sys.executable, "-S", str(write("app.py", PROGRAM)), "{{ question }}"]
    return Suite(cases=towns(cases), arms={"app": {"command": command, "capture": True}}, **keys)


def test_a_command_is_captured_and_replayed_with_no_key(vendor):
    suite = command_suite(2, checks=[checks.called_tool("forecast"), checks.equals("Expect sun.")])
    live = suite.run(record="calls.jsonl")
    assert {each.path for each in vendor.requests} == {"/v1/chat/completions?version=1", "/v1/messages"}  # fmt: skip
    vendor.answer = lambda request: failure(500)
    os.environ["OPENAI_API_KEY"] = ""  # This is what a fork's pull request gets for a secret.
    for run in live, suite.run(replay="calls.jsonl", cache=False):
        assert (input_tokens(run), run.arms["app"].pass_rate) == ([200, 202], 1)
    assert (len(vendor.requests), os.environ["OPENAI_API_KEY"]) == (4, "")


def test_the_relay_passes_other_requests_on_and_serves_only_attempts_under_way(vendor):
    vendor.answer = lambda r: scripted_vendor.answer(r) if r.raw else Reply({"data": []})
    write("look-around", "")

    def is_refused_afterwards(output):
        address, listed = json.loads(Path("look-around").read_text())
        assert (address.startswith("http://127.0.0.1:"), listed) == (True, {"data": []})
        for url in address, "/".join(address.split("/")[:3]) + "/guess/openai":
            with pytest.raises(HTTPError, match="403") as refused:
                urlopen(url + "/models")
            refused.value.close()
        return True

    attempt = only(command_suite(1, checks=[is_refused_afterwards]).run().attempts)
    assert (attempt.error, attempt.status, len(vendor.requests)) == (None, "pass", 3)


def test_capture_is_refused_where_it_cannot_work():
    write("bakeoff.yaml", "cases: [{q: a}]\narms: {a: {http: 'http://127.0.0.1:9', capture: true}}")
    assert "arms.a.capture: unknown key" in refusal(bakeoff.load())
