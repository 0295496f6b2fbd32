"""Providers as models and arms. A key is never written, only the variable that holds it."""

import re
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bakeoff.importers.conversion import ConversionNotes, with_unreserved_names
from bakeoff.importers.parts import UnsupportedError
from bakeoff.importers.promptfoo.config.prompts import ConfigPrompt
from bakeoff.importers.promptfoo.config.reader import Pairing, PromptfooConfig
from bakeoff.importers.promptfoo.config.tests import ConfigTest
from bakeoff.importers.promptfoo.convert.prompts import MessageTemplates
from bakeoff.importers.promptfoo.javascript.nunjucks import map_texts
from bakeoff.importers.promptfoo.javascript.values import as_json
from bakeoff.importers.promptfoo.providers import model_settings
from bakeoff.importers.promptfoo.providers.clients import EchoClient, ExecClient
from bakeoff.importers.promptfoo.providers.http import FORM_TYPE, HttpClient
from bakeoff.importers.promptfoo.providers.models import ModelClient
from bakeoff.importers.promptfoo.providers.reader import (
    FROM_ENVIRONMENT,
    ConfigProvider,
    with_files,
)
from bakeoff.providers.catalogue import located
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError
from bakeoff.support.system import relative_path
from bakeoff.support.template import Template, in_url
from bakeoff.support.values import as_text

_ADDRESS = ("apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired")
_MAY_NAME_VARIABLES = ("apiBaseUrl", "apiHost", "apiKey", "headers", "url")
_TAG_OR_TEXT = re.compile(r"(?s)(?P<tag>\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\})|[^{]+|\{")
_PROMPT = re.compile(r"\{\{\s*prompt\s*\}\}")


