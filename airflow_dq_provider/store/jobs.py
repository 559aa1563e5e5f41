"""The tasks and imported files that lineage knows."""

from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.lineage import Job
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.lineage_tables import edges, flow_tables, flows, jobs, reads, runs


def save_jobs(connection: sa.Connection, found: Iterable[Job]) -> None:
    """Call it before saving a job's flow or runs. It locks the job's row, so that its instances take turns."""
    upsert(connection, jobs, [vars(job) | {"id": job.id} for job in set(found)])


def load_jobs(connection: sa.Connection, dag_id: str | None = None) -> dict[str, Job]:
    """Return jobs by id: all of them, or one DAG's."""
    query = sa.select(jobs) if dag_id is None else sa.select(jobs).where(jobs.c.dag_id == dag_id)
    return {key: Job(*values) for key, *values in connection.execute(query).all()}


def is_known(connection: sa.Connection, job: Job) -> bool:
    return connection.execute(sa.select(jobs.c.id).where(jobs.c.id == job.id)).first() is not None


def job_from_row(row: Any) -> Job:
    return Job(row.dag_id, row.task_id, row.owner, row.has_deadline)


def forget_jobs(connection: sa.Connection, gone: Collection[Job]) -> None:
    """Remove jobs with their edges, runs and reads."""
    for job in sorted(gone):
        connection.execute(jobs.delete().where(jobs.c.id == job.id))
        its_flows = sa.select(flows.c.flow_id).where(flows.c.job_id == job.id)
        for table in (edges, flow_tables):
            connection.execute(table.delete().where(table.c.flow_id.in_(its_flows)))
        for table in (flows, runs, reads):
            connection.execute(table.delete().where(table.c.job_id == job.id))
