"""All lineage in other tools' formats: OpenLineage events, and CSV for Neo4j."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from airflow_dq_provider.model.lineage import StoredEdge, StoredGraph, TableColumn
from airflow_dq_provider.model.table import Table

_PRODUCER = "urn:airflow-dq-provider"
_EVENT_SCHEMA = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/JobEvent"
_FACETS = "https://openlineage.io/spec/facets"
_COLUMNS_SCHEMA = f"{_FACETS}/1-2-0/ColumnLineageDatasetFacet.json#/$defs/ColumnLineageDatasetFacet"
_OWNERS_SCHEMA = f"{_FACETS}/1-0-1/OwnershipJobFacet.json#/$defs/OwnershipJobFacet"
_SUBTYPES = {"filter": "FILTER", "join": "JOIN", "group": "GROUP_BY"}

Rows = list[Sequence[str]]


def openlineage_events(graph: StoredGraph, *, namespace: str, at: datetime) -> Iterator[dict[str, Any]]:
    """Yield a job event for each job. `namespace` is the jobs'; a table's is its warehouse."""
    reads, writes = _by_job(graph.reads, graph.tables), _by_job(graph.writes, graph.tables)
    edges = defaultdict(list)
    for edge in graph.edges:
        edges[edge.job_id, graph.tables[edge.target_id]].append(edge)
    for key, job in sorted(graph.jobs.items(), key=lambda item: item[1]):
        if key not in reads and key not in writes:
            continue
        owners = _facet(_OWNERS_SCHEMA, owners=[{"name": name} for name in job.owners])
        yield {
            "eventTime": at.isoformat(),
            "producer": _PRODUCER,
            "schemaURL": _EVENT_SCHEMA,
            "job": {"namespace": namespace, "name": str(job), "facets": {"ownership": owners}},
            "inputs": [_dataset(table) for table in reads.get(key, ())],
            "outputs": [
                _dataset(table) | {"facets": {"columnLineage": _column_facet(edges[key, table], graph.tables)}}
                for table in writes.get(key, ())
            ],
        }


def neo4j_files(graph: StoredGraph) -> dict[str, Rows]:
    """Return each file's rows, the first of them the header that `neo4j-admin database import` reads."""
    relationships = {(job, table, "READS", "", "") for job, table in graph.reads if job in graph.jobs}
    relationships |= {(job, table, "WRITES", "", "") for job, table in graph.writes if job in graph.jobs}
    columns = set()
    for edge in graph.edges:
        source, target, linked = edge.source_id, edge.target_id, edge.columns()
        job = str(graph.jobs.get(edge.job_id, ""))
        relationships.add((source, target, "FEEDS", job, ""))
        for name, derived in linked.pairs:
            columns |= {(source, name), (target, derived)}
            relationships.add((f"{source}.{name}", f"{target}.{derived}", "COMPUTES", job, ""))
        for name, clauses in linked.indirect.items():
            columns.add((source, name))
            relationships |= {(f"{source}.{name}", target, "DECIDES_ROWS", job, clause) for clause in clauses}
    relationships |= {(table, f"{table}.{name}", "HAS_COLUMN", "", "") for table, name in columns}
    nodes = [(key, "Table", str(table), table.warehouse, "") for key, table in graph.tables.items()]
    nodes += [(key, "Job", str(job), "", job.owner) for key, job in graph.jobs.items()]
    nodes += [(f"{key}.{name}", "Column", f"{graph.tables[key]}.{name}", "", "") for key, name in columns]
    return {
        "nodes.csv": [("id:ID", ":LABEL", "name", "warehouse", "owner"), *sorted(nodes)],
        "relationships.csv": [(":START_ID", ":END_ID", ":TYPE", "job", "clause"), *sorted(relationships)],
    }


def _by_job(pairs: Iterable[tuple[str, str]], tables: Mapping[str, Table]) -> dict[str, list[Table]]:
    found = defaultdict(set)
    for job, table in pairs:
        found[job].add(tables[table])
    return {job: sorted(its_tables) for job, its_tables in found.items()}


def _dataset(table: Table) -> dict[str, Any]:
    return {"namespace": table.warehouse, "name": str(table)}


def _facet(schema: str, **values: Any) -> dict[str, Any]:
    return {"_producer": _PRODUCER, "_schemaURL": schema, **values}


def _column_facet(edges: Iterable[StoredEdge], tables: Mapping[str, Table]) -> dict[str, Any]:
    computed: dict[str, set[TableColumn]] = defaultdict(set)
    deciding: dict[TableColumn, set[str]] = defaultdict(set)
    for edge in edges:
        linked = edge.columns()
        for name, target in linked.pairs:
            computed[target].add((tables[edge.source_id], name))
        for name, clauses in linked.indirect.items():
            deciding[tables[edge.source_id], name].update(clauses)

    def field(column: TableColumn, transformations: list[dict[str, str]]) -> dict[str, Any]:
        return _dataset(column[0]) | {"field": column[1], "transformations": transformations}

    return _facet(
        _COLUMNS_SCHEMA,
        fields={
            target: {"inputFields": [field(source, [{"type": "DIRECT"}]) for source in sorted(sources)]}
            for target, sources in sorted(computed.items())
        },
        dataset=[
            field(source, [{"type": "INDIRECT", "subtype": _SUBTYPES[clause]} for clause in sorted(clauses)])
            for source, clauses in sorted(deciding.items())
        ],
    )
