import csv
import datetime
import gzip
import io
import json
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import Case, Suite, checks

from support.helpers import refusal, write

CLEAN = {"1": ("2+2, please", "4"), "2": ("café", "007")}


def suite(cases):
    def echo(q):
        return json.dumps(q)

    def note(output, expected: str):
        seen.append(expected)
        return True

    seen = []
    return Suite(cases=cases, arms={"echo": echo}, checks=[note], concurrency=1), seen


def read(cases):
    built, expected = suite(cases)
    return {
        a.case: (json.loads(a.output), e)
        for a, e in zip(built.run().attempts, expected, strict=True)
    }


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.csv", 'id,q,expected\n1,"2+2, please",4\n2,café,007\n'),
        ("bom.csv", '\ufeffid,q,expected\r\n1,"2+2, please",4\r\n2,café,007'),
        ("old-mac.csv", 'id,q,expected\r1,"2+2, please",4\r2,café,007\r'),
        ("semicolons.csv", "id;q;expected\n1;2+2, please;4\n2;café;007\n"),
        ("tabs.csv", "id\tq\texpected\n1\t2+2, please\t4\n2\tcafé\t007\n"),
        ("tabs.tsv", "id\tq\texpected\n1\t2+2, please\t4\n2\tcafé\t007\n"),
        ("declared.csv", "sep=;\nid;q;expected\n1;2+2, please;4\n2;café;007\n"),
        ("title.csv", "Sums, v2;;\n;;\nid;q;expected\n1;2+2, please;4\n2;café;007\n"),
        ("header.CSV", ' ID ,Q,Expected \n1,"2+2, please",4\n2,café,007\n'),
        ("spaced.csv", 'id, q, expected\n1, "2+2, please", 4\n2, café, 007\n'),
        ("blanks.csv", '\nid,q,expected,,\n\n1,"2+2, please",4,,\n,,,,\n2,café,007\n\n'),
        ("pandas.csv", ',id,q,expected\n0,1,"2+2, please",4\n1,2,café,007\n'),
        (
            "a.jsonl",
            '\ufeff{"id":1,"q":"2+2, please","expected":4}\n\n{"ID":"2","Q":"café","expected":"007"}',
        ),
        (
            "a.json",
            '\ufeff[\n{"id":1,"q":"2+2, please","expected":4},\n{"id":2,"q":"café","expected":"007"}]\n',
        ),
        (
            "a.yaml",
            "\ufeff- {id: 1, q: '2+2, please', expected: 4}\n- {id: 2, q: café, expected: 007}",
        ),
        ("docs.yml", "id: 1\nq: 2+2, please\nexpected: 4\n---\nid: 2\nq: café\nexpected: 007\n"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_every_way_of_saving_gives_the_same_cases(name, text):
    assert read(write(name, text.encode())) == CLEAN


def test_a_workbook_reads_as_its_csv_export_would():
    rows = [
        ["Sums"],
        [],
        [None, "ID", "Q", "Expected"],
        [None, 1, "2+2, please", 4.0],
        [],
        [None, 2, "café", "007"],
    ]
    assert read(workbook("a.xlsx", notes=[["Read me"]], cases=rows)) == CLEAN
    rows = [["id", "q", "expected"], [1, 0.1 + 0.2, datetime.datetime(2024, 1, 5)]]
    assert read(workbook("b.xlsx", one=rows)) == {"1": ("0.3", "2024-01-05")}


def test_two_likely_sheets_must_be_told_apart():
    header = ["id", "q", "expected"]
    name = workbook("a.xlsx", old=[header, [1, "a", "b"]], new=[header, [1, "c", "d"]])
    assert "sheets `old` and `new`" in refusal(suite(name)[0])
    assert read({"file": name, "sheet": "new"}) == {"1": ("c", "d")}
    assert "Did you mean `new`?" in refusal(suite({"file": name, "sheet": "New"})[0])


def test_an_error_in_a_workbook_names_its_row():
    name = workbook("a.xlsx", one=[[], [], ["id", "q", "expected"], [1, "a", "b"], [1, "c", "d"]])
    assert 'a.xlsx:5: id: "1" is also the id at a.xlsx:4' in refusal(suite(name)[0])


@pytest.mark.parametrize("cell", ["007", "1.10", "NA", "None", "true", "[1, 2]", " padded ", ""])
def test_a_csv_cell_is_the_text_that_was_written(cell):
    assert read(write("a.csv", f'id,q,expected\n1,"{cell}",x\n')) == {"1": (cell, "x")}


@pytest.mark.parametrize(
    "typed", ["no", "007", "1.10", "12:30", "2024-01-05", "True", "1e3", "0x1F"]
)
def test_a_yaml_scalar_is_compared_as_it_was_typed(typed):
    cases = write("a.yaml", f"- expected: {typed}\n  out: '{typed}'\n")
    built = Suite(
        cases=cases, arms={"a": {"recorded": "out"}}, checks=[checks.equals("{{ expected }}")]
    )
    assert built.run().arms["a"].pass_rate == 1


def test_quotes_and_line_breaks_stay_inside_their_cell():
    assert read(write("a.csv", b'id,q,expected\r\n1,"a, ""b""\nc",x\r\n')) == {
        "1": ('a, "b"\nc', "x")
    }


def test_a_list_is_one_value():
    assert read(write("a.yaml", "- {id: 1, q: [red, green], expected: x}")) == {
        "1": (["red", "green"], "x")
    }


def test_another_encoding_is_refused_until_it_is_named():
    encoding = "cp1252"
    write("a.csv", "id,q,expected\n1,café,x\n".encode(encoding))
    message = refusal(suite("a.csv")[0])
    assert "a.csv:2: byte" in message
    assert "not valid UTF-8" in message and "`encoding:`" in message
    assert read({"file": "a.csv", "encoding": encoding}) == {"1": ("café", "x")}


GOOD_LINE = b'{"q": "a", "expected": "b"}'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            b"q,expected\nhello, world,x\n",
            "a.csv:2: this row has 3 fields and the header has 2",
        ),
        ("a.csv", b"q,expected\na,b\n1\n", "a.csv:3: this row has 1 field and the header has 2"),
        ("a.csv", b"q,expected,q\n1,2,3\n", "a.csv:1: two columns are called `q`"),
        (
            "a.csv",
            b'q,expected\na,b\n"open,x\nc,d\n',
            "a.csv:3: a quote in this row is never closed",
        ),
        ("a.csv", b"q,expected\n" + b"a,b\n" * 9000 + b"\xe9,b\n", "a.csv:9002: byte 0xe9"),
        ("a.csv", b"id,q,expected\n", "a.csv: holds no cases"),
        ("a.csv", b"", "a.csv: holds no cases"),
        (
            "a.csv",
            b"id,q,expected\na,1,1\nb,2,2\na,3,3\n",
            'a.csv:4: id: "a" is also the id at a.csv:2',
        ),
        (
            "a.csv",
            b"q,expected,pass_score\na,b,80\n",
            "a.csv:2: pass_score: must be a number from 0 to 1",
        ),
        ("a.csv", b"q,expected,arms\na,b,ecko\n", "Did you mean `echo`?"),
        ("a.jsonl", GOOD_LINE + b'\n\n{"q": }\n', "a.jsonl:3: not valid JSON"),
        ("a.jsonl", b"[1]\n", "a.jsonl:1: a case is a mapping"),
        ("a.jsonl", b'{"q": 1, "q": 2}\n', "`q` is given twice"),
        ("a.jsonl", b'{"q": ' + b"[" * 5000 + b"]" * 5000 + b"}\n", "limit of 100 levels"),
        ("a.json", b"[\n" + GOOD_LINE + b",\n{'q': 1}]", "a.json:3: not valid JSON"),
        ("a.json", b"[\n" + GOOD_LINE + b",\n", "cut short"),
        ("a.yaml", b"- q: a\n  expected: b\n  q: c\n", "a.yaml:3: `q` is also given on line 1"),
        ("a.xlsx", b"id,q\n", "a.xlsx: cannot be read"),
        ("a.docx", b"x", "cannot read cases from `a.docx`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_line_and_cause(name, content, message):
    assert message in refusal(suite(write(name, content))[0])


def test_a_case_over_the_limit_is_refused():
    write("a.jsonl", b'{"q": "' + b"x" * 33 * 2**20 + b'"}\n')
    assert "over the limit of 32 MB" in refusal(suite("a.jsonl")[0])


def test_thousands_of_bad_rows_make_a_short_message():
    message = refusal(suite(write("a.csv", "q,expected\n" + "1,2,3\n" * 2000))[0])
    assert message.count("\n") == 4 and "1,995 more like this" in message


def test_derived_ids_survive_reordering_and_a_corrected_label():
    first = read(
        [{"q": "a", "expected": "1"}, {"q": "b", "expected": "2"}, {"q": "a", "expected": "1"}]
    )
    second = read(
        [{"q": "b", "expected": "9"}, {"q": "a", "expected": "1"}, {"q": "a", "expected": "1"}]
    )
    assert len(first) == 3
    assert {case: q for case, (q, _) in first.items()} == {
        case: q for case, (q, _) in second.items()
    }


def test_files_and_inline_cases_mix_and_reserved_columns_are_read():
    write("a.csv", "id,out,tags,checks,arms\nfiled,x,one; two,[{contains: y}],b\n")
    cases = ["a.csv", {"id": "inline", "out": "x"}, Case({"out": "x"}, id="object", tags=["one"])]
    arms = {"a": {"recorded": "out"}, "b": {"recorded": "out"}}
    attempts = Suite(cases=cases, arms=arms, checks=[checks.equals("x")]).run().attempts
    assert [(a.arm, a.case, list(a.tags), a.status) for a in attempts if a.case != "inline"] == [
        ("a", "object", ["one"], "pass"),
        ("b", "filed", ["one", "two"], "fail"),
        ("b", "object", ["one"], "pass"),
    ]


@pytest.mark.parametrize("reference", ["os:system", "../outside.py:check"])
def test_a_case_file_cannot_name_code_outside_the_suites_folder(reference):
    write("a.jsonl", json.dumps({"q": "a", "expected": "b", "checks": [{"python": reference}]}))
    assert "only name a .py file under the suite's folder" in refusal(suite("a.jsonl")[0])


@pytest.mark.slow
def test_editing_the_file_during_a_run_changes_nothing():
    write("a.jsonl", "".join(json.dumps({"q": f"{n}" * 500}) + "\n" for n in range(1000)))

    def overwrite(q):
        Path("a.jsonl").write_text("broken")
        return q

    run = Suite(cases="a.jsonl", arms={"a": overwrite}, checks=[checks.equals("{{ q }}")]).run()
    assert run.arms["a"].passed == 1000


cells = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), max_size=12)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_writes_is_read_back(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [("id", "q", "expected"), *((n, *row) for n, row in enumerate(rows))]
    )
    assert list(read(write("a.csv", text.getvalue().encode())).values()) == rows


