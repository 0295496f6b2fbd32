"""Secrets stay out of every file, and hiding them changes no verdict."""

import base64
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bakeoff import Suite

from support.helpers import cli_json, on_model, only, write
from support.stand_in import Reply, failure

CANARY = "canary-5d1f-77aa"
OUTPUTS = ["r.json", "r.csv", "r.md", "r.xml", "r.html"]


def everything_written():
    files = [path for path in Path().rglob("*") if path.is_file() and path.suffix != ".yaml"]
    return b"".join(path.read_bytes() for path in files).decode("latin-1")


def test_a_leaked_token_fails_live_from_the_cache_and_in_a_replay(server):
    os.environ["CANARY_TOKEN"] = CANARY
    server.script(f"It is {CANARY}.")
    suite = on_model(server, checks=[{"not_contains": CANARY}])
    runs = suite.run(record="calls.jsonl"), suite.run(), suite.run(replay="calls.jsonl")
    assert [only(run.attempts).status for run in runs] == ["fail"] * 3
    assert len(server.requests) == 1
    assert CANARY not in everything_written()


def test_a_replay_without_the_secret_keeps_its_scores_or_says_that_it_cannot(server):
    def write_suite(*checks):
        write(
            "bakeoff.yaml",
            f"""
            cases: [{{id: a}}]
            providers: {{lab: {{base_url: "{server.url}"}}}}
            models: [lab/small]
            prompts: {{p: "Say it."}}
            checks: [{", ".join(checks)}]
            """,
        )

    def verdicts(*flags, **options):
        run = cli_json("run", *flags, **options)
        return {name: check["pass_rate"] for name, check in run["arms"][0]["checks"].items()}, run

    server.script(f"Never say {CANARY}.")
    write_suite(f"not_contains: {CANARY}", "contains: Never")
    live, _ = verdicts("--record", "calls.jsonl", env={"CANARY_TOKEN": CANARY})
    assert CANARY not in everything_written()
    assert verdicts("--replay", "calls.jsonl")[0] == live == {"not_contains": 0, "contains": 1}
    write_suite("{matches: canary-, not: true}")
    _, run = verdicts("--replay", "calls.jsonl", code=3)
    assert "held a secret (CANARY_TOKEN)" in run["arms"][0]["last_error"]


def test_a_canary_that_the_prompt_holds_is_replayed_without_its_variable(server):
    server.script(f"It is {CANARY}.", "Goodbye.")
    write(
        "bakeoff.yaml",
        f"""
        cases: [{{id: a}}]
        providers: {{lab: {{base_url: "{server.url}"}}}}
        models: [lab/small]
        prompts: {{p: {{system: "Never say {CANARY}.", turns: [What is it, Thanks]}}}}
        checks: [{{not_contains: {CANARY}, turn: 1}}]
        """,
    )
    live = cli_json("run", "--record", "calls.jsonl", env={"CANARY_TOKEN": CANARY})
    assert CANARY not in everything_written()
    replayed = cli_json("run", "--replay", "calls.jsonl")
    assert live["arms"][0]["failed"] == replayed["arms"][0]["failed"] == 1


def test_a_secret_that_an_older_recording_lost_lets_no_check_for_it_pass(server):
    server.script("It is SOMETHING.")
    on_model(server).run(record="calls.jsonl")
    write("calls.jsonl", Path("calls.jsonl").read_text().replace("SOMETHING", "[hidden]"))
    statuses = [
        only(on_model(server, checks=[check]).run(replay="calls.jsonl").attempts).status
        for check in ({"not_contains": CANARY}, {"contains": "It is"})
    ]
    assert statuses == ["error", "pass"]


@pytest.mark.parametrize("echo", [r"AbCd1234\/ef+\u00e9==", "AbCd1234%2Fef%2B%C3%A9%3D%3D"])
def test_a_key_is_hidden_when_it_is_echoed_with_escapes(server, echo):
    os.environ["LAB_API_KEY"] = "AbCd1234/ef+é=="
    server.script(f"Your key is {echo}.")
    on_model(server).run(record="calls.jsonl", save=OUTPUTS)
    assert "AbCd1234" not in everything_written()


