"""The wire protocols, one to a file. They only translate, and make no call."""

from bakeoff.core.model import ProtocolName
from bakeoff.providers.protocols.anthropic import Anthropic, AnthropicOnVertex
from bakeoff.providers.protocols.bedrock import Bedrock
from bakeoff.providers.protocols.cohere import Cohere
from bakeoff.providers.protocols.gemini import Gemini, GeminiOnVertex
from bakeoff.providers.protocols.openai_chat import OpenAIChat
from bakeoff.providers.protocols.openai_responses import OpenAIResponses
from bakeoff.providers.protocols.wire import Wire

PROTOCOLS: dict[ProtocolName, Wire] = {
    "openai-chat": OpenAIChat(),
    "openai-responses": OpenAIResponses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
    "cohere": Cohere(),
    "bedrock": Bedrock(),
}
VERTEX_PROTOCOLS: dict[ProtocolName, Wire] = {
    "anthropic": AnthropicOnVertex(),
    "gemini": GeminiOnVertex(),
}
