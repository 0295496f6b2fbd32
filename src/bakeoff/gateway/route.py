"""A model as the gateway sees it: where it is, and what it costs."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from bakeoff.core.identity import model_fingerprint
from bakeoff.core.message import Image, Message
from bakeoff.core.model import Cost, Model, Price, answer_shaping
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.gateway.prompt_cache import PromptCache
from bakeoff.providers.backend import Backend
from bakeoff.providers.price_table import BATCH_SHARE, Rates, find_listed, listed_rates
from bakeoff.providers.protocols.wire import Charges
from bakeoff.support.jsondata import encode


class _TokenGuess(NamedTuple):
    """How to count a prompt's tokens without a tokenizer, since vendors share none."""

    bytes_a_token: int
    tokens_a_message: int
    tokens_an_image: int
    tokens_a_page: int


_LIKELY = _TokenGuess(4, 4, 1000, 2000)
_AT_MOST = _TokenGuess(1, 16, 5000, 8000)  # Some tokenizers spend a token on each digit.
_MAKERS = {"google": "gemini", "azure": "openai", "x-ai": "xai", "mistralai": "mistral"}


class Route:
    """A model with its settings, the backend that serves it, and its prices."""

    def __init__(self, model: Model, backend: Backend, *, is_batched: bool = False) -> None:
        self.model, self.backend, self._is_batched = model, backend, is_batched
        self.vendor, _, self.name_at_vendor = model.model.partition("/")
        self.description = {**answer_shaping(model), **backend.definition()}
        self._variants: dict[bytes, Route] = {}
        self._own_price = model.price or (Price(0, 0) if backend.is_free else None)
        self._price_at_most: Price | None = None
        self.prompt_cache: PromptCache | None = None
        if backend.uses_http and not (backend.is_free or backend.embeds):
            # Cache points of the user's own, under `extra`, are not to be mixed with more.
            is_by_hand = re.search(rb"cache_control|prompt_cache_options", encode(model.extra))
            if model.prompt_cache is not False and not is_by_hand:
                self.prompt_cache = PromptCache(backend.takes_cache_points, self._has_discount)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of everything but the messages that can change an answer."""
        return model_fingerprint(self.backend.identity(), self.name_at_vendor, self.description)

    @cached_property
    def former_fingerprint(self) -> str | None:
        """The fingerprint under which release 0.1 cached this model's answers, if it differs."""
        former = self.backend.former_identity()
        return former and model_fingerprint(former, self.name_at_vendor, self.description)

    def __str__(self) -> str:
        """Describe the model as a check's fingerprint does, so this text must not change."""
        return encode(self.description, sort=True).decode()

    def variant(self, **settings: Any) -> "Route":
        """Return the same model with other settings."""
        key = encode(settings)
        if key not in self._variants:
            self._variants[key] = Route(replace(self.model, **settings), self.backend)
        return self._variants[key]

    @property
    def variants(self) -> list["Route"]:
        """The variants made so far. A judge is called through one, with a judge's settings."""
        return list(self._variants.values())

    @property
    def maker(self) -> str:
        """Who made the model: its vendor or, behind a router or a cloud, the vendor behind that."""
        if self.vendor == "vertex":
            return "anthropic" if self.name_at_vendor.startswith("claude") else "gemini"
        is_routed = self.vendor == "openrouter"
        maker = self.name_at_vendor.partition("/")[0] if is_routed else self.vendor
        return _MAKERS.get(maker, maker)

    # Batches

    @cached_property
    def why_not_batched(self) -> str | None:
        """Why this model's calls cannot go in a batch, or `None` if they can."""
        if not self.backend.has_batches:
            return f"bakeoff has no batch API for `{self.vendor}`"
        if self.model.stream:
            return "it is streamed, to time its first token"
        if self._asked_for.speed or self._asked_for.tier:
            return "it asks for a speed or a service tier"
        return None

    @cached_property
    def batched(self) -> "Route":
        """The same model at the prices of a batch."""
        return Route(self.model, self.backend, is_batched=True)

    # Prices

    @property
    def has_known_cost(self) -> bool:
        """Whether a budget can count its calls: by a price, or by the cost that replies report."""
        return self.has_price or self.backend.reports_cost

    @cached_property
    def has_price(self) -> bool:
        """Whether a call's cost can be told beforehand. Asking may load the price table."""
        price_list = self.backend.price_list
        return bool(
            self._own_price or (price_list and find_listed(price_list, self.name_at_vendor))
        )

    def assume(self, price: Price) -> None:
        """Use a price found elsewhere, for a dry run, which has no reply to take a cost from."""
        self._own_price, self.has_price = price, True
        for variant in self._variants.values():
            variant.assume(price)

    def cost_of(self, usage: Usage) -> float | None:
        """Return what a call with this usage would cost, at the tier that the settings ask for."""
        cost = self._cost(usage, self._asked_for)
        return cost.total if cost else None

    def priced(self, outcome: Outcome) -> Outcome:
        """Add the cost: by the user's price, or else the reply's own figure, or else the table."""
        usage, charges = outcome.usage, self._asked_for
        if not self._own_price:
            if outcome.cached or not usage or not self.backend.price_list:
                return outcome
            charges = self.backend.charges(outcome.raw)
        if not (cost := self._cost(usage, charges, outcome.model)):
            return outcome
        saving = None
        if usage and (usage.cached_tokens or usage.cache_write_tokens):
            uncached = Usage(usage.input_tokens, usage.output_tokens)
            full = self._cost(uncached, charges, outcome.model) or cost
            saving = full.total - cost.total or None
        if outcome.cost_usd is not None and not self._own_price:
            if not cost.total:
                return outcome
            cost = cost.scaled_to(outcome.cost_usd)  # The table only says how the bill divides.
        return replace(
            outcome,
            cost_usd=cost.total,
            input_cost_usd=cost.input,
            output_cost_usd=cost.output,
            cache_saving_usd=saving,
        )

    def _cost(
        self, usage: Usage | None, charges: Charges, served: str | None = None
    ) -> Cost | None:
        if self._own_price:
            cost = self._own_price.of(usage)
            return cost.times(BATCH_SHARE) if cost and self._is_batched else cost
        rates = self._rates(charges, served)
        return rates.cost(usage, charges) if rates and usage else None

    def _rates(self, charges: Charges, served: str | None = None) -> Rates | None:
        """A vendor may serve another model than was asked for, and Azure's ids are nicknames."""
        if price_list := self.backend.price_list:
            for name in filter(None, (served, self.name_at_vendor)):
                if rates := listed_rates(price_list, name, charges, is_batch=self._is_batched):
                    return rates
        return None

    @cached_property
    def _asked_for(self) -> Charges:
        extra = self.model.extra or {}
        tier, speed = extra.get("service_tier", extra.get("serviceTier")), extra.get("speed")
        return Charges(tier and str(tier), speed and str(speed))

    def _has_discount(self) -> bool:
        price = self._own_price or self._rates(self._asked_for)
        return bool(price and price.has_cache_discount)

    # Estimates

    def input_tokens(self, messages: Sequence[Message], *, at_most: bool) -> int:
        """Estimate a prompt's tokens: their likely number, or else the most that there can be."""
        guess = _AT_MOST if at_most else _LIKELY
        size, tokens = self._settings_size, len(messages) * guess.tokens_a_message
        for message in messages:
            size += len(message.content.encode(errors="replace"))
            if message.tool_calls:
                size += len(encode(message.tool_calls))
            for file in message.images:
                tokens += _pages(file) * guess.tokens_a_page or guess.tokens_an_image
        return math.ceil(size / guess.bytes_a_token) + tokens

    @cached_property
    def _settings_size(self) -> int:
        return sum(
            len(encode(self.description[key]))
            for key in ("tools", "json_schema")
            if key in self.description
        )

    def ceiling(self, messages: Sequence[Message]) -> float | None:
        """Return the most that a call may cost. Without `max_tokens` there is no such figure."""
        if self.backend.is_free and not self.model.price:
            return 0.0
        if self.model.max_tokens is None:
            return None
        most = Usage(self.input_tokens(messages, at_most=True), self.model.max_tokens)
        bound = self._price_at_most and self._price_at_most.of(most)
        return bound.total if bound else self.cost_of(most)

    def learn_from(self, reply: Outcome) -> None:
        """Put an upper bound on an unknown price, from a reply that reports its own cost.

        Input tokens cannot cost more than the whole bill divided by their number, and the same
        goes for output tokens.
        """
        usage, known = reply.usage or Usage(), self._price_at_most or Price(math.inf, math.inf)
        if not self.has_price and reply.cost_usd and usage.input_tokens and usage.output_tokens:
            self._price_at_most = Price(
                min(reply.cost_usd * 1e6 / usage.input_tokens, known.input),
                min(reply.cost_usd * 1e6 / usage.output_tokens, known.output),
            )


def _pages(file: Image) -> int:
    """Estimate a PDF file's pages. A compressed one hides them, and is judged by its size."""
    if not file.is_pdf:
        return 0
    return len(re.findall(rb"/Type\s*/Page\b", file.data)) or math.ceil(len(file.data) / 20_000)
