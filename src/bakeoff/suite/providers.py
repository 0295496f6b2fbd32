"""The `providers` of a suite: endpoints that are not built in, and the user's own objects."""

from collections.abc import Mapping
from typing import Any, get_args

from msgspec import Struct

from bakeoff.core.model import ProtocolName
from bakeoff.providers.custom import Provider
from bakeoff.providers.http import verify_url
from bakeoff.providers.vendors import Vendor
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.document import ProblemCollector
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError, describe
from bakeoff.support.validation import Name, conform


class Endpoint(Struct, frozen=True):
    base_url: Name
    protocol: ProtocolName = "openai-chat"
    api_key_env: Name | None = None
    reports_cost: bool = False


class OwnProvider(Struct, frozen=True):
    python: Any


def read_providers(
    entries: Mapping[str, Any], code: CodeLoader, findings: ProblemCollector
) -> dict[str, Vendor | Provider]:
    providers: dict[str, Vendor | Provider] = {}
    for name, entry in entries.items():
        # A stand-in, so that the models of a provider with a mistake are still checked.
        providers[name] = Vendor("http://unused", protocols=get_args(ProtocolName))
        with findings.at("providers", name):
            if isinstance(entry, Mapping) and "python" in entry:
                providers[name] = _own(code.find(conform(entry, OwnProvider).python))
            else:
                providers[name] = (
                    _own(entry) if hasattr(entry, "complete") else _vendor(conform(entry, Endpoint))
                )
    return providers


def _own(found: Any) -> Provider:
    if not callable(getattr(found, "complete", None)):
        raise InvalidError("must be an object or class with a method `complete(request)`.")
    try:
        provider: Provider = found() if isinstance(found, type) else found
    except Exception as error:
        raise InvalidError(f"cannot be created: {describe(error)}") from None
    return provider


def _vendor(endpoint: Endpoint) -> Vendor:
    if endpoint.api_key_env and not endpoint.api_key_env.isidentifier():
        privacy.remember(endpoint.api_key_env)
        raise InvalidError("must be the name of a variable, not the key.", "api_key_env")
    if "${" not in endpoint.base_url:
        try:
            verify_url(endpoint.base_url)
        except InvalidError as error:
            raise InvalidError(str(error), "base_url") from None
    protocols = (endpoint.protocol,)
    keys = (endpoint.api_key_env,) if endpoint.api_key_env else ()
    return Vendor(endpoint.base_url, keys, protocols, reports_cost=endpoint.reports_cost)
