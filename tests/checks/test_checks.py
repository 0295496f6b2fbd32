import cProfile
import inspect
import json
import math
import pstats
import re
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import Event, Outcome, Score, Suite, SuiteError, checks, compare, open_run

from support.helpers import only, refusal, write


def attempt(output, *check_list, **values):
    cases = [{"out": output, **values}]
    return only(
        Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=check_list).run().attempts
    )


def score(output, check, **values):
    return only(attempt(output, check, **values).scores)


SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
DRAFT_7_ANCHOR = DRAFT_7 | {"$ref": "#n", "definitions": {"n": {"$id": "#n", "type": "integer"}}}
NESTED_PRICES = DRAFT_7 | {"multipleOf": 0.01, "items": {"$ref": "#"}}
BUNDLED = {
    "$ref": "urn:b",
    "$defs": {"b": {"$id": "urn:b", "$ref": "#/$defs/n", "$defs": {"n": {"type": "integer"}}}},
}


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (checks.equals("Oslo"), ["Oslo", " Oslo\n"], ["oslo", "Oslo.", ""]),
        (checks.equals("caf\u00e9"), ["cafe\u0301"], ["cafe"]),
        (checks.equals("stra\u00dfe", ignore_case=True), ["STRASSE"], ["STRASE"]),
        (checks.equals("Oslo"), ["<think>Not Bergen.</think>Oslo"], ["<think>Oslo"]),
        (checks.not_contains("Bergen"), ["<think>Not Bergen.</think>Oslo"], ["Bergen"]),
        (checks.contains("oslo", ignore_case=True), ["In OSLO."], ["Os lo"]),
        (checks.contains_all(["1,000", "in stock"]), ["1,000 in stock"], ["1 000 in stock"]),
        (checks.contains_all("a;b", separator=";"), ["b a"], ["a"]),
        (checks.not_contains(["x", "y"]), ["z"], ["y"]),
        (checks.contains_any(["x", "y"]), ["y"], ["z"]),
        (checks.starts_with("Dear"), ["\nDear Sam"], ["Oh Dear"]),
        (checks.matches(r"^\d{3}$"), ["123"], ["1234"]),
        (checks.min_length(2), ["ab"], ["a", "e\u0301"]),
        (checks.max_length(2), ["", "ab"], ["abc"]),
        (checks.number(5), ["5.0", "+5", " 5.\n"], ["25", "-5", "It is (5)!", "five", "5,0"]),
        (checks.number(5, extract=r"-?\d+"), ["It is (5)!", "4, no, 5"], ["5, no, 4", "none"]),
        (checks.number(1200), ["1,200", "$1200.00", "1.2e3"], ["1.200", "12,00", "1e999"]),
        (checks.number(-3), ["-$3", "$-3", "\u22123"], ["3", "--3"]),
        (checks.number(0.7, tolerance=0.2), ["0.9", ".5"], ["0.91"]),
        (checks.number(2**63 + 1), [str(2**63 + 1)], [str(2**63)]),
        (
            checks.valid_json(),
            ['{"a": 1}', '```json\n{"a": 1}\n```', "```\n7\n```", "null"],
            ["Sure, the city is Oslo", '{"a": NaN}', "[" * 100_000, "[" * 101 + "]" * 101, ""],
        ),
        (checks.json_equals({"n": 1}), ['{"n": 1.0}'], ["null", "7", "[1]", '{"n": true}', "{}"]),
        (checks.json_equals({"a": 1, "b": 2}), ['{"b":2,"a":1}'], ['{"a":1,"b":2,"c":3}']),
        (checks.json_equals("P1", field="p"), ['{"p": "P1"}'], ['{"p": 1}']),
        (checks.json_schema(SCHEMA), ['{"n": 1}'], ['{"n": "1"}', "{}", "n"]),
        (checks.json_schema({"multipleOf": 0.01}), ["19.99", "7", '"x"'], ["19.995", "1e999"]),
        (checks.json_schema({"format": "regex"}), ['"a+"'], ['"("', '"a{99999999999999999999}"']),
        (checks.json_schema({"const": {"$ref": "x"}}), ['{"$ref": "x"}'], ["1"]),
        (checks.json_schema(BUNDLED), ["1"], ["1.5"]),
        (checks.json_schema(DRAFT_7_ANCHOR), ["1"], ["1.5"]),
        (checks.json_schema(NESTED_PRICES), ["[[19.99]]"], ["[[19.995]]"]),
        (checks.json_equals({1: (2, 3)}), ['{"1": [2, 3]}'], ['{"1": [3, 2]}']),
        (checks.records(({"k": (1, 2)},), key="k"), ['[{"k": [1, 2]}]'], ["[]"]),
        (checks.label("Billing"), [" BILLING\n"], ["Billing issue"]),
        (checks.labels("a;b"), ["B, a", '["b", "A", "a"]', "a\nb"], ["a", "a, b, c", ""]),
        (checks.labels("x, y|z", separator="|"), ["z | x, y"], ["x|y|z"]),
        (checks.labels([]), ["", "[]"], ["a"]),
        (checks.edit_distance("necessary"), ["neccessary"], ["nasty"]),
        (checks.edit_distance("cat", max_distance=1), ["cut"], ["cub"]),
        (
            checks.equals("x", field="items[-1].sku"),
            ['{"items": [{"sku": "x"}]}'],
            ['{"items": []}', "x"],
        ),
        (checks.equals("1.10", field="v"), ['{"v": 1.10}'], ['{"v": 1.1}']),
        (checks.contains("sorry", not_=True), ["fine"], ["sorry"]),
        (
            checks.equals("x", field="a", not_=True),
            ['{"a": "y"}'],
            ['{"a": "x"}', "not JSON", "{}"],
        ),
        (checks.contains_all(["a", "b", "c"], threshold=2 / 3), ["a b"], ["a"]),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_each_kind_passes_and_fails_what_it_should(check, passing, failing):
    cases = [{"out": output} for output in passing + failing]
    attempts = list(
        Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=[check]).run().attempts
    )
    assert [each.status for each in attempts] == ["pass"] * len(passing) + ["fail"] * len(failing)
    assert all(each.scores[0].reason for each in attempts)


