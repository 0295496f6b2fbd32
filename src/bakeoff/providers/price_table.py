"""List prices, from the table that genai-prices ships. Nothing is fetched.

It takes a quarter of a second to import, so only a run that is about to pay for a call loads it.
"""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from bakeoff.core.model import Cost, Price
from bakeoff.core.outcome import Usage
from bakeoff.providers.protocols.wire import Charges

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

BATCH_SHARE = 0.5
"""The share of the usual price that a batch costs, where no batch price is listed."""

_TOKEN_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
_BATCH = {"processing": "batch"}


class Rates:
    """One model's list prices at one moment, ready to price many calls.

    genai-prices validates and decomposes a price list on every call, which takes as much CPU as
    half of a whole attempt. A call that used only tokens is priced here by plain arithmetic, and
    the library is left the rare one with other charges.
    """

    def __init__(self, listed: "ModelPrice", share: float = 1) -> None:
        self._listed, self._share = listed, share
        rates = [getattr(listed, name) for name in _TOKEN_RATES]
        starts = {tier.start for rate in rates for tier in getattr(rate, "tiers", ())}
        self._tiers = [
            (start, _price_above(start, rates)) for start in sorted({-1, *starts}, reverse=True)
        ]
        self._has_request_fee = listed.requests_kcount is not None

    @property
    def has_cache_discount(self) -> bool:
        _, lowest = self._tiers[-1]
        return lowest.has_cache_discount

    def cost(self, usage: Usage, charges: Charges) -> Cost | None:
        """Price one call. A tier applies to all of a call whose input passes the tier's start."""
        if usage.input_tokens is None or usage.output_tokens is None:
            return None
        has_extras = charges.cache_write_1h_tokens or charges.web_searches
        if has_extras or charges.storage_searches or self._has_request_fee:
            cost: Cost | None = self._by_library(usage, charges)
        else:
            for start, price in self._tiers:
                if usage.input_tokens > start:
                    cost = price.of(usage)
                    break
        return cost.times(self._share) if cost and self._share != 1 else cost

    def _by_library(self, usage: Usage, charges: Charges) -> Cost:
        import genai_prices

        sent = usage.input_tokens or 0
        read = min(usage.cached_tokens or 0, sent)
        written = min(usage.cache_write_tokens or 0, sent - read)
        counts = genai_prices.Usage(
            input_tokens=sent,
            output_tokens=usage.output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
            cache_write_1h_tokens=min(charges.cache_write_1h_tokens, written),
            web_searches=charges.web_searches,
            storage_searches=charges.storage_searches,
        )
        price = self._listed.calc_price(counts)
        return Cost(
            float(price["input_price"]), float(price["output_price"]), float(price["total_price"])
        )


def _price_above(start: int, rates: list[Any]) -> Price:
    """Return the four token rates for a call with more than `start` input tokens."""
    found: list[float | None] = []
    for rate in rates:
        passed = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
        found.append(_per_million(passed[-1] if passed else rate))
    sent, written, cache_read, cache_write = found
    return Price(sent or 0, written or 0, cache_read, cache_write)


@cache
def find_listed(price_list: str, model: str) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    name = model.removeprefix("models/")  # Google writes a model's name with this prefix.
    try:
        provider, info = get_snapshot().find_provider_model(name, None, price_list, None)
    except LookupError:
        return None
    # A router such as `openrouter/auto` is listed with no price, or with -1.
    rate = _per_million(info.get_prices(datetime.now(UTC)).input_mtok)
    return (provider, info) if (rate is not None and rate >= 0) or model.endswith(":free") else None


def listed_rates(
    price_list: str, model: str, charges: Charges, *, is_batch: bool = False
) -> Rates | None:
    """Return a model's rates as they are now, at the tier and speed in `charges`."""
    # Prices change with the date and the hour, so rates are looked up anew each minute.
    minute = int(time.time() // 60)
    return _rates(price_list, model, charges.tier, charges.speed, is_batch, minute)


@lru_cache(maxsize=1024)
def _rates(
    price_list: str, model: str, tier: str | None, speed: str | None, is_batch: bool, minute: int
) -> Rates | None:
    if not (listed := find_listed(price_list, model)):
        return None
    provider, info = listed
    now = datetime.fromtimestamp(minute * 60, UTC)
    if is_batch:
        usual, batched = info.get_prices(now), info.get_prices(now, _BATCH)
        return Rates(usual, BATCH_SHARE) if batched == usual else Rates(batched)
    # A vendor that resells another's model borrows its prices, but not its tiers and speeds.
    if not any(info is each for each in provider.models):
        return Rates(info.get_prices(now))
    context = {"service_tier": tier, "speed": speed}
    return Rates(info.get_prices(now, {k: v.lower() for k, v in context.items() if v}))


class Listing(NamedTuple):
    """A row of `bakeoff models`. Prices are US dollars for a million tokens, at the lowest tier."""

    id: str
    input_price: float | None
    output_price: float | None
    context: int | None


def listings(vendor: str, price_list: str) -> Iterator[Listing]:
    from genai_prices.data_snapshot import get_snapshot

    for info in get_snapshot().find_provider(None, price_list, None).models:
        prices = info.get_prices(datetime.now(UTC))
        rates = [_per_million(prices.input_mtok), _per_million(prices.output_mtok)]
        if info.id.endswith(":free"):
            rates = [0, 0]
        # A model with no output price writes none.
        if not info.deprecated and rates[1] is not None:
            yield Listing(f"{vendor}/{info.id}", rates[0], rates[1], info.context_window)


def _per_million(rate: Any) -> float | None:
    return None if rate is None else float(getattr(rate, "base", rate))
