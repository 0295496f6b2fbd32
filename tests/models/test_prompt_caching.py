"""Cases that share a long prefix get the vendor's discount on it."""

import json
import os
import threading
import time

import pytest

from bakeoff import Suite

from support.batch_vendor import BatchVendor, said
from support.helpers import flat, only, write
from support.replies import reply

MANUAL = "".join(f"Rule {n} is to be kind.\n" for n in range(400))
MARKS = ("cache_control", "cachePoint", "prompt_cache_breakpoint")
CLAUDE = "anthropic/claude-haiku-5-5"


class CachingVendor:
    """Bills as Anthropic does. A marked prefix can be read once its first call has been answered."""

    def __init__(self, server):
        server.answer, self._cached, self._lock = self, set(), threading.Lock()
        self.writes = self.reads = 0
        os.environ |= {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "K"}

    def __call__(self, request):
        text, points = "", []
        for content in [
            request.body.get("system", ""),
            *(m["content"] for m in request.body["messages"]),
        ]:
            for block in [{"text": content}] if isinstance(content, str) else content:
                assert block["text"].strip() or not content
                text += block["text"]
                if "cache_control" in block:
                    points.append(text)
        read = max((len(each) for each in points if each in self._cached), default=0) // 4
        written = max(map(len, points), default=0) // 4 - read
        time.sleep(0.02 if written else 0)
        with self._lock:
            self._cached.update(points)
            self.writes, self.reads = self.writes + bool(written), self.reads + bool(read)
        counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        return reply("anthropic", text[-20:], tokens=(len(text) // 4 - read - written, 5), **counts)


def suite(prompt, cases=None, model=CLAUDE, **settings):
    cases = cases or [{"q": f"Question {n}?"} for n in range(8)]
    return Suite(cases=cases, models={"m": {"model": model, **settings}}, prompts={"p": prompt})


@pytest.mark.parametrize(
    "prompt", [{"system": MANUAL, "template": "{{ q }}"}, MANUAL + "\n{{ q }}"]
)
def test_the_first_call_writes_a_shared_prefix_and_the_rest_read_it(server, prompt):
    vendor = CachingVendor(server)
    plain = suite(prompt, prompt_cache=False).run(cache=False)
    assert (vendor.writes, vendor.reads) == (0, 0)
    run = suite(prompt).run()
    assert (vendor.writes, vendor.reads) == (1, 7)
    texts = {"".join(said(each.body.get("system")) + said(each.body)) for each in server.requests}
    assert len(texts) == 8, "the model is shown the same text either way"
    saving = run.arms["m@p"].cache_saving_usd
    assert saving == pytest.approx(plain.spent_usd - run.spent_usd) and saving > run.spent_usd
    assert "prompt cache" in flat(run)
    assert suite(prompt, prompt_cache=False).run().spent_usd == 0, "the cache key is the same"


def test_each_document_that_some_cases_share_is_written_once(server):
    vendor = CachingVendor(server)
    cases = [{"doc": f"{name}\n{MANUAL}", "q": f"{n}?"} for name in "AB" for n in range(3)]
    suite({"system": MANUAL, "template": "{{ doc }}\n{{ q }}"}, cases).run()
    assert (vendor.writes, vendor.reads) == (2, 5)


def test_nothing_is_written_that_would_not_be_read(server):
    vendor = CachingVendor(server)
    suite("{{ q }}\n" + MANUAL).run()
    suite({"system": "Be brief.", "template": "{{ q }}"}).run()
    suite(MANUAL, [{}]).run()
    assert vendor.writes == 0
    pairs = [{"doc": f"{name}\n{MANUAL}", "q": f"{n}?"} for name in "ABCDEF" for n in range(2)]
    suite("{{ doc }}\n{{ q }}", pairs).run(concurrency=1)
    assert vendor.writes == 2, "one at a time it has to guess, and it stops when that does not pay"


@pytest.mark.parametrize(
    ("model", "protocol", "mark"),
    [
        ("openai/gpt-6-luna", "openai-responses", "prompt_cache_breakpoint"),
        ("openai/gpt-5.4", "openai-responses", None),
        ("openrouter/anthropic/claude-haiku-5.5", "openai-chat", "cache_control"),
        ("bedrock/global.anthropic.claude-haiku-5-5", "bedrock", "cachePoint"),
        ("gemini/gemini-3.5-flash-lite", "gemini", None),
    ],
)
def test_each_vendor_gets_its_own_mark_and_its_first_call_alone(server, model, protocol, mark):
    vendor, seen_at_first = model.partition("/")[0].upper(), []
    os.environ |= {
        f"{vendor}_BASE_URL": server.url,
        f"{vendor}_API_KEY": "K",
        "AWS_BEARER_TOKEN_BEDROCK": "K",
    }

    def answer(request):
        if not seen_at_first:
            time.sleep(0.03)
            seen_at_first.append(len(server.requests))
        return reply(protocol, "ok")

    server.answer = answer
    suite({"system": MANUAL, "template": "{{ q }}"}, model=model, protocol=protocol).run()
    assert seen_at_first == [1] and len(server.requests) == 8
    for request in server.requests:
        assert [each for each in MARKS if each.encode() in request.raw] == ([mark] if mark else [])


def test_a_shared_pdf_file_is_cached(server):
    CachingVendor(server)
    server.script(reply("anthropic", "ok"))
    write("manual.pdf", b"%PDF-1.7")
    suite({"template": "{{ q }}", "images": ["manual.pdf"]}).run()
    document, question = server.requests[-1].body["messages"][0]["content"]
    assert "cache_control" in document and "cache_control" not in question


def test_a_batchs_requests_are_marked_too(server):
    vendor = BatchVendor(server).install()
    suite({"system": MANUAL, "template": "{{ q }}"}).run(batch=True)
    requests = only(vendor.batches.values()).requests.values()
    assert [json.dumps(each).count("cache_control") for each in requests] == [1] * 8