class ArmWriter:
    """Builds the `models`, `providers`, `prompts` and `arms` of the native suite."""

    def __init__(self, config: PromptfooConfig, notes: ConversionNotes, folder: Path) -> None:
        self._config, self._notes, self._folder = config, notes, folder
        self._endpoints: dict[str, Any] = {}
        self._models: dict[str, Any] = {}
        self._prompts: dict[str, Any] = {}
        self._arms: dict[str, Any] = {}

    @property
    def count(self) -> int:
        return len(self._models) * len(self._prompts) + len(self._arms)

    def sections(self) -> dict[str, Any]:
        return {
            "models": self._models,
            "providers": self._endpoints,
            "prompts": self._prompts,
            "arms": self._arms,
        }

    def write(
        self, prompts: Mapping[str, MessageTemplates], tests: Sequence[ConfigTest]
    ) -> list[Pairing]:
        """Convert each pairing that has a native form, and return those."""
        written = []
        for pairing in self._config.pairings:
            provider, prompt = pairing
            if prompt.name not in prompts or not any(map(pairing.applies_to, tests)):
                continue
            with provider.part.guard():
                if provider.transform:
                    raise UnsupportedError("a provider with a `transform` has no native form.")
                turns = prompts[prompt.name]
                if isinstance(provider.client, ModelClient):
                    self._models[provider.name] = self._model(
                        provider, self._added_settings(provider, tests)
                    )
                    self._prompts[prompt.name] = self._prompt(prompt, turns)
                else:
                    self._arms[pairing.name] = self._arm(provider, turns)
                written.append(pairing)
        if not written:
            self._notes.differs("No arm is left. Add `models` and `prompts`, or `arms`.")
        return written

    def judge(self, provider: ConfigProvider) -> Any:
        """A judge as a native check's `model`. With no settings, it gets a native judge's."""
        if not isinstance(client := provider.client, ModelClient):
            raise UnsupportedError("only a model can be the judge of a native check.")
        return self._model(provider, {}) if client.config else client.model.native_id

    def _prompt(self, prompt: ConfigPrompt, turns: MessageTemplates) -> Any:
        if [role for role, _ in turns] != ["user"]:
            return [{role: text} for role, text in turns]
        [(_, template)] = turns
        if prompt.file and prompt.file.text().replace("\r\n", "\n").rstrip("\n") == template:
            return {"file": relative_path(prompt.file.path, self._folder).as_posix()}
        return template

    def _added_settings(
        self, provider: ConfigProvider, tests: Sequence[ConfigTest]
    ) -> dict[str, Any]:
        """The settings that prompts and tests add to a provider, which must agree."""
        first, *others = (
            {**each.prompt.config, **test.config}
            for each in self._config.pairings
            for test in tests
            if each.provider is provider and each.applies_to(test)
        )
        if any(each != first for each in others):
            raise UnsupportedError("settings that vary by prompt or test have no native form.")
        return first

    def _model(self, provider: ConfigProvider, added: Mapping[str, Any]) -> Any:
        client = provider.client
        assert isinstance(client, ModelClient)
        config = {**client.config, **_access_settings(provider), **added}
        settings = model_settings.settings_of(client.model, config)
        # No request is made here, so nothing else would note the keys that must not be written.
        headers = settings.get("headers") or {}
        privacy.remember_header_keys({name: as_text(value) for name, value in headers.items()})
        if "tools" in settings.get("extra", {}):
            self._notes.differs("A tool call is no part of the text. Check it with `called_tool`.")
        if config.keys() & _ADDRESS:
            name = self._endpoint(provider, client.model, config, settings.pop("protocol", None))
            settings["model"] = f"{name}/{client.model.name}"
        if client.model.embeds:
            del settings["max_tokens"]
        return settings if len(settings) > 1 else settings["model"]

    def _endpoint(
        self,
        provider: ConfigProvider,
        model: model_settings.ModelId,
        config: Mapping[str, Any],
        protocol: Any,
    ) -> str:
        vendor = located(model.vendor, protocol)
        variables = model_settings.key_variables_of(model, config)
        if key := privacy.VARIABLE.fullmatch(str(config.get("apiKey"))):
            variables = (key[1],)
        elif config.get("apiKey"):
            remedy = f"Put it in {variables[0]}." if variables else "Name it in `api_key_env`."
            provider.part["config"]["apiKey"].unsupported(f"a key is not kept. {remedy}")
        entry = {
            "protocol": protocol or vendor.protocols[0],
            "base_url": model_settings.base_url_of(model, config) or vendor.base_url,
            **({"api_key_env": variables[0]} if variables else {}),
        }
        name = next((name for name, known in self._endpoints.items() if known == entry), None)
        if name is None:
            name = f"endpoint{len(self._endpoints) + 1}"
            self._endpoints[name] = entry
        return name

    def _arm(self, provider: ConfigProvider, turns: MessageTemplates) -> dict[str, Any]:
        client, (role, template) = provider.client, turns[0]
        if not isinstance(client, EchoClient | ExecClient | HttpClient):
            remedy = "Call it from a function, and name that under `arms` as `python`."
            raise UnsupportedError(f"a script as a provider has no native form. {remedy}")
        if len(turns) > 1 or role != "user":
            raise UnsupportedError("only a model takes a list of messages in a native suite.")
        if isinstance(client, HttpClient):
            return {"http": self._http(provider, client, template)}
        if isinstance(client, EchoClient):
            self._notes.differs("`echo` is now a `command`, whose final line ends are dropped.")
            if sys.platform == "win32":  # It has no printf.
                script = "import sys; print(sys.stdin.read())"
                return {"command": ["python", "-c", script], "stdin": template}
            return {"command": ["printf", "%s", template]}
        _access_settings(provider)  # This refuses a command that reads `env`.
        self._notes.differs("A `command` gets the prompt, without promptfoo's two JSON arguments.")
        if self._folder.resolve() != provider.part.state.folder.resolve():
            self._notes.differs("A `command` runs in the folder of the new file.")
        return {"command": [*client.words, template]}

    def _http(self, provider: ConfigProvider, client: HttpClient, template: str) -> dict[str, Any]:
        if client.has_scripts:
            raise UnsupportedError("an HTTP provider that needs JavaScript has no native form.")
        self._notes.differs("In an `http` arm, any status but 2xx is an error.")
        config, given = client.config, _access_settings(provider)
        fill = partial(self._with_prompt, template)
        url = fill(as_text(given.get("url")) or _with_native_variables(provider.written["id"]))
        query = [f"{in_url(k)}={_percent_encoded(fill(v))}" for k, v in config.query_params.items()]
        if query:
            url += ("&" if "?" in url else "?") + "&".join(query)
        headers = given.get("headers") or {}
        body = None if config.method.upper() == "GET" else config.body
        body = (as_json(body) or body) if isinstance(body, str) else body
        if isinstance(body, str) and "content-type" not in map(str.lower, config.headers):
            headers = {**headers, "Content-Type": FORM_TYPE}
        entry = {
            "url": url,
            "method": fill(config.method),
            "headers": map_texts(headers, fill),
            "body" if isinstance(body, str) else "json": map_texts(body, fill),
            "field": re.sub(r"^(json\.?|text)", "", client.path or ""),
        }
        return {key: value for key, value in entry.items() if value}

    def _with_prompt(self, template: str, text: str) -> str:
        """A text of an HTTP provider as Jinja, with the prompt's `template` for `{{ prompt }}`."""
        text = _PROMPT.sub(lambda _: template, with_unreserved_names(text))
        if "prompt" in self._config.renderer.nunjucks.variables(text.replace(template, "")):
            raise UnsupportedError("only a plain `{{ prompt }}` has a native form.")
        try:
            return Template(text).source
        except InvalidError as error:
            raise UnsupportedError(f"Jinja does not take it: {error}") from None


def _percent_encoded(template: str) -> str:
    """Percent-encode the text between a template's tags. A native URL encodes only its values."""
    return _TAG_OR_TEXT.sub(lambda piece: piece["tag"] or in_url(piece[0]), template)


def _with_native_variables(data: Any) -> Any:
    """The data with each `{{ env.NAME }}` written as `${NAME}`."""
    return map_texts(data, lambda text: FROM_ENVIRONMENT.sub(r"${\1}", text))


def _access_settings(provider: ConfigProvider) -> dict[str, Any]:
    """The provider's address, key and headers. Raises if any other setting reads `env`."""
    config = with_files(provider.part["config"].with_value(provider.written.get("config") or {}))
    others = [value for key, value in config.items() if key not in _MAY_NAME_VARIABLES]
    if not isinstance(provider.client, HttpClient):
        others.append(provider.written.get("id"))  # The default judge is written nowhere.
    if _with_native_variables(others) != others:
        raise UnsupportedError("a native suite reads `env` only in addresses, keys and headers.")
    return {
        key: _with_native_variables(config[key]) for key in _MAY_NAME_VARIABLES if key in config
    }
