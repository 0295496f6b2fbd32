"""Runs the examples in a page of the manual, and compares the output that the page shows.

CONTRIBUTING.md gives the conventions that a page follows.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from bakeoff.providers.vendors import VENDORS

from support.helpers import PROJECT, write

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?ms)(?:^`(?P<file>[\w./-]*\.\w+)`:\n\n)?^```(?P<language>\w*)\n(?P<code>.*?)^```$"
)
GENERATED = re.compile(r"(?s)<!-- generated -->.*?<!-- /generated -->")
RUN_BY_CI_ITSELF = ("uv run --extra ", "pip ", "python -m venv", "python benchmarks/")

# These differ from run to run, so any value in a page matches any real one.
VARYING = {
    "DURATION": re.compile(r"\b\d[\d,.]* m?s\b"),
    "RUN": re.compile(r"\b\d{8}-\d{6}[\w-]*"),
    "TIME": re.compile(r"\b\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?"),
}


def run(*command, code=0):
    """Run a command, and return what a terminal would show of both its streams."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", timeout=300
    )
    assert done.returncode == code, f"{command[-1]}\n{done.stdout}"
    return done.stdout


def run_examples(page, server, adapt=str):
    """Follow a page from top to bottom. `adapt` may rewrite a shell command before it runs."""
    shutil.copytree(PROJECT / "examples", "examples")
    point_vendors_at(server)
    text = GENERATED.sub("", page.read_text(encoding="utf-8"))  # docs/generate.py checks these
    assert text.count("```") == 2 * len(BLOCK.findall(text)), "a code block is indented or unclosed"
    printed = ""
    for block in BLOCK.finditer(text):
        if block["file"]:
            write(block["file"], block["code"].encode())
            printed = ""
        elif block["language"] == "python":
            printed = run(sys.executable, "-c", block["code"])
        elif block["language"] == "sh":
            printed = run_shell_block(block["code"], adapt)
        else:
            assert block["language"] == "text", f"this block is never run:\n{block['code']}"
            assert is_excerpt(block["code"], printed), (
                f"{page.name} shows:\n{block['code']}\nbut the block above it printed:\n{printed}"
            )


def point_vendors_at(server):
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"LAB_URL": server.url, "LAB_API_KEY": "not-a-real-key"}
    os.environ["PYTHONUNBUFFERED"] = "1"  # so that the two streams arrive in order
    for name, vendor in VENDORS.items():
        os.environ[f"{name.upper()}_BASE_URL"] = server.url
        os.environ |= dict.fromkeys(vendor.key_variables, "not-a-real-key")


def run_shell_block(code, adapt):
    printed = ""
    for line in code.replace("\\\n", "").splitlines():
        if not line.startswith(RUN_BY_CI_ITSELF):
            command, _, comment = line.removeprefix("uv run ").partition("  # ")
            exits = re.match(r"exits (\d)", comment)
            printed += run("bash", "-c", adapt(command), code=int(exits[1]) if exits else 0)
    return printed


def is_excerpt(shown, printed):
    """Whether `shown` is a run of whole lines of `printed`. A line of `...` stands for any lines."""
    parts = [lines for part in re.split(r"(?m)^ *\.\.\.$", shown) if (lines := comparable(part))]
    pattern = "(?:.*\n)*?".join(map(re.escape, parts))
    return bool(parts and re.search(f"(?m)^{pattern}", comparable(printed)))


def comparable(text):
    """The text without its varying values, or the padding and empty lines that go around them."""
    for name, pattern in VARYING.items():
        text = pattern.sub(name, text)
    return "".join(f"{' '.join(line.split())}\n" for line in text.splitlines() if line.strip())
