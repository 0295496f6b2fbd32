"""A model as the gateway sees it: where it is, and what it costs."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from bakeoff.core.identity import model_fingerprint
from bakeoff.core.message import Message
from bakeoff.core.model import Cost, Model, Price, answer_shaping
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.providers.backend import Backend
from bakeoff.providers.price_table import find_listed, listed_cost
from bakeoff.support.jsondata import encode

# Likely, and at most. No tokenizer is shared by all vendors, and some spend a token on each digit.
_BYTES_A_TOKEN = 4, 1
_TOKENS_A_MESSAGE = 4, 16
_TOKENS_AN_IMAGE = 1000, 5000


class Route:
    def __init__(self, model: Model, backend: Backend) -> None:
        self.model, self.backend = model, backend
        self.vendor, _, self.name_at_vendor = model.model.partition("/")
        self.description = dict(answer_shaping(model))
        self._variants: dict[bytes, Route] = {}
        self._own_price = model.price or (Price(0, 0) if backend.is_free else None)
        self._price_at_most: Price | None = None

    @cached_property
    def fingerprint(self) -> str:
        """Of everything but the messages that can change an answer."""
        return model_fingerprint(self.backend.identity(), self.name_at_vendor, self.description)

    def __str__(self) -> str:
        """As a check's fingerprint sees it."""
        return encode(self.description, sort=True).decode()

    def variant(self, **settings: Any) -> "Route":
        """The same model with other settings."""
        key = encode(settings)
        if key not in self._variants:
            self._variants[key] = Route(replace(self.model, **settings), self.backend)
        return self._variants[key]

    @property
    def maker(self) -> str:
        """The vendor or, behind a router, the one that it routes to."""
        maker = (
            self.name_at_vendor.partition("/")[0] if self.vendor == "openrouter" else self.vendor
        )
        return {"google": "gemini", "azure": "openai", "x-ai": "xai", "mistralai": "mistral"}.get(
            maker, maker
        )

    @cached_property
    def has_price(self) -> bool:
        """Whether a call's cost can be told beforehand. Asking may load the price table."""
        price_list = self.backend.price_list
        return bool(
            self._own_price or (price_list and find_listed(price_list, self.name_at_vendor))
        )

    def assume(self, price: Price) -> None:
        """For a dry run, which has no reply to take the cost from."""
        self._own_price, self.has_price = price, True
        for variant in self._variants.values():
            variant.assume(price)

    def cost_of(self, usage: Usage) -> float | None:
        cost = self._own_price.of(usage) if self._own_price else self._listed(usage)
        return cost.total if cost else None

    def priced(self, outcome: Outcome) -> Outcome:
        """By the user's price first, then the reply's own figure, then the table."""
        cost = self._own_price.of(outcome.usage) if self._own_price else None
        if cost is None and outcome.usage and not outcome.cached:
            tier = outcome.raw.get("service_tier") if isinstance(outcome.raw, dict) else None
            cost = self._listed(
                outcome.usage, outcome.model, tier if isinstance(tier, str) else None
            )
            if cost and outcome.cost_usd is not None:  # the table only says how it divides
                cost = cost.scaled_to(outcome.cost_usd)
        if cost is None:
            return outcome
        return replace(
            outcome, cost_usd=cost.total, input_cost_usd=cost.input, output_cost_usd=cost.output
        )

    def _listed(
        self, usage: Usage, served: str | None = None, tier: str | None = None
    ) -> Cost | None:
        """A vendor may serve another model than was asked for, and Azure's ids are nicknames."""
        if price_list := self.backend.price_list:
            for name in filter(None, (served, self.name_at_vendor)):
                if cost := listed_cost(price_list, name, usage, tier):
                    return cost
        return None

    def input_tokens(self, messages: Sequence[Message], *, at_most: bool) -> int:
        size = self._settings_size + sum(
            len(each.content.encode(errors="replace")) for each in messages
        )
        size += sum(len(encode(each.tool_calls)) for each in messages if each.tool_calls)
        images = sum(len(each.images) for each in messages)
        framing = len(messages) * _TOKENS_A_MESSAGE[at_most] + images * _TOKENS_AN_IMAGE[at_most]
        return -(-size // _BYTES_A_TOKEN[at_most]) + framing

    @cached_property
    def _settings_size(self) -> int:
        return sum(
            len(encode(self.description[key]))
            for key in ("tools", "json_schema")
            if key in self.description
        )

    def ceiling(self, messages: Sequence[Message]) -> float | None:
        """The most that a call may cost. Without `max_tokens` there is no such figure."""
        if self.backend.is_free and not self.model.price:
            return 0.0
        if self.model.max_tokens is None:
            return None
        most = Usage(self.input_tokens(messages, at_most=True), self.model.max_tokens)
        bound = self._price_at_most and self._price_at_most.of(most)
        return bound.total if bound else self.cost_of(most)

    def learn_from(self, reply: Outcome) -> None:
        """With no known price, neither kind of token can cost more than if it made up the bill."""
        usage, known = reply.usage or Usage(), self._price_at_most or Price(math.inf, math.inf)
        if not self.has_price and reply.cost_usd and usage.input_tokens and usage.output_tokens:
            self._price_at_most = Price(
                min(reply.cost_usd * 1e6 / usage.input_tokens, known.input),
                min(reply.cost_usd * 1e6 / usage.output_tokens, known.output),
            )
