"""Stand-ins on loopback for the chat services and a mail server. Each refuses what its service's documents refuse.

with DingTalk() as robot:
    env = {"AIRFLOW_CONN_ROBOT": json.dumps(robot.connection)}
    ...
    assert "Blocked" in robot.texts[0] and not robot.refusals
"""

import base64
import email.policy
import hashlib
import hmac
import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.servers.process import HOST, free_port

TOKEN = "tok3n0f7h3r0b07a1b2c3"
SECRET = "SEC5igning5ecr3t9z8y7"


@dataclass
class Request:
    path: str
    query: dict
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class RefusedError(Exception):
    """Its arguments are the status, the body and the headers of the answer."""


class Service:
    """``fault`` may be set to an answer, or to "hang", "drip" or "drop"."""

    channel = ""
    limits = ()  # (messages, in seconds)

    def __init__(self, keyword=None):
        self.keyword = keyword
        self.fault = None
        self.messages, self.texts, self.times, self.refusals = [], [], [], []
        self.requests = 0
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._server = ThreadingHTTPServer((HOST, 0), _Handler)
        self._server.service = self
        self.url = f"http://{HOST}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        with self._lock:
            now = time.monotonic()
            try:
                if any(sum(now - at < seconds for at in self.times) >= most for most, seconds in self.limits):
                    raise RefusedError(*self.too_fast)
                text = self.read(request)
            except RefusedError as refusal:
                self.refusals.append(refusal.args)
                return refusal.args
            self.messages.append(request.json)
            self.texts.append(text)
            self.times.append(now)
            return self.taken


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        service, address = self.server.service, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        fault = service.fault
        service.requests += 1
        if fault == "hang":
            service._closed.wait()
        elif fault == "drip":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not service._closed.wait(0.1):
                self.wfile.write(b"z")
        elif fault != "drop":
            request = Request(address.path, dict(parse_qsl(address.query)), self.headers, body)
            status, reply, *headers = fault or service.answer(request)
            self.send_response(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    def log_message(self, *_):
        pass


def require(condition, status, reply):
    if not condition:
        raise RefusedError(status, reply)


def _base64_hmac(key, message):
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


class DingTalk(Service):
    channel = "dingtalk"
    limits = ((20, 60),)
    taken = (200, {"errcode": 0, "errmsg": "ok"})
    too_fast = (200, {"errcode": 410100, "errmsg": "too fast"})

    @property
    def connection(self):
        return {"conn_type": "dingding", "host": self.url, "password": TOKEN, "extra": {"secret": SECRET}}

    def read(self, request):
        def need(condition, code, text):
            require(condition, 200, {"errcode": code, "errmsg": text})

        query = request.query
        require(request.path == "/robot/send", 404, "no such page")
        need(query.get("access_token") == TOKEN, 400101, "unknown token")
        need(abs(int(query.get("timestamp", 0)) / 1000 - time.time()) < 3600, 310000, "bad timestamp")
        need(query.get("sign") == _base64_hmac(SECRET, f"{query['timestamp']}\n{SECRET}"), 310000, "bad signature")
        need(request.headers.get_content_type() == "application/json", 43004, "content type")
        need(len(request.body) <= 20_000, 460101, "too large")
        need(request.json["msgtype"] == "text", 400105, "message type")
        text = request.json["text"]["content"]
        need(not self.keyword or self.keyword in text, 310000, "no keyword")
        need(all(f"@{number}" in text for number in request.json["at"]["atMobiles"]), 40035, "mention not in the text")
        return text


class Feishu(Service):
    channel = "feishu"
    limits = ((100, 60), (5, 1))
    taken = (200, {"code": 0, "msg": "success"})
    too_fast = (200, {"code": 11232, "msg": "throttled"})

    @property
    def connection(self):
        return {"conn_type": "http", "host": self.url, "password": TOKEN, "extra": {"secret": SECRET}}

    def read(self, request):
        def need(condition, code):
            require(condition, 200, {"code": code, "msg": "refused"})

        body = request.json
        require(request.path == f"/open-apis/bot/v2/hook/{TOKEN}", 404, "no such page")
        need(abs(int(body.get("timestamp", 0)) - time.time()) < 3600, 19021)
        need(body.get("sign") == _base64_hmac(f"{body['timestamp']}\n{SECRET}", ""), 19021)
        need(len(request.body) <= 20 * 1024 and body["msg_type"] == "post", 9499)
        post = body["content"]["post"]["zh_cn"]
        parts = [part for paragraph in post["content"] for part in paragraph]
        need(parts, 9499)
        text = "\n".join([post["title"], *(part.get("href") or part.get("text", "") for part in parts)])
        need(not self.keyword or self.keyword in text, 19024)
        return text


class WeCom(Service):
    channel = "wecom"
    limits = ((20, 60),)
    taken = (200, {"errcode": 0, "errmsg": "ok"})
    too_fast = (200, {"errcode": 45009, "errmsg": "too fast"})

    @property
    def connection(self):
        return {"conn_type": "http", "host": self.url, "password": TOKEN}

    def read(self, request):
        require((request.path, request.query) == ("/cgi-bin/webhook/send", {"key": TOKEN}), 200, {"errcode": 93000})
        text = request.json["text"]["content"]
        require(len(text.encode()) <= 2048, 200, {"errcode": 40058})
        return text


class Slack(Service):
    channel = "slack"
    # One a second, with short bursts.
    limits = ((5, 5),)
    taken = (200, "ok")
    too_fast = (429, "rate_limited", ("Retry-After", "5"))

    @property
    def connection(self):
        return {"conn_type": "slackwebhook", "host": f"{self.url}/services", "password": f"T00/B00/{TOKEN}"}

    def read(self, request):
        require(request.path == f"/services/T00/B00/{TOKEN}", 404, "no_service")
        blocks = request.json["blocks"]
        require(len(blocks) <= 50, 400, "invalid_payload")
        for block in blocks:
            require(
                0 < len(block["text"]["text"]) <= {"header": 150, "section": 3000}[block["type"]], 400, "invalid_blocks"
            )
        return "\n".join(block["text"]["text"] for block in blocks)


class Webhook(Service):
    channel = "webhook"
    taken = (204, "")

    @property
    def connection(self):
        extra = {"secret": SECRET, "X-Api-Key": TOKEN}
        return {"conn_type": "http", "host": f"{self.url}/alerts", "extra": extra}

    def read(self, request):
        signed = f"{request.headers['X-DQ-Timestamp']}.".encode() + request.body
        signature = "sha256=" + hmac.new(SECRET.encode(), signed, hashlib.sha256).hexdigest()
        require(request.path == "/alerts", 404, "no such page")
        require((request.headers["X-Api-Key"], request.headers["X-DQ-Signature"]) == (TOKEN, signature), 401, "who?")
        return request.json["text"]


class Mail:
    """An SMTP server that demands a login. ``fault`` may be set to its answer to a message."""

    channel = "email"

    def __init__(self):
        self.fault = None
        self.messages, self.texts, self.recipients, self.refusals = [], [], [], []
        self._server = Controller(
            self,
            hostname=HOST,
            server_hostname="localhost",
            port=free_port(),
            ready_timeout=60,
            authenticator=lambda *arguments: AuthResult(
                success=arguments[-1].password == TOKEN.encode(), handled=False
            ),
            auth_require_tls=False,
        )

    @property
    def connection(self):
        extra = {"from_email": "dq@example.com", "disable_ssl": True, "disable_tls": True}
        place = {"host": HOST, "port": self._server.port}
        return {"conn_type": "smtp", **place, "login": "dq", "password": TOKEN, "extra": extra}

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    async def handle_DATA(self, server, session, envelope):
        if refusal := self.fault or (not session.authenticated and "530 Log in first"):
            self.refusals.append(refusal)
            return refusal
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.messages.append(message)
        self.recipients.append(envelope.rcpt_tos)
        self.texts.append(re.sub("</(div|h3)>", "\n", message.get_body().get_content()))
        return "250 OK"


CHAT_SERVICES = [DingTalk, Feishu, WeCom, Slack]
HTTP_SERVICES = [*CHAT_SERVICES, Webhook]
