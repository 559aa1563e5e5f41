"""What an examination finds."""

from dataclasses import dataclass
from enum import StrEnum

from airflow_dq_provider.model.secrets import hide_secrets


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"


@dataclass(frozen=True)
class Finding:
    area: str
    level: Level
    message: str
    remedy: str | None = None


@dataclass(frozen=True)
class Area:
    """Makes the findings about one part of the installation."""

    name: str

    def ok(self, message: str) -> Finding:
        return Finding(self.name, Level.OK, hide_secrets(message))

    def warning(self, message: str, remedy: str) -> Finding:
        return Finding(self.name, Level.WARNING, hide_secrets(message), remedy)

    def fault(self, message: str, remedy: str) -> Finding:
        return Finding(self.name, Level.FAULT, hide_secrets(message), remedy)
