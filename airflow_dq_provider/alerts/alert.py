"""What one destination is to be told, as it waits in the outbox."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from airflow_dq_provider.model.result import Result, Status, Strength

RESULTS = "results"


@dataclass(frozen=True, kw_only=True)
class AlertContext:
    """What an alert says beyond its report."""

    link: str | None = None
    downstream_tables: tuple[str, ...] = ()
    downstream_dags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    red_upstream_tables: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Alert:
    """Either a report's `results`, where a pass is a recovery, or a notice's `title` and `lines`."""

    id: str
    kind: str
    language: str
    at_all: bool = False
    mention: tuple[str, ...] = ()
    context: AlertContext = field(default_factory=AlertContext)
    table: str | None = None
    partition: str | None = None
    gate: str | None = None
    checked_at: str | None = None
    blocked: bool = False
    is_blocked_elsewhere: bool = False  # by another gate of the partition
    unrecovered: int = 0  # with a recovery, how many rules of any gate still find fault with the partition
    results: tuple[Result, ...] = ()
    title: str | None = None
    lines: tuple[str, ...] = ()

    @property
    def place(self) -> tuple[str | None, str | None]:
        return self.table, self.partition

    def to_json(self) -> str:
        results = [result.to_dict() for result in self.results]
        return json.dumps(vars(self) | {"context": asdict(self.context), "results": results})

    @classmethod
    def from_json(cls, text: str) -> Self:
        values = json.loads(text)
        context: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in values["context"].items()
        }
        values.update(
            context=AlertContext(**context),
            results=tuple(map(Result.from_dict, values["results"])),
            mention=tuple(values["mention"]),
            lines=tuple(values["lines"]),
        )
        return cls(**values)


def gravity(result: Result) -> int:
    """Orders results from a pass to a strong red that blocks."""
    return (result.blocks * len(Status) + result.status.severity) * 2 + (result.strength is Strength.STRONG)


def status_of(its_gravity: int) -> Status:
    return list(Status)[its_gravity // 2 % len(Status)]
