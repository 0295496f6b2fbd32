"""Real exchanges with the vendors, served again over HTTP in arbitrary chunks."""

import asyncio
import json
import random
import re

import pytest

from support.helpers import PROJECT, on_model, only, public_data
from support.stand_in import Reply

NAMES = sorted(
    path.stem for path in (PROJECT.parent / "shared/data/provider_replies").glob("*.json")
)
PROTOCOLS = {
    "anthropic-messages": "anthropic",
    "cohere-v2": "cohere",
    "bedrock-converse": "bedrock",
}


def serve(server, name):
    exchange = json.loads(public_data(f"provider_replies/{name}.json").read_bytes())
    body = (
        exchange["body"] if exchange["stream"] else json.dumps(exchange["body"], ensure_ascii=False)
    ).encode()
    cuts = sorted(random.Random(name).choices(range(len(body)), k=40))
    chunks = [body[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    server.script(Reply(status=exchange["status"], headers=exchange["headers"], chunks=chunks))
    return exchange, PROTOCOLS.get(exchange["protocol"], exchange["protocol"])


def test_all_are_there():
    public_data("provider_replies")
    assert len(NAMES) == 57


async def announced_wait(suite, log):
    """How long a run says that it will wait before retrying. It is cancelled, not sat through."""
    running = asyncio.create_task(suite.arun())
    while not (said := re.search(r"trying again in ([\d.]+) s", log.text)):
        assert not running.done()
        await asyncio.sleep(0.01)
    running.cancel()
    await asyncio.wait([running])
    return float(said[1])


@pytest.mark.parametrize("name", NAMES)
def test_each_gives_what_a_correct_client_extracts(server, caplog, name):
    exchange, protocol = serve(server, name)
    expect, settings = exchange["expect"], {"stream": exchange["stream"]}
    if expect.get("retryable"):
        wait = asyncio.run(announced_wait(on_model(server, protocol=protocol), caplog))
        assert wait == expect["retry_after_s"] if "retry_after_s" in expect else wait <= 0.5
        settings["retries"] = 0
    found = only(on_model(server, protocol=protocol, settings=settings).run().attempts)
    assert found.retries == 0
    if name == "groq_error_tool_use":  # Groq reports the model's own mistake as an error
        assert (found.status, found.finish, found.output) == ("fail", "malformed", "maybe")
        return
    if "error" in expect:
        assert found.error_kind == expect["error"]
        return
    counts = (
        "input_tokens",
        "output_tokens",
        "cached_tokens",
        "cache_write_tokens",
        "reasoning_tokens",
    )
    assert {key: getattr(found.usage, key) or 0 for key in counts} == {
        key: expect[key] for key in counts
    }
    assert (found.output, found.finish, found.refusal) == (
        expect["text"],
        expect["finish"],
        expect.get("refusal"),
    )
    assert [{"name": call.name, "arguments": call.input} for call in found.events] == expect[
        "tool_calls"
    ]
    assert found.cost_usd == pytest.approx(expect.get("cost_usd"))
    assert (found.status == "error") == name.endswith("length_empty")
    assert (found.first_token_ms is not None) == exchange["stream"]
    if (
        name.endswith(("_thinking", "thinking_tool", "groq_reasoning"))
        and name != "anthropic_stream_thinking"
    ):
        assert found.reasoning
