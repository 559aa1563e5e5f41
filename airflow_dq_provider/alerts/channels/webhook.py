"""Plain JSON to any address: an SMS or phone gateway, or a program of one's own."""

import hmac
import time
from typing import Any

from airflow_dq_provider.alerts.channels.channel import DeliveryError
from airflow_dq_provider.alerts.channels.http import HttpChannel
from airflow_dq_provider.alerts.message import Message

# As in Airflow's HTTP hook, every other extra is a header.
_OPTIONS = {"secret", "keyword", "stream", "cert", "proxy", "proxies", "timeout", "verify", "verify_ssl"}
_OPTIONS |= {"allow_redirects", "max_redirects", "trust_env", "check_response", "srv_lookup"}


class Webhook(HttpChannel):
    most_bytes = 250_000
    most_listed = 200

    def url(self) -> str:
        return self.endpoint.url()

    def payload(self, message: Message) -> dict[str, Any]:
        for_people = {"title": self.title(message), "text": self.plain_text(message)}
        return for_people | {"at_all": message.at_all, "mention": message.mention} | message.data

    def headers(self, body: bytes) -> dict[str, str]:
        endpoint = self.endpoint
        headers = {name: str(value) for name, value in endpoint.extra.items() if name not in _OPTIONS}
        if endpoint.login:
            headers["Authorization"] = f"Basic {endpoint.basic_credentials}"
        if secret := endpoint.signing_secret:
            seconds = str(int(time.time()))
            signature = hmac.digest(secret.encode(), f"{seconds}.".encode() + body, "sha256").hex()
            headers |= {"X-DQ-Timestamp": seconds, "X-DQ-Signature": f"sha256={signature}"}
        return headers

    def confirm(self, status: int, reply: str) -> None:
        if not 200 <= status < 300:
            raise DeliveryError(f"HTTP {status}: {reply}")
