"""`run --batch`, against a stand-in for each vendor's batch API."""

import itertools
import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from bakeoff import Suite, SuiteError, UsageError
from bakeoff.batch import client
from bakeoff.providers.vendors import VENDORS, BatchLimits

from support.batch_vendor import BREAKS, EXPIRES, MODELS, Batch, BatchVendor, answer_by_rote
from support.helpers import cli, flat, only, running, wait_until, write
from support.stand_in import RESET, Reply, failure

APIS = ["openai-responses", "anthropic", "gemini"]
CLAUDE = MODELS["anthropic"]
JUDGE = {"judge": "Is even.", "model": CLAUDE}


@pytest.fixture
def vendor(server, monkeypatch):
    monkeypatch.setattr(client, "_FIRST_POLL_SECONDS", 0.005)
    monkeypatch.setattr(client, "_LISTING_SECONDS", 0.05)
    return BatchVendor(server).install()


def suite(model=CLAUDE, size=6, **keys):
    return Suite(
        cases=[{"id": f"c{n}", "n": n} for n in range(size)],
        **{
            "models": {"m": model},
            "prompts": {"p": "{{ n }}"},
            "checks": [{"matches": "[024]$"}],
            **keys,
        },
    )


def results(run):
    return [(a.arm, a.case, a.status, a.output, a.cost_usd, a.judge_cost_usd) for a in run.attempts]


def paid_once(vendor):
    vendor.end_all()
    return set(vendor.billed.values()) == {1}


@pytest.mark.parametrize("protocol", MODELS)
def test_a_batch_gives_the_live_results_at_half_the_price_and_fills_the_cache(vendor, protocol):
    judged = suite(MODELS[protocol], checks=[{**JUDGE, "model": MODELS[protocol]}])
    live, batched = judged.run(cache=False), judged.run(batch=True)
    assert results(batched) == results(live) and batched.arms["m@p"].pass_rate == 0.5
    assert (vendor.sizes, vendor.live_calls, batched.status) == ([6, 6], 12, "complete")
    assert set(vendor.billed.values()) == {2}, "the same requests went live and in the batch"
    assert batched.spent_usd == pytest.approx(live.spent_usd / 2) and live.spent_usd > 0
    assert {(each.latency_ms, each.cached) for each in batched.attempts} == {(None, False)}
    again = judged.run()
    assert (results(again), again.spent_usd, vendor.live_calls) == (results(live), 0, 12)


def test_later_turns_and_the_pairwise_judge_go_in_further_rounds(vendor):
    prompts = {name: {"turns": [name + "{{ n }}", name + "{{ n }}!"]} for name in "ab"}
    run = suite(size=2, prompts=prompts, pairwise={"judge": "Better.", "model": CLAUDE}).run(
        batch=True
    )
    assert (vendor.sizes, vendor.live_calls, run.status) == ([4, 4, 4], 0, "complete")
    assert [each.output for each in run.attempts] == [
        "echo a0!",
        "echo a1!",
        "echo b0!",
        "echo b1!",
    ]
    assert run.spent_usd == pytest.approx(12 * run.arms["m@a"].cost_usd / 4 / 2)


@pytest.mark.parametrize("cache", [True, False])
def test_an_arm_that_cannot_be_batched_runs_live_once_while_its_judge_waits(vendor, caplog, cache):
    counter = itertools.count()
    mixed = suite(
        {"model": "mistral/mistral-small-latest"},
        size=2,
        arms={"app": lambda: f"echo {next(counter) + 10}"},
        checks=[JUDGE],
    )
    assert mixed.run(batch=True, wait=False, cache=cache).status == "incomplete"
    assert "app runs live" in caplog.text and "mistral-small-latest runs live" in caplog.text
    run = mixed.run(resume=True)
    assert (run.status, next(counter), vendor.live_calls, vendor.sizes) == ("complete", 2, 2, [4])


def test_no_wait_leaves_the_batch_for_a_resumed_or_a_new_run_to_collect(vendor):
    vendor.seconds, waiting = 1000, suite()
    for options in ({"batch": True}, {"resume": True}, {"batch": True}):
        run = waiting.run(wait=False, **options)
        assert run.gate.exit_code == 3 and "--resume" in flat(run)
    vendor.seconds = 0
    run = waiting.run(resume=True, wait=False)
    assert (run.status, run.arms["m@p"].passed, vendor.sizes) == ("complete", 3, [6])


