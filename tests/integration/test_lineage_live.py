"""The listener, and its joins with gates, under a real scheduler. The DAGs run side by side."""

import json
import os

import pytest

from airflow_dq_provider.model.lineage import Job
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.flows import load_problems
from airflow_dq_provider.store.gate_states import load_state
from airflow_dq_provider.store.runs import load_runs
from tests.alerts.receivers import Webhook
from tests.gates import bytes_of, run_sql
from tests.servers.airflow import Airflow

pytestmark = pytest.mark.live

DAY = "2026-01-03T02:00:00Z"
WAREHOUSE = """
    CREATE TABLE raw (id INTEGER, amount INTEGER, state TEXT);
    INSERT INTO raw VALUES (1, 10, 'paid'), (NULL, 20, 'paid');
    CREATE TABLE clean (order_id INTEGER, cents INTEGER, status TEXT);
    CREATE TABLE totals (total INTEGER);
    CREATE TABLE events (dt TEXT, id INTEGER);
    INSERT INTO events VALUES ('20260102', 1);
    CREATE TABLE visits AS SELECT * FROM events;
"""
DAGS = """
import os
import sys
import time
from datetime import timedelta
from pathlib import Path

from airflow.providers.apache.hive.operators.hive import HiveOperator
from airflow.providers.apache.spark.operators.spark_sql import SparkSqlOperator
from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor
from airflow.sdk import DAG, task
from airflow_dq_provider.operators import NullCheckOperator, RowCountOperator
from airflow_dq_provider.sensors import QualityGateSensor

DAILY = dict(conn_id="warehouse", partition="dt=$[yyyymmdd-1]", retries=0)

with DAG("etl", default_args={"owner": "ingest"}):
    @task(owner="finance")
    def total():
        sql = "INSERT INTO totals SELECT sum(cents) FROM clean WHERE status <> ? AND status <> 'private-literal'"
        SqliteHook("warehouse").run(sql, parameters=["private-parameter"])

    @task
    def broken_store():
        assert "airflow_dq_provider.lineage.parsing.script" in sys.modules, "the scheduler did not preload the parser"
        os.environ["AIRFLOW__DATA_QUALITY__STORE_URL"] = f"sqlite:///{__file__}"
        SqliteHook("warehouse").get_records("SELECT * FROM raw")

    clean = SQLExecuteQueryOperator(
        task_id="clean", conn_id="warehouse", sql="INSERT INTO {{ task.task_id }} SELECT * FROM raw"
    )
    copy = GenericTransfer(
        task_id="copy", source_conn_id="warehouse", destination_conn_id="mart", destination_table="kpi",
        sql="SELECT total FROM totals",
    )
    clean >> total() >> copy
    broken_store()
    SparkSqlOperator(task_id="spark", sql="CREATE TABLE ads.top USING parquet AS SELECT id AS top_id FROM dwd.orders")
    SparkSqlOperator(task_id="unparsable", sql="INSERT INTO ((( 'private-literal'")

with DAG("checks", default_args={"conn_id": "warehouse", "column": "id", "retries": 0}):
    notify = [{"channel": "webhook", "conn_id": "hook"}]
    NullCheckOperator(task_id="raw", table="raw", strength="weak") >> NullCheckOperator(
        task_id="clean", table="clean", column="order_id", notify=notify
    )

with DAG("off_by_one"):
    HiveOperator(
        task_id="load", hive_cli_conn_id="hive", schema="main", hiveconfs={"day": "{{ ds_nodash }}"},
        hql="INSERT OVERWRITE TABLE visits PARTITION (dt='${hiveconf:day}') SELECT id FROM ods.hits",
    ) >> RowCountOperator(task_id="gate", table="visits", **DAILY)

with DAG("producer"):
    @task
    def load():
        while (Path(os.environ["AIRFLOW_HOME"]) / "hold").exists():
            time.sleep(0.1)

    load() >> RowCountOperator(task_id="gate", table="events", **DAILY)

with DAG("consumer"):
    QualityGateSensor(task_id="wait", inputs_of="read", poke_interval=0.5) >> SQLExecuteQueryOperator(
        task_id="read", conn_id="warehouse", sql="SELECT id FROM events"
    )

with DAG("ends_in_trigger"):
    TimeDeltaSensor(task_id="wait", delta=timedelta(1), deferrable=True, end_from_trigger=True)
"""


@pytest.fixture(scope="module")
def receiver():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, receiver):
    home = tmp_path_factory.mktemp("airflow")
    run_sql(home / "warehouse.db", WAREHOUSE)
    run_sql(home / "mart.db", "CREATE TABLE kpi (revenue INTEGER)")
    connections = {
        "WAREHOUSE": {"conn_type": "sqlite", "host": str(home / "warehouse.db")},
        "MART": {"conn_type": "sqlite", "host": str(home / "mart.db")},
        "HIVE": {"conn_type": "hive_cli", "extra": {"dq_warehouse": "warehouse"}},
        "HOOK": receiver.connection,
    }
    airflow = Airflow(home, env={f"AIRFLOW_CONN_{name}": json.dumps(value) for name, value in connections.items()})
    # The operators and hooks are real. The launchers that they start only have to succeed.
    (home / "bin").mkdir()
    for launcher in ("hive", "spark-sql"):
        (home / "bin" / launcher).write_text("#!/bin/sh\n")
        (home / "bin" / launcher).chmod(0o755)
    airflow.env["PATH"] = f"{home / 'bin'}{os.pathsep}{airflow.env['PATH']}"
    airflow.add_dag("dags", DAGS)
    with airflow.live() as cluster:
        cluster.wait_for_dags("etl", "checks", "off_by_one", "producer", "consumer", "ends_in_trigger")
        yield cluster


