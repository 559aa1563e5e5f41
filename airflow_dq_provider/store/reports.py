"""Saving and loading reports."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Attempt, Gate, Report
from airflow_dq_provider.model.result import Result
from airflow_dq_provider.store.columns import NAME_LENGTH
from airflow_dq_provider.store.result_tables import queries, reports, results, tables
from airflow_dq_provider.store.tables import NAME_COLUMNS, remember_tables, table_from_row


def save_report(connection: sa.Connection, report: Report) -> None:
    remember_tables(connection, [report.table])
    row = {
        "id": report.id,
        "table_id": report.table.id,
        "partition_key": report.partition.key,
        "cycle": report.cycle,
        "scheduled_at": report.scheduled_at,
        "checked_at": report.checked_at,
        "seconds": report.seconds,
        "status": report.status.value,
        "blocked": report.blocked,
        "released": False,
        "conn_id": report.conn_id,
        "monitor_id": report.monitor_id,
    }
    if attempt := report.attempt:
        row |= vars(attempt.gate) | {"run_id": attempt.run_id, "try_number": attempt.try_number}
    connection.execute(reports.insert(), row)

    positions: dict[str, int] = {}
    result_rows = [
        {
            "report_id": report.id,
            "position": position,
            "rule": result.rule[:NAME_LENGTH],
            "strength": result.strength.value,
            "status": result.status.value,
            "body": json.dumps(result.to_dict() | {"sql": []}),
            "query_positions": json.dumps([positions.setdefault(sql, len(positions)) for sql in result.sql]),
        }
        for position, result in enumerate(report.results)
    ]
    connection.execute(results.insert(), result_rows)
    if positions:
        connection.execute(
            queries.insert(),
            [{"report_id": report.id, "position": position, "statement": sql} for sql, position in positions.items()],
        )


def delete_reports(connection: sa.Connection, ids: Sequence[str]) -> None:
    for part in (results, queries):
        connection.execute(part.delete().where(part.c.report_id.in_(ids)))
    connection.execute(reports.delete().where(reports.c.id.in_(ids)))


def load_reports(connection: sa.Connection, *conditions: sa.ColumnElement[bool], limit: int) -> list[Report]:
    """Return the reports that meet the conditions on `result_tables.reports`, the latest scheduled first."""
    rows = connection.execute(
        sa.select(reports, *NAME_COLUMNS)
        .join(tables, tables.c.id == reports.c.table_id)
        .where(*conditions)
        .order_by(reports.c.scheduled_at.desc(), reports.c.checked_at.desc())
        .limit(limit)
    ).all()
    ids = [row.id for row in rows]
    statements = {
        (row.report_id, row.position): row.statement
        for row in connection.execute(sa.select(queries).where(queries.c.report_id.in_(ids)))
    }
    found = defaultdict(list)
    for row in connection.execute(sa.select(results).where(results.c.report_id.in_(ids)).order_by(results.c.position)):
        sql = [statements[row.report_id, position] for position in json.loads(row.query_positions)]
        found[row.report_id].append(Result.from_dict(json.loads(row.body) | {"sql": sql}))
    return [_report_from_row(row, tuple(found[row.id])) for row in rows]


def _report_from_row(row: Any, its_results: tuple[Result, ...]) -> Report:
    gate = Gate(row.dag_id, row.task_id, row.map_index) if row.dag_id else None
    return Report(
        id=row.id,
        table=table_from_row(row),
        partition=Partition.parse(row.partition_key),
        cycle=row.cycle,
        scheduled_at=row.scheduled_at,
        checked_at=row.checked_at,
        seconds=row.seconds,
        conn_id=row.conn_id,
        monitor_id=row.monitor_id,
        attempt=Attempt(gate, row.run_id, row.try_number) if gate else None,
        results=its_results,
    )
