"""A list or an object that a spreadsheet cell holds as text."""

import csv
import json
from collections.abc import Sequence
from typing import Optional, TypedDict

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bakeoff import Suite
from bakeoff.support.cells import as_annotated, as_list, read_cell
from bakeoff.support.errors import InvalidError
from bakeoff.support.template import Template

from support.helpers import on_model, refusal


def one_row(**cells):
    with open("cases.csv", "w", newline="", encoding="utf-8") as file:  # noqa: PTH123
        csv.writer(file).writerows([cells.keys(), cells.values()])
    return "cases.csv"


@pytest.mark.parametrize(
    "cell",
    [
        '["refund", "a voucher"]',
        ' [\n  "refund",\n  "a voucher",\n]',
        "['refund', 'a voucher']",
        "[u'refund', u'a voucher']",
        "('refund', 'a voucher')",
        "{'refund', 'a voucher'}",
        "['refund' 'a voucher']",
        "['refund'\n 'a voucher']",
        "array(['refund', 'a voucher'], dtype='<U9')",
        "[np.str_('refund'), np.str_('a voucher')]",
        '{refund,"a voucher"}',
        'c("refund", "a voucher")',
        "[\u201crefund\u201d, \u201ca voucher\u201d]",
        "[refund, a voucher]",
    ],
)
def test_a_list_is_read_however_its_tool_wrote_it(cell):
    assert as_list(cell) == ["refund", "a voucher"]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("[1 2 3]", [1, 2, 3]),
        ("[[1. 2.5]\n [3. 4. ]]", [[1, 2.5], [3, 4]]),
        ("[3 apples, 2024-01-05, f(x), 1]", ["3 apples", "2024-01-05", "f(x)", 1]),
        ("{'a': None, 'b': [True, nan], 'c': \"it's\"}", {"a": None, "b": [True, None], "c": "it's"}),
        ("{city: 'Oslo', at: 12:30}", {"city": "Oslo", "at": "12:30"}),
        ('{"a"=>1, "b"=>nil}', {"a": 1, "b": None}),
    ],
)  # fmt: skip
def test_numbers_constants_and_objects_keep_their_meaning(cell, value):
    assert read_cell(cell, bare_words=True) == value


@pytest.mark.parametrize(
    "text",
    ["[REDACTED]", "{name}", "[1] See above", '["a"] is a list', "(sic)", "(1)", "(555)", '("a")', "["],
)  # fmt: skip
def test_text_that_only_has_brackets_stays_text(text):
    assert read_cell(text) == text


@pytest.mark.parametrize(
    "cell", ["['a', 'b", '["a", "b"', "['a' 'b' ... 'z']", "['a', ..., 'z']", "['it's']", "{'a': }"]
)
def test_a_list_that_is_cut_short_is_refused(cell):
    with pytest.raises(InvalidError, match="starts like a list or an object"):
        read_cell(cell, bare_words=True)


data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=8,
)


@given(st.lists(data, max_size=3))
@example(["\U00100000"])
def test_whatever_python_or_json_writes_is_read_back(value):
    assert read_cell(repr(value)) == read_cell(json.dumps(value)) == value


@given(st.text("[]{}(),:='\" \\ac1.", max_size=12), st.booleans())
def test_no_text_crashes_the_reader(text, bare_words):
    try:
        assert isinstance(read_cell(text, bare_words=bare_words), str | list | dict)
    except InvalidError as error:
        assert "Write it as JSON" in str(error)


CELLS = {"items": ["tea", "jam"], "none": [], "order": {"title": "Gift", "lines": [{"n": 2}]}}


