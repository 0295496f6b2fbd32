"""The vendors' batch APIs, one to a file. The requests inside a batch are the usual ones."""

from bakeoff.batch.apis.anthropic import AnthropicBatches
from bakeoff.batch.apis.base import BatchApi
from bakeoff.batch.apis.gemini import GeminiBatches
from bakeoff.batch.apis.openai import OpenAIBatches
from bakeoff.gateway.route import Route
from bakeoff.providers.http import Http
from bakeoff.providers.protocols.anthropic import Anthropic
from bakeoff.providers.protocols.gemini import Gemini
from bakeoff.providers.remote import RemoteModel


def batch_api(route: Route, http: Http) -> BatchApi:
    """Return the batch API that goes with a model's protocol."""
    model = route.backend
    if not isinstance(model, RemoteModel):
        raise TypeError(f"{route.model.model} has no batch API")
    if isinstance(model.wire, Anthropic):
        return AnthropicBatches(route, model, http)
    if isinstance(model.wire, Gemini):
        return GeminiBatches(route, model, http)
    return OpenAIBatches(route, model, http)
