"""A model and the settings that it is called with."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from bakeoff.core.message import Message
from bakeoff.core.outcome import Usage
from bakeoff.support.validation import Amount, Count, Name, Positive, Seconds, Share, given_fields
from bakeoff.support.values import freeze_fields

ProtocolName = Literal[
    "openai-chat", "openai-responses", "anthropic", "gemini", "cohere", "bedrock"
]


class Cost(Struct, frozen=True):
    """What one call cost, in US dollars. The total includes any fee, such as for a web search."""

    input: float
    output: float
    total: float

    def times(self, factor: float) -> "Cost":
        return Cost(self.input * factor, self.output * factor, self.total * factor)

    def scaled_to(self, total: float) -> "Cost":
        """Return a cost with this `total`, divided between input and output in the same way."""
        return replace(self.times(total / self.total), total=total)


class Price(Struct, frozen=True):
    """A model's price in US dollars per million tokens, such as `Price(input=0.1, output=0.5)`.

    Tokens that are read from or written to the vendor's prompt cache cost as much as other input,
    unless `cached_input` or `cache_write` is given.
    """

    input: Amount
    output: Amount
    cached_input: Amount | None = None
    cache_write: Amount | None = None

    @property
    def has_cache_discount(self) -> bool:
        return self.cached_input is not None and self.cached_input < self.input

    def of(self, usage: Usage | None) -> Cost | None:
        """Return the cost of `usage`, or `None` if its token counts are unknown."""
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
    """A tool that a model is offered. `parameters` is the JSON Schema of its arguments.

    With a `result` or a `python` function, its calls are answered and the conversation goes on.
    With neither, the model's call is its answer.
    """

    name: Name
    description: str | None = None
    parameters: dict[str, Any] | None = None
    result: Any = None
    """The result that every call of the tool gets."""
    python: Any = None
    """The function that answers each call, in place of a fixed `result`."""

    def declaration(self) -> dict[str, Any]:
        """Return the fields that the model is shown."""
        return {
            key: value
            for key, value in given_fields(self).items()
            if key not in ("result", "python")
        }


class Settings(Struct, frozen=True, kw_only=True):
    """The settings of a model call. One that is left as `None` is not sent to the vendor."""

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
    prompt_cache: bool | None = None
    """`false` keeps bakeoff from asking the vendor to cache a long start that prompts share."""

    def __post_init__(self) -> None:
        freeze_fields(self)

    def __repr__(self) -> str:
        return masked_repr(self)


class Model(Settings, frozen=True):
    """A model id, `vendor/model`, with the settings to call it with.

        Model("ollama/llama3.2", temperature=0)
        Model("openai/gpt-6-luna", effort="high", max_tokens=2000)

    The key comes from the vendor's usual environment variable, unless `api_key` is given.
    """

    model: Name
    api_key: str | None = None


def masked_repr(struct: Struct) -> str:
    """Show the fields that are set, without those that may hold a key."""
    shown = (
        f"{name}={'...' if name in ('api_key', 'headers') else repr(value)}"
        for name, value in given_fields(struct).items()
    )
    return f"{type(struct).__name__}({', '.join(shown)})"


class Request(Struct, frozen=True):
    """One model call, in no vendor's format, as a provider's `complete` method receives it.

    `model` is the id without its vendor, and `messages[-1].content` is the last thing said.
    """

    model: str
    messages: Sequence[Message]
    settings: Settings


def answer_shaping(settings: Settings) -> Mapping[str, Any]:
    """Return the settings that can change an answer, and so belong in a cache key.

    The harmless ones are listed, so that a new setting is part of the key unless it is added here.
    """
    harmless = (
        "timeout",
        "retries",
        "max_turns",
        "requests_per_minute",
        "price",
        "prompt_cache",
        "api_key",
        "headers",
    )
    shaping = {
        name: value for name, value in given_fields(settings).items() if name not in harmless
    }
    return shaping | (
        {"tools": [tool.declaration() for tool in settings.tools]} if settings.tools else {}
    )
