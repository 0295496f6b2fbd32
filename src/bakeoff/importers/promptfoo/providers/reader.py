"""Reads a config's `providers`, and the judges that its assertions name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import Struct

from bakeoff.importers.parts import Part
from bakeoff.importers.promptfoo.files import contents, entries, load_if_file, names_file
from bakeoff.importers.promptfoo.javascript.nunjucks import Nunjucks, has_tags, map_texts
from bakeoff.importers.promptfoo.names import distinct
from bakeoff.importers.promptfoo.providers import model_settings
from bakeoff.importers.promptfoo.providers.clients import (
    EchoClient,
    ExecClient,
    ProviderClient,
    ScriptClient,
    UserCodeClient,
)
from bakeoff.importers.promptfoo.providers.http import HttpClient
from bakeoff.importers.promptfoo.providers.models import ModelClient, NativeModelClient
from bakeoff.importers.promptfoo.scripts import (
    ScriptLoader,
    UserScript,
    is_script_path,
    names_script,
)
from bakeoff.providers.suggested import models_with_keys
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError, did_you_mean
from bakeoff.support.jsondata import digest
from bakeoff.support.validation import Name

FROM_ENVIRONMENT = re.compile(r"\{\{-?\s*env(?:\.|\[['\"])(\w+)[^{}]*\}\}")
_EMBEDDER = "openai:embedding:text-embedding-3-large"
_JUDGE = "openai/gpt-6-luna"


class _ProviderEntry(Struct):
    """An entry under `providers`, as it is written."""

    id: Name
    label: Name | None = None
    config: dict[str, Any] = {}
    prompts: list[str] | None = None


@dataclass(frozen=True)
class ConfigProvider:
    """One provider of a config, with the client that calls it."""

    part: Part
    id: str
    name: str
    client: ProviderClient
    written: Mapping[str, Any] = field(default_factory=dict)
    """The entry as it is written, before the environment is filled in."""
    transform: UserScript | None = None
    unset: Sequence[str] = ()
    """The environment variables that it names and this machine lacks."""

    def require(self) -> None:
        """Raise `InvalidError` if this machine lacks a variable or program that it needs."""
        if self.unset:
            raise InvalidError(f"{self.unset[0]} is not set. Export it, or put it in a .env file.")
        self.client.require()


class ProviderReader:
    """Reads providers wherever a config names them, and chooses the client for each."""

    def __init__(self, nunjucks: Nunjucks, scripts: ScriptLoader, timeout: float | None) -> None:
        self._nunjucks, self._scripts, self._timeout = nunjucks, scripts, timeout
        self._shared: dict[str, ConfigProvider] = {}
        self.judges: list[ConfigProvider] = []

    def read_all(self, given: Part) -> list[ConfigProvider]:
        """Read the list under `providers`. Repeated names are numbered."""
        providers = []
        for part in entries(given):
            with part.guard():
                providers.append(self._read(part))
        names = distinct([each.name for each in providers], "#")
        return [replace(each, name=name) for each, name in zip(providers, names, strict=True)]

    def shared(self, part: Part) -> ConfigProvider:
        """Read a provider that a test or an assertion names. Equal entries share one provider."""
        if (key := digest(part.value)) not in self._shared:
            try:
                self._shared[key] = self._read(load_if_file(part))
            except InvalidError as error:
                # The error is reported where the provider is written, not at each test.
                part.report_error(error)
                return ConfigProvider(part, "", "", EchoClient())
        return self._shared[key]

    def judge(self, part: Part, *, embeds: bool) -> ConfigProvider:
        """The provider that grades an assertion or, with `embeds`, gives its embeddings."""
        part = load_if_file(part)
        if part["text"] or part["embedding"]:
            part = part["embedding" if embeds else "text"]
        provider = self.shared(part) if part else None
        if embeds and not (provider and _embeds(provider)):
            provider = self.shared(part.with_value(_EMBEDDER))
        provider = provider or self._default_judge(part)
        if provider not in self.judges:
            self.judges.append(provider)
        return provider

    def native(self, part: Part, model_id: str) -> ConfigProvider:
        """A provider for a model that is named by bakeoff's own id."""
        client = NativeModelClient(model_id, self._nunjucks.own_env, part.state.folder)
        return ConfigProvider(part, model_id, model_id, client)

    def _default_judge(self, part: Part) -> ConfigProvider:
        if "" not in self._shared:
            model_id = [*models_with_keys(self._nunjucks.env), _JUDGE][0]
            self._shared[""] = self.native(part, model_id)
            part.warn(f"no judge is named, so it will be {self._shared[''].id}.")
        return self._shared[""]

    def with_environment(self, data: Any, unset: list[str]) -> Any:
        """Fill in each `{{ env.NAME }}`, and add the names that are missing to `unset`."""

        def value_of(tag: re.Match[str]) -> str:
            if value := self._nunjucks.env.get(tag[1], "").strip():
                privacy.remember_named_keys({tag[1]: value})
            elif "default" not in tag[0]:
                unset.append(tag[1])
                return "http://unset" if tag.start() == 0 else "unset"
            return self._nunjucks.render(tag[0], {})

        return map_texts(data, lambda text: FROM_ENVIRONMENT.sub(value_of, text))

    def _read(self, part: Part) -> ConfigProvider:
        if isinstance(part.value, dict) and len(part.value) == 1 and "id" not in part.value:
            # This is the form `ID: {config: ...}`.
            [(key, options)] = part.value.items()
            if isinstance(options, dict):
                part = part[key].with_value({"label": options.get("id"), **options, "id": key})
        unset: list[str] = []
        written = {"id": part.value} if isinstance(part.value, str) else part.mapping()
        name = written.get("label") or written.get("id")
        part = part.with_value(self.with_environment(written, unset))
        entry = part.read(_ProviderEntry, also=("transform", "delay", "env", "price"))
        if part["price"]:
            part["price"].warn("is ignored here. Put it under the provider's `config`.")
        if part["delay"]:
            part["delay"].warn("is ignored: bakeoff slows down by itself when it is throttled.")
        if part["env"]:
            part["env"].unsupported("a provider's own `env` is not supported. Use its `config`.")
        privacy.remember(str(entry.config.get("apiKey", "")))
        client = self._client(entry, part["config"].with_value(entry.config))
        if isinstance(client, UserCodeClient):
            client.timeout = self._timeout
        transform = None
        if part["transform"]:
            transform = self._scripts.transform(part["transform"], "output", "context")
        name = privacy.scrub(entry.label or str(name).removeprefix("file://"))
        return ConfigProvider(part, entry.id, name, client, written, transform, unset)

    def _client(self, entry: _ProviderEntry, config: Part) -> ProviderClient:
        folder, kind = config.state.folder, entry.id.partition(":")[0]
        if kind == "echo":
            return EchoClient()
        config = config.with_value(with_files(config))
        if kind in ("http", "https"):
            return HttpClient(entry.id, config, self._nunjucks, self._scripts)
        settings = {**config.value, "basePath": str(folder)}
        options: dict[str, Any] = {"id": entry.id, "config": settings}
        if kind == "exec":
            return ExecClient(entry.id.removeprefix("exec:"), options, folder)
        if is_script_path(path := entry.id.removeprefix("python:")):
            if config["pythonExecutable"]:
                config["pythonExecutable"].warn("is ignored: it runs in bakeoff's own Python.")
            options["env"] = self._nunjucks.own_env
            script = self._scripts.file(config, path, "call_api", **options)
            return ScriptClient(script, options)
        model = model_settings.parse_id(entry.id, config.value)
        settings = sendable_settings({key: config[key] for key in config.value})
        env = self._nunjucks.own_env
        given = model_settings.access_in(env, model, settings) | model_settings.defaults_in(
            env, model, settings
        )
        timeout = {"timeout": self._timeout} if self._timeout else {}
        return ModelClient(model, given | settings | timeout, folder)


