"""The loopback server that a captured command's SDK calls in place of its vendor."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from aiohttp import web

from bakeoff.capture.attempt import AttemptCalls
from bakeoff.capture.pipe import BrokenReplyError, ReplyPipe
from bakeoff.capture.request import AppRequest, api_at, passed_on
from bakeoff.core.outcome import CallError
from bakeoff.providers.http import Http
from bakeoff.support.loopback import serving
from bakeoff.usercode.process import loopback_without_proxy

# The variables that each vendor's SDKs read, and the address that they use without one.
_VENDORS = {
    "openai": (("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1"),
    "anthropic": (("ANTHROPIC_BASE_URL",), "https://api.anthropic.com"),
}


class RelayServer:
    """Serves `/TOKEN/VENDOR/...`, where the token is random and names one attempt.

    It refuses any other request, and reaches only the two addresses that the command would have
    used anyway, with the command's own key. So it lends nothing to another local program.
    """

    def __init__(self, open_attempts: Collection[AttemptCalls], http: Http) -> None:
        self._open_attempts, self._http = open_attempts, http
        self._by_token: WeakValueDictionary[str, AttemptCalls] = WeakValueDictionary()
        self._upstreams = {
            vendor: next(filter(None, map(os.environ.get, names)), default).strip().rstrip("/")
            for vendor, (names, default) in _VENDORS.items()
        }
        self._address = ""

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        async with serving(self._handle) as self._address:
            yield

    def variables_for(self, calls: AttemptCalls) -> dict[str, str]:
        """What to add to the environment of one attempt's command."""
        token = secrets.token_urlsafe(16)
        self._by_token[token] = calls
        variables = {
            name: f"{self._address}/{token}/{vendor}"
            for vendor, (names, _) in _VENDORS.items()
            for name in names
        }
        return variables | loopback_without_proxy()

    async def _handle(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        token, _, rest = request.raw_path.removeprefix("/").partition("/")
        vendor, _, path = rest.partition("/")
        calls, pipe = self._by_token.get(token), ReplyPipe()
        if calls is None or calls not in self._open_attempts or vendor not in self._upstreams:
            pipe.fail("this address belongs to no attempt that is under way", 403)
            return await _respond(request, pipe)
        url = f"{self._upstreams[vendor]}/{path}"
        api = api_at(request.method, request.path)
        if api and (call := AppRequest.read(api, url, request.headers, body)):
            calls.start(call, pipe)
        else:
            await self._pass_through(request, url, body, pipe)
        return await _respond(request, pipe)

    async def _pass_through(
        self, request: web.BaseRequest, url: str, body: bytes, pipe: ReplyPipe
    ) -> None:
        headers = passed_on(request.headers)
        try:
            response = await self._http.send(request.method, url, headers, body or None)
        except CallError as error:
            pipe.fail(str(error), 502)
        else:
            pipe.send(response.status, passed_on(response.headers), response.body)


async def _respond(request: web.BaseRequest, pipe: ReplyPipe) -> web.StreamResponse:
    status, headers = await asyncio.wrap_future(pipe.head)
    if pipe.is_whole:
        return web.Response(status=status, headers=headers, body=b"".join(pipe))
    response = web.StreamResponse(status=status, headers=headers)
    try:
        await response.prepare(request)
        async for chunk in pipe:
            await response.write(chunk)
    except (BrokenReplyError, ConnectionError):
        if request.transport:  # The command must see that the reply broke off.
            request.transport.abort()
    return response
