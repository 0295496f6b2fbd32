"""Anthropic's Message Batches API."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any

from bakeoff.batch.apis.base import CLOCK_SLACK_SECONDS, BatchApi, BatchState, as_response
from bakeoff.batch.journal import SentBatch
from bakeoff.core.message import Message
from bakeoff.providers.http import Response
from bakeoff.support.jsondata import encode

_BATCHES = "/messages/batches"
_STATUS_OF_ERROR: dict[Any, int] = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
}


class AnthropicBatches(BatchApi):
    """Anthropic's batches. They have no label, so only its results prove that one is ours."""

    has_labels = False

    def line(self, request_id: str, messages: Sequence[Message]) -> bytes:
        return encode({"custom_id": request_id, "params": self.model.body(self._request(messages))})

    async def prepare(self, token: str, lines: Sequence[bytes]) -> tuple[str, bytes]:
        return _BATCHES, b'{"requests":[%b]}' % b",".join(lines)

    async def candidates(self, batch: SentBatch) -> AsyncIterator[str]:
        found, after, is_early = [], "", False
        while not is_early:
            # The newest come first.
            page = await self._json("GET", f"{_BATCHES}?limit=1000{after}")
            for each in page["data"]:
                lag = datetime.fromisoformat(each["created_at"]).timestamp() - batch.sent_at
                is_early = lag < -CLOCK_SLACK_SECONDS
                is_same_size = sum(each["request_counts"].values()) == batch.requests
                if is_same_size and abs(lag) <= CLOCK_SLACK_SECONDS:
                    # One that has ended can be ruled out at once, so those come first.
                    found.append((each["processing_status"] != "ended", abs(lag), each["id"]))
            if not (page.get("has_more") and page["data"]):
                break
            after = f"&after_id={page['data'][-1]['id']}"
        for *_, batch_id in sorted(found):
            yield batch_id

    async def state(self, batch_id: str) -> BatchState:
        batch = await self._json("GET", f"{_BATCHES}/{batch_id}")
        counts = batch["request_counts"]
        has_ended = batch["processing_status"] == "ended"
        return BatchState(has_ended, counts["succeeded"] + counts["errored"], batch)

    async def results(self, state: BatchState) -> AsyncIterator[tuple[str, Response | None]]:
        # Behind a gateway `results_url` names another host, which must not be sent the key.
        base_url, given = self.model.url("/"), state.document.get("results_url") or ""
        if given.startswith(base_url):
            path = given.removeprefix(base_url[:-1])
        else:
            path = f"{_BATCHES}/{state.document['id']}/results"
        for line in await self._lines(path):
            result, response = line["result"], None
            if result["type"] == "succeeded":
                response = as_response(200, result["message"])
            elif result["type"] == "errored":
                kind = (result["error"].get("error") or {}).get("type")
                response = as_response(_STATUS_OF_ERROR.get(kind, 500), result["error"])
            yield line["custom_id"], response

    async def cancel(self, batch_id: str) -> None:
        await self._send("POST", f"{_BATCHES}/{batch_id}/cancel")