@pytest.mark.parametrize("write", [json.dumps, repr])
@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{% for item in items %}<{{ item }}>{% endfor %}", "<tea><jam>"),
        ("{% set all = items %}{% for item in all[:1] %}{{ item }}{% endfor %}", "tea"),
        ("{{ items | join('+') }} {{ items | length }} {{ items | last }}", "tea+jam 2 jam"),
        ("{{ items | map('upper') | sort | first }} {{ items[0] }}", "JAM tea"),
        ("{{ 'tea' in items }} {{ 'te' in items }} {{ items == ['tea', 'jam'] }}", "true false true"),
        ("{{ order.title }} {{ order['lines'][0].n }} {{ order.get('x', 1) }}", "Gift 2 1"),
        ("{% for key, _ in order.items() %}{{ key }} {% endfor %}", "title lines "),
        ("{% if none %}Some: {{ none | join }}{% else %}None.{% endif %}", "None."),
        ("{{ items | fromjson }}", '["tea", "jam"]'),
    ],
)  # fmt: skip
def test_a_template_reads_a_cell_where_it_needs_a_list_or_an_object(source, text, write):
    assert Template(source).text(CELLS) == text
    assert Template(source).text({name: write(value) for name, value in CELLS.items()}) == text


def test_a_cell_that_is_used_as_text_is_left_as_it_was_written():
    source = "{{ a }}|{{ a[:4] }}|{{ a.upper() }}|{{ a | tojson }}|{{ a | trim }}|{{ a | join }}"
    assert Template(source).text({"a": "['x','y']"}).split("|") == [
        *("['x','y']", "['x'", "['X','Y']", "\"['x','y']\"", "['x','y']", "xy")
    ]
    letters = "{{ word | join('-') }} {{ word | length }} {{ word[0] }} {{ 'a' in word }}"
    assert Template(letters).text({"word": "cat"}) == "c-a-t 3 c true"


def test_fromjson_and_length_read_a_cell_that_tojson_and_if_take_as_text():
    source = "{{ a | fromjson | tojson }} {{ 1 if b else 0 }} {{ 1 if c | length else 0 }}"
    assert Template(source).text({"a": "['tea']", "b": "[]", "c": "[]"}) == '["tea"] 1 0'


def test_a_loop_over_a_broken_list_is_refused_before_any_call(server):
    suite = on_model(server, one_row(items="[tea, ja"), "{% for x in items %}{{ x }}{% endfor %}")
    assert "cases.csv:2" in (message := refusal(suite)) and "not a whole list" in message
    assert not server.requests


def test_a_loop_over_plain_text_is_pointed_out(server, caplog):
    on_model(server, one_row(items="tea; jam"), "{% for x in items %}{{ x }}{% endfor %}").run()
    assert 'loops over the characters of "tea; jam"' in caplog.text


def test_turns_may_be_a_list_that_pandas_wrote(server):
    on_model(server, one_row(says="['Hi', 'Bye']"), {"turns": "{{ says }}"}).run()
    assert [each.body["messages"][-1]["content"] for each in server.requests] == ["Hi", "Bye"]


class Order(TypedDict):
    n: int


@pytest.mark.parametrize(
    ("annotation", "cell", "value"),
    [
        (list[str], "['a']", ["a"]),
        (Sequence[str], "", []),
        (set[str], "[a, b]", {"a", "b"}),
        (Optional[list[str]], "", None),  # noqa: UP045
        ("dict[str, list[int]] | None", "{'n': [1]}", {"n": [1]}),
        (Order, '{"n": 1}', {"n": 1}),
        (str | list[str], "[sic]", "[sic]"),
        (object, "['a']", "['a']"),
    ],
)
def test_a_parameter_gets_the_collection_that_its_annotation_asks_for(annotation, cell, value):
    assert as_annotated(cell, annotation) == value


def test_a_function_gets_a_list_or_is_refused_before_any_call():
    def count(items: list[str]):
        return str(len(items))

    def suite(cell):
        return Suite(cases=one_row(items=cell), arms={"a": count}, checks=[{"equals": "2"}])

    assert suite("['tea', 'jam']").run().arms["a"].passed == 1
    assert "`items` must be a list" in refusal(suite("tea; jam"))


def test_an_empty_row_of_a_parquet_file_is_no_case():
    pyarrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    parquet.write_table(pyarrow.table({"q": ["a", "", None], "n": [1, None, 0]}), "cases.parquet")
    run = Suite(cases="cases.parquet", arms={"a": lambda n: n}).run()
    assert [each.output for each in run.attempts] == ["1", "0"]
