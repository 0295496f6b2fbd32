"""Translates promptfoo's model ids, settings and defaults into bakeoff's."""

import os
import re
from collections.abc import Mapping
from string import Template
from typing import Any, NamedTuple

from bakeoff.importers.parts import UnsupportedError
from bakeoff.providers.vendors import VENDORS
from bakeoff.support import privacy
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.validation import Amount, conform

_VENDORS = {
    **{name: name for name in VENDORS if name not in ("llamacpp", "vllm", "vertex")},
    "google": "gemini",
    "togetherai": "together",
    "azureopenai": "azure",
}
_APIS = ("chat", "responses", "messages", "completion", "converse", "embedding", "embeddings")
_OTHER_APIS = (
    "(agents|assistant|chatkit|claude-agent-sdk|claude-code|codex(-sdk|-security)?|image|live"
    "|moderation|realtime|transcription|tts|video|voice)(:|$)"
)
_OWN_DEFAULTS = ("anthropic", "bedrock", "ollama", "gemini", "cohere")
_REASONING = r"(^|/)(ft:)?(o[134]|gpt-[5-9])"

RENAMED_SETTINGS = {
    **{name: name for name in ("temperature", "top_p", "seed", "stop", "effort")},
    **{name: name for name in ("headers", "stream", "timeout")},
    **dict.fromkeys(["max_tokens", "max_completion_tokens", "max_output_tokens"], "max_tokens"),
    **dict.fromkeys(["maxOutputTokens", "num_predict"], "max_tokens"),
    **dict.fromkeys(["stop_sequences", "stopSequences"], "stop"),
    "topP": "top_p",
    "reasoning_effort": "effort",
    "maxRetries": "retries",
    "price": "price",  # This one is bakeoff's own, which its messages tell users to set.
}
_SENT_AS_GIVEN = (
    *("frequency_penalty", "function_call", "functions", "generationConfig", "instructions"),
    *("metadata", "models", "parallel_tool_calls", "presence_penalty", "reasoning", "route"),
    *("safetySettings", "service_tier", "store", "thinking", "tool_choice", "tools", "top_k"),
    *("provider", "transforms", "user", "verbosity"),
)
_MERGED = ("passthrough", "extra_body")
SETTINGS = (
    *(*RENAMED_SETTINGS, *_SENT_AS_GIVEN, *_MERGED, "response_format", "format", "omitDefaults"),
    *("apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired", "model"),
    *("cost", "inputCost", "outputCost", "organization", "showThinking"),
)
UNSUPPORTED_SETTINGS = ("mcp", "functionToolCallbacks", "modalities", "audio", "output_format")


class ModelId(NamedTuple):
    """A provider's id taken apart: bakeoff's name for the vendor, the API and the model."""

    vendor: str
    api: str
    name: str

    @property
    def native_id(self) -> str:
        return f"{self.vendor}/{self.name}"

    @property
    def embeds(self) -> bool:
        return self.api.startswith("embedding") or "embed" in self.name


def parse_id(text: str, config: Mapping[str, Any]) -> ModelId:
    """Parse an id such as `openai:chat:gpt-6-luna`. The model's name may hold colons."""
    prefix, _, rest = text.partition(":")
    api, _, name = rest.partition(":")
    api, name = (api, name) if api in _APIS else ("", rest)
    is_legacy = api == "completion" and prefix != "ollama"
    if prefix not in _VENDORS or is_legacy or re.match(_OTHER_APIS, rest):
        remedy = "For a server with OpenAI's API, use `openai:chat:MODEL` and `apiBaseUrl`."
        raise UnsupportedError(f"the provider `{text}` is not supported. {remedy}")
    if not (name := name or _setting(config, "model", str)):
        raise InvalidError(f"needs a model, as in `{text}:MODEL`.")
    if prefix == "openai" and not api and re.match(r"gpt-([6-9]|5\.[6-9])", name):
        api = "responses"
    return ModelId(_VENDORS[prefix], api, name)


def settings_of(model: ModelId, config: Mapping[str, Any]) -> dict[str, Any]:
    """The provider as a native model's entry, with the defaults that promptfoo sends."""
    settings: dict[str, Any] = {"model": model.native_id, **_defaults(model, config)}
    settings |= {RENAMED_SETTINGS[key]: config[key] for key in config if key in RENAMED_SETTINGS}
    if is_reasoning(model):
        # promptfoo leaves these settings out, since the vendor would refuse them.
        settings.pop("temperature", None)
        if not config.keys() & {"max_completion_tokens", "max_output_tokens"}:
            settings.pop("max_tokens", None)
    if model.vendor in ("openai", "xai", "azure") and not model.embeds:
        settings["protocol"] = "openai-responses" if model.api == "responses" else "openai-chat"
    if organization := config.get("organization"):
        headers = _setting(config, "headers", dict[str, Any]) or {}
        settings["headers"] = {"OpenAI-Organization": organization, **headers}
    if config.keys() & {"cost", "inputCost", "outputCost"}:
        settings["price"] = {side: _price_per_million(config, side) for side in ("input", "output")}
    extra = {key: config[key] for key in _SENT_AS_GIVEN if key in config}
    if model.api == "responses" and (tools := _setting(config, "tools", list[dict[str, Any]])):
        extra["tools"] = [_for_responses(tool) for tool in tools]
    form = config.get("response_format") or config.get("format")
    if form in ("json", {"type": "json_object"}):
        settings["json"] = True
    elif (schema := schema_of(config)) and (model.api == "responses" or "format" in config):
        settings["json_schema"] = schema
    elif form:
        extra["response_format"] = form
    for key in _MERGED:
        extra |= _setting(config, key, dict[str, Any]) or {}
    return settings | ({"extra": extra} if extra else {})


