"""`dq lineage`: the questions, the exports, and tidying up."""

import csv
import json
from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from airflow_dq_provider.cli.context import find_table, stored
from airflow_dq_provider.cli.output import print_json, print_table
from airflow_dq_provider.lineage.answers import Node
from airflow_dq_provider.lineage.drawing import mermaid_lines, tree_lines
from airflow_dq_provider.lineage.exports import neo4j_files, openlineage_events
from airflow_dq_provider.lineage.graph import LineageGraph
from airflow_dq_provider.model.errors import UsageError, nearest_spelling
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.model.spreadsheets import as_cell
from airflow_dq_provider.store.catalog import load_cached_table
from airflow_dq_provider.store.flows import load_problems
from airflow_dq_provider.store.jobs import forget_jobs, load_jobs
from airflow_dq_provider.store.subgraphs import load_graph, load_subgraph
from airflow_dq_provider.store.tables import find_tables


def trace(arguments: Namespace) -> None:
    with stored() as connection:
        start = find_node(connection, arguments.name, arguments.conn_id)
        options = {"depth": arguments.depth, "with_columns": bool(start.column)}
        graph = LineageGraph(load_subgraph(connection, [start.table], arguments.direction, **options))
        require_column(connection, graph, start)
    found = graph.trace(start, arguments.direction, arguments.depth)
    if arguments.json or arguments.format == "json":
        print_json(found.to_dict())
    elif arguments.format == "mermaid":
        print("\n".join(mermaid_lines(found)))
    elif found.links:
        print("\n".join(map(printable, tree_lines(found))))
    else:
        print(printable(f"Lineage knows nothing {arguments.direction} of {start}."))


def export(arguments: Namespace) -> None:
    if arguments.format == "neo4j" and not arguments.output:
        raise UsageError("--format neo4j writes two files: name their folder with --output")
    with stored() as connection:
        graph = load_graph(connection)
    try:
        if arguments.format == "neo4j":
            arguments.output.mkdir(parents=True, exist_ok=True)
            for name, rows in neo4j_files(graph).items():
                with Path(arguments.output, name).open("w", encoding="utf-8", newline="") as file:
                    csv.writer(file).writerows([as_cell(printable(cell)) for cell in row] for row in rows)
            return
        events = openlineage_events(graph, namespace=arguments.namespace, at=datetime.now(UTC))
        text = "".join(json.dumps(event) + "\n" for event in events)
        if arguments.output:
            arguments.output.write_text(text)
            return
    except OSError as error:
        raise UsageError(f"{arguments.output} cannot be written: {error.strerror}") from None
    print(text, end="")


def problems(arguments: Namespace) -> None:
    with stored() as connection:
        rows = [(str(job), problem) for job, found in load_problems(connection).items() for problem in found]
    if arguments.json:
        print_json({"problems": [{"job": job, "problem": problem} for job, problem in rows]})
    elif rows:
        print_table(["Task or file", "Not understood"], rows)
    else:
        print("No recorded SQL has a problem.")


def forget(arguments: Namespace) -> None:
    with stored(write=True) as connection:
        known = load_jobs(connection).values()
        gone = sorted(job for job in known if arguments.name and arguments.name in {str(job), job.dag_id})
        if not gone:
            hint = nearest_spelling(arguments.name, {name for job in known for name in (str(job), job.dag_id)})
            raise UsageError(f"lineage knows no DAG, task or file '{arguments.name}'{hint}")
        forget_jobs(connection, gone)
    print("\n".join(printable(f"Forgot {job}") for job in gone))


def find_node(connection: sa.Connection, name: str, conn_id: str | None) -> Node:
    """Read `name` as a table if the store has one by that name, and else as TABLE.COLUMN."""
    table, _, column = name.rpartition(".")
    if table and not find_tables(connection, name) and find_tables(connection, table):
        return Node(find_table(connection, table, conn_id), column.strip('`"').lower())
    return Node(find_table(connection, name, conn_id))


def require_column(connection: sa.Connection, graph: LineageGraph, node: Node) -> None:
    """A misspelt column must not be told that it affects nothing."""
    if not node.column:
        return
    cached = load_cached_table(connection, node.table)
    known = graph.columns_of(node.table).union(cached.columns if cached else ())
    if node.column not in known:
        hint = nearest_spelling(node.column, known) or ": ask about the whole table"
        raise UsageError(f"lineage knows no column '{node.column}' of {node.table}{hint}")
