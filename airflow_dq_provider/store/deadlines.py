"""Where partitions stood at their deadlines, and which missed them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from airflow_dq_provider.model.gate_state import GateState, PartitionState, Release, Verdict
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.browsing import Heading, load_headings
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.gate_states import load_releases, states_at
from airflow_dq_provider.store.gate_tables import missed_deadlines, releases, watches
from airflow_dq_provider.store.result_tables import reports, tables
from airflow_dq_provider.store.tables import remember_tables, table_from_row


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


def load_state_at(connection: sa.Connection, state: PartitionState, moment: datetime) -> PartitionState:
    if all(gate.updated_at <= moment for gate in state.gates) and state.release is None:
        return state
    place = {"table_id": state.table.id, "partition_key": state.partition.key}
    last_times = (
        sa.select(*reports.c["dag_id", "task_id", "map_index"], sa.func.max(reports.c.checked_at))
        .filter_by(**place)
        .where(reports.c.checked_at <= moment)
        .group_by(*reports.c["dag_id", "task_id", "map_index"])
    )
    is_last = sa.tuple_(*reports.c["dag_id", "task_id", "map_index", "checked_at"]).in_(last_times.correlate(None))
    headings = load_headings(connection, is_last, *(reports.c[name] == value for name, value in place.items()))
    given = load_releases(connection, *(releases.c[name] == value for name, value in place.items()))
    return state_at(state, moment, headings, given)


def state_at(
    state: PartitionState, moment: datetime, headings: Iterable[Heading], given: Iterable[Release]
) -> PartitionState:
    """Where a partition's present gates stood earlier, as far as its reports and the releases given tell."""
    last = {it.checker: it for it in sorted(headings, key=attrgetter("checked_at")) if it.checked_at <= moment}
    # The gates of a DAG count once one of them has begun.
    begun = {it.dag_id for it in last.values()} | {it.gate.dag_id for it in state.gates if it.run_after <= moment}

    def earlier(gate: GateState) -> GateState:
        if gate.updated_at <= moment:
            return gate
        if (heading := last.get(gate.gate)) is None:
            return replace(gate, verdict=Verdict.PENDING, rules=())
        verdict = Verdict.BLOCKED if heading.blocked else Verdict.PASSED
        return replace(gate, verdict=verdict, rules=(), scheduled_at=heading.scheduled_at)

    in_force = (it for it in given if it.released_at <= moment and (it.ended_at is None or moment < it.ended_at))
    gates = tuple(earlier(gate) for gate in state.gates if gate.gate.dag_id in begun)
    return replace(state, gates=gates, release=next(in_force, None))


def watched_until(connection: sa.Connection, watch_id: str) -> datetime | None:
    until: datetime | None = connection.scalar(sa.select(watches.c.watched_until).where(watches.c.id == watch_id))
    return until


def save_watch(connection: sa.Connection, watch_id: str, until: datetime) -> None:
    upsert(connection, watches, [{"id": watch_id, "watched_until": until}])
