"""Real weights. Scores differ between processors by some 3 cases in 20, so the ranges are wide."""

import pytest

import bakeoff

from support.helpers import PROJECT, only, refusal

pytestmark = pytest.mark.real_model

CITIES = PROJECT / "examples" / "cities"


def test_the_example_tells_prompts_apart_in_process():
    run = bakeoff.load(CITIES).run(models=["small"])
    plain, examples = run.arms["small@plain"], run.arms["small@examples"]
    assert plain.pass_rate < 0.2 < examples.pass_rate
    assert plain.checks["names_city"].pass_rate > 0.6
    assert run.status == "complete"


def test_another_architecture_is_refused_before_its_weights_are_fetched():
    message = refusal(bakeoff.load(CITIES), models=["local/distilbert/distilgpt2"])
    assert "`gpt2` model" in message and "Ollama" in message


def test_a_weak_real_judge_is_reported_as_it_is():
    found = bakeoff.calibrate(
        PROJECT / "examples" / "judged", check="correct", truth="label", limit=4
    )
    assert found.agreement.judged + found.agreement.errors == 4
    for attempt in found.run.attempts:
        said = only(attempt.judge_replies).output
        if attempt.status == "error":
            assert (attempt.error_source, attempt.score) == ("judge", None)
        else:
            assert str(round(attempt.score * 4 + 1)) in said


def test_similarity_from_the_local_minilm():
    outputs = ["A cat is sitting on a rug.", "Stocks fell sharply today.", "word " * 5000]
    suite = bakeoff.Suite(
        cases=[{"out": output} for output in outputs],
        arms={"a": {"recorded": "out"}},
        checks=[bakeoff.checks.similar("The cat sits on the mat.", threshold=0.7)],
    )
    close, far, long = suite.run().attempts
    assert (close.score, far.score) == pytest.approx((0.769, 0.074), abs=0.002)
    assert (close.status, far.status, long.status) == ("pass", "fail", "fail")
