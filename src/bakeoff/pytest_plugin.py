"""Collects suites as pytest tests. Every pytest run loads this, so it imports nothing more."""

import re
import sys
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("bakeoff")
    group.addoption(
        "--bakeoff-replay", metavar="FILE", help="answer every call from this recording"
    )
    group.addoption("--bakeoff-record", metavar="FILE", help="keep every call in this file")
    group.addoption(
        "--bakeoff-agents", action="store_true", help="let suites start coding agents, and pay"
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("bakeoff_agents"):  # A variable also reaches subprocesses.
        patch = pytest.MonkeyPatch()
        patch.setenv("BAKEOFF_PAID_AGENTS", "1")
        config.add_cleanup(patch.undo)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # A plain `pytest` must not spend money on a bakeoff.yaml that merely lies in the project.
    is_named = file_path.suffix in (".yaml", ".yml") and parent.session.isinitpath(file_path)
    is_marked = file_path.name.endswith((".bakeoff.yaml", ".bakeoff.yml"))
    if is_marked or (
        is_named
        and re.search(rb"""(?m)(^\W{0,4}|[{,]\s*["']?)cases["']?\s*:""", file_path.read_bytes())
    ):
        from bakeoff.pytest_items import SuiteFile

        return SuiteFile.from_parent(parent, path=file_path)
    return None


def pytest_pycollect_makeitem(
    collector: pytest.Module | pytest.Class, name: str, obj: Any
) -> pytest.Collector | None:
    module = sys.modules.get("bakeoff.api.suite")
    if module and isinstance(obj, module.Suite) and collector.funcnamefilter(name):
        from bakeoff.pytest_items import SuiteTests

        return SuiteTests.from_parent(collector, name=name, suite=obj)
    return None