@pytest.mark.parametrize(
    ("check", "output", "reason"),
    [
        (checks.equals("Oslo"), "oslo", "only the letter case differs"),
        (checks.number(5), "about 5", "`extract` can pick one out"),
        (checks.json_equals({"a": [1, 2]}), '{"a": [1, 3]}', "at `a[1]`: expected 2, found 3"),
        (checks.json_schema(SCHEMA), '{"n": "x"}', "at `n`: 'x' is not of type 'integer'"),
        (checks.labels("a;b"), "a;c", 'missing "b"; unexpected "c"'),
        (checks.equals("x", field="b"), '{"a": 1}', 'no field `b` in {"a": 1}'),
    ],
)
def test_a_reason_says_what_to_mend(check, output, reason):
    assert reason in score(output, check).reason


def test_a_lone_variable_keeps_its_type():
    assert score('{"n": [1]}', checks.json_equals("{{ want }}"), want={"n": [1]}).passed
    assert score("b, a", checks.contains_all("{{ want.all }}"), want={"all": ["a", "b"]}).passed


def test_a_spreadsheet_cell_serves_as_a_number_a_list_or_an_object():
    assert score("abc", checks.max_length("{{ most }}"), most="3").passed
    assert score("b a", checks.contains_all("{{ want }}"), want='["a", "b"]').passed
    assert score('{"n":1}', checks.json_equals("{{ want }}"), want='{"n": 1}').passed


@pytest.mark.parametrize(
    ("found", "expected_score"),
    [
        ([("A", 0.7, 1), ("B", 0.3, 2)], 1),
        ([("B", 0.6, 1), ("A", 0.4, 2)], 0.5),
        ([("A", 0.8, 1)], 0.5 * 2 / 3 + 0.25),
        ([("A", 0.6, 1), ("B", 0.2, 3), ("C", 0.2, 2)], 0.775),
        ([("A", 0.9, 1), ("B", 0.1, 2)], 1),
        ([("A", "many", 1), ("B", None, 2)], 0.75),
        ([], 0),
    ],
)
def test_records_weigh_keys_and_fields(found, expected_score):
    def objects(rows):
        return [dict(zip(("use", "share", "order"), row, strict=True)) for row in rows]

    fields = {"use": {"weight": 2}, "share": {"tolerance": 0.2}, "order": {}}
    check = checks.records(objects([("A", 0.7, 1), ("B", 0.3, 2)]), key="use", fields=fields)
    result = score(json.dumps(objects(found)), check)
    assert (result.score, result.passed) == (pytest.approx(expected_score), expected_score == 1)


