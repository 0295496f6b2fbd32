"""From a model id to the backend that serves it."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from bakeoff.core.model import Model
from bakeoff.providers.backend import Backend
from bakeoff.providers.custom import CustomModel, Provider
from bakeoff.providers.local.embedder import LocalEmbedder
from bakeoff.providers.local.model import LocalModel
from bakeoff.providers.remote import RemoteModel
from bakeoff.providers.vendors import VENDORS, Vendor
from bakeoff.support.errors import InvalidError, suggest


def find_backend(
    model: Model, providers: Mapping[str, Vendor | Provider], folder: Path, *, embeds: bool = False
) -> Backend:
    """`providers` are the suite's own, and win over built-in vendors of the same name."""
    vendor, _, name = model.model.partition("/")
    if not name:
        raise InvalidError(
            f"`{vendor}` is not a model id. Write `vendor/model`, like `ollama/llama3.2`."
        )
    if vendor in providers:
        own = providers[vendor]
        if isinstance(own, Vendor):
            return RemoteModel(own, model, embeds=embeds)
        if embeds:
            raise InvalidError("embeddings need an OpenAI-compatible endpoint.")
        return CustomModel(vendor, own)
    if vendor == "local":
        return LocalEmbedder(name) if embeds else LocalModel(name, folder)
    if vendor not in VENDORS:
        remedy = suggest(vendor, [*providers, "local", *VENDORS])
        raise InvalidError(f"unknown vendor `{vendor}`. {remedy} Others go under `providers:`.")
    return RemoteModel(
        located(vendor, model.protocol),
        model,
        is_free=not VENDORS[vendor].key_variables,
        embeds=embeds,
    )


def located(name: str, protocol: str | None = None) -> Vendor:
    """A built-in vendor, at the address that the environment gives it."""
    vendor, variable = VENDORS[name], f"{name.upper()}_BASE_URL"
    if moved := os.environ.get(variable, "").strip():
        vendor = replace(vendor, base_url=f"${{{variable}}}")
        if name == "anthropic" and not urlsplit(moved).path.strip("/"):  # as its own SDKs take it
            return replace(vendor, base_url=f"{moved.rstrip('/')}/v1")
        if vendor.protocols[0] == "openai-responses" and protocol is None:
            # It may be any server now, and plain Chat Completions is what they all speak.
            return replace(vendor, protocols=("openai-chat",), chat_fields={})
    elif name == "ollama" and (host := os.environ.get("OLLAMA_HOST", "").strip().rstrip("/")):
        if "://" not in host:
            host = f"http://{host}" if ":" in host else f"http://{host}:11434"
        return replace(vendor, base_url=f"{host}/v1")
    return vendor
