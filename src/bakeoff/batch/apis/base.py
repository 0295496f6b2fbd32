"""What each vendor's batch API must provide, and how all of them are called."""

import asyncio
import io
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bakeoff.batch.journal import SentBatch
from bakeoff.core.message import Message
from bakeoff.core.model import Request
from bakeoff.core.outcome import CallError
from bakeoff.gateway.route import Route
from bakeoff.providers.failures import excerpt, failure
from bakeoff.providers.http import Http, Response
from bakeoff.providers.protocols.wire import Json
from bakeoff.providers.remote import RemoteModel
from bakeoff.providers.vendors import BatchLimits
from bakeoff.support.jsondata import encode, parse_json

# How far this machine's clock may be from the vendor's, and how long a batch may take to upload.
CLOCK_SLACK_SECONDS = 3600
_TIMEOUT_SECONDS = 1800
_ENVELOPE_BYTES = 1000


class BatchState(NamedTuple):
    """How far a vendor has come with a batch."""

    has_ended: bool
    answered: int
    document: Json
    """The vendor's own description, which says where the results are."""
    failure: str | None = None
    """Why the vendor rejected the whole batch, if it did."""


class BatchApi(ABC):
    """One model's side of a vendor's batch API.

    A failed request is a `CallError`. A reply of the wrong shape may raise any lookup or type
    error, which the caller reports.
    """

    has_labels = True
    """Whether a batch carries its token, so that `candidates` yields only the right one."""

    def __init__(self, route: Route, model: RemoteModel, http: Http) -> None:
        self.route, self.model, self._http = route, model, http

    @property
    def limits(self) -> tuple[int, int]:
        """The most requests, and the most bytes of requests, that one batch may have."""
        limits = self.model.vendor.batches or BatchLimits(0, 0)
        return limits.requests, limits.megabytes * 10**6 - _ENVELOPE_BYTES

    @abstractmethod
    def line(self, request_id: str, messages: Sequence[Message]) -> bytes:
        """Write one request of a batch."""

    @abstractmethod
    async def prepare(self, token: str, lines: Sequence[bytes]) -> tuple[str, bytes]:
        """Do the steps that cost nothing, and return the path and body that create the batch."""

    async def create(self, path: str, body: bytes) -> str:
        """Create the batch, and return its id. Doing so twice pays twice."""
        return str((await self._json("POST", path, body))["id"])

    @abstractmethod
    def candidates(self, batch: SentBatch) -> AsyncIterator[str]:
        """Yield the ids of the vendor's batches that may be this one, whose id never arrived."""

    @abstractmethod
    async def state(self, batch_id: str) -> BatchState: ...

    @abstractmethod
    def results(self, state: BatchState) -> AsyncIterator[tuple[str, Response | None]]:
        """Yield each request's id and the response that it would have had if sent alone.

        The response is `None` for a request that expired or was cancelled.
        """

    @abstractmethod
    async def cancel(self, batch_id: str) -> None: ...

    def _request(self, messages: Sequence[Message] = ()) -> Request:
        return Request(self.route.name_at_vendor, messages, self.route.model)

    async def _send(
        self, method: str, path: str, body: bytes | None = None, content_type: str | None = None
    ) -> Response:
        url = self.model.url(path)
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                response = await self.model.send(
                    self._http, method, url, body, content_type=content_type, is_file=True
                )
        except TimeoutError:
            raise CallError(f"no answer in {_TIMEOUT_SECONDS // 60} minutes", "server") from None
        if not 200 <= response.status < 300:
            error = failure(response)
            self.model.add_advice(error, response.status, url)
            raise error
        return response

    async def _json(
        self, method: str, path: str, body: bytes | None = None, content_type: str | None = None
    ) -> Any:
        response = await self._send(method, path, body, content_type)
        try:
            return parse_json(response.text)
        except ValueError:
            raise CallError(
                f"not a batch API's reply: {excerpt(response.text)}", "server"
            ) from None

    async def _lines(self, path: str) -> Iterator[Json]:
        return _json_lines((await self._send("GET", path)).body)


def _json_lines(data: bytes) -> Iterator[Json]:
    for line in io.BytesIO(data):
        with suppress(ValueError):  # A blank or broken line leaves one request unanswered.
            yield parse_json(line.decode(errors="replace"))


def as_response(status: int, body: Any) -> Response:
    return Response(status, {}, encode(body), [])