def test_weights_shape_the_mean_and_pass_score_lets_it_pass():
    both = checks.contains("a", weight=3), checks.contains("b")
    assert (attempt("a", *both).status, attempt("a", *both).score) == ("fail", 0.75)
    assert attempt("a", *both, pass_score=0.75).status == "pass"
    assert attempt("b", *both, pass_score=0.75).status == "fail"


def test_a_case_adds_checks_of_its_own_and_repeats_are_numbered():
    result = attempt("ab", checks.contains("a"), checks.contains("b"), checks=[{"contains": "c"}])
    named = [(each.check, each.passed) for each in result.scores]
    assert named == [("contains", True), ("contains_2", True), ("contains_3", False)]


def test_a_function_gets_its_parameters_by_name():
    async def sees_all(output, outcome, case, order_id: str, count: int, absent="default"):
        assert isinstance(outcome, Outcome)
        return Score(True, 0.9, f"{output} {case['order_id']} {order_id!r} {count + 1} {absent}")

    result = score("hi", sees_all, order_id=7, count="2", outcome="a column")
    assert (result.check, result.score, result.reason) == ("sees_all", 0.9, "hi 7 '7' 3 default")


@pytest.mark.parametrize(
    ("value", "passed"), [(True, True), (False, False), (0.5, True), (0.49, False)]
)
def test_a_function_may_return_a_bool_or_a_number(value, passed):
    result = score("", lambda output: value)
    assert (result.passed, result.score) == (passed, float(value))


@pytest.mark.parametrize("bad", [None, math.nan, 1.5, "yes", ZeroDivisionError(), SystemExit(1)])
def test_a_broken_check_is_an_error_on_that_case_alone(bad):
    def fragile(output):
        if output == "good":
            return True
        if isinstance(bad, BaseException):
            raise bad
        return bad

    cases = [{"out": "bad"}, {"out": "good"}]
    run = Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=[fragile]).run()
    broken, _ = run.attempts
    assert (broken.status, broken.error_source, broken.output) == ("error", "check", "bad")
    assert "`fragile`" in broken.error
    assert (run.arms["a"].pass_rate, run.arms["a"].mean_score, run.arms["a"].errors) == (1, 1, 1)


def test_a_tuple_in_a_tool_call_is_the_list_that_json_would_hold():
    def app():
        return Outcome("", events=[Event("tool_call", "move", {"to": (1, 2)})])

    check = checks.called_tool("move", arguments={"to": [1, 2]})
    assert (
        Suite(cases=[{"id": "a"}], arms={"a": app}, checks=[check]).run().arms["a"].pass_rate == 1
    )


@pytest.mark.slow
def test_a_runaway_pattern_is_stopped():
    result = attempt("a" * 60 + "!", checks.matches("^(a|aa)+(?<!b)\\1$"))
    assert "limit of 2 s" in result.error


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (checks.json_schema({"$ref": "#/$defs/gone"}), "is not in the schema"),
        (checks.contains(["a", "b"]), "`contains_all`"),
        (checks.equals, "needs its argument"),
        (checks.matches("("), "not a regular expression"),
        (checks.number("{{ out }}"), '"x" is not a number'),
        (checks.contains("{{ blank }}"), "must be text, not empty"),
        (checks.contains_any([]), "needs text to look for"),
        (checks.starts_with(" {{ blank }} "), "needs text to look for"),
        (checks.json_schema({"type": "objekt"}), "is not a JSON Schema"),
        (checks.json_schema({"$ref": "other.json"}), "is never fetched"),
        (checks.json_schema(DRAFT_7 | {"items": [{"$ref": "other.json"}]}), "is never fetched"),
        (checks.json_schema({"$ref": "#/own", "own": {"$ref": "#/gone"}}), "is not in the schema"),
        (checks.json_schema({"$ref": "#/own", "own": {"properties": [1]}}), "not a JSON Schema"),
        (checks.json_schema({"$ref": "#/enum/x", "enum": [1]}), "is not in the schema"),
        (checks.json_schema({"$ref": "#/enum", "enum": [1]}), "not a schema"),
        (checks.json_schema({"$schema": 7}), "address of a JSON Schema dialect"),
        (checks.records([{"k": 1}]), "needs `key`"),
        (checks.equals("x", field="a..b"), "is not a path"),
        ({"equals": "x", "ignorecase": True}, "Did you mean `ignore_case`?"),
        ({"equals": "x", "contains": "y"}, "Give each a list item"),
        (lambda text: True, "never sees the answer"),
        (lambda output, wanted: True, "needs `wanted`"),
    ],
)
def test_a_check_that_cannot_work_is_refused_before_any_call(check, message):
    calls = []
    suite = Suite(
        cases=[{"out": "x", "blank": ""}], arms={"a": lambda: calls.append(1)}, checks=[check]
    )
    assert message in refusal(suite)
    assert not calls


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(st.text() | json_values.map(json.dumps), min_size=1, max_size=10))
def test_no_answer_makes_a_built_in_check_raise(outputs):
    every_kind = [
        checks.number(1), checks.valid_json(), checks.json_equals([1]), checks.json_schema(SCHEMA),
        checks.labels("a", field="[0]"), checks.label("a"), checks.records([{"k": 1, "v": 2}], key="k"),
        checks.edit_distance("a"), checks.equals("a", extract="(b)?"),
    ]  # fmt: skip
    cases = [{"out": output} for output in outputs]
    assert (
        Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=every_kind)
        .run()
        .arms["a"]
        .errors
        == 0
    )


