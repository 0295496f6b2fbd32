import asyncio
import os
import sys
import threading
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from bakeoff import Event, Outcome, Suite, Usage

from support.helpers import only, refusal, wait_until, write
from support.stand_in import Reply, failure

NASTY = '"; $(touch hacked) & a/b?c=d#e {{ 7*7 }}'


def attempt(target, value="hi", **options):
    suite = Suite(cases=[{"q": value}], arms={"a": target}, checks=[{"min_length": 0}])
    return only(suite.run(**options).attempts)


def python_command(code, *arguments):
    return [sys.executable, "-c", code, *arguments]


def test_a_function_may_report_usage_cost_and_events():
    async def answer(q):
        return Outcome(q, Usage(3, 4), cost_usd=0.01, events=[Event("tool_call", "look", {"q": q})])

    result = attempt(answer)
    assert (result.output, result.usage.output_tokens, result.cost_usd) == ("hi", 4, 0.01)
    assert only(result.events).input == {"q": "hi"}


def test_a_function_that_returns_data_is_checked_as_json():
    assert (
        attempt(lambda q: {"city": "Zürich", "ok": True}).output == '{"city": "Zürich", "ok": true}'
    )


async def cancels_itself(q):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (lambda q: 1 / 0, "ZeroDivisionError: division by zero (test_targets.py:"),
        (lambda q: sys.exit(2), "SystemExit"),
        (lambda q: next(iter([])), "StopIteration"),
        (cancels_itself, "CancelledError"),
        (lambda q: None, "returned None"),
        (lambda q: (word for word in q), "unusable"),
        (lambda q: Outcome(q, cost_usd=-1), "unusable"),
        (lambda q: "x" * 33 * 2**20, "over the limit of 32 MB"),
        (
            {"python": lambda q: threading.Event().wait(5), "timeout": 0.05},
            "timed out after 0.05 s",
        ),
        (
            {"command": python_command("import sys; sys.exit('out of cheese')")},
            "exited with 1: out of cheese",
        ),
        ({"command": python_command("while True: print('x' * 9999)")}, "over the limit of 32 MB"),
    ],
)
def test_a_broken_target_is_an_error_and_not_a_failure(target, message):
    result = attempt(target)
    assert (result.status, result.error_source) == ("error", "target")
    assert message in result.error


def test_a_stored_error_holds_no_absolute_path():
    here = Path.cwd()
    assert "'gone.txt'" in attempt(lambda q: (here / "gone.txt").read_text()).error
    assert str(here.parent) not in attempt(lambda q: (here.parent / "gone.txt").read_text()).error


def test_slow_synchronous_functions_do_not_stall_each_other():
    everyone = threading.Barrier(48, timeout=30)

    def meet(n):
        everyone.wait()
        return "met"

    suite = Suite(cases=[{"n": n} for n in range(48)], arms={"a": meet}, checks=[{"equals": "met"}])
    assert suite.run(concurrency=48).arms["a"].passed == 48


def test_a_function_cannot_change_what_the_next_one_sees():
    def greedy(items):
        items.append("more")
        return items

    run = Suite(
        cases=[{"items": []}], arms={"a": greedy}, checks=[{"json_equals": ["more"]}], trials=3
    ).run()
    assert run.arms["a"].passed == 3


def test_own_code_is_cached_only_on_request_and_until_its_file_changes():
    write("app.py", "def answer(q):\n    return 'one'\n")
    plain, cached = {"python": "app.py:answer"}, {"python": "app.py:answer", "cache": True}
    assert [attempt(each).cached for each in (plain, plain, cached, cached)] == [
        False,
        False,
        False,
        True,
    ]
    write("app.py", "def answer(q):\n    return 'two'\n")
    assert attempt(cached).output == "two"


def test_a_command_gets_values_as_arguments_and_input_with_no_shell():
    echo = python_command("import sys; print(sys.argv[1] + '|' + sys.stdin.read())", "{{ q }}")
    assert attempt({"command": echo, "stdin": "{{ q }}"}, NASTY).output == f"{NASTY}|{NASTY}"
    assert not Path("hacked").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_command_that_times_out_leaves_no_process_behind():
    write("slow.sh", "#!/bin/sh\nsleep 300 &\necho $! > child\nwait\n").chmod(0o755)
    assert "timed out" in attempt({"command": ["./slow.sh"], "timeout": 1}).error
    status = Path(f"/proc/{Path('child').read_text().strip()}/status")
    wait_until(lambda: not status.exists() or "zombie" in status.read_text())


def test_an_http_target_keeps_values_as_data(server):
    server.answer = lambda request: Reply({"data": {"answer": request.body["q"]}})
    os.environ["APP_TOKEN"] = "app-token-123"
    http = {
        "url": server.origin + "/ask?q={{ q }}",
        "headers": {"Authorization": "Bearer ${APP_TOKEN}"},
        "json": {"q": "{{ q }}", "n": 1},
        "field": "data.answer",
    }
    assert attempt({"http": http}, NASTY).output == NASTY
    request = only(server.requests)
    assert (request.method, request.body) == ("POST", {"q": NASTY, "n": 1})
    assert parse_qs(urlsplit(request.path).query) == {"q": [NASTY]}
    assert request.headers["authorization"] == "Bearer app-token-123"


def test_a_value_cannot_add_a_header(server):
    http = {"url": server.origin, "headers": {"X-Query": "{{ q }}"}}
    assert "line break" in refusal(Suite(cases=[{"q": "a\r\nEvil: 1"}], arms={"a": {"http": http}}))


def test_an_http_target_is_retried_and_says_when_its_field_is_absent(server):
    server.script(failure(503), Reply("plain text"))
    result = attempt({"http": server.origin})
    assert (result.output, result.retries, server.requests[0].method) == ("plain text", 1, "GET")
    assert (
        "no field `answer`: plain text"
        in attempt({"http": {"url": server.origin, "field": "answer"}}).error
    )


def test_a_recorded_arm_reads_a_column_or_a_path():
    cases = [{"gpt-4.1": "a", "old": {"text": "b"}, "none": None}]
    arms = {name: {"recorded": name} for name in ("gpt-4.1", "old.text", "none")}
    run = Suite(cases=cases, arms=arms, checks=[{"min_length": 1}]).run()
    assert [(a.output, a.status) for a in run.attempts] == [
        ("a", "pass"),
        ("b", "pass"),
        (None, "error"),
    ]
    assert (run.spent_usd, run.arms["gpt-4.1"].cost_usd) == (0, None)


def test_two_spellings_of_a_number_are_two_questions():
    def echo(v: str):
        return v

    suite = Suite(
        cases=write("a.yaml", "- v: 007\n- v: 7"), arms={"a": {"python": echo, "cache": True}}
    )
    assert [each.output for each in suite.run().attempts] == ["007", "7"]


def test_an_arm_s_calls_start_in_suite_order():
    started = []

    async def app(n: int):
        started.append(n)
        return "ok"

    Suite(cases=[{"n": n} for n in range(40)], arms={"app": app}, concurrency=8).run()
    assert started == list(range(40))
