"""Tables' columns, kept so that the listener need not ask the warehouse after every task."""

import json
from collections.abc import Mapping

import sqlalchemy as sa

from airflow_dq_provider.model.lineage import CachedTable
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.lineage_tables import catalog


def save_catalog(connection: sa.Connection, found: Mapping[Table, CachedTable]) -> None:
    rows = [
        {
            "table_id": table.id,
            "column_names": json.dumps(entry.columns),
            "partition_columns": json.dumps(entry.partition_columns),
            "fetched_at": entry.fetched_at,
        }
        for table, entry in found.items()
    ]
    upsert(connection, catalog, rows)


def load_cached_table(connection: sa.Connection, table: Table) -> CachedTable | None:
    row = connection.execute(sa.select(catalog).where(catalog.c.table_id == table.id)).first()
    if row is None:
        return None
    return CachedTable(tuple(json.loads(row.column_names)), tuple(json.loads(row.partition_columns)), row.fetched_at)
