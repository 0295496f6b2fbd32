"""The providers that are models: promptfoo's ids and settings, as bakeoff's."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from msgspec.structs import replace

from bakeoff.core.message import Event, without_image_data
from bakeoff.core.model import Model
from bakeoff.gateway.calls import ModelCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.importers.parts import UnsupportedError
from bakeoff.importers.promptfoo.callers import Call, Caller, Reply
from bakeoff.importers.promptfoo.chat import messages_of
from bakeoff.importers.promptfoo.jsvalues import output_text
from bakeoff.importers.promptfoo.prompts import as_json
from bakeoff.providers.catalogue import find_backend, located
from bakeoff.providers.remote import RemoteModel
from bakeoff.providers.vendors import VENDORS
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import digest, to_builtins
from bakeoff.support.validation import Amount, conform

_VENDORS = {
    **{name: name for name in VENDORS if name not in ("llamacpp", "vllm")},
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

_RENAMED = {
    **{name: name for name in ("temperature", "top_p", "seed", "stop", "effort")},
    **{name: name for name in ("headers", "stream", "timeout")},
    **dict.fromkeys(["max_tokens", "max_completion_tokens", "max_output_tokens"], "max_tokens"),
    **dict.fromkeys(["maxOutputTokens", "num_predict"], "max_tokens"),
    **dict.fromkeys(["stop_sequences", "stopSequences"], "stop"),
    "topP": "top_p",
    "reasoning_effort": "effort",
    "maxRetries": "retries",
}
_SENT_AS_GIVEN = (
    *("frequency_penalty", "function_call", "functions", "generationConfig", "instructions"),
    *("metadata", "models", "parallel_tool_calls", "presence_penalty", "reasoning", "route"),
    *("safetySettings", "service_tier", "store", "thinking", "tool_choice", "tools", "top_k"),
    *("provider", "transforms", "user", "verbosity"),
)
_MERGED = ("passthrough", "extra_body")
SETTINGS = (
    *(*_RENAMED, *_SENT_AS_GIVEN, *_MERGED, "response_format", "format", "omitDefaults"),
    *("apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired", "model"),
    *("cost", "inputCost", "outputCost", "organization", "showThinking"),
)
UNSUPPORTED_SETTINGS = ("mcp", "functionToolCallbacks", "modalities", "audio", "output_format")


class ModelId(NamedTuple):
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
    """`openai:chat:gpt-6-luna`. The name may hold colons."""
    prefix, _, rest = text.partition(":")
    api, _, name = rest.partition(":")
    api, name = (api, name) if api in _APIS else ("", rest)
    is_legacy = api == "completion" and prefix != "ollama"
    if prefix not in _VENDORS or is_legacy or re.match(_OTHER_APIS, rest):
        remedy = "For a server with OpenAI's API, use `openai:chat:MODEL` and `apiBaseUrl`."
        raise UnsupportedError(f"the provider `{text}` is not supported. {remedy}")
    if not (name := name or config.get("model", "")):
        raise InvalidError(f"needs a model, as in `{text}:MODEL`.")
    if prefix == "openai" and not api and re.match(r"gpt-([6-9]|5\.[6-9])", name):
        api = "responses"
    return ModelId(_VENDORS[prefix], api, name)


def settings_of(model: ModelId, config: Mapping[str, Any]) -> dict[str, Any]:
    """A native model's entry, with the defaults that promptfoo sends."""
    settings: dict[str, Any] = {"model": model.native_id, **_defaults(model, config)}
    settings |= {_RENAMED[key]: config[key] for key in config if key in _RENAMED}
    if _is_reasoning(model):  # promptfoo holds these back, since the vendor would refuse them
        settings.pop("temperature", None)
        if not config.keys() & {"max_completion_tokens", "max_output_tokens"}:
            settings.pop("max_tokens", None)
    if model.vendor in ("openai", "xai", "azure") and not model.embeds:
        settings["protocol"] = "openai-responses" if model.api == "responses" else "openai-chat"
    if organization := config.get("organization"):
        settings["headers"] = {"OpenAI-Organization": organization, **settings.get("headers", {})}
    if config.keys() & {"cost", "inputCost", "outputCost"}:
        rates = {
            side: config.get(f"{side}Cost", config.get("cost", 0)) for side in ("input", "output")
        }
        settings["price"] = {
            side: round(conform(rate, Amount) * 1e6, 9) for side, rate in rates.items()
        }
    extra = {key: config[key] for key in _SENT_AS_GIVEN if key in config}
    if model.api == "responses" and isinstance(extra.get("tools"), list):
        extra["tools"] = [
            {"type": "function", **t["function"]} if "function" in t else t for t in extra["tools"]
        ]
    form = config.get("response_format") or config.get("format")
    if form in ("json", {"type": "json_object"}):
        settings["json"] = True
    elif (schema := schema_of(config)) and (model.api == "responses" or "format" in config):
        settings["json_schema"] = schema
    elif form:
        extra["response_format"] = form
    for key in _MERGED:
        extra |= conform(config.get(key) or {}, dict[str, Any])
    return settings | ({"extra": extra} if extra else {})


