"""A DingTalk group's custom robot."""

import base64
import hmac
import time
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from airflow_dq_provider.alerts.channels.http import HttpChannel, confirm_code, is_phone_number
from airflow_dq_provider.alerts.message import Message

# A robot that sends too fast is barred for ten minutes.
_PAUSES = dict.fromkeys((410100, 130101), timedelta(minutes=10))
_REFUSALS = {430101, 430102, 430103, 430104, 460101, 101002}


class DingTalk(HttpChannel):
    most_bytes = 20_000

    def url(self) -> str:
        url = self.robot_url("https://oapi.dingtalk.com", "/robot/send", "access_token")
        if secret := self.endpoint.signing_secret:
            milliseconds = round(time.time() * 1000)
            url += "&" + urlencode({"timestamp": milliseconds, "sign": sign(secret, milliseconds)})
        return url

    def payload(self, message: Message) -> dict[str, Any]:
        # Text, because DingTalk documents no way to escape its Markdown. A mention must also stand in the text.
        mentions = " ".join(f"@{person}" for person in message.mention)
        return {
            "msgtype": "text",
            "text": {"content": f"{self.plain_text(message)}\n{mentions}".rstrip()},
            "at": {
                "isAtAll": message.at_all,
                "atMobiles": [person for person in message.mention if is_phone_number(person)],
                "atUserIds": [person for person in message.mention if not is_phone_number(person)],
            },
        }

    def confirm(self, status: int, reply: str) -> None:
        confirm_code(status, reply, "errcode", pauses=_PAUSES, refusals=_REFUSALS)


def sign(secret: str, milliseconds: int) -> str:
    return base64.b64encode(hmac.digest(secret.encode(), f"{milliseconds}\n{secret}".encode(), "sha256")).decode()
