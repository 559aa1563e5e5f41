"""What one run of a monitor found, and who ran it."""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.result import Result, Status, worst
from airflow_dq_provider.model.table import Table


@dataclass(frozen=True, order=True)
class Gate:
    """A task that runs a monitor."""

    dag_id: str
    task_id: str
    map_index: int = -1

    def __str__(self) -> str:
        return f"{self.dag_id}.{self.task_id}" + (f"[{self.map_index}]" if self.map_index >= 0 else "")


@dataclass(frozen=True)
class Attempt:
    """One try of a gate in one DAG run."""

    gate: Gate
    run_id: str
    try_number: int


@dataclass(frozen=True, kw_only=True)
class Report:
    """One monitor on one partition. `attempt` is None outside a gate."""

    table: Table
    partition: Partition
    cycle: str  # the partition's key, and the scheduled time too unless the partition holds a date
    scheduled_at: datetime
    results: tuple[Result, ...]
    conn_id: str | None = None
    attempt: Attempt | None = None
    monitor_id: str | None = None  # outside a gate, tells a table's monitors apart
    seconds: float = 0
    checked_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def blocked(self) -> bool:
        return any(result.blocks for result in self.results)

    @property
    def status(self) -> Status:
        return worst(result.status for result in self.results)

    @property
    def may_pass_later(self) -> bool:
        """Whether a retry could unblock it."""
        return self.blocked and all(result.may_pass_later for result in self.results if result.blocks)


@dataclass(frozen=True)
class CombinedReport:
    """The reports of one command, call or task."""

    reports: tuple[Report, ...]

    @property
    def blocked(self) -> bool:
        return any(report.blocked for report in self.reports)

    @property
    def results(self) -> list[Result]:
        return [result for report in self.reports for result in report.results]

    def to_dict(self) -> dict[str, Any]:
        return {"blocked": self.blocked, "results": [result.to_dict() for result in self.results]}
