"""A stand-in for the batch APIs of OpenAI, Anthropic and Gemini, which also answers live calls.

Its documents have the fields of recorded exchanges, and `test_vendor_sdks.py` has the vendors' own
SDKs read them. It counts each request that it would bill.
"""

import email
import json
import os
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from support.replies import reply_body
from support.stand_in import Reply, failure

MODELS = {
    "openai-responses": {"model": "openai/gpt-6-luna", "protocol": "openai-responses"},
    "openai-chat": {"model": "azure/gpt-6-luna"},
    "anthropic": {"model": "anthropic/claude-haiku-5-5"},
    "gemini": {"model": "gemini/gemini-3.5-flash-lite"},
}
EXPIRES, BREAKS = object(), object()
_PAGE_SIZE = 2


@dataclass
class Batch:
    id: str
    protocol: str
    requests: dict
    label: object = None
    file: str = ""
    created_at: float = field(default_factory=time.time)
    results: dict | None = None
    """Each request's reply, `EXPIRES` or `BREAKS`, once the batch has ended."""
    is_cancelled: bool = False


def said(body):
    """The texts in a request of any protocol."""
    if isinstance(body, list):
        return [text for each in body for text in said(each)]
    if not isinstance(body, dict):
        return [body] if isinstance(body, str) else []
    return said(
        [body.get(key) for key in ("messages", "input", "contents", "content", "parts", "text")]
    )


def answer_by_rote(texts):
    """A judge passes an answer that holds an even number. Any other model repeats the last turn."""
    if '"winner"' in texts[0] + texts[-1] or "two answers" in "".join(texts):
        return json.dumps({"reason": "so", "winner": "tie"})
    if found := re.search(r"echo \D*(\d+)", texts[-1]):
        return json.dumps({"reason": "so", "score": 1 if int(found[1]) % 2 else 5})
    return f"echo {texts[-1]}"


