"""`parse_json` has a quick decoder, which must not differ from the standard library's."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff import Suite
from bakeoff.support import limits
from bakeoff.support.jsondata import parse_json
from bakeoff.support.values import plain

from support.helpers import only, write

NUMBERS = [
    *("0", "-0", "0.0", "-0.0", "0.1", "1.0", "1.10", "100.00", "0e0", "1e3", "1E3", "1e+3"),
    *("1e-7", "1e-07", "1e22", "1e+22", "5e-324", "1e-400", "1e400", "-1e400", "1e" + "9" * 20),
    *("0.1234567890123456789012345", "9007199254740993", "9007199254740993.0", "9" * 400),
    *(str(sign * 2**bits + step) for sign in (1, -1) for bits in (63, 64) for step in (-1, 0, 1)),
]
NOT_VALUES = [
    *("", "NaN", "Infinity", "-Infinity", "nan", "True", "nul", "'a'", "-", "+1", "01", "-01"),
    *("1.", ".5", "1e", "1e+", "1.e3", "1_0", "0x1", "1\u0661", "9" * 5000, "[1,]", '{"a":1,}'),
]
PARTS_OF_TEXT = [
    *("a", "é", "\U0001f600", "\x7f", "\u2028", "\uffff", "[", "{", r"\n", r"\/", r"\"", r"\\"),
    *(r"\u0000", r"\u00e9", r"\ud83d", r"\uDE00", r"\ud83d\ude00", "\ud83d", "\ude00"),
]
NOT_PARTS_OF_TEXT = ["\n", "\t", "\0", "\\", r"\x41", r"\'", r"\u12", r"\u+123", r"\ud83d\u12"]
STRAYS = ["", " ", "\r\n", "\x0b", "\x0c", "\xa0", "\ufeff", "\0", *',:[]{}"\\-.e0/']

texts = st.lists(st.sampled_from(PARTS_OF_TEXT), max_size=3).map(lambda p: f'"{"".join(p)}"')
scalars = st.one_of(
    texts,
    st.sampled_from([*NUMBERS, "true", "false", "null"]),
    st.integers(-(10**22), 10**22).map(str),
    st.builds("{}.{}{}".format, st.integers(), st.integers(0), st.sampled_from(["", "0", "E-5"])),
)
documents = st.recursive(
    scalars,
    lambda values: (
        st.lists(values, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.lists(st.tuples(texts, values).map(":".join), max_size=3).map(
            lambda pairs: f"{{{','.join(pairs)}}}"
        )
    ),
    max_leaves=6,
)


@st.composite
def damaged_documents(draw):
    text = draw(documents)
    start = draw(st.integers(0, len(text)))
    stray = draw(st.sampled_from(STRAYS + NOT_VALUES + NOT_PARTS_OF_TEXT))
    return text[:start] + stray + text[start + draw(st.integers(0, 1)) :]


def refuse(constant):
    raise ValueError(f"{constant} is not a JSON value")


def by_standard_library(text):
    decoder = json.JSONDecoder(parse_float=lambda each: (float(each), each), parse_constant=refuse)
    return decoder.decode(text)


def with_spellings(value):
    if isinstance(value, dict):
        return {key: with_spellings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_spellings(item) for item in value]
    return (plain(value), str(value)) if isinstance(value, float) else value


def reading(read, text):
    """The value as text, which tells 1 from `True` and shows the order of keys, or the refusal."""
    try:
        return ascii(read(text))
    except ValueError as error:
        return f"refused: {error}"


def assert_read_alike(text):
    ours = reading(lambda each: with_spellings(parse_json(each)), text)
    assert ours == reading(by_standard_library, text)


@settings(max_examples=200)
@given(documents | damaged_documents())
def test_any_text_is_read_or_refused_as_the_standard_library_does(text):
    assert_read_alike(text)


def test_every_edge_is_read_or_refused_as_the_standard_library_does():
    parts = PARTS_OF_TEXT + NOT_PARTS_OF_TEXT
    for value in [*NUMBERS, *NOT_VALUES, *(f'"{a}{b}"' for a in parts for b in ["", *parts])]:
        for text in (value, f"[{value}]", f'{{"a": 1, "b": 2, "a": {value}}}', f"{{{value}: 1}}"):
            assert_read_alike(text)
    for stray in STRAYS:
        assert_read_alike(f"{stray}1")
        assert_read_alike(f"1{stray}")


@pytest.mark.parametrize("core", ["1", r'"\ud83d"'])
def test_nesting_is_limited_whichever_decoder_reads_it(core):
    def nested(depth):
        return "[" * depth + core + "]" * depth

    assert_read_alike(nested(limits.NESTING))
    for depth in (limits.NESTING + 1, 100_000):
        with pytest.raises(ValueError, match=limits.TOO_DEEP):
            parse_json(nested(depth))


def test_a_cell_may_be_a_subclass_of_str_as_numpys_are():
    class Text(str):
        pass

    suite = Suite(
        cases=[{"cities": Text('["Oslo", "Lima"]')}],
        arms={"app": lambda: "Lima"},
        checks=[{"contains_all": "{{ cities }}"}],
    )
    assert only(suite.run().attempts).score == 0.5


def test_a_condition_can_look_into_a_cell_that_holds_json():
    write("cases.csv", 'id,plans\na,"[""pro""]"\nb,"[""promo""]"\n')
    cases = {"file": "cases.csv", "where": "'pro' in plans"}
    suite = Suite(cases=cases, arms={"app": lambda: "Lima"}, checks=[{"equals": "Lima"}])
    assert only(suite.run().attempts).case == "a"


def test_an_escaped_emoji_is_one_character_in_a_list_that_is_not_json():
    suite = Suite(
        cases=[{"banned": r"['\ud83d\ude00', 'half of one: \ud83d']"}],
        arms={"app": lambda: "Hello \U0001f600"},
        checks=[{"not_contains": "{{ banned }}"}],
    )
    assert only(only(suite.run().attempts).scores).found == ["\U0001f600"]
