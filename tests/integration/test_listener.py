import json
import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from airflow.providers.apache.hive.operators.hive import HiveOperator
from airflow.providers.apache.spark.operators.spark_sql import SparkSqlOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Asset, task_group
from airflow.sdk.exceptions import AirflowFailException

from airflow_dq_provider.integration.listener import hooks as listener
from airflow_dq_provider.lineage.graph import LineageGraph
from airflow_dq_provider.model.lineage import Job
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.operators import RowCountOperator, quality_asset
from airflow_dq_provider.sensors import QualityGateSensor
from airflow_dq_provider.store.flows import sources_of, tasks_writing
from airflow_dq_provider.store.runs import load_runs
from airflow_dq_provider.store.subgraphs import load_graph
from tests.gates import ORDERS, new_dag, run_task, state_of, warehouse  # noqa: F401
from tests.integration.listening import Listened, ask
from tests.lineage.stored import readers_of

pytestmark = pytest.mark.usefixtures("warehouse")

COPY, LOAD = Table("warehouse", "main", "copy"), Job("pipeline", "load")


def sql_task(sql, task_id="load", **options):
    return SQLExecuteQueryOperator(task_id=task_id, conn_id="warehouse", sql=sql, **options)


def python_task(function=lambda: None, task_id="load", **options):
    return PythonOperator(task_id=task_id, python_callable=function, **options)


def columns_reached(table, column):
    return [
        (reached.table.name, reached.columns)
        for reached in LineageGraph(ask(load_graph)).impact(table, [column]).tables
    ]


def test_changed_sql_replaces_the_edges_and_a_failure_adds_none():
    Listened(sql_task("INSERT INTO copy SELECT * FROM orders", dag=DAG("pipeline"))).execute().succeed()
    Listened(sql_task("INSERT INTO copy SELECT * FROM missing", dag=DAG("pipeline")), run_id="second").fail()
    assert ask(sources_of, COPY) == [ORDERS]
    assert [run.outcome for run in ask(load_runs, [LOAD])] == ["success", "failed"]

    Listened(sql_task("INSERT INTO copy (id) VALUES (1)", dag=DAG("pipeline")), run_id="third").execute().succeed()
    assert (ask(sources_of, COPY), ask(tasks_writing, COPY)) == ([], [LOAD])


def test_a_python_task_is_recorded_once_it_is_known_for_its_sql(store_url):
    Listened(python_task(dag=DAG("pipeline"))).execute().succeed()
    assert not Path(store_url.removeprefix("sqlite:///")).exists()
    Listened(python_task(dag=DAG("pipeline"))).fail()
    assert ask(load_runs, [LOAD]) == []

    inserting = python_task(
        lambda: SqliteHook("warehouse").insert_rows("copy", [[1], [2]], ["id"]), dag=DAG("pipeline")
    )
    Listened(inserting).execute().succeed()
    Listened(inserting, run_id="second").fail()
    found = [(run.outcome, [written.rows for written in run.written]) for run in ask(load_runs, [LOAD])]
    assert found == [("success", [2]), ("failed", [])]


def test_what_an_earlier_task_of_the_process_ran_is_not_credited():
    running = Listened(
        python_task(lambda: SqliteHook("warehouse").get_first("SELECT 1 FROM copy"), dag=DAG("pipeline"))
    )
    SqliteHook("warehouse").get_first("SELECT 1 FROM orders")
    running.listener.on_task_instance_running(None, running.instance)
    running.execute().succeed()
    assert (ask(readers_of, ORDERS), ask(readers_of, COPY)) == ([], [LOAD])


def test_cached_columns_are_fetched_again_when_the_sql_does_not_fit_them(warehouse):  # noqa: F811
    Listened(sql_task("INSERT INTO copy SELECT * FROM orders", dag=DAG("pipeline"))).execute().succeed()
    warehouse("ALTER TABLE copy ADD COLUMN doubled")
    Listened(sql_task("INSERT INTO copy SELECT *, amount * 2 FROM orders", dag=DAG("pipeline"))).execute().succeed()
    assert columns_reached(ORDERS, "amount") == [("copy", ["amount", "doubled"])]


