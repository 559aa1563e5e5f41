"""A WeCom group's robot."""

from datetime import timedelta
from typing import Any

from airflow_dq_provider.alerts.channels.http import HttpChannel, confirm_code, is_phone_number
from airflow_dq_provider.alerts.message import Message


class WeCom(HttpChannel):
    most_bytes = 2048

    def url(self) -> str:
        return self.robot_url("https://qyapi.weixin.qq.com", "/cgi-bin/webhook/send", "key")

    def fits(self, message: Message) -> bool:
        return len(self.plain_text(message).encode()) <= self.most_bytes

    def payload(self, message: Message) -> dict[str, Any]:
        # Text, because no other kind of message can mention everyone.
        user_ids = [person for person in message.mention if not is_phone_number(person)]
        return {
            "msgtype": "text",
            "text": {
                "content": self.plain_text(message),
                "mentioned_list": user_ids + ["@all"] * message.at_all,
                "mentioned_mobile_list": [person for person in message.mention if is_phone_number(person)],
            },
        }

    def confirm(self, status: int, reply: str) -> None:
        confirm_code(status, reply, "errcode", pauses={45009: timedelta(minutes=1)}, refusals={40058})
