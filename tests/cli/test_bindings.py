"""`dq bindings` on DAG files. tests/integration/test_bindings_live.py runs it on Airflow's database."""

# ruff: noqa: F811

import json

import pytest
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG

from airflow_dq_provider.cli import main
from airflow_dq_provider.operators import DataQualityOperator
from tests.gates import run_task, warehouse  # noqa: F401
from tests.integration.binding import rules  # noqa: F401
from tests.integration.listening import Listened

DAGS = """
from airflow.sdk import DAG, BaseOperator, TaskGroup

with DAG("pipeline"), TaskGroup("stage"):
    BaseOperator(task_id="load") >> BaseOperator(task_id="merge")

with DAG("leaky"):
    BaseOperator(task_id="first") >> BaseOperator(task_id="clean", trigger_rule="all_done")
    BaseOperator(task_id="second")
"""


@pytest.fixture
def dq(rules, tmp_path, capsys, monkeypatch):
    monkeypatch.syspath_prepend(dags := tmp_path / "dags")
    dags.mkdir()
    (dags / "pipelines.py").write_text(DAGS)

    def run(bindings, *options, status):
        (rules / "bindings.yaml").write_text(bindings)
        capsys.readouterr()
        assert main(["bindings", "--dags", str(dags), *options]) == status
        output = capsys.readouterr()
        return output.err if status == 2 else json.loads(output.out) if options else output.out

    return run


def test_what_is_attached(dq):
    assert dq("pipeline.stage.load: good.yaml", status=0).splitlines() == [
        "Bindings",
        "State     Task                 Rules      Detail",
        "attached  pipeline.stage.load  good.yaml  gate stage.load_quality_gate",
    ]
    assert dq("# none", status=0) == "The rules folder has no binding, and no monitor with a schedule.\n"


@pytest.mark.parametrize(
    ("binding", "state", "detail"),
    [
        ("pipeline.stage.laod: good.yaml", "no task", "has no task 'stage.laod' (did you mean 'stage.load'?)"),
        ("Pipeline.stage.load: good.yaml", "no task", "there is no DAG 'Pipeline' (did you mean 'pipeline'?)"),
        ("pipeline.stage: good.yaml", "no task", "'stage', which is a task group"),
        ("pipeline.stage.load: god.yaml", "broken rules", "no such file or folder (did you mean 'good.yaml'?)"),
        ("pipeline.stage.load:", "refused", "rules: has no value"),
        ("leaky.first: good.yaml", "refused", "'clean' would run although the gate blocks"),
        ("leaky.second: good.yaml\nleaky.first: good.yaml", "not attached", "another binding of the DAG 'leaky'"),
    ],
)
def test_a_binding_that_guards_nothing_is_flagged(dq, binding, state, detail):
    found = dq(binding, "--json", status=1)["bindings"][0]
    assert (found["state"], found["origin"].rpartition("/")[2]) == (state, "bindings.yaml:1")
    assert detail in found["detail"]


def test_a_file_in_a_subfolder_is_flagged(dq, rules):
    (rules / "sales").mkdir()
    (rules / "sales" / "bindings.yml").write_text("pipeline.stage.load: good.yaml")
    assert "only the one at the top of the rules folder is read" in dq("# none", status=1)


def test_a_schedule_without_its_dag_is_flagged(dq, rules):
    (rules / "good.yaml").write_text((rules / "good.yaml").read_text() + "schedule: '@daily'\ntimezone: UTC")
    assert "not attached  dq_monitor.good.orders  @daily UTC  add a DAG file that calls" in dq("# none", status=1)


def test_an_unreadable_file_and_no_folder_are_usage_errors(dq, monkeypatch):
    assert "bindings.yaml:1: 'load' is not a dag_id.task_id" in dq("load: good.yaml", status=2)
    monkeypatch.delenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER")
    assert "set [data_quality] rules_folder" in dq("# none", status=2)


def test_lineage_recommends_the_writer_until_it_has_a_gate(dq, rules, warehouse):
    (rules / "red.yaml").unlink()
    with DAG("pipeline"):
        merge = SQLExecuteQueryOperator(
            task_id="stage.merge", conn_id="warehouse", sql="INSERT INTO orders SELECT * FROM copy"
        )
        gate = DataQualityOperator(task_id="check", rules="good.yaml")
    Listened(merge).execute().succeed()
    line = "pipeline.stage.merge: good.yaml"
    assert f"add to bindings.yaml:  {line}" in dq("pipeline.stage.load: good.yaml", status=0)
    [writer] = dq(line, "--json", status=0)["writers"]
    assert (writer["table"], writer["bound"], writer["recommended"]) == ("main.orders", True, False)
    run_task(gate)
    assert "a gate in its DAG has checked the table" in dq("# none", status=0)
