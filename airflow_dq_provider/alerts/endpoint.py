"""A connection's address and secrets, without Airflow."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from airflow_dq_provider.model.errors import UsageError

# Takes the recipients, the subject and the HTML.
SendMail = Callable[[Sequence[str], str, str], None]
_SHORTEST_TOKEN = 8
_SCHEMES = {"http", "https"}


@dataclass(frozen=True, kw_only=True, repr=False)
class Endpoint:
    """The fields of an Airflow connection."""

    conn_type: str = ""
    host: str = ""
    port: int | None = None
    schema: str = ""
    login: str = ""
    password: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict)
    send_mail: SendMail | None = None

    @property
    def signing_secret(self) -> str:
        return str(self.extra.get("secret") or "")

    @property
    def token(self) -> str:
        """The password, unless that is a whole address."""
        return "" if "://" in self.password else self.password.strip()

    @property
    def basic_credentials(self) -> str:
        return base64.b64encode(f"{self.login}:{self.token}".encode()).decode() if self.login else ""

    def url(self, default: str = "") -> str:
        """The address, without `token`. `default` serves where the connection names no host."""
        if "://" in self.password:
            return self.password.strip()
        if not (address := self.host.strip() or default):
            raise UsageError("the connection has no host")
        if "://" not in address:
            scheme = self.schema if self.schema in _SCHEMES else "http" if self.conn_type == "http" else "https"
            address = f"{scheme}://{address}"
        parts = urlsplit(address)
        if self.port and not parts.port:
            parts = parts._replace(netloc=f"{parts.netloc}:{self.port}")
        if self.schema and self.schema not in _SCHEMES:
            # Airflow keeps the path of a connection's URI as its schema.
            parts = parts._replace(path=f"{parts.path.rstrip('/')}/{self.schema}")
        return parts.geturl()

    @property
    def secrets(self) -> list[str]:
        """Everything that may be a credential. Most services keep theirs somewhere in the address."""
        pieces = [value for value in self.extra.values() if isinstance(value, str)]
        pieces += [word for value in pieces for word in value.split()]
        for address in (self.host, self.password, f"/{self.schema}"):
            path, _, query = address.rpartition("://")[2].partition("?")
            pieces += [*path.split("/")[1:], *(value for _, value in parse_qsl(query))]
        tokens = [unquote(piece) for piece in pieces if len(piece) >= _SHORTEST_TOKEN]
        return list(filter(None, [self.password, self.token, self.basic_credentials, self.signing_secret, *tokens]))


# From a connection id. Raises UsageError where there is no such connection.
Endpoints = Callable[[str], Endpoint]
