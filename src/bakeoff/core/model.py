"""A model and the settings that it is called with."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from bakeoff.core.message import Message
from bakeoff.core.outcome import Usage
from bakeoff.support.validation import Amount, Count, Name, Positive, Seconds, Share, given_fields
from bakeoff.support.values import freeze_fields

ProtocolName = Literal[
    "openai-chat", "openai-responses", "anthropic", "gemini", "cohere", "bedrock"
]


class Cost(NamedTuple):
    input: float
    output: float
    total: float

    def scaled_to(self, total: float) -> "Cost | None":
        share = total / self.total if self.total else None
        return None if share is None else Cost(self.input * share, self.output * share, total)


class Price(Struct, frozen=True):
    """US dollars per million tokens. Cache reads and writes cost as much as input unless given."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None
    cache_write: Amount | None = None

    def of(self, usage: Usage | None) -> Cost | None:
        if not (self.input or self.output or self.cached_input or self.cache_write):
            return Cost(0.0, 0.0, 0.0)
        if usage is None or usage.input_tokens is None or usage.output_tokens is None:
            return None
        fresh, sent = usage.input_tokens, 0.0
        for tokens, rate in (
            (usage.cached_tokens, self.cached_input),
            (usage.cache_write_tokens, self.cache_write),
        ):
            if tokens and rate is not None:
                sent += min(tokens, fresh) * rate
                fresh -= min(tokens, fresh)
        sent, written = sent + fresh * self.input, usage.output_tokens * self.output
        return Cost(sent / 1e6, written / 1e6, (sent + written) / 1e6)


class Tool(Struct, frozen=True, omit_defaults=True):
    name: Name
    description: str | None = None
    parameters: dict[str, Any] | None = None
    result: Any = None
    """What every call of it gets back."""
    python: Any = None
    """Or the function that answers it."""

    def declaration(self) -> dict[str, Any]:
        """What the model is told of it."""
        return {
            key: value
            for key, value in given_fields(self).items()
            if key not in ("result", "python")
        }


class Settings(Struct, frozen=True, kw_only=True):
    """How to call a model. What is left as `None` is not sent."""

    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_tokens: Positive | None = None
    top_p: Share | None = None
    seed: int | None = None
    stop: list[str] | str | None = None
    effort: Name | int | None = None
    json: bool | None = None
    json_schema: dict[str, Any] | None = None
    tools: list[Tool] | None = None
    tool_choice: Name | None = None
    """`auto`, `required`, `none`, or the name of a tool."""
    max_turns: Positive | None = None
    stream: bool | None = None
    protocol: ProtocolName | None = None
    extra: dict[str, Any] | None = None
    headers: dict[str, str] | None = None
    timeout: Seconds | None = None
    retries: Count | None = None
    requests_per_minute: Annotated[float, Meta(gt=0)] | None = None
    price: Price | None = None

    def __post_init__(self) -> None:
        freeze_fields(self)

    def __repr__(self) -> str:
        return masked_repr(self)


class Model(Settings, frozen=True):
    """A model id, `vendor/model`, with its settings: `Model("ollama/llama3.2", temperature=0)`."""

    model: Name
    api_key: str | None = None


def masked_repr(struct: Struct) -> str:
    shown = (
        f"{name}={'...' if name in ('api_key', 'headers') else repr(value)}"
        for name, value in given_fields(struct).items()
    )
    return f"{type(struct).__name__}({', '.join(shown)})"


class Request(Struct, frozen=True):
    """One call, in no vendor's format. `model` is the id without its vendor."""

    model: str
    messages: Sequence[Message]
    settings: Settings


def answer_shaping(settings: Settings) -> Mapping[str, Any]:
    """The settings that can change an answer.

    It starts from all of them, so a new setting is covered by cache keys until it is named here.
    """
    harmless = (
        "timeout",
        "retries",
        "max_turns",
        "requests_per_minute",
        "price",
        "api_key",
        "headers",
    )
    shaping = {
        name: value for name, value in given_fields(settings).items() if name not in harmless
    }
    return shaping | (
        {"tools": [tool.declaration() for tool in settings.tools]} if settings.tools else {}
    )
