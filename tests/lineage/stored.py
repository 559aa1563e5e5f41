"""What the store holds of a table's readers."""

import json

import sqlalchemy as sa

from airflow_dq_provider.model.lineage import TableRead
from airflow_dq_provider.store.jobs import load_jobs
from airflow_dq_provider.store.lineage_tables import reads
from airflow_dq_provider.store.neighbours import jobs_reading
from airflow_dq_provider.store.runs import range_from_json


def readers_of(connection, table):
    return sorted(jobs_reading(connection, [table.id]))


def reads_of(connection, table):
    jobs = load_jobs(connection)
    rows = connection.execute(sa.select(reads).where(reads.c.table_id == table.id).order_by(reads.c.read_at))
    return [
        TableRead(
            table, row.read_at, jobs[row.job_id], tuple(map(range_from_json, json.loads(row.ranges))), row.by_writer
        )
        for row in rows
    ]