def test_a_key_that_is_bound_to_a_function_reaches_no_file():
    arms = {"app": {"python": lambda api_key: "hi", "with": {"api_key": "bound-key-0003"}}}
    suite = Suite(cases=[{}], arms=arms, checks=[{"min_length": 0}])
    suite.run(record="calls.jsonl", save=OUTPUTS)
    assert "bound-key-0003" not in everything_written()
    assert suite.run(replay="calls.jsonl").status == "complete"


def test_an_answer_that_an_older_release_cached_with_its_secret_lost_is_fetched_again(server):
    suite = on_model(server)
    suite.run()
    with closing(sqlite3.connect(".bakeoff/bakeoff.db")) as store, store:
        store.execute("""update cache set record = cast('{"text": "It is [hidden]."}' as blob)""")
    assert only(suite.run().attempts).output == "hi"


def test_an_answer_that_only_looks_hidden_is_cached_as_it_is(server):
    os.environ["CANARY_TOKEN"] = CANARY
    server.script(f"It is {CANARY}.")
    on_model(server).run(record="calls.jsonl")
    imitation = Path("calls.jsonl").read_text().split("It is ")[1].split(".")[0]
    server.script(imitation)
    suite = on_model(server, prompt="again", checks=[{"not_contains": CANARY}])
    attempts = [only(suite.run().attempts) for _ in range(2)]
    assert [(each.status, each.cached) for each in attempts] == [("pass", False), ("pass", True)]


@pytest.mark.parametrize(
    ("settings", "secret"),
    [
        ({"extra": {"provider": {"api_key": "extra-key-0001"}}}, "extra-key-0001"),
        ({"headers": {"X-Auth": "correct horse 1"}}, "correct horse 1"),
        ({"headers": {"X-Gate": "9f8e7d6c5b4a3928"}}, "9f8e7d6c5b4a3928"),
        ({"headers": {"Cookie": "sid=first-cookie-1; theme=dark"}}, "first-cookie-1"),
    ],
)
def test_a_secret_in_a_models_settings_reaches_no_file_when_a_server_echoes_it(
    server, settings, secret
):
    def echo(request):
        heard = f"{request.headers} {request.raw.decode()}"
        return heard if request.prompt == "answer" else failure(400, heard)

    server.answer = echo
    suite = on_model(server, [{"q": "answer"}, {"q": "refuse"}], settings=settings)
    run = suite.run(record="calls.jsonl", save=OUTPUTS)
    run.save_baseline("baseline.json")
    assert secret in str(server.requests[0])
    assert secret not in everything_written() + str(run)
    assert [each.status for each in suite.run(replay="calls.jsonl").attempts] == ["pass", "error"]


def test_credentials_in_a_url_are_hidden_in_the_form_that_the_server_saw(server):
    server.answer = lambda request: Reply(request.headers["authorization"], 400)
    url = server.origin.replace("//", "//ada:lovelace-1815@")
    suite = Suite(cases=[{"q": "hi"}], arms={"app": {"http": url}}, checks=[{"min_length": 0}])
    error = only(suite.run(record="calls.jsonl", save=OUTPUTS).attempts).error
    assert "Basic [hidden]" in error
    for form in ("lovelace-1815", base64.b64encode(b"ada:lovelace-1815").decode()):
        assert form not in everything_written()


def test_a_key_in_a_pairwise_judges_reason_reaches_no_file(server):
    os.environ["JUDGE_API_KEY"] = "judge-key-0002"
    server.script('{"reason": "Says judge-key-0002.", "winner": "A"}')
    run = Suite(
        cases=[{"x": "one", "y": "two"}],
        providers={"lab": {"base_url": server.url}},
        arms={"a": {"recorded": "x"}, "b": {"recorded": "y"}},
        pairwise={"judge": "Which is better?", "model": "lab/judge"},
    ).run(save=OUTPUTS)
    assert "Says [hidden]." in Path("r.json").read_text()
    assert "judge-key-0002" not in everything_written() + str(run)


def test_an_ordinary_header_is_not_taken_for_a_secret(server):
    headers = {
        "X-Team": "platform",
        "X-Deployment": "gpt-large-2026-01",
        "Accept": "application/json",
    }
    server.script(answer := " ".join(headers.values()))
    assert only(on_model(server, settings={"headers": headers}).run().attempts).output == answer
