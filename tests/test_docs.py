"""The manual is true: its examples run, its output is real, and its links lead somewhere.

CONTRIBUTING.md gives the conventions.
"""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from support.batch_vendor import BatchVendor
from support.helpers import PROJECT, write
from support.manual import BLOCK, PAGES, is_excerpt, run, run_examples
from support.stand_in import Reply

README, TUTORIAL = PROJECT / "README.md", PROJECT / "docs" / "tutorial.md"
RUN_BESIDE_THEIR_PROGRAMS = ("agents.md", "apps.md", "ray.md")  # by the tests of those programs
OTHER_PAGES = [PROJECT / "CONTRIBUTING.md", PROJECT / "examples" / "README.md"]


def play_along(request):
    if not request.raw:
        return Reply("", 404)
    is_judging = "Rubric:" in request.body["messages"][0]["content"]
    return '{"reason": "Fine.", "score": 5, "winner": "A"}' if is_judging else request.prompt


@pytest.mark.slow
def test_the_readme_runs(server):
    run_examples(README, server)


@pytest.mark.manual
@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if page not in (README, TUTORIAL) and page.name not in RUN_BESIDE_THEIR_PROGRAMS
    ],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, server):
    if page.name == "checks.md" and not shutil.which("bwrap"):
        pytest.skip("this page runs a command in a sandbox, which needs bubblewrap")
    server.answer = BatchVendor(server) if page.name == "batches.md" else play_along
    run_examples(page, server)


@pytest.mark.manual
def test_the_tutorial_runs(server):
    """The model's answers vary by processor, so a recording of them stands in for it."""
    answers = shlex.quote(str(PROJECT / "tests" / "data" / "tutorial_calls.jsonl"))

    def without_the_model(command):
        only_replays = "--replay" in command and "--record" not in command
        if command.startswith("bakeoff run") and not only_replays:
            return f"{command} --replay {answers}"
        return command

    run_examples(TUTORIAL, server, adapt=without_the_model)


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        ("a 50% 12 ms\nb 75% 3 ms\n", True),
        ("Arm Rate\n...\nRun 20260105-101500-demo spent $0.\n", True),
        ("a 55% 12 ms\n", False),
        ("a 50%\n", False),
        ("50% 12 ms\n", False),
        ("Arm Rate\nb 75% 3 ms\n", False),
        ("b 75% 3 ms\n...\nArm Rate\n", False),
        ("...\n", False),
    ],
)
def test_shown_output_may_differ_only_in_ids_times_and_padding(shown, matches):
    printed = (
        "Arm  Rate\na     50%  1.2 s\nb     75%  640 ms\n\nRun 20261229-005600-demo spent $0.\n"
    )
    assert is_excerpt(shown, printed) == matches


@pytest.mark.parametrize(
    "text",
    [
        "```text\nhello\n```\n",
        "```sh\necho goodbye\n```\n\nIt prints `out.txt`:\n\n```text\nhello\n```\n",
        "```sh\npip install hello\n```\n\n```text\nhello\n```\n",
        "```console\nhello\n```\n",
        "1. Then:\n   ```text\n   hello\n   ```\n",
    ],
)
def test_a_page_cannot_show_output_that_no_example_printed(text, server):
    with pytest.raises(AssertionError):
        run_examples(write("page.md", text), server)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_links_lead_somewhere():
    broken = []
    for page in (*PAGES, *OTHER_PAGES):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page():
    table = prose(README).partition("## Manual")[2]
    assert {*re.findall(r"\(docs/(\w+\.md)\)", table)} == {page.name for page in PAGES[1:]}


def test_the_generated_reference_is_current():
    run(sys.executable, str(PROJECT / "docs" / "generate.py"), "--check")


@pytest.mark.manual
def test_the_site_builds_and_loads_nothing_from_another_host():
    config, site = str(PROJECT / "mkdocs.yml"), Path("site").resolve()
    run(sys.executable, "-m", "mkdocs", "build", "--strict", "-f", config, "-d", str(site))
    assert "spreadsheet" in (site / "search" / "search_index.json").read_text(encoding="utf-8")
    for page in site.rglob("*.html"):
        html = page.read_text(encoding="utf-8")
        assert not re.search(r"""<(script|link|img)[^>]+(src|href)=["']?(https?:)?//""", html), page
