"""The shipped DAG in a live Airflow, after a real pipeline has given the listener something to see."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from airflow_dq_provider.model.lineage import Job
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.health import load_problems, rank_tables, table_health
from airflow_dq_provider.store.runs import load_runs
from tests.alerts.receivers import Webhook
from tests.engines import make_engine
from tests.servers.airflow import Airflow
from tests.servers.process import HOST, free_port

pytestmark = [pytest.mark.live, pytest.mark.engine]

PIPELINE = """
    from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator as Sql
    from airflow.sdk import DAG

    with DAG("pipeline", default_args={"conn_id": "postgres", "owner": "data-eng"}):
        load = "INSERT INTO SCHEMA.dwd_orders SELECT id FROM SCHEMA.ods_orders, pg_sleep({})"
        Sql.partial(task_id="load").expand(sql=[load.format(0), load.format(3)])
        Sql(task_id="broken", sql="INSERT INTO SCHEMA.ads_sales SELECT id / 0 FROM SCHEMA.ods_orders")
"""
JOBS = [Job("pipeline", "load"), Job("pipeline", "broken")]
DOOM = """
def doom(context):
    assert context["ti"].map_index != 1, "the worker died"
"""
# A schedule would start a run of its own.
OPTIONS = "schedule=None, default_args={'pre_execute': doom}"


@pytest.fixture(scope="module")
def night(request, tmp_path_factory):
    postgres, spark = make_engine("postgres", request), make_engine("spark", request)
    for name in ("ods_orders", "dwd_orders", "ads_sales"):
        postgres.table({"id": "int"}, [(1,)], name=name)
    spark.table({"id": "int"}, name="dws_orders")
    rules = tmp_path_factory.mktemp("rules")
    health = {
        "databases": [
            {"conn_id": "postgres", "names": ["doomed", postgres.schema]},
            {"conn_id": "spark", "names": spark.schema},
            {"conn_id": "down", "names": "dwd"},
        ],
        "limits": {"skew_matters_after": "3s", "skew": 0},
        "notify": [{"channel": "webhook", "conn_id": "digest"}],
    }
    (rules / "dq.yaml").write_text(yaml.safe_dump({"health": health}))
    monitor = {"table": f"{postgres.schema}.dwd_orders", "conn_id": "postgres", "asset": {"owner": "data-eng"}}
    (rules / "orders.yaml").write_text(yaml.safe_dump(monitor))
    with Webhook() as webhook:
        env = {
            "AIRFLOW__DATA_QUALITY__RULES_FOLDER": str(rules),
            "AIRFLOW_CONN_POSTGRES": postgres.url,
            "AIRFLOW_CONN_SPARK": spark.url.replace("spark://", "hiveserver2://"),
            "AIRFLOW_CONN_DOWN": f"postgresql://dq@{HOST}:{free_port()}/dq",
            "AIRFLOW_CONN_DIGEST": json.dumps(webhook.connection),
        }
        airflow = Airflow(tmp_path_factory.mktemp("airflow"), env=env)
        airflow.add_dag("pipeline", PIPELINE.replace("SCHEMA", postgres.schema))
        shipped = (Path(__file__).parents[2] / "dags" / "dq_health.py").read_text()
        airflow.add_dag("dq_health", DOOM + shipped.replace("health_dag()", f"health_dag({OPTIONS})"))
        with airflow.live() as cluster, closing(Store(airflow.store_url)) as store:
            cluster.wait_for_dags("pipeline", "dq_health")
            earlier = airflow.command(
                "dq", "health", "run", "--at", (datetime.now(UTC) - timedelta(days=1)).isoformat()
            )
            assert earlier.returncode == 0, earlier.stderr
            assert cluster.trigger("pipeline").wait() == "failed"
            # Airflow reports a success before the listener has stored it.
            cluster.wait_for(lambda: len(airflow.ask(load_runs, JOBS)) == 3, "the listeners")
            run = cluster.trigger("dq_health")
            assert run.wait() == "success", run.log("score")
            with store.read() as connection:
                yield SimpleNamespace(run=run, webhook=webhook, connection=connection, schema=postgres.schema)


def test_it_scores_both_warehouses_while_a_third_is_down_and_a_task_dies(night):
    tasks = ["find_databases", "collect[0]", "collect[2]", "collect[3]", "score"]
    assert night.run.states() == dict.fromkeys(tasks, "success") | {"collect[1]": "failed"}
    scored = {(health.table.warehouse, health.table.name) for health in rank_tables(night.connection)[0]}
    assert scored == {
        ("postgres", "ods_orders"),
        ("postgres", "dwd_orders"),
        ("postgres", "ads_sales"),
        ("spark", "dws_orders"),
    }
    down, doomed = map(str, load_problems(night.connection))
    assert down.startswith("dwd in down: cannot connect")
    assert doomed == "doomed in postgres: its task failed"


def test_the_listener_supplies_the_evidence(night):
    def values(name, *features):
        found = table_health(night.connection, Table("postgres", night.schema, name)).features
        return [found[feature].value for feature in features]

    assert values("dwd_orders", "no_skew", "runs_cleanly", "owner_consistent", "produces_data") == [0, 1, 1, 1]
    assert values("ads_sales", "runs_cleanly") == [0]
    assert values("ods_orders", "is_read", "lifecycle") == [1, 1]


def test_it_sends_one_digest(night):
    [text] = night.webhook.texts
    assert "Not scored: dwd in down" in text
    assert any(line.startswith("Fell from") and line.endswith("ads_sales") for line in text.splitlines())
    assert text.count("Worth ") == 5
