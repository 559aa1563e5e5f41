"""Reading where partitions stand. `gates` and `releases` change it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.gate_state import GateState, PartitionState, Release, Verdict
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.gate_tables import gate_states, releases
from airflow_dq_provider.store.result_tables import reports, tables
from airflow_dq_provider.store.tables import NAME_COLUMNS, remember_tables, table_from_row

_PLACES_AT_ONCE = 1000


def load_state(connection: sa.Connection, table: Table, partition: Partition) -> PartitionState:
    return load_states(connection, table, [partition])[0]


def load_states(connection: sa.Connection, table: Table, partitions: Sequence[Partition]) -> list[PartitionState]:
    """Return one state for each partition, in their order, whether or not it was ever checked."""
    keys = [partition.key for partition in partitions]
    in_force = _releases_in_force(connection, releases.c.table_id == table.id, releases.c.partition_key.in_(keys))
    gates = _gates(connection, gate_states.c.table_id == table.id, gate_states.c.partition_key.in_(keys))
    return [
        PartitionState(table, partition, gates.get((table, key), ()), in_force.get((table, key)))
        for partition, key in zip(partitions, keys, strict=True)
    ]


def lock_state(connection: sa.Connection, table: Table, partition: Partition) -> PartitionState:
    """Load a state that nobody else can change until this transaction ends."""
    remember_tables(connection, [table])
    connection.execute(sa.select(tables.c.id).where(tables.c.id == table.id).with_for_update())
    return load_state(connection, table, partition)


def held_partitions(connection: sa.Connection, among: Iterable[Table] | None = None) -> list[PartitionState]:
    """Return the partitions that are blocked or pending and not released, the latest scheduled first."""
    unpassed, in_force = gate_states.alias(), releases.alias()
    places = sa.select(unpassed.c.table_id, unpassed.c.partition_key).where(
        unpassed.c.verdict.in_([Verdict.PENDING.value, Verdict.BLOCKED.value])
    )
    # A released gate stays blocked for good. Leaving those out here keeps the cost from growing with history.
    places = places.where(
        ~sa.exists().where(
            unpassed.c.verdict == Verdict.BLOCKED.value,
            reports.c.id == unpassed.c.report_id,
            reports.c.released,
            in_force.c.table_id == unpassed.c.table_id,
            in_force.c.partition_key == unpassed.c.partition_key,
            in_force.c.ended_at.is_(None),
        )
    )
    if among is not None:
        places = places.where(unpassed.c.table_id.in_([table.id for table in among]))
    states = states_at(connection, map(tuple, connection.execute(places)))
    held = [state for state in states.values() if state.holding]
    return sorted(held, key=lambda state: max(gate.scheduled_at for gate in state.gates), reverse=True)


def states_at(connection: sa.Connection, places: Iterable[tuple[str, str]]) -> dict[tuple[Table, str], PartitionState]:
    """A place is a table's id and a partition's key. Those with neither a gate nor a release are left out."""
    gates: dict[tuple[Table, str], tuple[GateState, ...]] = {}
    in_force: dict[tuple[Table, str], Release] = {}
    for batch in batches(sorted(set(places)), _PLACES_AT_ONCE):
        in_force |= _releases_in_force(connection, _is_at(releases, batch))
        gates |= _gates(connection, _is_at(gate_states, batch))
    return {
        place: PartitionState(place[0], Partition.parse(place[1]), gates.get(place, ()), in_force.get(place))
        for place in sorted(gates.keys() | in_force.keys())
    }


def load_releases(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None
) -> list[Release]:
    """Return the audit trail, newest first. The conditions are on `gate_tables.releases`."""
    rows = connection.execute(
        sa.select(releases, *NAME_COLUMNS)
        .join(tables, tables.c.id == releases.c.table_id)
        .where(*conditions)
        .order_by(releases.c.released_at.desc())
        .limit(limit)
    )
    return [_release_from_row(row) for row in rows]


def _is_at(source: sa.Table, places: Sequence[tuple[str, str]]) -> sa.ColumnElement[bool]:
    # SQLite uses no index for a list of pairs alone.
    of_tables = source.c.table_id.in_({table_id for table_id, _ in places})
    return of_tables & sa.tuple_(source.c.table_id, source.c.partition_key).in_(places)


def _releases_in_force(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool]
) -> dict[tuple[Table, str], Release]:
    found = load_releases(connection, releases.c.ended_at.is_(None), *conditions)
    return {(release.table, release.partition.key): release for release in found}


def _gates(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool]
) -> dict[tuple[Table, str], tuple[GateState, ...]]:
    query = sa.select(gate_states, *NAME_COLUMNS).join(tables, tables.c.id == gate_states.c.table_id)
    found = defaultdict(list)
    for row in connection.execute(query.where(*conditions)):
        found[table_from_row(row), row.partition_key].append(_gate_from_row(row))
    return {place: tuple(sorted(states, key=lambda state: state.gate)) for place, states in found.items()}


def _gate_from_row(row: Any) -> GateState:
    return GateState(
        gate=Gate(row.dag_id, row.task_id, row.map_index),
        verdict=Verdict(row.verdict),
        cycle=row.cycle,
        scheduled_at=row.scheduled_at,
        run_id=row.run_id,
        run_after=row.run_after,
        updated_at=row.updated_at,
        target=row.target,
        ticket=row.ticket,
        report_id=row.report_id,
        rules=tuple(json.loads(row.rules)),
        withheld=row.withheld,
    )


def _release_from_row(row: Any) -> Release:
    return Release(
        id=row.id,
        table=table_from_row(row),
        partition=Partition.parse(row.partition_key),
        released_by=row.released_by,
        released_at=row.released_at,
        reason=row.reason,
        scheduled_at=row.scheduled_at,
        accepted={Gate(*gate): tuple(rules) for gate, rules in json.loads(row.accepted)},
        report_ids=tuple(json.loads(row.report_ids)),
        ended_at=row.ended_at,
        ended_by=row.ended_by,
        end_reason=row.end_reason,
    )
