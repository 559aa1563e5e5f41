"""Bindings and schedules under a real DAG processor and scheduler. All the DAGs start by themselves."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.flows import tasks_writing
from tests.gates import run_sql
from tests.servers.airflow import Airflow

pytestmark = pytest.mark.live

WAREHOUSE = """
    CREATE TABLE source AS SELECT 1 AS id;
    CREATE TABLE good AS SELECT * FROM source;
    CREATE TABLE red AS SELECT NULL AS id;
    CREATE TABLE timed AS SELECT * FROM source;
"""
RULES = "table: {}\nconn_id: warehouse\nrules: [{{check: null_count, column: id}}]\n"
BINDINGS = """
passing.stage.load: good.yaml
blocked.load:
  rules: red.yaml
  allow_bypass: clean
blocked.untaken: good.yaml
mapped.load: good.yaml
mapped.region.load: good.yaml
refused.choose: good.yaml
refused.chose: good.yaml
unready.load: good.yaml
"""
HEAD = """
import os
import sys
import pendulum
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, Metadata, TaskGroup, get_parsing_context, task, task_group
from airflow.sdk.exceptions import AirflowSkipException

assert get_parsing_context().dag_id or "sqlglot" in sys.modules, "the DAG processor did not preload the validators"

def once(dag_id):
    return DAG(dag_id, schedule="@once", start_date=pendulum.datetime(2026, 1, 1))
"""
DAGS = """
with once("passing"):
    @task(outlets=[Asset("good")])
    def load(*, outlet_events):
        outlet_events[Asset("good")].extra = {"rows": 1}
        return ["only"]

    with TaskGroup("stage"):
        names = load()
    task(task_id="use")(lambda name: name).expand(name=names)

with once("blocked"):
    rewrite = SQLExecuteQueryOperator(
        task_id="load", conn_id="warehouse", sql="INSERT INTO red SELECT id FROM source", outlets=[Asset("red")]
    )
    taken = [rewrite, EmptyOperator(task_id="untaken")]
    join = EmptyOperator(task_id="join", trigger_rule="none_failed_min_one_success")
    task.branch(task_id="choose")(lambda: "load")() >> taken >> join
    rewrite >> EmptyOperator(task_id="clean", trigger_rule="all_done")

with once("mapped"):
    def tell(context, result):
        yield Metadata(Asset("parts"), {"part": result})

    @task(outlets=[Asset("parts")], post_execute=tell)
    def load(number):
        if number == 0:
            raise AirflowSkipException
        return number

    followers = [EmptyOperator(task_id="all"), EmptyOperator(task_id="any", trigger_rule="none_failed")]
    load.expand(number=[0, 1]) >> followers

    @task_group
    def region(name):
        loaded = task(task_id="load", outlets=[Asset("regions")])(lambda value: value)(name)
        task(task_id="use")(lambda value: value)(loaded)

    region.expand(name=["cn"])

with once("unready"):
    task(task_id="load", outlets=[Asset("unready")])(lambda: None)()

if get_parsing_context().dag_id == "unready":  # on a worker
    del os.environ["AIRFLOW__DATA_QUALITY__RULES_FOLDER"]

with DAG("consumer", schedule=Asset("good")):
    EmptyOperator(task_id="work")
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    run_sql(home / "warehouse.db", WAREHOUSE)
    (rules := home / "rules").mkdir()
    for table in ("good", "red", "timed"):
        # It was due a moment ago, so Airflow starts it at once.
        schedule = f"schedule: {datetime.now(UTC).minute} * * * *\ntimezone: Asia/Shanghai" * (table == "timed")
        (rules / f"{table}.yaml").write_text(RULES.format(table) + schedule)
    (rules / "bindings.yaml").write_text(BINDINGS)
    connection = json.dumps({"conn_type": "sqlite", "host": str(home / "warehouse.db")})
    airflow = Airflow(home, {"AIRFLOW_CONN_WAREHOUSE": connection, "AIRFLOW__DATA_QUALITY__RULES_FOLDER": str(rules)})
    airflow.add_dag("pipelines", HEAD + DAGS)
    airflow.add_dag("refused", HEAD + 'with once("refused"):\n    task.branch(task_id="choose")(lambda: None)()')
    airflow.add_dag("dq_schedules", (Path(__file__).parents[2] / "dags" / "dq_schedules.py").read_text())
    with airflow.live() as cluster:
        cluster.wait_for(lambda: cluster.api("GET", "dags")["total_entries"] >= 6, "the DAGs")
        cluster.wait_for(lambda: cluster.api("GET", "importErrors")["import_errors"], "the refusal")
        yield cluster


