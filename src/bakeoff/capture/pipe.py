"""Carries a reply from the run's event loop to whichever thread or loop the app waits in."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

from bakeoff.support.jsondata import encode

REFUSED = 402
"""The status of a call that bakeoff will not make. No SDK tries it again."""


class ReplyHead(NamedTuple):
    """What comes before a reply's body."""

    status: int
    headers: Mapping[str, str]


class BrokenReplyError(Exception):
    """A streamed reply stopped partway."""


class ReplyPipe:
    """One reply, written as it arrives. The reader waits for `head`, and then iterates.

    Writing never waits for the reader, so a call is completed, priced and kept even if the app
    is busy or has stopped reading.
    """

    def __init__(self) -> None:
        self.head: Future[ReplyHead] = _pending()
        # Each link gives a chunk and the next link, or `None` at the end.
        self._first = self._last = _pending()

    @property
    def has_started(self) -> bool:
        return self.head.done()

    @property
    def is_whole(self) -> bool:
        """Whether all of the reply has been written, so that reading it will not wait."""
        return self._last.done() and self._last.result() is None

    def start(self, status: int, headers: Mapping[str, str]) -> None:
        self.head.set_result(ReplyHead(status, headers))

    def write(self, chunk: bytes) -> None:
        if chunk:
            link, self._last = self._last, _pending()
            link.set_result((chunk, self._last))

    def end(self) -> None:
        self._last.set_result(None)

    def send(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        """Give a whole reply at once."""
        self.write(body)
        self.end()
        self.start(status, headers)

    def fail(self, message: str, status: int = REFUSED) -> None:
        """End with an error that the vendors' SDKs can read, unless the reply has ended."""
        if not self.has_started:
            error = {"type": "bakeoff_error", "message": f"bakeoff: {message}"}
            headers = {"content-type": "application/json", "x-should-retry": "false"}
            self.send(status, headers, encode({"type": "error", "error": error}))
        elif not self._last.done():
            self._last.set_result(BrokenReplyError(message))

    def __iter__(self) -> Iterator[bytes]:
        link = self._first
        while part := _part(link):
            chunk, link = part
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        link = self._first
        while True:
            if not link.done():
                await asyncio.wrap_future(link)
            if not (part := _part(link)):
                return
            chunk, link = part
            yield chunk


def _pending() -> Future[Any]:
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()  # A reader that is cancelled cannot cancel it now.
    return future


def _part(link: Future[Any]) -> Any:
    part = link.result()
    if isinstance(part, BrokenReplyError):
        raise part
    return part
