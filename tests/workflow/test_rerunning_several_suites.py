import pytest

from support.helpers import cli, cli_json, flat, write

SUITE = """
cases: [{id: oslo, out: Oslo}, {id: lima, out: LIMA}]
arms: {a: {recorded: out}}
checks: [{equals: "{{ id | title }}"}]
"""


@pytest.mark.slow
def test_a_suite_with_no_failure_does_not_stop_the_others_from_rerunning_theirs():
    write("good.yaml", SUITE.replace("LIMA", "Lima"))
    write("bad.yaml", SUITE)
    cli("run", "good.yaml", "bad.yaml")
    again = "run", "good.yaml", "bad.yaml", "--only"
    assert "leaving out good.yaml" in flat(cli(*again, "failed", "--dry-run").stderr)
    assert list(cli_json(*again, "failed")["suites"]) == ["bad.yaml"]
    assert "nothing to run" in flat(cli(*again, "errors", code=2).stderr)