def first_run(cluster, dag_id):
    run = cluster.wait_for(lambda: cluster.runs(dag_id), f"a run of {dag_id}")[0]
    run.wait()
    return run


def events(cluster, dag_id):
    found = cluster.api("GET", f"assets/events?source_dag_id={dag_id}")["asset_events"]
    return [(event["name"], event["source_task_id"], event["extra"]) for event in found]


def test_a_gate_that_passes_emits_its_producers_event(cluster):
    run = first_run(cluster, "passing")
    assert run.states() == dict.fromkeys(["stage.load", "stage.load_quality_gate", "use[0]"], "success")
    assert events(cluster, "passing") == [("good", "stage.load_quality_gate", {"rows": 1})]
    assert first_run(cluster, "consumer").state() == "success"


def test_a_gate_in_a_branch_blocks_tasks_and_events(cluster):
    run = first_run(cluster, "blocked")
    assert run.states() == {
        "choose": "success",
        "load": "success",
        "load_quality_gate": "failed",
        "untaken": "skipped",
        "untaken_quality_gate": "skipped",
        "join": "upstream_failed",
        "clean": "success",
    }
    assert (run.state(), events(cluster, "blocked")) == ("failed", [])


def test_mapped_tasks_and_groups(cluster):
    states = first_run(cluster, "mapped").states()
    assert {name for name, state in states.items() if state != "success"} == {"load[0]", "all"}
    assert (states["all"], states["region.load_quality_gate[0]"]) == ("skipped", "success")
    assert sorted(events(cluster, "mapped")) == [
        ("parts", "load_quality_gate", {"part": 1}),
        ("regions", "region.load_quality_gate", {}),
    ]


def test_a_worker_without_the_rules_folder_emits_no_unchecked_event(cluster):
    run = first_run(cluster, "unready")
    assert run.states() == {"load": "failed", "load_quality_gate": "upstream_failed"}
    assert events(cluster, "unready") == []
    assert "this worker lacks it" in run.log("load")


def test_a_monitor_with_a_schedule_starts_by_itself(cluster):
    assert first_run(cluster, "dq_monitor.timed").states() == {"check": "success"}


def test_dq_bindings_tells_what_the_scheduler_has(cluster):
    first_run(cluster, "blocked")
    # Airflow reports a success before the listener has stored it.
    cluster.wait_for(lambda: cluster.airflow.ask(tasks_writing, Table("warehouse", "main", "red")), "the listener")
    done = cluster.airflow.command("dq", "bindings", "--json")
    found = json.loads(done.stdout)
    assert done.returncode == 1
    faults = {one["task"]: (one["state"], one["detail"]) for one in found["bindings"] if one["state"] != "attached"}
    assert faults.pop("refused.choose")[1].startswith("a branch or short-circuit task")
    assert faults == {"refused.chose": ("no task", "the DAG 'refused' has no task 'chose' (did you mean 'choose'?)")}
    assert [(one["dag_id"], one["state"]) for one in found["schedules"]] == [("dq_monitor.timed", "attached")]
    assert [(one["table"], one["task"], one["bound"]) for one in found["writers"]] == [
        ("main.red", "blocked.load", True)
    ]