@given(json_values)
def test_any_json_equals_itself(value):
    assert score(
        json.dumps([value], indent=1), checks.json_equals("{{ want }}"), want=[value]
    ).passed


def test_a_schema_can_be_a_file():
    write("schema.json", json.dumps(SCHEMA))
    assert [
        score(text, checks.json_schema("schema.json")).passed for text in ('{"n": 1}', "{}")
    ] == [True, False]


def test_a_score_that_cannot_be_stored_is_that_checks_error():
    class Unprintable:
        def __str__(self):
            raise RuntimeError

    assert attempt("x", lambda output: Score(True, found=Unprintable())).error_source == "check"


def test_a_columns_name_without_braces_draws_a_warning():
    suite = Suite(
        cases=[{"out": "x", "want": "x"}],
        arms={"a": {"recorded": "out"}},
        checks=[checks.equals("want")],
    )
    assert '"{{ want }}"' in only(suite.validate()).message


LISTS = [
    '["refund", "voucher"]',
    "['refund', 'voucher']",
    "['refund' 'voucher']",
    "('refund', 'voucher')",
    "[refund, voucher]",
    "{refund,voucher}",
]


def test_a_list_in_a_cell_is_a_list_however_it_is_written():
    check_list = [
        kind("{{ cell }}")
        for kind in (checks.not_contains, checks.contains_any, checks.contains_all, checks.labels)
    ]
    cases = [{"cell": cell, "out": "voucher, refund"} for cell in LISTS]
    run = Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=check_list).run()
    passed = [[score.passed for score in each.scores] for each in run.attempts]
    assert passed == [[False, True, True, True]] * len(LISTS)


def test_an_object_in_a_cell_may_be_as_python_prints_it():
    assert score(
        '{"a": [true, null]}', checks.json_equals("{{ x }}"), x="{'a': [True, None]}"
    ).passed
    assert score('[{"k": 1}]', checks.records("{{ x }}", key="k"), x="[{'k': 1}]").passed
    assert not score("[]", checks.json_schema("{{ x }}"), x="{'type': 'object'}").passed
    call = Outcome("", events=[Event("tool_call", "b", {"id": 2}), Event("tool_call", "c")])
    check_list = [checks.called_tool("{{ x }}"), checks.called_tool("b", arguments="{{ y }}")]
    suite = Suite(
        cases=[{"x": "['b', 'c']", "y": "{'id': 2}"}], arms={"a": lambda: call}, checks=check_list
    )
    assert only(suite.run().attempts).status == "pass"


FORBIDDING = [
    checks.not_contains("{{ x }}"),
    checks.not_contains(["{{ x }}", "sorry"]),
    checks.contains_any("{{ x }}", not_=True),
    checks.contains_any([["{{ x }}"], "sorry"], not_=True),
]


def passes(check_list, cells, reply):
    """Whether each check passes the reply, for each cell."""
    run = Suite(cases=[{"x": x} for x in cells], arms={"a": lambda: reply}, checks=check_list).run()
    return [score.passed for each in run.attempts for score in each.scores]


