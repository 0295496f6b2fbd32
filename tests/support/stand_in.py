"""A real HTTP server on loopback that answers as each test tells it to."""

import json
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    chunks: list | None = None
    """In place of a body: bytes to send one by one, and functions to call between them."""


HANG, RESET = object(), object()
USAGE = {"prompt_tokens": 10, "completion_tokens": 5}


def completion(content, finish="stop", usage=USAGE, **message):
    choice = {
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish,
    }
    return Reply({"model": "served", "choices": [choice], "usage": usage})


def events(*items):
    """A stream of server-sent events. A function among them is called at that point."""
    lines = (
        item
        if callable(item)
        else f"data: {item if isinstance(item, str) else json.dumps(item)}\n\n".encode()
        for item in items
    )
    return Reply(chunks=list(lines))


def failure(status, message="no", headers=None, **error):
    return Reply({"error": {"message": message, **error}}, status, headers or {})


class StandIn(ThreadingHTTPServer):
    """`answer` takes a `Received` and gives text, a `Reply`, `HANG` or `RESET`. It echoes at first."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.requests = []
        self.answer = lambda request: request.prompt
        self.stopping = threading.Event()

    def script(self, *replies):
        """Give these in order, and then the last one for ever."""
        queue = list(replies)
        self.answer = lambda request: queue.pop(0) if len(queue) > 1 else queue[0]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(request := Received(self.command, self.path, headers, raw))
        reply = self.server.answer(request)
        if reply is HANG or reply is RESET:
            if reply is HANG:
                self.server.stopping.wait()
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        else:
            self.send(completion(reply) if isinstance(reply, str) else reply)

    do_GET = do_PUT = do_POST  # noqa: N815

    def stream(self, reply):
        self.send_response(reply.status)
        for name, value in {"transfer-encoding": "chunked", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [*filter(None, reply.chunks), b""]:
            chunk() if callable(chunk) else self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    def send(self, reply):
        if reply.chunks is not None:
            self.stream(reply)
            return
        body = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
        self.send_response(reply.status)
        for name, value in {"content-length": len(body.encode()), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
