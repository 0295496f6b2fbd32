"""`improve --examples` with real weights, from prompts that have no examples."""

import csv

import pytest

import bakeoff

from support.helpers import PROJECT, public_data

pytestmark = pytest.mark.real_model

INTENTS = (
    "card_arrival",
    "change_pin",
    "exchange_rate",
    "lost_or_stolen_card",
    "request_refund",
    "top_up_failed",
)


def assert_much_better(suite, examples, holdout):
    # The final test takes 96 calls, which leaves the search a few cases for each set.
    found = suite.improve(examples=examples, max_calls=120, holdout=holdout)
    assert (found.test.verdict, found.test.pairs) == ("better", 48)
    assert found.test.difference >= 0.25


def test_six_intents_of_banking77():
    with (public_data("banking77") / "test.csv").open(encoding="utf-8", newline="") as file:
        cases = [row for row in csv.DictReader(file) if row["category"] in INTENTS]
    system = f"Classify the message as one of: {', '.join(INTENTS)}. Reply with the label only."
    suite = bakeoff.Suite(
        cases=cases,
        models=[{"model": "local/smollm2-360m", "max_tokens": 10, "temperature": 0}],
        prompts={"plain": {"system": system, "template": "{{ text }}"}},
        checks=[{"label": "{{ category }}"}],
    )
    assert_much_better(suite, examples=6, holdout=48 / len(cases))


def test_the_keyless_example():
    assert_much_better(bakeoff.load(PROJECT / "examples" / "hotel"), examples=5, holdout=48 / 150)
