"""`retrieval` and `overlap`, against the values that the usual libraries give."""

import json

import pytest

from bakeoff import Suite, checks

from support.helpers import PROJECT, refusal


def reference_cases(name):
    return json.loads((PROJECT / "tests" / "data" / name).read_bytes())["cases"]


def values(cases, check_list):
    run = Suite(cases=cases, arms={"a": {"recorded": "output"}}, checks=check_list).run()
    return [{score.check: score.score for score in each.scores} for each in run.attempts]


def test_retrieval_equals_trec_eval():
    cases = [each for each in reference_cases("retrieval_reference.json") if each["expected"]]
    check_list = [
        checks.retrieval("{{ relevant }}", score=score, k="{{ k }}", name=f"{score}_at_k")
        for score in ("recall", "precision", "mrr", "ndcg", "map")
    ] + [checks.retrieval("{{ relevant }}", score=score, name=score) for score in ("mrr", "map")]
    found = values([{**each, "output": each["retrieved"]} for each in cases], check_list)
    assert len(cases) == 25
    assert found == [pytest.approx(each["expected"]) for each in cases]


@pytest.mark.parametrize("relevant", ["7; 9", "[7, 9]", "['7', '9']", "{'7': 2, '9': 1, '8': 0}"])
def test_ids_may_be_written_in_any_usual_way(relevant):
    outputs = ["[8, 7]", '["8", "7"]', "8, 7", '[{"id": 8}, {"id": 7, "text": "x"}]', "7"]
    cases = [
        {"output": output, "relevant": relevant} for output in [*outputs, '{"ids": [7]}', "[7"]
    ]
    found = values(cases, [checks.retrieval("{{ relevant }}")])
    assert [each["retrieval"] for each in found] == [0.5] * 5 + [0, 0]


def test_a_case_with_nothing_relevant_is_refused():
    suite = Suite(
        cases=[{"ids": "[]"}], arms={"a": lambda: "[]"}, checks=[checks.retrieval("{{ ids }}")]
    )
    assert "names no relevant id" in refusal(suite)


OVERLAPS = [checks.overlap("{{ reference }}", score=s, name=s) for s in ("f1", "rouge_l", "chrf")]


def test_overlap_equals_the_usual_libraries_and_reads_the_alphabets_that_they_drop():
    cases = reference_cases("text_metrics_reference.json")
    # 5 characters of 7 and of 5 are shared, and in order: 2 * 5 / 12.
    corrected = {"Cyrillic, identical": {"rouge_l": 1}, "Chinese": {"f1": 5 / 6, "rouge_l": 5 / 6}}
    expected = [
        {"f1": each["squad_f1"], "rouge_l": each["rouge_l_f"], "chrf": each["chrf"] / 100}
        | corrected.get(each["name"], {})
        for each in cases
    ]
    assert values(cases, OVERLAPS) == [pytest.approx(each) for each in expected]


def test_a_reference_that_is_only_an_article_or_a_sign_must_still_be_given():
    wrong = [("", "A"), ("the", "A"), ("B", "A"), ("", "the"), ("?", "a"), ("", "+"), ("-", "+")]
    right = [("A", "A"), ("(a)", "A."), ("+", "+")]
    cases = [{"output": output, "reference": reference} for output, reference in wrong + right]
    assert [each["f1"] for each in values(cases, OVERLAPS[:1])] == [0] * 7 + [1] * 3


def test_a_word_is_not_cut_at_its_vowel_signs_and_either_spelling_of_an_accent_will_do():
    cases = [
        {"output": "किताब मेज़ पर है।", "reference": "किताब घर पर है"},
        {"output": "cafe\u0301 ferme\u0301", "reference": "caf\u00e9 ferm\u00e9"},
    ]
    hindi, french = values(cases, OVERLAPS)
    assert (hindi["f1"], hindi["rouge_l"]) == (0.75, 0.75)
    assert french == pytest.approx({"f1": 1, "rouge_l": 1, "chrf": 1})
