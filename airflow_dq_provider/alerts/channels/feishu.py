"""A Feishu or Lark group's custom bot."""

import base64
import hmac
import time
from datetime import timedelta
from typing import Any

from airflow_dq_provider.alerts.channels.channel import inert
from airflow_dq_provider.alerts.channels.http import HttpChannel, confirm_code
from airflow_dq_provider.alerts.message import Message


class Feishu(HttpChannel):
    most_bytes = 20_000

    def url(self) -> str:
        return self.hook_url("https://open.feishu.cn", "/open-apis/bot/v2/hook")

    def payload(self, message: Message) -> dict[str, Any]:
        # In a post, links and mentions are elements of their own, where a text message would look for markup.
        paragraphs = [
            [
                {"tag": "a", "text": line.text, "href": line.link}
                if line.link
                else {"tag": "text", "text": inert(line.text)}
            ]
            for line in message.lines
        ] or [[{"tag": "text", "text": self.title(message)}]]
        if people := [*message.mention, *["all"] * message.at_all]:
            paragraphs.append([{"tag": "at", "user_id": person} for person in people])
        post = {"zh_cn": {"title": self.title(message), "content": paragraphs}}
        payload: dict[str, Any] = {"msg_type": "post", "content": {"post": post}}
        if secret := self.endpoint.signing_secret:
            seconds = int(time.time())
            payload |= {"timestamp": str(seconds), "sign": sign(secret, seconds)}
        return payload

    def confirm(self, status: int, reply: str) -> None:
        confirm_code(status, reply, "code", pauses={11232: timedelta(minutes=1)}, refusals={9499})


def sign(secret: str, seconds: int) -> str:
    return base64.b64encode(hmac.digest(f"{seconds}\n{secret}".encode(), b"", "sha256")).decode()
