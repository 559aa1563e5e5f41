"""What each job does now: its edges, the tables it reads and writes, and its evidence for the health score."""

import json
from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.lineage import (
    Edge,
    EdgeColumns,
    Evidence,
    Flow,
    Job,
    TableColumn,
)
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.jobs import job_from_row
from airflow_dq_provider.store.lineage_tables import edges, flow_tables, flows, jobs
from airflow_dq_provider.store.result_tables import tables
from airflow_dq_provider.store.tables import remember_tables, table_from_row


def save_flow(
    connection: sa.Connection, job: Job, flow: Flow, *, map_index: int = -1, instances: int | None = None
) -> None:
    """Replace what one instance of a job does. `instances` is how many a mapped task now has, where that is known."""
    edge_rows, table_rows = _edge_rows(flow), _table_rows(flow)
    problems = to_json(flow.problems)
    flow_id = digest(job.id, to_json([edge_rows, table_rows]), problems)
    of_job = flows.c.job_id == job.id
    stored = {row.map_index: row.flow_id for row in connection.execute(sa.select(flows).where(of_job))}
    kept = {index: key for index, key in stored.items() if _exists(index, map_index, instances)} | {map_index: flow_id}
    if kept == stored:
        return
    connection.execute(flows.delete().where(of_job, flows.c.map_index.in_(stored.keys() - kept.keys())))
    upsert(connection, flows, [{"job_id": job.id, "map_index": map_index, "flow_id": flow_id, "problems": problems}])
    unused = set(stored.values()) - set(kept.values())
    for table, rows in ((edges, edge_rows), (flow_tables, table_rows)):
        if unused:
            connection.execute(table.delete().where(table.c.flow_id.in_(unused)))
        if rows and flow_id not in stored.values():
            connection.execute(table.insert(), [row | {"flow_id": flow_id, "job_id": job.id} for row in rows])
    remember_tables(connection, flow.reads | flow.writes)


def tasks_writing(connection: sa.Connection, table: Table) -> list[Job]:
    """Return the Airflow tasks that write the table: where its gate belongs."""
    writers = sa.select(flow_tables.c.job_id).where(flow_tables.c.table_id == table.id, flow_tables.c.is_written)
    return sorted(
        map(job_from_row, connection.execute(sa.select(jobs).where(jobs.c.id.in_(writers), jobs.c.dag_id != "")))
    )


def tables_written_by(connection: sa.Connection, job: Job) -> set[Table]:
    return _tables_of(connection, job, flow_tables.c.is_written)


def tables_read_by(connection: sa.Connection, job: Job) -> set[Table]:
    return _tables_of(connection, job, flow_tables.c.is_read)


def sources_of(connection: sa.Connection, table: Table) -> list[Table]:
    """Return the tables that feed this one directly, itself included if it does."""
    feeding = sa.select(edges.c.source_id).where(edges.c.target_id == table.id)
    return sorted(map(table_from_row, connection.execute(sa.select(tables).where(tables.c.id.in_(feeding)))))


def load_problems(connection: sa.Connection) -> dict[Job, list[str]]:
    """Return what was not understood in each job's latest SQL."""
    found: dict[Job, dict[str, None]] = defaultdict(dict)
    query = sa.select(jobs, flows.c.problems).join(flows, flows.c.job_id == jobs.c.id).where(flows.c.problems != "[]")
    for row in connection.execute(query):
        found[job_from_row(row)] |= dict.fromkeys(json.loads(row.problems))
    return {job: list(problems) for job, problems in sorted(found.items())}


def to_json(value: Any) -> str:
    """One spelling for equal values, with a table as its three parts."""
    return json.dumps(value, separators=(",", ":"), sort_keys=True, default=lambda table: list(vars(table).values()))


def _exists(index: int, reporting: int, instances: int | None) -> bool:
    """Whether a task still has the instance `index`, given that the instance `reporting` has just run."""
    return reporting >= 0 and index >= 0 and (instances is None or index < instances)


def _tables_of(connection: sa.Connection, job: Job, use: sa.ColumnElement[bool]) -> set[Table]:
    its_flows = sa.select(flows.c.flow_id).where(flows.c.job_id == job.id)
    used = sa.select(flow_tables.c.table_id).where(flow_tables.c.flow_id.in_(its_flows), use)
    return set(map(table_from_row, connection.execute(sa.select(tables).where(tables.c.id.in_(used)))))


def _edge_rows(flow: Flow) -> list[dict[str, Any]]:
    return [
        {
            "source_id": edge.source.id,
            "target_id": edge.target.id,
            "complete": edge.complete,
            "column_edges": to_json(_edge_columns(edge)),
        }
        for edge in sorted(flow.edges, key=lambda edge: (edge.source, edge.target))
    ]


def _edge_columns(edge: Edge) -> EdgeColumns:
    pairs = sorted((source, target) for source, targets in edge.direct.items() for target in targets)
    return EdgeColumns([source for source, _ in pairs], [target for _, target in pairs], edge.indirect)


def _table_rows(flow: Flow) -> list[dict[str, Any]]:
    evidence = defaultdict(list)
    for entry in flow.evidence:
        evidence[entry.table].append({name: value for name, value in vars(entry).items() if name != "table"})
    return [
        {
            "table_id": table.id,
            "is_read": table in flow.reads,
            "is_written": table in flow.writes,
            "evidence": to_json(evidence[table]),
        }
        for table in sorted(flow.reads | flow.writes)
    ]


def evidence_from_json(table: Table, values: dict[str, Any]) -> Evidence:
    def column(pair: Any) -> TableColumn:
        return Table(*pair[0]), pair[1]

    for name in ("filters", "selected", "used"):
        values[name] = tuple(map(column, values[name]))
    values["join_keys"] = tuple((column(left), column(right)) for left, right in values["join_keys"])
    return Evidence(table, **values)
