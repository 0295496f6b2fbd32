"""Runs the examples in a page of the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from bakeoff.providers.vendors import VENDORS

from support.helpers import PROJECT, write

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?ms)(?:`(?P<file>[\w./-]+)`:\n\n)?^```(?P<language>\w*)\n(?P<code>.*?)^```$")
RUN_BY_CI_ITSELF = ("uv ", "pip ", "python -m venv", "python benchmarks/")


def run(*command, code=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == code, f"{command[-1]}\n{done.stdout}{done.stderr}"


def run_examples(page, server):
    shutil.copytree(PROJECT / "examples", "examples")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"LAB_URL": server.url, "LAB_API_KEY": "not-a-real-key"}
    for name, vendor in VENDORS.items():
        os.environ[f"{name.upper()}_BASE_URL"] = server.url
        os.environ |= dict.fromkeys(vendor.key_variables, "not-a-real-key")
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        if block["file"]:
            write(block["file"], block["code"].encode())
        elif block["language"] == "python":
            run(sys.executable, "-c", block["code"])
        elif block["language"] == "sh":
            for line in block["code"].replace("\\\n", "").splitlines():
                if not line.startswith(RUN_BY_CI_ITSELF):
                    exits = re.search(r"# exits (\d)", line)
                    run("bash", "-c", line, code=int(exits[1]) if exits else 0)
        else:
            assert block["language"] == "text", f"this block is never run:\n{block['code']}"
