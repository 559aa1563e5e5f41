"""The tables that the store knows of."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.columns import NAME_LENGTH
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.result_tables import tables

NAME_COLUMNS = tables.c["warehouse", "database_name", "name"]  # what `table_from_row` reads
FULL_NAME = tables.c.database_name + "." + tables.c.name


def require_storable(table: Table, partition: Partition) -> None:
    """Raises UsageError for a name that the store would refuse or cut."""
    for kind, name in (("database's name", table.database), ("table's name", table.name), ("partition", partition.key)):
        if len(name) > NAME_LENGTH:
            raise UsageError(f"a {kind} has at most {NAME_LENGTH} characters")


def remember_tables(connection: sa.Connection, found: Iterable[Table]) -> None:
    rows = [
        {"id": table.id, "warehouse": table.warehouse, "database_name": table.database, "name": table.name}
        for table in set(found)
    ]
    upsert(connection, tables, rows, replace=False)


def table_from_row(row: Any) -> Table:
    return Table(row.warehouse, row.database_name, row.name)


def find_tables(connection: sa.Connection, name: str) -> list[Table]:
    """Return every known table that `name` or `database.name` may mean. A topic's name may hold dots."""
    database, _, bare_name = name.lower().replace('"', "").replace("`", "").rpartition(".")
    found = map(
        table_from_row, connection.execute(sa.select(tables).where(tables.c.name.in_([bare_name, name.lower()])))
    )
    return sorted(table for table in found if database in {"", table.database} or table.name == name.lower())
