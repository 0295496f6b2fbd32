"""Unchanged apps on the real libraries, captured. `.ci/with-apps` installs what they need."""

import os
import threading
from pathlib import Path

import pytest

from bakeoff import Suite, checks

from support import scripted_vendor
from support.helpers import PROJECT
from support.manual import run_examples
from support.scripted_vendor import PRICE, forget_vendors, serve_as_vendors, towns

# The libraries' own warnings are not bakeoff's to fix.
pytestmark = [pytest.mark.apps, pytest.mark.filterwarnings("ignore")]

APPS = PROJECT / "tests" / "data" / "apps"
LIBRARIES = ["openai", "anthropic", "pydantic_ai", "langgraph", "openai_agents"]
AT_ONCE = 16


def weather_suite(library, stream, *, capture=True, **keys):
    arm = {"python": f"{APPS}/on_{library}.py:answer"}
    if library == "node":
        os.environ["NODE_PATH"] = os.environ["BAKEOFF_TEST_NODE_MODULES"]
        arm = {"command": ["node", str(APPS / "on_node.cjs"), "{{ question }}", "{{ stream }}"]}
    traced = [checks.called_tool("forecast", arguments={"town": "{{ town }}"})] if capture else []
    return Suite(
        cases=towns(AT_ONCE),
        arms={"app": {**arm, "capture": capture, "timeout": 90, "with": {"stream": stream}}},
        checks=[checks.equals("Expect rain in {{ town }}."), *traced],
        concurrency=AT_ONCE,
        **keys,
    )


def assert_each_has_its_own_calls(run):
    for town, attempt in enumerate(run.attempts):
        assert attempt.status == "pass", attempt.error or attempt.scores
        assert (attempt.usage.input_tokens, attempt.usage.output_tokens) == (2 * (100 + town), 20)
        calls = [(e.input, e.output) for e in attempt.events if e.kind == "tool_call"]
        assert calls == [({"town": str(town)}, f"rain in {town}")]
    assert len(run.attempts) == AT_ONCE


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("library", [*LIBRARIES, "node"])
def test_calls_are_attributed_priced_cached_and_replayed(server, caplog, library, stream):
    serve_as_vendors(server)
    all_in_flight = threading.Barrier(AT_ONCE, timeout=60)

    def answer_together(request):
        all_in_flight.wait()
        return scripted_vendor.answer(request)

    server.answer = answer_together
    suite = weather_suite(library, stream)
    live = suite.run(record="calls.jsonl")
    assert_each_has_its_own_calls(live)
    assert len(server.requests) == 2 * AT_ONCE
    arm, read = live.arms["app"], sum(2 * (100 + town) for town in range(AT_ONCE))
    assert (arm.input_tokens, arm.output_tokens) == (read, 10 * len(server.requests))
    rates = (1, 5) if library == "anthropic" else (0.15, 0.6)
    listed = (arm.input_tokens * rates[0] + arm.output_tokens * rates[1]) / 1e6
    assert live.spent_usd == pytest.approx(listed)

    again = suite.run()
    assert_each_has_its_own_calls(again)
    assert (again.spent_usd, again.arms["app"].cost_usd) == (0, arm.cost_usd)

    forget_vendors()
    assert_each_has_its_own_calls(suite.run(replay="calls.jsonl", cache=False))
    assert len(server.requests) == 2 * AT_ONCE
    assert "-test-0123" not in Path("calls.jsonl").read_text()
    assert not [each for each in caplog.records if each.name == "bakeoff"]


@pytest.mark.parametrize("library", [*LIBRARIES, "node"])
def test_a_budget_stops_the_app_and_resuming_completes_it(server, library):
    serve_as_vendors(server)
    suite = weather_suite(library, False, defaults={"price": PRICE})
    stopped = suite.run(max_cost_usd=0.05)
    assert (len(server.requests), stopped.spent_usd) == (5, pytest.approx(0.05))
    assert [each.status for each in stopped.attempts] == ["pass", "pass"]
    assert stopped.status == "incomplete"
    assert_each_has_its_own_calls(suite.run(resume=True, max_cost_usd=1))
    assert len(server.requests) == 2 * AT_ONCE


@pytest.mark.parametrize("library", ["anthropic", "langgraph", "openai_agents"])
def test_an_app_that_is_not_captured_can_be_run_again_in_one_process(server, library):
    serve_as_vendors(server)
    suite = weather_suite(library, False, capture=False)
    for _ in range(4):
        assert [each.error or each.status for each in suite.run().attempts] == ["pass"] * AT_ONCE


def test_the_manuals_page_runs(server):
    run_examples(PROJECT / "docs" / "apps.md", server)
