"""`.ci/offline pytest -m ray -n 0`"""

import json
import os
from pathlib import Path

import pytest

from support.agents import install_fake_claude
from support.helpers import cli, write
from support.two_nodes import ADDRESS, head_node

pytestmark = pytest.mark.ray


def test_workers_run_agents_and_their_checks_and_the_driver_keeps_the_cache(tmp_path_factory):
    install_fake_claude(tmp_path_factory.mktemp("bin"))
    os.environ["NODE"] = "driver"
    write("repo/a.txt", "from the fixture")
    write(
        "mine.py",
        "import os\ndef far(workspace):\n    return os.environ['NODE'] == 'head' and workspace.read('a.txt') == workspace.read('b.txt')",
    )
    write(
        "bakeoff.yaml",
        """
        cases: [{id: sound, task: "sh cp a.txt b.txt; echo $NODE $(gh)"}, {id: broken, task: "sh true\\nfail invalid_request"}]
        arms:
          a: {agent: claude-code, fixture: repo, stubs: {gh: stubbed}, env: {NODE: "${NODE}"}}
        checks: [{command: [cmp, a.txt, b.txt]}, {file: b.txt, contains: fixture}, {called_tool: gh}]
        measures: {far: "mine.py:far"}
        """,
    )

    def attempts(*flags):
        cli("run", "-o", "out.jsonl", *flags, code=3)
        return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]

    with head_node():
        sound, broken = attempts("--ray", ADDRESS)
    assert (sound["status"], sound["output"], sound["measures"]) == (
        "pass",
        "head stubbed",
        {"far": 1},
    )
    assert (broken["status"], broken["cost_usd"]) == ("error", 0.01)
    again, _ = attempts()
    assert (again["status"], again["cached"], again["events"]) == ("pass", True, sound["events"])
