"""Finds how a table is partitioned by time, and its latest partition."""

import re
from datetime import datetime, timedelta

from sqlglot import exp

from airflow_dq_provider.checks.grouped_rows import group_of
from airflow_dq_provider.model.partition import Level, Partition
from airflow_dq_provider.model.values import parse_time
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import Family, TableInfo
from airflow_dq_provider.warehouses.sql import SQL, nodes

_USUAL_NAMES = ("dt", "ds", "pt", "day", "date", "biz_date", "bizdate", "stat_date", "partition_date", "event_date")
_DAY = re.compile(r"\d{4}([-/]?)\d\d\1\d\d")
_LATEST_VALUES = 1000


def find_daily_partition(warehouse: Warehouse, info: TableInfo, until: datetime) -> tuple[str, datetime] | None:
    """Return an expression for "yesterday", and the scheduled time at which it names the latest day before `until`."""
    names = {column.name.lower(): column for column in info.columns}
    declared = [name.lower() for name in info.partition_columns]
    dates = [name for name, column in names.items() if column.family is Family.DATE and re.search("_(dt|day)$", name)]
    # Strict Hive refuses a filter that names no partition column.
    for name in declared or [name for name in (*_USUAL_NAMES, *dates) if name in names]:
        values = [value for value in _values(warehouse, info, name) if _DAY.fullmatch(value)]
        days = {day: value for value in values if (day := parse_time(value)) and day.date() < until.date()}
        if days:
            latest = max(days)
            gap = days[latest][4].strip("0123456789")
            others = [Level(other, "*") for other in declared if other != name]
            expression = Partition((Level(name, f"$[yyyy{gap}mm{gap}dd-1]"), *others))
            return str(expression), (latest + timedelta(days=1)).replace(tzinfo=until.tzinfo)
    return None


def _values(warehouse: Warehouse, info: TableInfo, name: str) -> list[str]:
    if listed := warehouse.partitions(info):
        return list({level.value for partition in listed for level in partition.levels if level.column == name})
    column = nodes.column(info.column(name).name)
    query = nodes.select([column], nodes.table(info.parts), nodes.not_null(column), [column])
    query.set("order", exp.Order(expressions=[exp.Ordered(this=column, desc=True)]))
    query.set("limit", exp.Limit(expression=nodes.integer(_LATEST_VALUES)))
    return [str(group_of(row)[0]) for row in warehouse.query(SQL[warehouse.dialect].render(query))]
