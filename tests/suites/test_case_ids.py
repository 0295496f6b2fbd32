"""Cases that have no id, and choosing among cases."""

import pytest

import bakeoff
from bakeoff import Suite
from bakeoff.analysis.case_matching import match_cases
from bakeoff.analysis.snapshot import CaseFacts

from support.helpers import on_model

ROWS = [
    {"text": "I was charged twice.", "plan": "pro", "queue": "billing"},
    {"text": "It crashes on start.", "plan": "free", "queue": "bugs"},
    {"text": "It crashes on start.", "plan": "pro", "queue": "urgent"},
]
# What release 0.1 called them, with a prompt that reads `text` and `plan`.
FORMER_IDS = ["b5f06079f2da", "147f3c9e2c52", "2fca07472732"]


def ids(server, rows=ROWS, prompt="{{ text }}", checks=({"label": "{{ queue }}"},), **options):
    run = on_model(server, rows, prompt, checks=list(checks)).run(**options)
    return [attempt.case for attempt in run.attempts]


def test_an_id_does_not_depend_on_what_reads_the_case(server):
    first = ids(server)
    assert len(set(first)) == 3
    assert ids(server, prompt="{{ plan }}: {{ text }}") == first
    assert ids(server, checks=[{"contains": "{{ text }} {{ plan }}"}]) == first


def test_an_id_does_not_depend_on_the_order_or_spelling_of_rows_and_columns(server):
    turned = [{name.title(): row[name] for name in reversed(row)} for row in reversed(ROWS)]
    assert ids(server, turned) == ids(server)[::-1]


def test_an_id_outlasts_a_corrected_label_and_a_new_column(server):
    edited = [ROWS[0] | {"queue": "refunds", "note": "VIP"}, *ROWS[1:]]
    assert ids(server, edited) == ids(server)


def test_a_long_reference_answer_is_not_what_a_case_is_known_by(server):
    before, after = ({**ROWS[0], "Expected answer": text * 20} for text in ("Yes. ", "No. "))
    assert ids(server, [before]) == ids(server, [after])


def test_rows_that_differ_only_in_their_checks_or_recorded_answers_keep_their_ids():
    def statuses(rows):
        run = Suite(cases=rows, arms={"a": {"recorded": "out"}}, checks=[{"equals": "x"}]).run()
        return {attempt.case: attempt.status for attempt in run.attempts}

    rows = [
        {"q": "a", "out": "x"},
        {"q": "a", "out": "x"},
        {"q": "a", "out": "y"},
        {"q": "a", "out": "x", "checks": [{"contains": "z"}]},
    ]
    assert len(statuses(rows)) == 4 and statuses(rows) == statuses(rows[::-1])
    assert statuses([{"q": "b", "out": "x"}]).keys() == statuses([{"q": "b", "out": "y"}]).keys()


def test_an_id_of_the_first_release_still_selects_its_case(server):
    prompt = "{{ plan }}: {{ text }}"
    assert ids(server, prompt=prompt, ids=FORMER_IDS[1:]) == ids(server, prompt=prompt)[1:]


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(ROWS[::-1], id="rows with one input swapped"),
        pytest.param([row | {"story": f"{row} " * 3} for row in ROWS], id="a long column added"),
    ],
)
def test_compare_finds_nothing_changed_after_an_edit_that_changes_no_case(rows):
    def run(rows):
        arms = {"a": lambda text: "bugs"}
        return Suite(cases=rows, arms=arms, checks=[{"label": "{{ queue }}"}]).run()

    assert not bakeoff.compare(run(ROWS), run(rows)).changes


A, B, C, D = (letter * 12 for letter in "abcd")


def facts(former_id=None, **checksums):
    return CaseFacts(checksums, former_id=former_id)


@pytest.mark.parametrize(
    ("before", "after", "renamed"),
    [
        pytest.param(
            {A: facts(q="1", label="x"), f"{A}-2": facts(q="1", label="y")},
            {C: facts(A, q="1", label="y"), D: facts(f"{A}-2", q="1", label="x")},
            {A: D, f"{A}-2": C},
            id="rows with one input, swapped since the first release numbered them",
        ),
        pytest.param(
            {A: facts(**{"Order ID": "1"})},
            {C: facts(D, order_id="1", story="2")},
            {A: C},
            id="a long column added to the file and the prompt",
        ),
        pytest.param(
            {A: facts(B, q="1", label="x")}, {C: facts(B, q="1", label="y")}, {A: C}, id="a label"
        ),
        pytest.param(
            {A: facts(q="1", label="x")}, {C: facts(q="2", label="x")}, {}, id="another question"
        ),
        pytest.param(
            {A: facts(q="1", label="x")}, {C: facts(text="2", label="x")}, {}, id="only the label"
        ),
        pytest.param({"t1": facts(q="1")}, {"t2": facts(q="1")}, {}, id="ids that were given"),
        pytest.param({A: facts(q="1")}, {"t1": facts(q="1")}, {A: "t1"}, id="an id given later"),
    ],
)
def test_a_case_whose_derived_id_changed_is_found_again(before, after, renamed):
    assert match_cases(before, after) == renamed


def sampled(rows, **options):
    run = Suite(cases=rows, arms={"a": {"recorded": "n"}}, checks=[{"min_length": 1}]).run(
        **options
    )
    return [int(attempt.output) for attempt in run.attempts]


SORTED = [{"id": f"c{n}", "n": n, "tags": "odd" if n % 2 else "even"} for n in range(200)]


def test_a_sample_is_drawn_from_the_whole_file_and_runs_in_its_order():
    drawn = sampled(SORTED, sample=40)
    assert len(drawn) == 40 and drawn == sorted(drawn)
    assert {n // 50 for n in drawn} == {0, 1, 2, 3}


def test_a_sample_depends_on_its_seed_alone():
    drawn = sampled(SORTED, sample=10, seed=1)
    assert sampled(SORTED[::-1], sample=10, seed=1) == drawn[::-1]
    assert set(sampled(SORTED, sample=20, seed=1)) > set(drawn)
    assert sampled(SORTED, sample=10, seed=2) != drawn


@pytest.mark.parametrize(("size", "count"), [(5, 5), (150, 100)])
def test_a_sample_is_drawn_from_the_cases_that_the_other_options_leave(size, count):
    assert [n % 2 for n in sampled(SORTED, sample=size, tags=["odd"])] == [1] * count
