"""Takes the model calls out of an app's httpx clients, on which the vendors' SDKs are built.

The hook stays in place once it is installed. Outside a captured arm it changes nothing.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bakeoff.capture import relay
from bakeoff.capture.pipe import BrokenReplyError, ReplyPipe
from bakeoff.capture.request import AppRequest, api_at

# These answer inside the process, so a request to one reaches no vendor.
_NOT_THE_NETWORK = ("ASGITransport", "MockTransport", "WSGITransport", "_TestClientTransport")


@cache
def install_hook() -> None:
    """Patch the client classes, which also reaches the clients that exist already."""
    for name in ("httpx2", "httpx"):
        if find_spec(name):
            _patch_clients(import_module(name))
    _patch_thread_pools()


def _patch_clients(httpx: Any) -> None:
    # A client accepts only a stream of its own library's classes.
    class PipeStream(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        """A reply's body, for either kind of client."""

        def __init__(self, pipe: ReplyPipe) -> None:
            self._pipe = pipe

        def __iter__(self) -> Iterator[bytes]:
            try:
                yield from self._pipe
            except BrokenReplyError as error:
                raise httpx.ReadError(str(error)) from None

        async def __aiter__(self) -> AsyncIterator[bytes]:
            try:
                async for chunk in self._pipe:
                    yield chunk
            except BrokenReplyError as error:
                raise httpx.ReadError(str(error)) from None

    class RelayTransport:
        """Stands in for a client's own transport, for one request that may be a model call."""

        def __init__(self, own: Any) -> None:
            self._own = own

        def handle_request(self, request: Any) -> Any:
            if request.method == "POST":
                request.read()
            if pipe := _submit(request, is_blocking=True):
                status, headers = pipe.head.result()
                return httpx.Response(status, headers=_as_bytes(headers), stream=PipeStream(pipe))
            return self._own.handle_request(request)

        async def handle_async_request(self, request: Any) -> Any:
            if request.method == "POST":
                await request.aread()
            if pipe := _submit(request, is_blocking=False):
                status, headers = await asyncio.wrap_future(pipe.head)
                return httpx.Response(status, headers=_as_bytes(headers), stream=PipeStream(pipe))
            return await self._own.handle_async_request(request)

    def with_relay(transport_for_url: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(transport_for_url)
        def choose(client: Any, url: Any) -> Any:
            own = transport_for_url(client, url)
            may_be_call = relay.is_watched() and api_at("POST", url.path)
            if may_be_call and type(own).__name__ not in _NOT_THE_NETWORK:
                return RelayTransport(own)
            return own

        return choose

    # This private method is the one place that every transport passes, aiohttp's included.
    for client in (httpx.Client, httpx.AsyncClient):
        if hasattr(client, "_transport_for_url"):
            client._transport_for_url = with_relay(client._transport_for_url)


def _submit(request: Any, *, is_blocking: bool) -> ReplyPipe | None:
    url = request.url
    if (api := api_at(request.method, url.path)) is None:
        return None
    if url.userinfo:  # httpx has made a header of it already.
        url = url.copy_with(userinfo=b"")
    call = AppRequest.read(api, str(url), request.headers, request.content)
    return relay.submit(call, is_blocking=is_blocking) if call else None


def _as_bytes(headers: Any) -> list[tuple[bytes, bytes]]:
    """Given as text, a header that is not ASCII would be refused."""
    return [(k.encode(), v.encode(errors="surrogateescape")) for k, v in headers.items()]


def _patch_thread_pools() -> None:
    """A pool's thread does not inherit context variables, so carry bakeoff's own over to it."""
    submit: Callable[..., Future[Any]] = ThreadPoolExecutor.submit

    @wraps(submit)
    def submit_in_scope(
        pool: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        if (current := relay.scope.get()) is None:
            return submit(pool, work, *args, **kwargs)

        def work_in_scope() -> Any:
            token = relay.scope.set(current)
            try:
                return work(*args, **kwargs)
            finally:
                relay.scope.reset(token)

        return submit(pool, work_in_scope)

    ThreadPoolExecutor.submit = submit_in_scope  # type: ignore[method-assign, assignment]
