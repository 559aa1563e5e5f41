"""From a table's name to a commented rule file."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import yaml

from airflow_dq_provider.checks.cycles import Timeline
from airflow_dq_provider.checks.dynamic import FEWEST_CYCLES
from airflow_dq_provider.checks.monitors import build_monitor
from airflow_dq_provider.checks.suggest.partitions import find_daily_partition
from airflow_dq_provider.checks.suggest.profile import Profiler
from airflow_dq_provider.checks.suggest.rules import Suggester, Suggestion
from airflow_dq_provider.checks.tables import Tables
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.warehouses.pool import Warehouses


@dataclass(frozen=True)
class RuleFile:
    heading: dict[str, str]
    suggestions: Sequence[Suggestion]
    partitions: Sequence[Partition]  # newest first

    def to_dict(self) -> dict[str, Any]:
        return {**self.heading, "rules": [suggestion.rule for suggestion in self.suggestions]}

    def __str__(self) -> str:
        newest, oldest = self.partitions[0], self.partitions[-1]
        seen = f"{len(self.partitions)} partitions, {oldest} to {newest}" if oldest != newest else newest or "the table"
        lines = [printable(f"# Suggested from {seen}. Review the rules before relying on them."), _dump(self.heading)]
        lines.append("rules:")
        for suggestion in self.suggestions:
            lines.append(f"  - {_dump(suggestion.rule, on_one_line=True)}  # {suggestion.reason}")
        if len(self.partitions) > FEWEST_CYCLES:
            lines.append("  # There is history enough to learn the usual volume of each weekday:")
            lines.append("  # - {check: row_count, expect: dynamic, strength: weak}")
        return "\n".join(lines)


def suggest_rules(
    table: str, warehouses: Warehouses, *, conn_id: str | None, partition: str | None, at: datetime | None, count: int
) -> RuleFile:
    """Profile the `count` partitions up to that of the scheduled time `at`. Raises CheckError or UsageError."""
    heading = {"table": table, "conn_id": conn_id, "partition": partition}
    monitor = build_monitor({**heading, "rules": [{"check": "row_count"}]})
    tables, at = Tables(monitor, warehouses), monitor.local_time(at)
    warehouse, info = tables.find(table)
    if partition is None and (found := find_daily_partition(warehouse, info, at)):
        heading["partition"], at = found
        monitor = build_monitor({**heading, "rules": [{"check": "row_count"}]})
    profiler = Profiler(Timeline(monitor, at), tables)
    if not (recent := profiler.recent_partitions(count)):
        where = (
            f" in the {count} partitions up to {monitor.partition.resolve(at)} (see --at)" if monitor.partition else ""
        )
        raise CheckError(f"{table} has no rows{where}, so there is nothing to suggest from")
    partitions, rows = zip(*recent, strict=True)
    columns = [column for column in info.columns if column.name.lower() not in monitor.partition.columns]
    suggestions = Suggester(profiler, columns, partitions, rows).suggest()
    return RuleFile({key: value for key, value in heading.items() if value}, suggestions, partitions)


def _dump(value: object, *, on_one_line: bool = False) -> str:
    text = yaml.safe_dump(value, default_flow_style=on_one_line, sort_keys=False, allow_unicode=True, width=10**6)
    return text.strip()
