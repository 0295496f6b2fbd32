"""A small, cheap model for each vendor, for when the user has named none."""

import os
from collections.abc import Mapping

from bakeoff.providers.vendors import VENDORS

LOCAL_MODEL = "local/smollm2-360m"
"""The model that needs no key."""

_SMALL = {
    "openai": "gpt-6-luna",
    "anthropic": "claude-haiku-5-5",
    "gemini": "gemini-3.5-flash-lite",
    "openrouter": "openai/gpt-6-luna",
    "mistral": "mistral-small-latest",
    "cohere": "command-r7b-12-2024",
    "groq": "openai/gpt-oss-20b",
    "deepseek": "deepseek-flash",
    "together": "Qwen/Qwen3.5-9B",
    "xai": "grok-4.3",
    "bedrock": "global.anthropic.claude-haiku-5-5",
}


def models_with_keys(env: Mapping[str, str] = os.environ) -> list[str]:
    """Return one model for each vendor whose key is set."""
    return [
        f"{vendor}/{model}"
        for vendor, model in _SMALL.items()
        if any(env.get(name, "").strip() for name in VENDORS[vendor].key_variables)
    ]