@given(
    st.lists(cells, min_size=1, max_size=4), st.integers(65_500, 65_540), st.sampled_from([None, 2])
)
def test_a_json_list_is_read_whole_wherever_its_chunks_end(texts, padding, indent):
    cases = [
        {"id": n, "q": q, "expected": "x", "n": 1.5e10}
        for n, q in enumerate(["x" * padding, *texts])
    ]
    found = read(write("a.json", json.dumps(cases, indent=indent).encode()))
    assert [q for q, _ in found.values()] == [case["q"] for case in cases]


def test_a_total_row_is_skipped_and_a_row_without_its_id_is_pointed_out(caplog):
    assert len(read(write("a.csv", "id,q,expected\n,kg,\n1,a,4\nTotal,,4\n"))) == 2
    assert (
        "a.csv:2: the id is empty" in caplog.text
        and "a.csv:4: this row looks like a total" in caplog.text
    )


def test_a_row_that_resembles_a_header_hides_no_case_above_it():
    assert len(read(write("a.csv", "q,expected,note\na,b,x\nq,expected,tags\nc,d,y\n"))) == 3


def test_a_list_under_a_cases_key_and_pandas_blanks_are_understood():
    assert read(write("a.json", '{"cases": [{"id": 1, "q": "a", "expected": "b"}]}')) == {
        "1": ("a", "b")
    }
    assert read([{"id": 1, "q": "a", "expected": float("nan")}]) == {"1": ("a", "")}


