"""Real calls to each vendor whose key is set: `pytest -m live`. They cost a fraction of a cent."""

import os

import pytest

from bakeoff import Suite, checks
from bakeoff.providers.vendors import VENDORS

from support.helpers import only

pytestmark = pytest.mark.live

ENVIRONMENT = dict(os.environ)  # as it is before each test's keys are cleared
MODELS = [
    "openai/gpt-6-luna",
    "anthropic/claude-haiku-5-5",
    "gemini/gemini-3.5-flash-lite",
    "openrouter/openai/gpt-6-luna",
    f"azure/{ENVIRONMENT.get('AZURE_OPENAI_DEPLOYMENT') or 'gpt-6-luna'}",
    "mistral/mistral-small-latest",
    "cohere/command-r7b-12-2024",
    "groq/openai/gpt-oss-20b",
    "deepseek/deepseek-flash",
    "together/Qwen/Qwen3.5-9B",
    "xai/grok-4.3",
    "bedrock/global.anthropic.claude-haiku-5-5",
]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_a_vendor_answers_counts_and_is_priced(model, stream):
    vendor = model.partition("/")[0]
    if not any(map(ENVIRONMENT.get, VENDORS[vendor].key_variables)):
        pytest.skip(f"{VENDORS[vendor].key_variables[0]} is not set")
    if stream and vendor == "bedrock":
        pytest.skip("Bedrock is not streamed")
    os.environ |= {name: value for name, value in ENVIRONMENT.items() if name != "BAKEOFF_HOME"}
    suite = Suite(
        cases=[{}],
        models=[{"model": model, "stream": stream, "max_tokens": 2000}],
        prompts={
            "p": {"system": "Answer in one word.", "template": "What is the capital of Norway?"}
        },
        checks=[checks.contains("Oslo")],
    )
    attempt = only(suite.run().attempts)
    assert attempt.status == "pass", attempt.error or attempt.output
    assert attempt.usage.output_tokens > 0 and attempt.cost_usd > 0
    assert (attempt.first_token_ms is not None) == stream
