"""What all channels share."""

import re
import unicodedata
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import timedelta
from typing import ClassVar

from airflow_dq_provider.alerts.endpoint import Endpoint
from airflow_dq_provider.alerts.message import Message
from airflow_dq_provider.model.errors import DataQualityError

# Clients find mentions, tags and addresses even in plain text. An invisible space at each of these places stops that.
_ACTIVE = re.compile(
    r"""(?<=@) | (?<=<)(?=[^\s=]) | (?<=\])(?=\() | (?<=:)(?=//) | (?<=\bmailto:) | (?<=\btel:) | (?<=\bwww\.)
    | (?<=\w\.)(?=(?:com|net|org|cn|io)\b | \w+[/?] | \d+\.\d+\.\d)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# Line breaks could forge a line of ours, and the other controls can reorder or hide text.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


class DeliveryError(DataQualityError):
    """A message did not arrive. `retry_after` is the pause that the service demands."""

    def __init__(self, text: str, retry_after: timedelta | None = None) -> None:
        super().__init__(text)
        self.retry_after = retry_after


class ContentRefusedError(DeliveryError):
    """The service objects to this message, and may take another."""


@dataclass(frozen=True)
class Target:
    endpoint: Endpoint
    recipients: tuple[str, ...]
    seconds: float


class Channel(ABC):
    most_listed: ClassVar[int] = 20  # results or notices in one message, which somebody has to read

    def __init__(self, target: Target) -> None:
        self.target = target
        self.endpoint = target.endpoint

    @abstractmethod
    def fits(self, message: Message) -> bool:
        """Whether the service takes a message of this size."""

    @abstractmethod
    def send(self, message: Message) -> None:
        """Return only if the service says that it has the message."""

    def title(self, message: Message) -> str:
        """A robot that is guarded by a keyword refuses messages without it."""
        keyword = self.endpoint.extra.get("keyword")
        return f"{keyword} {inert(message.title)}" if keyword else inert(message.title)

    def plain_text(self, message: Message) -> str:
        lines = (f"{line.text}: {line.link}" if line.link else inert(line.text) for line in message.lines)
        return "\n".join([self.title(message), *lines])


def inert(text: str) -> str:
    """Return one line that looks like `text`, and can neither mention anyone nor make a link."""
    if not text.isprintable():
        text = "".join(" " if unicodedata.category(letter) in _UNPRINTABLE else letter for letter in text)
    return _ACTIVE.sub("\N{ZERO WIDTH SPACE}", text)
