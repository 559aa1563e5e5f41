"""Gates and sensors under a real scheduler and triggerer. All the DAGs start by themselves, and run side by side."""

import json
import socketserver
import threading
from contextlib import closing

import pytest
import sqlalchemy as sa

from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.result_tables import reports
from tests.gates import run_sql
from tests.servers.airflow import Airflow
from tests.servers.process import HOST

pytestmark = pytest.mark.live

CATEGORIES = [f"{strength}_{status}" for strength in ("strong", "weak") for status in ("red", "orange", "error")]
REPAIRED, RELEASED, WEAK = "dt=20260101", "dt=20260102", "dt=20260103"
WAREHOUSE = """
    CREATE TABLE orders (dt TEXT, id INTEGER, region TEXT);
    INSERT INTO orders VALUES ('20260101', NULL, 'cn'), ('20260102', NULL, 'cn'), ('20260103', 1, NULL);
    CREATE TABLE samples AS SELECT NULL AS id, 1 AS a, 1 AS b;
    CREATE TABLE columns AS SELECT * FROM samples;
    CREATE TABLE copied AS SELECT * FROM samples;
    CREATE TABLE skipped AS SELECT * FROM samples;
"""
DAGS = f"""
import pendulum
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, CronDataIntervalTimetable, task
from airflow.sdk.exceptions import AirflowSkipException
from airflow_dq_provider.operators import CrossTableDiffOperator, NullCheckOperator, RowCountOperator, quality_asset
from airflow_dq_provider.sensors import QualityGateSensor

CATEGORIES = {CATEGORIES}
ZONE = "Asia/Shanghai"
ORDERS = dict(conn_id="warehouse", table="orders", partition="dt=$[yyyymmdd-1]")


def day(number, hour=0):
    return pendulum.datetime(2026, 1, number, hour, tz=ZONE)


def once(dag_id, **defaults):
    defaults |= dict(conn_id="warehouse", retry_delay=0)
    return DAG(dag_id, schedule="@once", start_date=day(1), default_args=defaults)


with once("categories", table="samples"):
    reverse = dict(block_on=[other for other in CATEGORIES if other not in ("strong_red", "strong_error")])
    for category in CATEGORIES:
        strength, status = category.split("_")
        rule = dict(column="gone") if status == "error" else dict(column="id", **{{status: "value > 0"}})
        for name, options in ((category, {{}}), (category + "_reversed", reverse)):
            gate = NullCheckOperator(task_id=name, strength=strength, **rule, **options)
            gate >> EmptyOperator(task_id="after_" + name)

with once("lost"):
    RowCountOperator(task_id="gate", conn_id="dropping", table="sales")

with once("mapped", table="columns"):
    names = task(task_id="names")(lambda: ["a", "b"])()
    NullCheckOperator.partial(task_id="gate").expand(column=names) >> RowCountOperator(task_id="last", publish=True)


def skip(context):
    raise AirflowSkipException


with once("skipping", table="skipped"):
    RowCountOperator(task_id="kept")
    RowCountOperator(task_id="skipped", pre_execute=skip)

with DAG("manual"):
    CrossTableDiffOperator(
        task_id="gate",
        conn_id="warehouse",
        table="{{{{ dag_run.conf.table }}}}",
        other=dict(table="samples", conn_id="kept_in_airflow"),
    )

# Fires at 02:00 on the 2nd, 3rd and 4th, when it is still the day before in UTC.
intervals = CronDataIntervalTimetable("0 2 * * *", ZONE)
with DAG("producer", schedule=intervals, start_date=day(1), end_date=day(3, 12), catchup=True):
    [
        NullCheckOperator(task_id="strong", column="id", **ORDERS),
        NullCheckOperator(task_id="weak", column="region", strength="weak", **ORDERS),
    ] >> RowCountOperator(task_id="publish", publish=True, **ORDERS)

with DAG("by_time", schedule="0 3 * * *", start_date=day(2), end_date=day(4, 12), catchup=True):
    QualityGateSensor(task_id="wait", deferrable=True, poke_interval=0.5, **ORDERS) >> EmptyOperator(task_id="work")

with DAG("by_asset", schedule=quality_asset("warehouse", "orders"), start_date=day(1)):
    RowCountOperator(task_id="work", **ORDERS)
"""