def test_a_pattern_names_many_files_in_the_order_of_their_names():
    write("cases/b.csv", "id,q,expected\n2,café,007\n")
    write("cases/a/first.csv", 'id,q,expected\n1,"2+2, please",4\n')
    write("cases/~$b.csv", b"\0")
    assert list(read("cases/**/*.csv").items()) == list(CLEAN.items())
    assert "matches `cases/*.tsv`" in refusal(suite("cases/*.tsv")[0])
    assert read(write("a [v2].csv", "id,q,expected\n1,a,b\n")) == {"1": ("a", "b")}


def test_excels_unicode_text_is_read():
    write("a.txt", 'id\tq\texpected\r\n1\t"2+2, please"\t4\r\n2\tcafé\t007\r\n'.encode("utf-16"))
    assert read({"file": "a.txt", "encoding": "utf-16"}) == CLEAN


@pytest.mark.parametrize(
    "rows",
    [
        [('"Hello', "a"), ("plain", "b"), ('bye"', "c")],
        [("a", '"Hello'), ("b", 'a 5" nail'), ("c", '"never closed')],
        [('"Hi," she said', "a"), ('"b', 'c"')],
    ],
)
def test_a_quote_that_is_text_in_a_tsv_swallows_nothing(rows):
    lines = (f"{n}\t{q}\t{expected}\n\n" for n, (q, expected) in enumerate(rows))
    assert list(read(write("a.tsv", "id\tq\texpected\n" + "".join(lines))).values()) == rows


