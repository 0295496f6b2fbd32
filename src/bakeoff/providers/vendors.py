"""The built-in vendors. Adding one that speaks a known protocol is adding a row."""

from collections.abc import Mapping

from msgspec import Struct

from bakeoff.core.model import ProtocolName
from bakeoff.providers.credentials import Cloud


class BatchLimits(Struct, frozen=True):
    """The largest batch that a vendor takes."""

    requests: int
    megabytes: int


class Vendor(Struct, frozen=True):
    """Where a vendor's models are, how to be let in, and how it departs from its protocol."""

    base_url: str
    """`${NAME}` is an environment variable."""
    key_variables: tuple[str, ...] = ()
    """A built-in vendor with none is the user's own server, which is open and costs nothing."""
    protocols: tuple[ProtocolName, ...] = ("openai-chat",)
    """The first is the default."""
    price_list: str | None = None
    """The vendor's name in genai-prices."""
    reports_cost: bool = False
    takes_schemas: bool = True
    """Whether all its models have structured output, so that a judge can be held to it."""
    token_variable: str | None = None
    """The variable for a bearer token, which serves when there is no key."""
    cloud: Cloud | None = None
    """The cloud whose credentials serve when there is no key."""
    address_variable: str | None = None
    """The variable by which the vendor's own SDK is given another address."""
    added_path: str = ""
    """What that SDK adds to the address."""
    headers: Mapping[str, str] = {}
    has_developer_role: bool = True
    cache_points_for: str | None = None
    """A pattern for the models that cache a prompt's prefix only where they are told to."""
    batches: BatchLimits | None = None
    former_protocol: ProtocolName | None = None
    """What release 0.1 spoke at this address, which the keys of its cache record."""
    key_header: str | None = None
    """Where the key goes, if not where the protocol puts it."""
    chat_fields: Mapping[str, str | None] = {}
    """Chat Completions fields that the vendor knows by another name, or not at all."""
    cannot_carry: tuple[str, ...] = ()


_OPENAI_FIELDS = {"max_tokens": "max_completion_tokens"}
_CHAT_FIRST: tuple[ProtocolName, ...] = ("openai-chat", "openai-responses")
_RESPONSES_FIRST: tuple[ProtocolName, ...] = ("openai-responses", "openai-chat")
# Through Responses, these servers do not say that a reply was cut short, so Chat comes first.
_LOCAL: tuple[ProtocolName, ...] = (*_CHAT_FIRST, "anthropic")

VENDORS = {
    "openai": Vendor(
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        _RESPONSES_FIRST,
        "openai",
        chat_fields=_OPENAI_FIELDS,
        cache_points_for=r"^gpt-(5\.[6-9]|[6-9]|\d\d)",
        batches=BatchLimits(50_000, 200),
    ),
    "anthropic": Vendor(
        "https://api.anthropic.com/v1",
        ("ANTHROPIC_API_KEY",),
        ("anthropic",),
        "anthropic",
        token_variable="ANTHROPIC_AUTH_TOKEN",
        address_variable="ANTHROPIC_BASE_URL",
        added_path="/v1",
        cache_points_for=".",
        batches=BatchLimits(100_000, 256),
    ),
    "gemini": Vendor(
        "https://generativelanguage.googleapis.com/v1beta",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        ("gemini",),
        "google",
        address_variable="GOOGLE_GEMINI_BASE_URL",
        added_path="/v1beta",
        batches=BatchLimits(50_000, 20),
    ),
    "vertex": Vendor(
        "https://aiplatform.googleapis.com/v1/projects/${GOOGLE_CLOUD_PROJECT}/locations/global",
        ("GOOGLE_OAUTH_ACCESS_TOKEN",),
        ("gemini", "anthropic"),
        "google",
        cloud="google",
        cache_points_for="^claude",
    ),
    "openrouter": Vendor(
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        _CHAT_FIRST,
        "openrouter",
        reports_cost=True,
        cache_points_for="^anthropic/",
    ),
    "azure": Vendor(
        "${AZURE_OPENAI_ENDPOINT}/openai/v1",
        ("AZURE_OPENAI_API_KEY",),
        _CHAT_FIRST,
        "azure",
        token_variable="AZURE_OPENAI_AD_TOKEN",
        cloud="azure",
        batches=BatchLimits(50_000, 200),
        key_header="api-key",
        chat_fields=_OPENAI_FIELDS,
    ),
    "mistral": Vendor(
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        price_list="mistral",
        has_developer_role=False,
        chat_fields={"seed": "random_seed", "stream_options": None},
    ),
    "cohere": Vendor(
        "https://api.cohere.com/v2",
        ("CO_API_KEY", "COHERE_API_KEY"),
        ("cohere",),
        "cohere",
        address_variable="CO_API_URL",
        added_path="/v2",
        has_developer_role=False,
    ),
    "groq": Vendor(
        "https://api.groq.com/openai/v1",
        ("GROQ_API_KEY",),
        price_list="groq",
        address_variable="GROQ_BASE_URL",
        added_path="/openai/v1",
        batches=BatchLimits(50_000, 100),
        takes_schemas=False,
        chat_fields=_OPENAI_FIELDS,
    ),
    "deepseek": Vendor(
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        _CHAT_FIRST,
        "deepseek",
        has_developer_role=False,
        takes_schemas=False,
    ),
    "together": Vendor(
        "https://api.together.ai/v1",
        ("TOGETHER_API_KEY",),
        price_list="together",
        has_developer_role=False,
        takes_schemas=False,
    ),
    "xai": Vendor(
        "https://api.x.ai/v1", ("XAI_API_KEY",), _RESPONSES_FIRST, "x-ai", reports_cost=True
    ),
    "bedrock": Vendor(
        "https://bedrock-runtime.${AWS_REGION}.amazonaws.com",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        ("bedrock",),
        "aws",
        cloud="aws",
        address_variable="AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        cache_points_for=r"claude-(?!3-[5hso]|v2|instant)|amazon\.nova",
        takes_schemas=False,
    ),
    "ollama": Vendor("http://127.0.0.1:11434/v1", protocols=_LOCAL),
    # llama.cpp accepts an effort and ignores it.
    "llamacpp": Vendor("http://127.0.0.1:8080/v1", protocols=_LOCAL, cannot_carry=("effort",)),
    "vllm": Vendor("http://127.0.0.1:8000/v1", protocols=_CHAT_FIRST),
}
