"""OpenAI's /embeddings, asked how alike two texts are. The answer's text is their cosine."""

import math
from collections.abc import Sequence

from bakeoff.core.model import Request
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.providers.protocols.openai_chat import reported_cost
from bakeoff.providers.protocols.wire import Json, Wire


class Embeddings(Wire):
    """OpenAI's embeddings protocol, which many other servers speak too."""

    finishes = {"embedded": "stop"}
    keeps_raw = False  # The reply is thousands of numbers that nobody reads.

    def path(self, request: Request) -> str:
        return "/embeddings"

    def body(self, request: Request) -> Json:
        return {"model": request.model, "input": [message.content for message in request.messages]}

    def ending(self, reply: Json) -> str | None:
        return "embedded"

    def read(self, reply: Json) -> Outcome:
        usage = reply.get("usage") or {}
        similarity = cosine(*(item["embedding"] for item in reply["data"]))
        return Outcome(
            similarity,
            Usage(usage.get("prompt_tokens"), 0),
            reported_cost(usage),
            model=reply.get("model"),
        )


def cosine(one: Sequence[float], other: Sequence[float]) -> str:
    """Return the cosine of the angle between two vectors, as an answer's text."""
    product = math.fsum(a * b for a, b in zip(one, other, strict=True))
    return f"{product / (math.hypot(*one) * math.hypot(*other) or 1):.6f}"
