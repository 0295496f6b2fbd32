"""The models that bakeoff knows a price for."""

import logging
from collections.abc import Iterable
from contextlib import suppress

from bakeoff.core.model import Price
from bakeoff.core.outcome import CallError
from bakeoff.gateway.route import Route
from bakeoff.providers.openrouter_catalogue import openrouter_listings
from bakeoff.providers.price_table import Listing, listings
from bakeoff.providers.vendors import VENDORS
from bakeoff.store.database import Database
from bakeoff.suite.environment import load_environment
from bakeoff.support.errors import InvalidError, UsageError, suggest
from bakeoff.support.wording import printable

log = logging.getLogger("bakeoff")


def find_models(
    word: str, provider: str | None, *, free: bool, min_context: int, use_cache: bool
) -> list[Listing]:
    """List the matching models. `provider` is a vendor, or a maker that OpenRouter serves."""
    found = sorted(_all_listings(use_cache))
    if provider:
        makers = {name for each in found for name in _makers(each)}
        if provider.lower() not in makers:
            raise UsageError(
                f"no prices are listed for `{provider}`. {suggest(provider, sorted(makers))}"
            )
        found = [each for each in found if provider.lower() in _makers(each)]
    return [
        each
        for each in found
        if word.lower() in each.id.lower()
        and (each.context or 0) >= min_context
        and (not free or each.input_price == each.output_price == 0)
    ]


def look_up_prices(routes: Iterable[Route], database: Database) -> None:
    """Price from OpenRouter's open list the models that are too new for the bundled table."""
    if unpriced := [each for each in routes if each.vendor == "openrouter" and not each.has_price]:
        database.create()
        with suppress(CallError, InvalidError):  # The forecast names what stays unpriced.
            listed = {each.id: each for each in openrouter_listings(database.home, use_cache=True)}
            for route in unpriced:
                found = listed.get(route.model.model)
                if found and found.input_price is not None and found.output_price is not None:
                    route.assume(Price(found.input_price, found.output_price))


def _makers(listing: Listing) -> list[str]:
    return listing.id.lower().split("/")[: 2 if listing.id.startswith("openrouter/") else 1]


def _all_listings(use_cache: bool) -> list[Listing]:
    load_environment()
    lists = {name: vendor.price_list for name, vendor in VENDORS.items() if vendor.price_list}
    (database := Database()).create()
    try:
        live = openrouter_listings(database.home, use_cache=use_cache)
        del lists["openrouter"]
    except (CallError, InvalidError) as error:
        log.warning("OpenRouter's prices are from the bundled table: %s", printable(str(error)))
        live = []
    return live + [
        each for name, price_list in lists.items() for each in listings(name, price_list)
    ]
