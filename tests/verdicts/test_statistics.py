"""The pure functions, against brute force and against values from SciPy and scikit-learn."""

import csv
import itertools
import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.analysis.stats import choice, confirmation, estimates, paired, student, within_cases
from bakeoff.analysis.stats.classification import classify
from bakeoff.analysis.verdict import Entrant, decide
from bakeoff.core.metric import PASS_RATE

from support.helpers import marks_suite, only, public_data, stats_reference


@given(st.lists(st.integers(-6, 6), max_size=10), st.booleans())
def test_the_sign_flip_test_equals_trying_every_sign(gaps, as_floats):
    signs = itertools.product((1, -1), repeat=len(gaps))
    as_large = sum(abs(sum(map(int.__mul__, each, gaps))) >= abs(sum(gaps)) for each in signs)
    values = [gap / 7 for gap in gaps] if as_floats else gaps
    assert paired.sign_flip_p(values) == pytest.approx(as_large / 2 ** len(gaps))


@given(st.integers(0, 600), st.integers(0, 600))
def test_mcnemars_shortened_sum_equals_the_whole_one(wins, losses):
    tail = sum(math.comb(wins + losses, j) for j in range(min(wins, losses) + 1))
    whole = min(1, 2 * tail / 2 ** (wins + losses))
    assert paired.sign_flip_p([1] * wins + [-1] * losses) == pytest.approx(whole, rel=1e-12, abs=0)


def test_the_normal_form_of_the_sign_flip_test_meets_the_exact_one():
    gaps = [(-1) ** (n % 4 == 0) * (20 + n) for n in range(24)]
    as_floats = [gap / 100 for gap in gaps]
    assert paired.sign_flip_p(as_floats) == pytest.approx(paired.sign_flip_p(gaps), rel=0.15)


trials = st.lists(st.integers(0, 3), min_size=1, max_size=3)


@given(st.lists(st.tuples(trials, trials), min_size=1, max_size=2))
def test_the_narrower_test_equals_trying_every_split(cases):
    splits = [[sum(s) for s in itertools.combinations(a + b, len(a))] for a, b in cases]
    totals, seen = list(map(sum, itertools.product(*splits))), sum(sum(a) for a, _ in cases)
    tail = min(sum(each <= seen for each in totals), sum(each >= seen for each in totals))
    found = within_cases.permutation_test(cases)
    assert found.p_value == pytest.approx(min(1, 2 * tail / len(totals)))


def test_the_normal_form_of_the_narrower_test_is_mantel_and_haenszels():
    cases = [([1, 1, 0], [1, 0, 0])] * 160 + [([1, 0, 0], [1, 1, 0])] * 120
    variance = 280 * 3 * 3 * 3 * 3 / (6 * 6 * 5)
    expected = math.erfc((20 - 0.5) / math.sqrt(2 * variance))
    assert within_cases.permutation_test(cases).p_value == pytest.approx(expected)


def test_confirmation_keeps_to_its_false_alarm_budget_and_catches_most_breaks():
    chance = random.Random(0)

    def is_confirmed(pass_rate, suspects):
        counts, found = [0, 0], None
        while not found:
            counts[chance.random() < pass_rate] += 1
            found = confirmation.judge_suspect(*counts, suspects=suspects, baseline_passes=5)
        return found == "confirmed"

    # After five passes and a failure, an unchanged case's pass rate has this distribution.
    assert 20 <= sum(is_confirmed(chance.betavariate(6, 2), 1) for _ in range(8000)) <= 50
    assert sum(is_confirmed(chance.betavariate(6, 2), 10) for _ in range(4000)) <= 6
    assert sum(is_confirmed(0.1, 3) for _ in range(500)) >= 450


def test_the_two_ways_to_students_t_meet():
    steps = [student.t_point(n) - student.t_point(n + 1) for n in (999, 1000, 1001)]
    assert steps[1] == pytest.approx((steps[0] + steps[2]) / 2, rel=1e-4)


def bounds(interval):
    return dict(zip(("low", "high"), interval or (None, None), strict=True))


def pass_rate(passes, repeats, clusters=None):
    rates = [p / r for p, r in zip(passes, repeats, strict=True)]
    size = estimates.effective_size(rates, sum(repeats), clusters)
    return {
        "rate": estimates.mean(rates),
        "n_eff": size,
        **bounds(estimates.rate_interval(rates, sum(repeats), clusters)),
    }


def pass_k(passes, repeats, k):
    return {
        key: estimates.mean([function(each, repeats, k) for each in passes])
        for key, function in (("pass_at_k", estimates.pass_any), ("pass_hat_k", estimates.pass_all))
    }