def test_a_forbidden_text_is_found_in_a_list_of_one_and_in_a_list_of_lists():
    cells = ["[refund]", "{refund}", '[["x"],["refund"]]', ["refund"], [["refund"]], [7, 404]]
    cells += LISTS
    assert set(passes(FORBIDDING, cells, "A refund: 404.")) == {False}
    assert set(passes(FORBIDDING, cells, "Welcome.")) == {True}
    assert not score("a refund", checks.not_contains([["refund", "voucher"], "sorry"])).passed
    assert not score("a refund", checks.contains("{{ x }}", not_=True), x="[refund]").passed
    call = Outcome("", events=[Event("tool_call", "wipe")])
    never = [checks.called_tool("{{ x }}", not_=True)]
    assert passes(never, ["[wipe]", "{wipe}", "[save]"], call) == [False, False, True]


def test_a_list_of_one_accepts_the_right_answer():
    wanted = [kind("{{ x }}") for kind in (checks.labels, checks.contains_all, checks.retrieval)]
    wanted.append(checks.contains_all(["{{ x }}", "fund"]))
    assert passes(wanted, ["[refund]", "{refund}"], "refund") == [True] * 8
    assert passes(wanted, ["[refund]", "{refund}"], "fund") == [False] * 8
    assert passes(wanted[:1], ["[SAFE]", "[UNSAFE]", "{}"], "[SAFE]") == [True, False, False]
    assert passes(wanted[:1], ["{}"], "") == [True]


def test_a_required_list_of_numbers_inside_a_list_is_found_whole():
    wanted = [checks.contains_all(["{{ x }}", "sorted"])]
    assert passes(wanted, ["[1, 2]", "[2, 1]"], "sorted: [1, 2]") == [True, False]


def test_text_in_brackets_can_still_be_forbidden():
    cells = ["[REDACTED]", '["[REDACTED]"]', ["[REDACTED]"]]
    assert set(passes(FORBIDDING, cells, "It is [REDACTED].")) == {False}
    assert set(passes(FORBIDDING, cells, "ACTED")) == {True}
    assert set(passes(FORBIDDING, cells[1:], "REDACTED")) == {True}
    assert score("REDACTED", checks.not_contains(["[REDACTED]", "{{ x }}"]), x="y").passed
    assert score("anything", checks.not_contains("{{ x }}"), x="[]").passed
    assert not score("got []", checks.not_contains("[]")).passed


@pytest.mark.parametrize(
    ("check", "cell", "message"),
    [
        (checks.not_contains("{{ x }}"), '["refund", "vouch', "starts like a list"),
        (checks.contains("{{ x }}", not_=True), LISTS[0], "Use `not_contains`"),
        (checks.contains("{{ x }}", not_=True), '[["refund"]]', "Use `not_contains`"),
        (FORBIDDING[0], '{"words": ["refund"]}', "holds the object"),
        (FORBIDDING[1], {"words": ["refund"]}, "holds the object"),
        (FORBIDDING[2], '[{"word": "refund"}]', "holds the object"),
    ],
)
def test_a_cell_that_would_ban_nothing_is_refused(check, cell, message):
    assert message in refusal(Suite(cases=[{"x": cell}], arms={"a": lambda: ""}, checks=[check]))


ON_A_TRACE = [
    checks.called_tool("delete_account"),
    checks.called_tool("delete_account", count=0),
    checks.used_skill("x"),
    checks.used_subagent(),
    checks.hook_fired("Stop"),
    checks.max_turns(3),
    checks.max_cost_usd(1),
]


def test_no_evidence_is_no_pass_negated_or_not():
    cases = [
        {"id": f"{n}{negated}", "checks": [{**check, "not": negated}]}
        for n, check in enumerate(ON_A_TRACE)
        for negated in (False, True)
    ]
    arms = {"text": lambda: "Done.", "outcome": lambda: Outcome("Done.")}
    attempts = list(Suite(cases=cases, arms=arms).run().attempts)
    assert {(each.status, each.error_source) for each in attempts} == {("error", "check")}
    assert "Return `Outcome(text, events=[...])`" in attempts[0].error


def test_an_empty_trace_is_evidence_live_cached_and_replayed():
    arms = {
        "said": {"python": lambda: Outcome("Done.", events=[]), "cache": True},
        "silent": {"python": lambda: Outcome("Done."), "cache": True},
    }
    suite = Suite(cases=[{}], arms=arms, checks=[checks.called_tool("delete_account", not_=True)])
    for options in ({"record": "calls.jsonl"}, {}, {"replay": "calls.jsonl"}):
        assert [each.status for each in suite.run(**options).attempts] == ["pass", "error"]


