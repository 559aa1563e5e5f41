"""The installed wheel under a live Airflow. Only `make test-oldest` runs this."""

import json
import sysconfig
from pathlib import Path

import pytest

import airflow_dq_provider
from tests.gates import run_sql
from tests.servers.airflow import Airflow

pytestmark = pytest.mark.live

WAREHOUSE = """
    CREATE TABLE raw (id INTEGER, region TEXT);
    INSERT INTO raw VALUES (1, 'cn'), (2, NULL);
    CREATE TABLE orders (id INTEGER, region TEXT);
"""
RULES = "{table: orders, conn_id: warehouse, rules: [{check: null_count, column: region}]}"
DAGS = """
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from airflow_dq_provider.integration.health import health_dag
from airflow_dq_provider.integration.watchdog import watchdog_dag
from airflow_dq_provider.operators import RowCountOperator, quality_asset

with DAG("pipeline", default_args={"conn_id": "warehouse"}):
    load = SQLExecuteQueryOperator(task_id="load", sql="INSERT INTO orders SELECT * FROM raw")
    load >> EmptyOperator(task_id="report")
    RowCountOperator(task_id="has_rows", table="raw", publish=True)

with DAG("consumer", schedule=quality_asset("warehouse", "raw")):
    EmptyOperator(task_id="read")

health, watchdog = health_dag(schedule=None), watchdog_dag(schedule=None)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home, rules = tmp_path_factory.mktemp("airflow"), tmp_path_factory.mktemp("rules")
    run_sql(home / "warehouse.db", WAREHOUSE)
    (rules / "orders.yaml").write_text(RULES)
    (rules / "bindings.yaml").write_text("pipeline.load: orders.yaml")
    connection = json.dumps({"conn_type": "sqlite", "host": str(home / "warehouse.db")})
    airflow = Airflow(home, {"AIRFLOW_CONN_WAREHOUSE": connection, "AIRFLOW__DATA_QUALITY__RULES_FOLDER": str(rules)})
    airflow.add_dag("dags", DAGS)
    with airflow.live() as cluster:
        cluster.wait_for_dags("pipeline", "consumer", "dq_health", "dq_watchdog")
        yield cluster


@pytest.fixture(scope="module")
def run(cluster):
    run = cluster.trigger("pipeline")
    run.wait()
    return run


def test_it_is_the_wheel_that_is_tested():
    assert Path(airflow_dq_provider.__file__).resolve().is_relative_to(Path(sysconfig.get_path("purelib")).resolve())


def test_a_bound_gate_stops_its_dag_and_a_passing_one_starts_its_consumer(cluster, run):
    assert sorted(run.states().values()) == ["failed", "success", "success", "upstream_failed"]
    assert run.states()["report"] == "upstream_failed"
    assert cluster.wait_for(lambda: cluster.runs("consumer"), "the consumer")[0].wait() == "success"


def test_the_listener_records_columns(cluster, run):
    def traced():
        return "raw.region" in cluster.airflow.command("dq", "lineage", "upstream", "orders.region").stdout

    assert cluster.wait_for(traced, "the lineage of the load")


def test_the_pages_load_and_need_a_login(cluster, run):
    assert "data_quality" in [plugin["name"] for plugin in cluster.api("GET", "plugins")["plugins"]]
    for page in ("", "results", "tables"):
        reply = cluster.request("GET", f"/data-quality/{page}")
        assert (reply.status_code, "orders" in reply.text) == (200, True)
    assert cluster.request("GET", "/data-quality/api/results", user=None).status_code == 401


def test_airflow_dq_releases_the_partition_and_resumes_the_run(cluster, run):
    done = cluster.airflow.command("airflow", "dq", "release", "orders", "--reason", "Known", "--resume", "--json")
    assert done.returncode == 0, done.stderr
    assert [resumed["run_id"] for resumed in json.loads(done.stdout)["resumed"]] == [run.run_id]
    assert run.wait() == "success"
