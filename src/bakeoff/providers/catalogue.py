"""Finds the backend that serves a model id, at the address that the environment gives it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from bakeoff.core.model import Model, ProtocolName
from bakeoff.providers.backend import Backend
from bakeoff.providers.credentials import aws_region
from bakeoff.providers.custom import CustomModel, CustomProvider
from bakeoff.providers.local.embedder import LocalEmbedder
from bakeoff.providers.local.model import LocalModel
from bakeoff.providers.remote import RemoteModel
from bakeoff.providers.vendors import VENDORS, Vendor
from bakeoff.support.errors import InvalidError, suggest

_OPENAI_HOST = re.compile(r"https?://([\w-]+\.)*api\.openai\.com([:/?]|$)", re.IGNORECASE)


def find_backend(
    model: Model,
    providers: Mapping[str, Vendor | CustomProvider],
    folder: Path,
    *,
    embeds: bool = False,
) -> Backend:
    """Return what answers for `model`. The suite's `providers` win over built-in vendors."""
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
    found = located(vendor, model.protocol)
    if vendor == "vertex" and name.startswith("claude"):
        found = replace(found, protocols=("anthropic",))
    elif found.former_protocol and (model.stop is not None or model.seed is not None):
        # Only the former protocol carries these, so a suite that has them goes on using it.
        found = replace(found, protocols=found.protocols[::-1], former_protocol=None)
    return RemoteModel(found, model, is_free=not found.key_variables, embeds=embeds)


def located(name: str, protocol: ProtocolName | None = None) -> Vendor:
    """Return a built-in vendor with the address and headers that the environment gives it."""
    vendor = replace(VENDORS[name], headers=_headers(name))
    variables = (f"{name.upper()}_BASE_URL", vendor.address_variable)
    if not (variable := next((each for each in variables if _value(each)), None)):
        return replace(vendor, base_url=_usual_address(name) or vendor.base_url)
    address = _value(variable)
    if variable == vendor.address_variable and vendor.added_path and _lacks_version(address):
        route, mark, query = address.partition("?")
        return replace(vendor, base_url=route.rstrip("/") + vendor.added_path + mark + query)
    vendor = replace(vendor, base_url=f"${{{variable}}}")
    if name == "openai" and _OPENAI_HOST.match(address):
        return replace(vendor, former_protocol="openai-chat")
    if vendor.protocols[0] == "openai-responses" and protocol is None:
        # The address may be any server's, and plain Chat Completions is what they all speak.
        return replace(vendor, protocols=("openai-chat",), chat_fields={}, cache_points_for=None)
    return vendor


def _lacks_version(address: str) -> bool:
    """Whether an address is well formed, and does not end in a version such as `/v1`."""
    try:
        return not re.search(r"/v\d\w*/*$", urlsplit(address).path)
    except ValueError:  # It is reported, by its variable's name, if the model is to be called.
        return False


def _usual_address(name: str) -> str | None:
    """Return the address of a vendor that puts it together from other variables."""
    if name == "ollama" and (host := _value("OLLAMA_HOST").rstrip("/")):
        if "://" not in host:
            host = f"http://{host}" if ":" in host else f"http://{host}:11434"
        return f"{host}/v1"
    if name == "bedrock" and (region := aws_region()):
        return VENDORS[name].base_url.replace("${AWS_REGION}", region)
    if name == "vertex":
        project = _value("GOOGLE_CLOUD_PROJECT") or _value("ANTHROPIC_VERTEX_PROJECT_ID")
        location = _value("GOOGLE_CLOUD_LOCATION") or _value("CLOUD_ML_REGION") or "global"
        hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
        host = f"https://{hosts.get(location, f'{location}-aiplatform')}.googleapis.com"
        origin = _value("GOOGLE_VERTEX_BASE_URL").rstrip("/") or host
        return f"{origin}/v1/projects/{project or '${GOOGLE_CLOUD_PROJECT}'}/locations/{location}"
    return None


def _headers(name: str) -> dict[str, str]:
    """Return the headers that the vendor's own SDK takes from the environment."""
    headers = {}
    if name == "openai":
        headers["openai-organization"] = _value("OPENAI_ORG_ID")
        headers["openai-project"] = _value("OPENAI_PROJECT_ID")
    elif name in ("anthropic", "groq"):
        for line in _value(f"{name.upper()}_CUSTOM_HEADERS").splitlines():
            header, _, value = line.partition(":")
            headers[header.strip()] = value.strip()
    return {header: value for header, value in headers.items() if value}


def _value(variable: str | None) -> str:
    return os.environ.get(variable or "", "").strip()
