"""The providers that are models, and the messages that a rendered prompt becomes for them."""

import base64
import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff.core.message import Event, Image, Message, without_image_data
from bakeoff.core.model import Model
from bakeoff.gateway.calls import ModelCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.importers.promptfoo.javascript.values import as_json, output_text
from bakeoff.importers.promptfoo.providers.clients import (
    ProviderCall,
    ProviderClient,
    ProviderReply,
)
from bakeoff.importers.promptfoo.providers.model_settings import (
    RENAMED_SETTINGS,
    ModelId,
    access_in,
    base_url_of,
    is_reasoning,
    key_variables_of,
    schema_of,
    settings_of,
)
from bakeoff.providers.catalogue import find_backend, located
from bakeoff.providers.remote import RemoteModel
from bakeoff.providers.vendors import VENDORS
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support.errors import InvalidError, SuiteError
from bakeoff.support.jsondata import digest, to_builtins
from bakeoff.support.validation import conform
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

_ROLES = ("system", "developer", "user", "assistant")


class ModelClient(ProviderClient):
    """A provider that is a model. Its calls pass through the gateway like any others."""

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
        takes_max_tokens = name == "openai" and not is_reasoning(self.model)
        vendor = replace(
            vendor,
            base_url=base_url_of(self.model, config) or vendor.base_url,
            key_variables=key_variables_of(self.model, config),
            chat_fields={} if takes_max_tokens else vendor.chat_fields,
        )
        is_free = not VENDORS[name].key_variables
        # promptfoo sends the messages as they are written, even where the vendor may refuse them.
        backend = RemoteModel(
            vendor, model, is_free=is_free, embeds=self.model.embeds, adapts=False
        )
        backend.verify(model)
        return Route(model, backend)

    def verify(self, call: ProviderCall) -> None:
        has_images = any(message.images for message in messages_of(call.prompt))
        if has_images and not self.routes(call.config)[0].backend.takes_images:
            raise InvalidError("this model cannot see images.")

    async def call(self, call: ProviderCall, session: CallSession) -> ProviderReply:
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
        return ProviderReply(outcome, {"output": output})


class NativeModelClient(ModelClient):
    """A model named by bakeoff's own id, as `--model` does. It gets no promptfoo defaults."""

    def __init__(self, model_id: str, env: Mapping[str, str], folder: Path) -> None:
        vendor, _, name = model_id.partition("/")
        self._id, model = model_id, ModelId(vendor, "", name)
        access = access_in(env, model, {})
        super().__init__(model, {**access, "omitDefaults": True} if access else {}, folder)

    def _route(self, config: Mapping[str, Any]) -> Route:
        if self.config:
            # The config's `env` holds this model's key or address.
            return super()._route(config)
        given = {RENAMED_SETTINGS[key]: config[key] for key in config if key in RENAMED_SETTINGS}
        model = conform({"model": self._id, **given}, Model)
        (backend := find_backend(model, {}, self._folder)).verify(model)
        return Route(model, backend)


def _tool_call(event: Event) -> dict[str, Any]:
    """A tool call in OpenAI's form, whichever vendor's model made it."""
    function = {"name": event.name, "arguments": output_text(event.input)}
    return {"id": event.id, "type": "function", "function": function}


def messages_of(prompt: str) -> list[Message]:
    """The messages in a prompt that is a JSON or YAML list of them, or else one user message."""
    entries = as_json(prompt)
    if prompt.lstrip().startswith("- role:"):
        try:
            entries = read_data(UserFile(Path()), prompt)
        except SuiteError as error:
            raise InvalidError(f"the rendered messages are {error.problems[0].message}") from None
    elif entries is None and re.match(r'\s*\[\s*\{\s*"(role|content)"', prompt):
        remedy = "Write a value into JSON with `{{ value | dump }}`."
        raise InvalidError(f"the rendered messages are not valid JSON. {remedy}")
    is_chat = isinstance(entries, list) and entries and all(isinstance(e, dict) for e in entries)
    if is_chat and any("role" in entry for entry in entries):
        return list(map(_message, entries))
    return [Message("user", prompt)]


def _message(entry: dict[str, Any]) -> Message:
    if entry.get("role") not in _ROLES or entry.keys() - {"role", "content"}:
        wanted = f"only `content` and a `role` of {', '.join(_ROLES)}"
        raise InvalidError(f"the message {quote(entry)} is not supported: give {wanted}.")
    if not isinstance(content := entry.get("content"), list):
        return Message(entry["role"], as_text(content))
    texts, images = [], []
    for piece in content:
        if isinstance(piece, dict) and "text" in piece:
            texts.append(as_text(piece["text"]))
        else:
            images.append(_image(piece))
    return Message(entry["role"], "\n".join(texts), images)


def _image(piece: Any) -> Image:
    url = piece.get("image_url") if isinstance(piece, dict) else None
    url = url.get("url") if isinstance(url, dict) else url
    with suppress(ValueError):
        if found := re.fullmatch(r"data:(image/\w+);base64,(.*)", as_text(url), re.DOTALL):
            data = base64.b64decode(found[2], validate=True)
            return Image("image", found[1], hashlib.sha256(data).hexdigest(), data)
    wanted = "text, or an `image_url` that holds a file"
    raise InvalidError(f"the content {quote(piece)} is not supported: give {wanted}.")
