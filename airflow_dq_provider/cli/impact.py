"""`dq impact`."""

import json
from argparse import Namespace

from airflow_dq_provider.cli.context import stored
from airflow_dq_provider.cli.lineage import find_node, require_column
from airflow_dq_provider.lineage.answers import Impact, Node
from airflow_dq_provider.lineage.drawing import label
from airflow_dq_provider.lineage.graph import LineageGraph
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.garbage import collector_paused
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.store.flows import tables_written_by
from airflow_dq_provider.store.jobs import load_jobs
from airflow_dq_provider.store.subgraphs import load_subgraph
from airflow_dq_provider.store.tables import find_tables

_MOST_NAMED = 20


# A large graph is a million small objects and no garbage.
@collector_paused()
def impact(arguments: Namespace) -> None:
    subject, home, found = _find_impact(arguments)
    if arguments.json:
        # Without indentation, since that takes several times as long.
        print(json.dumps({"of": subject} | found.to_dict(), ensure_ascii=False))
    else:
        print("\n".join(impact_lines(subject, home, found)))


def impact_lines(subject: str, home: str, found: Impact) -> list[str]:
    """`home` is the warehouse that goes without saying."""
    if not (found.tables or found.jobs):
        return [printable(f"Lineage knows nothing that {subject} reaches.")]
    names = [label(Node(reached.table), home) for reached in found.tables]
    width = max(map(len, ["Table", *names]))
    lines = [f"A failure of {subject} reaches:", "", f"Depth  {'Table':{width}}  Rows  Columns"]
    for name, (_, depth, columns, rows) in zip(names, found.tables, strict=True):
        lines.append(f"{depth:<5}  {name:{width}}  {'yes' if rows else 'no':4}  {', '.join(columns)}".rstrip())
    lines = [*lines, ""] if names else lines[:2]
    lists = {"Tasks": list(map(str, found.jobs)), "DAGs": found.dags, "Owners": found.owners}
    lines += [f"{title} ({len(values)}): {', '.join(values)}" for title, values in lists.items() if values]
    return [line if line.isprintable() else printable(line) for line in lines]


def _find_impact(arguments: Namespace) -> tuple[str, str, Impact]:
    name = arguments.name
    with stored() as connection:
        # Both a DAG's id and a task's may hold dots.
        dag_ids = [name[:position] for position, sign in enumerate(name) if sign == "."]
        in_dags = [job for dag_id in dag_ids for job in load_jobs(connection, dag_id).values()]
        if (job := next((job for job in in_dags if str(job) == name), None)) and not arguments.conn_id:
            written = tables_written_by(connection, job)
            # A table may go by the same name. The task is meant if it writes that table, and so reaches no less.
            if written.issuperset(find_tables(connection, name)):
                graph = LineageGraph(load_subgraph(connection, written, "downstream"))
                return f"the task {job}", min(written).warehouse if written else "", graph.impact_of_job(job, written)
        try:
            start = find_node(connection, name, arguments.conn_id)
        except UsageError as error:
            if in_dags:
                tasks = ", ".join(sorted(job.task_id for job in in_dags)[:_MOST_NAMED])
                raise UsageError(f"{error}; the recorded tasks of {in_dags[0].dag_id} are {tasks}") from None
            raise
        graph = LineageGraph(load_subgraph(connection, [start.table], "downstream"))
        require_column(connection, graph, start)
    return str(start), start.table.warehouse, graph.impact(start.table, [start.column] if start.column else ())