class BatchVendor:
    """Set as a `StandIn`'s `answer`. A batch ends `seconds` after it was created."""

    def __init__(self, server):
        self.server, server.answer = server, self
        self.batches, self.files = {}, {}
        self.billed, self.live_calls = Counter(), 0
        self.seconds = 0
        self.model = answer_by_rote
        self.on_create = lambda create: create()
        """Is given a function that creates the batch, and returns what the client is told."""
        self._lock = threading.RLock()

    @property
    def environment(self):
        variables = {"AZURE_OPENAI_ENDPOINT": self.server.origin, "AZURE_OPENAI_API_KEY": "K"}
        for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GROQ", "MISTRAL"):
            version = "v1beta" if name == "GEMINI" else "v1"
            variables |= {
                f"{name}_BASE_URL": f"{self.server.origin}/{version}",
                f"{name}_API_KEY": "K",
            }
        return variables

    def install(self):
        os.environ |= self.environment
        return self

    @property
    def sizes(self):
        return [len(batch.requests) for batch in self.batches.values()]

    def __call__(self, request):
        keys = [
            request.headers.get(name)
            for name in ("authorization", "api-key", "x-api-key", "x-goog-api-key")
        ]
        if not any(keys) or "wrong" in keys:
            return failure(401, "no key")
        url = urlsplit(request.path)
        path = url.path.removeprefix("/openai")
        query = {name: value for name, [value] in parse_qs(url.query).items()}
        with self._lock:
            if found := self._route(request, path, query):
                return found if isinstance(found, Reply) else Reply(found)
        if request.method == "POST" and re.search("/batches$|:batchGenerateContent$", path):
            return self.on_create(lambda: self._create(path, request.body))
        return failure(404, "no such batch")

    def _route(self, request, path, query):
        live = {
            "/responses": "openai-responses",
            "/completions": "openai-chat",
            "/messages": "anthropic",
            ":generateContent": "gemini",
        }
        if protocol := next((live[end] for end in live if path.endswith(end)), None):
            self.live_calls += 1
            return self._reply(protocol, request.body)
        if path == "/v1/files":
            return self._upload(request)
        if found := re.fullmatch(r"/v1/files/([\w-]+)/content", path):
            return Reply(self.files[found[1]])
        if path.endswith("/batches") and request.method == "GET":
            return self._list(path, query)
        found = re.search(r"/batches/(\w+)(?:[/:](cancel|results))?$", path)
        if not (batch := found and self.batches.get(found[1])):
            return None
        if found[2] == "results":
            return Reply(_jsonl(_anthropic_row(*each) for each in batch.results.items()))
        if found[2] == "cancel" and batch.results is None:
            batch.is_cancelled = True
            self._end(batch, answered=len(batch.requests) // 2)
        return self._describe(batch)

    def _reply(self, protocol, body):
        text = self.model(
            said(body.get("system")) + said(body.get("systemInstruction")) + said(body)
        )
        if text is EXPIRES or text is BREAKS:
            return text
        self.billed[json.dumps({**body, "model": None}, sort_keys=True)] += 1
        return reply_body(
            protocol, text, tokens=(20, 10), model=body.get("model", "").removeprefix("models/")
        )

    def _upload(self, request):
        head = f"content-type: {request.headers['content-type']}\r\n\r\n".encode()
        parts = email.message_from_bytes(head + request.raw).get_payload()
        form = {part.get_param("name", header="content-disposition"): part for part in parts}
        assert form["purpose"].get_payload() == "batch" and form["file"].get_filename().endswith(
            ".jsonl"
        )
        self.files[name := f"file-{len(self.files)}"] = (
            form["file"].get_payload(decode=True).decode()
        )
        return {
            "id": name,
            "object": "file",
            "purpose": "batch",
            "filename": form["file"].get_filename(),
            "bytes": len(self.files[name]),
            "created_at": 1,
            "status": "processed",
        }

    def _create(self, path, body):
        with self._lock:
            name = f"b{len(self.batches)}"
            if "batch" in body:
                rows = body["batch"]["inputConfig"]["requests"]["requests"]
                batch = Batch(
                    name,
                    "gemini",
                    {row["metadata"]["key"]: row["request"] for row in rows},
                    body["batch"]["displayName"],
                )
            elif "/messages/" in path:
                rows = body["requests"]
                assert all(re.fullmatch(r"[\w-]{1,64}", row["custom_id"]) for row in rows)
                batch = Batch(name, "anthropic", {row["custom_id"]: row["params"] for row in rows})
            else:
                rows = [json.loads(line) for line in self.files[body["input_file_id"]].splitlines()]
                assert {(row["method"], row["url"]) for row in rows} == {("POST", body["endpoint"])}
                protocol = (
                    "openai-responses" if body["endpoint"] == "/v1/responses" else "openai-chat"
                )
                batch = Batch(
                    name,
                    protocol,
                    {row["custom_id"]: row["body"] for row in rows},
                    body.get("metadata"),
                    body["input_file_id"],
                )
            assert len(batch.requests) == len(rows)
            self.batches[name] = batch
            return Reply(self._document(batch))

    def _list(self, path, query):
        kind = "gemini" if "beta" in path else "anthropic" if "/messages/" in path else "openai"
        listed = [
            each for each in reversed(self.batches.values()) if each.protocol.startswith(kind)
        ]
        if after := query.get("after") or query.get("after_id") or query.get("pageToken"):
            listed = listed[[each.id for each in listed].index(after) + 1 :]
        page, has_more = listed[:_PAGE_SIZE], len(listed) > _PAGE_SIZE
        documents = [self._describe(each) for each in page]
        if kind == "gemini":
            return Reply(
                {"operations": documents} | ({"nextPageToken": page[-1].id} if has_more else {})
            )
        return {"data": documents, "has_more": has_more, "last_id": page[-1].id if page else None}

    def end_all(self):
        """End every batch, as time would, so that `billed` is all that will ever be billed."""
        with self._lock:
            for batch in self.batches.values():
                self._end(batch)

    def _end(self, batch, answered=None):
        if batch.results is not None:
            return
        results = {
            key: self._reply(batch.protocol, body)
            for key, body in list(batch.requests.items())[:answered]
        }
        batch.results = {key: results.get(key, EXPIRES) for key in reversed(batch.requests)}

    def _describe(self, batch):
        if time.time() >= batch.created_at + self.seconds:
            self._end(batch)
        return self._document(batch)

    def _document(self, batch):
        results, size = batch.results or {}, len(batch.requests)
        expired, broken = (
            sum(each is mark for each in results.values()) for mark in (EXPIRES, BREAKS)
        )
        succeeded = len(results) - expired - broken
        created = datetime.fromtimestamp(batch.created_at, UTC).isoformat()
        if batch.protocol == "anthropic":
            unanswered = {
                "canceled": 0,
                "expired": 0,
                "canceled" if batch.is_cancelled else "expired": expired,
            }
            return {
                "id": batch.id, "type": "message_batch", "created_at": created, "expires_at": created,
                "processing_status": "ended" if results else "in_progress",
                "request_counts": {"processing": size - len(results), "succeeded": succeeded, "errored": broken, **unanswered},
                "results_url": f"{self.server.url}/messages/batches/{batch.id}/results" if results else None,
            }  # fmt: skip
        status = "cancelled" if batch.is_cancelled else "expired" if expired else "completed"
        if batch.protocol == "gemini":
            state = status.replace("completed", "succeeded").upper() if results else "RUNNING"
            metadata = {
                "displayName": batch.label,
                "createTime": created,
                "state": f"BATCH_STATE_{state}",
                "batchStats": {"requestCount": str(size)},
            }
            if results:
                metadata["batchStats"] |= {
                    "successfulRequestCount": str(succeeded),
                    "failedRequestCount": str(broken),
                }
                rows = [
                    _gemini_row(key, result)
                    for key, result in results.items()
                    if result is not EXPIRES
                ]
                metadata["output"] = {"inlinedResponses": {"inlinedResponses": rows}}
            return {
                "name": f"batches/{batch.id}",
                "metadata": metadata,
                **({"done": True} if results else {}),
            }
        for kind, is_good in (("output", True), ("error", False)):
            if rows := [
                _openai_row(*each)
                for each in results.items()
                if isinstance(each[1], dict) == is_good
            ]:
                self.files[f"{kind}-{batch.id}"] = _jsonl(rows)
        return {
            "id": batch.id, "object": "batch", "endpoint": "/v1/responses", "completion_window": "24h",
            "input_file_id": batch.file, "metadata": batch.label, "created_at": int(batch.created_at),
            "status": status if results else "in_progress", "errors": None,
            "request_counts": {"total": size, "completed": succeeded, "failed": broken + expired},
            **{f"{kind}_file_id": f"{kind}-{batch.id}" if f"{kind}-{batch.id}" in self.files else None for kind in ("output", "error")},
        }  # fmt: skip


def _jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def _openai_row(key, result):
    if result is EXPIRES:
        return {
            "custom_id": key,
            "response": None,
            "error": {"code": "batch_expired", "message": "late"},
        }
    status, body = (500, {"error": {"message": "it broke"}}) if result is BREAKS else (200, result)
    return {"custom_id": key, "response": {"status_code": status, "body": body}, "error": None}


def _anthropic_row(key, result):
    if result is EXPIRES:
        return {"custom_id": key, "result": {"type": "expired"}}
    if result is BREAKS:
        error = {"type": "error", "error": {"type": "api_error", "message": "it broke"}}
        return {"custom_id": key, "result": {"type": "errored", "error": error}}
    message = {**result, "usage": {**result["usage"], "service_tier": "batch"}}
    return {"custom_id": key, "result": {"type": "succeeded", "message": message}}


def _gemini_row(key, result):
    answer = (
        {"error": {"code": 13, "message": "it broke"}} if result is BREAKS else {"response": result}
    )
    return {**answer, "metadata": {"key": key}}
