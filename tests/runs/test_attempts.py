"""What a stored attempt keeps, however it ended."""

import pytest
from msgspec.structs import asdict

from bakeoff import Event, Message, Outcome, Suite, Usage

from support.exchanges import calling
from support.helpers import on_model, only
from support.stand_in import failure

A_CENT = {"price": {"input": 0, "output": 2000}}


def test_an_attempt_gives_its_outcome_back():
    given = Outcome(
        "Lima",
        Usage(3, 1),
        0.5,
        20,
        [Event("tool_call", "map", {})],
        reasoning="Peru",
        messages=[Message("user", "Capital?")],
    )
    arms = {"answers": lambda: given, "breaks": lambda: 1 / 0}
    answered, broken = Suite(cases=[{}], arms=arms, checks=[{"equals": "Lima"}]).run().attempts
    assert asdict(answered.outcome()) == asdict(given)
    assert broken.outcome() is None


def test_an_error_on_a_later_turn_keeps_the_turns_before_it(server):
    server.script("First.", "Second.", failure(400))
    run = on_model(server, prompt={"turns": ["one", "two", "three"]}, settings=A_CENT).run()
    attempt = only(run.attempts)
    assert [each.content for each in attempt.messages] == [
        "one",
        "First.",
        "two",
        "Second.",
        "three",
    ]
    assert [each.output for each in attempt.events if each.kind == "turn"] == ["First.", "Second."]
    assert (attempt.status, attempt.output, attempt.usage.output_tokens) == ("error", None, 10)
    assert attempt.cost_usd == attempt.spent_usd == pytest.approx(0.02)


def test_an_error_in_a_tool_keeps_the_call_that_met_it(server):
    def weather(city):
        raise ConnectionError("down")

    server.script(calling("weather", {"city": "Oslo"}))
    run = on_model(server, settings={"tools": [{"name": "weather", "python": weather}]}).run()
    attempt = only(run.attempts)
    assert (attempt.error_source, attempt.usage.input_tokens) == ("target", 10)
    assert (attempt.events[-1].name, attempt.events[-1].input) == ("weather", {"city": "Oslo"})


def test_a_function_that_breaks_after_asking_keeps_what_it_paid_for(server):
    def app(ask):
        return ask("hi", "m") / 2

    suite = Suite(
        cases=[{}],
        providers={"lab": {"base_url": server.url}},
        models={"m": {"model": "lab/small", **A_CENT}},
        arms={"app": app},
    )
    attempt = only(suite.run().attempts)
    assert (attempt.status, attempt.cost_usd, attempt.usage.input_tokens) == ("error", 0.01, 10)


def test_a_failed_call_keeps_its_prompt(server):
    server.script(failure(400))
    assert only(only(on_model(server).run().attempts).messages).content == "hi"
