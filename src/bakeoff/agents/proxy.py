"""The proxy between an agent and its model, for `record_requests`."""

import aiohttp
from aiohttp import web

from bakeoff.agents.adapter import json_object
from bakeoff.capture.request import passed_on
from bakeoff.core.message import Event
from bakeoff.core.outcome import CallError
from bakeoff.providers.http import Http
from bakeoff.support.errors import describe


class RecordingProxy:
    """Passes an agent's requests on to its model, and keeps their bodies but no headers."""

    def __init__(self, upstream: str, http: Http) -> None:
        self._upstream, self._http = upstream.rstrip("/"), http
        self.requests: list[Event] = []

    async def relay(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        """Forward one request, and stream the reply back."""
        url, headers = self._upstream + request.rel_url.raw_path_qs, passed_on(request.headers)
        reply = None
        try:
            async with self._http.request(request.method, url, headers, body or None) as answer:
                self._keep(body, answer.status)
                reply = web.StreamResponse(status=answer.status, headers=passed_on(answer.headers))
                await reply.prepare(request)
                async for chunk in answer.content.iter_any():
                    await reply.write(chunk)
        except (aiohttp.ClientError, OSError, CallError) as error:
            if reply is None:
                self._keep(body, None)
                return web.json_response({"error": {"message": describe(error)}}, status=502)
            if request.transport:
                # The agent must see that the reply broke off.
                request.transport.abort()
        return reply

    def _keep(self, body: bytes, status: int | None) -> None:
        if sent := json_object(body.decode(errors="replace")):
            self.requests.append(Event("request", str(sent.get("model")), sent, {"status": status}))
