"""What Windows' users meet first, but holds on every system."""

import gzip
import json
import os
import urllib.request

import pytest

import bakeoff

from support.helpers import cli, on_model, only, refusal, write
from support.stand_in import StandIn

SUITE = """
cases: [{q: Tromsø}]
arms: {app: {python: "app.py:answer"}}
checks: [{equals: "{{ q }}"}]
"""


def marked(text, encoding):
    return f"\ufeff{text}".replace("\n", "\r\n").encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
def test_a_byte_order_mark_gives_the_encoding_of_any_file(encoding):
    write(".env", marked("CITY=Tromsø\n", encoding))
    write("app.py", "import os\ndef answer(q):\n    return os.environ['CITY']\n")
    write("cases.csv.gz", gzip.compress(marked("q\nTromsø\n", encoding)))
    write("bakeoff.yaml", marked(SUITE.replace("[{q: Tromsø}]", "cases.csv.gz"), encoding))
    attempt = only(bakeoff.load("bakeoff.yaml").run().attempts)
    assert (attempt.output, attempt.status) == ("Tromsø", "pass")


def test_a_damaged_utf16_file_is_named_as_one():
    write(".env", marked("CITY=Oslo\n", "utf-16-le") + b"\x00")
    assert "is not valid UTF-16" in refusal(SUITE)


def test_the_systems_proxy_is_for_other_machines_only(server, monkeypatch):
    for name in [*os.environ]:
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with StandIn() as proxy:
        # This is what Python reads from Windows' registry, or from macOS's settings.
        monkeypatch.setattr(urllib.request, "getproxies", lambda: {"http": proxy.origin})
        monkeypatch.setattr(urllib.request, "proxy_bypass", lambda host: False)
        on_model(server).run()
        assert (len(server.requests), len(proxy.requests)) == (1, 0)
        server.url = "http://models.invalid/v1"
        on_model(server).run()
        assert (len(server.requests), len(proxy.requests)) == (1, 1)


def test_an_app_that_wraps_standard_output_does_not_take_the_report_with_it():
    write(
        "app.py",
        """
        import io, sys
        sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")

        def answer(q):
            print("asked", q)
            return q
        """,
    )
    write("bakeoff.yaml", SUITE)
    done = cli("run", "--json")
    assert only(json.loads(done.stdout)["arms"])["passed"] == 1
    assert "asked Tromsø" in done.stderr