def _embeds(provider: ConfigProvider) -> bool:
    return isinstance(provider.client, ModelClient) and provider.client.model.embeds


def with_files(part: Part) -> Any:
    """A part's value, with each `file://` that is no script replaced by the file's contents."""

    def loaded(text: str) -> Any:
        is_data = names_file(text) and not names_script(text)
        return contents(part, text) if is_data else text

    return map_texts(part.value, loaded)


def sendable_settings(given: dict[str, Part]) -> dict[str, Any]:
    """The settings that can be sent to a model. Each of the others is reported."""
    settings = {}
    for key, part in given.items():
        texts: list[str] = []
        map_texts(value := with_files(part), texts.append)
        if key in model_settings.UNSUPPORTED_SETTINGS:
            part.unsupported("this setting is not supported.")
        elif key == "showThinking":
            if value:
                part.warn("is ignored: reasoning is kept in the record, and never checked.")
        elif key not in model_settings.SETTINGS:
            remedy = (
                did_you_mean(key, model_settings.SETTINGS)
                or "To send it, put it under `passthrough`."
            )
            part.warn(f"unknown setting, which is not sent. {remedy}")
        elif any(has_tags(text) or names_script(text) for text in texts):
            part.unsupported(
                "a setting that comes from a test's variables or a script is not supported."
            )
        elif value is not None:
            settings[key] = value
    return settings