@pytest.fixture(scope="module")
def dropping_port():
    """A server that hangs up on every connection."""
    with socketserver.TCPServer((HOST, 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, dropping_port):
    home = tmp_path_factory.mktemp("airflow")
    run_sql(home / "warehouse.db", WAREHOUSE)
    connections = {
        "AIRFLOW_CONN_WAREHOUSE": json.dumps({"conn_type": "sqlite", "host": str(home / "warehouse.db")}),
        "AIRFLOW_CONN_DROPPING": f"postgres://reader:s3cret-word@{HOST}:{dropping_port}/sales",
    }
    airflow = Airflow(home, env=connections)
    airflow.add_dag("gates", DAGS)
    with airflow.live(triggerer=True) as cluster:
        cluster.wait_for_dags("categories", "producer", "by_time", "by_asset")
        yield cluster


def runs_of(cluster, dag_id, count=1):
    cluster.wait_for(lambda: len(cluster.runs(dag_id)) >= count, f"{count} runs of {dag_id}")
    return cluster.runs(dag_id)


def dq(cluster, *arguments):
    done = cluster.airflow.command("dq", *arguments, "--json")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def stored_tries(cluster, run, task_id):
    tries = sa.select(reports.c.try_number).filter_by(dag_id=run.dag_id, run_id=run.run_id, task_id=task_id)
    with closing(Store(cluster.airflow.store_url)) as store, store.read() as connection:
        return sorted(connection.scalars(tries))


def test_each_category_blocks_or_not_and_none_is_retried(cluster):
    [run] = runs_of(cluster, "categories")
    run.wait()
    states, tries = run.states(), run.tries()

    blocked = {name for name in states if states.get(f"after_{name}") == "upstream_failed"}
    assert blocked == {"strong_red", "strong_error"} | {
        f"{name}_reversed" for name in ("strong_orange", "weak_red", "weak_orange", "weak_error")
    }
    for category in CATEGORIES:
        for name in (category, f"{category}_reversed"):
            [result] = run.xcom(name)["results"]
            assert (f"{result['strength']}_{result['status']}", tries[name]) == (category, 1)
            assert states[f"after_{name}"] == ("upstream_failed" if name in blocked else "success")
    assert "RED (blocks)" in run.log("strong_red")
    assert "not blocked (1 red)" in run.log("weak_red")


def test_a_lost_connection_is_retried_twice(cluster):
    [run] = runs_of(cluster, "lost")
    assert (run.wait(), run.tries()) == ("failed", {"gate": 3})
    assert [(result["status"], result["may_pass_later"]) for result in run.xcom("gate")["results"]] == [("error", True)]
    assert "s3cret-word" not in run.log("gate") + json.dumps(run.xcom("gate"))
    assert stored_tries(cluster, run, "gate") == [3]


def test_a_gate_mapped_over_an_xcom_is_one_gate_for_each_index(cluster):
    [run] = runs_of(cluster, "mapped")
    assert run.wait() == "success"
    [state] = dq(cluster, "status", "columns", "--partition", "")["partitions"]
    assert [gate["gate"] for gate in state["gates"]] == ["mapped.gate[0]", "mapped.gate[1]", "mapped.last"]
    assert state["state"] == "clear"


def test_a_manual_run_renders_its_conf_and_asks_airflow_for_another_connection(cluster):
    path = str(cluster.airflow.home / "warehouse.db")
    cluster.api("POST", "connections", json={"connection_id": "kept_in_airflow", "conn_type": "sqlite", "host": path})
    run = cluster.trigger("manual", conf={"table": "copied"})
    assert run.wait() == "success", run.log("gate")
    assert [(result["table"], result["value"]) for result in run.xcom("gate")["results"]] == [("copied", 0)]


def test_a_skipped_gate_is_named_and_can_be_released(cluster):
    [run] = runs_of(cluster, "skipping")
    assert (run.wait(), run.states()) == ("success", {"kept": "success", "skipped": "skipped"})
    [state] = dq(cluster, "status", "skipped")["partitions"]
    assert [gate["gate"] for gate in state["gates"] if gate["holds"]] == ["skipping.skipped"]
    assert dq(cluster, "release", "skipped", "--reason", "not needed today")["state"] == "released"


def test_a_strong_red_holds_both_kinds_of_consumer_until_a_repair_or_a_release(cluster):
    producers = dict(zip([REPAIRED, RELEASED, WEAK], runs_of(cluster, "producer", 3), strict=True))
    waiting = dict(zip(producers, runs_of(cluster, "by_time", 3), strict=True))

    def assert_consumed(*partitions):
        for partition in partitions:
            assert (producers[partition].wait(), waiting[partition].wait()) == ("success", "success")
        by_asset = runs_of(cluster, "by_asset", len(partitions))
        assert [run.wait() for run in by_asset] == ["success"] * len(partitions)
        assert tuple(result["partition"] for run in by_asset for result in run.xcom("work")["results"]) == partitions
        events = cluster.api("GET", "assets/events?source_dag_id=producer&order_by=timestamp")["asset_events"]
        assert tuple(event["extra"]["partition"] for event in events) == partitions
        for partition in producers.keys() - partitions:
            waiting[partition].wait_for_task("wait", "deferred")
            assert waiting[partition].states()["work"] is None

    assert [run.wait() for run in producers.values()] == ["failed", "failed", "success"]
    assert producers[WEAK].xcom("weak")["results"][0]["status"] == "red"
    assert_consumed(WEAK)

    run_sql(cluster.airflow.home / "warehouse.db", "UPDATE orders SET id = 1 WHERE dt = '20260101'")
    producers[REPAIRED].clear("strong")
    assert_consumed(WEAK, REPAIRED)

    released = dq(cluster, "release", "orders", "--partition", RELEASED, "--reason", "a known gap", "--resume")
    assert [run["task_ids"] for run in released["resumed"]] == [["publish", "strong"]]
    assert_consumed(WEAK, REPAIRED, RELEASED)
    assert producers[RELEASED].tries() == {"strong": 2, "weak": 1, "publish": 1}
    assert stored_tries(cluster, producers[RELEASED], "strong") == [1, 2]  # a clear is not a retry
    assert dq(cluster, "release", "orders", "--partition", RELEASED, "--resume")["resumed"] == []
    assert "was released by" in producers[RELEASED].log("strong")