def schema_of(config: Mapping[str, Any]) -> Any:
    form = config.get("response_format")
    if isinstance(form, dict) and form.get("type") == "json_schema":
        return (form.get("json_schema") or form).get("schema")
    return config["format"] if isinstance(config.get("format"), dict) else None


def _is_reasoning(model: ModelId) -> bool:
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
    """What these variables put in place of the defaults for OpenAI's API."""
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
    """Where the config, or a variable that only promptfoo reads so, has moved the vendor."""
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
    own = config.get("apiKeyEnvar")
    if own and not (isinstance(own, str) and own.isidentifier()):
        privacy.remember(str(own))
        raise InvalidError("`apiKeyEnvar` must be the name of a variable, not the key.")
    names = (own,) if own else VENDORS[model.vendor].key_variables
    is_optional = config.get("apiKeyRequired") is False
    return tuple(name for name in names if not is_optional or os.environ.get(name))


class ModelCaller(Caller):
    def __init__(self, model: ModelId, config: Mapping[str, Any], folder: Path) -> None:
        self.model, self.config, self._folder = model, config, folder
        self._routes: dict[str, Route] = {}
        self.routes({})

    def definition(self) -> dict[str, Any]:
        description: dict[str, Any] = to_builtins(self.routes({})[0].description)
        return description

    def routes(self, config: Mapping[str, Any]) -> list[Route]:
        if (key := digest(config)) not in self._routes:
            self._routes[key] = self._route({**self.config, **config})
        return [self._routes[key]]

    def _route(self, config: Mapping[str, Any]) -> Route:
        given = settings_of(self.model, config) | {"api_key": config.get("apiKey")}
        model, name = conform(given, Model), self.model.vendor
        vendor = located(name, model.protocol)
        takes_max_tokens = name == "openai" and not _is_reasoning(self.model)
        vendor = replace(
            vendor,
            base_url=base_url_of(self.model, config) or vendor.base_url,
            key_variables=key_variables_of(self.model, config),
            chat_fields={} if takes_max_tokens else vendor.chat_fields,
        )
        is_free = not VENDORS[name].key_variables
        backend = RemoteModel(vendor, model, is_free=is_free, embeds=self.model.embeds)
        backend.verify(model)
        return Route(model, backend)

    def verify(self, call: Call) -> None:
        has_images = any(message.images for message in messages_of(call.prompt))
        if has_images and not self.routes(call.config)[0].backend.takes_images:
            raise InvalidError("this model cannot see images.")

    async def call(self, call: Call, session: CallSession) -> Reply:
        [route], messages = self.routes(call.config), messages_of(call.prompt)
        outcome = await session.call(ModelCall(route, messages, call.template, call.accept))
        output: Any = outcome.text or outcome.refusal or ""
        if calls := [_tool_call(each) for each in outcome.events if each.kind == "tool_call"]:
            output = (
                {"role": "assistant", "content": output, "tool_calls": calls} if output else calls
            )
        elif schema_of({**self.config, **call.config}) and (data := as_json(output)) is not None:
            output = data
        outcome = replace(outcome, messages=without_image_data(messages))
        return Reply(outcome, {"output": output})


class NativeModelCaller(ModelCaller):
    """For `--model`, whose id is bakeoff's own, and which gets none of promptfoo's defaults."""

    def __init__(self, model_id: str, env: Mapping[str, str], folder: Path) -> None:
        vendor, _, name = model_id.partition("/")
        self._id, model = model_id, ModelId(vendor, "", name)
        access = access_in(env, model, {})
        super().__init__(model, access and {**access, "omitDefaults": True}, folder)

    def _route(self, config: Mapping[str, Any]) -> Route:
        if self.config:  # the config's `env` has its key or address
            return super()._route(config)
        given = {_RENAMED[key]: config[key] for key in config if key in _RENAMED}
        model = conform({"model": self._id, **given}, Model)
        (backend := find_backend(model, {}, self._folder)).verify(model)
        return Route(model, backend)


def _tool_call(event: Event) -> dict[str, Any]:
    """In OpenAI's form, whoever made it."""
    function = {"name": event.name, "arguments": output_text(event.input)}
    return {"id": event.id, "type": "function", "function": function}
