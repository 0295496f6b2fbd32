"""The GitHub Action's steps, run as a runner would, against a stand-in for GitHub's API."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

import bakeoff

from support.helpers import PROJECT, only, write
from support.repositories import ENVIRONMENT, commit, git
from support.stand_in import Reply

ACTION = yaml.safe_load((PROJECT / "action.yml").read_bytes())
SUITE = "cases: cases.csv\narms: {app: {recorded: out}}\nchecks: [{equals: ok}]\ngate: {baseline: b.json}"
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class GitHub:
    """The comments of pull request 7, and a runner for its job."""

    def __init__(self, server, folder):
        self.comments, self.can_write = [], True
        self._server, self._folder = server, folder
        server.answer = self._answer
        server.RequestHandlerClass = type(
            "Handler",
            (server.RequestHandlerClass,),
            {"do_PATCH": server.RequestHandlerClass.do_POST},
        )

    def _answer(self, request):
        url = urlsplit(request.path)
        if request.headers.get("authorization") != "Bearer job-token" or url.path == "/user":
            return Reply({}, 403)
        route = request.method, url.path.removeprefix("/repos/team/app/issues/")
        if route == ("GET", "7/comments"):
            page, size = (int(parse_qs(url.query)[name][0]) for name in ("page", "per_page"))
            return Reply(self.comments[(page - 1) * size : page * size])
        if not self.can_write:
            return Reply({}, 403)
        if route == ("POST", "7/comments"):
            return Reply(self.add(request.body["body"], BOT), 201)
        comment = only(c for c in self.comments if route == ("PATCH", f"comments/{c['id']}"))
        comment["body"] = request.body["body"]
        return Reply(comment)

    def add(self, body, user):
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": user})
        return self.comments[-1]

    def run_job(self, event="pull_request", **inputs):
        """Returns the exit code, the log and the job summary."""
        given = {name: each["default"] for name, each in ACTION["inputs"].items()} | inputs
        values = {f"inputs.{name}": value for name, value in given.items()}
        values["inputs.token"] = "job-token"
        summary, outputs = (write(self._folder / name, "") for name in ("summary", "outputs"))
        runner = os.environ | ENVIRONMENT | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PIP_NO_INDEX": "1",
            "GITHUB_ACTION_PATH": str(PROJECT),
            "GITHUB_API_URL": self._server.origin,
            "GITHUB_BASE_REF": "main" if event == "pull_request" else "",
            "GITHUB_EVENT_PATH": str(write(self._folder / "event", json.dumps({event: {"number": 7}}))),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(self._folder),
        }  # fmt: skip

        def filled(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values[match[1]], text)

        log = ""
        for step in ACTION["runs"]["steps"]:
            if "if" in step:
                name, _, wanted = step["if"].partition(" == ")
                if values[name] != wanted.strip("'"):
                    continue
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", filled(step["run"])],
                cwd=filled(step.get("working-directory", ".")),
                env=runner | {name: filled(text) for name, text in step.get("env", {}).items()},
                capture_output=True,
                encoding="utf-8",
            )
            log += done.stdout + done.stderr
            if done.returncode:
                break
            for line in outputs.read_text().splitlines():
                name, _, value = line.partition("=")
                values[f"steps.gate.outputs.{name}"] = value
        assert "Traceback" not in log
        return done.returncode, log, summary.read_text(encoding="utf-8")


@pytest.fixture
def github(server, tmp_path, monkeypatch):
    """The current folder is a shallow checkout of a branch that breaks case `b`."""
    git("init", "--initial-branch", "main", "origin")
    monkeypatch.chdir("origin")
    write("evals/a.yaml", SUITE)
    write("evals/cases.csv", "id,out\na,ok\nb,ok\n")
    bakeoff.load("evals/a.yaml").run(baseline=False).save_baseline("evals/b.json")
    commit()
    git("switch", "--create", "topic")
    write("evals/cases.csv", "id,out\na,ok\nb,no\n")
    commit()
    git("clone", "--depth=1", "--branch=topic", (tmp_path / "origin").as_uri(), tmp_path / "job")
    monkeypatch.chdir(tmp_path / "job")
    return GitHub(server, tmp_path / "runner")


@pytest.mark.slow
def test_one_comment_follows_the_pull_request(github):
    code, _, summary = github.run_job(suites="evals/*.yaml")
    assert code == 1 and "broken: b in app" in summary
    marker, _, report = only(github.comments)["body"].partition("\n")
    assert report == summary

    # Ours is now on the second page, after a person's copy of it.
    ours = github.comments.pop() | {"id": 1000}
    for body in [f"{marker}\nA copy", *["Looks good"] * 99]:
        github.add(body, {"login": "someone", "type": "User"})
    github.comments.append(ours)
    bakeoff.open_run().save_baseline("evals/b.json")
    code, _, summary = github.run_job(suites="a.yaml", **{"working-directory": "evals"})
    assert (code, len(github.comments)) == (0, 101)
    assert "The gate holds" in ours["body"] and "1 case broke in app (b)" in ours["body"]
    assert "since origin/main" in summary


@pytest.mark.slow
def test_inputs_stay_text_and_a_run_that_cannot_start_says_so(github):
    text = "$(touch made) `touch made`; touch made"
    code, log, summary = github.run_job(suites=f"'{text}'", replay=text, **{"comment-key": text})
    assert code == 2 and f"there is no {text}" in log and not Path("made").exists()
    assert "There is no report" in summary and only(github.comments)["body"].endswith(summary)


@pytest.mark.slow
def test_a_token_that_cannot_comment_leaves_the_job_to_the_gate(github):
    github.can_write = False
    code, log, summary = github.run_job(suites="evals/a.yaml", arguments="--id a")
    assert (code, github.comments) == (0, []) and "The gate holds" in summary
    assert "::warning::The comment could not be made (HTTP 403)" in log and "job-token" not in log


@pytest.mark.slow
def test_a_push_gets_a_summary_and_no_comment(github, server):
    code, _, summary = github.run_job("push", suites="evals/a.yaml")
    assert (code, server.requests) == (1, []) and "The gate failed" in summary


def test_no_expression_is_pasted_into_a_script():
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])