@pytest.fixture(scope="module")
def runs(cluster):
    return {dag_id: cluster.trigger(dag_id, logical_date=DAY) for dag_id in ("etl", "off_by_one", "producer")}


@pytest.fixture(scope="module")
def etl(cluster, runs):
    """The run, once the listeners have ended too."""
    assert runs["etl"].wait() == "success"
    jobs = [Job("etl", name) for name in ("clean", "total", "copy", "spark", "unparsable")]
    cluster.wait_for(lambda: len(cluster.airflow.ask(load_runs, jobs)) == len(jobs), "the listeners")
    return runs["etl"]


def impact(cluster, name):
    answer = json.loads(cluster.airflow.command("dq", "impact", name, "--json").stdout)
    return [(entry["warehouse"], entry["table"], entry["columns"]) for entry in answer["tables"]], answer


def test_an_operator_a_hook_and_a_transfer_join_up_down_to_columns(cluster, etl):
    tables, answer = impact(cluster, "raw.amount")
    assert tables == [
        ("warehouse", "main.clean", ["cents"]),
        ("warehouse", "main.totals", ["total"]),
        ("mart", "main.kpi", ["revenue"]),
    ]
    assert (answer["dags"], answer["owners"]) == (["etl"], ["ingest", "finance"])
    [run] = cluster.airflow.ask(load_runs, [Job("etl", "clean")])
    assert (run.run_id, run.outcome, [entry.rows for entry in run.written]) == (etl.run_id, "success", [2])
    assert run.started_at < run.ended_at


def test_spark_and_hive_operators_are_recorded(cluster, etl, runs):
    runs["off_by_one"].wait()
    assert impact(cluster, "dwd.orders")[0] == [("hiveserver2_default", "ads.top", ["top_id"])]
    assert impact(cluster, "ods.hits")[0] == [("warehouse", "main.visits", ["id"])]


def test_a_broken_store_and_unparsable_sql_leave_their_tasks_green(cluster, etl):
    assert set(etl.states().values()) == {"success"}
    cluster.wait_for(lambda: "Lineage was not recorded: the store at" in etl.log("broken_store"), "the warning")
    assert list(cluster.airflow.ask(load_problems)) == [Job("etl", "unparsable")]


def test_no_parameter_or_literal_is_stored(cluster, etl):
    stored = bytes_of(cluster.airflow.home / "store.db")
    assert b"totals" in stored
    assert b"private-" not in stored


def test_a_gate_on_another_partition_than_was_written_is_an_error(runs):
    run = runs["off_by_one"]
    assert run.wait() == "failed"
    [result] = run.xcom("gate")["results"]
    assert result["status"] == "error"
    assert "load wrote dt=20260103 of main.visits, not dt=20260102" in result["message"]


def test_a_producer_that_runs_again_holds_a_sensor_that_names_no_table(cluster, runs):
    def standing():
        place = Table("warehouse", "main", "events"), Partition.parse("dt=20260102")
        return cluster.airflow.ask(load_state, *place).standing()

    assert (runs["producer"].wait(), standing()) == ("success", "clear")
    hold = cluster.airflow.home / "hold"
    hold.touch()
    runs["producer"].clear("load")
    cluster.wait_for(lambda: standing() == "pending", "the gate to be pending")

    consumer = cluster.trigger("consumer", logical_date=DAY)
    consumer.wait_for_task("wait", "running")
    cluster.wait_for(lambda: "producer.gate has not reported" in consumer.log("wait"), "the sensor's reason")
    hold.unlink()
    assert (consumer.wait(), standing()) == ("success", "clear")


def test_an_alert_names_what_is_downstream_and_what_is_red_upstream(cluster, etl, receiver):
    assert cluster.trigger("checks").wait() == "failed"
    [text] = receiver.texts
    assert "Upstream tables that are red: main.raw" in text
    assert "Downstream tables: main.totals, main.kpi in mart" in text
    assert "Downstream DAGs: etl" in text
    assert "Owners affected: finance, ingest" in text
    assert cluster.airflow.ask(load_runs, [Job("checks", "raw"), Job("checks", "clean")]) == []


def test_a_dag_that_ends_a_task_from_its_trigger_still_imports(cluster):
    assert cluster.api("GET", "dags/ends_in_trigger/tasks")["total_entries"] == 1
    assert cluster.api("GET", "importErrors")["import_errors"] == []
