import asyncio
import os
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from bakeoff import Outcome, Suite, Usage, checks, open_run

from support.helpers import cli, cli_json, flat, on_model, only, refusal, wait_until, write
from support.stand_in import HANG, Reply, completion, failure

A_CENT = {"price": {"input": 0, "output": 2000}}  # the stand-in's replies have 5 tokens
CASES = [{"id": n, "q": n} for n in range(100)]


def on_vendor(server, model, **keys):
    vendor = model.partition("/")[0].upper()
    os.environ |= {f"{vendor}_API_KEY": "not-a-real-key", f"{vendor}_BASE_URL": server.url}
    return Suite(
        **{
            "cases": [{}],
            "models": [model],
            "prompts": {"p": "hi"},
            "checks": [checks.min_length(0)],
            **keys,
        }
    )


def listed_price(model, vendor, **usage):
    import genai_prices

    return float(
        genai_prices.calc_price(genai_prices.Usage(**usage), model, provider_id=vendor).total_price
    )


def test_the_users_price_comes_first_then_the_replys_then_the_tables(server):
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 800},
    }
    server.script(completion("x", usage=usage), completion("x", usage={**usage, "cost": 0.5}))
    listed = only(on_vendor(server, "openai/gpt-6-luna").run(cache=False).attempts)
    assert (
        listed.cost_usd
        == listed_price(
            "gpt-6-luna", "openai", input_tokens=1000, cache_read_tokens=800, output_tokens=100
        )
        > 0
    )
    reported = only(on_vendor(server, "openai/gpt-6-luna").run().attempts)
    own = only(
        on_vendor(server, "openai/gpt-6-luna", defaults={"price": {"input": 1, "output": 10}})
        .run()
        .attempts
    )
    assert (reported.cost_usd, own.cost_usd, own.cached) == (0.5, 0.002, True)
    for each in (listed, reported, own):
        assert each.input_cost_usd + each.output_cost_usd == pytest.approx(each.cost_usd)


def test_the_model_that_answered_is_what_is_priced(server):
    reply = completion("x")
    reply.body["model"] = "gpt-6.2-sol"
    server.script(reply)
    cost = only(on_vendor(server, "openai/my-alias").run().attempts).cost_usd
    assert cost == listed_price("gpt-6.2-sol", "openai", input_tokens=10, output_tokens=5)


