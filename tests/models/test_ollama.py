"""Against a real Ollama that serves SmolLM2 as `smollm2`. `.ci/with-ollama` starts one.

Ollama samples unless a request sets its temperature, so tests that read answers set it to 0.
"""

import os

import pytest

import bakeoff

from support.helpers import PROJECT, only

pytestmark = pytest.mark.ollama

CITIES = PROJECT / "examples" / "cities"


@pytest.fixture(autouse=True)
def ollama():
    if not (address := os.environ.get("BAKEOFF_TEST_OLLAMA")):
        pytest.skip("BAKEOFF_TEST_OLLAMA does not name an Ollama")
    os.environ["OLLAMA_BASE_URL"] = f"{address}/v1"
    return f"{address}/v1"


def test_the_same_example_runs_on_ollama():
    run = bakeoff.load(CITIES).run(models=["ollama/smollm2"], concurrency=2)
    assert (run.status, run.spent_usd) == ("complete", 0)
    assert run.arms["ollama/smollm2@plain"].checks["names_city"].pass_rate > 0.5
    assert all(0 < attempt.usage.output_tokens <= 16 for attempt in run.attempts)


def test_ollama_names_a_model_that_it_lacks():
    run = bakeoff.load(CITIES).run(models=["ollama/absent"], arms=["ollama/absent@plain"], limit=1)
    assert "not found" in only(run.attempts).error


def test_structured_output_gets_json_even_from_a_tiny_judge():
    judge = bakeoff.checks.judge(
        "relevance",
        model=bakeoff.Model("ollama/smollm2", temperature=0),
        max_tokens=200,
        scale=[0, 1000],
    )
    cases = [{"question": "What is the capital of France?", "out": "Paris."}]
    attempt = only(
        bakeoff.Suite(cases=cases, arms={"a": {"recorded": "out"}}, checks=[judge]).run().attempts
    )
    assert only(attempt.judge_replies).output.lstrip().startswith("{")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("protocol", ["openai-chat", "openai-responses", "anthropic"])
def test_each_protocol_plain_and_streamed(protocol, stream):
    model = bakeoff.Model(
        "ollama/smollm2", protocol=protocol, stream=stream, temperature=0, max_tokens=7
    )
    suite = bakeoff.Suite(
        cases=[{}], models=[model], prompts={"p": "What is the capital of France?"}
    )
    attempt = only(suite.run().attempts)
    assert attempt.output == "The capital of France is Paris."
    assert (attempt.usage.input_tokens, attempt.usage.output_tokens, attempt.cost_usd) == (16, 7, 0)
    assert (attempt.first_token_ms is not None) == stream
