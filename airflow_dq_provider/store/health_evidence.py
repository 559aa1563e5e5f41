"""What lineage and reports show of many tables at once. Tables and jobs go by their ids."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime

import sqlalchemy as sa

from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.lineage import Evidence, Job, TableRead
from airflow_dq_provider.model.result import Result
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.browsing import Heading, load_headings
from airflow_dq_provider.store.flows import evidence_from_json
from airflow_dq_provider.store.lineage_tables import flow_tables, reads, runs
from airflow_dq_provider.store.result_tables import queries, reports, results, tables
from airflow_dq_provider.store.runs import range_from_json
from airflow_dq_provider.store.tables import table_from_row

Period = tuple[datetime, datetime]


def job_periods(connection: sa.Connection, until: datetime) -> dict[str, Period]:
    """When each job's first and last run started."""
    return _periods(connection, runs.c.job_id, runs.c.started_at, until)


def read_periods(connection: sa.Connection, until: datetime) -> dict[str, Period]:
    """When each table was first and last read."""
    return _periods(connection, reads.c.table_id, reads.c.read_at, until)


def report_periods(connection: sa.Connection, until: datetime) -> dict[str, Period]:
    """For when each table's first and last report were scheduled."""
    return _periods(connection, reports.c.table_id, reports.c.scheduled_at, until)


def failed_jobs(connection: sa.Connection, since: datetime) -> list[str]:
    query = sa.select(runs.c.job_id).where(runs.c.outcome == "failed", runs.c.started_at >= since)
    return list(connection.scalars(query.distinct()))


def load_statements(connection: sa.Connection, of: Mapping[str, Table]) -> dict[str, list[Evidence]]:
    query = sa.select(flow_tables.c.table_id, flow_tables.c.evidence).where(flow_tables.c.is_written)
    found: dict[str, list[Evidence]] = defaultdict(list)
    for table_id, text in sorted(set(map(tuple, connection.execute(query.where(flow_tables.c.table_id.in_(of)))))):
        found[table_id] += [evidence_from_json(of[table_id], values) for values in json.loads(text)]
    return found


def load_distinct_reads(
    connection: sa.Connection, of: Mapping[str, Table], jobs: Mapping[str, Job], period: Period
) -> dict[str, list[TableRead]]:
    """Of the reads that differ only in their time, the latest."""
    keys = reads.c.table_id, reads.c.job_id, reads.c.ranges, reads.c.by_writer
    query = sa.select(*keys, sa.func.max(reads.c.read_at)).group_by(*keys)
    found, decoded = defaultdict(list), {}
    for table_id, job_id, text, by_writer, at in connection.execute(
        query.where(reads.c.table_id.in_(of), reads.c.read_at.between(*period))
    ):
        if text not in decoded:
            decoded[text] = tuple(map(range_from_json, json.loads(text)))
        if job_id in jobs:
            found[table_id].append(TableRead(of[table_id], at, jobs[job_id], decoded[text], by_writer))
    return found


def headings_by_table(connection: sa.Connection, of: Collection[str], period: Period) -> dict[str, list[Heading]]:
    """Each table's reports, in the order in which they were made."""
    found = defaultdict(list)
    for heading in reversed(
        load_headings(connection, reports.c.table_id.in_(of), reports.c.scheduled_at.between(*period))
    ):
        found[heading.table_id].append(heading)
    return found


def load_results(connection: sa.Connection, report_ids: Collection[str]) -> dict[str, list[Result]]:
    """Each report's results, without their SQL."""
    query = sa.select(results.c.report_id, results.c.body).order_by(results.c.position)
    found = defaultdict(list)
    for ids in batches(list(report_ids)):
        for report_id, body in connection.execute(query.where(results.c.report_id.in_(ids))):
            found[report_id].append(Result.from_dict(json.loads(body)))
    return found


def gated_partitions(connection: sa.Connection, period: Period) -> dict[str, str]:
    """The key of each table's last partition that a gate has checked."""
    query = sa.select(reports.c.table_id, sa.func.max(reports.c.partition_key)).group_by(reports.c.table_id)
    rows = connection.execute(query.where(reports.c.dag_id.is_not(None), reports.c.scheduled_at.between(*period)))
    return dict(map(tuple, rows))


def checked_tables(connection: sa.Connection, period: Period) -> dict[Table, str | None]:
    """The tables that a gate has checked, each with a connection that it used."""
    by_gates = (
        sa.select(reports.c.table_id, sa.func.max(reports.c.conn_id).label("conn_id"))
        .where(reports.c.dag_id.is_not(None), reports.c.scheduled_at.between(*period))
        .group_by(reports.c.table_id)
        .subquery()
    )
    rows = connection.execute(sa.select(tables, by_gates.c.conn_id).join(by_gates, by_gates.c.table_id == tables.c.id))
    return {table_from_row(row): row.conn_id for row in rows}


def own_queries(connection: sa.Connection, warehouse: str, since: datetime) -> Iterator[str]:
    """The SQL that checks have run in a warehouse, once for each time."""
    joined = queries.join(reports, reports.c.id == queries.c.report_id).join(tables, tables.c.id == reports.c.table_id)
    query = sa.select(queries.c.statement).select_from(joined)
    return iter(connection.scalars(query.where(tables.c.warehouse == warehouse, reports.c.checked_at > since)))


def _periods(
    connection: sa.Connection, key: sa.Column[str], time: sa.Column[datetime], until: datetime
) -> dict[str, Period]:
    query = sa.select(key, sa.func.min(time), sa.func.max(time)).where(time <= until).group_by(key)
    return {name: (first, last) for name, first, last in connection.execute(query)}
