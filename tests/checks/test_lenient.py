"""`lenient: true` forgives the form of an answer, and nothing else."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff import Suite, checks

from support.helpers import public_data, refusal

OBJECT = '{"n": 1}'


def scores(check_list, outputs):
    cases = [{"out": output} for output in outputs]
    run = Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=check_list).run()
    assert run.arms["a"].errors == 0
    return [attempt.scores for attempt in run.attempts]


@pytest.mark.parametrize(
    ("check", "forgiven", "wrong"),
    [
        (
            checks.label("C"),
            [
                *("**C**", "(C)", "C.", "Answer: C", "**Answer:** C", "**Answer: (C)**", "`c`"),
                *("**Answer:** **C**", "The correct answer is C.", "C)", "Option C", '"C"'),
                *("\\boxed{\\text{C}}", "B is too small.\nSo the answer is (C).", "Answer:\nC"),
                "It must be C. The answer is C.\n\n**Final answer:** C",
            ],
            [
                *("B or C", "Not C", "(B) or (C)", "**B** or **C**", "C?", "Wrong: C", "C++", ""),
                *("The answer is not C", "I doubt that the answer is C.", "C, D", "A: C", "B"),
                *("The answer is B. No wait. The answer is C.", "The answer is C. Or maybe B."),
                *(
                    "If it rains, the answer is C.",
                    "~~C~~",
                    "Label: B\nLabel: C",
                    "Answer: B\nAnswer: C",
                ),
            ],
        ),
        (checks.label("(C)"), ["C", "**(C)**"], ["(B)"]),
        (checks.label("[ ]"), ["So the answer is [ ]."], ["( )", "", "[]."]),
        (checks.label("card_arrival"), ["Card arrival.", "card\\_arrival"], ["card arrival fee"]),
        (checks.label("Счёт"), ["«счёт».", "**Счёт**"], ["Другой счёт"]),
        (
            checks.labels(["A", "C", "D"]),
            [
                *("A, C and D", "A, C, and D.", "**A**, **C**, **D**", "- A\n- C\n- D"),
                *("**A, C & D**", "Labels: (A), (C), (D)", "['A', 'C', 'D']", "[A, C, D]"),
                *("1. A\n2. C\n3. D", "A and C and D"),
            ],
            ["A, C or D", "A, C, not D", "A and C", "A, B, C and D", "A, C and/or D", "['A', 'C"],
        ),
        (
            checks.labels(["Terms and Conditions", "Billing"]),
            ["Terms and Conditions and Billing", "Billing and Terms and Conditions."],
            ["Terms and Billing"],
        ),
        (checks.labels([]), ["None."], ["A"]),
        (
            checks.number(72),
            [
                *("72,", "\\boxed{72}", "**72**", "$\\boxed{72}$", "Answer: $72.", "\\$72"),
                *("48 + 24 = 72\n#### 72", "Half is 24.\nA: 72", "So the answer is 72."),
                "We add them.\n\\[ \\boxed{72} \\]",
            ],
            [
                *("71 or 72", "(72)", "72 million", "not 72", "7,2", "72...", "72!", "72/2"),
                *("\\boxed{70}\n\\boxed{72}", "A: 70\nA: 72", "48 + 24 = 72", "-72", "7 2"),
            ],
        ),
        (checks.number(1200), ["\\boxed{1{,}200}"], ["1.200", "1 200"]),
        (checks.number("3,7", decimal=","), ["3.7", "**3,7**"], ["37", "3, 7"]),
        (
            checks.json_schema({"type": "object", "required": ["n"]}),
            [
                f"Here it is:\n```json\n{OBJECT}\n```",
                f"Here it is: ```json\n{OBJECT}\n```\nIt has one key [n].",
                f"Sure! {OBJECT} Anything else?",
                f"```json\n{OBJECT}\n```\nSave it:\n```sh\ncat > n.json\n```",
            ],
            [
                f"One:\n```json\n{OBJECT}\n```\nOr:\n```json\n{OBJECT}\n```",
                f'Either {OBJECT} or {{"n": 2}}',
                f'Not {{"n": 2}} but\n```json\n{OBJECT}\n```',
                f'Here: {{"items": [{OBJECT}, {{"n"',
                "Here: {'n': 1}",
            ],
        ),
        (checks.valid_json(), ["The list:\n[1, 2]"], ["As shown in [1] before.", "No."]),
        (checks.equals("1", field="n"), [f"Here it is:\n```\n{OBJECT}\n```"], ['So: {"n": "1."}']),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_form_is_forgiven_only_on_request_and_the_strict_check_says_so(check, forgiven, wrong):
    outputs = forgiven + wrong
    found = dict(zip(outputs, scores([check, {**check, "lenient": True}], outputs), strict=True))
    assert [output for output, (strict, _) in found.items() if strict.passed] == []
    assert [output for output, (_, lenient) in found.items() if lenient.passed] == forgiven
    assert [
        output for output, (strict, _) in found.items() if strict.lenient_would_pass
    ] == forgiven


PIECES = ["C", "B", "72", "**", "(", ")", ".", ",", " ", "\n", "Answer:", " and ", "```", "[", "]"]


@settings(max_examples=20)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), min_size=1))
def test_a_lenient_check_passes_all_that_a_strict_one_does_and_nothing_without_the_value(outputs):
    strict = [checks.label("C"), checks.labels("B,C"), checks.number(72), checks.valid_json()]
    both = strict + [{**check, "lenient": True} for check in strict]
    for output, found in zip(outputs, scores(both, outputs), strict=True):
        for before, after, value in zip(found[:4], found[4:], ["C", "C", "72", ""], strict=True):
            assert after.passed == (before.passed or before.lenient_would_pass)
            assert not after.passed or value in output


def test_a_forgiven_answer_counts_as_its_class_in_the_confusion_matrix():
    cases = [{"want": "Billing", "out": "**billing**"}, {"want": "Refund", "out": "Billing."}]
    check = checks.label("{{ want }}", lenient=True)
    run = Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=[check]).run()
    billing = run.arms["a"].checks["label"].classification.labels["Billing"]
    assert (billing.true_positives, billing.false_positives) == (1, 1)


def test_lenient_false_asks_for_strictness_and_gets_no_hint():
    [[score]] = scores([checks.label("C", lenient=False)], ["**C**"])
    assert (score.passed, score.lenient_would_pass) == (False, False)


def test_lenient_is_refused_where_it_would_do_nothing():
    suite = Suite(cases=[{}], arms={"a": lambda: ""}, checks=[checks.contains("x", lenient=True)])
    assert "lenient: goes with `field`, or with one of `label`" in refusal(suite)


@pytest.mark.parametrize(
    ("expected", "passing", "failing"),
    [
        ("3,7", ["3,7", "3,70 €"], ["37", "3.7"]),
        (3.7, ["3,7"], ["37"]),
        ("3.7", ["3,7"], ["37"]),
        (1.234, ["1,234"], ["1.234", "1234"]),
        ("5 480", ["5480", "5.480", "5\u202f480,00"], ["5,480", "54 80"]),
    ],
)
def test_a_decimal_comma(expected, passing, failing):
    found = scores([checks.number(expected, decimal=",")], passing + failing)
    assert [score.passed for [score] in found] == [True] * len(passing) + [False] * len(failing)


def test_a_json_number_has_a_decimal_point_whatever_the_language():
    found = scores(
        [checks.number("1,234", decimal=",", field="n")], ['{"n": 1.234}', '{"n": "1,234"}']
    )
    assert [score.passed for [score] in found] == [True, True]


@pytest.mark.slow
def test_on_recorded_working_it_passes_exactly_what_the_published_rules_pass():
    systems = {"6b_finetuning": 286, "175b_verification": 742}
    run = Suite(
        cases=public_data("gsm8k/solutions.jsonl"),
        arms={name: {"recorded": f"{name}.solution"} for name in systems},
        checks=[checks.number("{{ ground_truth }}", lenient=True)],
    ).run()
    assert {name: arm.passed for name, arm in run.arms.items()} == systems
