"""A run keeps its git commit, its branch, and whether the tree was dirty."""

import json
import os
from pathlib import Path

import pytest

import bakeoff

from support.helpers import write
from support.repositories import commit, git

SUITE = "cases: [{id: a, answer: x}]\narms: {app: {recorded: answer}}\nchecks: [{equals: x}]\n"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine, git may take longer than a run is willing to wait."""
    monkeypatch.setattr("bakeoff.support.git._DIRTINESS_SECONDS", 30)


def git_state():
    bakeoff.load("evals").run()
    bakeoff.open_run().save("results.json")
    return json.loads(Path("results.json").read_bytes())["run"]["git"]


def test_a_run_keeps_where_its_repository_stood(monkeypatch):
    monkeypatch.delenv("GITHUB_HEAD_REF", raising=False)
    write("evals/bakeoff.yaml", SUITE)
    write("app.py", "")
    assert git_state() is None
    git("init", "--initial-branch", "main")
    assert git_state() is None
    write(".gitignore", ".bakeoff\nresults.json\n")
    head = commit()
    write("untracked.txt", "")
    assert git_state() == {"commit": head, "branch": "main", "is_dirty": False}
    write("app.py", "edited = True")
    git("checkout", "--detach")
    assert git_state() == {"commit": head, "branch": None, "is_dirty": True}
    monkeypatch.setenv("GITHUB_HEAD_REF", "topic")
    assert git_state()["branch"] == "topic"
    monkeypatch.setenv("PATH", "")
    assert git_state() is None


def test_a_slow_git_leaves_dirtiness_unknown(monkeypatch):
    write("evals/bakeoff.yaml", SUITE)
    Path(".git").mkdir()
    script = "#!/bin/sh\n[ $1 = rev-parse ] || exec sleep 100\nprintf 'evals/\\nabc\\nmain\\n'\n"
    write("bin/git", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("bakeoff.support.git._DIRTINESS_SECONDS", 0)
    assert git_state() == {"commit": "abc", "branch": "main", "is_dirty": None}
