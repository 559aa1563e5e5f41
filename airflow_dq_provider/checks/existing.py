"""The partitions that a table has."""

from collections.abc import Sequence

from sqlglot import exp

from airflow_dq_provider.checks.grouped_rows import group_of
from airflow_dq_provider.model.partition import Level, Partition
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import TableInfo
from airflow_dq_provider.warehouses.sql import SQL, nodes

_MOST_FROM_ROWS = 1000


def existing_partitions(warehouse: Warehouse, info: TableInfo, names: Sequence[str]) -> list[Partition]:
    """By the named columns, in no order: all that the catalog lists, or else the highest that the rows hold."""
    if set(names) <= {name.lower() for name in info.partition_columns} and (listed := warehouse.partitions(info)):
        by_name = ({level.column: level for level in partition.levels} for partition in listed)
        return list({Partition(tuple(levels[name] for name in names)) for levels in by_name})
    columns = [nodes.column(info.column(name).name) for name in names]
    query = nodes.select(columns, nodes.table(info.parts), nodes.every(map(nodes.not_null, columns)), columns)
    query.set("order", exp.Order(expressions=[exp.Ordered(this=column, desc=True) for column in columns]))
    query.set("limit", exp.Limit(expression=nodes.integer(_MOST_FROM_ROWS)))
    rows = warehouse.query(SQL[warehouse.dialect].render(query))
    return [Partition(tuple(map(Level, names, map(str, group_of(row))))) for row in rows]
