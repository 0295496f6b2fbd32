"""promptfoo's assertions and templates give what promptfoo's do."""

import json
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bakeoff import SuiteError

from support.helpers import only, public_data
from support.promptfoo import needs_node, on_outputs, outputs, run_config
from support.promptfoo_tables import PAIRS, TEMPLATES, TEMPLATES_CONFIG


def published(*, errors):
    lines = (public_data("promptfoo_verdicts") / "verdicts.jsonl").read_text("utf-8").splitlines()
    assert len(lines) == 163
    return [row for row in map(json.loads, lines) if ("error" in row) == errors]


@needs_node
def test_the_recorded_verdicts_and_scores_agree():
    rows = published(errors=False)
    for row, attempt in zip(rows, run_config(on_outputs(rows)).attempts, strict=True):
        assert attempt.status == ("pass" if row["pass"] else "fail"), row
        assert attempt.score == pytest.approx(min(max(row["score"], 0), 1), abs=1e-9), row


@needs_node
def test_what_promptfoo_calls_an_error_is_one_or_is_refused():
    for row in published(errors=True):
        if "transform" in row["assert"]:
            assert only(run_config(on_outputs([row])).attempts).status == "error"
        else:
            with pytest.raises(SuiteError, match="needs text as its `value`"):
                run_config(on_outputs([row]))


@needs_node
def test_the_edges_of_each_assertion():
    for pair, attempt in zip(PAIRS, run_config(on_outputs(PAIRS)).attempts, strict=True):
        assert attempt.status == ("pass" if pair["pass"] else "fail"), pair


def test_templates_follow_nunjucks():
    assert [text[1:] for text in outputs(run_config(TEMPLATES_CONFIG))] == list(TEMPLATES.values())


PIECES = [
    *"ab.^$|*+?()[]{}-,1 é😀",
    *[
        r"\d",
        r"\W",
        r"\b",
        r"\B",
        r"\s",
        r"\1",
        r"\\",
        r"\.",
        r"\p",
        r"(?:",
        r"(?=",
        r"(?<!",
        r"[^",
        r"{1,2}",
    ],
]
IN_NODE = """
for (const [pattern, text] of JSON.parse(require("fs").readFileSync(0)))
  try { console.log(new RegExp(pattern).test(text)) } catch { console.log(false) }
"""


@needs_node
@settings(max_examples=3)
@example([("a$", "a\n")])
@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join),
            st.text("ab1 \n-é😀", max_size=5),
        ).filter(lambda pair: "{{" not in pair[0]),
        min_size=100,
        max_size=100,
    )
)
def test_a_pattern_matches_what_it_does_in_node(pairs):
    done = subprocess.run(
        ["node", "-e", IN_NODE], input=json.dumps(pairs).encode(), capture_output=True
    )
    rows = [{"assert": {"type": "regex", "value": p}, "output": text} for p, text in pairs]
    attempts = run_config(on_outputs(rows)).attempts
    for pair, attempt, said in zip(pairs, attempts, done.stdout.split(), strict=True):
        assert (attempt.status == "pass") == (said == b"true"), pair
