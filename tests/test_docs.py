"""Every example in the manual runs. CONTRIBUTING.md gives the conventions."""

import re
import shutil
import sys

import pytest

from support.batch_vendor import BatchVendor
from support.helpers import PROJECT
from support.manual import PAGES, run, run_examples
from support.stand_in import Reply

RUN_BESIDE_THEIR_PROGRAMS = ("agent", "apps", "ray")  # their own tests have those programs


def play_along(request):
    if not request.raw:
        return Reply("", 404)
    is_judging = "Rubric:" in request.body["messages"][0]["content"]
    return '{"reason": "Fine.", "score": 5, "winner": "A"}' if is_judging else request.prompt


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if not page.name.startswith(RUN_BESIDE_THEIR_PROGRAMS)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, server):
    if page.name == "checks.md" and not shutil.which("bwrap"):
        pytest.skip("this page runs a command in a sandbox, which needs bubblewrap")
    server.answer = BatchVendor(server) if page.name == "batches.md" else play_along
    run_examples(page, server)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_generated_reference_is_current():
    run(sys.executable, str(PROJECT / "docs" / "generate.py"), "--check")
