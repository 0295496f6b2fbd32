"""Gemini's Batch API, with the requests and their replies inline."""

from collections.abc import AsyncIterator, Sequence
from typing import Any
from urllib.parse import quote

from bakeoff.batch.apis.base import BatchApi, BatchState, as_response
from bakeoff.batch.journal import SentBatch
from bakeoff.core.message import Message
from bakeoff.providers.http import Response
from bakeoff.support.jsondata import encode

_ENDED = ("SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")
# An error in a batch has a gRPC code. Codes 1 and 4 are for a cancelled and an expired request.
_UNANSWERED = (1, 4)
_STATUS_OF_CODE: dict[Any, int] = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 11: 400, 16: 401}


class GeminiBatches(BatchApi):
    """Gemini's batches, which carry their token in `displayName`."""

    def line(self, request_id: str, messages: Sequence[Message]) -> bytes:
        model = f"models/{self.route.name_at_vendor.removeprefix('models/')}"
        body = {**self.model.body(self._request(messages)), "model": model}
        return encode({"request": body, "metadata": {"key": request_id}})

    async def prepare(self, token: str, lines: Sequence[bytes]) -> tuple[str, bytes]:
        model = self.model.wire.path(self._request()).rpartition(":")[0]
        body = b'{"batch":{"displayName":%b,"inputConfig":{"requests":{"requests":[%b]}}}}'
        return f"{model}:batchGenerateContent", body % (encode(_name(token)), b",".join(lines))

    async def create(self, path: str, body: bytes) -> str:
        return str((await self._json("POST", path, body))["name"])

    async def candidates(self, batch: SentBatch) -> AsyncIterator[str]:
        next_page = ""
        while True:
            page = await self._json("GET", f"/batches?pageSize=100{next_page}")
            for each in page.get("operations") or ():
                if each["metadata"].get("displayName") == _name(batch.token):
                    yield each["name"]
            if not page.get("nextPageToken"):
                return
            next_page = f"&pageToken={quote(page['nextPageToken'], safe='')}"

    async def state(self, batch_id: str) -> BatchState:
        batch = await self._json("GET", f"/{batch_id}")
        state = batch["metadata"]["state"].rpartition("_")[2]
        counts = batch["metadata"].get("batchStats") or {}
        answered = sum(int(counts.get(f"{key}RequestCount", 0)) for key in ("successful", "failed"))
        cause = None
        if state == "FAILED":
            cause = (batch.get("error") or {}).get("message") or "no reason given"
        return BatchState(state in _ENDED, answered, batch, cause)

    async def results(self, state: BatchState) -> AsyncIterator[tuple[str, Response | None]]:
        output = state.document["metadata"].get("output") or state.document.get("response") or {}
        if file := output.get("responsesFile"):
            rows = await self._lines(f"/{file}:download?alt=media")
        else:
            rows = iter((output.get("inlinedResponses") or {}).get("inlinedResponses") or ())
        for row in rows:
            request_id = row.get("key") or (row.get("metadata") or {}).get("key", "")
            if not (error := row.get("error")):
                yield request_id, as_response(200, row.get("response"))
            elif error.get("code") in _UNANSWERED:
                yield request_id, None
            else:
                status = _STATUS_OF_CODE.get(error.get("code"), 500)
                yield request_id, as_response(status, {"error": error})

    async def cancel(self, batch_id: str) -> None:
        await self._send("POST", f"/{batch_id}:cancel", b"{}")


def _name(token: str) -> str:
    return f"bakeoff-{token}"
