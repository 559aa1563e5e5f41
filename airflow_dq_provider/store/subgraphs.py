"""The part of lineage that a question can reach, so that its cost follows the answer and not the whole warehouse."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.lineage import Job, StoredEdge, StoredGraph
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.flows import edge_columns, load_graph
from airflow_dq_provider.store.lineage_tables import edges, flow_tables, jobs
from airflow_dq_provider.store.neighbours import Direction
from airflow_dq_provider.store.result_tables import tables

# Well within every database's limit on parameters.
_KEYS_AT_ONCE = 5000
# With more tables than this in reach, reading everything in order is quicker than finding each by its key.
_WORTH_LOOKING_UP = 1000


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
    near, far = (edges.c.source_id, edges.c.target_id) if is_down else (edges.c.target_id, edges.c.source_id)
    query = sa.select(*edge_columns(with_columns))
    frontier = {table.id for table in starts}
    found = list(map(StoredEdge._make, _rows(connection, query, far, frontier)))
    reached = set(frontier)
    steps = 0
    while frontier and (depth is None or steps < depth):
        layer = list(map(StoredEdge._make, _rows(connection, query, near, frontier)))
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
    return StoredGraph(
        {key: Table(*name) for key, *name in _rows(connection, sa.select(tables), tables.c.id, table_ids)},
        {key: Job(*values) for key, *values in _rows(connection, sa.select(jobs), jobs.c.id, job_ids)},
        found,
        reads,
        (),
    )


def _rows(connection: sa.Connection, query: Any, column: sa.Column[Any], keys: Iterable[str]) -> Iterator[Any]:
    query = query.where(column.in_(sa.bindparam("keys", expanding=True)))
    for batch in batches(sorted(keys), _KEYS_AT_ONCE):
        yield from connection.execute(query, {"keys": batch}).all()
