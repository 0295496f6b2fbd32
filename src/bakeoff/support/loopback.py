"""A server on loopback that lives as long as one attempt."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from bakeoff.support import limits

Handler = Callable[[web.BaseRequest, bytes], Awaitable[web.StreamResponse]]


@asynccontextmanager
async def serving(handle: Handler) -> AsyncIterator[str]:
    """Gives its address. `handle` is given each request with its body."""

    async def receive(request: web.BaseRequest) -> web.StreamResponse:
        request = request.clone(client_max_size=2 * limits.TEXT_SIZE)
        return await handle(request, await request.read())

    server = web.Server(receive, access_log=None, handler_cancellation=True)
    runner = web.ServerRunner(server, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
