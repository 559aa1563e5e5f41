"""MySQL, MariaDB and StarRocks: four queries for a database of any size."""

import re
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from airflow_dq_provider.health.collectors.base import Collector, Found, by_name
from airflow_dq_provider.health.entry import Entry, dated_partitions

_SYSTEM_DATABASES = {"information_schema", "mysql", "performance_schema", "sys", "_statistics_"}


class MySqlCollector(Collector):
    def databases(self) -> list[str]:
        return [name for (name,) in self.query("SHOW DATABASES") if name not in _SYSTEM_DATABASES]

    def entries(self, database: str, names: Collection[str], *, everything: bool) -> Found:
        chosen = f"table_schema = {self.text(database)} AND ({everything} OR {self.among('table_name', names)})"
        tables = self.query(f"""
            SELECT table_name, table_type LIKE '%VIEW', table_comment, data_length + coalesce(index_length, 0),
                unix_timestamp(create_time), unix_timestamp(update_time)
            FROM information_schema.tables WHERE {chosen}""")
        query = "SELECT table_name, column_name, column_type, column_comment FROM information_schema.columns"
        columns = self.columns_by_table(self.query(f"{query} WHERE {chosen} ORDER BY ordinal_position"))
        partitions = defaultdict(list)
        for name, *values in self.query(self._partitions_query(chosen)):
            partitions[name].append(values)
        return by_name(
            Entry(
                name=name,
                columns=columns.get(name, ()),
                comment=None if is_view else comment or "",
                is_view=bool(is_view),
                bytes=None if is_view or size is None else int(size),
                created_at=_instant(created),
                modified_at=_instant(updated),
                **_partitioning(partitions.get(name, [])),
            )
            for name, is_view, comment, size, created, updated in tables
        )

    def _partitions_query(self, chosen: str) -> str:
        if self.engine.name == "starrocks":
            view = "information_schema.tables_config"
            return f"SELECT table_name, partition_key, NULL, 0 FROM {view} WHERE {chosen} AND partition_key <> ''"
        return f"""
            SELECT table_name, partition_expression, partition_description, data_length + index_length
            FROM information_schema.partitions WHERE {chosen} AND partition_name IS NOT NULL"""


def _partitioning(rows: list[list[Any]]) -> dict[str, Any]:
    if not rows:
        return {}
    expression = rows[0][0] or ""
    keys = tuple(re.findall(r"`([^`]+)`", expression.lower())) or (expression or "its primary key",)
    day_column, days = dated_partitions(
        ({keys[0]: bound.partition(",")[0].strip("'")}, int(size or 0)) for _, bound, size in rows if bound
    )
    return {"partition_columns": keys, "day_column": day_column, "days": days}


def _instant(seconds: Any) -> datetime | None:
    return datetime.fromtimestamp(float(seconds), UTC) if seconds else None


COLLECTOR = MySqlCollector