def paired_binary(wins, losses, n):
    ties = "1" * (n - wins - losses)
    arms = {"a": "1" * wins + "0" * losses + ties, "b": "0" * wins + "1" * losses + ties}
    found = only(marks_suite(arms, reference_arm="b").run().comparisons)
    verdict = found.verdict.replace("unclear", "cannot tell")
    return {
        "difference": found.difference,
        "p": found.p_value,
        **bounds(paired.difference_interval([1] * wins + [-1] * losses + [0] * len(ties))),
        "verdict": verdict,
    }


def sign_flip(numerators=None, denominator=1, differences=None, clusters=None):
    values = differences or [each / denominator for each in numerators]
    return {
        "p": paired.sign_flip_p(numerators or values, clusters),
        **bounds(paired.difference_interval(values, clusters)),
    }


def cases_needed(wins, losses, n, comparisons):
    more = paired.more_to_tell([1] * wins + [-1] * losses + [0] * (n - wins - losses), comparisons)
    return {"more": more, "total": more and n + more}


def tied_with_best(file):
    rows = list(csv.DictReader(public_data(file).read_text().splitlines()))
    arms = {
        name: Entrant({row["id"]: [int(row[name])] for row in rows}) for name in list(rows[0])[1:]
    }
    # The reference values count only the tests against the best, as if the suite had named it.
    best = max(arms, key=lambda name: sum(int(row[name]) for row in rows))
    verdict = decide(PASS_RATE, arms, reference=best).verdict
    return {"best": verdict.best, "tied": list(verdict.tied_with_best)}


def classification(labels, gold, predicted):
    def as_set(value):
        return frozenset(value if isinstance(value, list) else [value])

    guesses = Counter(zip(map(as_set, gold), map(as_set, predicted), strict=True))
    found = classify(guesses, labels, is_single=isinstance(gold[0], str))
    return {
        "confusion": found.confusion,
        "accuracy": found.accuracy,
        "f1_by_label": [each.f1 for each in found.labels.values()],
        **{
            name: {key: getattr(getattr(found, name), key) for key in ("precision", "recall", "f1")}
            for name in ("micro", "macro")
        },
    }


def errors(a, b):
    arms = {
        name: ["E" if mark is None else str(mark) for mark in marks]
        for name, marks in (("a", a), ("b", b))
    }
    run = marks_suite(arms, reference_arm="a", gate={"min_pass_rate": 1, "max_error_rate": 1}).run()
    found = only(run.comparisons)
    gate_rates = [float(reason.split()[2].rstrip("%,")) / 100 for reason in run.gate.reasons]
    return {
        **{f"rate_{name}": arm.pass_rate for name, arm in run.arms.items()},
        **dict(zip(("gate_rate_a", "gate_rate_b"), gate_rates, strict=True)),
        "pairs": found.pairs,
        "wins_b": found.wins,
        "losses_b": found.losses,
        "p": found.p_value,
    }


METHODS = {
    "t_quantile": lambda p, df: {"t": student.t_point(df, p)},
    "wilson": lambda passes, n, confidence: bounds(estimates.wilson(passes / n, n, confidence)),
    "pass_rate": pass_rate,
    "mean_score": lambda scores, **given: {
        "mean": estimates.mean(scores),
        **bounds(estimates.mean_interval(scores, given.get("bounds"))),
    },
    "pass_k": pass_k,
    "paired_binary": paired_binary,
    "sign_flip": sign_flip,
    "holm": lambda p: {"adjusted": paired.holm(p)},
    "cases_needed": cases_needed,
    "tied_with_best": tied_with_best,
    "pareto": lambda arms, order: {
        "front": choice.pareto_front({k: tuple(v) for k, v in arms.items()})
    },
    "confirmation_calls": lambda suspects, baseline_repeats: {
        "r": confirmation.failures_to_confirm(suspects, baseline_repeats)
    },
    "classification": classification,
    "multilabel": classification,
    "errors": errors,
}


def assert_agrees(found, expected, where):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_agrees(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        for each, value in zip(found, expected, strict=True):
            assert_agrees(each, value, where)
    elif isinstance(expected, str | None):
        assert found == expected, where
    else:
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-10), where


@pytest.mark.parametrize("method", METHODS)
def test_the_reference_values_agree(method):
    reference = stats_reference()
    cases = [case for case in reference["cases"] if case["method"] == method]
    assert cases
    for case in cases:
        assert_agrees(METHODS[method](**case["input"]), case["expected"], case["id"])
