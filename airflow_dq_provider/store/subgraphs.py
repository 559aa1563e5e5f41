"""Loading the graph: all of it, or the part that a question can reach, so that the cost follows the answer."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.lineage import Direction, Job, StoredEdge, StoredGraph
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.jobs import job_from_row, load_jobs
from airflow_dq_provider.store.lineage_tables import edges, flow_tables, jobs
from airflow_dq_provider.store.result_tables import tables
from airflow_dq_provider.store.tables import NAME_COLUMNS

# Well within every database's limit on parameters.
_KEYS_AT_ONCE = 5000
# With more tables than this in reach, reading everything in order is quicker than finding each by its key.
_WORTH_LOOKING_UP = 1000
_TABLES = sa.select(tables.c.id, *NAME_COLUMNS)


def load_graph(connection: sa.Connection, *, with_columns: bool = True) -> StoredGraph:
    """Return all lineage. Without columns it loads much less."""
    # Tables and jobs come last, so that they include those of a flow that is saved meanwhile.
    found = list(map(StoredEdge._make, connection.execute(_select_edges(with_columns)).all()))
    uses = connection.execute(sa.select(*flow_tables.c["job_id", "table_id", "is_read", "is_written"])).all()
    reads = [(job, table) for job, table, is_read, _ in uses if is_read]
    writes = [(job, table) for job, table, _, is_written in uses if is_written]
    return StoredGraph(_by_id(connection.execute(_TABLES).all()), load_jobs(connection), found, reads, writes)


def load_subgraph(
    connection: sa.Connection,
    starts: Collection[Table],
    direction: Direction,
    *,
    depth: int | None = None,
    with_columns: bool = True,
) -> StoredGraph:
    """Return all within `depth` steps of the starts, and their edges the other way, which name their other columns.

    It has the readers of what lies downstream. It may lack writers, and may hold more than was asked for.
    """
    is_down = direction == "downstream"
    frontier = {table.id for table in starts}
    found = edges_from(connection, frontier, "upstream" if is_down else "downstream", with_columns=with_columns)
    reached = set(frontier)
    steps = 0
    while frontier and (depth is None or steps < depth):
        layer = edges_from(connection, frontier, direction, with_columns=with_columns)
        found += layer
        frontier = {edge.target_id if is_down else edge.source_id for edge in layer} - reached
        reached |= frontier
        if depth is None and len(reached) > _WORTH_LOOKING_UP:
            return load_graph(connection, with_columns=with_columns)
        steps += 1

    reading = sa.select(flow_tables.c.job_id, flow_tables.c.table_id).where(flow_tables.c.is_read)
    reads = [(job, key) for job, key in _rows(connection, reading, flow_tables.c.table_id, reached if is_down else ())]
    table_ids = reached.union(key for edge in found for key in edge[:2])
    job_ids = {edge.job_id for edge in found}.union(job for job, _ in reads)
    named = _by_id(_rows(connection, _TABLES, tables.c.id, table_ids))
    return StoredGraph(named, jobs_by_id(connection, job_ids), found, reads, ())


def edges_from(
    connection: sa.Connection, table_ids: Iterable[str], direction: Direction, *, with_columns: bool = True
) -> list[StoredEdge]:
    near = edges.c.source_id if direction == "downstream" else edges.c.target_id
    return list(map(StoredEdge._make, _rows(connection, _select_edges(with_columns), near, table_ids)))


def jobs_by_id(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Job]:
    return {row.id: job_from_row(row) for row in _rows(connection, sa.select(jobs), jobs.c.id, ids)}


def _select_edges(with_columns: bool) -> Any:
    """Without its columns, an edge is marked as not complete."""
    detail = (edges.c.complete, edges.c.column_edges) if with_columns else (sa.false(), sa.literal("[[],[],{}]"))
    return sa.select(edges.c.source_id, edges.c.target_id, edges.c.job_id, *detail)


def _by_id(rows: Iterable[Any]) -> dict[str, Table]:
    return {key: Table(warehouse, database, name) for key, warehouse, database, name in rows}


def _rows(connection: sa.Connection, query: Any, column: sa.Column[Any], keys: Iterable[str]) -> Iterator[Any]:
    query = query.where(column.in_(sa.bindparam("keys", expanding=True)))
    for batch in batches(sorted(keys), _KEYS_AT_ONCE):
        yield from connection.execute(query, {"keys": batch}).all()
