import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from bakeoff import UsageError, open_run

from support.helpers import cli, cli_json, on_model, running, wait_until, write
from support.stand_in import HANG, completion, failure

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


def write_suite(server, cases=100):
    write("cases.csv", "id,q\n" + "".join(f"{n},{n}\n" for n in range(cases)))
    write(
        "bakeoff.yaml",
        f"""
        cases: cases.csv
        providers: {{lab: {{base_url: "{server.url}"}}}}
        models: [{{model: lab/x, price: {{input: 100, output: 0}}}}]
        prompts: {{p: "{{{{ q }}}}"}}
        checks: [{{equals: "{{{{ q }}}}"}}]
        """,
    )


def stored_attempts():
    try:
        return len(open_run().attempts)
    except UsageError:
        return 0


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_stopped_twice_resumes_to_the_right_totals_and_pays_for_nothing_again(server, how):
    write_suite(server, cases=120)
    for answered, flags in ((40, ["--no-cache", "--limit", "100"]), (70, ["--resume"])):
        server.answer = lambda request, most=answered: (
            request.prompt if int(request.prompt) < most else HANG
        )
        with running("run", *flags, text=True) as process:
            wait_until(lambda most=answered: stored_attempts() == most)
            process.send_signal(how)
            if how != signal.SIGKILL:
                assert process.wait(30) == 130
                assert "--resume" in process.stderr.read()
        assert open_run().status == "interrupted"
    server.requests.clear()
    server.answer = lambda request: request.prompt
    results = cli_json("run", "--resume")
    assert sorted(int(request.prompt) for request in server.requests) == list(range(70, 100))
    assert (results["arms"][0]["passed"], results["run"]["status"]) == (100, "complete")
    assert results["run"]["spent_usd"] == pytest.approx(0.1)
    assert [attempt.case for attempt in open_run().attempts] == [str(n) for n in range(100)]
    assert "no unfinished run" in cli("run", "--resume", code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("definition", ["def", "async def"])
def test_ctrl_c_does_not_wait_for_a_stuck_function(definition):
    write(
        "app.py",
        f"import time\n\n{definition} answer(n: int):\n    time.sleep(9999 * n)\n    return 'x'\n",
    )
    write(
        "bakeoff.yaml",
        "cases: [{n: 0}, {n: 1}]\narms: {a: {python: 'app.py:answer'}}\nconcurrency: 1",
    )
    with running("run", text=True) as process:
        wait_until(lambda: stored_attempts() == 1)
        assert "still going" in cli("run", "--resume", code=2).stderr
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130


def test_resuming_makes_errors_again_and_remembers_what_they_cost(server):
    server.script("fine", completion(None, "length"), "fine")
    suite = on_model(
        server,
        [{"q": "a"}, {"q": "b"}],
        settings={"price": {"input": 100, "output": 0}},
        concurrency=1,
    )
    first = suite.run(cache=False)
    assert first.status == "incomplete"
    second = suite.run(resume=True)
    assert (second.id, second.status, second.arms["m@p"].passed) == (first.id, "complete", 2)
    assert (len(server.requests), second.spent_usd) == (3, pytest.approx(0.003))


def test_a_changed_suite_is_not_resumed(server):
    server.script(failure(400))
    on_model(server).run()
    with pytest.raises(UsageError, match="have changed"):
        on_model(server, [{"q": "other"}]).run(resume=True)


@pytest.mark.slow
def test_a_store_or_output_that_cannot_be_written_is_refused_before_any_call(server):
    write_suite(server)
    write("file", "not a folder")
    assert "cannot use the store" in cli("run", env={"BAKEOFF_HOME": "file/store"}, code=2).stderr
    assert "cannot write file/out.json" in cli("run", "-o", "file/out.json", code=2).stderr
    assert "End its name in" in cli("run", "-o", "out.pdf", code=2).stderr
    assert "one of the suite's own files" in cli("run", "-o", "cases.csv", code=2).stderr
    assert not server.requests


@pytest.mark.slow
def test_a_disk_that_fills_is_one_message_and_the_run_can_be_resumed(server):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    write_suite(server, cases=300)
    server.answer = lambda request: request.prompt + " " * 2000
    [message] = cli("run", preexec_fn=small_disk, code=3).stderr.splitlines()
    assert "cannot use the store" in message and "free some space" in message
    assert cli_json("run", "--resume")["arms"][0]["passed"] == 300
    assert (
        "cannot write big.json"
        in cli("report", "-o", "big.json", preexec_fn=small_disk, code=2).stderr
    )
    assert sorted(path.name for path in Path().iterdir()) == [
        ".bakeoff",
        "bakeoff.yaml",
        "cases.csv",
    ]


def test_history_skips_a_run_that_it_cannot_read(server):
    for name in ("one", "two", "three"):
        on_model(server).run(name=name)
    with closing(sqlite3.connect(".bakeoff/bakeoff.db")) as store, store:
        store.execute("update runs set record = 'junk' where name = 'two'")
    done = cli("history")
    assert [line.split()[:4] for line in done.stdout.splitlines()[1:]] == [
        ["three", "complete", "100%", "0"],
        ["one", "complete", "100%", "0"],
    ]
    assert "warning: skipped" in done.stderr


def test_a_newer_or_damaged_store_is_refused(server):
    on_model(server).run()
    with closing(sqlite3.connect(".bakeoff/bakeoff.db")) as store:
        store.execute("pragma user_version = 99")
    assert "Upgrade bakeoff" in cli("history", code=2).stderr
    write(".bakeoff/bakeoff.db", "junk" * 1000)
    assert "Move it away" in cli("history", code=2).stderr


def test_the_store_is_found_in_a_parent_and_ignores_itself(server, monkeypatch):
    monkeypatch.delenv("BAKEOFF_HOME")
    Path(".bakeoff").mkdir()
    run = on_model(server).run()
    assert Path(".bakeoff/.gitignore").read_text() == "*\n"
    monkeypatch.chdir(write("deeper/x", "").parent)
    assert open_run(run.id).name == run.name


def test_edited_code_is_not_mixed_into_an_older_run():
    write(
        "bakeoff.yaml",
        "cases: [{n: 0}, {n: 1}]\narms: {a: {python: 'app.py:f'}}\nchecks: [{number: 1}]",
    )
    write("app.py", "def f(n):\n    return 1 / n\n")
    cli("run", code=3)
    write("app.py", "def f(n):\n    return 1 - n\n")
    assert "the arms have changed" in cli("run", "--resume", code=2).stderr


def test_a_resumed_run_writes_its_files_takes_a_baseline_and_is_the_latest(server):
    suite = on_model(server, checks=[{"equals": "hi"}], gate={"confirm": False})
    suite.run().save_baseline("baseline.json")
    server.script(failure(400), "bye")
    first = suite.run(cache=False, baseline=False, save=["out.csv"])
    on_model(server, name="other").run()
    assert suite.run(resume=True, baseline="baseline.json").gate.exit_code == 1
    assert ",fail," in Path("out.csv").read_text() and open_run().id == first.id


@pytest.mark.slow
def test_a_run_stopped_while_confirming_does_not_pass(server):
    write_suite(server, cases=1)
    cli("run")
    cli("baseline", "-o", "baseline.json")
    server.script("wrong", HANG)
    with running("run", "--no-cache", "--baseline", "baseline.json"):
        wait_until(lambda: len(server.requests) == 3)
    assert open_run().gate.exit_code == 3


@pytest.mark.slow
def test_no_command_writes_over_the_suites_files_or_one_of_another_kind(server):
    write_suite(server, cases=1)
    cli("run", "--record", "calls.jsonl")
    cli("baseline", "-o", "baseline.json")
    before = {path: path.read_bytes() for path in Path().glob("[!.]*")}
    for command in (
        "report -o cases.csv",
        "compare latest latest -o cases.csv",
        "baseline -o bakeoff.yaml",
        "report -o baseline.json",
        "run -o calls.jsonl",
    ):
        assert "Write elsewhere" in cli(*command.split(), code=2).stderr
    assert before == {path: path.read_bytes() for path in Path().glob("[!.]*")}