def test_a_tsv_cell_that_a_spreadsheet_quoted_keeps_its_lines(caplog):
    write("a.tsv", 'id\tq\texpected\n1\t"a\nb"\t"one\n\n""two"""\n2\tc\td\n')
    assert read("a.tsv") == {"1": ("a\nb", 'one\n\n"two"'), "2": ("c", "d")}
    assert not caplog.text


def test_a_formula_with_no_stored_value_is_never_silently_empty(caplog):
    rows = [[None, "id", "q", "expected", "note"], [None, 1, "a", "=UPPER(C2)", "x"]]
    assert "a.xlsx:2: the formula in D2 (`expected`) has no stored value" in refusal(
        suite(workbook("a.xlsx", other=[["=1+1"]], cases=rows))[0]
    )
    rows[1][3:] = ["A", "=LEN(C2)"]
    assert read(workbook("b.xlsx", cases=rows)) == {"1": ("a", "A")}
    assert "b.xlsx:2: the formula in E2 (`note`)" in caplog.text


@pytest.mark.slow
def test_aliases_count_towards_the_size_of_a_case():
    text = "x" * 100_000
    write("a.yaml", f"- a: &a {text}\n  q: [{', '.join(['*a'] * 1100)}]\n  expected: b\n")
    assert "a.yaml:2: the text that these aliases stand for is over the limit of 32 MB" in refusal(
        suite("a.yaml")[0]
    )
    shared = "".join(f"- {{id: {n}, q: *a, expected: b}}\n" for n in range(400))
    write("b.yaml", f"- {{id: first, q: &a {text}, expected: b}}\n{shared}")
    assert not suite("b.yaml")[0].validate()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv.gz", 'id,q,expected\n1,"2+2, please",4\n2,café,007\n'),
        ("a.JSONL.GZ", '{"id":1,"q":"2+2, please","expected":4}\n{"id":2,"q":"café","expected":"007"}'),
    ],
)  # fmt: skip
def test_a_text_format_may_be_compressed(name, text):
    assert read(write(name, packed := gzip.compress(text.encode()))) == CLEAN
    assert "ended before the end" in refusal(suite(write(name, packed[:-12]))[0])
    assert "Not a gzipped file" in refusal(suite(write(name, text))[0])


def test_parquet_values_keep_their_types():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {
        "ID": [1, 2],
        "q": [{"items": ["a"], "at": datetime.date(2026, 1, 5), "price": Decimal("1.10")}, None],
        "expected": pyarrow.array([0.1, float("nan")], pyarrow.float32()),
    }
    parquet.write_table(pyarrow.table(columns), "a.parquet")
    assert read("a.parquet") == {
        "1": ({"items": ["a"], "at": "2026-01-05", "price": 1.1}, "0.1"),
        "2": (None, ""),
    }
    assert "cannot be read as Parquet" in refusal(suite(write("b.parquet", "id,q"))[0])


