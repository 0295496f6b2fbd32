"""Addresses, headers and settings that are malformed or at the edge of what is allowed."""

import os
from importlib.util import find_spec

import pytest

from bakeoff import Suite

from support.helpers import on_model, only, refusal
from support.stand_in import failure
from support.tiny_model import tiny_model

needs_local = pytest.mark.skipif(not find_spec("ctranslate2"), reason="needs the `local` extra")


def on(model, q="w1 w2", **keys):
    return Suite(cases=[{"q": q}], models=[model], prompts={"p": "{{ q }}"}, **keys)


@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_an_address_that_cannot_be_parsed_is_named_by_its_variable(vendor):
    name = f"{vendor.upper()}_BASE_URL"
    os.environ |= {name: "http://[::1/v1", f"{vendor.upper()}_API_KEY": "sk-test-0123456789"}
    assert f"${{{name}}} must be an address" in refusal(on(f"{vendor}/small"))


@pytest.mark.parametrize("year", [99999, 10**20])
def test_an_impossible_date_in_retry_after_is_no_hint(server, year):
    server.script(failure(429, "slow", {"retry-after": f"Mon, 01 Jan {year} 00:00:00 GMT"}))
    assert only(on_model(server, settings={"retries": 0}).run().attempts).error == "HTTP 429: slow"


@pytest.mark.parametrize("headers", [[("Retry-After", "1")], None, "none"])
def test_a_providers_error_is_sorted_by_its_status_whatever_its_headers_are(headers):
    class Busy:
        def complete(self, request):
            raise type("BusyError", (Exception,), {"status": 429, "headers": headers})

    suite = on({"model": "mine/small", "retries": 0}, providers={"mine": Busy()})
    assert only(suite.run().attempts).error_kind == "rate_limit"


def local_attempt(q="w1 w2", **settings):
    return only(on({"model": "local/./tiny", "max_tokens": 6, **settings}, q).run().attempts)


@needs_local
@pytest.mark.parametrize("settings", [{"stop": [""]}, {"temperature": 2, "top_p": 0}])
def test_an_empty_stop_and_a_top_p_of_zero_give_a_local_models_greedy_answer(settings):
    tiny_model()
    assert local_attempt(**settings).output == local_attempt().output


@needs_local
def test_a_local_model_takes_half_an_emoji_and_sorts_a_long_prompt_as_vendors_do():
    tiny_model()
    assert local_attempt("w1 \ud83d").error is None
    assert local_attempt("w1 " * 30).error_kind == "context_length"
