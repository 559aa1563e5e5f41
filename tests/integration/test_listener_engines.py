"""The listener with real warehouses' catalogs."""

import pytest
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG

from airflow_dq_provider.lineage.graph import LineageGraph
from airflow_dq_provider.model.lineage import Job, PartitionRange
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.flows import load_problems
from airflow_dq_provider.store.runs import load_runs
from airflow_dq_provider.store.subgraphs import load_graph
from tests.engines import make_engine
from tests.integration.listening import Listened, ask
from tests.lineage.stored import readers_of, reads_of

pytestmark = pytest.mark.engine


def listened(sql, **options):
    return Listened(SQLExecuteQueryOperator(task_id="load", conn_id="real", sql=sql, dag=DAG("pipeline"), **options))


def test_postgres_resolves_a_star_and_counts_rows(request, monkeypatch):
    engine = make_engine("postgres", request)
    monkeypatch.setenv("AIRFLOW_CONN_REAL", engine.url)
    source, target = (
        engine.table({"a": "int", "b": "text"}, [(1, "x"), (2, "y")]),
        engine.table({"p": "int", "q": "text"}, []),
    )
    listened(
        f"INSERT INTO {target} SELECT * FROM {source} WHERE a > %(least)s", parameters={"least": 1}
    ).execute().succeed()

    [reached] = LineageGraph(ask(load_graph)).impact(Table("real", *source.split(".")), ["b"]).tables
    assert (str(reached.table), reached.columns, ask(load_problems)) == (target, ["q"], {})
    assert [written.rows for run in ask(load_runs, [Job("pipeline", "load")]) for written in run.written] == [1]

    listened("SELECT a FROM bare", database=engine.url.rpartition("/")[2]).succeed()
    assert ask(readers_of, Table("real", "public", "bare")) == [Job("pipeline", "load")]


def test_hive_tells_which_literals_are_partition_values(request, monkeypatch):
    engine = make_engine("hive", request)
    monkeypatch.setenv("AIRFLOW_CONN_REAL", engine.url.replace("hive://", "hiveserver2://"))
    table = engine.table({"name": "text", "dt": "text"}, [], partition_by=("dt",))
    listened(f"SELECT name FROM {table} WHERE dt BETWEEN '20260101' AND '20260131' AND name = 'x'").succeed()
    [read] = ask(reads_of, Table("real", *table.split(".")))
    assert read.ranges == (PartitionRange("dt", "20260101", "20260131"),)