def test_parquet_values_that_python_cannot_hold_are_refused():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    for column in (
        pyarrow.array([2**60], pyarrow.timestamp("us")),
        pyarrow.array([[("a", 1), ("a", 2)]], pyarrow.map_(pyarrow.string(), pyarrow.int64())),
    ):
        parquet.write_table(pyarrow.table({"q": column, "expected": ["x"]}), "a.parquet")
        assert "cannot be read as Parquet" in refusal(suite("a.parquet")[0])


def test_parquet_without_its_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install 'bakeoff[parquet]'" in refusal(suite(write("a.parquet", "PAR1"))[0])


EXPORT = """
    Ticket ID,Channel,Language,Queue,Stars,Done,q,expected
    T-1,email,en,billing,10,TRUE,a,x
    T-2,chat; phone,,spam,2,FALSE,b,y
    T-2,chat; phone,,bugs,,FALSE,c,z
"""


def test_an_export_names_its_own_id_and_tag_columns():
    entry = {"id": "ticket id", "tags": ["Channel", "Language"], "where": "Queue != 'spam'"}
    built, _ = suite([{"file": write("a.csv", EXPORT), **entry}])
    assert [(a.case, list(a.tags)) for a in built.run().attempts] == [
        ("T-1", ["email", "en"]),
        ("T-2", ["chat", "phone"]),
    ]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("stars > 3", "a"),
        ("stars in [2, 10] and ticket_id != 'T-1'", "b"),
        ("Stars != 2", "ac"),
        ("not done", "bc"),
        ("{{ done == true }}", "a"),
    ],
)
def test_a_condition_reads_a_cell_as_the_number_or_boolean_beside_it(where, kept):
    found = read({"file": write("a.csv", EXPORT), "where": where})
    assert "".join(q for q, _ in found.values()) == kept


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"id": "TicketId"}, "cases.id: there is no column `TicketId`. Did you mean `Ticket ID`?"),
        ({"where": "queue != spam"}, "cases.where: there is no column `spam`"),
        ({"where": "Ticket ID = 1"}, "cases.where: must be a condition"),
        ({"where": "queue > 3"}, 'a.csv:2: `where` compares "billing" with a number'),
        ({"where": "queue == 'sales'"}, "cases.where: no row of a.csv meets this condition"),
    ],
)
def test_a_mistake_in_naming_columns_is_refused(entry, message):
    write("a.csv", EXPORT)
    assert message in refusal(suite({"file": "a.csv", **entry})[0])


def test_an_inline_case_may_have_a_value_called_file():
    cases = [{"id": "a", "file": "sales.csv"}]
    run = Suite(cases=cases, arms={"a": lambda file: file}, checks=[{"equals": "sales.csv"}]).run()
    assert run.arms["a"].passed == 1


def test_rows_above_a_gap_are_never_dropped_as_the_title_of_wider_ones():
    table = write("a.csv", "Satz,Art\neins,a\nzwei,b\n\nvier,b,unsure\nelf,a,check\n")
    assert "a.csv:5: this row has 3" in refusal(Suite(cases=table, arms={"a": lambda case: ""}))


@pytest.mark.parametrize(
    "table", ["Sums;Q3\n\nq;note\na;b\n", "Sums;Q3\nq;note\na;b\n", "Sums;Q3\nx;y;z\na;b;c\n"]
)
def test_an_error_names_a_header_that_may_be_a_title(table):
    message = refusal(suite(write("a.csv", table))[0])
    assert 'Line 1, "Sums, Q3", was taken as the header' in message


@pytest.mark.parametrize(
    "table",
    [
        'x,y\n"Dear Bo,\n\none, two, three\nfour, five, six",a\nb,c\n',
        ",x,y\n\n0,a,b\n1,c,d\n",
        "x,y\n\na,b\nc,d\n",
    ],
)
def test_an_empty_line_alone_does_not_make_a_title_of_the_header(table):
    built = Suite(cases=write("a.csv", table), arms={"a": lambda case: case["x"]})
    assert built.run().arms["a"].passed == 2