@pytest.mark.parametrize("protocol", APIS)
def test_a_batch_that_expires_or_partly_fails_keeps_what_came(vendor, protocol):
    vendor.model = lambda texts: {"1": EXPIRES, "2": BREAKS}.get(texts[-1]) or answer_by_rote(texts)
    run = suite(MODELS[protocol]).run(batch=True)
    assert "1 request unanswered" in flat(run) and "it broke" in run.arms["m@p"].last_error
    assert (run.gate.exit_code, run.arms["m@p"].attempts, run.arms["m@p"].errors) == (3, 5, 1)
    vendor.model = answer_by_rote
    run = suite(MODELS[protocol]).run(resume=True)
    assert (run.status, vendor.sizes) == ("complete", [6, 2])
    assert run.spent_usd == pytest.approx(run.arms["m@p"].cost_usd / 2)


@pytest.mark.parametrize("protocol", APIS)
def test_cancelling_keeps_what_was_answered_and_sends_no_more(vendor, protocol):
    vendor.seconds = 1000
    suite(MODELS[protocol]).run(batch=True, wait=False)
    run = suite(MODELS[protocol]).run(resume=True, cancel=True)
    assert (run.arms["m@p"].attempts, vendor.sizes) == (3, [6]) and "cancelled" in flat(run)
    assert suite(MODELS[protocol]).run().status == "complete" and paid_once(vendor)


@pytest.mark.parametrize("protocol", APIS)
@pytest.mark.parametrize("has_arrived", [True, False])
def test_a_batch_whose_id_never_comes_is_looked_for_before_it_is_sent_again(
    vendor, protocol, has_arrived
):
    def lose_the_reply(create):
        vendor.on_create = lambda create: create()
        if has_arrived:
            create()
        for n in range(3):  # other people's batches, of the same size and age
            others = {f"other{n}": {"messages": [f"other {n} {i}"]} for i in range(1)}
            vendor.batches[f"x{n}"] = Batch(f"x{n}", protocol, others)
        return RESET

    vendor.on_create = lose_the_reply
    run = suite(MODELS[protocol], size=1).run(batch=True)
    assert only(run.attempts).output == "echo 0" and len(vendor.batches) == 4 and paid_once(vendor)


def test_a_batch_that_is_refused_gives_errors_that_say_why_and_a_rate_limit_is_waited_out(vendor):
    vendor.on_create = lambda create: failure(400, "this key may not use batches")
    assert "may not use batches" in suite().run(batch=True).arms["m@p"].last_error
    refusals = [failure(429, headers={"retry-after": "0.01"})]
    vendor.on_create = lambda create: refusals.pop() if refusals else create()
    assert (suite().run(resume=True).status, vendor.sizes) == ("complete", [6])


def test_a_batch_that_fails_as_a_whole_says_why(vendor, server):
    failed = {"status": "failed", "errors": {"data": [{"message": "Enqueued token limit reached"}]}}
    server.answer = lambda request: Reply(failed) if request.method == "GET" else vendor(request)
    arm = suite(MODELS["openai-responses"]).run(batch=True).arms["m@p"]
    assert arm.errors == 6 and "Enqueued token limit" in arm.last_error


def test_a_batch_that_cannot_be_seen_is_kept_for_later(vendor):
    suite().run(batch=True, wait=False)
    os.environ["ANTHROPIC_API_KEY"] = "wrong"
    assert "could not be collected: HTTP 401" in flat(suite().run(resume=True))
    os.environ["ANTHROPIC_API_KEY"] = "K"
    assert (suite().run(resume=True).status, vendor.sizes) == ("complete", [6])


@pytest.mark.slow
def test_one_past_the_vendors_size_is_split(vendor, monkeypatch):
    monkeypatch.setitem(
        VENDORS, "anthropic", replace(VENDORS["anthropic"], batches=BatchLimits(4, 1))
    )
    assert suite().run(batch=True).status == "complete" and vendor.sizes == [4, 2]
    cases = [
        {"n": letter * size} for letter, size in zip("abcd", [400_000] * 3 + [10**6], strict=True)
    ]
    run = Suite(cases=cases, models=[CLAUDE], prompts={"p": "{{ n }}"}).run(batch=True)
    assert vendor.sizes[2:] == [2, 1] and "larger than a batch" in list(run.attempts)[3].error


def test_the_dry_run_and_the_budget_use_batch_prices(vendor):
    small = suite({**CLAUDE, "max_tokens": 10}, size=8)
    live, batched = small.dry_run(), small.dry_run(batch=True)
    assert (batched.cost_usd, batched.ceiling_usd) == pytest.approx(
        (live.cost_usd / 2, live.ceiling_usd / 2)
    )
    needed = small.run(cache=False).spent_usd / 2
    run = small.run(batch=True, max_cost_usd=needed / 2)
    assert (run.arms["m@p"].attempts, sum(vendor.sizes)) == (4, 4) and "--max-cost" in flat(run)
    run = small.run(resume=True, max_cost_usd=needed * 1.01)
    assert (run.status, run.spent_usd) == ("complete", pytest.approx(needed))


