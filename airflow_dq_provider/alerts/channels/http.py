"""The one HTTP exchange behind every webhook channel."""

import json
import logging
import re
import threading
from abc import abstractmethod
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from airflow_dq_provider.alerts.channels.channel import Channel, ContentRefusedError, DeliveryError
from airflow_dq_provider.alerts.message import Message
from airflow_dq_provider.model.errors import UsageError

_LONGEST_REPLY = 16_384
_LONGEST_PAUSE = timedelta(hours=1)
_exchange = threading.local()


def _is_not_ours(_record: logging.LogRecord) -> bool:
    return not hasattr(_exchange, "has_secrets")


# urllib3 logs each address, and ours hold tokens. Every exchange has a thread of its own.
for _name in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_name}").addFilter(_is_not_ours)


class HttpChannel(Channel):
    most_bytes: ClassVar[int]

    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def payload(self, message: Message) -> dict[str, Any]: ...

    @abstractmethod
    def confirm(self, status: int, reply: str) -> None:
        """Raise DeliveryError unless the reply says that the message was taken."""

    def headers(self, body: bytes) -> dict[str, str]:
        return {}

    def body(self, message: Message) -> bytes:
        return json.dumps(self.payload(message), ensure_ascii=False).encode(errors="replace")

    def fits(self, message: Message) -> bool:
        return len(self.body(message)) <= self.most_bytes

    def send(self, message: Message) -> None:
        import requests

        _exchange.has_secrets = True
        body, extra = self.body(message), self.endpoint.extra
        proxy = extra.get("proxies") or extra.get("proxy")
        try:
            with requests.post(
                self.url(),
                data=body,
                headers={**self.headers(body), "Content-Type": "application/json; charset=utf-8"},
                proxies={"all": proxy} if isinstance(proxy, str) else proxy,
                verify=_verify(extra.get("verify", extra.get("verify_ssl", True))),
                cert=extra.get("cert"),
                timeout=self.target.seconds,
                # A redirect would turn the POST into a GET, or take the token elsewhere.
                allow_redirects=False,
                stream=True,
            ) as response:
                reply = response.raw.read(_LONGEST_REPLY, decode_content=True).decode(errors="replace")
        except requests.RequestException as error:
            raise DeliveryError(f"the request failed: {_cause(error)}") from None
        status, pause = response.status_code, _retry_after(response.headers.get("Retry-After"))
        if status == 429 or (pause and status >= 500):
            raise DeliveryError(f"HTTP {status}: {reply}", pause or timedelta(minutes=1))
        if status == 413:
            raise ContentRefusedError(f"HTTP {status}: {reply}")
        self.confirm(status, reply)

    def robot_url(self, default_host: str, path: str, token_name: str) -> str:
        """For services that take their token in the query. The connection may hold any part of the address."""
        parts = urlsplit(self.endpoint.url(default_host))
        query = dict(parse_qsl(parts.query))
        if not (token := query.get(token_name) or self.endpoint.token or self.endpoint.extra.get(token_name)):
            raise UsageError("the connection needs the robot's token as its password")
        whole_path = parts.path.rstrip("/").removesuffix(path) + path
        return parts._replace(path=whole_path, query=urlencode(query | {token_name: token})).geturl()

    def hook_url(self, default_host: str, path: str) -> str:
        """For services whose token ends the path."""
        url, token = self.endpoint.url(default_host).rstrip("/"), self.endpoint.token.strip("/")
        if token:
            has_path = urlsplit(url).path or f"/{token}".startswith(f"{path}/")
            return f"{url}/{token}" if has_path else f"{url}{path}/{token}"
        if urlsplit(url).path in {"", path}:
            raise UsageError("the connection needs the webhook's token, or its whole address, as its password")
        return url


def confirm_code(
    status: int, reply: str, key: str, *, pauses: Mapping[int, timedelta], refusals: Collection[int]
) -> None:
    """For services that put their verdict in the body, mostly under HTTP 200."""
    try:
        code = int(json.loads(reply)[key])
    except (ValueError, TypeError, KeyError):
        raise DeliveryError(f"HTTP {status}, and not the service's answer: {reply}") from None
    if code in refusals:
        raise ContentRefusedError(f"refused: {reply}")
    if code or status != 200:
        raise DeliveryError(f"refused: {reply}", pauses.get(code))


def is_phone_number(person: str) -> bool:
    """A mainland mobile number, or any with its country code. Some user ids are all digits too."""
    return bool(re.fullmatch(r"1\d{10}|\+\d[\d-]+", person))


def _verify(setting: object) -> bool | str:
    """True, false, or the path of a certificate bundle."""
    return {"true": True, "false": False}.get(str(setting).lower(), str(setting))


def _retry_after(header: str | None) -> timedelta | None:
    """The header holds seconds or a date."""
    with suppress(ValueError, TypeError, OverflowError):
        if header and header.isdecimal():
            pause = timedelta(seconds=int(header))
        else:
            pause = parsedate_to_datetime(header or "") - datetime.now(UTC)
        return min(max(pause, timedelta(seconds=1)), _LONGEST_PAUSE)
    return None


def _cause(error: BaseException) -> str:
    """The text of requests' own errors holds the address, so only the system's reason or the error's kind is told."""
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return getattr(error, "strerror", None) or type(error).__name__
