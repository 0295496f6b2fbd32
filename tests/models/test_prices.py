"""Cost follows what the reply reports, at the rates that genai-prices lists."""

import os
import random
import time
from datetime import UTC, datetime, timedelta

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot
from msgspec.structs import astuple

from bakeoff import Suite, Usage
from bakeoff.providers.price_table import find_listed, listed_rates
from bakeoff.providers.protocols.wire import Charges
from bakeoff.providers.vendors import VENDORS

from support.helpers import only
from support.replies import reply, reply_body
from support.stand_in import Reply


def suite_on(server, model, **settings):
    vendor = model.partition("/")[0].upper()
    os.environ |= {f"{vendor}_BASE_URL": server.url, f"{vendor}_API_KEY": "K"}
    return Suite(cases=[{}], models=[{"model": model, **settings}], prompts={"p": "hi"})


def cost(server, model, answer, **settings):
    server.script(answer)
    run = suite_on(server, model, **settings).run(cache=False, max_cost_usd=9)
    return only(run.attempts).cost_usd


def listed(provider, model, context=None, **counts):
    usage = genai_prices.Usage(**{"input_tokens": 1000, "output_tokens": 100, **counts})
    price = genai_prices.calc_price(usage, model, provider_id=provider, price_context=context)
    return pytest.approx(float(price.total_price))


def test_anthropics_speed_cache_writes_and_searches_are_charged(server):
    def charged(**usage):
        return cost(server, "anthropic/claude-opus-5-5", reply("anthropic", "x", **usage))

    fast = charged(speed="fast")
    assert fast == listed("anthropic", "claude-opus-5-5", {"speed": "fast"}) and fast > charged()
    assert charged(
        cache_creation_input_tokens=10_000,
        cache_creation={"ephemeral_1h_input_tokens": 10_000},
        server_tool_use={"web_search_requests": 3},
    ) == listed(
        *("anthropic", "claude-opus-5-5"),
        **dict.fromkeys(["cache_write_tokens", "cache_write_1h_tokens"], 10_000),
        input_tokens=11_000,
        web_searches=3,
    )


def test_geminis_tier_is_charged_however_the_model_is_named(server):
    costs = {
        tier: cost(
            server, "gemini/models/gemini-4-hydrogen", reply("gemini", "x", serviceTier=tier)
        )
        for tier in ("flex", "standard", "priority")
    }
    assert costs["flex"] < costs["standard"] < costs["priority"]
    assert costs["flex"] == listed("google", "gemini-4-hydrogen", {"service_tier": "flex"})


def test_openais_tier_and_searches_are_charged(server):
    body = reply_body("openai-responses", "x") | {"service_tier": "flex"}
    body["output"] += [
        {"type": "web_search_call", "action": {"type": each}} for each in ("search", "open_page")
    ]
    found = cost(server, "openai/gpt-6-luna", Reply(body), protocol="openai-responses")
    assert found == listed("openai", "gpt-6-luna", {"service_tier": "flex"}, web_searches=1)


def test_a_forecast_uses_the_speed_that_the_settings_ask_for(server):
    usual, fast = (
        suite_on(server, "anthropic/claude-opus-5-5", max_tokens=99, extra=extra).dry_run()
        for extra in (None, {"speed": "fast"})
    )
    assert fast.ceiling_usd > usual.ceiling_usd


def test_rates_give_what_genai_prices_gives_at_any_tier_size_and_hour(monkeypatch):
    draw, compared = random.Random(0), 0
    for price_list in sorted({vendor.price_list for vendor in VENDORS.values()} - {None}):
        for model in get_snapshot().find_provider(None, price_list, None).models:
            is_plain = "Tier" not in repr(model.prices) and not isinstance(model.prices, list)
            if (is_plain and draw.random() > 0.15) or not find_listed(price_list, model.id):
                continue
            for _ in range(1 if is_plain else 4):
                when = datetime(2025, 6, 1, tzinfo=UTC) + timedelta(seconds=draw.randrange(10**8))
                edge = draw.choice([100, 100_000, 128_000, 200_000, 272_000])
                sent = edge + draw.choice([0, 1])
                read = draw.choice([0, draw.randrange(sent)])
                written = draw.choice([0, draw.randrange(sent - read)])
                tier, speed = draw.choice([None, "flex", "priority"]), draw.choice([None, "fast"])
                context = {"service_tier": tier or "", "speed": speed or ""}
                counts = {"cache_read_tokens": read, "cache_write_tokens": written}
                theirs = genai_prices.calc_price(
                    genai_prices.Usage(input_tokens=sent, output_tokens=77, **counts),
                    model.id,
                    provider_id=price_list,
                    genai_request_timestamp=when,
                    price_context=context,
                )
                with monkeypatch.context() as patch:
                    patch.setattr(time, "time", when.timestamp)
                    rates = listed_rates(price_list, model.id, Charges(tier, speed))
                ours = rates.cost(Usage(sent, 77, read, written), Charges(tier, speed))
                expected = theirs.input_price, theirs.output_price, theirs.total_price
                assert astuple(ours) == pytest.approx(tuple(map(float, expected)), rel=1e-12), (
                    model.id
                )
                compared += 1
    assert compared > 500