def _setting(config: Mapping[str, Any], key: str, annotation: Any) -> Any:
    """A setting as this type, or `None` if it is absent or empty. A mistake names its key."""
    mistakes, value = ErrorCollector(), None
    if config.get(key):
        with mistakes.at(key):
            value = conform(config[key], annotation)
    mistakes.raise_any()
    return value


def _price_per_million(config: Mapping[str, Any], side: str) -> float:
    key = f"{side}Cost" if f"{side}Cost" in config else "cost"
    per_token: float = _setting(config, key, Amount) or 0.0
    return round(per_token * 1e6, 9)


def _for_responses(tool: dict[str, Any]) -> dict[str, Any]:
    """A tool in the form of the Responses API, which does not nest a function as Chat does."""
    function = tool.get("function")
    return {"type": "function", **function} if isinstance(function, dict) else tool


def schema_of(config: Mapping[str, Any]) -> Any:
    """The JSON Schema that the settings ask the answer to follow, if any."""
    form = config.get("response_format")
    if isinstance(form, dict) and form.get("type") == "json_schema":
        return (_setting(form, "json_schema", dict[str, Any]) or form).get("schema")
    return config["format"] if isinstance(config.get("format"), dict) else None


def is_reasoning(model: ModelId) -> bool:
    """Whether this is one of OpenAI's reasoning models, which refuse some settings."""
    is_openai = model.vendor in ("openai", "azure", "openrouter")
    return is_openai and bool(re.search(_REASONING, model.name))


def _defaults(model: ModelId, config: Mapping[str, Any]) -> dict[str, Any]:
    if model.embeds:
        return {"max_tokens": 1}
    if config.get("omitDefaults") or model.vendor in ("ollama", "gemini", "cohere"):
        return {}
    if model.vendor in ("anthropic", "bedrock"):
        refuses_sampling = "thinking" in config or re.search(
            r"claude-[a-z]+-([5-9]|4-[7-9])", model.name
        )
        return {"max_tokens": 2048} if refuses_sampling else {"temperature": 0, "max_tokens": 1024}
    return {"temperature": 0, "max_tokens": 1024, **defaults_in(os.environ, model, config)}


def defaults_in(
    env: Mapping[str, str], model: ModelId, config: Mapping[str, Any]
) -> dict[str, Any]:
    """The defaults that `OPENAI_TEMPERATURE` and `OPENAI_MAX_TOKENS` set in `env`."""
    if model.embeds or config.get("omitDefaults") or model.vendor in _OWN_DEFAULTS:
        return {}
    return {
        key: conform(given, kind, from_text=True)
        for key, kind in {"temperature": float, "max_tokens": int}.items()
        if (given := env.get(f"OPENAI_{key.upper()}"))
    }


def access_in(env: Mapping[str, str], model: ModelId, config: Mapping[str, Any]) -> dict[str, Any]:
    """The key and address in a config's `env`, as settings, unless the provider has its own."""
    if not (env and (vendor := VENDORS.get(model.vendor))):
        return {}
    names = key_variables_of(model, {**config, "apiKeyRequired": True})
    found = {"apiKey": next(filter(None, map(env.get, names)), None)}
    if not config.keys() & {"apiBaseUrl", "apiHost"}:
        prefix, usual = model.vendor.upper(), Template(vendor.base_url).safe_substitute(env)
        found["apiHost"] = env.get(f"{prefix}_API_HOST")
        found["apiBaseUrl"] = (
            env.get(f"{prefix}_API_BASE_URL")
            or env.get(f"{prefix}_BASE_URL")
            or (usual if usual != vendor.base_url else None)
        )
    return {key: value for key, value in found.items() if value}


def base_url_of(model: ModelId, config: Mapping[str, Any]) -> str | None:
    """The vendor's address, if the config or one of promptfoo's own variables moves it."""
    address, host = config.get("apiBaseUrl"), config.get("apiHost")
    if model.vendor == "openai" and not (address or host):
        address, host = os.environ.get("OPENAI_API_BASE_URL"), os.environ.get("OPENAI_API_HOST")
    elif model.vendor == "ollama":
        address = address or os.environ.get("OLLAMA_BASE_URL")
    if not (address or host):
        return None
    url = str(address or f"https://{host}").rstrip("/")
    if model.vendor == "azure":
        return f"{url.removesuffix('/openai/v1')}/openai/v1"
    lacks_version = not address or model.vendor in ("anthropic", "ollama")
    return f"{url}/v1" if lacks_version and not url.endswith("/v1") else url


def key_variables_of(model: ModelId, config: Mapping[str, Any]) -> tuple[str, ...]:
    """The environment variables that may hold the provider's key."""
    own = config.get("apiKeyEnvar")
    if own and not (isinstance(own, str) and own.isidentifier()):
        privacy.remember(str(own))
        raise InvalidError("`apiKeyEnvar` must be the name of a variable, not the key.")
    names = (own,) if own else VENDORS[model.vendor].key_variables
    is_optional = config.get("apiKeyRequired") is False
    return tuple(name for name in names if not is_optional or os.environ.get(name))
