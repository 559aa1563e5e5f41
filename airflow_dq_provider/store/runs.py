"""Each run of a job, what it read and wrote, and since when each warehouse has been watched."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.lineage import Job, PartitionRange, Run, Written
from airflow_dq_provider.model.partition import Level, Partition
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.flows import to_json
from airflow_dq_provider.store.jobs import job_from_row
from airflow_dq_provider.store.lineage_tables import jobs, observations, reads, runs

# Longer than any window of the health score.
KEPT_FOR = timedelta(days=400)


def save_runs(connection: sa.Connection, found: Sequence[Run]) -> None:
    """Saving a run again replaces it. Only a successful run's scans count as reads."""
    upsert(connection, runs, list({run.id: _run_row(run) for run in found}.values()))
    read_rows = {
        (run.id, position): {
            "run": run.id,
            "position": position,
            "job_id": run.job.id,
            "table_id": scan.table.id,
            "read_at": run.started_at,
            "by_writer": any(written.table == scan.table for written in run.written),
            "ranges": to_json(scan.ranges),
        }
        for run in found
        if run.outcome == "success"
        for position, scan in enumerate(run.scans)
    }
    upsert(connection, reads, list(read_rows.values()))
    _observe(connection, found)


def forget_run(connection: sa.Connection, run: Run) -> None:
    """For a run that began, and then skipped itself."""
    connection.execute(runs.delete().where(runs.c.id == run.id))


def forget_old_runs(connection: sa.Connection, job: Job, now: datetime) -> None:
    connection.execute(runs.delete().where(runs.c.job_id == job.id, runs.c.started_at < now - KEPT_FOR))
    connection.execute(reads.delete().where(reads.c.job_id == job.id, reads.c.read_at < now - KEPT_FOR))


def load_runs(
    connection: sa.Connection, of: Collection[Job], *, since: datetime | None = None, run_id: str | None = None
) -> list[Run]:
    """Return these jobs' runs, oldest first, without their scans."""
    query = sa.select(runs, *jobs.c["dag_id", "task_id", "owner", "has_deadline"]).join(
        jobs, jobs.c.id == runs.c.job_id
    )
    if since is not None:
        query = query.where(runs.c.started_at >= since)
    if run_id is not None:
        query = query.where(runs.c.run_id == run_id)
    query = query.where(runs.c.job_id.in_([job.id for job in of])).order_by(runs.c.started_at, runs.c.try_number)
    return [_run_from_row(row) for row in connection.execute(query)]


def observed_since(connection: sa.Connection) -> dict[str, datetime]:
    """Return, for each warehouse, the time of the first run seen to use it. Nothing is known of earlier reads."""
    return {row.warehouse: row.since for row in connection.execute(sa.select(observations))}


def _observe(connection: sa.Connection, found: Sequence[Run]) -> None:
    known = observed_since(connection)
    earlier: dict[str, datetime] = {}
    for run in sorted(found, key=lambda run: run.started_at):
        for table in [scan.table for scan in run.scans] + [written.table for written in run.written]:
            if table.warehouse not in known or run.started_at < known[table.warehouse]:
                earlier.setdefault(table.warehouse, run.started_at)
    rows = [{"id": digest(warehouse), "warehouse": warehouse, "since": since} for warehouse, since in earlier.items()]
    upsert(connection, observations, rows)


def _run_row(run: Run) -> dict[str, Any]:
    written = [
        (table, mode, [(level.column, level.value) for level in partition.levels], rows)
        for table, mode, partition, rows in run.written
    ]
    plain = ("run_id", "map_index", "try_number", "outcome", "will_retry", "started_at", "ended_at", "id")
    return {name: getattr(run, name) for name in plain} | {"job_id": run.job.id, "written": to_json(written)}


def _run_from_row(row: Any) -> Run:
    return Run(
        job=job_from_row(row),
        run_id=row.run_id,
        map_index=row.map_index,
        try_number=row.try_number,
        outcome=row.outcome,
        will_retry=row.will_retry,
        started_at=row.started_at,
        ended_at=row.ended_at,
        written=tuple(
            Written(Table(*table), mode, Partition(tuple(Level(*level) for level in levels)), rows)
            for table, mode, levels, rows in json.loads(row.written)
        ),
    )


def range_from_json(values: list[Any]) -> PartitionRange:
    column, first, last, listed, opaque = values
    return PartitionRange(column, first, last, None if listed is None else tuple(listed), opaque)
