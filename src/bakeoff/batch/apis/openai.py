"""OpenAI's Batch API, which Azure and Groq copy: a file of requests in, two files out."""

from collections.abc import AsyncIterator, Sequence

from bakeoff.batch.apis.base import CLOCK_SLACK_SECONDS, BatchApi, BatchState, as_response
from bakeoff.batch.journal import SentBatch
from bakeoff.core.message import Message
from bakeoff.providers.http import Response
from bakeoff.support.jsondata import encode

_ENDED = ("completed", "failed", "expired", "cancelled")
_UNANSWERED = ("batch_expired", "batch_cancelled")


class OpenAIBatches(BatchApi):
    """OpenAI's batches, which carry their token in `metadata`."""

    @property
    def _endpoint(self) -> str:
        return f"/v1{self.model.wire.path(self._request())}"

    def line(self, request_id: str, messages: Sequence[Message]) -> bytes:
        body = self.model.body(self._request(messages))
        return encode(
            {"custom_id": request_id, "method": "POST", "url": self._endpoint, "body": body}
        )

    async def prepare(self, token: str, lines: Sequence[bytes]) -> tuple[str, bytes]:
        # No line of JSON starts with two dashes, so the file cannot hold the form's boundary.
        field = f"--{token}\r\nContent-Disposition: form-data; name="
        head = (
            f'{field}"purpose"\r\n\r\nbatch\r\n'
            f'{field}"file"; filename="bakeoff-{token}.jsonl"\r\n'
            "Content-Type: application/octet-stream\r\n\r\n"
        )
        form = b"".join([head.encode(), b"\n".join(lines), f"\n\r\n--{token}--\r\n".encode()])
        file = await self._json("POST", "/files", form, f"multipart/form-data; boundary={token}")
        batch = {
            "input_file_id": file["id"],
            "endpoint": self._endpoint,
            "completion_window": "24h",
            "metadata": {"bakeoff": token},
        }
        return "/batches", encode(batch)

    async def candidates(self, batch: SentBatch) -> AsyncIterator[str]:
        after = ""
        while True:
            page = await self._json("GET", f"/batches?limit=100{after}")
            for each in page["data"]:
                if (each.get("metadata") or {}).get("bakeoff") == batch.token:
                    yield each["id"]
            if not (page.get("has_more") and page["data"]):
                return
            first, last = page["data"][0], page["data"][-1]
            is_newest_first = last["created_at"] < first["created_at"]
            if is_newest_first and last["created_at"] < batch.sent_at - CLOCK_SLACK_SECONDS:
                return
            after = f"&after={last['id']}"

    async def state(self, batch_id: str) -> BatchState:
        batch = await self._json("GET", f"/batches/{batch_id}")
        counts = batch.get("request_counts") or {}
        answered = (counts.get("completed") or 0) + (counts.get("failed") or 0)
        cause = None
        if batch["status"] == "failed":
            errors = (batch.get("errors") or {}).get("data") or [{}]
            cause = errors[0].get("message") or "no reason given"
        return BatchState(batch["status"] in _ENDED, answered, batch, cause)

    async def results(self, state: BatchState) -> AsyncIterator[tuple[str, Response | None]]:
        for file in filter(None, map(state.document.get, ("output_file_id", "error_file_id"))):
            for line in await self._lines(f"/files/{file}/content"):
                response, error = line.get("response"), line.get("error") or {}
                if error.get("code") in _UNANSWERED:
                    yield line["custom_id"], None
                elif response and response.get("body"):
                    yield line["custom_id"], as_response(response["status_code"], response["body"])
                else:
                    yield line["custom_id"], as_response(200, {"error": error or "no reply"})

    async def cancel(self, batch_id: str) -> None:
        await self._send("POST", f"/batches/{batch_id}/cancel")