def test_an_engine_that_checks_do_not_support_still_has_lineage(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_ERP", json.dumps({"conn_type": "mssql", "schema": "shop"}))
    sql = "SELECT TOP 5 [a b] AS c INTO shop.dbo.top5 FROM sales"
    Listened(SQLExecuteQueryOperator(task_id="load", conn_id="erp", sql=sql, dag=DAG("pipeline"))).succeed()
    assert columns_reached(Table("erp", "dbo", "sales"), "a b") == [("top5", ["c"])]


def test_spark_needs_no_connection():
    sql = "CREATE TABLE ads.top USING parquet AS SELECT id AS top_id FROM dwd.orders"
    Listened(SparkSqlOperator(task_id="load", sql=sql, dag=DAG("pipeline"))).succeed()
    assert columns_reached(Table("hiveserver2_default", "dwd", "orders"), "id") == [("top", ["top_id"])]


def test_inlets_and_outlets_give_table_edges():
    inlets = [
        Asset("postgres://db.example/shop/public/sales"),
        quality_asset("warehouse", "Orders"),
        Asset("s3://a/b/c"),
    ]
    outlets = [Asset("copy", extra={"conn_id": "warehouse", "table": "copy"})]
    Listened(python_task(inlets=inlets, outlets=outlets, dag=DAG("pipeline"))).succeed()
    assert ask(sources_of, COPY) == [Table("postgresql://db.example:5432/shop", "public", "sales"), ORDERS]


def test_a_locked_store_is_given_up_on(store_url, monkeypatch, caplog):
    ask(load_graph)
    monkeypatch.setenv("AIRFLOW__CORE__TASK_SUCCESS_OVERTIME", "0.2")
    before = set(threading.enumerate())
    with closing(sqlite3.connect(store_url.removeprefix("sqlite:///"))) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        Listened(sql_task("SELECT id FROM orders", dag=DAG("pipeline"))).succeed()
        assert "Lineage was not recorded within 0.1 s" in caplog.text
    for thread in set(threading.enumerate()) - before:
        thread.join(60)


def test_a_state_set_from_outside_the_task_is_passed_over(caplog):
    listener.LineageListener().on_task_instance_failed(None, object(), "killed")
    assert "Lineage" not in caplog.text


def test_the_setting_registers_no_listener():
    code = "from airflow.sdk.listener import get_listener_manager as get; exit(get().has_listeners)"
    environment = os.environ | {"AIRFLOW__DATA_QUALITY__LINEAGE_LISTENER": "False"}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0


def test_a_producer_marks_the_gates_that_it_reaches_first_or_is_known_to_feed():
    with new_dag():
        load, tidy = sql_task("UPDATE orders SET amount = 1"), python_task(task_id="tidy")
        far, other = RowCountOperator(task_id="far"), RowCountOperator(task_id="other", table="copy")
        load >> tidy >> EmptyOperator(task_id="join") >> far >> other
    Listened(load).execute().succeed()
    run_task(far)
    run_task(other)

    Listened(load, try_number=2)
    assert (state_of().standing(), state_of(table=COPY).standing()) == ("pending", "clear")
    Listened(tidy, try_number=2)
    assert state_of(table=COPY).standing() == "pending"


@pytest.mark.parametrize(
    ("waits_for", "standing"),
    [
        ({"table": "orders"}, "clear"),
        ({"table": "MAIN.orders"}, "clear"),
        ({"inputs_of": "report"}, "clear"),
        ({"table": "copy"}, "pending"),
    ],
)
def test_a_consumers_first_task_does_not_hold_the_table_that_its_sensor_waits_for(waits_for, standing):
    run_task(RowCountOperator(task_id="gate", dag=new_dag()))
    with new_dag("consumer"):
        first = python_task()
        first >> QualityGateSensor(task_id="wait", **waits_for) >> RowCountOperator(task_id="own_check")
    Listened(first)
    assert state_of().standing() == standing


def test_a_partition_from_an_xcom_is_not_guessed_before_there_is_one():
    with new_dag():
        load = python_task()
        load >> RowCountOperator(task_id="gate", partition="dt={{ ti.xcom_pull('load') }}")
    running = Listened(load)
    running.context["ti"].xcom_pull = lambda _: None
    running.listener.on_task_instance_running(None, running.instance)
    assert state_of("dt=None").gates == ()


def test_in_a_mapped_group_a_producer_marks_only_its_own_gate():
    with new_dag() as dag:

        @task_group
        def each(partition):
            python_task() >> RowCountOperator(task_id="gate", partition=partition)

        each.expand(partition=["dt=20260101", "dt=20260102"])
    Listened(dag.get_task("each.load"), map_index=1)
    assert (state_of("dt=20260101").standing(), state_of("dt=20260102").standing()) == ("unchecked", "pending")


def test_a_gate_waits_for_its_producers_lineage(monkeypatch):
    monkeypatch.setenv(
        "AIRFLOW_CONN_HIVE", json.dumps({"conn_type": "hive_cli", "extra": {"dq_warehouse": "warehouse"}})
    )
    with new_dag():
        hql = "INSERT OVERWRITE TABLE orders PARTITION (dt='20260103') SELECT 1"
        load = HiveOperator(task_id="load", hive_cli_conn_id="hive", schema="main", hql=hql)
        gate = load >> RowCountOperator(task_id="gate")
    # The listener ends only once the gate has found it running, and pauses.
    late_listener = Listened(load)
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: late_listener.succeed())
    monkeypatch.setattr("airflow_dq_provider.integration.gates.lineage.time", clock)
    with pytest.raises(AirflowFailException, match=r"load wrote dt=20260103 of main\.orders, not dt=20260102"):
        run_task(gate)
    assert run_task(gate, run_id="another")["blocked"] is False
