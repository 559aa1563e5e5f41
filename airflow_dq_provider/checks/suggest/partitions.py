"""Finds how a table is partitioned by time, and its latest partition."""

import re
from datetime import datetime, timedelta

from airflow_dq_provider.checks.existing import existing_partitions
from airflow_dq_provider.model.partition import Level, Partition
from airflow_dq_provider.model.values import parse_time
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import Family, TableInfo

_USUAL_NAMES = ("dt", "ds", "pt", "day", "date", "biz_date", "bizdate", "stat_date", "partition_date", "event_date")
_DAY = re.compile(r"\d{4}([-/]?)\d\d\1\d\d")


def find_daily_partition(warehouse: Warehouse, info: TableInfo, until: datetime) -> tuple[str, datetime] | None:
    """Return an expression for "yesterday", and the scheduled time at which it names the latest day before `until`."""
    names = {column.name.lower(): column for column in info.columns}
    declared = [name.lower() for name in info.partition_columns]
    dates = [name for name, column in names.items() if column.family is Family.DATE and re.search("_(dt|day)$", name)]
    # Strict Hive refuses a filter that names no partition column.
    for name in declared or [name for name in (*_USUAL_NAMES, *dates) if name in names]:
        existing = existing_partitions(warehouse, info, [name])
        values = filter(_DAY.fullmatch, (partition.levels[0].value for partition in existing))
        days = {day: value for value in values if (day := parse_time(value)) and day.date() < until.date()}
        if days:
            latest = max(days)
            gap = days[latest][4].strip("0123456789")
            others = [Level(other, "*") for other in declared if other != name]
            expression = Partition((Level(name, f"$[yyyy{gap}mm{gap}dd-1]"), *others))
            return str(expression), (latest + timedelta(days=1)).replace(tzinfo=until.tzinfo)
    return None
