"""Lineage near a few tables, read through indexes, so that its cost does not depend on the size of the graph."""

from collections.abc import Collection

import sqlalchemy as sa

from airflow_dq_provider.model.lineage import Job
from airflow_dq_provider.store.jobs import job_from_row
from airflow_dq_provider.store.lineage_tables import edges, flow_tables, jobs


def downstream_ids(connection: sa.Connection, table_id: str, most: int) -> list[str]:
    """Return the tables that this one feeds, nearest first. The walk stops as soon as it has more than `most`."""
    reached, frontier = {table_id: None}, [table_id]
    while frontier and len(reached) <= most + 1:
        fed = connection.scalars(sa.select(edges.c.target_id).where(edges.c.source_id.in_(frontier)))
        frontier = sorted(set(fed) - reached.keys())
        reached |= dict.fromkeys(frontier)
    return list(reached)[1 : most + 2]


def jobs_reading(connection: sa.Connection, table_ids: Collection[str]) -> list[Job]:
    reading = sa.select(flow_tables.c.job_id).where(flow_tables.c.table_id.in_(list(table_ids)), flow_tables.c.is_read)
    return list(map(job_from_row, connection.execute(sa.select(jobs).where(jobs.c.id.in_(reading))).all()))
