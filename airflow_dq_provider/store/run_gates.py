"""What gates have been asked to check, by DAG run."""

from collections.abc import Collection

import sqlalchemy as sa

from airflow_dq_provider.model.assignment import Assignment
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Gate, Report
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.gate_tables import gate_states
from airflow_dq_provider.store.reports import load_reports
from airflow_dq_provider.store.result_tables import reports, tables
from airflow_dq_provider.store.tables import NAME_COLUMNS, table_from_row


def assignments_in_run(connection: sa.Connection, dag_id: str, run_id: str) -> list[tuple[Gate, Assignment]]:
    return _assignments(connection, gate_states.c.dag_id == dag_id, gate_states.c.run_id == run_id)


def latest_of_gate(connection: sa.Connection, gate: Gate) -> list[Assignment]:
    """Return what the gate had to check for its latest scheduled time."""
    own = [gate_states.c[name] == value for name, value in vars(gate).items()]
    latest = connection.scalar(sa.select(sa.func.max(gate_states.c.scheduled_at)).where(*own))
    return [assignment for _, assignment in _assignments(connection, *own, gate_states.c.scheduled_at == latest)]


def last_report(connection: sa.Connection, assignment: Assignment, gate: Gate, first_try: int) -> Report | None:
    """The gate's latest on this assignment, from that try on."""
    own = {"table_id": assignment.table.id, "cycle": assignment.cycle, "run_id": assignment.run_id, **vars(gate)}
    conditions = [reports.c[name] == value for name, value in own.items()]
    return next(iter(load_reports(connection, *conditions, reports.c.try_number >= first_try, limit=1)), None)


def latest_assignments(connection: sa.Connection, among: Collection[Table]) -> list[Assignment]:
    """Return what each DAG's newest run had to check on these tables."""
    newest = (
        sa.select(gate_states.c.table_id, gate_states.c.dag_id, sa.func.max(gate_states.c.run_after))
        .where(gate_states.c.table_id.in_([table.id for table in among]))
        .group_by(gate_states.c.table_id, gate_states.c.dag_id)
    )
    state = gate_states.c["table_id", "dag_id", "run_after"]
    return [assignment for _, assignment in _assignments(connection, sa.tuple_(*state).in_(newest.correlate(None)))]


def _assignments(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[tuple[Gate, Assignment]]:
    query = sa.select(gate_states, *NAME_COLUMNS).join(tables, tables.c.id == gate_states.c.table_id).where(*conditions)
    return [
        (
            Gate(row.dag_id, row.task_id, row.map_index),
            Assignment(
                table=table_from_row(row),
                partition=Partition.parse(row.partition_key),
                cycle=row.cycle,
                scheduled_at=row.scheduled_at,
                dag_id=row.dag_id,
                run_id=row.run_id,
                run_after=row.run_after,
            ),
        )
        for row in connection.execute(query)
    ]
