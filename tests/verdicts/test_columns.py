"""The compact mappings of a large run behave as the plain dicts that they stand for."""

from hypothesis import given
from hypothesis import strategies as st

from bakeoff.analysis.columns import CaseList, Series, count_cases, on_shared_cases, side_by_side

IDS = ["a", "ab", "b", "é", "", "\ud83d"]
orders = st.lists(st.sampled_from(IDS), unique=True)
trials = st.lists(st.sampled_from([0.0, 0.5, 1.0]), max_size=3)


@st.composite
def arms(draw):
    """The ids, the column and the equal dict of up to three arms, which often ran the same cases."""
    usual, lists, found = draw(orders), {}, []
    for _ in range(draw(st.integers(1, 3))):
        ids = tuple(draw(st.just(usual) | orders))
        cases, series, plain = CaseList(), Series(), {}
        for case in ids:
            position = cases.append(case)
            for value in draw(trials):
                series.add(position, value)
                plain.setdefault(case, []).append(value)
        found.append((ids, series.by_case(lists.setdefault(ids, cases)).map(list), plain))
    return found


def assert_same(column, plain):
    assert list(column.items()) == list(plain.items())
    assert (list(column), list(column.values())) == (list(plain), list(plain.values()))
    assert len(column) == len(plain)
    assert [column.get(case) for case in IDS] == [plain.get(case) for case in IDS]


@given(arms())
def test_a_column_holds_the_cases_that_have_a_value(found):
    for _, column, plain in found:
        assert_same(column, plain)


@given(arms(), st.booleans())
def test_arms_are_narrowed_to_the_cases_that_all_have(found, has_a_dict):
    _, columns, plains = zip(*found, strict=True)
    shared = [case for case in plains[0] if all(case in each for each in plains)]
    narrowed = on_shared_cases(*columns[:-1], plains[-1] if has_a_dict else columns[-1])
    for column, plain in zip(narrowed, plains, strict=True):
        assert_same(column, {case: plain[case] for case in shared})


@given(arms())
def test_side_by_side_gives_each_case_that_has_a_value_once(found):
    orders, columns, plains = zip(*found, strict=True)
    cases = dict.fromkeys(case for ids in orders for case in ids)
    rows = [(case, [each.get(case) for each in plains]) for case in cases]
    assert list(side_by_side(columns)) == [(case, row) for case, row in rows if any(row)]
    assert count_cases(columns) == len(cases)