def test_a_check_on_the_trace_of_an_arm_that_cannot_have_one_is_refused():
    check = checks.called_tool("delete_account", not_=True)
    suite = Suite(cases=[{"out": ""}], arms={"a": {"recorded": "out"}}, checks=[check])
    assert "reports no `tool_call` events" in refusal(suite)


def test_a_case_s_own_check_on_the_trace_warns_of_each_arm_that_cannot_have_one():
    case = {"id": "c", "out": "x", "checks": [checks.called_tool("search")], "arms": ["a"]}
    arms = {"a": {"recorded": "out"}, "b": {"recorded": "out"}}
    warning = only(Suite(cases=[case], arms=arms).validate())
    assert warning.severity == "warning"
    assert warning.message.startswith("arms.a: reports no `tool_call` events, which check")


def test_a_wrong_option_is_refused_where_it_is_written():
    with pytest.raises(SuiteError, match=r"no option `ignorecase`. Did you mean `ignore_case`\?"):
        checks.equals("x", ignorecase=True)
    assert checks.equals("x", **{"not": True}) == checks.equals("x", not_=True)
    assert checks.file("a.txt", contains="x", ignore_case=True)["contains"] == "x"


def test_each_kind_shows_its_options_and_an_example_that_is_valid():
    kinds = [each for each in vars(checks).values() if repr(each).startswith("checks.")]
    examples = []
    for kind in kinds:
        assert {"name", "not_", "weight"} <= inspect.signature(kind).parameters.keys()
        lines = re.findall(rf"(?m)^ +({kind!r}\(.*)", kind.__doc__)
        assert lines, kind
        examples += map(eval, lines)
    assert "ignore_case" in inspect.signature(checks.equals).parameters
    case = {name: "1" for each in examples for name in re.findall(r"{{ (\w+) }}", str(each))}
    examples = [{**each, "sandbox": False} if "command" in each else each for each in examples]
    suite = Suite(
        cases=[case | {"items": [{"sku": 1, "qty": 1}]}], arms={"a": lambda: ""}, checks=examples
    )
    errors = [each.message for each in suite.validate() if each.severity == "error"]
    assert [each for each in errors if "is no agent" not in each] == []


def is_short(output, limit, mark=""):
    return Score(len(output) < limit, reason=mark)


def test_with_gives_a_function_arguments_that_win_over_a_column_and_count_as_an_edit():
    check = checks.python(is_short, with_={"limit": 5, "mark": "{{ kept }}"})
    result = score("abc", check, limit=1)
    assert (result.passed, result.reason) == (True, "{{ kept }}")
    runs = [
        Suite(cases=[{}], arms={"a": lambda: "abc"}, checks=[partial(is_short, limit=n)]).run()
        for n in (2, 5)
    ]
    assert "`is_short` changed" in " ".join(str(compare(*runs)).split())
    wrong = checks.python(is_short, with_={"limt": 5})
    assert "`limt`" in refusal(Suite(cases=[{}], arms={"a": lambda: ""}, checks=[wrong]))


@pytest.mark.slow
def test_cases_that_each_name_their_own_check_take_work_in_proportion():
    def calls_for(count):
        cases = [{"out": "x", "checks": [{"name": f"k{n}", "label": "x"}]} for n in range(count)]
        run = Suite(cases=cases, arms={name: {"recorded": "out"} for name in "ab"}).run()
        with cProfile.Profile() as profile:
            compare(open_run(run.id), open_run(run.id))
        return pstats.Stats(profile).total_calls

    calls_for(2)  # The first run imports modules.
    assert calls_for(200) < 4.5 * calls_for(50)


def test_an_app_that_is_not_seen_into_gives_no_evidence_on_any_turn():
    steps = [Event("user"), Event("turn", output="a")] * 2
    outcome = Outcome("a", events=[*steps, Event("untraced")])
    on_tools = checks.called_tool("delete_account", not_=True)
    cases = [{"checks": [each]} for each in (on_tools, {**on_tools, "turn": 1}, {"max_turns": 2})]
    attempts = Suite(cases=cases, arms={"a": lambda: outcome}).run().attempts
    assert [each.status for each in attempts] == ["error", "error", "pass"]
