"""The `providers` of a suite: endpoints that are not built in, and the user's own objects."""

from collections.abc import Mapping
from typing import Any, get_args

from msgspec import Struct, field

from bakeoff.core.model import ProtocolName
from bakeoff.providers.custom import CustomProvider
from bakeoff.providers.http import verify_url
from bakeoff.providers.vendors import BatchLimits, Vendor
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.document import ProblemCollector
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError, describe
from bakeoff.support.validation import Name, conform
from bakeoff.support.values import plain

_SMALLEST_BATCH_LIMITS = BatchLimits(50_000, 20)


class Endpoint(Struct, frozen=True):
    """A server that speaks one of the known protocols."""

    base_url: Name
    protocol: ProtocolName = "openai-chat"
    api_key_env: Name | None = None
    reports_cost: bool = False
    batch: bool = False
    """Whether it also has the batch API of its protocol's vendor."""


class OwnProvider(Struct, frozen=True):
    """A provider that is written in Python."""

    python: Any
    arguments: dict[str, Any] = field(name="with", default={})
    """Keyword arguments for the provider's class."""


def read_providers(
    entries: Mapping[str, Any], code: CodeLoader, findings: ProblemCollector
) -> dict[str, Vendor | CustomProvider]:
    providers: dict[str, Vendor | CustomProvider] = {}
    for name, entry in entries.items():
        # With this placeholder, the models of a provider that has a mistake are still checked.
        providers[name] = Vendor("http://unused", protocols=get_args(ProtocolName))
        with findings.at("providers", name):
            if isinstance(entry, Mapping) and "python" in entry:
                own = conform(entry, OwnProvider)
                providers[name] = _custom(code.find(own.python), plain(own.arguments))
            elif hasattr(entry, "complete"):
                providers[name] = _custom(entry, {})
            else:
                providers[name] = _vendor(conform(entry, Endpoint))
    return providers


def _custom(found: Any, arguments: Mapping[str, Any]) -> CustomProvider:
    if not callable(getattr(found, "complete", None)):
        raise InvalidError("must be an object or class with a method `complete(request)`.")
    if not isinstance(found, type):
        if arguments:
            raise InvalidError("needs a class to create, and `python` names an object.", "with")
        return CustomProvider(found, {})
    privacy.remember_settings(arguments)
    try:
        return CustomProvider(found(**arguments), arguments)
    except Exception as error:
        raise InvalidError(f"cannot be created: {describe(error)}") from None


def _vendor(endpoint: Endpoint) -> Vendor:
    if endpoint.api_key_env and not endpoint.api_key_env.isidentifier():
        privacy.remember(endpoint.api_key_env)
        raise InvalidError("must be the name of a variable, not the key.", "api_key_env")
    if "${" not in endpoint.base_url:
        try:
            verify_url(endpoint.base_url)
        except InvalidError as error:
            raise InvalidError(str(error), "base_url") from None
    if endpoint.batch and endpoint.protocol in ("cohere", "bedrock"):
        raise InvalidError(f"there is no batch API for the {endpoint.protocol} protocol.", "batch")
    return Vendor(
        endpoint.base_url,
        (endpoint.api_key_env,) if endpoint.api_key_env else (),
        (endpoint.protocol,),
        reports_cost=endpoint.reports_cost,
        cache_points_for="." if endpoint.protocol == "anthropic" else None,
        batches=_SMALLEST_BATCH_LIMITS if endpoint.batch else None,
    )
