"""Finds the model that a captured app is calling, for its price and its limits."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from bakeoff.capture.request import Api, AppRequest
from bakeoff.core.model import Model, Settings
from bakeoff.gateway.route import Route
from bakeoff.providers.catalogue import located
from bakeoff.providers.http import host_of
from bakeoff.providers.remote import RemoteModel
from bakeoff.providers.vendors import VENDORS, Vendor
from bakeoff.suite.models import Models
from bakeoff.support.errors import InvalidError
from bakeoff.support.privacy import expand_variables

# These are free, and their usual ports are as likely to hold a proxy to a vendor that is not.
_ON_COMMON_PORTS = ("llamacpp", "vllm")


class AppModels:
    """The address of a request gives its vendor, and its body gives the model.

    A model that the suite lists is used with its settings. At an unknown address, the name alone
    finds it there. Any other model has the suite's `defaults`.
    """

    def __init__(self, models: Models, listed: Sequence[Route], defaults: Settings) -> None:
        self._models, self._listed, self._defaults = models, listed, defaults
        self._found: dict[tuple[str, Api, str], Route] = {}

    def find(self, request: AppRequest) -> Route:
        key = _host(request.url), request.api, request.model
        if key not in self._found:
            self._found[key] = self._route(*key)
        return self._found[key]

    def _route(self, host: str, api: Api, name: str) -> Route:
        vendors = self._vendors_at(host, api)
        for route in self._listed:
            if route.name_at_vendor == name and (route.vendor in vendors or not vendors):
                return route
        if vendors:
            return self._models.helper(f"{vendors[0]}/{name}")
        defaults = self._defaults
        model = Model(
            f"{host}/{name}",
            timeout=defaults.timeout,
            retries=defaults.retries,
            requests_per_minute=defaults.requests_per_minute,
            price=defaults.price,
        )
        return Route(model, RemoteModel(Vendor(f"https://{host}"), model))

    def _vendors_at(self, host: str, api: Api) -> list[str]:
        """One server may stand for several vendors. Those whose own API this is come first."""
        found = {}
        for name, vendor in self._known_vendors():
            with suppress(InvalidError):  # Its address is in a variable that is not set.
                if _host(expand_variables(vendor.base_url)) == host:
                    found[name] = ("anthropic" in vendor.protocols) == (api == "anthropic")
        if not found and host.endswith(".openai.azure.com"):
            return ["azure"]
        return sorted(found, key=lambda name: not found[name])

    def _known_vendors(self) -> Iterator[tuple[str, Vendor]]:
        own = self._models.providers
        yield from ((name, each) for name, each in own.items() if isinstance(each, Vendor))
        for name, usual in VENDORS.items():
            # These two clouds have APIs of their own, and finding their address is slow.
            if name in own or name in ("bedrock", "vertex"):
                continue
            if (moved := located(name)) != usual:
                yield name, moved
            if name not in _ON_COMMON_PORTS or any(each.vendor == name for each in self._listed):
                yield name, usual


def _host(url: str) -> str:
    host = host_of(url).lower()
    return host.replace("localhost", "127.0.0.1") if urlsplit(url).hostname == "localhost" else host
