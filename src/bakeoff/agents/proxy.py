"""Stands between an agent and its model, and keeps each request's body. Headers are not kept."""

from collections.abc import Mapping

import aiohttp
from aiohttp import web

from bakeoff.agents.adapter import json_lines
from bakeoff.core.message import Event
from bakeoff.core.outcome import CallError
from bakeoff.providers.http import Http
from bakeoff.support.errors import describe

_OF_ONE_HOP = {"host", "connection", "keep-alive", "transfer-encoding", "content-length"}
_OF_COMPRESSION = {"accept-encoding", "content-encoding"}  # aiohttp unpacks both ways


class Proxy:
    def __init__(self, upstream: str, http: Http) -> None:
        self._upstream, self._http = upstream.rstrip("/"), http
        self.requests: list[Event] = []

    async def relay(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        url, headers = self._upstream + request.rel_url.raw_path_qs, _passed_on(request.headers)
        reply = None
        try:
            async with self._http.request(request.method, url, headers, body or None) as answer:
                self._keep(body, answer.status)
                reply = web.StreamResponse(status=answer.status, headers=_passed_on(answer.headers))
                await reply.prepare(request)
                async for chunk in answer.content.iter_any():
                    await reply.write(chunk)
        except (aiohttp.ClientError, OSError, CallError) as error:
            if reply is None:
                self._keep(body, None)
                return web.json_response({"error": {"message": describe(error)}}, status=502)
            if request.transport:  # so that the agent sees the reply break off
                request.transport.abort()
        return reply

    def _keep(self, body: bytes, status: int | None) -> None:
        for sent in json_lines(body.decode(errors="replace").replace("\n", " ")):
            self.requests.append(Event("request", str(sent.get("model")), sent, {"status": status}))


def _passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in headers.items() if k.lower() not in _OF_ONE_HOP | _OF_COMPRESSION}
