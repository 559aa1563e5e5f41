"""Deadlines that partitions have missed."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from airflow_dq_provider.model.gate_state import PartitionState
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.columns import TABLE_OPTIONS, Instant, Key, Name, metadata
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.gate_states import states_at
from airflow_dq_provider.store.result_tables import tables
from airflow_dq_provider.store.tables import remember_tables, table_from_row

missed_deadlines = sa.Table(
    "dq_missed_deadlines",
    metadata,
    sa.Column("table_id", Key, primary_key=True),
    sa.Column("partition_key", Name, primary_key=True),
    sa.Column("due", Instant, nullable=False),
    sa.Column("since", Instant),
    **TABLE_OPTIONS,
)

# How far the watchdog has judged each monitor's deadlines.
watches = sa.Table(
    "dq_deadline_watches",
    metadata,
    sa.Column("id", Key, primary_key=True),
    sa.Column("watched_until", Instant, nullable=False),
    **TABLE_OPTIONS,
)


class Late(NamedTuple):
    state: PartitionState
    due: datetime
    since: datetime | None  # as in `PartitionState.standing`


def mark_late(
    connection: sa.Connection, table: Table, partition: Partition, *, due: datetime, since: datetime | None = None
) -> None:
    """Record that the partition was not clear when it was due."""
    remember_tables(connection, [table])
    row = {"table_id": table.id, "partition_key": partition.key, "due": due, "since": since}
    upsert(connection, missed_deadlines, [row])


def forget_late(connection: sa.Connection, table: Table, partition: Partition) -> None:
    connection.execute(missed_deadlines.delete().filter_by(table_id=table.id, partition_key=partition.key))


def late_partitions(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Late]:
    """Return the partitions that missed a deadline and are still not clear, the latest due first."""
    late = (entry for entry in missed(connection, *conditions) if not entry.state.is_clear(entry.since))
    return sorted(late, key=lambda entry: entry.due)[::-1]


def missed(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Late]:
    """Return the partitions that are marked late, whatever their state is now."""
    query = sa.select(missed_deadlines, tables).join(tables, tables.c.id == missed_deadlines.c.table_id)
    rows = connection.execute(query.where(*conditions)).all()
    states = states_at(connection, ((row.table_id, row.partition_key) for row in rows))
    late = []
    for row in rows:
        table, key = table_from_row(row), row.partition_key
        late.append(Late(states.get((table, key)) or PartitionState(table, Partition.parse(key)), row.due, row.since))
    return late


def watched_until(connection: sa.Connection, watch_id: str) -> datetime | None:
    until: datetime | None = connection.scalar(sa.select(watches.c.watched_until).where(watches.c.id == watch_id))
    return until


def save_watch(connection: sa.Connection, watch_id: str, until: datetime) -> None:
    upsert(connection, watches, [{"id": watch_id, "watched_until": until}])