@pytest.mark.parametrize(
    ("model", "cost"),
    [("openai/brand-new", None), ("openrouter/openrouter/auto", None), ("ollama/x", 0)],
)
def test_unknown_stays_unknown_and_local_is_free(server, model, cost):
    server.script(completion("x", usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": -1}))
    assert only(on_vendor(server, model).run().attempts).cost_usd == cost


def test_checks_on_cost_and_latency(server):
    limits = [
        checks.max_cost_usd(0.01),
        checks.max_cost_usd(0.009),
        checks.max_latency_ms(60_000),
        checks.max_latency_ms(0),
    ]
    found = only(on_model(server, settings=A_CENT, checks=limits).run().attempts)
    assert [score.passed for score in found.scores] == [True, False, True, False]
    assert (
        "the cost is unknown"
        in only(on_model(server, checks=limits[:1]).run(cache=False).attempts).error
    )


@pytest.mark.slow
@pytest.mark.parametrize("max_tokens", [None, 5, 4000])
def test_a_cap_is_mostly_used_never_passed_and_even_and_the_run_resumes(server, max_tokens):
    suite = Suite(
        cases=CASES,
        providers={"lab": {"base_url": server.url}},
        models=[
            {"model": "lab/dear", **A_CENT},
            {"model": "lab/cheap", "price": {"input": 0, "output": 200}},
        ],
        prompts={"p": "{{ q }}"},
        defaults={"max_tokens": max_tokens},
        checks=[checks.min_length(0)],
        concurrency=32,
        max_cost_usd=0.5,
    )
    stopped = suite.run()
    dear, cheap = (arm.attempts for arm in stopped.arms.values())
    assert 0.49 <= stopped.spent_usd <= 0.5 and abs(dear - cheap) <= 1
    assert (stopped.status, stopped.gate.exit_code, len(server.requests)) == (
        "incomplete",
        3,
        dear + cheap,
    )
    assert "stopped at the budget of $0.50" in flat(stopped) and not any(
        arm.errors for arm in stopped.arms.values()
    )
    assert suite.run(resume=True).spent_usd <= 0.51
    finished = suite.run(resume=True, max_cost_usd=2)
    assert (finished.status, finished.spent_usd, len(server.requests)) == (
        "complete",
        pytest.approx(1.1),
        200,
    )


def test_a_cap_falls_evenly_even_when_one_vendor_is_slow(server):
    suite = Suite(
        cases=CASES,
        providers={"lab": {"base_url": server.url}},
        models=[{"model": "lab/slow", "requests_per_minute": 3000}, "lab/quick"],
        prompts={"p": "{{ q }}"},
        defaults={"max_tokens": 5, **A_CENT},
        concurrency=8,
    )
    assert [arm.attempts for arm in suite.run(max_cost_usd=0.6).arms.values()] == [30, 30]


@pytest.mark.parametrize("cases", [16, 60])
def test_half_the_budget_finishes_half_the_attempts_judges_included(server, cases):
    server.answer = lambda request: f'{{"reason": "{len(server.requests)}", "score": 5}}'
    judge = {"judge": "Is it right?", "model": {"model": "lab/judge", **A_CENT}}
    suite = on_model(server, CASES[:cases], settings=A_CENT, checks=[judge])
    run = suite.run(max_cost_usd=cases * 0.01)
    assert (run.arms["m@p"].passed, run.spent_usd) == (cases / 2, pytest.approx(cases * 0.01))


def test_calls_from_one_attempt_wait_until_a_reply_has_shown_their_cost(server):
    async def fan_out(ask):
        await asyncio.gather(*(ask(str(n), "m") for n in range(10)), return_exceptions=True)

    run = Suite(
        cases=[{}],
        providers={"lab": {"base_url": server.url}},
        models={"m": {"model": "lab/small", **A_CENT}},
        arms={"app": fan_out},
    ).run(max_cost_usd=0.03)
    # The attempt never finished, but what it paid for is counted.
    assert (len(server.requests), len(run.attempts), run.spent_usd) == (3, 0, pytest.approx(0.03))


def test_a_judge_beside_an_arm_of_unknown_cost_is_counted_when_the_run_resumes(server):
    server.script('{"reason": "Fine.", "score": 5}')
    suite = Suite(
        cases=CASES[:10],
        providers={"lab": {"base_url": server.url}},
        arms={"app": lambda q: q},
        checks=[{"judge": "Is it right?", "model": {"model": "lab/judge", **A_CENT}}],
        max_cost_usd=0.03,
    )
    suite.run(), suite.run(resume=True)
    assert len(server.requests) == 3


def test_an_answer_that_was_paid_for_is_counted_when_its_judge_is_interrupted(server):
    judge = {"judge": "Is it right?", "model": "lab/judge"}
    suite = on_model(server, settings=A_CENT, checks=[judge])
    server.script("answer", HANG)

    async def interrupt():
        run = asyncio.create_task(suite.arun())
        await asyncio.to_thread(wait_until, lambda: len(server.requests) == 2)
        run.cancel()
        await asyncio.wait([run])

    asyncio.run(interrupt())
    assert open_run().spent_usd == pytest.approx(0.01)


def test_a_reply_of_unknown_cost_is_charged_the_most_that_it_could_be(server):
    server.script(completion("x", usage=None))
    suite = on_model(server, CASES[:20], settings={**A_CENT, "max_tokens": 5})
    assert suite.run(max_cost_usd=0.05).status == "incomplete"
    assert len(server.requests) == 5


def test_cached_answers_need_no_budget(server):
    suite = on_model(server, CASES[:5], settings=A_CENT)
    suite.run()
    assert suite.run(max_cost_usd=0).status == "complete"


def test_a_cap_that_cannot_cover_a_model_says_so_first(server, caplog):
    assert "cannot cover unpriced lab/small" in refusal(on_model(server, max_cost_usd=1))
    assert not server.requests
    server.script(completion("x", usage=None))
    assert on_model(server, settings=A_CENT, max_cost_usd=1).run().arms["m@p"].passed == 1
    assert "cannot cover such calls" in caplog.text


def test_a_cap_holds_on_cost_that_only_replies_and_functions_report(server):
    server.script(completion("x", usage={"cost": 0.01}))
    routed = on_vendor(server, "openrouter/brand/new", cases=CASES, prompts={"p": "{{ q }}"})
    own = Suite(cases=CASES, arms={"a": lambda q: Outcome("x", cost_usd=0.01)})
    assert [suite.run(max_cost_usd=0.2).spent_usd for suite in (routed, own)] == [0.2, 0.2]


def test_a_dry_run_needs_no_key_calls_nothing_and_exits_1_over_the_budget(server):
    os.environ |= {"OPENAI_BASE_URL": server.url, "GROQ_BASE_URL": server.url}
    write("cases.csv", "q\n" + "".join(f"question {n}\n" for n in range(50)))
    write(
        "bakeoff.yaml",
        "cases: cases.csv\nmodels: [{model: openai/gpt-6.2-sol, max_tokens: 1000}, groq/new]\nprompts: {p: '{{ q }}'}\ntrials: 2",
    )
    document = cli_json("run", "--dry-run")
    priced, unpriced = document["arms"]
    assert (priced["calls"], document["unpriced"], unpriced["cost_usd"]) == (
        100,
        ["groq/new"],
        None,
    )
    assert 0 < priced["cost_usd"] < priced["ceiling_usd"]
    assert "over the budget" in cli("run", "--dry-run", "--max-cost", "0.01", code=1).stdout
    assert not server.requests and not Path(".bakeoff").exists()


def test_a_dry_run_leaves_out_what_is_cached_and_learns_from_it(server):
    suite = on_model(server, CASES, settings={"max_tokens": 50, **A_CENT})
    suite.run(limit=10)
    estimate = suite.dry_run().arms["m@p"]
    assert (estimate.calls, estimate.cached) == (90, 10)
    assert (estimate.cost_usd, estimate.ceiling_usd) == pytest.approx((0.9, 9))
    assert suite.run().spent_usd == pytest.approx(estimate.cost_usd)


def test_a_provider_of_your_own_gets_cache_retries_and_cost():
    class Mine:
        calls = 0

        async def complete(self, request):
            self.calls += 1
            if self.calls == 1:
                raise ConnectionError("blip")
            return Outcome(
                f"{request.model} {request.settings.effort} {request.messages[0].content}",
                Usage(1, 5),
            )

    mine = Mine()
    suite = Suite(
        cases=[{}],
        providers={"mine": mine},
        models=[{"model": "mine/x", "effort": 3, **A_CENT}],
        prompts={"p": "hi"},
    )
    first, second = (only(suite.run().attempts) for _ in range(2))
    assert (first.output, first.retries, first.cost_usd, second.cached, mine.calls) == (
        "x 3 hi",
        1,
        0.01,
        True,
        2,
    )


def test_a_provider_can_be_named_in_a_file_and_its_bugs_are_not_retried():
    write(
        "mine.py",
        "class Mine:\n    def complete(self, request):\n        return {'a': 'yes'}[request.messages[0].content]\n",
    )
    write(
        "bakeoff.yaml",
        "cases: [{id: a}, {id: b}]\nproviders: {mine: {python: 'mine.py:Mine'}}\nmodels: [mine/x]\nprompts: {p: '{{ id }}'}",
    )
    arm = only(cli_json("run", code=3)["arms"])
    assert (arm["passed"], arm["retries"]) == (1, 0) and "KeyError" in arm["last_error"]


def two_models(server, **keys):
    return Suite(
        cases=CASES,
        providers={"lab": {"base_url": server.url}},
        models=["lab/a", "lab/b"],
        prompts={"p": "{{ q }}"},
        **keys,
    )


@pytest.mark.slow
def test_concurrency_settles_at_what_the_server_admits(server):
    seats, refused = threading.Semaphore(4), []

    def answer(request):
        if not seats.acquire(blocking=False):
            refused.append(request)
            return failure(429, headers={"retry-after-ms": "100"})
        threading.Event().wait(0.02)
        seats.release()
        return "ok"

    server.answer = answer
    assert on_model(server, CASES, concurrency=32).run().arms["m@p"].passed == 100
    assert 0 < len(refused) < 100


@pytest.mark.slow
def test_one_throttled_model_does_not_hold_up_the_other(server):
    served = Counter()

    def answer(request):
        if request.body["model"] == "a" and served["b"] < 100:
            return failure(429, headers={"retry-after": "1"})
        served[request.body["model"]] += 1
        return "ok"

    server.answer = answer
    assert [arm.passed for arm in two_models(server, concurrency=4).run().arms.values()] == [
        100,
        100,
    ]


@pytest.mark.slow
def test_requests_are_spaced_and_the_wait_is_not_latency(server):
    times = []
    server.answer = lambda request: times.append(time.monotonic()) or "ok"
    run = on_model(server, CASES[:6], settings={"requests_per_minute": 300}).run()
    assert times[-1] - times[0] > 0.7
    assert (
        sum(attempt.latency_ms for attempt in run.attempts) < 2500
    )  # with the waits it would be 3,000


def test_a_spent_quota_stops_the_provider_and_an_unknown_model_only_itself(server, caplog):
    server.script(failure(429, code="insufficient_quota"))
    two_models(server, concurrency=2).run()
    assert len(server.requests) <= 5 and caplog.text.count("no more calls") == 1
    server.answer = lambda request: failure(404) if request.body["model"] == "a" else "ok"
    assert [arm.errors for arm in two_models(server, concurrency=2).run().arms.values()] == [100, 0]


CATALOGUE = {
    "data": [
        {
            "id": "acme/big",
            "context_length": 200_000,
            "pricing": {"prompt": "0.000002", "completion": "0.00001"},
        },
        {"id": "acme/gift", "context_length": 8000, "pricing": {"prompt": "0", "completion": "0"}},
        {
            "id": "acme/auto",
            "context_length": None,
            "pricing": {"prompt": "-1", "completion": "-1"},
        },
    ]
}


@pytest.mark.slow
def test_models_lists_filters_and_keeps_the_live_catalogue_for_a_day(server):
    def ids(*flags):
        return [each["id"] for each in cli_json("models", "--provider", "acme", *flags)["models"]]

    os.environ["OPENROUTER_BASE_URL"] = server.url
    server.script(Reply(CATALOGUE))
    assert "acme/auto unknown unknown unknown openrouter/acme/big $2.00 $10.00 200k" in flat(
        cli("models", "acme/").stdout
    )
    assert (ids("--free"), ids("--min-context", "100k")) == (
        ["openrouter/acme/gift"],
        ["openrouter/acme/big"],
    )
    assert only(server.requests).path == "/v1/models"
    ids("--no-cache")
    os.utime(only(Path(".bakeoff").glob("models-*")), (0, 0))
    server.script(Reply("", 503))
    done = cli("models", "gpt-6-luna")
    assert len(server.requests) == 3 and "bundled table" in done.stderr
    assert {"openai/gpt-6-luna", "openrouter/openai/gpt-6-luna"} <= set(done.stdout.split())


def test_a_cap_holds_when_a_model_of_unknown_price_starts_with_a_short_reply(server):
    def reply(tokens):
        usage = {"prompt_tokens": 10, "completion_tokens": tokens, "cost": tokens / 50_000}
        return completion("x", usage=usage)

    server.script(reply(5), reply(1000))
    keys = {"cases": CASES, "prompts": {"p": "{{ q }}"}, "defaults": {"max_tokens": 1000}}
    run = on_vendor(server, "openrouter/brand/new", **keys).run(max_cost_usd=0.05)
    assert 0.04 <= run.spent_usd <= 0.07


def test_a_failure_that_reports_its_usage_is_paid_for_and_retried_only_within_the_cap(server):
    server.script(completion("half", finish="error"))
    run = on_model(server, CASES, settings={"max_tokens": 5, **A_CENT}).run(max_cost_usd=0.02)
    assert (len(server.requests), run.spent_usd) == (2, pytest.approx(0.02))
    assert "the reply holds an error" in only(run.attempts).error


def test_a_dry_run_of_a_resumed_run_counts_what_it_has_spent(server):
    suite = on_model(server, CASES[:20], settings=A_CENT, concurrency=1)
    suite.run(max_cost_usd=0.1)
    over = [suite.dry_run(resume=True, max_cost_usd=cap).is_over_budget for cap in (0.12, 0.21)]
    assert over == [True, False]


def test_a_tool_loop_has_no_ceiling(server):
    def ceiling(**tool):
        settings = {"max_tokens": 5, "tools": [{"name": "look", **tool}], **A_CENT}
        return on_model(server, settings=settings).dry_run().ceiling_usd

    assert (ceiling(), ceiling(result="found")) == (pytest.approx(0.01), None)


def test_a_provider_of_your_own_may_raise_its_sdks_errors():
    class EmptyAccountError(Exception):
        status_code, headers = 429, {"Retry-After": "5"}

    class Mine:
        def complete(self, request):
            raise EmptyAccountError("insufficient_quota")

    suite = Suite(cases=[{}], providers={"mine": Mine()}, models=["mine/x"], prompts={"p": "hi"})
    attempt = only(suite.run().attempts)
    assert (attempt.error_kind, attempt.retries) == ("quota", 0)


@pytest.mark.parametrize("role", ["arm", "check"])
def test_a_function_that_has_timed_out_can_ask_no_more(server, role):
    has_timed_out, has_asked = threading.Event(), threading.Event()

    def late(ask, output=""):
        has_timed_out.wait(60)
        try:
            return ask("Oslo", "lab/small")
        finally:
            has_asked.set()

    def waits():
        # The other arm keeps the run going, so that a call could still be made.
        time.sleep(0.3)
        has_timed_out.set()
        return str(has_asked.wait(60))

    slow = {"python": late, "timeout": 0.05}
    run = Suite(
        cases=[{"arms": ["a"], "checks": [slow] if role == "check" else []}, {"arms": ["b"]}],
        providers={"lab": {"base_url": server.url}},
        arms={"a": {**slow, "retries": 0} if role == "arm" else lambda: "", "b": waits},
    ).run()
    assert [each.output if each.arm == "b" else each.status for each in run.attempts] == [
        "error",
        "True",
    ]
    assert server.requests == []