@pytest.mark.parametrize("max_tokens", [10, None])
def test_half_the_budget_finishes_about_half_of_the_judged_attempts(vendor, max_tokens):
    judged = suite(
        {**CLAUDE, "max_tokens": max_tokens}, size=10, checks=[{**JUDGE, "max_tokens": 10}]
    )
    budget = judged.run(cache=False).spent_usd / 4
    run = judged.run(batch=True, max_cost_usd=budget)
    assert 4 <= run.arms["m@p"].attempts <= 5 and run.spent_usd <= budget * 1.001


def test_runs_that_go_on_at_once_share_their_batches(vendor):
    vendor.seconds, judged = 0.1, suite(checks=[JUDGE])
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: judged.run(batch=True), range(3)))
    assert [run.arms["m@p"].passed for run in runs] == [3] * 3 and paid_once(vendor)


@pytest.mark.slow
def test_a_kill_before_the_id_arrives_and_ctrl_c_lose_nothing(vendor):
    write(
        "bakeoff.yaml",
        json.dumps(
            {"cases": [{"n": 1}, {"n": 2}], "models": [CLAUDE], "prompts": {"p": "{{ n }}"}}
        ),
    )
    has_arrived, is_killed = threading.Event(), threading.Event()

    def stall(create):
        reply = create()
        has_arrived.set()
        is_killed.wait(60)
        return reply

    vendor.seconds, vendor.on_create = 1000, stall
    with running("run", "--batch") as process:
        assert has_arrived.wait(60)
        process.kill()
    is_killed.set()
    with running("run", "--resume") as process:
        wait_until(lambda: vendor.server.requests[-1].path.endswith("/b0"))
        process.send_signal(signal.SIGINT)
        assert b"--resume --cancel" in process.communicate(timeout=60)[1]
    vendor.seconds = 0
    cli("run", "--resume")
    assert vendor.sizes == [2] and paid_once(vendor)


def test_with_no_cache_equal_requests_still_go_in_one_round(vendor):
    run = suite(prompts={"p": "2"}).run(batch=True, cache=False)
    assert (run.status, vendor.sizes) == ("complete", [6])


def test_an_arm_of_unknown_cost_beside_a_batched_judge_leaves_the_spend_unknown(vendor):
    run = suite(models=None, prompts=None, arms={"app": lambda n: f"echo {n}"}, checks=[JUDGE]).run(
        batch=True
    )
    assert (run.status, run.spent_usd) == ("complete", None)


def test_cancelling_makes_no_live_call(vendor):
    calls = []

    def app(n):
        calls.append(n)
        raise ConnectionError("down")

    mixed = suite(arms={"app": app})
    mixed.run(batch=True, wait=False)
    calls.clear()
    assert (mixed.run(resume=True, cancel=True).status, calls) == ("incomplete", [])


@pytest.mark.parametrize("how", ["resume", "batch"])
def test_a_live_run_warns_of_a_batch_that_is_out_and_its_bill_is_still_counted(vendor, caplog, how):
    vendor.seconds = 1000
    suite().run(batch=True, wait=False)
    suite(prompts={"p": "{{ n }}?"}).run()
    assert "still out" not in caplog.text
    live = suite().run()
    assert "has a batch still out" in caplog.text and "with --batch" in caplog.text
    vendor.end_all()
    collected = suite().run(**{how: True})
    assert (collected.status, vendor.sizes) == ("complete", [6])
    assert collected.spent_usd == pytest.approx(live.spent_usd / 2)
    caplog.clear()
    assert all(each.latency_ms for each in suite().run().attempts)
    assert "still out" not in caplog.text


def test_the_advice_for_a_changed_suite_collects_its_batch(vendor):
    suite().run(batch=True, wait=False)
    changed = suite(checks=[{"contains": "echo"}])
    with pytest.raises(UsageError, match="Use `run --batch` without --resume"):
        changed.run(resume=True)
    assert changed.run(batch=True).status == "complete" and paid_once(vendor)


@pytest.mark.parametrize(
    "keys",
    [
        {"checks": [{"max_latency_ms": 5000}]},
        {"gate": {"limits": {"latency_p95": {"max": 5000}}}},
        {"gate": {"limits": {"latency": {"max": 5000}}}},
        {"metric": "latency"},
    ],
)
def test_what_needs_a_latency_is_refused_before_anything_is_sent(vendor, keys):
    for start in (suite(**keys).dry_run, suite(**keys).run):
        with pytest.raises(SuiteError, match="an answer from a batch has none"):
            start(batch=True)
    assert (vendor.sizes, vendor.live_calls) == ([], 0)


def test_a_run_in_which_nothing_was_batched_is_timed_and_does_not_speak_of_batches(vendor):
    model = {"model": "mistral/mistral-small-latest"}
    run = suite(model, size=1, checks=[{"max_latency_ms": 60_000}]).run(batch=True)
    assert run.status == "complete" and run.spent_usd > 0 and "with batches" not in flat(run)
