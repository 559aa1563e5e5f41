"""A webhook on loopback, in place of a chat room."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Receiver:
    url: str
    messages: list[dict[str, Any]]


@contextmanager
def receiving() -> Iterator[Receiver]:
    messages: list[dict[str, Any]] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                messages.append(json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0)))))
                self.send_response(HTTPStatus.NO_CONTENT)
            except ValueError:
                self.send_response(HTTPStatus.BAD_REQUEST)
            self.end_headers()

        def log_message(self, format: str, *args: Any) -> None:
            """Requests stay off the screen."""

    with ThreadingTCPServer((LOOPBACK, 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield Receiver(f"http://{LOOPBACK}:{server.server_address[1]}/alerts", messages)
        finally:
            server.shutdown()
