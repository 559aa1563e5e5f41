"""What lineage adds to an alert: who is affected, and whether the trouble began upstream."""

import sqlalchemy as sa

from airflow_dq_provider.alerts.alert import AlertContext
from airflow_dq_provider.lineage.answers import Node
from airflow_dq_provider.lineage.drawing import label
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.standings import load_standings
from airflow_dq_provider.store.subgraphs import load_subgraph


def find_impact(connection: sa.Connection, table: Table) -> AlertContext:
    """An upstream table is red if a partition of it is blocked, or if its latest result is red."""
    # Most gates send no alert, and need no networkx.
    from airflow_dq_provider.lineage.graph import LineageGraph

    impact = LineageGraph(load_subgraph(connection, [table], "downstream", with_columns=False)).impact(table)
    upstream = LineageGraph(load_subgraph(connection, [table], "upstream", with_columns=False)).upstream(table).tables
    standings = load_standings(connection, upstream, None)
    red = [other for other in upstream if standings[other].status in {"blocked", "red"}]
    return AlertContext(
        downstream_tables=tuple(label(Node(reached.table), table.warehouse) for reached in impact.tables),
        downstream_dags=tuple(impact.dags),
        owners=tuple(impact.owners),
        red_upstream_tables=tuple(label(Node(other), table.warehouse) for other in red),
    )
