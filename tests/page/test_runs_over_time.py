"""Comparisons and the history in a real browser."""

from pathlib import Path

import pytest

import bakeoff

from support.helpers import cli
from support.pages import priced, priced_suite

pytestmark = pytest.mark.browser


def test_a_comparison_counts_cases_and_has_a_tripled_cost_in_its_verdict(show):
    old = priced_suite({"a": priced(30, 0.001), "b": priced(30, 0.001)}, cases=120).run(name="v1")
    new = priced_suite({"a": priced(30, 0.003), "b": priced(30, 0.001)}, cases=45).run(name="v2")
    for width in (1440, 390):
        page = show(bakeoff.compare(old, new), width=width)
        assert page.text(".changes .line").startswith("Cases: 75 missing.")
        assert page.is_on_screen(".verdict .line", "a: Cost rose 3.0 times, from $1.00 to $3.00")


def test_history_has_no_false_fall_or_jump_and_says_what_it_left_out(show):
    def suite(passes, **keys):
        return priced_suite({"app": priced(passes, 0.001)}, **keys)

    stricter = {
        "checks": [{"equals": "1"}, {"name": "even", "python": lambda output, n: n % 2 == 0}]
    }
    suite(5).run(name="too-old")
    suite(10).run(name="v1")
    suite(10).run(name="one-id", ids=["c19"])
    suite(10).run(name="one-tag", tags=["easy"])
    suite(10).race(name="raced")
    suite(12, gate={"min_pass_rate": 0.9}).run(name="v2")
    suite(12, **stricter).run(name="v3")
    suite(16, **stricter).run(name="v4")
    cli("history", "--limit", 7, "-o", "history.html")

    page = show(Path("history.html"))
    assert page.text(".notice") == "This shows only the newest 7 runs. --limit shows more."
    dots = page.evaluate(
        "[...document.querySelector('.plot').querySelectorAll('.dot')].map((e) => e.title)"
    )
    assert [dot.split(" on ")[0] for dot in dots] == [
        "v1 (complete): app had 50%",
        "v2 (gate failed): app had 60%",
        "v3 (complete): app had 30%",
        "v4 (complete): app had 40%",
    ]
    assert page.find(".dot.alarming").get_attribute("title").startswith("v2 ")
    assert page.evaluate("document.querySelector('.plot').querySelectorAll('polyline').length") == 2
    assert page.texts(".divider") == ["checks changed"]
    assert page.text(".trend .caption") == "From 30% in v3 to 40% in v4, since the checks changed."
    rows = page.texts("section.card:not(.trend) tbody tr")
    assert [row.split(" 0 $")[0] for row in rows] == [
        "v4 complete 40%",
        "v3 complete 30% checks changed",
        "v2 gate failed 60%",
        "raced complete - a race",
        "one-tag complete 100% run with --tag easy",
        "one-id complete 0% run with --id c19",
        "v1 complete 50%",
    ]
