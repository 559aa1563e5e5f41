"""What each job does now: its edges, the tables it reads and writes, and its evidence for the health score."""

import json
from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.lineage import Evidence, Flow, Job, StoredEdge, StoredGraph, TableColumn
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.store.database import upsert
from airflow_dq_provider.store.jobs import job_from_row, load_jobs
from airflow_dq_provider.store.lineage_tables import edges, flow_tables, flows, jobs
from airflow_dq_provider.store.result_tables import tables
from airflow_dq_provider.store.tables import NAME_COLUMNS, remember_tables, table_from_row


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


def load_edges(connection: sa.Connection, *, with_columns: bool = True) -> list[StoredEdge]:
    return list(map(StoredEdge._make, connection.execute(sa.select(*edge_columns(with_columns))).all()))


def edge_columns(with_columns: bool) -> tuple[sa.ColumnElement[Any], ...]:
    """What to select for a StoredEdge. Without its columns, an edge is marked as not complete."""
    detail = (edges.c.complete, edges.c.column_edges) if with_columns else (sa.false(), sa.literal("[{},{}]"))
    return edges.c.source_id, edges.c.target_id, edges.c.job_id, *detail


def load_tables(connection: sa.Connection) -> dict[str, Table]:
    """Return every known table by its id."""
    return {key: Table(*name) for key, *name in connection.execute(sa.select(tables.c.id, *NAME_COLUMNS)).all()}


def load_graph(connection: sa.Connection, *, with_columns: bool = True) -> StoredGraph:
    """Return what `lineage.graph.LineageGraph` is built from. Without columns it loads much less."""
    # Tables and jobs come last, so that they include those of a flow that is saved meanwhile.
    found = load_edges(connection, with_columns=with_columns)
    uses = connection.execute(sa.select(*flow_tables.c["job_id", "table_id", "is_read", "is_written"])).all()
    reads = [(job, table) for job, table, is_read, _ in uses if is_read]
    writes = [(job, table) for job, table, _, is_written in uses if is_written]
    return StoredGraph(load_tables(connection), load_jobs(connection), found, reads, writes)


def writers_of(connection: sa.Connection, table: Table) -> list[Job]:
    """Return the jobs whose latest successful run wrote the table. Imported files have no `dag_id`."""
    return _users(connection, flow_tables.c.is_written, flow_tables.c.table_id == table.id).get(table, [])


def tasks_writing(connection: sa.Connection, table: Table) -> list[Job]:
    """Return the Airflow tasks that write the table: where its gate belongs."""
    return [job for job in writers_of(connection, table) if job.dag_id]


def readers_of(connection: sa.Connection, table: Table) -> list[Job]:
    return _users(connection, flow_tables.c.is_read, flow_tables.c.table_id == table.id).get(table, [])


def written_tables(connection: sa.Connection) -> dict[Table, list[Job]]:
    """Return every table that lineage has seen written, with its writers."""
    return _users(connection, flow_tables.c.is_written)


def tables_written_by(connection: sa.Connection, job: Job) -> set[Table]:
    return set(_users(connection, flow_tables.c.is_written, _in_flows_of(job)))


def tables_read_by(connection: sa.Connection, job: Job) -> set[Table]:
    return set(_users(connection, flow_tables.c.is_read, _in_flows_of(job)))


def sources_of(connection: sa.Connection, table: Table) -> list[Table]:
    """Return the tables that feed this one directly, itself included if it does."""
    feeding = sa.select(edges.c.source_id).where(edges.c.target_id == table.id)
    return sorted(map(table_from_row, connection.execute(sa.select(tables).where(tables.c.id.in_(feeding)))))


def load_evidence(connection: sa.Connection, table: Table) -> list[Evidence]:
    """Return an entry for each statement that now fills the table."""
    texts = connection.scalars(sa.select(flow_tables.c.evidence).where(flow_tables.c.table_id == table.id))
    return [evidence_from_json(table, values) for text in sorted(set(texts)) for values in json.loads(text)]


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


def _in_flows_of(job: Job) -> sa.ColumnElement[bool]:
    return flow_tables.c.flow_id.in_(sa.select(flows.c.flow_id).where(flows.c.job_id == job.id))


def _users(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[Table, list[Job]]:
    joined = flow_tables.join(jobs, jobs.c.id == flow_tables.c.job_id).join(
        tables, tables.c.id == flow_tables.c.table_id
    )
    found = defaultdict(set)
    for row in connection.execute(sa.select(jobs, *NAME_COLUMNS).select_from(joined).where(*conditions)):
        found[table_from_row(row)].add(job_from_row(row))
    return {table: sorted(its_jobs) for table, its_jobs in found.items()}


def _edge_rows(flow: Flow) -> list[dict[str, Any]]:
    return [
        {
            "source_id": edge.source.id,
            "target_id": edge.target.id,
            "complete": edge.complete,
            "column_edges": to_json([edge.direct, edge.indirect]),
        }
        for edge in sorted(flow.edges, key=lambda edge: (edge.source, edge.target))
    ]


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
